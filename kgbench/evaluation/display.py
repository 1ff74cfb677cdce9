"""What a protocol shows of a run's results, as plain data for the terminal."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from kgbench.evaluation.keys import CROSS_VALIDATED, baseline_key, prefix_in, prefix_with

Results = Mapping[str, Any]
_RANKS = {"mrr": "MRR", "hits@1": "Hits@1", "hits@3": "Hits@3", "hits@10": "Hits@10", "mr": "Mean rank"}
_NOTABLE_MARGIN = 0.025


class ScoreTable(NamedTuple):
    title: str
    metrics: Mapping[str, str]  # a key's last part -> its column's heading
    rows: Mapping[str, str]  # label -> the prefix of its keys. Rows that the results lack are left out
    own: str  # the prefix of the model's row


Section = ScoreTable | str


def title(prefix: str, where: str = "") -> str:
    name = "Test" if prefix.startswith("test") else "Validation"
    return f"{name}{where}, on a seeded subset" if prefix.endswith("/subset") else name + where


def baseline_prefix(prefix: str) -> str:
    return baseline_key(f"{prefix}/").rstrip("/")


def model_rows(results: Results, prefix: str) -> dict[str, str]:
    """Each stage, then the bounds that ties leave."""
    *earlier, last = results["stages"].split()
    rows = {f"after stage {name}": f"stage/{name}/{prefix}" for name in earlier}
    rows[f"{results['model']} (after stage {last})" if earlier else results["model"]] = prefix
    return rows | {"  if it won every tie": f"{prefix}/optimistic", "  if it lost every tie": f"{prefix}/pessimistic"}


def entity_ranks(results: Results, split: str, variants: Mapping[str, str] = {}) -> Iterator[Section]:
    """Beside the baselines, and again on the rows of seen entities if there are others."""
    if (prefix := prefix_in(results, split)) is None:
        return
    titles = {prefix: title(prefix)}
    if 0 < results[f"{prefix}/seen/queries"] < results[f"{prefix}/queries"]:
        titles[f"{prefix}/seen"] = f"{title(split)} rows whose entities occur in training"
    for keys, heading in titles.items():
        rows = model_rows(results, keys) | {label: f"{keys}/{name}" for label, name in variants.items()}
        rows["frequency baseline"] = baseline_prefix(keys)
        rows["connectivity baseline"] = baseline_key(f"{keys}/connectivity")
        heading = f"{heading}: {results[f'{keys}/queries']:,} queries, filtered, among all entities"
        if "target" in results:
            heading += f"; only {', '.join(results['target'])}"
        if split == "valid" and results.get(CROSS_VALIDATED):
            heading += "; the last stage is cross-validated"
        yield ScoreTable(heading, _RANKS, rows, keys)
    if (margin := results.get(f"{prefix}/mrr_margin", 0)) >= _NOTABLE_MARGIN or (margin and "target" in results):
        mrr, facts = results[f"{prefix}/mrr"], results[f"{prefix}/queries"] // 2
        low, high = max(0, mrr - margin), min(1, mrr + margin)
        yield f"From {facts:,} facts, the MRR's 95% interval is {low:.3f} to {high:.3f}."
    if (tied := results[f"{prefix}/tied"]) > 0.01:
        yield f"{tied:.0%} of the answers tie with another candidate; they get the middle rank."


def classification(results: Results, split: str) -> Iterator[Section]:
    keys = prefix_with(results, split, "classification/auc_roc") or prefix_with(
        results, split, "classification/accuracy"
    )
    prefix, heading, figures = f"{keys}/classification", "Triple classification", []
    if f"{prefix}/accuracy" in results:
        guessing = results.get(baseline_key(f"{prefix}/accuracy"), 0.5)
        figures.append(f"{results[f'{prefix}/accuracy']:.1%} right (guessing: {guessing:.0%})")
    if f"{prefix}/false_rows" in results:
        heading += f", against your {results[f'{prefix}/false_rows']:,} false rows"
        figures.append(f"AUC {results[f'{prefix}/auc_roc']:.3f} (guessing: 0.5)")
    if figures:
        yield f"{heading}: {', '.join(figures)}"

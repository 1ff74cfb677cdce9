"""A run's metrics in the terminal: one table for each protocol that its results hold, each with its baseline."""

from collections.abc import Mapping
from typing import Any

from rich.table import Column

from kgbench.errors import listed
from kgbench.evaluation.keys import baseline_key, prefix_in, prefix_with
from kgbench.reporting.terminal import console, plain_table, printable

Results = Mapping[str, Any]
_LISTED = 8
_RANKS = {"mrr": "MRR", "hits@1": "Hits@1", "hits@3": "Hits@3", "hits@10": "Hits@10", "mr": "Mean rank"}
_SAMPLED = {"mrr": "MRR", "hits@1": "Hits@1", "hits@5": "Hits@5", "hits@10": "Hits@10"}
_RELATIONS = {"accuracy": "Accuracy", "hits@3": "Hits@3", "mrr": "MRR"}
_SURE = {"mse": "MSE", "mae": "MAE", "mixed_mse": "Mixed MSE", "wmrr": "WMRR", "wmr": "WMR", "ndcg": "nDCG"}


def print_results(results: Results, split: str) -> None:
    title = "Test" if split == "test" else "Validation"
    if any(value for key, value in results.items() if key.startswith(f"{split}/") and key.endswith("/queries")):
        for section in (_sampled, _relations, _entity_ranks, _classification, _beam, _confidences, _untested):
            section(results, split, title)
    else:
        console().print(f"\nThere are no {split} facts, so nothing was measured.")
    if cut := describe_cut(results):
        console().print(f"\n{cut}", style="yellow")


def describe_cut(results: Results) -> str | None:
    if not (cut := results.get("cut_short", "").split()):
        return None
    stages, kept = [name for name in cut if name != "refit"], results["stages"].split()[-1]
    what = [f"stage {name} in epoch {results[f'stage/{name}/epochs']}" for name in stages]
    model = f"the best checkpoint of stage {kept}" + (
        ", which has not seen the held-out facts" if "refit" in cut else ""
    )
    return (
        f"The time limit cut this run short ({', '.join(what + ['no refit'] * ('refit' in cut))}). It predicts with "
        f"{model}. Repeat the command with a larger trainer.max_time to train on."
    )


def _subset_title(title: str, prefix: str) -> str:
    return f"{title}, on a seeded subset" if prefix.endswith("/subset") else title


def _sampled(results: Results, split: str, title: str) -> None:
    if (keys := prefix_with(results, split, "sampled/mrr")) is None:
        return
    prefix, title = f"{keys}/sampled", _subset_title(f"{title} on {results[f'{split}/graph']}", keys)
    title = f"{title}: {results[f'{prefix}/queries']:,} queries, among 50 candidates"
    rows = _model_rows(results, prefix) | _tie_rows(prefix) | {"connectivity baseline": baseline_key(prefix)}
    _print_table(results, title, _SAMPLED, rows, prefix)
    own, baseline = results[f"{keys}/auc_pr"], results[baseline_key(f"{keys}/auc_pr")]
    console().print(f"AUC-PR against one negative each: {own:.3f} (connectivity: {baseline:.3f}; guessing: 0.5)")


def _relations(results: Results, split: str, title: str) -> None:
    if (keys := prefix_with(results, split, "relation/accuracy")) is None:
        return
    prefix, title = f"{keys}/relation", _subset_title(title, keys)
    rows = {
        results["model"]: prefix,
        "  unfiltered": f"{prefix}/raw",
        "  on sampled neighbourhoods": f"{prefix}/sampled",
    }
    title = f"{title}: {results[f'{prefix}/queries']:,} queries for the relation, filtered"
    _print_table(results, title, _RELATIONS, rows | {"counting baseline": baseline_key(prefix)}, prefix)
    if results["reported"].startswith("relation/"):
        console().print("It was trained to name relations. For the entity ranks below, train with negatives=uniform.")


def _entity_ranks(results: Results, split: str, title: str) -> None:
    """Each stage beside the frequency baseline, and again on rows of seen entities if there are others."""
    if (prefix := prefix_in(results, split)) is None:
        return
    titles = {prefix: _subset_title(title, prefix)}
    if 0 < results[f"{prefix}/seen/queries"] < results[f"{prefix}/queries"]:
        titles[f"{prefix}/seen"] = f"{title} rows whose entities occur in training"
    for keys, heading in titles.items():
        rows = _model_rows(results, keys) | _tie_rows(keys)
        rows |= {"  without enhancement": f"{keys}/unenhanced", "  cascade (relation, then entity)": f"{keys}/cascade"}
        rows["frequency baseline"] = baseline_key(f"{keys}/").rstrip("/")
        rows["connectivity baseline"] = baseline_key(f"{keys}/connectivity")
        heading = f"{heading}: {results[f'{keys}/queries']:,} queries, filtered, among all entities"
        _print_table(results, heading, _RANKS, rows, keys)
    if (tied := results[f"{prefix}/tied"]) > 0.01:
        console().print(f"{tied:.0%} of the answers tie with another candidate; they get the middle rank.")


def _classification(results: Results, split: str, title: str) -> None:
    keys = prefix_with(results, split, "classification/auc_roc") or prefix_with(
        results, split, "classification/accuracy"
    )
    prefix, title, figures = f"{keys}/classification", "Triple classification", []
    if f"{prefix}/accuracy" in results:
        guessing = results.get(baseline_key(f"{prefix}/accuracy"), 0.5)
        figures.append(f"{results[f'{prefix}/accuracy']:.1%} right (guessing: {guessing:.0%})")
    if f"{prefix}/false_rows" in results:
        title += f", against your {results[f'{prefix}/false_rows']:,} false rows"
        figures.append(f"AUC {results[f'{prefix}/auc_roc']:.3f} (guessing: 0.5)")
    if figures:
        console().print(f"{title}: {', '.join(figures)}")


def _untested(results: Results, split: str, title: str) -> None:
    if names := results.get(f"{split}/untested_relation_names"):
        relations = listed(names.split("\n"), _LISTED)
        console().print(printable(f"Untested, since no test fact has them: {relations}."))


def _beam(results: Results, split: str, title: str) -> None:
    if keys := prefix_with(results, split, "beam/n"):
        n, predicted, errors = (results[f"{keys}/beam/{key}"] for key in ("n", "predicted", "errors"))
        console().print(
            f"Beam search: of {n:,} triples, {predicted:,} are held-out facts and {errors:,} are in no split. "
            f"The curve is in plots/precision-{split}.png."
        )


def _confidences(results: Results, split: str, title: str) -> None:
    if f"{(prefix := prefix_in(results, split))}/mse" not in results:
        return
    titles = {str(prefix): f"{title} confidences and weighted tail ranks"}
    if 0 < results[f"{prefix}/novel/rows"] < results[f"{prefix}/rows"]:
        titles[f"{prefix}/novel"] = "The same, without the rows that are also in training"
    for keys, heading in titles.items():
        rows = {results["model"]: keys, "constant, and frequency": baseline_key(f"{keys}/").rstrip("/")}
        _print_table(results, f"{heading}: {results[f'{keys}/rows']:,} facts", _SURE, rows, keys)
    if "checkpoint/confidence/epoch" in results:
        ranking, confidence = (results[f"checkpoint/{purpose}/epoch"] for purpose in ("ranking", "confidence"))
        console().print(f"Ranks and `score` are from epoch {ranking}; errors and `confidence` from epoch {confidence}.")


def _model_rows(results: Results, prefix: str) -> dict[str, str]:
    *earlier, last = results["stages"].split()
    rows = {f"after stage {name}": f"stage/{name}/{prefix}" for name in earlier}
    return rows | {results["model"] + f" (after stage {last})" * bool(earlier): prefix}


def _tie_rows(prefix: str) -> dict[str, str]:
    return {"  if it won every tie": f"{prefix}/optimistic", "  if it lost every tie": f"{prefix}/pessimistic"}


def _print_table(results: Results, title: str, metrics: Mapping[str, str], rows: Mapping[str, str], own: str) -> None:
    """`rows` maps labels to key prefixes; those that the results lack are left out."""
    table = plain_table([Column(""), *(Column(heading, justify="right") for heading in metrics.values())])
    for label, prefix in rows.items():
        values = {metric: results.get(f"{prefix}/{metric}") for metric in metrics}
        if any(value is not None for value in values.values()):
            table.add_row(
                printable(label), *map(_cell, values, values.values()), style="bold" if prefix == own else None
            )
    console().print()
    console().print(printable(title), style="bold")
    console().print(table)


def _cell(metric: str, value: float | None) -> str:
    return "" if value is None else f"{value:,.{1 if metric.endswith('mr') else 4 if metric.endswith('mse') else 3}f}"

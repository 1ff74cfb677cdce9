"""Results and facts as tables in the terminal."""

from __future__ import annotations

import shlex
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from rich import box
from rich.table import Column, Table

from kgbench.evaluation.keys import baseline_key, prefix_in
from kgbench.reporting.terminal import console, printable

if TYPE_CHECKING:
    from pandas import DataFrame

    from kgbench.inference.run import Run

_METRICS = {"mrr": "MRR", "hits@1": "Hits@1", "hits@3": "Hits@3", "hits@10": "Hits@10", "mr": "Mean rank"}


def print_run(run: Run, split: str, plugins: Sequence[str]) -> None:
    """What training ends with: the metrics, a few predictions, and where to go on."""
    print_results(run.results, split)
    if len(examples := run.examples(split)):
        print_facts(examples, "Best new tail for a few held-out queries")
    command = shlex.join(["kgbench", "predict", str(run.path), *(f"--plugin={plugin}" for plugin in plugins)])
    console().print()
    console().print(printable(f"Saved in {run.path} ({run.results['time/total_s']:,.0f} s)."))
    console().print(printable(f"For new facts: {command}"))


def describe_trial(trial: Mapping[Any, int]) -> str:
    checked, in_validation, in_test = trial["checked"], trial["in_validation"], trial["in_test"]
    if not checked:
        return "There were no candidates for a trial on the held-out facts."
    held_out = in_validation + in_test
    return (
        f"Trial: of the top {checked:,} from the model that saw only training facts, {held_out / checked:.0%} were "
        f"held-out facts ({in_validation:,} validation, {in_test:,} test)."
    )


def print_results(results: Mapping[str, Any], split: str) -> None:
    """Each stage beside the frequency baseline, and again on rows of seen entities if there are others."""
    prefix = prefix_in(results, split)
    queries, seen = results[f"{prefix}/queries"], results[f"{prefix}/seen/queries"]
    if not queries:
        console().print(f"\nThere are no {split} facts, so nothing was measured.")
        return
    title = "Test" if split == "test" else "Validation"
    _print_metrics(results, str(prefix), f"{title}{', on a seeded subset' * (prefix != split)}")
    if 0 < seen < queries:
        _print_metrics(results, f"{prefix}/seen", f"{title} rows whose entities occur in training")
    if split == "test" and "test/classification/accuracy" in results:
        console().print(f"Triple classification: {results['test/classification/accuracy']:.1%} right (guessing: 50%)")
    if (tied := results[f"{prefix}/tied"]) > 0.01:
        console().print(f"{tied:.0%} of the answers tie with another candidate; they get the middle rank.")


def print_facts(facts: DataFrame, title: str | None = None) -> None:
    """Show readable names in place of labels where there are any."""
    shown = [name for name in facts.columns if not name.endswith("_name")]
    columns = [
        Column(name, justify="right" if facts[name].dtype.kind == "f" else "left", overflow="fold") for name in shown
    ]
    table = _table(columns)
    for row in facts[[f"{name}_name" if f"{name}_name" in facts else name for name in shown]].itertuples(index=False):
        table.add_row(*map(_cell, row))
    if title:
        console().print(f"\n{title}", style="bold")
    console().print(table)


def _print_metrics(results: Mapping[str, Any], prefix: str, title: str) -> None:
    table = _table([Column(""), *(Column(heading, justify="right") for heading in _METRICS.values())])
    *earlier, last = results["stages"].split()
    rows = {f"after stage {name}": f"stage/{name}/{prefix}" for name in earlier}
    rows[results["model"] + f" (after stage {last})" * bool(earlier)] = prefix
    rows["frequency baseline"] = baseline_key(f"{prefix}/").rstrip("/")
    for label, keys in rows.items():
        if f"{keys}/mrr" in results:
            cells = (f"{results[f'{keys}/{metric}']:,.{1 if metric == 'mr' else 3}f}" for metric in _METRICS)
            table.add_row(printable(label), *cells, style="bold" if keys == prefix else None)
    console().print(f"\n{title}: {results[f'{prefix}/queries']:,} queries, filtered, among all entities", style="bold")
    console().print(table)


def _table(columns: list[Column]) -> Table:
    return Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, header_style="dim")


def _cell(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:.3f}" if isinstance(value, float) else printable(str(value))

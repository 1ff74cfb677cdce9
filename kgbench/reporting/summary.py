"""A finished run, and facts, in the terminal."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from rich.padding import Padding
from rich.table import Column
from rich.text import Text

from kgbench.errors import listed
from kgbench.reporting.results import describe_cut, print_results
from kgbench.reporting.updates import describe_due
from kgbench.runs.folder import RunFolder
from kgbench.terminal import console, plain_table, printable

if TYPE_CHECKING:
    from pandas import DataFrame

    from kgbench.inference.run import Run

_BELOW = ("path_", "weight_", "reasons")  # columns that are printed below the table
_HEADING = ("head", "relation", "tail", "entity")  # of a row's reasons


def print_run(run: Run, split: str, plugins: Sequence[str]) -> None:
    """What training ends with: the metrics, a few predictions, and where to go on."""
    print_results(RunFolder(run.path), run.results, split)
    if len(examples := run.examples(split)):
        print_facts(examples, "Best new answer to a few held-out queries")
    command = shlex.join(["kgbench", "predict", str(run.path), *(f"--plugin={plugin}" for plugin in plugins)])
    console().print()
    console().print(printable(f"Saved in {run.path} ({run.results['time/total_s']:,.0f} s)."))
    if run.names_relations:
        console().print(printable(f"To name a relation: {command} --head H --tail T"))
    elif len(run.dataset.valid):
        console().print(printable(f"For new facts: {command}"))
    else:  # nothing to calibrate a list of new facts on
        console().print(printable(f"To ask: {command} --head H --relation R"))


def describe_doubts(run: Run, relation: str | None) -> Iterator[str]:
    """What to know before trusting this run's answers."""
    if cut := describe_cut(run.results):
        yield cut
    if due := describe_due(run.path, run.results):
        yield due
    if relation is None and run.dataset.target:
        yield f"This run is aimed at {listed(run.dataset.target, 3)}. It judges no other relation."
    if relation is not None and relation in run.labels.relations and len(run.dataset.test):
        number = run.labels.relations.find(relation)
        if run.labels.relations.name_of(number) in run.results.get("test/weak_relation_names", "").splitlines():
            yield f"The model does badly on {relation!r}: see tables/breakdown-test.csv in the run."
        if not run.dataset.is_target[number]:
            yield f"{relation!r} is no target of this run, so these answers are untested, and have no probability."
        elif number not in run.dataset.test[:, 1] and run.dataset.inductive is None:
            yield f"{relation!r} is untested: no test fact has it, so the run's scores say nothing of these answers."


def describe_trial(trial: Mapping[Any, int]) -> str:
    checked, in_validation, in_test = trial["checked"], trial["in_validation"], trial["in_test"]
    if not checked:
        return "There were no candidates for a trial on the held-out facts."
    share = (in_validation + in_test) / checked
    where = " on the training graph" if "on_training_graph" in trial else ""
    return (
        f"Trial{where}: of the top {checked:,} from the model that saw only training facts, {share:.0%} were "
        f"held-out facts ({in_validation:,} validation, {in_test:,} test)."
    )


def print_facts(facts: DataFrame, title: str | None = None) -> None:
    """Show readable names in place of labels where there are any."""
    shown = [name for name in facts.columns if not name.endswith("_name") and not name.startswith(_BELOW)]
    columns = [
        Column(name, justify="right" if facts[name].dtype.kind in "fi" else "left", overflow="fold") for name in shown
    ]
    table = plain_table(columns)
    for row in facts[[f"{name}_name" if f"{name}_name" in facts else name for name in shown]].itertuples(index=False):
        table.add_row(*map(_cell, row))
    if title:
        console().print(f"\n{title}", style="bold")
    console().print(table)
    if "path_1" in facts or "reasons" in facts:
        _print_reasons(facts)


def _print_reasons(facts: DataFrame) -> None:
    for row in facts.to_dict("records"):
        fact = " ".join(row.get(f"{name}_name", row[name]) for name in _HEADING if name in row)
        console().print(f"\n{printable(fact)}", style="bold")
        if "reasons" in row:
            for reason in row["reasons"]:
                console().print(Padding(Text(printable(f"- {reason['text']}")), (0, 0, 0, 2), expand=False))
            continue
        paths = [(row[str(key).replace("path", "weight")], row[key]) for key in row if str(key).startswith("path_")]
        lines = [f"{weight:7.3f}  {path}" for weight, path in paths if path]
        for line in lines or ["  No path of positive weight leads to it."]:
            console().print(printable(line))


def _cell(value: Any) -> str:
    if value != value:  # missing
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:.3f}" if isinstance(value, float) else printable(str(value))

"""A run's metrics in the terminal, as its protocol describes them."""

from rich.table import Column

from kgbench import registry
from kgbench.errors import listed
from kgbench.evaluation.display import Results, ScoreTable
from kgbench.evaluation.keys import RERANK
from kgbench.runs.folder import RunFolder
from kgbench.terminal import console, plain_table, printable

_LISTED = 8


def print_results(folder: RunFolder, results: Results, split: str) -> None:
    if any(value for key, value in results.items() if key.startswith(f"{split}/") and key.endswith("/queries")):
        protocol = registry.find("protocol", folder.read_config()["model"]["protocol"]["name"])
        for section in protocol.describe(results, split):
            if isinstance(section, ScoreTable):
                _print_table(results, section)
            else:
                console().print(printable(section))
        if names := results.get(f"{split}/weak_relation_names"):
            console().print(printable(f"It does badly on, the worst first: {listed(names.splitlines(), _LISTED)}."))
        if names := results.get(f"{split}/untested_relation_names"):
            relations = listed(names.split("\n"), _LISTED)
            console().print(printable(f"Untested, since no test fact has them: {relations}."))
    else:
        console().print(f"\nThere are no {split} facts, so nothing was measured.")
    if cut := describe_cut(results):
        console().print(f"\n{cut}", style="yellow")


def describe_cut(results: Results) -> str | None:
    if not (cut := results.get("cut_short", "").split()):
        return None
    what = [f"stage {name} in epoch {results[f'stage/{name}/epochs']}" for name in cut if name not in ("refit", RERANK)]
    if RERANK in cut:
        what.append("fewer rules and trees" if RERANK in results["stages"].split() else "no rules or trees")
    model = f"the best checkpoint of stage {results['stages'].split()[-1]}"
    if "refit" in cut:
        what.append("no refit")
        model += ", which has not seen the held-out facts"
    return (
        f"The time limit cut this run short ({', '.join(what)}). It predicts with {model}. "
        "Repeat the command with a larger trainer.max_time to train on."
    )


def _print_table(results: Results, scores: ScoreTable) -> None:
    table = plain_table([Column(""), *(Column(heading, justify="right") for heading in scores.metrics.values())])
    for label, prefix in scores.rows.items():
        cells = [_cell(metric, results.get(f"{prefix}/{metric}")) for metric in scores.metrics]
        if any(cells):
            table.add_row(printable(label), *cells, style="bold" if prefix == scores.own else None)
    console().print()
    console().print(printable(scores.title), style="bold")
    console().print(table)


def _cell(metric: str, value: float | None) -> str:
    decimals = 1 if metric.endswith("mr") else 4 if metric.endswith("mse") else 3
    return "" if value is None else f"{value:,.{decimals}f}"

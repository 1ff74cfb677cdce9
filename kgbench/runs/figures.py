"""The figures of one run."""

from collections.abc import Callable, Mapping

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from kgbench.config.settings import RERANK
from kgbench.evaluation.protocol import Rows

_MODEL_COLOUR, _BASELINE_COLOUR, _SECOND_COLOUR = "#2a6fb0", "#a9b1b8", "#c8553d"


def _figure(width: float, height: float, bottom: float) -> Figure:
    """With fixed margins, in inches: finding a layout would double the time that every run spends on its plots."""
    figure = Figure(figsize=(width, height))
    figure.subplots_adjust(0.85 / width, bottom / height, 1 - 0.15 / width, 1 - 0.4 / height, wspace=0.25, hspace=0.08)
    return figure


def learning(histories: Mapping[str, Rows], criterion: str) -> Figure:
    figure = _figure(2 + 3 * len(histories), 5, bottom=0.5)
    losses, scores = figure.subplots(2, len(histories), sharex="col", squeeze=False)
    for (stage, history), loss_axes, score_axes in zip(histories.items(), losses, scores, strict=True):
        loss_axes.plot([row["epoch"] for row in history], [row["loss"] for row in history], ".-", color=_MODEL_COLOUR)
        validated = {row["epoch"]: row[criterion] for row in history if criterion in row}
        score_axes.plot(list(validated), list(validated.values()), ".-", color=_MODEL_COLOUR)
        if score_axes is not scores[0]:
            score_axes.sharey(scores[0])
        score_axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
        score_axes.set_xlabel("epoch")
        score_axes.grid(alpha=0.3)
        if stage == RERANK:  # which is chosen by its loss on rows that it left out
            score_axes.set_visible(False)
            loss_axes.tick_params(labelbottom=True)
            loss_axes.set_xlabel("round of the last trees (held-out loss)")
        loss_axes.set_title(stage, y=1)
    scores[0].autoscale()
    losses[0].set_ylabel("training loss")
    scores[0].set_ylabel(criterion)
    return figure


def breakdown(table: pd.DataFrame, split: str) -> Figure:
    figure = _figure(11, 3.5, bottom=0.7)
    panels = figure.subplots(1, 2, sharey=True, width_ratios=[1, 2], gridspec_kw={"wspace": 0.03})
    titles = {"category": "kind of relation", "degree": "degree of the answer in training"}
    for axes, (by, title) in zip(panels, titles.items(), strict=True):
        groups = table[table["by"] == by]
        places = pd.RangeIndex(len(groups))
        axes.bar(places - 0.2, groups["mrr"], 0.4, color=_MODEL_COLOUR, label="model")
        axes.bar(places + 0.2, groups["baseline_mrr"], 0.4, color=_BASELINE_COLOUR, label="frequency baseline")
        axes.set_xticks(places, [f"{row.group}\n({row.queries:,})" for row in groups.itertuples()])
        axes.set_xlabel(f"{title} (queries)")
    panels[0].set_ylabel(f"{split} MRR")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="upper center", ncols=2, frameon=False)
    return figure


def precision(table: pd.DataFrame, split: str) -> Figure:
    figure = Figure(figsize=(11, 3.8), layout="constrained")
    shares, counts = figure.subplots(1, 2, sharex=True)
    shares.plot(table["n"], table["precision"], color=_MODEL_COLOUR, label="validation and test facts")
    shares.plot(table["n"], table["test_precision"], "--", color=_MODEL_COLOUR, label="test facts alone")
    shares.set(ylabel="precision, leaving out training facts", ylim=(0, 1.02))
    labels = {"correct": "facts of any split", "predicted": "held-out facts", "errors": "in no split"}
    for (column, label), colour in zip(labels.items(), (_BASELINE_COLOUR, _MODEL_COLOUR, _SECOND_COLOUR), strict=True):
        counts.plot(table["n"], table[column], color=colour, label=label)
    counts.set(ylabel="triples", yscale="symlog", ylim=(0, None))
    for axes in (shares, counts):
        axes.set_xlabel("n, the beam's first outputs")
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.legend(frameon=False)
        axes.grid(alpha=0.3)
    return figure


def calibration(table: pd.DataFrame, split: str) -> Figure:
    figure = Figure(figsize=(5.5, 6), layout="constrained")
    curves, counts = figure.subplots(2, sharex=True, height_ratios=[3, 1])
    curves.plot([0, 1], [0, 1], "--", color=_BASELINE_COLOUR, label="perfect")
    labels = {"mixed": f"{split} facts and as many false triples", "facts": f"{split} facts alone"}
    for (name, label), colour in zip(labels.items(), (_MODEL_COLOUR, _SECOND_COLOUR), strict=True):
        rows = table[table["set"] == name]
        curves.plot(rows["predicted"], rows["actual"], ".-", color=colour, label=label)
        counts.plot(rows["predicted"], rows["rows"], ".-", color=colour)
    curves.set_ylabel("mean actual confidence")
    counts.set(xlabel="predicted confidence", ylabel="triples", yscale="log")
    curves.legend(frameon=False)
    return figure


def reliability(table: pd.DataFrame, split: str) -> Figure:
    figure = _figure(5.5, 5.2, bottom=0.55)
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], "--", color=_BASELINE_COLOUR, label="perfect")
    label = "cross-validated, with one standard error"
    axes.errorbar(table["stated"], table["true"], table["error"], fmt="o-", color=_MODEL_COLOUR, capsize=3, label=label)
    axes.set(
        xlabel="stated probability", ylabel="share true, as the validation facts imply", xlim=(0, 1), ylim=(0, 1.2)
    )
    axes.set_title("Candidates that training lacks", y=1)
    axes.legend(frameon=False, loc="upper left")
    axes.grid(alpha=0.3)
    return figure


BY_TABLE: dict[str, Callable[[pd.DataFrame, str], Figure]] = {
    plot.__name__: plot for plot in (breakdown, precision, calibration, reliability)
}

"""The report's figures."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator

from kgbench.evaluation.breakdown import CATEGORIES, DEGREE_LABELS
from kgbench.reporting.sweep.arms import Arm, Task, is_number, shown
from kgbench.reporting.sweep.significance import margin_of
from kgbench.terminal import printable

COLOURS = 10  # arms or lines that one plot can tell apart
_WIDTH = 9


def swept_keys(task: Task) -> list[str]:
    """The settings that take several numbers."""
    columns = {key: {arm.settings[key] for arm in task.arms} - {None} for key in task.arms[0].settings}
    return [key for key, values in columns.items() if len(values) > 1 and all(map(is_number, values))]


def curves(task: Task) -> Iterator[tuple[str, Figure]]:
    """A line joins arms that differ in that key alone. Where none do, as after a search, each arm is a point."""
    for key in swept_keys(task):
        lines = defaultdict(list)
        for arm in (arm for arm in task.arms if arm.settings[key] is not None):
            others = (
                f"{name}={shown(value)}" for name, value in arm.settings.items() if name != key and value is not None
            )
            lines[" ".join(others)].append(arm)
        joined = {label: arms for label, arms in lines.items() if len(arms) > 1}
        figure = Figure(figsize=(_WIDTH, 3.2), layout="constrained")
        axes = figure.subplots()
        for label, arms in (joined or {"": sum(lines.values(), [])}).items():  # noqa: RUF017
            arms = sorted(arms, key=lambda arm: arm.settings[key])
            values = [arm.values(task.key) for arm in arms]
            points = [arm.settings[key] for arm in arms], list(map(np.mean, values)), list(map(margin_of, values))
            axes.errorbar(*points, fmt="o-" if joined else "o", capsize=3, label=printable(label))
        ticks = sorted({arm.settings[key] for arms in lines.values() for arm in arms})
        axes.set(xlabel=key, ylabel=task.key, xscale="log" if ticks[0] > 0 and ticks[-1] >= 16 * ticks[0] else "linear")
        if joined and len(ticks) <= 12:
            axes.set_xticks(ticks, list(map(shown, ticks)))
            axes.xaxis.set_minor_locator(NullLocator())
        axes.grid(alpha=0.3)
        _legend(figure, axes)
        yield key, figure


def learning(arms: Sequence[Arm]) -> Figure:
    histories = [pd.concat(_history(arm)) for arm in arms]
    stages = list(dict.fromkeys(stage for history in histories for stage in history["stage"]))
    figure = Figure(figsize=(_WIDTH, 3.4 + 0.1 * len(arms)), layout="constrained")
    panels = dict(zip(stages, figure.subplots(1, len(stages), sharey=True, squeeze=False)[0], strict=True))
    for number, (arm, history) in enumerate(zip(arms, histories, strict=True)):
        key = arm.first.results["selected_by"]
        for stage, rows in history.dropna(subset=key).groupby("stage") if key in history else ():
            by_epoch = rows.groupby("epoch")[key].agg(["mean", "min", "max"])
            panels[stage].plot(by_epoch["mean"], ".-", color=f"C{number}", label=printable(arm.label))
            panels[stage].fill_between(
                by_epoch.index, by_epoch["min"], by_epoch["max"], color=f"C{number}", alpha=0.15, lw=0
            )
    for stage, axes in panels.items():
        axes.set(xlabel=f"epoch of stage {stage}")
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
        axes.grid(alpha=0.3)
    panels[stages[0]].set_ylabel(" or ".join(dict.fromkeys(arm.first.results["selected_by"] for arm in arms)))
    _legend(figure, *panels.values())
    return figure


def costs(task: Task, arms: Sequence[Arm]) -> Figure:
    figure = Figure(figsize=(_WIDTH, 3.4 + 0.1 * len(arms)), layout="constrained")
    panels = figure.subplots(1, 2, sharey=True)
    for axes, key, label in zip(
        panels, ("time/train_s", "peak_memory_mb"), ("training (s)", "peak memory (MB)"), strict=True
    ):
        for arm in arms:
            axes.plot(arm.values(key), arm.values(task.key), "o", alpha=0.8, label=printable(arm.label))
        axes.set(xlabel=label, xlim=(0, 1.08 * axes.get_xlim()[1]))
        axes.grid(alpha=0.3)
    panels[0].set_ylabel(task.key)
    _legend(figure, panels[0])
    return figure


def groups(table: pd.DataFrame, arms: Sequence[Arm]) -> Figure:
    figure = Figure(figsize=(_WIDTH, 3.6 + 0.1 * len(arms)), layout="constrained")
    kinds = {
        "category": ("kind of relation", CATEGORIES),
        "degree": ("degree of the answer in training", DEGREE_LABELS),
    }
    panels = figure.subplots(1, 2, sharey=True, width_ratios=[1, 2])
    for axes, (by, (title, order)) in zip(panels, kinds.items(), strict=True):
        own = table[table["by"] == by]
        sizes = own.groupby("group")["queries"].first().reindex(order).dropna()
        for number, arm in enumerate(arms):
            places = np.arange(len(sizes)) + 0.8 * ((number + 0.5) / len(arms) - 0.5)
            heights = own[own["arm"] == arm.label].set_index("group")["mrr"].reindex(sizes.index)
            axes.bar(places, heights, 0.8 / len(arms), label=printable(arm.label))
        axes.set_xticks(range(len(sizes)), [f"{group}\n({size:,.0f})" for group, size in sizes.items()])
        axes.set_xlabel(f"{title} (queries)")
    panels[0].set_ylabel("entity MRR")
    _legend(figure, panels[0])
    return figure


def _history(arm: Arm) -> Iterator[pd.DataFrame]:
    return (pd.read_csv(run.folder.path / "metrics.csv", dtype={"stage": str}) for run in arm.runs.values())


def _legend(figure: Figure, *panels: Axes) -> None:
    handles = {
        label: handle for axes in panels for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    if 0 < len(handles) <= COLOURS:
        columns = max(1, 105 // (8 + max(map(len, handles))))
        figure.legend(
            handles.values(), list(handles), loc="outside upper center", ncols=columns, frameon=False, fontsize=9
        )

"""When each line first has each MRR, by the fastest of its recipes: as ratios, and as a plot."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

LOWEST = 0.25  # counting answers by relation gives 0.22 and 0.23, so lower levels show no learning
TITLES = {"codex-s": "CoDEx-S", "fb15k-237": "FB15k-237"}
LINES = {
    "kgbench": ("kgbench", "C0", "-"),
    "kgbench-hybrid": ("kgbench's hybrid", "C0", "*"),
    "pykeen": ("PyKEEN, tuned", "C1", "-"),
    "pykeen-extended": ("PyKEEN, tuned, with a loss written for it", "C1", "--"),
}


def seconds_to(points, level):
    """Interpolated between the validations before and after. NaN if no recipe gets there."""
    times = []
    for _, run in points.groupby("recipe"):
        if len(above := np.flatnonzero(run["mrr"] >= level)):
            around = run.iloc[max(above[0] - 1, 0) : above[0] + 1]
            times.append(np.interp(level, around["mrr"], around["seconds"]))
    return min(times, default=np.nan)


def ratios(curves):
    """At each hundredth of MRR that a peer reaches."""
    rows = []
    for data, own in curves.groupby("data"):
        lines = dict(iter(own.groupby("line")))
        for peer in ("pykeen", "pykeen-extended"):
            if peer in lines and "kgbench" in lines:
                for level in np.arange(LOWEST, lines[peer]["mrr"].max(), 0.01):
                    theirs, ours = (seconds_to(lines[name], level) for name in (peer, "kgbench"))
                    rows.append((data, peer, level, theirs, ours, theirs / ours))
    return pd.DataFrame(rows, columns=["data", "peer", "mrr", "peer_seconds", "seconds", "ratio"])


def draw(curves):
    figure = Figure(figsize=(9.5, 4), layout="constrained")
    for axes, (data, title) in zip(figure.subplots(1, len(TITLES)), TITLES.items(), strict=True):
        for line, (label, colour, style) in LINES.items():
            if (points := curves[(curves["data"] == data) & (curves["line"] == line)]).empty:
                continue
            levels, seconds = points["mrr"], points["seconds"]
            if len(points) > 1:
                levels = np.linspace(LOWEST - 0.05, best := levels.max(), 200)
                # The flat end shows how long it ran on without a gain.
                seconds, levels = [*(seconds_to(points, level) for level in levels), seconds.max()], [*levels, best]
            axes.plot(seconds, levels, style, color=colour, label=label, markersize=11)
        axes.set(title=title, xscale="log", xlabel="CPU seconds, on one thread", ylabel="best validation MRR so far")
        axes.set_ylim(bottom=LOWEST - 0.05)
        axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,g}"))
        axes.grid(alpha=0.2, which="both")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=4, frameon=False)
    return figure

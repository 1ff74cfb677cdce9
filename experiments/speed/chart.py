"""The benchmark's one chart."""

from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

PEERS = {"pykeen": ("PyKEEN", "o"), "pyg": ("PyG", "s"), "torchkge": ("TorchKGE", "^"), "plain": ("plain PyTorch", "x")}


def draw(table):
    labels = table["job"] + " · " + table["data"]
    places = {label: place for place, label in enumerate(labels.unique())}
    figure = Figure(figsize=(9.5, 1.2 + 0.23 * len(places)), layout="constrained")
    axes = figure.subplots()
    for peer, (name, marker) in PEERS.items():
        own = table["peer"] == peer
        axes.plot(table["ratio"][own], labels[own].map(places), marker, label=name)
    for ratio, style in ((1, "-"), (2, "--"), (10, ":")):
        axes.axvline(ratio, color="grey", linestyle=style, linewidth=1)
    axes.set_yticks(range(len(places)), list(places), fontsize=9)
    axes.set(xscale="log", xlabel="times as fast as the peer (lines at 1, 2 and 10)", ylim=(len(places) - 0.3, -0.7))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,g}"))
    axes.grid(axis="y", alpha=0.2)
    figure.legend(loc="outside upper right", ncols=len(PEERS), frameon=False)
    return figure

"""A paper's page: the verdicts, then each study with its recipe, its scores and a plot."""

import re
import shlex
import textwrap
from collections import defaultdict

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from record import write_runs

from kgbench.config.compose import GROUPS, flatten, key_of
from kgbench.data.writing import write_table
from kgbench.reporting.sweep import tables
from kgbench.reporting.sweep.arms import Arm, Task, shown
from kgbench.reporting.sweep.document import Part, Picture, write_markdown
from kgbench.reporting.sweep.tables import ReportTable
from kgbench.reporting.sweep.verdicts import learning_key

TITLES = {"kbat": "k-order", "snri": "SNS", "dskg": "DSKG", "passleaf": "PASSLEAF", "rgcn": "R-GCN sampling"}
COLOURS = {"supported": "#1a7f37", "contradicted": "#cf222e", "inconclusive": "#6e7781"}
# Schedule, width and rate. Any other change is a departure from the paper's method, and the page says so.
ADAPTABLE = r".*\.(epochs|batch_size|validate_every|patience|(network_)?lr|lr_halves_every|(input_)?width|filters|parts"
ADAPTABLE += r"|fill_from|use_after|ramp|capacity)"
INTRODUCTION = [
    "make reproduce PAPER={paper} runs the arms of claims.yaml, and writes this page. results.csv has every run, with "
    "its command, commit and hardware, and verdicts.csv the numbers of the first table.",
    "Supported: ahead of every rival in every metric, at the 5% level, allowing for both the seeds and the choice of "
    "test facts. Contradicted: significantly short of that in one. Inconclusive: neither, or the control is below 90% "
    "of a long run's validation score.",
    "A verdict holds for the recipe beside it, not for the paper's full size. Its study, below, lists the changes.",
]
VERDICTS = (
    "Each row has the rival and the metric that decide it, their means over seeds, and the difference ± half of its "
    "95% interval. A supported claim shows its closest rival and its largest p. Where a claim states a size, p is "
    "that of reaching it. A p against the claim is corrected for its number of comparisons (Holm). "
    "† is over seeds alone, as the metric is kept for no single fact."
)
NOT_RUN = "The hours are estimates, for one core. Claims that share arms share their cost."
LEADS = "How far each arm is past what its claim asks, as a share of the rival's score, with its 95% interval."


def write_page(name, verdicts, judge, out):
    claims, studies = [verdict.claim for verdict in verdicts], defaultdict(list)
    for claim in (verdict.claim for verdict in verdicts if verdict.verdict != "not run"):
        studies[claim.data, claim.shared].append(claim)
    parts, labels, runs = [], {}, {}
    for number, own in enumerate(studies.values(), 1):
        found, recipe = {k: v for claim in own for k, v in judge.find(claim).items()}, Recipe(own[0], judge.runner)
        labels |= {id(claim): f"S{number}: {recipe.kind(claim)}" for claim in own}
        runs |= {run.folder.path: run.results for arm in found.values() for run in arm.runs.values()}
        parts.append(_study(f"S{number}", own, recipe, found))
    numbers, text = _summary(verdicts, [labels.get(id(claim)) for claim in claims])
    is_run = numbers["verdict"] != "not run"
    unused = [] if text["remark"][is_run].any() else ["remark"]
    front = Part("verdicts", "Verdicts", [line.format(paper=name) for line in INTRODUCTION])
    front.items.append(ReportTable("claims", VERDICTS, numbers, text[is_run].drop(columns=unused)))
    if len(tested := numbers[is_run].dropna(subset="low")):
        names = [
            f"{row.number}. {textwrap.shorten(row.claim, 64, placeholder=' …')} ({row.data})"
            for row in tested.itertuples()
        ]
        front.items.append(Picture.of("leads", LEADS, plot_leads(tested, names)))
    if len(left := text[~is_run][["#", "claim", "data"]]):
        left["command"] = f"make reproduce PAPER={name} CLAIMS=" + left["#"]
        left["core-hours"] = [shown(claims[row].hours or "") for row in left.index]
        if (reasons := text["remark"][~is_run].str.replace("^Missing: .*", "", regex=True)).any():
            left["remark"] = reasons
        parts.insert(0, Part("left", "Not run", [], [ReportTable("claims", NOT_RUN, left, left)]))
    for stale in out.glob("plots/*.png"):
        stale.unlink()
    write_markdown(f"{TITLES.get(name, name)}: the paper's claims, tested", [front, *parts], out)
    write_table(numbers.round(6), out / "verdicts.csv")
    if runs:
        write_runs(list(runs.values()), out / "results.csv")


class Recipe:
    """How a claim's shared settings differ from those of its schedule."""

    def __init__(self, claim, runner):
        lines = claim.overrides(claim.arm)
        groups = [line for line in lines if key_of(line) in GROUPS]
        defaults = dict(flatten(runner.plan(groups).settings.model_dump()))
        self.adapted, self.departures = [], []
        for key, _, value in (line.partition("=") for line in shlex.split(claim.shared)):
            was = "none" if defaults.get(key) is None else shown(defaults[key])
            if key not in GROUPS and not key.startswith("evaluation.") and was != value:
                was = "on" if value == "null" and key not in defaults else was  # a whole stage
                change = f"{short(key)} {was} → {value.replace('null', 'none')}"
                (self.adapted if re.fullmatch(ADAPTABLE, key) else self.departures).append(change)

    def kind(self, claim):
        is_own = any("schedule=paper" not in claim.overrides(line) for line in claim.arms())
        kind = "kgbench's own recipe" if is_own else "paper, with departures" if self.departures else "paper, adapted"
        return kind + "; no long run" * (claim.longer is None)

    def notes(self):
        if self.adapted:
            yield f"Schedule, width and rate: {'; '.join(self.adapted)}."
        if self.departures:
            yield f"Other departures: {'; '.join(self.departures)}."


def short(text):
    return re.sub(r"model\.(stages\.(train\.)?)?", "", text)


def _summary(verdicts, recipes):
    """As numbers, and as text."""
    table, claims = tables.verdicts(verdicts), [verdict.claim for verdict in verdicts]
    front = {"number": range(1, len(claims) + 1), "data": [claim.data for claim in claims], "recipe": recipes}
    signs = [verdict.claim.sign(verdict.deciding.metric) for verdict in verdicts]
    bars = [verdict.claim.bar(verdict.deciding.metric, verdict.deciding.other) for verdict in verdicts]
    own = {key: [getattr(claim, key) for claim in claims] for key in ("headline", "shared")}
    numbers = table.numbers.assign(**front, sign=signs, bar=bars, **own)
    text = table.text.assign(**front, against=table.text["against"].map(short))
    text = text.assign(metric=text["metric"].str.removeprefix("test/")).astype(str)
    columns = ["number", "claim", "data", "recipe", "verdict", "metric", "against", "arm", "rival", "difference", "p"]
    return numbers, text[[*columns, "remark"]].rename(columns={"number": "#"})


def _study(name, claims, recipe, found):
    first = claims[0]
    shared = " ".join(line for line in shlex.split(first.shared) if key_of(line) in GROUPS)
    part = Part(name, f"{name}: {first.data}, {shared}", list(recipe.notes()))
    notes = [claim.note for claim in claims]
    for claim in claims:
        control, long = claim.control_runs() or (None, None)
        if control in found and long in found and (key := learning_key(claim, found[long])):
            own, longer = (np.mean(found[line].values(key)) for line in (control, long))
            notes += [f"The control, {short(control)}, has {key} {own:.3g}; with {short(claim.longer)}, {longer:.3g}."]
    part.notes += dict.fromkeys(filter(None, notes))
    lines = defaultdict(list)  # an arm may have several names
    for line in dict.fromkeys(line for claim in claims for line in claim.arms() if line in found):
        lines[id(found[line])].append(line)
    arms = [Arm("", found[own[0]].runs, {"arm": " or ".join(map(short, own))}) for own in lines.values()]
    keys = dict.fromkeys(key for claim in claims for key in (*claim.metric, claim.than_metric))
    keys = [key for key in keys if key and key.startswith(("test/", "valid/", "stage/"))]
    if keys := [key for key in keys if any(arm.values(key) for arm in arms)]:
        scores = tables.scores(Task(name, "test", keys[0], arms), keys)
        plotted = sorted(keys, key=lambda key: sum(not arm.values(key) for arm in arms))[:3]
        part.items += [scores, Picture.of("seeds", "Each seed, and their mean.", _plot_seeds(arms, plotted))]
    return part


def _plot_seeds(arms, keys):
    figure = Figure(figsize=(9, 0.9 + 0.28 * len(arms)), layout="constrained")
    for axes, key in zip(figure.subplots(1, len(keys), sharey=True, squeeze=False)[0], keys, strict=True):
        for place, arm in enumerate(arms):
            if values := arm.values(key):
                axes.plot(values, [place] * len(values), "o", color="C0", alpha=0.5, ms=5)
                axes.plot(np.mean(values), place, "|", color="black", ms=13)
        axes.set_yticks(range(len(arms)), [textwrap.shorten(arm.settings["arm"], 48, placeholder=" …") for arm in arms])
        axes.set(xlabel=key, ylim=(len(arms) - 0.5, -0.5))
        axes.locator_params("x", nbins=4)
        axes.grid(alpha=0.3)
    return figure


def plot_leads(verdicts, names, reach=60):
    figure = Figure(figsize=(10, 1.2 + 0.27 * len(verdicts)), layout="constrained")
    axes = figure.subplots()
    for place, row in enumerate(verdicts.itertuples()):
        scale, colour = 100 / abs(row.rival or row.arm or 1), COLOURS[row.verdict]
        lead, margin = row.sign * (row.arm - row.bar) * scale, (row.high - row.low) / 2 * scale
        beyond = {1: ">", -1: "<"}[np.sign(lead)] if abs(lead) > reach else "o"
        axes.plot(np.clip([lead - margin, lead + margin], -reach, reach), [place] * 2, color=colour)
        axes.plot(np.clip(lead, -reach, reach), place, beyond, color=colour)
    for verdict, colour in COLOURS.items():
        axes.plot([], [], "o-", color=colour, label=verdict)
    axes.axvline(0, color="black", lw=0.8)
    axes.set_yticks(range(len(names)), names, fontsize=9)
    axes.set(ylim=(len(names) - 0.5, -0.5), xlabel="← against the claim     % of the rival's score     for it →")
    axes.grid(alpha=0.3)
    figure.legend(loc="outside upper right", ncols=3, frameon=False)
    return figure


def write_overview(folder):
    """The README's picture: each paper's first question."""
    files = {name: file for name in TITLES if (file := folder / name / "verdicts.csv").exists()}
    verdicts = pd.concat([pd.read_csv(file) for file in files.values()])
    verdicts = verdicts.dropna(subset=["headline", "low"]).query("verdict != 'not run'")
    names = [f"{row.headline} ({row.data}, {row.metric.removeprefix('test/')})" for row in verdicts.itertuples()]
    plot_leads(verdicts, names).savefig(folder / "verdicts.png", dpi=100)

"""The table for a paper: models by data sets, with the best in bold and footnotes from the tasks' own comparisons."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from kgbench.evaluation.keys import CROSS_VALIDATED, lower_is_better
from kgbench.reporting.sweep.arms import Arm, Task
from kgbench.reporting.sweep.rows import match_rows
from kgbench.reporting.sweep.significance import LEVEL, margin_of
from kgbench.reporting.sweep.tables import BASELINE, BETTER, ReportTable, best_baseline, score_text

ABSENT = "–"
_MOST_ARMS = 30  # of a column, so that the trials of a search still fit on a page
MARKS = "ᵃᵇᶜᵈ"
_FOOTNOTES = {
    "ahead": "Significantly better than every other model in its column.",
    "behind": "Significantly worse than the best in its column.",
    "one_seed": "One seed, so no interval, and no test against it.",
    "cross_validated": "Cross-validated, since the model learned from the validation facts.",
}


def overview(tasks: Sequence[Task], comparisons: Sequence[ReportTable | None]) -> ReportTable:
    """A column for each task, so only arms that answered the same queries are set against each other."""
    rows, tuned = match_rows(tasks)
    pairs = [None if table is None else table.numbers for table in comparisons]
    headings = _headings(tasks)
    cells = [
        {"model": label, "column": column, **_cell(tasks[column], arm, pairs[column])}
        for label, row in rows.items()
        for column, arm in row.items()
    ]
    numbers = pd.DataFrame(cells)
    signed = numbers["mean"] * numbers["metric"].map(lambda key: 1 if lower_is_better(key) else -1)
    places = signed.groupby(numbers["column"]).rank(method="first")
    numbers["best"] = _best(numbers, places)
    visible = numbers[places <= _MOST_ARMS]
    marks = dict(zip((name for name in _FOOTNOTES if visible[name].any()), MARKS, strict=False))
    text = pd.DataFrame(ABSENT, visible["model"].unique(), headings)
    bold = set()
    for cell in visible.to_dict("records"):
        at = list(text.index).index(cell["model"]), cell["column"]
        own = "".join(mark for name, mark in marks.items() if cell[name])
        text.iloc[at] = score_text(cell["metric"], cell["mean"], cell["ci95"]) + own
        if cell["best"]:
            bold.add((at[0], 1 + at[1]))  # the labels come first
    footnotes = [f"{mark} {_FOOTNOTES[name]}" for name, mark in marks.items()]
    footnotes += _remarks(tasks, pairs, tuned, has_gaps=bool((text == ABSENT).any(axis=None)))
    trivial = [score_text(task.key, best_baseline(task.arms[0].first.results, task.key)) for task in tasks]
    if any(trivial):
        text.loc[BASELINE] = trivial
    text = text.rename_axis("model").reset_index()
    return ReportTable("means", _caption(visible), numbers.drop(columns="column"), text, bold, footnotes)


def _cell(task: Task, arm: Arm, pairs: pd.DataFrame | None) -> dict[str, Any]:
    values, results = arm.values(task.key), arm.first.results
    cell = {"data": task.data, "sha256": results["data/sha256"], "metric": task.key, "seeds": len(values)}
    cell |= {"mean": np.mean(values), "ci95": margin_of(values), "p_holm": np.nan, "ahead": False, "behind": False}
    if pairs is not None:
        leader = pairs[: len(task.arms) - 1]  # the best arm's pairs come first
        if len(own := leader[leader["against"] == arm.label]):
            cell |= {"p_holm": own["p_holm"].iloc[0], "behind": own["finding"].iloc[0] == BETTER}
        else:
            cell["ahead"] = bool((leader["finding"] == BETTER).all())
    cross_validated = task.split == "valid" and bool(results.get(CROSS_VALIDATED))
    return cell | {"one_seed": len(values) == 1, "cross_validated": cross_validated}


def _best(numbers: pd.DataFrame, places: pd.Series) -> pd.Series:
    """All that print as the best does, since a reader cannot tell them apart. It takes a rival to be the best."""
    printed = pd.Series(map(score_text, numbers["metric"], numbers["mean"]))
    by_column = printed.where(places == 1).groupby(numbers["column"])
    return (printed == by_column.transform("first")) & (by_column.transform("size") > 1)


def _headings(tasks: Sequence[Task]) -> list[str]:
    """As in `umls: MRR ↑`. Data sets of one name are told apart by their digests, and subsets by their sizes."""
    digests = [task.arms[0].first.results["data/sha256"][:8] for task in tasks]
    versions = Counter(name for name, _ in set(zip((task.data for task in tasks), digests, strict=True)))
    headings = []
    for task, digest in zip(tasks, digests, strict=True):
        queries = task.arms[0].first.questions(task.key)[-1]
        about = [digest] if versions[task.data] > 1 else []
        about += [f"{queries:,} queries"] if queries else []
        name = f"{task.data} ({', '.join(about)})" if about else task.data
        headings.append(f"{name}: {_metric_name(task.key)} {'↓' if lower_is_better(task.key) else '↑'}")
    # A second graph may have the name of the first.
    return [f"{each} ({n})" if headings.count(each) > 1 else each for n, each in enumerate(headings, 1)]


def _metric_name(key: str) -> str:
    words = key.removeprefix("test/").replace("/", " ").replace("hits@", "Hits@").replace("ndcg", "nDCG")
    return re.sub(r"\b(w?mrr?|mse|mae|auc_\w+)\b", lambda match: match[0].upper().replace("_", "-"), words)


def _caption(cells: pd.DataFrame) -> str:
    least, most = cells["seeds"].min(), cells["seeds"].max()
    seeds = str(most) if least == most else f"{least} to {most}"
    caption = "Scores of one seed." if most == 1 else f"Means over {seeds} seeds, ± half of the 95% interval."
    if cells["best"].any():
        caption += " The best of each column is in bold, with any that round to the same."
    return caption


def _remarks(
    tasks: Sequence[Task], pairs: Sequence[pd.DataFrame | None], tuned: Sequence[str], has_gaps: bool
) -> Iterator[str]:
    if by_fact := {bool(each) for table in pairs if table is not None for each in table.dropna(subset="p")["by_fact"]}:
        over = "seeds and held-out facts" if True in by_fact else "seeds"
        over += ", or over seeds alone where a metric is no mean over facts" if len(by_fact) > 1 else ""
        yield f"Differences are tested over {over}, at the {LEVEL:.0%} level with Holm's correction in each column."
    if any(task.split == "valid" for task in tasks):
        yield "Columns marked valid are validation scores, which also chose the checkpoints."
    if tuned:
        yield f"Within a row, the data sets differ in {', '.join(tuned)}."
    if any(len(task.arms) > _MOST_ARMS for task in tasks):
        yield f"Only the best {_MOST_ARMS} of a column are shown."
    elif has_gaps:
        yield f"{ABSENT} Not measured."

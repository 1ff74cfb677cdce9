"""What goes into the report of a sweep."""

import os
import re
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import matplotlib
import numpy as np
import pandas as pd

from kgbench.errors import InputError, listed, needing_extra
from kgbench.evaluation.keys import lower_is_better
from kgbench.files import Paths, read_json, user_path, user_paths, write_json
from kgbench.reporting.sweep import plots, tables
from kgbench.reporting.sweep.arms import Arm, Task, group_tasks, read_folder
from kgbench.reporting.sweep.claims import claim_files, read_claims
from kgbench.reporting.sweep.document import DOCUMENTS, OVERVIEW, PAGE, Part, Picture, write_document
from kgbench.reporting.sweep.overview import overview
from kgbench.reporting.sweep.verdicts import Judge

PathLike = str | os.PathLike[str]
_WRITTEN = ".report.json"  # the files of the last report, which the next one may replace
_WIDE = 6  # arms that a table has room for as columns
_picture = partial(Picture.of, vector=True)


class Report(NamedTuple):
    """What `kgbench.report` returns."""

    page: Path
    tables: dict[str, pd.DataFrame]  # by the name of their CSV file
    parts: list[Part]


def write_report(
    sweep_dir: PathLike,
    out: PathLike | None,
    metric: str | None,
    claims: Paths,
    wandb: str | None,
    plugins: Paths,
    config_dirs: Paths,
) -> Report:
    folder = user_path(sweep_dir)
    out = folder / "report" if out is None else user_path(out)
    earlier = _earlier_files(out)
    arms, problems = read_folder(folder)
    tasks, unmeasured = group_tasks(arms, metric and re.sub("^(test|valid)/", "", metric.strip().lower()))
    if not tasks:
        raise InputError(f"No run in {folder} has {metric or 'held-out facts'}. Its results.json lists what it has.")
    problems += unmeasured
    parts = [Part("problems", "Not in this report", problems)] if problems else []
    parts += _claims(folder, user_paths(claims), Judge(arms, plugins, config_dirs))
    compared = [tables.comparisons(task) if len(task.arms) > 1 else None for task in tasks]
    parts.append(Part(OVERVIEW, "Models by data set", [], [overview(tasks, compared)]))
    with matplotlib.rc_context({"text.parse_math": False}):
        for number, (task, comparisons) in enumerate(zip(tasks, compared, strict=True), 1):
            parts.append(_task(task, f"task{number}" if len(tasks) > 1 else "task", comparisons))
    for file in earlier:
        file.unlink()
    files = [file for part in parts for item in part.items for file in part.files(item)]
    write_json(out / _WRITTEN, [*DOCUMENTS, *files])
    written = write_document(f"Report on {folder.resolve().name}", parts, out)
    if wandb is not None:
        with needing_extra("--wandb", "dashboards"):
            from kgbench.reporting.sweep.dashboards import write_dashboards

        write_dashboards(folder.resolve().name, tasks, out, wandb)
    return Report(out / PAGE, written, parts)


def _earlier_files(out: Path) -> list[Path]:
    """Those that an earlier report wrote. Nobody else's are ever replaced."""
    present = [file for name in (*DOCUMENTS, "tables/*", "plots/*") for file in out.glob(name)]
    ours = read_json(out / _WRITTEN) if (out / _WRITTEN).is_file() else []
    for file in present:
        is_named_alike = file.parent == out or file.name.startswith(("task", "verdicts", OVERVIEW))
        if is_named_alike and file.relative_to(out).as_posix() not in ours and file.suffix != ".partial":
            raise InputError(f"{file} exists, and is not from an earlier report. Choose another --out.")
    return [file for file in present if file.relative_to(out).as_posix() in ours]


def _claims(folder: Path, named: Sequence[Path], judge: Judge) -> Iterator[Part]:
    own, papers = claim_files(folder, named)
    for number, file in enumerate([*own, *papers], 1):
        verdicts = [judge.judge(claim, optional=file in papers) for claim in read_claims(file)]
        if verdicts and (file in own or any(verdict.deciding.rival for verdict in verdicts)):
            if file in papers:
                name, title = f"verdicts-{file.parent.name}", file.parent.name
            else:
                name, title = f"verdicts{number if len(own) > 1 else ''}", file.name
            yield Part(name, f"Claims: {title}", [], [tables.verdicts(verdicts)])


def _task(task: Task, name: str, comparisons: tables.ReportTable | None) -> Part:
    part, shown = Part(name, task.title, list(_notes(task)), [tables.scores(task)]), _best(task, plots.COLOURS)
    among = f" The best {len(shown)} arms are shown." if len(shown) < len(task.arms) else ""
    part.items += filter(None, [tables.unequal_defaults(task), comparisons])
    for key, figure in plots.curves(task):
        part.items.append(_picture(key, f"Against {key}, with 95% intervals over seeds.", figure))
    caption = "Validation while training: the mean and the range over seeds."
    part.items.append(_picture("learning", caption + among, plots.learning(shown)))
    part.items.append(_picture("costs", "What each run cost." + among, plots.costs(task, shown)))
    if len(groups := tables.breakdown(task)):
        part.items.append(_picture("groups", "Where the scores come from." + among, plots.groups(groups, shown)))
        part.items.append(tables.by_relation(groups, _best(task, _WIDE)))
    return part


def _best(task: Task, count: int) -> list[Arm]:
    """In their own order."""
    means = np.array([np.mean(arm.values(task.key)) for arm in task.arms]) * (1 if lower_is_better(task.key) else -1)
    return [task.arms[place] for place in sorted(np.argsort(means, kind="stable")[:count])]


def _notes(task: Task) -> Iterator[str]:
    runs = [run for arm in task.arms for run in arm.runs.values()]
    varied = {*task.arms[0].settings, "seed", "run_dir", "sweep_dir"}
    shared = set.intersection(*({f"{k}={v}" for k, v in run.overrides.items() if k not in varied} for run in runs))
    hardware = "; ".join(sorted({run.results["hardware"] for run in runs}))
    common = f", all with {' '.join(sorted(shared))}" if shared else ""
    yield f"{len(runs)} run(s) on {hardware}{common}."
    if task.split == "valid":
        yield "These are validation scores. They also chose the checkpoints, so they are a little too good."
    if len({run.results["source"].partition("/")[0] for run in runs}) > 1:
        yield "The runs come from different versions of the code."
    if len(epochs := dict.fromkeys(arm.first.by_stage("epochs") for arm in task.arms)) > 1:
        yield f"The arms have unequal epochs ({listed(list(epochs), _WIDE)}), which may explain a difference."
    if cut := sum(bool(run.results.get("cut_short")) for run in runs):
        yield f"The time limit cut {cut} run(s) short."
    if cut := sum(run.config["trainer"]["max_time"] is not None for run in runs):
        yield f"{cut} run(s) had a time limit, so their scores depend on the machine."

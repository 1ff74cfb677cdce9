"""A W&B workspace for each paper in a sweep. Its panels come from the runs, so each names a key that they logged."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from kgbench.errors import InputError
from kgbench.evaluation.keys import headline
from kgbench.files import write_json
from kgbench.reporting.sweep.arms import Task
from kgbench.reporting.sweep.plots import swept_keys
from kgbench.runs.identity import arm_name, digest
from kgbench.terminal import note

os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
import wandb_workspaces.reports.v2 as panels
import wandb_workspaces.workspaces as workspaces


def write_dashboards(sweep: str, tasks: Sequence[Task], out: Path, target: str) -> None:
    """As JSON files; and saved to the service, if `target` is an ENTITY/PROJECT."""
    if target and not re.fullmatch(r"[^/]+/[^/]+", target):
        raise InputError(f"--wandb {target} is no ENTITY/PROJECT. Without a value, it only writes the dashboards.")
    by_paper = defaultdict(list)
    for task in tasks:
        for paper in dict.fromkeys(arm.first.config["model"]["paper"] for arm in task.arms):
            by_paper[re.sub(r"\W+", "-", str(paper))].append(task)
    for paper, own in by_paper.items():
        workspace = dashboard(f"kgbench {paper}: {sweep}", own, *(target or "offline/kgbench").split("/"))
        file = out / "wandb" / f"{paper}.json"
        # wandb-workspaces has no public way to give a workspace's JSON, so pyproject.toml bounds its version.
        write_json(file, json.loads(workspace._to_model().spec.model_dump_json(by_alias=True)))
        note(f"Wrote the dashboard {file}.")
        try:
            if target:
                note(f"Saved it as {_in_place_of_the_last(workspace).save().url}")
        except Exception as error:  # whatever the service or its client raises
            raise InputError(f"The report is written, but W&B did not take its dashboard: {error}") from error


def _in_place_of_the_last(workspace: Any) -> Any:
    """The service knows a view by a name that is random by default. Here it follows from the title."""
    workspace._internal_name = f"nw-kgbench{digest(workspace.name)}-v"  # as the library's own message advises
    try:
        earlier = workspaces.Workspace.from_url(workspace.url)
    except ValueError:  # there is none yet
        return workspace
    earlier.sections, earlier.runset_settings = workspace.sections, workspace.runset_settings
    return earlier


def dashboard(title: str, tasks: Sequence[Task], entity: str, project: str) -> Any:
    sections = [workspaces.Section(name=task.title, panels=_panels(task), is_open=True) for task in tasks]
    arms = sorted({arm_name(arm.first.config) for task in tasks for arm in task.arms})
    runs = workspaces.RunsetSettings(
        filters=workspaces.And(workspaces.Config("arm").isin(arms)), groupby=[workspaces.Config("arm")]
    )
    return workspaces.Workspace(entity, project, title, sections, runset_settings=runs)


def _panels(task: Task) -> list[Any]:
    results = [arm.first.results for arm in task.arms]
    metrics = dict.fromkeys(
        filter(None, (headline(each, task.split, name) for each in results for name in each["reported"].split()))
    )
    made = [
        panels.BarPlot(title=key, metrics=[panels.SummaryMetric(key)])
        for key in (*metrics, "time/train_s", "peak_memory_mb")
    ]
    score = panels.SummaryMetric(task.key)
    made += [
        panels.ScatterPlot(title=f"{task.key} by {key}", x=panels.Config(key), y=score) for key in swept_keys(task)
    ]
    curves = dict.fromkeys(
        (stage, key) for each in results for stage in each["stages"].split() for key in ("loss", each["selected_by"])
    )
    made += [
        panels.LinePlot(title=f"{stage}: {key}", x=f"{stage}/epoch", y=[f"{stage}/{key}"]) for stage, key in curves
    ]
    return [*made, panels.WeavePanelSummaryTable(table_name="tables/predictions")]

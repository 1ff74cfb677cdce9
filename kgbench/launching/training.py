"""One run: found finished, resumed or trained."""

import contextlib
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from omegaconf import DictConfig

from kgbench.data.sources import is_name
from kgbench.errors import InputError
from kgbench.launching.application import Placement, asks_for_hydra, run_hydra
from kgbench.launching.worker import Isolated, Local, Order
from kgbench.runs.folder import RunFolder
from kgbench.runs.project import Project


def train(overrides: Sequence[str], data: Any, project: Project, started: float, from_program: bool) -> RunFolder:
    """`from_program` is for a caller whose main module DDP's new processes must not run again, as they would."""
    frame, overrides = _data_as_override(data, overrides)
    local, folders, directory = Local(project, frame), [], Path.cwd()
    plan = local.runner.plan(overrides)
    options = plan.settings.trainer

    def run(placement: Placement) -> None:
        order = Order(list(overrides), placement=placement, started=started)
        if from_program and (options.devices, options.num_nodes) != (1, 1):
            with contextlib.closing(Isolated(project, frame)) as worker:
                folders.append(worker.call("run", order))
        else:
            folders.append(local.run(order, None if placement.hydra_job else plan))

    def task(config: DictConfig) -> None:
        with contextlib.chdir(
            directory
        ):  # paths are relative to where the command was given, also with hydra.job.chdir
            run(Placement.of(config))

    if plan.config.reads_job or asks_for_hydra(project.composer.hydra_node([*plan.recipe.overrides, *overrides])):
        run_hydra(project.composer, task, plan.config.lines)
    else:
        run(Placement())
    if folders[0] is None:  # a node that only helped the first
        raise SystemExit(0)
    return RunFolder(folders[0])


def _data_as_override(data: Any, overrides: Sequence[str]) -> tuple[Any, Sequence[str]]:
    """(the DataFrame if `data` is one, the overrides with `data` among them)."""
    if not all(isinstance(override, str) for override in overrides):
        raise InputError(
            'Overrides are separate strings, as in train("data=umls", "seed=1"); a DataFrame is data=frame.'
        )
    for override in overrides:
        if re.match(r"\+*(hydra[./])?(sweep|sweeper|launcher)\b", override):
            raise InputError(f"'{override}' is for sweeps. Add -m.")
    if data is None:
        return None, overrides
    if not isinstance(data, str | os.PathLike):
        return data, ["data=file", *overrides]
    return None, [f"data={data}" if is_name(data) else f"data.path={os.fspath(data)}", *overrides]

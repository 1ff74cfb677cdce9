"""Overrides -> data, stages and evaluation -> a run folder."""

import os
import re
import shlex
import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from kgbench import provenance, registry
from kgbench.config.compose import Composer, key_of
from kgbench.config.identity import digest, run_identity
from kgbench.config.recipes import choose_recipe
from kgbench.config.settings import Settings, check
from kgbench.data.audit import serious_findings
from kgbench.data.dataset import Dataset
from kgbench.data.sources import is_name, load_dataset
from kgbench.errors import InputError
from kgbench.evaluation.protocol import Limits, Protocol
from kgbench.files import user_path
from kgbench.folder import RunFolder
from kgbench.plugins import Plugins, code_digest, installed_records, load_plugins
from kgbench.reporting.terminal import note

if TYPE_CHECKING:
    from kgbench.inference.run import Run


class Plan(NamedTuple):
    settings: Settings
    overrides: list[str]  # the user's, after those of a recipe
    reason: str | None  # for that recipe


class Runner:
    """Starts runs, and keeps what the next one may share: the last data with its indexes."""

    def __init__(self, plugins: Plugins = (), frame: Any = None) -> None:
        self.plugin_files, self.frame = load_plugins(plugins), frame
        self.composer = Composer([file.parent for file in self.plugin_files])
        self._loaded: tuple[dict[str, Any], Dataset] | None = None

    def plan(self, overrides: Sequence[str]) -> Plan:
        given, reason = {key_of(override): override for override in overrides}, None
        if ("data.path" in given or given.get("data") == "data=file") and not given.keys() & {"model", "experiment"}:
            about_data = [override for key, override in given.items() if key.partition(".")[0] == "data"]
            recipe = choose_recipe(self.dataset(self.composer.compose(about_data).values["data"]), given)
            overrides, reason = [*recipe.overrides, *overrides], recipe.reason
        try:
            return Plan(check(self.composer.compose(overrides)), list(overrides), reason)
        except InputError as error:
            raise InputError(f"{error}\n{reason}" if reason else str(error)) from None

    def dataset(self, options: dict[str, Any]) -> Dataset:
        if self._loaded is None or self._loaded[0] != options:
            self._loaded = None
            self._loaded = options, load_dataset(**options, frame=self.frame)
        return self._loaded[1]

    def run(
        self, overrides: Sequence[str], variant: str = "", brief: bool = False, started: float | None = None
    ) -> RunFolder | None:
        """Train, resume or just find the run. A node that only helps another has no folder.

        `variant` sets apart the default folders of runs with one identity. `brief` says nothing of the data.
        A time limit counts from `started`, by `time.perf_counter`.
        """
        started = started or time.perf_counter()
        settings, overrides, reason = self.plan(overrides)
        from kgbench.training.job import Job
        from kgbench.training.ranks import Ranks

        with Ranks(settings.trainer, self.plugin_files) as ranks:
            if not ranks.leads:
                return None
            dataset = self.dataset(settings.data)
            code = code_digest(self.plugin_files, settings.parts())
            identity = run_identity(settings, dataset.sha256, code)
            folder = RunFolder(_run_dir(settings, dataset, digest([identity, variant] if variant else identity)))
            limits = Limits(**settings.evaluation.model_dump())
            protocol: Protocol = registry.build("protocol", settings.model.protocol, dataset, limits)
            plugins = [f"--plugin={os.path.relpath(file)}" for file in self.plugin_files]
            _check_stages(settings, protocol)
            source = provenance.source_digest([code, *installed_records(self.plugin_files)] if code else [])
            command = shlex.join(["kgbench", *overrides, *plugins])
            job = Job(settings, protocol, folder, ranks, command, source, started, has_outside_code=code is not None)
            if not brief:
                about = f"{dataset!r} (train / valid / test)", *dataset.notices, *serious_findings(dataset)
                for line in filter(None, (*about, reason, *protocol.remarks())):
                    note(line)
            with folder.claimed(identity):
                job.run()
        return folder


def _check_stages(settings: Settings, protocol: Protocol) -> None:
    for stage in settings.stages.values():
        protocol.check(registry.find("network", stage.network["name"]))
        if getattr(registry.find("module", stage.module["name"]), "needs_confidence", False):
            protocol.dataset.required_confidence()


def configure(overrides: Sequence[str], plugins: Plugins = ()) -> Settings:
    return Runner(plugins).plan(overrides).settings


def train(overrides: Sequence[str], data: Any = None, plugins: Plugins = (), started: float | None = None) -> "Run":
    from kgbench.inference.run import Run

    frame, overrides = _data_as_override(data, overrides)
    if (folder := Runner(plugins, frame).run(overrides, started=started)) is None:
        raise SystemExit(0)
    return Run(folder)


def _data_as_override(data: Any, overrides: Sequence[str]) -> tuple[Any, Sequence[str]]:
    """(the DataFrame if `data` is one, the overrides with `data` among them)."""
    if not all(isinstance(override, str) for override in overrides):
        raise InputError(
            'Overrides are separate strings, as in train("data=umls", "seed=1"); a DataFrame is data=frame.'
        )
    if data is None:
        return None, overrides
    if not isinstance(data, str | os.PathLike):
        return data, ["data=file", *overrides]
    return None, [f"data={data}" if is_name(data) else f"data.path={os.fspath(data)}", *overrides]


def _run_dir(settings: Settings, dataset: Dataset, tag: str) -> Path:
    if settings.run_dir:
        return user_path(settings.run_dir)
    # A file's name is no part of the identity, so a renamed file must find its run by the digest alone.
    parent, data = user_path(settings.sweep_dir or "runs"), re.sub(r"\W+", "-", dataset.name)[:40].strip("-")
    return next(iter(sorted(parent.glob(f"*-{tag}"))), parent / f"{settings.model.name}-{data}-{tag}")

"""From overrides to a job: its checked settings, its data and its folder."""

import re
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from kgbench import registry
from kgbench.config.compose import Config
from kgbench.config.overrides import by_key
from kgbench.config.settings import Settings, as_labels, check
from kgbench.data.audit import serious_findings
from kgbench.data.dataset import Dataset
from kgbench.data.sources import load_dataset
from kgbench.errors import InputError
from kgbench.files import Paths, user_path
from kgbench.models.recipes import Recipe, choose_recipe
from kgbench.runs.folder import RunFolder
from kgbench.runs.identity import digest, nodes_digest, run_identity
from kgbench.runs.imports import import_lightning
from kgbench.runs.plugins import code_digest, installed_records, load_plugins
from kgbench.runs.project import Project
from kgbench.terminal import first_lines, note

if TYPE_CHECKING:
    from kgbench.runs.job import Job


class Plan(NamedTuple):
    settings: Settings
    config: Config
    overrides: list[str]  # the user's
    recipe: Recipe  # what is chosen for a user's own facts; otherwise empty


class Runner:
    """Makes jobs, and keeps what the next one may share: the last data with its indexes."""

    def __init__(self, project: Project, frame: Any = None) -> None:
        self.project, self.frame = project, frame
        load_plugins(project.plugins)
        self._loaded: tuple[dict[str, Any], Dataset] | None = None

    def recipe(self, overrides: Sequence[str]) -> Recipe:
        given, composer = by_key(overrides), self.project.composer
        is_own = "data.path" in given or given.get("data") == "data=file"
        is_hybrid = given.get("model") == "model=hybrid"
        if not (is_hybrid or (is_own and "model" not in given)) or "experiment" in given or composer.name != "config":
            return Recipe([], "")
        lines = [
            line
            for key, line in given.items()
            if key.partition(".")[0] not in ("model", "negatives", "run_dir", "sweep_dir")
        ]
        values = composer.compose(["~model", *lines]).values
        return choose_recipe(self.dataset(values["data"] | {"target": as_labels(values["target"])}), given, is_own)

    def plan(self, overrides: Sequence[str], hydra_job: Mapping[str, Any] = {}) -> Plan:
        recipe = self.recipe(overrides)
        try:
            config = self.project.composer.compose(recipe.around(overrides), job=hydra_job)
            import_lightning()  # as checking the parts would
            return Plan(check(config), config, list(overrides), recipe)
        except InputError as error:
            raise InputError(f"{error}\n{recipe.reason}".strip()) from None

    def dataset(self, options: dict[str, Any]) -> Dataset:
        if self._loaded is None or self._loaded[0] != options:
            self._loaded = None
            self._loaded = options, load_dataset(**options, frame=self.frame)
        return self._loaded[1]

    def job(self, plan: Plan, started: float, variant: str = "", brief: bool = False) -> "Job":
        """A time limit counts from `started`, by `time.perf_counter`.

        `variant` sets apart the default folders of runs with one identity. `brief` says nothing of the data.
        """
        from kgbench.evaluation.protocol import Limits
        from kgbench.runs import provenance
        from kgbench.runs.device import check_devices
        from kgbench.runs.job import Job

        settings, plugins = plan.settings, self.project.plugins
        check_devices(settings.trainer)
        dataset, code = self.dataset(settings.data_options), code_digest(plugins, settings.parts())
        start = None
        if settings.init_from is not None:
            from kgbench.runs.starting import read_start, with_unseen_held_out

            start = read_start(settings.init_from)
            dataset = with_unseen_held_out(dataset, start, made_here=settings.data["name"] == "file")
        identity = run_identity(
            settings, dataset.sha256, code, start.digest if start else None, nodes_digest(settings, dataset)
        )
        folder = RunFolder(_run_dir(settings, dataset, digest([identity, variant] if variant else identity)))
        protocol = registry.build(
            "protocol", settings.model.protocol, dataset, Limits(**settings.evaluation.model_dump())
        )
        for stage in settings.stages.values():
            protocol.check(registry.find("network", stage.network["name"]))
            if registry.find("module", stage.module["name"]).needs_confidence:
                dataset.required_confidence()
        source = provenance.source_digest([code, *installed_records(plugins)] if code else [])
        command = shlex.join(["kgbench", *plan.recipe.around(plan.overrides), *self.project.flags])
        job = Job(settings, protocol, folder, identity, plugins, command, source, started)
        if job.leads and not brief:
            about = (
                *first_lines(dataset.reading),
                f"{dataset!r} (train / valid / test)",
                *dataset.notices,
                *serious_findings(dataset),
            )
            for line in filter(None, (*about, plan.recipe.reason, *protocol.remarks())):
                note(line)
        return job


def configure(overrides: Sequence[str], plugins: Paths = ()) -> Settings:
    return Runner(Project.of(plugins)).plan(overrides).settings


def _run_dir(settings: Settings, dataset: Dataset, tag: str) -> Path:
    if settings.run_dir:
        return user_path(settings.run_dir)
    # A file's name is no part of the identity, so a renamed file must find its run by the digest alone.
    parent, data = user_path(settings.sweep_dir or "runs"), re.sub(r"\W+", "-", dataset.name)[:40].strip("-")
    return next(iter(sorted(parent.glob(f"*-{tag}"))), parent / f"{settings.model.name}-{data}-{tag}")

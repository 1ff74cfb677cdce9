"""Overrides -> data, stages and evaluation -> a run folder."""

import os
import re
import shlex
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from kgbench import provenance, registry
from kgbench.config.compose import compose
from kgbench.config.identity import digest, run_identity
from kgbench.config.settings import Settings, check
from kgbench.data.audit import serious_findings
from kgbench.data.dataset import Dataset
from kgbench.data.sources import is_name, load_dataset
from kgbench.errors import InputError
from kgbench.evaluation.protocol import Limits, Protocol
from kgbench.files import user_path
from kgbench.folder import RunFolder
from kgbench.inference.run import Run
from kgbench.plugins import Plugins, load_plugins
from kgbench.reporting.terminal import note


def configure(overrides: Sequence[str], plugins: Plugins = ()) -> Settings:
    return _settings(overrides, load_plugins(plugins))


def _settings(overrides: Sequence[str], plugin_files: Sequence[Path]) -> Settings:
    return check(compose(overrides, [file.parent for file in plugin_files]))


def train(overrides: Sequence[str], data: Any = None, plugins: Plugins = ()) -> Run:
    """Train, resume or just report the run that the overrides describe."""
    started = time.perf_counter()
    frame, overrides = _data_as_override(data, overrides)
    plugin_files = load_plugins(plugins)
    settings = _settings(overrides, plugin_files)
    dataset = load_dataset(**settings.data, frame=frame)
    if _confidences_vary(dataset) and settings.data["name"] == "file" and not _touches_model(overrides):
        note("These facts have confidences, so the model is `calibrated`, which learns them.")
        settings = _settings(overrides := ["model=calibrated", *overrides], plugin_files)
    identity = run_identity(settings, dataset.sha256)
    folder = RunFolder(_run_dir(settings, dataset, identity))
    limits = Limits(**settings.evaluation.model_dump())
    protocol: Protocol = registry.build("protocol", settings.model.protocol, dataset, limits)
    note(f"{dataset!r} (train / valid / test)")
    for line in (*dataset.notices, *serious_findings(dataset), *protocol.remarks()):
        note(line)
    command = shlex.join(["kgbench", *overrides, *(f"--plugin={os.path.relpath(file)}" for file in plugin_files)])

    from kgbench.training.job import Job  # Lightning takes seconds to import, and a mistake above need not wait for it

    job = Job(settings, protocol, folder, command, provenance.source_digest(plugin_files), started)
    with folder.claimed(identity):
        job.run()
    return Run(folder)


def _confidences_vary(dataset: Dataset) -> bool:
    return dataset.confidence is not None and dataset.confidence["train"].min() < dataset.confidence["train"].max()


def _touches_model(overrides: Sequence[str]) -> bool:
    return any(re.match(r"\+*(model|experiment)\b", override) for override in overrides)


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
    return None, [
        f"data={data}" if is_name(data) else f"data.path={os.fspath(data)}",
        *overrides,
    ]


def _run_dir(settings: Settings, dataset: Dataset, identity: dict[str, Any]) -> Path:
    if settings.run_dir:
        return user_path(settings.run_dir)
    # A file's name is no part of the identity, so a renamed file must find its run by the digest alone.
    parent, tag = user_path(settings.sweep_dir or "runs"), digest(identity)
    data = re.sub(r"\W+", "-", dataset.name)[:40].strip("-")
    return next(iter(sorted(parent.glob(f"*-{tag}"))), parent / f"{settings.model.name}-{data}-{tag}")

"""Knowledge graph completion. Each function imports what it needs, so importing this is instant."""

from __future__ import annotations

import sys
import time
from typing import TYPE_CHECKING, Any

from kgbench.errors import InputError
from kgbench.garbage import collecting_seldom
from kgbench.registry import register

if TYPE_CHECKING:
    from os import PathLike

    from kgbench.data.dataset import Dataset
    from kgbench.evaluation.external import ScoreFunction
    from kgbench.files import Paths
    from kgbench.inference.run import Run
    from kgbench.launching.multirun import Swept
    from kgbench.reporting.sweep.report import Report

__all__ = ["InputError", "dataset", "evaluate", "load", "register", "report", "sweep", "train"]


@collecting_seldom()
def train(*overrides: str, data: Any = None, plugins: Paths = (), config_dir: Paths = ()) -> Run:
    """Train with the command line's overrides, as in `train("model=korder", "data=umls")`.

    `data` is anything that `dataset` takes.
    """
    started = time.perf_counter()  # before the imports, which count against a time limit
    from kgbench.inference.run import Run
    from kgbench.launching import training
    from kgbench.runs.project import Project

    return Run(training.train(overrides, data, Project.of(plugins, config_dir), started, from_program=True))


@collecting_seldom()
def sweep(*overrides: str, plugins: Paths = (), config_dir: Paths = ()) -> Swept:
    """Run what `kgbench -m` would, as in `sweep("data=umls", "seed=0,1,2", "sweep_dir=runs/umls")`."""
    from kgbench.launching.multirun import run_sweep
    from kgbench.runs.project import Project

    return run_sweep(overrides, Project.of(plugins, config_dir))


@collecting_seldom()
def report(
    sweep_dir: str | PathLike[str],
    out: str | PathLike[str] | None = None,
    metric: str | None = None,
    claims: Paths = (),
    wandb: str | None = None,
    plugins: Paths = (),
    config_dir: Paths = (),
) -> Report:
    """Write what `kgbench report` would. The result's `tables` are the CSV files as DataFrames."""
    from kgbench.reporting.sweep.report import write_report

    return write_report(sweep_dir, out, metric, claims, wandb, plugins, config_dir)


@collecting_seldom()
def load(path: str | PathLike[str], plugins: Paths = ()) -> Run:
    """Open a finished run. Nothing in the folder is executed: a run that needs outside code needs it named here."""
    from kgbench.runs.folder import RunFolder
    from kgbench.runs.plugins import load_plugins

    folder = RunFolder.finished(path)
    load_plugins(plugins)
    from kgbench.inference.run import Run

    return Run(folder, quick="torch" not in sys.modules)


def dataset(data: Any, **options: Any) -> Dataset:
    """The labels and id triples of a named set, of one or several paths, or of a graph in memory.

    That is a DataFrame, triples, a networkx or PyG graph, or a dict of splits. `options` are the `data.` keys.
    """
    from kgbench.data.sources import resolve

    return resolve(data, **options)


def evaluate(score: ScoreFunction, data: Any, *, test: bool = True, memory_mb: float = 256) -> dict[str, Any]:
    """The keys of results.json for any `score(heads, relations, tails)` of broadcastable id tensors."""
    from kgbench.data.dataset import Dataset
    from kgbench.evaluation.external import evaluate_scorer

    return evaluate_scorer(score, data if isinstance(data, Dataset) else dataset(data), test, memory_mb)

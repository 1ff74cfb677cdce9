"""What `kgbench -m` does: a grid or a search, and a summary of what ran and what failed."""

import shlex
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

from kgbench.errors import InputError, needing_extra
from kgbench.evaluation.keys import headline
from kgbench.launching.request import Request
from kgbench.launching.sweep import Sweep
from kgbench.launching.task import Outcome
from kgbench.launching.worker import Checked, Order
from kgbench.runs.folder import FAILED, RunFolder
from kgbench.runs.identity import arm_key
from kgbench.runs.project import Project
from kgbench.terminal import console, printable


class Swept(NamedTuple):
    """What `kgbench.sweep` returns."""

    folder: Path
    runs: list[Path]
    failed: dict[str, str]  # a job's overrides -> its error
    status: int  # of the command: 0, or 2 if only bad input failed a job, or 1
    best: list[str] | None = None  # the overrides that a search chose


def run_sweep(overrides: Sequence[str], project: Project) -> Swept:
    request, best = Request(overrides, project), None
    with closing(Sweep(request)) as sweep:
        if not request.has_own_sweeper:
            sweep.hand_over()
        elif "trials" in request.sweeper:
            with needing_extra("sweeper=optuna", "search"):
                from kgbench.launching.search import search

            best = search(sweep)
        else:
            grid = request.grid()
            sweep.run(distinct_jobs(grid, sweep.check(grid)))
    _print_summary(sweep.outcomes, request.folder, best and [*best, *project.flags])
    failures = [outcome for outcome in sweep.outcomes if outcome.error is not None]
    status = min((2 if outcome.is_bad_input else 1 for outcome in failures), default=0)
    runs = list(dict.fromkeys(outcome.run for outcome in sweep.outcomes if outcome.run))
    if not request.has_own_sweeper:
        runs = [folder.path for folder in RunFolder.within(request.folder)]
    failed = {shlex.join(each.order.overrides): str(each.error) for each in failures}
    return Swept(request.folder, runs, failed, status, best)


def distinct_jobs(grid: Sequence[Sequence[str]], checked: Sequence[Checked]) -> list[Order]:
    """Jobs that come to the same run count once. Those that differ only in epochs or devices get a folder each."""
    unique: dict[Any, tuple[Sequence[str], Checked]] = {}
    arms, folders = defaultdict(set), defaultdict(set)
    for overrides, each in zip(grid, checked, strict=True):
        run = each.identity, arm_key(each.config)
        unique.setdefault(run, (overrides, each))
        arms[each.identity].add(run)
        folders[None if each.reads_job else each.config["run_dir"]].add(run)
    if any(len(runs) > 1 for folder, runs in folders.items() if folder):
        raise InputError("A sweep's runs cannot share one run_dir. Use sweep_dir, or 'run_dir=runs/${seed}'.")
    shared, orders = set.intersection(*map(set, grid)), []
    for number, (overrides, each) in enumerate(unique.values(), 1):
        title = f"Run {number} of {len(unique)}: {shlex.join(line for line in overrides if line not in shared)}"
        variant = arm_key(each.config) if len(arms[each.identity]) > 1 else ""
        orders.append(Order(list(overrides), title.rstrip(": "), variant))
    return orders


def _print_summary(outcomes: Sequence[Outcome], folder: Path, best: list[str] | None) -> None:
    lines = [""]
    for outcome in outcomes:
        if outcome.error is not None:
            lines.append(f"{outcome.order.title}  FAILED: {outcome.error.splitlines()[-1]}")
        elif outcome.run is not None:
            lines.append(f"{outcome.order.title}  {_score(RunFolder(outcome.run).read_results())}")
    if failed := sum(outcome.error is not None for outcome in outcomes):
        lines += ["", f"{failed} of {len(outcomes)} jobs failed; see {folder / FAILED}. The same command retries them."]
    if best is not None:
        lines += ["", f"Best on validation. To test it: {shlex.join(['kgbench', *best])}"]
    for line in [*lines, "", f"To compare the runs: {shlex.join(['kgbench', 'report', str(folder)])}"]:
        console().print(printable(line))


def _score(results: Mapping[str, Any]) -> str:
    key = headline(results, "test") or headline(results, "valid")
    return f"{key} {results[key]:.4f}" if key else "nothing to measure"

"""Running a sweep: check every job, run what is missing, and say what failed."""

import shlex
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

from kgbench.config.compose import Composer
from kgbench.config.identity import arm_key
from kgbench.evaluation.keys import headline
from kgbench.folder import FAILED, RunFolder
from kgbench.plugins import Plugins, plugin_files
from kgbench.reporting.terminal import console, printable
from kgbench.sweeps.jobs import Request
from kgbench.sweeps.worker import Checked, Isolated, Job, Outcome, attempt


class Swept(NamedTuple):
    """What `kgbench.sweep` returns."""

    folder: Path
    runs: list[Path]
    failed: dict[str, str]  # a job's overrides -> its error
    status: int  # of the command: 0, or 2 if only bad input failed a job, or 1
    best: list[str] | None = None  # the overrides that a search chose


class Sweep:
    def __init__(self, request: Request, plugins: Sequence[Path]) -> None:
        self.request, self.plugins, self.worker = request, plugins, Isolated(plugins)
        self.outcomes: list[Outcome] = []
        self.devices = 1  # the most that one job asks for
        self._launcher: Any = None

    def check(self, jobs: Sequence[Sequence[str]]) -> list[Checked]:
        checked = self.worker.call("check", jobs, self.request.config.launcher.name != "slurm")
        asked = [each.config["trainer"]["devices"] for each in checked]
        self.devices = max([self.devices, *(count for count in asked if count != "auto")])
        return checked

    def run(self, jobs: Sequence[Job]) -> list[Outcome]:
        if self.request.config.launcher.name == "basic":
            outcomes = [attempt(self.worker, job, self.request.folder) for job in jobs]
        else:
            from kgbench.sweeps.launchers import Launcher

            if self._launcher is None:
                cores, gpus = self.worker.call("machine")
                self._launcher = Launcher(self.request, self.plugins, cores, gpus, len(jobs), self.devices)
            self.worker.close()  # or it would idle, holding its memory
            outcomes = self._launcher.launch(jobs)
        self.outcomes += outcomes
        return outcomes

    def close(self) -> None:
        self.worker.close()
        if self._launcher is not None:
            self._launcher.close()


def run_sweep(overrides: Sequence[str], plugins: Plugins = ()) -> Swept:
    files, best = plugin_files(plugins), None
    request = Request(overrides, Composer([file.parent for file in files]))
    with closing(Sweep(request, files)) as sweep:
        if request.config.sweeper.name == "optuna":
            from kgbench.sweeps.search import search

            best = search(sweep)
        else:
            grid = request.grid()
            sweep.run(distinct_jobs(grid, sweep.check(grid)))
    _print_summary(sweep.outcomes, request.folder, best and [*best, *(f"--plugin={file}" for file in files)])
    failures = [outcome for outcome in sweep.outcomes if outcome.error is not None]
    status = 0 if not failures else 2 if all(outcome.is_bad_input for outcome in failures) else 1
    runs = list(dict.fromkeys(outcome.run for outcome in sweep.outcomes if outcome.run))
    return Swept(
        request.folder, runs, {shlex.join(each.job.overrides): str(each.error) for each in failures}, status, best
    )


def distinct_jobs(grid: Sequence[Sequence[str]], checked: Sequence[Checked]) -> list[Job]:
    """Jobs that come to the same run count once. Those that differ only in epochs or devices get a folder each."""
    unique: dict[Any, tuple[Sequence[str], Checked]] = {}
    arms = defaultdict(set)
    for overrides, each in zip(grid, checked, strict=True):
        unique.setdefault((each.identity, arm_key(each.config)), (overrides, each))
        arms[each.identity].add(arm_key(each.config))
    shared = set.intersection(*map(set, grid))
    return [
        Job(
            list(overrides),
            f"Run {number} of {len(unique)}: {shlex.join(line for line in overrides if line not in shared)}".rstrip(
                ": "
            ),
            arm_key(each.config) if len(arms[each.identity]) > 1 else "",
        )
        for number, (overrides, each) in enumerate(unique.values(), 1)
    ]


def _print_summary(outcomes: Sequence[Outcome], folder: Path, best: list[str] | None) -> None:
    lines = [""]
    for outcome in outcomes:
        if outcome.error is not None:
            lines.append(f"{outcome.job.title}  FAILED: {outcome.error.splitlines()[-1]}")
        elif outcome.run is not None:
            lines.append(f"{outcome.job.title}  {_score(RunFolder(outcome.run).read_results())}")
    if failed := sum(outcome.error is not None for outcome in outcomes):
        lines += ["", f"{failed} of {len(outcomes)} jobs failed; see {folder / FAILED}. The same command retries them."]
    if best is not None:
        lines += ["", f"Best on validation. To test it: {shlex.join(['kgbench', *best])}"]
    for line in [*lines, "", f"To compare the runs: {shlex.join(['kgbench', 'report', str(folder)])}"]:
        console().print(printable(line))


def _score(results: Mapping[str, Any]) -> str:
    key = headline(results, "test") or headline(results, "valid")
    return f"{key} {results[key]:.4f}" if key else "nothing to measure"

"""The task function of a sweep, which Hydra's launcher calls for each job; and what is kept of a job that fails."""

import contextlib
import functools
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from hydra.core.hydra_config import HydraConfig
from hydra.plugins.launcher import Launcher
from omegaconf import DictConfig

from kgbench.config.overrides import by_key, key_of
from kgbench.errors import InputError
from kgbench.evaluation.keys import headline
from kgbench.files import write_json
from kgbench.launching.application import Placement
from kgbench.launching.slots import Machine
from kgbench.launching.worker import Isolated, JobError, Order
from kgbench.runs.folder import FAILED, RunFolder
from kgbench.runs.identity import digest, job_overrides
from kgbench.runs.orphans import exit_with
from kgbench.runs.project import Project
from kgbench.terminal import note


class Outcome(NamedTuple):
    order: Order
    run: Path | None = None
    error: str | None = None
    is_bad_input: bool = False


@dataclass(frozen=True)
class Workplace:
    """Where a sweep's jobs run. Each process that runs some of them keeps one worker for them all."""

    project: Project
    folder: Path
    directory: Path  # that paths are relative to
    token: str  # sets this sweep apart from an earlier one, whose plugins may since have been edited
    machine: Machine | None = None
    driver: int | None = None  # the sweep's process, if the launcher's own run beside it

    @property
    def worker(self) -> Isolated:
        return _worker(self)[0]

    def attempt(self, order: Order) -> Outcome:
        note(order.title)
        with contextlib.chdir(self.directory):
            try:
                outcome = Outcome(order, self.worker.call("run", order._replace(quiet=self.machine is not None)))
            except (InputError, JobError) as error:
                outcome = Outcome(order, None, str(error).strip(), isinstance(error, InputError))
            self._record(outcome)
        return outcome

    def _record(self, outcome: Outcome) -> None:
        """A failure stays in the sweep's folder, for `report` to show, until the same job succeeds."""
        overrides = job_overrides(outcome.order.overrides)
        file = self.folder / FAILED / f"{digest(sorted(overrides))}.json"
        try:
            if outcome.error is None:
                file.unlink(missing_ok=True)
            else:
                note(f"Failed: {outcome.error.splitlines()[-1]}")
                write_json(file, {"overrides": shlex.join(overrides), "error": outcome.error})
        except OSError as error:  # such as the full disk that the job failed on
            note(f"That could not be noted in {self.folder}: {error}")


@functools.lru_cache(1)
def _worker(workplace: Workplace) -> tuple[Isolated, object]:
    if workplace.driver is not None:
        exit_with(workplace.driver)
    if workplace.machine is None:
        return Isolated(workplace.project), None
    env, lock = workplace.machine.take_slot()
    return Isolated(workplace.project, env=env), lock


@dataclass
class Batch:
    """For kgbench's own sweeper: jobs that are known beforehand, numbered from `first`."""

    workplace: Workplace
    orders: Sequence[Order]
    lines: Sequence[Sequence[str]]  # of each, in Hydra's words
    first: int
    outcomes: list[Outcome] = field(default_factory=list)

    def launch_with(self, launcher: Launcher) -> None:
        self.outcomes = [each.return_value for each in launcher.launch(self.lines, self.first)]

    def __call__(self, config: DictConfig) -> Outcome:
        order = self.orders[HydraConfig.get().job.num - self.first]
        return self.workplace.attempt(order._replace(placement=Placement.of(config)))


@dataclass
class Objective:
    """For any other sweeper: it runs what that chooses, and gives the validation score for it to optimise."""

    workplace: Workplace
    fixed: Sequence[str]
    added: Sequence[str]  # the keys that only Hydra's own composition needs

    def __call__(self, config: DictConfig) -> Any:
        node = HydraConfig.get()
        chosen = [
            line for key, line in by_key(node.overrides.task).items() if key not in (*by_key(self.fixed), *self.added)
        ]
        # Epochs and time limits are no part of a run's identity, and such jobs must not share a folder.
        variant = shlex.join(line for line in chosen if key_of(line).endswith(("epochs", "max_time")))
        title = f"Job {node.job.num}: {shlex.join(chosen)}"
        order = Order([*self.fixed, *chosen], title, variant, Placement.of(config))
        _, run, error, is_bad_input = self.workplace.attempt(order)
        if run is None:
            raise InputError(error) if is_bad_input else JobError(error)
        results = RunFolder(self.workplace.directory / run).read_results()
        return results.get(headline(results, "valid") or "")

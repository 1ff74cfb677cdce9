"""A sweep under way: it checks jobs, and hands them to Hydra's launcher."""

import dataclasses
import os
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from kgbench.config.overrides import by_key, for_hydra, is_sweep, key_of
from kgbench.errors import InputError
from kgbench.launching.application import asks_for_hydra, run_hydra
from kgbench.launching.request import Request
from kgbench.launching.slots import Machine
from kgbench.launching.task import Batch, Objective, Outcome, Workplace
from kgbench.launching.worker import Checked, JobError, Order
from kgbench.threads import usable_cores


class Sweep:
    def __init__(self, request: Request) -> None:
        self.request, self.launcher = request, request.hydra["launcher"]["_target_"].rpartition(".")[2]
        if self.launcher == "SlurmLauncher" and not shutil.which("sbatch"):
            raise InputError("launcher=slurm needs Slurm's sbatch on the PATH. On one machine, use launcher=local.")
        self.scratch = tempfile.TemporaryDirectory()
        self.workplace = Workplace(request.project, request.folder, Path.cwd(), self.scratch.name)
        self.worker = self.workplace.worker  # it checks the jobs, and runs them if no launcher takes them elsewhere
        self.outcomes: list[Outcome] = []
        self.checked: dict[tuple[str, ...], Checked] = {}
        self._slots: int | None = None

    def check(self, jobs: Sequence[Sequence[str]]) -> list[Checked]:
        checked = self.worker.call("check", jobs, self.launcher in ("BasicLauncher", "JoblibLauncher"))
        self.checked |= dict(zip(map(tuple, jobs), checked, strict=True))
        return checked

    def run(self, orders: Sequence[Order]) -> list[Outcome]:
        """Jobs that were not checked are taken to be like the first that was."""
        is_plain = not asks_for_hydra(self.request.hydra) and not any(each.reads_job for each in self.checked.values())
        if self.launcher == "BasicLauncher" and is_plain:
            outcomes = list(map(self.workplace.attempt, orders))
        else:
            lines = [self._lines(order.overrides) for order in orders]
            self._share_the_machine(len(orders))
            of_jobs = [[line for line in each if not key_of(line).startswith("hydra")] for each in lines]
            batch = Batch(self.workplace, orders, of_jobs, len(self.outcomes))
            self._multirun(batch, lines[0])
            outcomes = batch.outcomes
        self.outcomes += outcomes
        return outcomes

    def hand_over(self) -> None:
        """To a sweeper that is not kgbench's own."""
        self.check([first := self.request.first_job()])
        swept = by_key(filter(is_sweep, self.request.studies()[0]))
        fixed = [line for line in self.request.given if key_of(line) not in swept]
        lines = [line for line in self._lines(first) if key_of(line) not in swept]
        # Hydra composes once without the swept groups, whose keys it then lacks.
        lines = [f"++{line.lstrip('+')}" if line.startswith(("model.", "negatives.")) else line for line in lines]
        self._share_the_machine(usable_cores())
        objective = Objective(self.workplace, fixed, list(by_key(lines).keys() - by_key(first).keys()))
        self._multirun(objective, [*lines, *(for_hydra(line) for line in self.request.given if is_sweep(line))])

    def _lines(self, overrides: Sequence[str]) -> list[str]:
        checked = self.checked.get(tuple(overrides), next(iter(self.checked.values())))
        return self.request.composer.compose([*checked.recipe, *overrides]).lines

    def _share_the_machine(self, jobs: int) -> None:
        if self.launcher == "JoblibLauncher" and self._slots is None:
            cores, gpus = self.worker.call("machine")
            devices = max(
                1 if (count := each.config["trainer"]["devices"]) == "auto" else count for each in self.checked.values()
            )
            asked = self.request.hydra["launcher"]["n_jobs"]
            self._slots = min(jobs, asked if asked > 0 else max(1, (len(gpus) or cores) // devices))
            if self._slots > 1:  # for one, joblib uses this very process
                machine = Machine(cores, tuple(gpus), self._slots, Path(self.scratch.name))
                self.workplace = dataclasses.replace(self.workplace, machine=machine, driver=os.getpid())
        if self.launcher == "LocalLauncher":  # submitit's
            self.workplace = dataclasses.replace(self.workplace, driver=os.getpid())
        if self.launcher != "BasicLauncher" and self._slots != 1:
            self.worker.close()  # or it would idle, holding its memory

    def _multirun(self, task: Batch | Objective, lines: Sequence[str]) -> None:
        self.request.folder.mkdir(parents=True, exist_ok=True)
        pinned = [for_hydra(f"hydra.sweep.dir={self.request.folder.absolute()}")]
        if self._slots is not None:
            pinned.append(f"hydra.launcher.n_jobs={self._slots}")
        try:
            run_hydra(self.request.composer, task, ["--multirun", *lines, *pinned])
        except JobError:
            raise
        except RuntimeError as error:  # the kind that joblib and submitit raise
            raise InputError(
                f"The launcher lost a job: {str(error).strip()[:400]}\nOthers may still run. Its logs are in "
                f"{self.request.folder}. The same command then does what is missing."
            ) from error

    def close(self) -> None:
        self.worker.close()
        if self.workplace.machine is not None:  # joblib would keep its workers, and their memory, for five minutes
            from joblib.externals.loky import get_reusable_executor

            get_reusable_executor(reuse=True).shutdown(kill_workers=True)
        self.scratch.cleanup()

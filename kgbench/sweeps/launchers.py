"""Running jobs side by side, or on a cluster, through Hydra's launchers."""

import functools
import os
import shutil
import tempfile
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout
from hydra._internal.callbacks import Callbacks
from hydra.core.global_hydra import GlobalHydra
from hydra.core.plugins import Plugins
from hydra.types import HydraContext
from joblib.externals.loky import get_reusable_executor
from omegaconf import DictConfig

from kgbench.config.compose import own_hydra, quoted
from kgbench.errors import InputError
from kgbench.processes import exit_with
from kgbench.sweeps.jobs import Request
from kgbench.sweeps.worker import Isolated, Job, Outcome, attempt

LOGS = "launcher"  # in the sweep's folder


@dataclass(frozen=True)
class Machine:
    """What the jobs that run side by side divide among them."""

    cores: int
    gpus: tuple[str, ...]
    slots: int
    locks: Path  # a folder with a lock per slot
    driver: int  # process id

    def share(self, slot: int) -> dict[str, str]:
        """As the environment of that slot's process."""
        env = {"OMP_NUM_THREADS": str(max(1, self.cores // self.slots + (slot < self.cores % self.slots)))}
        env |= dict.fromkeys(("MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"), env["OMP_NUM_THREADS"])
        if self.gpus:
            env["CUDA_VISIBLE_DEVICES"] = ",".join(self.gpus[slot % len(self.gpus) :: self.slots])
        return env


@dataclass(frozen=True)
class _Task:
    """What a launcher calls, in a process of its own."""

    jobs: Sequence[Job]
    folder: Path
    plugins: tuple[Path, ...]
    machine: Machine | None
    directory: Path

    def __call__(self, config: DictConfig) -> Outcome:
        os.chdir(self.directory)
        job = self.jobs[config.job]
        if self.machine is None:
            with closing(Isolated(self.plugins)) as worker:
                return attempt(worker, job, self.folder)
        quiet = job._replace(overrides=[*job.overrides, "trainer.enable_progress_bar=false"])
        return attempt(_slot_worker(self.machine, self.plugins)[0], quiet, self.folder)._replace(job=job)


@functools.lru_cache(1)
def _slot_worker(machine: Machine, plugins: tuple[Path, ...]) -> tuple[Isolated, BaseFileLock]:
    exit_with(machine.driver)
    for slot in range(machine.slots):
        try:
            (lock := FileLock(machine.locks / str(slot))).acquire(timeout=0)
        except Timeout:
            continue
        return Isolated(plugins, machine.share(slot)), lock
    raise RuntimeError("There are more workers than slots.")


class Launcher:
    """The batches of a search share one, and so their workers."""

    def __init__(
        self, request: Request, plugins: Sequence[Path], cores: int, gpus: Sequence[str], jobs: int, devices: int
    ) -> None:
        self.request, self.plugins, self.machine = request, tuple(plugins), None
        self.lines = [f"hydra.sweep.dir={quoted(str(request.folder.absolute() / LOGS))}"]
        if request.config.launcher.name == "local":
            asked = request.config.hydra.launcher.n_jobs
            slots = min(jobs, asked if asked > 0 else max(1, (len(gpus) or cores) // devices))
            self.locks = tempfile.TemporaryDirectory()
            self.machine = Machine(cores, tuple(gpus), slots, Path(self.locks.name), os.getpid())
            self.lines.append(f"hydra.launcher.n_jobs={slots}")
        elif "Slurm" in request.config.hydra.launcher._target_ and not shutil.which("sbatch"):
            raise InputError("launcher=slurm needs Slurm's sbatch on the PATH. On one machine, use launcher=local.")

    def close(self) -> None:
        if self.machine is not None:  # joblib would keep its workers, and their memory, for five minutes
            get_reusable_executor(reuse=True).shutdown(kill_workers=True)
            self.locks.cleanup()

    def launch(self, jobs: Sequence[Job]) -> list[Outcome]:
        if self.machine is not None and self.machine.slots == 1:  # joblib would use this very process
            with closing(Isolated(self.plugins)) as worker:
                return [attempt(worker, job, self.request.folder) for job in jobs]
        task = _Task(jobs, self.request.folder, self.plugins, self.machine, Path.cwd())
        chosen = f"launcher={self.request.choices['launcher']}"  # each job composes the sweep again
        with own_hydra():
            config = self.request.compose(*self.lines)
            context = HydraContext(GlobalHydra.instance().config_loader(), Callbacks(config))
            launcher = Plugins.instance().instantiate_launcher(hydra_context=context, task_function=task, config=config)
            try:
                returns = launcher.launch([[chosen, f"job={number}"] for number in range(len(jobs))], 0)
            except RuntimeError as error:  # the kind that joblib and submitit raise
                raise InputError(
                    f"The launcher lost a job: {str(error).strip()[:400]}\nOthers may still run. The logs are in "
                    f"{self.request.folder / LOGS}. The same command then does what is missing."
                ) from error
        return [each.return_value for each in returns]

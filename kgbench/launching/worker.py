"""What runs jobs: in this process, or in one of its own, so that a crash cannot touch the caller."""

import contextlib
import multiprocessing
import os
import signal
import time
import traceback
from collections.abc import Mapping, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import psutil
from hydra.core.utils import env_override

from kgbench.config.overrides import key_of
from kgbench.errors import InputError, explained
from kgbench.files import may_exist, user_paths
from kgbench.garbage import collecting_seldom
from kgbench.launching.application import Placement
from kgbench.runs.identity import digest, run_identity
from kgbench.runs.orphans import exit_with
from kgbench.runs.project import Project
from kgbench.runs.runner import Plan, Runner

_DATA_KEYS = "data", "experiment", "target"


class Order(NamedTuple):
    """One run to make."""

    overrides: list[str]
    title: str = ""
    variant: str = ""  # see `Runner.job`
    placement: Placement = Placement()
    started: float | None = None  # by `time.perf_counter`, if a time limit counts from before the job
    quiet: bool = False


class Checked(NamedTuple):
    config: dict[str, Any]
    identity: str  # equal for jobs whose default folder is the same
    recipe: list[str]  # the overrides that kgbench adds for a user's own facts
    reads_job: bool


class JobError(RuntimeError):
    """The job's process died, or raised what no user can fix."""


class Local:
    """Jobs in this very process. They share the imports, the compiled kernels, and the data with its indexes."""

    def __init__(self, project: Project, frame: Any = None) -> None:
        self.runner, self.described = Runner(project, frame), set[str]()

    def check(self, jobs: Sequence[Sequence[str]], runs_here: bool) -> list[Checked]:
        """Up front, so that a mistake stops a sweep before it starts."""
        from kgbench.runs.device import check_devices

        checked = []
        for number, overrides in enumerate(jobs):
            settings, config, _, recipe = self.runner.plan(overrides, {"job.num": number})
            if runs_here:
                check_devices(settings.trainer)
                for path in user_paths(settings.data["path"] or ()):
                    if not may_exist(path):
                        raise InputError(f"{path} does not exist. Check data.path.")
            identity = digest(run_identity(settings, digest(settings.data_options)))
            checked.append(Checked(settings.model_dump(), identity, recipe.overrides, config.reads_job))
        return checked

    def machine(self) -> tuple[int, list[str]]:
        """Its cores, and the names of its GPUs in CUDA_VISIBLE_DEVICES."""
        import torch

        count, named = torch.cuda.device_count(), os.environ.get("CUDA_VISIBLE_DEVICES")
        return torch.get_num_threads(), named.split(",")[:count] if named else [str(index) for index in range(count)]

    def run(self, order: Order, plan: Plan | None = None) -> Path | None:
        """The run's folder. A node that only helps the first has none."""
        started = order.started or time.perf_counter()
        from kgbench.reporting.wandb_log import wandb_logger

        plan = plan or self.runner.plan(order.overrides, order.placement.hydra_job)
        plan.settings.run_dir = order.placement.run_dir or plan.settings.run_dir
        plan.settings.trainer.enable_progress_bar &= not order.quiet
        data = str([line for line in order.overrides if key_of(line).partition(".")[0] in _DATA_KEYS])
        job = self.runner.job(plan, started, order.variant, brief=data in self.described)
        self.described.add(data)
        if not job.leads:
            job.follow()
            return None
        with job.folder.claimed(job.identity):
            if not job.bring_up_to_date():
                with wandb_logger(job.settings, job.folder) as logger:
                    results = job.train(lambda stage: logger and logger.for_stage(stage))
                    if logger is not None:
                        logger.log_results(job.folder, results, job.splits[-1])
        return job.folder.path


class Isolated:
    """A `Local` in a process of its own, which is replaced if it dies. `env` is added to its environment."""

    def __init__(self, project: Project, frame: Any = None, env: Mapping[str, str] = {}) -> None:
        self.arguments, self.env = (project, frame), env
        self.executor: ProcessPoolExecutor | None = None

    def call(self, method: str, *arguments: Any) -> Any:
        try:
            value = (self.executor or self._start()).submit(_serve, Path.cwd(), method, arguments).result()
        except InputError:
            raise
        except BaseException as error:
            status = self.close()  # its state is unknown: a broken CUDA context would fail every later job
            if not isinstance(error, BrokenExecutor | SystemExit):
                raise
            status = error.code if isinstance(error, SystemExit) else status
            if status in (-signal.SIGTERM, 128 + signal.SIGTERM) and "SLURM_JOB_ID" in os.environ:
                raise SystemExit(128 + signal.SIGTERM) from None  # pre-empted, which is no failure
            cause = ", perhaps for lack of memory" if status == _KILLED else ""
            raise JobError(f"Its process ended with status {status}{cause}.") from None
        return value

    def close(self) -> Any:
        """Gives the process's exit status."""
        if self.executor is None:
            return None
        self.executor.shutdown(wait=False, cancel_futures=True)
        self.process.join(5)
        if self.process.is_alive():
            with contextlib.suppress(psutil.NoSuchProcess):  # it has just ended after all
                psutil.Process(self.process.pid).kill()
        self.executor.shutdown()
        self.executor = None
        return self.process.exitcode

    def _start(self) -> ProcessPoolExecutor:
        from joblib.externals.loky.backend import get_context

        others = set(multiprocessing.active_children())
        # Unlike those of multiprocessing, loky's processes do not run the caller's script again.
        self.executor = ProcessPoolExecutor(1, get_context("loky"))
        with env_override(dict(self.env)):
            ready = self.executor.submit(_prepare, os.getpid(), self.arguments)
        (self.process,) = set(multiprocessing.active_children()) - others
        ready.result()
        return self.executor


_KILLED = -9
_served: dict[str, Any] = {}  # in an isolated process


def _prepare(parent: int, arguments: tuple[Project, Any]) -> None:
    exit_with(parent)
    multiprocessing.set_start_method("spawn", force=True)  # DDP's processes inherit it, and do not know loky's
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # while it is idle, Ctrl-C is the parent's to handle
    _served["arguments"] = arguments


@collecting_seldom()
def _serve(directory: Path, method: str, arguments: tuple[Any, ...]) -> Any:
    try:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        os.chdir(directory)
        with explained():
            from kgbench.runs.provenance import forget_peak_memory

            forget_peak_memory()
            if "local" not in _served:
                _served["local"] = Local(*_served["arguments"])
            return getattr(_served["local"], method)(*arguments)
    except InputError:
        raise
    except Exception:
        raise JobError(traceback.format_exc()) from None
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN)

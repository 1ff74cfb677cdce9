"""The process that runs a sweep's jobs, and what is kept of a job that fails."""

import functools
import os
import re
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from kgbench.config.compose import key_of
from kgbench.config.identity import digest, run_identity
from kgbench.errors import InputError
from kgbench.files import user_path, write_json
from kgbench.folder import FAILED
from kgbench.processes import Remote, RemoteError
from kgbench.reporting.terminal import note

# A retry may change these, and is still the same job.
_NOT_OF_A_JOB = r"sweep_dir|reuse|wandb|evaluation\.memory_mb|trainer($|\.(workers|enable_progress_bar|gpu_memory_gb))"


class Job(NamedTuple):
    overrides: list[str]
    title: str
    variant: str = ""  # see `Runner.run`


class Checked(NamedTuple):
    config: dict[str, Any]
    identity: str  # equal for jobs whose default folder is the same


class Outcome(NamedTuple):
    job: Job
    run: Path | None = None
    error: str | None = None
    is_bad_input: bool = False


class Local:
    """Jobs in this very process. They share the imports, the compiled kernels, and the data with its indexes."""

    def __init__(self, plugins: Sequence[Path]) -> None:
        from kgbench.run import Runner

        self.runner, self.described = Runner(plugins), set[str]()

    def check(self, jobs: Sequence[Sequence[str]], runs_here: bool) -> list[Checked]:
        """Up front, so that a mistake stops a sweep before it starts."""
        from kgbench.training.device import choose_device, choose_precision, count_devices

        checked = []
        for settings in (self.runner.plan(overrides).settings for overrides in jobs):
            if runs_here:
                choose_precision(settings.trainer, device := choose_device(settings.trainer))
                count_devices(settings.trainer, device)
                if (path := settings.data["path"]) and not user_path(path).exists():
                    raise InputError(f"{path} does not exist. Check data.path.")
            checked.append(Checked(settings.model_dump(), digest(run_identity(settings, digest(settings.data)))))
        return checked

    def machine(self) -> tuple[int, list[str]]:
        """Its cores, and the names of its GPUs in CUDA_VISIBLE_DEVICES."""
        import torch

        count, named = torch.cuda.device_count(), os.environ.get("CUDA_VISIBLE_DEVICES")
        return torch.get_num_threads(), named.split(",")[:count] if named else [str(index) for index in range(count)]

    def run(self, job: Job) -> Path | None:
        from kgbench.provenance import forget_peak_memory

        forget_peak_memory()
        data = str([line for line in job.overrides if key_of(line).partition(".")[0] in ("data", "experiment")])
        folder = self.runner.run(job.overrides, job.variant, brief=data in self.described)
        self.described.add(data)
        return folder.path if folder else None


class Isolated:
    """A `Local` in another process, which is replaced if it dies."""

    def __init__(self, plugins: Sequence[Path], env: Mapping[str, str] = {}) -> None:
        self.start = functools.partial(Remote, f"{__name__}:Local", plugins, env=env)
        self.remote = self.start()

    def call(self, method: str, *arguments: Any) -> Any:
        if not self.remote.is_alive:
            self.remote = self.start()
        return self.remote.call(method, *arguments)

    def close(self) -> None:
        self.remote.close()


def attempt(worker: Isolated, job: Job, folder: Path) -> Outcome:
    note(job.title)
    try:
        outcome = Outcome(job, worker.call("run", job))
    except (InputError, RemoteError) as error:
        outcome = Outcome(job, None, str(error).strip(), isinstance(error, InputError))
    return record(outcome, folder)


def record(outcome: Outcome, folder: Path) -> Outcome:
    """A failure stays in the sweep's folder, for `report` to show, until the same job succeeds."""
    overrides = [line for line in outcome.job.overrides if not re.match(_NOT_OF_A_JOB, key_of(line))]
    file = folder / FAILED / f"{digest(sorted(overrides))}.json"
    try:
        if outcome.error is None:
            file.unlink(missing_ok=True)
        else:
            note(f"Failed: {outcome.error.splitlines()[-1]}")
            write_json(file, {"overrides": shlex.join(overrides), "error": outcome.error})
    except OSError as error:  # such as the full disk that the job failed on
        note(f"That could not be noted in {folder}: {error}")
    return outcome

"""Dividing one machine's cores and GPUs among the jobs that run side by side on it."""

from dataclasses import dataclass
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout


@dataclass(frozen=True)
class Machine:
    cores: int
    gpus: tuple[str, ...]
    slots: int
    locks: Path  # a folder with a lock per slot

    def share(self, slot: int) -> dict[str, str]:
        """As the environment of that slot's process."""
        threads = max(1, self.cores // self.slots + (slot < self.cores % self.slots))
        env = {f"{library}_NUM_THREADS": str(threads) for library in ("OMP", "MKL", "OPENBLAS", "NUMBA")}
        if self.gpus:
            env["CUDA_VISIBLE_DEVICES"] = ",".join(self.gpus[slot % len(self.gpus) :: self.slots])
        return env

    def take_slot(self) -> tuple[dict[str, str], BaseFileLock]:
        """A free slot's environment. It is this process's for as long as the lock is kept."""
        for slot in range(self.slots):
            try:
                (lock := FileLock(self.locks / str(slot))).acquire(timeout=0)
            except Timeout:
                continue
            return self.share(slot), lock
        raise RuntimeError("There are more workers than slots.")

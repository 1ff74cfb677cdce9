"""How many threads to use, and sharing work among them. The kernels release the GIL. It needs no torch."""

import math
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


@cache
def usable_cores() -> int:
    """Those that this process may run on, within the CPU quota of its container or service."""
    if sys.platform != "linux":
        return os.cpu_count() or 1
    return min([len(os.sched_getaffinity(0)), *quotas(Path("/proc/self/cgroup"), Path("/sys/fs/cgroup"))])


def quotas(membership: Path, mounted: Path) -> Iterator[int]:
    """In cores, of a process's control group and those above it. joblib's count sees only the topmost."""
    for line in membership.read_text().splitlines() if membership.exists() else ():
        _, controllers, own = line.split(":", 2)
        if controllers and "cpu" not in controllers.split(","):
            continue
        files = ["cpu.cfs_quota_us", "cpu.cfs_period_us"] if controllers else ["cpu.max"]  # version 1, or 2
        for group in (Path(f".{own}"), *Path(f".{own}").parents):
            with suppress(OSError, ValueError):  # not visible from here, or "max"
                quota, period = " ".join((mounted / controllers / group / file).read_text() for file in files).split()
                if int(quota) > 0:
                    yield math.ceil(int(quota) / int(period))


def thread_count() -> int:
    """As many as torch uses, or would use."""
    if torch := sys.modules.get("torch"):
        return torch.get_num_threads()
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, int(asked)) if asked.isdigit() else usable_cores()


def in_threads(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """In order. A thread takes the next item when it is free, so none waits for a busy core."""
    if len(items) <= 1 or thread_count() == 1:
        return [work(item) for item in items]
    with ThreadPoolExecutor(thread_count()) as pool:
        return list(pool.map(work, items))

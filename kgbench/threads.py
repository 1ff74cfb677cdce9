"""How many threads to use, and sharing work among them. The kernels release the GIL. It needs no torch."""

import os
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


@cache
def usable_cores() -> int:
    """Those that this process may run on, within its container's CPU quota."""
    import joblib

    return joblib.cpu_count()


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

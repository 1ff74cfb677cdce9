"""Keeping OpenMP's threads from spinning while other programs need the cores.

A thread that waits for its team spins for milliseconds. On idle cores, that is fastest. Beside a busy core, it spins
on the very core that its partner needs, and a step can take a hundred times as long. Fewer threads would change the
order of sums, and `OMP_WAIT_POLICY` is read only when torch is imported. But the runtime stops spinning whenever it
has more threads than cores (see GOMP_SPINCOUNT in its manual). So while cores are short, a sleeping team is kept.
"""

import ctypes
import os
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import groupby

import psutil

_INTERVAL = 0.2  # seconds; the system counts idle time in hundredths
_SLACK = 0.25  # of a core, that others may take unnoticed
_RESTING = 0.05  # of a core; a process that uses less has finished its work

_watcher: threading.Thread | None = None
_threads = 1


def share_cores(threads: int) -> None:
    """Watch, until this process comes to rest, whether so many cores are free for it."""
    global _watcher, _threads
    _threads = threads
    if threads > 1 and sys.platform == "linux" and not (_watcher and _watcher.is_alive()):
        _watcher = threading.Thread(target=_watch, name="kgbench-cores", daemon=True)
        _watcher.start()


def _watch() -> None:
    with suppress(RuntimeError):  # no thread can be started, as when Python is exiting
        for is_short, spell in groupby(shortages()):
            with sleeping_team(is_short):
                for _ in spell:
                    pass


def shortages() -> Iterator[bool]:
    """For each interval, whether there were fewer free cores than threads. Until one has passed, they may be."""
    yield True
    before = _clocks()
    while True:
        time.sleep(_INTERVAL)
        now = _clocks()
        elapsed, own, idle = (new - old for new, old in zip(now, before, strict=True))
        if own < _RESTING * elapsed:
            return
        yield (own + idle) / elapsed < _threads - _SLACK
        before = now


def _clocks() -> tuple[float, float, float]:
    """Seconds: on the wall, that this process has computed, and that the cores it may use have been idle."""
    allowed = os.sched_getaffinity(0)
    idle = sum(
        core.idle + core.iowait for number, core in enumerate(psutil.cpu_times(percpu=True)) if number in allowed
    )
    return time.perf_counter(), time.process_time(), idle


@contextmanager
def sleeping_team(is_wanted: bool) -> Iterator[None]:
    """A team of more threads than cores. It lasts as long as the thread that started it."""
    runtime = ctypes.CDLL(None)  # torch has loaded OpenMP for the whole process
    if not (is_wanted and hasattr(runtime, "GOMP_parallel")):
        yield
        return
    with ThreadPoolExecutor(1, "kgbench-team") as leader:
        size = len(os.sched_getaffinity(0)) + 1
        leader.submit(runtime.GOMP_parallel, runtime.omp_get_thread_num, None, size, 0).result()
        yield

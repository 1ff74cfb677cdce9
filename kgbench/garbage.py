"""Giving memory back less eagerly.

Python's cycle collector otherwise takes a third of the time of importing torch and Lightning, and glibc's allocator a
tenth of a step that frees large tensors only to ask for them again.
"""

import ctypes
import gc
import platform
from collections.abc import Iterator
from contextlib import contextmanager

_ALLOCATIONS = 100_000  # between collections; Python's own figure is 700

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # of glibc's mallopt


def keep_freed_memory() -> None:
    """Up to 256 MB of it, in blocks of up to 32 MB. glibc's own limit on the former grows to 64 MB at the most."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, 32 * 2**20)
        ctypes.CDLL(None).mallopt(_M_TRIM_THRESHOLD, 256 * 2**20)


@contextmanager
def collecting_seldom() -> Iterator[None]:
    """Also a decorator. The caller's own setting comes back afterwards."""
    youngest, *older = gc.get_threshold()
    gc.set_threshold(youngest and max(youngest, _ALLOCATIONS), *older)
    try:
        yield
    finally:
        gc.set_threshold(youngest, *older)

"""Python's cycle collector, which otherwise takes a third of the time of importing torch and Lightning."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_ALLOCATIONS = 100_000  # between collections; Python's own figure is 700


@contextmanager
def collecting_seldom() -> Iterator[None]:
    """Also a decorator. The caller's own setting comes back afterwards."""
    youngest, *older = gc.get_threshold()
    gc.set_threshold(youngest and max(youngest, _ALLOCATIONS), *older)
    try:
        yield
    finally:
        gc.set_threshold(youngest, *older)

"""Which rows of its embedding tables a loss depends on.

On the CPU a sparse gradient says so. On a GPU, summing its repeated rows waits for the device, so gradients are dense.
"""

from collections.abc import Iterator
from typing import Any

from torch import Tensor, nn

_ROWS = "kgbench_rows"


def mark_lookups(table: nn.Embedding) -> None:
    """From now on, `lookups` can tell which rows a call of this table has read."""
    table.register_forward_hook(_mark)


def _mark(table: nn.Module, arguments: tuple[Tensor, ...], vectors: Tensor) -> None:
    if vectors.grad_fn is not None and arguments:
        node: Any = vectors.grad_fn
        node.metadata[_ROWS] = arguments[0].flatten().long()


def lookups(loss: Tensor) -> Iterator[tuple[Tensor, Tensor | None]]:
    """For each use of a weight in the loss: the weight, and the (rows,) that were read, or None for all."""
    waiting: list[Any] = [loss.grad_fn] if loss.grad_fn else []
    seen = set()
    while waiting:
        node = waiting.pop()
        for source, _ in node.next_functions:
            if hasattr(source, "variable"):
                yield source.variable, node.metadata.get(_ROWS)
            elif source is not None and source not in seen:
                seen.add(source)
                waiting.append(source)

"""CUDA graphs: launching a function's many small kernels at once, which takes the host a few microseconds."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import torch
from torch import Tensor

from kgbench.garbage import collection_paused

_EAGER_CALLS = 2  # in which CUDA's libraries set themselves up; a graph cannot record that
_MOST_GRAPHS = 4  # each keeps the memory of one call
_MOST_COUNTED = 64


class Replays:
    """Calls functions of CUDA tensors. A call that keeps coming is recorded, and from then on replayed."""

    def __init__(self) -> None:
        self.calls: Counter[Hashable] = Counter()
        self.graphs: dict[Hashable, _Graph] = {}
        self.has_replayed = False  # in the last call

    def __call__(self, key: Hashable, function: Callable[..., Any], *inputs: Tensor | None) -> Any:
        """`function(*inputs)`. The next call with this key may overwrite the tensors that it returns.

        The function must not read a tensor on the host. `key` must settle all that it does, apart from the inputs and
        the values of other tensors; so it holds the `places` of those.
        """
        key = key, *(None if each is None else (each.shape, each.dtype) for each in inputs)
        if key not in self.graphs:
            if len(self.calls) > _MOST_COUNTED:
                self.calls.clear()
            self.calls[key] += 1
            if self.calls[key] <= _EAGER_CALLS or len(self.graphs) == _MOST_GRAPHS:
                self.has_replayed = False
                return function(*inputs)
            self.graphs[key] = _Graph(function, inputs)
        self.has_replayed = True
        return self.graphs[key].replay(inputs)

    def __reduce__(self) -> tuple[type, tuple[()]]:
        """A copy has other tensors, and records its own graphs."""
        return type(self), ()


def places(*tensors: Tensor) -> Hashable:
    """Where these contiguous tensors lie, which is all that a graph knows of them."""
    return tuple((tensor.data_ptr(), tensor.shape) for tensor in tensors)


class _Graph:
    def __init__(self, function: Callable[..., Any], inputs: Sequence[Tensor | None]) -> None:
        self.inputs = [None if each is None else torch.empty_like(each) for each in inputs]
        self.graph = torch.cuda.CUDAGraph()
        # Freeing an older graph would spoil the recording. So would the loader's thread, in the default mode.
        with collection_paused(), torch.cuda.graph(self.graph, capture_error_mode="thread_local"):
            self.outputs = function(*self.inputs)

    def replay(self, inputs: Sequence[Tensor | None]) -> Any:
        for own, given in zip(self.inputs, inputs, strict=True):
            if own is not None and given is not None:
                own.copy_(given)
        self.graph.replay()
        return self.outputs

"""Moving index arrays to a device, and reading them again, without waiting for the work that it has queued."""

import numpy as np
import torch
from torch import Tensor

_ORIGINAL = "kgbench_original"


def send(values: np.ndarray | Tensor, device: torch.device) -> Tensor:
    """The values on the device. `host` gives them back for nothing, so change neither copy in place.

    On the CPU they share their memory, if the array is contiguous.
    """
    if isinstance(values, np.ndarray):
        values = torch.from_numpy(np.require(values, requirements=["C", "W"]))
    if device.type == "cpu" or not values.is_cpu:
        return values.to(device)
    # CUDA queues a copy only from pinned memory. MPS would read the source later, when it may have been freed.
    staged = values.contiguous().pin_memory() if device.type == "cuda" else values
    sent = staged.to(device, non_blocking=device.type != "mps")
    setattr(sent, _ORIGINAL, values)
    return sent


def host(tensor: Tensor) -> np.ndarray:
    """As an array. This waits for the device unless the tensor is one that `send` returned; a slice of one is not."""
    return getattr(tensor, _ORIGINAL, tensor).numpy(force=True)


def widest_float(device: torch.device) -> torch.dtype:
    """MPS has no float64."""
    return torch.float64 if device.type in ("cpu", "cuda") else torch.float32

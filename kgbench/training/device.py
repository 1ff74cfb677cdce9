"""Where, and at which precision, training runs."""

import os
from typing import Literal, NamedTuple

import torch

from kgbench.config.settings import Trainer
from kgbench.errors import InputError

_GPU_WORKERS = 4


class Place(NamedTuple):
    """One process among all that train together."""

    node: int = 0
    local: int = 0
    nodes: int = 1
    devices: int = 1  # per node

    @property
    def rank(self) -> int:
        return self.node * self.devices + self.local

    @property
    def ranks(self) -> int:
        return self.nodes * self.devices


def choose_device(trainer: Trainer, index: int = 0) -> torch.device:
    if trainer.accelerator != "cpu" and torch.cuda.is_available():
        return torch.device("cuda", index)
    if trainer.accelerator in ("gpu", "cuda"):
        raise InputError("A GPU was asked for, but PyTorch sees no CUDA device. Use trainer=cpu.")
    return torch.device("cpu")


def count_devices(trainer: Trainer, device: torch.device) -> int:
    if device.type == "cpu":
        return trainer.devices if trainer.devices != "auto" else 2 if trainer.strategy == "ddp" else 1
    present = torch.cuda.device_count()
    if trainer.devices != "auto" and trainer.devices > present:
        raise InputError(f"trainer.devices={trainer.devices}, but PyTorch sees {present} GPU(s). Ask for fewer.")
    return present if trainer.devices == "auto" else trainer.devices


def choose_precision(trainer: Trainer, device: torch.device) -> Literal["32-true", "bf16-mixed", "16-mixed"]:
    if trainer.precision == "16-mixed" and device.type == "cpu":
        raise InputError("trainer.precision=16 needs a GPU. On a CPU, use 32 or bf16.")
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        if trainer.precision == "bf16-mixed" and not native:
            raise InputError("This GPU has no bf16. Use trainer.precision=16 or 32.")
    else:
        native = any(torch.cpu.get_capabilities().get(feature) for feature in ("avx512_bf16", "amx_bf16"))
    return trainer.precision if trainer.precision != "auto" else "bf16-mixed" if native else "32-true"


def count_workers(trainer: Trainer, device: torch.device, forks: bool) -> int:
    """A GPU would idle while its batches are made, so it gets workers; a CPU needs its cores for the step itself."""
    if trainer.workers != "auto":
        return trainer.workers
    return min(_GPU_WORKERS, torch.get_num_threads() - 1) if forks and device.type == "cuda" else 0


def prepare(trainer: Trainer, device: torch.device) -> None:
    # PyTorch's two caches of bf16 products keep 1,024 shapes each, and each batch of neighbourhoods has new shapes.
    # On NELL-995 that held 2 GB for no gain. The limits are read at the first such product.
    for variable in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(variable, "64")
    if device.type == "cuda":
        torch.cuda.set_device(device)
        torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False  # such scores would tie
        total = torch.cuda.get_device_properties(device).total_memory
        torch.cuda.set_per_process_memory_fraction(gpu_bytes(trainer, device) / total, device)


def gpu_bytes(trainer: Trainer, device: torch.device) -> float:
    total = torch.cuda.get_device_properties(device).total_memory
    return total if trainer.gpu_memory_gb is None else min(total, trainer.gpu_memory_gb * 1e9)

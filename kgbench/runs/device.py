"""Where, and at which precision, training runs."""

import os
from typing import Literal

import torch

from kgbench.config.settings import TrainerSettings
from kgbench.errors import InputError

_GPU_WORKERS = 4


def choose_device(trainer: TrainerSettings, index: int = 0) -> torch.device:
    if trainer.accelerator != "cpu" and torch.cuda.is_available():
        return torch.device("cuda", index)
    if trainer.accelerator in ("gpu", "cuda"):
        raise InputError("A GPU was asked for, but PyTorch sees no CUDA device. Use trainer=cpu.")
    return torch.device("cpu")


def count_devices(trainer: TrainerSettings, device: torch.device) -> int:
    if device.type == "cpu":
        automatic = 2 if trainer.strategy == "ddp" else 1
        return automatic if trainer.devices == "auto" else trainer.devices
    present = torch.cuda.device_count()
    if trainer.devices != "auto" and trainer.devices > present:
        raise InputError(f"trainer.devices={trainer.devices}, but PyTorch sees {present} GPU(s). Ask for fewer.")
    return present if trainer.devices == "auto" else trainer.devices


def choose_precision(trainer: TrainerSettings, device: torch.device) -> Literal["32-true", "bf16-mixed", "16-mixed"]:
    if trainer.precision == "16-mixed" and device.type == "cpu":
        raise InputError("trainer.precision=16 needs a GPU. On a CPU, use 32 or bf16.")
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        if trainer.precision == "bf16-mixed" and not native:
            raise InputError("This GPU has no bf16. Use trainer.precision=16 or 32.")
    else:
        native = any(torch.cpu.get_capabilities().get(feature) for feature in ("avx512_bf16", "amx_bf16"))
    if trainer.precision != "auto":
        return trainer.precision
    return "bf16-mixed" if native else "32-true"


def count_workers(trainer: TrainerSettings, device: torch.device) -> int:
    """A GPU would idle while its batches are made, so it gets workers; a CPU needs its cores for the step itself."""
    if trainer.workers != "auto":
        return trainer.workers
    return min(_GPU_WORKERS, torch.get_num_threads() - 1) if device.type == "cuda" else 0


def check_devices(trainer: TrainerSettings) -> torch.device:
    """The first device, if this machine has what the settings ask for."""
    device = choose_device(trainer)
    choose_precision(trainer, device)
    count_devices(trainer, device)
    return device


def prepare(trainer: TrainerSettings, device: torch.device) -> None:
    # PyTorch's two caches of bf16 products keep 1,024 shapes each, and each batch of neighbourhoods has new shapes.
    # On NELL-995 that held 2 GB for no gain. The limits are read at the first such product.
    for variable in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(variable, "64")
    if device.type == "cuda":
        torch.cuda.set_device(device)
        torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False  # such scores would tie
        total = torch.cuda.get_device_properties(device).total_memory
        torch.cuda.set_per_process_memory_fraction(gpu_bytes(trainer, device) / total, device)


def gpu_bytes(trainer: TrainerSettings, device: torch.device) -> float:
    total = torch.cuda.get_device_properties(device).total_memory
    return total if trainer.gpu_memory_gb is None else min(total, trainer.gpu_memory_gb * 1e9)

"""Where, and at which precision, training runs."""

import os
from typing import Literal

import torch

from kgbench.config.settings import TrainerSettings
from kgbench.errors import InputError
from kgbench.garbage import keep_freed_memory

_GPU_WORKERS = 4


def choose_device(trainer: TrainerSettings) -> torch.device:
    """The first one. An Apple GPU is used only on request."""
    asked, listed = trainer.accelerator, trainer.devices if isinstance(trainer.devices, list) else None
    if asked in ("auto", "gpu", "cuda") and torch.cuda.is_available():
        return torch.device("cuda", listed[0] if listed else 0)
    if asked in ("gpu", "mps") and torch.backends.mps.is_available():
        return torch.device("mps", 0)
    if asked not in ("auto", "cpu"):
        kind = "Apple GPU" if asked == "mps" else "CUDA device"
        raise InputError(f"A GPU was asked for, but PyTorch sees no {kind}. Use trainer=cpu.")
    return torch.device("cpu")


def count_devices(trainer: TrainerSettings, device: torch.device) -> int:
    asked = trainer.devices
    if device.type == "cpu":
        if isinstance(asked, list):
            raise InputError(f"trainer.devices={asked} lists GPUs, and this run is on the CPU. Give a count instead.")
        automatic = 2 if trainer.strategy == "ddp" else 1
        return automatic if asked == "auto" else asked
    if device.type == "mps" and trainer.num_nodes > 1:
        raise InputError("An Apple GPU cannot train with other nodes. Use trainer=cpu.")
    present = torch.cuda.device_count() if device.type == "cuda" else 1
    if asked == "auto":
        return present
    if (max(asked) + 1 if isinstance(asked, list) else asked) > present:
        raise InputError(f"trainer.devices={asked}, but PyTorch sees {present} GPU(s), numbered from 0. Ask for those.")
    return len(asked) if isinstance(asked, list) else asked


def choose_precision(trainer: TrainerSettings, device: torch.device) -> Literal["32-true", "bf16-mixed", "16-mixed"]:
    if trainer.precision == "16-mixed" and device.type == "cpu":
        raise InputError("trainer.precision=16 needs a GPU. On a CPU, use 32 or bf16.")
    if device.type == "cuda":
        with torch.cuda.device(device):
            native = torch.cuda.is_bf16_supported(including_emulation=False)
        if trainer.precision == "bf16-mixed" and not native:
            raise InputError("This GPU has no bf16. Use trainer.precision=16 or 32.")
    else:
        features = torch.cpu.get_capabilities() if device.type == "cpu" else {}
        native = any(features.get(feature) for feature in ("avx512_bf16", "amx_bf16"))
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
    count_devices(trainer, device)
    choose_precision(trainer, device)
    return device


def prepare(trainer: TrainerSettings, device: torch.device) -> None:
    keep_freed_memory()
    # PyTorch's two caches of bf16 products keep 1,024 shapes each, and each batch of neighbourhoods has new shapes.
    # On NELL-995 that held 2 GB for no gain. The limits are read at the first such product.
    for variable in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(variable, "64")
    if trainer.deterministic is not None:  # here and not by the Trainer, since evaluation sums too
        if trainer.deterministic:
            os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")  # which cuBLAS needs for it
        torch.use_deterministic_algorithms(bool(trainer.deterministic), warn_only=trainer.deterministic == "warn")
    if device.type == "mps" and trainer.gpu_memory_gb is not None:
        torch.mps.set_per_process_memory_fraction(gpu_bytes(trainer, device) / _total_bytes(device))
    if device.type == "cuda":
        torch.cuda.set_device(device)
        torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False  # such scores would tie
        torch.cuda.set_per_process_memory_fraction(gpu_bytes(trainer, device) / _total_bytes(device), device)


def gpu_bytes(trainer: TrainerSettings, device: torch.device) -> float:
    total = _total_bytes(device)
    return total if trainer.gpu_memory_gb is None else min(total, trainer.gpu_memory_gb * 1e9)


def _total_bytes(device: torch.device) -> int:
    if device.type == "mps":
        return torch.mps.recommended_max_memory()
    return torch.cuda.get_device_properties(device).total_memory

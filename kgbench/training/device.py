"""Where, and at which precision, training runs."""

import os
from typing import Literal

import torch

from kgbench.config.settings import Trainer
from kgbench.errors import InputError


def choose_device(trainer: Trainer) -> torch.device:
    if trainer.accelerator != "cpu" and torch.cuda.is_available():
        return torch.device("cuda", 0)
    if trainer.accelerator in ("gpu", "cuda"):
        raise InputError("A GPU was asked for, but PyTorch sees no CUDA device. Use trainer=cpu.")
    return torch.device("cpu")


def choose_precision(trainer: Trainer, device: torch.device) -> Literal["32-true", "bf16-mixed"]:
    if trainer.precision != "auto":
        return trainer.precision
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = any(torch.cpu.get_capabilities().get(feature) for feature in ("avx512_bf16", "amx_bf16"))
    return "bf16-mixed" if native else "32-true"


def limit_shape_caches() -> None:
    """PyTorch's two caches of bf16 products keep 1,024 shapes each, and each batch of neighbourhoods has new shapes.

    On NELL-995 that held 2 GB for no gain. The limits are read at the first such product.
    """
    for variable in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(variable, "64")

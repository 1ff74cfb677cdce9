"""Importing Lightning sooner."""

import importlib
import sys
from types import ModuleType


def import_lightning() -> None:
    """Without scipy.signal, which takes a seventh of a command's start, and which no run uses.

    torchmetrics imports it only to see that it has `hamming`. Whoever imports it later gets the real one.
    """
    if "scipy.signal" in sys.modules or "torchmetrics" in sys.modules:
        return
    sys.modules["scipy.signal"] = placeholder = ModuleType("scipy.signal")
    vars(placeholder)["hamming"] = None
    try:
        importlib.import_module("pytorch_lightning")
    finally:
        del sys.modules["scipy.signal"]

"""Which code ran, on what, and at what cost in memory."""

import contextlib
import hashlib
import os
import platform
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import psutil
import torch

_PACKAGE = Path(__file__).parents[1]


def source_digest(outside: Sequence[str] = ()) -> str:
    """Of kgbench, of torch's version, and of whatever tells the versions of other code apart."""
    digest = hashlib.sha256("".join([torch.__version__, *outside]).encode())
    for file in sorted(_PACKAGE.rglob("*.py")):
        digest.update(file.read_bytes())
    return digest.hexdigest()[:12]


def commit() -> str | None:
    """The checkout's commit, marked if the code was edited since; None where kgbench was installed from a wheel."""
    if not (_PACKAGE.parent / ".git").exists() or not (_PACKAGE.parent / "conf").is_dir():
        return None
    try:
        head, edits = (
            subprocess.check_output(
                ["git", "-C", _PACKAGE.parent, *command], text=True, stderr=subprocess.DEVNULL
            ).strip()
            for command in (["rev-parse", "--short=12", "HEAD"], ["diff", "--name-only", "HEAD", "kgbench", "conf"])
        )
    except (OSError, subprocess.CalledProcessError):
        return None
    return f"{head}-edited" if edits else head


def hardware(device: torch.device) -> str:
    name = torch.cpu.get_capabilities().get("cpu_name") or platform.machine()
    processor = f"{name}, {torch.get_num_threads()} of {os.cpu_count()} cores"
    if device.type == "mps":
        return f"Apple GPU; {processor}"
    return f"{torch.cuda.get_device_name(device)}; {processor}" if device.type == "cuda" else processor


def forget_peak_memory() -> None:
    """So that a sweep's job is not charged with the peak of one before it. Only Linux can."""
    with contextlib.suppress(OSError):
        Path("/proc/self/clear_refs").write_text("5")


def peak_memory_mb() -> float:
    """The most that this process has held."""
    if sys.platform == "win32":
        return psutil.Process().memory_info().peak_wset / 2**20
    import resource

    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (2**20 if sys.platform == "darwin" else 2**10)

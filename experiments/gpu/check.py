"""Check every model on a GPU, offline, and write a table. `make gpu-check` runs this; docs/devices.md describes it."""

import argparse
import logging
import os
import platform
import sys
import tempfile
import time
import traceback
import warnings
from pathlib import Path
from typing import Any

from gpu import packages


def main() -> str | None:
    """What went wrong, if anything."""
    started, parser = time.perf_counter(), argparse.ArgumentParser(prog="make gpu-check ARGS=", description=__doc__)
    parser.add_argument("models", nargs="*", help="by default all")
    parser.add_argument("--rehearse", action="store_true", help="let the plain definitions on the CPU play the GPU")
    parser.add_argument("--seconds", type=float, default=1.0, help="for which each rate is measured")
    parser.add_argument("--out", type=Path, default=packages.ROOT / "runs/gpu-check.md")
    parser.add_argument("--pack", metavar="PYTHON_VERSION", help="only download the small packages, for an offline GPU")
    options = parser.parse_args()
    if options.pack:
        packages.pack(options.pack)
        print(f"Take {packages.WHEELS.name}/ along with the checkout.")
        return None
    known = sorted(file.stem for file in packages.ROOT.glob("conf/model/*.yaml"))
    if unknown := set(options.models) - set(known):
        return f"There is no model {min(unknown)}. Choose from {', '.join(known)}."
    options.models = options.models or known
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")  # deterministic products need it from the first one on
    with tempfile.TemporaryDirectory() as scratch:
        if missing := packages.provide(Path(scratch)):
            return (
                f"{sys.executable} lacks {', '.join(missing)}. Install them, or bring the small ones from a machine "
                f'that is online: make gpu-check ARGS="--pack {sys.version_info.major}.{sys.version_info.minor}".'
            )
        return run(options, started)


def run(options: argparse.Namespace, started: float) -> str | None:
    import torch

    if not (options.rehearse or torch.cuda.is_available()):
        return "PyTorch sees no CUDA device, so nothing was checked. ARGS=--rehearse tries the check itself on the CPU."
    from gpu.models import Check

    logging.getLogger("pytorch_lightning").setLevel(logging.ERROR)
    warnings.filterwarnings("ignore", module="pytorch_lightning")
    device = "A rehearsal: no GPU was used" if options.rehearse else torch.cuda.get_device_name()
    check, errors = Check(options.rehearse, options.seconds), []
    options.out.parent.mkdir(parents=True, exist_ok=True)
    for done, name in enumerate(options.models, 1):
        try:
            check.model(name)
        except Exception as error:  # the other models may still tell something
            traceback.print_exc()
            errors.append({"model": name, "error": " ".join(repr(error).split())[:200], "passed": False})
        title = (
            f"{device}. torch {torch.__version__}, Python {platform.python_version()}. "
            f"{done} of {len(options.models)} models in {time.perf_counter() - started:.0f} s."
        )
        tables = {"Short runs": check.learning, "Stages": check.stages, "Beside PyG": check.peers, "Errors": errors}
        page = "\n\n".join([title, *(f"## {name}\n\n{table(rows)}" for name, rows in tables.items() if rows)]) + "\n"
        options.out.write_text(page)  # each time, for a machine that is taken away
    print(f"\n{page}\nWritten to {options.out}")
    failed = sorted({row["model"] for row in (*check.learning, *check.stages, *errors) if not row["passed"]})
    return f"Failed: {', '.join(failed)}." if failed else None


def table(rows: list[dict[str, Any]]) -> str:
    from tabulate import tabulate

    def shown(value: Any) -> Any:
        if isinstance(value, float):
            return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
        return {True: "yes", False: "NO"}[value] if isinstance(value, bool) else value

    cells = [{key: shown(value) for key, value in row.items()} for row in rows]
    return tabulate(cells, "keys", "github", disable_numparse=True)


if __name__ == "__main__":
    sys.exit(main())

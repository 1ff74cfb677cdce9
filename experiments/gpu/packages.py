"""Running from the checkout, offline, in a Python that a GPU machine brings. This needs only the standard library."""

import importlib.util
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[2]
WHEELS = ROOT / ".gpu-wheels"
# By module. Images for GPUs have the first kind as a rule, and seldom the second, which together are small.
USUAL = ("torch", "pytorch_lightning", "torch_geometric", "numba", "scipy", "pandas", "pyarrow", "matplotlib")
PACKED = {
    "annotated_types": "annotated-types",
    "antlr4": "antlr4-python3-runtime",
    "chardet": "chardet",
    "hydra": "hydra-core",
    "lightgbm": "lightgbm",
    "markdown_it": "markdown-it-py",
    "mdurl": "mdurl",
    "narwhals": "narwhals",
    "omegaconf": "omegaconf",
    "pydantic": "pydantic",
    "pydantic_core": "pydantic-core",
    "pygments": "pygments",
    "rapidfuzz": "rapidfuzz",
    "rich": "rich",
    "tabulate": "tabulate",
    "typing_inspection": "typing-inspection",
}
_WITHOUT_WHEEL = "antlr4-python3-runtime"  # pure Python, so one built here serves anywhere


def pack(python_version: str) -> None:
    """Download wheels for x86-64 Linux, at the pinned versions."""
    pip, pinned = [sys.executable, "-m", "pip", "--quiet"], ["--no-deps", "--constraint", str(ROOT / "constraints.txt")]
    platforms = [f"--platform=manylinux{tag}_x86_64" for tag in ("_2_28", "_2_27", "_2_17", "2014")]
    target = ["--only-binary=:all:", f"--python-version={python_version}", *platforms]
    names = sorted(set(PACKED.values()) - {_WITHOUT_WHEEL})
    for old in WHEELS.glob("*.whl"):
        old.unlink()
    subprocess.run([*pip, "download", *pinned, *target, f"--dest={WHEELS}", *names], check=True)
    subprocess.run([*pip, "wheel", *pinned, f"--wheel-dir={WHEELS}", _WITHOUT_WHEEL], check=True)


def provide(scratch: Path) -> list[str]:
    """Make kgbench importable, and unpack into `scratch` the wheels of what is missing. Gives what still is."""
    missing = [module for module in USUAL if importlib.util.find_spec(module) is None]
    for module, name in PACKED.items():
        if importlib.util.find_spec(module) is None:
            if wheel := next(WHEELS.glob(f"{name.replace('-', '_')}-*.whl"), None):
                with zipfile.ZipFile(wheel) as archive:
                    archive.extractall(scratch)
            else:
                missing.append(name)
    (scratch / "kgbench_conf").symlink_to(ROOT / "conf")
    sys.path[:0] = str(ROOT), str(scratch)
    return missing

"""Parts by name. Configuration and run folders hold these names, never an import path."""

import functools
import importlib
import re
from collections.abc import Callable, Mapping
from importlib import resources
from pathlib import Path
from typing import Any, TypeVar

from kgbench.errors import unknown

Part = TypeVar("Part", bound=Callable[..., Any])

KINDS = ("network", "encoder", "scorer", "loss", "module", "protocol", "sampler", "array_network")
_REGISTRATION = re.compile(r'^@register\("(\w+)", "(\w+)"\)\n(?:class|def) (\w+)', re.MULTILINE)
_parts: dict[str, dict[str, Callable[..., Any]]] = {kind: {} for kind in KINDS}


def register(kind: str, name: str) -> Callable[[Part], Part]:
    """Make a class or function available by name. Its keyword-only parameters are its settings."""

    def add(part: Part) -> Part:
        _parts[kind][name] = part
        return part

    return add


@functools.cache
def built_in() -> dict[str, dict[str, tuple[str, str]]]:
    """By kind and name, the module that registers a part, and the part's name in it.

    They are read from the source, so that only the module asked for is imported (`predict` needs no Lightning), and
    adding or deleting a model changes no list.
    """
    package = Path(__file__).parent
    found: dict[str, dict[str, tuple[str, str]]] = {kind: {} for kind in KINDS}
    for file in (
        file for folder in ("models", "negatives", "evaluation", "nn") for file in package.glob(f"{folder}/**/*.py")
    ):
        module = ".".join(file.relative_to(package.parent).with_suffix("").parts)
        for kind, name, attribute in _REGISTRATION.findall(file.read_text("utf-8")):
            found[kind][name] = module, attribute
    return found


def names(kind: str) -> set[str]:
    return {*built_in()[kind], *_parts[kind]}


def find(kind: str, name: str) -> Any:
    if name in built_in()[kind]:
        importlib.import_module(built_in()[kind][name][0])
    if name not in _parts[kind]:
        raise unknown(kind, name, names(kind), "If a plugin defines it, name that with --plugin.")
    return _parts[kind][name]


def build(kind: str, settings: Mapping[str, Any], *context: Any) -> Any:
    """The part that settings["name"] names, given the other settings."""
    return find(kind, settings["name"])(*context, **{key: value for key, value in settings.items() if key != "name"})


def models_that(ability: str) -> str:
    """For a message, as "model=a or model=b": the built-in models whose network declares this ability."""
    models = resources.files("kgbench_conf") / "model"
    able = [(name, find("network", name)) for name in built_in()["network"]]
    names = sorted(getattr(network, "model_name", name) for name, network in able if getattr(network, ability))
    return " or ".join(f"model={name}" for name in names if (models / f"{name}.yaml").is_file()) or "another model"

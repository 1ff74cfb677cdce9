"""Parts by name. Configuration and run folders hold these names, never an import path."""

import importlib
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from kgbench.errors import unknown

Part = TypeVar("Part", bound=Callable[..., Any])

# kind -> name -> the module that registers it. Only the module asked for is imported: `predict` needs no Lightning.
_BUILT_IN = {
    "network": {name: f"nn.{name}" for name in ("embedding", "snri", "grail", "dskg", "confidence", "calibrated")}
    | {"relational": "nn.rgcn"},
    "encoder": {"table": "nn.table", "korder": "nn.korder", "kbat": "nn.kbat", "convolutional": "nn.rgcn"},
    "scorer": {"transe": "nn.transe", "convkb": "nn.convkb"}
    | dict.fromkeys(("distmult", "complex", "rotate", "rotate_free", "transe_squared"), "nn.quadratic"),
    "loss": dict.fromkeys(("margin", "logistic", "softmax"), "nn.losses"),
    "module": {name: f"models.{name}" for name in ("contrastive", "snri", "dskg", "passleaf", "calibrated", "rgcn")},
    "protocol": {
        name: f"evaluation.{name}" for name in ("ranking", "inductive", "sequential", "uncertain", "relations")
    },
    "sampler": {
        name: f"negatives.{name}"
        for name in "uniform bernoulli typed mixed relation similarity nscaching loguniform pool".split()  # noqa: SIM905
    },
}
KINDS = tuple(_BUILT_IN)
_parts: dict[str, dict[str, Callable[..., Any]]] = {kind: {} for kind in KINDS}


def register(kind: str, name: str) -> Callable[[Part], Part]:
    """Make a class or function available by name. Its keyword-only parameters are its settings."""

    def add(part: Part) -> Part:
        _parts[kind][name] = part
        return part

    return add


def find(kind: str, name: str) -> Callable[..., Any]:
    if name in _BUILT_IN[kind]:
        importlib.import_module(f"kgbench.{_BUILT_IN[kind][name]}")
    if name not in _parts[kind]:
        raise unknown(kind, name, {*_BUILT_IN[kind], *_parts[kind]}, "If a plugin defines it, name that with --plugin.")
    return _parts[kind][name]


def build(kind: str, settings: Mapping[str, Any], *context: Any) -> Any:
    """The part that settings["name"] names, given the other settings."""
    return find(kind, settings["name"])(*context, **{key: value for key, value in settings.items() if key != "name"})

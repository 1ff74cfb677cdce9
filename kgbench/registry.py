"""Parts by name. Configuration and run folders hold these names, never an import path."""

import importlib
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from kgbench.errors import unknown

Part = TypeVar("Part", bound=Callable[..., Any])


def _in(package: str, names: str) -> dict[str, str]:
    return {name: f"{package}.{name}" for name in names.split()}


# kind -> name -> the module that registers it. Only the module asked for is imported: `predict` needs no Lightning.
_BUILT_IN = {
    "network": _in("nn", "embedding snri grail dskg confidence calibrated nbfnet ptranse rsn inverse")
    | {"relational": "nn.rgcn"},
    "encoder": _in("nn", "table korder kbat compgcn") | {"convolutional": "nn.rgcn"},
    "scorer": _in("nn", "transe convkb conve")
    | dict.fromkeys(
        ("distmult", "complex", "rotate", "rotate_moduli", "rotate_free", "transe_squared"), "nn.quadratic"
    ),
    "loss": dict.fromkeys(("margin", "logistic", "adversarial", "softmax"), "nn.losses"),
    "module": _in("models", "contrastive snri dskg passleaf calibrated rgcn rsn") | {"catch_up": "models.calibrated"},
    "protocol": _in("evaluation", "ranking inductive sequential uncertain relations"),
    "sampler": _in("negatives", "uniform bernoulli typed mixed relation similarity nscaching loguniform all pool"),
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

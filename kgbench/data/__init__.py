"""Knowledge graphs: reading, splitting and auditing them, and feeding them to Lightning."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from kgbench.data.kg_datamodule import KGDataModule

__all__ = ["KGDataModule"]


def __getattr__(name: str) -> Any:
    """On first use, since reading data needs no torch."""
    if name != "KGDataModule":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from kgbench.data.kg_datamodule import KGDataModule

    return KGDataModule

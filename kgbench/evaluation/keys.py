"""The names of metrics in results.json and metrics.csv."""

from collections.abc import Mapping
from typing import Any

RERANK = "rerank"  # the name of the last stage that `rerank=true` adds
CROSS_VALIDATED = "valid/cross_validated"  # the last stage learned from the validation facts


def baseline_key(key: str) -> str:
    """test/seen/mrr -> baseline/seen/mrr; valid/mrr -> baseline/valid/mrr."""
    return f"baseline/{key.removeprefix('test/')}"


def prefix_in(metrics: Mapping[str, Any], split: str) -> str | None:
    """Where a split's metrics are: under its name, under `<split>/subset`, or nowhere."""
    prefixes = (split, f"{split}/subset")
    return next((prefix for prefix in prefixes if f"{prefix}/mrr" in metrics or f"{prefix}/queries" in metrics), None)


def prefix_with(metrics: Mapping[str, Any], split: str, name: str) -> str | None:
    """The split's prefix, or that of its subset, under which there is this metric."""
    return next((prefix for prefix in (split, f"{split}/subset") if f"{prefix}/{name}" in metrics), None)


def value_of(metrics: Mapping[str, Any], split: str, name: str) -> Any:
    return metrics.get(f"{prefix_in(metrics, split)}/{name}")


def headline(results: Mapping[str, Any], split: str, metric: str | None = None) -> str | None:
    """The key of a split's metric, by default of the first that its task reports; None if it was not measured."""
    name = metric or results["reported"].split()[0]
    prefix = prefix_with(results, split, name)
    return None if prefix is None else f"{prefix}/{name}"


def lower_is_better(key: str) -> bool:
    return key.endswith(("mse", "mae", "mr", "_s", "_mb"))

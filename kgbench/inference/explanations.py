"""The paths behind an answer, by label."""

import numpy as np
import pandas as pd

from kgbench.graph.heaviest import Path
from kgbench.graph.triples import HEAD, TAIL
from kgbench.inference.labels import Labels
from kgbench.nn.network import Network

PATHS = 3  # per answer


def explanations(network: Network, labels: Labels, triples: np.ndarray, slots: np.ndarray) -> pd.DataFrame:
    """Columns path_1, weight_1, path_2, …, which are empty where an answer has fewer paths."""
    found = [
        network.explain(triple, HEAD if slot == HEAD else TAIL, PATHS)
        for triple, slot in zip(triples, slots, strict=True)
    ]
    columns: dict[str, pd.Series] = {}
    for place in range(PATHS):
        own = [paths[place] if place < len(paths) else None for paths in found]
        columns[f"path_{place + 1}"] = pd.Series([_text(path, labels) if path else "" for path in own], dtype="str")
        columns[f"weight_{place + 1}"] = pd.Series([path.weight if path else 0 for path in own], dtype=float)
    return pd.DataFrame(columns)


def _text(path: Path, labels: Labels) -> str:
    """As `a -r-> b <-q- c`, where each arrow is a known fact."""
    text = labels.entities.name_of(path.steps[0, HEAD])
    for _, kind, entity in path.steps:
        is_reverse, relation = divmod(kind, len(labels.relations.labels))
        arrow = ("<-{}-" if is_reverse else "-{}->").format(labels.relations.name_of(relation))
        text += f" {arrow} {labels.entities.name_of(entity)}"
    return text

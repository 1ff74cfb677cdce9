"""Public files, against counts that were made independently. They lie in graphs/, beside KGBENCH_DATA."""

import os
from pathlib import Path

import pytest

from kgbench.data.sources import load_dataset

FOLDER = Path(os.environ.get("KGBENCH_DATA", "data")).parent / "graphs"


@pytest.mark.parametrize(
    ("path", "nodes", "facts", "entities", "name"),
    [
        ("air-routes/air-routes-latest-edges.csv", "air-routes/air-routes-latest-nodes.csv", 57_645, 3_742, "ATL"),
        ("stocks/stock_concept.csv", "stocks/concept.csv", 9_442, 2_879, "触摸屏"),
        ("kgx/graph_edges.tsv", "kgx/graph_nodes.tsv", 531, 511, "OLIG2"),
        ("small/galFiltered.sif", None, 359, 330, None),
        ("small/pizza.owl", None, 2_211, 527, "Americana"),
        ("agriculture/wikidata_relation.csv", None, 58_763, 24_078, None),
    ],
)
def test_a_published_graph_has_its_counts(path, nodes, facts, entities, name):
    if not (FOLDER / path).exists():
        pytest.skip(f"{path} is not here")
    dataset = load_dataset(path=FOLDER / path, nodes=nodes and FOLDER / nodes, valid=0, test=0)
    assert (len(dataset.train), dataset.num_entities) == (facts, entities)
    assert name is None or name in dataset.names.values()

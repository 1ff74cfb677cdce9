"""What the claims need beyond results.json."""

import numpy as np
import pandas as pd

import kgbench
from kgbench.evaluation.ranker import prefixed, rank_triples, tie_bounds
from kgbench.graph.triples import TAIL


def with_ties_won(folder):
    run = kgbench.load(folder.path)
    data = run.dataset
    return prefixed(
        "test", tie_bounds(rank_triples(run.network.predictor(2 * len(data.test)).score_all, data.test, data.known))
    )


def by_in_degree(folder):
    """The MRR of answers with few incoming edges; and the mean cosine among the entities with many."""
    groups = pd.read_csv(folder.path / "tables" / "breakdown-test.csv", dtype={"group": str})
    sparse = groups[(groups["by"] == "in_degree") & groups["group"].isin(["0", "1", "2-3"])]
    run = kgbench.load(folder.path)
    dense = np.flatnonzero(np.bincount(run.dataset.train[:, TAIL]) >= 16)
    vectors = run.network.vectors().entities.numpy()[dense]
    units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    cosine = (np.square(units.sum(0)).sum() - len(units)) / (len(units) * (len(units) - 1))
    return {
        "test/in_degree/0-3/mrr": float(np.average(sparse["mrr"], weights=sparse["queries"])),
        "test/in_degree/16+/cosine": float(cosine),
    }


MEASURES = {
    "test/optimistic/mrr": with_ties_won,
    "test/in_degree/0-3/mrr": by_in_degree,
    "test/in_degree/16+/cosine": by_in_degree,
}

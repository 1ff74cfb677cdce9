"""Ranking metrics that weigh each fact by its confidence."""

import numpy as np

from kgbench.data.splitting import Rows, merge_duplicates
from kgbench.evaluation.ranker import raw_ranks_of
from kgbench.graph.chunks import ScoreAll, chunks
from kgbench.graph.triples import HEAD, RELATION, TAIL

_HITS_AT = (1, 3, 10, 20, 40)


def weighted_ranks(ranks: np.ndarray, confidences: np.ndarray) -> dict[str, float]:
    if not confidences.sum():
        return {}
    terms = {"wmr": ranks, "wmrr": 1 / ranks} | {f"whits@{k}": ranks <= k for k in _HITS_AT}
    return {key: float(np.average(values, weights=confidences)) for key, values in terms.items()}


def ndcg(queries: np.ndarray, ranks: np.ndarray, confidences: np.ndarray) -> dict[str, np.ndarray]:
    """By suffix, (queries,) values whose mean is the nDCG. Rows are distinct facts, sorted by query.

    Gains are linear, or exponential under `_exp`. `_pooled` is one ratio of sums, in place of a mean of ratios.
    """
    ideal = np.empty(len(queries))
    ideal[np.lexsort((-confidences, queries))] = 1 + np.arange(len(queries)) - np.searchsorted(queries, queries)
    by_query = {}
    for suffix, gains in (("", confidences), ("_exp", np.exp2(confidences) - 1)):
        found, best = (np.bincount(queries, gains / np.log2(1 + places)) for places in (ranks, ideal))
        if best.any():
            by_query[suffix] = found[best > 0] / best[best > 0]
            by_query[f"_pooled{suffix}"] = found / best.mean()
    return by_query


def ndcgs(
    score_all: ScoreAll, tested: Rows, everything: Rows, num_entities: int, memory_mb: float
) -> dict[str, np.ndarray]:
    """Over the tested (h, r): `ndcg` counts their tested tails as relevant, and `ndcg_all` their tails of any split."""
    tested, everything = merge_duplicates(tested), merge_duplicates(everything)
    everything = everything[np.isin(_pairs(everything.triples), _pairs(tested.triples))]
    _, first, queries = np.unique(_pairs(everything.triples), True, True)
    tails, ranks = np.split(everything.triples[:, TAIL], first[1:]), []
    for rows in chunks(np.arange(len(first)), num_entities, memory_mb):
        scores = score_all(everything.triples[first[rows]], TAIL)
        ranks += [raw_ranks_of(own, tails[row]) for own, row in zip(scores, rows, strict=True)]
    every_rank, keys = np.concatenate(ranks), queries * num_entities + everything.triples[:, TAIL]
    own_queries = np.unique(_pairs(tested.triples), return_inverse=True)[1]
    own_ranks = every_rank[np.searchsorted(keys, own_queries * num_entities + tested.triples[:, TAIL])]
    assert tested.confidence is not None and everything.confidence is not None
    kinds = {
        "ndcg": (own_queries, own_ranks, tested.confidence),
        "ndcg_all": (queries, every_rank, everything.confidence),
    }
    return {name + suffix: value for name, given in kinds.items() for suffix, value in ndcg(*given).items()}


def _pairs(triples: np.ndarray) -> np.ndarray:
    return triples[:, HEAD] << 32 | triples[:, RELATION]

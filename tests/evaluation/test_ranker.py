import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import rankdata
from support import as_set, graph_of, graphs, random_graph, seeds

from kgbench.errors import InputError
from kgbench.evaluation.baselines import frequency_scorer
from kgbench.evaluation.metrics import RankingMetrics
from kgbench.evaluation.ranker import rank_answers, rank_triples, summarise
from kgbench.graph.known import KnownTriples
from kgbench.graph.triples import HEAD, RELATION, TAIL


def index(graph):
    return KnownTriples(graph.triples, graph.num_entities, graph.num_relations)


def coarse_scorer(graph, seed):
    """Scores with many ties."""
    cube = np.random.default_rng(seed).integers(4, size=(graph.num_entities, graph.num_relations, graph.num_entities))
    return lambda queries, slot: np.moveaxis(cube, slot, 2)[tuple(np.delete(queries, slot, 1).T)].astype(np.float32)


@given(graphs, seeds, st.sampled_from([1e-9, 1e-4, 64]))
def test_ranks_equal_scipys_average_ranks_at_any_chunk_size(graph, seed, memory_mb):
    score_all, facts = coarse_scorer(graph, seed), as_set(graph.triples)
    ranks = rank_triples(score_all, graph.triples, index(graph), (HEAD, RELATION, TAIL), memory_mb)
    for slot in (HEAD, RELATION, TAIL):
        for row, (triple, scores) in enumerate(zip(graph.triples, score_all(graph.triples, slot), strict=True)):
            false = [c for c in range(len(scores)) if (*triple[:slot], c, *triple[slot + 1 :]) not in facts]
            assert ranks.raw[slot, row] == rankdata(-scores)[triple[slot]]
            assert ranks.filtered[slot, row] == rankdata(-scores[[triple[slot], *false]])[0]


def test_a_constant_scorer_gets_the_middle_rank():
    graph = graph_of((0, 0, 1), (0, 0, 2), entities=10)
    ranks = rank_answers(np.zeros((1, 10), np.float32), graph.triples[:1], TAIL, index(graph))
    assert (ranks.raw[0], ranks.filtered[0]) == ((10 + 1) / 2, (9 + 1) / 2)


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_a_non_finite_score_is_an_error(value):
    graph = graph_of((0, 0, 1), entities=3)
    with pytest.raises(InputError, match="NaN or infinite"):
        rank_answers(np.array([[0, 1, value]], np.float32), graph.triples, TAIL, index(graph))


def test_double_precision_scores_are_not_rounded_into_ties():
    graph = graph_of((0, 0, 1))
    assert rank_answers(np.array([[1.0, 1.0 + 1e-12]]), graph.triples, TAIL, index(graph)).filtered == [1]


def test_chunks_fit_the_memory_budget():
    graph, sizes = random_graph(4096, 2, 300), []

    def score_all(queries, slot):
        sizes.append(len(queries) * 4096 * 4)
        return np.zeros((len(queries), 4096), np.float32)

    rank_triples(score_all, graph.triples, index(graph), memory_mb=1)
    assert max(sizes) == 2**20


def test_a_summary_of_worked_ranks():
    expected = {"mrr": (1 + 2 / 3 + 1 / 4 + 1 / 20) / 4, "mr": 6.625, "hits@1": 0.25, "hits@3": 0.5, "hits@10": 0.75}
    assert summarise(np.array([1, 1.5, 4, 20])) == pytest.approx(expected | {"queries": 4})


def test_the_metric_pools_uneven_batches_and_resets():
    graph = random_graph()
    score_all, metric = coarse_scorer(graph, 0), RankingMetrics(index(graph))
    metric.update(torch.randn(2, 12), torch.from_numpy(graph.triples[:2]), HEAD)
    metric.reset()
    for slot in (HEAD, TAIL):
        for queries in np.split(graph.triples, [3, 20]):
            metric.update(torch.from_numpy(score_all(queries, slot)), torch.from_numpy(queries), slot)
    ranks, found = rank_triples(score_all, graph.triples, index(graph)), metric.compute()
    assert found["mrr"] == pytest.approx(np.mean(1 / ranks.filtered))
    assert found["raw/mr"] == pytest.approx(ranks.raw.mean())
    assert found["head/mr"] == pytest.approx(ranks.filtered[0].mean())
    assert found["tail/hits@3"] == pytest.approx(np.mean(ranks.filtered[1] <= 3))


@given(graphs, st.sampled_from([HEAD, TAIL]))
def test_the_baseline_counts_who_fills_the_slot(graph, slot):
    scores = frequency_scorer(graph)(graph.triples, slot)
    for query, row in zip(graph.triples, scores, strict=True):
        fillers = graph.triples[graph.triples[:, RELATION] == query[RELATION], slot].tolist()
        assert row.tolist() == [fillers.count(entity) for entity in range(graph.num_entities)]

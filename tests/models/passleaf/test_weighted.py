"""The metrics of uncertain graphs, on worked examples and against their definitions."""

import numpy as np
import pytest
from hypothesis import given
from support import graphs, seeds

from kgbench.data.splitting import Rows
from kgbench.models.passleaf.protocol import Guesses
from kgbench.models.passleaf.weighted import ndcg, ndcgs, weighted_ranks


def means(by_query):
    return {key: values.mean() for key, values in by_query.items()}


def test_one_query_with_two_answers():
    ranks, confidences = np.array([1, 4]), np.array([0.8, 0.4])
    metrics = weighted_ranks(ranks, confidences)
    assert (metrics["wmr"], metrics["wmrr"], metrics["whits@3"]) == pytest.approx((2, 0.75, 2 / 3))
    expected = {"": 0.9239, "_exp": 0.9321, "_pooled": 0.9239, "_pooled_exp": 0.9321}
    assert means(ndcg(np.zeros(2, int), ranks, confidences)) == pytest.approx(expected, abs=1e-4)


def test_one_ratio_weighs_a_query_by_its_ideal_gain():
    """Ranks 1, 3 and 7 divide a gain by 1, 2 and 3. The last query has no gain to find."""
    found = means(ndcg(np.arange(4), np.array([1, 3, 7, 2]), np.array([1, 0.4, 0.6, 0])))
    assert found[""] == pytest.approx((1 + 1 / 2 + 1 / 3) / 3)
    assert found["_pooled"] == pytest.approx((1 + 0.2 + 0.2) / (1 + 0.4 + 0.6))


def test_the_three_errors():
    guesses = Guesses(
        *map(np.array, ([1, 0.5], [0.8, 0.5], [0.1, 0.3, 0, 0.2], [0, 0, 1, 1], [True, False, False, True]))
    )
    expected = {"mse": 0.02, "mae": 0.1, "neg_mse": 0.035, "neg_mae": 0.15, "mixed_mse": 0.0225, "mixed_mae": 0.125}
    assert guesses.errors() == pytest.approx(expected)
    assert guesses.errors(np.array([False, True]))["mixed_mse"] == pytest.approx(0.02)


@given(graph=graphs, seed=seeds)
def test_both_ndcgs_follow_their_definition(graph, seed):
    random, size = np.random.default_rng(seed), graph.num_entities
    triples = graph.triples[random.integers(len(graph.triples), size=40)]  # with repeats
    everything = Rows(triples, random.uniform(0.1, 1, 40).astype("f"))
    table = random.integers(4, size=(size, graph.num_relations, size)).astype("f")

    def by_definition(rows):
        values = []
        for h, r in {(h, r) for h, r, _ in triples[:12]}:
            tails = {t for head, relation, t in rows.triples if (head, relation) == (h, r)}
            gains = {t: rows.confidence[(rows.triples == (h, r, t)).all(1)].mean() for t in tails}
            ranks = {
                t: (table[h, r] > table[h, r, t]).sum() + ((table[h, r] == table[h, r, t]).sum() + 1) / 2 for t in tails
            }
            best = sum(gain / np.log2(2 + j) for j, gain in enumerate(sorted(gains.values(), reverse=True)))
            values.append((sum(gains[t] / np.log2(1 + ranks[t]) for t in tails), best))
        reached, ideal = np.transpose(values)
        return np.mean(reached / ideal), reached.sum() / ideal.sum()

    tested = everything[np.arange(12)]
    found = means(ndcgs(lambda queries, _: table[queries[:, 0], queries[:, 1]], tested, everything, size, 1e-4))
    assert (found["ndcg"], found["ndcg_pooled"]) == pytest.approx(by_definition(tested))
    assert (found["ndcg_all"], found["ndcg_all_pooled"]) == pytest.approx(by_definition(everything))
    assert max(found.values()) <= 1 + 1e-6

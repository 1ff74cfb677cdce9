"""The hybrid's kernels against their plain definitions."""

from collections import Counter, defaultdict

import numpy as np
import pytest
import torch
from hypothesis import given
from scipy import special
from support import graph_of, graphs, random_graph, seeds

from kgbench.graph.triples import EntityInfo
from kgbench.models.hybrid import neighbours
from kgbench.models.hybrid.adjacency import answer_spans, as_triples, both_sides, build_adjacency
from kgbench.models.hybrid.attributes import KINDS, attributes_of
from kgbench.models.hybrid.losses import HeldOutLoss, SoftmaxLoss
from kgbench.models.hybrid.mining import counted, mine
from kgbench.models.hybrid.paths import path_between, strengths
from kgbench.models.hybrid.probability import Sample, Shares, fit_calibrator, most_lacking
from kgbench.models.hybrid.trees import Growth
from kgbench.models.hybrid.votes import NOBODY, Votes, highest, propose, tally


def indexed(graph):
    ends = defaultdict(set)
    for anchor, step, answer in both_sides(graph.triples).tolist():
        ends[anchor, step].add(answer)
    return build_adjacency(graph.triples, graph.num_entities, graph.num_relations), ends


def walks(ends, anchor, body):
    """By end, the chance that a random walk along the body gets there without visiting a node twice."""
    paths = [([anchor], 1.0)]
    for step in body[body >= 0].tolist():
        paths = [
            ([*path, node], chance / len(ends[path[-1], step]))
            for path, chance in paths
            for node in ends[path[-1], step] - set(path)
        ]
    found = Counter()
    for path, chance in paths:
        found[path[-1]] += chance
    return found


def cast(votes):
    return dict(zip(zip(votes.sources.tolist(), votes.entities.tolist(), strict=True), votes.weights, strict=True))


@given(graphs)
def test_rules_are_followed_and_counted_as_enumerating_all_paths_does(graph):
    adjacency, ends = indexed(graph)
    rules = counted(adjacency, mine(adjacency, np.ones(graph.num_relations, bool), 3, 20, 0, 1), 0, 1)
    for rule in range(0, len(rules.bodies), 5):
        step, body, cases, hits = rules.asked[rule], rules.bodies[rule], 0, 0
        for anchor in [anchor for anchor in range(graph.num_entities) if ends[anchor, step]]:
            expected, found = (
                walks(ends, anchor, body),
                cast(strengths(adjacency, rules, *np.array([[anchor], [step]]))),
            )
            assert {end: found[own, end] for own, end in found if own == rule} == pytest.approx(
                dict(expected), rel=1e-4
            )
            cases, hits = cases + len(expected), hits + len(expected.keys() & ends[anchor, step])
            for end in list(expected)[:1]:
                path = path_between(adjacency, body, anchor, end)
                assert graph.known.contains(as_triples(path)).all() and (path[0, 0], path[-1, 2]) == (anchor, end)
        assert (rules.cases[rule].sum(), rules.hits[rule].sum()) == (cases, hits)


def test_mining_finds_a_planted_rule_of_five_steps_among_noise():
    chains = [(6 * chain + place, place, 6 * chain + place + 1) for chain in range(40) for place in range(5)]
    noise = random_graph(240, 5, 100).triples.tolist()
    graph = graph_of(*chains, *noise, *((6 * chain, 5, 6 * chain + 5) for chain in range(30)))
    adjacency = indexed(graph)[0]
    rules = counted(adjacency, mine(adjacency, np.ones(6, bool), 6, 50, 0, 1), 0, 1)
    for step, body in ((10, [0, 2, 4, 6, 8, -1]), (11, [9, 7, 5, 3, 1, -1])):
        assert rules.bodies[np.argmax(rules.confidence * (rules.asked == step))].tolist() == body


@given(graphs, seeds)
def test_rules_with_a_constant_are_the_shares_among_peers(graph, seed):
    adjacency, ends = indexed(graph)
    anchor, step, _ = np.random.default_rng(seed).choice(both_sides(graph.triples)).tolist()
    query, everyone = np.array([[anchor], [step]]), np.arange(graph.num_entities)
    groups = list(zip(adjacency.owners.tolist(), adjacency.steps.tolist(), strict=True))
    by_peers, by_answers = {}, {}
    for number, peers in enumerate(ends[group] for group in groups):
        holders = [peer for peer in peers - {anchor} if ends[peer, step]] if anchor in peers else []
        for answer, count in Counter(answer for peer in holders for answer in ends[peer, step]).items():
            by_peers[number, answer] = count / (len(holders) + 2)
        if shared := len(peers & ends[anchor, step]):
            by_answers |= {(number, peer): shared / (len(peers) + 3) for peer in peers}
    assert cast(neighbours.peers_answers(adjacency, *query)) == pytest.approx(by_peers)
    votes, _ = neighbours.answers_peers(adjacency, *answer_spans(adjacency, *query), query[1], everyone[None])
    assert cast(votes) == pytest.approx(by_answers)


@given(seeds)
def test_proposing_and_tallying_follow_from_sorting(seed):
    random = np.random.default_rng(seed)
    entities, weights = random.integers(12, size=30, dtype=np.int32), random.random(30, np.float32) + 0.01
    votes, is_taken = Votes(np.array([0, 30]), entities, weights, entities % 2), random.random((1, 12)) < 0.3
    sums = np.bincount(entities, weights**2, 12) * ~is_taken[0]
    expected = [entity if sums[entity] else NOBODY for entity in np.argsort(-sums)[:9]]
    assert highest(sums[None].astype("f4"), is_taken.copy(), 9, 0.0)[0].tolist() == expected
    chosen = propose(votes, is_taken, 9)
    assert chosen[0].tolist() == expected
    for entity, found in zip(chosen[0], tally(votes, chosen, np.arange(2, dtype=np.int8), 2, 12)[0], strict=True):
        own = sorted(weights[entities == entity], reverse=True)
        assert found[:5] == pytest.approx([*[*own, 0, 0, 0][:3], sum(own), len(own)], rel=1e-5)
        assert found[5 + 2 * (entity % 2) :][:2] == pytest.approx(found[[0, 3]])


@given(seeds)
def test_the_losses_slopes_are_those_of_autograd(seed):
    random = np.random.default_rng(seed)
    scores, is_answer = torch.tensor(random.normal(size=12), requires_grad=True), random.random(12) < 0.4
    queries, weights = np.repeat([0, 2, 3], 4), random.random(12) + 1
    is_answer[::4] = True
    rivals = [(queries == queries[row]) & (~is_answer | (np.arange(12) == row)) for row in range(12)]
    softmax = sum(scores[rivals[row]].logsumexp(0) - scores[row] for row in np.flatnonzero(is_answer))
    chances, labels = 0.3 * scores.sigmoid(), torch.tensor(is_answer).double()
    held_out = torch.nn.functional.binary_cross_entropy(chances, labels, torch.tensor(weights), reduction="sum")
    losses = SoftmaxLoss(queries, is_answer), HeldOutLoss(is_answer, weights, np.full(len(weights), 0.3))
    for loss, plain, count in zip(losses, (softmax, held_out), (is_answer.sum(), weights.sum()), strict=True):
        assert loss(scores.detach().numpy()) == pytest.approx(plain.item() / count, abs=1e-5)
        assert loss.slopes(scores.detach().numpy())[0] == pytest.approx(torch.autograd.grad(plain, scores)[0], abs=1e-5)


@pytest.mark.parametrize("lacking", [0, 0.2, 0.5])
def test_the_surest_candidates_bound_what_a_graph_lacks(lacking):
    random = np.random.default_rng(0)
    scores = random.normal(0, 6, 20_000)
    is_supplied = (random.random(20_000) < 1 / (1 + np.exp(-scores))) & (random.random(20_000) >= lacking)
    assert most_lacking(scores, is_supplied, np.ones(20_000)) == pytest.approx(lacking, abs=0.05)


def test_types_and_shared_words_become_nodes():
    names, types = {"a": "White Oaks", "b": "oak", "c": "白い木", "d": "木"}, {"a": ("oak",), "b": ("oak", "lone")}
    info = EntityInfo(list("abcd"), names, types, {"b": "like a white oak"})
    edges, labels = attributes_of(info, with_types=True, with_text=True)
    found = {("abcd"[entity], KINDS[kind], labels[label]) for entity, kind, label in edges}
    assert {("a", "name ending", "oak"), ("b", "name", "oak"), ("b", "description word", "white oak")} <= found
    assert ("c", "name ending", "木") in found and labels.count("oak") == 2 and "lone" not in labels
    assert set(attributes_of(info, with_types=True, with_text=False).edges[:, 1]) == {KINDS.index("type")}


@pytest.mark.parametrize(
    ("missing", "assumed", "beside_complete"),
    [(1 / 6, 1 / 6, False), (0.4, 0.4, False), (0, 1 / 6, False), (1 / 6, 1 / 6, True)],
)
def test_probabilities_are_recovered_from_labels_that_most_true_candidates_lack(missing, assumed, beside_complete):
    random, count = np.random.default_rng(0), 60_000
    scores = random.normal(-1, 4, count)
    is_true = random.random(count) < special.expit(scores)
    each = (1 - missing) / 10
    place = random.choice(3, count, p=np.array([each, each, missing]) / (2 * each + missing))  # valid, test or lacking
    table = np.column_stack([scores, random.random(count)]).astype(np.float32)
    relations = np.arange(count) % 2
    if beside_complete:  # nothing of the second relation is lacking
        place = np.where(relations, random.integers(2, size=count), place)
    shares = Shares((1 - assumed) / 10, (1 - assumed) / 5, assumed)
    is_supplied = is_true & (place < 2)
    sample = Sample(
        table[:, :1], table, is_true & (place == 0), is_supplied, np.ones(count), np.arange(count) % 3, relations
    )
    fitted, _ = fit_calibrator(sample, shares, 2, Growth(7, 0.1, 20, 3, 0, np.inf))
    stated = fitted.unsupplied(fitted.outside_training(sample.linear, table), 0, relations)[~is_supplied]
    bins = np.minimum(stated * 5, 4).astype(int)
    for members in (bins == number for number in np.unique(bins)):
        assert stated[members].mean() == pytest.approx(is_true[~is_supplied][members].mean(), abs=0.07)

"""The baselines' parts against brute force and their plain formulas."""

import itertools
from collections import Counter, defaultdict

import numpy as np
import pytest
import torch
from hypothesis import given
from support import as_set, graph_of, graphs, random_graph
from torch.nn import functional
from torch.testing import assert_close

from kgbench import registry
from kgbench.graph.triples import HEAD, TAIL, directed, in_both_directions
from kgbench.models.baselines.compgcn import CompGcn
from kgbench.models.baselines.conve import ConvE
from kgbench.models.baselines.ptranse import PTransE
from kgbench.models.baselines.ptranse_paths import Paths
from kgbench.models.dskg.batches import WalkDataModule
from kgbench.models.dskg.rsn import Rsn
from kgbench.negatives.sampler import Wanted
from kgbench.nn.batch import Batch, Negatives
from kgbench.nn.embedding import EmbeddingNetwork
from kgbench.nn.losses import adversarial_loss, softmax_loss
from kgbench.nn.optimiser import RowAdagrad

TABLE = {"name": "table", "width": 16}
CONVE = {"rows": 3, "filters": 2, "input_dropout": 0.0, "filter_dropout": 0.0, "dropout": 0.0}


def batch_of(graph, sampler="all", shared=None, rows=9):
    draw = registry.build("sampler", {"name": sampler, "spare_known": True}, graph, Wanted(1, shared)).draw
    return Batch(torch.from_numpy(graph.triples[:rows]), draw(graph.triples[:rows], 0))


@pytest.mark.parametrize(("sampler", "loop_bias"), [("all", True), ("all", False), ("loguniform", False)])
@pytest.mark.parametrize("scorer", ["distmult", "complex", "rotate", "transe_squared", "conve"])
def test_the_fused_softmax_equals_the_loss_over_all_scores(scorer, sampler, loop_bias):
    graph, options = random_graph(entities=21), CONVE if scorer == "conve" else {}
    parts = {"encoder": TABLE, "scorer": {"name": scorer, **options}, "reciprocal": scorer != "complex"}
    network = EmbeddingNetwork(graph, **parts, loop_bias=loop_bias, n3=0.1, relation_loss=0.3)
    network.loops.data.normal_(0, 0.05)
    batch, weights = batch_of(graph, sampler, 7), [weight for weight in network.parameters() if weight.requires_grad]
    scores, penalty = network.penalised(batch)
    losses = softmax_loss(scores, batch.negatives, temperature=0.7) + penalty, network.softmax_loss(batch, 0.7)
    assert_close(*((loss, torch.autograd.grad(loss, weights)) for loss in losses), rtol=1e-3, atol=1e-4)


def test_with_a_loop_bias_the_anchor_is_a_negative_once_whether_or_not_it_was_drawn():
    network = EmbeddingNetwork(random_graph(), encoder=TABLE, scorer={"name": "distmult"}, loop_bias=True)
    network.loops.data.normal_(0, 0.05)
    triples, slots = torch.tensor([[0, 0, 1], [5, 1, 2], [3, 2, 3]]), torch.full((3,), TAIL)
    scores, terms = network.predictor(3).score_all(triples.numpy(), TAIL), []
    for row, false in zip(range(3), ([4, 5, 0], [4, 5], [4, 5]), strict=True):
        own = scores[row, triples[row, TAIL]]
        terms.append(np.logaddexp.reduce([own, *scores[row, false]]) - own)
    loss = network.softmax_loss(Batch(triples, Negatives(torch.tensor([[4, 5]]), slots)), 1.0)
    assert loss.item() == pytest.approx(np.mean(terms), rel=1e-5)


@pytest.mark.parametrize("reciprocal", [False, True])
def test_one_against_all_with_both_penalties_is_its_formula(reciprocal):
    graph = random_graph()
    network = EmbeddingNetwork(
        graph, encoder=TABLE, scorer={"name": "complex"}, reciprocal=reciprocal, n3=0.1, relation_loss=0.3
    )
    batch = batch_of(graph)
    e, w = (torch.complex(*m.chunk(2, 1)) for m in (network.encoder.entities.weight, network.encoder.relations))
    terms = []
    for (h, r, t), slot in zip(batch.triples.tolist(), batch.negatives.slots.tolist(), strict=True):
        true = [row[slot] for row in graph.triples.tolist() if row[1] == r and row[2 - slot] == (h, r, t)[2 - slot]]
        if reciprocal and slot == HEAD:
            h, r, t, slot = t, r + graph.num_relations, h, TAIL
        scores = ((e[h] * w[r] * e.conj()) if slot == TAIL else (e * w[r] * e[t].conj())).real.sum(1)
        own, others = scores[(h, r, t)[slot]], scores[[x for x in range(len(e)) if x not in true]]
        relation = -(e[h] * w * e[t].conj()).real.sum(1).log_softmax(0)[r]
        cubes = sum(x.abs().pow(3).sum() for x in (e[h], w[r], e[t]))
        terms.append(torch.logaddexp(own, others.logsumexp(0)) - own + 0.1 * cubes + 0.3 * relation)
    assert_close(network.softmax_loss(batch, 1.0), torch.stack(terms).mean())


@pytest.mark.parametrize(
    ("scorer", "width"), [("distmult", 7), ("complex", 10), ("rotate", 32), ("transe_squared", 33), ("transe", 9)]
)
def test_a_few_negatives_score_as_many_do(scorer, width, monkeypatch):
    graph = random_graph()
    network = EmbeddingNetwork(graph, encoder=TABLE | {"width": width}, scorer={"name": scorer})
    batch = Batch(
        torch.from_numpy(graph.triples[:6]), Negatives(torch.randint(12, (6, 3)), torch.tensor([HEAD, TAIL] * 3))
    )
    few = network(batch)
    monkeypatch.setattr(type(network.scorer), "few_negatives", 0)
    weights = list(network.encoder.parameters())
    assert_close(
        *((s, torch.autograd.grad(s.square().sum(), weights)) for s in (few, network(batch))), rtol=1e-4, atol=1e-4
    )


def test_the_adversarial_loss_on_a_worked_example():
    scores = torch.tensor([[-1.0, -2.0, -2.0 - np.log(3), 50.0]], requires_grad=True)
    negatives = Negatives(torch.zeros(1, 3), torch.zeros(1), torch.tensor([[True, True, False]]))
    loss = adversarial_loss(scores, negatives, margin=2.0, temperature=1.0)
    assert loss.item() == pytest.approx((np.log1p(np.exp(-1)) + 0.75 * np.log(2) + 0.25 * np.log(4 / 3)) / 2)
    assert torch.autograd.grad(loss, scores)[0][0, 1:].tolist() == pytest.approx([0.75 / 4, 0.25 / 8, 0])


@pytest.mark.parametrize("sparse", [False, True])
def test_row_adagrad_is_torchs(sparse):
    tables = [
        torch.nn.Embedding.from_pretrained(torch.linspace(-1, 1, 60).view(12, 5), False, sparse=s)
        for s in (sparse, False)
    ]
    for table, kind in zip(tables, (RowAdagrad, torch.optim.Adagrad), strict=True):
        optimiser = kind(table.parameters(), 0.1)
        for step in range(6):
            optimiser.zero_grad()
            table(torch.tensor([step, 7, 7])).sin().sum().backward()
            optimiser.step()
    assert_close(tables[0].weight, tables[1].weight)


def test_conve_is_its_formula():
    scorer, (h, r, t) = ConvE(13, **CONVE).eval(), torch.randn(3, 5, 13)
    image = torch.cat([h[:, :12].view(5, 1, 3, 4), r[:, :12].view(5, 1, 3, 4)], 2)
    hidden = scorer.projection(scorer.convolution(image).relu().flatten(1)).relu()
    assert_close(scorer(h, r, t), (hidden * t[:, :12]).sum(1) + t[:, 12], rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("how", ["sub", "mult", "corr"])
def test_compgcn_is_its_formula_edge_by_edge(how):
    graph, width = random_graph(), 7
    encoder = CompGcn(
        graph, width=width, layers=1, composition=how, message_dropout=0, dropout=0, hide_targets=True
    ).eval()
    x, z, (layer,), hidden = encoder.entities.weight, encoder.relations, encoder.layers, graph.triples[:3]

    def compose(a, b):
        return {"sub": a - b, "mult": a * b, "corr": torch.stack([a @ b.roll(-k) for k in range(width)])}[how]

    sums, edges = torch.zeros(graph.num_entities, 2, width), in_both_directions(graph.triples, 3).tolist()
    into, out = Counter((v, q >= 3) for _, q, v in edges), Counter((u, q >= 3) for u, q, _ in edges)
    for u, q, v in as_set(np.array(edges)) - as_set(in_both_directions(hidden, 3)):
        sums[v, int(q >= 3)] += compose(x[u], z[q]) / (into[v, q >= 3] * out[u, q >= 3]) ** 0.5
    own = layer.of_self(torch.stack([compose(row, layer.loop[0]) for row in x]))
    expected = layer.norm((layer.of_edges(sums.flatten(1)) + own) / 3).tanh(), layer.of_relations(z)
    assert_close(tuple(encoder(np.arange(graph.num_entities), hidden)), expected, rtol=1e-4, atol=1e-5)


def every_path(graph):
    """(start, end) -> [(types, flow from the start, flow from the end)]"""
    count = graph.num_relations
    edges = [edge for edge in in_both_directions(graph.triples, count).tolist() if edge[0] != edge[2]]
    out, into, paths = Counter((u, q) for u, q, _ in edges), Counter((q, v) for _, q, v in edges), defaultdict(list)
    for u, q, v in edges:
        paths[u, v].append(((q, 2 * count), 1 / out[u, q], 1 / into[q, v]))
    for (u, q, m), (n, s, v) in itertools.product(edges, edges):
        if m == n and u != v:
            paths[u, v].append(((q, s), 1 / out[u, q] / out[m, s], 1 / into[q, m] / into[s, v]))
    return paths


def shares_of(paths):
    shares = Counter()
    for kind, forth, back in paths:
        shares[kind] += (forth / sum(path[1] for path in paths) + back / sum(path[2] for path in paths)) / 2
    return shares


@given(graphs)
def test_the_paths_of_training_triples_are_the_brute_force_ones(graph):
    paths, base, linking = every_path(graph), 2 * graph.num_relations + 1, Paths(graph).linking(graph.triples)
    expected = {
        (row, *kind): share
        for row, (h, r, t) in enumerate(graph.triples.tolist())
        for kind, share in shares_of([path for path in paths[h, t] if path[0] != (r, base - 1)]).items()
    }
    found = {(row, *divmod(kind, base)): share for row, kind, _, share in zip(*linking, strict=True)}
    assert found == pytest.approx(expected, rel=1e-4)


def test_ptranse_scores_heads_and_tails_by_its_formula():
    graph = random_graph(entities=9, rows=30)
    weights = {"path_loss": 1, "margin": 1, "path_score": 0.7, "reach": 6.0}
    network = PTransE(graph, encoder=TABLE, scorer={"name": "transe"}, loop_bias=False, **weights)
    (e, w), paths, facts = (
        (part.detach().numpy() for part in network.vectors()),
        every_path(graph),
        as_set(graph.triples),
    )
    steps, totals = np.vstack([w, -w, 0 * w[:1]]), Counter(path[0] for own in paths.values() for path in own)

    def score(h, r, t):
        hits = Counter(path[0] for u, q, v in facts for path in paths[u, v] if q == r and path[0] != (r, 6))
        worth = {
            kind: hits[kind] / totals[kind] * max(0, 6 - abs(steps[list(kind)].sum(0) - w[r]).sum()) for kind in totals
        }
        return -abs(e[h] + w[r] - e[t]).sum() + 0.7 * sum(
            share * worth[kind] for kind, share in shares_of(paths[h, t]).items()
        )

    predictor, queries = network.predictor(1), graph.triples[::6]
    for slot in (HEAD, TAIL):
        expected = [[score(*((x, r, t) if slot == HEAD else (h, r, x))) for x in range(9)] for h, r, t in queries]
        assert predictor.score_all(queries, slot) == pytest.approx(np.array(expected), abs=1e-4)


def walks_of(graph, length, bias, rows):
    data = WalkDataModule(graph, 4, 0, length, bias)
    data.draw = registry.build("sampler", {"name": "uniform"}, graph, Wanted(1)).draw_in
    batch = data.batch(rows, 1)
    return batch, directed(batch.triples.numpy(), batch.negatives.slots.numpy(), graph.num_relations).reshape(
        length, -1, 3
    )


@given(graphs)
def test_a_walk_is_a_chain_of_training_facts(graph):
    batch, steps = walks_of(graph, 4, 0.7, np.arange(len(graph.triples)))
    assert as_set(batch.triples) == as_set(graph.triples) and (steps[1:, :, HEAD] == steps[:-1, :, TAIL]).all()


def test_a_walk_leads_away_as_often_as_its_bias_says():
    _, (first, second) = walks_of(graph_of((0, 0, 1), (1, 0, 2), (0, 0, 2), (1, 0, 3)), 2, 0.8, np.zeros(8000, int))
    shares = np.bincount(second[first[:, TAIL] == 1, TAIL]) / (first[:, TAIL] == 1).sum()
    assert shares == pytest.approx(np.array([0.2, 0, 0.2, 0.8]) / 1.2, abs=0.02)


def test_rsn_is_an_lstm_with_a_skip_from_each_entity():
    graph, width = random_graph(), 16
    network = Rsn(graph, width=width, layers=1, dropout=0, input_dropout=0, tied=True).eval()
    (batch, steps), (cell,), lstm = (
        walks_of(graph, 3, 0.5, np.arange(4)),
        network.steps.second,
        torch.nn.LSTM(width, width),
    )
    order = torch.arange(4 * width).view(4, width)[[0, 3, 1, 2]].flatten()  # torch has input, forget, candidate, output
    lstm.weight_ih_l0.data, lstm.weight_hh_l0.data, lstm.bias_ih_l0.data = (
        cell.into[order],
        cell.within[order],
        cell.bias[order],
    )
    lstm.bias_hh_l0.data.zero_()
    entities, relations = network.entities.weight[steps[:, :, 0]], network.relations[steps[:, :, 1]]
    outputs = lstm(torch.stack([entities, relations], 1).flatten(0, 1))[0]
    joined = functional.linear(torch.cat([outputs[1::2], entities], 2), *network.steps.join.parameters())
    read = network.read(batch)
    assert_close(
        (read.subjects, read.queries), (outputs[::2].flatten(0, 1), joined.flatten(0, 1)), rtol=5e-3, atol=1e-3
    )

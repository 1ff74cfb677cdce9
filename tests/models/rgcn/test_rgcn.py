"""The graph layers against PyG and against a loop over edges."""

import numpy as np
import pytest
import torch
from support import as_set, module_around, random_graph
from torch.testing import assert_close
from torch_geometric.nn import GCNConv, RGCNConv

from kgbench import registry
from kgbench.graph.triples import RELATION, Graph
from kgbench.kernels.dispatch import plain_definitions
from kgbench.models.rgcn import network as rgcn
from kgbench.models.rgcn.layers import RelationalLayer, UntypedLayer, Weighted
from kgbench.models.rgcn.sampling import edges_of
from kgbench.negatives.sampler import Wanted
from kgbench.nn.network import score_each
from kgbench.runs.runner import configure

GRAPH = random_graph(60, 3, 70)
DENSE = edges_of(random_graph(9, 2, 50).triples, 10, 2)  # the last node has no edge
SETTINGS = configure(["model=rgcn", "model.width=8", "model.parts=2", "model.dropout=0", "model.residual=false"])
STAGE = SETTINGS.stages["train"]
decompositions = pytest.mark.parametrize(("kind", "parts"), [("basis", 3), ("block", 2), ("block", 18), ("block", 36)])
layers = pytest.mark.parametrize("layer", ["rgcn", "gcn", "gat", "sage"])


def make(graph=GRAPH, scorer="complex", **encoder):
    torch.manual_seed(0)
    return registry.build(
        "network", STAGE.network | {"encoder": STAGE.network["encoder"] | encoder, "scorer": {"name": scorer}}, graph
    )


def batches(network, graph=GRAPH, sampler="relation"):
    data = module_around(network, SETTINGS, graph, batch_size=8).data_module(graph)
    data.draw = registry.build("sampler", {"name": sampler}, graph, Wanted(2)).draw_in
    return list(data.train_dataloader())


def outcome(output, inputs):
    return output, torch.autograd.grad(output.sin().sum(), inputs)


def run(layer, x):
    return layer(x, Weighted(*map(torch.from_numpy, layer.weigh(DENSE, 10))), 10)


@decompositions
def test_the_layer_equals_pyg_on_the_same_weights(kind, parts):
    ours, x = RelationalLayer(36, 4, kind, parts, "relation", 0), torch.randn(10, 36, requires_grad=True)
    ours.bias.data.normal_()
    theirs = RGCNConv(36, 36, 4, **{"num_bases" if kind == "basis" else "num_blocks": parts})
    theirs.load_state_dict(ours.state_dict())
    shuffled = torch.from_numpy(np.stack(DENSE))[:, torch.randperm(len(DENSE.types))]
    weights = [dict(theirs.named_parameters())[name] for name, _ in ours.named_parameters()]
    expected = outcome(theirs(x, shuffled[:2], shuffled[2]), [x, *weights])
    assert_close(outcome(run(ours, x), [x, *ours.parameters()]), expected, rtol=1e-3, atol=1e-4)
    with plain_definitions():
        assert_close(outcome(run(ours, x), [x, *ours.parameters()]), expected, rtol=1e-3, atol=1e-4)
    assert_close(run(ours, x)[9], x[9] @ ours.root + ours.bias)


@decompositions
def test_the_norm_by_direction_equals_a_loop_over_dense_matrices(kind, parts):
    layer, x = RelationalLayer(36, 4, kind, parts, "direction", 0), torch.randn(10, 36, requires_grad=True)
    expected = x @ layer.root + layer.bias
    for j, i, q in zip(*DENSE, strict=True):
        matrix = (
            torch.block_diag(*layer.weight[q]) if kind == "block" else torch.tensordot(layer.comp[q], layer.weight, 1)
        )
        expected[i] += x[j] @ matrix / ((DENSE.receivers == i) & (DENSE.types // 2 == q // 2)).sum()
    inputs = [x, *layer.parameters()]
    assert_close(outcome(run(layer, x), inputs), outcome(expected, inputs), rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("kind", ["gcn", "gat", "sage"])
def test_an_untyped_layer_equals_pyg(kind):
    layer, x = UntypedLayer(20, kind), torch.randn(10, 20, requires_grad=True)
    inputs = [x, *(torch.nn.init.normal_(weight, std=0.3) for weight in layer.parameters())]
    with plain_definitions():
        expected = outcome(run(layer, x), inputs)
    assert_close(outcome(run(layer, x), inputs), expected, rtol=1e-3, atol=1e-4)


def test_gcn_counts_degrees_as_pyg_does():
    encoder, theirs = make(layer="gcn", layers=1).encoder, GCNConv(8, 8)
    theirs.load_state_dict(encoder.layers[0].convolution.state_dict())
    index = torch.from_numpy(np.concatenate([GRAPH.triples[:, ::2], GRAPH.triples[:, ::-2]])).unique(dim=0).T
    assert_close(encoder.encode_all().entities, theirs(encoder.entities.weight, index))


@layers
@pytest.mark.parametrize("reach", [{"hops": 3, "fan_out": -1}, {"sampling": "full"}], ids=str)
@torch.no_grad()
def test_with_all_neighbours_a_batch_scores_as_on_the_whole_graph_without_its_targets(layer, reach, monkeypatch):
    monkeypatch.setattr(rgcn, "_CHUNK_CELLS", 200)
    batch = batches(network := make(layer=layer, **reach))[0]
    rest = Graph(np.array(sorted(as_set(GRAPH.triples) - as_set(batch.triples))), 60, 3)
    expected = make(rest, layer=layer).predictor(0).score(batch.triples.numpy())
    assert network(batch)[:, 0].numpy() == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("sampler", ["relation", "uniform"])
def test_an_epoch_masks_each_triple_once_and_leaves_other_rows_alone(sampler):
    network = make(fan_out=1)
    epoch = batches(network, sampler=sampler)
    assert sorted(torch.cat([batch.triples for batch in epoch]).tolist()) == GRAPH.triples.tolist()
    for batch in epoch:
        graph = batch.context
        senders, receivers = graph.n_id[graph.edge_index]
        forward = torch.stack([senders, graph.edge_type, receivers], 1)[graph.edge_type < 3]
        assert graph.validate() and 2 * len(forward) == graph.num_edges
        assert as_set(forward) <= as_set(GRAPH.triples) - as_set(batch.triples)
        (gradient,) = torch.autograd.grad(network(batch).sum(), network.encoder.entities.weight)
        assert set(gradient.any(1).nonzero()[:, 0].tolist()) <= set(graph.n_id.tolist()) != set(range(60))


def test_edge_sampling_shows_half_of_the_targets():
    (batch, *_) = batches(make(sampling="edges"))
    graph = batch.context
    senders, receivers = graph.n_id[graph.edge_index]
    assert (
        len(as_set(torch.stack([senders, graph.edge_type, receivers], 1)) & as_set(batch.triples))
        == graph.num_edges / 2
        == 4
    )


@pytest.mark.parametrize("scorer", ["distmult", "complex", "rotate", "rotate_free", "transe"])
def test_relations_score_as_their_triples_do(scorer):
    predictor = make(scorer=scorer).predictor(0)
    scores = predictor.score_all(GRAPH.triples, RELATION)
    assert scores == pytest.approx(score_each(predictor.score, GRAPH.triples, RELATION, 3), abs=1e-4)
    is_symmetric = predictor.score_all(GRAPH.triples[:, ::-1].copy(), RELATION) == pytest.approx(scores, abs=1e-5)
    assert is_symmetric == (scorer == "distmult")

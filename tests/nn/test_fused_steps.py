"""The steps that run in kernels alone, against autograd over the plain definitions."""

from functools import partial

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from support import random_graph, seeds
from torch.testing import assert_close

from kgbench import registry
from kgbench.graph.triples import HEAD, TAIL
from kgbench.kernels.dispatch import plain_definitions
from kgbench.models.baselines.complex import ComplEx
from kgbench.nn.batch import Batch, LogQ, Negatives
from kgbench.nn.fused_steps import fused_loss
from kgbench.nn.losses import margin_loss, softmax_loss

ENTITIES, ROWS = 20, 30
GRAPH = random_graph(ENTITIES, 3, 60)
widths, flags, weights = st.sampled_from([2, 10, 32, 70]), st.booleans(), st.sampled_from([0.0, 0.3])
shapes = st.fixed_dictionaries({"reciprocal": flags, "loop_bias": flags})
penalties = st.fixed_dictionaries({"l2": weights, "n3": weights, "relation_loss": weights})


def network_of(scorer, width, sparse=True, unit=False, **options):
    encoder = {"name": "table", "width": width, "unit": unit}
    network = registry.build(
        "network", {"name": "embedding", "encoder": encoder, "scorer": {"name": scorer}} | options, GRAPH
    )
    network.encoder.entities.sparse = sparse
    network.loops.data.normal_(std=0.05)
    return network


def batch_of(ids, masked=False, **options):
    triples = torch.stack([torch.randint(count, (ROWS,)) for count in (ENTITIES, 3, ENTITIES)], 1)
    triples[:3, TAIL] = triples[:3, HEAD]
    valid = torch.rand(ROWS, ids.shape[1]) < 0.7 if masked else None
    return Batch(triples, Negatives(ids, torch.tensor([HEAD, TAIL])[torch.randint(2, (ROWS,))], valid, **options))


def with_gradients(network, loss):
    network.zero_grad()
    (0.5 * loss).backward()
    return loss, [weight.grad.to_dense() for weight in network.parameters() if weight.requires_grad]


@given(
    seeds,
    st.sampled_from(["complex", "distmult"]),
    widths,
    shapes,
    penalties,
    flags,
    flags,
    st.sampled_from([1, 7, 20]),
)
def test_the_softmax_step_is_the_networks_softmax_loss(seed, scorer, width, shape, penalty, sparse, masked, n):
    torch.manual_seed(seed)
    network, ids = network_of(scorer, width, sparse, **shape, **penalty), torch.randperm(ENTITIES)[None, :n]
    batch = batch_of(ids.sort().values if sparse else ids, masked, log_q=LogQ(-torch.rand(ROWS), -torch.rand(1, n)))
    found = with_gradients(network, fused_loss(network, batch, partial(softmax_loss, temperature=0.5)))
    with plain_definitions():
        assert_close(found, with_gradients(network, network.softmax_loss(batch, 0.5)), atol=2e-5, rtol=1e-4)


@pytest.mark.parametrize("ids", [np.arange(ENTITIES), np.arange(ENTITIES) // 2 * 2, np.arange(18)])
def test_the_softmax_of_other_scorers_is_the_same_without_its_copies(ids):
    torch.manual_seed(0)
    network, batch = network_of("rotate", 32, loop_bias=True), batch_of(torch.tensor(ids)[None], masked=True)
    batch = Batch(
        batch.triples[2:4], Negatives(*(part if len(part) == 1 else part[2:4] for part in batch.negatives[:3]))
    )
    found = with_gradients(network, network.softmax_loss(batch, 0.5))
    with plain_definitions():
        assert_close(found, with_gradients(network, network.softmax_loss(batch, 0.5)))


def test_products_in_bf16_give_nearly_the_same_step():
    torch.manual_seed(0)
    network, loss = network_of("complex", 32, n3=0.1, relation_loss=0.5), partial(softmax_loss, temperature=1.0)
    batch = batch_of(torch.arange(9)[None])
    with torch.autocast("cpu", torch.bfloat16):
        coarse = fused_loss(network, batch, loss)
    exact = with_gradients(network, fused_loss(network, batch, loss))
    assert_close(with_gradients(network, coarse), exact, atol=1e-3, rtol=1e-2)


@pytest.mark.parametrize("scorer", ["transe", "transe_squared", "distmult", "complex", "rotate"])
@given(seeds, widths, shapes, flags, flags, flags, st.sampled_from([(1, 3), (ROWS, 1), (ROWS, 4)]))
def test_the_margin_step_is_the_margin_loss_of_the_scores(scorer, seed, width, shape, unit, masked, summed, size):
    torch.manual_seed(seed)
    network, loss = network_of(scorer, width, unit=unit, **shape), partial(margin_loss, margin=0.3, summed=summed)
    batch = batch_of(torch.randint(ENTITIES, size), masked, weights=torch.rand(ROWS) if seed % 2 else None)
    found = with_gradients(network, fused_loss(network, batch, loss))
    with plain_definitions():
        assert_close(found, with_gradients(network, loss(network(batch), batch.negatives)), atol=2e-4, rtol=1e-3)


def test_no_kernel_stands_in_for_what_it_does_not_compute():
    class Halved(ComplEx):
        def points(self, queries):
            return super().points(queries) / 2

    softmax, margin = partial(softmax_loss, temperature=1.0), partial(margin_loss, margin=1.0)
    network, batch = network_of("complex", 4), batch_of(torch.tensor([[1, 2]]))
    assert np.isfinite([fused_loss(network, batch, loss).item() for loss in (softmax, margin)]).all()
    assert fused_loss(network, batch_of(torch.tensor([[1, 1, 2]])), softmax) is None
    assert fused_loss(network, batch, lambda scores, negatives: scores.sum()) is None
    assert fused_loss(network_of("complex", 4, n3=0.1), batch, margin) is None
    network.scorer = Halved(4)
    assert fused_loss(network, batch, softmax) is None

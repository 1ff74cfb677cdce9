"""Each fused kernel against its plain definition, in value and gradient."""

import numba
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from support import seeds
from torch.testing import assert_close

from kgbench import jit
from kgbench.graph.triples import HEAD, TAIL
from kgbench.kernels import sweep
from kgbench.kernels.aggregate import weighted_sums
from kgbench.kernels.convolution import DropoutMasks, convkb_scores
from kgbench.kernels.dispatch import fused, plain_definitions
from kgbench.kernels.distance import l1_distances
from kgbench.kernels.dots import times, with_every
from kgbench.kernels.gates import edge_logits
from kgbench.kernels.products import linear
from kgbench.kernels.recurrence import gru_states
from kgbench.kernels.rows import unit_rows
from kgbench.kernels.segments import segment_max
from kgbench.models.korder.convkb import ConvKB
from kgbench.nn.scorer import Queries

widths, counts = st.sampled_from([1, 5, 16, 33]), st.sampled_from([1, 3, 8, 261])


@pytest.mark.parametrize(
    "shape", [(1, 7, 5), (3, 1, 1), (97, 33, 1301), (200, 1, 1000), (200, 9, 30_001), (8, 5, 700_001)]
)
@torch.no_grad()
def test_products_with_every_vector_are_exact_enough_and_equal_vectors_tie(shape):
    torch.manual_seed(0)
    points, vectors, offsets = torch.randn(shape[:2]), torch.randn(shape[2], shape[1]), torch.randn(shape[2])
    assert_close(with_every(points, vectors, offsets), (points.double() @ vectors.double().T + offsets).float())
    assert (with_every(points, vectors[:1].expand_as(vectors).contiguous()).diff() == 0).all()


@pytest.mark.parametrize("turned", [(False, False), (False, True), (True, False)])
def test_large_products_are_right_in_every_layout(turned, monkeypatch):
    monkeypatch.setattr("kgbench.kernels.dots._MKL_LACKS_AVX512", True)
    factors = torch.randn(301, 257), torch.randn(257, 299)
    left, right = (each.T.contiguous().T if turn else each for each, turn in zip(factors, turned, strict=True))
    assert_close(times(left, right), left @ right, atol=1e-3, rtol=1e-4)


def value_and_gradients(function, *inputs):
    value = function(*inputs)
    upstream = torch.randn(value.shape, generator=torch.Generator().manual_seed(1))
    return value, torch.autograd.grad(value, inputs, upstream)


def assert_agrees_with_plain(function, *shapes):
    inputs = [torch.randn(shape, requires_grad=True) for shape in shapes]
    tuned = value_and_gradients(function, *inputs)
    with plain_definitions():
        plain = value_and_gradients(function, *inputs)
    assert_close(tuned, plain, rtol=1e-3, atol=1e-3)


@given(counts, counts, widths, seeds)
def test_linear(rows, inner, width, seed):
    torch.manual_seed(seed)
    assert_agrees_with_plain(linear, (rows, inner), (inner, width), (width,))


@given(widths, counts, seeds)
def test_edge_logits_and_scaled_sums(width, count, seed):
    torch.manual_seed(seed)
    edges = torch.stack(
        [torch.randint(6, (count,)), torch.randint(6, (count,)).sort().values, torch.randint(3, (count,))]
    )
    assert_agrees_with_plain(
        lambda *tensors: edge_logits(*tensors, edges), (6, width), (6, width), (3, width), (width,)
    )
    assert_agrees_with_plain(
        lambda weights, vectors, scales: weighted_sums(weights, vectors, edges[0], edges[1], 6, (scales, edges[2])),
        *((count, 4), (6, width), (3, width)),
    )


@given(st.lists(st.integers(1, 9), min_size=1, max_size=20), st.booleans(), seeds)
def test_a_gru_over_sequences_that_start_from_their_maximum(lengths, bidirectional, seed):
    torch.manual_seed(seed)
    gru, starts = torch.nn.GRU(32, 32, bidirectional=bidirectional), np.cumsum([0, *lengths])
    inputs = torch.randn(starts[-1], 32, requires_grad=True)

    def states(inputs, *weights):
        return gru_states(gru, inputs, segment_max(inputs, starts), starts)

    def one_by_one(inputs, *weights):
        parts = inputs.split(lengths)
        return torch.cat([gru(part, part.amax(0).expand(1 + bidirectional, -1).contiguous())[0] for part in parts])

    expected = value_and_gradients(one_by_one, inputs, *gru.parameters())
    assert_close(value_and_gradients(states, inputs, *gru.parameters()), expected, rtol=1e-3, atol=1e-4)


@given(widths, counts, st.booleans(), seeds)
def test_l1_distances(width, count, shared, seed):
    torch.manual_seed(seed)
    candidates = torch.randint(9, (1 if shared else 4, count))
    assert_agrees_with_plain(lambda points, vectors: l1_distances(points, vectors, candidates), (4, width), (9, width))


def test_l1_distance_has_no_slope_at_zero():
    points = torch.ones(1, 3, requires_grad=True)
    l1_distances(points, torch.tensor([[1.0, 0.0, 2.0]]), torch.zeros(1, 1, dtype=torch.long)).backward()
    assert points.grad.tolist() == [[0, 1, -1]]


@given(widths, counts, st.booleans(), st.sampled_from([0.0, 0.4]), st.integers(1, 5), seeds)
def test_convkb_scores(width, count, shared, dropout, filters, seed):
    torch.manual_seed(seed)
    slots, candidates = torch.tensor([HEAD, TAIL, TAIL, HEAD]), torch.randint(9, (1 if shared else 4, count))
    masks = DropoutMasks.draw(torch.empty(filters, width), 4, dropout)
    shapes = (4, width), (4, width), (9, width), (filters, 4), (filters, width)
    assert_agrees_with_plain(lambda *inputs: convkb_scores(*inputs, slots, candidates, masks), *shapes)


@given(widths, st.integers(1, 3), st.integers(0, 90), seeds)
def test_weighted_sums(width, heads, edges, seed):
    torch.manual_seed(seed)
    sources, centres = torch.randint(40, (edges,)), torch.randint(7, (edges,)).sort().values
    assert_agrees_with_plain(lambda *inputs: weighted_sums(*inputs, sources, centres, 8), (edges, heads), (40, width))


@given(widths, seeds)
def test_unit_rows(width, seed):
    torch.manual_seed(seed)
    assert_agrees_with_plain(unit_rows, (6, width))


def swept(scorer, vectors, anchors, relations, slot):
    with torch.no_grad():
        queries = Queries(anchors, relations, torch.full((len(anchors),), slot))
        return scorer.eval().ranker(vectors, expected_queries=10**6)(queries)


@pytest.mark.parametrize("slot", [HEAD, TAIL])
@pytest.mark.parametrize("filters", [1, 7])
def test_the_sweep_equals_the_definition_and_keeps_ties(slot, filters, monkeypatch):
    monkeypatch.setattr(sweep, "_BLOCK", 1000)
    torch.manual_seed(0)
    scorer = ConvKB(6, filters=filters, dropout=0.5, init="random")
    scorer.filters.data[1:4, slot] = torch.tensor([0.0, 1e-30, -1e-12])[: filters - 1]  # breakpoints at infinity
    vectors, anchors, relations = torch.randn(5001, 6), torch.randn(19, 6), torch.randn(19, 6)
    vectors[-1] = vectors[0]  # in different blocks
    scores = swept(scorer, vectors, anchors, relations, slot)
    triple = [anchors[:, None], relations[:, None], vectors[None]]
    assert_close(scores, scorer(*(triple if slot == TAIL else reversed(triple))), rtol=1e-5, atol=1e-5)
    assert torch.equal(scores[:, 0], scores[:, -1])
    assert torch.equal(scores[17:], swept(scorer, vectors, anchors[17:], relations[17:], slot))


def test_dead_filters_give_exact_ties_in_the_sweep():
    scorer = ConvKB(4, filters=6, dropout=0.0, init="random")
    scorer.filters.data[:, 3] = -100
    assert (swept(scorer, torch.randn(5000, 4), torch.randn(3, 4), torch.randn(3, 4), TAIL) == 0).all()


def test_results_ignore_the_number_of_threads_and_leave_it_alone():
    torch.manual_seed(0)
    inputs = [torch.randn(shape, requires_grad=True) for shape in [(50, 40), (50, 40), (9, 40), (3, 4), (3, 40)]]
    rest = torch.full((50,), TAIL), torch.randint(9, (50, 20)), DropoutMasks.draw(inputs[4], 50, 0.3)
    outcomes, before = [], torch.get_num_threads()
    try:
        for threads in (1, 2):
            torch.set_num_threads(threads)
            outcomes.append(value_and_gradients(lambda *tensors: convkb_scores(*tensors, *rest), *inputs))
            assert torch.get_num_threads() == threads
    finally:
        torch.set_num_threads(before)
    assert_close(*outcomes, rtol=0, atol=0)


def test_only_fp32_on_the_cpu_is_fused():
    assert fused(torch.ones(1))
    assert not fused(torch.ones(1, dtype=torch.float64))
    assert not fused(torch.ones(1, device="meta"))


def test_kernels_run_where_no_cache_folder_is_writable(monkeypatch):
    monkeypatch.setattr(numba.core.caching.CacheImpl, "_locator_classes", [])
    assert jit.kernel()(lambda values: values.sum())(np.arange(4)) == 6

"""Losses and the optimiser."""

import contextlib
import math

import pytest
import torch
from torch.testing import assert_close

from kgbench.kernels.dispatch import plain_definitions
from kgbench.nn.batch import LogQ, Negatives
from kgbench.nn.losses import logistic_loss, margin_loss, softmax_loss
from kgbench.nn.optimiser import RowAdam, clip_gradient_norm

SCORES = torch.tensor([[2.0, 1.5, -1.0, 9.0]])
NEGATIVES = Negatives(torch.zeros(1, 3, dtype=torch.long), torch.tensor([2]), valid=torch.tensor([[True, True, False]]))
both_paths = pytest.mark.parametrize("path", [contextlib.nullcontext, plain_definitions])


def softplus(x):
    return math.log1p(math.exp(x))


def test_losses_on_a_worked_example_that_masks_a_training_triple():
    assert margin_loss(SCORES, NEGATIVES, margin=1) == pytest.approx((0.5 + 0) / 2)
    assert logistic_loss(SCORES, NEGATIVES) == pytest.approx((softplus(-2) + softplus(1.5) + softplus(-1)) / 3)
    assert softmax_loss(SCORES, NEGATIVES, temperature=0.5) == pytest.approx(math.log(1 + math.exp(-1) + math.exp(-6)))


def test_log_q_reaches_the_softmax():
    corrected = NEGATIVES._replace(log_q=LogQ(torch.zeros(len(SCORES)), torch.tensor([[-0.5, -3.0, 0.0]])))
    assert softmax_loss(SCORES, corrected, temperature=1) == pytest.approx(math.log(3))


def test_a_row_without_negatives_costs_nothing():
    none = NEGATIVES._replace(valid=torch.zeros(1, 3, dtype=torch.bool))
    assert margin_loss(SCORES, none, margin=1) == softmax_loss(SCORES, none, temperature=1) == 0


def descend(make_optimiser, shape, gradient_of):
    torch.manual_seed(0)
    weight = torch.randn(shape, requires_grad=True)
    optimiser = make_optimiser([weight])
    for _ in range(6):
        weight.grad = None
        gradient_of(weight).backward()
        optimiser.step()
    return weight


def some_rows(weight):
    return torch.nn.functional.embedding(torch.randint(20, (6,)), weight, sparse=True).exp().sum()  # with repeats


@both_paths
@pytest.mark.parametrize("shape", [(), (4,), (2, 3, 4)])
def test_dense_gradients_follow_adam(path, shape):
    expected = descend(lambda weights: torch.optim.Adam(weights, 0.1, weight_decay=0.2), shape, lambda w: w.sin().sum())
    with path():
        assert_close(descend(lambda weights: RowAdam(weights, 0.1, 0.2), shape, lambda w: w.sin().sum()), expected)


@both_paths
def test_sparse_gradients_follow_sparse_adam(path):
    expected = descend(lambda weights: torch.optim.SparseAdam(weights, 0.1), (30, 5), some_rows)
    with path():
        assert_close(descend(lambda weights: RowAdam(weights, 0.1), (30, 5), some_rows), expected, rtol=1e-3, atol=1e-3)


def test_untouched_rows_do_not_decay():
    torch.manual_seed(0)
    start = torch.randn(30, 5)
    assert torch.equal(descend(lambda weights: RowAdam(weights, 0.1, 0.5), (30, 5), some_rows)[20:], start[20:])


def test_clipping_sparse_gradients_equals_clipping_dense_ones():
    table, dense = torch.randn(30, 5, requires_grad=True), torch.randn(3, requires_grad=True)
    (some_rows(table) + dense.sum()).backward()
    copies = [torch.zeros_like(weight, requires_grad=True) for weight in (table, dense)]
    copies[0].grad, copies[1].grad = table.grad.to_dense(), dense.grad.clone()
    clip_gradient_norm([table, dense], 0.5)
    torch.nn.utils.clip_grad_norm_(copies, 0.5)
    assert_close([table.grad.to_dense(), dense.grad], [copy.grad for copy in copies])

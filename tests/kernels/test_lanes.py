"""Each operation on sixteen floats, against NumPy."""

import numba
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special

from kgbench.kernels import lanes
from kgbench.kernels.lanes import LANES, load, store

numbers = arrays(np.float32, (2, LANES), elements=st.floats(-100, 100, width=32) | st.sampled_from([0.0, 1.0]))


@numba.njit(error_model="numpy")
def everything(pair):
    a, b, out = load(pair, 0, 0), load(pair, 1, 0), np.zeros((15, LANES), np.float32)
    exact = (a + b, a - b, a * b, a / b, lanes.magnitude(a), lanes.sqrt(a), lanes.equal(a, b), lanes.relu(a))
    chosen = (lanes.maximum(a, b), lanes.add_where_positive(b, a, b), lanes.times_sign(b, a))
    rounded = (lanes.exp(a), lanes.sigmoid(a), lanes.tanh(a), lanes.splat(lanes.total(a)))
    for row, value in enumerate(exact + chosen + rounded):
        store(out, row, 0, value)
    return out


@given(numbers)
def test_each_operation_is_numpys(pair):
    (a, b), out = pair, everything(pair)
    with np.errstate(all="ignore"):
        exact = [a + b, a - b, a * b, a / b, abs(a), np.sqrt(a), a == b, a.clip(0), np.maximum(a, b)]
    assert_array_equal(out[:11], [*exact, np.where(a > 0, b + b, b), b * np.sign(a)])
    assert_allclose(out[11], np.exp(a.astype(float).clip(-87, 87)), rtol=5e-7)
    assert_allclose(out[12:14], [special.expit(a.astype(float)), np.tanh(a.astype(float))], atol=3e-7)
    assert_allclose(out[14], a.sum(dtype=float), atol=1e-4)


def test_a_nan_is_never_turned_into_a_number():
    out = everything(np.array([[np.nan] * LANES, [1] * LANES], np.float32))
    assert np.isnan(out[[0, 1, 2, 3, 4, 5, 7, 8, 11, 12, 13, 14]]).all()


@numba.njit
def moved(matrix):
    store(matrix, 1, 3, load(matrix, 0, 5))
    lanes.accumulate(matrix, 2, 1, load(matrix, 0, 0))


def test_sixteen_cells_move_from_any_column_and_no_others():
    matrix = np.arange(3 * 21, dtype=np.float32).reshape(3, 21)
    expected = matrix.copy()
    expected[1, 3:19] = matrix[0, 5:]
    expected[2, 1:17] += matrix[0, :16]
    moved(matrix)
    assert_array_equal(matrix, expected)


@pytest.mark.parametrize("matrix", [np.zeros((3, 21)), np.zeros((3, 21), np.float32, order="F")])
def test_a_matrix_whose_memory_it_would_misread_is_refused(matrix):
    with pytest.raises(numba.TypingError):
        moved(matrix)


def test_padding_keeps_real_and_imaginary_parts_apart():
    matrix = torch.arange(1.0, 7)[None]
    assert lanes.pad_width(matrix).tolist() == [[1, 2, 3, 4, 5, 6] + [0] * 10]
    assert lanes.pad_halves(matrix).tolist() == [[1, 2, 3] + [0] * 13 + [4, 5, 6] + [0] * 13]

"""The whole sampled-softmax loss of DistMult or ComplEx, with its gradient, from ids and the tables.

Its plain definition is `EmbeddingNetwork.softmax_loss`, which spends more time on copies than on its products.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from kgbench.jit import kernel
from kgbench.kernels.answers import add_answers
from kgbench.kernels.dispatch import array
from kgbench.kernels.dots import times
from kgbench.kernels.softmax import exponentiate


class Rows(NamedTuple):
    """A batch's positives, each (rows,). Entities are places among the batch's distinct ones."""

    anchors: np.ndarray
    relations: np.ndarray
    answers: np.ndarray
    signs: np.ndarray  # float32: -1 where the answer is the head, so that the relation is conjugated
    sets: tuple[np.ndarray, np.ndarray] | None = None  # pointers and places of all answers, where a row is a query


class Shared(NamedTuple):
    """The negatives, which are the first n of the batch's entities."""

    valid: np.ndarray  # (rows, n)
    offsets: np.ndarray  # (n,) added to their logits
    own_offsets: np.ndarray  # (rows,) added to the answers'


class Terms(NamedTuple):
    """The settings of the loss."""

    is_complex: bool
    temperature: float
    l2: float
    n3: float
    relation_loss: float
    dtype: torch.dtype  # of the matrix products


def softmax_step(
    vectors: Tensor, relations: Tensor, biases: np.ndarray | None, rows: Rows, shared: Shared, terms: Terms
) -> tuple[float, np.ndarray, np.ndarray, np.ndarray | None]:
    """The loss, and its gradients for the (entities, width) vectors, the relations, and any loop biases."""
    count, n = shared.valid.shape
    points = vectors.new_empty(count, vectors.shape[1])
    pairs = torch.zeros_like(points) if terms.relation_loss else points[:0]
    own, of_loop = np.empty((2, count), np.float32)
    tables = array(vectors), array(relations)
    _points(
        *tables,
        *rows[:4],
        terms.is_complex,
        np.float32(1 / terms.temperature),
        *map(array, (points, pairs)),
        own,
        of_loop,
    )
    is_loop, valid = rows.anchors == rows.answers, shared.valid
    is_rival, bias = np.zeros(count, bool), np.zeros(count, np.float32)  # whether (e, r, e) counts as a negative
    if biases is not None:
        drawn, valid, is_rival = np.flatnonzero(rows.anchors < n), valid.copy(), ~_has_loop(rows)
        is_rival[drawn] &= valid[drawn, rows.anchors[drawn]]
        valid[drawn, rows.anchors[drawn]] = False
        own += is_loop * (bias := biases[rows.relations] / np.float32(terms.temperature))
        of_loop += bias

    rounded, negatives = points.to(terms.dtype), vectors[:n].to(terms.dtype)
    weights = times(rounded, negatives.T).float()
    highest, totals = exponentiate(weights, torch.from_numpy(shared.offsets), torch.from_numpy(valid))
    whole = np.logaddexp(highest + np.log(totals), np.where(is_rival, of_loop, -np.inf))
    if rows.sets is None:
        own += shared.own_offsets
        whole, parts = np.logaddexp(whole, own), count  # a row is one of so many parts of the loss
        loss, to_own = (whole - own).mean(), np.expm1(own - whole) / count
        to_bias = to_own * is_loop
    else:
        to_points, to_vectors = torch.zeros_like(points), torch.zeros_like(vectors)
        (indptr, answers), (to_own, to_bias) = rows.sets, np.zeros((2, count), np.float32)
        gradients = array(to_points), array(to_vectors), to_bias
        loss = add_answers(
            tables[0],
            array(points),
            indptr,
            answers,
            np.expm1(shared.own_offsets),
            rows.anchors,
            bias,
            whole,
            *gradients,
        )
        parts = len(answers)
    to_loop = np.exp(np.where(is_rival, of_loop - whole, -np.inf)) / parts
    scales = torch.from_numpy(np.exp(np.maximum(highest - whole, -40)) / parts)[:, None]
    weights = weights.to(terms.dtype)
    pulls, to_negatives = times(weights, negatives).float(), times(weights.T, rounded.mul_(scales))
    if rows.sets is None:
        to_points, to_vectors = pulls.mul_(scales), _above_zeros(to_negatives, len(vectors))
    else:
        to_points.addcmul_(pulls, scales)
        to_vectors[:n] += to_negatives
    to_biases = np.bincount(rows.relations, to_bias + to_loop, len(relations)) / terms.temperature

    to_relations, to_pairs = torch.zeros_like(relations), pairs[:0]
    if terms.relation_loss:
        pairs, everything = pairs.to(terms.dtype), relations.to(terms.dtype)
        logits = times(pairs, everything.T).float()
        if biases is not None:
            array(logits)[is_loop] += biases
        logits, named = logits.log_softmax(1), (np.arange(count), rows.relations)
        loss -= terms.relation_loss * array(logits)[named].mean()
        array(logits.clamp_(min=-40).exp_())[named] -= 1
        to_biases += terms.relation_loss / count * array(logits)[is_loop].sum(0)
        slopes = logits.mul_(terms.relation_loss / count).to(terms.dtype)
        to_relations = times(slopes.T, pairs).float()
        to_pairs = times(slopes, everything).float()

    numbers = map(np.float32, (1 / terms.temperature, terms.l2 / count, terms.n3 / count))
    sums = map(array, (to_points, to_pairs, to_vectors, to_relations))
    loss += _backward(*tables, *rows[:4], terms.is_complex, *numbers, to_own, to_loop, *sums)
    return float(loss), array(to_vectors), array(to_relations), None if biases is None else to_biases


def _has_loop(rows: Rows) -> np.ndarray:
    """(rows,) whether the anchor is an answer."""
    if rows.sets is None:
        return rows.anchors == rows.answers
    indptr, answers = rows.sets
    return np.logical_or.reduceat(answers == rows.anchors.repeat(np.diff(indptr)), indptr[:-1])


def _above_zeros(rows: Tensor, count: int) -> Tensor:
    """In fp32, with zeros below them up to so many rows."""
    if len(rows) == count:
        return rows.float()
    padded = torch.empty(count, rows.shape[1])
    padded[: len(rows)], padded[len(rows) :] = rows, 0
    return padded


@kernel(fastmath={"contract"}, forceinline=True)
def _add_product(out: np.ndarray, x: np.ndarray, y: np.ndarray, is_complex: bool, s: float, t: float) -> None:
    """out += x y, by component. If complex, the imaginary parts of x and y are first multiplied by s and t."""
    if not is_complex:
        for i in range(len(out)):
            out[i] += x[i] * y[i]
        return
    half = len(out) // 2
    a, b, c, d, real, imaginary = x[:half], x[half:], y[:half], y[half:], out[:half], out[half:]
    for i in range(half):
        real[i] += a[i] * c[i] - s * t * b[i] * d[i]
    for i in range(half):
        imaginary[i] += t * a[i] * d[i] + s * b[i] * c[i]


@kernel(fastmath={"contract", "reassoc"})
def _points(
    vectors: np.ndarray,
    relation_vectors: np.ndarray,
    anchors: np.ndarray,
    relations: np.ndarray,
    answers: np.ndarray,
    signs: np.ndarray,
    is_complex: bool,
    scale: float,
    points: np.ndarray,
    pairs: np.ndarray,
    own: np.ndarray,
    of_loop: np.ndarray,
) -> None:
    """For each row, the point that meets entities, the one that meets relations, and the logits of its two entities."""
    for row in range(len(anchors)):
        anchor, answer, point = vectors[anchors[row]], vectors[answers[row]], points[row]
        for i in range(len(point)):
            point[i] = 0
        _add_product(point, anchor, relation_vectors[relations[row]], is_complex, np.float32(1), signs[row])
        if len(pairs):
            _add_product(pairs[row], anchor, answer, is_complex, -signs[row], signs[row])
        first = second = np.float32(0)
        for i in range(len(point)):
            point[i] *= scale
            first += point[i] * answer[i]
            second += point[i] * anchor[i]
        own[row], of_loop[row] = first, second


@kernel(fastmath={"contract", "reassoc"}, forceinline=True)
def _penalise(to_vector: np.ndarray, vector: np.ndarray, is_complex: bool, l2: float, n3: float) -> float:
    """The penalty on one embedding. Its gradient is added."""
    penalty, half = np.float32(0), len(vector) // 2
    for start in range(0, len(vector), half if is_complex else len(vector)):
        own = vector[start : start + half] if is_complex else vector
        other, to_own = vector[half - start :] if is_complex else vector, to_vector[start:]
        for i in range(len(own)):
            modulus = np.sqrt(own[i] * own[i] + np.float32(is_complex) * other[i] * other[i] + np.float32(1e-12))
            penalty += own[i] * own[i] * (np.float32(0.5) * l2 + n3 * modulus)
            to_own[i] += own[i] * (l2 + np.float32(3) * n3 * modulus)
    return float(penalty)


@kernel(fastmath={"contract"})
def _backward(
    vectors: np.ndarray,
    relation_vectors: np.ndarray,
    anchors: np.ndarray,
    relations: np.ndarray,
    answers: np.ndarray,
    signs: np.ndarray,
    is_complex: bool,
    scale: float,
    l2: float,
    n3: float,
    to_own: np.ndarray,
    to_loop: np.ndarray,
    to_points: np.ndarray,
    to_pairs: np.ndarray,
    to_vectors: np.ndarray,
    to_relations: np.ndarray,
) -> float:
    """Add what flows back through `_points`, and the penalties' gradients. It returns the penalties."""
    penalty, point, one = 0.0, np.empty(vectors.shape[1], np.float32), np.float32(1)
    for row in range(len(anchors)):
        anchor, answer, relation = vectors[anchors[row]], vectors[answers[row]], relation_vectors[relations[row]]
        to_anchor, to_answer = to_vectors[anchors[row]], to_vectors[answers[row]]
        to_relation, to_point, sign = to_relations[relations[row]], to_points[row], signs[row]
        by_own, by_loop = scale * to_own[row], scale * to_loop[row]
        for i in range(len(point)):
            to_point[i], point[i] = scale * to_point[i] + by_own * answer[i] + by_loop * anchor[i], 0
        _add_product(point, anchor, relation, is_complex, one, sign)
        for i in range(len(point)):
            to_answer[i] += by_own * point[i]
        for i in range(len(point)):
            to_anchor[i] += by_loop * point[i]
        _add_product(to_anchor, to_point, relation, is_complex, one, -sign)
        _add_product(to_relation, to_point, anchor, is_complex, sign, -sign)
        if len(to_pairs):
            _add_product(to_answer, anchor, to_pairs[row], is_complex, one, sign)
            _add_product(to_anchor, answer, to_pairs[row], is_complex, one, -sign)
        if l2 or n3:
            penalty += _penalise(to_anchor, anchor, is_complex, l2, n3)
            penalty += _penalise(to_answer, answer, is_complex, l2, n3)
            penalty += _penalise(to_relation, relation, is_complex, l2, n3)
    return penalty

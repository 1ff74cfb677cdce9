"""The whole margin loss over a few negatives each, with its gradient, in the kernels of `triples` and `rows`.

Its plain definition is `margin_loss` of the network's scores. Autograd would take most of so small a step.
"""

from typing import NamedTuple

import numpy as np

from kgbench.kernels import rows, triples
from kgbench.kernels.lanes import LANES
from kgbench.kernels.triples import Combine, Compare


class Pairs(NamedTuple):
    ids: np.ndarray  # (rows, 1 + n, 3): each positive, then its negatives, as places in the two matrices
    weights: np.ndarray  # (rows, n) float32: of each pair in the loss
    biases: np.ndarray | float  # (rows, 1 + n) added to the scores


def margin_step(
    how: Combine, by: Compare, vectors: np.ndarray, relations: np.ndarray, pairs: Pairs, margin: float, unit: bool
) -> tuple[float, np.ndarray, np.ndarray, np.ndarray]:
    """The loss, and its gradients for the (entities, width) vectors, the relations and the scores."""
    width, ids, parts = vectors.shape[1], pairs.ids.reshape(-1, 3), 2 if how == Combine.COMPLEX else 1
    vectors, relations = _padded(vectors, parts), _padded(relations, parts)
    if unit:
        vectors, scales = rows.units_of(vectors)
    scores = triples.scores_of(how, by, vectors, relations, ids).reshape(pairs.ids.shape[:2]) + pairs.biases
    terms, to_scores = np.maximum(margin + scores[:, 1:] - scores[:, :1], 0), np.empty(scores.shape, np.float32)
    to_scores[:, 0] = -np.multiply(terms > 0, pairs.weights, out=to_scores[:, 1:]).sum(1)
    to_vectors, to_relations = triples.gradients_of(how, by, vectors, relations, ids, to_scores.ravel())
    if unit:
        to_vectors = rows.gradient_of(vectors, scales, to_vectors)
    loss = float((terms * pairs.weights).sum())
    return loss, _unpadded(to_vectors, parts, width), _unpadded(to_relations, parts, width), to_scores


def _padded(matrix: np.ndarray, parts: int) -> np.ndarray:
    """With zeros after each of a row's parts, up to a width that the kernels take."""
    width = matrix.shape[1]
    if width % (2 * LANES) == 0:
        return matrix
    padded = np.zeros((len(matrix), parts, (width + -width % (2 * LANES)) // parts), np.float32)
    padded[:, :, : width // parts] = matrix.reshape(len(matrix), parts, -1)
    return padded.reshape(len(matrix), -1)


def _unpadded(matrix: np.ndarray, parts: int, width: int) -> np.ndarray:
    return np.ascontiguousarray(matrix.reshape(len(matrix), parts, -1)[:, :, : width // parts]).reshape(-1, width)

"""What one training step sees."""

from typing import NamedTuple

from torch import Tensor


class Negatives(NamedTuple):
    """Replacements for one slot of each positive. A leading size of 1 means that the batch shares them."""

    ids: Tensor  # (rows or 1, n)
    slots: Tensor  # (rows,) the slot that is replaced
    valid: Tensor | None = None  # (rows, n) bool; False leaves a pair out of the loss, as for a training triple
    log_q: Tensor | None = None  # (rows or 1, 1 + n) log-probability of drawing the answer, then each replacement
    labels: Tensor | None = None  # (rows or 1, n) targets in [0, 1], where a replacement is not simply false


class Batch(NamedTuple):
    triples: Tensor  # (rows, 3) positives
    negatives: Negatives

"""What one training step sees."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from kgbench.graph.relabel import relabel
from kgbench.graph.triples import HEAD, RELATION, TAIL
from kgbench.kernels.transfer import host, send


class LogQ(NamedTuple):
    """Log-probabilities of being drawn, which a softmax takes off the scores."""

    answers: Tensor  # (rows,)
    negatives: Tensor  # (rows or 1, n)


class Labelled(NamedTuple):
    triples: Tensor  # (rows, 3)
    labels: Tensor  # (rows,) from 0 to 1


class Negatives(NamedTuple):
    """Replacements for one slot of each positive. A leading size of 1 means that the batch shares them."""

    ids: Tensor  # (rows or 1, n)
    slots: Tensor  # (rows,) the slot that is replaced
    valid: Tensor | None = None  # (rows, n) bool; False leaves a pair out of the loss, as for a training triple
    log_q: LogQ | None = None
    weights: Tensor | None = None  # (rows,) how much each row counts in the loss; 1 by default
    pooled: Labelled | None = None  # triples that stand in for as many pairs that are not valid
    marks: Mapping[str, Tensor] = {}  # name -> (rows, n) bool; each one's share is logged as negatives/<name>


class Batch(NamedTuple):
    triples: Tensor  # (rows, 3) positives
    negatives: Negatives
    context: Any = None  # what the model's DataModule adds, such as subgraphs or the positives' confidences

    @property
    def asks_relations(self) -> bool:
        return bool(host(self.negatives.slots)[0] == RELATION)

    def sent_to(self, device: torch.device) -> "Batch":
        """With the positives and negatives on the device, where `host` reads them without waiting."""
        return self._replace(triples=send(self.triples, device), negatives=_send_all(self.negatives, device))

    def entities(self) -> tuple[np.ndarray, np.ndarray]:
        """The distinct entities; and the places among them of the anchors, the answers, then the replacements.

        Where relations are replaced, that is the heads, then the tails.
        """
        triples, slots = host(self.triples), host(self.negatives.slots)
        if self.asks_relations:
            return relabel(triples[:, [HEAD, TAIL]].T.ravel())
        rows, replacements = np.arange(len(triples)), host(self.negatives.ids).ravel()
        return relabel(np.concatenate([triples[rows, 2 - slots], triples[rows, slots], replacements]))

    def corrupted(self) -> np.ndarray:
        """(rows, n, 3): the negatives as triples."""
        triples, slots = host(self.triples), host(self.negatives.slots)
        corrupted = np.repeat(triples[:, None], self.negatives.ids.shape[1], 1)
        corrupted[np.arange(len(triples)), :, slots] = host(self.negatives.ids)
        return corrupted


def _send_all(part: Any, device: torch.device) -> Any:
    if isinstance(part, tuple):
        return type(part)(*(_send_all(field, device) for field in part))
    if isinstance(part, Mapping):
        return {name: _send_all(value, device) for name, value in part.items()}
    return send(part, device) if isinstance(part, Tensor) else part

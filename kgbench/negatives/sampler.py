"""What a negative sampler is."""

from typing import NamedTuple

import numpy as np
import torch
from pytorch_lightning import Callback, LightningModule, Trainer

from kgbench.graph.corrupt import NONE_LEFT
from kgbench.graph.known import KnownTriples
from kgbench.graph.triples import HEAD, TAIL, Graph
from kgbench.nn.batch import Negatives


class Amount(NamedTuple):
    """How many negatives a stage wants."""

    each: int  # per positive
    shared: int | None = None  # per batch instead, if the sampler can share them


class NegativeSampler(Callback):
    """Corrupts one slot of each positive. It is given training triples only; a subclass needs only `draw`."""

    def __init__(self, graph: Graph, amount: Amount) -> None:
        self.graph = graph
        self.amount = amount
        self.known = KnownTriples(graph.triples, graph.num_entities, graph.num_relations)

    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        trainer.datamodule.draw = self.draw  # type: ignore[attr-defined]

    def draw(self, positives: np.ndarray, seed: int) -> Negatives:
        """Negatives for (rows, 3) positives. Take all randomness from `seed`, and resumed runs stay exact."""
        raise NotImplementedError

    def choose_slots(self, positives: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """(rows,) HEAD or TAIL."""
        return np.where(random.random(len(positives)) < self.head_probability(positives), HEAD, TAIL)

    def head_probability(self, positives: np.ndarray) -> np.ndarray | float:
        return 0.5


def per_positive(ids: np.ndarray, slots: np.ndarray) -> Negatives:
    """Wrap (rows, n) drawn entities, leaving out of the loss the rows that have no negative left."""
    valid = ids != NONE_LEFT
    if valid.all():
        return Negatives(torch.from_numpy(ids), torch.from_numpy(slots))
    return Negatives(torch.from_numpy(ids * valid), torch.from_numpy(slots), torch.from_numpy(valid))

"""What a negative sampler is."""

from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch
from pytorch_lightning import Callback, LightningModule, Trainer

from kgbench.graph.corrupt import NONE_LEFT, unknown_among
from kgbench.graph.known import IdSets, KnownTriples
from kgbench.graph.rules import likely_true
from kgbench.graph.triples import HEAD, TAIL, Graph, replace_slot
from kgbench.nn.batch import Batch, Negatives
from kgbench.nn.network import Network


class Wanted(NamedTuple):
    """What a stage wants of its negatives."""

    each: int  # how many per positive
    shared: int | None = None  # per batch instead, if the sampler can share them
    loops: bool = True  # whether (e, r, e) may be one
    likely_true: float | None = None  # none may follow from a training rule of this confidence

    @property
    def spares_more(self) -> bool:
        """Than training triples. Even a sampler that is set to spare none must then use `excluded`."""
        return not self.loops or self.likely_true is not None


class NegativeSampler(Callback):
    """Corrupts one slot of each positive. It is given training triples only; a subclass needs only `draw`."""

    replaces_relations: ClassVar[bool] = False  # and not entities
    needs_labels: ClassVar[bool] = False  # the module must give its confidence in each negative
    reads_network: ClassVar[bool] = False  # so it cannot draw in a loader's worker, which has an old copy

    def __init__(self, graph: Graph, wanted: Wanted) -> None:
        self.graph = graph
        self.wanted = wanted
        self._given_slots: np.ndarray | None = None
        self._given_answers: IdSets | None = None
        self.known = graph.known
        if wanted.likely_true is not None:
            spared = np.concatenate([graph.triples, likely_true(graph, wanted.likely_true)])
            self.known = KnownTriples(spared, graph.num_entities, graph.num_relations)

    @classmethod
    def count(cls, graph: Graph, each: int, shared: int | None) -> tuple[int, bool]:
        """At the least, how many negatives a positive gets; and whether the batch may share them."""
        return (each, False) if shared is None else (min(each, shared, graph.num_entities), True)

    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        network: Any = pl_module.network
        self.attach(network)
        network.train(pl_module.training)  # asking it for embeddings leaves it in evaluation mode

    def attach(self, network: Network) -> None:
        """Meet the network that is being trained. A sampler may ask it for `vectors`, and for scores by `judge`."""
        self.network = network

    @torch.no_grad()
    def judge(self, positives: np.ndarray, negatives: Negatives) -> np.ndarray:
        """(rows, n): what the network scores these negatives now, without dropout."""
        device, was_training = next(self.network.parameters()).device, self.network.training
        batch = Batch(torch.from_numpy(positives), negatives).sent_to(device)
        scores = self.network.eval().judge(batch)
        self.network.train(was_training)
        return scores

    def excluded(self, positives: np.ndarray, slots: np.ndarray) -> IdSets:
        """For each positive, the entities that must not replace its slot."""
        answers = self.known.answers(positives, slots)
        return answers if self.wanted.loops else answers.including(positives[np.arange(len(slots)), 2 - slots])

    def own_answers(self, positives: np.ndarray, slots: np.ndarray) -> IdSets:
        """The least that must be left out of negatives that a batch shares. `LogQ.answers` is of these ids."""
        if self._given_answers is not None:
            return self._given_answers
        rows = np.arange(len(positives))
        return IdSets(positives[rows, slots], rows, rows + 1)

    def loops(self, positives: np.ndarray, slots: np.ndarray) -> np.ndarray:
        """(rows,) the entity that stays, the wrong answer that many scorers like best; NONE_LEFT where it is right."""
        anchors = positives[np.arange(len(positives)), 2 - slots]
        return np.where(self.known.contains(replace_slot(positives, slots, anchors)), NONE_LEFT, anchors)

    def draw(self, positives: np.ndarray, seed: int) -> Negatives:
        """Negatives for (rows, 3) positives. Take all randomness from `seed`, and resumed runs stay exact."""
        raise NotImplementedError

    def draw_in(
        self, slots: np.ndarray | None, positives: np.ndarray, seed: int, answers: IdSets | None = None
    ) -> Negatives:
        """`draw`, with `choose_slots` giving these slots and `own_answers` these answers, if any."""
        self._given_slots, self._given_answers = slots, answers
        return self.draw(positives, seed)

    def choose_slots(self, positives: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """(rows,) HEAD or TAIL."""
        if self._given_slots is not None:
            return self._given_slots
        return np.where(random.random(len(positives)) < self.head_probability(positives), HEAD, TAIL)

    def head_probability(self, positives: np.ndarray) -> np.ndarray | float:
        return 0.5


class ForModule(NegativeSampler):
    """The first base of a sampler that takes its graph and its defaults from the module, when training starts.

    Args:
        n: Negatives per positive, or per batch where the module shares them across it.
        settings: The other keys under `negatives`, such as `share=False` or `likely_true=0.9`.
    """

    name: ClassVar[str]  # of its file in conf/negatives/

    def __init__(self, n: int | None = None, **settings: Any) -> None:
        self.given = settings if n is None else {"n": n, **settings}
        self._served: LightningModule | None = None

    def setup(self, trainer: Trainer, pl_module: Any, stage: str) -> None:
        if pl_module is not self._served:  # a second `fit` of one module goes on with the sampler's state
            wanted, settings = pl_module.sampler_settings(self.name, self.given)
            super().__init__(pl_module.dataset.graph, wanted, **settings)
            self._served = pl_module
        super().setup(trainer, pl_module, stage)


def shared_by_batch(ids: np.ndarray, slots: np.ndarray, spared: IdSets) -> Negatives:
    """Wrap (n,) ids for all rows, in any order, leaving out of a row's loss those in its `spared` set."""
    return Negatives(torch.from_numpy(ids[None]), torch.from_numpy(slots), torch.from_numpy(unknown_among(spared, ids)))


def per_positive(ids: np.ndarray, slots: np.ndarray) -> Negatives:
    """Wrap (rows, n) drawn entities, leaving out of the loss the rows that have no negative left."""
    valid = ids != NONE_LEFT
    if valid.all():
        return Negatives(torch.from_numpy(ids), torch.from_numpy(slots))
    return Negatives(torch.from_numpy(ids * valid), torch.from_numpy(slots), torch.from_numpy(valid))

"""A split as Lightning's validation and test loops go through it: ranks batch by batch, then the protocol."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from kgbench.evaluation.metrics import RankingMetrics
from kgbench.evaluation.protocol import Protocol
from kgbench.evaluation.ranker import Ranks, prefixed
from kgbench.graph.triples import HEAD, TAIL
from kgbench.kernels.transfer import host
from kgbench.nn.network import Predictor
from kgbench.nn.tensor_predictor import scores_to_rank
from kgbench.nn.weights import Weights

_BETWEEN_EPOCHS = ("mrr", "mr", "hits@1", "hits@3", "hits@10")


@contextmanager
def scoring(device: torch.device) -> Iterator[None]:
    """In fp32, since coarser scores would tie. Outside inference mode, since networks keep tensors for training."""
    with torch.inference_mode(False), torch.no_grad(), torch.autocast(device.type, enabled=False):
        yield


class SplitSteps:
    """With `ranks_entities`, each batch is ranked among all entities, and the protocol does not rank it again."""

    def __init__(
        self, protocol: Protocol, weights: Weights, split: str, triples: np.ndarray, ranks_entities: bool
    ) -> None:
        self.protocol, self.weights, self.split, self.triples = protocol, weights, split, triples
        self.world, self.device = protocol.world(split), torch.device(weights.device)
        self.metrics = RankingMetrics(self.world.known).to(self.device) if ranks_entities else None

    @cached_property
    def predictor(self) -> Predictor:
        """Not before the first step, in which DDP gives every process the same buffers."""
        return self.weights.network(self.world.graph).predictor(2 * len(self.triples))

    def step(self, triples: Tensor) -> None:
        if self.metrics is None:
            return
        with scoring(self.device):
            queries, nothing = host(triples).astype(np.int64), np.empty((0, self.world.num_entities), np.float32)
            for slot in (HEAD, TAIL):
                scores = scores_to_rank(self.predictor)(queries, slot) if len(queries) else nothing
                self.metrics.update(torch.as_tensor(scores), triples, slot)

    def score(self, triples: Tensor) -> Tensor:
        with scoring(self.device):
            return torch.from_numpy(self.predictor.score(host(triples).astype(np.int64)))

    def validate(self, with_protocol: bool) -> tuple[dict[str, float], dict[str, float]]:
        """Between epochs: the metrics of the steps, and those that the protocol chooses checkpoints by."""
        _, ranks, stepped = self._ranked(self.protocol.selection_prefix)
        stepped = {
            key: value
            for key, value in stepped.items()
            if key.removeprefix(f"{self.protocol.selection_prefix}/") in _BETWEEN_EPOCHS
        }
        if not with_protocol:
            return stepped, {}
        with scoring(self.device), self.protocol.reusing(ranks):
            return stepped, self.protocol.validate(self.weights.network(self.world.graph))

    def measure(self) -> dict[str, float]:
        """The numbers of results.json. If the steps saw other triples than the split's, their ranks alone."""
        seen, ranks, stepped = self._ranked(self.protocol.prefix(self.split))
        if not np.array_equal(seen, self.triples):
            return stepped
        with scoring(self.device), self.protocol.reusing(ranks):
            results = self.protocol.measure(self.weights, self.split).results
        return stepped | {key: value for key, value in results.items() if not isinstance(value, str)}

    def _ranked(self, prefix: str) -> tuple[np.ndarray, Ranks | None, dict[str, float]]:
        if self.metrics is None:
            return self.triples, None, {}
        scores = {key: float(value) for key, value in self.metrics.compute().items()}
        return *self.metrics.ranked_both_ways(), prefixed(prefix, scores)

"""trainer.max_time: how one limit for the whole command is shared among training, evaluation and the outputs."""

import time
from collections.abc import Sequence
from typing import Any

from kgbench.config.settings import RERANK, Settings
from kgbench.evaluation.protocol import Protocol
from kgbench.nn.weights import Weights

_EVALUATION_SHARE = 1 / 3  # of the limit; an evaluation that needs more takes a subset of the rows
_SHORT_EVALUATION = 3.0  # seconds that it always gets
_FEWEST_ROWS = 20
_LEAST_TRAINING_SHARE = 0.2  # even if starting and reading have used up the limit
_OUTPUT_SECONDS, _OUTPUT_SHARE = 3.0, 0.02  # for checkpoints, tables, plots and the summary
_STORED_PER_SECOND = 1e6  # facts, in the arrays that answer queries
_ROOM_FOR_RERANKING = 15.0  # seconds
# With `rerank`, the shares of the time then left for the stages before, for that stage, and for evaluating.
_BEFORE_RERANKING, _RERANKING, _AFTER_RERANKING = 0.3, 0.45, 0.35
_MARGIN = 1.2  # on an estimate


class Budget:
    """It times the evaluation of a few rows first, so that training leaves enough for all of them, or for a subset."""

    def __init__(
        self, limit: float, started: float, settings: Settings, protocol: Protocol, splits: Sequence[str], device: Any
    ) -> None:
        outputs = _OUTPUT_SECONDS + _OUTPUT_SHARE * limit + len(protocol.dataset.train) / _STORED_PER_SECOND
        self.limit, self.deadline = limit, started + limit - outputs
        self.whole, self.splits, self.selection_rows = protocol, splits, len(protocol.selection_rows)
        self.sizes = [len(protocol.world(split).split(split)) for split in splits]
        self.timed = splits[-1] if self.sizes[-1] else splits[0]
        self.paces = {
            name: _pace(protocol, Weights(stage.network, {}, device), self.timed)
            for name, stage in settings.stages.items()
        }
        evaluation, now = self._share_out(max(_SHORT_EVALUATION, _EVALUATION_SHARE * limit)), time.perf_counter()
        self.training_ends = max(self.deadline - evaluation, now + _LEAST_TRAINING_SHARE * limit)
        if settings.rerank and self.deadline - now > _ROOM_FOR_RERANKING:
            self.training_ends = min(self.training_ends, now + _BEFORE_RERANKING * (self.deadline - now))

    def _share_out(self, allowed: float) -> float:
        """Choose the rows to evaluate in about that many seconds, and give the time that they will take."""
        fixed, per_row = (_MARGIN * sum(pace[column] for pace in self.paces.values()) for column in (0, 1))
        self.protocol, sizes, count = self.whole, self.sizes, len(self.splits)
        if per_row * sum(sizes) > max(allowed - fixed * count, _SHORT_EVALUATION):
            rows = max(_FEWEST_ROWS, int(max(allowed / count - fixed, 1) / per_row))
            self.protocol, sizes = self.whole.with_rows(rows), [min(size, rows) for size in sizes]
        return fixed * count + per_row * sum(sizes)

    def reranking_ends(self) -> float:
        now = time.perf_counter()
        return now + _RERANKING * (self.deadline - now)

    def plan_evaluation(self, reranked: Weights) -> None:
        """The last stage cannot be timed before it is fitted."""
        self.paces[RERANK] = _pace(self.whole, reranked, self.timed)
        self._share_out(_AFTER_RERANKING * (self.deadline - time.perf_counter()))

    def validation_seconds(self, stage: str) -> float:
        """At the most: validating measures less than evaluating does."""
        fixed, per_row = self.paces[stage]
        return fixed + per_row * self.selection_rows


def _pace(protocol: Protocol, weights: Weights, split: str) -> tuple[float, float]:
    """The seconds that measuring a split takes in any case, and for each row. Untrained weights take as long."""
    graph = protocol.world(split).graph
    weights.built = {graph: weights.network(graph)}

    def seconds(rows: int) -> float:
        started = time.perf_counter()
        protocol.with_rows(rows).measure(weights, split)
        return time.perf_counter() - started

    rows, size = 2, len(protocol.world(split).split(split))
    seconds(rows)  # which builds the indexes and loads the kernels
    fixed = last = seconds(rows)
    while rows < size and last < 1.5 * fixed + 0.15:  # until the rows' own time stands clear of the noise
        last = seconds(rows := min(size, 6 * rows))
    return fixed, max(0, last - fixed) / max(1, rows - 2)

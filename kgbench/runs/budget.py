"""trainer.max_time: how one limit for the whole command is shared among training, evaluation and the outputs."""

import copy
import time
from collections.abc import Sequence
from typing import Any

from kgbench.config.settings import Settings
from kgbench.evaluation.protocol import Protocol
from kgbench.nn.weights import Weights

_EVALUATION_SHARE = 1 / 3  # of the limit; an evaluation that needs more takes a subset of the rows
_SHORT_EVALUATION = 3.0  # seconds that it always gets
_FEWEST_ROWS = 20
_LEAST_TRAINING_SHARE = 0.2  # even if starting and reading have used up the limit
_OUTPUT_SECONDS, _OUTPUT_SHARE = 3.0, 0.02  # for checkpoints, tables, plots and the summary
_MARGIN = 1.2  # on an estimate


class Budget:
    """It times the evaluation of a few rows first, so that training leaves enough for all of them, or for a subset."""

    def __init__(
        self, limit: float, started: float, settings: Settings, protocol: Protocol, splits: Sequence[str], device: Any
    ) -> None:
        self.limit, self.deadline = limit, started + limit - _OUTPUT_SECONDS - _OUTPUT_SHARE * limit
        sizes = [len(protocol.world(split).split(split)) for split in splits]
        timed = splits[-1] if sizes[-1] else splits[0]
        self.paces = {
            name: _pace(protocol, Weights(stage.network, {}, device), timed) for name, stage in settings.stages.items()
        }
        fixed, per_row = (_MARGIN * sum(column) for column in zip(*self.paces.values(), strict=True))
        allowed = max(_SHORT_EVALUATION, _EVALUATION_SHARE * limit)
        self.selection_rows, self.protocol = len(protocol.selection_rows), protocol
        if per_row * sum(sizes) > max(allowed - fixed * len(splits), _SHORT_EVALUATION):
            rows = max(_FEWEST_ROWS, int(max(allowed / len(splits) - fixed, 1) / per_row))
            self.protocol, sizes = _with_rows(protocol, rows), [min(size, rows) for size in sizes]
        evaluation = fixed * len(splits) + per_row * sum(sizes)
        self.training_ends = max(self.deadline - evaluation, time.perf_counter() + _LEAST_TRAINING_SHARE * limit)

    def validation_seconds(self, stage: str) -> float:
        """At the most: validating measures less than evaluating does."""
        fixed, per_row = self.paces[stage]
        return fixed + per_row * self.selection_rows


def _with_rows(protocol: Protocol, rows: int) -> Protocol:
    limited = copy.copy(protocol)
    limited.limits = protocol.limits._replace(max_rows=rows)
    return limited


def _pace(protocol: Protocol, weights: Weights, split: str) -> tuple[float, float]:
    """The seconds that measuring a split takes in any case, and for each row. Untrained weights take as long."""
    graph = protocol.world(split).graph
    weights.built = {graph: weights.network(graph)}

    def seconds(rows: int) -> float:
        started = time.perf_counter()
        _with_rows(protocol, rows).measure(weights, split)
        return time.perf_counter() - started

    rows, size = 2, len(protocol.world(split).split(split))
    seconds(rows)  # which builds the indexes and loads the kernels
    fixed = last = seconds(rows)
    while rows < size and last < 1.5 * fixed + 0.15:  # until the rows' own time stands clear of the noise
        last = seconds(rows := min(size, 6 * rows))
    return fixed, max(0, last - fixed) / max(1, rows - 2)

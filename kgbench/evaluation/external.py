"""Evaluating anyone's model by the project's own protocol."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch

from kgbench.data.dataset import Dataset
from kgbench.errors import InputError
from kgbench.evaluation.protocol import Limits
from kgbench.evaluation.ranking import Ranking
from kgbench.graph.chunks import chunks

ScoreFunction = Callable[[torch.Tensor, torch.Tensor, torch.Tensor], Any]
_BYTES_PER_SCORE = 1024  # a plain scorer holds a few hundred floats for each score that it computes


def evaluate_scorer(score: ScoreFunction, dataset: Dataset, test: bool, memory_mb: float) -> dict[str, Any]:
    """`score` gets id tensors shaped (queries, 1) and (1, candidates), or all (rows,), within the memory budget."""

    def call(*columns: np.ndarray) -> np.ndarray:
        shape = np.broadcast_shapes(*(column.shape for column in columns))
        with torch.no_grad():
            scores = score(*map(torch.tensor, columns))
        # Double precision holds any dtype's values, so scores that differ are never rounded into a tie.
        scores = torch.as_tensor(scores, dtype=torch.float64, device="cpu").detach()
        try:
            if 0 < scores.ndim < len(shape):  # (candidates,) and (queries,) cannot be told apart
                raise ValueError
            return np.broadcast_to(scores.numpy(), shape)
        except ValueError:
            given = ", ".join(str(column.shape) for column in columns)
            raise InputError(
                f"score() returned shape {tuple(scores.shape)} for ids of shapes {given}. "
                f"It must broadcast them, and return shape {shape}."
            ) from None

    def score_all(queries: np.ndarray, slot: int) -> np.ndarray:
        scores = np.empty((len(queries), dataset.num_entities))
        for rows in chunks(np.arange(len(queries)), dataset.num_entities, memory_mb, _BYTES_PER_SCORE):
            for part in chunks(np.arange(dataset.num_entities), 1, memory_mb, _BYTES_PER_SCORE):
                ids = (part[None] if column == slot else queries[rows, column, None] for column in range(3))
                scores[rows[0] : rows[-1] + 1, part[0] : part[-1] + 1] = call(*ids)
        return scores

    def score_triples(triples: np.ndarray) -> np.ndarray:
        scores = np.empty(len(triples))
        for rows in chunks(np.arange(len(triples)), 1, memory_mb, _BYTES_PER_SCORE):
            scores[rows] = call(*triples[rows].T)
        return scores

    if not memory_mb > 0:
        raise InputError(f"memory_mb must be above 0, not {memory_mb!r}.")
    predictor: Any = SimpleNamespace(score=score_triples, score_all=score_all)
    protocol = Ranking(dataset, Limits(memory_mb))
    results: dict[str, Any] = {"data/name": dataset.name, "data/sha256": dataset.sha256}
    for split in ("valid", "test") if test else ("valid",):
        results |= protocol.report(protocol.rank(score_all, split), predictor, split).results
        results |= protocol.untested(split)
    return results

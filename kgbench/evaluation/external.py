"""Evaluating anyone's model by the project's own protocol."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from kgbench.data.dataset import Dataset
from kgbench.errors import InputError
from kgbench.evaluation.protocol import Protocol
from kgbench.evaluation.ranker import chunks

ScoreFunction = Callable[[torch.Tensor, torch.Tensor, torch.Tensor], Any]
_BYTES_PER_SCORE = 1024  # a plain scorer holds a few hundred floats for each score that it computes


def evaluate_scorer(score: ScoreFunction, dataset: Dataset, test: bool, memory_mb: float) -> dict[str, Any]:
    """`score` gets id tensors shaped (queries, 1) and (1, candidates), or all (rows,), within the memory budget."""

    def call(*columns: np.ndarray) -> np.ndarray:
        shape = np.broadcast_shapes(*(column.shape for column in columns))
        with torch.no_grad():
            scores = torch.as_tensor(score(*map(torch.tensor, columns))).detach().cpu()
        # Never narrower than given: rounding to fp32 would tie scores that differ.
        scores = scores.float() if scores.is_floating_point() and scores.itemsize <= 4 else scores.double()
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
        everyone = np.arange(dataset.num_entities)

        def block(rows: np.ndarray, candidates: np.ndarray) -> np.ndarray:
            return call(*(candidates[None] if column == slot else rows[:, column, None] for column in range(3)))

        parts = list(chunks(everyone, 1, memory_mb, _BYTES_PER_SCORE))
        row_chunks = chunks(queries, len(everyone), memory_mb, _BYTES_PER_SCORE)
        return np.block([[block(rows, part) for part in parts] for rows in row_chunks])

    def score_triples(triples: np.ndarray) -> np.ndarray:
        return np.concatenate([call(*rows.T) for rows in chunks(triples, 1, memory_mb, _BYTES_PER_SCORE)])

    if not memory_mb > 0:
        raise InputError(f"memory_mb must be above 0, not {memory_mb!r}.")
    protocol = Protocol(dataset, memory_mb)
    results: dict[str, Any] = {"data/name": dataset.name, "data/sha256": dataset.sha256}
    for split in ("valid", "test") if test else ("valid",):
        results |= protocol.measure(protocol.rank(score_all, split), score_triples, split).results
    return results

"""A few scores of a run that used outside code. Code that no longer gives them does not fit the run's weights."""

import numpy as np
import torch

from kgbench.errors import InputError
from kgbench.files import read_json, write_json
from kgbench.graph.triples import HEAD, TAIL, Graph
from kgbench.runs.checkpoints import Checkpoint
from kgbench.runs.folder import BEST, RunFolder

_TRIPLES, _CANDIDATES = 8, 16
_TOLERANCE = 1e-3  # of the largest score: other processors round differently


def record_scores(folder: RunFolder, graph: Graph) -> None:
    scores = _scores(folder, graph)
    if _agree(scores, _scores(folder, graph, seed=1)):  # or the network is random, and nothing could be told
        write_json(folder.plugin_scores, scores.tolist())


def check_scores(folder: RunFolder, graph: Graph) -> None:
    if folder.plugin_scores.exists() and not _agree(np.array(read_json(folder.plugin_scores)), _scores(folder, graph)):
        raise InputError(
            f"The plugin's code has changed since {folder.path} was trained, and scores its weights differently. "
            "Name the version that trained it with --plugin, or train again."
        )


def _scores(folder: RunFolder, graph: Graph, seed: int = 0) -> np.ndarray:
    triples = graph.triples[:: max(1, len(graph.triples) // _TRIPLES)][:_TRIPLES]
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        predictor = Checkpoint(folder.path / BEST).network(graph).predictor(1)
        ranked = (predictor.score_all(triples[:1], slot)[0, :_CANDIDATES] for slot in (HEAD, TAIL))
        return np.concatenate([predictor.score(triples), *ranked])


def _agree(stored: np.ndarray, scores: np.ndarray) -> bool:
    return stored.shape == scores.shape and np.allclose(stored, scores, 0, _TOLERANCE * np.abs(stored).max())

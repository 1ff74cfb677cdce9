"""The ranker's counts for scores that are on a device, from which only the counts then travel."""

import numpy as np
import torch
from torch import Tensor

from kgbench.graph.csr import expand_spans
from kgbench.graph.known import IdSets
from kgbench.kernels.transfer import send


def count(scores: Tensor, answers: np.ndarray, known: IdSets) -> tuple[np.ndarray, bool]:
    """(4, queries): the fields of `Ranks`; and whether all of the (queries, candidates) scores are finite."""
    rows, places = expand_spans(known.starts, known.stops)
    is_other = known.ids[places] != answers[rows]
    of_query, others = send(np.stack([rows[is_other], known.ids[places[is_other]]]), scores.device)
    own = scores.gather(1, send(answers[:, None], scores.device))

    def compare(rivals: Tensor, answer: Tensor) -> Tensor:
        return torch.stack([rivals > answer, rivals == answer])

    raw = compare(scores, own).sum(2, dtype=torch.int32)
    raw[1] -= 1  # the answer ties with itself
    filtered = raw.index_add(1, of_query, -compare(scores[of_query, others], own[of_query, 0]).int())
    counts = torch.cat([filtered, raw, scores.isfinite().all(1).int()[None]]).cpu().numpy()
    return counts[:-1].astype(np.int64), bool(counts[-1].all())

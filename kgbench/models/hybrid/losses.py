"""What the trees minimise: one loss to order a query's candidates, and one to give a candidate its probability."""

from typing import NamedTuple

import numpy as np
from scipy import special

from kgbench.graph.csr import run_starts
from kgbench.jit import kernel


class SoftmaxLoss:
    """Each answer against those candidates of its query that are no answers, as filtered ranking has it."""

    def __init__(self, queries: np.ndarray, is_answer: np.ndarray) -> None:
        """Both are (rows,), with each query's rows together."""
        self.queries, self.is_answer = queries, is_answer
        self.starts = np.append(np.flatnonzero(run_starts(queries)), len(queries))

    def __call__(self, scores: np.ndarray) -> float:
        return _softmax(scores, self.is_answer, self.starts)[0] / max(1, self.is_answer.sum())

    def slopes(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return _softmax(scores, self.is_answer, self.starts)[1:]

    def of(self, is_kept: np.ndarray) -> "SoftmaxLoss":
        return SoftmaxLoss(self.queries[is_kept], self.is_answer[is_kept])

    def reciprocal_ranks(self, scores: np.ndarray) -> np.ndarray:
        """(answers,) among the candidates alone, to choose between ways of scoring them."""
        return 1 / _ranks(scores, self.is_answer, self.starts)


class HeldOutLoss(NamedTuple):
    """A candidate is true with probability sigmoid(score). A true one is labelled with probability `labelled_share`,
    and the rest are unlabelled, not false (Elkan and Noto 2008)."""

    is_labelled: np.ndarray  # (rows,)
    weights: np.ndarray  # (rows,) how many candidates each stands for
    labelled_share: np.ndarray  # (rows,)

    def __call__(self, scores: np.ndarray) -> float:
        chance = np.clip(self.labelled_share * special.expit(scores), 1e-12, 1 - 1e-12)
        return float(-self.weights @ np.log(np.where(self.is_labelled, chance, 1 - chance)) / self.weights.sum())

    def slopes(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """With the expected Hessian, which is never negative."""
        true = special.expit(scores)
        chance = self.labelled_share * true
        factor = self.weights * (1 - true) / np.maximum(1 - chance, 1e-9)
        return factor * (chance - self.is_labelled), factor * chance * (1 - true)

    def of(self, is_kept: np.ndarray) -> "HeldOutLoss":
        return HeldOutLoss(self.is_labelled[is_kept], self.weights[is_kept], self.labelled_share[is_kept])


@kernel(nogil=True, fastmath=True)
def _softmax(scores: np.ndarray, is_answer: np.ndarray, starts: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
    loss, gradient, hessian = 0.0, np.empty(len(scores), np.float32), np.empty(len(scores), np.float32)
    for query in range(len(starts) - 1):
        start, stop = starts[query], starts[query + 1]
        highest, rivals, pull, squares = scores[start:stop].max(), 0.0, 0.0, 0.0
        for row in range(start, stop):
            gradient[row] = np.exp(np.float32(max(scores[row] - highest, -40)))
            rivals += 0 if is_answer[row] else gradient[row]
        for row in range(start, stop):
            if is_answer[row]:
                total = rivals + gradient[row]
                share, pull, squares = gradient[row] / total, pull + 1 / total, squares + 1 / total**2
                loss, gradient[row], hessian[row] = loss - np.log(share), share - 1, share * (1 - share)
        for row in range(start, stop):
            if not is_answer[row]:
                own = np.float64(gradient[row])
                gradient[row], hessian[row] = own * pull, max(own * pull - own * own * squares, 1e-6)
    return loss, gradient, hessian


@kernel()
def _ranks(scores: np.ndarray, is_answer: np.ndarray, starts: np.ndarray) -> np.ndarray:
    ranks, count = np.ones(is_answer.sum()), 0
    for query in range(len(starts) - 1):
        for row in range(starts[query], starts[query + 1]):
            if is_answer[row]:
                for other in range(starts[query], starts[query + 1]):
                    if not is_answer[other]:
                        ranks[count] += (scores[other] > scores[row]) + (scores[other] == scores[row]) / 2
                count += 1
    return ranks

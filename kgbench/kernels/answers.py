"""The answers' part of a softmax that has one row per query. Its plain definition is `query_softmax_loss`."""

import numpy as np

from kgbench.jit import kernel


@kernel(fastmath={"contract", "reassoc"})
def add_answers(
    vectors: np.ndarray,
    points: np.ndarray,
    indptr: np.ndarray,
    answers: np.ndarray,
    boosts: np.ndarray,
    anchors: np.ndarray,
    biases: np.ndarray,
    whole: np.ndarray,
    to_points: np.ndarray,
    to_vectors: np.ndarray,
    to_biases: np.ndarray,
) -> float:
    """The mean loss of all answers. An answer's logit is point · vector, plus the row's bias if it is the anchor.

    `boosts` (answers,) are 1 / q - 1. `whole` (rows,) comes as the log-sum-exp of each row's negatives, and leaves such
    that a negative's slope is exp(logit - whole) / answers. Gradients are added to the last three.
    """
    loss, one, share, width = 0.0, np.float32(1), np.float32(1 / len(answers)), points.shape[1]
    weights = np.empty(len(answers), np.float32)
    for row in range(len(points)):  # forward and backward together, while the answers' vectors are in the cache
        places, highest = range(indptr[row], indptr[row + 1]), whole[row]
        for place in places:
            answer, logit = answers[place], np.float32(0)
            for i in range(width):
                logit += points[row, i] * vectors[answer, i]
            weights[place] = logit = logit + biases[row] * np.float32(answer == anchors[row])
            highest, loss = max(highest, logit), loss - logit
        total, inverses = np.exp(whole[row] - highest), np.float32(0)
        for place in places:
            weights[place] = np.exp(max(weights[place] - highest, np.float32(-40)))
            total += weights[place]
        for place in places:
            own_total = total + boosts[place] * weights[place]
            loss += highest + np.log(own_total / (one + boosts[place]))
            inverses += one / own_total
        whole[row] = highest - np.log(inverses)
        for place in places:
            answer = answers[place]
            slope = share * (weights[place] * inverses - total / (total + boosts[place] * weights[place]))
            for i in range(width):
                to_points[row, i] += slope * vectors[answer, i]
            for i in range(width):
                to_vectors[answer, i] += slope * points[row, i]
            to_biases[row] += slope * np.float32(answer == anchors[row])
    return loss / len(answers)

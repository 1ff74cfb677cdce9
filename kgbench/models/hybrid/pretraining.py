"""Fitting the perceptron and the rules' trees, on folds of the training facts."""

import time
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import sparse

from kgbench.data.dataset import Dataset
from kgbench.graph.rules import Rules
from kgbench.graph.triples import Graph
from kgbench.models.hybrid import lessons
from kgbench.models.hybrid.describing import SHORTLIST, Described, Describer
from kgbench.models.hybrid.effort import FEWEST_ANSWERS, Effort
from kgbench.models.hybrid.lessons import Lessons
from kgbench.models.hybrid.perceptron import Inputs
from kgbench.models.hybrid.perceptron_training import fit_perceptron
from kgbench.models.hybrid.scoring import Scorer, places_by, rule_of_thumb
from kgbench.models.hybrid.trees import Forests, grow


def fit_on_folds(
    dataset: Dataset,
    describer_of: Callable[[Graph], Describer],
    twins: list[Rules],
    effort: Effort,
    random: np.random.Generator,
) -> tuple[Scorer, int]:
    """With the number of answers that it learned from. `describer_of` counts its rules on the graph that it gets."""
    parts, roles, left = list[Lessons](), list[sparse.csr_array](), effort.fold_queries
    for graph, hidden in lessons.hidden_folds(dataset, effort.deals, effort.seed):
        if parts and (left < effort.fold_queries / 10 or time.perf_counter() > effort.by(0.25)):
            break
        queries = random.permutation(lessons.queries_of(hidden))[: max(left, 200)]
        describer, answers, columns = describer_of(graph), dataset.index(hidden), partial(_columns, len(roles))
        for _, described in lessons.in_time(describer, queries, effort.by(0.3)):
            parts.append(lessons.lessons_from(described, answers, graph, twins, columns))
        roles.append(describer.evidence.roles.log_counts)
        left -= len(queries)
        del describer  # before the next is built, or the perceptron's tables
    if (count := sum(part.loss.is_answer.sum() for part in parts)) < FEWEST_ANSWERS:
        return Scorer(None, Forests()), 0
    taught = Lessons.joined(parts)
    parts.clear()
    (table, start, folds), (anchors, steps, candidates), loss = taught.columns, taught.keys.T, taught.loss
    first = folds * dataset.num_entities  # each fold has its own rows of roles
    inputs = Inputs(table, loss.queries, steps, first + anchors, first + candidates, sparse.vstack(roles, "csr"))
    perceptron = fit_perceptron(inputs, loss.is_answer, effort.seed, effort.by(0.4))

    is_used = random.random(loss.queries[-1] + 1)[loss.queries] < effort.tree_answers / count
    places = places_by(perceptron.scores(inputs.of(is_used)), loss.queries[is_used])
    is_used[is_used] = loss.is_answer[is_used] | (places < SHORTLIST)
    stopping = taught.folds(lessons.FOLDS)[is_used]
    grown = grow(table[is_used], start[is_used], loss.of(is_used), stopping, effort.rule_trees(count))
    return Scorer(perceptron, grown.forests), count


def _columns(fold: int, described: Described) -> list[np.ndarray]:
    return [described.table, rule_of_thumb(described), np.full(len(described.table), fold)]

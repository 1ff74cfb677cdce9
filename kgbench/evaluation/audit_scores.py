"""The audit of a data set, with what two trivial models score on its test."""

from typing import Any

import numpy as np

from kgbench.data.audit import audit
from kgbench.data.dataset import Dataset
from kgbench.evaluation.baselines import frequency_scorer
from kgbench.evaluation.inverse_rule import inverse_rule_scorer
from kgbench.evaluation.ranker import rank_triples, summarise
from kgbench.graph.rules import Rules
from kgbench.graph.triples import RELATION

MAX_SCORES = 2**31  # queries x entities for each baseline; past it, a seeded subset of the test rows is ranked
RANKING_MEMORY_MB = 8  # small enough to stay in the processor's cache


def full_audit(dataset: Dataset) -> dict[str, Any]:
    return audit(dataset, _baselines)


def _baselines(dataset: Dataset, rules: Rules) -> dict[str, Any]:
    rows, suffix = dataset.test, ""
    if len(rows) > (affordable := max(1, MAX_SCORES // (2 * dataset.num_entities))):
        rows, suffix = np.random.default_rng(0).choice(rows, affordable, replace=False), "subset/"
    rows = rows[np.argsort(rows[:, RELATION], kind="stable")]  # queries of one relation share their frequencies
    graph, known = dataset.graph, dataset.known
    report: dict[str, Any] = {}
    for prefix, scorer in (("baseline", frequency_scorer(graph)), ("inverse_rule", inverse_rule_scorer(graph, rules))):
        ranks = rank_triples(scorer, rows, known, memory_mb=RANKING_MEMORY_MB).filtered
        report |= {f"{prefix}/{suffix}{metric}": value for metric, value in summarise(ranks).items()}
    return report

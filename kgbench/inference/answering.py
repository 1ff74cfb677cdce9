"""From queries by id to a table of answers by label."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import pandas as pd

from kgbench.graph.triples import HEAD, TAIL
from kgbench.inference.answers import Answers, answer
from kgbench.inference.explanations import explanations, reasons
from kgbench.inference.finder import Finder
from kgbench.inference.labels import OPEN
from kgbench.inference.probabilities import probabilities
from kgbench.inference.review import Review
from kgbench.nn.predicting import Predicting, Predictor

_MANY = 100  # queries, from which a predictor of their own may pay


class Answerer:
    """One network over one graph. `confident` builds the network that gives its confidences, if it is uncertain."""

    def __init__(
        self, network: Predicting, finder: Finder, review: Review, confident: Callable[[], Predicting]
    ) -> None:
        self.network, self.finder, self.review, self._build_confident = network, finder, review, confident
        self.labels, self.eligible, self.dataset = finder.labels, finder.eligible, finder.eligible.dataset

    @cached_property
    def predictor(self) -> Predictor:
        return self.network.predictor(1)

    @cached_property
    def confident(self) -> Predicting:
        return self._build_confident()

    def answer(
        self,
        queries: np.ndarray,
        top: int | None,
        known: bool,
        explain: bool,
        type: str | None = None,
        plain: bool = False,
    ) -> pd.DataFrame:
        """For (rows, 3) queries with OPEN in at most one slot. `plain` leaves out the probabilities."""
        wanted = self.finder.find_type(type, queries)
        predictor = self.predictor if len(queries) < _MANY else self.network.predictor(len(queries))
        whole = np.flatnonzero((queries != OPEN).all(1))
        parts = [Answers(queries[whole], predictor.score(queries[whole]), whole)]
        without = None if known else self.dataset.known
        # The whole list is the one that evaluation ranks, from which its scores can be checked.
        eligible = (self.eligible.as_ranked() if known and top is None else self.eligible).of_type(wanted)
        eligible = eligible.without(self.review.rejected)
        for slot in np.flatnonzero((queries == OPEN).any(0)).tolist():
            rows = np.flatnonzero(queries[:, slot] == OPEN)
            part = answer(predictor, np.maximum(queries[rows], 0), slot, top, eligible, without)
            parts.append(part._replace(queries=rows[part.queries]))
        triples, scores, rows = map(np.concatenate, zip(*parts, strict=True))
        order = np.argsort(rows, kind="stable")
        table = self.table(triples[order], scores[order], plain, query=rows[order] + 1)
        slots = np.where(queries[rows[order], HEAD] == OPEN, HEAD, TAIL)
        return self.explained(table, triples[order], slots) if explain else table

    def table(
        self, triples: np.ndarray, scores: np.ndarray, plain: bool = False, **columns: np.ndarray
    ) -> pd.DataFrame:
        if self.network.gives_probabilities and not plain and "probability" not in columns:
            columns = {"probability": probabilities(self.predictor, self.eligible, triples)} | columns
        sure = {"confidence": self.confident.confidences(triples)} if self.network.uncertain else {}
        return self.labels.table(triples, score=scores, **sure, known=self.dataset.known.contains(triples), **columns)

    def explained(self, table: pd.DataFrame, triples: np.ndarray, slots: np.ndarray) -> pd.DataFrame:
        if self.network.has_reasons:
            return table.assign(reasons=reasons(self.network, self.labels, self.dataset, triples, slots))
        return table.join(explanations(self.network, self.labels, triples, slots))

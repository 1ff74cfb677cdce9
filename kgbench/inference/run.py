"""A finished run, ready to predict. It needs no Lightning."""

from __future__ import annotations

import os
from collections.abc import Iterable
from functools import cached_property
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from kgbench.checkpoints import load_network
from kgbench.data.dataset import Dataset
from kgbench.errors import InputError
from kgbench.files import user_path
from kgbench.folder import BEST, REFIT, RunFolder
from kgbench.graph.known import KnownTriples
from kgbench.graph.triples import TAIL
from kgbench.inference.answers import Answers, answer
from kgbench.inference.labels import OPEN, Labels
from kgbench.nn.network import Network, Predictor

if TYPE_CHECKING:
    from kgbench.inference.suggestions import Suggester


class Run:
    """What `kgbench.train` and `kgbench.load` return."""

    def __init__(self, folder: RunFolder) -> None:
        self.path: Path = folder.path
        self.results: dict[str, Any] = folder.read_results()
        self.dataset = Dataset.load(folder.data)
        # Read now, so that this object keeps its weights if the folder is trained on later.
        self._evaluated = load_network(folder.path / BEST, self.dataset.graph)
        self._refitted: Network | None = None
        if self.results["refit"]:
            self._refitted = load_network(folder.path / REFIT, self.dataset.all_for_training().graph)
        self.network: Network = self._refitted or self._evaluated

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r})"

    def predict(
        self,
        head: str | None = None,
        relation: str | None = None,
        tail: str | None = None,
        top: int | None = 10,
        known: bool = False,
    ) -> pd.DataFrame:
        """Facts with the given parts, best first: columns head, relation, tail, score and known.

        With two parts given, every candidate for the third is ranked by score. With fewer, the graph's most plausible
        new facts are ranked by an added `probability`, and `attrs` says how a trial on held-out facts went.
        `top=None` gives every candidate; `known=True` keeps in the facts that the data holds, in any split.
        """
        _check_top(top)
        ids = [
            OPEN if text is None else self.labels.of(slot).find(text)
            for slot, text in enumerate((head, relation, tail))
        ]
        if ids.count(OPEN) > 1:
            return self._suggest(ids, top, known)
        return self._answer(np.array([ids]), top, known).drop(columns="query")

    def predict_file(self, path: str | os.PathLike[str], top: int | None = 10, known: bool = False) -> pd.DataFrame:
        """Score a file's triples, and answer its rows with a `?` in one cell. The column `query` counts them from 1."""
        from kgbench.inference.queries import read_queries

        _check_top(top)
        return self._answer(read_queries(user_path(path), self.labels), top, known)

    def _answer(self, queries: np.ndarray, top: int | None, known: bool) -> pd.DataFrame:
        predictor = self._predictor if len(queries) < 100 else self.network.predictor(len(queries))
        whole = np.flatnonzero((queries != OPEN).all(1))
        parts = [Answers(queries[whole], predictor.score(queries[whole]), whole)]
        for slot in np.flatnonzero((queries == OPEN).any(0)).tolist():
            rows = np.flatnonzero(queries[:, slot] == OPEN)
            part = answer(predictor, np.maximum(queries[rows], 0), slot, top, self._known, known)
            parts.append(part._replace(queries=rows[part.queries]))
        triples, scores, rows = map(np.concatenate, zip(*parts, strict=True))
        order = np.argsort(rows, kind="stable")
        return self._table(triples[order], scores[order], query=rows[order] + 1)

    def score(self, triples: Iterable[Any] | pd.DataFrame) -> np.ndarray:
        """One score per (head, relation, tail) of labels; higher is more plausible."""
        if isinstance(triples, pd.DataFrame):
            from kgbench.inference.queries import frame_rows

            triples = frame_rows(triples)
        return self._predictor.score(self.labels.ids(triples))

    def export(self, out: str | os.PathLike[str], overwrite: bool = False) -> None:
        """Write the vectors and their labels as Parquet, as NumPy, and for the TensorBoard projector."""
        from kgbench.inference.export import export_vectors

        export_vectors(self.network.vectors(), self.labels, user_path(out), overwrite)

    def examples(self, split: str, count: int = 5) -> pd.DataFrame:
        """The best tail outside training for a few random held-out queries, from the model that did not see them."""
        facts = self.dataset.split(split)
        queries = facts[np.random.default_rng(0).choice(len(facts), min(count, len(facts)), replace=False)]
        training = self.dataset.index(self.dataset.train)
        best = answer(self._evaluated.predictor(len(queries)), queries, TAIL, 1, training, keep_known=False)
        return self._table(best.triples, best.scores).rename(columns={"known": "held-out fact"})

    @cached_property
    def labels(self) -> Labels:
        return Labels(self.dataset)

    @cached_property
    def _known(self) -> KnownTriples:
        return self.dataset.index(self.dataset.all_triples())

    @cached_property
    def _predictor(self) -> Predictor:
        return self.network.predictor(1)

    @cached_property
    def _suggester(self) -> Suggester:
        from kgbench.inference.suggestions import Suggester

        return Suggester(self.dataset, self._evaluated, self._refitted)

    def _suggest(self, ids: list[int], top: int | None, known: bool) -> pd.DataFrame:
        from kgbench.inference.candidates import matches

        head, relation, tail = (None if value == OPEN else value for value in ids)
        found = self._suggester.suggest((head, relation, tail), top)
        table = self._table(found.triples, found.scores, probability=found.probabilities)
        if known:
            facts = np.unique(self._known.triples[matches(self._known.triples, (head, relation, tail))], axis=0)
            scores = self._predictor.score(facts)
            best = np.argsort(-scores, kind="stable")[:top]
            supplied = self._table(facts[best], scores[best], probability=np.ones(len(best)))
            table = pd.concat([supplied, table], ignore_index=True)[:top]
        table.attrs = {"checked": found.checked, "in_validation": found.in_validation, "in_test": found.in_test}
        return table

    def _table(self, triples: np.ndarray, scores: np.ndarray, **columns: np.ndarray) -> pd.DataFrame:
        return self.labels.table(triples, score=scores, known=self._known.contains(triples), **columns)


def _check_top(top: int | None) -> None:
    if top is not None and not (isinstance(top, Integral) and top > 0):
        raise InputError(f"top must be a whole number above 0, or None for all, not {top!r}.")

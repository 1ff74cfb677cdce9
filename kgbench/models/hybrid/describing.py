"""Queries to tables of features: the graph's evidence, then that of the embeddings, if there are any."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from kgbench.graph.chunks import chunks, roomy_mb
from kgbench.models.hybrid.embeddings import Embeddings
from kgbench.models.hybrid.evidence import Evidence, Features, Gathered, Proposals
from kgbench.models.hybrid.perceptron import Inputs, Perceptron
from kgbench.models.hybrid.votes import NOBODY, Votes
from kgbench.threads import in_threads

_BESIDE_EMBEDDINGS = Proposals(embeddings=40, paths=20, peers=12, answers=8, near=5, alike=10, frequent=2)
_ALONE = Proposals(embeddings=0, paths=30, peers=22, answers=10, near=8, alike=10, frequent=6)
_RIVALS = Proposals(embeddings=0, paths=6, peers=4, answers=2, near=1, alike=1, frequent=1)
SHORTLIST, _SPARED = 36, 16  # candidates that the trees see; and the embeddings' best, which they always do
_AT_ONCE, _PER_THREAD = 512, 32  # queries
_CLEARED = 10_000  # entities for each query of a thread, whose kernels clear arrays of that size first


class Described(NamedTuple):
    """A run of queries. The tables have a row for each candidate that is somebody, query by query."""

    anchors: np.ndarray  # (queries,)
    steps: np.ndarray  # (queries,)
    candidates: np.ndarray  # (queries, candidates)
    table: np.ndarray  # (rows, features) float32; the graph's features come first
    names: list[str]
    graph_features: int
    roles: sparse.csr_array  # of the graph, as the perceptron reads them
    by_perceptron: np.ndarray | None = None  # (rows,) its scores, where they are known already

    @property
    def queries(self) -> np.ndarray:
        """(rows,) the place of each row's query."""
        return np.nonzero(self.candidates != NOBODY)[0]

    @property
    def answers(self) -> np.ndarray:
        """(rows,)"""
        return self.candidates[self.candidates != NOBODY]

    def column(self, name: str) -> np.ndarray:
        return self.table[:, self.names.index(name)]

    def of(self, is_kept: np.ndarray) -> "Described":
        """The queries where the (queries,) mask holds."""
        kept = {name: getattr(self, name)[is_kept] for name in ("anchors", "steps", "candidates")}
        return self._replace(table=self.table[is_kept[self.queries]], by_perceptron=None, **kept)

    def shortened(self, perceptron: Perceptron, spared: int) -> "Described":
        """With each query's best candidates by the perceptron, and its first `spared`. Trees cost by the row."""
        is_somebody, scores = self.candidates != NOBODY, perceptron.scores(self.graph_inputs())
        padded = np.full(is_somebody.shape, -np.inf)
        padded[is_somebody] = scores
        padded[:, :spared] += 1e9
        places = np.sort(np.argsort(-padded, 1, kind="stable")[:, : SHORTLIST + spared // 2], 1)
        is_kept = np.zeros_like(is_somebody)
        np.put_along_axis(is_kept, places, True, 1)
        rows, candidates = is_kept[is_somebody], np.take_along_axis(self.candidates, places, 1)
        return self._replace(candidates=candidates, table=self.table[rows], by_perceptron=scores[rows])

    def graph_inputs(self) -> Inputs:
        queries, table = self.queries, np.ascontiguousarray(self.table[:, : self.graph_features])
        return Inputs(table, queries, self.steps[queries], self.anchors[queries], self.answers, self.roles)


class Describer(NamedTuple):
    evidence: Evidence
    embeddings: Embeddings | None = None
    direct_edges: bool = True  # False hides whether another fact joins the two entities
    names: list[str] | None = None  # of the graph's features that were learned; one that this graph lacks is 0
    perceptron: Perceptron | None = None  # shortens the list of candidates

    def runs(self, anchors: np.ndarray, steps: np.ndarray) -> Iterator[Described]:
        """In bounded memory. It is fastest where queries of one step are together."""
        entities = self.evidence.graph.num_entities
        for rows in chunks(np.arange(len(anchors)), entities, roomy_mb(entities)):
            for start in range(0, len(rows), _AT_ONCE):
                part = rows[start : start + _AT_ONCE]
                yield self.describe(anchors[part], steps[part])[0]

    def describe(
        self,
        anchors: np.ndarray,
        steps: np.ndarray,
        scores: np.ndarray | None = None,
        with_votes: bool = False,
        wanted: np.ndarray | None = None,
    ) -> tuple[Described, dict[str, Votes]]:
        """`scores` are the (queries, entities) ones of the embeddings, if they are at hand.

        The (queries, n) `wanted` entities, if given, are the first candidates, beside a few rivals.
        """
        if scores is None and self.embeddings:
            scores = self.embeddings.scores(anchors, steps)

        def gather(rows: slice) -> Gathered:
            proposals, own_scores = (_ALONE, None) if scores is None else (_BESIDE_EMBEDDINGS, scores[rows])
            proposals, first = (proposals, None) if wanted is None else (_RIVALS, wanted[rows])
            gathered = self.evidence.gather(anchors[rows], steps[rows], proposals, own_scores, self.direct_edges, first)
            return gathered if with_votes else gathered._replace(votes={})

        size = len(anchors) if with_votes else max(_PER_THREAD, self.evidence.graph.num_entities // _CLEARED)
        parts = in_threads(gather, [slice(start, start + size) for start in range(0, len(anchors), size)])
        candidates = np.concatenate([part.candidates for part in parts])
        features = {name: np.concatenate([part.features[name] for part in parts]) for name in parts[0].features}
        features = {name: features.get(name, np.zeros(1)) for name in self.names or features}
        roles = self.evidence.roles.log_counts
        described = Described(
            anchors, steps, candidates, _table(features, candidates), list(features), len(features), roles
        )
        if self.perceptron is not None:
            described = described.shortened(self.perceptron, _SPARED if self.embeddings else 0)
        if self.embeddings and scores is not None:
            added = self.embeddings.features(self.evidence, anchors, steps, scores, described.candidates)
            table = np.hstack([described.table, _table(added, described.candidates)])
            described = described._replace(table=table, names=[*features, *added])
        return described, parts[0].votes


def _table(features: Features, candidates: np.ndarray) -> np.ndarray:
    table = np.empty((len(features), *candidates.shape), np.float32)
    for place, values in enumerate(features.values()):
        table[place] = values
    return np.ascontiguousarray(table.reshape(len(features), -1).T[(candidates != NOBODY).ravel()])

"""The scores and probabilities of a reranked network."""

from collections import OrderedDict
from typing import NamedTuple

import numpy as np
from scipy import special

from kgbench.graph.chunks import chunks, roomy_mb
from kgbench.graph.csr import expand_spans
from kgbench.graph.triples import HEAD, RELATION, TAIL, Graph
from kgbench.models.hybrid.adjacency import answer_spans, as_queries
from kgbench.models.hybrid.describing import Described, Describer
from kgbench.models.hybrid.lessons import triples_of, twin_confidence
from kgbench.models.hybrid.probability import Calibrator
from kgbench.models.hybrid.scoring import Scorer, less_the_best, log_shares
from kgbench.models.hybrid.state import UNASKED, Learned
from kgbench.models.hybrid.votes import NOBODY, Votes
from kgbench.nn.predicting import score_as_tails, score_each

_REMEMBERED = 50_000  # queries
_TWIN_LEAD = 4.0  # over the best other candidate, for a triple whose twin is known
_OUTSIDE = 2.0  # by which the log-odds of an entity that is no candidate lie below those of the last one
_OFF_TARGET = -1000.0  # the score of a relation that is no target
_KNOWN = 20.0  # the log-odds of a fact of the graph


class Ranked(NamedTuple):
    """One query's candidates. Each array is (candidates,)."""

    entities: np.ndarray
    scores: np.ndarray
    log_odds: np.ndarray | None  # only on the side from which probabilities are asked


class RerankedPredictor:
    """A candidate's score is the logarithm of its share among its query's candidates, so at most 0.

    The graph's own facts score above 0. Below the candidates, the embeddings' order stands, or else frequency.
    So it does for a relation that is no target.
    """

    def __init__(
        self,
        graph: Graph,
        describer: Describer,
        scorer: Scorer,
        calibrator: Calibrator | None,
        learned: Learned,
        cross_validated: bool,
    ) -> None:
        self.graph, self.describer, self.scorer, self.calibrator = graph, describer, scorer, calibrator
        self.twins, self.probable_steps, self.cross_validated = learned.twins, learned.probable_steps, cross_validated
        self.remembered: OrderedDict[tuple[int, int], Ranked] = OrderedDict()
        self._latest: dict[tuple[int, int], tuple[Described, dict[str, Votes]]] = {}

    def score(self, triples: np.ndarray) -> np.ndarray:
        return score_as_tails(self.score_all, triples, self.graph.num_entities)

    def score_all(self, queries: np.ndarray, slot: int) -> np.ndarray:
        """Relations are scored by their log-odds, since shares do not compare across queries."""
        if slot == RELATION:
            return np.nan_to_num(score_each(self.classify, queries, slot, self.graph.num_relations), nan=_OFF_TARGET)
        anchors, steps, _ = as_queries(queries, slot).T.copy()
        embeddings, evidence = self.describer.embeddings, self.describer.evidence
        others = embeddings.scores(anchors, steps) if embeddings else evidence.roles.frequencies(steps)
        is_asked = self.probable_steps[steps >> 1] != UNASKED
        if not is_asked.any() or (embeddings and not (self.scorer.uses_rules or self.twins)):
            return others
        if not is_asked.all():
            others[is_asked] = self.score_all(queries[is_asked], slot)
            return others
        ranked = self.ranked(anchors, steps, others if embeddings else None)
        rows, edges = expand_spans(*answer_spans(evidence.graph, anchors, steps))
        answers = evidence.graph.targets[edges]
        floors = np.array([each.scores.min(initial=0) - 1 for each in ranked], np.float32)
        others -= others.max(1, keepdims=True)
        known = 1 / (1 - others[rows, answers])
        others += floors[:, None]
        others[rows, answers] = known
        for row, each in zip(others, ranked, strict=True):
            row[each.entities] = each.scores
        return others

    def classify(self, triples: np.ndarray) -> np.ndarray:
        """(rows,) scores that compare across queries: the log-odds, where they could be fitted; NaN off the target."""
        if self.calibrator is None:
            return self.score(triples)
        if not (is_asked := self.probable_steps[triples[:, RELATION]] != UNASKED).all():
            log_odds = np.full(len(triples), np.nan, np.float32)
            log_odds[is_asked] = self.classify(triples[is_asked])
            return log_odds
        asked = as_queries(triples, np.where(self.probable_steps[triples[:, RELATION]] & 1, HEAD, TAIL))
        keys, places = np.unique(asked[:, 1] << 32 | asked[:, 0], return_inverse=True)
        steps, anchors = np.divmod(keys, 2**32)
        log_odds, order = np.empty(len(triples), np.float32), np.argsort(places, kind="stable")
        starts = np.searchsorted(places[order], np.arange(len(keys) + 1))
        for part in chunks(np.arange(len(keys)), self.graph.num_entities, roomy_mb(self.graph.num_entities)):
            for query, each in zip(part, self.ranked(anchors[part], steps[part]), strict=True):
                assert each.log_odds is not None
                rows = order[starts[query] : starts[query + 1]]
                outside = each.log_odds.min(initial=-_OUTSIDE) - _OUTSIDE
                is_it = asked[rows, 2:] == each.entities
                log_odds[rows] = np.where(is_it, each.log_odds, outside).max(1, initial=outside)
        by_twin = special.logit(np.minimum(twin_confidence(self.graph, self.twins, triples), 0.99))
        return np.where(self.graph.known.contains(triples), _KNOWN, np.maximum(log_odds, by_twin)).astype(np.float32)

    def ranked(self, anchors: np.ndarray, steps: np.ndarray, scores: np.ndarray | None = None) -> list[Ranked]:
        """`scores` are the (queries, entities) ones of the embeddings, if they are at hand."""
        keys = list(zip(anchors.tolist(), steps.tolist(), strict=True))
        found = {key: self.remembered[key] for key in keys if key in self.remembered}
        new = np.array(list({key: row for row, key in enumerate(keys) if key not in found}.values()), np.int64)
        if len(new):
            own = None if scores is None else scores[new]
            described, votes = self.describer.describe(anchors[new], steps[new], own, with_votes=len(keys) == 1)
            self._latest = {keys[0]: (described, votes)} if len(keys) == 1 else self._latest
            found |= self._remember(described)
        return [found[key] for key in keys]

    def evidence_for(self, anchor: int, step: int) -> tuple[Described, dict[str, Votes]]:
        """Reasons mostly follow the query that was just asked, so that one's are kept."""
        found = self._latest.get((anchor, step))
        return found or self.describer.describe(np.array([anchor]), np.array([step]), with_votes=True)

    def _remember(self, described: Described) -> dict[tuple[int, int], Ranked]:
        queries, scores = described.queries, self.scorer.scores(described, self.cross_validated)
        is_probable = self.probable_steps[described.steps >> 1] == described.steps
        log_odds = np.zeros(len(scores), np.float32)
        if self.calibrator is not None and (rows := is_probable[queries]).any():
            log_odds[rows] = self.calibrator.log_odds(described.of(is_probable), scores[rows])
        if self.twins:
            by_twin = twin_confidence(self.graph, self.twins, triples_of(described))
            gaps = less_the_best(scores, queries)
            scores = np.where(by_twin > 0, _TWIN_LEAD + by_twin + np.exp(gaps), gaps)
        cuts = (described.candidates != NOBODY).sum(1).cumsum()[:-1]
        columns = described.answers.astype(np.int32), log_shares(scores, queries).astype(np.float32), log_odds
        keys = zip(described.anchors.tolist(), described.steps.tolist(), strict=True)
        parts = zip(keys, is_probable, *(np.split(column, cuts) for column in columns), strict=True)
        found = {key: Ranked(entities, own, odds if probable else None) for key, probable, entities, own, odds in parts}
        self.remembered.update(found)
        while len(self.remembered) > _REMEMBERED:
            self.remembered.popitem(last=False)
        return found

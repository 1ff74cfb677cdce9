"""How doubtful each supplied fact is: trees tell the facts from corruptions of them, each with itself left out."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import special

from kgbench.errors import InputError
from kgbench.graph.chunks import DEFAULT_MEMORY_MB, chunks
from kgbench.graph.csr import run_starts
from kgbench.graph.known import KnownTriples
from kgbench.graph.triples import HEAD, RELATION, TAIL, Graph
from kgbench.models.hybrid.adjacency import as_queries, as_triples
from kgbench.models.hybrid.describing import Describer
from kgbench.models.hybrid.losses import HeldOutLoss
from kgbench.models.hybrid.predictor import RerankedPredictor
from kgbench.models.hybrid.scoring import folds_of, predicted
from kgbench.models.hybrid.trees import Forests, Growth, grow
from kgbench.models.hybrid.votes import NOBODY

_FOLDS, _FORESTS = 10, 3
_LEARNED_FROM, _SCREENED = 40_000, 20_000  # facts: a random sample, and of any others those that look worst
_FEWEST_FACTS = 100
_CORRUPTIONS = 3  # of each fact's answer
_WRONG_ANCHORS = 0.25  # of the facts, also get another anchor
_CLEAREST = (0.2, 0.4, 0.6)  # of the corruptions, from which the share of wrong facts is estimated
_AT_ONCE = 512


class Judged(NamedTuple):
    """A row for each fact, from the side of its relation that has fewer answers."""

    asked: np.ndarray  # (rows, 3): anchor, step and answer
    table: np.ndarray  # (rows, features)
    rivals: np.ndarray  # (rows,) a new answer that outranks it, or NOBODY
    rival_shares: np.ndarray  # (rows,) of the query's candidates

    def of(self, rows: np.ndarray) -> "Judged":
        return Judged(*(column[rows] for column in self))

    @classmethod
    def joined(cls, parts: list["Judged"]) -> "Judged":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


class Checked(NamedTuple):
    judged: Judged  # the most doubtful first
    probabilities: np.ndarray  # (rows,) of being true
    features: list[str]
    trees: Forests


class Checker:
    """`graph` holds every supplied fact. `facts` are those to judge, and `undirected` those that hold both ways."""

    def __init__(self, predictor: RerankedPredictor, graph: Graph, undirected: KnownTriples) -> None:
        self.predictor, self.graph, self.undirected = predictor, graph, undirected
        self.scorer, self.random = predictor.scorer.without_embeddings(), np.random.default_rng(0)
        self.features: list[str] = []

    def check(self, facts: np.ndarray) -> Checked:
        if len(facts) < _FEWEST_FACTS:
            raise InputError(
                f"{len(facts)} facts are too few to learn what a wrong one looks like. It takes {_FEWEST_FACTS}."
            )
        facts = self.random.permutation(facts)
        asked = as_queries(facts, np.where(self.predictor.probable_steps[facts[:, RELATION]] & 1, HEAD, TAIL))
        wrong = self._corruptions(asked)
        rows = np.append(np.arange(len(wrong)), len(wrong) + self._screened(asked[len(wrong) :], asked))
        real, fake, is_sampled = self._judged(asked[rows], wrong)
        table, count = np.concatenate([real.table[is_sampled], fake.table]), int(is_sampled.sum())
        folds = folds_of(np.append(real.asked[is_sampled, 0], fake.asked[:, 0]), _FORESTS)
        weights = np.append(np.ones(count), np.full(len(fake.table), count / max(1, len(fake.table))))
        loss = HeldOutLoss(np.arange(len(table)) < count, weights, np.ones(len(table)))
        grown = grow(table, np.zeros(len(table)), loss, folds, Growth(31, 0.1, 300, _FORESTS, 0, np.inf))
        log_odds = np.empty(len(real.table))
        log_odds[is_sampled], log_odds[~is_sampled] = (
            grown.scores[:count],
            predicted(grown.forests, real.table[~is_sampled]),
        )
        order = np.argsort(log_odds, kind="stable")
        share = wrong_share(grown.scores[:count], grown.scores[count:])
        return Checked(real.of(order), np.exp(-share * np.exp(-log_odds[order])), self.features, grown.forests)

    def _corruptions(self, asked: np.ndarray) -> np.ndarray:
        """(sampled rows, _CORRUPTIONS + 1) entities that have that side of the relation: other answers, then another
        anchor; or NOBODY. Half are drawn by their frequency there, and half evenly."""
        sample, columns = asked[:_LEARNED_FROM], list[np.ndarray]()
        for column in (2,) * _CORRUPTIONS + (0,):
            keys = np.sort(asked[:, 1] << 32 | asked[:, column])
            drawn = []
            for pool in (keys, keys[run_starts(keys)]):
                starts, stops = (np.searchsorted(pool, (sample[:, 1] + step) << 32) for step in (0, 1))
                drawn.append(pool[self.random.integers(starts, stops)] % 2**32)
            changed = sample.copy()
            changed[:, column] = np.where(self.random.random(len(sample)) < 0.5, *drawn)
            is_kept = ~self.graph.known.contains(as_triples(changed))
            is_kept &= column == 2 or self.random.random(len(sample)) < _WRONG_ANCHORS
            for earlier in columns if column == 2 else ():
                is_kept &= earlier != changed[:, column]
            columns.append(np.where(is_kept, changed[:, column], NOBODY))
        return np.column_stack(columns)

    def _screened(self, others: np.ndarray, everything: np.ndarray) -> np.ndarray:
        """The places of those that score lowest within their relation: by the embeddings, or else by frequency."""
        if len(others) <= _SCREENED:
            return np.arange(len(others))
        if embeddings := self.predictor.describer.embeddings:
            scores = embeddings.predictor.score(as_triples(others))
        else:
            keys = np.sort(everything[:, 1] << 32 | everything[:, 2])
            own = others[:, 1] << 32 | others[:, 2]
            scores = np.searchsorted(keys, own, "right") - np.searchsorted(keys, own)
        order, sizes = np.lexsort((scores, others[:, 1])), np.bincount(others[:, 1])
        shares = (np.arange(len(order)) - (sizes.cumsum() - sizes)[others[order, 1]]) / sizes[others[order, 1]]
        return order[np.argsort(shares, kind="stable")[:_SCREENED]]

    def _judged(self, asked: np.ndarray, wrong: np.ndarray) -> tuple[Judged, Judged, np.ndarray]:
        """The facts, their corruptions, and which of the facts have had any drawn."""
        is_sampled = np.arange(len(asked)) < len(wrong)
        wrong = np.pad(wrong, [(0, len(asked) - len(wrong)), (0, 0)], constant_values=NOBODY)
        folds, real, fake, places = _spread_over_folds(asked), list[Judged](), list[Judged](), []
        for fold in np.unique(folds):
            rows = np.flatnonzero(folds == fold)
            rows = rows[np.argsort(asked[rows, 1], kind="stable")]
            describer, moved = self._without(as_triples(asked[rows])), rows[wrong[rows, -1] != NOBODY]
            for judged, is_first in self._runs(
                describer, asked[rows, :2], np.column_stack([asked[rows, 2], wrong[rows, :-1]])
            ):
                real.append(judged.of(is_first))
                fake.append(judged.of(~is_first))
            queries = np.column_stack([wrong[moved, -1], asked[moved, 1]])
            fake += [judged for judged, _ in self._runs(describer, queries, asked[moved, 2:])]
            places.append(rows)
        return Judged.joined(real), Judged.joined(fake), is_sampled[np.concatenate(places)]

    def _without(self, facts: np.ndarray) -> Describer:
        describer, graph = self.predictor.describer, self.graph
        turned = facts[self.undirected.contains(facts), ::-1]
        hidden = KnownTriples(np.concatenate([facts, turned]), graph.num_entities, graph.num_relations)
        rest = Graph(graph.triples[~hidden.contains(graph.triples)], graph.num_entities, graph.num_relations)
        return describer._replace(evidence=describer.evidence.over(rest), embeddings=None, perceptron=None)

    def _runs(
        self, describer: Describer, queries: np.ndarray, wanted: np.ndarray
    ) -> Iterator[tuple[Judged, np.ndarray]]:
        """A row for each of the (queries, n) wanted answers, and whether it is its query's first."""
        for part in chunks(np.arange(len(queries)), self.graph.num_entities, DEFAULT_MEMORY_MB):
            for rows in np.split(part, range(_AT_ONCE, len(part), _AT_ONCE)):
                described, _ = describer.describe(queries[rows, 0], queries[rows, 1], wanted=wanted[rows])
                owners, columns = np.nonzero(described.candidates != NOBODY)
                asked = np.column_stack([queries[rows][owners], described.answers])
                sources = self.scorer.sources(described)[:, :2]
                scores, is_wanted = sources.mean(1), columns < wanted.shape[1]
                is_new, padded = (
                    ~self.graph.known.contains(as_triples(asked)),
                    np.full(described.candidates.shape, -50.0),
                )
                # No feature may tell which corruptions were drawn, or set one against the fact that it corrupts.
                padded[owners, columns] = np.where(is_new & ~is_wanted, scores, -50)
                totals, highest = special.logsumexp(padded, 1)[owners], padded.max(1)[owners]
                added = {
                    "score_perceptron": sources[:, 0],
                    "score_trees": sources[:, 1],
                    "score_share": scores - totals,
                    "score_gap": scores - highest,
                }
                self.features = [*described.names, *added]
                table = np.hstack(
                    [described.table, np.column_stack([*added.values()])], dtype=np.float32, casting="same_kind"
                )
                padded[owners, columns] = np.where(is_new | (columns == 0), scores, -50)
                best = padded.argmax(1)[owners]
                rivals = np.where(best > 0, described.candidates[owners, best], NOBODY)
                judged = Judged(asked, table, rivals, special.softmax(padded, 1)[owners, best])
                yield judged.of(is_wanted), columns[is_wanted] == 0


def _spread_over_folds(asked: np.ndarray) -> np.ndarray:
    """Facts about one pair of entities get different folds, since each is evidence for the others."""
    pairs = np.sort(asked[:, ::2], 1) @ [2**32, 1]
    order, folds = np.argsort(pairs, kind="stable"), np.empty(len(asked), np.int64)
    folds[order] = np.arange(len(asked)) % _FOLDS
    return folds


def wrong_share(facts: np.ndarray, corruptions: np.ndarray) -> float:
    """From their log-odds: the most that can be wrong, given how few facts look as bad as the clearest corruptions."""
    cuts = np.quantile(corruptions, _CLEAREST) if len(corruptions) else ()
    return min(((1 + np.sum(facts <= cut)) / len(facts) / np.mean(corruptions <= cut) for cut in cuts), default=0.0)

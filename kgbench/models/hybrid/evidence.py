"""A query's candidate answers, and the features of each."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from kgbench.graph.csr import expand_spans
from kgbench.graph.triples import Graph
from kgbench.models.hybrid import neighbours
from kgbench.models.hybrid.adjacency import Adjacency, answer_spans, build_adjacency
from kgbench.models.hybrid.attributes import KINDS, Attributes
from kgbench.models.hybrid.paths import PathRules, cells_of, strengths
from kgbench.models.hybrid.roles import RoleTable
from kgbench.models.hybrid.votes import NOBODY, TALLIES, Votes, highest, propose, tally
from kgbench.nn.array_math import products

Features = dict[str, np.ndarray]  # by name, each (queries, candidates) or (queries, 1)
PATH_KINDS = ("direct", "two", "three", "longer", "text")
_ALIKES = 24
_NO_KINDS = np.empty(0, np.int8)


class Proposals(NamedTuple):
    """How many candidates each source adds, in this order."""

    embeddings: int
    paths: int
    peers: int
    answers: int
    near: int
    alike: int  # and as many answers of the alike, for each kind of text
    frequent: int


class Gathered(NamedTuple):
    candidates: np.ndarray  # (queries, candidates), with NOBODY where a source had too few
    features: Features
    votes: dict[str, Votes]  # by the first word of the features that they gave


class Tables(NamedTuple):
    """What takes a pass over the whole graph to count."""

    roles: RoleTable
    words: sparse.csr_array | None  # (entities, words)
    words_turned: sparse.csr_array | None

    @classmethod
    def of(cls, graph: Adjacency, fact_steps: int, attributes: Attributes) -> "Tables":
        words = attributes.tf_idf(graph.num_entities)
        return cls(RoleTable.of(graph, fact_steps), words, None if words is None else words.T.tocsr())


def index_graph(graph: Graph, attributes: Attributes) -> Adjacency:
    triples = np.concatenate([graph.triples, attributes.as_triples(graph.num_entities, graph.num_relations)])
    return build_adjacency(triples, graph.num_entities, graph.num_relations + len(KINDS) * bool(attributes.labels))


class Evidence:
    """All that a graph says of queries, without embeddings. No feature names an entity, so any graph will do."""

    def __init__(
        self,
        graph: Adjacency,
        rules: PathRules,
        attributes: Attributes,
        sentences: np.ndarray | None = None,
        tables: Tables | None = None,
    ) -> None:
        """`tables` are those of an earlier one over the same graph."""
        self.graph, self.rules, self.attributes = graph, rules, attributes
        self.sentences = None if sentences is None else np.asarray(sentences, np.float32)
        self.fact_steps, self.confidence = len(rules.first_rule) - 1, rules.confidence_by_level
        reads_text = (rules.bodies >= self.fact_steps).any(1)
        self.path_kinds = np.where(reads_text, PATH_KINDS.index("text"), np.minimum(rules.lengths, 4) - 1).astype(
            np.int8
        )
        self.tables = tables or Tables.of(graph, self.fact_steps, attributes)
        self.roles, self.words, self.words_turned = self.tables

    def over(self, graph: Graph) -> "Evidence":
        """Of other facts about the same entities. The rules keep their counts."""
        return Evidence(index_graph(graph, self.attributes), self.rules, self.attributes, self.sentences)

    @cached_property
    def peer_kinds(self) -> np.ndarray:
        return (self.graph.steps >= self.fact_steps).astype(np.int8)

    def known(self, anchors: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """(queries, entities) bool"""
        rows, edges = expand_spans(*answer_spans(self.graph, anchors, steps))
        is_known = np.zeros((len(anchors), self.graph.num_entities), bool)
        is_known[rows, self.graph.targets[edges]] = True
        return is_known

    def text_likeness(self, anchors: np.ndarray) -> dict[str, np.ndarray]:
        """(queries, entities) cosines."""
        found = {}
        if self.words is not None and self.words_turned is not None:
            found["words"] = (self.words[anchors] @ self.words_turned).toarray()
        if self.sentences is not None:
            found["sentences"] = products(self.sentences[anchors], self.sentences.T)
        return found

    def gather(
        self,
        anchors: np.ndarray,
        steps: np.ndarray,
        counts: Proposals,
        scores: np.ndarray | None,
        direct_edges: bool,
        wanted: np.ndarray | None = None,
    ) -> Gathered:
        """The (queries, entities) scores of embeddings, if given, propose first. No known answer is a candidate.

        The (queries, n) `wanted` entities, if given, are candidates before all others.
        """
        graph, is_taken, spans = self.graph, self.known(anchors, steps), answer_spans(self.graph, anchors, steps)
        walks, likeness = strengths(graph, self.rules, anchors, steps), self.text_likeness(anchors)
        cells = cells_of(graph, walks, anchors, steps, self.fact_steps if direct_edges else 0)
        votes = {
            "paths": walks._replace(weights=self.confidence.take(cells)),
            "peers": neighbours.peers_answers(graph, anchors, steps),
            "answers": neighbours.answers_peers(graph, *spans, steps, np.empty((len(anchors), 0), np.int64))[0],
            "near": neighbours.nearness(graph, anchors, self.fact_steps),
        }
        proposed = [] if scores is None else [highest(scores, is_taken, counts.embeddings, -np.inf)]
        if wanted is not None:
            rows, columns = np.nonzero(wanted != NOBODY)
            is_taken[rows, wanted[rows, columns]], proposed = True, [wanted]
        proposed += [propose(votes[source], is_taken, getattr(counts, source)) for source in votes]
        for source, cosines in likeness.items():
            cosines[np.arange(len(anchors)), anchors] = 0
            alikes = highest(cosines, np.zeros_like(is_taken), _ALIKES, 0.0)
            votes[source] = neighbours.alikes_answers(graph, alikes, cosines, steps)
            proposed += [highest(cosines, is_taken, counts.alike, 0.0), propose(votes[source], is_taken, counts.alike)]
        proposed.append(propose(self.roles.frequent(steps), is_taken, counts.frequent))
        candidates = np.hstack(proposed)
        votes["answers"], among_holders = neighbours.answers_peers(graph, *spans, steps, candidates)
        votes["holders"] = votes["answers"]._replace(weights=among_holders)
        votes["walks"] = walks._replace(weights=walks.weights * votes["paths"].weights)
        features = self.roles.features(anchors, steps, candidates) | self._tallies(votes, candidates)
        for source, cosines in likeness.items():
            features |= likeness_features(source, graph, cosines, anchors, steps, candidates)
        for name in ("paths_best", "paths_sum", "walks_sum", "peers_sum", "answers_sum", "holders_best", "near_sum"):
            features[f"{name}_share"] = features[name] / (features[name].max(1, keepdims=True) + 1e-9)
        features["answers_mean"] = features["answers_sum"] / (1 + features["count_edges"])
        if not direct_edges:  # a walk's flow, too, tells a neighbour from others
            features = {name: each for name, each in features.items() if not name.startswith(("paths_direct", "near"))}
        return Gathered(candidates, features, votes | {"strengths": walks})

    def _tallies(self, votes: dict[str, Votes], candidates: np.ndarray) -> Features:
        has_text = self.graph.num_steps > self.fact_steps
        kinds: dict[str, tuple[np.ndarray, Sequence[str]]] = {
            "paths": (self.path_kinds, PATH_KINDS if has_text else PATH_KINDS[:-1]),
            "near": (np.array([0, 1, 2, 3, 3, 3], np.int8), ("direct", "two", "three", "longer")),
        }
        if has_text:
            kinds |= dict.fromkeys(("peers", "answers"), (self.peer_kinds, ("facts", "text")))
        features: Features = {}
        for source, cast in votes.items():
            numbers, names = kinds.get(source, (_NO_KINDS, ()))
            columns = [*TALLIES, *(f"{name}_{column}" for name in names for column in ("best", "sum"))]
            found = tally(cast, candidates, numbers, len(names), self.graph.num_entities)
            features |= {f"{source}_{name}": found[:, :, place] for place, name in enumerate(columns)}
        return {name: values for name, values in features.items() if not _is_redundant(name)}


def _is_redundant(name: str) -> bool:
    source, *_, column = name.split("_")
    if source == "near":
        return column != "sum"
    return (column == "third" and source != "paths") or name in ("walks_count", "walks_second")


def likeness_features(
    source: str, graph: Adjacency, cosines: np.ndarray, anchors: np.ndarray, steps: np.ndarray, candidates: np.ndarray
) -> Features:
    own = np.take_along_axis(cosines, candidates, 1)
    best = own.max(1, keepdims=True, where=(candidates != NOBODY) & (candidates != anchors[:, None]), initial=0)
    around = neighbours.likeness_around(graph, cosines, anchors, steps, candidates)
    columns = own, own - best, *np.moveaxis(around, 2, 0)
    names = "cosine", "cosine_gap", "askers_best", "askers_mean", "neighbours"
    return {f"{source}_{name}": column for name, column in zip(names, columns, strict=True)}

"""A network with the hybrid's last stage on top; without a network, the rules alone."""

import copy
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import torch

from kgbench import registry
from kgbench.errors import InputError
from kgbench.graph.known import KnownTriples
from kgbench.graph.triples import HEAD, TAIL, EntityInfo, Graph
from kgbench.models.hybrid.array_reranked import stored_form
from kgbench.models.hybrid.attributes import Attributes, attributes_of
from kgbench.models.hybrid.checking import Checked, Checker
from kgbench.models.hybrid.describing import Describer
from kgbench.models.hybrid.doubts import doubts_of
from kgbench.models.hybrid.embeddings import Embeddings
from kgbench.models.hybrid.evidence import Evidence, index_graph
from kgbench.models.hybrid.mining import counted
from kgbench.models.hybrid.predictor import RerankedPredictor
from kgbench.models.hybrid.reasons import Reasoner, rule_table
from kgbench.models.hybrid.sentences import sentence_embeddings, texts_of
from kgbench.models.hybrid.state import Learned, digest_of_entities
from kgbench.nn.batch import Batch
from kgbench.nn.encoder import Vectors
from kgbench.nn.network import Doubts, Names, Network, Reason
from kgbench.nn.profile import profile_vectors
from kgbench.registry import register

_AFFORDABLE_QUERIES = 12_000  # in a search for new facts


def read_entities(
    graph: Graph, settings: Mapping[str, Any], embedded: Mapping[str, np.ndarray] = {}
) -> tuple[Attributes, np.ndarray | None]:
    """Their types and words, and their sentence embeddings if those are asked for. `embedded` has some, by text."""
    info = _readable(graph, settings)
    attributes = attributes_of(info, settings["types"], settings["text"] != "none")
    if settings["text"] != "sentences" or info is None or not (info.names or info.descriptions):
        return attributes, None
    return attributes, sentence_embeddings(info, settings["sentence_model"], embedded)


def _readable(graph: Graph, settings: Mapping[str, Any]) -> EntityInfo | None:
    return graph.info if graph.info is None or settings["names"] else graph.info._replace(names={})


@register("network", "reranked")
class Reranked(Network):
    """Embeddings, rules and text propose a query's candidates, and boosted trees order them.

    On a graph of other entities, embeddings mean nothing, so the rules answer alone, counted on that graph too.

    Args:
        network: The settings of the network that is reranked, or None.
        reranker: The keys under `reranker` in conf/config.yaml.
    """

    inductive, reciprocal, explains, has_reasons = True, True, True, True
    model_name = "rules"  # for messages
    learned: Learned
    _checked: Checked | None = None

    def __init__(self, graph: Graph, *, network: Mapping[str, Any] | None, reranker: Mapping[str, Any]) -> None:
        super().__init__()
        self.graph, self.settings, self.cross_validated = graph, reranker, False
        self.base: Network | None = registry.build("network", network, graph) if network else None

    def load_state_dict(self, state_dict: Mapping[str, Any], strict: bool = True, assign: bool = False) -> Any:
        """Takes {"base": the network's state, "learned": the last stage's}."""
        self.learned = Learned.restored(state_dict["learned"])
        self.learned.check(self.graph)
        self.is_own_graph = self.learned.entities == digest_of_entities(self.graph)
        self.scorer, self.calibrator = self.learned.scorer, self.learned.calibrator
        if self.base is not None and not (self.is_own_graph or self.base.inductive):
            self.base, self.scorer, self.calibrator = (
                None,
                self.scorer.without_embeddings(),
                self.learned.rules_calibrator,
            )
        self.uncertain = self.base is not None and self.base.uncertain
        self.gives_probabilities = self.calibrator is not None
        affordable = self.base.affordable_scores if self.base else np.inf
        self.affordable_scores = min(affordable, _AFFORDABLE_QUERIES * self.graph.num_entities)
        return None if self.base is None else self.base.load_state_dict(state_dict["base"], strict, assign)

    def forward(self, batch: Batch) -> torch.Tensor:
        if self.base is None:
            raise InputError("This sampler asks a network of embeddings for its scores, and here rules answer alone.")
        return self.base(batch)

    def trained_part(self) -> Network:
        return self.base or self

    def state_for(self, graph: Graph, stored: Mapping[str, Any], tuned: Mapping[str, Any] | None) -> Mapping[str, Any]:
        """The rules and trees stay, since they read whatever graph they get. Types and text are read again."""
        learned, info = self.learned._replace(entities=digest_of_entities(graph)), _readable(self.graph, self.settings)
        if (
            info is not None
            and graph.info != self.graph.info
            and (learned.attributes.labels or learned.sentences is not None)
        ):
            embedded = {} if learned.sentences is None else dict(zip(texts_of(info), learned.sentences, strict=True))
            attributes, sentences = read_entities(graph, self.settings, embedded)
            learned = learned._replace(attributes=attributes, sentences=sentences if embedded else None)
        return {"base": stored["base"] if tuned is None else tuned, "learned": learned.stored()}

    def probable_slots(self) -> np.ndarray | None:
        return np.where(self.learned.probable_steps & 1, HEAD, TAIL) if self.gives_probabilities else None

    def for_validation(self) -> Network:
        other = copy.copy(self)
        other.cross_validated = True
        vars(other).pop("_predictor", None)
        return other

    def predictor(self, expected_queries: int) -> RerankedPredictor:
        return self._predictor

    @cached_property
    def _predictor(self) -> RerankedPredictor:
        parts = self._describer, self.scorer, self.calibrator, self.learned
        return RerankedPredictor(self.graph, *parts, self.cross_validated)

    @cached_property
    def _describer(self) -> Describer:
        learned, graph = self.learned, self.graph
        attributes, sentences, rules = learned.attributes, learned.sentences, learned.rules
        if not self.is_own_graph and (attributes.labels or sentences is not None):
            attributes, sentences = read_entities(graph, self.settings)
        adjacency = index_graph(graph, attributes)
        if not self.is_own_graph:
            rules = counted(adjacency, rules, 0, self.settings["effort"], self.settings["direct_edges"])
        evidence = Evidence(adjacency, rules, attributes, sentences)
        embeddings = Embeddings(self.base, 1000) if self.base else None
        return Describer(evidence, embeddings, self.settings["direct_edges"], learned.features, self.scorer.perceptron)

    def as_arrays(self) -> dict[str, Any] | None:
        base = self.base and self.base.as_arrays()
        if self.base is not None and base is None:
            return None
        return {"name": "reranked", "base": base} | stored_form(self.learned, self._predictor.describer)

    def reasons(self, triples: np.ndarray, slots: np.ndarray, names: Names) -> list[list[Reason]]:
        return Reasoner(self._predictor, names).explain(triples, slots)

    def doubts(
        self,
        graph: Graph,
        facts: np.ndarray,
        undirected: KnownTriples,
        barred: KnownTriples,
        names: Names,
        top: int | None,
    ) -> Doubts:
        if self._checked is None:
            self._checked = Checker(self._predictor, graph, undirected).check(facts)
        return doubts_of(self._checked, top, barred, self._predictor, names)

    def rule_table(self, names: Names) -> list[dict[str, Any]]:
        return rule_table(self.learned.rules, names)

    def reliability(self) -> list[dict[str, float]]:
        return self.learned.reliability

    def confidences(self, triples: np.ndarray) -> np.ndarray:
        return super().confidences(triples) if self.base is None else self.base.confidences(triples)

    def vectors(self) -> Vectors:
        """Without embeddings, a relation is the confidence with which each step alone implies it."""
        if self.base is not None:
            return self.base.vectors()
        rules, count = self.learned.rules, self.graph.num_relations
        is_direct = (rules.lengths == 1) & (rules.bodies[:, 0] < 2 * count) & (rules.asked % 2 == 0)
        matrix = np.eye(2 * count, dtype=np.float32)[::2].copy()
        matrix[rules.asked[is_direct] // 2, rules.bodies[is_direct, 0]] += rules.confidence[is_direct]
        return profile_vectors(self.graph, torch.from_numpy(matrix))

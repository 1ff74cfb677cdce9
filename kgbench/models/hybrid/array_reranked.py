"""The hybrid as a finished run stores it: what it learned, with the indexes of its graph ready built."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np
from scipy import sparse

from kgbench import registry
from kgbench.graph.triples import Graph
from kgbench.models.hybrid.adjacency import Adjacency
from kgbench.models.hybrid.describing import Describer
from kgbench.models.hybrid.embeddings import Embeddings
from kgbench.models.hybrid.evidence import Evidence, Tables
from kgbench.models.hybrid.predictor import RerankedPredictor
from kgbench.models.hybrid.reasons import Reasoner
from kgbench.models.hybrid.roles import RoleTable
from kgbench.models.hybrid.state import Learned
from kgbench.nn.predicting import Names, Predicting, Reason
from kgbench.registry import register


def stored_form(learned: Learned, describer: Describer) -> dict[str, Any]:
    """The keywords of `ArrayReranked`, apart from the base."""
    evidence, embeddings = describer.evidence, describer.embeddings
    learned = learned._replace(sentences=evidence.sentences, rules_calibrator=None)  # that is for other graphs
    return {
        "learned": learned.plain(),
        "direct_edges": describer.direct_edges,
        "adjacency": [*evidence.graph],
        "roles": [_plain(getattr(evidence.roles, field.name)) for field in fields(RoleTable)[1:]],
        "words": [_plain(evidence.words), _plain(evidence.words_turned)],
        "units": embeddings and embeddings.units,
    }


@register("array_network", "reranked")
class ArrayReranked(Predicting):
    """It answers as `Reranked` does, over the graph that it was stored for."""

    inductive, reciprocal, explains, has_reasons = True, True, True, True

    def __init__(
        self,
        graph: Graph,
        *,
        base: Mapping[str, Any] | None,
        learned: dict[str, Any],
        direct_edges: bool,
        adjacency: list[Any],
        roles: list[Any],
        words: list[Any],
        units: np.ndarray | None,
    ) -> None:
        self.base: Predicting | None = registry.build("array_network", base, graph) if base else None
        state, edges = Learned.restored(learned), Adjacency(*adjacency)
        tables = Tables(RoleTable(edges, *map(_restored, roles)), *map(_restored, words))
        state.check(graph)
        _check(graph, tables, [units, state.sentences, tables.words])
        evidence = Evidence(edges, state.rules, state.attributes, state.sentences, tables)
        embeddings = Embeddings(self.base, 1, units) if self.base else None
        describer = Describer(evidence, embeddings, direct_edges, state.features, state.scorer.perceptron)
        self._predictor = RerankedPredictor(graph, describer, state.scorer, state.calibrator, state, False)
        self.gives_probabilities = state.calibrator is not None
        self.affordable_scores = self.base.affordable_scores if self.base else np.inf

    def predictor(self, expected_queries: int) -> RerankedPredictor:
        return self._predictor

    def reasons(self, triples: np.ndarray, slots: np.ndarray, names: Names) -> list[list[Reason]]:
        return Reasoner(self._predictor, names).explain(triples, slots)

    def trained_part(self) -> Predicting:
        return self.base or self

    def entity_embeddings(self) -> np.ndarray:
        return self.base.entity_embeddings() if self.base else super().entity_embeddings()


def _plain(value: Any) -> Any:
    return [value.data, value.indices, value.indptr, value.shape] if isinstance(value, sparse.csr_array) else value


def _restored(value: Any) -> Any:
    if not isinstance(value, list):
        return value
    matrix = sparse.csr_array(tuple(value[:3]), tuple(value[3]))
    if not _are_rows(matrix.indptr, matrix.shape[0], matrix.indices, matrix.shape[1]):
        raise ValueError("a sparse table is out of order")
    return matrix


def _check(graph: Graph, tables: Tables, by_entity: list[Any]) -> None:
    """Compiled loops would not notice an id that is out of range."""
    roles, edges, count, steps = tables.roles, tables.roles.graph, graph.num_entities, 2 * graph.num_relations
    nodes, groups = len(edges.step_bits), len(edges.steps)
    fits = (
        edges.num_entities == len(roles.degrees) == count <= nodes
        and all(each is None or each.shape[0] == count for each in by_entity)
        and _are_rows(edges.first_group, nodes, edges.steps, edges.num_steps)
        and _are_rows(edges.first_edge, groups, edges.targets, nodes)
        and _are_rows(np.array([0, len(edges.targets)]), 1, edges.back, groups)
        and _are_rows(roles.first_held, count, roles.held, len(roles.role_sizes))
        and _are_rows(roles.first_frequent, steps, roles.frequent_holders, count)
        and roles.together.shape == (steps, len(roles.role_sizes))
    )
    if fits and nodes > count:  # facts must lead to entities, and so must the way back from a type or a word
        to_entities = np.maximum.reduceat(edges.targets, edges.first_edge[:-1]) < count
        of_entities = edges.back[: edges.first_edge[edges.first_group[count]]]
        fits = bool((to_entities | (edges.steps >= steps)).all() and to_entities[of_entities].all())
    if not fits:
        raise ValueError("the indexes do not fit the graph")


def _are_rows(pointers: np.ndarray, rows: int, ids: np.ndarray, bound: int) -> bool:
    """Whether the pointers cut the ids into so many rows, and every id is from 0 to below the bound."""
    cuts = len(pointers) == rows + 1 and pointers[0] == 0 and pointers[-1] == len(ids)
    highest = ids.view(f"u{ids.itemsize}").max(initial=0)  # unsigned, a negative id is huge
    return bool(cuts and (pointers[1:] >= pointers[:-1]).all() and (highest < bound or not len(ids)))

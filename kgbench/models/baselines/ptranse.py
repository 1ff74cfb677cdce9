"""PTransE (Lin et al. 2015), with paths of up to two edges, composed by addition."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from kgbench.bounds import NonNegative
from kgbench.graph.csr import expand_spans
from kgbench.graph.triples import HEAD, RELATION, Graph
from kgbench.kernels.dispatch import match_threads
from kgbench.kernels.distance import l1_distances
from kgbench.kernels.transfer import host, send
from kgbench.models.baselines.ptranse_paths import Linking, Paths
from kgbench.nn.batch import Batch
from kgbench.nn.embedding import EmbeddingNetwork, EncodedBatch
from kgbench.nn.network import Predictor, score_as_tails, score_each
from kgbench.registry import register

_RELIABLE = 0.01  # a path with less of a pair's flow is not trained on


@register("network", "ptranse")
class PTransE(EmbeddingNetwork):
    """A path's vector p is the sum of its relations', negated where it walks an edge backwards.

    Training adds `path_loss` * Σ share(p) max(0, `margin` + |p - r| - |p - r'|), for a random relation r'.
    Prediction adds `path_score` * Σ share(p) Pr(r | p) max(0, `reach` - |p - r|).
    """

    def __init__(
        self,
        graph: Graph,
        *,
        encoder: Mapping[str, Any],
        scorer: Mapping[str, Any],
        loop_bias: bool,
        path_loss: NonNegative,
        margin: NonNegative,
        path_score: NonNegative,
        reach: NonNegative,
    ) -> None:
        super().__init__(graph, encoder=encoder, scorer=scorer, loop_bias=loop_bias)
        self.path_loss, self.margin, self.path_score, self.reach = path_loss, margin, path_score, reach
        self.graph, self.paths = graph, Paths(graph)

    def other_losses(self, read: EncodedBatch, batch: Batch) -> Tensor | float:
        (keys, kinds, shares), relations = self._reliable, read.vectors.relations
        wanted = self._key(host(batch.triples))
        rows, places = expand_spans(*np.searchsorted(keys, [wanted, wanted + 1]))
        own = read.relations[self.tensor(rows)]
        ids = torch.stack([own, send(torch.randint(len(relations), own.shape), own.device)], 1)
        near, far = l1_distances(self.path_vectors(relations, kinds[places]), relations, ids).T
        terms = (self.margin + near - far).relu() * self.tensor(shares[places]) * (ids[:, 0] != ids[:, 1])
        return self.path_loss * terms.sum() / len(wanted)

    def path_vectors(self, relations: Tensor, kinds: np.ndarray) -> Tensor:
        steps = torch.cat([relations, -relations, torch.zeros_like(relations[:1])])
        return torch.add(*(steps.index_select(0, self.tensor(ids)) for ids in np.divmod(kinds, len(steps))))

    def predictor(self, expected_queries: int) -> Predictor:
        return _PathPredictor(self, super().predictor(expected_queries))

    @cached_property
    def rules(self) -> sparse.csr_array:
        """(relations, kinds) Pr(r | p): the share of a kind's paths whose ends r links too."""
        linking, shape = self._linking, (self.num_relations, (self.paths.types + 1) ** 2)
        counts = sparse.csr_array((linking.counts, (self.graph.triples[linking.rows, RELATION], linking.kinds)), shape)
        chances = np.minimum(1, counts.data / self.paths.totals(counts.indices))
        return sparse.csr_array((chances.astype(np.float32), counts.indices, counts.indptr), shape)

    @cached_property
    def _linking(self) -> Linking:
        return self.paths.linking(self.graph.triples)

    @cached_property
    def _reliable(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Sorted keys of triples, and the kinds and shares of their paths."""
        kept = np.flatnonzero(self._linking.shares > _RELIABLE)
        keys = self._key(self.graph.triples)[self._linking.rows[kept]]
        order = np.argsort(keys, kind="stable")
        return keys[order], self._linking.kinds[kept[order]], self._linking.shares[kept[order]]

    def _key(self, triples: np.ndarray) -> np.ndarray:
        return self.paths.index.key(triples)


class _PathPredictor:
    def __init__(self, network: PTransE, direct: Predictor) -> None:
        self.network, self.direct, self.graph = network, direct, network.graph
        self.relations = network.vectors().relations

    def score(self, triples: np.ndarray) -> np.ndarray:
        return score_as_tails(self.score_all, triples, self.graph.num_entities)

    def score_all(self, queries: np.ndarray, slot: int) -> np.ndarray:
        if slot == RELATION:
            return score_each(self.score, queries, slot, self.graph.num_relations)
        scores, paths = self.direct.score_all(queries, slot), self.network.paths
        table = np.zeros((paths.types + 1, paths.types + 1), np.float32)
        match_threads()
        for relation in np.unique(queries[:, RELATION]):
            rows, (kinds, worth) = np.flatnonzero(queries[:, RELATION] == relation), self._worth(relation)
            kinds = paths.reversed_kinds(kinds) if slot == HEAD else kinds
            table.flat[kinds] = worth
            paths.add_scores(queries[rows, 2 - slot], table, scores, rows)
            table.flat[kinds] = 0
        return scores

    @torch.no_grad()
    def _worth(self, relation: int) -> tuple[np.ndarray, np.ndarray]:
        network, rules = self.network, self.network.rules
        span = slice(*rules.indptr[relation : relation + 2])
        kinds = rules.indices[span].astype(np.int64)
        distances = (network.path_vectors(self.relations, kinds) - self.relations[relation]).abs().sum(1)
        return kinds, network.path_score * rules.data[span] * (network.reach - distances).relu().cpu().numpy()

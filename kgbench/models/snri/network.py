"""SNRI (Xu et al. 2022). docs/snri.md has the formulas."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from kgbench.bounds import Count, DropoutRate
from kgbench.graph.relabel import relabel
from kgbench.graph.triples import RELATION, Graph
from kgbench.kernels.aggregate import weighted_sums
from kgbench.kernels.products import linear
from kgbench.kernels.recurrence import gru_states
from kgbench.kernels.segments import segment_max
from kgbench.models.snri.layers import GatedLayer, Hops, MaxNodes, Nodes, SubgraphNetwork, Width, by_positive
from kgbench.models.snri.profiles import Profiles, usual_in_degree
from kgbench.nn.batch import Batch
from kgbench.nn.xavier import RELU_GAIN, xavier
from kgbench.registry import register

_LONGEST_PROFILE = 16  # by default: a subgraph has length² paths


class Encoded(NamedTuple):
    scores: Tensor  # (subgraphs,)
    features: Tensor  # (nodes, width) x
    pooled: Tensor  # (subgraphs, layers * width) g
    paths: Tensor  # (subgraphs, width) p


@register("network", "snri")
class Snri(SubgraphNetwork):
    """GraIL's layers over features of neighbouring relations, with a GRU readout and relational paths."""

    profile_length: Tensor

    def __init__(
        self,
        graph: Graph,
        *,
        hops: Hops,
        max_nodes: MaxNodes,
        mask_target: bool,
        width: Width,
        layers: Count,
        bases: Count,
        edge_dropout: DropoutRate,
        feature_dropout: DropoutRate,
        profile_length: Count | None,
    ) -> None:
        super().__init__(graph, hops, max_nodes, mask_target, width)
        # Stored with the weights, so that another graph is read with the training graph's.
        length = profile_length or min(usual_in_degree(graph), _LONGEST_PROFILE)
        self.register_buffer("profile_length", torch.tensor(length))
        self.feature_dropout = nn.Dropout(feature_dropout)
        self.feature = nn.Linear(width, width - 2 * (hops + 1))
        self.layers = nn.ModuleList(GatedLayer(graph.num_relations, width, bases, edge_dropout) for _ in range(layers))
        self.relation_steps = nn.ParameterList(xavier(width, width, gain=RELU_GAIN) for _ in range(layers))
        joined = layers * width
        self.node_bias = nn.Parameter(torch.empty(joined).uniform_(-1, 1) / joined**0.5)
        self.node_gru, self.node_out = nn.GRU(joined, joined, bidirectional=True), nn.Linear(2 * joined, joined)
        self.path_gru = nn.GRU(width, width)
        self.out = nn.Linear(3 * joined + 2 * width, 1)
        self.critic = xavier(joined + width, joined + width)
        self.critic_bias = nn.Parameter(torch.zeros(()))

    @cached_property
    def profiles(self) -> Profiles:
        return Profiles(self.graph, int(self.profile_length))

    def score(self, nodes: Nodes) -> Tensor:
        return self.encode(nodes, self._relation_tables()).scores

    def with_infomax(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """What `forward` gives, and the mutual-information loss of the positives."""
        with torch.autocast(self.relations.device.type, enabled=False):
            subgraphs, count, tables = batch.context or self.extract(batch), len(batch.triples), self._relation_tables()
            encoded, positives = self.encode(self.nodes(subgraphs), tables), self.nodes(subgraphs.first(count))
            true, false = self.infomax_pairs(encoded, positives, tables)
            logits = (torch.cat([true, false]) * (self.critic * true.mean(0)).sum(1)).sum(1) + self.critic_bias
            is_true = (torch.arange(2 * count, device=logits.device) < count).float()
            return by_positive(encoded.scores, count), functional.binary_cross_entropy_with_logits(logits, is_true)

    def infomax_pairs(self, encoded: Encoded, positives: Nodes, tables: list[Tensor]) -> tuple[Tensor, Tensor]:
        """The positives' [g ; p], and the same with the features shuffled among all their nodes."""
        count = len(positives.heads)
        shuffled = encoded.features.index_select(0, self.tensor(torch.randperm(len(positives.owners)).numpy()))
        pooled, paths = positives.mean(self.read_out(shuffled, positives, tables)), encoded.paths[:count]
        return torch.cat([encoded.pooled[:count], paths], 1), torch.cat([pooled, paths], 1)

    def encode(self, nodes: Nodes, tables: list[Tensor]) -> Encoded:
        profiles = self.profiles.of_nodes(nodes.subgraphs, self.extractor.mask_target)
        features = self._features(nodes, profiles, tables[0])
        summary, paths = nodes.summary(self.read_out(features, nodes, tables)), self._paths(nodes, profiles, tables[-1])
        joined = torch.cat([summary, tables[-1].index_select(0, nodes.relations), paths], 1)
        scores = (joined * self.out.weight).sum(1) + self.out.bias
        return Encoded(scores, features, summary[:, : len(self.node_bias)], paths)

    def read_out(self, features: Tensor, nodes: Nodes, tables: list[Tensor]) -> Tensor:
        """(nodes, layers * width) o"""
        z = [features]
        for layer, table in zip(self.layers, tables, strict=False):
            z.append(layer(z[-1], nodes, self.attended, table))
        y, starts = torch.cat(z[1:], 1), nodes.subgraphs.starts
        states = gru_states(self.node_gru, torch.relu_(y + self.node_bias), segment_max(y, starts), starts)
        return torch.relu(linear(torch.relu(states), self.node_out.weight.T, self.node_out.bias))

    def _relation_tables(self) -> list[Tensor]:
        """E before each layer and after the last, with a zero row for padding."""
        tables = [functional.pad(self.relations, (0, 0, 0, 1))]
        for step in self.relation_steps:
            tables.append(linear(tables[-1], step))
        return tables

    def _features(self, nodes: Nodes, profiles: np.ndarray, table: Tensor) -> Tensor:
        count, length = profiles.shape
        queried, of_subgraph = relabel(nodes.subgraphs.triples[:, RELATION].copy())
        affinities = linear(table.index_select(0, self.tensor(queried)), table.T).flatten()
        cells = of_subgraph[nodes.subgraphs.owners, None] * len(table) + profiles
        # Columns are nodes: a softmax along a short last axis would not vectorise.
        logits = affinities.index_select(0, self.tensor(cells.T.ravel())).view(length, count)
        attention = self.feature_dropout(logits).softmax(0).T.reshape(-1, 1)
        centres = self.tensor(np.arange(count).repeat(length))
        mixed = weighted_sums(attention, table, self.tensor(profiles.ravel()), centres, count)[:, 0]
        learned = torch.sigmoid(linear(mixed, self.feature.weight.T, self.feature.bias))
        return torch.cat([self.labels(nodes), learned], 1)

    def _paths(self, nodes: Nodes, profiles: np.ndarray, table: Tensor) -> Tensor:
        heads, relations, size = nodes.subgraphs.starts[:-1], nodes.subgraphs.triples[:, RELATION], len(table)
        keys = ((profiles[heads] * size + relations[:, None]) * size)[:, :, None] + profiles[heads + 1, None]
        distinct, local = relabel(keys.ravel())  # many subgraphs share each (i, r, j)
        steps = self.tensor(np.column_stack([distinct // size**2, distinct // size % size, distinct % size]))
        inputs, initial = table.index_select(0, steps.flatten()), table.new_zeros(len(steps), self.width)
        last = gru_states(self.path_gru, inputs, initial, np.arange(0, len(inputs) + 1, 3))[2::3]
        affinities, chosen = (last * inputs[1::3]).sum(1), self.tensor(local)
        attention = affinities.index_select(0, chosen).view(len(heads), -1).softmax(1).view(-1, 1)
        owners = self.tensor(np.arange(len(heads)).repeat(keys[0].size))
        return weighted_sums(attention, last, chosen, owners, len(heads))[:, 0]

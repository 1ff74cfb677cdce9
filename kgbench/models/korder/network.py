"""The k-order sampling encoder (Liu, Yao and Chen 2024)."""

from dataclasses import replace
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from kgbench.bounds import Count, CountOrZero, DropoutRate, Share
from kgbench.errors import InputError
from kgbench.graph.csr import expand_spans
from kgbench.graph.edges import Block, InEdges
from kgbench.graph.relabel import relabel
from kgbench.graph.triples import Graph, in_both_directions
from kgbench.kernels.aggregate import weighted_sums
from kgbench.kernels.rows import unit_rows
from kgbench.models.korder.attention import AttendedEdges, AttentionEncoder, Init, initial
from kgbench.models.korder.concatenated import ConcatenatedResidual
from kgbench.models.korder.sampling import HigherOrders, density_rule, first_order, sample_higher_orders
from kgbench.nn.encoder import Encoder, Vectors
from kgbench.nn.table import resize
from kgbench.registry import register

# At the paper's values these stay out of a run's identity, which is then that of a stored run without them.
ReverseEdges = Annotated[bool, Field(exclude_if=lambda value: not value)]
Residual = Annotated[Literal["added", "concatenated"], Field(exclude_if=lambda value: value == "added")]


class _Samples(NamedTuple):
    """A batch's higher-order samples, sorted by layer. A pair is a centre and one of its first-order neighbours."""

    layers: Tensor  # (samples,) centre * (k - 1) + order - 2
    members: Tensor  # (samples,) row of the input vectors
    pairs: Tensor  # (samples,) the pair of the sample's centre and root
    edge_pairs: Tensor  # (edges,)
    num_pairs: int


@register("encoder", "korder")
class KOrder(AttentionEncoder):
    """One attention layer whose source j, for centre i, is f_ij = x_j + Σ_m ρ^m W_m Σ x_v.

    The v are i's samples of order m that were reached through j. `density` picks k and b per entity, with `k` as the
    ceiling; `gates` replaces ρ^m by a learned function of the centre.

    Two departures from the paper: `reverse_edges` sends messages from tails to heads too, and `residual="concatenated"`
    keeps x_i out of i's messages, which then get the columns that `width` has beyond `input_width`.
    """

    def __init__(
        self,
        graph: Graph,
        *,
        input_width: Count,
        width: Count,
        heads: Count,
        dropout: DropoutRate,
        k: Count,
        b: CountOrZero,
        rho: Share,
        density: bool,
        gates: bool,
        init: Init,
        hide_targets: bool,
        reverse_edges: ReverseEdges = False,
        residual: Residual = "added",
    ) -> None:
        kept_width = input_width if residual == "concatenated" else 0
        if width <= kept_width:
            raise InputError(
                f"A concatenated residual takes {input_width} of the {width} columns, which leaves none for messages. "
                f"Set model.width={2 * input_width}, or model.residual=added."
            )
        super().__init__(graph, input_width, width - kept_width, init, hide_targets)
        self.kept = ConcatenatedResidual(graph, kept_width) if kept_width else None
        self.type_offsets = nn.Parameter(torch.zeros(2 * graph.num_relations, input_width)) if reverse_edges else None
        if reverse_edges:
            triples = in_both_directions(graph.triples, graph.num_relations)
            graph = replace(graph, triples=triples, num_relations=2 * graph.num_relations, confidence=None)
        self.orders = k - 1
        self.edges = InEdges(graph.triples, graph.num_entities, graph.num_relations)
        self.attention = self.output_attention(input_width, input_width, heads, dropout)
        first = first_order(graph)
        self.neighbour_counts = np.diff(first.indptr)
        fixed = np.full(graph.num_entities, k), np.full(graph.num_entities, b)
        quotas = density_rule(self.neighbour_counts, k) if density else fixed
        self.sample = sample_higher_orders(first, k, *quotas, int(torch.randint(2**62, (), device="cpu")))
        self.order_maps = initial(self.orders, input_width, input_width)
        self.powers = nn.Buffer(rho ** torch.arange(2.0, k + 1), persistent=False)
        self.gate = nn.Linear(input_width + 1, self.orders) if gates and self.orders else None
        if self.gate is not None:
            nn.init.zeros_(self.gate.weight)
            self.gate.bias.data = torch.logit(self.powers, eps=1e-6)
        if self.kept is not None and init == "identity":
            self._start_as_translations()
        self.width = width

    @torch.no_grad()
    def _start_as_translations(self) -> None:
        """c_e starts near x_j + g_r, where TransE expects the centre. Higher orders start silent."""
        for block in self.attention.weight.split(self.attention.widths, 1)[1:]:
            block += resize(torch.eye(block.shape[1]), block.shape[2])
        self.order_maps.zero_()

    def start_from(self, parent: Encoder) -> None:
        super().start_from(parent)
        if self.kept is not None and type(parent) is not type(self):
            self.kept.fill(self.table)

    def hidden(self, targets: np.ndarray | None) -> np.ndarray | None:
        hidden = super().hidden(targets)
        if hidden is None or self.type_offsets is None:
            return hidden
        return in_both_directions(hidden, len(self.table.relations))

    def get_extra_state(self) -> dict[str, Tensor]:
        return {name: torch.from_numpy(array) for name, array in self.sample._asdict().items()}

    def set_extra_state(self, state: Any) -> None:
        self.sample = HigherOrders(**{name: tensor.cpu().numpy() for name, tensor in state.items()})

    def forward(self, entities: np.ndarray, targets: np.ndarray | None = None) -> Vectors:
        block = self.edges.into(entities, self.hidden(targets))
        receivers, centres = relabel(block.centres)  # on a sparse graph, many entities get no message at all
        needed, edges, samples = self._neighbourhood(entities, entities[receivers], block._replace(centres=centres))
        x, g = self.table(needed)
        own, rows = x[: len(entities)], self.tensor(receivers)
        if self.kept is not None:
            own = torch.zeros_like(own)
        # A translation by g_r is undone by -g_r.
        types = g if self.type_offsets is None else torch.cat([g, -g]) + self.type_offsets
        messages = self._messages(own.index_select(0, rows), entities[receivers], Vectors(x, types), edges, samples)
        residual = self.residual(Vectors(own, g))
        sums = residual.entities.index_add(0, rows, nn.functional.elu(messages))
        vectors = Vectors(unit_rows(sums), residual.relations)
        return vectors if self.kept is None else self.kept(self.tensor(entities), vectors)

    def _messages(
        self, centres: Tensor, ids: np.ndarray, inputs: Vectors, edges: AttendedEdges, samples: _Samples
    ) -> Tensor:
        """(centres, width): the mean of the heads.

        f_ij is never formed. Its logit is a sum of per-entity scalars, and its α-weighted sum is linear in the x_v.
        """
        (x, g), discounts = inputs, self.discounts(centres, ids)
        alpha = self.attention.coefficients(centres, self._source_logits(x, discounts, edges, samples), g, edges)
        sums = self.attention.gather(alpha, centres, x, g, edges)
        maps = list((self.attention.weight / alpha.shape[1]).split(self.attention.widths, 1))  # (heads, inputs, width)
        sums.append(self._gather_higher_orders(alpha, x, discounts, samples))
        maps.append(self.order_maps[:, None] @ maps[1])
        products = [part.flatten(1) @ matrix.flatten(0, -2) for part, matrix in zip(sums, maps, strict=True)]
        return sum(products[1:], products[0]).float()

    def discounts(self, centres: Tensor, entities: np.ndarray) -> Tensor:
        """(centres, k - 1): the weight of each higher order."""
        if self.gate is None:
            return self.powers.expand(len(centres), -1)
        sizes = self.tensor(self.neighbour_counts[entities]).to(centres.dtype).log1p()
        return torch.sigmoid(self.gate(torch.cat([centres, sizes[:, None]], 1)).float())

    def _neighbourhood(
        self, entities: np.ndarray, centres: np.ndarray, block: Block
    ) -> tuple[np.ndarray, AttendedEdges, _Samples]:
        """The entities whose input vectors are needed, `entities` first, and edges and samples in their numbering."""
        rows = (centres[:, None] * self.orders + np.arange(self.orders)).ravel()
        layers, positions = expand_spans(self.sample.indptr[rows], self.sample.indptr[rows + 1])
        needed, local = relabel(np.concatenate([entities, block.sources, self.sample.members[positions]]))
        _, sources, members = np.split(local, np.cumsum([len(entities), len(block.sources)]))
        pair_centres = np.concatenate([block.centres, layers // max(self.orders, 1)])
        pair_roots = np.concatenate([block.sources, self.sample.roots[positions]])
        distinct_pairs, pairs = relabel(pair_centres * self.num_entities + pair_roots)
        edges = AttendedEdges(self.tensor(block.centres), self.tensor(sources), self.tensor(block.types))
        indexes = map(self.tensor, (layers, members, pairs[len(sources) :], pairs[: len(sources)]))
        return needed, edges, _Samples._make([*indexes, len(distinct_pairs)])

    def _source_logits(self, x: Tensor, discounts: Tensor, edges: AttendedEdges, samples: _Samples) -> Tensor:
        """(edges, heads): the part of a . c_e that comes from f_ij."""
        direction = self.attention.directions()[1]  # (input width, heads)
        per_order = torch.cat([direction[None], self.order_maps @ direction])
        logits = (x @ per_order.transpose(0, 1).flatten(1)).float()
        logits = logits.view(-1, direction.shape[1])  # (entities * k, heads)
        k = self.orders + 1
        of_samples = logits.index_select(0, samples.members * k + 1 + samples.layers % max(self.orders, 1))
        of_samples = of_samples * discounts.flatten().index_select(0, samples.layers)[:, None]
        of_pairs = logits.new_zeros(samples.num_pairs, logits.shape[1]).index_add(0, samples.pairs, of_samples)
        return logits.index_select(0, edges.sources * k) + of_pairs.index_select(0, samples.edge_pairs)

    def _gather_higher_orders(self, alpha: Tensor, x: Tensor, discounts: Tensor, samples: _Samples) -> Tensor:
        """(centres, k - 1, heads, input width): the x_v of each order, weighted by discount and their root's α."""
        of_pairs = alpha.new_zeros(samples.num_pairs, alpha.shape[1]).index_add(0, samples.edge_pairs, alpha)
        weights = of_pairs.index_select(0, samples.pairs) * discounts.flatten().index_select(0, samples.layers)[:, None]
        sums = weighted_sums(weights, x, samples.members, samples.layers, discounts.numel())
        return sums.unflatten(0, discounts.shape)

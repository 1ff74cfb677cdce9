"""GraIL (Teru et al. 2020)."""

import torch
from torch import Tensor, nn

from kgbench.bounds import Count, DropoutRate
from kgbench.graph.triples import Graph
from kgbench.models.snri.layers import GatedLayer, Hops, MaxNodes, Nodes, SubgraphNetwork, Width
from kgbench.registry import register


@register("network", "grail")
class Grail(SubgraphNetwork):
    """score = linear([mean y ; y_h ; y_t ; E_r]), where y joins the layers' outputs. Nodes start as their labels."""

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
    ) -> None:
        super().__init__(graph, hops, max_nodes, mask_target, width)
        self.layers = nn.ModuleList(GatedLayer(graph.num_relations, width, bases, edge_dropout) for _ in range(layers))
        self.out = nn.Linear((3 * layers + 1) * width, 1)

    def score(self, nodes: Nodes) -> Tensor:
        labels = self.labels(nodes)
        z = [nn.functional.pad(labels, (0, self.width - labels.shape[1]))]
        for layer in self.layers:
            z.append(layer(z[-1], nodes, self.attended, None))
        features = nodes.summary(torch.cat(z[1:], 1)), self.relations.index_select(0, nodes.relations)
        return (torch.cat(features, 1) * self.out.weight).sum(1) + self.out.bias

"""The LightningModule of R-GCN and its controls."""

from kgbench.graph.triples import Graph
from kgbench.models.contrastive import Contrastive
from kgbench.models.rgcn.batches import NeighbourhoodDataModule
from kgbench.models.rgcn.network import Convolutional
from kgbench.nn.embedding import EmbeddingNetwork
from kgbench.registry import register


@register("module", "rgcn")
class RgcnModule(Contrastive):
    """R-GCN (Schlichtkrull et al. 2018), https://arxiv.org/abs/1703.06103, on sampled k-order neighbourhoods.

    The sampling is from "Link Prediction in Heterogeneous Networks Based on Neighbourhood Sampling" (Liu, Xie, Zhou).

        x'_i = ReLU(x_i W_0 + Σ_r Σ_j x_j W_r / c_ir), over the sampled edges (j, r, i)

    With its default sampler it learns to name relations; with any other, to rank entities. Both are measured.

    Args, beside those of `Contrastive`:
        k: Hops of sampling.
        b: Neighbours that each node picks; -1 takes all.
        width, layers: Of the encoder.
        decomposition, parts: "block" or "basis", and how many.
        scorer: The decoder.
        model: "gcn", "gat", "sage" or "rgcn_edges" gives a control.
    """

    model_name = "rgcn"
    network: EmbeddingNetwork

    def data_module(self, graph: Graph) -> NeighbourhoodDataModule:
        encoder = self.network.encoder
        assert isinstance(encoder, Convolutional)
        data = NeighbourhoodDataModule(graph, self.stage.batch_size, self.seed, encoder.sample)
        encoder.sample(graph.triples[0, :1].copy(), graph.triples[:0], 0)  # builds the index before workers fork
        return data

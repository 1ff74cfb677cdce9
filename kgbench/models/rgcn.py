"""The LightningModule of R-GCN and its controls."""

from kgbench.data.neighbourhoods import NeighbourhoodDataModule
from kgbench.graph.triples import Graph
from kgbench.models.contrastive import Contrastive
from kgbench.nn.embedding import EmbeddingNetwork
from kgbench.nn.rgcn import Convolutional
from kgbench.registry import register


@register("module", "rgcn")
class RgcnModule(Contrastive):
    network: EmbeddingNetwork

    def data_module(self, graph: Graph) -> NeighbourhoodDataModule:
        encoder = self.network.encoder
        assert isinstance(encoder, Convolutional)
        data = NeighbourhoodDataModule(graph, self.stage.batch_size, self.seed, encoder.sample)
        encoder.sample(graph.triples[0, :1].copy(), graph.triples[:0], 0)  # builds the index before workers fork
        return data

"""Every entity as a negative."""

from kgbench.graph.triples import Graph
from kgbench.negatives.loguniform import LogUniformSampler
from kgbench.negatives.sampler import ForModule, Wanted
from kgbench.registry import register


@register("sampler", "all")
class AllEntities(LogUniformSampler):
    def __init__(self, graph: Graph, wanted: Wanted, *, spare_known: bool) -> None:
        super().__init__(graph, wanted._replace(shared=graph.num_entities), spare_known=spare_known)

    @classmethod
    def count(cls, graph: Graph, each: int, shared: int | None) -> tuple[int, bool]:
        return graph.num_entities, True


class OneVsAll(ForModule, AllEntities):
    """Every entity as a negative: with the softmax loss, 1-vs-all training.

    Args:
        spare_known: Leave a query's other training answers out of its negatives.
    """

    name = "all"

"""The validation score that chooses a stage's best checkpoint."""

import torch

from kgbench.evaluation.metrics import RankingMetrics
from kgbench.evaluation.protocol import Protocol, seeded_subset
from kgbench.evaluation.ranker import chunks
from kgbench.graph.triples import HEAD, TAIL
from kgbench.nn.network import Network


class Selection:
    """The protocol's filtered ranks of at most `max_rows` validation rows."""

    def __init__(self, protocol: Protocol, max_rows: int) -> None:
        valid = protocol.dataset.valid
        self.rows = valid[seeded_subset(len(valid), max_rows)]
        self.prefix = "valid" if len(self.rows) == len(valid) else "valid/subset"
        self.key = f"{self.prefix}/mrr"
        self.memory_mb = protocol.memory_mb
        self.metrics = RankingMetrics(protocol.known)

    def __call__(self, network: Network) -> dict[str, float]:
        predictor = network.predictor(2 * len(self.rows))
        self.metrics.reset()
        for slot in (HEAD, TAIL):
            for queries in chunks(self.rows, self.metrics.known.num_entities, self.memory_mb):
                self.metrics.update(
                    torch.from_numpy(predictor.score_all(queries, slot)), torch.from_numpy(queries), slot
                )
        scores = self.metrics.compute()
        return {f"{self.prefix}/{key}": float(scores[key]) for key in ("mrr", "hits@1", "hits@10")}

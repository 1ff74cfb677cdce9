"""The protocol of relation prediction, (h, ?, t), beside entity ranking."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from kgbench.data.dataset import Dataset
from kgbench.evaluation import display
from kgbench.evaluation.baselines import relation_counter
from kgbench.evaluation.classification import Score, best_threshold
from kgbench.evaluation.keys import baseline_key, prefix_with
from kgbench.evaluation.protocol import MAIN, Criterion, Limits, Measured
from kgbench.evaluation.ranker import Ranks, Value, by_fact, prefixed, rank_triples, summarise
from kgbench.evaluation.ranking import Ranking
from kgbench.graph.chunks import ScoreAll
from kgbench.graph.corrupt import NONE_LEFT, draw_uniform, false_triples
from kgbench.graph.random import derive_seed
from kgbench.graph.triples import RELATION, replace_slot
from kgbench.nn.network import Network
from kgbench.nn.tensor_predictor import scores_to_rank
from kgbench.nn.weights import Weights
from kgbench.registry import register

_SAMPLED_ROWS = 256  # queries around which one neighbourhood is sampled


class Scored(NamedTuple):
    """The scores of some facts, and of at most one false triple for each."""

    true: np.ndarray  # (facts,)
    false: np.ndarray  # (false triples,)
    owners: np.ndarray  # (false triples,) the fact that each came from

    def best_cut(self) -> float:
        scores = np.concatenate([self.true, self.false])
        return best_threshold(scores, np.arange(len(scores)) < len(self.true))

    def accuracy_by_fact(self, cut: float) -> np.ndarray:
        """(facts,) values whose mean is (TP + TN) / total, so that two models can be compared fact by fact."""
        right = (self.true > np.float64(cut)).astype(float)  # a cut may lie between two neighbouring float32s
        right[self.owners] += self.false <= np.float64(cut)
        return right * len(self.true) / (len(self.true) + len(self.false))


@register("protocol", "relations")
class RelationRanking(Ranking):
    """Both tasks are measured. The one that the `negatives` train for chooses the checkpoint."""

    def __init__(self, dataset: Dataset, limits: Limits, *, negatives: str) -> None:
        super().__init__(dataset, limits)
        self.meet_sampler(negatives == "relation")

    def meet_sampler(self, replaces_relations: bool) -> None:
        self.by_relations, self.selects_by_entity_ranks = replaces_relations, not replaces_relations
        self.reported = (
            ("relation/accuracy", "relation/hits@3", "relation/mrr") if replaces_relations else Ranking.reported
        )

    @property
    def criteria(self) -> dict[str, Criterion]:
        if self.by_relations:
            return {MAIN: Criterion(f"{self.selection_prefix}/relation/accuracy")}
        return super().criteria

    def validate(self, network: Network) -> dict[str, float]:
        if not self.by_relations:
            return super().validate(network)
        metrics = summarise_relations(
            self.relation_ranks(network.predictor(0).score_all, self.dataset.valid[self.selection_rows])
        )
        return {f"{self.selection_prefix}/relation/{key}": metrics[key] for key in ("accuracy", "mrr")}

    def measure(self, checkpoint: Weights, split: str) -> Measured:
        network: Any = checkpoint.network(self.dataset.graph)
        predictor, facts = network.predictor(2 * len(self.rows(split))), self.timely_facts(split)
        prefix = f"{self.timely_prefix(split)}/relation"
        measured = self.report(self.model_ranks(scores_to_rank(predictor), split), predictor, split)
        own = summarise_relations(ranks := self.relation_ranks(predictor.score_all, facts))
        if len(facts) and hasattr(network, "sampled_relation_scores") and not network.encoder.by_edges:
            rows = self.triples(split)
            memory_mb = _SAMPLED_ROWS * 4 * self.dataset.num_relations / 2**20
            sampled = summarise_relations(self.relation_ranks(network.sampled_relation_scores, rows, memory_mb))
            measured.results[f"{self.prefix(split)}/relation/sampled/accuracy"] = sampled["accuracy"]
        binary = self.binary(predictor.score) if split == "test" and len(facts) and len(self.dataset.valid) else {}
        counted = prefixed(
            prefix, summarise_relations(self.relation_ranks(relation_counter(self.dataset.graph), facts))
        )
        results = prefixed(prefix, own) | {baseline_key(key): value for key, value in counted.items()}
        results |= {key: float(parts.mean()) for key, parts in binary.items()}
        outcomes = {**measured.outcomes, **binary, **prefixed(prefix, _renamed(by_fact(ranks.filtered, (1, 3))))}
        return measured._replace(results=measured.results | results, outcomes=outcomes)

    @classmethod
    def describe(cls, results: Mapping[str, Any], split: str) -> Iterator[display.Section]:
        if keys := prefix_with(results, split, "relation/accuracy"):
            prefix = f"{keys}/relation"
            rows = {
                results["model"]: prefix,
                "  unfiltered": f"{prefix}/raw",
                "  on sampled neighbourhoods": f"{prefix}/sampled",
                "counting baseline": baseline_key(prefix),
            }
            title = f"{display.title(keys)}: {results[f'{prefix}/queries']:,} queries for the relation, filtered"
            yield display.ScoreTable(title, {"accuracy": "Accuracy", "hits@3": "Hits@3", "mrr": "MRR"}, rows, prefix)
            if results["reported"].startswith("relation/"):
                yield "It was trained to name relations. For the entity ranks below, train with negatives=uniform."
        yield from super().describe(results, split)

    def timely_facts(self, split: str) -> np.ndarray:
        return self.dataset.split(split)[self.timely_rows(split)]

    def relation_ranks(self, score_all: ScoreAll, facts: np.ndarray, memory_mb: float | None = None) -> Ranks:
        return rank_triples(score_all, facts, self.known, (RELATION,), memory_mb or self.limits.memory_mb)

    def binary(self, score: Score) -> dict[str, np.ndarray]:
        """By key, each test fact's part in the accuracy: true is above 0, or above a cut chosen on validation.

        The paper does not say what its false triples replace, so there are keys for relations and for entities.
        """
        parts = {}
        for name, corrupt in (("relation/binary", self._false_relations), ("binary", self._false_entities)):
            scored = {}
            for split in ("test", "valid"):
                facts = self.timely_facts(split)
                false, owners = corrupt(facts, derive_seed("binary", split))
                scores = score(np.concatenate([facts, false]))
                scored[split] = Scored(scores[: len(facts)], scores[len(facts) :], owners)
            parts[f"{name}/at_zero"] = scored["test"].accuracy_by_fact(0)
            parts[f"{name}/accuracy"] = scored["test"].accuracy_by_fact(scored["valid"].best_cut())
        return prefixed(self.timely_prefix("test"), parts)

    def _false_relations(self, facts: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
        """A triple that no split has for each fact that can have one, and the numbers of those facts."""
        drawn = draw_uniform(self.known.answers(facts, RELATION), self.dataset.num_relations, 1, seed)[:, 0]
        owners = np.flatnonzero(drawn != NONE_LEFT)
        return replace_slot(facts, RELATION, drawn)[owners], owners

    def _false_entities(self, facts: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
        false, owners, places = false_triples(facts, self.known, 1, seed)
        in_turn = places == owners % 2  # heads and tails
        return false[in_turn], owners[in_turn]


def summarise_relations(ranks: Ranks) -> dict[str, float]:
    return _renamed(summarise(ranks.filtered, (1, 3)) | prefixed("raw", summarise(ranks.raw, (1, 3))))


def _renamed(metrics: dict[str, Value]) -> dict[str, Value]:
    """Accuracy is Hits@1 among the R relations, so a tie at the top is a miss."""
    return {key.replace("hits@1", "accuracy"): value for key, value in metrics.items()}

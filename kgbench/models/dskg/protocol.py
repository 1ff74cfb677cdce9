"""DSKG's protocol: entity ranking with and without enhancement, cascade ranks and triple prediction."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from torch import Tensor

from kgbench.bounds import Count
from kgbench.data.dataset import Dataset
from kgbench.evaluation import display
from kgbench.evaluation.beam import best_pairs, complete, precision_curve
from kgbench.evaluation.keys import prefix_with
from kgbench.evaluation.protocol import Limits, Measured
from kgbench.evaluation.ranker import Ranks, by_fact, prefixed, rank_answers, rank_triples, summarise
from kgbench.evaluation.ranking import Ranking
from kgbench.graph.known import KnownTriples
from kgbench.graph.triples import HEAD, RELATION, TAIL, directed, replace_slot
from kgbench.models.dskg.network import DskgPredictor
from kgbench.nn.tensor_predictor import scores_to_rank
from kgbench.nn.weights import Weights
from kgbench.registry import register


@register("protocol", "sequential")
class SequentialRanking(Ranking):
    """The beam keeps `pairs` of (s, r), then `triples`. It runs at the test only. Other networks get plain ranking."""

    def __init__(self, dataset: Dataset, limits: Limits, *, pairs: Count, triples: Count) -> None:
        super().__init__(dataset, limits)
        self.widths = min(pairs, max(1, int(limits.max_scores) // dataset.num_entities)), triples

    def measure(self, checkpoint: Weights, split: str) -> Measured:
        network = checkpoint.network(self.dataset.graph)
        predictor: DskgPredictor = network.predictor(2 * len(self.rows(split)))  # type: ignore[assignment]
        if not (network.sequential and len(self.rows(split))):
            return self.report(self.model_ranks(scores_to_rank(predictor), split), predictor, split)
        plain, enhanced = self._rank_both(predictor, split)
        results, headline, tables, outcomes = self.report(enhanced, predictor, split)
        relations = self.relation_ranks(predictor, split)
        others = {"unenhanced": plain.filtered, "cascade": relations * enhanced.filtered, "next_relation": relations}
        for name, ranks in others.items():
            results |= prefixed(f"{self.prefix(split)}/{name}", summarise(ranks))
            outcomes = {**outcomes, **prefixed(f"{self.prefix(split)}/{name}", by_fact(ranks))}
        if split == "test":
            share = len(self.timely_rows(split)) / len(self.dataset.test)
            pairs, triples = (math.ceil(share * width) for width in self.widths)
            beam = complete(predictor, *best_pairs(predictor, pairs), triples)
            curve = precision_curve(beam.triples, self.dataset)
            counts = {key: value for key, value in curve[-1].items() if value is not None}
            results |= prefixed(f"{self.timely_prefix(split)}/beam", counts)
            tables = {**tables, "precision": curve}
        return Measured(results, headline, tables, outcomes)

    @classmethod
    def describe(cls, results: Mapping[str, Any], split: str) -> Iterator[display.Section]:
        variants = {"  without enhancement": "unenhanced", "  cascade (relation, then entity)": "cascade"}
        yield from display.entity_ranks(results, split, variants)
        yield from display.classification(results, split)
        if keys := prefix_with(results, split, "beam/n"):
            n, predicted, errors = (results[f"{keys}/beam/{key}"] for key in ("n", "predicted", "errors"))
            yield (
                f"Beam search: of {n:,} triples, {predicted:,} are held-out facts and {errors:,} are in no split. "
                f"The curve is in plots/precision-{split}.png."
            )

    def relation_ranks(self, predictor: DskgPredictor, split: str) -> np.ndarray:
        """(2, rows): each query's relation among all 2R under p(r | s), filtering the others that s has."""

        def pairs(triples: np.ndarray) -> np.ndarray:  # (s, r, 0), so that the relations known between s and 0 are s's
            both = np.concatenate([directed(triples, slot, predictor.num_relations) for slot in (HEAD, TAIL)])
            return replace_slot(both, TAIL, np.zeros(len(both), np.int64))

        known = KnownTriples(pairs(self.known.triples), predictor.num_entities, 2 * predictor.num_relations)
        ranks = rank_triples(
            lambda queries, _: predictor.log_relations(queries[:, HEAD]),
            pairs(self.triples(split)),
            known,
            (RELATION,),
            self.limits.memory_mb,
        )
        return ranks.filtered.reshape(2, -1)

    def _rank_both(self, predictor: DskgPredictor, split: str) -> tuple[Ranks, Ranks]:
        """Without enhancement and with it, from one product."""
        plain = []

        def score_all(queries: np.ndarray, slot: int) -> Tensor:
            scores = predictor.unenhanced(queries, slot)
            plain.append(rank_answers(scores, queries, slot, self.known))
            return predictor.enhance(scores, queries, slot)

        enhanced = self.rank(score_all, split)
        return Ranks(*(np.concatenate(counts).reshape(2, -1) for counts in zip(*plain, strict=True))), enhanced

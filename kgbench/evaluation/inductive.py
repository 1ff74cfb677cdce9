"""The inductive protocols: 50 candidates, AUC-PR and, on request, full ranking."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, Literal

import numpy as np

from kgbench.bounds import Count
from kgbench.data.dataset import Dataset
from kgbench.errors import InputError
from kgbench.evaluation import display
from kgbench.evaluation.baselines import Connectivity
from kgbench.evaluation.classification import Score, average_precision, classification_results, roc_auc
from kgbench.evaluation.keys import baseline_key, prefix_with
from kgbench.evaluation.protocol import MAIN, Criterion, Limits, Measured, Protocol
from kgbench.evaluation.ranker import Ranks, by_fact, prefixed, rank_first, summarise, tie_bounds
from kgbench.evaluation.ranking import Ranking
from kgbench.graph.chunks import DEFAULT_MEMORY_MB, ScoreAll, chunks
from kgbench.graph.corrupt import NONE_LEFT, draw_uniform
from kgbench.graph.random import derive_seed
from kgbench.graph.triples import HEAD, TAIL, replace_slot
from kgbench.nn.network import Network
from kgbench.nn.tensor_predictor import scores_to_rank
from kgbench.nn.weights import Weights
from kgbench.registry import models_that, register

CANDIDATES = 50
_HITS_AT = (1, 5, 10)


@register("protocol", "inductive")
class Inductive(Protocol):
    """Validates on the training graph, and tests on the second graph if there is one.

    A model that is selected by `mrr`, among all entities, is always tested that way too.
    """

    def __init__(
        self, dataset: Dataset, limits: Limits, *, select: Literal["sampled/mrr", "auc_roc", "mrr"], rows: Count
    ) -> None:
        super().__init__(
            dataset, limits._replace(selection_rows=limits.selection_rows and min(rows, limits.selection_rows))
        )
        self.select, self.selects_by_entity_ranks = select, select == "mrr"
        if select != "mrr":
            self.reported = ("sampled/mrr", "sampled/hits@10", "auc_pr", "mrr", "hits@10")

    def check(self, network: Any) -> None:
        if self.dataset.inductive is not None and not getattr(network, "inductive", True):
            raise InputError(
                "model.protocol.name=inductive tests on the second graph, and this model has no embeddings for its "
                f"entities. Use model.protocol.name=ranking, or an inductive model: {models_that('inductive')}."
            )

    @property
    def criteria(self) -> dict[str, Criterion]:
        return {MAIN: Criterion(f"{self.selection_prefix}/{self.select}")}

    def validate(self, network: Network) -> dict[str, float]:
        if self.select == "mrr":
            return self.validation_ranking(network)
        score = network.predictor(0).score
        if self.select == "auc_roc":
            return prefixed(self.selection_prefix, self._selection.areas(score))
        metrics = summarise(self._selection.ranks(score).filtered)
        return {f"{self.selection_prefix}/sampled/{key}": metrics[key] for key in ("mrr", "hits@1", "hits@10")}

    def measure(self, checkpoint: Weights, split: str) -> Measured:
        world = self.world(split)
        network, baseline = checkpoint.network(world.graph), Connectivity(world.graph)
        predictor = network.predictor(0)
        candidates, prefix = SampledCandidates(world, split, self.timely_rows(split)), self.timely_prefix(split)
        own, outcomes = candidates.metrics(predictor.score, predictor.score_all if network.reciprocal else None)
        headline, outcomes = prefixed(prefix, own), prefixed(f"{prefix}/sampled", outcomes)
        results: dict[str, Any] = {f"{split}/graph": world.name, **headline}
        results |= {
            baseline_key(key): value for key, value in prefixed(prefix, candidates.metrics(baseline.score)[0]).items()
        }
        if not self._is_full(split):
            results |= classification_results(predictor, self, split, with_corruptions=False)
            return Measured(results, headline, {}, outcomes)
        ranking = Ranking(world, self.limits)
        ranks = self.model_ranks(scores_to_rank(predictor), split)
        full = ranking.report(ranks, predictor, split)
        results |= full.results | prefixed(ranking.prefix(split), tie_bounds(ranks))
        connected = summarise(ranking.rank(baseline.score_all, split).filtered)
        results |= prefixed(baseline_key(f"{ranking.prefix(split)}/connectivity"), connected)
        return Measured(results, headline | full.headline, full.tables, {**outcomes, **full.outcomes})

    def is_measured(self, results: Mapping[str, Any], split: str) -> bool:
        lacks_full = self._is_full(split) and not Ranking(self.world(split), self.limits).is_measured(results, split)
        return f"{split}/sampled/queries" in results and not lacks_full

    def remarks(self) -> list[str]:
        remarks = super().remarks()
        if (second := self.dataset.inductive) is None:
            unusual = "There is no second graph (data.test_graph), so the test is on the training entities."
            return remarks if self.select == "mrr" else [*remarks, unusual]
        if shared := len(set(second.entities) & set(self.dataset.entities)):
            remarks.append(f"{shared:,} labels occur in both graphs. They count as different entities.")
        return [*remarks, f"The test is on the second graph, {second!r}"]

    @classmethod
    def describe(cls, results: Mapping[str, Any], split: str) -> Iterator[display.Section]:
        if keys := prefix_with(results, split, "sampled/mrr"):
            prefix, title = f"{keys}/sampled", display.title(keys, f" on {results[f'{split}/graph']}")
            title = f"{title}: {results[f'{prefix}/queries']:,} queries, among {CANDIDATES} candidates"
            rows = display.model_rows(results, prefix) | {"connectivity baseline": baseline_key(prefix)}
            yield display.ScoreTable(title, {"mrr": "MRR"} | {f"hits@{k}": f"Hits@{k}" for k in _HITS_AT}, rows, prefix)
            own, baseline = results[f"{keys}/auc_pr"], results[baseline_key(f"{keys}/auc_pr")]
            yield f"AUC-PR against one negative each: {own:.3f} (connectivity: {baseline:.3f}; guessing: 0.5)"
        yield from super().describe(results, split)

    def world(self, split: str) -> Dataset:
        return self.dataset.inductive if split == "test" and self.dataset.inductive else self.dataset

    def _is_full(self, split: str) -> bool:
        return self.select == "mrr" or (self.limits.full and split == "test")

    @cached_property
    def _selection(self) -> SampledCandidates:
        return SampledCandidates(self.dataset, "valid", self.selection_rows)


class SampledCandidates:
    """Each fact with 49 corruptions a side, the same for every model and seed.

    As published, they are drawn with replacement, rejecting only self-loops and the facts of the observed graph. So a
    held-out fact can be among them, even the answer itself.
    """

    def __init__(self, world: Dataset, split: str, rows: np.ndarray) -> None:
        self.facts, self.num_entities = world.split(split)[rows], world.num_entities
        queries, slots = np.tile(self.facts, (2, 1)), np.repeat([HEAD, TAIL], len(rows))
        anchors, seed = queries[np.arange(len(queries)), 2 - slots], derive_seed("candidates", split)
        rejected = world.graph.known.answers(queries, slots).including(anchors)
        drawn = draw_uniform(rejected, world.num_entities, CANDIDATES - 1, seed)
        # Where the graph leaves no false candidate, the answer stands in: the query then counts as all ties.
        answers = queries[np.arange(len(queries)), slots, None]
        ids = np.hstack([answers, np.where(drawn == NONE_LEFT, answers, drawn)])
        triples = replace_slot(queries.repeat(CANDIDATES, 0), slots.repeat(CANDIDATES), ids.ravel())
        self.triples = triples.reshape(-1, CANDIDATES, 3)  # (2 * facts, 50, 3): the answer first
        self.paired = np.arange(len(rows)) + len(rows) * np.random.default_rng(seed).integers(2, size=len(rows))

    def ranks(self, score: Score, score_all: ScoreAll | None = None) -> Ranks:
        """`score_all` is for a model that reads a head query in a way of its own."""
        if score_all is None:
            return rank_first(score(self.triples.reshape(-1, 3)).reshape(-1, CANDIDATES))
        scores = [
            np.take_along_axis(score_all(part[:, 0], slot), part[:, :, slot], 1)
            for slot, side in zip((HEAD, TAIL), np.split(self.triples, 2), strict=True)
            for part in chunks(side, self.num_entities, DEFAULT_MEMORY_MB)
        ]
        return rank_first(np.concatenate(scores))

    def areas(self, score: Score) -> dict[str, float]:
        """Over every fact and one corruption of it, pooled."""
        scores = score(self.triples[self.paired, :2].reshape(-1, 3))
        true = np.arange(len(scores)) % 2 == 0
        return {"auc_pr": average_precision(scores, true), "auc_roc": roc_auc(scores, true)}

    def metrics(
        self, score: Score, score_all: ScoreAll | None = None
    ) -> tuple[dict[str, float], dict[str, np.ndarray]]:
        """With each fact's own."""
        if not len(self.facts):
            return {"sampled/queries": 0}, {}
        ranks = self.ranks(score, score_all)
        metrics = summarise(ranks.filtered, _HITS_AT) | {"tied": float(np.mean(ranks.tied > 0))} | tie_bounds(ranks)
        return prefixed("sampled", metrics) | self.areas(score), by_fact(ranks.filtered.reshape(2, -1), _HITS_AT)

"""The protocol of uncertain graphs: errors of the confidence, weighted ranks of tails, and ordinary ranking."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, Literal, NamedTuple

import numpy as np

from kgbench.data import splitting
from kgbench.data.dataset import SPLITS, Dataset
from kgbench.errors import InputError, non_finite_scores
from kgbench.evaluation import display
from kgbench.evaluation.baselines import frequency_scorer
from kgbench.evaluation.keys import baseline_key, prefix_in
from kgbench.evaluation.protocol import MAIN, Criterion, Limits, Measured, Rows
from kgbench.evaluation.ranker import Ranks, prefixed, rank_triples, summarise
from kgbench.evaluation.ranking import Ranking
from kgbench.graph.corrupt import false_triples
from kgbench.graph.random import derive_seed
from kgbench.graph.triples import TAIL
from kgbench.models.passleaf.weighted import ndcgs, weighted_ranks
from kgbench.nn.network import Network
from kgbench.nn.tensor_predictor import scores_to_rank
from kgbench.nn.weights import CONFIDENCE, Weights
from kgbench.registry import register

_FALSE_PER_SIDE = 10
_THRESHOLDS = (0.3, 0.5, 0.7)
_BINS = 10
_SHOWN = {"mse": "MSE", "mae": "MAE", "mixed_mse": "Mixed MSE", "wmrr": "WMRR", "wmr": "WMR", "ndcg": "nDCG"}


class Guesses(NamedTuple):
    """A model's confidences in some facts, and in their corruptions."""

    targets: np.ndarray  # (facts,)
    true: np.ndarray  # (facts,)
    false: np.ndarray  # (corruptions,)
    owners: np.ndarray  # (corruptions,) the fact that each came from
    paired: np.ndarray  # (corruptions,) bool: the one per fact that joins the mixed errors

    def errors(self, among: np.ndarray | None = None) -> dict[str, float]:
        """Of all facts, or of those where (facts,) `among` holds."""
        among = np.ones(len(self.true), bool) if among is None else among
        true, kept = (self.true - self.targets)[among].astype(np.float64), among[self.owners]
        kinds = {"": true, "neg_": self.false[kept], "mixed_": np.concatenate([true, self.false[kept & self.paired]])}
        means = {"mse": np.square, "mae": np.abs}
        return {kind + name: float(of(e).mean()) for kind, e in kinds.items() for name, of in means.items() if len(e)}

    def calibration(self) -> Rows:
        """The mean target by predicted confidence: of the facts alone, and with as many false triples."""
        false, table = self.false[self.paired], []
        mixed = np.concatenate([self.true, false]), np.concatenate([self.targets, np.zeros(len(false))])
        for name, (guesses, targets) in {"facts": (self.true, self.targets), "mixed": mixed}.items():
            bins = np.minimum(guesses * _BINS, _BINS - 1).astype(int)
            for members in (bins == number for number in np.unique(bins)):
                means = {"predicted": guesses[members].mean(), "actual": targets[members].mean()}
                table.append({"set": name, **means, "rows": members.sum()})
        return table


@register("protocol", "uncertain")
class UncertainRanking(Ranking):
    """`checkpoints=two` keeps one for ranks, by raw Hits@20, and one for confidences, by MSE, as PASSLEAF does.

    `one` keeps the best by `overall`: weighted MRR over the root of MSE plus mixed MSE.
    """

    reported = ("mse", "mixed_mse", "wmrr", "ndcg")
    uses_confidence, selects_by_entity_ranks = True, False

    def __init__(self, dataset: Dataset, limits: Limits, *, checkpoints: Literal["one", "two"]) -> None:
        super().__init__(dataset, limits)
        self.confidence, self.checkpoints = dataset.required_confidence(), checkpoints

    def check(self, network: Any) -> None:
        if not getattr(network, "uncertain", True):
            raise InputError(
                "model.protocol.name=uncertain measures confidences, and this model predicts none. "
                "Use model.protocol.name=ranking, or model=calibrated."
            )

    @property
    def criteria(self) -> dict[str, Criterion]:
        prefix = self.selection_prefix
        if self.checkpoints == "one":
            return {MAIN: Criterion(f"{prefix}/overall")}
        return {MAIN: Criterion(f"{prefix}/raw/tail/hits@20"), CONFIDENCE: Criterion(f"{prefix}/mse", -1)}

    def validate(self, network: Network) -> dict[str, float]:
        rows = self.selection_rows
        score_all = scores_to_rank(network.predictor(len(rows)))
        ranks = rank_triples(score_all, self.dataset.valid[rows], self.known, (TAIL,), self.limits.memory_mb)
        errors = self.guesses(network.confidences, "valid", rows, 1).errors()
        wmrr = weighted_ranks(ranks.filtered[0], self.confidence["valid"][rows]).get("wmrr", 0.0)
        overall = wmrr / max(errors["mse"] + errors["mixed_mse"], 1e-9) ** 0.5
        metrics = {"overall": overall, "wmrr": wmrr, "raw/tail/hits@20": float(np.mean(ranks.raw <= 20))}
        return prefixed(self.selection_prefix, metrics | {key: errors[key] for key in ("mse", "mixed_mse")})

    def measure(self, checkpoint: Weights, split: str) -> Measured:
        if not len(rows := self.rows(split)):
            return super().measure(checkpoint, split)
        predictor, prefix = self.predictor(checkpoint, split), self.prefix(split)
        ranks = self.model_ranks(scores_to_rank(predictor), split)
        results, headline, tables, outcomes = self.report(ranks, predictor, split)
        guesses = self.guesses(checkpoint.network(self.dataset.graph, CONFIDENCE).confidences, split, rows)
        novel = ~self.dataset.graph.known.contains(self.triples(split))
        counted = self.rank(frequency_scorer(self.dataset.graph), split, (TAIL,))
        for keys, among in ((prefix, np.ones_like(novel)), (f"{prefix}/novel", novel)):
            own = {"rows": int(among.sum())} | guesses.errors(among) | self._weighted(ranks, guesses.targets, among)
            trivial = self.constant(split, rows[among]) | self._weighted(counted, guesses.targets, among)
            results |= prefixed(keys, own) | {baseline_key(key): v for key, v in prefixed(keys, trivial).items()}
        for threshold in _THRESHOLDS:  # the very queries that a run with data.min_confidence has under raw/
            confident = ranks.raw[:, guesses.targets >= np.float32(threshold)]
            results |= prefixed(f"{prefix}/from_{threshold}/raw", summarise(confident))
        tested = splitting.Rows(self.triples(split), guesses.targets)
        everything = splitting.Rows(
            self.dataset.all_triples(), np.concatenate([self.confidence[name] for name in SPLITS])
        )
        gains = ndcgs(predictor.score_all, tested, everything, self.dataset.num_entities, self.limits.memory_mb)
        if self.checkpoints == "two":
            results |= {f"checkpoint/{purpose}/epoch": epoch for purpose, epoch in checkpoint.epochs.items()}
        errors, weights = guesses.true - guesses.targets, guesses.targets / max(guesses.targets.mean(), 1e-12)
        each = prefixed(prefix, {"mse": errors**2, "mae": abs(errors), "wmrr": weights / ranks.filtered[-1]})
        each |= prefixed(prefix, {key: values for key, values in gains.items() if "pooled" in key})
        results |= prefixed(prefix, {key: float(values.mean()) for key, values in gains.items()})
        tables = {**tables, "calibration": guesses.calibration()}
        return Measured(results, headline, tables, {**outcomes, **each})

    @classmethod
    def describe(cls, results: Mapping[str, Any], split: str) -> Iterator[display.Section]:
        yield from super().describe(results, split)
        if (prefix := prefix_in(results, split)) is None or f"{prefix}/mse" not in results:
            return
        titles = {prefix: f"{display.title(prefix)} confidences and weighted tail ranks"}
        if 0 < results[f"{prefix}/novel/rows"] < results[f"{prefix}/rows"]:
            titles[f"{prefix}/novel"] = "The same, without the rows that are also in training"
        for keys, title in titles.items():
            rows = {results["model"]: keys, "constant, and frequency": display.baseline_prefix(keys)}
            yield display.ScoreTable(f"{title}: {results[f'{keys}/rows']:,} facts", _SHOWN, rows, keys)
        if "checkpoint/confidence/epoch" in results:
            ranking, confidence = (results[f"checkpoint/{purpose}/epoch"] for purpose in (MAIN, CONFIDENCE))
            yield f"Ranks and `score` are from epoch {ranking}; errors and `confidence` from epoch {confidence}."

    def guesses(
        self,
        confidences: Callable[[np.ndarray], np.ndarray],
        split: str,
        rows: np.ndarray,
        per_side: int = _FALSE_PER_SIDE,
    ) -> Guesses:
        """The corruptions are in no split, and the same for every model and seed."""
        facts = self.dataset.split(split)[rows]
        false, owners, places = false_triples(facts, self.known, per_side, derive_seed("false", split))
        guessed = confidences(np.concatenate([facts, false]))
        if not np.isfinite(guessed).all():
            raise non_finite_scores()
        paired = places == owners % 2 * per_side  # heads and tails in turn
        return Guesses(self.confidence[split][rows], guessed[: len(facts)], guessed[len(facts) :], owners, paired)

    def constant(self, split: str, rows: np.ndarray) -> dict[str, float]:
        """The errors of always guessing the mean training confidence or, for the mixed ones, half of it."""
        mean, targets = float(self.confidence["train"].mean()), self.confidence[split][rows]
        each = np.arange(len(rows))

        def errors(guess: float) -> dict[str, float]:
            guesses = np.full(len(rows), guess)
            return Guesses(targets, guesses, guesses, each, each >= 0).errors()

        plain = {key: value for key, value in errors(mean).items() if "_" not in key}
        return plain | {key: value for key, value in errors(mean / 2).items() if key.startswith("mixed")}

    @staticmethod
    def _weighted(ranks: Ranks, confidences: np.ndarray, among: np.ndarray) -> dict[str, float]:
        """Of the tail queries, which are ranked last."""
        filtered, raw = (weighted_ranks(kind[-1, among], confidences[among]) for kind in (ranks.filtered, ranks.raw))
        return filtered | prefixed("raw", raw)

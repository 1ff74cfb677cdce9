"""All that the last stage learns, and the same as tensors and text for a checkpoint, which holds no code."""

import hashlib
import json
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from kgbench.evaluation.calibration import Calibration
from kgbench.graph.rules import Rules
from kgbench.graph.triples import Graph
from kgbench.models.hybrid.attributes import Attributes
from kgbench.models.hybrid.paths import LEVELS, LONGEST, PathRules
from kgbench.models.hybrid.perceptron import Perceptron
from kgbench.models.hybrid.probability import Calibrator
from kgbench.models.hybrid.scoring import Scorer
from kgbench.models.hybrid.trees import Forests

UNASKED = -1  # the probable step of a relation that is no target


class Learned(NamedTuple):
    entities: str  # a digest of their labels, which tells the training graph from another
    attributes: Attributes
    sentences: np.ndarray | None  # (entities, width)
    rules: PathRules
    features: list[str]  # those of the graph
    twins: list[Rules]  # those that validation could not test, since the split keeps twins together
    probable_steps: np.ndarray  # (relations,) the side from which a fact's probability is asked
    scorer: Scorer
    calibrator: Calibrator | None
    rules_calibrator: Calibrator | None  # for another graph, where the embeddings mean nothing
    reliability: list[dict[str, float]]

    def stored(self) -> dict[str, Any]:
        import torch

        return self.plain(lambda array: torch.from_numpy(np.ascontiguousarray(array)))

    def plain(self, convert: Callable[[np.ndarray], Any] = np.asarray) -> dict[str, Any]:
        """As containers, numbers and text, with each array converted."""
        return _plain(self._asdict(), convert)

    @classmethod
    def restored(cls, stored: dict[str, Any]) -> "Learned":
        """From either of those."""
        values = _arrays(stored)
        perceptron, rule_trees, weights, last_trees = values["scorer"]
        values["scorer"] = Scorer(
            perceptron and Perceptron(perceptron), Forests(rule_trees), tuple(weights), Forests(last_trees)
        )
        values["attributes"], values["rules"] = Attributes(*values["attributes"]), PathRules(*values["rules"])
        values["twins"] = [Rules(*each) for each in values["twins"]]
        for name in ("calibrator", "rules_calibrator"):
            if values[name] is not None:
                line, trees, sharpening, *others = values[name]
                values[name] = Calibrator(Calibration(*line), Forests(trees), Calibration(*sharpening), *others)
        return cls(**values)

    def check(self, graph: Graph) -> None:
        """Compiled loops would not notice an id that is out of range."""
        first_rule, bodies, cases, hits = self.rules
        fits = len(first_rule) == 2 * graph.num_relations + 1 and bodies.shape == (first_rule[-1], LONGEST)
        fits = fits and first_rule[0] == 0 and bool((np.diff(first_rule) >= 0).all())
        fits = fits and cases.shape == hits.shape == (len(bodies), LEVELS) and self.attributes.edges.min(initial=0) >= 0
        fits = fits and self.attributes.edges[:, 2].max(initial=-1) < len(self.attributes.labels)
        if not fits:
            raise RuntimeError("its rules do not fit the graph")


def digest_of_entities(graph: Graph) -> str:
    labels = list(graph.info.labels) if graph.info else graph.num_entities
    return hashlib.sha256(json.dumps(labels).encode()).hexdigest()


def _plain(value: Any, convert: Callable[[np.ndarray], Any]) -> Any:
    if isinstance(value, np.ndarray):
        return convert(value)
    if isinstance(value, Perceptron):
        return _plain(value.weights, convert)
    if isinstance(value, Forests):
        return value.texts
    if isinstance(value, dict):
        return {name: _plain(each, convert) for name, each in value.items()}
    if isinstance(value, tuple | list):
        return [_plain(each, convert) for each in value]
    return value.item() if isinstance(value, np.generic) else value


def _arrays(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _arrays(each) for name, each in value.items()}
    if isinstance(value, list):
        return [_arrays(each) for each in value]
    return value.cpu().numpy() if hasattr(value, "numpy") else value  # a tensor

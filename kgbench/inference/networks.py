"""A run's networks in torch."""

import copy
from collections.abc import Mapping
from mmap import mmap

from kgbench.data.dataset import Dataset
from kgbench.graph.triples import Graph
from kgbench.inference.eligibility import Eligibility
from kgbench.nn.network import Network
from kgbench.nn.weights import CONFIDENCE
from kgbench.runs.checkpoints import Checkpoint
from kgbench.runs.folder import BEST, REFIT, RunFolder
from kgbench.runs.plugin_scores import check_scores


class Networks:
    """`evaluated` saw only the training facts. `predicting` is its refit if there is one, and reads `graph`.

    `opened` has the checkpoints as they were when the run was opened, since the folder may have been trained on.
    """

    def __init__(self, folder: RunFolder, dataset: Dataset, refit: bool | str, opened: Mapping[str, mmap]) -> None:
        self.best = self.latest = Checkpoint(folder.path / BEST, opened=opened.get(BEST))
        self.graph = dataset.graph
        self.evaluated = self.predicting = self.best.network(self.graph)
        check_scores(folder, self.graph)
        if refit:
            self.latest = Checkpoint(folder.path / REFIT, opened=opened.get(REFIT))
            self.graph = dataset.for_refit(refit).graph
            self.predicting = self.latest.network(self.graph)
        self.eligible = self.learned = Eligibility(dataset, self.graph)

    def over(self, dataset: Dataset, observed: Graph) -> "Networks":
        """Predicting within another graph, of which it observes these facts."""
        other = copy.copy(self)
        other.graph, other.eligible = observed, Eligibility(dataset, observed, self.learned)
        other.predicting = self.latest.network(observed)
        return other

    def confident(self) -> Network:
        """The one that gives confidences."""
        return self.latest.network(self.graph, CONFIDENCE) if CONFIDENCE in self.latest.epochs else self.predicting

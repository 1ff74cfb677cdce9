"""A network as settings and tensors, which can be put over a graph."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import torch

from kgbench import registry
from kgbench.graph.triples import Graph
from kgbench.nn.network import Network

MAIN = "ranking"  # the purpose of the weights that every run keeps
CONFIDENCE = "confidence"  # of those that give confidences, where they are others


@dataclass
class Weights:
    settings: Mapping[str, Any]  # of a registered network
    states: Mapping[str, Mapping[str, Any]]  # by purpose. With none, the network is untrained
    device: torch.device | str = "cpu"
    epochs: Mapping[str, int] = field(default_factory=dict)  # by purpose, the epoch that its state is from
    built: Mapping[Graph, Network] = field(default_factory=dict)  # those of MAIN that need no building
    for_validation: bool = False

    def network(self, graph: Graph, purpose: str = MAIN) -> Network:
        """Over the graph that it was trained on, or over any other if it is inductive."""
        if graph in self.built and (purpose == MAIN or purpose not in self.states):
            return self.built[graph]
        with torch.random.fork_rng(devices=[]):
            network: Network = registry.build("network", self.settings, graph)
        if self.states:
            network.load_state_dict(self.states.get(purpose, self.states[MAIN]))
        network = network.to(self.device).eval()
        return network.for_validation() if self.for_validation else network

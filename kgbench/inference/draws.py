"""Looking at what a sampler draws."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch

from kgbench import registry
from kgbench.config.settings import NegativeSettings, check_part, validated
from kgbench.errors import unknown
from kgbench.graph.triples import HEAD, TAIL, Graph
from kgbench.negatives.sampler import Wanted
from kgbench.nn.batch import Batch
from kgbench.nn.network import Network
from kgbench.runs.plugins import loaded_plugins
from kgbench.runs.project import Project

_SHOWN = 5  # unless negatives.n says otherwise
_ROUNDS = 20  # a sampler that learns from its own draws, as NSCaching does, is shown after this many


def draw_for(
    fact: np.ndarray,
    replace: str,
    own: Mapping[str, Any],
    overrides: Sequence[str],
    graph: Graph,
    network: Network,
    seed: int,
) -> np.ndarray:
    """(n, 3) corruptions of one (3,) fact, by the run's `own` sampler unless the overrides name another."""
    if replace not in (slots := {"head": HEAD, "tail": TAIL}):
        raise unknown("slot", replace, slots)
    if not any(override.startswith("negatives=") for override in overrides):
        stored = (f"negatives.{key}={json.dumps(value)}" for key, value in own.items())
        overrides = [f"negatives={own['name']}", *stored, *overrides]
    config = Project.of(loaded_plugins()).composer.compose(["~model", *overrides])
    settings = validated(NegativeSettings, config.values["negatives"], "negatives", config.aliases)
    wanted = Wanted(settings.n or _SHOWN, loops=False, likely_true=settings.likely_true)
    sampler = registry.build("sampler", check_part("sampler", settings.own, "negatives", config.aliases), graph, wanted)
    sampler.attach(network)
    for step in range(_ROUNDS):
        negatives = sampler.draw_in(np.array([slots[replace]]), fact[None], seed * _ROUNDS + step)
    drawn = Batch(torch.from_numpy(fact[None]), negatives).corrupted()[0]
    return drawn if negatives.valid is None else drawn[negatives.valid[0].numpy()]

"""Refusing, before anything is allocated, a run that cannot fit."""

import contextlib
import sys
from dataclasses import replace
from pathlib import Path

import psutil
import torch

from kgbench import registry
from kgbench.config.settings import Settings, Stage
from kgbench.errors import InputError
from kgbench.graph.triples import Graph
from kgbench.nn.network import Network
from kgbench.nn.optimiser import OPTIMISERS
from kgbench.runs.device import gpu_bytes


def check_memory(settings: Settings, graph: Graph, queries: int, device: torch.device) -> None:
    """The estimates count only what is surely held at once, so a run that fits is not refused."""
    on_gpu = device.type != "cpu"
    free = gpu_bytes(settings.trainer, device) if on_gpu else free_bytes()
    for name, stage in settings.stages.items():
        try:  # the weights' shapes alone, and no index of the facts
            with torch.random.fork_rng(devices=[]), torch.device("meta"):
                network = registry.build("network", stage.network, replace(graph, triples=graph.triples[:1]))
        except (RuntimeError, TypeError):  # a plugin that reads its new tensors cannot be sized this way
            continue
        weights = 4 * sum(parameter.numel() for parameter in network.parameters())
        copies = 2 + len(OPTIMISERS[stage.optimiser].moments) + (not stage.row_updates or on_gpu)
        # A GPU takes a batch in several passes if it must.
        step = 0 if on_gpu else _step_bytes(settings, stage, network, graph)
        scores = (
            4 * graph.num_entities * min(queries, max(1, settings.evaluation.memory_mb * 2**18 // graph.num_entities))
        )
        needs = {
            "model.width": weights * copies,
            f"model.stages.{name}.batch_size or negatives.n": step,
            "evaluation.memory_mb": scores,
        }
        if (total := weights * copies + max(step, scores)) > free:
            raise InputError(
                f"Stage {name} needs at least {total / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB is free. "
                f"Lower {max(needs, key=lambda key: needs[key])}."
            )


def _step_bytes(settings: Settings, stage: Stage, network: Network, graph: Graph) -> float:
    rows = min(stage.batch_size or len(graph.triples), len(graph.triples))
    sampler = registry.find("sampler", settings.negatives.name)
    negatives, shared = sampler.count(graph, stage.negatives, stage.shared_negatives)
    return rows * negatives * (5 if shared else 20) + 4 * network.cells_per_step(graph, rows, negatives, shared)


def free_bytes() -> float:
    """The least of what the machine, the container and the process's own limits leave."""
    process = psutil.Process()
    held, limits = process.memory_info(), [float(psutil.virtual_memory().available)]
    if sys.platform == "linux":
        for kind, used in ((psutil.RLIMIT_AS, held.vms), (psutil.RLIMIT_DATA, held.rss)):
            if (limit := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
                limits.append(limit - used)
    with contextlib.suppress(OSError, ValueError):  # no container, or "max"
        limits.append(int(Path("/sys/fs/cgroup/memory.max").read_text()) - held.rss)
    return min(limits)

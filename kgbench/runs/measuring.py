"""Measuring the checkpoints of a run, while it is trained or later."""

import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch

from kgbench import registry
from kgbench.config.settings import RERANK
from kgbench.data.dataset import Dataset
from kgbench.evaluation.keys import CROSS_VALIDATED
from kgbench.evaluation.protocol import Limits, Measured, Protocol
from kgbench.evaluation.ranker import prefixed
from kgbench.files import damage_explained, write_json
from kgbench.runs.checkpoints import Checkpoint
from kgbench.runs.folder import BEST, RunFolder
from kgbench.runs.outputs import write_tables
from kgbench.runs.plugin_scores import check_scores
from kgbench.terminal import note


def measure_stages(checkpoints: Mapping[str, Path], protocol: Protocol, split: str, device: torch.device) -> Measured:
    """The last stage in full, and the headline of every stage under `stage/<name>/`."""
    *earlier, last = checkpoints
    results: dict[str, float] = {}
    for name in earlier:
        results |= prefixed(f"stage/{name}", protocol.headline(Checkpoint(checkpoints[name], device), split))
    started, graph = time.perf_counter(), protocol.world(split).graph
    weights = Checkpoint(checkpoints[last], device, for_validation=split == "valid")
    weights.built = {graph: (network := weights.network(graph))}
    final = protocol.measure(weights, split)
    if split == "valid" and last == RERANK:
        results[CROSS_VALIDATED] = True
        final = final._replace(tables={**final.tables, "reliability": network.reliability()})
    results |= prefixed(f"stage/{last}", final.headline) | protocol.untested(split)
    return final._replace(results=final.results | {f"time/{split}_s": time.perf_counter() - started} | results)


def measure_stored(folder: RunFolder, protocol: Protocol, split: str, device: torch.device) -> Measured:
    """A finished run's results, with one split measured afresh."""
    stored = folder.read_results()
    *earlier, last = stored["stages"].split()
    checkpoints = {name: folder.path / stored[f"stage/{name}/folder"] / BEST for name in earlier}
    # stages/ may have been deleted to save space; the model itself is at the top.
    checkpoints = {name: path for name, path in checkpoints.items() if path.exists()} | {last: folder.path / BEST}
    check_scores(folder, protocol.dataset.graph)
    measured = measure_stages(checkpoints, protocol, split, device)
    return measured._replace(results=stored | measured.results)


def store(folder: RunFolder, split: str, measured: Measured) -> None:
    write_tables(folder, split, measured)
    write_json(folder.results, measured.results)


def stored_protocol(folder: RunFolder, dataset: Dataset, **changed: Any) -> Protocol:
    """That of a run's settings, with any of its `Limits` changed."""
    config = folder.read_config()
    with damage_explained(folder.path / "config.yaml"):
        limits, settings = Limits(**config["evaluation"]), config["model"]["protocol"]
    return registry.build("protocol", settings, dataset, limits._replace(**changed))


def evaluate_run(folder: RunFolder, full: bool = False) -> dict[str, Any]:
    """Test a finished run. Its results.json gains the test keys that it lacks."""
    protocol = stored_protocol(folder, Dataset.load(folder.data), **({"full": True} if full else {}))
    before, measured = folder.read_results(), measure_stored(folder, protocol, "test", torch.device("cpu"))
    if not protocol.is_measured(before, "test"):
        try:
            with folder.locked():
                if folder.read_results() == before:  # or it was trained on meanwhile
                    store(folder, "test", measured)
        except OSError as error:
            note(f"The test results are shown but not saved: {error}")
    return measured.results

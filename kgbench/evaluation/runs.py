"""Measuring the checkpoints of a run, while it is trained or later."""

import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
import yaml

from kgbench.checkpoints import load_network
from kgbench.data.dataset import Dataset
from kgbench.evaluation.keys import value_of
from kgbench.evaluation.protocol import Measured, Protocol
from kgbench.evaluation.ranker import prefixed
from kgbench.files import damage_explained, write_json
from kgbench.folder import BEST, RunFolder
from kgbench.reporting.outputs import write_breakdown
from kgbench.reporting.terminal import note


def measure_stages(checkpoints: Mapping[str, Path], protocol: Protocol, split: str, device: torch.device) -> Measured:
    """The last stage in full, and the headline of every stage under `stage/<name>/`."""
    results: dict[str, float] = {}
    for position, (name, checkpoint) in enumerate(checkpoints.items(), 1):
        started = time.perf_counter()
        network = load_network(checkpoint, protocol.dataset.graph).to(device)
        predictor = network.predictor(2 * len(protocol.rows(split)))
        ranks = protocol.rank(predictor.score_all, split)
        results |= prefixed(f"stage/{name}", protocol.headline(ranks, split))
        if position == len(checkpoints):
            final = protocol.measure(ranks, predictor.score, split)
    return Measured(final.results | {f"time/{split}_s": time.perf_counter() - started} | results, final.breakdown)


def is_measured(results: Mapping[str, Any], protocol: Protocol, split: str) -> bool:
    queries = value_of(results, split, "queries")
    return queries is not None and queries >= 2 * len(protocol.rows(split))


def measure_stored(folder: RunFolder, protocol: Protocol, split: str, device: torch.device) -> Measured:
    """A finished run's results, with one split measured afresh."""
    stored = folder.read_results()
    *earlier, last = stored["stages"].split()
    checkpoints = {name: folder.path / stored[f"stage/{name}/folder"] / BEST for name in earlier}
    # stages/ may have been deleted to save space; the model itself is at the top.
    checkpoints = {name: path for name, path in checkpoints.items() if path.exists()} | {last: folder.path / BEST}
    measured = measure_stages(checkpoints, protocol, split, device)
    return measured._replace(results=stored | measured.results)


def store(folder: RunFolder, split: str, measured: Measured) -> None:
    write_breakdown(folder, split, measured.breakdown)
    write_json(folder.results, measured.results)


def evaluate_run(folder: RunFolder) -> dict[str, Any]:
    """Test a finished run. If it was never tested, its results.json gains the test keys."""
    with damage_explained(config := folder.path / "config.yaml", yaml.YAMLError):
        options = yaml.safe_load(config.read_bytes())["evaluation"]
    protocol = Protocol(Dataset.load(folder.data), options["memory_mb"], options["max_scores"])
    before, measured = folder.read_results(), measure_stored(folder, protocol, "test", torch.device("cpu"))
    if not is_measured(before, protocol, "test"):
        try:
            with folder.locked():
                if folder.read_results() == before:  # or it was trained on meanwhile
                    store(folder, "test", measured)
        except OSError as error:
            note(f"The test results are shown but not saved: {error}")
    return measured.results

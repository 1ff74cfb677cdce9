"""What is checked of each model, as rows of three tables."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from gpu import rates
from gpu.agreement import CPU, Agreement, Place, outcome

import kgbench
from kgbench.config.settings import Settings
from kgbench.data.sources import load_dataset
from kgbench.kernels.dispatch import plain_definitions
from kgbench.nn.weights import MAIN
from kgbench.runs.checkpoints import Checkpoint
from kgbench.runs.device import prepare
from kgbench.runs.folder import BEST
from kgbench.runs.runner import configure

LIMIT_GB = 11
_RANKED_ROWS = 50
Row = dict[str, Any]


@dataclass
class Check:
    """In a rehearsal, the plain definitions on the CPU play the GPU."""

    rehearsal: bool
    seconds: float  # of each rate
    learning: list[Row] = field(default_factory=list)
    stages: list[Row] = field(default_factory=list)
    peers: list[Row] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.trainer = "trainer=cpu" if self.rehearsal else "trainer=rtx2080ti"
        gpu = Place(torch.device("cuda", 0), {"accelerator": "cuda"})
        self.place = CPU._replace(context=plain_definitions) if self.rehearsal else gpu

    def model(self, name: str) -> None:
        with tempfile.TemporaryDirectory() as folder:
            small, results = self._learn(name, Path(folder))
            usual = self._settings(name)
            for stage in small.stages:
                state = Checkpoint(Path(folder) / results[f"stage/{stage}/folder"] / BEST).states[MAIN]
                self.stages.append({"model": name, "stage": stage} | self._stage(small, usual, stage, state))
        if name in rates.PYG:
            self._beside_pyg(name)

    def _settings(self, name: str, *more: str) -> Settings:
        return configure([f"model={name}", self.trainer, *more])

    def _learn(self, name: str, folder: Path) -> tuple[Settings, dict[str, Any]]:
        """A whole short run, which must beat its baseline."""
        lines = "schedule=smoke", "data.size=1500", "evaluation.full=true", "wandb.mode=disabled", "reuse=false"
        with self._on_device() as memory:
            run = kgbench.train(f"model={name}", self.trainer, *lines, f"run_dir={folder}")
        key = "relation/accuracy" if run.names_relations else "mrr"
        own, baseline = (run.results[f"{prefix}/{key}"] for prefix in ("test", "baseline"))
        row = {"model": name, "measure": key, "test": own, "baseline": baseline, "peak GB": memory.get("GB")}
        self.learning.append(row | {"passed": own > baseline and memory.get("GB", 0) <= LIMIT_GB})
        return self._settings(name, *lines), run.results

    def _stage(self, small: Settings, usual: Settings, stage: str, state: Any) -> Row:
        """Agreement, from the short run's weights; then rates and memory at the default sizes."""
        given = small, stage, load_dataset(**small.data_options), state, _RANKED_ROWS
        expected = outcome(CPU, *given)
        with self._deterministic(small):
            agreement = Agreement.of(expected, outcome(self.place, *given))
        dataset = load_dataset(**usual.data_options)
        with self._on_device() as memory:
            clock = rates.training(usual, stage, dataset, self.seconds)
            queries = rates.ranking(usual, stage, dataset, self.seconds / 2, 4 if self.rehearsal else _RANKED_ROWS)
        row = dict(zip(("loss error", "gradient error", "stray rows", "equal ranks"), agreement, strict=True))
        row |= {"rows/s": clock.rate, "queries/s": queries, "waits/step": clock.waits, "peak GB": memory.get("GB")}
        return row | {"passed": agreement.holds and memory.get("GB", 0) <= LIMIT_GB}

    def _beside_pyg(self, name: str) -> None:
        settings = rates.like_pyg(self._settings(name, "negatives=uniform", f"data.size={rates.FACTS}"))
        (stage,), dataset = settings.stages, load_dataset(**settings.data_options)
        with self._on_device():
            given = settings, stage, dataset, self.seconds
            ours = rates.training(*given).rate, rates.ranking(*given, 20 * _RANKED_ROWS)
        theirs = rates.of_pyg(name, dataset, self.place.device, self.seconds)
        for job, own, other in zip(("train, rows/s", "rank, queries/s"), ours, theirs, strict=True):
            self.peers.append({"model": name, "job": job, "kgbench": own, "PyG": other, "ratio": own / other})

    @contextmanager
    def _on_device(self) -> Iterator[dict[str, float]]:
        """What it gives has, afterwards, the GPU's peak under "GB"."""
        memory: dict[str, float] = {}
        if not self.rehearsal:
            torch.cuda.empty_cache()
            torch.cuda.reset_peak_memory_stats()
        with self.place.context():
            yield memory
        if not self.rehearsal:
            memory["GB"] = torch.cuda.max_memory_reserved() / 1e9

    @contextmanager
    def _deterministic(self, settings: Settings) -> Iterator[None]:
        """So that an operation which `trainer.deterministic` would refuse shows here."""
        prepare(settings.trainer.model_copy(update={"deterministic": True}), self.place.device)
        try:
            yield
        finally:
            torch.use_deterministic_algorithms(False)

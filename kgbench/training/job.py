"""One run inside its claimed folder: train what is missing, measure it, publish the outputs."""

import dataclasses
import time
from dataclasses import dataclass
from typing import Any

import yaml

from kgbench import provenance
from kgbench.config.settings import Settings
from kgbench.data.dataset import Dataset
from kgbench.evaluation.protocol import MAIN, Protocol
from kgbench.evaluation.runs import measure_stages, measure_stored, store
from kgbench.files import write_json, write_text
from kgbench.folder import BEST, FORMAT, REFIT, RunFolder, share_file
from kgbench.reporting.outputs import write_history, write_tables
from kgbench.reporting.terminal import note
from kgbench.reporting.wandb_log import WandbLog
from kgbench.training.device import choose_precision
from kgbench.training.memory import check_memory
from kgbench.training.ranks import Ranks
from kgbench.training.stages import Stages, Trained, is_long_enough


@dataclass
class Job:
    settings: Settings
    protocol: Protocol
    folder: RunFolder
    ranks: Ranks
    command: str
    source: str  # digest of the code
    started: float

    def __post_init__(self) -> None:
        self.device = self.ranks.device
        # Weights depend on the arithmetic as well as on the code.
        self.source += f"/{self.device.type}/{choose_precision(self.settings.trainer, self.device)}"
        self.source += f"/{self.ranks.place.ranks} ranks" * (self.ranks.place.ranks > 1)
        self.dataset = self.protocol.dataset
        self.splits = ("valid", "test") if self.settings.test else ("valid",)
        if not self.folder.results.exists():
            queries = max(len(self.dataset.split(split)) for split in self.splits)
            check_memory(self.settings, self.dataset.graph, queries, self.device)

    def run(self) -> None:
        is_new = not Dataset.is_saved(self.folder.data)
        renamed = not is_new and self.dataset.names and self.dataset.names != Dataset.load(self.folder.data).names
        if is_new or renamed:
            self.dataset.save(self.folder.data)
        stored = self.folder.read_results() if self.folder.results.exists() else {}
        if stored and self._trained_long_enough(stored):
            for split in self.splits:
                if renamed or not self.protocol.is_measured(stored, split):
                    store(self.folder, split, measure_stored(self.folder, self.protocol, split, self.device))
            return
        with WandbLog(self.settings, self.folder) as wandb:
            training_starts = time.perf_counter()
            stages, refits = self._train(wandb)
            self.started += time.perf_counter() - training_starts  # the stages count with their own clocks
            wandb.log_results(self._publish(stages, refits), self.splits[-1])

    @property
    def _time_limit(self) -> float | None:
        """Seconds for each fit."""
        total = self.settings.trainer.max_time
        return total and total / (len(self.settings.stages) * (1 + self.settings.refit))

    def _trained_long_enough(self, stored: dict[str, Any]) -> bool:
        """Judged by the results alone, since stages/ may have been deleted."""
        asked = {name: stage.epochs for name, stage in self.settings.stages.items()}
        done = {name: (stored[f"stage/{name}/epochs"], stored[f"stage/{name}/train_s"]) for name in asked}
        unsettled = [name for name in asked if not stored[f"stage/{name}/converged"]]
        if not all(is_long_enough(*done[name], asked[name], self._time_limit) for name in unsettled):
            return False
        note("This run is already trained.")
        if any(done[name][0] > asked[name] for name in asked):
            note("It is kept at the epochs that it has. For fewer, choose a new run_dir.")
        if stored["source"] != self.source:
            note("Other code, or another kind of device, trained it. To train afresh, choose a new run_dir.")
        return True

    def _train(self, wandb: WandbLog) -> tuple[list[Trained], list[Trained]]:
        settings, dataset = self.settings, self.dataset
        selection = self.protocol if len(dataset.valid) else None
        context = settings, dataset, self.folder, self.ranks, self.source
        runner = Stages(*context, wandb.log_epoch, selection, self._time_limit)
        stages = runner.run({name: stage.epochs for name, stage in settings.stages.items()})
        if not settings.refit:
            return stages, []
        runner = dataclasses.replace(runner, dataset=dataset.all_for_training(), selection=None, label="refit-")
        return stages, runner.run({stage.name: stage.best_epoch for stage in stages})

    def _training_results(self, stages: list[Trained], refits: list[Trained]) -> dict[str, Any]:
        results: dict[str, Any] = {"stages": " ".join(stage.name for stage in stages), "refit": bool(refits)}
        for stage in stages:
            results[f"stage/{stage.name}/folder"] = stage.checkpoint.parent.relative_to(self.folder.path).as_posix()
            results[f"stage/{stage.name}/epochs"] = stage.epochs
            results[f"stage/{stage.name}/best_epoch"] = stage.best_epoch
            results[f"stage/{stage.name}/converged"] = stage.converged
            results[f"stage/{stage.name}/train_s"] = stage.seconds
        results |= {key: value for key, value in stages[-1].history[-1].items() if key.startswith("negatives/")}
        results["time/train_s"] = sum(stage.seconds for stage in stages)
        return results | ({"time/refit_s": sum(stage.seconds for stage in refits)} if refits else {})

    def _publish(self, stages: list[Trained], refits: list[Trained]) -> dict[str, Any]:
        checkpoints = {stage.name: stage.checkpoint for stage in stages}
        measured = {split: measure_stages(checkpoints, self.protocol, split, self.device) for split in self.splits}
        results = {
            "format": FORMAT,
            "command": self.command,
            "commit": provenance.commit(),
            "source": stages[-1].source,
            "seed": self.settings.seed,
            "model": self.settings.model.name,
            "schedule": self.settings.schedule.name,
            "negatives": self.settings.negatives.name,
            "selected_by": self.protocol.criteria[MAIN].key,
            "reported": " ".join(self.protocol.reported),
            "data/name": self.dataset.name,
            "data/sha256": self.dataset.sha256,
            "hardware": provenance.hardware(self.device),
        }
        self.folder.set_aside_outputs()
        config = self.settings.model_dump()
        write_text(self.folder.path / "config.yaml", yaml.safe_dump(config, sort_keys=False, allow_unicode=True))
        share_file(stages[-1].checkpoint, self.folder.path / BEST)
        if refits:
            share_file(refits[-1].checkpoint, self.folder.path / REFIT)
        write_history(self.folder, {stage.name: stage.history for stage in stages}, self.protocol.criteria[MAIN].key)
        for split in reversed(self.splits):
            results |= measured[split].results
            write_tables(self.folder, split, measured[split], plotted=split == self.splits[-1])
        results |= self._training_results(stages, refits)
        trained = [*stages, *refits]
        results["time/total_s"] = time.perf_counter() - self.started + sum(stage.seconds for stage in trained)
        results["peak_memory_mb"] = max(provenance.peak_memory_mb(), *(stage.peak_memory_mb for stage in trained))
        write_json(self.folder.results, results)
        return results

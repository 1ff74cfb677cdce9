"""One run inside its claimed folder: train what is missing, measure it, publish the outputs."""

import dataclasses
import time
from dataclasses import dataclass
from typing import Any

import yaml

from kgbench import provenance
from kgbench.config.settings import Settings
from kgbench.data.dataset import Dataset
from kgbench.evaluation.keys import prefix_in
from kgbench.evaluation.protocol import Protocol
from kgbench.evaluation.runs import measure_stages
from kgbench.files import write_json, write_text
from kgbench.folder import BEST, FORMAT, REFIT, RunFolder, share_file
from kgbench.reporting.outputs import write_breakdown, write_history
from kgbench.reporting.terminal import note
from kgbench.reporting.wandb_log import WandbLog
from kgbench.training.device import choose_device
from kgbench.training.selection import Selection
from kgbench.training.stages import Stages, Trained


@dataclass
class Job:
    settings: Settings
    dataset: Dataset
    folder: RunFolder
    command: str
    source: str  # digest of the code
    started: float

    def __post_init__(self) -> None:
        self.device = choose_device(self.settings.trainer)
        self.protocol = Protocol(self.dataset, self.settings.evaluation.memory_mb, self.settings.evaluation.max_scores)
        self.splits = ("valid", "test") if self.settings.test else ("valid",)

    def run(self) -> None:
        if self.dataset.names or not Dataset.is_saved(self.folder.data):
            self.dataset.save(self.folder.data)
        with WandbLog(self.settings.wandb, self.folder.path, self.settings.model_dump()) as wandb:
            training_starts = time.perf_counter()
            stages, refits = self._train(wandb)
            self.started += time.perf_counter() - training_starts  # the stages count with their own clocks
            training = self._training_results(stages, refits)
            stored = self.folder.read_results() if self.folder.results.exists() else {}
            if training.items() <= stored.items() and all(prefix_in(stored, split) for split in self.splits):
                note("This run is already finished.")
                return
            wandb.log_results(self._publish(stages, refits, training))

    def _train(self, wandb: WandbLog) -> tuple[list[Trained], list[Trained]]:
        settings, dataset = self.settings, self.dataset
        selection = Selection(self.protocol, settings.evaluation.selection_rows) if len(dataset.valid) else None
        fits = len(settings.stages) * (1 + settings.refit)
        time_limit = settings.trainer.max_time and settings.trainer.max_time / fits
        runner = Stages(
            settings, dataset, self.folder, self.device, self.source, wandb.log_epoch, selection, time_limit
        )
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
            results[f"stage/{stage.name}/train_s"] = stage.seconds
        results["time/train_s"] = sum(stage.seconds for stage in stages)
        return results | ({"time/refit_s": sum(stage.seconds for stage in refits)} if refits else {})

    def _publish(self, stages: list[Trained], refits: list[Trained], training: dict[str, Any]) -> dict[str, Any]:
        checkpoints = {stage.name: stage.checkpoint for stage in stages}
        measured = {split: measure_stages(checkpoints, self.protocol, split, self.device) for split in self.splits}
        results = {
            "format": FORMAT,
            "command": self.command,
            "commit": provenance.commit(),
            "seed": self.settings.seed,
            "model": self.settings.model.name,
            "schedule": self.settings.schedule.name,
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
        write_history(self.folder, {stage.name: stage.history for stage in stages})
        for split in reversed(self.splits):
            results |= measured[split].results
            write_breakdown(self.folder, split, measured[split].breakdown)
        results |= training
        trained = [*stages, *refits]
        results["time/total_s"] = time.perf_counter() - self.started + sum(stage.seconds for stage in trained)
        results["peak_memory_mb"] = max(provenance.peak_memory_mb(), *(stage.peak_memory_mb for stage in trained))
        write_json(self.folder.results, results)
        return results

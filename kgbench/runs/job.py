"""One run inside its claimed folder: train what is missing, measure it, publish the outputs."""

import dataclasses
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from kgbench.config.settings import RERANK, Settings
from kgbench.data.dataset import Dataset
from kgbench.evaluation.keys import headline
from kgbench.evaluation.protocol import MAIN, Measured, Protocol
from kgbench.files import write_json, write_text
from kgbench.runs import provenance
from kgbench.runs.answering_file import is_current, store_for_answering
from kgbench.runs.budget import Budget
from kgbench.runs.checkpoints import Checkpoint
from kgbench.runs.ddp import Nodes
from kgbench.runs.device import choose_device, choose_precision, count_devices, prepare
from kgbench.runs.folder import BEST, FORMAT, REFIT, RunFolder, refit_of, share_file
from kgbench.runs.measuring import measure_stages, measure_stored, store
from kgbench.runs.memory import check_memory
from kgbench.runs.outputs import write_history, write_tables
from kgbench.runs.plugin_scores import record_scores
from kgbench.runs.stages import LoggerFor, Stages, Trained
from kgbench.terminal import note

_LEAST_RERANKING_SECONDS = 5


@dataclass
class Job:
    settings: Settings
    protocol: Protocol
    folder: RunFolder
    identity: dict[str, Any]
    plugins: Sequence[Path]
    command: str
    source: str  # digest of the code
    started: float

    def __post_init__(self) -> None:
        options = self.settings.trainer
        self.device, self.leads = choose_device(options), Nodes(options.num_nodes).node_rank() == 0
        prepare(options, self.device)
        # Weights depend on the arithmetic as well as on the code.
        self.source += f"/{self.device.type}/{choose_precision(options, self.device)}"
        if (ranks := count_devices(options, self.device) * options.num_nodes) > 1:
            self.source += f"/{ranks} ranks"
        self.dataset = self.protocol.dataset
        self.splits = ("valid", "test") if self.settings.test else ("valid",)
        if not self.folder.results.exists():
            queries = max(len(self.dataset.split(split)) for split in self.splits)
            check_memory(self.settings, self.dataset.graph, queries, self.device)

    def bring_up_to_date(self) -> bool:
        """Store the data, and measure what a finished run lacks. False if there is training to do."""
        saved = Dataset.load(self.folder.data) if Dataset.is_saved(self.folder.data) else None
        nodes = self.dataset.nodes.or_else(saved.nodes) if saved else self.dataset.nodes
        renamed = saved is not None and nodes.names != saved.names
        if saved is None:
            self.folder.inherit_decisions(self.settings.data.get("path") or ())
        if saved is None or nodes != saved.nodes or not np.array_equal(self.dataset.withheld, saved.withheld):
            self.dataset.with_nodes(nodes).save(self.folder.data)
        if not self._trained_long_enough():
            return False
        stored = self.folder.read_results()
        for split in self.splits:
            keeps_its_subset = self._has_no_more_time and headline(stored, split)
            if renamed or not (keeps_its_subset or self.protocol.is_measured(stored, split)):
                store(self.folder, split, measure_stored(self.folder, self._evaluation, split, self.device))
        if not is_current(self.folder, refit_of(stored)):
            store_for_answering(self.folder, self.dataset.splits, refit_of(stored))
        return True

    def follow(self) -> None:
        """On a node other than the first: take part in training, and write nothing."""
        if not self._trained_long_enough():
            runner, stages = self._fit(lambda stage: None)
            self._refit(runner, stages)

    @cached_property
    def _budget(self) -> Budget | None:
        if (limit := self.settings.trainer.max_time) is None:
            return None
        return Budget(limit, self.started, self.settings, self.protocol, self.splits, self.device)

    @property
    def _evaluation(self) -> Protocol:
        return self._budget.protocol if self._budget else self.protocol

    @cached_property
    def _has_no_more_time(self) -> bool:
        """Than the command that finished the run had."""
        limit, earlier = self.settings.trainer.max_time, self.folder.read_config()["trainer"]["max_time"]
        return limit is not None and earlier is not None and limit <= earlier

    def _trained_long_enough(self) -> bool:
        """Judged by the results alone, since stages/ may have been deleted."""
        if not self.folder.results.exists():
            return False
        stored = self.folder.read_results()
        asked = {name: stage.epochs for name, stage in self.settings.stages.items()}
        done = {name: stored[f"stage/{name}/epochs"] for name in asked}
        lacks_epochs = any(done[name] < asked[name] and not stored[f"stage/{name}/converged"] for name in asked)
        was_cut = stored.get("cut_short", lacks_epochs)
        if (lacks_epochs or was_cut) and not (was_cut and self._has_no_more_time):
            return False
        note("This run is already trained.")
        if any(done[name] > asked[name] for name in asked):
            note("It is kept at the epochs that it has. For fewer, choose a new run_dir.")
        if stored["source"] != self.source:
            note("Other code, or another kind of device, trained it. To train afresh, choose a new run_dir.")
        return True

    def train(self, logger_for: LoggerFor) -> dict[str, Any]:
        """Train, measure, refit in what time is left, and give the results."""
        runner, stages = self._fit(logger_for)
        used = self._up_to_the_best(stages)
        if self.settings.rerank and (last := self._rerank(used[-1] if used else None)):
            stages, used = [*stages, last], [*used, last]
        checkpoints = {stage.name: stage.checkpoint for stage in used}
        measured = {split: measure_stages(checkpoints, self._evaluation, split, self.device) for split in self.splits}
        if self._evaluation is not self.protocol:
            note("The time limit allows only a subset of the held-out facts. `kgbench evaluate` tests all.")
        return self._publish(stages, used, self._refit(runner, stages), measured)

    def _rerank(self, parent: Trained | None) -> Trained | None:
        """None, if the time limit leaves no room for it and there is a model without it."""
        from kgbench.runs.reranking import rerank

        deadline, started = self._budget.reranking_ends() if self._budget else math.inf, time.perf_counter()
        if parent is not None and deadline - started < _LEAST_RERANKING_SECONDS:
            return None
        stage = rerank(self.settings, self.dataset, self.folder, parent, self.source, deadline)
        self.started += time.perf_counter() - started - stage.seconds
        if self._budget:
            self._budget.plan_evaluation(Checkpoint(stage.checkpoint))
        return stage

    def _fit(self, logger_for: LoggerFor) -> tuple[Stages, list[Trained]]:
        settings, budget = self.settings, self._budget
        deadline = budget.training_ends if budget else None
        runner = Stages(settings, self.dataset, self.folder, self.plugins, self.source, logger_for, budget, deadline)
        return runner, self._on_their_own_clocks(
            runner, {name: stage.epochs for name, stage in settings.stages.items()}
        )

    def _refit(self, runner: Stages, stages: list[Trained]) -> list[Trained] | None:
        """None if there is none. The last stage of `rerank` keeps its rules and trees, and reads the whole graph."""
        stages = [stage for stage in stages if stage.name in self.settings.stages]
        deadline = self._budget.deadline if self._budget else None
        # Several nodes would not agree on the time, so there the refit starts, and is cut at once.
        is_late = deadline is not None and time.perf_counter() >= deadline and self.settings.trainer.num_nodes == 1
        if not self.settings.refit or (is_late and stages) or any(stage.cut_short for stage in stages):
            return None
        whole = self.dataset.for_refit(self.settings.refit)
        runner = dataclasses.replace(runner, dataset=whole, deadline=deadline, label="refit-")
        refits = self._on_their_own_clocks(runner, {stage.name: stage.best_epoch for stage in stages})
        return None if any(stage.cut_short for stage in refits) else refits

    def _on_their_own_clocks(self, runner: Stages, epochs: dict[str, int]) -> list[Trained]:
        """A stage counts with the time that it took, also if that was in an earlier command."""
        started = time.perf_counter()
        stages = runner.run(epochs)
        self.started += time.perf_counter() - started - sum(stage.seconds for stage in stages)
        return stages

    def _up_to_the_best(self, stages: list[Trained]) -> list[Trained]:
        """A last stage that was cut short gives way to an earlier one that validated better."""
        key, sign = self.protocol.criteria[MAIN]
        scores = [max((sign * row[key] for row in stage.history if key in row), default=-np.inf) for stage in stages]
        count = len(stages)
        while count > 1 and stages[count - 1].cut_short and scores[count - 1] < max(scores[: count - 1]):
            count -= 1
        return stages[:count]

    def _training_results(
        self, stages: list[Trained], used: list[Trained], refits: list[Trained] | None
    ) -> dict[str, Any]:
        cut = [stage.name for stage in stages if stage.cut_short]
        if self.settings.rerank and used[-1].name != RERANK:
            cut.append(RERANK)
        if self.settings.refit and refits is None:
            cut.append("refit")
        results: dict[str, Any] = {
            "stages": " ".join(stage.name for stage in used),
            "refit": refits is not None,
            "refit/spares_own_splits": refits is not None and self.settings.refit == "auto",
            "cut_short": " ".join(cut),
        }
        for stage in stages:
            results[f"stage/{stage.name}/folder"] = stage.checkpoint.parent.relative_to(self.folder.path).as_posix()
            results[f"stage/{stage.name}/epochs"] = stage.epochs
            results[f"stage/{stage.name}/best_epoch"] = stage.best_epoch
            results[f"stage/{stage.name}/converged"] = stage.converged
            results[f"stage/{stage.name}/train_s"] = stage.seconds
            results |= {key: value for key, value in stage.history[-1].items() if key.startswith("negatives/")}
        results["time/train_s"] = sum(stage.seconds for stage in stages)
        return results | ({"time/refit_s": sum(stage.seconds for stage in refits)} if refits else {})

    def _publish(
        self, stages: list[Trained], used: list[Trained], refits: list[Trained] | None, measured: dict[str, Measured]
    ) -> dict[str, Any]:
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
        results |= {"target": list(self.dataset.target)} if self.dataset.target else {}
        self.folder.set_aside_outputs()
        config = self.settings.model_dump()
        write_text(self.folder.path / "config.yaml", yaml.safe_dump(config, sort_keys=False, allow_unicode=True))
        share_file(used[-1].checkpoint, self.folder.path / BEST)
        if "code" in self.identity:
            record_scores(self.folder, self.dataset.graph)
        if refits is not None and used[-1].name == RERANK:
            from kgbench.runs.reranking import over_refit

            deadline, last = self._budget.deadline if self._budget else math.inf, refits[-1] if refits else None
            over_refit(self.settings, self.dataset, used[-1], last, self.folder.path / REFIT, deadline)
        elif refits:
            share_file(refits[-1].checkpoint, self.folder.path / REFIT)
        write_history(self.folder, {stage.name: stage.history for stage in stages}, self.protocol.criteria[MAIN].key)
        for split in reversed(self.splits):
            results |= measured[split].results
            write_tables(self.folder, split, measured[split], plotted=split == self.splits[-1])
        results |= self._training_results(stages, used, refits)
        store_for_answering(self.folder, self.dataset.splits, refit_of(results))
        trained = [*stages, *(refits or ())]
        results["time/total_s"] = time.perf_counter() - self.started
        results["peak_memory_mb"] = max(provenance.peak_memory_mb(), *(stage.peak_memory_mb for stage in trained))
        write_json(self.folder.results, results)
        return results

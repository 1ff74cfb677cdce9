"""From a finished run and some changes to a new run folder."""

from __future__ import annotations

import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
import yaml

from kgbench.config.settings import RERANK, Settings
from kgbench.data.dataset import Dataset, no_triples
from kgbench.data.merging import WAITING, compacted, of_relations, with_all_stored
from kgbench.data.nodes import Nodes
from kgbench.data.sources import with_node_keys
from kgbench.errors import InputError, unknown
from kgbench.evaluation.keys import headline
from kgbench.files import damage_explained, write_json, write_text
from kgbench.graph.random import derive_seed
from kgbench.inference.decisions import Decision, DecisionLog
from kgbench.inference.updating import changes, decided
from kgbench.inference.updating.reading import Reader
from kgbench.inference.updating.record import carried_over, record_of
from kgbench.kernels.dispatch import match_threads
from kgbench.runs import provenance
from kgbench.runs.answering_file import store_for_answering
from kgbench.runs.checkpoints import Checkpoint, write_checkpoint
from kgbench.runs.folder import BEST, DECISIONS, REFIT, RunFolder
from kgbench.runs.measuring import measure_stages, stored_protocol
from kgbench.runs.outputs import write_tables
from kgbench.runs.plugin_scores import record_scores
from kgbench.terminal import first_lines, note

_MEASURED_ROWS, _MEASURED_SHARE = 500, 0.05  # of the held-out split. All of it could take longer than the update


@dataclass
class Update:
    """The parts of a loaded run. `checkpoints` are by file name."""

    folder: RunFolder
    dataset: Dataset
    results: dict[str, Any]
    checkpoints: Mapping[str, Checkpoint]
    refit: bool | str
    decisions: list[Decision]  # which the new run inherits
    applies_decisions: bool

    def __post_init__(self) -> None:
        self.started, self.config = time.perf_counter(), self.folder.read_config()

    def write(self, add: Any, remove: Any, nodes: Any, out: Path, options: Mapping[str, Any]) -> RunFolder:
        if add is None and remove is None and nodes is None and not self.applies_decisions:
            raise InputError("There is nothing to update. Give --add, --remove, --nodes or --decisions.")
        if self.applies_decisions and not self.decisions:
            raise InputError("There are no decisions. Make some with `kgbench serve`, or fill in a file's column.")
        if out.resolve().is_relative_to(self.folder.path.resolve()):
            raise InputError(
                f"{out} is the run itself, or lies in it. An update writes a new run: choose another --out."
            )
        match_threads()
        with RunFolder(out).created() as draft:
            stored = with_all_stored(self.dataset, self.folder.data)
            changed = self._changed(stored, add, remove, nodes, options)
            suggested = no_triples()
            if self.decisions:
                standing = decided.not_overruled(self.decisions, stored, changed)
                DecisionLog(draft.path / DECISIONS).replace(standing)
                if self.applies_decisions:
                    changed, suggested = decided.applied(standing, changed)
            dataset = self._learnable(changed, suggested)
            waiting = changed.relations[dataset.num_relations :]
            if len((aside := of_relations(changed, waiting)).all_triples()):
                compacted(replace(aside, inductive=None, spare_nodes=Nodes()).with_nodes(Nodes())).save(
                    draft.data / WAITING
                )
            dataset.save(draft.data)
            for name, checkpoint in self.checkpoints.items():
                refit = name == REFIT and self.refit
                write_checkpoint(draft.path / name, self._carried(checkpoint, refit, dataset))
            self._publish(draft, out, dataset, record_of(self.folder.path, self.results, self.dataset, dataset, aside))
        return RunFolder(out)

    def _changed(self, stored: Dataset, add: Any, remove: Any, nodes: Any, options: Mapping[str, Any]) -> Dataset:
        reader, dataset = Reader(stored, self.config["data"], options), stored
        gone, new = (None if source is None else reader.read(source) for source in (remove, add))
        for rows in filter(None, (gone, new)):
            for line in (*first_lines(rows.reading), *rows.notices):
                note(line)
        if gone is not None:
            dataset = changes.removed(dataset, gone)
        if new is not None:
            self._check(new, stored)
            if new.confidence is not None and (least := self.config["data"].get("min_confidence")) is not None:
                new = new.thresholded(least)
            lost = stored.known.triples[~dataset.known.contains(stored.known.triples)]
            dataset = changes.added(dataset, new, dataset.index(lost))
        newcomers = set(dataset.entities[stored.num_entities :])
        dataset = dataset.with_nodes(Nodes.merged([stored.spare_nodes.only(newcomers), dataset.nodes]))
        return with_node_keys(dataset, nodes, None, reader.options.encoding)

    def _check(self, new: Dataset, stored: Dataset) -> None:
        if set(new.relations).isdisjoint(stored.relations):
            remedy = "An update cannot learn a new relation, and these facts have no other. Train again with them."
            raise unknown("relation", new.relations[0], stored.relations, remedy)
        if stored.inductive and (
            others := set(new.entities).difference(stored.entities) & set(stored.inductive.entities)
        ):
            raise InputError(
                f"{min(others)!r} is of the run's second graph, and an update changes the first. Give the second, "
                "with its new facts, to `predict --graph`."
            )

    def _learnable(self, changed: Dataset, suggested: np.ndarray) -> Dataset:
        """Of the relations that the model knows. A test fact costs nothing where a refit learns it."""
        dataset = of_relations(changed, self.dataset.relations)
        if not len(dataset.train):
            raise InputError("These changes leave no fact to train on. Remove fewer.")
        is_refitted = self.refit is True or (self.refit == "auto" and "test" not in dataset.reserved)
        dataset = changes.resettled(
            dataset, self.dataset, is_refitted, derive_seed(self.config["seed"], dataset.sha256), suggested
        )
        for line in (*dataset.reading, *dataset.notices):
            note(line)
        return dataset

    def _carried(self, checkpoint: Checkpoint, refit: bool | str, dataset: Dataset) -> dict[str, Any]:
        """The evaluated model and its refit are each carried on alone, so the first never learns a held-out fact."""
        before, after, states = self.dataset.for_refit(refit).graph, dataset.for_refit(refit), {}
        for purpose, state in checkpoint.states.items():
            network, tuned = checkpoint.network(before, purpose), None
            if not (trained := network.trained_part()).inductive:
                from kgbench.inference.updating.tuning import Tuner  # only this needs Lightning

                with damage_explained(self.folder.path / "config.yaml"):
                    settings = Settings.model_validate(self.config)
                stage = [name for name in self.results["stages"].split() if name != RERANK][-1]
                tuned = Tuner(settings, stage, before, after).tuned(trained).state_dict()
            states[purpose] = network.state_for(after.graph, state, tuned)
        return {"network": checkpoint.settings, "states": states, "epochs": checkpoint.epochs}

    def _publish(self, draft: RunFolder, out: Path, dataset: Dataset, record: dict[str, Any]) -> None:
        config = self.config | {"run_dir": str(out)}
        write_text(draft.path / "config.yaml", yaml.safe_dump(config, sort_keys=False, allow_unicode=True))
        draft.descend_from(self.folder, dataset.sha256)
        if self.folder.plugin_scores.exists():
            record_scores(draft, dataset.graph)
        split = "test" if headline(self.results, "test") else "valid"
        rows = max(_MEASURED_ROWS, int(_MEASURED_SHARE * len(dataset.split(split))))
        protocol = stored_protocol(draft, dataset, max_rows=rows, classifies=False)
        last = self.results["stages"].split()[-1]
        measured = measure_stages({last: draft.path / BEST}, protocol, split, torch.device("cpu"))
        write_tables(draft, split, measured)
        store_for_answering(draft, dataset.splits, self.refit)
        results = carried_over(self.results) | measured.results | record
        results |= {
            "data/sha256": dataset.sha256,
            "hardware": provenance.hardware(torch.device("cpu")),
            "peak_memory_mb": provenance.peak_memory_mb(),
            "time/total_s": time.perf_counter() - self.started,
        }
        write_json(draft.results, results)

"""Time one job in kgbench: python time_kgbench.py JOB [plain]. `plain` runs the plain PyTorch definitions."""

import contextlib
import sys
import time

from cases import ENCODERS, RANKING, TRAINING, report
from timing import Training

import kgbench
from kgbench import registry
from kgbench.evaluation.protocol import Protocol
from kgbench.evaluation.ranker import rank_triples
from kgbench.nn.kernels.dispatch import plain_definitions
from kgbench.run import configure


def settings_of(case):
    """The published recipe at the case's sizes. Its last stage is the one to time."""
    stage = f"model.stages.{case.model}"
    overrides = [f"model={case.model}", f"data={case.data}", "schedule=paper", f"model.width={case.width}"]
    overrides += [
        f"{stage}.batch_size={case.batch_size or 1}",
        f"negatives.n={case.negatives or 1}",
        f"{stage}.weight_decay=0",
    ]
    if case.model == "convkb":
        overrides += [f"model.filters={case.filters}", f"{stage}.network.scorer.dropout={case.dropout}"]
    return configure(overrides)


def train(settings, stage, plain):
    stage.row_updates = not plain
    clock = Training(settings, stage).timed()
    return clock.rows / clock.seconds


def rank(settings, stage, plain):
    """Filtered ranks of heads and tails, with the index that a whole test set would build."""
    dataset = kgbench.dataset(settings.data["name"])
    network, known = registry.build("network", stage.network, dataset.graph), Protocol(dataset).known
    filters = stage.network["scorer"].get("filters", 0)
    rows = dataset.test[: (1 if filters > 50 else 8) if plain else None]
    if not plain:
        rank_triples(network.predictor(1000).score_all, rows[:1], known)  # compiles
    started = time.perf_counter()
    rank_triples(network.predictor(2 * len(rows)).score_all, rows, known)
    return 2 * len(rows) / (time.perf_counter() - started)


def measure(job, plain):
    if job in ENCODERS:
        settings = configure(["+experiment=kbat_nell", f"model={ENCODERS[job]}", "trainer.precision=32"])
        return train(settings, settings.stages["encoder"], plain)
    case = (TRAINING | RANKING)[job]
    settings = settings_of(case)
    return (train if job in TRAINING else rank)(settings, settings.stages[case.model], plain)


if __name__ == "__main__":
    plain = sys.argv[2:] == ["plain"]
    with plain_definitions() if plain else contextlib.nullcontext():
        report(measure(sys.argv[1], plain))

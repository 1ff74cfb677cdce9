"""The last stage of `rerank=true`. It takes no gradient steps over the graph, so no Trainer runs it."""

import time
from pathlib import Path
from typing import Any

from kgbench.config.settings import RERANK, Settings
from kgbench.data.dataset import Dataset
from kgbench.models.hybrid.fitting import Fitter
from kgbench.nn.network import Network
from kgbench.nn.weights import MAIN
from kgbench.runs.checkpoints import Checkpoint, read_checkpoint, weights_digest, write_checkpoint
from kgbench.runs.folder import BEST, RunFolder
from kgbench.runs.identity import reranker_identity, reranker_key
from kgbench.runs.provenance import peak_memory_mb
from kgbench.runs.stages import Trained
from kgbench.terminal import note


def rerank(
    settings: Settings, dataset: Dataset, folder: RunFolder, parent: Trained | None, source: str, deadline: float
) -> Trained:
    """Found finished, or fitted. `deadline` is by `time.perf_counter`."""
    base = Checkpoint(parent.checkpoint).network(dataset.graph) if parent else None
    file = folder.stage(RERANK, reranker_key(settings, dataset, weights_digest(base) if base else None)) / BEST
    if file.exists() and not (done := Trained.read(RERANK, file)).cut_short:
        return done
    started, options = time.perf_counter(), reranker_identity(settings)
    fitter = _fitter(settings, dataset, base, deadline)
    learned = fitter.fit()
    history: list[dict[str, Any]] = [{"epoch": rounds, "loss": float(loss)} for rounds, loss in fitter.losses.items()]
    history = history or [{"epoch": 0, "loss": 0.0}]
    history[-1] |= {
        "seconds": time.perf_counter() - started,
        "cut_short" if fitter.effort.is_lowered else "converged": True,
    }
    record = {
        "best_epoch": history[-1]["epoch"],
        "history": history,
        "peak_memory_mb": peak_memory_mb(),
        "source": source,
    }
    _write(file, parent and parent.checkpoint, options, learned.stored(), record)
    return Trained.read(RERANK, file)


def over_refit(
    settings: Settings, dataset: Dataset, reranked: Trained, refit: Trained | None, file: Path, deadline: float
) -> None:
    """Write the same rules and trees over the network that was refitted, with probabilities that fit it."""
    stored = read_checkpoint(reranked.checkpoint)
    learned = stored["states"][MAIN]["learned"]
    if time.perf_counter() < deadline:
        evaluated: Any = Checkpoint(reranked.checkpoint).network(dataset.graph)
        learned = _fitter(settings, dataset, evaluated.base, deadline).for_refit(evaluated, settings.refit).stored()
    _write(file, refit and refit.checkpoint, stored["network"]["reranker"], learned, stored["record"])


def _fitter(settings: Settings, dataset: Dataset, base: Network | None, deadline: float) -> Fitter:
    made_here, options = (
        settings.data["name"] == "file" and "valid" not in dataset.reserved,
        reranker_identity(settings),
    )
    return Fitter(dataset, base, options, settings.seed, made_here, deadline, lambda line: note(f"{RERANK:8} {line}"))


def _write(
    file: Path, base: Path | None, options: dict[str, Any], learned: dict[str, Any], record: dict[str, Any]
) -> None:
    nothing: dict[str, Any] = {"network": None, "states": {MAIN: None}, "epochs": {MAIN: 0}}
    below = read_checkpoint(base) if base else nothing
    states = {purpose: {"base": state, "learned": learned} for purpose, state in below["states"].items()}
    network = {"name": "reranked", "network": below["network"], "reranker": options}
    write_checkpoint(file, {"network": network, "states": states, "epochs": below["epochs"], "record": record})

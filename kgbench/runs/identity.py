"""What makes two runs, stages, arms or jobs the same. This is the one place that says which settings count."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any

from kgbench.config.compose import flatten
from kgbench.config.overrides import key_of
from kgbench.config.settings import Settings
from kgbench.data.dataset import Dataset
from kgbench.data.options import PATH_KEYS, ReadOptions

DEFAULT_MISSING = 1 / 6
DEVICE_KEYS = ("accelerator", "devices", "num_nodes", "precision")
# What these do to the facts shows in the data's digest.
_HOW_DATA_IS_READ = (*PATH_KEYS, "symmetric", *(field.name for field in fields(ReadOptions)))
_TRAINER_KEYS = {"precision", "limit_train_batches", "accumulate_grad_batches", "gradient_clip_val"}
_BOOKKEEPING = ("run_dir", "sweep_dir", "reuse", "wandb", "hydra")  # no result depends on these
_RESOURCES = ("evaluation.memory_mb", "trainer.workers", "trainer.enable_progress_bar", "trainer.gpu_memory_gb")
_SHARED_BY_ARMS = ("seed", "experiment", "test", "refit", "data")


def run_identity(
    settings: Settings, data_sha256: str, code: str | None = None, start: str | None = None, nodes: str | None = None
) -> dict[str, Any]:
    """A flat dict, so that two can be compared key by key.

    `code` is the digest of any that is not kgbench's, `start` that of the vectors in `init_from`, and `nodes` that of
    what the last stage reads of the entities.
    """
    stages = {name: _stage(settings, name) for name in settings.stages}
    model = {"name": settings.model.name, "stages": stages, "order": " ".join(stages)}
    outside: dict[str, Any] = {} if code is None else {"code": code}
    if settings.init_from is not None:
        outside["init_from"] = start or settings.init_from
    if settings.rerank:
        outside["reranker"] = {key: value for key, value in reranker_identity(settings).items() if key != "names"}
        outside["nodes"] = nodes
    return dict(flatten({**_common(settings, data_sha256), "model": model, "refit": settings.refit, **outside}))


def stage_key(settings: Settings, data_sha256: str, name: str, parent_weights: str | None) -> str:
    return digest([_common(settings, data_sha256), name, _stage(settings, name), parent_weights])


def reranker_identity(settings: Settings) -> dict[str, Any]:
    """`data.names` is for output only, so it may be added to a finished run."""
    assert settings.reranker is not None
    reads_names = settings.data["names"] is None or settings.data["nodes"] is not None
    missing = settings.data["missing"] or DEFAULT_MISSING
    return settings.reranker.model_dump() | {"missing": missing, "names": reads_names}


def nodes_digest(settings: Settings, dataset: Dataset) -> str | None:
    if not settings.rerank:
        return None
    names = dataset.names if reranker_identity(settings)["names"] else {}
    read = [names, dataset.types, dataset.descriptions]
    return digest([[each.get(label) for label in dataset.entities] if each else [] for each in read])


def reranker_key(settings: Settings, dataset: Dataset, parent_weights: str | None) -> str:
    own = reranker_identity(settings), nodes_digest(settings, dataset)
    return digest([dataset.sha256, settings.seed, *own, parent_weights])


def arm_key(config: Mapping[str, Any], with_devices: bool = True) -> str:
    """Equal for the runs of one arm of a comparison: all that can change a result counts, apart from the seed."""
    trainer = (_TRAINER_KEYS | {"max_time", *DEVICE_KEYS}) - set(() if with_devices else DEVICE_KEYS)
    sections = {
        "data": set(config["data"]) - {*_HOW_DATA_IS_READ, "missing"},
        "model": {"name", "protocol", "stages"},
        "negatives": set(config["negatives"]) - {"n", "share"},  # which are written into the stages
        "trainer": trainer,
        "evaluation": {"selection_rows", "max_scores"},
    }
    if config.get("rerank"):
        sections["reranker"] = set(config["reranker"])
    start = {"init_from": config["init_from"]} if config.get("init_from") else {}
    return digest({name: {key: config[name][key] for key in keys} for name, keys in sections.items()} | start)


def arm_name(config: Mapping[str, Any]) -> str:
    return f"{config['model']['name']}-{config['data']['name']}-{arm_key(config)[:6]}"


def labels_an_arm(key: str) -> bool:
    return key.partition(".")[0] not in (*_BOOKKEEPING, *_SHARED_BY_ARMS)


def job_overrides(overrides: Sequence[str]) -> list[str]:
    """Those that make a sweep's job what it is. A retry may change the others."""
    keys = {line: key_of(line) for line in overrides}
    return [
        line
        for line, key in keys.items()
        if key.partition(".")[0] not in _BOOKKEEPING and key not in ("trainer", *_RESOURCES)
    ]


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]


def _common(settings: Settings, data_sha256: str) -> dict[str, Any]:
    return {
        "data": {"sha256": data_sha256},
        "seed": settings.seed,
        "negatives": settings.sampler | {"likely_true": settings.negatives.likely_true},
        "protocol": settings.model.protocol,
        "trainer": settings.trainer.model_dump(include=_TRAINER_KEYS),
        "evaluation": {"selection_rows": settings.evaluation.selection_rows},
    }


def _stage(settings: Settings, name: str) -> dict[str, Any]:
    stage = settings.stages[name]  # a run can train on, unless its rate was scheduled to end with its epochs
    return stage.model_dump(exclude=set() if stage.lr_schedule else {"epochs"})

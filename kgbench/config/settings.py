"""The settings of a run, checked before anything is read or trained."""

import inspect
import typing
from collections.abc import Callable, Iterator, Mapping
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, create_model

from kgbench import registry
from kgbench.bounds import Count, CountOrZero, NonNegative, Positive
from kgbench.errors import InputError, unknown
from kgbench.evaluation.keys import RERANK

if typing.TYPE_CHECKING:  # `predict` needs no Hydra
    from kgbench.config.compose import Config

_SHARED_LOSS_KEYS = ("margin", "temperature")  # every stage has them, so that switching losses is one override
Checked = TypeVar("Checked", bound=BaseModel)


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)


class Stage(Section):
    """The meanings are in conf/stage/default.yaml."""

    module: dict[str, Any]
    network: dict[str, Any]
    loss: dict[str, Any]
    end_to_end: bool
    epochs: Count
    validate_every: Count
    patience: Count | None
    batch_size: Count | None
    negatives: Count
    shared_negatives: Count | None
    loop_negatives: bool
    optimiser: Literal["adam", "adagrad"]
    lr: Positive
    network_lr: Positive | None
    lr_halves_every: Count | None
    # Unset, these three stay out of a run's identity, which is then that of a stored run without them.
    lr_schedule: Literal["cosine", "linear"] | None = Field(None, exclude_if=lambda value: value is None)
    lr_warmup: Count | None = Field(None, exclude_if=lambda value: value is None)
    by_query: bool = Field(False, exclude_if=lambda value: not value)
    weight_decay: NonNegative
    row_updates: bool


class Model(Section):
    model_config = ConfigDict(extra="allow")  # the other keys reach the stages by interpolation
    name: Annotated[str, Field(pattern=r"^[\w-]+$")]
    protocol: dict[str, Any]
    stages: dict[Annotated[str, Field(pattern=r"^[\w-]+$")], Stage | None]


class NegativeSettings(Section):
    model_config = ConfigDict(extra="allow")  # the sampler's own settings
    name: str
    n: Count | None
    share: bool
    likely_true: Annotated[float, Field(gt=0, le=1)] | None

    @property
    def own(self) -> dict[str, Any]:
        """The sampler's name and its own settings."""
        return self.model_dump(exclude={"n", "share", "likely_true"})


class Evaluation(Section):
    memory_mb: Positive
    selection_rows: Count
    max_scores: Positive
    full: bool


def as_seconds(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    fields = value.split(":")
    if len(fields) > 4 or not all(field.isdigit() for field in fields):
        raise ValueError("Input should be seconds or DD:HH:MM:SS")
    return sum(int(field) * unit for field, unit in zip(reversed(fields), (1, 60, 3600, 86400), strict=False))


def _precision(value: Any) -> Any:
    return {"32": "32-true", "bf16": "bf16-mixed", "16": "16-mixed"}.get(str(value), value)


def _devices(value: Any) -> Any:
    if isinstance(value, list):
        are_numbers = value and all(type(index) is int and index >= 0 for index in value)
        if not are_numbers or len(set(value)) < len(value):
            raise ValueError("Input should list distinct GPUs by number, from 0")
    return value


class TrainerSettings(Section):
    accelerator: Literal["auto", "cpu", "gpu", "cuda", "mps"]
    strategy: Literal["auto", "ddp"]
    devices: Annotated[Count | Literal["auto"] | list[int], BeforeValidator(_devices)]
    num_nodes: Count
    gpu_memory_gb: Positive | None
    precision: Annotated[Literal["auto", "32-true", "bf16-mixed", "16-mixed"], BeforeValidator(_precision)]
    deterministic: Literal[True, False, "warn"] | None = None  # a stored stage may lack it
    workers: CountOrZero | Literal["auto"]
    max_epochs: Count | None
    max_time: Annotated[Positive | None, BeforeValidator(as_seconds)]
    limit_train_batches: Count | Annotated[float, Field(gt=0, le=1)] | None
    accumulate_grad_batches: Count
    gradient_clip_val: Positive | None
    enable_progress_bar: bool


def _wandb_mode(value: Any) -> Any:
    return {"": "offline", "dryrun": "offline", "run": "online"}.get(str(value), value)  # as WANDB_MODE may spell them


class Wandb(Section):
    mode: Annotated[Literal["offline", "online", "disabled"], BeforeValidator(_wandb_mode)]
    project: str
    entity: str | None
    group: str | None


def as_labels(value: Any) -> Any:
    """One label or a list. Hydra reads a label such as 7 as a number."""
    values = [] if value is None else value if isinstance(value, list) else [value]
    return [str(each) if isinstance(each, int | float) else each for each in values]


class Reranker(Section):
    effort: Positive
    types: bool
    text: Literal["none", "words", "sentences"]
    sentence_model: str
    direct_edges: bool


class Schedule(Section):
    name: str


class Settings(Section):
    """The meanings are in conf/config.yaml."""

    seed: CountOrZero
    test: bool
    refit: Literal[True, False, "auto"]
    run_dir: str | None
    sweep_dir: str | None
    reuse: bool
    rerank: bool = False  # a stored stage may lack these two
    reranker: Reranker | None = None
    init_from: str | None = None
    target: Annotated[list[str], BeforeValidator(as_labels)] = []
    data: dict[str, Any]
    model: Model
    negatives: NegativeSettings
    schedule: Schedule
    evaluation: Evaluation
    trainer: TrainerSettings
    wandb: Wandb

    @property
    def stages(self) -> dict[str, Stage]:
        return {name: stage for name, stage in self.model.stages.items() if stage is not None}

    @property
    def data_options(self) -> dict[str, Any]:
        """The arguments of `load_dataset`."""
        return self.data | {"target": self.target}

    @property
    def sampler(self) -> dict[str, Any]:
        return self.negatives.own

    def parts(self) -> Iterator[Callable[..., Any]]:
        """Every registered class and function that the run uses."""
        waiting = [{"sampler": self.sampler, "protocol": self.model.protocol}, *map(dict, self.stages.values())]
        for section in waiting:
            for kind in set(registry.KINDS) & set(section):
                yield registry.find(kind, section[kind]["name"])
                waiting.append(section[kind])


def check(config: "Config") -> Settings:
    """Checked settings, with the keys that act on every stage written into the stages."""
    settings = validated(Settings, config.values, "", config.aliases)
    if not (settings.stages or settings.rerank):
        raise InputError("model.stages is empty. Keep at least one stage, or rerank=true.")
    if settings.rerank and RERANK in settings.stages:
        raise InputError(f"rerank=true adds a stage called {RERANK}. Give the model's own another name.")
    if settings.rerank and registry.find("sampler", settings.negatives.name).replaces_relations:
        raise InputError(
            f"rerank=true orders entities, and negatives={settings.negatives.name} trains for naming relations. "
            "Add negatives=uniform."
        )
    check_part("sampler", settings.sampler, "negatives", config.aliases)
    settings.model.protocol = check_part("protocol", settings.model.protocol, "model.protocol", config.aliases)
    previous: dict[str, Any] = {}
    for name, stage in settings.stages.items():
        key = f"model.stages.{name}"
        stage.module = check_part("module", stage.module, f"{key}.module", config.aliases)
        if stage.end_to_end and "encoder" in previous:
            stage.network["encoder"] = previous["encoder"]
        stage.network = previous = check_part("network", stage.network, f"{key}.network", config.aliases)
        _check_pairing(settings, stage.module["name"], stage.network["name"])
        stage.loss = check_part("loss", stage.loss, f"{key}.loss", config.aliases)
        if stage.by_query:
            _check_by_query(settings, stage, key)
        stage.epochs = settings.trainer.max_epochs or stage.epochs
        stage.negatives = settings.negatives.n or stage.negatives
        shares = settings.negatives.share and stage.shared_negatives
        stage.shared_negatives = (settings.negatives.n or stage.shared_negatives) if shares else None
    return settings


def _check_by_query(settings: Settings, stage: Stage, key: str) -> None:
    # An encoder that reads the graph hides only the facts of a batch's rows, and would be shown the other answers.
    if stage.network["name"] != "embedding" or stage.network["encoder"]["name"] != "table":
        raise InputError(f"{key}.by_query is for a plain table of embeddings, as in model=complex. Leave it out.")
    if stage.loss["name"] != "softmax" or registry.find("sampler", settings.negatives.name).replaces_relations:
        raise InputError(f"{key}.by_query needs the softmax loss, and negatives that replace entities.")


def _check_pairing(settings: Settings, module_name: str, network_name: str) -> None:
    sampler, module = registry.find("sampler", settings.negatives.name), registry.find("module", module_name)
    pairing = f"negatives={settings.negatives.name} cannot train model={settings.model.name}"
    check_sampler(sampler, module, registry.find("network", network_name), pairing)
    if settings.trainer.workers not in (0, "auto") and (sampler.reads_network or not module.forks):
        raise InputError(f"{pairing} through loader workers. Set trainer.workers=0.")


def check_sampler(sampler: Any, module: Any, network: Any, pairing: str) -> None:
    """By what each of the three declares."""
    if sampler.needs_labels and not module.labels_negatives:
        raise InputError(f"{pairing}, which gives its negatives no confidence. Choose another sampler.")
    if sampler.replaces_relations and not getattr(network, "trains_on_relations", True):
        raise InputError(f"{pairing}, which ranks entities only. Choose another sampler.")


def keyword_parameters(function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    parameters = inspect.signature(function).parameters
    return {name: parameter for name, parameter in parameters.items() if parameter.kind is parameter.KEYWORD_ONLY}


def check_part(kind: str, values: Any, key: str, aliases: Mapping[str, str]) -> dict[str, Any]:
    """Check a registered part's settings against its keyword-only parameters, and so for the parts within it."""
    if not isinstance(values, Mapping) or not isinstance(values.get("name"), str):
        raise InputError(f"{key} must have a `name` that says which {kind} to use, as in {key}.name=NAME.")
    part = registry.find(kind, values["name"])
    functions = [part.__init__ if isinstance(part, type) else part]  # type: ignore[misc]
    if kind == "module":
        functions.append(part.configure)
    fields: dict[str, Any] = {}
    for function in functions:
        hints = typing.get_type_hints(function, include_extras=True)
        for name, parameter in keyword_parameters(function).items():
            fields[name] = hints.get(name, Any), ... if parameter.default is parameter.empty else parameter.default
    ignored = set(_SHARED_LOSS_KEYS) - set(fields) if kind == "loss" else set()
    given = {name: value for name, value in values.items() if name not in ignored}
    checked = validated(
        create_model(kind, __base__=Section, name=(str, ...), **fields), given, key, aliases
    ).model_dump()
    for inner in set(registry.KINDS) & set(checked):
        checked[inner] = check_part(inner, checked[inner], f"{key}.{inner}", aliases)
    return checked


def validated(schema: type[Checked], values: Mapping[str, Any], prefix: str, aliases: Mapping[str, str]) -> Checked:
    try:
        return schema.model_validate(values)
    except ValidationError as error:
        fault = error.errors()[0]
        path = [str(step) for step in fault["loc"] if not str(step).startswith("constrained-")]
        key = ".".join([prefix, *path] if prefix else path)
        if fault["type"] == "extra_forbidden":
            section = key.removesuffix(path[-1])
            raise unknown("key", key, [section + name for name in _fields_at(schema, path[:-1])]) from None
        if fault["type"] == "missing":
            raise InputError(f"{key} is missing. Add it as +{key}=VALUE.") from None
        rule = fault["msg"].removeprefix("Value error, ").replace("Input should", "it must")
        raise InputError(f"Bad value {aliases.get(key, key)}={fault['input']!r}: {rule}.") from None


def _fields_at(schema: Any, path: list[str]) -> list[str]:
    if path[:2] == ["model", "stages"]:
        return list(Stage.model_fields)
    for step in path:
        schema = schema.model_fields[step].annotation
    return list(schema.model_fields)

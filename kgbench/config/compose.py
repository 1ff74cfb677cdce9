"""Overrides, through Hydra, to a plain nested dict."""

import copy
import functools
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import Any, NamedTuple

import hydra
import yaml
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from kgbench.config.overrides import GROUPS, by_key, for_hydra, key_of, parse, quoted
from kgbench.config.tuned import store_tuned
from kgbench.data.catalogue import catalogue_names
from kgbench.errors import InputError, lacks_extra, unknown

CONF = Path(str(resources.files("kgbench_conf")))
FAULTS = (HydraException, OmegaConfBaseException, yaml.YAMLError, ValueError)
_TOP_LEVEL = ("seed", "test", "refit", "run_dir", "sweep_dir", "reuse", "rerank", "init_from")
_SECTIONS = (*GROUPS[1:], "reranker", "evaluation", "wandb")
_LAUNCHERS_OF_EXTRAS = {"slurm": "slurm", "submitit_slurm": "slurm", "submitit_local": "slurm", "ray": "ray"}


class Config(NamedTuple):
    values: dict[str, Any]
    aliases: dict[str, str]  # a key whose value is ${another} -> that other key, which is the one that users set
    lines: list[str]  # with which Hydra alone composes the same
    reads_job: bool  # a value interpolates ${hydra:…}


@dataclass(frozen=True)
class Composer:
    """A primary config, by default kgbench's own, with more folders to find the options of groups in."""

    folders: tuple[Path, ...] = ()
    name: str = "config"
    primary: Path = CONF
    always: tuple[str, ...] = ()  # overrides of Hydra's own settings, for every composition

    def compose(self, overrides: Sequence[str], values: Mapping[str, Any] = {}, job: Mapping[str, Any] = {}) -> Config:
        """`values` are overrides from Python, by key. `job` has what ${hydra:…} gives for keys such as job.num."""
        for override in overrides:
            if parse(override).is_sweep_override():
                raise InputError(f"'{override}' gives several values. Add -m to run them all.")
        choices, with_hydra, config = self._choose(overrides)
        config, changes = copy.deepcopy(config), [parse(line) for line in overrides if _sets_value(line)]
        try:
            for change in changes:
                _apply(config, change.key_or_group, change.value(), change.is_add() or change.is_force_add())
            for key, value in values.items():
                _apply(config, key, value, may_add=True)
            raw = dict(flatten(OmegaConf.to_container(config)))
            reads_job = "${hydra:" in str(raw)
            with _hydra_config(with_hydra if reads_job else None, job):
                resolved: Any = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
        except InputError:
            raise
        except FAULTS as error:
            raise _cannot_compose(error) from error
        for key in resolved.keys() - {*_TOP_LEVEL, *_SECTIONS}:  # the user's own keys are for others to interpolate
            if re.search(rf"\$\{{{re.escape(key)}[.}}]", f"{raw}{with_hydra.hydra}"):
                del resolved[key]
        aliases = {
            key: match[1] for key, value in raw.items() if (match := re.fullmatch(r"\$\{([\w.]+)\}", str(value)))
        }
        return Config(resolved, aliases, [*choices, *(str(change.input_line) for change in changes)], reads_job)

    def hydra_node(self, overrides: Sequence[str]) -> Any:
        """Hydra's own settings, unresolved, under these overrides, of which the swept ones are left out."""
        config = self._choose([line for line in overrides if not parse(line).is_sweep_override()])[1]
        return OmegaConf.to_container(config.hydra, enum_to_str=True)

    def options(self, group: str) -> list[str]:
        found = {file.stem for folder in (self.primary, CONF, *self.folders) for file in folder.glob(f"{group}/*.yaml")}
        return sorted(found | set(catalogue_names()) if group == "data" else found)

    def read(self, group: str, name: str) -> dict[str, Any]:
        """One option of a group, by itself."""
        for folder in (self.primary, CONF, *self.folders):
            if (file := folder / group / f"{name}.yaml").is_file():
                try:
                    return dict(yaml.safe_load(file.read_bytes()))
                except (*FAULTS, TypeError) as error:
                    raise _cannot_compose(error) from error
        raise unknown(group, name, self.options(group))

    def _choose(self, overrides: Sequence[str]) -> tuple[list[str], DictConfig, DictConfig]:
        """The lines that Hydra must compose, and the result with and without its own settings."""
        lines = by_key(for_hydra(line) for line in (*self.always, *overrides) if not _sets_value(line))
        if "data" not in lines and any(key_of(line) == "data.path" for line in overrides):
            lines["data"] = "data=file"
        for group in set(GROUPS) & set(lines):
            if isinstance(parse(lines[group]).value(), dict):
                raise InputError(f"'{lines[group]}' must give one name. Change a part as {group}.KEY=VALUE.")
        if folders := [folder for folder in (CONF, *self.folders) if folder != self.primary]:
            given: Any = self.read("", self.name).get("hydra", {}).get("searchpath", [])
            given = parse(lines["hydra.searchpath"]).value() if "hydra.searchpath" in lines else given
            paths = [*(f"file://{folder}" for folder in folders), *given]
            lines["hydra.searchpath"] = f"hydra.searchpath=[{','.join(map(quoted, paths))}]"
        files = (
            file for folder in (self.primary, *folders) for glob in ("*", "*/*") for file in folder.glob(f"{glob}.yaml")
        )
        try:
            return _composed(self, tuple(lines.values()), tuple(file.stat().st_mtime_ns for file in files))
        except InputError:
            raise
        except FAULTS as error:
            self._name_the_mistake(lines, str(error))
            raise _cannot_compose(error) from error

    def _name_the_mistake(self, lines: Mapping[str, str], message: str) -> None:
        for key, line in lines.items():
            name = line.partition("=")[2]
            if key in GROUPS and name not in (*self.options(key), "file"):
                hint = "For your own file, write data.path=FILE." if key == "data" else ""
                raise unknown(key, name, self.options(key), hint)
            if key in ("hydra/launcher", "hydra/sweeper") and "Could not find" in message and key in message:
                if name in _LAUNCHERS_OF_EXTRAS:
                    raise lacks_extra(f"launcher={name}", _LAUNCHERS_OF_EXTRAS[name])
                installed = [option.removesuffix(".yaml") for option in ConfigStore.instance().list(key)]
                raise unknown(key.removeprefix("hydra/"), name, {*self.options(key), *installed})
            if line.startswith(key) and f"Could not override '{key}'" in message and not self.options(key):
                if key.startswith("hydra."):
                    raise InputError(f"Unknown key '{key}'. `--cfg hydra` lists those of this launcher and sweeper.")
                raise _unknown_key(key, set(dict(flatten(Composer().compose([]).values))))


@functools.lru_cache(256)
def _composed(
    composer: Composer, lines: tuple[str, ...], versions: tuple[int, ...]
) -> tuple[list[str], DictConfig, DictConfig]:
    """Hydra takes 0.1 s to compose, so jobs that differ only in values share this, until a file is edited."""
    with no_outer_hydra(), hydra.initialize_config_dir(str(composer.primary), "kgbench", "1.3"):
        config = hydra.compose(composer.name, list(lines), return_hydra_config=True)
        if "negatives" not in config:
            raise InputError(
                f"The config {composer.name} lacks kgbench's keys. Start it with: defaults: [config, _self_]"
            )
        if "name" not in config.negatives:  # Hydra lets no group choose the default of one that is listed after it
            lines = (f"negatives={config.model.default_negatives}", *lines)
            config = hydra.compose(composer.name, list(lines), return_hydra_config=True)
    return list(lines), config, OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"])


@contextmanager
def no_outer_hydra() -> Iterator[None]:
    """Room for a Hydra of our own, also inside a program that has initialised one."""
    _store_options(tuple(file.stat().st_mtime_ns for file in CONF.glob("tuned/*.yaml")))
    outer = GlobalHydra.instance().hydra
    GlobalHydra.instance().clear()
    try:
        yield
    finally:
        GlobalHydra.instance().hydra = outer


@functools.lru_cache(1)
def _store_options(versions: tuple[int, ...]) -> None:
    for name in ("file", *catalogue_names()):
        ConfigStore.instance().store(name, {"name": name}, group="data", provider="kgbench")
    store_tuned(CONF, ["family", "file", *catalogue_names()])


@contextmanager
def _hydra_config(config: DictConfig | None, job: Mapping[str, Any]) -> Iterator[None]:
    outer = HydraConfig.instance().cfg
    try:
        if config is not None:
            config = copy.deepcopy(config)
            for key, value in {"job.num": 0, "job.id": "0", "runtime.output_dir": ".", **job}.items():
                OmegaConf.update(config.hydra, key, value)
            HydraConfig.instance().set_config(config)
        yield
    finally:
        HydraConfig.instance().cfg = outer


def data_options(overrides: Sequence[str]) -> dict[str, Any]:
    """The checked `data.KEY=VALUE` overrides as keyword arguments, for commands that only read data."""
    keys = [key_of(override) for override in overrides]
    for override, key in zip(overrides, keys, strict=True):
        if not key.startswith("data.") or key in ("data.path", "data.name"):
            raise InputError(f"'{override}' does not apply here. Only options of the data do, such as data.seed=1.")
    data = Composer().compose(["~model", "negatives=uniform", *overrides]).values["data"]
    return {name: data[name] for name in (key.split(".")[1] for key in keys)}


def flatten(value: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """The leaves of nested mappings, by dotted key."""
    if not isinstance(value, Mapping):
        yield prefix, value
        return
    for key, child in value.items():
        yield from flatten(child, f"{prefix}.{key}" if prefix else key)


def _sets_value(line: str) -> bool:
    """Of one of kgbench's keys. Any other line may choose among a group's options, which only Hydra can tell."""
    override = parse(line)
    section, dot, _ = override.key_or_group.partition(".")
    return not override.is_delete() and section in (_SECTIONS if dot else _TOP_LEVEL)


def _apply(config: DictConfig, key: str, value: Any, may_add: bool) -> None:
    keys = {key for key, _ in flatten(OmegaConf.to_container(config))}
    # A model's own keys are free-form, so nothing later would notice an added one that no stage reads.
    may_add = may_add and not re.fullmatch(r"model\.\w+|data\..+", key)
    if not may_add and not any(f"{known}.".startswith(f"{key}.") for known in keys):
        raise _unknown_key(key, keys)
    OmegaConf.update(config, key, value, merge=True, force_add=may_add)


def _unknown_key(key: str, keys: set[str]) -> InputError:
    if same_ending := sorted(known for known in keys if known.endswith(f".{key.split('.')[-1]}")):
        return InputError(f"Unknown key '{key}'. Did you mean {' or '.join(map(repr, same_ending))}?")
    return unknown("key", key, {*keys, *GROUPS})


def _cannot_compose(error: Exception) -> InputError:
    return InputError(f"The configuration cannot be put together: {' '.join(str(error).split())}")

"""Overrides, through Hydra, to a plain nested dict."""

import copy
import functools
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib import resources
from pathlib import Path
from typing import Any, NamedTuple

import hydra
import yaml
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import ChoiceSweep, Override, Quote, QuotedString, RangeSweep
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from kgbench.data.catalogue import catalogue_names
from kgbench.errors import InputError, unknown
from kgbench.files import user_path

GROUPS = ("experiment", "model", "data", "negatives", "schedule", "trainer")
SWEEP_KEYS = ("sweep", "sweeper", "launcher", "hydra")
FAULTS = (HydraException, OmegaConfBaseException, yaml.YAMLError, ValueError)
# These values are taken as typed: Hydra's grammar would want spaces, brackets and non-ASCII letters quoted.
_LISTS = ("data.columns", "data.symmetric", "data.na_values")
_VERBATIM = ("data.path", "data.test_graph", "data.names", "data.encoding", *_LISTS, "run_dir", "sweep_dir")


class Config(NamedTuple):
    values: dict[str, Any]
    aliases: dict[str, str]  # a key whose value is ${another} -> that other key, which is the one that users set


class Composer:
    """The built-in configuration, and that in the folders of plugins."""

    def __init__(self, plugin_folders: Sequence[Path] = ()) -> None:
        self.plugin_folders = plugin_folders
        self.search_path = f"hydra.searchpath=[{','.join(quoted(f'file://{folder}') for folder in plugin_folders)}]"

    def compose(self, overrides: Sequence[str]) -> Config:
        verbatim = dict(filter(None, map(_verbatim, overrides)))
        parsed = [parse(override) for override in overrides if not _verbatim(override)]
        for override in parsed:
            _check_form(override)
        choices = {override.key_or_group: override for override in parsed if override.key_or_group in GROUPS}
        names = {"data": "file"} if "data.path" in verbatim else {}
        names |= {group: choice.get_value_string() for group, choice in choices.items()}
        try:
            config = copy.deepcopy(self._of_groups(names))
            for change in (override for override in parsed if override.key_or_group not in GROUPS):
                _apply(change, config)
            values: Any = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
        except InputError:
            raise
        except FAULTS as error:
            self.check_choices(names)
            raise InputError(f"The configuration cannot be put together: {str(error).strip()}") from error
        raw = dict(flatten(OmegaConf.to_container(config)))
        aliases = {
            key: match[1] for key, value in raw.items() if (match := re.fullmatch(r"\$\{([\w.]+)\}", str(value)))
        }
        for key, value in verbatim.items():
            *section, name = key.split(".")
            (values[section[0]] if section else values)[name] = value
        return Config(values, aliases)

    def check_choices(self, names: Mapping[str, str]) -> None:
        for group, name in names.items():
            folders = _built_in_folder(), *self.plugin_folders
            options = {file.stem for folder in folders for file in folder.glob(f"{group}/*.yaml")}
            options |= {"file", *catalogue_names()} if group == "data" else set()
            if name not in options:
                raise unknown(
                    group, name, options - {"file"}, "For your own file, write data.path=FILE." * (group == "data")
                )

    def _of_groups(self, names: Mapping[str, str]) -> DictConfig:
        lines = tuple(f"{'+' * (group == 'experiment')}{group}={name}" for group, name in sorted(names.items()))
        files = (file for folder in self.plugin_folders for file in folder.glob("*/*.yaml"))
        versions = tuple(file.stat().st_mtime_ns for file in (*_built_in_folder().rglob("*.yaml"), *files))
        return _read_groups((*lines, self.search_path), versions)


@functools.lru_cache(256)
def _read_groups(lines: tuple[str, ...], versions: tuple[int, ...]) -> DictConfig:
    """Hydra takes 0.1 s for each composition, so a sweep's jobs share theirs, until a file is edited."""
    with own_hydra():
        config = hydra.compose("config", list(lines))
        if "name" in config.negatives:
            return config
        # Hydra lets no group choose the default of one that is listed after it.
        return hydra.compose("config", [*lines, f"negatives={config.model.default_negatives}"])


def key_of(override: str) -> str:
    return override.lstrip("+").partition("=")[0]


def alternatives(line: str) -> list[str]:
    """One override for each of a line's comma-separated values, or of its range."""
    key, value = _verbatim(line) or ("", None)
    if key == "data.path" and value and not user_path(value).exists():  # a file's own name may hold a comma
        paths = value.split(",")
        return [f"{key}={path}" for path in paths] if all(user_path(path).exists() for path in paths) else [line]
    if not is_sweep(line):
        return [line]
    override = parse(line)
    if not isinstance(override.value(), ChoiceSweep | RangeSweep) or not any(override.sweep_string_iterator()):
        raise InputError(
            f"'{line}' does not list its values. Write them as in seed=0,1,2 or seed=range(3), or add sweeper=optuna."
        )
    return [f"{override.get_key_element()}={value}" for value in override.sweep_string_iterator()]


def is_sweep(line: str) -> bool:
    return not _verbatim(line) and parse(line).is_sweep_override()


def verbatim_value(overrides: Sequence[str], key: str) -> Any:
    return dict(filter(None, map(_verbatim, overrides))).get(key)


def data_options(overrides: Sequence[str]) -> dict[str, Any]:
    """The checked `data.KEY=VALUE` overrides as keyword arguments, for commands that only read data."""
    keys = [key_of(override) for override in overrides]
    for override, key in zip(overrides, keys, strict=True):
        if not key.startswith("data.") or key in ("data.path", "data.name"):
            raise InputError(f"'{override}' does not apply here. Only options of the data do, such as data.seed=1.")
    data = Composer().compose(overrides).values["data"]
    return {name: data[name] for name in (key.split(".")[1] for key in keys)}


def flatten(value: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """The leaves of nested mappings, by dotted key."""
    if not isinstance(value, Mapping):
        yield prefix, value
        return
    for key, child in value.items():
        yield from flatten(child, f"{prefix}.{key}" if prefix else key)


def _verbatim(override: str) -> tuple[str, Any] | None:
    key, equals, text = override.lstrip("+").partition("=")
    if key not in _VERBATIM or not equals:
        return None
    if key in _LISTS and text.startswith(("[", "{")):
        return key, _list(key, text)
    return key, None if text == "null" else _unquoted(text)


def _unquoted(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else text


def _list(key: str, text: str) -> list[Any] | dict[str, Any]:
    """Not YAML, which misreads names such as no, :TYPE and ?s. Columns are positions only if all are bare digits."""
    if text[0] + text[-1] not in ("[]", "{}"):
        raise InputError(f"Cannot read '{key}={text}'. Write it as {key}=[first,second,third].")
    role = r"""(\w+)["']?\s*:""" if text[0] == "{" else "()"
    pairs = re.findall(role + r"""\s*('[^']*'|"[^"]*"|[^,]+)""", text[1:-1])
    roles, cells = [role for role, _ in pairs], [cell.strip() for _, cell in pairs]
    are_positions = key == "data.columns" and all(cell.isdecimal() or cell == "none" for cell in cells)
    values = [int(cell) if are_positions and cell.isdecimal() else _unquoted(cell) for cell in cells]
    return dict(zip(roles, values, strict=True)) if text[0] == "{" else values


@functools.cache
def parse(line: str) -> Override:
    try:
        override = OverridesParser.create().parse_overrides([line])[0]
    except HydraException as error:
        raise InputError(f"Cannot read '{line}'. Write a setting as key=value, such as seed=1.") from error
    if override.is_delete():
        raise InputError(f"'{line}' would remove a key. Give it another value instead.")
    return override


def quoted(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()


@contextmanager
def own_hydra() -> Iterator[None]:
    """A Hydra of our own, also inside a program that has initialised one."""
    for name in ("file", *catalogue_names()):
        ConfigStore.instance().store(name, {"name": name}, group="data", provider="kgbench")
    outer = GlobalHydra.instance().hydra
    GlobalHydra.instance().clear()
    try:
        with hydra.initialize_config_dir(str(_built_in_folder()), version_base="1.3"):
            yield
    finally:
        GlobalHydra.instance().hydra = outer


def _built_in_folder() -> Path:
    return Path(str(resources.files("kgbench_conf")))


def _check_form(override: Override) -> None:
    key, line = override.key_or_group, override.input_line
    if override.is_sweep_override():
        raise InputError(f"'{line}' gives several values. Add -m to run them all.")
    if re.split("[./]", key)[0] in SWEEP_KEYS:
        raise InputError(f"'{line}' is for sweeps. Add -m.")
    if key in GROUPS and not isinstance(override.value(), str):
        raise InputError(f"'{line}' must give one name. Change a part as {key}.KEY=VALUE.")


def _apply(change: Override, config: DictConfig) -> None:
    key, keys = change.key_or_group, {key for key, _ in flatten(OmegaConf.to_container(config))}
    # A model's own keys are free-form, so nothing later would notice an added one that no stage reads.
    may_be_new = (change.is_add() or change.is_force_add()) and not re.fullmatch(r"model\.\w+|data\..+", key)
    if not may_be_new and not any(f"{known}.".startswith(f"{key}.") for known in keys):
        if same_ending := sorted(known for known in keys if known.endswith(f".{key.split('.')[-1]}")):
            raise InputError(f"Unknown key '{key}'. Did you mean {' or '.join(map(repr, same_ending))}?")
        raise unknown("key", key, {*keys, *GROUPS})
    OmegaConf.update(config, key, change.value(), merge=True, force_add=may_be_new)

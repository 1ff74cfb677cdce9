"""Overrides, through Hydra, to a plain nested dict."""

import itertools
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

GROUPS = ("experiment", "model", "data", "negatives", "schedule", "trainer")
# These values are taken as typed: Hydra's grammar would want spaces, brackets and non-ASCII letters quoted.
_VERBATIM = ("data.path", "data.test_graph", "data.names", "data.columns", "run_dir", "sweep_dir")


class Config(NamedTuple):
    values: dict[str, Any]
    aliases: dict[str, str]  # a key whose value is ${another} -> that other key, which is the one that users set


def compose(overrides: Sequence[str], plugin_folders: Sequence[Path] = ()) -> Config:
    verbatim = dict(filter(None, map(_verbatim, overrides)))
    parsed = [_parse(override) for override in overrides if not _verbatim(override)]
    for override in parsed:
        if override.is_sweep_override():
            raise InputError(f"'{override.input_line}' gives several values. Add -m to run them all.")
        if override.key_or_group in GROUPS and not isinstance(override.value(), str):
            raise InputError(
                f"'{override.input_line}' must give one name. Change a part as {override.key_or_group}.KEY=VALUE."
            )
    choices = {override.key_or_group: override for override in parsed if override.key_or_group in GROUPS}
    lines = [f"{'+' * (group == 'experiment')}{group}={choice.get_value_string()}" for group, choice in choices.items()]
    if "data.path" in verbatim and "data" not in choices:
        lines.append("data=file")
    lines.append(f"hydra.searchpath=[{','.join(_quoted(f'file://{folder}') for folder in plugin_folders)}]")
    changes = [override for override in parsed if override.key_or_group not in GROUPS]

    with _hydra():
        try:
            if "negatives" not in choices:  # Hydra lets no group choose the default of one that is listed after it
                lines.append(f"negatives={hydra.compose('config', lines).model.default_negatives}")
            config = hydra.compose("config", [*lines, *(override.input_line or "" for override in changes)])
            values: Any = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
        except (HydraException, OmegaConfBaseException, yaml.YAMLError, ValueError) as error:
            _check_choices(choices, plugin_folders)
            _check_keys(changes, lines)
            raise InputError(f"The configuration cannot be put together: {str(error).strip()}") from error
        raw = dict(flatten(OmegaConf.to_container(config)))
        aliases = {
            key: match[1] for key, value in raw.items() if (match := re.fullmatch(r"\$\{([\w.]+)\}", str(value)))
        }
        # A model's own keys are free-form, so nothing later would notice an added one that no stage reads.
        added = [change for change in changes if change.is_add() or change.is_force_add()]
        _check_keys([change for change in added if re.fullmatch(r"model\.\w+|data\..+", change.key_or_group)], lines)
    for key, value in verbatim.items():
        *section, name = key.split(".")
        (values[section[0]] if section else values)[name] = value
    return Config(values, aliases)


def expand_sweep(overrides: Sequence[str]) -> list[list[str]]:
    """One list of overrides for each combination of the comma-separated values and ranges."""

    def alternatives(line: str) -> list[str]:
        if _verbatim(line) or not (override := _parse(line)).is_sweep_override():
            return [line]
        if not isinstance(override.value(), ChoiceSweep | RangeSweep) or not any(override.sweep_string_iterator()):
            raise InputError(f"'{line}' does not list its values. Write them out, as in seed=0,1,2 or seed=range(3).")
        return [f"{override.get_key_element()}={value}" for value in override.sweep_string_iterator()]

    return [list(job) for job in itertools.product(*map(alternatives, overrides))]


def data_options(overrides: Sequence[str]) -> dict[str, Any]:
    """The checked `data.KEY=VALUE` overrides as keyword arguments, for commands that only read data."""
    keys = [override.lstrip("+").partition("=")[0] for override in overrides]
    for override, key in zip(overrides, keys, strict=True):
        if not key.startswith("data.") or key in ("data.path", "data.name"):
            raise InputError(f"'{override}' does not apply here. Only options of the data do, such as data.seed=1.")
    data = compose(overrides).values["data"]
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
    if key == "data.columns" and text.startswith(("[", "{")):
        try:
            return key, yaml.load(re.sub(r":(?! )", ": ", text) if text[0] == "{" else text, yaml.BaseLoader)
        except yaml.YAMLError as error:
            raise InputError(f"Cannot read '{override}'. Write it as data.columns=[first,second,third].") from error
    if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":
        return key, text[1:-1]
    return key, None if text == "null" else text


def _parse(line: str) -> Override:
    try:
        override = OverridesParser.create().parse_overrides([line])[0]
    except HydraException as error:
        raise InputError(f"Cannot read '{line}'. Write a setting as key=value, such as seed=1.") from error
    if override.is_delete():
        raise InputError(f"'{line}' would remove a key. Give it another value instead.")
    return override


def _quoted(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()


@contextmanager
def _hydra() -> Iterator[None]:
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


def _check_choices(choices: Mapping[str, Override], plugin_folders: Sequence[Path]) -> None:
    for group, choice in choices.items():
        options = {
            file.stem for folder in (_built_in_folder(), *plugin_folders) for file in folder.glob(f"{group}/*.yaml")
        }
        options |= set(catalogue_names()) if group == "data" else set()
        if (name := choice.get_value_string()) not in options:
            raise unknown(group, name, options, "For your own file, write data.path=FILE." * (group == "data"))


def _check_keys(changes: Sequence[Override], group_lines: Sequence[str]) -> None:
    if not changes:
        return
    try:
        config: DictConfig = hydra.compose("config", list(group_lines))
    except (HydraException, OmegaConfBaseException, yaml.YAMLError):
        return  # the files themselves are at fault, and the caller has that error
    keys = {key for key, _ in flatten(OmegaConf.to_container(config))}
    for change in changes:
        key = change.key_or_group
        if not any(f"{known}.".startswith(f"{key}.") for known in keys):
            same_ending = sorted(known for known in keys if known.endswith(f".{key.split('.')[-1]}"))
            if same_ending:
                raise InputError(f"Unknown key '{key}'. Did you mean {' or '.join(map(repr, same_ending))}?")
            raise unknown("key", key, {*keys, *GROUPS})

"""Single overrides: from what users type to Hydra's grammar, and from a sweep to its values."""

import functools
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import ChoiceSweep, Glob, Override, Quote, QuotedString, RangeSweep
from hydra.errors import HydraException

from kgbench.errors import InputError
from kgbench.files import may_exist, user_path

GROUPS = ("experiment", "model", "data", "negatives", "schedule", "trainer")
# These values are taken as typed: Hydra's grammar would want spaces, brackets and non-ASCII letters quoted.
_LISTS = ("data.columns", "data.symmetric", "data.na_values")
_PATH_LISTS = ("data.path", "data.test_graph", "data.nodes")
_PATHS = (*_PATH_LISTS, "data.names", "init_from", "run_dir", "sweep_dir", "hydra.run.dir", "hydra.sweep.dir")
_AS_TYPED = (*_LISTS, *_PATHS, "data.encoding", "data.relation")
_SHORTHANDS = {
    r"\+*sweeper=optuna$": "hydra/sweeper=tpe",
    r"\+*(launcher|sweeper)=": r"hydra/\1=",
    r"(\+*)(launcher|sweeper)\.": r"\1hydra.\2.",
    r"(\+*)sweep\.": r"\1hydra.sweeper.",
    r"\+*experiment=": "+experiment=",
    rf"\++({'|'.join(GROUPS[1:])})=": r"\1=",
    r"\+([\w-]+\.[^=]*|seed|test|refit|reuse)=": r"++\1=",  # a + before a key that is there already does no harm
}


def key_of(override: str) -> str:
    return override.lstrip("+").partition("=")[0]


def by_key(overrides: Iterable[str]) -> dict[str, str]:
    """The last override of each key."""
    return {key_of(override): override for override in overrides}


def for_hydra(override: str) -> str:
    """In Hydra's own words. A path is interpolated, unless something of that very name exists."""
    key, equals, text = override.lstrip("+").partition("=")
    if key not in _AS_TYPED or not equals:
        for pattern, replacement in _SHORTHANDS.items():
            override = re.sub(f"^{pattern}", replacement, override)
        return override
    if text == "null":
        return f"{key}=null"
    if key in _LISTS and text.startswith(("[", "{")):
        return f"{key}={_literal(_list(key, text))}"
    text = _unquoted(text)
    if key in _PATH_LISTS and (paths := path_list(text)):
        return f"{key}=[{','.join(map(_path, paths))}]"
    return f"{key}={_path(text) if key in _PATHS else _literal(text)}"


def path_list(text: str) -> list[str] | None:
    """The paths in [a.csv,b.csv], unless a file has that very name."""
    is_list = text.startswith("[") and text.endswith("]") and not user_path(text).exists()
    return list(_list("data.path", text)) if is_list else None


def _path(text: str) -> str:
    return _literal(text) if user_path(text).exists() else quoted(text)


@functools.cache
def _parse(line: str) -> Override:
    return OverridesParser.create().parse_overrides([line])[0]


def parse(override: str) -> Override:
    try:
        return _parse(for_hydra(override))
    except HydraException as error:
        raise InputError(f"Cannot read '{override}'. Write a setting as key=value, such as seed=1.") from error


def is_sweep(override: str) -> bool:
    return parse(override).is_sweep_override()


def alternatives(override: str, options: Callable[[str], Sequence[str]] = lambda group: ()) -> list[str]:
    """One override for each comma-separated value, each number of a range, or each of a group's `options` in a glob."""
    key, _, text = override.partition("=")
    if key_of(key) == "data.path" and not user_path(text).exists():  # a file's own name may hold a comma
        paths = re.findall(r"\[[^\]]*\](?=,|$)|[^,]+", _unquoted(text))  # a list is one graph
        are_several = len(paths) > 1 and all(path_list(path) or may_exist(path) for path in paths)
        return [f"{key}={path}" for path in paths] if are_several else [override]
    if not is_sweep(override):
        return [override]
    sweep, values = parse(override).value(), []
    if isinstance(sweep, Glob):
        values = sweep.filter(list(options(key_of(key))))
    elif isinstance(sweep, ChoiceSweep | RangeSweep):
        values = list(parse(override).sweep_string_iterator())
    if not values:
        raise InputError(
            f"'{override}' does not list its values. Write them as in seed=0,1,2, seed=range(3) or model=glob(*e), "
            "or add sweeper=optuna."
        )
    return [f"{key}={value}" for value in values]


def quoted(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()


def _literal(value: Any) -> str:
    """Text stays text: what looks like an interpolation is escaped."""
    if isinstance(value, dict):
        return "{" + ",".join(f"{key}:{_literal(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_literal, value)) + "]"
    return quoted(re.sub(r"(\\*)\$\{", r"\1\1\\${", value)) if isinstance(value, str) else str(value)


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

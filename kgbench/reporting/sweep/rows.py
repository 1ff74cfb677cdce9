"""Which arms of different data sets are the same model, and so share a row of the overview."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from kgbench.reporting.sweep.arms import Arm, Task, shown, sort_key
from kgbench.runs.identity import labels_an_arm

Row = dict[int, Arm]  # by the number of its task
_Placed = list[tuple[int, Arm]]


def match_rows(tasks: Sequence[Task]) -> tuple[dict[str, Row], list[str]]:
    """The rows by label, and the keys that commands set differently within a row, as when each data set is tuned."""
    by_model = defaultdict[str, _Placed](list)
    for column, task in enumerate(tasks):
        for arm in task.arms:
            by_model[arm.first.results["model"]].append((column, arm))
    arms = [arm for task in tasks for arm in task.arms]
    typed = dict.fromkeys(key for arm in arms for key in arm.first.overrides if labels_an_arm(key) and key != "model")
    differing = [key for key in typed if _varies(_value(arm, key) for arm in arms)]
    rows = defaultdict[str, Row](dict)
    for model, placed in sorted(by_model.items()):
        labelled = zip(_settings(placed, differing), placed, strict=True)
        for settings, (column, arm) in sorted(labelled, key=lambda each: sort_key(each[0])):
            words = [f"{key.removeprefix('model.')}={shown(v)}" for key, v in settings.items() if v is not None]
            rows[f"{model} ({', '.join(words)})" if words else model][column] = arm
    return rows, [key for key in differing if any(_is_tuned(row, key) for row in rows.values())]


def _settings(placed: _Placed, differing: Sequence[str]) -> list[dict[str, Any]]:
    """For each arm of one model: what tells it from the others, and what all of them were given, unlike some rival."""
    arms = [arm for _, arm in placed]
    given = [key for key in differing if all(key in arm.first.overrides for arm in arms)]
    keys = [*_swept(placed), *(key for key in given if not _varies(_value(arm, key) for arm in arms))]
    resolved = [{key: _value(arm, key) for key in keys} for arm in arms]
    # A default that each data set has tuned is still one choice, so it does not split a row.
    tuned = {key for key in keys if _varies(_value(arm, key) for arm in arms if key not in arm.first.overrides)}
    merged = [
        settings | dict.fromkeys(tuned - arm.first.overrides.keys())
        for settings, arm in zip(resolved, arms, strict=True)
    ]
    cells = {(column, *settings.values()) for (column, _), settings in zip(placed, merged, strict=True)}
    return merged if len(cells) == len(placed) else resolved


def _swept(placed: _Placed) -> Iterator[str]:
    for column, arm in placed:
        others = [other for place, other in placed if place == column]
        if arm is others[0]:
            yield from (key for key in arm.settings if _varies(other.settings[key] for other in others))


def _is_tuned(row: Row, key: str) -> bool:
    runs = [arm.first for arm in row.values()]
    return any(key in run.overrides for run in runs) and _varies(run.setting(key) for run in runs)


def _value(arm: Arm, key: str) -> Any:
    return arm.settings[key] if key in arm.settings else arm.first.setting(key)


def _varies(values: Iterable[Any]) -> bool:
    return len(set(values)) > 1

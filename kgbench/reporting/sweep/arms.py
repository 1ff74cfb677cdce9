"""A folder's runs, grouped: an arm is one setting's seeds, and a task is the arms that answer the same questions."""

import shlex
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import BadZipFile

import numpy as np

from kgbench.config.compose import flatten
from kgbench.config.overrides import GROUPS, key_of
from kgbench.errors import InputError
from kgbench.evaluation.keys import headline
from kgbench.files import damage_explained, read_json
from kgbench.reporting.sweep.significance import Sample
from kgbench.runs.folder import FAILED, RunFolder
from kgbench.runs.identity import arm_key, labels_an_arm


@dataclass
class Finished:
    folder: RunFolder
    results: dict[str, Any]
    config: dict[str, Any]

    @cached_property
    def overrides(self) -> dict[str, str]:
        return {
            key_of(word): word.partition("=")[2] for word in shlex.split(self.results["command"])[1:] if word[0] != "-"
        }

    def by_stage(self, key: str) -> str:
        """A setting of each stage in turn, as in 30 + 10."""
        return " + ".join(shown(stage[key]) for stage in self.config["model"]["stages"].values() if stage)

    def setting(self, key: str) -> Any:
        """As resolved, so also where the command left it at its default."""
        if key in GROUPS:
            return self.config[key].get("name") or self.overrides.get(key, "auto")
        value = dict(flatten(self.config)).get(key)
        return self.overrides.get(key) if value is None or isinstance(value, list) else value

    def questions(self, key: str) -> tuple[Any, ...]:
        """Equal for runs whose values of this key are about the same queries."""
        split, graph = key.partition("/")[0], self.results["data/name"]
        subset = self.results.get(f"{split}/subset/queries", self.results.get(f"{split}/subset/sampled/queries"))
        subset = subset if "/subset/" in key else None
        return self.results["data/sha256"], key, self.results.get(f"{split}/graph", graph) != graph, subset

    def outcomes(self, key: str) -> np.ndarray | None:
        if not (file := self.folder.outcomes(key.partition("/")[0])).is_file():
            return None
        with damage_explained(file, BadZipFile), np.load(file, allow_pickle=False) as arrays:
            return arrays.get(key)


@dataclass
class Arm:
    key: str
    runs: dict[int, Finished] = field(default_factory=dict)  # by seed
    settings: dict[str, Any] = field(default_factory=dict)  # those that differ within its task

    @property
    def first(self) -> Finished:
        return next(iter(self.runs.values()))

    @property
    def label(self) -> str:
        return " ".join(f"{key}={shown(value)}" for key, value in self.settings.items() if value is not None)

    def values(self, key: str) -> list[float]:
        return [run.results[key] for run in self.runs.values() if key in run.results]

    def sample(self, key: str) -> Sample:
        runs = {seed: run for seed, run in self.runs.items() if key in run.results}
        facts = [run.outcomes(key) for run in runs.values()]
        if not facts or any(each is None for each in facts):
            return Sample(list(runs), np.array(self.values(key), float)[:, None])
        return Sample(list(runs), np.array(facts, float))


class Task(NamedTuple):
    title: str
    split: str
    key: str  # of the metric that compares its arms
    arms: list[Arm]

    @property
    def data(self) -> str:
        """The name of the graph that it is measured on."""
        results = self.arms[0].first.results
        return str(results.get(f"{self.split}/graph", results["data/name"]))


class Folder(NamedTuple):
    arms: list[Arm]
    problems: list[str]  # the jobs that failed, and the runs that are left out


def shown(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else f"{value:g}" if isinstance(value, float) else str(value)


def read_folder(path: Path) -> Folder:
    if not path.is_dir():
        raise InputError(f"{path} is not a folder. Give the sweep_dir of a sweep.")
    arms, problems = dict[tuple[str, str], Arm](), []
    for folder in RunFolder.within(path):
        try:
            run = Finished(folder := RunFolder.finished(folder.path), folder.read_results(), folder.read_config())
            with damage_explained(folder.path):
                key, data, seed = arm_key(run.config), run.results["data/sha256"], run.results["seed"]
        except (InputError, OSError) as error:
            problems.append(f"Left out: {error}")
            continue
        runs = arms.setdefault((data, key), Arm(key)).runs
        if (twin := runs.setdefault(seed, run)) is not run:
            runs[seed], other = sorted([twin, run], key=lambda each: headline(each.results, "test") is None)
            problems.append(f"Left out: {other.folder.path} repeats {runs[seed].folder.path}.")
    for file in sorted(path.glob(f"**/{FAILED}/*.json")):
        with damage_explained(file):
            failure = read_json(file)
            problems.append(f"Failed: {failure['overrides']}: {failure['error'].splitlines()[-1]}")
    if not arms:
        raise InputError("\n".join([f"{path} holds no finished run. Give the sweep_dir of a sweep.", *problems]))
    for arm in arms.values():
        arm.runs = dict(sorted(arm.runs.items()))
    return Folder(list(arms.values()), problems)


def group_tasks(arms: Iterable[Arm], metric: str | None) -> tuple[list[Task], list[str]]:
    """The tasks, and why any arm is in none. Arms that were all tested are compared there, and others on validation."""
    grouped, problems = defaultdict(list), []
    for arm in arms:
        split = "test" if all(headline(run.results, "test", metric) for run in arm.runs.values()) else "valid"
        if (key := headline(arm.first.results, split, metric)) is None:
            problems.append(f"Left out: {arm.first.folder.path} has no {metric or 'held-out facts'}.")
        else:
            grouped[(*arm.first.questions(key), split, key)].append(arm)
    tasks = []
    for (sha256, *_, split, key), members in grouped.items():
        task = Task("", split, key, _labelled(members))
        tasks.append(task._replace(title=f"{task.data} ({sha256[:8]}): {key}"))
    return sorted(tasks, key=lambda task: task.title), problems


def _labelled(arms: list[Arm]) -> list[Arm]:
    keys = dict.fromkeys(["model", *(key for arm in arms for run in arm.runs.values() for key in run.overrides)])
    table = {key: [arm.first.setting(key) for arm in arms] for key in keys if labels_an_arm(key)}
    varied = {key: values for key, values in table.items() if len(set(values) - {None}) > 1}
    if len(set(zip(*varied.values(), strict=True))) < len(arms):
        varied = {key: values for key, values in table.items() if len(set(values)) > 1}
    if len(arms) > 1 and len(set(zip(*varied.values(), strict=True))) < len(arms):  # their defaults differ
        varied["arm"] = [arm.key[:6] for arm in arms]
    for place, arm in enumerate(arms):
        arm.settings = {key: values[place] for key, values in (varied or {"model": table["model"]}).items()}
    return sorted(arms, key=lambda arm: sort_key(arm.settings))


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def sort_key(settings: Mapping[str, Any]) -> list[tuple[float, str]]:
    return [(value, "") if is_number(value) else (0, str(value)) for value in settings.values()]

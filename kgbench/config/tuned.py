"""conf/tuned/: what each schedule changes, by family of models and by data set, as options that Hydra composes."""

import functools
import re
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path
from typing import Any

import yaml
from hydra.core.config_store import ConfigNode, ConfigStore
from omegaconf import OmegaConf

from kgbench.errors import InputError, unknown


class _Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    """Ten times as fast as OmegaConf's. Like that, it refuses a repeated key, and reads 1e-3 as a number."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        keys = [key.value for key, _ in node.value]
        if repeated := [key for key in keys if keys.count(key) > 1]:
            raise yaml.MarkedYAMLError(f"found duplicate key {repeated[0]}", node.start_mark)
        return super().construct_mapping(node, deep)


_Loader.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(r"[-+]?\d+(\.\d*)?[eE][-+]?\d+$"), "-+0123456789")


class Sections(list[dict[str, Any]]):
    """Those of one option. Hydra copies the few options that it loads, and only those are made into configs."""

    def __deepcopy__(self, memo: object) -> Any:
        return OmegaConf.merge(*self)


def read_tuned(conf: Path, data_names: Collection[str]) -> dict[str, Sections]:
    """By Hydra's name for it, each option. Hydra skips a name that it lacks, so every name is checked here."""
    schedules = [file.stem for file in conf.glob("schedule/*.yaml")]
    users = (file.read_text("utf-8") for file in conf.glob("*/*.yaml"))
    families = {family for text in users for family in re.findall(r"optional /tuned/(\w+)@", text)}
    sections: dict[str, Sections] = defaultdict(Sections)
    for file in sorted(conf.glob("tuned/*.yaml")):
        for family, table in (yaml.load(file.read_bytes(), _Loader) or {}).items():
            if family not in families:
                raise InputError(f"{file} has values for {family!r}, which no model or sampler asks for.")
            for title, values in table.items():
                used_by, _, data_sets = (part.replace(",", " ").split() for part in title.partition(" on "))
                for kind, names, known in (("schedule", used_by, schedules), ("data", data_sets, data_names)):
                    for name in sorted({*names} - {*known}):
                        raise unknown(kind, name, known, f"It is in {file}, under {family!r}.")
                for schedule in used_by:
                    for option in [f"by_data/{schedule}/{data}" for data in data_sets] or [schedule]:
                        sections[f"tuned/{family}/{option}"].append(values)
    return dict(sections)


class _Shared(dict[str, Any]):
    """Hydra copies its whole store for every composition, which took 40 ms. It copies what it loads in any case."""

    def __deepcopy__(self, memo: object) -> "_Shared":
        return self


def store_tuned(conf: Path, data_names: Collection[str]) -> None:
    repo = ConfigStore.instance().repo
    repo["tuned"] = _Shared()
    for path, sections in read_tuned(conf, data_names).items():
        *folders, name = f"{path}.yaml".split("/")
        options = functools.reduce(lambda parent, folder: parent.setdefault(folder, {}), folders, repo)
        options[name] = ConfigNode(name, sections, "/".join(folders), None, "kgbench")  # type: ignore[arg-type]

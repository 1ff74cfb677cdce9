"""conf/tuned/: what each schedule changes, by family of models and by data set, as options that Hydra composes."""

import re
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path
from typing import Any

from hydra.core.config_store import ConfigStore
from omegaconf import DictConfig, OmegaConf

from kgbench.errors import InputError, unknown


def read_tuned(conf: Path, data_names: Collection[str]) -> dict[str, DictConfig]:
    """By Hydra's name for it, each section. Hydra skips a name that it lacks, so every name is checked here."""
    schedules = [file.stem for file in conf.glob("schedule/*.yaml")]
    users = (file.read_text("utf-8") for file in conf.glob("*/*.yaml"))
    families = {family for text in users for family in re.findall(r"optional /tuned/(\w+)@", text)}
    sections = defaultdict(list)
    for file in sorted(conf.glob("tuned/*.yaml")):
        for family, table in DictConfig(OmegaConf.load(file)).items():
            if family not in families:
                raise InputError(f"{file} has values for {family!r}, which no model or sampler asks for.")
            for title, values in table.items():
                used_by, _, data_sets = (part.replace(",", " ").split() for part in title.partition(" on "))
                for kind, names, known in (("schedule", used_by, schedules), ("data", data_sets, data_names)):
                    for name in sorted({*names} - {*known}):
                        raise unknown(kind, name, known, f"It is in {file}, under {family!r}.")
                for schedule in used_by:
                    for option in [f"by_data/{schedule}/{data}" for data in data_sets] or [schedule]:
                        sections[f"tuned/{family!s}/{option}"].append(values)
    return {
        name: parts[0] if len(parts) == 1 else DictConfig(OmegaConf.merge(*parts)) for name, parts in sections.items()
    }


class _Shared(dict[str, Any]):
    """Hydra copies its whole store for every composition, which took 40 ms. It copies what it loads in any case."""

    def __deepcopy__(self, memo: object) -> "_Shared":
        return self


def store_tuned(conf: Path, data_names: Collection[str]) -> None:
    store = ConfigStore.instance()
    store.repo["tuned"] = _Shared()
    for path, values in read_tuned(conf, data_names).items():
        group, _, name = path.rpartition("/")
        store.store(name, values, group=group, provider="kgbench")

"""A sweep's command line, taken apart: its own settings, and the overrides of its jobs."""

import itertools
import re
import shlex
from collections.abc import Sequence
from pathlib import Path

import hydra
from omegaconf import DictConfig, OmegaConf

from kgbench.config.compose import FAULTS, SWEEP_KEYS, Composer, alternatives, key_of, own_hydra, verbatim_value
from kgbench.errors import InputError
from kgbench.files import user_path

MAX_JOBS = 10_000


class Request:
    def __init__(self, overrides: Sequence[str], composer: Composer) -> None:
        own = [line for line in overrides if re.split("[./]", key_of(line))[0] in SWEEP_KEYS]
        self.given = [line for line in overrides if line not in own]
        self.choices = {key_of(line): line.partition("=")[2] for line in own if key_of(line) in SWEEP_KEYS[:3]}
        if foreign := [line for line in own if re.match(r"\+*hydra(?!\.launcher\.)", line)]:
            raise InputError(f"kgbench does not use '{foreign[0]}'. Its keys are launcher=, sweeper= and sweep_dir=.")
        composer.check_choices(self.choices)
        own = [re.sub(r"^(\+*)launcher\.", r"\1hydra.launcher.", re.sub(r"^sweep=", "+sweep=", line)) for line in own]
        self.lines = [*own, composer.search_path]
        if verbatim_value(self.given, "run_dir"):
            raise InputError("A sweep's runs cannot share one run_dir. Use sweep_dir instead.")
        if not (folder := verbatim_value(self.given, "sweep_dir")):
            folder = str(Path("runs", self.choices.get("sweep", "")))
            self.given.append(f"sweep_dir={folder}")
        self.folder = user_path(folder)
        with own_hydra():
            self.config = self.compose()

    def compose(self, *more: str) -> DictConfig:
        """Inside `own_hydra`."""
        try:
            return hydra.compose("multirun", [*self.lines, *more], return_hydra_config=True)
        except FAULTS as error:
            raise InputError(f"The sweep cannot be put together: {str(error).strip()}") from error

    def studies(self) -> list[list[str]]:
        """The lines of each study. The user's replace those of a named sweep that have the same key."""
        sweep = OmegaConf.to_container(self.config.sweep)
        assert isinstance(sweep, dict)
        studies = ([*shlex.split(sweep["shared"]), *shlex.split(study), *self.given] for study in sweep["studies"])
        return [list({key_of(line): line for line in lines}.values()) for lines in studies]

    def grid(self) -> list[list[str]]:
        """Every combination, study by study."""
        jobs = itertools.chain(*(itertools.product(*map(alternatives, lines)) for lines in self.studies()))
        if len(first := list(itertools.islice(jobs, MAX_JOBS + 1))) > MAX_JOBS:
            raise InputError(f"A sweep can have {MAX_JOBS:,} jobs. List fewer values, or add sweeper=optuna.")
        return [list(job) for job in dict.fromkeys(first)]

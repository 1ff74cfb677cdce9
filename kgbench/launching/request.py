"""A sweep's command line, taken apart: Hydra's settings, the sweep's folder, and the overrides of its jobs."""

import itertools
import re
import shlex
from collections.abc import Sequence

from kgbench.config.overrides import alternatives, by_key, for_hydra, is_sweep, key_of
from kgbench.errors import InputError
from kgbench.files import user_path
from kgbench.runs.project import Project

MAX_JOBS = 10_000


class Request:
    def __init__(self, overrides: Sequence[str], project: Project) -> None:
        named = by_key(overrides).get("sweep", "").partition("=")[2]
        of_hydra = [line for line in overrides if re.match(r"[+~]*hydra[./]", for_hydra(line))]
        self.project = project.under(of_hydra)
        self.composer = self.project.composer
        self.given = [line for line in overrides if line not in of_hydra and key_of(line) != "sweep"]
        self.hydra = self.composer.hydra_node(self.given)
        self.sweeper = self.hydra["sweeper"] | (self.composer.read("sweep", named) if named else {})
        self.has_own_sweeper = self.sweeper["_target_"].endswith(".KgbenchSweeper")
        if named and not self.has_own_sweeper:
            raise InputError("+sweep needs kgbench's own sweeper. Leave out hydra/sweeper.")
        self.folder = user_path(self._folder(named))
        self.given = [*(line for line in self.given if key_of(line) != "sweep_dir"), f"sweep_dir={self.folder}"]

    def _folder(self, named: str) -> str:
        """Settled once, so that every job gets the same ${now:…}."""
        lines = self.first_job()
        if "${" not in f"{lines}{self.hydra['sweep']['dir']}":  # the others may need a recipe's model
            lines = [line for line in lines if "." not in key_of(line)]
        if folder := self.composer.compose(lines).values["sweep_dir"]:
            return str(folder)
        if (default := self.hydra["sweep"]["dir"]) == "runs":
            return f"runs/{named}"
        return str(
            self.composer.compose(lines, {"sweep_dir": default.replace("${hydra.", "${hydra:")}).values["sweep_dir"]
        )

    def studies(self) -> list[list[str]]:
        """The lines of each study. The user's replace those of the config that have the same key."""
        params = [f"{key}={value}" for key, value in (self.sweeper.get("params") or {}).items()]
        shared = [*params, *shlex.split(self.sweeper.get("shared", ""))]
        studies = self.sweeper.get("studies", [""])
        return [list(by_key([*shared, *shlex.split(study), *self.given]).values()) for study in studies]

    def first_job(self) -> list[str]:
        """Without the keys whose values a sweeper draws."""
        lines = [line for line in self.studies()[0] if "interval(" not in line or not is_sweep(line)]
        return [alternatives(line, self.composer.options)[0] for line in lines]

    def grid(self) -> list[list[str]]:
        """Every combination, study by study."""
        choices = ([alternatives(line, self.composer.options) for line in lines] for lines in self.studies())
        jobs = itertools.chain.from_iterable(itertools.product(*each) for each in choices)
        if len(first := list(itertools.islice(jobs, MAX_JOBS + 1))) > MAX_JOBS:
            raise InputError(f"A sweep can have {MAX_JOBS:,} jobs. List fewer values, or add sweeper=optuna.")
        return [list(job) for job in dict.fromkeys(first)]

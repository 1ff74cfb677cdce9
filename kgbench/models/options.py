"""From a module's keyword arguments to a run's settings, through the configuration that the command line uses."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from kgbench.config.compose import Composer
from kgbench.config.settings import Settings, Stage, check
from kgbench.data.catalogue import catalogue_names
from kgbench.errors import InputError, unknown
from kgbench.negatives.sampler import Wanted

_OF_THE_TRAINER = {"epochs": "max_epochs", "validate_every": "check_val_every_n_epoch", "patience": "EarlyStopping"}


class StageOf(NamedTuple):
    """One stage of a run whose settings are resolved already, as the command line has them."""

    settings: Settings
    name: str

    @property
    def wanted(self) -> Wanted:
        stage, likely_true = self.settings.stages[self.name], self.settings.negatives.likely_true
        return Wanted(stage.negatives, stage.shared_negatives, stage.loop_negatives, likely_true)


class Options(NamedTuple):
    """What a user asked of a module."""

    model: str
    data: str  # the name of the data set, whose tuned values apply if it has any
    stage: str | None  # None is the last
    seed: int
    given: Mapping[str, Any]

    def resolve(self, sampler: str | None = None, sampler_settings: Mapping[str, Any] = {}) -> StageOf:
        given = dict(self.given)
        data = self.data if self.data in ("family", *catalogue_names()) else "file"
        lines = [f"model={self.model}", f"data={data}", f"schedule={given.pop('schedule', 'quick')}"]
        if sampler:
            lines.append(f"negatives={sampler}")
        defaults = Composer().compose(lines).values["model"]
        stages = [name for name, stage in defaults["stages"].items() if stage]
        if (stage := self.stage or stages[-1]) not in stages:
            raise unknown("stage", stage, stages)
        values = {"seed": self.seed} | {f"negatives.{key}": value for key, value in sampler_settings.items()}
        for key, value in given.items():
            if key in _OF_THE_TRAINER:
                raise InputError(f"{key}= is for the Trainer to decide. Use its {_OF_THE_TRAINER[key]}.")
            if key not in (*defaults, *Stage.model_fields):
                raise unknown("setting", key, {*defaults, *Stage.model_fields, "schedule"})
            values[f"model.{key}" if key in defaults else f"model.stages.{stage}.{key}"] = value
        return StageOf(check(Composer().compose(lines, values)), stage)

"""Choosing hyper-parameters on validation, with Optuna.

The study is seeded and not stored. Run again, it asks for the same trials, and finds those that are finished.
"""

import itertools
import shlex
from collections.abc import Sequence
from statistics import fmean

import optuna
from hydra.core.override_parser.types import IntervalSweep
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from kgbench.bounds import Count, CountOrZero
from kgbench.config.overrides import alternatives, is_sweep, key_of, parse
from kgbench.config.settings import Section, validated
from kgbench.errors import InputError
from kgbench.evaluation.keys import headline, lower_is_better
from kgbench.launching.sweep import Sweep
from kgbench.launching.task import Outcome
from kgbench.launching.worker import Order
from kgbench.runs.folder import RunFolder

_RATE_SPREAD = 10  # around a stage's own learning rate, where no values are listed


class Options(Section):
    trials: Count
    together: Count
    metric: str | None
    seed: CountOrZero


def search(sweep: Sweep) -> list[str] | None:
    """The overrides of the best trial. Listed seeds are averaged, not searched."""
    given = {key: value for key, value in sweep.request.sweeper.items() if key in Options.model_fields}
    options = validated(Options, given, "sweeper", {})
    lines, *others = sweep.request.studies()
    if others or any(key_of(line) == "test" and line.lower() != "test=false" for line in lines):
        raise InputError("A search has one study, and never tests. Leave out +sweep and test.")
    seeds = next((alternatives(line) for line in lines if key_of(line) == "seed"), ["seed=0"])
    fixed = [line for line in lines if not is_sweep(line) and key_of(line) not in ("seed", "test")]
    space = {
        line.partition("=")[0]: _distribution(line, sweep)
        for line in lines
        if is_sweep(line) and key_of(line) != "seed"
    }
    if varied := {key.lstrip("+") for key in space if key.lstrip("+").startswith(("data", "experiment", "evaluation"))}:
        raise InputError(f"Scores under different values of {min(varied)} cannot be compared. Give it one value.")
    space = space or _learning_rates(sweep, fixed)
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    sampler = optuna.samplers.TPESampler(seed=options.seed, n_startup_trials=max(2, min(10, options.trials // 3)))
    study = optuna.create_study(direction="maximize", sampler=sampler)
    tried: dict[tuple[str, ...], float | None] = {}
    keys: set[str] = set()
    for first in range(0, options.trials, options.together):
        trials = [study.ask(space) for _ in range(min(options.together, options.trials - first))]
        chosen = [tuple(_line(key, value) for key, value in trial.params.items()) for trial in trials]
        new = {each: first + 1 + chosen.index(each) for each in chosen if each not in tried}
        jobs = [
            _job(fixed, each, seed, f"Trial {new[each]} of {options.trials}")
            for each, seed in itertools.product(new, seeds)
        ]
        if not first:
            sweep.check([job.overrides for job in jobs])
        outcomes = iter(sweep.run(jobs) if jobs else ())
        tried |= {each: _value(list(itertools.islice(outcomes, len(seeds))), options.metric, keys) for each in new}
        for trial, each in zip(trials, chosen, strict=True):
            study.tell(trial, tried[each], optuna.trial.TrialState.FAIL if tried[each] is None else None)
    scored = {each: value for each, value in tried.items() if value is not None}
    best = max(scored, key=lambda each: scored[each], default=None)
    return None if best is None else [*(line for line in fixed if key_of(line) != "sweep_dir"), *best, seeds[0]]


def _job(fixed: Sequence[str], chosen: Sequence[str], seed: str, title: str) -> Order:
    # Trials that differ only in their epochs must not share a folder, where the longest would answer for all.
    return Order(
        [*fixed, *chosen, seed, "test=false", "refit=false"],
        f"{title}: {shlex.join([*chosen, seed])}",
        shlex.join(chosen),
    )


def _line(key: str, value: object) -> str:
    return f"{key}={value:.3g}" if isinstance(value, float) else f"{key}={value}"


def _distribution(line: str, sweep: Sweep) -> BaseDistribution:
    values = parse(line).value()
    if not isinstance(values, IntervalSweep):
        return CategoricalDistribution(
            [each.partition("=")[2] for each in alternatives(line, sweep.request.composer.options)]
        )
    kind = IntDistribution if isinstance(values.start, int) else FloatDistribution
    try:
        return kind(values.start, values.end, log="log" in values.tags)  # type: ignore[arg-type]
    except ValueError as error:
        raise InputError(f"Cannot search '{line}': {error}") from None


def _learning_rates(sweep: Sweep, fixed: Sequence[str]) -> dict[str, BaseDistribution]:
    stages = sweep.check([fixed])[0].config["model"]["stages"]
    return {
        f"model.stages.{name}.lr": FloatDistribution(stage["lr"] / _RATE_SPREAD, stage["lr"] * _RATE_SPREAD, log=True)
        for name, stage in stages.items()
        if stage is not None
    }


def _value(outcomes: Sequence[Outcome], metric: str | None, keys: set[str]) -> float | None:
    """Higher is better. `keys` collects those that the trials were judged by, which must be one."""
    values = []
    for outcome in outcomes:
        if outcome.run is None:
            return None
        if (key := headline(results := RunFolder(outcome.run).read_results(), "valid", metric)) is None:
            raise InputError(
                f"{outcome.run} has no validation {metric or 'score'} to search by. Change sweeper.metric."
            )
        keys.add(key)
        if len(keys) > 1:
            raise InputError(
                f"The trials have different tasks ({', '.join(sorted(keys))}). Name one as sweeper.metric."
            )
        values.append(-results[key] if lower_is_better(key) else results[key])
    return fmean(values)

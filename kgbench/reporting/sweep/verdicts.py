"""What a folder's runs say to a claim."""

import shlex
from collections.abc import Mapping, Sequence
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from kgbench.config.overrides import key_of
from kgbench.errors import InputError, unknown
from kgbench.evaluation.keys import headline, lower_is_better
from kgbench.files import Paths
from kgbench.reporting.sweep.arms import Arm
from kgbench.reporting.sweep.claims import Claim
from kgbench.reporting.sweep.significance import LEVEL, Difference, Sample, difference, holm
from kgbench.runs.identity import DEVICE_KEYS, arm_key
from kgbench.runs.project import Project

if TYPE_CHECKING:
    from kgbench.runs.runner import Runner


_ABOUT_DEVICES = ("trainer=", *(f"trainer.{key}=" for key in DEVICE_KEYS))
LEARNED = 0.9  # of its long run's score


class Comparison(NamedTuple):
    rival: str = ""
    metric: str = ""
    own: float = np.nan
    other: float = np.nan
    effect: Difference = Difference(np.nan, np.nan, np.nan)  # own - other; p is that of passing the claim's bar
    lead: float = np.nan  # past that bar, in the claimed direction, in half intervals where there are any
    by_fact: bool = True  # or over seeds alone


class Verdict(NamedTuple):
    claim: Claim
    verdict: Literal["supported", "contradicted", "inconclusive", "not run"]
    deciding: Comparison = Comparison()
    remark: str = ""
    learned: float = np.nan  # the control's share of its long run's score


class _NotRunError(Exception):
    pass


class Judge:
    """A run belongs to a claim's arm only if all its settings are those that the arm's overrides give."""

    def __init__(self, arms: Sequence[Arm], plugins: Paths, config_dirs: Paths = ()) -> None:
        self.arms, self.plugins, self.config_dirs = arms, plugins, config_dirs
        self._settings = cache(lambda overrides: self.runner.plan(overrides).settings)

    @cached_property
    def runner(self) -> "Runner":
        from kgbench.runs.runner import Runner

        return Runner(Project.of(self.plugins, self.config_dirs))

    def _may_concern(self, claim: Claim) -> bool:
        """A quick look, which spares composing the arms."""
        schedule = dict(line.partition("=")[::2] for line in claim.overrides(claim.arm)).get("schedule", "quick")
        return any(
            (arm.first.results["data/name"], arm.first.results["schedule"]) == (claim.data, schedule)
            for arm in self.arms
        )

    def judge(self, claim: Claim, optional: bool = False) -> Verdict:
        """An `optional` claim is not the user's own, so it may be about other data, or need a plugin."""
        if optional and not self._may_concern(claim):
            return Verdict(claim, "not run")
        try:
            found = self.find(claim)
            comparisons = [each for metric in claim.metric for each in _compare(claim, metric, found)]
        except (_NotRunError, InputError) as error:
            if isinstance(error, InputError) and not optional:
                raise
            return Verdict(claim, "not run", remark=str(error))
        missing = [line or "the defaults" for line in claim.arms() if line not in found]
        verdict = _if_learned(_verdict(claim, comparisons, missing), found)
        epochs = dict.fromkeys(found[line].first.by_stage("epochs") for line in claim.arms() if line in found)
        unequal = f"Unequal epochs: {' against '.join(epochs)}." if len(epochs) > 1 else ""
        return verdict._replace(remark=f"{verdict.remark} {unequal}".strip())

    def find(self, claim: Claim) -> dict[str, Arm]:
        """By their lines, those of the claim's arms that were run, on the devices that most of them share."""
        by_devices = {line: self._find(claim, line) for line in (*claim.arms(), *(claim.control_runs() or ()))}
        devices = max(
            by_devices[claim.arm], key=lambda each: sum(each in arms for arms in by_devices.values()), default=()
        )
        return {line: arms[devices] for line, arms in by_devices.items() if devices in arms}

    def _find(self, claim: Claim, line: str) -> dict[tuple[Any, ...], Arm]:
        """By the devices that they ran on, which a claim leaves open unless it is about them."""
        try:
            settings = self._settings(tuple(claim.overrides(line)))
        except InputError as error:
            raise InputError(f"In the claim '{claim.claim}': {error}") from None
        exact = any(word.startswith(_ABOUT_DEVICES) for word in shlex.split(claim.arm))
        key = arm_key(settings.model_dump(), exact)
        matching = [arm for arm in self.arms if arm_key(arm.first.config, exact) == key]
        if settings.data["name"] == "file":  # its path is no part of an arm's key
            sha256 = self.runner.dataset(settings.data_options).sha256
            matching = [arm for arm in matching if arm.first.results["data/sha256"] == sha256]
        return {tuple(arm.first.config["trainer"][key] for key in DEVICE_KEYS if not exact): arm for arm in matching}


def _compare(claim: Claim, metric: str, found: Mapping[str, Arm]) -> list[Comparison]:
    if claim.arm not in found:
        raise _NotRunError(f"Missing: a run with just the settings {shlex.join(claim.overrides(claim.arm))}")
    own, rivals = _sample(found[claim.arm], metric), {}
    for rival in claim.rivals():
        if not isinstance(rival, str):
            rivals[f"{rival:g}"] = Sample(own.seeds, np.full_like(own.values, rival))
        elif rival in found:
            name = claim.than_metric if rival == claim.arm and claim.than_metric else rival or "the defaults"
            rivals[name] = _sample(found[rival], claim.than_metric or metric)
            if found[rival].first.questions(metric) != found[claim.arm].first.questions(metric):
                if "data" not in _sections(rival) | _sections(claim.arm):
                    raise _NotRunError(f"{rival} was measured on other queries")
                rivals[name] = rivals[name].by_seed()
    missing = [line or "the defaults" for line in claim.rivals() if isinstance(line, str) and line not in found]
    if not rivals or (missing and claim.against == "mean"):
        raise _NotRunError(f"Missing: {'; '.join(missing)}")
    if claim.against == "mean":
        if len({(tuple(each.seeds), each.values.shape) for each in rivals.values()}) > 1:
            raise _NotRunError("A mean of rivals needs the same seeds and queries of each")
        values = np.mean([each.values for each in rivals.values()], 0)
        rivals = {"the rivals' mean": next(iter(rivals.values()))._replace(values=values)}
    comparisons = []
    for name, other in rivals.items():
        tested = difference(own, other._replace(values=claim.bar(metric, other.values)))
        lead = claim.sign(metric) * tested.mean / (tested.margin if tested.margin > 0 else 1e-12)
        effect = difference(own, other)._replace(p=tested.p)
        by_fact = own.values.shape[1] == other.values.shape[1] > 1
        comparisons.append(Comparison(name, metric, own.values.mean(), other.values.mean(), effect, lead, by_fact))
    return comparisons


def _sample(arm: Arm, metric: str) -> Sample:
    if not arm.values(metric):
        keys = [key for key in arm.first.results if key.startswith(("test/", "valid/"))]
        raise _NotRunError(str(unknown("metric", metric, keys)))
    return arm.sample(metric)


def _sections(line: str) -> set[str]:
    return {key_of(word).partition(".")[0] for word in shlex.split(line)}


def _verdict(claim: Claim, comparisons: list[Comparison], missing: Sequence[str]) -> Verdict:
    """Any one comparison can contradict, so that takes Holm's correction. Support takes them all, and needs none."""
    comparisons = sorted(comparisons, key=lambda each: each.lead)
    remark = f"Missing: {'; '.join(missing)}" if missing else ""
    adjusted = holm([*(each.effect.p for each in comparisons), *[1.0] * (len(missing) * len(claim.metric))])
    for each, p in zip(comparisons, adjusted, strict=False):
        if p < LEVEL and each.lead < 0:
            return Verdict(claim, "contradicted", each._replace(effect=each.effect._replace(p=p)), remark)
    unclear = [each for each in comparisons if not (each.effect.p < LEVEL and each.lead > 0)]
    closest = min(comparisons, key=lambda each: abs(each.effect.mean) / max(abs(each.other), 1e-12))
    closest = closest._replace(effect=closest.effect._replace(p=max(each.effect.p for each in comparisons)))
    if (weakest := unclear[0] if unclear else closest).lead < 0:
        weakest = weakest._replace(effect=weakest.effect._replace(p=adjusted[comparisons.index(weakest)]))
    if np.isnan(weakest.effect.p):
        remark = f"A test needs two seeds of each arm. {remark}".strip()
    return Verdict(claim, "not run" if missing else "inconclusive" if unclear else "supported", weakest, remark)


def learning_key(claim: Claim, long: Arm) -> str | None:
    """On validation, the claim's first metric if the task reports it, or else the task's own first."""
    name, results = claim.metric[0].partition("/")[2], long.first.results
    return (name in results["reported"].split() and headline(results, "valid", name)) or headline(results, "valid")


def _if_learned(verdict: Verdict, found: Mapping[str, Arm]) -> Verdict:
    """Arms that have barely begun to learn say nothing of a method."""
    if (lines := verdict.claim.control_runs()) is None or verdict.verdict == "not run":
        return verdict
    if missing := [line for line in lines if line not in found]:
        return verdict._replace(verdict="not run", remark=f"Missing: {'; '.join(missing)}")
    control, long = (found[line] for line in lines)
    if (key := learning_key(verdict.claim, long)) is None:
        return verdict._replace(verdict="not run", remark="The control has no validation facts.")
    share = float(np.mean(control.values(key)) / np.mean(long.values(key))) ** (-1 if lower_is_better(key) else 1)
    if share >= LEARNED:
        return verdict._replace(learned=share)
    remark = f"The control has not learned: it reaches {share:.1%} of its long run's {key}."
    return verdict._replace(verdict="inconclusive", remark=remark, learned=share)

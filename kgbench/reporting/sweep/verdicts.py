"""What a folder's runs say to a claim."""

import shlex
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from kgbench.config.compose import key_of
from kgbench.config.identity import DEVICE_KEYS, arm_key
from kgbench.errors import InputError, unknown
from kgbench.plugins import Plugins
from kgbench.reporting.sweep.arms import Arm
from kgbench.reporting.sweep.claims import Claim
from kgbench.reporting.sweep.statistics import LEVEL, Difference, Sample, difference, holm

if TYPE_CHECKING:
    from kgbench.run import Runner


class Verdict(NamedTuple):
    claim: Claim
    verdict: Literal["supported", "contradicted", "inconclusive", "not run"]
    rival: str = ""  # the one that decides it
    effect: Difference = Difference(np.nan, np.nan, np.nan)  # arm - rival, with p adjusted within the claim
    remark: str = ""


class Judge:
    """A run belongs to a claim's arm only if all its settings are those that the arm's overrides give."""

    def __init__(self, arms: Sequence[Arm], plugins: Plugins) -> None:
        self.arms, self.plugins = arms, plugins

    @cached_property
    def runner(self) -> "Runner":
        from kgbench.run import Runner

        return Runner(self.plugins)

    def _may_concern(self, claim: Claim) -> bool:
        """A quick look, which spares composing the arms."""
        schedule = dict(line.partition("=")[::2] for line in claim.overrides(claim.arm)).get("schedule", "quick")
        return any(
            (arm.first.results["data/name"], arm.first.results["schedule"]) == (claim.data, schedule)
            for arm in self.arms
        )

    def judge(self, claim: Claim, quickly: bool = False) -> Verdict:
        if quickly and not self._may_concern(claim):
            return Verdict(claim, "not run")
        rivals = claim.rivals()
        by_devices = {line: self._find(claim, line) for line in [claim.arm, *rivals] if isinstance(line, str)}
        devices = max(
            by_devices[claim.arm], key=lambda each: sum(each in arms for arms in by_devices.values()), default=()
        )
        found = {line: arms.get(devices) for line, arms in by_devices.items()}
        missing = [line or "the defaults" for line, arm in found.items() if arm is None]
        if (own := found[claim.arm]) is None:
            return Verdict(
                claim, "not run", remark=f"No run has just these settings: {shlex.join(claim.overrides(claim.arm))}"
            )
        if len(missing) == len(rivals):
            return Verdict(claim, "not run", remark=f"Missing: {'; '.join(missing)}")
        if lacking := [arm for arm in found.values() if arm is not None and not arm.values(claim.metric)]:
            keys = [key for key in lacking[0].first.results if key.startswith(("test/", "valid/"))]
            return Verdict(claim, "not run", remark=str(unknown("metric", claim.metric, keys)))
        sample, effects = own.sample(claim.metric), {}
        for rival in rivals:
            if not isinstance(rival, str):
                effects[f"{rival:g}"] = difference(sample, Sample(sample.seeds, np.full_like(sample.values, rival)))
            elif (other := found[rival]) is not None:
                if other.first.questions(claim.metric) != own.first.questions(claim.metric):
                    return Verdict(claim, "not run", remark=f"{rival} was measured on other queries")
                effects[rival or "the defaults"] = difference(sample, other.sample(claim.metric))
        adjusted = holm([*(effect.p for effect in effects.values()), *[1.0] * len(missing)])
        return _verdict(
            claim,
            {name: effect._replace(p=p) for (name, effect), p in zip(effects.items(), adjusted, strict=False)},
            missing,
        )

    def _find(self, claim: Claim, line: str) -> dict[tuple[Any, ...], Arm]:
        """By the devices that they ran on, which a claim leaves open unless it is about them."""
        try:
            settings = self.runner.plan(claim.overrides(line)).settings
        except InputError as error:
            raise InputError(f"In the claim '{claim.claim}': {error}") from None
        exact = "trainer" in {key_of(word).partition(".")[0] for word in shlex.split(claim.arm)}
        key = arm_key(settings.model_dump(), exact)
        matching = [arm for arm in self.arms if arm_key(arm.first.config, exact) == key]
        if settings.data["name"] == "file":  # its path is no part of an arm's key
            sha256 = self.runner.dataset(settings.data)[0].sha256
            matching = [arm for arm in matching if arm.first.results["data/sha256"] == sha256]
        return {tuple(arm.first.config["trainer"][key] for key in DEVICE_KEYS if not exact): arm for arm in matching}


def _verdict(claim: Claim, effects: dict[str, Difference], missing: Sequence[str]) -> Verdict:
    sign = 1 if claim.direction == "higher" else -1
    weakest = sorted(effects, key=lambda name: sign * effects[name].mean)
    remark = f"Missing: {'; '.join(missing)}" if missing else ""
    if against := [name for name in weakest if effects[name].p < LEVEL and sign * effects[name].mean < 0]:
        return Verdict(claim, "contradicted", against[0], effects[against[0]], remark)
    unclear = [name for name in weakest if not effects[name].p < LEVEL]
    rival = (unclear or weakest)[0]
    if np.isnan(effects[rival].p):
        remark = f"A test needs two seeds of each arm. {remark}".strip()
    return Verdict(
        claim, "not run" if missing else "inconclusive" if unclear else "supported", rival, effects[rival], remark
    )

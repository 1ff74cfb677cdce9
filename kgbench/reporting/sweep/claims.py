"""A paper's claims as data."""

import itertools
import shlex
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import yaml
from pydantic import Field

from kgbench.bounds import Count, Positive
from kgbench.config.overrides import alternatives, by_key
from kgbench.config.settings import Section, validated
from kgbench.errors import InputError
from kgbench.evaluation.keys import lower_is_better

FILE = "claims.yaml"
_OF_PAPERS = Path(__file__).parents[3] / "experiments"  # in a checkout


class Claim(Section):
    """`arm` is ahead of each of `than` in each `metric`. An arm is a line of overrides, after `shared`.

    docs/sweeps.md explains the keys.
    """

    claim: str
    data: str
    shared: str = ""
    arm: str
    than: list[str | float] = Field(min_length=1)  # a number stands for itself; model.k=1,2 is two arms
    metric: list[str] = Field(min_length=1)
    direction: Literal["higher", "lower", "better", "worse"]
    than_metric: str | None = None
    against: Literal["each", "mean"] = "each"
    by: Annotated[str, Field(pattern=r"^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)? ?%?$")] = "0"
    control: str | None = None
    longer: str | None = None
    seeds: Count = 3
    hours: Positive | None = None
    note: str | None = None
    headline: str | None = None

    def rivals(self) -> list[str | float]:
        return [each for rival in self.than for each in (_combinations(rival) if isinstance(rival, str) else [rival])]

    def arms(self) -> list[str]:
        """Those that run with every seed."""
        lines = [self.arm, *self.rivals(), self.control]
        return list(dict.fromkeys(line for line in lines if isinstance(line, str)))

    def control_runs(self) -> tuple[str, str] | None:
        """The arm that must have learned, and its long run."""
        control = self.arms()[:2][-1] if self.control is None else self.control
        return None if self.longer is None else (control, f"{control} {self.longer}".strip())

    def overrides(self, arm: str) -> list[str]:
        data = f"data.path={self.data}" if any(mark in self.data for mark in "./\\") else f"data={self.data}"
        return list(by_key([data, *shlex.split(self.shared), *shlex.split(arm)]).values())

    def sign(self, metric: str) -> int:
        """Of the difference that it claims."""
        upwards = -1 if lower_is_better(metric) else 1
        return {"higher": 1, "lower": -1, "better": upwards, "worse": -upwards}[self.direction]

    def bar(self, metric: str, rival: np.ndarray) -> np.ndarray:
        """What the arm must pass, given a rival's values."""
        lead = rival * float(self.by[:-1]) / 100 if self.by.endswith("%") else float(self.by)
        return rival + self.sign(metric) * lead


def claim_files(folder: Path, named: Iterable[Path]) -> tuple[list[Path], list[Path]]:
    """Those that are always judged; and the papers', which are judged where a run bears on them."""
    own = list(named) or [file for file in [folder / FILE] if file.is_file()]
    return own, [] if own else sorted(_OF_PAPERS.glob(f"*/{FILE}"))


def read_claims(file: Path) -> list[Claim]:
    try:
        entries = yaml.safe_load(file.read_bytes())
        if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
            raise InputError("It must be a list of claims, each starting with '- claim:'.")
        return [_checked(entry, f"claim {number}") for number, entry in enumerate(entries, 1)]
    except (yaml.YAMLError, InputError) as error:
        raise InputError(f"{file}: {str(error).partition(' Add it as +')[0]}") from None


def _checked(entry: dict[Any, Any], name: str) -> Claim:
    claim = validated(Claim, _tidied(entry), name, {})
    if claim.control is not None and claim.longer is None:
        raise InputError(f"{name} has a control but no long run of it. Add longer, or leave out control.")
    try:
        for line in (*claim.arms(), *(claim.control_runs() or ())):
            claim.overrides(line)
    except ValueError as error:  # from shlex; an InputError is one too
        raise InputError(f"{name}: {error}") from None
    return claim


def _combinations(line: str) -> list[str]:
    return [shlex.join(job) for job in itertools.product(*map(alternatives, shlex.split(line)))]


def _tidied(entry: dict[Any, Any]) -> dict[str, Any]:
    """As people type it: in any letter case, one rival or metric without a list, no split."""
    tidy = {str(key).strip().lower(): value for key, value in entry.items()}
    tidy |= {key: [tidy[key]] for key in ("than", "metric") if key in tidy and not isinstance(tidy[key], list)}
    tidy |= {key: str(tidy[key]).strip().lower() for key in ("direction", "against", "by") if key in tidy}
    tidy |= {"metric": list(map(_with_split, tidy["metric"]))} if "metric" in tidy else {}
    return tidy | ({"than_metric": _with_split(tidy["than_metric"])} if tidy.get("than_metric") else {})


def _with_split(metric: Any) -> str:
    key = str(metric).strip().lower()
    return key if key.startswith(("test/", "valid/", "stage/", "time/", "peak_")) else f"test/{key}"

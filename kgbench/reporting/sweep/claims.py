"""A paper's claims as data."""

import itertools
import shlex
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal

import yaml
from pydantic import Field

from kgbench.config.compose import alternatives, key_of
from kgbench.config.settings import Section, validated
from kgbench.errors import InputError

FILE = "claims.yaml"
_OF_PAPERS = Path(__file__).parents[3] / "experiments"  # in a checkout


class Claim(Section):
    """`arm` has a higher, or a lower, `metric` than each of `than`. An arm is a line of overrides, after `shared`."""

    claim: str
    data: str
    shared: str = ""
    arm: str
    than: list[str | float] = Field(min_length=1)  # a number stands for itself; model.k=1,2 is two arms
    metric: str
    direction: Literal["higher", "lower"]

    def rivals(self) -> list[str | float]:
        return [each for rival in self.than for each in (_combinations(rival) if isinstance(rival, str) else [rival])]

    def overrides(self, arm: str) -> list[str]:
        data = f"data.path={self.data}" if any(mark in self.data for mark in "./\\") else f"data={self.data}"
        return list({key_of(line): line for line in [data, *shlex.split(self.shared), *shlex.split(arm)]}.values())


def claim_files(folder: Path, named: Iterable[Path]) -> tuple[list[Path], list[Path]]:
    """Those that are always judged; and the papers', which are judged where a run bears on them."""
    own = list(named) or [file for file in [folder / FILE] if file.is_file()]
    return own, [] if own else sorted(_OF_PAPERS.glob(f"*/{FILE}"))


def read_claims(file: Path) -> list[Claim]:
    try:
        entries = yaml.safe_load(file.read_bytes())
        if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
            raise InputError("It must be a list of claims, each starting with '- claim:'.")
        return [validated(Claim, _tidied(entry), f"claim {number}", {}) for number, entry in enumerate(entries, 1)]
    except (yaml.YAMLError, InputError) as error:
        raise InputError(f"{file}: {str(error).partition(' Add it as +')[0]}") from None


def _combinations(line: str) -> list[str]:
    return [shlex.join(job) for job in itertools.product(*map(alternatives, shlex.split(line)))]


def _tidied(entry: dict[Any, Any]) -> dict[str, Any]:
    """As people type it: in any letter case, one rival without a list, no split."""
    tidy = {str(key).strip().lower(): value for key, value in entry.items()}
    if "than" in tidy and not isinstance(tidy["than"], list):
        tidy["than"] = [tidy["than"]]
    tidy |= {key: str(tidy[key]).strip().lower() for key in ("direction", "metric") if key in tidy}
    if not tidy.get("metric", "test/").startswith(("test/", "valid/", "stage/", "time/", "peak_")):
        tidy["metric"] = f"test/{tidy['metric']}"
    return tidy

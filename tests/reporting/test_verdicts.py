"""Verdicts on made-up runs, and the papers' own claims."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from reproduce import studies
from scipy import stats

import kgbench
from kgbench.reporting.sweep.arms import Arm
from kgbench.reporting.sweep.claims import Claim, read_claims
from kgbench.reporting.sweep.verdicts import Judge
from kgbench.runs.identity import arm_key, digest, run_identity
from kgbench.runs.runner import configure

EXPERIMENTS = Path(__file__).parents[2] / "experiments"
NOISE = np.array([-0.001, 0.0, 0.001])


def arm(mrr, noise=NOISE, epochs="5"):
    """Its mean rank is 1 / MRR, and its validation is as its test."""
    runs = {}
    for seed, value in enumerate(mrr + noise):
        results = {
            "reported": "mrr",
            "test/mrr": value,
            "valid/mrr": value,
            "test/mr": 1 / value,
            "test/half": value / 2,
        }
        runs[seed] = SimpleNamespace(results=results, outcomes=lambda key: None, questions=lambda key: "same")
        runs[seed].by_stage = lambda key: epochs
    return Arm("", runs)


def judged(arms, **keys):
    judge = Judge([], ())
    judge.find = lambda claim: arms
    about = {"claim": "x", "data": "umls", "arm": "a=1", "than": ["b=1"], "metric": ["test/mrr"], "direction": "better"}
    return judge.judge(Claim(**about | keys))


def test_a_verdict_says_so_if_its_arms_had_unequal_epochs():
    assert judged({"a=1": arm(0.5), "b=1": arm(0.4, epochs="2")}).remark == "Unequal epochs: 5 against 2."
    assert judged({"a=1": arm(0.5), "b=1": arm(0.4)}).remark == ""


ARMS = {"a=1": arm(0.5), "b=1": arm(0.4, -NOISE), "b=2": arm(0.56, -NOISE)}


@pytest.mark.parametrize(
    ("keys", "verdict"),
    [
        ({"metric": ["test/mrr", "test/mr"]}, "supported"),
        ({"metric": ["test/mrr", "test/mr"], "direction": "higher"}, "contradicted"),
        ({"metric": ["test/mr"], "direction": "worse"}, "contradicted"),
        ({"by": "8e-2"}, "supported"),
        ({"by": "0.1"}, "inconclusive"),
        ({"by": "20%"}, "supported"),
        ({"by": "30%"}, "contradicted"),
        ({"than": ["b=2"], "by": "-.08"}, "supported"),
        ({"than": ["b=1,2"]}, "contradicted"),
        ({"than": ["b=1,2"], "against": "mean"}, "supported"),
        ({"than": ["a=1"], "than_metric": "test/half"}, "supported"),
        ({"longer": "c=1"}, "not run"),
        ({"than": ["b=2,3"], "against": "mean"}, "not run"),
        ({"than": ["b=2"], "control": "", "longer": "b=1"}, "not run"),
    ],
    ids=str,
)
def test_each_key_of_a_claim_sets_the_bar(keys, verdict):
    assert judged(ARMS, **keys).verdict == verdict


@pytest.mark.parametrize(("long", "verdict"), [(0.44, "supported"), (0.45, "inconclusive")])
def test_a_control_must_reach_nine_tenths_of_its_long_run(long, verdict):
    found = judged(ARMS | {"b=1 c=1": arm(long, np.zeros(1))}, longer="c=1")
    assert (found.verdict, found.learned) == (verdict, pytest.approx(0.4 / long))


def test_only_a_contradiction_is_corrected_for_the_number_of_rivals():
    arms = {"a=1": arm(0.5, 0 * NOISE)} | {f"b={number}": arm(0.497) for number in range(3)}
    p = stats.ttest_1samp(0.003 + NOISE, 0).pvalue
    assert p < 0.05 < 3 * p
    ahead, behind = (judged(arms, than=["b=0,1,2"], direction=direction) for direction in ("better", "worse"))
    assert (ahead.verdict, ahead.deciding.effect.p) == ("supported", pytest.approx(p))
    assert (behind.verdict, behind.deciding.effect.p) == ("inconclusive", pytest.approx(3 * p))


@pytest.mark.parametrize("file", sorted(EXPERIMENTS.glob("*/claims.yaml")), ids=lambda file: file.parent.name)
@pytest.mark.slow
def test_the_arms_of_a_paper_are_valid_and_need_no_shared_folder(file):
    """Two arms that differed only in epochs would change folders with the claims that are run together."""
    plugins, folders = list(file.parent.glob("plugin.py")), {}
    for line in set(studies(read_claims(file))):
        settings = configure([word for word in line.split() if not word.startswith("seed=")], plugins)
        key = arm_key(settings.model_dump())
        assert folders.setdefault(digest(run_identity(settings, digest(settings.data))), key) == key, line


def test_no_ordinary_run_can_leak():
    with pytest.raises(kgbench.InputError, match="Unknown negatives"):
        configure(["negatives=leaky"])

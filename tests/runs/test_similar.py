"""Entities that are alike, and entities that are there twice."""

import json

import pandas as pd
import pytest
from support import all_facts, cli, clinic

import kgbench
from kgbench.inference.duplicates import Duplicates
from kgbench.inference.in_common import InCommon
from kgbench.inference.labels import Labels
from kgbench.inference.spelling import Spellings


def test_the_most_similar_are_of_its_group_and_share_what_is_said(clinic_run):
    found, facts = clinic_run.similar("Drug 23", top=5), all_facts(clinic_run.dataset)
    assert all(label.startswith("d2") and label != "d23" for label in found["entity"])
    assert len(found) == 5 and found["similarity"].is_monotonic_decreasing
    both_ways = facts | {fact[::-1] for fact in facts if fact[1] == "resembles"}
    for other, shared, reasons in found[["entity", "shared_facts", "reasons"]].itertuples(index=False):
        assert shared == sum((other, *fact[1:]) in both_ways for fact in both_ways if fact[0] == "d23")
        assert reasons[0]["text"].startswith("Each ") and all(set(each["facts"]) <= facts for each in reasons)
    strangers = clinic_run.similar("d23", top=None, type="Illness")
    assert len(strangers) == 30 and strangers["reasons"].iloc[-1][0]["text"].startswith("They share no neighbour")


def test_similar_has_the_outputs_of_predict(clinic_run, tmp_path):
    shown = cli("similar", clinic_run.path, "i00", "--top", 3).out
    assert "Illness 0" in shown and " treats both; likewise " in shown
    printed = cli("similar", clinic_run.path, "i00", "--json", "--out", tmp_path / "alike.csv").out
    assert [row["entity"] for row in json.loads(printed)] == list(pd.read_csv(tmp_path / "alike.csv")["entity"])
    assert "Did you mean 'Drug 23'" in cli("similar", clinic_run.path, "Drugg 23").err


def test_duplicates_are_found_by_spelling_and_by_facts_and_siblings_are_not(clinic_run):
    assert list(clinic_run.duplicates().columns[:4]) == ["entity", "other", "similarity", "why"]
    assert clinic_run.duplicates().empty
    facts = clinic()[0].to_numpy().tolist()
    own = [["Aspirin", "binds", f"g{group}0"] for group in range(6)] + [["Aspirin", "made_in", "p0"]]
    facts += own + [["ASA", *fact[1:]] for fact in own]
    facts += [[f"Leaf {leaf}", "binds", f"g{group}1"] for leaf in "ABC" for group in range(6)]
    facts += [["Beta-Blocker", "treats", "i00"], ["beta blocker", "treats", "i01"]]
    facts += [["Ibuprofen", "made_in", "p1"], ["ibuprofen", "made_in", "p2"]]  # a drug is made in one place
    facts += [["Penicillin", "treats", "i10"], ["Penicilin", "treats", "i11"]]
    facts += [["Morphine", "resembles", "morphine"]]
    dataset = kgbench.dataset(facts, valid=0, test=0)
    found = Duplicates(InCommon(dataset, Labels(dataset))).table(None)
    pairs = [sorted(pair) for pair in zip(found["entity"], found["other"], strict=True)]
    assert sorted(pairs) == [["ASA", "Aspirin"], ["Beta-Blocker", "beta blocker"], ["Penicilin", "Penicillin"]]
    assert found["why"][pairs.index(["ASA", "Aspirin"])].startswith("They share 7 of 7 facts. Each binds")


@pytest.mark.parametrize(
    ("first", "second", "is_one"),
    [
        ("São Paulo", "sao_paulo", True),
        ("Acme, Inc.", "ACME Inc", True),
        ("Tolkien", "Tolkein", True),
        ("C++", "C", False),
        ("Gambia", "Zambia", False),
        ("Apollo 1 2", "Apollo 12", False),
        ("Chapter 11", "Chapter 12", False),
        ("/m/01_d4", "/m/01d_4", False),
        ("-1.5", "15", False),
        ("HNRNPL", "HNRNPDL", False),
    ],
)
def test_which_spellings_are_one(first, second, is_one):
    spellings = Spellings([first, second])
    assert len(spellings.equal_pairs()) + len(spellings.slips()) == is_one

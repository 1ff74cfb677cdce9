import io
import json
import os
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.console import Console

from kgbench.data.audit import serious_findings
from kgbench.data.dataset import Dataset
from kgbench.data.sources import load_dataset
from kgbench.evaluation import audit_scores as audit_module
from kgbench.evaluation.audit_scores import full_audit as audit
from kgbench.reporting.findings import print_audit

ENTITIES = 6


def dataset_of(train, valid, test, entities="abcdef", relations="pqr"):
    splits = (np.array(rows, np.int64).reshape(-1, 3) for rows in (train, valid, test))
    return Dataset("toy", list(entities), list(relations), *splits)


def printed(report):
    console = Console(file=io.StringIO(), width=200)
    print_audit(report, console)
    return console.file.getvalue()


def plain_mrr(score, test, known):
    reciprocals = []
    for fact in test:
        for slot in (0, 2):
            rivals = {(*fact[:slot], e, *fact[slot + 1 :]) for e in range(ENTITIES)} - known
            mine, theirs = score(fact, slot), [score(rival, slot) for rival in rivals]
            reciprocals.append(1 / (1 + sum(s > mine for s in theirs) + theirs.count(mine) / 2))
    return np.mean(reciprocals)


facts = st.tuples(st.integers(0, ENTITIES - 1), st.integers(0, 2), st.integers(0, ENTITIES - 1))


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(facts, min_size=1, max_size=40), st.lists(facts, max_size=5), st.lists(facts, min_size=1), st.data())
def test_the_audit_agrees_with_counting_by_sets(train, valid, test, data):
    mirror = data.draw(st.integers(0, 2))
    train += [(t, mirror, h) for h, r, t in train if r == 0]  # so that there are rules to find
    report = audit(dataset_of(train, valid, test))

    rules = {}
    for premise, conclusion in np.ndindex(3, 3):
        holds = [(t, conclusion, h) in train for h, r, t in train if r == premise and h != t]
        if sum(holds) >= 3 and np.mean(holds) >= 0.5:
            rules[premise, conclusion] = np.mean(holds)

    def inverse(fact, slot=None):
        return max((rules.get((r, fact[1]), 0) for t, r, h in train if (h, t) == fact[::2]), default=0)

    def frequency(fact, slot):
        return sum(row[1] == fact[1] and row[slot] == fact[slot] for row in train)

    degrees, known = Counter(e for h, _, t in train for e in (h, t)), {*train, *valid, *test}
    expected = {
        "train/entities": len(degrees),
        "degree/max": max(degrees.values()),
        "train/duplicate_rows": len(train) - len(set(train)),
        "test/in_train_rows": sum(fact in train for fact in test),
        "test/in_valid_rows": sum(fact in valid for fact in test),
        "test/unseen_rows": sum(h not in degrees or t not in degrees for h, _, t in test),
        "test/unseen_relation_rows": sum(r not in {row[1] for row in train} for _, r, _ in test),
        "test/mirrored_rows": sum(fact[::-1] in train for fact in test),
        "test/reversed_pair_rows": sum(any((t, r, h) in train for r in range(3)) for h, _, t in test),
        "test/leaked_rows": sum(inverse(fact) > 0 for fact in test),
        "baseline/mrr": plain_mrr(frequency, test, known),
        "inverse_rule/mrr": plain_mrr(inverse, test, known),
    }
    assert {key: report[key] for key in expected} == pytest.approx(expected)
    assert len(report["symmetric_relations"] + report["inverse_relations"]) == len(rules)


def test_the_family_graph_shows_its_inverse_and_symmetric_relations():
    dataset = load_dataset(inductive=True, confidence=True)
    report = audit(dataset)
    assert {rule["relation"] for rule in report["symmetric_relations"]} == {"cousin_of", "married_to", "sibling_of"}
    inverses = {(rule["relation"], rule["inverse"]) for rule in report["inverse_relations"]}
    assert inverses == {("child_of", "parent_of"), ("parent_of", "child_of")}
    assert (report["inductive/test/rows"], report["inductive/shared_entities"]) == (len(dataset.inductive.test), 0)
    assert json.loads(json.dumps(report, allow_nan=False)) == report
    assert serious_findings(dataset) == report["findings"] != []
    assert "family-ind" in printed(report)


def test_serious_findings_say_how_many_rows_mislead():
    train, test = [(0, 0, 1), (1, 0, 2)], [(0, 0, 1), (0, 0, 3), (0, 0, 2), (2, 0, 0)]
    assert serious_findings(dataset_of(train, [], test, ["Zoë Li", "b", "c", "zoe\u0308\xa0 li"])) == [
        "1 of 4 test rows (25%) are also in train.",
        "1 of 4 test rows (25%) name an entity that train lacks.",
        "'Zoë Li' and 'zoe\u0308\\xa0 li' differ only in case or spacing.",
    ]
    assert serious_findings(dataset_of(train, [], test[2:])) == []


def test_a_graph_without_held_out_rows_can_be_audited():
    report = audit(dataset_of([(0, 0, 1)], [], []))
    assert "baseline/mrr" not in report
    assert "No serious findings" in printed(report)


def test_a_subset_of_queries_goes_under_other_keys(monkeypatch):
    dataset = load_dataset(size=1000)
    monkeypatch.setattr(audit_module, "MAX_SCORES", 20 * dataset.num_entities)
    report = audit(dataset)
    assert report["baseline/subset/queries"] == report["inverse_rule/subset/queries"] == 20
    assert "baseline/mrr" not in report
    assert report == audit(dataset)
    assert "a sample of 20" in printed(report)


def test_labels_stay_text_and_cannot_drive_the_terminal():
    train = [(0, 0, e) for e in (1, 2, 3)] + [(e, 0, 0) for e in (1, 2, 3)]
    dataset = dataset_of(train, [], [(1, 0, 2)], ["[/bold]\x1b[2J", "[red]:x:", "[RED]:x:", "d"], ["[bold]\x9b\x07"])
    output = printed(audit(replace(dataset, name="[b]\r", notices=("[i]\x1b]0;title\x07",))))
    for shown in (r"[/bold]\x1b[2J", "[red]:x:", r"[bold]\x9b\x07", r"[b]\r", r"[i]\x1b]0;title\x07"):
        assert shown in output
    assert output.replace("\n", "").isprintable()


# Counted on the published files, apart from kgbench.
PUBLISHED = {
    "nell-995": {"entities": 75_492, "train/entities": 74_432, "valid/unseen_rows": 102, "test/unseen_rows": 1159}
    | {"test/unseen_entities": 964, "test/relations": 12, "train/self_loops": 42, "degree/max": 2411}
    | {"reversed": 0.145, "baseline/mrr": 0.204},
    "fb15k-237": {"train/rows": 272_115, "test/unseen_rows": 28, "reversed": 0, "baseline/mrr": 0.233},
    "wn18rr": {"test/unseen_rows": 210, "reversed": 0.349, "mirrored": 0.347, "baseline/mrr": 0.026},
    "wn18": {"reversed": 0.940, "degree/max": 961},
    "kinship": {"reversed": 0.815, "baseline/mrr": 0.110},
    "umls": {"reversed": 0.408, "baseline/mrr": 0.661},
    "wn18rr-v3": {"inductive/shared_entities": 8, "inductive/entities": 5084, "inductive/degree/max": 340},
    "cn15k": {"train/duplicate_rows": 11_710, "train/conflicting_facts": 6061, "valid/in_train_rows": 1801}
    | {"test/in_train_rows": 2006, "test/in_valid_rows": 186, "confidence/mean": 0.629, "reversed": 0.210},
    "nl27k": {"train/relations": 405, "valid/unseen_relation_rows": 4, "test/unseen_relation_rows": 8},
    "ppi5k": {"test/duplicate_rows": 154, "train/conflicting_facts": 15_089, "test/in_train_rows": 2971},
}


@pytest.mark.real_data
@pytest.mark.skipif(not os.environ.get("KGBENCH_DATA"), reason="KGBENCH_DATA is not set")
@pytest.mark.parametrize("name", PUBLISHED)
def test_the_audit_finds_the_known_flaws_of_the_public_sets(name):
    report = audit(load_dataset(name))
    report["reversed"] = report["test/reversed_pair_rows"] / report["test/rows"]
    report["mirrored"] = report["test/mirrored_rows"] / report["test/rows"]
    assert {key: report[key] for key in PUBLISHED[name]} == pytest.approx(PUBLISHED[name], abs=0.0006)
    assert report["notices"] == []

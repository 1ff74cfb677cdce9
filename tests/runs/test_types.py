"""Answers by type. In `support.clinic`, a label's first letter tells its type."""

import json

import pytest
from support import as_csv, cli, triples_of

from kgbench import InputError


def letters(labels):
    return {label[0] for label in labels}


def test_types_that_a_relation_never_takes_are_left_out_unless_ranks_are_wanted(clinic_run):
    assert letters(clinic_run.predict(relation="treats", tail="i00", top=None)["head"]) == {"d", "p"}
    assert letters(clinic_run.predict(head="g00", relation="linked_to", top=None)["tail"]) == {"g", "i", "p"}
    ranked = clinic_run.predict(relation="treats", tail="i00", top=None, known=True)
    assert sorted(ranked["head"]) == clinic_run.dataset.entities


def test_a_type_keeps_its_own_answers_in_their_order(clinic_run, tmp_path):
    everything = clinic_run.predict(head="g00", relation="linked_to", top=None)
    expected = [fact for fact in triples_of(everything) if fact[2][0] == "i"][:4]
    assert triples_of(clinic_run.predict(head="g00", relation="linked_to", top=4, type="illness")) == expected
    (file := tmp_path / "q.csv").write_text(as_csv([("g00", "linked_to", "?"), ("d00", "made_in", "p1")]))
    rows = json.loads(cli("predict", clinic_run.path, "--file", file, "--type", "Illness", "--top", 4, "--json").out)
    assert [row["tail"] for row in rows] == [fact[2] for fact in expected] + ["p1"]
    odd = cli("predict", clinic_run.path, "--relation", "treats", "--tail", "i00", "--type", "Gene", "--json")
    assert letters(row["head"] for row in json.loads(odd.out)) == {"g"} and "has a head of the type 'Gene'" in odd.err


def test_a_list_of_new_facts_has_the_type_at_an_open_end_and_the_same_probabilities(clinic_run):
    everything, typed = clinic_run.predict(top=None), clinic_run.predict(top=None, type="Illness")
    assert not [fact for fact in triples_of(everything) if fact[1] == "treats" and fact[2][0] in "dg"]
    assert all("i" in letters(fact[::2]) for fact in triples_of(typed))
    before = dict(zip(triples_of(everything), everything["probability"], strict=True))
    after = dict(zip(triples_of(typed), typed["probability"], strict=True))
    wanted = {fact: chance for fact, chance in before.items() if "i" in letters(fact[::2])}
    assert wanted and {fact: after[fact] for fact in wanted} == pytest.approx(wanted, abs=1e-4)
    assert letters(clinic_run.predict(head="d00", type="Gene", known=True)["tail"]) == {"g"}


def test_a_type_that_cannot_apply_is_refused(clinic_run, family_run):
    with pytest.raises(InputError, match=r"Unknown type 'Ilness'. Did you mean 'Illness'"):
        clinic_run.predict(head="d00", relation="treats", type="Ilness")
    with pytest.raises(InputError, match="Leave the head or the tail open"):
        clinic_run.predict(head="d00", tail="i00", type="Drug")
    with pytest.raises(InputError, match=r"no types.*data.nodes"):
        family_run.predict(type="Person")

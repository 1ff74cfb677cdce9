"""Adding and removing facts. In `support.clinic`, facts stay within a group, which is a label's first digit."""

import hashlib
import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from support import all_facts, as_csv, cli, clinic, facts_of, train, triples_of

import kgbench
from kgbench import InputError
from kgbench.inference.updating import changes, update
from kgbench.inference.updating.reading import Reader

NEW = [
    (f"new{group}{each}", *fact)
    for group, each in np.ndindex(6, 2)
    for fact in [("binds", f"g{group}{gene + each}") for gene in (0, 2, 4, 6)] + [("resembles", f"d{group}{each}")]
]
GONE = [("d00", "made_in", "p0"), ("d11", "resembles", "d10")]  # the second is supplied the other way round


def contents(folder):
    return {file: hashlib.sha256(file.read_bytes()).digest() for file in folder.rglob("*") if file.is_file()}


@pytest.fixture(scope="module")
def updated(clinic_run, tmp_path_factory):
    folder, before = tmp_path_factory.mktemp("update"), contents(clinic_run.path)
    (folder / "new.csv").write_text(as_csv([*NEW, ("Drug 05", "made_in", "p5"), ("d01", "made_in", "p0")]))
    (folder / "old.csv").write_text(as_csv(GONE, header=None))
    (folder / "nodes.csv").write_text(as_csv([("new00", "Novamycin", "Drug")], "id,name,type"))
    files = "--add", folder / "new.csv", "--remove", folder / "old.csv", "--nodes", folder / "nodes.csv"
    outcome = cli("update", clinic_run.path, *files, "--out", folder / "run")
    assert outcome.status == 0 and contents(clinic_run.path) == before
    return kgbench.load(folder / "run"), outcome


def test_the_new_run_has_the_changed_facts_and_says_so(updated):
    run, outcome = updated
    supplied = set(triples_of(clinic()[0])) - {GONE[0], GONE[1][::-1]}
    assert all_facts(run.dataset) == supplied | {*NEW, ("d05", "made_in", "p5")}
    assert "Added 61 facts, with 12 new entities, and removed 2." in outcome.out
    assert "has not learned it" in outcome.out and "9.5% of the facts have changed" in outcome.out
    assert "1 of these facts already" in outcome.err and "found 1 entity by name: 'Drug 05'" in outcome.err
    assert run.predict("d00", "resembles", "Novamycin")["known"].item()
    assert "p0" not in set(run.predict("d00", "made_in", top=None)["tail"])


def test_new_entities_answer_and_are_answers_by_their_group(updated):
    run = updated[0]
    for group in range(6):
        assert run.predict(f"new{group}0", "treats", top=1)["tail"].item().startswith(f"i{group}")
        assert f"new{group}1" in set(run.predict(None, "treats", f"i{group}0", top=20)["head"])
        best = run.predict(None, "binds", f"g{group}9", top=10, known=True)["head"]
        assert all(label[-2] == str(group) for label in best if label.startswith("new"))
    assert run.similar("Novamycin", top=1)["entity"].item()[-2] == "0"


def test_its_scores_are_of_a_model_that_learned_no_held_out_fact(clinic_run, updated, tmp_path):
    run = updated[0]
    held_out = set(facts_of(run.dataset, "test")) - set(facts_of(clinic_run.dataset, "test"))
    assert (
        held_out
        and held_out.isdisjoint(all_facts(clinic_run.dataset))
        and run.results["update/held_out_facts"] == len(held_out)
    )
    assert not [key for key in run.results if key.startswith(("valid/", "stage/train/valid"))]
    assert json.loads(cli("evaluate", run.path, "--json").out)["test/mrr"] == run.results["test/mrr"]
    marked = pd.DataFrame([("d00", "treats", "i50", "test")], columns=["head", "relation", "tail", "split"])
    other = run.update(marked, out=tmp_path / "run")
    assert np.array_equal(other.pretrained().entities.vectors, run.pretrained().entities.vectors)
    assert other.score([("d00", "treats", "i50")]) > run.score([("d00", "treats", "i50")])  # the refit learned it


def test_a_new_relation_waits_for_a_full_training_from_the_run(updated, tmp_path):
    run = updated[0].update([("d00", "cures", "x"), GONE[0]], out=tmp_path / "first")
    assert run.results["update/training_due"] and run.results["update/changed_facts"] == 64
    assert "A full training is due" in cli("predict", run.path, "--head", "d00", "--relation", "made_in").err
    false = pd.DataFrame(
        [(*NEW[0], False), ("d00", "treats", "i54", False)], columns=["head", "relation", "tail", "true"]
    )
    run = run.update(false, out=tmp_path / "second")
    run.export(tmp_path / "vectors")
    whole = kgbench.dataset(run.path)
    assert all_facts(whole) == all_facts(updated[0].dataset) - {NEW[0]} | {("d00", "cures", "x"), GONE[0]}
    assert whole.names["new00"] == "Novamycin" and whole.symmetric.sum() == 1 and len(whole.rejected.triples) == 4
    with pytest.raises(InputError, match="`kgbench update` wrote it"):
        train(run.path, f"data.path={run.path}", "model=complex")


def test_bad_input_and_a_kill_lose_nothing(clinic_run, tmp_path, monkeypatch):
    before, out = contents(clinic_run.path), tmp_path / "run"
    (tmp_path / "taken").write_text("mine")
    for message, arguments in {
        r"lacks: \('d00', 'treats', 'i55'\)": {"remove": [("d00", "treats", "i55")]},
        "Unknown relation 'treat'. Did you mean 'treats'": {"add": [("d00", "treat", "i55")]},
        "also removed": {"add": GONE[:1], "remove": GONE},
        "nothing to update": {},
        "already exists": {"add": NEW, "out": tmp_path},
        "is the run itself": {"add": NEW, "out": clinic_run.path},
    }.items():
        with pytest.raises(InputError, match=message):
            clinic_run.update(**{"out": out, **arguments})
    with monkeypatch.context() as killed:  # nothing is cleared away
        killed.setattr(update, "write_json", lambda *_: 1 / 0)
        killed.setattr("shutil.rmtree", lambda *_, **__: None)
        with pytest.raises(ZeroDivisionError):
            clinic_run.update(NEW, out=out)
    assert not out.exists()
    assert clinic_run.update(remove=GONE, out=out).results["update/added_facts"] == 0
    assert sorted(path.name for path in tmp_path.iterdir()) == ["run", "taken"] and contents(clinic_run.path) == before


def test_the_twin_of_an_added_fact_leaves_the_test():
    pairs = [(f"a{number}", f"b{number}") for number in range(40)]
    facts = [fact for a, b in pairs for fact in ((a, "owns", b), (b, "of", a))] + [("a0", "owns", "b1")]
    before = kgbench.dataset({"train": facts[:-1], "test": facts[-1:]}, valid=0)
    for reserved, expected in (((), 0), (("test",), 1)):
        known = replace(before, reserved=reserved)
        rows = Reader(known, {}, {}).read([("b1", "of", "a0")])
        after = changes.resettled(changes.added(known, rows, known.index(known.valid)), known, False, 0)
        assert len(after.test) == expected and len(after.all_triples()) == 82


@pytest.mark.parametrize(
    ("first", "keys", "later", "expected"),
    [
        (
            ":START_ID(P),:END_ID(M),:TYPE\n1,1,saw\n2,1,saw",
            {},
            ":START_ID(P),:END_ID(M),:TYPE\n2,3,saw",
            "P:2 saw M:3",
        ),
        (":START_ID(P),:END_ID(M),:TYPE\n1,5,saw\n2,5,saw", {}, ":START_ID(P),:END_ID(M),:TYPE\n1,1,saw", "1 saw M:1"),
        ("user,film\n1,1\n2,1", {"shared_ids": False, "relation": "saw"}, "user,film\n2,3\n2,4", "user:2 saw film:3"),
        (
            "user,film\n1,1\n2,1",
            {"shared_ids": False},
            "head,relation,tail\nuser:2,facts,film:3",
            "user:2 facts film:3",
        ),
        ("b,a,r\nd,c,r", {"columns": [2, 3, 1]}, "e,a,r", "a r e"),
        ("b,a,r\nd,c,r", {"columns": [2, 3, 1]}, "head,relation,tail\na,r,e", "a r e"),
        ("caf\u00e9,r,b\nc,r,b", {}, "cafe\u0301,r,c", "caf\u00e9 r c"),
    ],
)
def test_a_later_file_is_read_as_the_first(read, tmp_path, first, keys, later, expected):
    (tmp_path / "later.csv").write_text(later)
    assert facts_of(Reader(read(first, **keys), keys, {}).read(tmp_path / "later.csv"))[0] == tuple(expected.split())


def test_an_id_without_its_space_is_refused(read):
    with pytest.raises(InputError, match="'1' has no id space, and the run has 'M:1', 'P:1'"):
        Reader(read(":START_ID(P),:END_ID(M),:TYPE\n1,1,saw"), {}, {}).read([("1", "saw", "9")])


def test_an_encoder_of_neighbourhoods_puts_a_new_entity_into_its_family(family_run, tmp_path):
    facts = facts_of(family_run.dataset)
    model = facts[0][0]
    copies = [tuple("New" if label == model else label for label in fact) for fact in facts if model in fact]
    run = family_run.update(copies, out=tmp_path / "run")
    cosines = torch.cosine_similarity((vectors := run.network.vectors().entities)[:-1], vectors[-1:])
    assert run.dataset.entities[cosines.argmax()].split("_")[-1] == model.split("_")[-1]
    assert run.results["test/mrr"] == pytest.approx(family_run.results["test/mrr"], abs=0.02)

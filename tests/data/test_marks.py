"""Columns that say which rows are false, held out or undirected."""

import pandas as pd
import pytest
from support import all_facts, as_csv, facts_of, random_facts

from kgbench.config.compose import data_options
from kgbench.data.dataset import Dataset
from kgbench.data.sources import load_dataset
from kgbench.errors import InputError
from kgbench.evaluation.audit_scores import full_audit as audit

ROWS = random_facts(20, 2, 150)
TRUE, FALSE = ROWS[:110], ROWS[110:]
SPELLINGS = [
    ("1", "0"),
    ("+1", "-1"),
    ("1", "−1"),
    ("TRUE", "FALSE"),
    ("Yes", "no"),
    ("1.0", "0.0"),
    ("WAHR", "FALSCH"),
    ("+", "-"),
]


def marked(title, true, false):
    rows = [*((*fact, true) for fact in TRUE), *((*fact, false) for fact in FALSE)]
    return as_csv(rows, title and f"head,relation,tail,{title}")


def labelled(dataset, triples):
    return {(dataset.entities[h], dataset.relations[r], dataset.entities[t]) for h, r, t in triples}


@pytest.mark.parametrize("spelling", SPELLINGS, ids="/".join)
@pytest.mark.parametrize("title", [None, "label", "Is True", "isTrue", "score", "weight", "probability", "confidence"])
def test_a_truth_column_keeps_false_rows_apart(read, title, spelling):
    dataset = read(marked(title, *spelling))
    assert all_facts(dataset) == set(TRUE)
    assert labelled(dataset, dataset.false["train"]) == set(FALSE)


@pytest.mark.parametrize(
    ("title", "true", "false"),
    [
        ("negated", "", "True"),
        ("negated", "NULL", "True"),
        ("y_true", 1, 0),
        ("verdict", "SUPPORTS", "REFUTES"),
        ("negated", "false", "true"),
        ("score", 0.3, 0),
        (None, 0.3, 0),
    ],
)
def test_negation_and_zero_mark_a_row_as_false(read, title, true, false):
    assert all_facts(read(marked(title, true, false))) == set(TRUE)


@pytest.mark.parametrize(
    ("title", "columns"), [(None, [1, 2, 3]), ("confidence", [1, 2, 3]), ("label", ["head", "relation", "tail"])]
)
def test_naming_the_columns_does_not_make_false_rows_facts(read, title, columns):
    assert all_facts(read(marked(title, 1, 0), columns=columns)) == set(TRUE)


def test_the_least_confidence_applies_to_a_second_graph_too(read, tmp_path):
    (second := tmp_path / "second.csv").write_text(marked("confidence", 0.9, 0.1))
    assert all_facts(read(marked("confidence", 0.9, 0.1), test_graph=second, min_confidence=0.5).inductive) == set(TRUE)


@pytest.mark.parametrize(
    ("title", "true", "false"),
    [
        ("is_directed", 1, 0),
        ("verified", "yes", "no"),
        ("label", "a", "b"),
        ("score", 2.5, -1.5),
        ("weight", 7, 1),
        ("y", 0.5, 0),
    ],
)
def test_other_columns_drop_nothing(read, title, true, false):
    assert all_facts(read(marked(title, true, false))) == set(ROWS)


def test_a_zero_among_counts_is_asked_about_and_both_answers_work(read):
    with pytest.raises(InputError, match=r"line 112: the 0 in 'weight' may mark the row as false") as error:
        read(marked("weight", 7, 0))
    answers = [data_options([setting]) for setting in str(error.value).split('"')[1::2]]
    assert [all_facts(read(marked("weight", 7, 0), **options)) for options in answers] == [set(TRUE), set(ROWS)]


@pytest.mark.parametrize("cell", ["maybe", ""])
def test_a_row_that_is_neither_true_nor_false_is_refused(read, cell):
    with pytest.raises(InputError, match=r"line 152: the truth .* is neither true nor false"):
        read(marked("label", 1, 0) + f"e1,r0,e1,{cell}\n")


def test_graded_probabilities_are_confidences(read):
    assert {fact[3] for fact in facts_of(read(marked("probability", 0.25, 0)))} == {0.25}


def test_false_rows_change_neither_the_vocabulary_nor_the_split(read):
    shares = {"valid": 0.1, "test": 0.2}
    clean, dataset = read(as_csv(TRUE), **shares), read(marked("label", 1, 0) + "nobody,never,e1,0\n", **shares)
    assert (dataset.entities, dataset.relations) == (clean.entities, clean.relations)
    assert all(facts_of(dataset, split) == facts_of(clean, split) for split in ("train", "valid", "test"))
    assert [audit(dataset)[f"{split}/false_rows"] for split in ("train", "valid", "test")] == [29, 4, 8]


def test_a_contradiction_is_counted_and_is_neither_true_nor_false(read):
    dataset = read(marked("confidence", 1, 0) + as_csv([(*fact, 0) for fact in TRUE[:7]], None))
    assert all_facts(dataset) == set(TRUE[7:]) and labelled(dataset, dataset.false["train"]) == set(FALSE)
    assert labelled(dataset, dataset.rejected.triples) == {*TRUE[:7], *FALSE}
    report = audit(dataset)
    assert report["train/conflicting_facts"] == 7 and "true and as false: 7" in report["findings"][0]


@pytest.mark.parametrize(
    ("title", "cells"),
    [
        ("split", ("train", "valid", "test")),
        ("Set", ("Training", "dev", "TEST")),
        ("part of", ("train", "val", "test")),
        (None, ("train", "validation", "test")),
        ("in_valid,test", ("0,0", "1,0", "0,1")),
        ("train_mask,val_mask,test_mask", ("1,0,0", "0,1,0", "0,0,1")),
    ],
)
def test_a_split_column_is_the_split(read, title, cells):
    parts = ROWS[:100], ROWS[100:120], ROWS[120:]
    rows = [(*fact, cell) for part, cell in zip(parts, cells, strict=True) for fact in part]
    dataset = read(as_csv(rows, title and f"head,relation,tail,{title}"), valid=0.1, test=0.1)
    assert [facts_of(dataset, split) for split in ("train", "valid", "test")] == list(map(sorted, parts))
    assert dataset.reserved == ("valid", "test")


def test_an_unknown_split_is_refused(read):
    with pytest.raises(InputError, match=r"line 112: the split 'extra' is not train, valid or test.*split:none"):
        read(marked("split", "train", "extra"))


def test_a_held_out_row_that_train_has_too_is_taken_out_of_train(tmp_path):
    for name, rows in {"train": ROWS[:130], "valid": ROWS[127:140], "test": [*ROWS[:5], *ROWS[140:]]}.items():
        (tmp_path / f"{name}.csv").write_text(as_csv(rows))
    dataset = load_dataset(path=tmp_path)
    assert facts_of(dataset) == sorted(ROWS[5:127]) and len(dataset.test) == 15
    assert (audit(dataset)["test/in_train_rows"], audit(dataset)["valid/in_train_rows"]) == (5, 3)


@pytest.mark.parametrize("in_own_file", [True, False])
def test_a_folders_false_rows_stay_in_their_split(tmp_path, in_own_file):
    files = {"train.txt": TRUE[:90], "test.txt": TRUE[90:], "test_negatives.txt": FALSE}
    if not in_own_file:
        files["test.txt"] = [*((*f, 1) for f in TRUE[90:]), *((*f, 0) for f in files.pop("test_negatives.txt"))]
    for name, rows in files.items():
        (tmp_path / name).write_text(as_csv(rows, None))
    dataset = load_dataset(path=tmp_path)
    assert (all_facts(dataset), labelled(dataset, dataset.false["test"])) == (set(TRUE), set(FALSE))
    assert dataset.confidence is None


def mirrors(facts):
    return {fact[::-1] for fact in facts}


@pytest.mark.parametrize(
    ("title", "cells", "options"),
    [("Type", ("Undirected", "Directed"), {}), ("directed", ("false", "true"), {}), ("x", "xx", {"symmetric": "r0"})],
)
def test_an_undirected_row_holds_both_ways(read, title, cells, options):
    rows = [(*fact, cells[fact[1] != "r0"]) for fact in ROWS]
    dataset = read(as_csv(rows, f"source,relation,target,{title}"), valid=0.1, test=0.1, **options)
    assert all_facts(dataset) == set(ROWS) and dataset.symmetric.tolist() == [True, False]
    for triples, facts in ((dataset.known.triples, ROWS), (dataset.graph.triples, facts_of(dataset))):
        assert labelled(dataset, triples) == {*facts, *mirrors(fact for fact in facts if fact[1] == "r0")}


def test_owl_declares_a_symmetric_relation(read):
    owl = "<near> a <http://www.w3.org/2002/07/owl#SymmetricProperty> . <a> <near> <b> . <a> <likes> <c> ."
    assert audit(read(owl, "facts.ttl"))["undirected_relations"] == ["near"]


def test_an_unknown_symmetric_relation_is_refused(read):
    with pytest.raises(InputError, match=r"Unknown relation in data.symmetric 'r'. Did you mean 'r0'"):
        read(as_csv(ROWS), **data_options(["data.symmetric=[r1, r]"]))


def test_all_of_it_is_saved_and_loaded(tmp_path):
    frame = pd.DataFrame(ROWS, columns=["head", "relation", "tail"])
    frame = frame.assign(confidence=[0, 0.2, 0.9] * 50, split=["train"] * 120 + ["test"] * 30)
    dataset = load_dataset(frame=frame, symmetric="all", min_confidence=0.5)
    dataset.save(tmp_path)
    loaded = Dataset.load(tmp_path)
    assert (loaded.sha256, loaded.reserved) == (dataset.sha256, ("test",))
    rejected = {fact for row, fact in enumerate(ROWS) if row % 3 < 2}
    assert labelled(loaded, loaded.rejected.triples) == rejected | mirrors(rejected)

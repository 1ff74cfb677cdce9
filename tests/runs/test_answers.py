"""Answers that cannot be right are never given."""

import json

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import all_facts, as_csv, cli, facts_of, random_facts, train, triples_of

import kgbench
from kgbench.data.writing import write_table
from kgbench.inference.labels import Labels, Vocabulary

COLUMNS = ["head", "relation", "tail"]
FAMILY = kgbench.dataset("family", size=1500)
FACTS = sorted(all_facts(FAMILY))
QUICK = "model=complex", "trainer.max_epochs=10"


def frame(rows, **columns):
    return pd.DataFrame(rows, columns=COLUMNS).assign(**columns)


def everything_offered(run, facts, **options):
    """From queries of all three kinds, and from the list of new facts."""
    queries = ({**dict(zip(COLUMNS, fact, strict=True)), slot: None} for fact in facts for slot in COLUMNS)
    tables = [run.predict(**query, top=None, **options) for query in queries]
    return {triple for table in [*tables, run.predict(top=None, **options)] for triple in triples_of(table)}


@pytest.mark.parametrize(
    ("columns", "overrides"),
    [
        ({"label": (1, 0)}, QUICK),
        ({"confidence": (0.9, 0)}, ["model=calibrated"]),
        ({"confidence": (0.9, 0.2)}, [*QUICK, "data.min_confidence=0.5", "refit=true"]),
        ({"label": ("yes", "no")}, ["model=dskg"]),
    ],
)
def test_a_rejected_row_is_never_learned_or_offered(tmp_path, columns, overrides):
    is_rejected = np.arange(len(FACTS)) % 9 == 0  # true facts, so the model would like them
    rejected = {fact for fact, rejects in zip(FACTS, is_rejected, strict=True) if rejects}
    marks = {title: np.where(is_rejected, cells[1], cells[0]) for title, cells in columns.items()}
    run = kgbench.load(train(tmp_path, *overrides, data=frame(FACTS, **marks)).path)
    assert all_facts(run.dataset) == set(FACTS) - rejected
    for known in (False, True):
        assert not everything_offered(run, sorted(rejected)[:10], known=known) & rejected


@pytest.mark.parametrize("model", ["complex", "grail"])
def test_held_out_false_rows_give_a_classification_score(tmp_path, model):
    false = sorted({(h, r, FACTS[-7 * row][0]) for row, (h, r, _) in enumerate(FACTS[:200])} - set(FACTS))
    data = frame([*FACTS, *false], label=[1] * len(FACTS) + [0] * len(false))
    run = train(tmp_path, f"model={model}", "trainer.max_epochs=1", data=data)
    true, false = (run.score(run.labels.table(rows)) for rows in (run.dataset.test, run.dataset.false["test"]))
    auc = stats.mannwhitneyu(true, false).statistic / len(true) / len(false)
    assert run.results["test/classification/auc_roc"] == pytest.approx(auc, abs=1e-3)
    assert run.results["baseline/classification/accuracy"] == pytest.approx(len(true) / (len(true) + len(false)))
    assert f"against your {len(false)} false rows" in cli("evaluate", tmp_path).out


def test_an_entity_is_its_own_answer_only_by_a_relation_that_often_loops(tmp_path):
    *people, slip = sorted({head for head, relation, _ in FACTS if relation == "sibling_of"})[:21]
    facts = [*FACTS, *((person, "lives_in", person) for person in people), (slip, "sibling_of", slip)]
    run = train(tmp_path, *QUICK, "model.loop_bias=false", data=frame(facts))
    offered = everything_offered(run, [*facts[::150], (slip, "lives_in", slip)])
    assert {r for h, r, t in offered if h == t} == {"lives_in"}
    assert slip in set(run.predict(slip, "sibling_of", top=1000, known=True)["tail"])  # as it was supplied


def test_an_undirected_edge_is_not_new_when_turned_round_nor_offered_twice(tmp_path):
    edges = [(h, r, t) for h, r, t in FACTS if r in ("sibling_of", "cousin_of") and h < t]
    run = train(tmp_path, *QUICK, "data.symmetric=all", "refit=true", data=frame(edges))
    assert not everything_offered(run, edges[:10]) & {*edges, *(edge[::-1] for edge in edges)}
    new = triples_of(run.predict(top=None))
    assert new and not set(new) & {fact[::-1] for fact in new}


def test_a_missing_mirror_leads_the_new_facts_though_the_split_hides_none(tmp_path):
    missing = [fact for fact in FACTS if fact[1] == "cousin_of" and fact[0] < fact[2] and fact[::-1] in FACTS][::20]
    run = train(tmp_path, *QUICK, "refit=true", data=frame(sorted(set(FACTS) - set(missing))))
    new = run.predict(relation="cousin_of", top=None).set_index(COLUMNS).probability
    assert new.reindex(missing).median() > 0.85


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, facts = tmp_path_factory.mktemp("splits"), random_facts(20, 2, 120)
    (folder / "train.csv").write_text(as_csv([*facts[:100], ("e1", "rare", "e2")]))
    (folder / "valid.csv").write_text(as_csv(facts[100:110]))
    (folder / "test.csv").write_text(as_csv([*facts[110:], ("newcomer", "r0", "e1"), ("e1", "novel", "e2")]))
    return folder


@pytest.fixture(scope="module")
def partial(folder):
    return train(folder / "run", *QUICK, data=folder)


def test_a_label_that_training_never_saw_is_refused_and_never_an_answer(partial, folder, tmp_path):
    for ask in (
        lambda: partial.predict("newcomer", "r0"),
        lambda: partial.predict(tail="newcomer"),
        lambda: partial.predict("e1", "novel"),
        lambda: partial.score([("e1", "r0", "newcomer")]),
    ):
        with pytest.raises(kgbench.InputError, match=r"has seen no fact with the (entity 'newcomer'|relation 'novel')"):
            ask()
    assert "newcomer" not in set(partial.predict("e3", "r0", top=None)["tail"])
    assert "novel" not in set(partial.predict("e3", tail="e4", top=None).relation)
    partial.export(tmp_path / "vectors")
    assert pd.read_parquet(tmp_path / "vectors" / "entities.parquet").query("~trained").label.tolist() == ["newcomer"]
    assert len(train(tmp_path / "run", *QUICK, "refit=true", data=folder).predict("newcomer", "r0")) == 10


def test_a_relation_without_a_test_fact_is_reported_as_untested(partial, folder):
    assert (partial.results["test/untested_relations"], partial.results["test/untested_relation_names"]) == (1, "rare")
    assert "Untested, since no test fact has them: rare." in cli("evaluate", partial.path).out
    assert "'rare' is untested" in cli("predict", partial.path, "--head", "e1", "--relation", "rare").err
    assert json.loads(cli("audit", folder, "--json").out)["test/untested_relations"] == ["rare"]


def test_a_file_has_its_good_rows_answered_and_its_bad_ones_reported(partial, tmp_path):
    (file := tmp_path / "queries.csv").write_text("# to ask\nnobody,r0,?\ne1,r0,?\nnewcomer,r0,?\ne1,r0,e2\ne1,r0,\n")
    outcome = cli("predict", partial.path, "--file", file, "--top", 2, "--json")
    assert [row["query"] for row in json.loads(outcome.out)] == [2, 2, 4]
    assert "line 2, query 1" in outcome.err and "Not answered: 3 of 5 rows" in outcome.err
    assert list(partial.predict_file(file).attrs["unanswered"]) == [1, 3, 5]
    file.write_text("nobody,r0,?\n")
    assert cli("predict", partial.path, "--file", file).status == 2


def test_a_name_that_fits_several_entities_is_asked_about():
    names = {"D0": "cough", "S0": "Cough", "C1": "twin", "C2": "twin", "C3": "d0", "C4": "1984", "C5": "alone"}
    entities = Vocabulary("entity", [*names, "1984"], names)
    for text, labels in {
        "Cough": "'D0'.*'S0'",
        "cough": "'D0'.*'S0'",
        "twin": "'C1'.*'C2'",
        "d0": "'D0'.*'C3'",
    }.items():
        with pytest.raises(kgbench.InputError, match=f"could be the entity {labels}"):
            entities.find(text)
    assert [entities.labels[entities.find(text)] for text in ("S0", "alone", "1984")] == ["S0", "C5", "1984"]
    assert (entities.doubt("1984", 7), entities.doubt("S0", 1)) == (
        "This is about the entity '1984', not 'C4' (1984).",
        None,
    )


def test_a_name_is_taken_as_spelled_if_only_that_entity_suits_the_relation(folder, tmp_path):
    (names := tmp_path / "names.csv").write_text("id,name\ne2,cough\ne3,Cough\n")  # only e2 is a tail of `rare`
    run = train(tmp_path / "run", *QUICK, f"data.names={names}", data=folder)
    outcome = cli("predict", run.path, "--relation", "rare", "--tail", "cough", "--json")
    assert {row["tail"] for row in json.loads(outcome.out)} == {"e2"} and "not 'e3' (Cough)" in outcome.err
    with pytest.raises(kgbench.InputError, match="could be the entity"):
        run.predict(relation="rare", tail="Cough")


def test_a_list_of_choices_says_how_many_it_leaves_out():
    with pytest.raises(kgbench.InputError, match=r"rel19 and 4 more\.$"):
        Vocabulary("relation", [f"rel{number:02}" for number in range(24)], {}).find("zzzzzzzzzz")


def test_another_graph_keeps_names_directions_and_false_rows(tmp_path):
    facts = random_facts(20, 2, 100)
    (names := tmp_path / "names.csv").write_text("id,name\ne1,Ada\nnew,Bo\n")
    overrides = "model=nbfnet", "model.layers=2", "trainer.max_epochs=1", f"data.names={names}", "data.symmetric=r0"
    run = train(
        tmp_path / "run",
        *overrides,
        data=frame([*facts, *((f"e{i}", "r1", f"e{i}") for i in (2, 3, 4))], label=[1] * 102 + [0]),
    )
    later = frame([*facts, ("new", "r0", "e1"), ("new", "r0", "e2")], confidence=[1] * 101 + [0])
    other = run.on_graph(later)
    assert {fact[:3] for fact in facts_of(other.dataset)} == {*facts, ("new", "r0", "e1")}
    assert not {"e1", "e2"} & set(other.predict("Bo", "r0", top=None)["tail"])
    assert "e5" in set(other.predict("e5", "r1", top=None)["tail"]) and "e4" not in set(
        other.predict("e4", "r1", top=None)["tail"]
    )
    assert "Bo" not in set(other.predict("Ada", "r0", top=None).tail_name)


def test_a_run_keeps_its_nodes_and_another_graph_may_bring_more(tmp_path):
    graph = nx.MultiDiGraph((head, tail, relation) for head, relation, tail in random_facts(20, 2, 100))
    graph.add_nodes_from(["e1", "new"], type="Drug", description="A pill")
    graph.nodes["new"]["description"] = "A syrup"
    run = train(tmp_path / "run", "model=nbfnet", "model.layers=2", "trainer.max_epochs=1", data=graph)
    assert (run.dataset.types, run.dataset.descriptions) == ({"e1": ("Drug",)}, {"e1": "A pill"})
    assert set(run.predict("A pill", "r0")["head"]) == {"e1"}
    (nodes := tmp_path / "nodes.csv").write_text("id,type\nx,Pain\n")
    other = run.on_graph(frame([("new", "r0", "x"), ("e1", "r1", "x")]), nodes=nodes)
    assert other.dataset.types == {"e1": ("Drug",), "new": ("Drug",), "x": ("Pain",)}


HOSTILE = [
    "a\r=1+1",
    "-ism",
    "'-ism",
    "=1+1",
    "''=x",
    "#tag",
    "?",
    "NULL",
    "_x000D_",
    "a\nb",
    'a"b',
    "a\tb",
    "1e3",
    "\x1bx",
]


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx", "json", "parquet"])
def test_what_kgbench_writes_it_reads_back_unchanged(hostile, tmp_path, suffix):
    file, options = tmp_path / f"out.{suffix}", ("--relation", "r", "--tail", "=1+1", "--top", "all", "--known")
    assert cli("predict", hostile.path, *options, "--out", file).status == 0
    expected = triples_of(hostile.predict(relation="r", tail="=1+1", top=None, known=True))
    assert len(expected) == len(HOSTILE) and triples_of(hostile.predict_file(file)) == expected
    assert all_facts(kgbench.dataset(file, valid=0, test=0)) == set(expected)
    if suffix == "csv":
        assert len(pd.read_csv(file)) == len(HOSTILE)


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    facts = [
        (label, "r", HOSTILE[(row + step) % len(HOSTILE)]) for row, label in enumerate(HOSTILE) for step in (1, 2, 3)
    ]
    options = "data.na_values=[]", "data.comments=false", "trainer.max_epochs=1"
    return train(tmp_path_factory.mktemp("hostile"), *QUICK, *options, data=frame(facts))


def test_a_label_too_long_for_a_sheet_is_refused_not_cut(tmp_path):
    dataset = kgbench.dataset(frame([("x" * 32_768, "r", "y")]), valid=0, test=0)
    with pytest.raises(kgbench.InputError, match="cell holds 32,767 characters"):
        write_table(Labels(dataset).table(dataset.train), tmp_path / "out.xlsx")
    assert not list(tmp_path.iterdir())

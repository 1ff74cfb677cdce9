"""Decisions on disk, and hand-overs as parsers other than kgbench's read them. No model is needed."""

import csv
import io
import re
from urllib.parse import unquote

import openpyxl
import pyoxigraph as rdf
import pytest

import kgbench
from kgbench.data.dataset import Dataset
from kgbench.errors import InputError
from kgbench.inference.decision_files import read_decisions
from kgbench.inference.decisions import DecisionLog
from kgbench.inference.handover.bundle import files_of, with_suggestions
from kgbench.inference.labels import Labels
from kgbench.inference.review import Review

ODD = ["=1+1", "'=1+1", "<b>x</b>", 'say "a,b"', "two\nlines", "C:\\new\\", "北京", "007", "100%5C", "a`b\\u0060"]
RELATION = "r`]->() DELETE x //\\u0060"


def review_of(tmp_path, source, **options):
    """Of a data set that was stored and loaded, as a run's is."""
    kgbench.dataset(source, valid=0, test=0, **options).save(tmp_path / "data")
    dataset = Dataset.load(tmp_path / "data")
    return Review(DecisionLog(tmp_path / "decisions.jsonl"), dataset, Labels(dataset))


@pytest.fixture
def review(tmp_path):
    facts = [(label, RELATION, "hub") for label in ODD] + [("a", "near", "b"), ("b", "near", "c")]
    return review_of(tmp_path, facts, symmetric=["near"])


@pytest.fixture
def decided(review):
    for label in ODD:
        review.decide(("hub", RELATION, label), "accepted", 0.5, [f"{label}; why", "another"])
    review.decide((ODD[0], RELATION, "hub"), "rejected")
    review.decide((ODD[1], RELATION, "hub"), "accepted")
    review.decide(("a", "near", "c"), "rejected", 0.25)
    return review


def files(review, kind, suggested=(), base_iri="urn:kgbench:", id_property="id"):
    found = [dict(zip(("head", "relation", "tail"), triple, strict=True), probability=0.75) for triple in suggested]
    return files_of(kind, with_suggestions(review, found, 10), review, base_iri, id_property)


def rows_in(content):
    return list(csv.DictReader(io.StringIO(content.decode(), newline="")))


def test_a_kill_at_any_byte_loses_only_the_decision_that_was_being_written(review):
    review.decide(("a", "near", "c"), "accepted")
    before = review.log.path.read_bytes()
    review.decide(("hub", RELATION, "北京"), "rejected")
    whole = review.log.path.read_bytes()
    for end in [*range(len(before), len(whole), 23), len(whole) - 1]:
        review.log.path.write_bytes(whole[:end])
        restarted = Review(DecisionLog(review.log.path), review.dataset, review.labels)
        restarted.decide(("a", RELATION, "b"), "accepted")
        kept = [each.tail for each in DecisionLog(review.log.path).standing().values()]
        assert kept == (["c", "北京", "b"] if end == len(whole) - 1 else ["c", "b"])
    review.log.path.write_bytes(before + b"{}\n" + before)
    with pytest.raises(InputError, match="line 2"):
        review.decisions()


def test_decisions_become_changes_hold_both_ways_round_and_can_be_undone(decided):
    changes = decided.changes()
    assert changes.add == [("hub", RELATION, label) for label in ODD] and changes.rejected == [("a", "near", "c")]
    assert (changes.remove, changes.confirmed) == ([(ODD[0], RELATION, "hub")], [(ODD[1], RELATION, "hub")])
    turned = ("c", "near", "a")
    assert decided.rejected.contains(decided.labels.ids([turned]))[0]
    Review(DecisionLog(decided.log.path), decided.dataset, decided.labels).decide(turned, None)  # by another process
    assert decided.on([turned, turned[::-1]]) == [None, None] and not len(decided.rejected.triples)


def test_a_spreadsheet_holds_text_and_can_be_filled_in(decided, tmp_path):
    book = openpyxl.load_workbook(io.BytesIO(files(decided, "xlsx", [("a", RELATION, "c")])["review.xlsx"]))
    header, *rows = book.active.values
    assert header[:6] == ("head", "relation", "tail", "decision", "probability", "reasons")
    assert [row[2:6] for row in rows[: len(ODD)]] == [(each, "accepted", 0.5, f"{each}; why | another") for each in ODD]
    assert all(cell.data_type != "f" for row in book.active for cell in row)
    book.active.cell(len(rows) + 1, 4, "No")
    book.save(tmp_path / "filled.xlsx")
    *same, added = read_decisions(tmp_path / "filled.xlsx", decided)
    assert same == decided.decisions() and added[:4] == ("a", RELATION, "c", "rejected")

    (tmp_path / "review.csv").write_bytes(content := files(decided, "csv")["review.csv"])
    assert not [cell for row in rows_in(content) for cell in row.values() if cell.startswith("=")]
    assert read_decisions(tmp_path / "review.csv", decided) == decided.decisions()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("head,relation,tail\na,near,c\n", "needs the columns"),
        ("head;relation;tail;decision\na;near;c;perhaps\n", "line 2: the decision 'perhaps'"),
        ("head,relation,tail,decision\na,near,zz,yes\n", "line 2: Unknown entity 'zz'"),
        ("head,relation,tail,decision\na,near,c,yes\na,near,c,no\n", "line 3: an earlier row"),
        ("head,relation,tail,decision\na,near,c,yes\nc,near,a,no\n", "line 3: an earlier row"),
    ],
)
def test_an_unclear_table_of_decisions_is_refused(review, tmp_path, text, message):
    (tmp_path / "mine.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_decisions(tmp_path / "mine.csv", review)


def test_neo4j_gets_labels_letter_for_letter_and_none_as_code(decided):
    found = files(decided, "neo4j", [("a", RELATION, "c")])
    arguments = found["neo4j/import/arguments.txt"].decode().split()
    nodes, accepted, suggested = (rows_in(found[f"neo4j/import/{each.split('=')[1]}"]) for each in arguments[:3])
    assert {row["id:ID"] for row in nodes} == {*ODD, "hub", "a", "c"} and arguments[3] == "--multiline-fields=true"
    assert [(row[":START_ID"], row[":TYPE"], row[":END_ID"]) for row in accepted] == decided.changes().add
    assert [(row[":TYPE"], row["relation"]) for row in suggested] == [("SUGGESTED", RELATION)]

    loaded, script = found["neo4j/load/kgbench-review.csv"], found["neo4j/load/decisions.cypher"].decode()
    tails = [row["tail"].replace("%5C", "\\").replace("%25", "%") for row in rows_in(loaded) if row["batch"] == "1"]
    assert tails == ODD and b"\\" not in loaded
    lexed = re.sub(r"\\u([0-9A-F]{4})", lambda escape: chr(int(escape[1], 16)), script)  # as Cypher does first
    assert {name.replace("``", "`") for name in re.findall("`((?:[^`]|``)*)`", lexed)} == {"id", RELATION, "near"}
    assert "[fact:`near`]-(tail)" in script and script.count("DELETE suggestion, fact") == 2


def test_neo4j_gets_the_ids_of_each_space(tmp_path):
    (tmp_path / "acted.csv").write_text(":START_ID(Person),:END_ID(Film),:TYPE\n1,1,acted\n2,7,acted\n")
    (tmp_path / "genres.csv").write_text(":START_ID(Film),:END_ID(Genre),:TYPE\n1,Genre:x,is\n")
    review = review_of(tmp_path, [tmp_path / "acted.csv", tmp_path / "genres.csv"])
    review.decide(("Person:2", "acted", "Film:1"), "accepted")
    review.decide(("Film:7", "is", "Genre:x"), "accepted")
    found = files(review, "neo4j", id_property="Person=person_id,key")
    edges = [[*rows_in(content)[0].items()][:2] for name, content in found.items() if "/accepted" in name]
    assert edges == [
        [(":START_ID(Person)", "2"), (":END_ID(Film)", "1")],
        [(":START_ID(Film)", "7"), (":END_ID(Genre)", "Genre:x")],
    ]
    assert rows_in(found["neo4j/import/nodes-1.csv"]) == [
        {"person_id:ID(Person)": "2", "name": "2", ":LABEL": "Person"}
    ]
    script = found["neo4j/load/decisions.cypher"].decode()
    assert "(head:`Person`) WHERE head.`person_id` IN [row.head, toInteger(row.head)]" in script
    assert "(tail:`Genre` {`key`: row.tail})" in script
    assert rows_in(files(review, "csv")["review.csv"])[0]["tail_in_space"] == "1"


def test_the_sparql_update_changes_the_users_own_store(tmp_path):
    (source := tmp_path / "graph.ttl").write_text(
        "@prefix : <http://example.org/ü#> . :a :knows :b, _:x ; :age 42 ; :mail <mailto:a@example.org> . "
        ':b :says "hi \\"you\\""@en ; :knows :c .'
    )
    review, ours = review_of(tmp_path, source), "http://example.org/ü#"
    for relation, tail in (("age", "42"), ("says", 'hi "you"'), ("mail", "mailto:a@example.org"), ("knows", "_:x")):
        review.decide((ours + "c", ours + relation, tail), "accepted", 1e-5, ['a "reason"\n'])
    review.decide((ours + "a", ours + "age", "42"), "rejected")
    found, store = files(review, "rdf", [(ours + "c", ours + "knows", ours + "a")]), rdf.Store()
    store.load(path=source)
    before = set(store)
    store.update(found["rdf/update.ru"].decode())
    wanted = '@prefix : <http://example.org/ü#> . :c :age 42 ; :says "hi \\"you\\""@en ; :mail <mailto:a@example.org> .'
    added, removed, described = (
        set(rdf.parse(found[f"rdf/{name}.nt"], rdf.RdfFormat.N_TRIPLES)) for name in ("add", "remove", "review")
    )
    assert set(store) - before == added == set(rdf.parse(wanted, rdf.RdfFormat.TURTLE))
    assert before - set(store) == removed and [each.object.value for each in removed] == ["42"]
    assert len({each.subject for each in described}) == 6 and 'a "reason"\n' in {
        each.object.value for each in described
    }


def test_labels_that_are_no_iris_get_distinct_ones(decided):
    found = files(decided, "rdf", base_iri="https://example.org/id/")
    tails = [each.object.value for each in rdf.parse(found["rdf/add.nt"], rdf.RdfFormat.N_TRIPLES)]
    assert [unquote(tail.removeprefix("https://example.org/id/")) for tail in tails] == ODD
    with pytest.raises(InputError, match="no IRI"):
        files(decided, "rdf", base_iri="my ids")

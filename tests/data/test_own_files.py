import csv
import datetime
import gzip
import io

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import facts_of

from kgbench.config.compose import data_options
from kgbench.data.readers import packing
from kgbench.data.sources import load_dataset
from kgbench.errors import InputError

HEADER = ["head", "relation", "tail", "confidence"]
LABELS = ["007", "NA", "null", "1e3", '5" disk', "Zoë; Müller", "Smith, John", "=1+1"]
RATED = sorted((LABELS[i % 8], f"r{i % 3}", LABELS[i % 7], (i + 1) / 16) for i in range(14))
FACTS = [fact[:3] for fact in RATED]
RING = "".join(f"e{i},knows,e{(i + 1) % 12}\n" for i in range(12))


def as_text(rows, delimiter=",", **dialect):
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=delimiter, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return buffer.getvalue()


def as_workbook(**sheets):
    workbook, buffer = openpyxl.Workbook(write_only=True), io.BytesIO()
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append([f" {cell}" if str(cell).startswith("=") else cell for cell in row])  # or it is a formula
    workbook.save(buffer)
    return buffer.getvalue()


PLAIN = as_text([HEADER, *RATED])
FORMS = {
    "plain.csv": PLAIN,
    "no header.csv": as_text(RATED),
    "tabs.tsv": as_text([HEADER, *RATED], "\t"),
    "unquoted tabs.txt": "\n".join("\t".join(map(str, row)) for row in RATED),
    "decimal commas.csv": as_text([(*row[:3], str(row[3]).replace(".", ",")) for row in RATED], ";"),
    "percent.csv": as_text([(*row[:3], f"{row[3]:.2%}") for row in RATED]),
    "crlf.csv": PLAIN.replace("\n", "\r\n"),
    "cr.csv": PLAIN.replace("\n", "\r"),
    "bom.csv": as_text([HEADER, *RATED], quoting=csv.QUOTE_ALL).encode("utf-8-sig"),
    "utf16.txt": as_text([HEADER, *RATED], "\t", lineterminator="\r\n").encode("utf-16"),
    "windows.csv": PLAIN.encode("cp1252"),
    "blank rows.csv": "\n \n" + PLAIN.replace("\n", "\n\n,,,\n"),
    "spaces.csv": as_text([[f"\xa0{cell} " for cell in row] for row in [HEADER, *RATED]]),
    "spaces outside quotes.csv": "\n".join(
        " , ".join('"' + str(cell).replace('"', '""') + '"' for cell in row) for row in [HEADER, *RATED]
    ),
    "trailing separators.csv": PLAIN.replace("\n", ",,\n"),
    "title.csv": "Our facts\nExported by Ann, 3 May, 2024\n\n" + PLAIN,
    "title and no header.csv": "# our facts\n" + as_text(RATED),
    "excel hint.csv": "sep=;\n" + as_text([HEADER, *RATED], ";"),
    "reordered.csv": as_text(
        [["Confidence", "OBJECT", " Subject", "predicate"], *[(c, t, h, r) for h, r, t, c in RATED]]
    ),
    "edges.csv": as_text([["Source", "Target", "Type", "conf"], *[(h, t, r, c) for h, r, t, c in RATED]]),
    "provenance.csv": as_text(
        [["source", "subject", "predicate", "object", "confidence"], *[("x", *r) for r in RATED]]
    ),
    "optional notes.csv": as_text([[*HEADER, "note"], (*RATED[0], "two, or\nthree, or, four lines"), *RATED[1:]]),
    "concatenated.csv": as_text([HEADER, *RATED[:5], [word.upper() for word in HEADER], *RATED[5:]]),
    "packed.TSV.GZ": gzip.compress(as_text(RATED, "\t").encode()),
    "table.parquet": pd.DataFrame(RATED, columns=HEADER)
    .assign(tags=[[1]] * 14)
    .astype({"tail": "category"})
    .to_parquet(),
    "book.xlsx": as_workbook(about=[["Read me"]], facts=[["Title"], [], *[[None, *r] for r in [HEADER, *RATED]]]),
}


@pytest.mark.parametrize("name", FORMS)
def test_the_same_facts_give_the_same_graph(read, name):
    dataset = read(FORMS[name], name)
    assert facts_of(dataset) == RATED
    assert dataset.sha256 == load_dataset(frame=pd.DataFrame(RATED, columns=HEADER), valid=0, test=0).sha256


labels = st.text("aB0 ,;\t\"'\\é北😀", min_size=1, max_size=6).map(str.strip).filter(bool)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(
    st.lists(st.tuples(labels, labels, labels), min_size=1, max_size=8),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_whatever_csv_writes_is_read_back(read, facts, delimiter, quoting, line_end, encoding):
    content = as_text([HEADER[:3], *facts], delimiter, quoting=quoting, lineterminator=line_end)
    assert facts_of(read(content.encode(encoding))) == sorted(set(facts))


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(["a", "1", "0.5", "head,relation,tail", "a,r,b\n", *',,;\t\n\n\r" \0é']), max_size=14))
def test_any_text_gives_a_graph_or_a_message(read, pieces):
    try:
        dataset = read("".join(pieces))
    except InputError as error:
        assert "facts.csv" in str(error)
    else:
        assert all(dataset.entities + dataset.relations)


def test_quotes_inside_unquoted_labels_stay(read):
    facts = [('"Weird Al" Yankovic', "plays", '12" single'), ('"unclosed', "plays", "x")]
    assert facts_of(read("\n".join(map("\t".join, facts)))) == facts


def test_a_line_break_in_a_label_is_the_same_on_every_system(read):
    assert read('a,r,"two\r\nlines"\r\n').entities == ["a", "two\nlines"]


def test_a_late_accent_decides_the_encoding(read):
    dataset = read((RING * 2000 + "e1,knows,Zoë").encode("cp1252"))
    assert "Zoë" in dataset.entities
    assert "read as Windows-1252" in dataset.notices[0]


@pytest.mark.parametrize("first", ["head,knows,tail", "e1,founded,e5", "source,knows,e2", "new,knows,newer"])
def test_a_first_fact_is_not_eaten(read, first):
    assert tuple(first.split(",")) in facts_of(read(f"{first}\n{RING}"))


def test_column_words_that_the_graph_uses_are_a_fact(read):
    assert len(read("head,type,object\narm,type,object\n").train) == 2


def test_a_fact_below_a_header_may_look_like_another_header(read):
    assert facts_of(read("head,relation,tail\nsource,type,target\n")) == [("source", "type", "target")]


@pytest.mark.parametrize(
    "columns", [["wer", "WAS", "wen"], "Wer,Was,Wen", {"tail": "Wen", "head": "Wer", "relation": "Was"}]
)
def test_columns_names_other_headers(read, columns):
    assert facts_of(read("Titel\nWen;Jahr;Wer;Was\nb;1999;a;r\n", columns=columns)) == [("a", "r", "b")]


@pytest.mark.parametrize(
    "typed",
    [
        "[2,3,4]",
        "[2, 3, 4]",
        "2,3,4",
        '{head:2,"relation": 3,tail:4}',
        "[no,2020,1]",
        "{head:no,relation:2020,tail:1}",
    ],
)
def test_columns_as_typed_in_an_override(read, typed):
    facts = facts_of(read("id,no,2020,1\n7,a,r,b\n", **data_options([f"data.columns={typed}"])))
    assert ("a", "r", "b") in facts and len(facts) == 1 + ("no" not in typed)  # by position, the first row is a fact


@pytest.mark.parametrize(
    ("header", "typed"),
    [
        ("3;1;2", "['1','2','3']"),
        (":END_ID;:START_ID;:TYPE", "[:START_ID,:TYPE,:END_ID]"),
        ("?o;?s;?p", "[?s, ?p, ?o]"),
        ("x, y;dc:a;z", """{"head": dc:a, relation:z, tail:'x, y'}"""),
    ],
)
def test_odd_names_of_columns_in_an_override(read, header, typed):
    assert facts_of(read(f"{header}\nb;a;r\n", **data_options([f"data.columns={typed}"]))) == [("a", "r", "b")]


def test_columns_by_position_and_for_one_role(read):
    assert facts_of(read("b,a,r,1999\n", columns=[2, 3, 1])) == [("a", "r", "b")]
    assert facts_of(read("h,r,t,w\na,x,b,1\n", columns={"confidence": "w"})) == [("a", "x", "b", 1)]


def test_notices_count_what_was_merged_skipped_and_ignored(read):
    dataset = read("Title\nhead,relation,tail,confidence,year\na,r,b,0.2,1999\na,r,b,0.6,2001\n a,r,b,1,\n")
    assert facts_of(dataset) == [("a", "r", "b", 0.6)]
    assert [notice.partition("facts.csv")[2] for notice in dataset.notices] == [
        ", line 1: skipped 'Title' as a title.",
        ": ignored 'year'.",
        ": merged 2 duplicate rows, averaging their confidences.",
    ]


def test_a_fourth_column_is_a_confidence_only_if_so_named_or_numeric_without_a_header(read):
    assert read("head,relation,tail,weight\na,r,b,0.5\n").confidence is None
    assert read("a,r,b,wiki\nb,r,c,news\n").confidence is None


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("\n ,,\n", "is empty"),
        ("head,relation,tail\n", "is empty"),
        ("a,r,b\n\nc,r\nd,r,e\n", "line 3: the row is too short: 'c', 'r' has no tail"),
        ("c,r\na,r,b\n", "line 1: the row is too short"),
        ("a/r/b\nb/r/c\n", "line 1: the row is too short.*Separate cells by"),
        ('head,relation,tail,note\na,r,b,"x\ny"\nc, ,d,\n', "line 4: the relation is empty"),
        ("a,r,b\nc,r,d\nSmith, John,r,b\n", "line 3: too many cells"),
        ("head,relation,tail,confidence\na,r,b,0,5\nb,r,c,0,7\n", "line 2: too many cells"),
        ("a,r,b,0,5\nb,r,c,0,7\n", "line 1: '0', '5' may be one confidence"),
        ("a,r,b,0.5\nb,r,c,1.5\n", "line 2: the confidence '1.5' is outside 0 to 1"),
        ("a,r,b,0.5\nb,r,c,-0.1\n", "line 2: the confidence '-0.1' is outside"),
        ("a,r,b,0.5\nb,r,c,nan\n", "line 2: the confidence 'nan' is not a number"),
        ("a,r,b,0.5\nb,r,c,\n", "line 2: the confidence is empty"),
        ("a,b,0.5\nb,b,0.7\n", "line 1: a column seems to be missing"),
        ("0,a,r,b\n1,b,r,c\n2,c,r,a\n", "line 1: the first column may number the rows"),
        ('a,r,b\nb,r,"c\nc,r,d\n', "line 2: a quote in '\"c' never closes"),
        ('a\tr\t"b\nb\tr\tc\nc\tr\t5"\n', "line 1: a quote opens here"),
        ("Wer,Was,Wen\n" + RING, "line 1: cannot tell whether .* is a header or a fact.*data.columns"),
        ("drug,relation,disease\na,r,b\n", "line 1: cannot tell whether"),
        ("x,y,z,weight\na,r,b,1\nb,r,c,0\n", "line 1: cannot tell whether"),
        ("head,type,object\narm,type,limb\n", "line 1: cannot tell whether"),
        ("head,relation,value\na,r,b\n", "lacks a tail column"),
        (RING + "head,relation,tail\n" + RING, "line 13: .* looks like a header"),
        (RING * 10 + "Subject,Predicate,Object\n", "line 121: .* looks like a header"),
        ("head,relation,tail,Tail\na,r,b,c\n", "two columns are called 'tail'"),
        (bytes(range(256)) * 4, "is not text"),
    ],
)
def test_a_bad_file_is_refused_with_its_line_and_cause(read, content, message):
    with pytest.raises(InputError, match=rf"facts\.csv.*{message}"):
        read(content)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        (["drug", "efect", "disease"], "Did you mean 'effect'"),
        (["drug", "drug", "disease"], "data.columns must list"),
        ([0, 1, 2], "by position from 1"),
        (["drug", 2, 3], "data.columns must list"),
        ([1, 2, 9], "no tail in column 9"),
        ({"hed": "drug"}, "Did you mean 'head'"),
        ({"head": "drug"}, "must name the columns"),
    ],
)
def test_bad_columns_are_refused(read, columns, message):
    with pytest.raises(InputError, match=message):
        read("drug,effect,disease\na,r,b\n", columns=columns)


@pytest.mark.parametrize("name", ["a.parquet", "a.xlsx", "a.csv.gz", "a.ttl", "a.json"])
@pytest.mark.parametrize("content", [b"", gzip.compress(RING.encode())[:-9], b"a,r,b\n"], ids=["empty", "cut", "csv"])
def test_a_file_that_is_not_what_its_name_says_is_refused(read, name, content):
    with pytest.raises(InputError, match=name):
        read(content, name)


@pytest.mark.parametrize("name", ["plain.csv", "packed.TSV.GZ", "book.xlsx", "table.parquet"])
def test_a_file_past_the_limit_is_refused(read, name, monkeypatch):
    if name == "table.parquet":
        monkeypatch.setattr(packing, "MAX_ROWS", 13)
    else:  # packed files pass on their size on disk, and fail unpacked
        monkeypatch.setattr(packing, "MAX_BYTES", len(FORMS[name]) - (name == "plain.csv"))
    with pytest.raises(InputError, match="too large: the limit is"):
        read(FORMS[name], name)


def test_spreadsheet_numbers_and_dates_become_text(read):
    dataset = read(
        as_workbook(facts=[HEADER[:3], [12, "born", datetime.date(1999, 5, 3)], [1.5, "is", "007"]]), "a.xlsx"
    )
    assert facts_of(dataset) == [("1.5", "is", "007"), ("12", "born", "1999-05-03")]


def test_a_workbook_names_the_sheet_and_row_and_never_guesses_the_sheet(read):
    with pytest.raises(InputError, match="sheet 'facts', row 4: the tail is empty"):
        read(as_workbook(facts=[[], HEADER[:3], ["a", "r", "b"], ["a", "r"]]), "a.xlsx")
    with pytest.raises(InputError, match="which of the sheets 'old', 'new'"):
        read(as_workbook(old=[HEADER, *RATED], new=[HEADER, *RATED]), "a.xlsx")


TURTLE = """@prefix : <http://x.org/> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
:a :knows :b ; :code "007" ; rdfs:label "Anne"@fr, "Ann"@en ."""
NTRIPLES = """# a comment
<http://x.org/a> <http://x.org/code> "007" .
<http://x.org/a> <http://www.w3.org/2000/01/rdf-schema#label> "Ann" .
<http://x.org/a> <http://x.org/knows> <http://x.org/b> .
"""


@pytest.mark.parametrize(
    ("name", "content"), [("a.ttl", TURTLE), ("a.nt", NTRIPLES), ("a.nt.gz", gzip.compress(NTRIPLES.encode()))]
)
def test_rdf_gives_iris_literals_and_names(read, name, content):
    dataset = read(content, name)
    x = "http://x.org/"
    assert facts_of(dataset) == [(x + "a", x + "code", "007"), (x + "a", x + "knows", x + "b")]
    assert dataset.names == {x + "a": "Ann"}


def test_blank_nodes_and_relative_iris_read_the_same_every_time(read):
    assert read("<a> <r> [ <r> _:b ] .", "g.ttl").entities == ["_:b", "_:g-0", "a"]


def test_bad_rdf_names_its_line(read):
    with pytest.raises(InputError, match=r"a\.nt, line 5: not valid N-Triples"):
        read(NTRIPLES + "<http://x.org/a> knows <http://x.org/b> .\n", "a.nt")


def test_a_frame_may_hold_numbers_and_mixed_cells_and_is_left_unchanged():
    frame = pd.DataFrame({"Tail": [2.0, 3.5], "Head": [7, " 007"], "Relation": pd.Categorical([1, "r"])}, index=[9, 9])
    before = frame.copy()
    assert facts_of(load_dataset(frame=frame, valid=0, test=0)) == [("007", "r", "3.5"), ("7", "1", "2")]
    pd.testing.assert_frame_equal(frame, before)
    assert "12345678901" in load_dataset(frame=frame.assign(Tail=12345678901.0, z=1j), valid=0, test=0).entities
    assert facts_of(load_dataset(frame=pd.DataFrame(RATED), valid=0, test=0)) == RATED


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (pd.DataFrame({"head": ["a", None], "relation": "r", "tail": "b"}), "row 2: the head is empty"),
        (pd.DataFrame({"head": "a", "relation": "r", "tail": [1, np.nan]}), "row 2: the tail is empty"),
        (pd.DataFrame(FACTS, columns=["x", "y", "z"]), "which of the columns 'x', 'y', 'z'"),
        (pd.DataFrame(columns=HEADER), "is empty"),
        (pd.DataFrame(), "is empty"),
    ],
)
def test_a_bad_frame_is_refused(frame, message):
    with pytest.raises(InputError, match=message):
        load_dataset(frame=frame)


def test_a_folder_keeps_its_splits_and_shares_ids(tmp_path):
    (tmp_path / "Train.csv").write_text("b,r,c\nb,r,c\nc,r,b\n")
    (tmp_path / "dev.tsv").write_text("head\trelation\ttail\nb\tr\tb\n")
    (tmp_path / "test.txt.gz").write_bytes(gzip.compress(b"a;s;c\n"))
    (tmp_path / "train_notes.txt").write_text("not facts")
    dataset = load_dataset(path=tmp_path)
    assert [dataset.split(split).tolist() for split in ("train", "valid", "test")] == [
        [[1, 0, 2], [2, 0, 1]],
        [[1, 0, 1]],
        [[0, 1, 2]],
    ]


def test_a_missing_split_is_held_out_from_train(tmp_path):
    (tmp_path / "train.csv").write_text(RING + RING.replace("knows", "likes"))
    (tmp_path / "test.csv").write_text("e1,knows,e5\n")
    dataset = load_dataset(path=tmp_path)
    assert (len(dataset.train), len(dataset.valid), facts_of(dataset, "test")) == (22, 2, [("e1", "knows", "e5")])
    assert "has no valid file" in dataset.notices[0]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"facts.csv": RING}, "has no train file"),
        ({"train.csv": RING, "train.tsv": RING}, "several train files"),
        ({"train.csv": RING, "test.csv": "e1,knows,e5,0.5"}, r"test\.csv has confidences and .*train\.csv has none"),
    ],
)
def test_a_bad_folder_is_refused(tmp_path, files, message):
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=message):
        load_dataset(path=tmp_path)


@pytest.mark.parametrize(
    "content",
    ['id,name\n007,"Bond, James"\nP1,knows\nQ9,nobody\n', "Bond, James\t007\nknows\tP1\n", "007;Bond, James\nP1;knows"],
)
def test_names_are_for_output_only(read, tmp_path, content):
    (tmp_path / "names.csv").write_text(content)
    dataset = read("007,P1,7\n", names=tmp_path / "names.csv")
    assert dataset.names == {"007": "Bond, James", "P1": "knows"}
    assert dataset.sha256 == read("007,P1,7\n").sha256
    assert "1 of 2 entities have no name" in dataset.notices[-1]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("x,X\n", "none of the graph's labels"),
        ("a\nb\n", "needs two columns"),
        ("a,Ann\na,Anne\n", "line 2: 'a' has two names"),
        ("a,Ann\nr,knows\nb,Smith, Bob\n", "line 3: too many cells"),
    ],
)
def test_bad_names_are_refused(read, tmp_path, content, message):
    (tmp_path / "names.csv").write_text(content)
    with pytest.raises(InputError, match=message):
        read("a,r,b\n", names=tmp_path / "names.csv")

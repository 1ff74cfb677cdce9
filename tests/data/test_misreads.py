"""Files that invite a wrong reading: each gives the right one, or a question."""

import datetime
import gzip
import subprocess

import pandas as pd
import pytest
from support import all_facts, as_csv, random_facts

from kgbench.config.compose import data_options
from kgbench.data.sources import load_dataset
from kgbench.errors import InputError

FACTS = [(f"drug{i % 30}", ("binds", "treats")[i % 2], f"gene{i % 17}") for i in range(90)]
ASCII = as_csv(random_facts())


def table(header, cells):
    """`cells` spells each row, with h, r and t for its parts and i for its number."""
    return as_csv([[cells.format(h=h, r=r, t=t, i=i, db=f"db{i % 3}")] for i, (h, r, t) in enumerate(FACTS)], header)


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("source,target,relation,type", "{h},{t},{r},curated"),
        ("type,source,predicate,target", "curated,{h},{r},{t}"),
        ("Source,Target,Type,Label,Weight", "{h},{t},Directed,{r},1"),
        ("Source,Target,Type,Kind,Id,Label", "{h},{t},Directed,{r},{i},"),
        ("Weight,Label,Type,Target,Source", "1,{r},Directed,{t},{h}"),
        ("Source,Target,Type,Interaction", "{h},{t},Directed,{r}"),
        ("subject,object,predicate,relation", "{h},{t},{r},RO:1"),
        ("source,source_type,relation,target,target_type", "{h},Drug,{r},{t},Gene"),
        ("edge_id,source,type,target", "x{i},{h},{r},{t}"),
        ("head,relation,target,source", "{h},{r},{t},{db}"),
        ("source,relation,target,evidence,lab", "{h},{r},{t},text {i},{db}"),
    ],
)
def test_the_right_column_wins(read, header, cells):
    assert all_facts(read(table(header, cells))) == set(FACTS)


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("drug,relation,target,source", "{h},{r},{t},{db}"),
        ("drug_id,relation,target,source", "{h},{r},{t},{db}"),
        ("source,target,label,type", "{h},{t},{r},edge"),
        ("source,drug,relation,target", "{db},{h},{r},{t}"),
        ("source,relation,gene,target", "{h},{r},{t},1"),
        ("source,target,type,property", "{h},{t},curated,{r}"),
        ("head_id,head_name,relation,tail_id", "x{i},{h},{r},{t}"),
    ],
)
def test_two_plausible_readings_are_both_named_and_one_is_right(read, header, cells):
    with pytest.raises(InputError, match="could be the column") as error:
        read(table(header, cells))
    settings = str(error.value).split('"')[1::2]
    readings = [all_facts(read(table(header, cells), **data_options([setting]))) for setting in settings]
    assert len(readings) == 2 and readings.count(set(FACTS)) == 1


@pytest.mark.parametrize("title", ["$(echo x)", "`echo x`", "drug's name", "a, b"])
def test_a_title_stays_text_in_a_suggested_command(read, title):
    content = table(f'"{title}",relation,target,source', "{h},{r},{t},{db}")
    with pytest.raises(InputError, match="could be the column") as error:
        read(content)
    typed = str(error.value).rpartition(" or ")[2].removesuffix(".")
    setting = subprocess.check_output(["sh", "-c", f"printf %s {typed}"], text=True)
    assert all_facts(read(content, **data_options([setting]))) == set(FACTS)


def test_a_source_that_is_never_a_tail_is_doubted_beside_a_column_that_is(read):
    rows = [(f"paper{row}", *fact) for row, fact in enumerate(random_facts())]
    with pytest.raises(InputError, match="the head could be the column 'source' or 'drug'"):
        read(as_csv(rows, "source,drug,relation,target"))


def test_a_gephi_table_without_labels_has_one_relation(read):
    assert read(table("Source,Target,Type", "{h},{t},Undirected")).relations == ["facts"]


@pytest.mark.parametrize(
    ("header", "cells", "columns"),
    [("drug,effect,gene,year", "{h},{r},{t},2000", [1, 2, 3]), (":START_ID,:END_ID,:TYPE", "{h},{t},{r}", [1, 3, 2])],
)
def test_positions_do_not_make_a_header_a_fact(read, tmp_path, header, cells, columns):
    assert all_facts(read(table(header, cells) * 2, columns=columns)) == set(FACTS)
    (tmp_path / "train.csv").write_text(table(header, cells))
    (tmp_path / "test.csv").write_text("\n".join(table(header, cells).splitlines()[:3]))
    assert all_facts(load_dataset(path=tmp_path, columns=columns)) == set(FACTS)


@pytest.mark.parametrize("columns", [None, [1, 2, 3]])
@pytest.mark.parametrize("more", ["", "drug1,is,drug\ngene1,is,gene\n", "drug,effect,gene\n"])
def test_a_first_row_that_may_be_a_header_is_asked_about(read, columns, more):
    with pytest.raises(InputError, match="line 1: cannot tell whether"):
        read(table("drug,effect,gene", "{h},{r},{t}") + more, columns=columns)


def test_a_fact_that_pandas_took_for_a_header_is_not_lost():
    with pytest.raises(InputError, match="header=None"):
        load_dataset(frame=pd.DataFrame(FACTS[1:], columns=FACTS[0]), columns=[1, 2, 3])


@pytest.mark.parametrize("header", ["head,relation,tail", None])
@pytest.mark.parametrize(
    "comments", ["#drug1,treats,gene99\n# drug2,binds,gene98\n", "# Checked by Ann, Bo, and Cy, in May\n#\n#todo\n"]
)
def test_comments_are_skipped(read, header, comments):
    assert all_facts(read(as_csv(FACTS[:50], header) + comments + as_csv(FACTS[50:], None))) == set(FACTS)


def test_a_label_may_start_with_a_hash(read):
    tags = {("#ai", "near", "#ml"), ("#ml", "near", "drug1"), ("#nlp", "near", "#ml")}
    assert all_facts(read(as_csv([*FACTS, *tags]))) == {*FACTS, *tags}


def test_a_row_that_may_be_a_comment_is_asked_about(read):
    content = as_csv([*FACTS, odd := ("#1 Hit", "binds", "gene1")])
    with pytest.raises(InputError, match=r"line 92: cannot tell whether .* is a comment or a fact"):
        read(content)
    assert all_facts(read(content, comments=False)) - all_facts(read(content, comments=True)) == {odd}


@pytest.mark.parametrize("null", ["NULL", r"\N", "#N/A", "NA", "nan", "None", "-"])
def test_a_null_is_no_entity_unless_the_user_says_so(read, null):
    content = as_csv([*FACTS, *((f"drug{i}", "treats", null) for i in range(3))])
    with pytest.raises(InputError, match=r"line 92: the tail .* may stand for an empty cell \(3 rows"):
        read(content)
    skipped = read(content, skip_incomplete=True)
    assert all_facts(skipped) == set(FACTS) and "skipped 3 rows" in skipped.notices[0]
    assert null in read(content, **data_options(["data.na_values=[]"])).entities


def test_two_unicode_forms_of_a_label_are_one_entity(read):
    facts = all_facts(read("Zoë,in,Köln\nZoe\u0308,in,Köln\nZoe\u0308,in,Gene\u0300ve\n"))
    assert facts == {("Zoë", "in", "Köln"), ("Zoë", "in", "Gene\u0300ve")}


def test_na_among_other_codes_is_a_label(read):
    assert "NA" in read(as_csv([(f"town{i}", "in", ("NA", "ZA")[i % 2]) for i in range(9)])).entities


def test_rdf_terms_stay_distinct_in_every_file_of_a_folder(tmp_path):
    terms = ['"Gift"@en', '"Gift"@de', '"Gift"', '"x:b"', "<x:b>", '"1"', '"1"^^<x:int>', '""', '"alone"@en']
    (tmp_path / "train.nt").write_text("".join(f"<x:a> <x:r> {term} .\n" for term in terms))
    (tmp_path / "test.nt").write_text('<x:b> <x:r> "Gift"@en .\n')
    dataset = load_dataset(path=tmp_path, valid=0)
    assert set(dataset.entities) == {*terms[:4], *terms[5:8], "x:a", "x:b", "alone"}
    assert dataset.entities[dataset.test[0, 2]] == '"Gift"@en'


@pytest.mark.parametrize(
    ("values", "labels"),
    [
        ([True, False], ["True", "False"]),
        ([datetime.date(1999, 5, 3), datetime.date(2001, 1, 1)], ["1999-05-03", "2001-01-01"]),
        (pd.to_datetime(["1999-05-03", "2001-01-01"]), ["1999-05-03", "2001-01-01"]),
        (pd.to_datetime(["1999-05-03 00:00", "2001-01-01 12:30"]), ["1999-05-03", "2001-01-01 12:30:00"]),
    ],
)
def test_a_boolean_or_a_date_gives_one_label_in_every_format(tmp_path, values, labels):
    frame = pd.DataFrame({"head": ["a", "b"], "relation": "is", "tail": values})
    frame.to_csv(tmp_path / "a.csv", index=False)
    frame.to_excel(tmp_path / "a.xlsx", index=False)
    frame.to_parquet(tmp_path / "a.parquet")
    frame.astype({"tail": "category"}).to_parquet(tmp_path / "b.parquet")
    for source in [{"frame": frame}, *({"path": path} for path in tmp_path.iterdir())]:
        assert all_facts(load_dataset(**source, valid=0, test=0)) == {("a", "is", labels[0]), ("b", "is", labels[1])}


@pytest.mark.parametrize("header", ["id,label,name", "id,kind,title", "id,type_name,label", "id:ID,:LABEL,name", None])
def test_a_nodes_kind_is_not_its_name(read, tmp_path, header):
    (names := tmp_path / "nodes.csv").write_text(as_csv([(f"drug{i}", "Drug", f"Pill {i}") for i in range(30)], header))
    assert read(as_csv(FACTS), names=names).names == {f"drug{i}": f"Pill {i}" for i in range(30)}


def test_a_table_of_kinds_alone_gives_no_names(read, tmp_path):
    (names := tmp_path / "nodes.csv").write_text(as_csv([(f"drug{i}", "Drug") for i in range(30)], None))
    with pytest.raises(InputError, match="call that column name"):
        read(as_csv(FACTS), names=names)


def with_towns(towns):
    return ASCII + as_csv([("e1", "in", town) for town in towns.split()], None)


@pytest.mark.parametrize(
    ("encoding", "towns"),
    [
        ("cp1252", "Zürich Köln Genève Besançon"),
        ("cp1252", "O’Brien"),
        ("cp1252", "Málaga Córdoba Coruña"),
        ("cp1252", "€5 £3"),
        ("gb18030", "我们在北京的大学学习中文" * 20),
        ("cp1251", "Омск"),
        ("gb18030", "北京"),
        ("cp932", "東京 さいたま"),
        ("utf-16-le", "Łódź"),
    ],
)
def test_a_few_words_among_plain_ids_settle_the_encoding(read, encoding, towns):
    assert set(towns.split()) <= set(read(with_towns(towns).encode(encoding)).entities)


@pytest.mark.parametrize(
    ("encoding", "towns"),
    [
        ("cp1250", "Łódź Gdańsk Wrocław"),
        ("cp1250", "Plzeň Třebíč Děčín"),
        ("cp866", "Москва"),
        ("cp1253", "Αθήνα Πάτρα"),
        ("cp1254", "İzmir Muğla"),
        ("cp949", "서울 부산"),
    ],
)
def test_another_code_page_is_asked_about_and_can_be_named(read, tmp_path, encoding, towns):
    content = with_towns(towns).encode(encoding)
    with pytest.raises(InputError, match=f"data.encoding={encoding}"):
        read(content)
    (names := tmp_path / "names.csv").write_text("e1,Zoë", encoding="utf-8")
    dataset = read(content, encoding=encoding, names=names)
    assert set(towns.split()) <= set(dataset.entities) and dataset.names == {"e1": "Zoë"}


@pytest.mark.parametrize("towns", ["Zürich Köln", "Москва", "北京 上海"])
@pytest.mark.parametrize("first", [True, False])
def test_one_stray_byte_is_refused_with_its_line(read, towns, first):
    good, bad = as_csv([("e1", "in", town) for town in towns.split()], None).encode(), b"e1,in,Gen\xe8ve\n"
    with pytest.raises(InputError, match=rf"line {202 if first else 202 + len(towns.split())}: the byte 0xe8"):
        read(ASCII.encode() + (bad + good if first else good + bad))


def test_an_unknown_encoding_is_refused(read):
    with pytest.raises(InputError, match="is not an encoding"):
        read(ASCII, encoding="hex")


def test_a_row_past_the_limit_is_refused_with_its_line(read):
    with pytest.raises(InputError, match=r"line 202: the row is too long. The limit is 2 MiB"):
        read(gzip.compress(f"{ASCII}a,r,{'x' * 5_000_000}\n".encode()), "facts.csv.gz")


def test_a_namespace_before_each_end_is_no_head(read):
    content = table(None, "DB,{h},{r},NS,{t}")
    with pytest.raises(InputError, match="line 1: the second column looks like the heads") as error:
        read(content)
    assert all_facts(read(content, **data_options([str(error.value).split('"')[1]]))) == set(FACTS)

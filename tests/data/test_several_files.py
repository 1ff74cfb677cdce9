"""Lists, globs, folders and archives, and the node tables that go with them."""

import json
import shutil
import zipfile

import pandas as pd
import pytest
from support import all_facts, as_csv, cli, facts_of, random_facts

from kgbench.config.overrides import alternatives, parse
from kgbench.data.dataset import Dataset
from kgbench.data.readers import packing
from kgbench.data.sources import load_dataset
from kgbench.errors import InputError

NEO4J = {
    "people_header.csv": "id:ID(Person),name,:LABEL\n",
    "people.csv": "1,Ann,Actor;Director\n2,Bo,Actor\n3,Nobody,Actor\n",
    "films.csv": "id:ID(Film),title,description\n1,Up,A house flies\n",
    "roles-header.csv": ":START_ID(Person),:END_ID(Film),:TYPE\n",
    "roles-part1.csv": "1,1,IN\n",
    "roles-part2.csv": "2,1,IN\n",
}


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Write files into the working folder, and load with nothing held out."""
    monkeypatch.chdir(tmp_path)

    def load(files, path, **options):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(content)
        return load_dataset(path=path, **{"valid": 0, "test": 0, **options})

    return load


@pytest.mark.parametrize(
    ("path", "nodes"),
    [
        (".", None),
        ("*.csv", None),
        ("roles*", ["people.csv", "films.csv"]),
        (["roles-part2.csv", "roles-part1.csv"], ["films.csv", "people_header.csv", "people.csv"]),
    ],
)
def test_neo4js_import_files(load, path, nodes):
    dataset = load(NEO4J, path, nodes=nodes)
    assert facts_of(dataset) == [("Person:1", "IN", "Film:1"), ("Person:2", "IN", "Film:1")]
    assert dataset.names == {"Person:1": "Ann", "Person:2": "Bo", "Film:1": "Up"}
    assert (dataset.types["Person:1"], dataset.types["Film:1"]) == (("Actor", "Director", "Person"), ("Film",))
    assert dataset.descriptions == {"Film:1": "A house flies"}


def test_a_header_file_serves_the_files_listed_after_it(load):
    files = {"h.csv": ":END_ID,:TYPE,:START_ID\n", "x.csv": "b,r,a\n", "y.csv": "c,r,a\n"}
    assert facts_of(load(files, list(files))) == [("a", "r", "b"), ("a", "r", "c")]


def test_a_node_of_another_space_does_not_name_a_bare_id(load):
    files = {"e.csv": ":START_ID(P),:END_ID(F),:TYPE\n1,2,IN\n", "p.csv": ":ID(P),name\n1,Ann\n2,Bo\n"}
    assert load(files, "e.csv", nodes="p.csv").names == {"1": "Ann"}


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_an_archive_is_a_folder_within_the_limit(load, monkeypatch, kind):
    expected = load({f"data/{name}": content for name, content in NEO4J.items()} | {"data/README": "Hello"}, "data")
    archive = shutil.make_archive("packed", kind, ".", "data")
    dataset = load({}, archive)
    assert (dataset.sha256, dataset.names) == (expected.sha256, expected.names)
    assert f"{archive}/data/roles-part1.csv" in dataset.reading[0]
    assert len(load({}, f"{archive}/data/roles-part2.csv").train) == 1
    monkeypatch.setattr(packing, "MAX_BYTES", 100)
    with pytest.raises(InputError, match=r"packed\..* is too large"):
        load({}, archive)


def test_an_archives_fault_names_its_member_and_nothing_lands_outside(load, tmp_path):
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.writestr("../escaped.csv", "a,r,b\nc,,d\n")
    with pytest.raises(InputError, match=r"^a\.zip/escaped\.csv, line 2: the relation is empty"):
        load({}, "a.zip")
    assert not (tmp_path.parent / "escaped.csv").exists()


def test_files_of_pairs_are_a_relation_each(load):
    files = {"treats.csv": "source,target\na,b\n", "binds.tsv": "a\tc\nc\tb\n"}
    assert all_facts(load(files, list(files))) == {("a", "treats", "b"), ("a", "binds", "c"), ("c", "binds", "b")}


@pytest.mark.parametrize("pattern", ["{}.txt", "kg_{}.txt", "{}-00000-of-00001.txt"])
@pytest.mark.parametrize("path", ["kg", "kg/*.txt"])
def test_splits_are_kept_in_a_list_as_in_a_folder(load, pattern, path):
    dataset = load({f"kg/{pattern.format('train')}": "a b\nb c\n", f"kg/{pattern.format('test')}": "a c\n"}, path)
    assert (len(dataset.train), facts_of(dataset, "test")) == (2, [("a", "kg", "c")])


def test_a_relation_with_test_in_its_name_is_no_split(load):
    files = {"lab_test.csv": "source,target\na,b\n", "has.csv": "source,target\na,c\n"}
    assert len(load(files, list(files)).train) == 2


def test_openkes_ids_become_its_labels(load):
    files = {"entity2id.txt": "3\nNew York\t2\nAnn\t0\nBo\t1\n", "relation2id.txt": "1\nin\t0\n", "1-1.txt": "0\n"}
    files |= {"train2id.txt": "2\n0 2 0\n0 1 0\n", "test2id.txt": "1\n1 2 0\n", "test2id_all.txt": "1\n3 1 2 0\n"}
    dataset = load(files, ".")
    assert dataset.sha256 == load({}, "*.txt").sha256
    assert (len(dataset.train), facts_of(dataset, "test")) == (2, [("Bo", "in", "New York")])
    with pytest.raises(InputError, match=r"test2id\.txt, line 2: entity2id\.txt has no entity 7"):
        load({"test2id.txt": "1\n1 7 0\n"}, ".")
    with pytest.raises(InputError, match="counts 2 lines, but 1 follow"):
        load({"test2id.txt": "2\n1 2 0\n"}, ".")


@pytest.mark.parametrize("partitions", [None, ["relation"]])
def test_a_parquet_folder_is_one_table(load, tmp_path, partitions):
    frame = pd.DataFrame([("a", "is a", "b"), ("b", "007", "c")], columns=["src", "relation", "dst"])
    (tmp_path / "out").mkdir()
    for row in range(2):
        frame[row : row + 1].to_parquet(
            "out" if partitions else f"out/part-{row}.snappy.parquet", partition_cols=partitions
        )
    assert all_facts(load({"out/_SUCCESS": "", "out/.part-0.crc": "x"}, "out")) == {*map(tuple, frame.to_numpy())}


def test_sparks_text_parts_may_be_empty(load):
    files = {"likes/part-00000-a.csv": "src,dst\na,b\n", "likes/part-00001-a.csv": "src,dst\n", "likes/part-2.csv": ""}
    assert facts_of(load(files, "likes")) == [("a", "likes", "b")]


def test_nodes_may_be_a_json_object_by_id(load):
    files = {"f.csv": "a,r,b\n", "n.json": '{"a": {"label": "Ann", "description": "A clerk"}, "b": {"label": "Bo"}}'}
    dataset = load(files, "f.csv", nodes="n.json")
    assert (dataset.names, dataset.descriptions) == ({"a": "Ann", "b": "Bo"}, {"a": "A clerk"})


def test_graphrags_folder_gives_pairs_with_types_and_text(load):
    pd.DataFrame({"id": ["u"], "source": ["ANN"], "target": ["ACME"], "weight": [7.0]}).to_parquet(
        "relationships.parquet"
    )
    nodes = {
        "id": ["x", "y"],
        "title": ["ANN", "ACME"],
        "type": ["PERSON", "ORG"],
        "description": ["A clerk", "A firm"],
    }
    pd.DataFrame(nodes).to_parquet("entities.parquet")
    pd.DataFrame({"id": ["z"], "text": ["Once"]}).to_parquet("text_units.parquet")
    dataset = load({}, ".")
    assert facts_of(dataset) == [("ANN", "relationships", "ACME")]
    assert (dataset.names, dataset.types["ACME"], dataset.descriptions["ANN"]) == ({}, ("ORG",), "A clerk")


def test_blank_nodes_of_different_files_are_distinct(load):
    files = {
        "a.nt": "_:b <x:r> <x:c> .\n",
        "b.ttl": "_:b <x:r> <x:c> . [] <x:r> <x:c> .",
        "d/b.ttl": "[] <x:r> <x:c> .",
    }
    dataset = load(files, list(files))
    assert (len(dataset.train), dataset.sha256) == (4, load({}, list(files)[::-1]).sha256)


def test_a_list_is_one_job_and_a_comma_two(load):
    load({"a.csv": "a,r,b\n", "b b.csv": "a,r,c\n"}, "a.csv")
    assert alternatives("data.path=a.csv,*.csv") == ["data.path=a.csv", "data.path=*.csv"]
    assert alternatives("data.path=[a.csv,b b.csv],a.csv") == ["data.path=[a.csv,b b.csv]", "data.path=a.csv"]
    assert alternatives("data.path=[a.csv,b b.csv]") == ["data.path=[a.csv,b b.csv]"]
    assert parse("data.path=[a.csv,b b.csv]").value() == ["a.csv", "b b.csv"]
    load({"umls/train.csv": "a,r,b\n"}, "umls")
    assert json.loads(cli("audit", "data.path=umls", "--json").out)["train/rows"] == 1
    assert json.loads(cli("audit", "[a.csv,b b.csv]", "--json").out)["train/rows"] == 2


TEXT = "a small white pill that is taken for pain"


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("id,name,kind,description", "{id},Pill {i},Drug,{text}"),
        ("Our nodes\nDescription;Category;ID;Name", "{text};Drug;{id};Pill {i}"),
        ("~id,~label,type:string,code:string,desc:string", "{id},Drug,x,Pill {i},{text}"),
        ("Id,Label,Type,Comment", "{id},Pill {i},Drug,{text}"),
        (",id,label,title,abstract", "{i},{id},Drug,Pill {i},{text}"),
        (None, "{id}\tPill {i}\tDrug\t{text}"),
    ],
)
def test_a_node_table_gives_names_types_and_descriptions(load, tmp_path, header, cells):
    nodes = as_csv([[cells.format(id=f"e{i}", i=i, text=f"{TEXT} {i}")] for i in range(41)], header)
    dataset = load({"facts.csv": as_csv(random_facts()), "n.csv": nodes}, "facts.csv", nodes="n.csv")
    assert dataset.sha256 == load({}, "facts.csv").sha256
    dataset.save(tmp_path / "saved")
    for each in (dataset, Dataset.load(tmp_path / "saved"), dataset.for_refit(True)):
        assert each.names == {f"e{i}": f"Pill {i}" for i in range(40)}
        assert each.types == {f"e{i}": ("Drug",) for i in range(40)}
        assert each.descriptions == {f"e{i}": f"{TEXT} {i}" for i in range(40)}
    assert dataset.spare_nodes.names == {"e40": "Pill 40"}


@pytest.mark.parametrize(
    ("cell", "name", "description"),
    [(f"pill, {TEXT}, or fever", "pill", f"{TEXT}, or fever"), ("Smith, Ann", "Smith, Ann", None), (TEXT, None, TEXT)],
)
def test_one_cell_may_be_a_name_a_description_or_both(load, cell, name, description):
    dataset = load({"facts.csv": "a,r,b\n", "n.txt": f"a\t{cell}\nb\t{cell}\n"}, "facts.csv", nodes="n.txt")
    assert (dataset.names.get("a"), dataset.descriptions.get("a")) == (name, description)


@pytest.mark.parametrize("cell", ["A;B", "A|B", ":A:B", '"[""A"", ""B""]"', "A\na,B"])
def test_a_node_may_have_several_types(load, cell):
    assert load({"f.csv": "a,r,b\n", "n.csv": f"id,type\na,{cell}\n"}, "f.csv", nodes="n.csv").types == {
        "a": ("A", "B")
    }


def test_the_second_graph_gets_the_nodes_too(load):
    files = {"f.csv": "a,r,b\n", "g.csv": "c,r,d\n", "n.csv": "id,type\na,A\nc,C\n"}
    assert load(files, "f.csv", test_graph="g.csv", nodes="n.csv").inductive.types["c"] == ("C",)


def test_the_audit_shows_usual_types_and_the_facts_that_break_them(load):
    facts = [(f"d{i % 10}", "treats", f"p{i % 7}") for i in range(40)] + [("p1", "treats", "p2"), ("x", "treats", "p2")]
    nodes = [(f"d{i}", "Drug") for i in range(10)] + [(f"p{i}", "Pain") for i in range(7)]
    load({"f.csv": as_csv(facts), "n.csv": as_csv(nodes, "id,type")}, "f.csv")
    report = json.loads(cli("audit", "f.csv", "data.nodes=n.csv", "--json").out)
    assert report["types/counts"] == {"Drug": 10, "Pain": 7}
    usual = {"relation": "treats", "head_types": ["Drug"], "tail_types": ["Pain"], "facts": 42, "breaking": 1}
    assert report["types/relations"] == [usual]
    assert "p1 (Pain)" in cli("audit", "f.csv", "data.nodes=n.csv").out


def test_a_graph_that_can_spare_few_facts_holds_out_fewer(load):
    facts = [(f"a{i}", "r", "hub") for i in range(400)] + random_facts(entities=12, rows=45)
    dataset = load({"f.csv": as_csv(facts)}, "f.csv", valid=0.1, test=0.1)
    assert 10 <= len(dataset.test) < 44 and "few facts can be spared" in dataset.notices[-1]


@pytest.mark.parametrize(
    ("header", "rows", "names"),
    [
        ("id,name,note", ["a,,first", "b,,second", "c,,"], {}),
        ("id,is_leader", ["a,True", "b,False", "c,"], {}),
        ("id,color", ["a,red", "b,blue", "c,green"], {}),
        ("id,born", ["a,1990-01-02", "b,1991-03-04", "c,1992-05-06"], {}),
        ("id,country", ["a,Peru", "b,Peru", "c,Peru"], {}),
        ("id,color,person", ["a,red,Ann", "b,blue,Bo", "c,green,Cy"], {"a": "Ann", "b": "Bo", "c": "Cy"}),
    ],
)
def test_another_attribute_is_not_taken_for_the_name(load, header, rows, names):
    files = {"e.csv": "head,relation,tail\na,r,b\nb,r,c\n", "n.csv": "\n".join([header, *rows])}
    assert load(files, "e.csv", nodes="n.csv").names == names

"""Graphs as other programs write them. Each text is written from its format's rules, or by an independent writer."""

import bz2
import gzip
import io
import json
import lzma

import networkx as nx
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import all_facts, as_csv, facts_of, random_facts

from kgbench.config.compose import data_options
from kgbench.data.readers import packing
from kgbench.errors import InputError

FACTS = {(f"drug{i % 30}", ("binds", "treats")[i % 2], f"gene{i % 17}") for i in range(90)}
PAIRS = {(head, "facts", tail) for head, _, tail in FACTS}


def lines(header, cells, facts=FACTS):
    return as_csv([[cells.format(h=h, r=r, t=t, i=i)] for i, (h, r, t) in enumerate(sorted(facts))], header)


@pytest.mark.parametrize(
    ("name", "header", "cells"),
    [
        ("a.csv", ":START_ID,type,:END_ID,:TYPE,source:IGNORE", "{h},x,{t},{r},db"),
        ("a.csv", "from:START_ID(Drug);since:int;to:END_ID(Gene);kind:TYPE", "{h};{i};{t};{r}"),
        ("a.csv", "~id, ~from, ~to, ~label, type:String(single)", "{i}, {h}, {t}, {r}, x"),
        ("a.csv", "d.name,type(r),g.symbol", "{h},{r},{t}"),
        ("a.csv", "d.name,d.born,r.since,type(r),g.name", "{h},1,{i},{r},{t}"),
        ("a.csv", "d.name,type(r),g.name", '"""{h}""","""{r}""","""{t}"""'),
        ("a.tsv", "id\tnode1\tlabel\tnode2", "{i}\t{h}\t{r}\t{t}"),
        ("a.csv", "n,r,m", '"(:Drug {{name: ""{h}""}})","[:{r} {{at: {i}}}]","(:Gene {{name: ""{t}""}})"'),
        ("a.csv", "n,type(r),m", '"{{born:1,name:{h}}}","""{r}""","{{title:{t},x:2}}"'),
        ("a.csv", "p", "(:Gene {{name: {t}}})<-[:{r}]-(:Drug {{name: {h}}})"),
        ("a.csv", "sourceNodeId,targetNodeId,relationshipType", "{h},{t},{r}"),
        ("a.csv", "Item1,relation,Item2", "{h},{r},{t}"),
        ("a.csv", "drug,relation,gene", "{h},{r},{t}"),
        ("a.csv", "source,verb,target", "{h},{r},{t}"),
        ("a.csv", "source_id,source_name,relation,target_id,target_name", "{h},x{h},{r},{t},x{t}"),
        ("a.tsv", "PARTICIPANT_A\tINTERACTION_TYPE\tPARTICIPANT_B\tPMID", "{h}\t{r}\t{t}\t{i}"),
        ("a.tsv", "subject\tpredicate\tobject\tprovided_by", "{h}\t{r}\t{t}\ttest"),
        ("a.txt", None, "{h} {r} {t}"),
        ("a.txt", "% made by Ann\n# on a Monday", "  {h}   {r} {t} "),
        ("a.sif", None, "{h} {r} {t}"),
        ("a.jsonl", None, '{{"subject": "{h}", "predicate": "{r}", "object": "{t}"}}'),
    ],
)
def test_an_edge_table_needs_no_option(read, name, header, cells):
    assert all_facts(read(lines(header, cells), name)) == FACTS


@pytest.mark.parametrize(
    ("suffix", "header", "cells"),
    [
        (".csv", None, "{h},{t}"),
        (".csv", "medicine,protein", "{h},{t}"),
        (".csv", "Our data\nSource,Target,Weight", "{h},{t},3"),
        (".csv", "medicine,protein,score", "{h},{t},3"),
        (".csv", ":START_ID,:END_ID", "{h},{t}"),
        (".csv", "id,source,target,description", "{i},{h},{t},About {r}"),
        (".txt", "# Nodes: 47 Edges: 90\n# FromNodeId\tToNodeId", "{h}\t{t}"),
        (".tsv", "#Medicine\tProtein", "{h}\t{t}"),
        (".csv", "Thing.id|Thing.id|creationDate", "{h}|{t}|2010-03-13"),
        (".txt", "# source target", "{h} {t}"),
        (".txt", None, "{h} {t} {{'weight': 3}}"),
        (".edgelist", None, "{h} {t} {i}"),
    ],
)
def test_pairs_are_one_relation_named_by_the_file(read, suffix, header, cells):
    assert all_facts(read(lines(header, cells), f"facts{suffix}")) == PAIRS
    assert read(lines(header, cells), f"facts{suffix}", relation="meets").relations == ["meets"]


def test_pairs_whose_labels_hold_commas_are_split_at_the_tab(read):
    assert read(lines(None, "{h}, Jr\t{t}, Sr"), "a.tsv").num_entities == 47


@pytest.mark.parametrize(
    ("header", "cells", "readings"),
    [
        ("source,target,mode", "{h},{t},{r}", [FACTS, PAIRS]),
        ("drug,relation,gene,from,to", "{h},{r},{t},1999,2001", [None, FACTS]),
    ],
)
def test_each_plausible_reading_gets_its_command(read, header, cells, readings):
    with pytest.raises(InputError, match="could be the column") as error:
        read(lines(header, cells))
    for setting, expected in zip(str(error.value).split('"')[1::2], readings, strict=True):
        assert expected in (None, all_facts(read(lines(header, cells), **data_options([setting]))))


def test_three_columns_of_numbers_are_not_guessed(read):
    content = "".join(f"{i} {(7 * i + 1) % 60} {i % 3 + 1}\n" for i in range(60))
    with pytest.raises(InputError, match="second column looks like the tails"):
        read(content)
    assert (read(content, columns=[1, 2]).num_relations, read(content, columns=[1, 3, 2]).num_relations) == (1, 3)
    assert read("".join(f"{i} {i % 3} {(7 * i + 1) % 60}\n" for i in range(60))).num_relations == 3


def test_a_relation_in_the_last_column_is_seen_or_asked_about(read):
    facts = set(random_facts())
    assert all_facts(read(lines(None, "{h}\t{t}\t{r}", facts))) == facts
    with pytest.raises(InputError, match="second column looks like the tails"):
        read(lines(None, "{h}\t{t}\t{r}"))


def test_a_first_pair_is_neither_eaten_nor_guessed(read):
    assert ("drug99", "facts", "gene99") in all_facts(read("drug99,gene99\n" + lines(None, "{h},{t}")))
    with pytest.raises(InputError, match="line 1: cannot tell whether 'Ann', 'Bo' is a header or a pair"):
        read("Ann,Bo\nCy,Di\nEd,Flo\n")


def test_a_relation_for_pairs_is_refused_where_it_has_no_effect(read):
    with pytest.raises(InputError, match="has a column of relations"):
        read(lines("head,relation,tail", "{h},{r},{t}"), relation="meets")


def test_numbers_that_two_kinds_of_entity_may_share_are_asked_about(read, tmp_path):
    content = as_csv([(i % 7, i % 11, 4) for i in range(40)], "userId,movieId,rating")
    with pytest.raises(InputError, match=r"data\.shared_ids=true .* data\.shared_ids=false"):
        read(content)
    assert read(content, shared_ids=True).num_entities == 11
    (movies := tmp_path / "movies.csv").write_text("id,title\n3,Up\n")
    apart = read(content, shared_ids=False, nodes=movies)
    assert (apart.types["user:3"], apart.names) == (("user",), {"movie:3": "Up"})


@pytest.mark.parametrize(
    "content",
    [
        ":START_ID(Person),:END_ID(Film),:TYPE\n1,1,saw\n2,1,saw\n",
        "head_id,head_type,relation,tail_id,tail_type\n1,Person,saw,1,Film\n2,Person,saw,1,Film\n",
    ],
)
def test_equal_ids_of_different_spaces_are_different_entities(read, content):
    assert facts_of(read(content)) == [("Person:1", "saw", "Film:1"), ("Person:2", "saw", "Film:1")]


def test_columns_beside_the_ends_give_types_and_names(read):
    dataset = read("x_id,x_type,x_name,relation,y_id,y_type,y_name\nD1,Drug,aspirin,treats,P1,Pain,headache\n")
    assert (dataset.names, dataset.types) == ({"D1": "aspirin", "P1": "headache"}, {"D1": ("Drug",), "P1": ("Pain",)})


def test_apoc_holds_nodes_and_edges_in_one_table(read):
    content = '"_id","_labels","name","title","_start","_end","_type","name"\n'
    content += (
        '"1",":Person:Actor","Ann","",,,,\n"2",":Film","","Up",,,,\n"3",":Film","","Alone",,,,\n,,,,"1","2","IN","x"\n'
    )
    dataset = read(content)
    assert facts_of(dataset) == [("1", "IN", "2")]
    assert (dataset.names, dataset.types["1"]) == ({"1": "Ann", "2": "Up"}, ("Person", "Actor"))


def test_a_querys_nodes_of_one_name_stay_apart(read):
    dataset = read('a,r,b\n"(:P {name: Ann, born: 1})",[:KNOWS],"(:P {name: Ann, born: 2})"\n')
    assert (dataset.num_entities, set(dataset.names.values()), set(dataset.types.values())) == (2, {"Ann"}, {("P",)})


def test_string_gives_undirected_links_with_confidences(read):
    dataset = read("protein1 protein2 fusion combined_score\n9606.A 9606.B 0 900\n9606.B 9606.C 12 150\n", "links.txt")
    assert facts_of(dataset) == [("9606.A", "links", "9606.B", 0.9), ("9606.B", "links", "9606.C", 0.15)]
    assert dataset.symmetric.all()


def test_sif_has_several_targets_lone_nodes_and_spaces_beside_tabs(read):
    assert facts_of(read("a pp b c\nd\r\nb  pd a\n", "a.sif")) == [("a", "pp", "b"), ("a", "pp", "c"), ("b", "pd", "a")]
    assert facts_of(read("gene a\tbinds to\tgene b\t\n", "a.sif")) == [("gene a", "binds to", "gene b")]
    with pytest.raises(InputError, match=r"a\.sif, line 2: an interaction has no target"):
        read("a pp b\nb pp\n", "a.sif")


WRITERS = {
    "a.graphml": nx.write_graphml,
    "a.gexf": nx.write_gexf,
    "a.json": lambda graph, file: file.write(json.dumps(nx.node_link_data(graph, edges="links")).encode()),
    "a.cyjs": lambda graph, file: file.write(json.dumps(nx.cytoscape_data(graph)).encode()),
}
words = st.text("ab <&\"'é北,", min_size=1, max_size=4).map(str.strip).filter(bool)


@settings(max_examples=12)
@pytest.mark.parametrize("name", WRITERS)
@given(st.sets(st.tuples(words, words, words), min_size=1, max_size=6), st.booleans())
def test_whatever_networkx_writes_is_read_back(read, name, facts, is_directed):
    graph, file = nx.MultiDiGraph() if is_directed else nx.MultiGraph(), io.BytesIO()
    graph.add_edges_from((head, tail, {"relation": relation}) for head, relation, tail in facts)
    for node, attributes in graph.nodes(data=True):
        attributes.update(name=f"{node}!", kind="Thing", description=f"About {node}")
    WRITERS[name](graph, file)
    dataset = read(file.getvalue(), name)
    assert all_facts(dataset) == {(head, relation, tail) for head, tail, relation in graph.edges(data="relation")}
    assert dataset.symmetric.all() != is_directed
    assert (dataset.names, dataset.descriptions) == tuple(
        dict(graph.nodes(data=key)) for key in ("name", "description")
    )
    assert set(dataset.types.values()) == {("Thing",)}


def test_graphml_has_defaults_nested_graphs_mixed_directions_and_drawn_labels(read):
    content = """<?xml version="1.0" encoding="ISO-8859-1"?><graphml xmlns:y="y">
    <key id="k" for="edge" attr.name="labelE"><default>near</default></key>
    <graph edgedefault="undirected">
      <node id="a"><data key="d"><y:ShapeNode><y:NodeLabel>Zoë<y:Model/></y:NodeLabel></y:ShapeNode></data>
        <graph edgedefault="directed"><node id="b" labels=":Town"/><edge source="b" target="c"/></graph></node>
      <edge source="a" target="b"/>
      <edge source="a" target="c" directed="true"><data key="k">owns</data></edge>
    </graph></graphml>"""
    dataset = read(content.encode("latin-1"), "a.xml")
    assert facts_of(dataset) == [("a", "near", "b"), ("a", "owns", "c"), ("b", "near", "c")]
    assert dataset.is_undirected(dataset.train).tolist() == [True, False, False]
    assert (dataset.names, dataset.types) == ({"a": "Zoë"}, {"b": ("Town",)})


def test_gexf_has_kinds_defaults_and_directions(read):
    content = """<gexf><graph defaultedgetype="directed">
    <attributes class="node"><attribute id="0" title="type"><default>Town</default></attribute></attributes>
    <nodes><node id="1" label="Ann"><attvalues><attvalue for="0" value="Person"/></attvalues></node>
    <node id="2" label="Bath"/></nodes>
    <edges><edge source="1" target="2" kind="in"/><edge source="2" target="1" kind="near" type="mutual"/></edges>
    </graph></gexf>"""
    dataset = read(content, "a.gexf")
    assert (facts_of(dataset), dataset.symmetric.tolist()) == ([("1", "in", "2"), ("2", "near", "1")], [False, True])
    assert (dataset.names, dataset.types) == ({"1": "Ann", "2": "Bath"}, {"1": ("Person",), "2": ("Town",)})


RDF, RDFS = "http://www.w3.org/1999/02/22-rdf-syntax-ns#", "http://www.w3.org/2000/01/rdf-schema#"
STATEMENTS = [
    f"<x:a> <{RDF}type> <x:T>",
    f'<x:a> <{RDFS}label> "Ann"',
    f'<x:a> <{RDFS}comment> "Hi"',
    "<x:a> <x:r> <x:b>",
]
SYNTAXES = {
    "a.nq": "".join(f"{statement} <x:g{number}> .\n" for number, statement in enumerate(STATEMENTS)),
    "a.trig": f"<x:g> {{ {' . '.join(STATEMENTS)} }}",
    "turtle.owl": f"@prefix x: <x:> . {' . '.join(STATEMENTS)} .",
    "a.owl": f'<!DOCTYPE r [<!ENTITY x "x:">]><r:RDF xmlns:r="{RDF}" xmlns:s="{RDFS}" xmlns:x="x:">'
    '<x:T r:about="&x;a"><s:label>Ann</s:label><s:comment>Hi</s:comment><x:r r:resource="&x;b"/></x:T></r:RDF>',
    "a.json": json.dumps(
        {
            "@context": {"s": RDFS},
            "@id": "x:a",
            "@type": "x:T",
            "s:label": "Ann",
            "s:comment": "Hi",
            "x:r": {"@id": "x:b"},
        }
    ),
}


@pytest.mark.parametrize("name", SYNTAXES)
def test_every_rdf_syntax_gives_the_same_facts_names_types_and_text(read, name):
    dataset = read(SYNTAXES[name], name)
    assert facts_of(dataset) == [("x:a", f"{RDF}type", "x:T"), ("x:a", "x:r", "x:b")]
    assert (dataset.names, dataset.types, dataset.descriptions) == ({"x:a": "Ann"}, {"x:a": ("x:T",)}, {"x:a": "Hi"})


LAUGHS = '<!ENTITY a0 "haha">' + "".join(f'<!ENTITY a{i + 1} "{f"&a{i};" * 10}">' for i in range(9))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonld", '{"@context": "context.jsonld", "@id": "x:a", "r": "b"}', "fetches nothing"),
        ("a.owl", '<!DOCTYPE r [<!ENTITY x SYSTEM "other.txt">]><RDF>&x;</RDF>', "line 1: .* in another file"),
        ("a.owl", f"<!DOCTYPE r [{LAUGHS}]><RDF/>", "too large"),
        ("a.owl", f"<!DOCTYPE r [<!-- {LAUGHS} -->]><RDF/>", "inside a comment"),
        ("a.graphml", f'<!DOCTYPE r [<!ENTITY a "{"x" * 10**4}">]><graphml>{"&a;" * 10**4}</graphml>', "too large"),
        ("a.owl", SYNTAXES["a.owl"].removesuffix("</r:RDF>"), "line 1: not valid XML"),
        ("a.owl", "<Ontology/>", "root is <Ontology>. Save it as RDF/XML"),
        ("a.gexf", "<gexf>\n<graph>\n</gexf>", "line 3: not valid XML"),
        ("a.graphml", "<graphml><graph>\n<edge source='a'/></graph></graphml>", "line 2: the tail is empty"),
        ("a.graphml", "<graphml><graph>\n<hyperedge/></graph></graphml>", "line 2: a hyperedge"),
        ("a.graphml", "<graphml><graph><node id='a'/></graph></graphml>", "is empty"),
        ("a.jsonl", '{"h": "a", "r": "r", "t": "b"}\n\n{"h": }\n', "line 3: not valid JSON"),
        ("a.csv", "type(r),b.name\nr,a\nr,b\n", "lacks a head or a tail"),
        ("a.csv", "id,name,type\n1,Ann,Person\n", "lists nodes, not edges"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_or_unsafe_input_is_refused_with_its_cause(read, name, content, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read(content, name)


@pytest.mark.parametrize(("suffix", "pack"), [(".gz", gzip.compress), (".bz2", bz2.compress), (".xz", lzma.compress)])
def test_a_compressed_file_is_read_within_the_limit(read, monkeypatch, suffix, pack):
    content = pack(lines(None, "{h},{r},{t}").encode() * 10)
    monkeypatch.setattr(packing, "BLOCK_BYTES", 1000)
    monkeypatch.setattr(packing, "_UNMEASURED_BYTES", 2500)
    assert all_facts(read(content, f"a.csv{suffix}")) == FACTS
    with pytest.raises(InputError, match="Cannot read"):
        read(content[:-20], f"a.csv{suffix}")
    monkeypatch.setattr(packing, "MAX_BYTES", 5000)
    with pytest.raises(InputError, match="too large"):
        read(content, f"a.csv{suffix}")


def test_parquet_may_name_its_codec(read):
    frame = pd.DataFrame(sorted(FACTS), columns=["head", "relation", "tail"])
    assert all_facts(read(frame.to_parquet(compression="gzip"), "a.parquet.gzip")) == FACTS


def test_one_line_says_how_the_file_was_read(read):
    (line,) = read("~from;~to\na;b\n", "meets.csv").reading
    assert line.endswith("meets.csv as CSV with ;: head '~from', tail '~to', 1 row, all of the relation 'meets'.")


@pytest.mark.parametrize(
    "content",
    [
        ":ID,:LABEL,name,:START_ID,:END_ID,:TYPE\n1,Person,Ann,,,\n2,Film,Up,,,\ne1,,,1,2,IN\n",
        ":START_ID,:TYPE,:END_ID,key:ID,name,:LABEL\n,,,1,Ann,Person\n1,IN,2,,,\n,,,2,Up,Film\n",
        "_id,_labels,_type,_start,_end,name\n1,Person,,,,Ann\n2,Film,,,,Up\n,,IN,1,2,\n",
        "_id:id,_labels:label,name,_start:id,_end:id,_type:label\n1,:Person,Ann,,,\n2,:Film,Up,,,\n,,,1,2,IN\n",
    ],
)
def test_nodes_may_lie_among_the_edges_in_any_column_order(read, content):
    dataset = read(content)
    assert facts_of(dataset) == [("1", "IN", "2")]
    assert (dataset.names, dataset.types) == ({"1": "Ann", "2": "Up"}, {"1": ("Person",), "2": ("Film",)})


@pytest.mark.parametrize("header", [":ID,:START_ID,:END_ID,:TYPE", "_id,_start,_end,_type"])
def test_an_edge_that_lacks_an_end_is_no_node(read, header):
    with pytest.raises(InputError, match="line 4: the head is empty"):
        read(f"{header}\n1,,,\ne1,1,2,IN\ne2,,2,IN\n")


def test_edges_among_nodes_keep_a_mark_that_comes_before_their_ends(read):
    dataset = read(":ID,negated,:START_ID,:END_ID,:TYPE\n1,,,,\n,false,1,2,IN\n,true,2,1,IN\n")
    assert facts_of(dataset) == [("1", "IN", "2")]


@pytest.mark.parametrize("extension", ["ncol", "el", "wel", "edge", "elist"])
def test_an_edge_lists_other_extensions(read, extension):
    assert all_facts(read("a b 2\nb c 3\n", f"net.{extension}")) == {("a", "net", "b"), ("b", "net", "c")}


def test_an_empty_confidence_offers_the_setting_that_keeps_its_fact(read):
    content = "~id,~label,~from,~to,confidence:Double\n1,knows,a,b,\n2,knows,b,c,0.5\n"
    with pytest.raises(InputError, match="line 2: the confidence is empty") as error:
        read(content)
    dataset = read(content, **data_options([str(error.value).split('"')[-2]]))
    assert (all_facts(dataset), dataset.confidence) == ({("a", "knows", "b"), ("b", "knows", "c")}, None)

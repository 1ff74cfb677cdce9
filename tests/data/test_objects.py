"""networkx, PyG and dicts of splits, in and out."""

import networkx as nx
import pandas as pd
import pytest
import torch
from support import all_facts, facts_of, random_facts
from torch_geometric.data import Data, HeteroData
from torch_geometric.transforms import RandomLinkSplit

import kgbench
from kgbench.errors import InputError

WHOLE = {"valid": 0, "test": 0}


@pytest.mark.parametrize("way", ["to_splits", "to_networkx", "to_pyg", "to_hetero_data"])
@pytest.mark.parametrize("is_plain", [True, False])
def test_a_data_set_converts_and_reads_back(way, is_plain):
    frame = pd.DataFrame(random_facts(), columns=["head", "relation", "tail"])
    rows = [(f"e{i}", f"Name {i}", "AB"[i % 2], f"Text {i}") for i in range(40)]
    nodes = pd.DataFrame(rows, columns=["id", "name", "type", "description"])
    if is_plain:
        dataset = kgbench.dataset(frame)
    else:
        dataset = kgbench.dataset(frame.assign(confidence=(frame.index + 1) / 256), nodes=nodes, symmetric="r0")
    again = kgbench.dataset(getattr(dataset, way)())
    assert (again.sha256, again.nodes) == (dataset.sha256, dataset.nodes)


def test_a_networkx_graph_gives_its_attributes_keys_and_direction():
    karate = kgbench.dataset(nx.karate_club_graph(), relation="knows", **WHOLE)
    assert (len(karate.train), karate.num_entities, karate.relations, karate.symmetric.all()) == (
        78,
        34,
        ["knows"],
        True,
    )
    graph = nx.MultiDiGraph([((0, 1), 2, "near"), (2, 3.5, "owns")])
    graph.nodes[2].update(name="Bo", x=torch.ones(3))
    dataset = kgbench.dataset(graph, **WHOLE)
    assert (facts_of(dataset), dataset.names) == ([("(0, 1)", "near", "2"), ("2", "owns", "3.5")], {"2": "Bo"})


def test_pygs_indices_are_labelled_by_their_node_type():
    data = HeteroData()
    data["user", "rates", "film"].edge_index = torch.tensor([[0, 1], [0, 0]])
    dataset = kgbench.dataset(data, **WHOLE)
    assert facts_of(dataset) == [("user:0", "rates", "film:0"), ("user:1", "rates", "film:0")]
    assert dataset.types["film:0"] == ("film",)


def test_masks_of_nodes_do_not_split_the_edges():
    mask = torch.tensor([True, False, True])
    data = Data(edge_index=torch.tensor([[0, 1, 2], [1, 2, 0]]), num_nodes=3, train_mask=mask, test_mask=~mask)
    assert len(kgbench.dataset(data, **WHOLE).train) == 3


def test_a_random_link_split_keeps_its_splits_and_negatives():
    torch.manual_seed(0)
    edges = torch.tensor([(int(head[1:]), int(tail[1:])) for head, _, tail in random_facts()]).T
    splits = dict(zip(("train", "val", "test"), RandomLinkSplit()(Data(edge_index=edges, num_nodes=40)), strict=True))
    dataset = kgbench.dataset(splits)
    true = splits["test"].edge_label_index[:, splits["test"].edge_label == 1].T.tolist()
    assert set(facts_of(dataset, "test")) <= {(str(head), "linked_to", str(tail)) for head, tail in true}
    assert len(dataset.test) > 30 and len(dataset.false["test"]) > 30


def test_a_dict_of_splits_takes_triples_frames_and_files(tmp_path):
    (tmp_path / "x.csv").write_text("a,r,c\n")
    frame = pd.DataFrame({"head": ["c"], "relation": ["r"], "tail": ["a"]})
    dataset = kgbench.dataset({"test": tmp_path / "x.csv", "dev": frame, "train": [("a", "r", "b"), ("b", "r", "c")]})
    assert (len(all_facts(dataset)), facts_of(dataset, "test")) == (4, [("a", "r", "c")])


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"trian": [("a", "r", "b")]}, "Did you mean 'train'"),
        ({"test": [("a", "r", "b")]}, 'needs "train"'),
        (nx.Graph([(1, "1")]), "spelled alike"),
        (nx.Graph(), "is empty"),
        (Data(), "is empty"),
    ],
)
def test_a_bad_object_is_refused(data, message):
    with pytest.raises(InputError, match=message):
        kgbench.dataset(data)

import re

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import random_graph

from kgbench.data.sources import load_dataset, resolve
from kgbench.data.splitting import Rows, hold_out, may_have_twins, merge_duplicates, triple_keys
from kgbench.errors import InputError
from kgbench.graph.triples import Graph
from kgbench.graph.twins import twin_groups

triples = st.lists(st.tuples(st.integers(0, 7), st.integers(0, 2), st.integers(0, 7)), min_size=40, max_size=120)


def as_tuples(array):
    return [tuple(row) for row in array.tolist()]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(triples, st.randoms(use_true_random=False))
def test_merging_averages_each_fact_whatever_the_order(rows, random):
    rated = [(row, random.randint(0, 1000) / 1000) for row in rows]
    results = []
    for _ in range(2):
        random.shuffle(rated)
        results.append(merge_duplicates(Rows(np.array([r for r, _ in rated]), np.float32([c for _, c in rated]))))
    facts = sorted(set(rows))
    assert as_tuples(results[0].triples) == facts
    assert results[0].confidence == pytest.approx([np.mean([c for r, c in rated if r == f]) for f in facts], abs=1e-6)
    assert results[0].confidence.tobytes() == results[1].confidence.tobytes()


@settings(max_examples=60, derandomize=True, deadline=None)
@given(triples.filter(lambda rows: len(set(rows)) > 15), st.integers(0, 2**32))
def test_a_split_partitions_the_facts_and_keeps_every_label_in_train(rows, seed):
    parts = hold_out(merge_duplicates(Rows(np.array(rows))), {"valid": 0.1, "test": 0.15}, seed)
    train, valid, test = (as_tuples(parts[split].triples) for split in ("train", "valid", "test"))
    assert sorted(train + valid + test) == sorted(set(rows))
    assert (len(valid), len(test)) == (round(0.1 * len(set(rows))), round(0.15 * len(set(rows))))
    assert {e for h, _, t in rows for e in (h, t)} == {e for h, _, t in train for e in (h, t)}
    assert {r for _, r, _ in rows} == {r for _, r, _ in train}


def test_the_split_follows_the_seed_and_not_the_row_order():
    frame = pd.DataFrame([(f"e{i % 13}", f"r{i % 3}", f"e{i % 17}") for i in range(200)], columns=["h", "r", "t"])
    reordered = pd.concat([frame, frame[:50]]).sample(frac=1, random_state=0)
    assert resolve(frame).sha256 == resolve(reordered).sha256 != resolve(frame, seed=1).sha256
    assert np.array_equal(resolve(frame).test, resolve(frame, valid=0.2).test)


def test_a_sparse_graph_gets_counts_and_a_remedy_that_works():
    facts = [(f"a{i}", "r", f"b{i}") for i in range(200)] + [
        (f"x{i}", "r", f"x{j}") for i in range(4) for j in range(4)
    ]
    frame = pd.DataFrame(facts, columns=["head", "relation", "tail"])
    with pytest.raises(InputError, match="216 facts, 404 entities and 1 relations; 44 facts must be held out") as error:
        load_dataset(frame=frame)
    shares = {key: float(share) for key, share in re.findall(r"data\.(valid|test)=(0\.\d+)", str(error.value))}
    assert len(load_dataset(frame=frame, **shares).test) >= 5


def test_keys_that_would_overflow_are_refused():
    with pytest.raises(InputError, match="too many to index"):
        triple_keys(np.zeros((1, 3), np.int64), 10**8, 1000)


@given(st.integers(0, 2), st.booleans(), st.integers(0, 2**32))
def test_twins_are_those_of_the_plain_definition_and_stay_together(other, turned, seed):
    rows = as_tuples(random_graph(9, 3, 90, seed).triples)
    rows = [(h, r, t) for h, r, t in rows if r != other or seed % 3 or r == 0]  # so that some relations are doubles
    rows = sorted({*rows, *((t, other, h) if turned else (h, other, t) for h, r, t in rows if r == 0)})
    facts = [[(h, t) for h, r, t in rows if r == relation] for relation in range(3)]
    linked = nx.empty_graph(rows)
    for first, second in np.ndindex(3, 3):
        reverse = [((h, first, t), (t, second, h)) for h, t in facts[first] if (t, h) in facts[second]]
        double = [((h, first, t), (h, second, t)) for h, t in facts[first] if (h, t) in facts[second]]
        sizes = [sum(h != t for h, t in facts[relation]) for relation in (first, second)]  # a loop proves nothing
        for links, size in ((reverse, sizes[0]), (double, max(sizes))):
            linked.add_edges_from(links if sum(h != t for (h, _, t), _ in links) >= max(3, 0.85 * size) else [])
    groups = twin_groups(Graph(np.array(rows), 9, 3), np.zeros(len(rows), bool))
    numbers = range(len(rows)) if groups is None else groups
    expected = list(nx.connected_components(linked))
    assert all(len({numbers[rows.index(row)] for row in twins}) == 1 for twins in expected)
    assert len(set(numbers)) == len(expected)
    parts = hold_out(Rows(np.array(rows)), {"valid": 0.1, "test": 0.1}, seed, groups)
    assert all(any(twins <= set(as_tuples(part.triples)) for part in parts.values()) for twins in expected)


def test_a_graph_without_twins_keeps_its_released_split():
    frame = pd.DataFrame([(f"e{i % 13}", f"r{i % 3}", f"e{i % 17}") for i in range(200)], columns=["h", "r", "t"])
    assert resolve(frame).sha256.startswith("102f5950d431")


def test_twins_are_ruled_out_only_where_there_are_none():
    generator, outcomes = np.random.default_rng(0), set()
    for _ in range(200):
        facts = generator.integers(0, [30, 2, 30], (20, 3))
        copies = facts[generator.random(20) < generator.uniform(0.5, 1), :: generator.choice([1, -1])]
        copies[:, 1] += generator.choice([0, 2])
        rows = np.unique(np.concatenate([facts, copies]), axis=0)
        has_twins = twin_groups(Graph(rows, 30, 4), np.zeros(len(rows), bool)) is not None
        outcomes.add((may_have_twins(rows, 30, 4), has_twins))
    assert (False, True) not in outcomes
    assert {(True, True), (False, False)} <= outcomes

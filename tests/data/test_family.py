from collections import defaultdict

import numpy as np
import pytest

from kgbench.data.sources import load_dataset


def pairs_by_relation(dataset):
    pairs = defaultdict(set)
    for h, r, t in dataset.all_triples():
        pairs[dataset.relations[r]].add((dataset.entities[h], dataset.entities[t]))
    return pairs


def compose(first, second):
    onward = defaultdict(list)
    for b, c in second:
        onward[b].append(c)
    return {(a, c) for a, b in first for c in onward[b]}


def test_without_noise_the_rules_hold_exactly():
    graph = pairs_by_relation(load_dataset(noise=0, size=3000))
    parent, child, sibling, married = (graph[r] for r in ("parent_of", "child_of", "sibling_of", "married_to"))
    assert child == {(b, a) for a, b in parent}
    assert sibling == {(a, b) for a, b in compose(child, parent) if a != b}
    assert married == {(a, b) for a, b in compose(parent, child) if a != b}
    assert graph["grandparent_of"] == compose(parent, parent)
    assert graph["cousin_of"] == compose(compose(child, sibling), parent)
    assert graph["uncle_of"] | graph["aunt_of"] == compose(sibling | compose(married, sibling), parent)
    assert not {a for a, _ in graph["uncle_of"]} & {a for a, _ in graph["aunt_of"]}
    assert compose(married, graph["lives_in"]) <= graph["lives_in"]
    assert compose(child, graph["lives_in"]) <= graph["born_in"]


@pytest.mark.parametrize("size", [700, 8000, 100_000])
def test_size_is_about_the_number_of_facts_and_labels_are_sorted(size):
    dataset = load_dataset(size=size)
    assert len(dataset.all_triples()) == pytest.approx(size, rel=0.1)
    assert dataset.entities == sorted(set(dataset.entities))
    assert len(np.unique(dataset.train[:, ::2])) == dataset.num_entities


def test_the_seed_decides_the_graph():
    assert load_dataset(seed=3).sha256 == load_dataset(seed=3).sha256 != load_dataset(seed=4).sha256


def test_false_facts_have_low_confidence():
    dataset = load_dataset(confidence=True, noise=0.1)
    assert np.array_equal(dataset.train, load_dataset(noise=0.1).train)
    surnames = np.array([label.partition("_")[2] for label in dataset.entities])
    head, tail = surnames[dataset.train[:, 0]], surnames[dataset.train[:, 2]]
    across_clans = (head != tail) & (tail != "")  # kinship never crosses clans, so these are noise
    confidence = dataset.confidence["train"]
    assert 0.05 < across_clans.mean() < 0.1
    assert confidence[across_clans].mean() < 0.3 < 0.7 < confidence[~across_clans].mean()
    assert 0 < confidence.min() <= confidence.max() <= 1


def test_the_inductive_graph_has_other_entities_and_the_same_relations():
    dataset = load_dataset(inductive=True)
    assert not set(dataset.entities) & set(dataset.inductive.entities)
    assert dataset.inductive.relations == dataset.relations
    assert dataset.inductive.seen_rows("test").all()
    assert np.array_equal(dataset.train, load_dataset().train)

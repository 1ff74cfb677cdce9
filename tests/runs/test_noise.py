"""Pure noise scores at chance, however it is supplied. Anything more is a leak."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from support import as_csv, facts_of, random_facts, seeds, train

from kgbench.data.sources import load_dataset
from kgbench.evaluation.classification import roc_auc
from kgbench.models.recipes import choose_recipe

ENTITIES = 80
# It learns its training facts by heart within these epochs.
MEMORISER = "model=complex", "model.width=64", "model.n3=0", "trainer.max_epochs=12", "model.stages.train.lr=0.5"


def one_file(folder, rows, header="head,relation,tail", **options):
    (folder / "facts.csv").write_text(as_csv(rows, header))
    return {"path": folder / "facts.csv", **options}


def files(folder, **splits):
    for name, rows in splits.items():
        (folder / f"{name}.csv").write_text(as_csv(rows))
    return {"path": folder}


def column(facts, *parts):
    return [(*fact, parts[row % len(parts)]) for row, fact in enumerate(facts)]


WAYS = {
    "a file": one_file,
    "every row twice": lambda to, facts: one_file(to, facts * 2),
    "with mirrors": lambda to, facts: one_file(to, [*facts, *(fact[::-1] for fact in facts)]),
    "with most mirrors": lambda to, facts: one_file(to, [*facts, *(fact[::-1] for fact in facts[100:])]),
    "with inverses": lambda to, facts: one_file(to, [*facts, *((t, f"{r} of", h) for h, r, t in facts)]),
    "with inverses under two names": lambda to, facts: one_file(
        to, [*facts, *((t, f"by {row % 2}", h) for row, (h, _, t) in enumerate(facts))]
    ),
    "with doubles": lambda to, facts: one_file(to, [*facts, *((h, r.upper(), t) for h, r, t in facts)]),
    "undirected, some both ways": lambda to, facts: one_file(
        to, [*facts, *(fact[::-1] for fact in facts[:300])], symmetric="all"
    ),
    "with false rows": lambda to, facts: one_file(to, column(facts, 1, 1, 1, 0), None),
    "a split column": lambda to, facts: one_file(to, column(facts, *["train"] * 4, "test"), "h,r,t,split"),
    "a folder": lambda to, facts: files(to, train=facts[300:], valid=facts[200:300], test=facts[:200]),
    "a folder without valid": lambda to, facts: files(to, train=facts[200:], test=facts[:200]),
    "a test that train has too": lambda to, facts: files(to, train=facts, test=facts[:200]),
    "a test that valid has too": lambda to, facts: files(to, train=facts[200:], valid=facts[:200], test=facts[:200]),
}


def auc(run, true, false):
    return roc_auc(run.score([*true, *false]), np.arange(len(true) + len(false)) < len(true))


@pytest.mark.parametrize("way", WAYS)
@settings(max_examples=2, phases=[Phase.generate])  # a smaller seed would say no more
@given(seed=seeds)
def test_noise_scores_at_chance(way, seed):
    noise = random_facts(ENTITIES, 2, 1500, seed)
    facts, unseen = noise[:1200], noise[1200:]
    with tempfile.TemporaryDirectory() as folder:
        options = WAYS[way](Path(folder), facts)
        refit = [
            line for line in choose_recipe(load_dataset(**options), {}, True).overrides if line.startswith("refit=")
        ]
        run = train(Path(folder, "run"), *MEMORISER, *refit, *(f"data.{key}={value}" for key, value in options.items()))
    assert auc(run, facts_of_labels(run, "train"), unseen) > 0.75  # so a leak would show
    assert run.results["test/mrr"] < 1.7 * np.mean(1 / np.arange(1, ENTITIES - 8))
    assert run.results.get("test/classification/auc_roc", run.results["test/classification/accuracy"]) < 0.68
    if "test" in run.dataset.reserved:
        assert auc(run, facts_of_labels(run, "test"), unseen) == pytest.approx(0.5, abs=0.09)


@pytest.mark.parametrize("way", ["with mirrors", "with doubles", "a folder"])
def test_the_hybrid_finds_nothing_in_noise(way, tmp_path):
    options = WAYS[way](tmp_path, random_facts(ENTITIES, 2, 1200))
    memoriser = "model=hybrid", *MEMORISER[1:], "reranker.effort=0.1", "refit=false"
    results = train(tmp_path / "run", *memoriser, *(f"data.{key}={value}" for key, value in options.items())).results
    # Three in ten of the false triples join a pair that has a fact, which alone allows an accuracy of 0.65.
    assert results["stages"] == "train rerank" and results["test/classification/accuracy"] < 0.68
    chance = np.mean(1 / np.arange(1, ENTITIES - 25))  # no pair has two facts, which rules out the neighbours
    assert max(results["valid/mrr"], results["test/mrr"]) < 1.6 * chance


def facts_of_labels(run, split):
    return [fact[:3] for fact in facts_of(run.dataset, split)]


def test_a_refit_learns_the_users_test_only_when_asked(tmp_path):
    noise = random_facts(ENTITIES, 2, 1500)
    frame = pd.DataFrame(column(noise[:1200], *["train"] * 4, "test"), columns=["head", "relation", "tail", "split"])
    asked, spared = (train(tmp_path / refit, *MEMORISER, f"refit={refit}", data=frame) for refit in ("true", "auto"))
    assert auc(asked, facts_of(asked.dataset, "test"), noise[1200:]) > 0.75
    assert auc(spared, facts_of(spared.dataset, "valid"), noise[1200:]) > 0.75  # which was held out from its train
    assert auc(spared, facts_of(spared.dataset, "test"), noise[1200:]) < 0.6


def test_a_second_graphs_own_test_is_never_observed(tmp_path):
    noise = random_facts(30, 2, 200)
    (second := tmp_path / "second").mkdir()
    files(second, train=noise[:150], test=noise[150:])
    one_file(tmp_path, random_facts(30, 2, 200, seed=1))
    data = f"data.path={tmp_path / 'facts.csv'}", f"data.test_graph={second}"
    run = train(tmp_path / "run", *data, "reranker.effort=0.02")
    expected = run.score(noise[150:], graph=second / "train.csv")
    assert run.results["refit"]
    assert run.tested.score(noise[150:]).tolist() == run.score(noise[150:], graph=second).tolist() == expected.tolist()

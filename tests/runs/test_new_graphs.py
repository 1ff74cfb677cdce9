"""Training on one graph, then testing and predicting on another."""

import json

import pandas as pd
import pytest
from support import cli, metrics_of, train

import kgbench

FAMILY = kgbench.dataset("family", size=1500, inductive=True)


def frame(dataset, triples, rename=""):
    rows = [(rename + dataset.entities[h], dataset.relations[r], rename + dataset.entities[t]) for h, r, t in triples]
    return pd.DataFrame(rows, columns=["head", "relation", "tail"])


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return train(tmp_path_factory.mktemp("snri"), "model=snri")


def test_sampled_results_never_take_the_keys_of_full_ranking_which_comes_on_request(run):
    assert {"test/sampled/mrr", "test/auc_pr", "baseline/sampled/hits@10"} <= set(run.results)
    assert not {"test/mrr", "baseline/mrr"} & set(run.results)
    assert run.results["test/sampled/queries"] == 2 * len(FAMILY.inductive.test)
    full = json.loads(cli("evaluate", run.path, "--full", "--json").out)
    assert full["test/pessimistic/mrr"] <= full["test/mrr"] <= full["test/optimistic/mrr"]
    assert metrics_of(run.results).items() <= full.items()
    assert "connectivity baseline" in cli("evaluate", run.path).out


def test_the_shares_of_negatives_are_logged(run, tmp_path):
    shares = pd.read_csv(run.path / "metrics.csv")[[f"negatives/{name}" for name in ("fallback", "empty", "held_out")]]
    assert ((shares >= 0) & (shares < 1)).all(axis=None)
    apart = pd.DataFrame([(f"a{i}", "r", f"b{i}") for i in range(200)], columns=["head", "relation", "tail"])
    results = train(tmp_path, "model=snri", "data.valid=0", "data.test=0", data=apart).results
    assert results["negatives/fallback"] > 0  # a pool holds the other end alone
    assert results["negatives/empty"] == pytest.approx(1, abs=0.02)


def test_a_new_graph_is_scored_by_its_structure_alone(run, tmp_path):
    second = FAMILY.inductive
    frame(second, second.train, "new ").iloc[::-1].to_csv(file := tmp_path / "new.csv", index=False)
    expected = run.score(frame(second, second.test))  # labels of the second graph find it
    assert run.score(frame(second, second.test, "new "), graph=file) == pytest.approx(expected, abs=1e-5)
    head, relation, _ = frame(second, second.test, "new ").iloc[0]
    answers = json.loads(
        cli("predict", run.path, "--graph", file, "--head", head, "--relation", relation, "--json").out
    )
    assert [answer["tail"][:4] for answer in answers] == ["new "] * 10
    assert not run.predict(top=5, graph=file).known.any()


def test_what_cannot_be_done_on_a_new_graph_is_refused(run, family_run, tmp_path):
    (file := tmp_path / "new.csv").write_text("head,relation,tail\na,parnt_of,b\n")
    for folder, message in ((family_run.path, "cannot predict on another graph"), (run.path, "relation 'parnt_of'")):
        outcome = cli("predict", folder, "--graph", file)
        assert (outcome.status, message in outcome.err) == (2, True)


def test_a_pair_of_your_own_files(tmp_path):
    for name, dataset in {"old": FAMILY, "new": FAMILY.inductive}.items():
        frame(dataset, dataset.all_triples()).to_csv(tmp_path / f"{name}.csv", index=False)
    files = f"data.path={tmp_path / 'old.csv'}", f"data.test_graph={tmp_path / 'new.csv'}"
    results = train(tmp_path / "run", "model=grail", *files, "refit=true").results
    assert results["test/graph"] == "new"
    assert results["test/sampled/mrr"] > results["baseline/sampled/mrr"]


@pytest.mark.parametrize("sampler", ["uniform", "similarity", "nscaching"])
def test_what_a_sampler_draws_is_shown_by_label(run, sampler):
    fact = tuple(frame(FAMILY, FAMILY.train).iloc[0])
    drawn = run.negatives(fact, f"negatives={sampler}", "negatives.n=4", replace="head")
    assert drawn[["relation", "tail"]].to_numpy().tolist() == [list(fact[1:])] * 4
    assert fact[0] not in set(drawn["head"])


def test_labels_of_the_second_graph_work_everywhere(run, tmp_path):
    facts = frame(FAMILY.inductive, FAMILY.inductive.test[:3])
    facts.to_csv(file := tmp_path / "facts.csv", index=False)
    assert run.predict_file(file).score.to_numpy() == pytest.approx(run.score(facts))
    assert set(run.negatives(facts.iloc[0], "negatives=nscaching")["tail"]) <= set(FAMILY.inductive.entities)
    new = run.tested.predict(top=10)
    assert (len(new), new.known.any(), new.attrs["on_training_graph"]) == (10, False, True)

"""The hybrid as users meet it: its answers, reasons and probabilities."""

import json
import shutil
from dataclasses import replace
from functools import partial
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from support import assert_stored_arrays_answer_alike, cli, facts_of, modules_after, train, triples_of

import kgbench
from kgbench import registry
from kgbench.inference.explanations import as_verb
from kgbench.runs import runner
from kgbench.runs.array_file import read_arrays
from kgbench.runs.folder import ANSWERING

COLUMNS = ["head", "relation", "tail"]
EFFORT = "reranker.effort=0.1"


def company(people=360, seed=0, prefix=""):
    """Nine in ten work where their team is based. Colleagues are so both ways; hobbies are noise."""
    random, facts = np.random.default_rng(seed), []
    teams = random.integers(people // 6, size=people)
    facts += [(f"Team {team}", "based_in", f"City {team % 12}") for team in range(people // 6)]
    for person, team in enumerate(teams):
        city = team % 12 if random.random() < 0.9 else random.integers(12)
        facts += [(f"P{person}", "member_of", f"Team {team}"), (f"P{person}", "works_in", f"City {city}")]
        facts += [(f"P{person}", "likes", f"Hobby {hobby}") for hobby in random.choice(20, 2, replace=False)]
        if person % 2:
            facts += [(f"P{person}", "partner_of", f"P{person - 1}"), (f"P{person - 1}", "partner_of", f"P{person}")]
    return pd.DataFrame([(prefix + h, r, prefix + t) for h, r, t in facts], columns=COLUMNS)


@pytest.fixture(scope="module")
def hidden():
    """A sixth of the facts, with twins together, and five mirrors alone."""
    facts = company()
    is_hidden = (np.random.default_rng(1).random(len(facts)) < 1 / 6) & (facts["relation"] != "partner_of")
    is_hidden[facts.index[facts["relation"] == "partner_of"][:50:10]] = True
    return facts[~is_hidden], facts[is_hidden]


@pytest.fixture(scope="module")
def run(hidden, tmp_path_factory):
    return train(tmp_path_factory.mktemp("hybrid") / "run", EFFORT, data=hidden[0], plots=True)


@pytest.fixture(scope="module")
def rules(tmp_path_factory):
    return train(tmp_path_factory.mktemp("rules") / "run", "model=rules", EFFORT, data=company())


def test_it_is_the_default_beats_its_embeddings_and_says_what_validation_taught_it(run):
    results = run.results
    assert (results["model"], results["stages"], results["refit"]) == ("hybrid", "train rerank", True)
    assert results["test/mrr"] > results["stage/train/test/mrr"] + 0.02 and results["valid/cross_validated"]
    assert (run.path / "plots" / "reliability-valid.png").stat().st_size > 5000


def test_test_facts_change_no_score(tmp_path, monkeypatch):
    original, scores = kgbench.dataset("family", size=700), []
    for number, dataset in enumerate((original, replace(original, test=original.test[:30, ::-1].copy()))):
        monkeypatch.setattr(runner, "load_dataset", lambda dataset=dataset, **_: dataset)
        network = train(tmp_path / str(number), "model=hybrid", "test=false", "trainer.max_epochs=2").network
        scores.append(network.predictor(0).score_all(original.test, 2))
    assert np.array_equal(*scores)


def test_a_missing_mirror_ranks_first_with_a_high_probability(run, hidden):
    for head, relation, tail in triples_of(hidden[1].query("relation == 'partner_of'")):
        for best in (run.predict(head, relation, top=1), run.predict(None, relation, tail, top=1)):
            assert triples_of(best) == [(head, relation, tail)] and best["probability"][0] > 0.85


def test_a_fact_has_one_probability_however_it_is_asked_and_they_add_up_to_the_true_ones(run, hidden):
    new, lacking = run.predict(top=400), set(triples_of(hidden[1]))
    is_true = np.array([triple in lacking for triple in triples_of(new)])
    assert new["probability"].sum() == pytest.approx(is_true.sum(), rel=0.35)
    assert is_true[:50].mean() > 0.6 > 4 * is_true[200:].mean()
    fresh = kgbench.load(run.path)
    assert fresh.probability(new) == pytest.approx(new["probability"], abs=1e-3)
    for row in new[::80].itertuples():
        fact = row.head, row.relation, row.tail
        for query in (fact, (*fact[:2], None), (None, *fact[1:]), (row.head, None, row.tail)):
            table = fresh.predict(*query, top=None)
            assert table["probability"][triples_of(table).index(fact)] == pytest.approx(row.probability, abs=1e-3)
    assert run.probability(hidden[0][:3]).tolist() == [1, 1, 1]


def test_a_complete_graph_gets_low_probabilities(tmp_path):
    facts = pd.DataFrame([(a, "same", b) for a in range(150) for b in range(a) if a % 15 == b % 15], columns=COLUMNS)
    assert train(tmp_path, EFFORT, data=facts).predict(top=100)["probability"].mean() < 0.1


def test_reasons_cite_supplied_facts_whose_removal_lowers_the_score(rules):
    other, drops = company(120, seed=2, prefix="new "), []
    for fact in triples_of(other.query("relation == 'works_in'"))[:12]:
        known = [each for each in triples_of(other) if each != fact]
        (best,) = rules.predict(*fact[:2], top=1, graph=pd.DataFrame(known, columns=COLUMNS), explain=True).itertuples()
        cited = {each for reason in best.reasons for each in reason["facts"]}
        assert cited and cited <= set(known) and "such case" in best.reasons[0]["text"]
        without = pd.DataFrame([each for each in known if each not in cited], columns=COLUMNS)
        drops.append(best.score - rules.score([(*fact[:2], best.tail)], graph=without)[0])
    assert min(drops) > 0 and np.median(drops) > 0.5


def test_the_hybrid_answers_on_another_graph_by_its_rules(run):
    other = company(120, seed=2, prefix="new ")
    asked = other.query("relation == 'works_in'")[::6]
    there = run.on_graph(other.drop(asked.index))
    found = [there.predict(head, relation, top=1).iloc[0] for head, relation, _ in triples_of(asked)]
    assert np.mean([best["tail"] for best in found] == asked["tail"]) > 0.7
    assert np.mean([best["probability"] for best in found]) > 3 * there.predict(top=300)["probability"].median()


def test_the_commands_show_and_write_reasons_and_rules_without_torch(run, tmp_path):
    words = "predict", run.path, "--head", "P9", "--relation", "likes", "--top", 3, "--explain"
    listed = json.loads(cli(*words, "--json").out)
    assert listed[0]["reasons"][0]["text"][:30] in cli(*words).out
    for name, read in {
        "a.csv": pd.read_csv,
        "a.xlsx": partial(pd.read_excel, engine="openpyxl"),
        "a.parquet": pd.read_parquet,
    }.items():
        cli(*words, "--out", tmp_path / name)
        assert listed[0]["reasons"][0]["text"] in str(read(tmp_path / name)["reasons"][0])
    cli("export", run.path, "--out", tmp_path / "out")
    table = pd.read_csv(tmp_path / "out" / "rules.csv").set_index(["then", "if", "given"])
    assert 0.8 < table["confidence"]["X works in Y", "X is member of A and A is based in Y", "X"] < 0.97
    modules = modules_after([*words, "--explain"], ["similar", run.path, "P9"])
    assert "lightgbm" in modules and "torch" not in modules


def test_the_stored_arrays_give_the_same_answers_probabilities_and_reasons(run, rules):
    for each in (run, rules):
        assert_stored_arrays_answer_alike(each, ("P9", "works_in", "City 3"), explain=True)


@pytest.mark.parametrize(("name", "place"), [("adjacency", 2), ("adjacency", 3), ("adjacency", 4), ("roles", 6)])
def test_a_stored_index_that_points_outside_the_graph_is_refused(rules, name, place):
    stored = read_arrays(rules.path / ANSWERING)["network"]
    stored[name][place][1] = -1
    with pytest.raises(ValueError, match="do not fit"):
        registry.build("array_network", stored, rules.dataset.graph)


def test_a_finished_last_stage_is_not_fitted_again(rules, tmp_path, capsys):
    shutil.copytree(rules.path, tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("results.json"))
    capsys.readouterr()
    assert train(tmp_path, "model=rules", EFFORT, data=company()).results["test/mrr"] == rules.results["test/mrr"]
    assert "path rules" not in capsys.readouterr().err


TOPICS = {
    "Zoo": "lion tiger zebra giraffe elephant monkey wolf bear fox deer rabbit horse camel otter badger leopard",
    "Band": "violin cello flute trumpet piano guitar drum harp oboe clarinet banjo tuba trombone viola organ saxophone",
    "Orchard": "apple pear plum peach cherry mango banana lemon lime grape melon apricot papaya kiwi fig pineapple",
    "Garage": "car truck bus van tractor motorcycle scooter bicycle jeep taxi lorry sedan limousine moped tram wagon",
}


@pytest.mark.parametrize("told_by", ["type", "description", "sentences"])
@pytest.mark.slow
def test_what_only_the_nodes_tell_is_learned(told_by, tmp_path):
    things = [(word, topic) for topic, words in TOPICS.items() for word in words.split()]
    things = [(f"{word}{copy}", word, topic) for word, topic in things for copy in range(6)]
    facts = [(label, "kept_in", topic) for label, _, topic in things]
    facts += [(label, "on", f"shelf {row * 7 % 11}") for row, (label, *_) in enumerate(things)]
    nodes = pd.DataFrame(
        [(label, word) for label, word, _ in things], columns=["id", "type" if told_by == "type" else "description"]
    )
    options = []
    if told_by == "sentences":  # no two things share a word
        pytest.importorskip("sentence_transformers")
        nodes, options = nodes[::6], ["reranker.text=sentences"]
        facts = [fact for fact in facts if fact[0].endswith("0")] + [(label, "by", "wall") for label in nodes["id"]]
    nodes.to_csv(tmp_path / "nodes.csv", index=False)
    data, given = pd.DataFrame(facts, columns=COLUMNS), f"data.nodes={tmp_path / 'nodes.csv'}"
    asked = data.query("relation == 'kept_in'")[::5]
    run = train(tmp_path / "run", "model=rules", "refit=true", EFFORT, given, *options, data=data.drop(asked.index))
    best = pd.concat([run.predict(head, "kept_in", top=1, explain=True) for head in asked["head"]])
    assert np.mean(best["tail"].to_numpy() == asked["tail"]) > 0.75  # a quarter by chance
    words = {"type": "is of type", "description": "described as", "sentences": "the text of"}[told_by]
    assert words in str(best["reasons"].tolist())
    nodes[1:].to_csv(tmp_path / "nodes.csv", index=False)
    with pytest.raises(kgbench.InputError, match="types or text differ"):
        train(tmp_path / "run", "model=rules", "refit=true", EFFORT, given, *options, data=data.drop(asked.index))


@pytest.mark.parametrize("model", ["korder", "dskg", "calibrated", "nbfnet"])
@pytest.mark.slow
def test_rerank_follows_any_model_that_ranks_entities(model, tmp_path):
    run = train(tmp_path, f"model={model}", "rerank=true", "data.size=700", "trainer.max_epochs=1")
    before = run.results["stages"].split()[-2]
    gain = run.results["test/mrr"] - run.results[f"stage/{before}/test/mrr"]
    assert gain >= 0 if model == "nbfnet" else gain > 0  # it reads paths already, so the trees may be left out
    table = run.predict(*facts_of(run.dataset, "valid")[0][:2], explain=True)
    assert table["reasons"].map(len).all() and ("confidence" in table) == (model == "calibrated")


def test_a_model_that_names_relations_is_not_reranked():
    assert "negatives=uniform" in cli("model=rgcn", "rerank=true").err


def test_relations_read_as_words():
    labels = "works_at", "memberOf", "LOCATED_IN", "_hypernym", "CtD", "P31"
    assert list(map(as_verb, labels)) == ["works at", "is member of", "is located in", "hypernym", "CtD", "P31"]


def test_an_update_lets_rules_and_trees_read_new_facts_and_entities(run, rules, tmp_path):
    new = [(f"N{team}", "member_of", f"Team {team}") for team in range(8)]
    for old in (run, rules):
        updated = old.update(new, out=tmp_path / old.results["model"])
        assert updated.network.gives_probabilities and len(updated.similar("N0")) == 10
        answers = [updated.predict(head, "works_in", top=1, explain=True).iloc[0] for head, _, _ in new]
        assert sum(each["tail"] == f"City {team}" for team, each in enumerate(answers)) >= 7
        assert any(new[0] in reason["facts"] for reason in answers[0]["reasons"])
    pd.DataFrame(new, columns=COLUMNS).to_csv(file := tmp_path / "new.csv", index=False)
    assert "kgbench update" in cli("predict", run.path, "--graph", file, "--head", "N0", "--relation", "works_in").err


def test_check_finds_planted_errors_with_the_likelier_value(tmp_path):
    facts, random = company(240), np.random.default_rng(3)
    rows = random.choice(facts.index[facts["relation"] == "member_of"], 12, replace=False)
    rows = [*rows, *facts.index[facts["relation"] == "based_in"][:3]]
    true_tails = dict(zip(facts["head"][rows], facts["tail"][rows], strict=True))
    kinds = {"Team": 40, "City": 12}
    wrong = (f"{kind} {(int(number) + 5) % kinds[kind]}" for kind, number in map(str.split, facts["tail"][rows]))
    facts.loc[rows, "tail"] = list(wrong)
    run = train(tmp_path / "run", "model=rules", EFFORT, data=facts)
    table, errors = run.check(top=None), triples_of(facts.loc[rows])
    assert sorted(triples_of(table)) == sorted(triples_of(facts)) and table["probability"].is_monotonic_increasing
    planted = table[[fact in errors for fact in triples_of(table)]]
    assert np.mean(planted.index < 120) > 0.5  # of 1,240, among which 22 people also work away from their team
    cities = planted.query("relation == 'based_in'")
    assert (cities["likelier_tail"] == cities["head"].map(true_tails)).sum() >= 2
    for row in cities.dropna().itertuples():
        cited = {fact for reason in row.reasons for fact in reason["facts"]}
        assert cited and cited <= set(triples_of(facts)) - {(row.head, row.relation, row.tail)}
    assert 1 - planted["probability"].median() > 10 * (1 - table["probability"].median())
    replaced = cities.dropna().iloc[0]
    run.review.decide((replaced["head"], "based_in", replaced["likelier_tail"]), "rejected")
    table = run.check(top=None)
    assert pd.isna(table["likelier_tail"][replaced.name]) and "likelier" not in str(table["reasons"][replaced.name])
    with mock.patch.object(kgbench, "load", return_value=run):  # which has done the work already
        assert triples_of(pd.DataFrame(json.loads(cli("check", run.path, "--top", 60, "--json").out))) == triples_of(
            table[:60]
        )
        assert table["reasons"][0][0]["text"][:30] in cli("check", run.path).out
        assert cli("check", run.path, "--top", 60, "--out", tmp_path / "doubts.xlsx").status == 0


def test_check_names_the_models_that_can(family_run):
    assert "rerank=true" in cli("check", family_run.path).err


def test_a_target_is_what_is_held_out_scored_and_suggested(tmp_path):
    facts = company(240)
    run = train(tmp_path, EFFORT, "target=Works_In", data=facts)
    dataset, results = run.dataset, run.results
    assert [[fact[1] for fact in facts_of(dataset, split)] for split in ("valid", "test")] == [["works_in"] * 24] * 2
    assert results["target"] == ["works_in"] and results["test/mrr"] > 2 * results["baseline/mrr"]
    assert "test/untested_relation_names" not in results and 0.02 < results["test/mrr_margin"] < 0.2
    assert set(run.predict(top=50)["relation"]) == set(run.check()["relation"]) == {"works_in"}
    other = run.predict("P3", "likes")
    assert len(other) == 10 and other["probability"].isna().all()
    assert "no target" in cli("predict", run.path, "--head", "P3", "--relation", "likes", "--json").err
    assert "aimed at" in cli("predict", run.path, "--relation", "likes").err


def test_a_target_of_a_few_facts_lists_new_ones_by_score(tmp_path):
    table = train(tmp_path, "model=rules", "reranker.effort=0.02", "target=based_in", data=company(120)).predict()
    assert len(table) == 10 and table["probability"].isna().all() and table["score"].is_monotonic_decreasing


def test_the_embeddings_join_the_mix_with_their_own_scores(run):
    predictor = run.network.predictor(0)
    query = np.array([0]), np.array([2])
    described, _ = predictor.describer.describe(*query)
    scores = predictor.describer.embeddings.scores(*query)[0, described.answers]
    assert predictor.scorer.sources(described)[:, 2] == pytest.approx(scores - scores.max(), abs=1e-5)

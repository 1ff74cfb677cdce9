"""From a user's file to ranked new facts, in every output."""

import json
import pickle
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.optimize import minimize
from scipy.special import expit
from support import as_set, cli, metrics_of, same_weights, train, triples_of

import kgbench
from kgbench.data.dataset import Dataset
from kgbench.evaluation.calibration import calibrate
from kgbench.graph.triples import TAIL
from kgbench.inference.answers import top_answers
from kgbench.inference.candidates import Pattern
from kgbench.inference.eligibility import Eligibility
from kgbench.inference.labels import Labels, Vocabulary
from kgbench.inference.suggestions import Suggester
from kgbench.terminal import printable

ODD = ["=1+1", "[bold]", "<b>", "$x$", "007", "NA", '5" disk', "北京", ":smile:", "-3", "a\x1b[31mb"]
SLOTS = ["head", "relation", "tail"]


@pytest.fixture(scope="module")
def facts():
    family = kgbench.dataset("family", size=2500)
    table = Labels(family).table(family.all_triples())
    return table.replace(dict(zip(table["head"].value_counts().index, ODD, strict=False)))


@pytest.fixture(scope="module")
def own(facts, tmp_path_factory):
    folder = tmp_path_factory.mktemp("own")
    facts.to_csv(folder / "Mes données.csv", index=False, sep=";")
    return train(folder / "run", f"data.path={folder / 'Mes données.csv'}", "model=transe", "trainer.max_epochs=15")


def test_a_dataframe_trains_the_same_run_as_its_file(own, facts, tmp_path):
    run = train(tmp_path, "model=transe", "trainer.max_epochs=15", data=facts.sample(frac=1, random_state=0))
    assert same_weights(run.network, own.network)


def test_no_supplied_fact_of_any_split_comes_back_as_new(own, facts):
    supplied = set(triples_of(facts))
    for head, relation, tail in triples_of(own.labels.table(own.dataset.test[:10])):
        for query in (
            {"head": head, "relation": relation},
            {"relation": relation, "tail": tail},
            {"head": head, "tail": tail},
        ):
            new, everything = own.predict(**query, top=None), own.predict(**query, top=None, known=True)
            assert list(everything.columns) == [*SLOTS, "score", "known"]
            assert everything.known.tolist() == [triple in supplied for triple in triples_of(everything)]
            assert triples_of(new) == triples_of(
                everything[~everything.known & (everything["head"] != everything["tail"])]
            )
            assert len(everything) == (own.dataset.num_entities if "relation" in query else own.dataset.num_relations)


def test_ties_at_the_cut_go_to_the_lower_id():
    scores = np.array([[1, 5, 3, 3, 3], [-np.inf, 0, -np.inf, -np.inf, -np.inf]], np.float32)
    found = top_answers(scores, np.array([[7, 0, 0], [8, 0, 0]]), TAIL, 3)
    assert found.triples.tolist() == [[7, 0, 1], [7, 0, 2], [7, 0, 3], [8, 0, 1]]


@pytest.mark.parametrize("given", [{}, {"relation": "lives_in"}, {"head": "=1+1"}, {"tail": "007"}])
def test_suggestions_are_new_distinct_and_ranked_by_probability(own, facts, given):
    table = own.predict(**given, top=20)
    assert len(set(triples_of(table)) - set(triples_of(facts))) == len(table) > 0
    assert table.probability.is_monotonic_decreasing
    assert table.probability.between(0, 1).all()
    assert own.score(table) == pytest.approx(table.score.to_numpy(), abs=1e-4)
    assert all((table[slot] == label).all() for slot, label in given.items())


def test_the_trial_counts_the_held_out_facts_and_the_probabilities_foretell_it(own):
    suggester = Suggester(Eligibility(own.dataset, own.dataset.graph), own.network, None)
    trial, counts = suggester.tried.search(Pattern()).sample(suggester.valid)
    assert (counts == 1).all()  # so these are all candidates
    probabilities = suggester.probability(trial.features)
    best = np.argsort(-probabilities, kind="stable")[:400]
    valid, test = (
        [tuple(row) in as_set(split) for row in trial.triples[best]] for split in (own.dataset.valid, own.dataset.test)
    )
    expected = {"checked": 400, "in_validation": sum(valid), "in_test": sum(test)}
    assert own.predict(top=400).attrs == pytest.approx(expected, abs=3)  # the search may miss a few
    assert probabilities[best].mean() == pytest.approx(
        np.mean(valid) + np.mean(test), abs=0.14
    )  # twins halve the sample
    assert np.mean(test[:100]) > np.mean(test[300:]) > 0


def test_supplied_facts_lead_a_list_when_asked_for(own, facts):
    supplied, table = facts[facts["head"] == "007"], own.predict(head="007", top=None, known=True)
    assert set(triples_of(table[: len(supplied)])) == set(triples_of(supplied))
    assert triples_of(table[len(supplied) :]) == triples_of(own.predict(head="007", top=None))


def test_an_entity_is_not_asked_what_its_kind_never_has(own, facts):
    town = facts[facts.relation == "lives_in"]["tail"].iloc[0]
    assert "lives_in" not in set(own.predict(head=town, top=None).relation)


def test_nobody_is_their_own_sibling(own, facts):
    people = facts[facts.relation == "sibling_of"]["head"].unique()[:30]
    assert not [person for person in people if own.predict(person, "sibling_of", top=1)["tail"][0] == person]
    assert own.score([("007", "sibling_of", "007")]) == pytest.approx(
        own.predict("007", tail="007", top=None, known=True).set_index("relation").score["sibling_of"]
    )


def test_a_frame_is_scored_by_its_header(own, facts):
    expected = own.score(triples_of(facts[:5]))
    shuffled = facts[:5].rename(columns={"head": "Subject", "relation": "Predicate", "tail": "Object"}).iloc[:, ::-1]
    assert own.score(shuffled).tolist() == own.score(pd.DataFrame(facts[:5].to_numpy())).tolist() == expected.tolist()


def test_a_label_is_found_however_its_accents_are_composed():
    assert Vocabulary("entity", ["Zu\u0308rich", "Gen\u00e8ve"], {}).find("Z\u00fcrich") == 0
    assert Vocabulary("entity", ["Zu\u0308rich", "Gen\u00e8ve"], {}).find("Gene\u0300ve") == 1


def test_a_graph_too_sparse_to_split_is_still_audited(tmp_path):
    (star := tmp_path / "star.csv").write_text(
        "head,relation,tail\n" + "".join(f"hub,has,{leaf}\n" for leaf in range(30))
    )
    report = json.loads(cli("audit", star, "--json").out)
    assert (report["entities"], report["train/rows"]) == (31, 30)
    assert "too sparse" in report["findings"][0]
    assert (
        len(
            train(tmp_path / "run", f"data.path={star}", "data.valid=0", "data.test=0").predict(
                tail="1", relation="has"
            )
        )
        == 10
    )


def test_calibration_recovers_true_probabilities_from_a_share_of_the_labels():
    random = np.random.default_rng(0)
    features = random.normal(size=(200_000, 2)) * [1, 50]
    truth = expit(2 * features[:, 0] - 1.5)
    fitted = calibrate(features, random.random(200_000) < 0.5 * truth, 0.5)
    assert np.abs(fitted(features) - truth).max() < 0.04


def test_calibration_finds_the_optimum_of_its_weighted_likelihood():
    random = np.random.default_rng(0)
    features, shares, counts = random.normal(size=(2000, 3)), random.uniform(0.1, 0.6, 2000), 1 / random.random(2000)
    labels = random.random(2000) < shares * expit(4 * features[:, 0] - 2)

    def loss(weights):
        chances = shares * expit((features - features.mean(0)) / features.std(0) @ weights[:-1] + weights[-1])
        return weights[:-1] @ weights[:-1] / 2 - counts @ np.log(np.where(labels, chances, 1 - chances))

    best = minimize(loss, np.zeros(4)).x
    assert calibrate(features, labels, shares, counts).weights == pytest.approx(best, abs=0.01)


def test_a_refit_predicts_from_all_facts_and_reports_the_held_out_model(family_run, tmp_path):
    refitted = train(tmp_path, "refit=true")
    held_out = triples_of(refitted.labels.table(refitted.dataset.test))
    assert metrics_of(refitted.results) == metrics_of(family_run.results)
    assert metrics_of(json.loads(cli("evaluate", tmp_path, "--json").out)) == metrics_of(family_run.results)
    assert refitted.score(held_out).mean() > family_run.score(held_out).mean()
    assert refitted.predict(top=30).attrs == family_run.predict(top=30).attrs
    assert not refitted.predict(top=None).known.any()


def test_an_unknown_label_gets_its_nearest_spellings(own):
    outcome = cli("predict", own.path, "--head", "007", "--relation", "Lives in")
    assert (outcome.status, outcome.out) == (2, "")
    assert "Unknown relation 'Lives in'. Did you mean 'lives_in'" in outcome.err


def test_a_file_of_triples_and_queries(own, facts, tmp_path):
    head, relation, tail = triples_of(facts)[0]
    path = tmp_path / "queries.csv"
    rows = [("?", relation, tail), (head, relation, tail), (head, "?", tail), ("007", relation, "?")]
    pd.DataFrame(rows, columns=["Subject", "Predicate", "Object"]).to_csv(path, index=False)
    table = pd.DataFrame(json.loads(cli("predict", own.path, "--file", path, "--top", 2, "--json").out))
    assert table["query"].tolist() == [1, 1, 2, 3, 3, 4, 4]
    assert table.known.tolist() == [False, False, True, False, False, False, False]
    assert triples_of(table[-2:]) == triples_of(own.predict("007", relation, top=2))
    path.write_text(f"head,relation,tail,confidence\n{head},{relation},?,\n")
    assert len(own.predict_file(path)) == 10
    path.write_text(f"{head}\t{relation}\t?\nnobody\t{relation}\t?\n")
    assert "query 2" in cli("predict", own.path, "--file", path).err


def test_labels_stay_text_in_every_output(own, tmp_path):
    query = ("predict", own.path, "--head", "[bold]", "--relation", "lives_in", "--top", "all", "--known")
    expected = own.predict("[bold]", "lives_in", top=None, known=True)["tail"].tolist()
    assert set(ODD) <= set(expected)
    printed = cli(*query).out
    assert all(label in printed for label in [*ODD[:-1], r"a\x1b[31mb"])
    assert "\x1b" not in printed
    assert [row["tail"] for row in json.loads(cli(*query, "--json").out)] == expected
    for suffix in ("csv", "tsv", "xlsx", "parquet"):
        assert cli(*query, "--out", tmp_path / f"out.{suffix}").status == 0
    assert pd.read_parquet(tmp_path / "out.parquet")["tail"].tolist() == expected
    for suffix, separator in (("csv", ","), ("tsv", "\t")):
        tails = pd.read_csv(tmp_path / f"out.{suffix}", sep=separator, dtype=str, keep_default_na=False)["tail"]
        assert tails.tolist() == ["'=1+1" if label == "=1+1" else label for label in expected]
    assert b"<f>" not in zipfile.ZipFile(tmp_path / "out.xlsx").read("xl/worksheets/sheet1.xml")
    assert pd.read_excel(tmp_path / "out.xlsx", engine="calamine", keep_default_na=False)["tail"].tolist() == expected


def test_an_existing_output_is_kept_unless_asked(own, tmp_path):
    (out := tmp_path / "mine.csv").write_text("precious")
    query = ("predict", own.path, "--head", "NA", "--relation", "lives_in", "--out", out)
    assert (cli(*query).status, cli("export", own.path, "--out", tmp_path).status, out.read_text()) == (
        2,
        2,
        "precious",
    )
    assert (cli(*query, "--overwrite").status, len(pd.read_csv(out))) == (0, 10)


def test_readable_names_reach_every_output_and_can_be_typed(facts, tmp_path):
    (names := tmp_path / "names.csv").write_text("id,name\n007,James\nlives_in,resides in\n")
    train(tmp_path / "run", "model=transe", data=facts)
    run = train(tmp_path / "run", "model=transe", f"data.names={names}", data=facts)
    row = run.predict("James", "resides in").iloc[0]
    assert (row["head"], row["head_name"], row["relation_name"]) == ("007", "James", "resides in")
    assert "James" in cli("predict", run.path, "--head", "007", "--relation", "lives_in").out
    assert "resides in" in (run.path / "tables" / "breakdown-test.csv").read_text()
    run.export(tmp_path / "out")
    assert "James" in (tmp_path / "out/projector/entities.labels.txt").read_text().splitlines()


def test_exported_vectors_reproduce_the_scores(own, tmp_path):
    assert cli("export", own.path, "--out", tmp_path).status == 0
    vectors = {}
    for kind in ("entities", "relations"):
        table, matrix = pd.read_parquet(tmp_path / f"{kind}.parquet"), np.load(tmp_path / f"{kind}.npy")
        assert table.label.tolist() == json.loads((tmp_path / f"{kind}.json").read_text()) == getattr(own.dataset, kind)
        assert np.array_equal(np.stack(table.vector), matrix)
        assert np.array_equal(np.loadtxt(tmp_path / "projector" / f"{kind}.tsv", np.float32), matrix)
        assert (tmp_path / "projector" / f"{kind}.labels.txt").read_text().splitlines() == list(
            map(printable, table.name)
        )
        vectors |= dict(zip(table.label, matrix, strict=True))
    distance = np.abs(vectors["=1+1"] + vectors["lives_in"] - vectors["NA"]).sum()
    assert own.score([("=1+1", "lives_in", "NA")])[0] == pytest.approx(-distance, abs=1e-5)


class Payload:
    def __init__(self, marker):
        self.marker = marker

    def __reduce__(self):
        return Path.touch, (self.marker,)


@pytest.mark.parametrize("file", ["best.ckpt", "data/triples.npz", "config.yaml", "network name"])
def test_a_run_folder_cannot_execute_code(own, file, tmp_path):
    folder, marker = shutil.copytree(own.path, tmp_path / "run"), tmp_path / "executed"
    if file == "best.ckpt":
        torch.save(torch.load(folder / file) | {"extra": Payload(marker)}, folder / file)
    elif file == "config.yaml":
        (folder / file).write_text(f"evaluation: !!python/object/apply:builtins.open ['{marker}', w]")
    elif file == "network name":
        torch.save({"network": {"name": "builtins.open", "file": str(marker), "mode": "w"}}, folder / "best.ckpt")
    else:
        (folder / file).write_bytes(pickle.dumps(Payload(marker)))
    assert cli("evaluate", folder).status == 2
    assert not marker.exists()


def test_a_run_of_a_plugin_loads_only_when_the_plugin_is_named(tmp_path):
    plugin = Path(__file__).parents[2] / "examples" / "scorer.py"
    run = train(tmp_path, "model=my_distmult", "trainer.max_epochs=1", plugins=plugin)
    command = [
        sys.executable,
        "-m",
        "kgbench",
        "predict",
        tmp_path,
        "--head",
        run.dataset.entities[0],
        "--relation",
        "lives_in",
    ]
    refused = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (refused.returncode, "--plugin" in refused.stderr) == (2, True)
    assert "lives_in" in subprocess.check_output([*command, "--plugin", plugin], text=True)


def test_an_entitys_name_is_not_given_to_a_relation_with_the_same_id():
    triples = np.array([[0, 0, 1]])
    dataset = Dataset("ids", ["0", "1"], ["0"], triples, triples[:0], triples[:0], names={"0": "Ada", "1": "Bo"})
    assert Labels(dataset).table(triples).iloc[0, 3:].tolist() == ["Ada", "0", "Bo"]


@pytest.mark.parametrize("top", [1, 3, None])
def test_the_top_answers_of_long_rows_are_those_of_a_stable_sort(top):
    scores = np.random.default_rng(0).integers(900, size=(6, 2001)).astype("f")
    scores[0, 2000], scores[1, 2:] = 1000, -np.inf
    found = top_answers(scores, np.zeros((6, 3), int), 2, top)
    expected = [[i for i in np.argsort(-row, kind="stable")[:top] if row[i] > -np.inf] for row in scores]
    assert [found.triples[found.queries == row, 2].tolist() for row in range(6)] == expected


def test_a_label_may_start_with_a_dash(own):
    outcome = cli("predict", own.path, "--head", "-3x", "--relation", own.dataset.relations[0])
    assert outcome.status == 2 and "'-3x'" in outcome.err and "'-3'" in outcome.err

"""One contract for every model: it learns, predicts by its evaluated scores, moves, and never sees held-out facts."""

import dataclasses
import shutil
from importlib import resources
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import SMOKE, metrics_of, same_weights, train
from torch.testing import assert_close

import kgbench
from kgbench.data import KGDataModule
from kgbench.graph.triples import HEAD, TAIL
from kgbench.runs import runner as run_module
from kgbench.runs.runner import configure
from kgbench.runs.stages import stage_module

EXAMPLES = Path(__file__).parents[2] / "examples"
PLUGINS = [EXAMPLES / "scorer.py", EXAMPLES / "sampler.py"]
MODELS = sorted(file.name.removesuffix(".yaml") for file in (resources.files("kgbench_conf") / "model").iterdir())
WITH_INDEXES = ("ptranse", "rsn", "compgcn", "nbfnet", "inverse")  # baselines that read the graph itself


def train_fully(folder, *overrides, **options):
    return train(folder, *overrides, "evaluation.full=true", plugins=PLUGINS, **options)


@pytest.fixture(scope="module", params=[*MODELS, "my_distmult"])
def run(request, tmp_path_factory):
    return train_fully(tmp_path_factory.mktemp(request.param), f"model={request.param}", plots=True)


def test_it_learns(run):
    key, factor = ("relation/accuracy", 1) if run.results["negatives"] == "relation" else ("mrr", 1.5)
    assert run.results[f"test/{key}"] > factor * run.results[f"baseline/{key}"]


def test_the_results_follow_from_what_predict_returns(run):
    data, ranks = run.tested.dataset, []
    for triple in data.test:
        labels = {
            "head": data.entities[triple[0]],
            "relation": data.relations[triple[1]],
            "tail": data.entities[triple[2]],
        }
        for slot in ("head", "tail"):
            table = run.tested.predict(**labels | {slot: None}, top=None, known=True)
            own, false = table.score[table[slot] == labels[slot]].item(), table.score[~table.known]
            ranks.append(1 + (false > own).sum() + (false == own).sum() / 2)
    assert run.results["test/mrr"] == pytest.approx(np.mean(1 / np.array(ranks)), abs=1e-9)
    assert run.results["test/queries"] == len(ranks)


@pytest.mark.parametrize("missing", ["head", "relation", "tail"])
def test_predict_and_score_agree(run, missing):
    query = {"head": run.dataset.entities[3], "relation": run.dataset.relations[1], "tail": run.dataset.entities[8]}
    table = run.predict(**query | {missing: None}, top=7)
    assert table.score.is_monotonic_decreasing
    if missing == "tail" or not run.network.reciprocal:  # which reads each kind of query its own way
        assert run.score(table) == pytest.approx(table.get("confidence", table.score).to_numpy(), abs=1e-4)
    assert len(table) == 7


def test_scores_ignore_their_batch(run):
    predictor, queries = run.network.predictor(1), run.dataset.test[:9]
    for slot in (HEAD, TAIL):
        alone = np.concatenate([predictor.score_all(query[None], slot) for query in queries])
        assert predictor.score_all(queries, slot) == pytest.approx(alone, rel=1e-5, abs=2e-5)


def test_a_moved_folder_still_predicts_without_its_stages(run, tmp_path):
    moved = shutil.copytree(run.path, tmp_path / "elsewhere", ignore=shutil.ignore_patterns("stages"))
    query = {"head": run.dataset.entities[0], "relation": run.dataset.relations[0]}
    answers = kgbench.load(moved, plugins=PLUGINS).predict(**query)
    pd.testing.assert_frame_equal(answers, run.predict(**query), rtol=1e-4)  # sums differ with the batch


def test_the_same_seed_gives_the_same_run(run, tmp_path):
    assert metrics_of(train_fully(tmp_path, f"model={run.results['model']}").results) == metrics_of(run.results)


@pytest.mark.slow
@pytest.mark.parametrize("model", [*MODELS, "my_distmult"])
def test_another_seed_gives_another_run(model, tmp_path):
    brief = f"model={model}", "trainer.max_epochs=1", "trainer.limit_train_batches=2", "data.size=700", "test=false"
    first, second = (train(tmp_path / seed, *brief, f"seed={seed}", plugins=PLUGINS) for seed in "01")
    if first.network.has_reasons:  # much of what it learns is no parameter
        assert metrics_of(first.results) != metrics_of(second.results)
    else:
        assert not same_weights(first.network, second.network)


@pytest.mark.parametrize(
    "overrides",
    [
        *([f"negatives={name}"] for name in ("uniform", "bernoulli", "typed", "mixed", "relation", "popular")),
        *(
            [f"model={model}", f"negatives={name}", "trainer.limit_train_batches=3"]
            for model in ("transe", "snri")
            for name in ("similarity", "nscaching")
        ),
        *([f"model={model}"] for model in ("dskg", "passleaf", "calibrated", "rgcn", "complex", *WITH_INDEXES)),
        ["model=dskg", "negatives=nscaching"],
        ["model=passleaf", "negatives=similarity", "model.ranking=0.1"],
        ["model=grail", "negatives.likely_true=0.5"],
        ["model=kbat", "model.end_to_end=true"],
        ["model.density=true", "model.gates=true", "negatives.share=false"],
    ],
    ids=" ".join,
)
def test_held_out_triples_do_not_change_the_weights(overrides, tmp_path, monkeypatch):
    original = kgbench.dataset("family", size=1500, confidence=True)
    sure = original.confidence | {"valid": np.ones(50, "f"), "test": np.ones(70, "f")}
    held_out = {"valid": original.test[:50, ::-1].copy(), "test": original.valid[:70, ::-1].copy()}
    changed = dataclasses.replace(original, **held_out, confidence=sure)
    networks = []
    for number, dataset in enumerate((original, changed)):
        monkeypatch.setattr(run_module, "load_dataset", lambda dataset=dataset, **_: dataset)
        networks.append(train(tmp_path / str(number), "trainer.max_epochs=1", *overrides, plugins=PLUGINS).network)
    assert_close(*(network.state_dict() for network in networks), rtol=0, atol=0)


@pytest.mark.parametrize("model", sorted({*MODELS} - {"hybrid", "rules"}))
@pytest.mark.slow
def test_the_paper_schedule_runs(model, tmp_path):
    cut = (
        "trainer.max_epochs=2",
        "trainer.limit_train_batches=2",
        "data.size=700",
        "trainer.gradient_clip_val=1",
        "test=false",
    )
    capped = ["model.max_nodes=8"] * (model in ("snri", "grail"))  # or every subgraph is most of this graph
    capped += ["model.width=32"] * (model in ("complex", "rotate")) + ["model.scorer.filters=4"] * (model == "compgcn")
    capped += ["model.layers=2"] * (model == "nbfnet")
    run = train(tmp_path, *(lines := (f"model={model}", "schedule=paper", *cut, *capped)))
    history = pd.read_csv(tmp_path / "metrics.csv").groupby("stage")[run.results["selected_by"]]
    last = history.get_group(run.results["stages"].split()[-1])
    if (kept := run.results.get(run.results["selected_by"])) is not None:  # the kept weights are the best epoch's
        assert kept == pytest.approx(last.max(), abs=1e-3)
    initial = stage_module(configure([*SMOKE, *lines]), run.results["stages"].split()[-1], KGDataModule(run.dataset))
    assert not same_weights(initial.network, run.network)
    assert {run.results[f"stage/{stage}/epochs"] for stage in run.results["stages"].split()} == {2}

"""Run folders of format 1, as commit 7b3d743 wrote them. Each has the scores that it gave in expected.json."""

import json
import shlex
import shutil
import tarfile
from pathlib import Path

import pytest
from support import cli, metrics_of, same_weights, train

import kgbench

MODELS = ["korder", "snri", "dskg", "passleaf", "calibrated", "rgcn", "complex", "nbfnet"]


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    with tarfile.open(Path(__file__).with_name("format-1.tar.gz")) as archive:
        archive.extractall(folder := tmp_path_factory.mktemp("format-1"), filter="data")
    return folder


@pytest.mark.parametrize("model", MODELS)
def test_it_opens_with_the_same_scores(stored, model):
    run, expected = kgbench.load(stored / model), json.loads((stored / model / "expected.json").read_text())
    assert run.score(expected["facts"]) == pytest.approx(expected["scores"], abs=1e-4)
    measured = json.loads(cli("evaluate", stored / model, "--json").out)
    headline = {key: value for key, value in metrics_of(run.results).items() if key.endswith(("mrr", "mse"))}
    assert headline and {key: measured[key] for key in headline} == pytest.approx(headline, abs=0.01)  # near ties
    assert len(run.predict(*expected["facts"][0][:2])) == 10


def test_they_are_reported(stored, tmp_path, png_only):
    scores = [table for name, table in kgbench.report(stored, out=tmp_path).tables.items() if name.endswith("scores")]
    assert sorted(model for table in scores for model in table.model) == sorted(MODELS)


def overrides_of(run):
    return [word for word in shlex.split(run.results["command"])[1:] if not word.startswith("run_dir=")]


def test_its_command_trains_it_on(tmp_path):
    with tarfile.open(Path(__file__).with_name("format-1.tar.gz")) as archive:
        archive.extractall(tmp_path, filter="data")
    before = kgbench.load(tmp_path / "complex")
    overrides = overrides_of(before)
    longer = train(tmp_path / "complex", *overrides, "trainer.max_epochs=3")
    assert longer.results["stage/train/epochs"] == 3 and (tmp_path / "complex/earlier/1/best.ckpt").exists()


@pytest.mark.parametrize("model", MODELS)
def test_its_command_still_names_the_same_run(stored, model, tmp_path):
    """A setting that was added since must stay out of the identity, at its old behaviour."""
    before = kgbench.load(shutil.copytree(stored / model, tmp_path / model))
    overrides = overrides_of(before)
    if model == "calibrated":
        overrides.append("model.stages.all=null")  # the changelog's upgrade step
    assert same_weights(train(tmp_path / model, *overrides).network, before.network)

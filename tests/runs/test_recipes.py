"""What a file gets when no model is named, and NBFNet's explanations."""

import json
import re

import numpy as np
import pytest
from support import as_set, cli, random_graph, train

import kgbench
from kgbench.data.dataset import Dataset
from kgbench.models.recipes import choose_recipe
from kgbench.runs.runner import configure


def dataset(entities, rows, **more):
    triples = random_graph(entities, 5, rows).triples
    return Dataset("d", ["e"] * entities, ["r"] * 5, triples, triples[:9], triples[:9], **more)


@pytest.mark.parametrize(
    ("data", "model"),
    [
        (dataset(1000, 3000), "hybrid"),
        (dataset(50_000, 100_000), "hybrid"),
        (dataset(1000, 3000, inductive=dataset(9, 20)), "rules"),
        (dataset(100, 500, confidence={"train": np.array([0.2, 1])}), "calibrated"),
        (dataset(1000, 3000, confidence={"train": np.ones(2)}), "hybrid"),
    ],
)
def test_the_model_follows_the_columns_and_the_second_graph(data, model):
    recipe = choose_recipe(data, {}, is_own=True)
    assert recipe.overrides[0] == f"model={model}" and "refit=true" in recipe.overrides and model in recipe.reason
    settings = configure(recipe.overrides)
    assert settings.rerank and all(stage.patience for name, stage in settings.stages.items() if name == "train")


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    data, file = kgbench.dataset("family", size=900), tmp_path_factory.mktemp("own") / "facts.tsv"
    file.write_text(
        "".join(f"{data.entities[h]}\t{data.relations[r]}\t{data.entities[t]}\n" for h, r, t in data.all_triples())
    )
    return file


def test_a_file_alone_is_trained_in_its_time(file, tmp_path):
    outcome = cli(
        f"data.path={file}", "trainer.max_time=1e-3", f"run_dir={tmp_path}", "wandb.mode=disabled", "model.width=8"
    )
    results = kgbench.load(tmp_path).results
    assert outcome.err.count("The model is hybrid, because") == 1
    assert (results["cut_short"], results["stage/train/epochs"]) == ("train rerank refit", 1)
    assert "The time limit cut this run short (stage train in epoch 1, no rules or trees, no refit)" in outcome.out
    assert "refit: false" in cli("--cfg", f"data.path={file}", "refit=false").out
    assert "The model is hybrid" in cli(f"data.path={file}", "model.k=2").err


def test_an_explanation_is_a_chain_of_known_facts_between_the_two_entities(file, tmp_path, family_run):
    run = train(tmp_path, "model=nbfnet", data=file)
    data, paths = run.dataset, 0
    facts = {(data.entities[h], data.relations[r], data.entities[t]) for h, r, t in as_set(data.train)}
    for h, r, t in data.test[:8]:
        for given, ends in (
            (["--head", data.entities[h]], ("head", "tail")),
            (["--tail", data.entities[t]], ("tail", "head")),
        ):
            (best,) = json.loads(
                cli("predict", tmp_path, *given, "--relation", data.relations[r], "--top", 1, "--explain", "--json").out
            )
            if best["path_1"]:
                nodes, arrows = (parts := re.split(r" (<-\w+-|-\w+->) ", best["path_1"]))[::2], parts[1::2]
                steps = {
                    (a, arrow.strip("<->"), b)[:: -1 if "<" in arrow else 1]
                    for a, arrow, b in zip(nodes, arrows, nodes[1:], strict=False)
                }
                assert steps <= facts and (nodes[0], nodes[-1]) == (best[ends[0]], best[ends[1]])
                assert best["weight_1"] >= best["weight_2"]
                paths += 1
    assert paths > 8 and "->" in cli("predict", tmp_path, "--top", 3, "--explain").out
    assert "model=nbfnet" in cli("predict", family_run.path, "--explain").err

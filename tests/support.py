"""Small graphs and small runs for the tests."""

import contextlib
import io
import subprocess
import sys
from typing import NamedTuple
from unittest import mock

import numpy as np
import pandas as pd
import torch
from hypothesis import strategies as st

import kgbench
from kgbench.cli import main
from kgbench.data import KGDataModule
from kgbench.data.dataset import Dataset
from kgbench.graph.triples import Graph
from kgbench.inference.run import Run
from kgbench.runs import outputs
from kgbench.runs.folder import RunFolder
from kgbench.runs.stages import stage_module

SMOKE = ("schedule=smoke", "wandb.mode=disabled", "reuse=false", "trainer=cpu")
SMALL_FAMILY = "data.size=1500"


def train(run_dir, *overrides, plots=False, **options):
    """Plots would take a third of a small run, so they are drawn only on request."""
    own_data = "data" in options or any(override.startswith(("data=", "data.path=")) for override in overrides)
    with contextlib.nullcontext() if plots else mock.patch.multiple(outputs, figures=mock.DEFAULT, _save=mock.DEFAULT):
        return kgbench.train(*SMOKE, *[SMALL_FAMILY] * (not own_data), f"run_dir={run_dir}", *overrides, **options)


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


def cli(*arguments):
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        status = main([str(argument) for argument in arguments])
    return Outcome(status, out.getvalue(), err.getvalue())


def metrics_of(results):
    return {key: value for key, value in results.items() if "valid/" in key or "test/" in key}


def same_weights(first, second):
    return all(torch.equal(a, b) for a, b in zip(first.parameters(), second.parameters(), strict=True))


def random_graph(entities=12, relations=3, rows=40, seed=0):
    triples = np.random.default_rng(seed).integers(0, [entities, relations, entities], (rows, 3))
    return Graph(np.unique(triples, axis=0), entities, relations)


def graph_of(*triples, entities=None):
    array = np.array(triples)
    return Graph(array, entities or int(array[:, [0, 2]].max()) + 1, int(array[:, 1].max()) + 1)


def as_set(triples):
    return set(map(tuple, triples.tolist()))


seeds = st.integers(0, 2**32)
graphs = st.builds(random_graph, st.integers(2, 14), st.integers(1, 3), st.integers(1, 60), seeds)


def facts_of(dataset, split="train"):
    facts = [(dataset.entities[h], dataset.relations[r], dataset.entities[t]) for h, r, t in dataset.split(split)]
    if dataset.confidence is None:
        return facts
    return [(*fact, round(float(value), 6)) for fact, value in zip(facts, dataset.confidence[split], strict=True)]


def all_facts(dataset):
    return {fact[:3] for split in ("train", "valid", "test") for fact in facts_of(dataset, split)}


def random_facts(entities=40, relations=2, rows=200, seed=0):
    """Pure noise, by label. No two facts share their pair of entities, so none says anything of another."""
    random = np.random.default_rng(seed)
    pairs = random.permuted(random.permutation(np.transpose(np.triu_indices(entities, 1)))[:rows], axis=1)
    return [(f"e{head}", f"r{random.integers(relations)}", f"e{tail}") for head, tail in pairs]


def as_csv(rows, header="head,relation,tail"):
    return "".join(f"{line}\n" for line in [*filter(None, [header]), *(",".join(map(str, row)) for row in rows)])


def triples_of(table):
    return list(table[["head", "relation", "tail"]].itertuples(index=False, name=None))


def assert_stored_arrays_answer_alike(run, fact, **options):
    """As its network in torch does: every candidate for each slot of a fact, the fact itself, and similar entities."""
    quick = Run(RunFolder(run.path), quick=True)
    with mock.patch.object(torch, "load", side_effect=AssertionError("a checkpoint was read")):
        for slot in range(4):
            query = [None if place == slot else label for place, label in enumerate(fact)]
            for known in (False, True):
                tables = (each.predict(*query, top=None, known=known, **options) for each in (quick, run))
                by_label = (table.sort_values(["head", "relation", "tail"], ignore_index=True) for table in tables)
                pd.testing.assert_frame_equal(*by_label, rtol=1e-4, atol=1e-4)
        pd.testing.assert_frame_equal(quick.similar(fact[0], 3), run.similar(fact[0], 3), rtol=1e-4)


def modules_after(*commands):
    """Those that a new process has imported once it has run these commands, each a list of words."""
    words = [[str(word) for word in command] for command in commands]
    script = f"import sys, kgbench.cli; assert not any(map(kgbench.cli.main, {words})); print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", script], text=True).splitlines()[-1].split())


def module_around(network, settings, graph, **stage):
    """The module of the last stage, with this network in it."""
    labels = (list(map(str, range(count))) for count in (graph.num_entities, graph.num_relations))
    none = graph.triples[:0]
    confidence = None if graph.confidence is None else {"train": graph.confidence, "valid": none, "test": none}
    data = KGDataModule(Dataset("", *labels, graph.triples, none, none, confidence))
    module = stage_module(settings, [*settings.stages][-1], data)
    module.network, module.stage, module.seed = network, module.stage.model_copy(update=stage), 0
    return module


def clinic(groups=6, size=10):
    """Edges and nodes. Facts stay within a group: d23 is drug 3 of group 2. The places p0, p1, … have no type."""
    random, facts = np.random.default_rng(0), []
    for group, member in np.ndindex(groups, size):
        drug, gene = f"d{group}{member}", f"g{group}{member}"
        facts += [(drug, "treats", f"i{group}{each}") for each in random.choice(5, 3, replace=False)]
        facts += [(drug, "binds", f"g{group}{each}") for each in random.choice(size, 4, replace=False)]
        facts += [(gene, "linked_to", f"i{group}{member % 5}"), (gene, "linked_to", f"g{group}{(member + 1) % size}")]
        facts += [(drug, "resembles", f"d{group}{(member + 1) % size}"), (drug, "made_in", f"p{group}")]
    edges, kinds = pd.DataFrame(facts, columns=["head", "relation", "tail"]), {"d": "Drug", "g": "Gene", "i": "Illness"}
    ids = sorted(label for label in {*edges["head"], *edges["tail"]} if label[0] in kinds)
    nodes = [(label, f"{kinds[label[0]]} {label[1:]}", kinds[label[0]]) for label in ids]
    return edges, pd.DataFrame(nodes, columns=["id", "name", "type"])

"""Why SNS collapses with SNRI: one change at a time, scored on validation. docs/snri.md reads the results.

Prints a CSV row for each run. collapse.csv has those of the commands in docs/snri.md.
"""

import argparse
import logging
from collections import defaultdict
from typing import NamedTuple

import numpy as np
import torch
from pytorch_lightning import Trainer

from kgbench.data import KGDataModule
from kgbench.data.datamodule import TriplesDataModule
from kgbench.evaluation.inductive import CANDIDATES, SampledCandidates
from kgbench.evaluation.ranker import rank_first
from kgbench.graph.corrupt import NONE_LEFT
from kgbench.graph.known import KnownTriples
from kgbench.graph.rules import likely_true
from kgbench.graph.triples import Graph
from kgbench.models import SnriModule
from kgbench.models.snri.profiles import Profiles
from kgbench.models.snri.subgraphs import Extractor
from kgbench.negatives import Similarity, Uniform

SHORT, SHORT_EPOCHS = {"schedule": "paper", "batch_size": 64, "lr": 0.004, "lr_halves_every": 1}, 2


class Arm(NamedTuple):
    uniform_mix: float = 0.0
    hide: bool = False  # the batch's facts leave the graph for its negatives too
    detour: bool = False  # the hops to the pool avoid the entity that stays
    oracle: bool = False  # no negative is a validation fact, or follows from a rule. This leaks, in the arm's favour


ARMS = {
    "uniform": Arm(uniform_mix=1.0),
    "sns": Arm(),
    "oracle": Arm(oracle=True),
    "detour": Arm(detour=True),
    "hide": Arm(hide=True),
    "hide+detour": Arm(hide=True, detour=True),
    # A detour empties some pools. These two draw as many uniform negatives as it does on wn18rr-v1.
    "mix": Arm(uniform_mix=0.23),
    "hide+mix": Arm(uniform_mix=0.23, hide=True),
    "default": Arm(uniform_mix=0.9),
}


class DetourPools:
    """`Pools`, without the paths through the entity that stays."""

    def __init__(self, graph, hops):
        self.hops, self.neighbours = hops, defaultdict(set)
        for head, relation, tail in graph.triples.tolist():
            self.neighbours[relation, head].add(tail)
            self.neighbours[relation, tail].add(head)

    def pool(self, relation, replaced, stays):
        seen, frontier = {replaced, stays}, {replaced}
        for _ in range(self.hops):
            frontier = {near for node in frontier for near in self.neighbours[relation, node]} - seen
            seen |= frontier
        return seen - {replaced, stays}

    def most_similar(self, positives, slots, excluded, units, count, seed):
        random, chosen = np.random.default_rng(seed), np.full((len(positives), count), NONE_LEFT)
        for row, (triple, slot) in enumerate(zip(positives.tolist(), slots.tolist(), strict=True)):
            barred = excluded.ids[excluded.starts[row] : excluded.stops[row]].tolist()
            pool = np.array(sorted(self.pool(triple[1], triple[slot], triple[2 - slot]).difference(barred)), int)
            cosines = (units[pool] @ units[triple[slot]]).round(6)
            best = pool[np.lexsort((random.random(len(pool)), -cosines))[:count]]
            chosen[row, : len(best)] = best
        return chosen


class ArmSampler(Similarity):
    def setup(self, trainer, pl_module, stage):
        super().setup(trainer, pl_module, stage)
        graph = self.graph
        if pl_module.arm.detour:
            self.pools = DetourPools(graph, self.pools.hops)
        if pl_module.arm.oracle:
            spared = np.concatenate([graph.triples, pl_module.dataset.valid, likely_true(graph, 0.5)])
            self.known = KnownTriples(spared, graph.num_entities, graph.num_relations)


class ArmModule(SnriModule):
    arm: Arm
    shares: list  # for each step: of similar negatives, of empty positives and of empty negatives

    def data_module(self, graph):
        return TriplesDataModule(graph, self.stage.batch_size, self.seed)  # the step extracts its own subgraphs

    def training_step(self, batch, batch_idx):
        network, rows = self.network, len(batch.triples)
        graph, extractor, profiles = network.graph, network.extractor, network.profiles
        if self.arm.hide:
            sizes = graph.num_entities, graph.num_relations
            rest = Graph(graph.triples[~KnownTriples(batch.triples.numpy(), *sizes).contains(graph.triples)], *sizes)
            network.extractor = Extractor(rest, extractor.hops, extractor.max_nodes)
            network.profiles = Profiles(rest, profiles.length)
        subgraphs = network.extract(batch)
        loss = super().training_step(batch._replace(context=subgraphs), batch_idx)
        network.extractor, network.profiles = extractor, profiles
        fallback = batch.negatives.marks.get("fallback", torch.zeros(1)).numpy().mean()
        similar = 1 - self.arm.uniform_mix - fallback
        self.shares.append((similar, subgraphs.empty[:rows].mean(), subgraphs.empty[rows:].mean()))
        return loss


def measure(data, arm, seed, quick):
    """The three shares in training; the last epoch's MRR; and its MRR with the empty subgraphs put last."""
    module = ArmModule(data, seed=seed, **({} if quick else SHORT))
    module.arm, module.shares = arm, []
    Trainer(
        max_epochs=module.stage.epochs if quick else SHORT_EPOCHS,
        callbacks=[Uniform() if arm.uniform_mix == 1 else ArmSampler(uniform_mix=arm.uniform_mix)],
        accelerator="cpu",
        limit_val_batches=0,
        barebones=True,
    ).fit(module, data)
    triples = SampledCandidates(data.dataset, "valid", np.arange(len(data.dataset.valid))).triples
    scores = module(torch.from_numpy(triples.reshape(-1, 3))).numpy().astype(float).reshape(-1, CANDIDATES)
    empty = np.stack([module.network.extractor.members(query).empty for query in triples])
    empty_last = scores - empty * (np.ptp(scores) + 1)
    return *np.mean(module.shares, 0), *(np.mean(1 / rank_first(each).filtered) for each in (scores, empty_last))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", default="wn18rr-v1")
    parser.add_argument("--quick", action="store_true", help="the quick schedule, not two epochs of the paper's")
    parser.add_argument("--arms", nargs="+", choices=ARMS, default=[name for name in ARMS if name != "default"])
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    given = parser.parse_args()
    logging.disable(logging.INFO)
    data, recipe = KGDataModule(given.data), "quick" if given.quick else "short"
    print("data,recipe,arm,seed,similar,empty_positives,empty_negatives,mrr,mrr_empty_last")
    for seed in given.seeds:
        for name in given.arms:
            figures = (f"{figure:.4f}" for figure in measure(data, ARMS[name], seed, given.quick))
            print(given.data, recipe, name, seed, *figures, sep=",", flush=True)

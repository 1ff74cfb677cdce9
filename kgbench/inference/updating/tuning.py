"""Embeddings for a changed graph: those of new entities are learned, and those that the change touches are nudged."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn

from kgbench.config.settings import Settings
from kgbench.data.dataset import Dataset
from kgbench.data.kg_datamodule import KGDataModule
from kgbench.errors import InputError
from kgbench.graph.neighbourhoods import Neighbourhoods
from kgbench.graph.random import derive_seed
from kgbench.graph.statistics import degrees
from kgbench.graph.triples import Graph
from kgbench.nn.batch import Batch
from kgbench.nn.network import Network
from kgbench.runs.stages import stage_module

_PASSES = 6
_RATE = 0.35  # the first step of a new entity, as a share of the table's typical number
_MUCH = 0.6  # from this share of changed facts, all of an entity's facts are learned again


class Tuner:
    """Only the rows of entities move, by Adagrad on the stage's own loss and negatives. All other weights stay.

    A row's rate grows with the share of its entity's facts that changed, so an untouched entity keeps its embedding.
    No Trainer runs this, since it has no epochs over the graph, no validation and no checkpoints.
    """

    def __init__(self, settings: Settings, stage: str, before: Graph, after: Dataset) -> None:
        self.module, self.before = stage_module(settings, stage, KGDataModule(after)), before
        self.network, self.graph = self.module.network, self.module.dataset.graph
        self.seed = derive_seed(settings.seed, "update", after.sha256)
        is_added = ~after.index(before.triples).contains(self.graph.triples)
        gone = before.triples[~self.graph.known.contains(before.triples)]
        changes = degrees(replace(self.graph, triples=np.concatenate([self.graph.triples[is_added], gone])))
        self.shares = np.minimum(changes / np.maximum(degrees(self.graph), 1), 1)  # (entities,)
        self.is_old = np.zeros(self.graph.num_entities, bool)
        self.is_old[: before.num_entities] = before.seen_entities
        self.is_due = is_added | (self.shares[self.graph.triples[:, ::2]] >= _MUCH).any(1)  # (facts,) to go over

    def tuned(self, trained: Network) -> Network:
        tables = self._take_over(trained)
        if tables and self.is_due.any():
            with torch.random.fork_rng(devices=[]):
                torch.manual_seed(self.seed)
                self._place_newcomers(tables)
                self._descend(tables)
        return self.network.eval()

    @torch.no_grad()
    def _take_over(self, trained: Network) -> list[Tensor]:
        """Copy its weights, and give those that have a row for each entity. What derives from the graph is new."""
        own, tables = self.network.state_dict(keep_vars=True), []
        for name, weight in [*trained.named_parameters(), *trained.named_buffers()]:
            if name not in own:
                continue
            is_table = weight.shape[:1] + own[name].shape[:1] == (self.before.num_entities, self.graph.num_entities)
            if own[name].shape[is_table:] != weight.shape[is_table:]:
                raise InputError(
                    f"This model cannot be updated: the shape of {name} depends on the graph. Train again."
                )
            (own[name][: len(weight)] if is_table else own[name]).copy_(weight)
            tables += [own[name]] if is_table and isinstance(weight, nn.Parameter) else []
        return tables

    @torch.no_grad()
    def _place_newcomers(self, tables: list[Tensor]) -> None:
        """Each starts among the entities that have the same facts, the rarer of which count more."""
        newcomers = np.flatnonzero(self.graph.seen_entities & ~self.is_old)
        if not len(newcomers):
            return
        around = Neighbourhoods(self.graph, self.module.dataset.symmetric)
        traits = np.unique(around.has[newcomers].indices)
        holders = around.by_trait[traits] @ sparse.diags_array(self.is_old.astype(np.float32))
        counts = holders.sum(1)
        weights = around.has[newcomers][:, traits] @ sparse.diags_array(around.weights[traits] * (counts > 0))
        totals = weights.sum(1)
        for table in tables:
            rows = table.view(len(table), -1)
            means = holders @ rows.numpy() / np.maximum(counts, 1)[:, None]
            placed = (weights @ means)[totals > 0] / totals[totals > 0, None]
            rows[newcomers[totals > 0]] = torch.from_numpy(placed).to(rows)

    def _descend(self, tables: list[Tensor]) -> None:
        self.network.train().requires_grad_(False)
        for part in self.network.modules():
            if isinstance(part, nn.Embedding):
                part.sparse = True
            if isinstance(part, nn.BatchNorm1d | nn.BatchNorm2d):  # its statistics belong to the weights that stay
                part.eval()
        moving = torch.from_numpy(np.flatnonzero(self.shares))
        shares = torch.from_numpy(self.shares).float()[moving]
        rates, squares = [], [torch.zeros_like(table[moving]) for table in tables]
        for table in tables:
            size = table.requires_grad_().detach()[torch.from_numpy(self.is_old)].square().mean().sqrt()
            rates.append((_RATE * size * shares).view(-1, *[1] * (table.ndim - 1)))
        for loss in self._losses():
            gradients = torch.autograd.grad(loss, tables, allow_unused=True)
            for table, gradient, square, rate in zip(tables, gradients, squares, rates, strict=True):
                if gradient is not None:
                    own = gradient.index_select(0, moving).to_dense()
                    table.data[moving] -= rate * own / (square.addcmul_(own, own).sqrt() + 1e-10)

    def _losses(self) -> Iterator[Tensor]:
        """Each estimates the loss over the whole graph, from a batch of the changed facts and a batch of the others.

        The others count by their number. If they did not, a new entity would become the answer to every query.
        """
        self.module.sampler = self.module.default_sampler()
        self.module.sampler.attach(self.network)
        random, (changed, others) = np.random.default_rng(self.seed), map(np.flatnonzero, (self.is_due, ~self.is_due))
        size = self.module.stage.batch_size or len(changed)
        for number in range(_PASSES):
            replayed = random.choice(others, min(len(others), max(len(changed), size)), replace=False)
            rest = cycle(self._batches(replayed, number) if len(others) else ())
            for batch in self._batches(changed, number):
                loss = self._loss(batch)
                yield loss + len(others) / len(changed) * self._loss(next(rest)) if len(others) else loss

    def _loss(self, batch: Batch) -> Tensor:
        step: Any = self.module.training_step(batch, 0)
        return step["loss"] if isinstance(step, dict) else step

    def _batches(self, rows: np.ndarray, epoch: int) -> Iterator[Batch]:
        confidence = None if self.graph.confidence is None else self.graph.confidence[rows]
        data = self.module.data_module(replace(self.graph, triples=self.graph.triples[rows], confidence=confidence))
        data.draw = self.module.sampler.draw_in
        data.steps.set_epoch(epoch)
        return (data.batch(*step) for step in data.steps)

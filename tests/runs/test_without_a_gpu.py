"""What a GPU would do, on a stand-in that counts waits, copies and memory."""

import copy
import functools
import os
import re
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest
import torch
from gpu import check
from gpu.agreement import CPU, Agreement, Place, outcome
from pytorch_lightning import Callback
from scipy.stats import rankdata
from stand_in import DEVICE, stand_in, trainer_options
from support import as_set, graph_of, random_graph
from torch import nn
from torch.testing import assert_close

from kgbench.data.sources import load_dataset
from kgbench.errors import InputError
from kgbench.evaluation.ranker import rank_answers, rank_triples
from kgbench.graph.triples import HEAD, TAIL
from kgbench.kernels import room
from kgbench.kernels.dispatch import plain_definitions
from kgbench.kernels.recurrence import gru_states
from kgbench.kernels.transfer import host, send
from kgbench.models.baselines.nbfnet import NbfNet
from kgbench.models.korder.convkb import ConvKB
from kgbench.negatives.pool import PoolSampler
from kgbench.negatives.sampler import Wanted
from kgbench.nn.batch import Batch, Negatives
from kgbench.nn.embedding import EmbeddingNetwork
from kgbench.nn.lookups import mark_lookups
from kgbench.nn.optimiser import RowAdam
from kgbench.nn.scorer import Queries
from kgbench.nn.tensor_predictor import scores_to_rank
from kgbench.runs import device as devices
from kgbench.runs.runner import configure
from kgbench.runs.shares import NegativeShares

MB = 2**20
dataset_of = functools.cache(load_dataset)


def test_the_stand_in_notices_waits_and_mixed_devices():
    with stand_in() as device:
        values = send(np.arange(4), DEVICE)
        assert (host(values).tolist(), device.waits) == ([0, 1, 2, 3], [])
        host(values[1:]), values.sum().item(), values[values > 1], values.nonzero(), torch.ones(2).to(DEVICE)
        assert len(device.waits) == 5
        with pytest.raises(AssertionError, match="mixes two devices"):
            values + torch.ones(4)


class SecondStep(Callback):
    """The waits from the end of one step to the end of the next, other than those of the comparison itself."""

    def __init__(self, device):
        self.device = device

    def on_train_batch_end(self, *arguments):
        self.waits = [wait for wait in self.device.waits if not re.search(r"agreement\.(Outcome|_)", wait)]
        self.device.reset()


@pytest.mark.parametrize(
    "case",
    [
        *("complex", "conve", "compgcn", "ptranse", "nbfnet", "inverse", "dskg", "rsn", "snri", "rgcn", "gat"),
        *("passleaf", "calibrated", "convkb", "kbat encoder", "korder encoder"),
        "complex train model.stages.train.by_query=true",
    ],
)
def test_a_step_never_waits_and_agrees_with_the_cpu(case):
    model, stage, *overrides = case.split() if " " in case else (case, "")
    settings = configure([f"model={model}", "schedule=smoke", "data.size=700", *overrides])
    dataset = dataset_of(**{key: settings.data[key] for key in ("name", "size", "confidence")})
    given = settings, stage or [*settings.stages][-1], dataset, None, 3
    expected = outcome(CPU, *given)
    with stand_in() as device:
        watchers = NegativeShares(dataset.known), SecondStep(device)
        found = outcome(Place(DEVICE, trainer_options()), *given, *watchers)
    assert watchers[1].waits == []
    assert (agreement := Agreement.of(expected, found)).holds, agreement


def test_the_pool_keeps_and_gives_back_without_waiting():
    graph = random_graph()
    settings = {"fill_from": 1, "use_after": 2, "ramp": 1, "max_share": 0.5, "capacity": 99, "side": "both"}
    pool = PoolSampler(graph, Wanted(2), **settings, spare_known=True, loop=False)
    pool.epoch, pool.device = 3, DEVICE
    with stand_in() as device:
        for seed in range(2):
            batch = Batch(torch.from_numpy(graph.triples), pool.draw(graph.triples, seed)).sent_to(DEVICE)
            pool.keep(batch, batch.negatives.ids.float())
        assert (len(host(batch.negatives.pooled.triples)), device.waits) == (len(graph.triples), [])


@pytest.mark.parametrize("reads_all", [False, True])
def test_rows_are_updated_as_by_sparse_gradients_through_accumulation_and_skipped_steps(reads_all):
    def descend(table):
        optimiser, random = RowAdam(table.parameters(), 0.1, 0.3), np.random.default_rng(0)
        for step in range(4):
            optimiser.zero_grad()
            for ids in random.integers(40, size=(2, 2, 3)):
                loss = table(send(ids, table.weight.device)).sin().sum() + (table.weight.sum() if reads_all else 0)
                optimiser.note_rows(loss)
                loss.backward()
            if step != 1:  # as loss scaling skips one after an overflow
                optimiser.step()
        return table.weight.detach()

    start = torch.randn(40, 5)
    expected = descend(nn.Embedding.from_pretrained(start.clone(), freeze=False, sparse=True))
    with stand_in() as device:
        mark_lookups(table := nn.Embedding.from_pretrained(send(start, DEVICE), freeze=False))
        found = descend(table)
        assert device.waits == []
        assert_close(found.cpu(), expected)
    assert (expected == start).all(1).any() != reads_all


def test_counts_on_a_device_are_scipys_ranks():
    graph = random_graph(rows=90)
    facts, scores = as_set(graph.triples), torch.randint(4, (len(graph.triples), 12)).float()
    with stand_in():
        ranks = rank_answers(scores.to(DEVICE), graph.triples, TAIL, graph.known)
        with pytest.raises(InputError, match="NaN or infinite"):
            rank_answers(scores.log().to(DEVICE), graph.triples, TAIL, graph.known)
    for (h, r, t), row, raw, filtered in zip(graph.triples, scores.numpy(), ranks.raw, ranks.filtered, strict=True):
        false = [other for other in range(12) if (h, r, other) not in facts]
        assert (raw, filtered) == (rankdata(-row)[t], rankdata(-row[[t, *false]])[0])


def test_ranking_copies_only_the_counts_and_waits_once_a_chunk():
    graph = random_graph(entities=500)
    network = EmbeddingNetwork(graph, encoder={"name": "table", "width": 8}, scorer={"name": "complex"}, loop_bias=True)
    network.loops.data += 1
    with stand_in() as device:
        predictor = network.to(DEVICE).predictor(1)
        device.reset()
        rank_triples(scores_to_rank(predictor), graph.triples, graph.known)
        assert (len(device.waits), device.fetched) == (2, 20 * 2 * len(graph.triples))


def test_ranking_takes_larger_chunks_with_more_free_memory_and_stays_within_it():
    scorer, vectors = ConvKB(32, filters=16, dropout=0.0, init="random"), torch.randn(2100, 32)
    queries, counts = Queries(torch.randn(8, 32), torch.randn(8, 32), torch.full((8,), HEAD)), []
    with torch.no_grad():
        expected = scorer.ranker(vectors, 1)(queries)
        for free in (64 * MB, 256 * MB):
            with stand_in(free) as device:
                score_all = copy.deepcopy(scorer).to(DEVICE).ranker(vectors.to(DEVICE), 1)
                assert_close(score_all(Queries(*(part.to(DEVICE) for part in queries))).cpu(), expected)
            assert free / 16 < device.peak < free / 2
            counts.append(device.operations)
    assert counts[0] > 2 * counts[1]


@pytest.mark.parametrize(("free", "cells"), [(10.9e9, 2**27), (2e9, 2**26), (0, 2**24)])
def test_free_memory_is_within_the_cap_and_counts_what_pytorch_has_cached(free, cells):
    answers = {"mem_get_info": (free, 80e9), "get_per_process_memory_fraction": 11 / 80}
    answers |= {"memory_reserved": 5e9, "memory_allocated": 4e9}
    with mock.patch.multiple(torch.cuda, **{name: mock.Mock(return_value=value) for name, value in answers.items()}):
        assert room.working_cells(torch.device("cuda")) == cells


def nbfnet_step(network, graph, device, fp16=False):
    batch = Batch(torch.from_numpy(graph.triples[:4]), Negatives(torch.arange(5)[None], torch.full((4,), TAIL)))
    with torch.autocast("cpu", torch.float16, enabled=fp16):
        scores = network.to(device)(batch.sent_to(device))
    return [each.cpu() for each in (scores, *torch.autograd.grad(scores.square().sum(), list(network.parameters())))]


@pytest.mark.parametrize("aggregate", ["sum", "pna"])
def test_nbfnet_holds_only_a_part_of_its_messages(aggregate, monkeypatch):
    torch.manual_seed(0)
    graph = random_graph(entities=30, relations=6, rows=4000)
    network = NbfNet(graph, width=32, layers=1, aggregate=aggregate, dependent=True, mask="triple")
    expected = nbfnet_step(network, graph, torch.device("cpu"))
    one_tensor = 4 * 2 * len(graph.triples) * 32 * 4  # of (queries, edges, width), in bytes
    monkeypatch.setattr(room, "_CPU_CELLS", 2**16)
    with stand_in() as device:
        assert_close(nbfnet_step(network, graph, DEVICE), expected, rtol=2e-3, atol=2e-3)
    assert device.peak < one_tensor


def test_nbfnet_sums_a_hubs_messages_beyond_the_range_of_fp16():
    graph = graph_of(*((leaf, 0, 0) for leaf in range(1, 3000)))
    network = NbfNet(graph, width=4, layers=2, aggregate="sum", dependent=False, mask="triple")
    network.layers[0].gain_and_bias.data[1], network.layers[1].relations.data[:] = 30, 1
    with plain_definitions():
        assert all(each.isfinite().all() for each in nbfnet_step(network, graph, torch.device("cpu"), fp16=True))


def test_the_gru_takes_as_many_operations_for_many_sequences_as_for_few():
    counts = []
    for lengths in ([2, 3, 1], [2, 3, 1] * 20):
        with stand_in() as device:
            inputs, initial = (torch.randn(rows, 4, device=DEVICE) for rows in (sum(lengths), len(lengths)))
            gru = nn.GRU(4, 4, bidirectional=True).to(DEVICE)
            device.reset()
            gru_states(gru, inputs.requires_grad_(), initial, np.cumsum([0, *lengths])).sum().backward()
        counts.append((device.operations, device.waits))
    assert counts[0] == counts[1] == (counts[0][0], [])


def options_of(*overrides):
    return configure(["model=complex", "schedule=smoke", *overrides]).trainer


def test_gpus_are_chosen_by_number(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 3)
    device = devices.choose_device(options := options_of("trainer.devices=[2,0]"))
    assert (device, devices.count_devices(options, device)) == (torch.device("cuda", 2), 2)
    with pytest.raises(InputError, match="sees 3 GPU"):
        devices.check_devices(options_of("trainer.devices=[3]"))


def test_an_apple_gpu_is_used_on_request_in_fp32(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    chosen = [devices.check_devices(options_of(f"trainer.accelerator={asked}")) for asked in ("auto", "gpu", "mps")]
    assert [device.type for device in chosen] == ["cpu", "mps", "mps"]
    assert devices.choose_precision(options_of(), chosen[-1]) == "32-true"


@pytest.mark.parametrize(
    ("value", "calls"), [("null", []), ("true", [(True, False)]), ("warn", [(True, True)]), ("false", [(False, False)])]
)
def test_deterministic_reaches_pytorch(value, calls, monkeypatch):
    monkeypatch.setattr(torch, "use_deterministic_algorithms", lambda mode, warn_only: made.append((mode, warn_only)))
    made = []
    with mock.patch.dict(os.environ):
        devices.prepare(options_of(f"trainer.deterministic={value}"), torch.device("cpu"))
    assert made == calls


def test_the_gpu_check_fails_without_a_gpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert "no CUDA device" in check.run(SimpleNamespace(rehearse=False), 0)

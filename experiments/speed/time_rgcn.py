"""The R-GCN layers against PyG's on one sampled batch, and a step's time as the graph grows."""

import numpy as np
import torch
from timing import Training, row, seconds_per_call
from torch_geometric.nn import FastRGCNConv, RGCNConv

from kgbench.runs.provenance import peak_memory_mb
from kgbench.runs.runner import configure

PEER_CELLS = 2**29  # FastRGCNConv gathers a weight matrix per edge; past this, it would not fit in 6 GB


def layers(kind, parts):
    """Two layers, forward and backward, at the paper's size. Both sides compute the last for seed nodes only."""
    overrides = "+experiment=rgcn_fb237", "schedule=paper", f"model.decomposition={kind}", f"model.parts={parts}"
    training = Training(configure([*overrides, "model.dropout=0"]))
    training.data.draw, encoder = training.sampler.draw_in, training.module.network.encoder
    batch = training.data.batch(np.random.default_rng(0).choice(len(training.graph.triples), 256), 0)
    graph, seeds, width = batch.context, batch.entities()[0], encoder.width
    into_seeds = graph.edge_index[1] < len(seeds)
    ours, peers = seconds_per_call(lambda: encoder.for_batch(seeds, batch).entities.sum().backward()), {}
    for peer in (RGCNConv, FastRGCNConv):
        if peer is FastRGCNConv and graph.num_edges * width**2 // (parts if kind == "block" else 1) > PEER_CELLS:
            continue
        size = {"num_blocks" if kind == "block" else "num_bases": parts}
        first, second = (peer(width, width, 2 * training.graph.num_relations, **size) for _ in range(2))

        def step(first=first, second=second):
            x = first(encoder.entities(graph.n_id), graph.edge_index, graph.edge_type).relu()
            second((x, x[: len(seeds)]), graph.edge_index[:, into_seeds], graph.edge_type[into_seeds]).sum().backward()

        peers[peer.__name__] = seconds_per_call(step)
    for name, seconds in peers.items():
        yield row(
            f"encode, {parts} {kind}, {graph.num_edges} edges", "fb15k-237", "batches", 1 / ours, name, 1 / seconds
        )


def growth():
    clocks = [Training(configure(["model=rgcn", f"data.size={size}"])).timed() for size in (10**7, 10**6)]
    large, small = (clock.steps / clock.seconds for clock in clocks)
    return row("train rgcn", "family, 10 million", "steps", large, "1 million", small) | {
        "peak_memory_mb": peak_memory_mb()
    }


def rows():
    torch.manual_seed(0)
    yield growth()
    yield from layers("block", 64)
    yield from layers("basis", 2)

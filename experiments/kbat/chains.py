"""A graph that only a third-order neighbour solves, and what stops the encoder: python experiments/kbat/chains.py

Each item ends a chain of its own, source -> a -> b -> item, from one of four sources. The fact (label, names, item)
tells which. Only those facts are learned, and the encoder's entity table is frozen, so no embedding can carry the
answer down a chain.
"""

import numpy as np
import torch
from torch.nn.functional import cross_entropy

from kgbench.graph.triples import Graph
from kgbench.models.korder.network import KOrder
from kgbench.nn.table import EmbeddingTable

CLASSES, ITEMS, WIDTH = 4, 600, 16
LEADS_TO, NAMES = 0, 1
ARMS = {
    "k = 1": {"k": 1},
    "k = 2": {"k": 2},
    "k = 3": {},
    "k = 3, targets visible": {"hide_targets": False},
    "k = 3, after TransE": {"after_transe": True},
    "k = 3, after TransE, concatenated": {"after_transe": True, "residual": "concatenated", "width": 2 * WIDTH},
}


def chains():
    """The graph, the naming facts in it, and those held out. The labels are the first entities."""
    labels = np.arange(ITEMS) % CLASSES
    path = [CLASSES + labels, *(2 * CLASSES + np.arange(3 * ITEMS).reshape(3, ITEMS))]
    links = [np.column_stack([path[step], np.full(ITEMS, LEADS_TO), path[step + 1]]) for step in range(3)]
    links.append(np.array([(label, LEADS_TO, label) for label in range(CLASSES)]))  # or they get no message
    known, held_out = np.split(np.column_stack([labels, np.full(ITEMS, NAMES), path[-1]]), 2)
    return Graph(np.concatenate([*links, known]), 2 * CLASSES + 3 * ITEMS, 2), known, held_out


def scores(encoder, facts):
    """(facts, labels), by TransE's score."""
    entities, relations = encoder(np.concatenate([np.arange(CLASSES), facts[:, 2]]), facts)
    return -torch.cdist(entities[CLASSES:], entities[:CLASSES] + relations[NAMES], p=1)


def fit(encoder, facts, steps):
    """Gives the loss at the first step."""
    optimiser, losses = torch.optim.Adam(encoder.parameters(), 0.01), []
    for _ in range(steps):
        loss = cross_entropy(scores(encoder, facts), torch.from_numpy(facts[:, 0]))
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        losses.append(loss.item())
    return losses[0]


def trial(seed=0, steps=60, after_transe=False, **changes):
    """The encoder's first loss, and the shares of training and of held-out items that it then labels rightly."""
    torch.manual_seed(seed)
    graph, known, held_out = chains()
    sizes = {"input_width": WIDTH, "width": WIDTH, "heads": 2, "k": 3, "b": 5, "rho": 0.7}
    options = {"dropout": 0.0, "density": False, "gates": False, "init": "identity", "hide_targets": True}
    encoder = KOrder(graph, **sizes | options | changes)
    if after_transe:
        fit(table := EmbeddingTable(graph, width=WIDTH, unit=True), known, steps)
        encoder.start_from(table)
    encoder.table.entities.requires_grad_(False)
    loss = fit(encoder, known, steps)
    return loss, *(
        (scores(encoder.eval(), facts).argmax(1).numpy() == facts[:, 0]).mean() for facts in (known, held_out)
    )


if __name__ == "__main__":
    print("| Encoder | First loss | Training items | Held-out items |\n|---|---|---|---|")
    for name, changes in ARMS.items():
        means = np.mean([trial(seed, **changes) for seed in range(5)], 0)
        print(f"| {name} | " + " | ".join(f"{mean:.2f}" for mean in means) + " |")

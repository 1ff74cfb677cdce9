"""Entity embeddings for the networks that learn none."""

import numpy as np
import torch
from torch import Tensor

from kgbench.graph.triples import HEAD, RELATION, TAIL, Graph
from kgbench.kernels.aggregate import weighted_sums
from kgbench.nn.encoder import Vectors


@torch.no_grad()
def profile_vectors(graph: Graph, relations: Tensor) -> Vectors:
    """An entity is the mean relation embedding of its incoming edges, beside that of its outgoing ones."""
    sides = []
    for slot in (TAIL, HEAD):
        edges = graph.triples[np.argsort(graph.triples[:, slot], kind="stable")]
        centres, types = (torch.tensor(edges[:, column], device=relations.device) for column in (slot, RELATION))
        shares = (1 / torch.bincount(centres))[centres, None]
        sides.append(weighted_sums(shares, relations, types, centres, graph.num_entities)[:, 0])
    return Vectors(torch.cat(sides, 1), relations.detach())

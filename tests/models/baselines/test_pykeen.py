"""Equal weights give PyKEEN's scores and ranks. ask_pykeen.py wrote its answers into pykeen.pt."""

from pathlib import Path

import numpy as np
import pytest
import torch

from kgbench.evaluation.ranker import rank_triples
from kgbench.graph.known import KnownTriples
from kgbench.graph.triples import Graph
from kgbench.nn.embedding import EmbeddingNetwork

PYKEEN = torch.load(Path(__file__).with_name("pykeen.pt"))
WIDTH, ROWS, FILTERS = 24, 4, 3


def ours_with(name, graph, vectors, weights):
    """Our network with the peer's weights."""
    entities, *bias, relations = vectors
    if name == "rotate":
        relations = torch.complex(relations.angle(), torch.zeros(()))
    entities, relations = (torch.cat([m.real, m.imag], 1) if m.is_complex() else m for m in (entities, relations))
    scorer = {"name": name}
    if name == "conve":
        entities, relations = (
            torch.column_stack([entities, *bias]),
            torch.nn.functional.pad(relations, (0, 1)).repeat(2, 1),
        )
        scorer |= {"rows": ROWS, "filters": FILTERS, "input_dropout": 0, "filter_dropout": 0, "dropout": 0}
    if name == "convkb":
        scorer |= {"filters": FILTERS, "dropout": 0, "init": "random"}
    table = {"name": "table", "width": entities.shape[1]}
    network = EmbeddingNetwork(graph, encoder=table, scorer=scorer, reciprocal=name == "conve")
    network.encoder.entities.weight.data, network.encoder.relations.data = entities, relations
    own = network.scorer
    if name == "conve":
        layers = own.image_norm, own.convolution, own.filter_norm, own.projection, own.norm
        for ours, theirs in zip(
            (value for layer in layers for value in layer.state_dict().values()), weights, strict=True
        ):
            ours.copy_(theirs)
    if name == "convkb":
        own.filters.data = torch.column_stack([weights[0].view(FILTERS, 3), weights[1]])
        own.weights.data, own.bias.data = weights[2].view(FILTERS, WIDTH), weights[3][0]
    return network


@pytest.mark.parametrize("name", ["transe", "distmult", "complex", "rotate", "conve", "convkb"])
def test_scores_and_filtered_ranks_are_pykeens(name):
    (train, valid, test), theirs = (split.numpy() for split in PYKEEN["splits"]), PYKEEN[name]
    predictor = ours_with(name, Graph(train, *PYKEEN["sizes"]), theirs["vectors"], theirs["weights"]).predictor(1)
    scores = predictor.score(test)
    scores = -np.sqrt(-scores) if name == "rotate" else scores  # PyKEEN's is the root of ours, so it ranks alike
    assert scores == pytest.approx(theirs["scores"].numpy(), abs=1e-5 * float(abs(scores).max()))
    known = KnownTriples(np.concatenate([train, valid, test]), *PYKEEN["sizes"])
    sides = slice(1, 2) if name == "conve" else slice(2)  # our ConvE answers a head query by a reverse relation
    ranks = rank_triples(predictor.score_all, test, known).filtered[sides]
    apart = abs(ranks - torch.stack(theirs["ranks"]).numpy()[sides])
    assert apart.max() <= 1 and np.count_nonzero(apart) <= 1  # rounding may swap a near tie

"""Check that equal weights give PyKEEN's scores, and its realistic filtered ranks: agree_with_pykeen.py PEER_PYTHON

The peer's half runs in its own environment, as `agree_with_pykeen.py --peer FOLDER`.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch

WIDTH, ROWS, FILTERS = 24, 4, 3
MODELS = ("transe", "distmult", "complex", "rotate", "conve", "convkb")
SPLITS = ("train", "valid", "test")


def peer_side(folder):
    from pykeen import models
    from pykeen.evaluation import RankBasedEvaluator
    from pykeen.triples import CoreTriplesFactory

    data = np.load(folder / "triples.npz")
    train, valid, test = (torch.from_numpy(data[split]) for split in SPLITS)
    factory = CoreTriplesFactory.create(train, *data["sizes"].tolist())
    image = {"embedding_height": ROWS, "embedding_width": WIDTH // ROWS, "output_channels": FILTERS}
    options = {"transe": {"scoring_fct_norm": 1}, "conve": image, "convkb": {"num_filters": FILTERS}}
    for name in MODELS:
        model = models.model_resolver.make(
            name, options.get(name), triples_factory=factory, embedding_dim=WIDTH, random_seed=0
        )
        for key, value in model.interaction.state_dict().items():  # so that the batch norms do something
            if key.endswith(("running_mean", "running_var")):
                value.uniform_(0.5 * key.endswith("var"), 1.5 if key.endswith("var") else 0.1)
        for bias in model.entity_representations[1:]:
            next(bias.parameters()).data.normal_()
        evaluator = RankBasedEvaluator(clear_on_finalize=False)
        evaluator.evaluate(model.eval(), test, batch_size=16, additional_filter_triples=[train, valid], use_tqdm=False)
        with torch.no_grad():
            found = {
                "vectors": [part(None) for part in (*model.entity_representations, *model.relation_representations)],
                "weights": list(model.interaction.state_dict().values()),
                "scores": model.score_hrt(test)[:, 0],
                "ranks": [
                    torch.from_numpy(np.concatenate(evaluator.ranks[side, "realistic"])) for side in ("head", "tail")
                ],
            }
        torch.save(found, folder / f"{name}.pt")


def ours_with(name, graph, vectors, weights):
    """Our network with the peer's weights."""
    from kgbench.nn.embedding import EmbeddingNetwork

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


def compare(peer_python, folder):
    import kgbench
    from kgbench.evaluation.ranker import rank_triples

    data, agreed = kgbench.dataset("family", size=3000), True
    sizes = data.num_entities, data.num_relations
    np.savez(folder / "triples.npz", **{split: data.split(split) for split in SPLITS}, sizes=sizes)
    subprocess.run([peer_python, __file__, "--peer", folder], check=True)
    for name in MODELS:
        theirs = torch.load(folder / f"{name}.pt")
        predictor = ours_with(name, data.graph, theirs["vectors"], theirs["weights"]).predictor(1)
        scores = predictor.score(data.test)
        scores = -np.sqrt(-scores) if name == "rotate" else scores  # PyKEEN's is the root of ours, so it ranks alike
        gap = abs(scores - theirs["scores"].numpy()).max() / abs(scores).max()
        sides = slice(name == "conve", 2)  # our ConvE answers a head query by a reverse relation
        ranks = rank_triples(predictor.score_all, data.test, data.known).filtered[sides]
        apart = abs(ranks - torch.stack(theirs["ranks"]).numpy()[sides])
        print(f"{name:9} scores within {gap:.0e} of the largest; {(apart == 0).sum()} of {apart.size} ranks equal")
        agreed &= gap < 1e-5 and apart.max() <= 1 and apart.mean() < 0.005  # rounding may swap a near tie
    return agreed


if __name__ == "__main__":
    if sys.argv[1] == "--peer":
        peer_side(Path(sys.argv[2]))
    else:
        with tempfile.TemporaryDirectory() as scratch:
            sys.exit(not compare(sys.argv[1], Path(scratch)))

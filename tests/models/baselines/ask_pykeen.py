"""Write pykeen.pt: random weights, with the scores and the realistic filtered ranks that PyKEEN gives them.

It runs in the peers' environment, through `make peer-check`.
"""

from pathlib import Path

import numpy as np
import pykeen
import torch
from pykeen import models
from pykeen.evaluation import RankBasedEvaluator
from pykeen.triples import CoreTriplesFactory

WIDTH, ROWS, FILTERS = 24, 4, 3
ENTITIES, RELATIONS = 40, 3
MODELS = ("transe", "distmult", "complex", "rotate", "conve", "convkb")


def ask(file):
    random = np.random.default_rng(0)  # dense, so that filtering changes most ranks
    triples = np.unique(random.integers(0, [ENTITIES, RELATIONS, ENTITIES], (700, 3)), axis=0)
    test, valid, train = map(torch.tensor, np.split(random.permutation(triples), [100, 200]))
    factory = CoreTriplesFactory.create(train, ENTITIES, RELATIONS)
    image = {"embedding_height": ROWS, "embedding_width": WIDTH // ROWS, "output_channels": FILTERS}
    options = {"transe": {"scoring_fct_norm": 1}, "conve": image, "convkb": {"num_filters": FILTERS}}
    answers = {"splits": [train, valid, test], "sizes": [ENTITIES, RELATIONS], "pykeen": pykeen.get_version()}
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
        answers[name] = found
    torch.save(answers, file)


if __name__ == "__main__":
    ask(Path(__file__).with_name("pykeen.pt"))

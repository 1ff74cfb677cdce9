"""One curve of PyKEEN: python quality_pykeen.py DATA.npz KEY=VALUE ..., with the keys of `Recipe`."""

import contextlib
import gc
import logging
import resource
import sys
from dataclasses import dataclass

import numpy as np
import torch
import torch._dynamo  # which every optimiser imports when it is first made
import yaml
from pykeen.losses import CrossEntropyLoss
from pykeen.models import ERModel
from pykeen.nn import Embedding
from pykeen.training import LCWATrainingLoop, SLCWATrainingLoop, SymmetricLCWATrainingLoop, TrainingCallback
from pykeen.triples import CoreTriplesFactory
from pykeen.triples.weights import RelationLossWeighter
from quality_curve import Curve

MEMORY_CAP = 6 * 2**30
LOOPS = {"lcwa": LCWATrainingLoop, "symmetric": SymmetricLCWATrainingLoop, "slcwa": SLCWATrainingLoop}


@dataclass
class Recipe:
    seconds: float  # at which it is stopped
    model: str = "distmult"  # or complex, cp or rescal
    width: int = 256  # real numbers
    loop: str = "lcwa"
    negatives: int = 32  # of slcwa
    loss: str = "crossentropy"
    answers: float = 0.0  # our loss: a query of lcwa weighs its number of answers to this power
    relation_weights: bool = False  # PyKEEN's own weighter: a query weighs its relation's mean number of answers
    smoothing: float = 0.0
    batch: int = 256
    optimiser: str = "adagrad"
    lr: float = 0.1
    decay: float = 1.0  # of the rate, each epoch
    n3: float = 0.0
    dropout: float = 0.0  # of entities
    relation_dropout: float = 0.0
    spread: float = 0.001  # of the first weights
    bf16: bool = True  # autocast, which leaves complex numbers as they are


class ByAnswers(CrossEntropyLoss):
    """PyKEEN's own weighs all queries alike, where MRR, and LibKGE's 1vsAll, count each answer."""

    def __init__(self, power):
        super().__init__()
        self.power = power

    def process_lcwa_scores(self, predictions, labels, **_):
        answers = labels.sum(1)
        losses = torch.nn.functional.cross_entropy(predictions, labels, reduction="none") / answers
        return (losses * answers**self.power).sum() / (answers**self.power).sum()


def by_relation(factory):
    triples = factory._add_inverse_triples_if_necessary(factory.mapped_triples).numpy()
    queries = np.unique(triples[:, 0] * factory.num_relations + triples[:, 1]) % factory.num_relations
    return RelationLossWeighter(torch.from_numpy(np.bincount(triples[:, 1]) / np.bincount(queries)).float())


def embedding(recipe, count, shape, dropout):
    # Applied once, N3 falls on a batch's own rows, and not on the whole table as well.
    n3 = {"p": 3.0, "weight": recipe.n3, "apply_only_once": recipe.loop == "lcwa"}
    return Embedding(
        max_id=count,
        shape=shape,
        dtype=torch.cfloat if recipe.model == "complex" else torch.float,
        initializer=lambda weights: torch.nn.init.normal_(weights, std=recipe.spread),
        dropout=dropout or None,
        **({"regularizer": "powersum", "regularizer_kwargs": n3} if recipe.n3 else {}),
    )


def model_of(recipe, factory):
    """PyKEEN's DistMult holds batch x entities x width. CP with one table is the same model, by a matrix product."""
    width = recipe.width
    shape = {"complex": (width // 2,), "rescal": (width,)}.get(recipe.model, (1, width))
    entities = [embedding(recipe, factory.num_entities, shape, recipe.dropout)]
    if recipe.model == "cp":
        entities.append(embedding(recipe, factory.num_entities, shape, recipe.dropout))
    if recipe.model == "distmult":
        entities *= 2
    shape = (width, width) if recipe.model == "rescal" else shape
    return ERModel(
        triples_factory=factory,
        interaction="cp" if recipe.model == "distmult" else recipe.model,
        entity_representations=entities,
        relation_representations=embedding(recipe, factory.num_relations, shape, recipe.relation_dropout),
        loss=ByAnswers(recipe.answers) if recipe.answers else recipe.loss,
        random_seed=0,
    )


@torch.no_grad()
def mrr(model, data):
    """Filtered, in fp32, with ties in the middle. It equals PyKEEN's own evaluator, in a fraction of the time."""
    ranks = []
    for target, slot in (("head", 0), ("tail", 2)):
        known = torch.from_numpy(data[f"known_{target}"])  # pairs of a row of the sample and an answer to it
        for start in range(0, len(data["sample"]), 250):
            rows = torch.from_numpy(data["sample"][start : start + 250])
            with torch.autocast("cpu", enabled=False):
                scores = model.predict(rows, target)
            own = scores.gather(1, rows[:, slot, None])
            row, answer = known[(start <= known[:, 0]) & (known[:, 0] < start + 250)].T
            scores[row - start, answer] = -torch.inf
            scores, own = scores.numpy(), own.numpy()
            ranks.append(1 + ((scores > own).sum(1) + (scores >= own).sum(1)) / 2)
    model.train()
    return float(np.mean(1 / np.concatenate(ranks)))


class Done(Exception):
    pass


class Watch(TrainingCallback):
    def __init__(self, recipe, data, curve):
        super().__init__()
        self.recipe, self.data, self.curve = recipe, data, curve
        curve.due = recipe.seconds / 50

    def post_batch(self, epoch, batch, **_):
        is_over = self.curve.seconds >= self.recipe.seconds
        if is_over or self.curve.seconds >= self.curve.due:
            precision = "bf16" if torch.is_autocast_enabled("cpu") else "fp32"
            self.curve.add(lambda: mrr(self.model, self.data), epoch=epoch, precision=precision)
        if is_over:
            raise Done


def train(recipe, data):
    curve = Curve()
    # The symmetric loop asks for heads itself, and does not read inverse triples.
    factory = CoreTriplesFactory.create(
        torch.from_numpy(data["train"]), *data["sizes"].tolist(), create_inverse_triples=recipe.loop != "symmetric"
    )
    model = model_of(recipe, factory)
    loop = LOOPS[recipe.loop](
        model=model,
        triples_factory=factory,
        optimizer=recipe.optimiser,
        optimizer_kwargs={"lr": recipe.lr, "fused": True},
        lr_scheduler="exponential",
        lr_scheduler_kwargs={"gamma": recipe.decay},
        loss_weighter=by_relation(factory) if recipe.relation_weights else None,
        automatic_memory_optimization=False,
        **({"negative_sampler_kwargs": {"num_negs_per_pos": recipe.negatives}} if recipe.loop == "slcwa" else {}),
    )
    is_bf16 = recipe.bf16 and recipe.model != "complex" and torch.cpu._is_avx512_bf16_supported()
    # With its cache, autocast around a whole run would go on using the first step's weights.
    with contextlib.suppress(Done), torch.autocast("cpu", enabled=is_bf16, cache_enabled=False):
        loop.train(
            factory,
            num_epochs=10**6,
            batch_size=recipe.batch,
            label_smoothing=recipe.smoothing,
            callbacks=Watch(recipe, data, curve),
            use_tqdm=False,
            pin_memory=False,
        )
    return model


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
    logging.disable(logging.WARNING)
    torch.set_flush_denormal(True)
    gc.freeze()  # PyKEEN collects garbage after each epoch, which would walk through all the imports
    settings = {key: yaml.safe_load(value) for key, value in (each.split("=") for each in sys.argv[2:])}
    train(Recipe(**settings), dict(np.load(sys.argv[1])))

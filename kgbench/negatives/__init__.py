"""Negative sampling. Each sampler is a Lightning callback: `Trainer(callbacks=[Bernoulli(n=16)])`."""

from kgbench.negatives.all import OneVsAll
from kgbench.negatives.bernoulli import Bernoulli
from kgbench.negatives.loguniform import LogUniform
from kgbench.negatives.mixed import Mixed
from kgbench.negatives.nscaching import NSCaching
from kgbench.negatives.pool import Pool
from kgbench.negatives.relation import Relation
from kgbench.negatives.similarity import Similarity
from kgbench.negatives.typed import Typed
from kgbench.negatives.uniform import Uniform

__all__ = [
    "Bernoulli",
    "LogUniform",
    "Mixed",
    "NSCaching",
    "OneVsAll",
    "Pool",
    "Relation",
    "Similarity",
    "Typed",
    "Uniform",
]

"""A model of your own: DistMult. Its settings are in model/my_distmult.yaml, beside this file.

kgbench --plugin examples/scorer.py model=my_distmult
"""

from torch import Tensor, nn

import kgbench
from kgbench.bounds import DropoutRate
from kgbench.nn.scorer import Scorer


@kgbench.register("scorer", "my_distmult")
class DistMult(Scorer):
    def __init__(self, width: int, *, dropout: DropoutRate) -> None:  # keyword-only parameters are settings
        super().__init__(width)
        self.dropout = nn.Dropout(dropout)

    def forward(self, heads: Tensor, relations: Tensor, tails: Tensor) -> Tensor:
        return (heads * self.dropout(relations) * tails).sum(-1)

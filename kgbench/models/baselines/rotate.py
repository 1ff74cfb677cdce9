"""RotatE (Sun et al. 2019), in three forms."""

from typing import Any

import torch
from torch import Tensor

from kgbench.graph.triples import HEAD
from kgbench.kernels.dispatch import fused
from kgbench.kernels.distance import complex_l1_distances, sum_of_moduli
from kgbench.kernels.dots import dot_products
from kgbench.kernels.triples import Combine, Compare, combine
from kgbench.nn.quadratic import Quadratic
from kgbench.nn.scorer import Queries, Scorer
from kgbench.registry import register


@register("scorer", "rotate")
class RotatE(Quadratic):
    """score = -Σ |h exp(iθ) - t|². The first half of a relation's vector is θ; the rest is unused."""

    how, distance = Combine.COMPLEX, True
    form = how, Compare.SQUARES

    def operands(self, relations: Tensor) -> Tensor:
        phases = relations[..., : self.width // 2]
        return torch.cat([phases.cos(), phases.sin()], -1)

    def initialise(self, relations: Tensor) -> None:
        relations.uniform_(-torch.pi, torch.pi)[:, self.width // 2 :] = 0


@register("scorer", "rotate_moduli")
class ModuliRotatE(RotatE):
    """score = -Σ |h exp(iθ) - t|, as Sun et al. 2019 have it. No product gives that, so it is several times slower."""

    multiplies, few_negatives = False, 0
    triples = Scorer.triples

    def forward(self, heads: Tensor, relations: Tensor, tails: Tensor) -> Tensor:
        return -sum_of_moduli(combine(self.how, heads, self.operands(relations)) - tails)

    def as_arrays(self) -> dict[str, Any]:
        return {"name": "combining", "how": "complex", "by": "moduli"}

    def compare(self, queries: Queries, points: Tensor, vectors: Tensor, candidates: Tensor) -> Tensor:
        return complex_l1_distances(points, vectors, candidates).neg_()

    def cells_per_score(self, vectors: Tensor) -> int:
        return 0 if fused(vectors) else self.width


@register("scorer", "rotate_free")
class FreeRotatE(Quadratic):
    """score = -Σ |h r - t|², with r of any modulus: PASSLEAF's RotatE-minus."""

    multiplies = False
    how, distance = Combine.COMPLEX, True

    def lengths(self, queries: Queries, points: Tensor, vectors: Tensor, candidates: Tensor) -> Tensor:
        open_head = (queries.slots == HEAD)[:, None]  # then r stretches the candidate, not the anchor
        stretches = torch.where(open_head, self.squares(queries.relations), 1)
        fixed = torch.where(open_head, queries.anchors, points).square().sum(1, keepdim=True)
        return fixed + dot_products(stretches, self.squares(vectors), candidates)

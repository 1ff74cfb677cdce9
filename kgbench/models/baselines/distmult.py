"""DistMult (Yang et al. 2015)."""

from kgbench.kernels.triples import Combine, Compare
from kgbench.nn.quadratic import Quadratic
from kgbench.registry import register


@register("scorer", "distmult")
class DistMult(Quadratic):
    """score = Σ h r t"""

    how = Combine.PRODUCT
    form = how, Compare.DOT

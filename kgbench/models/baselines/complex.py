"""ComplEx (Trouillon et al. 2016)."""

from kgbench.kernels.triples import Combine, Compare
from kgbench.nn.quadratic import Quadratic
from kgbench.registry import register


@register("scorer", "complex")
class ComplEx(Quadratic):
    """score = Re Σ h r conj(t)"""

    how = Combine.COMPLEX
    form = how, Compare.DOT

"""The baselines as LightningModules. They are apart from their networks, which load without Lightning."""

from kgbench.models.contrastive import Contrastive
from kgbench.registry import register


@register("module", "transe")
class TransEModule(Contrastive):
    """TransE (Bordes et al. 2013): score = -|h + r - t|₁.

    https://papers.nips.cc/paper/5071-translating-embeddings-for-modeling-multi-relational-data

    Args, beside those of `Contrastive`:
        width: Real numbers per embedding.
    """

    model_name = "transe"


@register("module", "distmult")
class DistMultModule(Contrastive):
    """DistMult (Yang et al. 2015), https://arxiv.org/abs/1412.6575: score = Σ h r t.

    Args, beside those of `Contrastive`:
        width: Real numbers per embedding.
        n3, l2: The weights of the two penalties.
    """

    model_name = "distmult"


@register("module", "complex")
class ComplExModule(Contrastive):
    """ComplEx (Trouillon et al. 2016), https://arxiv.org/abs/1606.06357: score = Re Σ h r conj(t).

    Args, beside those of `Contrastive`:
        width: Real numbers per embedding.
        n3: The weight of the penalty Σ |x|³ (Lacroix et al. 2018).
        reciprocal: Give each relation a reverse, which answers its head queries.
        relation_loss: The weight of predicting each fact's relation too.
    """

    model_name = "complex"


@register("module", "rotate")
class RotatEModule(Contrastive):
    """RotatE (Sun et al. 2019), https://arxiv.org/abs/1902.10197: score = -|h exp(iθ_r) - t|².

    Args, beside those of `Contrastive`:
        width: Real numbers per embedding.
        scorer: `{"name": "rotate_moduli"}` is the paper's sum of moduli.
    """

    model_name = "rotate"


@register("module", "conve")
class ConvEModule(Contrastive):
    """ConvE (Dettmers et al. 2018), https://arxiv.org/abs/1707.01476: score = f(W f(Ω * [h; r])) · t + b_t.

    Args, beside those of `Contrastive`:
        width: Real numbers per embedding; the last is b_t.
        scorer: A dict of `rows`, `filters` and the three dropouts.
    """

    model_name = "conve"


@register("module", "compgcn")
class CompGcnModule(Contrastive):
    """CompGCN (Vashishth et al. 2020), https://arxiv.org/abs/1911.03082: x'_i = tanh(Σ W_dir φ(x_j, r)).

    Args, beside those of `Contrastive`:
        width: Real numbers per embedding.
        layers: Of convolution.
        composition: φ: "sub", "mult" or "corr".
    """

    model_name = "compgcn"


@register("module", "ptranse")
class PTransEModule(Contrastive):
    """PTransE (Lin et al. 2015), https://arxiv.org/abs/1506.00379: TransE, with r ≈ r₁ + r₂ for reliable paths.

    Args, beside those of `Contrastive`:
        width: Real numbers per embedding.
        path_loss, path_score: The weight of paths in training, and in prediction.
    """

    model_name = "ptranse"


@register("module", "nbfnet")
class NbfNetModule(Contrastive):
    """NBFNet (Zhu et al. 2021), https://arxiv.org/abs/2106.06935: inductive link prediction from paths.

    s_v ← update(s_v, aggregate({s_u ⊙ w_r for the edges (u, r, v)})), starting from the query's relation at its entity.

    Args, beside those of `Contrastive`:
        width: Of the states s.
        layers: The longest path that it reads.
        aggregate: "sum" or "pna".
    """

    model_name = "nbfnet"


@register("module", "inverse")
class InverseModule(Contrastive):
    """The inverse model (Dettmers et al. 2018), https://arxiv.org/abs/1707.01476: (t, q, h) suggests (h, r, t).

    Args, beside those of `Contrastive`:
        min_confidence: The share of q's facts whose reverse must be a fact of r.
    """

    model_name = "inverse"

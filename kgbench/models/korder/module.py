"""The LightningModules of the k-order model and of its two baselines."""

from typing import Any

from kgbench.data.dataset import Dataset
from kgbench.models.contrastive import Contrastive
from kgbench.registry import register

# The paper trains TransE, then the encoder, then ConvKB, each gently. One fit from random weights needs larger steps.
_FROM_SCRATCH = {"lr": 0.01, "lr_halves_every": None, "lr_schedule": "cosine"}


@register("module", "korder")
class KOrderModule(Contrastive):
    """Graph attention over sampled k-order neighbourhoods, decoded by ConvKB.

    From "Knowledge Graph Embedding Model Based on k-Order Sampling and Graph Attention Networks" (Liu, Yao and Chen
    2024). For an edge (j, r, i), with v the entities of order m that were reached through j:

        f_ij = x_j + Σ_m ρ^m W_m Σ_v x_v        c_ij = W [x_i ; f_ij ; g_r]
        α_ij = softmax_j LeakyReLU(a · c_ij)     x'_i = unit(W_E x_i + ELU(Σ_j α_ij c_ij))

    One fit trains the encoder and ConvKB together. For the paper's three stages, chain `stage="transe"`, `"encoder"`
    and `"convkb"` with `init_from`.

    Args, beside those of `Contrastive`:
        k: Orders of neighbours.
        b: Order m keeps (m - 1) * b entities.
        rho: ρ above.
        density: Choose k and b for each entity, from its number of neighbours.
        gates: Learn the weights of the orders.
        reverse_edges: Tails send messages to heads too, which the paper's do not.
        residual: "added", as above; or "concatenated": x'_i is TransE's x_i beside messages trained without it.
        input_width: Of the embeddings x and g.
        width: Of the encoder's output.
        filters: Of ConvKB.
    """

    model_name = "korder"

    def whole_settings(self, dataset: Dataset) -> dict[str, Any]:
        return _FROM_SCRATCH | {"end_to_end": True}


@register("module", "kbat")
class KbatModule(KOrderModule):
    """KBAT (Nathani et al. 2019), https://arxiv.org/abs/1906.01195: two attention layers, decoded by ConvKB.

    Its edges are the training triples and two-hop paths, whose embedding is the sum of their relations'.

    Args, beside the widths and filters of `KOrderModule`:
        auxiliary: The two-hop edges: "all", "partial" or "none".
    """

    model_name = "kbat"


@register("module", "convkb")
class ConvKBModule(Contrastive):
    """ConvKB (Nguyen et al. 2018), https://arxiv.org/abs/1712.02121: score = w · ReLU(Ω * [h, r, t]).

    Args, beside those of `Contrastive`:
        width: Of the embeddings.
        filters: The number of 1x3 filters Ω.
    """

    model_name = "convkb"

    def whole_settings(self, dataset: Dataset) -> dict[str, Any]:
        return _FROM_SCRATCH

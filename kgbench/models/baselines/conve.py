"""ConvE (Dettmers et al. 2018)."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from kgbench.bounds import Count, DropoutRate
from kgbench.errors import InputError
from kgbench.graph.triples import TAIL
from kgbench.kernels.dropout import dropout
from kgbench.nn.scorer import Projecting, Queries
from kgbench.registry import register

_IN_CACHE = 96  # queries whose feature maps are held at once, outside training


@register("scorer", "conve")
class ConvE(Projecting):
    """score = relu(W relu(filters * [h; r])) . t + b_t, where h and r are folded into `rows` each, and stacked.

    A vector's last number is b_t. The 3x3 convolution and the product each follow a batch norm and precede one.
    """

    tails_only = True

    def __init__(
        self,
        width: int,
        *,
        rows: Count,
        filters: Count,
        input_dropout: DropoutRate,
        filter_dropout: DropoutRate,
        dropout: DropoutRate,
    ) -> None:
        super().__init__(width)
        self.rows, self.columns = rows, -(-(width - 1) // rows)
        if min(2 * rows, self.columns) < 3:
            raise InputError(f"A width of {width} in {rows} rows leaves no room for a 3x3 filter. Change one of them.")
        self.input_rate, self.filter_rate, self.rate = input_dropout, filter_dropout, dropout
        self.image_norm, self.filter_norm, self.norm = nn.BatchNorm2d(1), nn.BatchNorm2d(filters), _Norm(width - 1)
        self.convolution = nn.Conv2d(1, filters, 3)
        self.projection = nn.Linear(filters * (2 * rows - 2) * (self.columns - 2), width - 1)

    def forward(self, heads: Tensor, relations: Tensor, tails: Tensor) -> Tensor:
        heads, relations = torch.broadcast_tensors(heads, relations)
        flat = heads.reshape(-1, self.width), relations.reshape(-1, self.width)
        return (self.points(Queries(*flat, torch.tensor(TAIL))).view(heads.shape) * tails).sum(-1)

    def points(self, queries: Queries) -> Tensor:
        both = torch.stack([queries.anchors, queries.relations], 1)[:, :, :-1]
        return self._points(both) if self.training else torch.cat(list(map(self._points, both.split(_IN_CACHE))))

    def _points(self, both: Tensor) -> Tensor:
        images = functional.pad(both, (0, self.rows * self.columns - both.shape[2])).view(
            len(both), 1, -1, self.columns
        )
        images = dropout(self.image_norm(images), self.input_rate * self.training)
        maps = self.filter_norm(self.convolution(images)).relu_()
        hidden = self.projection(functional.dropout2d(maps, self.filter_rate, self.training).flatten(1))
        return functional.pad(self.norm(dropout(hidden, self.rate * self.training)).relu(), (0, 1), value=1.0)

    def cells_per_triple(self, vectors: Tensor) -> int:
        return super().cells_per_triple(vectors) + 2 * self.projection.in_features


class _Norm(nn.BatchNorm1d):
    """A batch of one row has no deviation, so it takes the running one."""

    def forward(self, rows: Tensor) -> Tensor:
        if len(rows) > 1:
            return super().forward(rows)
        return functional.batch_norm(rows, self.running_mean, self.running_var, self.weight, self.bias, eps=self.eps)

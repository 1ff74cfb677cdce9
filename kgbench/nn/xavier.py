"""Xavier initialisation (Glorot and Bengio 2010)."""

import torch
from torch import nn

RELU_GAIN = 2**0.5


def xavier(*shape: int, gain: float = 1.0, normal: bool = False) -> nn.Parameter:
    """A matrix, or a stack of them (..., rows, columns), with variance 2 gain² / (rows + columns)."""
    deviation = (2 / (shape[-2] + shape[-1])) ** 0.5
    if normal:
        return nn.Parameter(torch.randn(shape) * gain * deviation)
    bound = 3**0.5 * gain * deviation
    return nn.Parameter(torch.empty(shape).uniform_(-bound, bound))


def xavier_linear(inputs: int, outputs: int, bias: bool = True) -> nn.Linear:
    layer = nn.Linear(inputs, outputs, bias)
    layer.weight = xavier(outputs, inputs)
    if bias:
        nn.init.zeros_(layer.bias)
    return layer

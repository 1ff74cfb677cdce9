"""A module that is handed arrays, and knows its device."""

import numpy as np
from torch import Tensor, nn

from kgbench.kernels.transfer import send


class ArrayModule(nn.Module):
    def tensor(self, values: np.ndarray) -> Tensor:
        """An array on this module's device. On the CPU they share their memory, if the array is contiguous."""
        return send(values, next(self.parameters()).device)

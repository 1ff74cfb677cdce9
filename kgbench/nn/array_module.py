"""A module that is handed arrays, and knows its device."""

import numpy as np
import torch
from torch import Tensor, nn


class ArrayModule(nn.Module):
    def tensor(self, values: np.ndarray) -> Tensor:
        """An array on this module's device. On the CPU they share their memory, if the array is contiguous."""
        return torch.from_numpy(np.require(values, requirements=["C", "W"])).to(next(self.parameters()).device)

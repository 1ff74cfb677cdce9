"""How much a plain definition may hold at once."""

import torch

_CPU_CELLS = 2**21  # what stays in cache
_MOST_CELLS = 2**28  # more would be no faster
_SHARE = 1 / 8  # of the free memory: a definition holds a few intermediates, and its backward pass some more


def working_cells(device: torch.device) -> int:
    """The floats of one intermediate. A power of two, so that chunks seldom change with what else is allocated."""
    cells = max(_CPU_CELLS, min(_MOST_CELLS, int(_SHARE * free_bytes(device) / 4)))
    return 1 << cells.bit_length() - 1


def free_bytes(device: torch.device) -> float:
    """What this process can still allocate on a GPU, counting what PyTorch has cached; 0 on any other device."""
    if device.type == "mps":
        return torch.mps.recommended_max_memory() - torch.mps.current_allocated_memory()
    if device.type != "cuda":
        return 0
    free, total = torch.cuda.mem_get_info(device)
    limit = torch.cuda.get_per_process_memory_fraction(device) * total
    if not torch.are_deterministic_algorithms_enabled():  # or other programs would decide the order of sums
        limit = min(limit, free + torch.cuda.memory_reserved(device))
    return limit - torch.cuda.memory_allocated(device)

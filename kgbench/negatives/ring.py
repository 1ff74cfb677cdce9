"""A ring buffer of labelled triples."""

from typing import Any

import torch

from kgbench.nn.batch import Labelled


class Ring:
    """The `capacity` newest rows, 16 bytes each. The host reads the triples, and the device makes the labels."""

    def __init__(self, capacity: int, device: torch.device) -> None:
        self.capacity, self.cursor, self.held = capacity, 0, 0
        triples = torch.empty(capacity, 3, dtype=torch.int32)
        self.rows = Labelled(triples, torch.empty(capacity, device=device))

    def push(self, rows: Labelled) -> None:
        count = min(len(rows.labels), self.capacity)
        before_end = min(count, self.capacity - self.cursor)
        for column, values in zip(self.rows, rows, strict=True):
            newest = values.detach()[len(values) - count :]
            column[self.cursor : self.cursor + before_end] = newest[:before_end]
            column[: count - before_end] = newest[before_end:]
        self.cursor, self.held = (self.cursor + count) % self.capacity, min(self.held + count, self.capacity)

    def take(self, start: int, count: int) -> Labelled:
        """A copy of `count` consecutive rows, wrapping around the filled part."""
        wrapped = max(0, start + count - self.held)
        return Labelled(*(torch.cat([rows[start : start + count - wrapped], rows[:wrapped]]) for rows in self.rows))

    def state_dict(self) -> dict[str, Any]:
        return {"rows": list(self.take(0, self.held)), "cursor": self.cursor, "capacity": self.capacity}

    @classmethod
    def restored(cls, state: dict[str, Any], device: torch.device) -> "Ring":
        ring = cls(state["capacity"], device)
        ring.push(Labelled(*state["rows"]))
        ring.cursor = state["cursor"]
        return ring

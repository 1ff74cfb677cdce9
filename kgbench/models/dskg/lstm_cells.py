"""DSKG's two steps: what reads an entity, and what then reads a relation."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from kgbench.kernels.dropout import dropout
from kgbench.kernels.lstm import lstm_state
from kgbench.nn.xavier import xavier_linear

State = list[Tensor]  # what the entity step hands to the relation step, each (rows, width)


class Cell(nn.Module):
    """An LSTM cell, with gates ordered as `lstm_state` takes them. Without `memory`, it only ever starts from zero."""

    def __init__(self, width: int, memory: bool) -> None:
        super().__init__()
        gates, bound = (3 + memory) * width, width**-0.5  # Xavier's bound for the whole (2 width, 4 width) matrix
        self.into = nn.Parameter(torch.empty(gates, width).uniform_(-bound, bound))
        self.within = nn.Parameter(torch.empty(gates * memory, width).uniform_(-bound, bound))
        self.bias = nn.Parameter((torch.arange(gates) >= 3 * width).float())

    def start(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """From the zero state, which needs neither the recurrent product nor the forget gate."""
        gates = 3 * inputs.shape[1]
        into, bias = (self.into[:gates], self.bias[:gates]) if len(self.within) else (self.into, self.bias)
        return lstm_state(functional.linear(inputs, into, bias).float(), None)

    def follow(self, inputs: Tensor, rows: Tensor | None, hidden: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
        """(h, c), for the given `rows` of the inputs."""
        driven = functional.linear(inputs, self.into, self.bias)
        driven = driven if rows is None else driven.index_select(0, rows)
        return lstm_state(driven.addmm_(hidden.to(driven.dtype), self.within.T.to(driven.dtype)).float(), cell)


class SequenceReader(nn.Module):
    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate

    def drop(self, rows: Tensor) -> Tensor:
        return dropout(rows.float(), self.rate * self.training)

    def read_entities(self, entities: Tensor) -> tuple[Tensor, State]:
        """(rows, width) -> the output, and the state."""
        raise NotImplementedError

    def read_relations(self, relations: Tensor, rows: Tensor, state: State) -> Tensor:
        """(rows, width), where `rows` index the few distinct `relations`."""
        raise NotImplementedError


class Recurrent(SequenceReader):
    """Each layer's h and c cross to the same layer of the relation step, without dropout."""

    def __init__(self, width: int, layers: int, rate: float, shared: bool) -> None:
        super().__init__(rate)
        self.second = nn.ModuleList(Cell(width, memory=True) for _ in range(layers))
        self.first = self.second if shared else nn.ModuleList(Cell(width, memory=False) for _ in range(layers))

    def read_entities(self, entities: Tensor) -> tuple[Tensor, State]:
        return self.advance(self.first, entities, None, [])

    def read_relations(self, relations: Tensor, rows: Tensor, state: State) -> Tensor:
        return self.advance(self.second, relations, rows, state)[0]

    def advance(self, cells: Any, inputs: Tensor, rows: Tensor | None, state: State) -> tuple[Tensor, State]:
        """One step through the layers, from the zero state if `state` is empty."""
        new: State = []
        for layer, cell in enumerate(cells):
            own = state[2 * layer : 2 * layer + 2]
            new += cell.follow(inputs, None if layer else rows, *own) if own else cell.start(inputs)
            inputs = self.drop(new[-2])
        return inputs, new


class Dense(SequenceReader):
    """The ablation NS: ReLU layers over the entity and over the relation, joined by a linear one."""

    def __init__(self, width: int, layers: int, rate: float) -> None:
        super().__init__(rate)
        self.first, self.second = (nn.ModuleList(xavier_linear(width, width) for _ in range(layers)) for _ in range(2))
        self.join = xavier_linear(2 * width, width)

    def read_entities(self, entities: Tensor) -> tuple[Tensor, State]:
        return (output := self._branch(self.first, entities)), [output]

    def read_relations(self, relations: Tensor, rows: Tensor, state: State) -> Tensor:
        return self.join(torch.cat([*state, self._branch(self.second, relations.index_select(0, rows))], 1)).float()

    def _branch(self, layers: nn.ModuleList, rows: Tensor) -> Tensor:
        for layer in layers:
            rows = self.drop(layer(rows).relu())
        return rows

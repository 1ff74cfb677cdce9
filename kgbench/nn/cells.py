"""DSKG's two steps: what reads an entity, and what then reads a relation."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from kgbench.nn.kernels.lstm import dropout, lstm_state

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

    def follow(self, inputs: Tensor, rows: Tensor | None, hidden: Tensor, cell: Tensor) -> Tensor:
        """h, for the given `rows` of the inputs."""
        driven = functional.linear(inputs, self.into, self.bias)
        driven = driven if rows is None else driven.index_select(0, rows)
        return lstm_state(driven.addmm_(hidden.to(driven.dtype), self.within.T.to(driven.dtype)).float(), cell)[0]


class Steps(nn.Module):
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


class Recurrent(Steps):
    """Each layer's h and c cross to the same layer of the relation step, without dropout."""

    def __init__(self, width: int, layers: int, rate: float, shared: bool) -> None:
        super().__init__(rate)
        self.second = nn.ModuleList(Cell(width, memory=True) for _ in range(layers))
        self.first = self.second if shared else nn.ModuleList(Cell(width, memory=False) for _ in range(layers))

    def read_entities(self, entities: Tensor) -> tuple[Tensor, State]:
        state: State = []
        for cell in self.first:
            state += cell.start(entities)  # type: ignore[operator]
            entities = self.drop(state[-2])
        return entities, state

    def read_relations(self, relations: Tensor, rows: Tensor, state: State) -> Tensor:
        for layer, cell in enumerate(self.second):
            own = state[2 * layer : 2 * layer + 2]
            relations = self.drop(cell.follow(relations, None if layer else rows, *own))  # type: ignore[operator]
        return relations


class Dense(Steps):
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


def xavier_linear(inputs: int, outputs: int) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    nn.init.xavier_uniform_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer

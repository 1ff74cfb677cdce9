"""The graph as rules walk it: each node's edges, both ways round, in groups of one step."""

from typing import NamedTuple

import numpy as np

from kgbench.graph.csr import row_pointers, run_starts, sorted_distinct
from kgbench.graph.triples import HEAD, RELATION, TAIL
from kgbench.jit import kernel


class Adjacency(NamedTuple):
    """Step 2r follows relation r from head to tail, and step 2r + 1 goes back, so `step ^ 1` turns a step round.

    The nodes are the entities, then the types and words that they have. A group is one node's edges of one step.
    """

    first_group: np.ndarray  # (nodes + 1,)
    steps: np.ndarray  # (groups,) rising within a node
    first_edge: np.ndarray  # (groups + 1,)
    targets: np.ndarray  # (edges,) rising within a group
    back: np.ndarray  # (edges,) the target's group that leads back
    step_bits: np.ndarray  # (nodes,) bit `step % 64` is set for each of its steps, which spares most searches
    num_entities: int
    num_steps: int

    @property
    def owners(self) -> np.ndarray:
        """(groups,) each one's node."""
        return np.repeat(np.arange(len(self.step_bits)), np.diff(self.first_group))

    @property
    def sizes(self) -> np.ndarray:
        """(groups,) how many edges each has."""
        return np.diff(self.first_edge)


def as_queries(triples: np.ndarray, slots: np.ndarray | int) -> np.ndarray:
    """(rows, 3) as anchor, step and answer, where the answer is in the given slot."""
    asks_head = np.broadcast_to(slots == HEAD, len(triples))
    anchors, answers = (np.where(asks_head, triples[:, 2 - slot], triples[:, slot]) for slot in (HEAD, TAIL))
    return np.column_stack([anchors, 2 * triples[:, RELATION] + asks_head, answers])


def as_triples(queries: np.ndarray) -> np.ndarray:
    """Undo `as_queries`."""
    triples = np.where(queries[:, 1:2] & 1, queries[:, ::-1], queries)
    triples[:, RELATION] >>= 1
    return triples


def both_sides(triples: np.ndarray) -> np.ndarray:
    return np.concatenate([as_queries(triples, TAIL), as_queries(triples, HEAD)])


def build_adjacency(triples: np.ndarray, num_entities: int, num_relations: int) -> Adjacency:
    """A tail beyond the entities is a type or a word."""
    nodes, steps = max(num_entities, int(triples[:, TAIL].max(initial=0)) + 1), 2 * num_relations
    heads, relations, tails = triples.T
    keys = np.concatenate(
        [(heads * steps + 2 * relations) * nodes + tails, (tails * steps + 2 * relations + 1) * nodes + heads]
    )
    keys, targets = np.divmod(sorted_distinct(keys), nodes)
    starts = np.flatnonzero(run_starts(keys))
    owners, group_steps = np.divmod(keys[starts], steps)
    bits = np.zeros(nodes, np.int64)
    np.bitwise_or.at(bits, owners, 1 << group_steps % 64)
    arrays = row_pointers(owners, nodes), group_steps.astype(np.int32), np.append(starts, len(keys))
    adjacency = Adjacency(*arrays, targets.astype(np.int32), np.empty(len(keys), np.int32), bits, num_entities, steps)
    _link_back(adjacency)
    return adjacency


@kernel(inline="always")
def find_group(first_group: np.ndarray, steps: np.ndarray, step_bits: np.ndarray, node: int, step: int) -> int:
    """-1 if the node has no edge of this step. It takes arrays, since passing the tuple costs more than the search."""
    group = -1
    if step_bits[node] >> (step & 63) & 1:
        low, high = first_group[node], first_group[node + 1] - 1
        while low < high:
            middle = (low + high) >> 1
            if steps[middle] < step:
                low = middle + 1
            else:
                high = middle
        if steps[low] == step:
            group = low
    return group


@kernel(nogil=True)
def find_groups(graph: Adjacency, nodes: np.ndarray, steps: np.ndarray) -> np.ndarray:
    groups = np.empty(len(nodes), np.int64)
    for row in range(len(nodes)):
        groups[row] = find_group(graph.first_group, graph.steps, graph.step_bits, nodes[row], steps[row])
    return groups


def answer_spans(graph: Adjacency, nodes: np.ndarray, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where in `targets` each node's edges of its step start and stop."""
    groups = find_groups(graph, np.ascontiguousarray(nodes, np.int64), np.ascontiguousarray(steps, np.int64))
    starts = graph.first_edge[groups]
    return starts, np.where(groups < 0, starts, graph.first_edge[groups + 1])


@kernel()
def _link_back(graph: Adjacency) -> None:
    first_group, steps, first_edge, targets, back, step_bits = graph[:6]
    for group in range(len(steps)):
        for edge in range(first_edge[group], first_edge[group + 1]):
            back[edge] = find_group(first_group, steps, step_bits, targets[edge], steps[group] ^ 1)

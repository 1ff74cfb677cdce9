"""Path rules, and following them from a query's entity."""

from typing import NamedTuple

import numpy as np

from kgbench.jit import kernel
from kgbench.models.hybrid.adjacency import Adjacency, find_group
from kgbench.models.hybrid.votes import Votes

LONGEST = 6
LEVELS = 9  # of a rule's strength between two entities. The last is for those that another fact joins directly
_BOUNDS = tuple(0.7 / 3**level for level in range(LEVELS - 2))
_PATHS = 128  # that go on from each step of a rule; beyond that, a sample by weight
_EDGES = 1024  # that one step follows; beyond that, an even sample
_VOTES = 2**17  # of one query
_UNSEEN_CASES, _PRIOR_CASES = 5, 10


class PathRules(NamedTuple):
    """A rule says that a path of these steps, which visits no node twice, leads to an answer.

    Its strength is the chance that a random walk along the steps ends there. It is counted by level of strength, and
    apart where the two entities are neighbours, since many graphs say much twice about a pair.
    Each query step has its rules in dictionary order, every prefix included, so they are walked as a trie.
    """

    first_rule: np.ndarray  # (steps + 1,) by the step that is asked
    bodies: np.ndarray  # (rules, LONGEST) int32 steps, then -1
    cases: np.ndarray  # (rules, LEVELS) float32: the pairs of entities that it was tried on
    hits: np.ndarray  # (rules, LEVELS) float32: those that are facts

    @property
    def lengths(self) -> np.ndarray:
        return (self.bodies >= 0).sum(1)

    @property
    def asked(self) -> np.ndarray:
        """(rules,) the step that each answers."""
        return np.repeat(np.arange(len(self.first_rule) - 1), np.diff(self.first_rule))

    @property
    def confidence(self) -> np.ndarray:
        """(rules,)"""
        return self.hits.sum(1) / (self.cases.sum(1) + _UNSEEN_CASES)

    @property
    def confidence_by_level(self) -> np.ndarray:
        """(rules, LEVELS), drawn towards the rule's own where there are few cases."""
        prior = self.hits[:, :-1].sum(1, keepdims=True) / (self.cases[:, :-1].sum(1, keepdims=True) + _UNSEEN_CASES)
        return (self.hits + _PRIOR_CASES * prior) / (self.cases + _PRIOR_CASES)


@kernel(nogil=True)
def follow(
    graph: Adjacency, bodies: np.ndarray, anchors: np.ndarray, spans: np.ndarray, wanted: int, trail: np.ndarray
) -> Votes:
    """Each rule's strength, for the entities that it reaches. `spans` is (queries, 2): the rules of each query.

    The nodes of the heaviest path to `wanted`, by the last rule that reaches it, are left in `trail`.
    """
    first_group, steps, first_edge, targets, _, step_bits, num_entities, _ = graph
    starts, room = np.zeros(len(anchors) + 1, np.int64), _VOTES * len(anchors)
    entities, strengths, sources = np.empty(room, np.int32), np.empty(room, np.float32), np.empty(room, np.int32)
    # The paths that the current rule's prefixes have reached, by length: (length, path, node on it)
    paths = np.full((LONGEST + 1, _PATHS, LONGEST + 1), -1, np.int32)
    weights, counts = np.empty((LONGEST + 1, _PATHS), np.float32), np.zeros(LONGEST + 1, np.int64)
    groups, places, used = np.empty(_PATHS, np.int64), np.full(num_entities, -1, np.int32), 0
    for query in range(len(anchors)):
        paths[0, 0, 0], weights[0, 0], counts[0] = anchors[query], 1, 1
        for rule in range(spans[query, 0], spans[query, 1]):
            length = 1
            while length < LONGEST and bodies[rule, length] >= 0:
                length += 1
            step, before, counts[length] = bodies[rule, length - 1], length - 1, 0
            edges, live, mass = 0, 0, 0.0
            for path in range(counts[before]):
                groups[path] = find_group(first_group, steps, step_bits, paths[before, path, before], step)
                if groups[path] >= 0:
                    edges += first_edge[groups[path] + 1] - first_edge[groups[path]]
                    live, mass = live + 1, mass + weights[before, path]
            if not live or used + 2 * _EDGES > starts[query] + _VOTES:
                continue
            goes_on = length < LONGEST and rule + 1 < spans[query, 1] and bodies[rule + 1, length] >= 0
            most = edges if edges <= _EDGES else _EDGES // live
            least_weight = 0.0 if edges <= _PATHS else mass / _PATHS
            carried, first_vote, heaviest = least_weight / 2, used, 0.0
            for path in range(counts[before]):
                if groups[path] < 0:
                    continue
                start, stop = first_edge[groups[path]], first_edge[groups[path] + 1]
                stride = 1 if stop - start <= most else (stop - start + most - 1) // most
                weight = weights[before, path] * stride / (stop - start)
                # In registers, since this is the innermost loop. A place beyond the path's end holds -1.
                a, b, c = paths[before, path, 0], paths[before, path, 1], paths[before, path, 2]
                d, e, f = paths[before, path, 3], paths[before, path, 4], paths[before, path, 5]
                for edge in range(start if stride == 1 else start + path % stride, stop, stride):
                    node = np.uint32(targets[np.uint64(edge)])
                    if (node == a) | (node == b) | (node == c) | (node == d) | (node == e) | (node == f):
                        continue
                    if node < num_entities and places[node] >= first_vote:
                        strengths[np.uint64(places[node])] += weight
                    elif node < num_entities:
                        vote = np.uint64(used)  # numba checks a signed index for being negative
                        places[node], entities[vote], strengths[vote], sources[vote] = used, node, weight, rule
                        used += 1
                    if node == wanted and weight > heaviest:
                        heaviest, trail[length] = weight, node
                        for place in range(length):
                            trail[place] = paths[before, path, place]
                    if not goes_on:
                        continue
                    carried += min(weight, least_weight)
                    if carried >= least_weight and counts[length] < _PATHS:
                        carried -= least_weight
                        for place in range(length):
                            paths[length, counts[length], place] = paths[before, path, place]
                        paths[length, counts[length], length] = node
                        weights[length, counts[length]] = max(weight, least_weight)
                        counts[length] += 1
        starts[query + 1] = used
    return Votes(starts, entities[:used], strengths[:used], sources[:used])


def strengths(graph: Adjacency, rules: PathRules, anchors: np.ndarray, steps: np.ndarray) -> Votes:
    spans = np.column_stack([rules.first_rule[steps], rules.first_rule[steps + 1]])
    return follow(graph, rules.bodies, anchors, spans, -1, np.empty(0, np.int64))


def path_between(graph: Adjacency, body: np.ndarray, anchor: int, answer: int) -> np.ndarray:
    """(length, 3) edges as node, step and node, of a rule that voted for this answer."""
    length, trail = int((body >= 0).sum()), np.zeros(LONGEST + 1, np.int64)
    prefixes = np.where(np.tri(length, LONGEST, dtype=bool), body, -1).astype(np.int32)
    follow(graph, prefixes, np.array([anchor]), np.array([[0, length]]), answer, trail)
    return np.column_stack([trail[:length], body[:length], trail[1 : length + 1]])


@kernel(nogil=True)
def cells_of(graph: Adjacency, votes: Votes, anchors: np.ndarray, asked: np.ndarray, fact_steps: int) -> np.ndarray:
    """(votes,) the place of each in a flattened (rules, LEVELS) table."""
    first_group, steps, first_edge, targets, _, _, num_entities, _ = graph
    starts, entities, strengths, rules = votes
    cells, neighbour_of = np.empty(len(rules), np.int64), np.full(num_entities, -1, np.int32)
    for query, anchor in enumerate(anchors):
        for group in range(first_group[anchor], first_group[anchor + 1]):
            if steps[group] != asked[query] and steps[group] < fact_steps:
                for edge in range(first_edge[group], first_edge[group + 1]):
                    neighbour_of[targets[edge]] = query
        for vote in range(starts[query], starts[query + 1]):
            level = 0
            for bound in _BOUNDS:
                level += strengths[vote] < bound
            cells[vote] = rules[vote] * LEVELS + (LEVELS - 1 if neighbour_of[entities[vote]] == query else level)
    return cells

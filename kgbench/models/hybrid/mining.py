"""Finding path rules: the paths that join the two ends of sampled facts, then how often each is right."""

import numpy as np

from kgbench.graph.csr import row_pointers
from kgbench.graph.relabel import relabel
from kgbench.jit import kernel
from kgbench.models.hybrid.adjacency import Adjacency, answer_spans
from kgbench.models.hybrid.paths import LEVELS, LONGEST, PathRules, cells_of, strengths
from kgbench.models.hybrid.votes import Votes
from kgbench.threads import in_threads

_FACTS, _ANCHORS = 1200, 2800  # sampled to find rules and to count them, times the root of the number of steps
_LEAST_ROOT = 10  # with few relations, each has many rare rules
_FIRST_COUNT = 0.3  # of that effort, by which the rules to keep are chosen
_WIDTH = 1500  # paths of each length, from each end of a fact
_JOINS = 3000  # paths of each length between the two ends
_TRIED = 2  # times as many rules are counted as are kept
_AT_ONCE = 32


def mine(graph: Adjacency, is_wanted: np.ndarray, longest: int, count: int, seed: int, effort: float) -> PathRules:
    """About `count` rules of up to `longest` steps, yet to be counted, for each side of the (relations,) wanted."""
    num_relations = len(is_wanted)
    longest = min(longest, int(62 / np.log2(graph.num_steps + 1)))  # a body is one integer meanwhile
    owners, edge_steps = np.repeat(graph.owners, graph.sizes), np.repeat(graph.steps, graph.sizes)
    samples = _samples(edge_steps, is_wanted.repeat(2), effort * _FACTS, seed)

    def bodies_of(relation: int) -> list[np.ndarray]:
        edges = samples[2 * relation]
        codes, worth = _joining_paths(graph, owners[edges], graph.targets[edges], 2 * relation, longest)
        codes, local = relabel(codes)
        worth = np.bincount(local, worth) * (np.bincount(local) > 1)
        best = np.argsort(-worth, kind="stable")[: min(_TRIED * count, np.count_nonzero(worth))]
        bodies = _decoded(codes[best], graph.num_steps + 1)
        return [bodies, _turned(bodies)]

    tried = _as_rules([bodies for both in in_threads(bodies_of, range(num_relations)) for bodies in both])
    tried = counted(graph, tried, seed + 1, _FIRST_COUNT * effort)
    worth = (tried.hits * tried.confidence_by_level).sum(1)
    is_kept = np.zeros(len(worth), bool)
    for start, stop in zip(tried.first_rule, tried.first_rule[1:], strict=False):
        is_kept[start + np.argsort(-worth[start:stop], kind="stable")[:count]] = True
    is_kept = _with_prefixes(is_kept & (worth > 0), tried.lengths)
    first_rule = row_pointers(tried.asked[is_kept], 2 * num_relations)
    return _uncounted(first_rule, tried.bodies[is_kept])


def _uncounted(first_rule: np.ndarray, bodies: np.ndarray) -> PathRules:
    nothing = np.zeros((len(bodies), LEVELS), np.float32)
    return PathRules(first_rule, bodies, nothing, nothing)


def counted(graph: Adjacency, rules: PathRules, seed: int, effort: float, direct_edges: bool = True) -> PathRules:
    """With the cases of this graph added. They are those of entities that have some answer to the query."""
    owners, cases, hits = graph.owners, rules.cases.copy(), rules.hits.copy()
    samples = _samples(graph.steps, np.diff(rules.first_rule) > 0, effort * _ANCHORS, seed)

    def count(step: int) -> None:
        for start in range(0, len(samples[step]), _AT_ONCE):
            anchors = owners[samples[step][start : start + _AT_ONCE]]
            steps = np.full(len(anchors), step)
            votes = strengths(graph, rules, anchors, steps)
            cells = cells_of(graph, votes, anchors, steps, len(samples) if direct_edges else 0)
            _count(graph, votes, cells, *answer_spans(graph, anchors, steps), cases.ravel(), hits.ravel())

    in_threads(count, range(len(samples)))
    if not direct_edges:
        hits[(rules.lengths == 1) & (rules.bodies[:, 0] < len(samples))] = 0
    return rules._replace(cases=cases, hits=hits)


def _samples(kinds: np.ndarray, is_wanted: np.ndarray, effort: float, seed: int) -> list[np.ndarray]:
    """Some of the positions of each wanted kind, by the square roots of their numbers."""
    order, sizes = np.argsort(kinds, kind="stable"), np.bincount(kinds, minlength=len(is_wanted))[: len(is_wanted)]
    total, roots = effort * max(np.sqrt(is_wanted.sum()), _LEAST_ROOT), np.sqrt(sizes) * is_wanted
    counts = np.minimum(sizes, np.ceil(total * roots / max(1, roots.sum()))).astype(int)
    random, starts = np.random.default_rng(seed), np.cumsum(sizes) - sizes
    return [
        order[start + np.sort(random.choice(size, count, replace=False))]
        for start, size, count in zip(starts, sizes, counts, strict=True)
    ]


def _decoded(codes: np.ndarray, base: int) -> np.ndarray:
    """A code's digits are its steps plus one, the first step lowest."""
    bodies = np.empty((len(codes), LONGEST), np.int32)
    for place in range(LONGEST):
        codes, bodies[:, place] = np.divmod(codes, base)
    return bodies - 1


def _turned(bodies: np.ndarray) -> np.ndarray:
    """The same paths, from their other end."""
    places = (bodies >= 0).sum(1, keepdims=True) - 1 - np.arange(LONGEST)
    return np.where(places >= 0, np.take_along_axis(bodies, places, 1) ^ 1, -1)


def _as_rules(bodies_by_step: list[np.ndarray]) -> PathRules:
    asked = np.repeat(np.arange(len(bodies_by_step)), [len(bodies) for bodies in bodies_by_step])
    prefixes = np.where(np.tri(LONGEST, dtype=bool), np.concatenate(bodies_by_step)[:, None], -1)
    rows = np.column_stack([asked.repeat(LONGEST), prefixes.reshape(-1, LONGEST)])
    rows = rows[np.lexsort(rows.T[::-1])]
    rows = rows[np.diff(rows, axis=0, prepend=-2).any(1)]
    return _uncounted(row_pointers(rows[:, 0], len(bodies_by_step)), rows[:, 1:].astype(np.int32))


def _with_prefixes(is_kept: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    for length in range(LONGEST, 1, -1):
        shorter = np.flatnonzero(lengths == length - 1)
        is_kept[shorter[np.searchsorted(shorter, np.flatnonzero(is_kept & (lengths == length))) - 1]] = True
    return is_kept


@kernel(nogil=True)
def _count(
    graph: Adjacency,
    votes: Votes,
    cells: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    cases: np.ndarray,
    hits: np.ndarray,
) -> None:
    first_vote, entities, _, _ = votes
    targets, answers_of = graph.targets, np.full(graph.num_entities, -1, np.int8)
    for query in range(len(starts)):
        for edge in range(starts[query], stops[query]):
            answers_of[targets[edge]] = query
        for vote in range(first_vote[query], first_vote[query + 1]):
            cases[cells[vote]] += 1
            hits[cells[vote]] += answers_of[entities[vote]] == query


@kernel(nogil=True)
def _spread(
    graph: Adjacency, origin: int, other: int, depth: int, paths: np.ndarray, codes: np.ndarray, chances: np.ndarray
) -> np.ndarray:
    """A sample of the paths from `origin` that do not go on from `other`; returns how many there are of each length.

    Fills (length, path, node) `paths`, and (length, path, direction) `codes` and `chances`: of walking the path from
    the origin, and of walking it back.
    """
    first_group, steps, first_edge, targets, back, _, _, num_steps = graph
    counts = np.zeros(depth + 1, np.int64)
    paths[0, 0, 0], codes[0, 0], chances[0, 0], counts[0] = origin, 0, 1, 1
    for before in range(depth):
        groups, count, digit = 1, 0, (num_steps + 1) ** before
        for path in range(counts[before]):
            groups += first_group[paths[before, path, before] + 1] - first_group[paths[before, path, before]]
        most, every, seen = max(1, 2 * _WIDTH // groups), 1 + groups // _WIDTH, origin
        for path in range(counts[before]):
            node = paths[before, path, before]
            for group in range(first_group[node], first_group[node + 1]):
                seen += 1
                if node == other or seen % every:
                    continue
                start, stop = first_edge[group], first_edge[group + 1]
                stride = (stop - start + most - 1) // most
                for edge in range(start + seen % stride, stop, stride):
                    is_new = count < _WIDTH
                    for place in range(before + 1):
                        is_new &= paths[before, path, place] != targets[edge]
                    if not is_new:
                        continue
                    for place in range(before + 1):
                        paths[before + 1, count, place] = paths[before, path, place]
                    paths[before + 1, count, before + 1] = targets[edge]
                    codes[before + 1, count, 0] = codes[before, path, 0] + digit * (steps[group] + 1)
                    codes[before + 1, count, 1] = codes[before, path, 1] * (num_steps + 1) + (steps[group] ^ 1) + 1
                    ways_back = first_edge[back[edge] + 1] - first_edge[back[edge]]
                    chances[before + 1, count, 0] = chances[before, path, 0] / (stop - start)
                    chances[before + 1, count, 1] = chances[before, path, 1] / ways_back
                    count += 1
        counts[before + 1] = count
    return counts


@kernel(nogil=True)
def _joining_paths(
    graph: Adjacency, heads: np.ndarray, tails: np.ndarray, step: int, longest: int
) -> tuple[np.ndarray, np.ndarray]:
    """For each fact, the bodies that join its ends, met in the middle; and how surely a walk would follow each."""
    depth, base = (longest + 1) // 2, graph.num_steps + 1
    paths = np.empty((2, depth + 1, _WIDTH, depth + 1), np.int32)
    codes, chances = np.empty((2, depth + 1, _WIDTH, 2), np.int64), np.empty((2, depth + 1, _WIDTH, 2))
    last, earlier = np.full(len(graph.step_bits), -1, np.int32), np.empty(_WIDTH, np.int32)
    bodies, walks = np.empty(longest * _JOINS, np.int64), np.empty(longest * _JOINS)
    room = 1000 * len(heads) + len(bodies)
    all_bodies, worth, used = np.empty(room, np.int64), np.empty(room), 0
    for fact in range(len(heads)):
        if heads[fact] == tails[fact] or used + len(bodies) > room:
            continue
        out = _spread(graph, np.int64(heads[fact]), np.int64(tails[fact]), depth, paths[0], codes[0], chances[0])
        back = _spread(
            graph, np.int64(tails[fact]), np.int64(heads[fact]), longest // 2, paths[1], codes[1], chances[1]
        )
        count = 0
        for length in range(1, longest + 1):
            near, far, limit = (length + 1) // 2, length // 2, count + _JOINS
            for path in range(back[far]):
                earlier[path], last[paths[1, far, path, far]] = last[paths[1, far, path, far]], path
            for path in range(out[near]):
                other = last[paths[0, near, path, near]]
                while other >= 0 and count < limit:
                    body = codes[0, near, path, 0] + base**near * codes[1, far, other, 1]
                    is_simple = body != step + 1
                    for place in range(near):
                        for other_place in range(far):
                            is_simple &= paths[0, near, path, place] != paths[1, far, other, other_place]
                    if is_simple:
                        bodies[count] = body
                        walks[count] = max(
                            chances[0, near, path, 0] * chances[1, far, other, 1],
                            chances[0, near, path, 1] * chances[1, far, other, 0],
                        )
                        count += 1
                    other = earlier[other]
            for path in range(back[far]):
                last[paths[1, far, path, far]] = -1
        distinct, local = relabel(bodies[:count])
        for place in range(len(distinct)):
            all_bodies[used + place], worth[used + place] = distinct[place], 0
        for path in range(count):
            worth[used + local[path]] += walks[path]
        used += len(distinct)
    return all_bodies[:used], np.sqrt(worth[:used])

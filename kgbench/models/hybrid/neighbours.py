"""Evidence that needs no mined rule: rules with a constant, counted when asked, and nearness in the graph."""

import numpy as np

from kgbench.jit import kernel
from kgbench.models.hybrid.adjacency import Adjacency, find_group
from kgbench.models.hybrid.votes import NOBODY, Votes

_TRAITS, _PEERS, _ANSWERS = 128, 96, 24  # sampled of an entity's edges, of those who share one, and of their answers
_KNOWN, _KNOWN_TRAITS, _OWN_TRAITS = 512, 192, 128  # sampled of the known answers, of their edges, and of a candidate's
_HOLDERS = 32  # sampled of the peers of a candidate
_SMALL_GROUP = 100  # whose members are all proposed
_WALK_STEPS, _LEAST_FLOW = 6, 1e-4
_VOTES = 2**16  # of one query


@kernel(inline="always")
def stride_for(size: int, most: int) -> int:
    return 1 if size <= most else (size + most - 1) // most


@kernel(inline="always")
def _room(queries: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    room = _VOTES * queries
    return (
        np.zeros(queries + 1, np.int64),
        np.empty(room, np.int32),
        np.empty(room, np.float32),
        np.empty(room, np.int32),
    )


@kernel(nogil=True)
def peers_answers(graph: Adjacency, anchors: np.ndarray, asked: np.ndarray) -> Votes:
    """r(X, t) <- r'(X, c), for each edge (r', c) of the anchor: the share of its peers there that answer t.

    A vote's source is the group of those peers.
    """
    first_group, steps, first_edge, targets, back, step_bits, num_entities, _ = graph
    starts, entities, weights, sources = _room(len(anchors))
    places, used = np.full(num_entities, -1, np.int64), 0
    for query, anchor in enumerate(anchors):
        most = max(4, _TRAITS // max(1, first_group[anchor + 1] - first_group[anchor]))
        for own in range(first_group[anchor], first_group[anchor + 1]):
            for trait in range(
                first_edge[own], first_edge[own + 1], stride_for(first_edge[own + 1] - first_edge[own], most)
            ):
                if used + _PEERS * _ANSWERS > starts[query] + _VOTES:
                    break
                peers, first_vote, cases = back[trait], used, 0
                start, stop = first_edge[peers], first_edge[peers + 1]
                for edge in range(start, stop, stride_for(stop - start, _PEERS)):
                    group = find_group(first_group, steps, step_bits, targets[edge], asked[query])
                    if group < 0 or targets[edge] == anchor:
                        continue
                    cases += 1
                    stride = stride_for(first_edge[group + 1] - first_edge[group], _ANSWERS)
                    for answer in range(first_edge[group], first_edge[group + 1], stride):
                        entity = targets[answer]
                        if places[entity] < first_vote:
                            places[entity], entities[used], weights[used], sources[used] = used, entity, 0, peers
                            used += 1
                        weights[places[entity]] += 1
                for vote in range(first_vote, used):
                    weights[vote] /= cases + 2
        starts[query + 1] = used
    return Votes(starts, entities[:used], weights[:used], sources[:used])


@kernel(nogil=True)
def answers_peers(
    graph: Adjacency, starts_of: np.ndarray, stops_of: np.ndarray, asked: np.ndarray, candidates: np.ndarray
) -> tuple[Votes, np.ndarray]:
    """r(h, Y) <- r'(Y, c), for each edge (r', c) of a candidate: the share of its peers there that are known answers.

    The known answers are targets[starts_of : stops_of]. A vote's source is the group of the peers. Given (queries, 0)
    candidates, it votes for the members of small groups instead. Beside the votes comes the share among only those
    peers that are an answer of anyone.
    """
    first_group, steps, first_edge, targets, back, step_bits, _, _ = graph
    starts, entities, weights, sources = _room(len(candidates))
    shared, touched, used = np.zeros(len(first_edge), np.int32), np.empty(_KNOWN * _KNOWN_TRAITS, np.int64), 0
    holders, among_holders = np.empty(len(first_edge), np.float32), np.empty(len(weights), np.float32)
    for query in range(len(candidates)):
        count, limit, every = 0, used + _VOTES, stride_for(stops_of[query] - starts_of[query], _KNOWN)
        for known in range(starts_of[query], stops_of[query], every):
            start, stop = first_edge[first_group[targets[known]]], first_edge[first_group[targets[known] + 1]]
            for trait in range(start, stop, stride_for(stop - start, _KNOWN_TRAITS)):
                if not shared[back[trait]]:
                    touched[count], holders[back[trait]] = back[trait], 0
                    count += 1
                shared[back[trait]] += every
        for peers in touched[: 0 if candidates.shape[1] else count]:
            size = first_edge[peers + 1] - first_edge[peers]
            if size <= min(_SMALL_GROUP, 12 * shared[peers]) and used + size <= limit:
                for edge in range(first_edge[peers], first_edge[peers + 1]):
                    entities[used], weights[used], sources[used] = targets[edge], shared[peers] / (size + 3), peers
                    used += 1
        for entity in candidates[query]:
            if entity == NOBODY or not count or used + _OWN_TRAITS > limit:
                continue
            start, stop = first_edge[first_group[entity]], first_edge[first_group[entity + 1]]
            for trait in range(start, stop, stride_for(stop - start, _OWN_TRAITS)):
                peers = back[trait]
                if shared[peers]:
                    size = first_edge[peers + 1] - first_edge[peers]
                    entities[used], weights[used], sources[used] = entity, min(shared[peers], size) / (size + 3), peers
                    if not holders[peers]:
                        stride = stride_for(size, _HOLDERS)
                        for edge in range(first_edge[peers], first_edge[peers + 1], stride):
                            group = find_group(first_group, steps, step_bits, targets[edge], asked[query] ^ 1)
                            holders[peers] += stride * (group >= 0)
                        holders[peers] = max(holders[peers], shared[peers])
                    among_holders[used] = shared[peers] / (holders[peers] + 2)
                    used += 1
        for peers in touched[:count]:
            shared[peers] = 0
        starts[query + 1] = used
    return Votes(starts, entities[:used], weights[:used], sources[:used]), among_holders[:used]


@kernel(nogil=True)
def nearness(graph: Adjacency, anchors: np.ndarray, fact_steps: int) -> Votes:
    """The chance that a random walk over facts is at an entity. A vote's source is the walk's length less one.

    The walk picks one of a node's steps, then one of its edges. It drops flows that are too thin to matter.
    """
    first_group, steps, first_edge, targets, _, _, num_entities, _ = graph
    starts, entities, weights, sources = _room(len(anchors))
    places, used = np.full(num_entities, -1, np.int64), 0
    for query, anchor in enumerate(anchors):
        begin, end, limit = -1, 0, used + _VOTES
        for length in range(_WALK_STEPS):
            first_vote = used
            for vote in range(begin, end):
                node, flow = (entities[vote], weights[vote]) if length else (anchor, 1.0)
                stop = first_group[node + 1]
                while stop > first_group[node] and steps[stop - 1] >= fact_steps:
                    stop -= 1
                flow /= max(1, stop - first_group[node])
                for group in range(first_group[node], stop if flow >= _LEAST_FLOW else 0):
                    size = first_edge[group + 1] - first_edge[group]
                    if flow < _LEAST_FLOW * size * (length + 1) or used + size > limit:
                        continue
                    for edge in range(first_edge[group], first_edge[group + 1]):
                        entity = targets[edge]
                        if entity == anchor:
                            continue
                        if places[entity] < first_vote:
                            places[entity], entities[used], weights[used], sources[used] = used, entity, 0, length
                            used += 1
                        weights[places[entity]] += flow / size
            begin, end = first_vote, used
        starts[query + 1] = used
    return Votes(starts, entities[:used], weights[:used], sources[:used])


@kernel(nogil=True)
def alikes_answers(graph: Adjacency, alikes: np.ndarray, likeness: np.ndarray, asked: np.ndarray) -> Votes:
    """The answers of the (queries, few) entities most like each anchor, by their (queries, entities) likeness."""
    first_group, steps, first_edge, targets, _, step_bits, _, _ = graph
    starts, entities, weights, sources = _room(len(alikes))
    used = 0
    for query in range(len(alikes)):
        for alike in alikes[query]:
            group = -1 if alike == NOBODY else find_group(first_group, steps, step_bits, alike, asked[query])
            if group >= 0:
                start, stop = first_edge[group], first_edge[group + 1]
                for edge in range(start, stop, stride_for(stop - start, _PEERS)):
                    entities[used], weights[used], sources[used] = targets[edge], likeness[query, alike], alike
                    used += 1
        starts[query + 1] = used
    return Votes(starts, entities[:used], weights[:used], sources[:used])


@kernel(nogil=True)
def likeness_around(
    graph: Adjacency, likeness: np.ndarray, anchors: np.ndarray, asked: np.ndarray, candidates: np.ndarray
) -> np.ndarray:
    """(queries, candidates, 3): the anchor's greatest and mean likeness to those who have the candidate as an
    answer, and its greatest to the candidate's other neighbours."""
    first_group, steps, first_edge, targets, _, _, num_entities, _ = graph
    found = np.full((len(candidates), candidates.shape[1], 3), -1, np.float32)
    for query in range(len(candidates)):
        for place, entity in enumerate(candidates[query]):
            for group in range(first_group[entity], first_group[entity + 1] if entity != NOBODY else 0):
                start, stop, are_askers = first_edge[group], first_edge[group + 1], steps[group] == asked[query] ^ 1
                best, total, count = np.float32(-1), 0.0, 0
                for edge in range(start, stop, stride_for(stop - start, _PEERS if are_askers else 3)):
                    if targets[edge] < num_entities and targets[edge] != anchors[query]:
                        value = likeness[query, targets[edge]]
                        best, total, count = max(best, value), total + value, count + 1
                if are_askers and count:
                    found[query, place, 0], found[query, place, 1] = best, total / count
                else:
                    found[query, place, 2] = max(found[query, place, 2], best)
    return found


@kernel(nogil=True, fastmath=True)
def likeness_to_answers(
    graph: Adjacency, units: np.ndarray, starts: np.ndarray, stops: np.ndarray, candidates: np.ndarray
) -> np.ndarray:
    """(queries, candidates, 2): the greatest and the mean cosine to the known answers, by (entities, width) units."""
    targets, found = graph.targets, np.full((len(candidates), candidates.shape[1], 2), -1, np.float32)
    for query in range(len(candidates)):
        for place, entity in enumerate(candidates[query]):
            best, total, count = np.float32(-1), np.float32(0), 0
            for edge in range(starts[query], stops[query], stride_for(stops[query] - starts[query], _ANSWERS)):
                cosine, answer = np.float32(0), targets[edge]
                for column in range(units.shape[1]):
                    cosine += units[entity, column] * units[answer, column]
                best, total, count = max(best, cosine), total + cosine, count + 1
            if count:
                found[query, place, 0], found[query, place, 1] = best, total / count
    return found

"""Merging repeated facts, and holding some out. Neither depends on the order of the rows."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from kgbench.data.dataset import SPLITS, Dataset
from kgbench.errors import InputError
from kgbench.graph.csr import run_starts
from kgbench.graph.twins import TWIN_SHARE

DEFAULT_SHARE = 0.1


@dataclass(frozen=True)
class Rows:
    """Facts as ids."""

    triples: np.ndarray  # (rows, 3) int64
    confidence: np.ndarray | None = None  # (rows,) float32

    def __len__(self) -> int:
        return len(self.triples)

    def __getitem__(self, index: np.ndarray) -> Rows:
        triples = self.triples.compress(index, axis=0) if index.dtype == bool else self.triples[index]  # 3x quicker
        return Rows(triples, None if self.confidence is None else self.confidence[index])


def triple_keys(triples: np.ndarray, num_entities: int, num_relations: int) -> np.ndarray:
    """(rows,) int64 that sort as the triples do, and are equal only for equal triples."""
    if num_entities**2 * num_relations >= 2**63:
        raise InputError(
            f"{num_entities:,} entities and {num_relations:,} relations are too many to index. "
            "Check that the relation column is the right one; data.columns chooses it."
        )
    return (triples[:, 0] * num_relations + triples[:, 1]) * num_entities + triples[:, 2]


def merge_duplicates(rows: Rows) -> Rows:
    """Each fact once, with the mean of its confidences, in sorted order."""
    if not len(rows):
        return rows
    num_entities, num_relations = int(rows.triples[:, ::2].max()) + 1, int(rows.triples[:, 1].max()) + 1
    keys = triple_keys(rows.triples, num_entities, num_relations)
    confidence = None if rows.confidence is None else rows.confidence[np.argsort(keys)]
    keys.sort()
    is_first = run_starts(keys)
    if confidence is not None:
        starts = np.flatnonzero(is_first)
        # Summing float32 values in float64 is exact in practice, so the order of the repeats leaves no trace.
        sums = np.add.reduceat(confidence, starts, dtype=np.float64)
        confidence = (sums / np.diff(starts, append=len(keys))).astype(np.float32)
    # Decoding the keys reads memory in order; gathering the rows would not, and slows as the graph outgrows the cache.
    keys = keys[is_first]
    triples = np.empty((len(keys), 3), dtype=np.int64)
    np.divmod(keys, num_entities, out=(keys, triples[:, 2]))
    np.divmod(keys, num_relations, out=(triples[:, 0], triples[:, 1]))
    return Rows(triples, confidence)


def conflicting_facts(rows: Rows, num_entities: int, num_relations: int) -> int:
    """How many facts these rows give with several confidences."""
    if rows.confidence is None:
        return 0
    keys = triple_keys(rows.triples, num_entities, num_relations)
    order = np.argsort(keys)
    disagrees = (np.diff(keys[order]) == 0) & (np.diff(rows.confidence[order]) != 0)
    return len(np.unique(keys[order[1:][disagrees]]))


def may_have_twins(triples: np.ndarray, num_entities: int, num_relations: int) -> bool:
    """Whether enough facts of some relation join a pair that another fact joins. Ruling twins out takes one sort."""
    heads, relations, tails = triples.T
    keys = np.minimum(heads, tails) * num_entities + np.maximum(heads, tails)
    keys *= num_relations
    keys += relations
    keys.sort()
    is_first = run_starts(keys // num_relations)
    is_alone = is_first & np.append(is_first[1:], True)
    sharing = np.bincount(keys[~is_alone] % num_relations, minlength=num_relations)
    sizes = np.bincount(relations, minlength=num_relations)
    sizes -= np.bincount(relations[heads == tails], minlength=num_relations)  # as the rules count them
    return bool(((sharing > 0) & (sharing >= np.floor(TWIN_SHARE * sizes))).any())


def hold_out(
    rows: Rows,
    shares: Mapping[str, float],
    seed: int,
    groups: np.ndarray | None = None,
    is_wanted: np.ndarray | None = None,
) -> dict[str, Rows]:
    """Split merged rows into "train" and the named shares; every held-out entity and relation stays in train.

    Rows with the same number in the (rows,) `groups` go into one split. Given the (rows,) `is_wanted`, the shares
    are of those rows, and only their groups are held out.
    """
    sizes = np.ones(len(rows), np.int32) if groups is None else np.bincount(groups).astype(np.int32)
    order = np.random.default_rng(seed).permutation(np.arange(len(sizes), dtype=np.int32))
    if is_wanted is not None:  # the others come first, so that they keep an entity in training where they can
        sizes = (is_wanted if groups is None else np.bincount(groups, is_wanted)).astype(np.int32)
        order = order[np.argsort(sizes[order] > 0, kind="stable")]
    spare = order[(sizes[order] > 0) & ~_first_mentions(rows.triples, groups, order)][::-1]
    totals = np.arange(len(spare) + 1) if groups is None else np.append(0, np.cumsum(sizes[spare]))
    counts = {split: max(1, round(share * sizes.sum())) if share else 0 for split, share in shares.items()}
    places, start = np.zeros(len(sizes), np.int8), 0
    for place, split in enumerate(sorted(counts), 1):  # test is first, so another validation share leaves it unchanged
        if (stop := int(np.searchsorted(totals, totals[start] + counts[split]))) > len(spare):
            raise _too_sparse(rows if is_wanted is None else rows[is_wanted], totals[-1], counts, sizes.max())
        places[spare[start:stop]], start = place, stop
    places = places if groups is None else places[groups]
    return {split: rows[places == place] for place, split in enumerate(["train", *sorted(counts)])}


def as_dataset(name: str, entities: list[str], relations: list[str], splits: Mapping[str, Rows]) -> Dataset:
    train, valid, test = (splits[split].triples for split in SPLITS)
    confidence = {split: values for split in SPLITS if (values := splits[split].confidence) is not None}
    return Dataset(name, entities, relations, train, valid, test, confidence or None)


def _first_mentions(triples: np.ndarray, groups: np.ndarray | None, order: np.ndarray) -> np.ndarray:
    """For each group of `order`, whether it is the first in that order to name one of its entities or relations."""
    count = len(order)
    places = np.empty_like(order)
    places[order] = np.arange(count, dtype=order.dtype)
    places = places if groups is None else places[groups]
    is_first = np.zeros(count + 1, dtype=bool)  # the extra place takes the ids that no row names
    for columns in (triples[:, ::2], triples[:, 1:2]):
        first = np.full(columns.max() + 1, count, dtype=order.dtype)
        for column in columns.T:
            np.minimum.at(first, column, places)
        is_first[first] = True
    return is_first[:count]


class TooSparseError(InputError):
    fitting_share = 0.0  # that each held-out split could have


def _too_sparse(rows: Rows, spare: int, counts: Mapping[str, int], largest_group: int) -> InputError:
    entities, relations = len(np.unique(rows.triples[:, ::2])), len(np.unique(rows.triples[:, 1]))
    remedy = "Add facts about the same entities, or give data.path a folder of your own train, valid and test files"
    share = 0.0
    if (each := spare // len(counts) - (largest_group - 1)) > 0:
        digits = 1 - math.floor(math.log10(each / len(rows)))
        share = each * 10**digits // len(rows) / 10**digits  # two digits, rounded down so that it fits
        remedy += ", or hold out less: " + " ".join(f"data.{split}={share}" for split in counts)
    else:
        remedy += ", or train without any measurement: data.valid=0 data.test=0"
    twins = ", and a fact stays with its mirror or inverse" if largest_group > 1 else ""
    error = TooSparseError(
        f"The graph is too sparse to split. It has {len(rows):,} facts, {entities:,} entities and {relations:,} "
        f"relations; {sum(counts.values()):,} facts must be held out, but only {spare:,} can be, because every "
        f"entity and relation has to stay in training{twins}. {remedy}."
    )
    error.fitting_share = share
    return error

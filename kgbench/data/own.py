"""The user's own facts, from files or from Python. What they bring no split for is split here."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from kgbench.data.dataset import SPLITS, Dataset, no_triples
from kgbench.data.indexing import Facts, index_facts
from kgbench.data.joining import joined
from kgbench.data.merging import facts_of_run
from kgbench.data.node_tables import with_node_tables
from kgbench.data.nodes import Nodes
from kgbench.data.objects import is_paths, parts_of
from kgbench.data.options import ReadOptions
from kgbench.data.parts import Part
from kgbench.data.readers.reading import table_facts
from kgbench.data.readers.table import POOL
from kgbench.data.settling import settle
from kgbench.data.splitting import Rows, as_dataset
from kgbench.data.target import target_labels
from kgbench.errors import InputError, listed
from kgbench.files import user_paths

RDF_TYPE = "http://www.w3.org/1999/02/22-rdf-syntax-ns#type"
SYMMETRIC_PROPERTY = "http://www.w3.org/2002/07/owl#SymmetricProperty"


def load_own(
    source: Any,
    options: ReadOptions,
    shares: Mapping[str, float],
    seed: int,
    symmetric: Collection[str] = (),
    only_relation: str | None = None,
    target: Collection[str] = (),
) -> Dataset:
    """`only_relation` is that of all pairs, in place of their files' names, unless the options give one."""
    if is_paths(source) and (stored := facts_of_run(user_paths(source))):
        return settle(replace(stored, target=target_labels(stored, target)), stored.name, shares, seed)
    parts = parts_of(source, options.encoding)
    if options.columns is not None and len(parts) == 1:
        parts = [parts[0]._replace(holds_nodes=False)]
    if is_paths(source):
        paths = user_paths(source)
        name, origin, has_files = _name_of(paths[0]), listed([*map(str, paths)], 2), paths[0].is_dir() or len(parts) > 1
    else:
        name, origin, has_files = "frame", "data" if isinstance(source, dict) else parts[0].table.origin, False
    node_tables = [part.table for part in parts if part.holds_nodes]
    if len(node_tables) == len(parts):
        raise InputError(f"{origin} lists nodes, not edges. Give it as data.nodes, and the edges as data.path.")
    facts = joined(facts_by_origin(parts, options, only_relation))
    node_tables += [each.node_table for each in facts.values() if each.node_table is not None]
    del parts
    for pool in (POOL, pa.default_memory_pool()):  # the text was most of the memory
        pool.release_unused()
    supplied = as_supplied(name, facts, symmetric)
    del facts
    lacking = [split for split in shares if shares[split] and split not in supplied.reserved]
    if lacking and supplied.reserved:
        kind = "file" if has_files else "rows"
        notice = f"{origin} has no {' or '.join(lacking)} {kind}, so some are held out from train."
        supplied = replace(supplied, notices=(*supplied.notices, notice))
    dataset = settle(replace(supplied, target=target_labels(supplied, target)), origin, shares, seed)
    return with_node_tables(dataset, node_tables, None) if node_tables else dataset


def _name_of(path: Path) -> str:
    if path.is_dir():
        return path.resolve().name
    if not path.exists():  # a glob
        return path.resolve().parent.name or "files"
    return re.sub("[-_]header$", "", path.name.partition(".")[0]) or path.name


def facts_by_origin(
    parts: list[Part], options: ReadOptions, only_relation: str | None, earlier: Facts | None = None
) -> dict[str, Facts]:
    """No row of a held-out file is trained on, whatever its own column says. `earlier` has the labels known so far."""
    found: dict[str, Facts] = {}
    for table, relation, split, is_false, _ in (part for part in parts if not part.holds_nodes):
        training = earlier or (next(iter(found.values()), None) if split != "train" or is_false else None)
        facts = table_facts(table, options, training, only_relation or relation)
        if place := SPLITS.index(split):
            own = np.zeros(len(facts.heads), np.int8) if facts.split is None else facts.split
            facts = replace(facts, split=np.maximum(own, place))
        key = f"{table.origin} as {split}" if table.origin in found else table.origin
        found[key] = replace(facts, false=np.ones(len(facts.heads), bool)) if is_false else facts
    if options.relation is not None and only_relation is None and not any(facts.is_pairs for facts in found.values()):
        raise InputError(
            f"data.relation names the relation of a file of pairs, and {next(iter(found))} has a column of relations. "
            "Leave it out or, to ignore that column, name the other two: data.columns=[NAME,NAME]."
        )
    return _with_confidences_agreed(found)


def as_supplied(name: str, parts: Mapping[str, Facts], symmetric: Collection[str]) -> Dataset:
    """Every row as ids, where the user put it."""
    entities, relations, indexed = index_facts(parts)
    rows = _joined(list(indexed.values()))

    def marks(key: str, kind: type) -> np.ndarray:
        columns = ((getattr(facts, key), len(facts.heads)) for facts in parts.values())
        return np.concatenate([np.zeros(size, kind) if column is None else column for column, size in columns])

    places, is_false, is_undirected = marks("split", np.int8), marks("false", bool), marks("undirected", bool)
    declared = (
        {*relations} if "all" in symmetric else {*symmetric, *_declared_symmetric(rows.triples, entities, relations)}
    )
    if declared:
        is_undirected |= np.array([label in declared for label in relations])[rows.triples[:, 1]]
    masks = {split: (places == place) & ~is_false for place, split in enumerate(SPLITS)}
    splits = {split: rows if mask.all() else rows[mask] for split, mask in masks.items()}
    false = {split: rows.triples[(places == place) & is_false] for place, split in enumerate(SPLITS) if is_false.any()}
    return replace(
        as_dataset(name, entities, relations, splits),
        reading=tuple(facts.reading for facts in parts.values()),
        notices=tuple(notice for facts in parts.values() for notice in facts.notices),
        false=false,
        undirected=rows.triples[is_undirected] if is_undirected.any() else no_triples(),
        reserved=tuple(split for split in SPLITS[1:] if len(splits[split])),
    ).with_nodes(Nodes.merged(facts.nodes for facts in parts.values()))


def _joined(parts: list[Rows]) -> Rows:
    if len(parts) == 1:
        return parts[0]
    confidences = [rows.confidence for rows in parts if rows.confidence is not None]
    return Rows(np.concatenate([rows.triples for rows in parts]), np.concatenate(confidences) if confidences else None)


def _declared_symmetric(triples: np.ndarray, entities: list[str], relations: list[str]) -> set[str]:
    """The relations that the facts themselves call an owl:SymmetricProperty."""
    if RDF_TYPE not in relations or SYMMETRIC_PROPERTY not in entities:
        return set()
    declares = (triples[:, 1:] == [relations.index(RDF_TYPE), entities.index(SYMMETRIC_PROPERTY)]).all(axis=1)
    return {entities[number] for number in triples[declares, 0]}


def _with_confidences_agreed(parts: Mapping[str, Facts]) -> dict[str, Facts]:
    """All files get confidences, or none. A column of 0 and 1 that only some have was a truth value."""
    graded = [key for key, facts in parts.items() if facts.confidence is not None and (facts.confidence % 1).any()]
    lacking = [key for key, facts in parts.items() if facts.confidence is None]
    if not graded:
        return {key: replace(facts, confidence=None) if lacking else facts for key, facts in parts.items()}
    for key in lacking:
        if (false := parts[key].false) is None or not false.all():
            raise InputError(f"{graded[0]} has confidences and {key} has none. Give them in all or none.")
    zeros = {key: replace(parts[key], confidence=np.zeros(len(parts[key].heads), np.float32)) for key in lacking}
    return {**parts, **zeros}

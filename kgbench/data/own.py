"""The user's own facts: one file or DataFrame, which is split here, or a folder of splits."""

from __future__ import annotations

import itertools
import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa

from kgbench.data.dataset import SPLITS, Dataset, no_triples
from kgbench.data.indexing import Facts, index_facts, with_bare_literals
from kgbench.data.options import ReadOptions
from kgbench.data.readers.formats import FORMATS, frame_table, reader_for
from kgbench.data.readers.marks import SPLIT_WORDS
from kgbench.data.readers.reading import read_facts, table_facts
from kgbench.data.readers.table import POOL, quoted
from kgbench.data.settling import settle
from kgbench.data.splitting import Rows, as_dataset
from kgbench.errors import InputError

if TYPE_CHECKING:
    from pandas import DataFrame

TRUE_FILE, FALSE_FILE = "positives?|pos|true", "negatives?|negs?|false"  # as in test_negatives.txt
RDF_TYPE = "http://www.w3.org/1999/02/22-rdf-syntax-ns#type"
SYMMETRIC_PROPERTY = "http://www.w3.org/2002/07/owl#SymmetricProperty"


class SplitFile(NamedTuple):
    path: Path
    split: str
    is_false: bool = False  # all its rows are


def load_own(
    source: Path | DataFrame,
    options: ReadOptions,
    shares: Mapping[str, float],
    seed: int,
    symmetric: Collection[str] = (),
) -> Dataset:
    if isinstance(source, Path):
        origin = str(source)
        name = source.resolve().name if source.is_dir() else source.name.partition(".")[0] or source.name
        parts = _read_files(_split_files(source) if source.is_dir() else [SplitFile(source, "train")], options)
    else:
        name, origin = "frame", "the DataFrame"
        parts = {origin: table_facts(frame_table(source), options)}
    supplied = _as_supplied(name, with_bare_literals(_with_confidences_agreed(parts)), symmetric)
    del parts
    for pool in (POOL, pa.default_memory_pool()):  # the text was most of the memory
        pool.release_unused()
    lacking = [split for split in shares if shares[split] and split not in supplied.reserved]
    if lacking and (supplied.reserved or (isinstance(source, Path) and source.is_dir())):
        kind = "file" if isinstance(source, Path) and source.is_dir() else "rows"
        notice = f"{origin} has no {' or '.join(lacking)} {kind}, so some are held out from train."
        supplied = replace(supplied, notices=(*supplied.notices, notice))
    return settle(supplied, origin, shares, seed)


def _read_files(files: list[SplitFile], options: ReadOptions) -> dict[str, Facts]:
    """By path. The first file is train. No row of another is trained on, whatever its own column says."""
    parts: dict[str, Facts] = {}
    for path, split, is_false in files:
        facts = read_facts(path, options, next(iter(parts.values()), None))
        if place := SPLITS.index(split):
            own = np.zeros(len(facts.heads), np.int8) if facts.split is None else facts.split
            facts = replace(facts, split=np.maximum(own, place))
        parts[str(path)] = replace(facts, false=np.ones(len(facts.heads), bool)) if is_false else facts
    return parts


def _as_supplied(name: str, parts: Mapping[str, Facts], symmetric: Collection[str]) -> Dataset:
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
    is_undirected |= np.array([label in declared for label in relations])[rows.triples[:, 1]]
    masks = {split: (places == place) & ~is_false for place, split in enumerate(SPLITS)}
    splits = {split: rows if mask.all() else rows[mask] for split, mask in masks.items()}
    false = {split: rows.triples[(places == place) & is_false] for place, split in enumerate(SPLITS) if is_false.any()}
    return replace(
        as_dataset(name, entities, relations, splits),
        names={label: readable for facts in parts.values() for label, readable in facts.names.items()},
        notices=tuple(notice for facts in parts.values() for notice in facts.notices),
        false=false,
        undirected=rows.triples[is_undirected] if is_undirected.any() else no_triples(),
        reserved=tuple(split for split in SPLITS[1:] if len(splits[split])),
    )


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


def _split_files(folder: Path) -> list[SplitFile]:
    try:
        readable = [path for path in sorted(folder.iterdir()) if reader_for(path) and not path.is_dir()]
    except OSError as error:
        raise InputError(f"Cannot read the folder {folder}: {error.strerror}. Check its permissions.") from error
    files = []
    for is_false, split in itertools.product((False, True), SPLITS):
        stem = f"({'|'.join(SPLIT_WORDS[split])})"
        mark = f"({FALSE_FILE if is_false else TRUE_FILE})"
        found = ([] if is_false else _named(readable, stem)) or _named(
            readable, f"{stem}[ ._-]{mark}|{mark}[ ._-]{stem}"
        )
        if len(found) > 1:
            raise InputError(f"{folder} has several {split} files: {quoted(path.name for path in found)}. Keep one.")
        files += [SplitFile(path, split, is_false) for path in found]
    if not files or files[0][1:] != ("train", False):
        raise InputError(
            f"{folder} has no train file. A folder needs files called train, valid and test, each as {FORMATS}. "
            "To have one file split for you, give data.path that file."
        )
    return files


def _named(files: list[Path], stem: str) -> list[Path]:
    return [path for path in files if re.fullmatch(rf"({stem})(\.\w+)?(\.gz)?", path.name.lower())]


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

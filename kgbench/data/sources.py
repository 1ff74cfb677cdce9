"""The one way in: the keys of `data`, checked, to a Dataset. Table libraries load only where they are used."""

from __future__ import annotations

import itertools
import os
from collections.abc import Collection, Sequence
from dataclasses import asdict, replace
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kgbench.data.catalogue import catalogue_names, text_files
from kgbench.data.dataset import Dataset
from kgbench.data.family import DEFAULT_NOISE, DEFAULT_SIZE, MAX_SIZE, MIN_SIZE, family
from kgbench.data.options import Columns, ReadOptions, is_list_of_text
from kgbench.data.splitting import DEFAULT_SHARE
from kgbench.data.target import aimed
from kgbench.errors import InputError, unknown
from kgbench.files import Paths, user_path

if TYPE_CHECKING:
    from pandas import DataFrame


def load_dataset(
    name: str = "family",
    *,
    path: Paths | None = None,
    frame: Any = None,
    test_graph: Any = None,
    columns: Columns | None = None,
    encoding: str | None = None,
    na_values: Sequence[str] | None = None,
    comments: bool | None = None,
    skip_incomplete: bool = False,
    relation: str | None = None,
    shared_ids: bool | None = None,
    symmetric: str | Sequence[str] | None = None,
    names: str | os.PathLike[str] | None = None,
    nodes: Paths | DataFrame | None = None,
    seed: int = 0,
    valid: float = DEFAULT_SHARE,
    test: float = DEFAULT_SHARE,
    missing: float | None = None,
    min_confidence: float | None = None,
    size: int = DEFAULT_SIZE,
    noise: float = DEFAULT_NOISE,
    confidence: bool = False,
    inductive: bool = False,
    target: str | Sequence[str] | None = None,
) -> Dataset:
    """Load `family`, a set of the catalogue, or the user's own facts (`file`, which `path` or `frame` implies).

    `frame` is any graph in memory: a DataFrame, a networkx or PyG graph, triples, or a dict of splits.
    `confidence` and `inductive` choose the variants of `family`; any other data must already be of that kind.
    """
    seed = int(_number("seed", seed, 0, 2**63 - 1, whole=True))
    size = int(_number("size", size, MIN_SIZE, MAX_SIZE, whole=True))
    if missing is not None:  # only the probabilities read it
        _number("missing", missing, 0.001, 0.999)
    noise = _number("noise", noise, 0, 0.5)
    shares = {"valid": _number("valid", valid, 0, 1), "test": _number("test", test, 0, 1)}
    if valid + test >= 1:
        raise InputError(f"data.valid={valid} and data.test={test} leave nothing to train on. Keep their sum below 1.")
    for key, flag in {"confidence": confidence, "inductive": inductive}.items():
        if not isinstance(flag, bool):
            raise InputError(f"data.{key} must be true or false, not {flag!r}.")
    options = ReadOptions(columns, encoding, na_values, comments, skip_incomplete, relation, shared_ids)
    undirected, wanted = _relations("symmetric", symmetric), _relations("target", target)
    if name == "family" and (path is not None or frame is not None):
        name = "file"
    if name not in (choices := ["family", "file", *catalogue_names()]):
        raise unknown("data", str(name), choices)

    if name != "family":
        _refuse("the built-in graph, family", name, size=size != DEFAULT_SIZE, noise=noise != DEFAULT_NOISE)
    if name != "file":
        _refuse("your own facts", name, path=path is not None or frame is not None, symmetric=bool(undirected))
        if test_graph is None:
            given = {key: value != getattr(ReadOptions, key) for key, value in asdict(options).items()}
            _refuse("your own facts", name, **given | ({} if names is None and nodes is None else {"encoding": False}))

    if name == "family":
        dataset = family(
            size, noise, shares, seed, confidence=confidence or min_confidence is not None, inductive=inductive
        )
    elif name == "file":
        from kgbench.data.own import load_own

        if (path is None) == (frame is None):
            raise InputError("data=file needs either data.path, a file of facts or a folder of splits, or a DataFrame.")
        own_shares = shares if test_graph is None else shares | {"test": 0}  # the second graph gives the test
        source = _paths("path", path) if frame is None else frame
        dataset = load_own(source, options, own_shares, seed, undirected, target=wanted)
        for stranger in sorted(undirected - {"all", *dataset.relations}):
            raise unknown("relation in data.symmetric", stranger, dataset.relations)
    else:
        from kgbench.data.public import load_public

        _refuse("data that kgbench splits", name, valid=valid != DEFAULT_SHARE, test=test != DEFAULT_SHARE)
        dataset = load_public(name)

    if test_graph is not None:
        source = _paths("test_graph", test_graph) if isinstance(test_graph, str | Real) else test_graph
        second = load_second_graph(source, dataset, options, test, seed, target=dataset.target or wanted)
        about: dict[str, Any] = {
            "notices": dataset.notices + second.notices,
            "reading": dataset.reading + second.reading,
        }
        dataset = replace(dataset, inductive=second, **about)
    dataset = with_node_keys(dataset, nodes, names, encoding)
    if confidence and dataset.confidence is None:
        raise InputError(f"data.confidence is true, but {dataset.name} has no confidences. Add a confidence column.")
    if inductive and dataset.inductive is None:
        raise InputError(f"data.inductive is true, but {dataset.name} has no second graph. Give data.test_graph.")
    if min_confidence is not None:
        dataset = dataset.thresholded(_number("min_confidence", min_confidence, 0, 1))
    return aimed(dataset, wanted) if wanted else dataset


def with_node_keys(dataset: Dataset, nodes: Any, names: Any, encoding: str | None) -> Dataset:
    """With what data.nodes and then data.names say."""
    if nodes is None and names is None:
        return dataset
    from kgbench.data.node_tables import with_node_tables
    from kgbench.data.objects import parts_of

    if isinstance(nodes, str) and not os.path.lexists(nodes) and (text := text_files(nodes)):
        nodes, dataset = text[0], replace(dataset, notices=(*dataset.notices, *text[1]))
    for key, source in {"nodes": nodes, "names": names}.items():
        if source is not None:
            parts = parts_of(source if hasattr(source, "columns") else _paths(key, source), encoding, min_columns=2)
            dataset = with_node_tables(dataset, [part.table.node_table or part.table for part in parts], f"data.{key}")
    return dataset


def load_second_graph(
    source: Any,
    first: Dataset,
    options: ReadOptions,
    test: float,
    seed: int,
    symmetric: Any = None,
    target: Collection[str] = (),
) -> Dataset:
    """A graph of other entities, whose relations keep the ids and the directions that they have in `first`."""
    from kgbench.data.own import load_own

    undirected = _relations("symmetric", symmetric) | set(itertools.compress(first.relations, first.symmetric))
    only = first.relations[0] if first.num_relations == 1 else None
    return load_own(source, options, {"test": test}, seed, undirected, only, target).with_relations_of(first)


def resolve(name_or_path: Any, **options: Any) -> Dataset:
    """Load by name, path or object. A known name wins over a folder so called: write ./umls for the folder."""
    if not isinstance(name_or_path, str | os.PathLike):
        return load_dataset("file", frame=name_or_path, **options)
    if is_name(name_or_path):
        return load_dataset(str(name_or_path), **options)
    return load_dataset("file", path=name_or_path, **options)


def is_name(name_or_path: str | os.PathLike[str]) -> bool:
    """Whether this names a data set. What is neither that nor like a path is refused as a mistyped name."""
    if not isinstance(name_or_path, str):
        return False
    choices = ["family", *catalogue_names()]
    looks_like_path = any(mark in name_or_path for mark in "./\\~*") or os.path.lexists(name_or_path)
    if name_or_path not in choices and not looks_like_path:
        raise unknown("data", name_or_path, choices)
    return name_or_path in choices


def _number(key: str, value: Any, low: float, high: float, *, whole: bool = False) -> Any:
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if not (is_number and low <= value <= high and (not whole or value == int(value))):
        kind = "a whole number" if whole else "a number"
        raise InputError(f"data.{key} must be {kind} from {low:,} to {high:,}, not {value!r}.")
    return value


def _relations(key: str, value: Any) -> set[str]:
    labels = [value] if isinstance(value, str) else [] if value is None else value
    if not is_list_of_text(labels):
        kinds = "or a list such as [knows,near]" if key == "target" else "a list such as [knows,near], or all"
        raise InputError(f"{'' if key == 'target' else 'data.'}{key} must be a relation, {kinds}. It is {value!r}.")
    return set(labels)


def _path(key: str, value: Any) -> Path:
    if not isinstance(value, str | os.PathLike) or not value:
        raise InputError(f"data.{key} must be a path, not {value!r}.")
    return user_path(value)


def _paths(key: str, value: Any) -> list[Path]:
    return [_path(key, each) for each in (value if isinstance(value, list | tuple) and value else [value])]


def _refuse(meant_for: str, name: str, **is_set: bool) -> None:
    """A key that would have no effect is a mistake, so say so."""
    for key in is_set:
        if is_set[key]:
            raise InputError(f"data.{key} applies only to {meant_for}, not to data={name}. Leave one of them out.")

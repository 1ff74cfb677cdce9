"""Which labels of one or several files are the same entity: RDF's literals and blank nodes, and id spaces."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import PurePath

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgbench.data.indexing import Facts
from kgbench.data.nodes import Nodes, add_types
from kgbench.data.readers.ends import End
from kgbench.data.readers.table import (
    among,
    as_arrow,
    as_numpy,
    constant,
    decoded,
    first_rows,
    in_space,
    quoted,
    relabelled,
)


def joined(parts: Mapping[str, Facts], earlier: Collection[str] = ()) -> dict[str, Facts]:
    """With labels that are equal only for the same entity.

    `earlier` has the labels of a graph that these facts will join. Then every id of a space is as in Person:1.
    """
    if all(facts.literals is None and not any(end.says_anything for end in facts.ends) for facts in parts.values()):
        return dict(parts)
    texts = {
        key: replace(facts, heads=decoded(facts.heads), tails=decoded(facts.tails)) for key, facts in parts.items()
    }
    bare = _with_bare_literals(_with_own_blank_nodes(texts, bool(earlier)), earlier)
    return _with_id_spaces(bare, spaces_in(bare) if earlier else None)


def spaces_in(parts: Mapping[str, Facts]) -> list[str]:
    spaces = (end.space for facts in parts.values() for end in facts.ends)
    names = ([space] if isinstance(space, str) else space.unique().to_pylist() for space in spaces)
    return sorted({name for each in names for name in each if name})


def _with_own_blank_nodes(parts: Mapping[str, Facts], has_others: bool) -> Mapping[str, Facts]:
    """_:b0 means something only within its file, so among several it gains the file's name."""
    rdf = sorted(key for key, facts in parts.items() if facts.literals is not None)
    if len(rdf) + has_others < 2:
        return parts
    names, changed = Counter(PurePath(key).name for key in rdf), dict(parts)
    for number, key in enumerate(rdf, 1):
        name, facts = PurePath(key).name, parts[key]

        def scoped(label: str, scope: str = name if names[name] == 1 else f"{name}-{number}") -> str:
            return f"_:{scope}/{label[2:]}" if label.startswith("_:") else label

        heads, tails = (relabelled(column, scoped) for column in (facts.heads, facts.tails))
        changed[key] = replace(facts, heads=heads, tails=tails, nodes=facts.nodes.relabelled(scoped))
    return changed


def _with_bare_literals(parts: Mapping[str, Facts], earlier: Collection[str]) -> dict[str, Facts]:
    """An RDF literal is labelled by its text alone, unless that is empty or another term of these files has it too."""
    rdf = {key: facts for key, facts in parts.items() if facts.literals is not None}
    if not (literals := {term: text for facts in rdf.values() for term, text in (facts.literals or {}).items()}):
        return dict(parts)
    columns = (column for facts in rdf.values() for column in (facts.heads, facts.tails))
    terms = {term for column in columns for term in column.unique().to_pylist()}
    uses = Counter(literals.values())
    bare = {term: text for term, text in literals.items() if text and uses[text] == 1 and text not in terms}
    bare = {term: text for term, text in bare.items() if term not in earlier}
    tails = {key: relabelled(facts.tails, lambda term: bare.get(term, term)) for key, facts in rdf.items()}
    spelled = Nodes(literals={bare.get(term, term): term for term in literals})
    changed = {key: replace(facts, tails=tails[key], nodes=facts.nodes | spelled) for key, facts in rdf.items()}
    return {**parts, **changed}


def _with_id_spaces(parts: Mapping[str, Facts], qualified: list[str] | None) -> dict[str, Facts]:
    """Labels stay bare ids, but for the spaces that share an id: theirs are as in Person:1. A space is a type too."""
    sides = [side for facts in parts.values() for side in zip((facts.heads, facts.tails), facts.ends, strict=True)]
    has_spaces = any(not isinstance(end.space, str) or end.space for _, end in sides)
    clashing = qualified or (_spaces_that_share_ids(sides) if has_spaces else [])
    changed = {}
    for key, facts in parts.items():
        heads, tails = map(_labels, (facts.heads, facts.tails), facts.ends, [clashing] * 2)
        nodes = Nodes.merged([facts.nodes, *map(_described, (heads, tails), facts.ends, [clashing] * 2)])
        changed[key] = replace(facts, heads=heads, tails=tails, nodes=nodes)
    if clashing and not qualified:
        key, facts = next(iter(changed.items()))
        notice = f"Id spaces share some ids, so the labels of {quoted(clashing)} are as in '{clashing[0]}:ID'."
        changed[key] = replace(facts, notices=(*facts.notices, notice))
    return changed


def _labels(ids: pa.ChunkedArray, end: End, clashing: list[str]) -> pa.ChunkedArray:
    if isinstance(end.space, str) or not clashing:
        return in_space(end.space, ids) if clashing and end.space in clashing else ids
    return pc.if_else(as_arrow(among(end.space, clashing)), in_space(end.space, ids), ids)


def _spaces_that_share_ids(sides: list[tuple[pa.ChunkedArray, End]]) -> list[str]:
    id_chunks, space_chunks = [], []
    for column, end in sides:
        if isinstance(end.space, str):
            id_chunks.append(column.unique())
            space_chunks += constant(end.space, len(id_chunks[-1])).chunks
        else:
            rows = first_rows(in_space(end.space, column))
            id_chunks += column.take(rows).chunks
            space_chunks += end.space.take(rows).chunks
    ids, spaces = pa.chunked_array(id_chunks), pa.chunked_array(space_chunks)
    rows = first_rows(in_space(spaces, ids))
    numbers = as_numpy(pc.dictionary_encode(ids.take(rows).combine_chunks()).indices)
    is_shared = np.bincount(numbers)[numbers] > 1
    return sorted(filter(None, spaces.take(rows).filter(as_arrow(is_shared)).unique().to_pylist()))


def _described(labels: pa.ChunkedArray, end: End, clashing: list[str]) -> Nodes:
    names, types = dict[str, str](), dict[str, tuple[str, ...]]()
    if end.names is not None:
        rows = first_rows(pc.if_else(as_arrow(as_numpy(pc.binary_length(end.names)) > 0), labels, end.names))
        pairs = zip(labels.take(rows).to_pylist(), end.names.take(rows).to_pylist(), strict=True)
        names = {label: name for label, name in pairs if name}
    if end.types is not None:
        rows = first_rows(in_space(end.types, labels))
        add_types(types, labels.take(rows).to_pylist(), end.types.take(rows).to_pylist())
    elif end.space:
        types = dict.fromkeys(labels.unique().to_pylist(), (end.space,))
    return Nodes(names, types, spaces=_spaces_of(labels, end, clashing))


def _spaces_of(labels: pa.ChunkedArray, end: End, clashing: list[str]) -> dict[str, str]:
    marked = {space: f"{space}:" for space in clashing}
    if isinstance(end.space, str):
        return dict.fromkeys(labels.unique().to_pylist(), marked.get(end.space, end.space)) if end.space else {}
    rows = first_rows(labels)
    pairs = zip(labels.take(rows).to_pylist(), end.space.take(rows).to_pylist(), strict=True)
    return {label: marked.get(space, space) for label, space in pairs if space}

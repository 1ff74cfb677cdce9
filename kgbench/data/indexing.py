"""From labels to ids. An id is its label's rank in sorted order, so it says nothing about splits or row order."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgbench.data.nodes import Nodes
from kgbench.data.readers.ends import End
from kgbench.data.readers.table import Table, as_numpy, encoded
from kgbench.data.splitting import Rows

Labels: TypeAlias = (
    pa.DictionaryArray | pa.ChunkedArray
)  # heads and tails are of the same kind, and may share a dictionary


@dataclass(frozen=True)
class Facts:
    """Facts as columns of text, and what the user should know about how they were read."""

    heads: Labels
    relations: Labels
    tails: Labels
    confidence: np.ndarray | None = None  # (rows,) float32
    false: np.ndarray | None = None  # (rows,) bool
    split: np.ndarray | None = None  # (rows,) places in SPLITS
    undirected: np.ndarray | None = None  # (rows,) bool
    notices: tuple[str, ...] = ()
    reading: str = ""  # which column was taken for what
    is_pairs: bool = False  # the file did not say the relation
    ends: tuple[End, End] = (End(), End())
    nodes: Nodes = field(default_factory=Nodes)  # these three are as in Table
    node_table: Table | None = None
    literals: dict[str, str] | None = None


def index_facts(parts: Mapping[str, Facts]) -> tuple[list[str], list[str], dict[str, Rows]]:
    """The sorted entities and relations of all parts, and each part as ids."""
    entities, ends = _rank([column for facts in parts.values() for column in (facts.heads, facts.tails)])
    relations, middles = _rank([facts.relations for facts in parts.values()])
    columns = zip(parts.items(), ends[::2], middles, ends[1::2], strict=True)
    rows = {name: Rows(np.stack(ids, axis=1, dtype=np.int64), facts.confidence) for (name, facts), *ids in columns}
    return entities, relations, rows


def _rank(columns: Sequence[Labels]) -> tuple[list[str], list[np.ndarray]]:
    """The distinct labels in sorted order, and each column as positions among them."""
    own = [column if isinstance(column, pa.DictionaryArray) else encoded(column)[0] for column in columns]
    dictionaries = {column.dictionary.buffers()[1].address: column.dictionary for column in own}  # each once
    labels, places = own[0].dictionary, [np.arange(len(own[0].dictionary))]
    if len(dictionaries) > 1:
        merged = encoded(*(pa.chunked_array([each]) for each in dictionaries.values()))
        labels, places = merged[0].dictionary, [as_numpy(each.indices) for each in merged]
    order = pc.sort_indices(labels)  # UTF-8 bytes sort as Python's strings do
    rank = np.empty(len(labels), dtype=np.int32)
    rank[as_numpy(order)] = np.arange(len(labels))
    ranks = {address: rank[each] for address, each in zip(dictionaries, places, strict=True)}
    ids = [ranks[column.dictionary.buffers()[1].address].take(as_numpy(column.indices)) for column in own]
    return labels.take(order).to_pylist(), ids

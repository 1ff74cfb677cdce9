"""What every format is read into: columns of text whose rows remember where they came from."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise, zip_longest
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgbench.data.cells import PADDING
from kgbench.data.nodes import Nodes
from kgbench.errors import InputError

TEXT = pa.large_string()
POOL = pa.system_memory_pool()  # for whole columns: Arrow's own keeps what they free, and numpy cannot reuse that
_SAMPLED_CELLS = 2000


@dataclass(frozen=True)
class Table:
    origin: str  # the file, as messages name it
    columns: list[pa.ChunkedArray]  # trimmed text; "" where a cell is empty or missing
    numbers: np.ndarray  # (rows,) the line or row number that the user would look for
    unit: str = "row"
    header: list[str] | None = None  # where the format keeps column names apart from the rows
    widths: np.ndarray | None = None  # (rows,) cells on each line, where the format lets that vary
    notices: tuple[str, ...] = ()
    format: str = "a table"  # as the user is told
    roles: dict[str, str] = field(default_factory=dict)  # role -> title, where the format fixes it
    nodes: Nodes = field(default_factory=Nodes)  # what the format says of its nodes, or else
    node_table: Table | None = None  # the table of nodes that it holds
    literals: dict[str, str] | None = None  # RDF only: each literal as N-Triples writes it -> its bare text

    def __bool__(self) -> bool:
        return True  # also without rows

    def __len__(self) -> int:
        return len(self.numbers)

    @cached_property
    def filled(self) -> np.ndarray:
        """(columns, rows) bool: which cells hold text."""
        cells = [_has_text(column) for column in self.columns]
        return np.array(cells, dtype=bool).reshape(len(self.columns), len(self))

    def called(self, format_name: str) -> Table:
        return replace(self, format=format_name)

    def cells(self, row: int) -> list[str]:
        return [column[int(row)].as_py() for column in self.columns]

    def keep(self, wanted: np.ndarray) -> Table:
        """The rows where the mask is true."""
        if np.all(wanted):
            return self
        first, count = int(np.argmax(wanted)), np.count_nonzero(wanted)
        rows: slice | np.ndarray = slice(first, first + count)
        if wanted[rows].all():  # one run, as below a header: nothing to copy
            columns = [column.slice(first, count) for column in self.columns]
        else:
            rows, columns = wanted, [column.filter(as_arrow(wanted)) for column in self.columns]
        widths = None if self.widths is None else self.widths[rows]
        kept = replace(self, columns=columns, numbers=self.numbers[rows], widths=widths)
        if "filled" in vars(self):
            vars(kept)["filled"] = self.filled[:, rows]
        return kept

    @property
    def used(self) -> list[int]:
        """The columns that hold any text."""
        return np.flatnonzero(self.filled.any(axis=1)).tolist()

    def without_blank_rows(self) -> Table:
        return self.keep(np.logical_or.reduce(self.filled, axis=0))

    def place(self, row: int) -> str:
        return f"{self.origin}, {self.unit} {self.numbers[row]}"

    def error(self, row: int, cause: str) -> InputError:
        return InputError(f"{self.place(row)}: {cause}")


def as_numpy(values: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """Numbers or truth values. Arrow's own `to_numpy` imports pandas, which takes longer than reading most graphs."""
    if values.type == pa.bool_():
        return as_numpy(values.cast(pa.uint8())).view(bool)
    chunks = values.chunks if isinstance(values, pa.ChunkedArray) else [values]
    return np.concatenate([np.from_dlpack(chunk) for chunk in chunks or [pa.nulls(0, values.type)]])


def as_arrow(values: np.ndarray) -> pa.Array:
    """Truth values or whole numbers, without pandas as well."""
    if values.dtype == bool:
        return pa.Array.from_buffers(
            pa.bool_(), len(values), [None, pa.py_buffer(np.packbits(values, bitorder="little"))]
        )
    return pa.Array.from_buffers(pa.int64(), len(values), [None, pa.py_buffer(np.ascontiguousarray(values, np.int64))])


def trimmed(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.utf8_trim(column, PADDING, memory_pool=POOL)


def with_plain_breaks(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """So that a label of several lines is the same from every system and format."""
    return pc.replace_substring(column, "\r\n", "\n")


def matching(column: pa.ChunkedArray, pattern: str) -> np.ndarray:
    """(rows,) bool"""
    return as_numpy(pc.match_substring_regex(column, pattern))


def among(column: pa.ChunkedArray, texts: Iterable[str] | pa.ChunkedArray) -> np.ndarray:
    """(rows,) bool"""
    return as_numpy(pc.is_in(column, texts.combine_chunks() if isinstance(texts, pa.ChunkedArray) else as_text(texts)))


def as_text(texts: Iterable[str]) -> pa.Array:
    """`pa.array` imports pandas, which takes longer than reading most graphs."""
    cells: list[Any] = list(texts)
    if (whole := "".join(cells)).isascii():
        data = whole.encode()
    else:
        cells = [text.encode(errors="replace") for text in cells]  # JSON can spell half a character
        data = b"".join(cells)
    offsets = np.append(0, np.fromiter(map(len, cells), np.int64, len(cells)).cumsum())
    return pa.LargeStringArray.from_buffers(len(cells), pa.py_buffer(offsets), pa.py_buffer(data))


def constant(text: str, rows: int) -> pa.ChunkedArray:
    return pa.chunked_array([pa.repeat(as_text([text])[0], rows)])


def encoded(*columns: pa.ChunkedArray) -> list[pa.DictionaryArray]:
    """As numbers into one dictionary, so that what follows looks at each distinct label once."""
    whole = pc.dictionary_encode(pa.chunked_array([chunk for column in columns for chunk in column.chunks], TEXT))
    labels, ids = whole.chunk(0).dictionary, pa.concat_arrays([chunk.indices for chunk in whole.chunks])
    starts = np.cumsum([0, *map(len, columns)])
    return [pa.DictionaryArray.from_arrays(ids[a:b], labels, safe=False) for a, b in pairwise(starts.tolist())]


def decoded(column: pa.DictionaryArray | pa.ChunkedArray) -> pa.ChunkedArray:
    return pa.chunked_array([column.dictionary_decode()]) if isinstance(column, pa.DictionaryArray) else column


def first_rows(column: pa.ChunkedArray) -> pa.Array:
    """The row at which each distinct value first occurs."""
    ids = as_numpy(pc.dictionary_encode(column.combine_chunks()).indices)  # numbered in that order
    return as_arrow(np.flatnonzero(np.diff(np.maximum.accumulate(ids), prepend=-1)))


def in_space(space: str | pa.ChunkedArray, ids: pa.ChunkedArray) -> pa.ChunkedArray:
    """The labels of entities whose ids another id space has too, as in Person:1."""
    if isinstance(space, str) and not space:
        return ids
    return pc.binary_join_element_wise(as_text([space])[0] if isinstance(space, str) else space, ids, as_text([":"])[0])


def relabelled(column: pa.ChunkedArray, new_label: Callable[[Any], str]) -> pa.ChunkedArray:
    """Each distinct value is spelled once."""
    values = pc.dictionary_encode(column.combine_chunks())
    return pa.chunked_array([as_text(map(new_label, values.dictionary.to_pylist())).take(values.indices)])


def sample_of(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """A few thousand of the cells that are not empty, from all over the column, since it may be sorted."""
    rows = np.flatnonzero(_has_text(column))
    rows = rows[:: max(1, len(rows) // _SAMPLED_CELLS)]
    starts = np.cumsum([0, *map(len, column.chunks)])  # `take` would first join the chunks, which copies all their text
    parts = zip(column.chunks, starts, np.split(rows, np.searchsorted(rows, starts[1:-1])), strict=False)
    return pa.chunked_array([chunk.take(as_arrow(own - start)) for chunk, start, own in parts], column.type)


def _has_text(column: pa.ChunkedArray) -> np.ndarray:
    """(rows,) bool"""
    return np.concatenate([np.zeros(0, bool), *(np.from_dlpack(pc.binary_length(each)) > 0 for each in column.chunks)])


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def columns_of(rows: Iterable[Sequence[str]]) -> list[pa.ChunkedArray]:
    """Rows of any lengths as trimmed columns."""
    return [trimmed(pa.chunked_array([as_text(cells)])) for cells in zip_longest(*rows, fillvalue="")]


def quoted(cells: Iterable[str]) -> str:
    """Cells for a message: escaped, and cut short if they are long or many."""
    shown = [repr(cell if len(cell) <= 60 else cell[:57] + "...") for cell in cells]
    return ", ".join([*shown[:8], "..."] if len(shown) > 8 else shown)

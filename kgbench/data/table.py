"""What every format is read into: columns of text whose rows remember where they came from."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import zip_longest

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgbench.errors import InputError

TEXT = pa.large_string()
POOL = pa.system_memory_pool()  # for whole columns: Arrow's own keeps what they free, and numpy cannot reuse that
PADDING = " \t\r\n\v\f\xa0\u2007\u2009\u200b\u202f\u3000\ufeff\0\x1a"  # blanks, a stray BOM, old exports' end marks


@dataclass(frozen=True)
class Table:
    origin: str  # the file, as messages name it
    columns: list[pa.ChunkedArray]  # trimmed text; "" where a cell is empty or missing
    numbers: np.ndarray  # (rows,) the line or row number that the user would look for
    unit: str = "row"
    header: list[str] | None = None  # where the format keeps column names apart from the rows
    widths: np.ndarray | None = None  # (rows,) cells on each line, where the format lets that vary
    notices: tuple[str, ...] = ()
    names: dict[str, str] = field(default_factory=dict)  # label -> readable name, where the format has them

    def __len__(self) -> int:
        return len(self.numbers)

    @cached_property
    def filled(self) -> np.ndarray:
        """(columns, rows) bool: which cells hold text."""
        cells = [as_numpy(pc.binary_length(column)) > 0 for column in self.columns]
        return np.array(cells, dtype=bool).reshape(len(self.columns), len(self))

    def cells(self, row: int) -> list[str]:
        return [column[int(row)].as_py() for column in self.columns]

    def keep(self, wanted: np.ndarray) -> Table:
        """The rows where the mask is true."""
        rows = np.flatnonzero(wanted)
        if len(rows) and rows[-1] - rows[0] + 1 == len(rows):  # one run, as below a header: nothing to copy
            columns = [column.slice(rows[0], len(rows)) for column in self.columns]
        else:
            columns = [column.filter(pa.array(wanted)) for column in self.columns]
        widths = None if self.widths is None else self.widths[rows]
        return replace(self, columns=columns, numbers=self.numbers[rows], widths=widths)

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


def trimmed(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.utf8_trim(column, PADDING, memory_pool=POOL)


def columns_of(rows: Iterable[Sequence[str]]) -> list[pa.ChunkedArray]:
    """Rows of any lengths as trimmed columns."""
    return [trimmed(pa.chunked_array([cells], TEXT)) for cells in zip_longest(*rows, fillvalue="")]


def quoted(cells: Iterable[str]) -> str:
    """Cells for a message: escaped, and cut short if they are long or many."""
    shown = [repr(cell if len(cell) <= 60 else cell[:57] + "...") for cell in cells]
    return ", ".join(shown[:8] + ["..."] * (len(shown) > 8))

"""OpenKE's id files: a count, then head, tail and relation as numbers, which two other files turn into labels."""

import re
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgbench.data.readers.packing import uncompressed
from kgbench.data.readers.table import Table, as_numpy, matching, quoted, trimmed
from kgbench.data.readers.text import lines_of, read_utf8

_TRIPLE_FILE = re.compile(r"(train|valid|test|triple)2id\.txt")


def is_openke(path: Path) -> bool:
    return _TRIPLE_FILE.fullmatch(uncompressed(path).name.lower()) is not None


def read_openke(path: Path, min_columns: int, encoding: str | None) -> Table:
    rows = _counted_lines(path, encoding)
    for row in np.flatnonzero(~matching(rows.columns[0], r"^\S+\s+\S+\s+\S+$"))[:1]:
        raise rows.error(row, f"{quoted(rows.cells(row))} is not a head, a tail and a relation. Correct or delete it.")
    cells = pc.ascii_split_whitespace(rows.columns[0])
    columns = [pc.list_element(cells, index) for index in range(3)]
    for kind, places in (("entity", (0, 1)), ("relation", (2,))):
        if (file := path.with_name(_TRIPLE_FILE.sub(f"{kind}2id.txt", path.name.lower()))).exists():
            ids, labels = _vocabulary(file, encoding)
            for index in places:
                found = pc.index_in(columns[index], ids)
                for row in np.flatnonzero(~as_numpy(pc.is_valid(found)))[:1]:
                    missing = columns[index][int(row)].as_py()
                    raise rows.error(row, f"{file.name} has no {kind} {missing}. Add it there, or delete this line.")
                columns[index] = pa.chunked_array([labels]).take(found)
    roles = {role: role for role in ("head", "tail", "relation")}
    return Table(str(path), columns, rows.numbers, "line", list(roles), format="OpenKE's ids", roles=roles)


def _counted_lines(path: Path, encoding: str | None) -> Table:
    """The lines below the count, which is checked."""
    lines = trimmed(pa.chunked_array([lines_of(read_utf8(path, encoding)[0])]))
    rows = Table(str(path), [lines], np.arange(1, len(lines) + 1), "line").without_blank_rows()
    if not (len(rows) and (count := rows.cells(0)[0]).isdecimal()):
        return rows
    if int(count) != len(rows) - 1:
        raise rows.error(0, f"it counts {count} lines, but {len(rows) - 1} follow. Get the whole file, or correct it.")
    return rows.keep(np.arange(len(rows)) > 0)


def _vocabulary(path: Path, encoding: str | None) -> tuple[pa.Array, pa.Array]:
    rows = _counted_lines(path, encoding)
    parts = pc.extract_regex(rows.columns[0].combine_chunks(), r"^(?P<label>.*\S)\s+(?P<id>\d+)$")
    for row in np.flatnonzero(~as_numpy(pc.is_valid(parts)))[:1]:
        raise rows.error(row, f"{quoted(rows.cells(row))} is not a label and its number. Correct or delete it.")
    for key in ("id", "label"):
        first = as_numpy(pc.index_in(parts.field(key), parts.field(key)))
        for row in np.flatnonzero(first != np.arange(len(rows)))[:1]:
            raise rows.error(row, f"line {rows.numbers[first[row]]} has the same {key}. Give each its own.")
    return parts.field("id"), parts.field("label")

"""Cytoscape's SIF: a source, an interaction and any number of targets on each line, or a node alone."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgbench.data.readers.table import Table, as_arrow, as_numpy, counted, trimmed
from kgbench.data.readers.text import lines_of, read_utf8


def read_sif(path: Path, min_columns: int, encoding: str | None) -> Table:
    text, notices = read_utf8(path, encoding)
    lines = trimmed(lines_of(text))
    # By the format's rule, names may hold spaces if the file has any tab.
    cells = pc.split_pattern_regex(lines, r"\t+") if b"\t" in text else pc.ascii_split_whitespace(lines)
    widths = as_numpy(pc.list_value_length(cells))
    starts = np.cumsum(widths) - widths
    words = trimmed(pa.chunked_array([pc.list_flatten(cells)]))
    line = np.repeat(np.arange(len(widths)), widths)
    place = np.arange(len(words)) - starts[line]
    table = Table(str(path), [], np.arange(1, len(widths) + 1), "line")
    is_comment = as_numpy(pc.starts_with(lines, "#"))
    for row in np.flatnonzero((widths == 2) & ~is_comment)[:1]:
        raise table.error(row, "an interaction has no target. Add one, or leave only the node on this line.")
    if alone := int(((widths == 1) & (as_numpy(pc.binary_length(lines)) > 0) & ~is_comment).sum()):
        notices += (f"{path}: skipped {counted(alone, 'line')} with a node alone.",)
    targets = np.flatnonzero(place >= 2)
    sources = starts[line[targets]]
    columns = [words.take(as_arrow(places)) for places in (sources, sources + 1, targets)]
    return Table(str(path), columns, line[targets] + 1, "line", notices=notices, format="SIF")

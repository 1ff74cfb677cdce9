"""Text that looks like data and is none: rows that are commented out, and cells that stand for nothing."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgbench.data.readers.columns import TRIPLE, Roles
from kgbench.data.readers.table import Table, among, as_arrow, as_numpy, as_text, counted, matching, quoted

# What databases, spreadsheets and pandas write for an empty cell.
NULLS: tuple[str, ...] = ("NULL", r"\N", "(null)", "<null>", "<NA>", "NaT", "N/A", "n/a")
NULLS += ("#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NULL!", "#NUM!")
# These too, but each is also a real label somewhere: NA is Namibia.
DOUBTFUL_NULLS = ("NA", "null", "Null", "None", "none", "NONE", "nan", "NaN", "NAN", "nil", "undefined", "-", "?")
_MANY = 3  # rows, from which a doubtful one would join entities that have nothing in common


def without_comments(body: Table, comments: bool | None) -> tuple[Table, list[str]]:
    """A row that starts with # is a comment, or a fact about a label such as #python. The other rows tell which."""
    is_marked = as_numpy(pc.starts_with(body.columns[body.used[0]], "#"))
    if comments is False or not is_marked.any():
        return body, []
    is_comment = is_marked.copy()
    if comments is None:
        is_comment[is_marked] = _are_comments(body.keep(is_marked), body.keep(~is_marked), body.used)
    if not (count := int(is_comment.sum())):
        return body, []
    return body.keep(~is_comment), [f"{body.origin}: skipped {counted(count, 'comment')}, each starting with #."]


def _are_comments(marked: Table, others: Table, used: list[int]) -> np.ndarray:
    first = marked.columns[used[0]]
    fits = np.logical_or.reduce([among(marked.columns[i], others.columns[i]) & marked.filled[i] for i in used])
    is_prose = (marked.filled.sum(axis=0) < max(2, min(len(TRIPLE), len(others.used) or len(TRIPLE)))) | (
        matching(first, r"^#+(\s|$)") & ~fits
    )
    is_prose |= ~fits & (len(marked) == 1) & (marked.numbers < others.numbers[:1].sum())  # titles, as in #Drug
    labels = first.filter(as_arrow(~is_prose)).unique()
    if not len(labels) or not len(others):
        return is_prose
    known = pa.chunked_array([chunk for index in used for chunk in others.columns[index].chunks])
    ends = pa.chunked_array([chunk for index in used[1:] for chunk in marked.columns[index].chunks], known.type)
    is_label = among(labels, known) | among(labels, ends)
    is_commented_out = among(pc.utf8_ltrim(labels, "# \t"), known) & ~is_label
    if is_label.any() and not is_commented_out.any():
        return is_prose
    if is_commented_out.mean() >= 0.5 and not is_label.any():
        return np.ones(len(marked), bool)
    row = int(np.argmin(is_prose))
    raise marked.error(
        row,
        f"cannot tell whether {quoted(filter(None, marked.cells(row)))} is a comment or a fact. Add "
        "data.comments=true to skip the rows that start with #, or data.comments=false to keep them.",
    )


def with_nulls_emptied(body: Table, roles: Roles, na_values: Sequence[str] | None, may_skip: bool) -> Table:
    """Cells that stand for nothing become empty. One stops the reading, unless the user has said what to do."""
    indices = {role: roles[role] for role in TRIPLE if roles.get(role, len(body.columns)) < len(body.columns)}
    columns = list(body.columns)
    for role, index in indices.items():
        nulls = _nulls_in(body, role, indices) if na_values is None else na_values
        if not (nulls and (is_null := among(columns[index], nulls)).any()):
            continue
        if na_values is None and not may_skip:
            row = int(np.argmax(is_null))
            raise body.error(
                row,
                f"the {role} {body.cells(row)[index]!r} may stand for an empty cell ({counted(is_null.sum(), 'row')} "
                f"with {quoted(nulls)}). Add data.skip_incomplete=true to leave such rows out, or "
                '"data.na_values=[]" if these are labels.',
            )
        columns[index] = pc.if_else(as_arrow(is_null), as_text([""])[0], columns[index])
    return body if all(a is b for a, b in zip(columns, body.columns, strict=True)) else replace(body, columns=columns)


def _nulls_in(body: Table, role: str, indices: Roles) -> list[str]:
    """A doubtful word counts as a label if it is rare, is both a head and a tail, or stands among others like it."""
    column = body.columns[indices[role]]
    found = pc.value_counts(column.filter(pc.is_in(column, as_text(NULLS + DOUBTFUL_NULLS))))
    counts = dict(zip(found.field("values").to_pylist(), found.field("counts").to_pylist(), strict=True))
    other = indices.get({"head": "tail", "tail": "head"}.get(role, ""))

    def is_label(word: str) -> bool:
        alike = {"NA": "^[A-Z]{2}$", "-": "^[^\\pL\\pN]$", "?": "^[^\\pL\\pN]$"}.get(word)
        return bool(
            counts[word] < _MANY
            or (other is not None and among(body.columns[other], [word]).any())
            or (alike and 2 * (matching(column, alike) & ~among(column, counts)).sum() >= counts[word])
        )

    return [word for word in counts if word in NULLS or not is_label(word)]

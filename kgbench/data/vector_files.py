"""Vectors by label, from a file: `kgbench export`'s, word2vec's and GloVe's text, a table, or NumPy's .npz."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgbench.data.cells import cell_text
from kgbench.data.readers.delimited import read_delimited
from kgbench.data.readers.packing import FAULTS, check_size, unreadable
from kgbench.data.readers.table import as_numpy, quoted
from kgbench.data.readers.values import is_number, numbers_in
from kgbench.errors import InputError

_SAMPLED_ROWS = 100


class LabelledVectors(NamedTuple):
    labels: list[str]
    vectors: np.ndarray  # (labels, width) float32


def labelled(labels: Sequence[Any], vectors: Any, origin: object) -> LabelledVectors:
    texts = [cell_text(label) for label in labels]
    try:
        matrix = np.array(vectors, np.float32)
    except (TypeError, ValueError):
        matrix = np.empty(0, np.float32)
    if matrix.ndim != 2 or len(matrix) != len(texts) or not matrix.size:
        raise InputError(f"{origin}: give each label one vector of numbers, all of the same length.")
    for row in np.flatnonzero(~np.isfinite(matrix).all(axis=1))[:1]:
        raise InputError(f"{origin}: the vector of {texts[row]!r} has a cell that is no finite number. Correct it.")
    if len(last := dict(zip(texts, range(len(texts)), strict=True))) < len(texts):
        twice = next(text for row, text in enumerate(texts) if last[text] != row)
        raise InputError(f"{origin}: {twice!r} has two vectors. Keep one.")
    return LabelledVectors(texts, matrix)


def read_vectors(path: Path) -> LabelledVectors:
    reader = {".parquet": _from_parquet, ".npz": _from_npz}.get(path.suffix.lower(), _from_text)
    try:
        check_size(path, size=path.stat().st_size)
        return reader(path)
    except InputError:
        raise
    except (*FAULTS, ValueError, pa.ArrowException) as error:
        raise unreadable(path, error) from error


def _from_parquet(path: Path) -> LabelledVectors:
    """A column of labels, and one of lists or several of floats."""
    from pyarrow.parquet import read_table

    table = read_table(path)
    if "trained" in table.column_names:  # as `export` marks the labels that its model has seen
        table = table.filter(table["trained"])
    lists = [column for column in table.columns if pa.types.is_nested(column.type)]
    floats = [column.to_numpy() for column in table.columns if pa.types.is_floating(column.type)]
    others = [each for each in table.schema if not (pa.types.is_nested(each.type) or pa.types.is_floating(each.type))]
    if not others or not (lists or floats):
        raise InputError(f"{path} has the columns {quoted(table.column_names)}. It needs a label and a vector.")
    vectors = list(lists[0].to_numpy()) if lists else np.column_stack(floats)
    return labelled(table["label" if "label" in table.column_names else others[0].name].to_pylist(), vectors, path)


def _from_npz(path: Path) -> LabelledVectors:
    with np.load(path, allow_pickle=False) as arrays:
        check_size(path, size=sum(member.file_size for member in arrays.zip.infolist()))
        if not {"labels", "vectors"} <= set(arrays):
            raise InputError(f"{path} has the arrays {quoted(arrays)}. Save them as `labels` and `vectors`.")
        return labelled(arrays["labels"].tolist(), arrays["vectors"], path)


def _from_text(path: Path) -> LabelledVectors:
    """A label and its numbers on each line, perhaps below titles or word2vec's two counts. Other text is ignored."""
    table = read_delimited(path, 2, None).without_blank_rows()
    numeric = [index for index in table.used if is_number(table.columns[index][-_SAMPLED_ROWS:]).mean() >= 0.5]
    label = next((index for index in table.used if index not in numeric), numeric[0] if numeric else 0)
    if not (numeric := [index for index in numeric if index != label]):
        raise InputError(f"{path} holds no vectors. Give a label and then its numbers on each line.")
    first = int(
        np.argmax(np.logical_and.reduce([is_number(table.columns[index][:_SAMPLED_ROWS]) for index in numeric]))
    )
    if len(table) > first + 1 and [table.cells(first)[index] for index in numeric] == [*map(str, range(len(numeric)))]:
        first += 1  # the titles that pandas gives
    table = table.keep(np.arange(len(table)) >= first)
    columns = [table.columns[index] for index in (label, *numeric)]
    try:
        matrix = np.column_stack([as_numpy(pc.cast(column, pa.float32())) for column in columns[1:]])
    except pa.ArrowInvalid:  # decimal commas, or a cell to report
        matrix = np.column_stack([numbers_in(column) for column in columns[1:]])
    for row in np.flatnonzero(~np.isfinite(matrix).all(axis=1))[:1]:
        raise table.error(row, f"the vector needs {matrix.shape[1]} finite numbers. Correct or delete this line.")
    return labelled(columns[0].to_pylist(), matrix, path)

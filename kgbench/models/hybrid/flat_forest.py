"""A forest's scores of many rows at once. They equal LightGBM's, which walks each row alone and so is far slower."""

import re
from typing import NamedTuple

import numpy as np

from kgbench.graph.csr import expand_spans
from kgbench.jit import kernel

_BLOCK = 128  # rows, whose features stay in the nearest cache


class FlatForest(NamedTuple):
    """All trees' splits, each after its parent. A child is the number of a split in its tree, or ~ that of a leaf."""

    first_split: np.ndarray  # (trees + 1,)
    features: np.ndarray  # (splits,)
    thresholds: np.ndarray  # (splits,) float32: a greater value goes right
    left: np.ndarray  # (splits,) int32
    right: np.ndarray  # (splits,) int32
    values: np.ndarray  # (splits + trees,) of the leaves

    @classmethod
    def parsed(cls, text: str, width: int) -> "FlatForest | None":
        """From LightGBM's text, for rows of this width. None unless all its splits are plain comparisons."""

        def column(name: str, dtype: type) -> np.ndarray:
            return np.array(" ".join(re.findall(f"\n{name}=(.*)", text)).split(), dtype)

        sizes, exact = column("num_leaves", np.int64) - 1, column("threshold", np.float64)
        features, left, right = (column(name, np.int32) for name in ("split_feature", "left_child", "right_child"))
        rounded, values = exact.astype(np.float32), column("leaf_value", np.float64)
        thresholds = np.where(rounded > exact, np.nextafter(rounded, np.float32(-np.inf)), rounded)
        trees, places = expand_spans(0 * sizes, sizes)
        # The compiled loop would not notice an index that is out of range.
        is_plain = {*map(len, (features, exact, left, right)), len(values) - len(sizes)} == {len(trees)}
        is_plain = is_plain and bool((column("decision_type", np.int64) == 2).all())
        is_plain = is_plain and bool(((features >= 0) & (features < width)).all())
        for children in (left, right) if is_plain else ():
            is_later = (children > places) & (children < sizes[trees])
            is_plain &= bool(np.where(children < 0, ~children <= sizes[trees], is_later).all())
        return cls(np.append(0, sizes.cumsum()), features, thresholds, left, right, values) if is_plain else None

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        """(rows,) of float32 (rows, features)."""
        return _scores(*self, np.ascontiguousarray(rows))


@kernel(nogil=True)
def _scores(
    first_split: np.ndarray,
    features: np.ndarray,
    thresholds: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
    values: np.ndarray,
    rows: np.ndarray,
) -> np.ndarray:
    """A block of rows meets every split in turn, and those that stand at it move on: vector steps, and no branch."""
    scores, nodes = np.zeros(len(rows)), np.empty(_BLOCK, np.int32)
    columns = np.zeros((rows.shape[1], _BLOCK), np.float32)
    for start in range(0, len(rows), _BLOCK):
        count = min(_BLOCK, len(rows) - start)
        for row in range(count):
            for feature in range(rows.shape[1]):
                value = rows[start + row, feature]
                columns[feature, row] = 0 if np.isnan(value) else value
        for tree in range(len(first_split) - 1):
            first, stop = first_split[tree], first_split[tree + 1]
            for row in range(_BLOCK):
                nodes[row] = 0 if stop > first else -1
            for split in range(first, stop):
                column, threshold, own = np.uint64(features[split]), thresholds[split], np.int32(split - first)
                lower, higher = left[split], right[split]
                for row in range(_BLOCK):
                    child = higher if columns[column, row] > threshold else lower
                    nodes[row] = child if nodes[row] == own else nodes[row]
            for row in range(count):
                scores[np.uint64(start + row)] += values[np.uint64(first + tree - 1 - nodes[row])]
    return scores

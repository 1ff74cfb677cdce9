"""Whether one arm beats another. Both the seeds and the held-out facts are samples, and both vary.

docs/sweeps.md explains the test, and tests/test_statistics.py checks its error rate on simulated data.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import optimize, special

LEVEL = 0.05
_SMALLEST_P = 1e-12
Part = tuple[float, int]  # of the variance of a mean, with its degrees of freedom


class Sample(NamedTuple):
    seeds: list[int]
    values: np.ndarray  # (seeds, facts); one column where a metric is no mean over facts

    def by_seed(self) -> "Sample":
        return Sample(self.seeds, self.values.mean(1, keepdims=True))


class Difference(NamedTuple):
    mean: float
    margin: float  # half of the 95% interval; NaN, as is p, where seeds cannot be seen to vary
    p: float


def margin_of(values: Sequence[float]) -> float:
    """Half of the 95% interval of a mean over seeds."""
    return _margin([_of_mean(np.array(values))], LEVEL) if len(values) > 1 else np.nan


def difference(first: Sample, second: Sample) -> Difference:
    """Paired by fact; and by seed, if the two have the same seeds."""
    mean = float(first.values.mean() - second.values.mean())
    if min(len(first.seeds), len(second.seeds)) < 2:
        return Difference(mean, np.nan, np.nan)
    if first.values.shape[1] != second.values.shape[1]:
        first, second = first.by_seed(), second.by_seed()
    tables = [first.values, second.values]
    tables = [tables[0] - tables[1]] if first.seeds == second.seeds else [tables[0], -tables[1]]
    parts, facts = [_of_mean(table.mean(1)) for table in tables], tables[0].shape[1]
    if facts > 1:  # the seeds' part already holds the noise that changes with both seed and fact
        noise = sum((table - table.mean(1, keepdims=True)).var(0, ddof=1).sum() / len(table) for table in tables)
        by_fact = _of_mean(np.sum([table.mean(0) for table in tables], 0))[0]
        held = min(noise / (facts - 1) / facts, sum(variance for variance, _ in parts))  # seeds may agree by luck
        parts.append((max(0.0, by_fact - held), facts - 1))
    return Difference(mean, _margin(parts, LEVEL), _p_value(parts, abs(mean)))


def holm(p_values: Sequence[float]) -> np.ndarray:
    """Adjusted so that, at any level, the chance of even one false finding is at most that level. NaN stays NaN."""
    p = np.array(p_values, float)
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    p[order] = np.minimum(1, np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)))
    return p


def _of_mean(values: np.ndarray) -> Part:
    return float(values.var(ddof=1)) / len(values), len(values) - 1


def _margin(parts: Sequence[Part], level: float) -> float:
    """Each part has its own t quantile (Banerjee 1961). Pooled degrees of freedom are too bold with three seeds."""
    return float(np.sqrt(sum(variance * special.stdtrit(freedom, level / 2) ** 2 for variance, freedom in parts)))


def _p_value(parts: Sequence[Part], size: float) -> float:
    """The level whose interval just reaches zero."""
    if size <= _margin(parts, 1 - 1e-9):
        return 1.0
    if size >= _margin(parts, _SMALLEST_P):
        return _SMALLEST_P
    root = optimize.brentq(lambda log: _margin(parts, np.exp(log)) - size, np.log(_SMALLEST_P), np.log(1 - 1e-9))
    return float(np.exp(root))

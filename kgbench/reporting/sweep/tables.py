"""The report's tables, each as numbers for a CSV file and as text for a reader."""

import itertools
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from kgbench.data.writing import read_groups
from kgbench.evaluation.keys import CROSS_VALIDATED, baseline_key, headline, lower_is_better
from kgbench.reporting.sweep.arms import Arm, Task, shown
from kgbench.reporting.sweep.significance import LEVEL, Difference, difference, holm, margin_of
from kgbench.reporting.sweep.verdicts import Verdict

BASELINE, BETTER = "trivial baseline", "better"
ALL_PAIRS_UP_TO = 30  # arms; beyond that, only the best is compared with the others
_PAIRS_SHOWN = 15
_RELATIONS_SHOWN = 20
_EFFORT = ("epochs", "batch_size", "lr", "negatives", "shared_negatives")


class ReportTable(NamedTuple):
    name: str
    caption: str
    numbers: pd.DataFrame
    text: pd.DataFrame
    bold: Collection[tuple[int, int]] = ()  # rows and columns of `text`
    footnotes: Sequence[str] = ()

    def cells(self, escape: Callable[[str], str], in_bold: str = "{}") -> list[list[str]]:
        """Rows of text in some markup, the header first."""
        header, *rows = ([*map(escape, row)] for row in (self.text.columns, *self.text.to_numpy()))
        for row, column in self.bold:
            rows[row][column] = in_bold.format(rows[row][column])
        return [header, *rows]


def scores(task: Task, metrics: Sequence[str] = ()) -> ReportTable:
    """Of these metrics, or else of the task's own."""
    first = task.arms[0].first.results
    reported = filter(None, (headline(first, task.split, name) for name in first["reported"].split()))
    keys = dict.fromkeys(metrics or [task.key, *reported])
    costs = {"time/train_s": "training (s)", f"time/{task.split}_s": "evaluation (s)", "peak_memory_mb": "memory (MB)"}
    numbers, text = [], []
    for arm in task.arms:
        means = {key: _mean(arm.values(key)) for key in (*keys, *costs)}
        margins = {key: margin_of(arm.values(key)) for key in means}
        about = {"data": first["data/name"], **arm.settings, "seeds": len(arm.runs)}
        numbers.append(
            about | {name: of[key] for key in means for name, of in ((key, means), (f"{key} ci95", margins))}
        )
        cells = {_short(key): score_text(key, means[key], margins[key]) for key in keys}
        cells |= {label: _number(means[key], int(means[key] < 100)) for key, label in costs.items()}
        text.append(_settings(arm) | {"seeds": str(len(arm.runs))} | cells)
    trivial = {_short(key): score_text(key, best_baseline(first, key)) for key in keys}
    if any(trivial.values()):
        text.append({next(iter(task.arms[0].settings)): BASELINE} | trivial)
    caption = "Means over seeds, ± half of the 95% interval. Time and memory depend on what else the machine was doing."
    if task.split == "valid" and any(arm.first.results.get(CROSS_VALIDATED) for arm in task.arms):
        caption += " A reranked arm learned from the validation facts, so its scores here are cross-validated."
    return ReportTable("scores", caption, pd.DataFrame(numbers), pd.DataFrame(text).fillna(""))


def unequal_defaults(task: Task) -> ReportTable | None:
    """How much training each arm got, where they differ in a way that their commands do not show."""
    everywhere = {"trainer.max_epochs": ("epochs",), "negatives.n": ("negatives", "shared_negatives")}
    swept = [
        key for key in task.arms[0].settings if "." in key and all(key in arm.first.overrides for arm in task.arms)
    ]
    named = {name for key in swept for name in everywhere.get(key, [key.rpartition(".")[2]])}
    columns = {key: [arm.first.by_stage(key) for arm in task.arms] for key in _EFFORT}
    columns["width"] = [shown(arm.first.config["model"].get("width", "")) for arm in task.arms]
    unequal = {key: values for key, values in columns.items() if len(set(values)) > 1 and key not in named}
    if not unequal:
        return None
    if "epochs" in unequal:
        unequal = {"epochs": unequal.pop("epochs"), "epochs run": [_epochs_run(arm) for arm in task.arms]} | unequal
    table = pd.DataFrame([_settings(arm) for arm in task.arms]).assign(**unequal).replace("None", "none")
    caption = (
        "The arms' defaults differ in these settings too, by stage. Set them in the sweep to compare like with like."
    )
    return ReportTable("defaults", caption, table, table)


def _epochs_run(arm: Arm) -> str:
    stages = [name for name, stage in arm.first.config["model"]["stages"].items() if stage]
    return " + ".join(f"{_mean(arm.values(f'stage/{name}/epochs')):.4g}" for name in stages)


def best_baseline(results: Mapping[str, Any], key: str) -> float:
    """On a second graph, connectivity may be far ahead of frequency."""
    keys = map(baseline_key, (key, "/connectivity/".join(key.rsplit("/", 1))))
    best = min if lower_is_better(key) else max
    return best((results[each] for each in keys if each in results), default=np.nan)


def comparisons(task: Task) -> ReportTable:
    sign, count = -1 if lower_is_better(task.key) else 1, len(task.arms)
    ranked = sorted(task.arms, key=lambda arm: -sign * _mean(arm.values(task.key)))
    samples, everyone = [arm.sample(task.key) for arm in ranked], count * (count - 1) // 2
    pairs = list(
        itertools.islice(itertools.combinations(range(count), 2), everyone if count <= ALL_PAIRS_UP_TO else count - 1)
    )
    found = [difference(samples[first], samples[second]) for first, second in pairs]
    adjusted = holm([*(each.p for each in found), *[1.0] * (everyone - len(pairs))])  # the best was chosen among all
    numbers, text = [], []
    for (first, second), each, p in zip(pairs, found, adjusted, strict=False):
        finding = "needs two seeds" if np.isnan(p) else BETTER if p < LEVEL else "no clear difference"
        names = {"arm": ranked[first].label, "against": ranked[second].label}
        by_fact = samples[first].values.shape[1] == samples[second].values.shape[1] > 1
        outcome = {"p_holm": p, "finding": finding, "by_fact": by_fact}
        numbers.append(names | {"metric": task.key, **_effect(each)} | outcome)
        if first == 0 or len(pairs) <= _PAIRS_SHOWN:
            text.append(names | _effect_text(each._replace(p=p), task.key) | {"finding": finding})
    over = (
        "seeds and held-out facts" if samples[0].values.shape[1] > 1 else "seeds alone, since it is no mean over facts"
    )
    caption = f"Differences in {_short(task.key)}, varying {over}. "
    caption += f"p is corrected (Holm) for {everyone} pair(s); the intervals are not."
    if len(text) < everyone:
        caption += " Only the best arm's are shown."
    return ReportTable("comparisons", caption, pd.DataFrame(numbers), pd.DataFrame(text))


def breakdown(task: Task) -> pd.DataFrame:
    """Columns arm, by, group, queries and mrr, the mean over seeds. Empty unless every run has one."""
    parts = []
    for arm in task.arms:
        for run in arm.runs.values():
            if not (file := run.folder.path / "tables" / f"breakdown-{task.split}.csv").is_file():
                return pd.DataFrame()
            parts.append(read_groups(file).assign(arm=arm.label))
    return pd.concat(parts).groupby(["arm", "by", "group", "queries"], sort=False, as_index=False)[["mrr"]].mean()


def by_relation(groups: pd.DataFrame, arms: Sequence[Arm]) -> ReportTable:
    own = groups[(groups["by"] == "relation") & groups["arm"].isin([arm.label for arm in arms])]
    wide = (
        own.pivot_table("mrr", ["group", "queries"], "arm", sort=False)
        .reset_index()
        .nlargest(_RELATIONS_SHOWN, "queries")
    )
    text = wide.rename(columns={"group": "relation"}).map(
        lambda cell: _number(cell, 3) if isinstance(cell, float) else str(cell)
    )
    return ReportTable(
        "breakdown", "Entity MRR of the most asked relations. The CSV file has every group and arm.", groups, text
    )


def verdicts(found: Iterable[Verdict]) -> ReportTable:
    numbers, text = [], []
    for claim, verdict, (rival, metric, own, other, effect, _, by_fact), remark, learned in found:
        about = {"claim": claim.claim, "verdict": verdict, "metric": metric, "against": rival}
        sizes = {"arm": own, "rival": other}
        numbers.append(about | sizes | _effect(effect) | {"by_fact": by_fact, "learned": learned, "remark": remark})
        cells = {name: score_text(metric, size) for name, size in sizes.items()}
        cells |= _effect_text(effect, metric)
        text.append(about | cells | {"p": cells["p"] if by_fact else f"{cells['p']} †", "remark": remark})
    caption = "Each row has the rival and the metric that decide the verdict, and the difference ± half of its 95% "
    caption += "interval. † is over seeds alone, not over facts too. "
    caption += "A verdict is about kgbench's quick recipe, unless the claim's arms name another schedule."
    return ReportTable("claims", caption, pd.DataFrame(numbers), pd.DataFrame(text))


def score_text(key: str, mean: float, margin: float = np.nan) -> str:
    return _with_margin(mean, margin, _digits(key))


def _effect(effect: Difference) -> dict[str, float]:
    return {
        "difference": effect.mean,
        "low": effect.mean - effect.margin,
        "high": effect.mean + effect.margin,
        "p": effect.p,
    }


def _effect_text(effect: Difference, key: str) -> dict[str, str]:
    needed = int(np.ceil(-np.log10(effect.margin))) if effect.margin > 1e-7 else 0  # to show the margin at all
    sign = "+" if effect.mean >= 0 else ""
    size = sign + _with_margin(effect.mean, effect.margin, max(_digits(key) + 1, needed))
    return {"difference": size, "p": "< 0.001" if effect.p < 0.001 else _number(effect.p, 3)}


def _settings(arm: Arm) -> dict[str, Any]:
    return {key: "" if value is None else shown(value) for key, value in arm.settings.items()}


def _mean(values: Sequence[float]) -> float:
    return float(np.mean(values)) if values else np.nan


def _short(key: str) -> str:
    return key.partition("/")[2] or key


def _digits(key: str) -> int:
    return (
        1
        if "epochs" in key or key.endswith("mr")
        else 0
        if key.endswith(("_s", "_mb"))
        else 4
        if key.endswith("mse")
        else 3
    )


def _number(value: float, digits: int) -> str:
    return "" if np.isnan(value) else f"{value:,.{digits}f}"


def _with_margin(mean: float, margin: float, digits: int) -> str:
    return _number(mean, digits) + ("" if np.isnan(margin) else f" ± {_number(margin, digits)}")

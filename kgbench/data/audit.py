"""What in a data set will mislead, found without training."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np

from kgbench.data.dataset import SPLITS, Dataset
from kgbench.data.splitting import Rows, conflicting_facts, triple_keys
from kgbench.data.type_audit import audit_types
from kgbench.graph.csr import sorted_distinct
from kgbench.graph.rules import Rules, implied_triples, mine_rules
from kgbench.graph.statistics import degrees
from kgbench.graph.triples import HEAD, RELATION, TAIL, Graph

SERIOUS_UNSEEN_SHARE = 0.01
SERIOUS_LEAKED_SHARE = 0.1
LISTED_LOOKALIKES = 100
SPACING = re.compile(r"[\s\u200b-\u200d\ufeff]+")


def audit(dataset: Dataset, baselines: Callable[[Dataset, Rules], dict[str, Any]]) -> dict[str, Any]:
    """One flat, JSON-able report. The second graph of an inductive set has the same keys under `inductive/`."""
    rules = mine_rules(dataset.graph)
    report = {
        "name": dataset.name,
        "data/sha256": dataset.sha256,
        **_sizes(dataset),
        **_degrees(dataset),
        **_repeats(dataset),
        **_hazards(dataset, rules),
        **_reversals(dataset, rules),
        **baselines(dataset, rules),
        **audit_types(dataset),
        "undirected_relations": [
            label for label, is_so in zip(dataset.relations, dataset.symmetric, strict=True) if is_so
        ],
        "test/untested_relations": dataset.untested_relations() if len(dataset.test) else [],
    }
    report = _with_settled(report, dataset)
    if dataset.inductive is not None:
        other = audit(dataset.inductive, baselines)
        report |= {f"inductive/{key}": other[key] for key in other if key not in ("findings", "notices", "reading")}
        report["inductive/shared_entities"] = len(set(dataset.entities) & set(dataset.inductive.entities))
    return report | {"findings": _findings(report), "notices": list(dataset.notices), "reading": list(dataset.reading)}


def serious_findings(dataset: Dataset) -> list[str]:
    """The audit's findings alone, as short sentences. Nothing is ranked."""
    return _findings(_with_settled(_hazards(dataset, mine_rules(dataset.graph)), dataset))


def _with_settled(report: dict[str, Any], dataset: Dataset) -> dict[str, Any]:
    """The counts are of the rows as they were supplied, so they include what reading took out."""
    report = report | {"reserved": list(dataset.reserved)}
    return report | {key: report.get(key, 0) + count for key, count in dataset.settled.items()}


def _findings(report: dict[str, Any]) -> list[str]:
    def test_rows(key: str) -> str:
        return f"{report[key]:,} of {report['test/rows']:,} test rows ({report[key] / report['test/rows']:.0%})"

    findings = []
    if report["test/in_train_rows"] and report["test/rows"]:
        fate = "were also in train, and are taken out of it" if "test" in report["reserved"] else "are also in train"
        findings.append(f"{test_rows('test/in_train_rows')} {fate}.")
    if count := report.get("true_and_false_facts"):
        findings.append(f"Facts that are given both as true and as false: {count:,}. They count as neither.")
    if report["test/unseen_rows"] > SERIOUS_UNSEEN_SHARE * report["test/rows"]:
        findings.append(f"{test_rows('test/unseen_rows')} name an entity that train lacks.")
    if report["test/leaked_rows"] > SERIOUS_LEAKED_SHARE * report["test/rows"]:
        findings.append(f"{test_rows('test/leaked_rows')} are a training fact turned round.")
    if count := report["lookalikes/groups"]:
        first, second, *_ = report["lookalikes/examples"][0]
        others = f" ({count - 1:,} more such)" if count > 1 else ""
        findings.append(f"{first[:60]!r} and {second[:60]!r} differ only in case or spacing{others}.")
    return findings


def _hazards(dataset: Dataset, rules: Rules) -> dict[str, Any]:
    """The counts that findings are made from."""
    in_train = dataset.graph.known
    implied = dataset.index(implied_triples(dataset.graph, rules)[0])
    report: dict[str, Any] = {}
    for split in ("valid", "test"):
        triples = dataset.split(split)
        report[f"{split}/rows"] = len(triples)
        report[f"{split}/unseen_rows"] = _count(~dataset.seen_rows(split))
        report[f"{split}/in_train_rows"] = _count(in_train.contains(triples))
        report[f"{split}/leaked_rows"] = _count(implied.contains(triples))
    groups = _lookalikes(dataset.relations) + _lookalikes(dataset.entities)
    return report | {"lookalikes/groups": len(groups), "lookalikes/examples": groups[:LISTED_LOOKALIKES]}


def _sizes(dataset: Dataset) -> dict[str, Any]:
    report: dict[str, Any] = {"entities": dataset.num_entities, "relations": dataset.num_relations}
    entity_in_train = _entity_degrees(dataset, dataset.train) > 0
    for split in SPLITS:
        triples = dataset.split(split)
        has_entity = _entity_degrees(dataset, triples) > 0
        report[f"{split}/rows"] = len(triples)
        report[f"{split}/false_rows"] = len(dataset.false.get(split, ()))
        report[f"{split}/entities"] = _count(has_entity)
        report[f"{split}/relations"] = _count(np.bincount(triples[:, RELATION]))
        report[f"{split}/self_loops"] = _count(triples[:, HEAD] == triples[:, TAIL])
        if split != "train":
            report[f"{split}/unseen_entities"] = _count(has_entity & ~entity_in_train)
            report[f"{split}/unseen_relation_rows"] = _count(~np.isin(triples[:, RELATION], dataset.train[:, RELATION]))
    if dataset.confidence is not None:
        values = np.concatenate(list(dataset.confidence.values())).astype(float)
        statistics = {"min": values.min(), "mean": values.mean(), "max": values.max()}
        report |= {f"confidence/{name}": round(float(value), 6) for name, value in statistics.items()}
    return report


def _degrees(dataset: Dataset) -> dict[str, Any]:
    counts = _entity_degrees(dataset, dataset.train)
    busiest = dataset.entities[counts.argmax()]
    counts = counts[counts > 0]
    return {
        "degree/median": float(np.median(counts)),
        "degree/mean": float(counts.mean()),
        "degree/max": int(counts.max()),
        "degree/max_entity": dataset.names.get(busiest, busiest),
        "degree/single_fact_entities": _count(counts == 1),
    }


def _repeats(dataset: Dataset) -> dict[str, Any]:
    report = {"test/in_valid_rows": _count(dataset.index(dataset.valid).contains(dataset.test))}
    for split in SPLITS:
        rows, sizes = dataset.split(split), (dataset.num_entities, dataset.num_relations)
        report[f"{split}/duplicate_rows"] = len(rows) - len(sorted_distinct(triple_keys(rows, *sizes)))
        if dataset.confidence is not None:
            report[f"{split}/conflicting_facts"] = conflicting_facts(Rows(rows, dataset.confidence[split]), *sizes)
    return report


def _reversals(dataset: Dataset, rules: Rules) -> dict[str, Any]:
    in_train = dataset.graph.known
    report: dict[str, Any] = {"symmetric_relations": [], "inverse_relations": []}
    for split in ("valid", "test"):
        reverse = dataset.split(split)[:, ::-1]
        linking = in_train.answers(reverse, RELATION)
        report[f"{split}/reversed_pair_rows"] = _count(linking.stops > linking.starts)
        report[f"{split}/mirrored_rows"] = _count(in_train.contains(reverse))
    readable = [dataset.relation_names.get(label, label) for label in dataset.relations]
    for rule in np.argsort(-rules.support, kind="stable"):
        premise, conclusion = rules.premise[rule], rules.conclusion[rule]
        evidence = {"facts": int(rules.support[rule]), "share": float(rules.confidence[rule])}
        if premise == conclusion:
            report["symmetric_relations"].append({"relation": readable[premise], **evidence})
        else:
            report["inverse_relations"].append(
                {"relation": readable[premise], "inverse": readable[conclusion], **evidence}
            )
    return report


def _lookalikes(labels: list[str]) -> list[list[str]]:
    """Groups of labels that differ only in letter case, spacing or Unicode form."""
    groups = defaultdict(list)
    for label in labels:
        groups[SPACING.sub("", unicodedata.normalize("NFKC", label).casefold())].append(label)
    return [group for group in groups.values() if len(group) > 1]


def _entity_degrees(dataset: Dataset, triples: np.ndarray) -> np.ndarray:
    return degrees(Graph(triples, dataset.num_entities, dataset.num_relations))


def _count(values: np.ndarray) -> int:
    return int(np.count_nonzero(values))

"""The audit's report, for the terminal."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from kgbench.data.dataset import SPLITS
from kgbench.errors import listed
from kgbench.terminal import first_lines, printable

SPLIT_COUNTS = {
    "rows": "rows",
    "entities": "entities",
    "relations": "relations",
    "self_loops": "self-loops",
    "duplicate_rows": "repeated rows, not merged",
    "false_rows": "false rows, kept apart",
    "unsure_rows": "rows below data.min_confidence, left out",
    "conflicting_facts": "facts with several confidences or truth values",
    "in_train_rows": "rows that are also in train",
    "in_valid_rows": "rows that are also in valid",
    "unseen_rows": "rows with an entity that train lacks",
    "unseen_entities": "entities that train lacks",
    "unseen_relation_rows": "rows with a relation that train lacks",
    "reversed_pair_rows": "rows whose tail links to their head in train",
    "mirrored_rows": "  by the same relation",
    "leaked_rows": "  by a symmetric or inverse relation",
}
BASELINES = {"baseline": "frequency", "inverse_rule": "inverse rule"}
METRICS = {"mrr": "MRR", "hits@1": "Hits@1", "hits@10": "Hits@10"}
LISTED, LISTED_TYPES = 8, 12


def print_audit(report: dict[str, Any], console: Console) -> None:
    for line in first_lines(report["reading"]):
        console.print(_text(line, "dim"), soft_wrap=True)
    _print_graph(report, console)
    if other := {key.removeprefix("inductive/"): report[key] for key in report if key.startswith("inductive/")}:
        console.print()
        _print_graph(other, console)
        console.print(_text(f"{other['shared_entities']:,} entities occur in both graphs."))
    console.print()
    for notice in report["notices"]:
        console.print(_text(f"Note: {notice}"))
    for finding in report["findings"]:
        console.print(_text(f"Warning: {finding}", "yellow"))
    if not report["findings"]:
        console.print(_text("No serious findings.", "green"))


def _print_graph(report: dict[str, Any], console: Console) -> None:
    console.print(
        _text(f"{report['name']}: {report['entities']:,} entities, {report['relations']:,} relations", "bold")
    )
    console.print(
        _text(
            f"Training facts per entity: median {report['degree/median']:g}, mean {report['degree/mean']:.1f}, "
            f"most {report['degree/max']:,} ({report['degree/max_entity']}); "
            f"entities with only one: {report['degree/single_fact_entities']:,}."
        )
    )
    if "confidence/mean" in report:
        low, mean, high = (report[f"confidence/{name}"] for name in ("min", "mean", "max"))
        console.print(_text(f"Confidences: {low:.3f} to {high:.3f}, mean {mean:.3f}."))

    counts = {title: [report.get(f"{split}/{key}") for split in SPLITS] for key, title in SPLIT_COUNTS.items()}
    rows = [
        [title, *("" if n is None else f"{n:,}" for n in row)] for title, row in counts.items() if set(row) != {None}
    ]
    _print_table(console, ["", *SPLITS], rows)

    _print_types(report, console)

    rules = sorted(report["symmetric_relations"] + report["inverse_relations"], key=lambda rule: -rule["facts"])
    rows = [
        [rule["relation"], rule.get("inverse", "(symmetric)"), f"{rule['facts']:,}", f"{rule['share']:.0%}"]
        for rule in rules[:LISTED]
    ]
    _print_table(console, ["Relation", "Reversed by", "facts", "share"], rows, text_columns=2, total=len(rules))

    for title, key in (
        ("Undirected", "undirected_relations"),
        ("Untested, with no test fact", "test/untested_relations"),
    ):
        if report[key]:
            console.print()
            console.print(_text(f"{title}: {listed(report[key], LISTED)}."))

    rows = [[", ".join(map(repr, group))] for group in report["lookalikes/examples"][:LISTED]]
    _print_table(console, ["Labels that differ only in case or spacing"], rows, total=report["lookalikes/groups"])

    subset = "subset/" if "baseline/subset/queries" in report else ""
    if queries := report[f"baseline/{subset}queries"]:
        rows = [[name, *(f"{report[f'{key}/{subset}{m}']:.3f}" for m in METRICS)] for key, name in BASELINES.items()]
        title = f"Baseline, on {'a sample of' if subset else 'all'} {queries:,} test queries"
        _print_table(console, [title, *METRICS.values()], rows)


def _print_types(report: dict[str, Any], console: Console) -> None:
    kinds = {"named": "a name", "typed": "a type", "described": "a description"}
    if having := [f"{report[f'nodes/{key}']:,} have {what}" for key, what in kinds.items() if report[f"nodes/{key}"]]:
        console.print()
        console.print(_text(f"Of the entities, {', '.join(having)}."))
    if not report["nodes/typed"]:
        return
    rows = [[_short(name), f"{count:,}"] for name, count in report["types/counts"].items()]
    _print_table(console, ["Type", "entities"], rows[:LISTED_TYPES], total=len(rows))

    rows = [
        [
            _short(each["relation"]),
            *(listed([*map(_short, each[side])], 3) or "any" for side in ("head_types", "tail_types")),
            *(f"{each[key]:,}" for key in ("facts", "breaking")),
        ]
        for each in report["types/relations"]
    ]
    titles = ["Relation", "Usual head", "Usual tail", "facts", "of other types"]
    _print_table(console, titles, rows[:LISTED_TYPES], text_columns=3, total=len(rows))

    def entity(fact: dict[str, str], role: str) -> str:
        return f"{_short(fact[f'{role}_name'])} ({_short(fact[f'{role}_type']) or 'no type'})"

    facts = report["types/breaking_examples"][:LISTED]
    rows = [[entity(fact, "head"), _short(fact["relation"]), entity(fact, "tail")] for fact in facts]
    titles = ["Facts that break the usual types", "", ""]
    _print_table(console, titles, rows, text_columns=3, total=report["types/breaking_facts"])


def _short(label: str) -> str:
    """An IRI's last part. --json has the whole."""
    return re.split("[#/]", label.rstrip("#/"))[-1] if "://" in label else label


def _print_table(
    console: Console, titles: Iterable[str], rows: Sequence[Sequence[str]], text_columns: int = 1, total: int = 0
) -> None:
    if not rows:
        return
    columns = (
        Column(title, overflow="fold") if index < text_columns else Column(title, justify="right", no_wrap=True)
        for index, title in enumerate(titles)
    )
    table = Table(*columns, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*map(_text, row))
    console.print()
    console.print(table)
    if total > len(rows):
        console.print(_text(f"and {total - len(rows):,} more; see --json", "dim"))


def _text(text: str, style: str = "") -> Text:
    """Labels are the user's: as Text they are never markup, and escaped they cannot drive the terminal."""
    return Text(printable(text), style)

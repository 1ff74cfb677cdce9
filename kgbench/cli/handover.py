"""kgbench handover"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import kgbench
from kgbench.cli.arguments import run_parser


def _parser() -> argparse.ArgumentParser:
    parser = run_parser(
        "handover", "Write the decisions and the best open suggestions as a spreadsheet, for Neo4j, and as RDF."
    )
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    parser.add_argument("--top", type=_count, metavar="N", help="suggestions; 0 for decisions alone (default: 100)")
    parser.add_argument("--relation", metavar="LABEL", help="of the suggestions (default: the run's target, or all)")
    parser.add_argument(
        "--format", dest="formats", action="append", choices=["xlsx", "csv", "neo4j", "rdf"], help="(default: all)"
    )
    parser.add_argument("--id-property", metavar="KEY", help="of Neo4j's nodes: id (default), or Stock=stock_id,id")
    parser.add_argument("--base-iri", metavar="IRI", help="for labels that are no IRIs (default: urn:kgbench:)")
    parser.add_argument("--overwrite", action="store_true", help="write into a folder that is not empty")
    return parser


def main(words: Sequence[str]) -> None:
    options = {key: value for key, value in vars(_parser().parse_intermixed_args(words)).items() if value is not None}
    from kgbench.data.readers.table import counted
    from kgbench.terminal import note

    rows = kgbench.load(options.pop("run"), options.pop("plugins")).hand_over(**options)
    decided = sum(row.decision is not None for row in rows)
    note(f"Wrote {counted(decided, 'decision')} and {counted(len(rows) - decided, 'suggestion')} to {options['out']}.")


def _count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} must be a whole number")
    return int(text)

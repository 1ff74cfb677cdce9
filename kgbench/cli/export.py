"""kgbench export"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import kgbench
from kgbench.cli.arguments import run_parser


def _parser() -> argparse.ArgumentParser:
    parser = run_parser(
        "export",
        "Write the embeddings as Parquet, as NumPy and for the TensorBoard projector, and any rules as CSV.",
    )
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    parser.add_argument("--overwrite", action="store_true", help="write into a folder that is not empty")
    return parser


def main(words: Sequence[str]) -> None:
    arguments = _parser().parse_intermixed_args(words)
    from kgbench.terminal import note

    kgbench.load(arguments.run, arguments.plugins).export(arguments.out, arguments.overwrite)
    note(f"Wrote the embeddings of entities and relations to {arguments.out}.")

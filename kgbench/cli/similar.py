"""kgbench similar"""

import argparse
from collections.abc import Sequence

import kgbench
from kgbench.cli.arguments import run_parser
from kgbench.cli.output import add_output, add_top, check_output, put_out


def _parser() -> argparse.ArgumentParser:
    parser = run_parser("similar", "List the entities most like one, and what they share.")
    parser.add_argument(
        "label", metavar="LABEL", help="an entity's label or name; put -- before one that starts with -"
    )
    parser.add_argument("--type", metavar="TYPE", help="give only entities of this type")
    add_top(parser, "entities", 10)
    add_output(parser)
    return parser


def main(words: Sequence[str]) -> None:
    arguments = _parser().parse_args(words)
    check_output(arguments)
    run = kgbench.load(arguments.run, arguments.plugins)
    put_out(run.similar(arguments.label, arguments.top, arguments.type), arguments)

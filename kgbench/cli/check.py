"""kgbench check"""

import argparse
from collections.abc import Sequence

import kgbench
from kgbench.cli.arguments import run_parser
from kgbench.cli.output import add_output, add_top, check_output, put_out

_SHOWN_DUPLICATES = 10


def _parser() -> argparse.ArgumentParser:
    parser = run_parser(
        "check", "List the supplied facts most likely to be wrong, and entities that seem to be there twice."
    )
    parser.add_argument("--duplicates", action="store_true", help="list only those entities")
    add_top(parser, "rows", 20)
    add_output(parser)
    return parser


def main(words: Sequence[str]) -> None:
    arguments = _parser().parse_args(words)
    check_output(arguments)
    from kgbench.reporting.summary import print_facts
    from kgbench.terminal import note

    run = kgbench.load(arguments.run, arguments.plugins)
    if arguments.duplicates:
        return put_out(run.duplicates(arguments.top), arguments)
    table = run.check(arguments.top)
    if arguments.out or arguments.json:
        put_out(table, arguments)
    else:  # the likelier value in one column
        head, tail = (f"_{end}_name" if "head_name" in table else f"_{end}" for end in ("head", "tail"))
        value = table[f"likelier{tail}"].where(table["likelier_head"] == table["head"], table[f"likelier{head}"])
        print_facts(table.filter(regex="^(?!likelier_)").assign(likelier=value.fillna("")))
    if not len(duplicates := run.duplicates(_SHOWN_DUPLICATES)):
        return note("No entity seems to be there twice.")
    if not (arguments.out or arguments.json):
        print_facts(duplicates, "Entities that seem to be the same thing twice")
    return note("Some entities seem to be there twice. For the list of them alone, add --duplicates.")

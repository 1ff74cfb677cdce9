"""kgbench predict"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import kgbench
from kgbench.cli.arguments import data_options, run_parser
from kgbench.cli.output import add_output, add_top, check_output, put_out
from kgbench.errors import InputError


def _parser() -> argparse.ArgumentParser:
    parser = run_parser(
        "predict",
        "Give two of --head, --relation and --tail to rank the third, or all three to score that fact. "
        "Give one or none to list the most plausible new facts.",
    )
    parser.add_argument(
        "overrides",
        nargs="*",
        metavar="data.KEY=VALUE",
        help="how to read --file or --graph, such as data.encoding=...",
    )
    for slot in ("head", "relation", "tail"):
        parser.add_argument(f"--{slot}", metavar="LABEL")
    parser.add_argument("--file", type=Path, help="a table of triples to score; a ? in one cell makes a row a query")
    parser.add_argument("--graph", type=Path, metavar="FILE", help="predict within these facts, about other entities")
    parser.add_argument("--type", metavar="TYPE", help="give only answers of this type")
    add_top(parser, "answers per query", 10)
    parser.add_argument("--known", action="store_true", help="keep in the facts that the data already holds")
    parser.add_argument(
        "--explain", action="store_true", help="say why each answer ranks where it does, if the model can"
    )
    add_output(parser)
    return parser


def main(words: Sequence[str]) -> None:
    arguments = _parser().parse_intermixed_args(_with_labels_attached(words))
    from kgbench.reporting.summary import describe_doubts, describe_trial
    from kgbench.terminal import note

    parts = arguments.head, arguments.relation, arguments.tail
    if arguments.file and parts != (None, None, None):
        raise InputError("--file holds its own queries. Leave out --head, --relation and --tail.")
    check_output(arguments)
    options = data_options(arguments.overrides)
    if options and not (arguments.graph or arguments.file):
        raise InputError(f"'{arguments.overrides[0]}' says how to read a file. Add --file or --graph, or leave it out.")
    run = kgbench.load(arguments.run, arguments.plugins)
    for line in describe_doubts(run, arguments.relation):
        note(line)
    if arguments.graph:
        run = run.on_graph(arguments.graph, **options)
        options = {"encoding": options.get("encoding")}  # the other keys are about the graph's file
        for notice in run.dataset.notices:
            note(notice)
    if run.names_relations and not arguments.file and None in (arguments.head, arguments.tail):
        note("This model was trained to name relations, and ranks entities poorly. For those, use negatives=uniform.")
    asked = {key: getattr(arguments, key) for key in ("top", "known", "explain", "type")}
    facts = run.predict_file(arguments.file, **asked, **options) if arguments.file else run.predict(*parts, **asked)
    put_out(facts, arguments)
    if "checked" in facts.attrs:
        note(describe_trial(facts.attrs))


def _with_labels_attached(words: Sequence[str]) -> list[str]:
    """argparse would take a label such as -ism for an option."""
    joined: list[str] = []
    for word in words:
        is_label = joined and joined[-1] in ("--head", "--relation", "--tail") and not word.startswith("--")
        joined.append(f"{joined.pop()}={word}" if is_label else word)
    return joined

"""kgbench update"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import kgbench
from kgbench.cli.arguments import data_options, run_parser


def _parser() -> argparse.ArgumentParser:
    parser = run_parser("update", "Add and remove facts without training from the start. RUN stays as it is.")
    parser.add_argument(
        "overrides", nargs="*", metavar="data.KEY=VALUE", help="how to read the files, where it differs from the run's"
    )
    for name, meaning in (("add", "facts to add"), ("remove", "facts to remove"), ("nodes", "names, types and text")):
        parser.add_argument(f"--{name}", action="append", metavar="FILE", help=f"{meaning}; may be repeated")
    help_text = "add and remove what was decided on the page of `kgbench serve`, and in FILE"
    parser.add_argument("--decisions", nargs="?", const=True, default=False, metavar="FILE", help=help_text)
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="the folder of the new run")
    return parser


def main(words: Sequence[str]) -> None:
    arguments = _parser().parse_intermixed_args(words)
    from kgbench.reporting.updates import print_update

    options, run = data_options(arguments.overrides), kgbench.load(arguments.run, arguments.plugins)
    options.setdefault("nodes", arguments.nodes)
    updated = run.update(arguments.add, arguments.remove, out=arguments.out, decisions=arguments.decisions, **options)
    print_update(updated.path, updated.results)

"""kgbench evaluate"""

import argparse
import json
from collections.abc import Sequence

from kgbench.cli.arguments import run_parser


def _parser() -> argparse.ArgumentParser:
    parser = run_parser("evaluate", "Test a saved run, without training.")
    parser.add_argument("--json", action="store_true", help="print the results as one JSON object")
    parser.add_argument("--full", action="store_true", help="subgraph models: rank among all entities too")
    return parser


def main(words: Sequence[str]) -> None:
    arguments = _parser().parse_intermixed_args(words)
    from kgbench.runs.folder import RunFolder
    from kgbench.runs.plugins import load_plugins

    folder = RunFolder.finished(arguments.run)
    load_plugins(arguments.plugins)
    from kgbench.reporting.results import print_results
    from kgbench.runs.measuring import evaluate_run

    results = evaluate_run(folder, arguments.full)
    if arguments.json:
        print(json.dumps(results, indent=1))
    else:
        print_results(folder, results, "test")

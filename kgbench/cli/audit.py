"""kgbench audit"""

import argparse
import json
from collections.abc import Sequence
from pathlib import Path

import kgbench
from kgbench.cli.arguments import data_options


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "kgbench audit", description="Say, without training, what in the data will mislead."
    )
    parser.add_argument("data", metavar="NAME_OR_PATH", help="a named set, or anything that data.path takes")
    parser.add_argument(
        "overrides", nargs="*", metavar="data.KEY=VALUE", help="as in training, such as data.columns=..."
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    return parser


def _source(word: str) -> str | Path | list[str]:
    """It may be typed as in training: data=NAME, or data.path=PATH."""
    text = word.removeprefix("data.path=").removeprefix("data=")
    if text.startswith("["):
        from kgbench.config.overrides import path_list

        return path_list(text) or text
    return Path(text) if word.startswith("data.path=") else text


def main(words: Sequence[str]) -> None:
    arguments = _parser().parse_intermixed_args(words)
    from kgbench.data.splitting import TooSparseError
    from kgbench.evaluation.audit_scores import full_audit

    options, data = data_options(arguments.overrides), _source(arguments.data)
    try:
        report = full_audit(kgbench.dataset(data, **options))
    except TooSparseError as error:  # a finding like any other, and the rest of the report still helps
        report = full_audit(kgbench.dataset(data, **options | {"valid": 0, "test": 0}))
        report["findings"].insert(0, str(error))
    if arguments.json:
        print(json.dumps(report, indent=1))
        return
    from kgbench.reporting.findings import print_audit
    from kgbench.terminal import console

    print_audit(report, console())

"""kgbench report"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import kgbench
from kgbench.cli.arguments import add_config_dir, add_plugin


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "kgbench report",
        description="Turn a folder of runs into one HTML page, a table of models by data sets for a paper, "
        "Markdown, LaTeX and CSV tables, and PNG, PDF and SVG plots.",
    )
    parser.add_argument("sweep", metavar="SWEEP_DIR", type=Path)
    parser.add_argument("--out", type=Path, metavar="DIR", help="default: SWEEP_DIR/report")
    parser.add_argument("--metric", help="what to compare, such as hits@10 or seen/mrr (default: each task's first)")
    parser.add_argument(
        "--claims", action="append", default=[], type=Path, metavar="FILE", help="a claims.yaml to judge"
    )
    parser.add_argument(
        "--wandb",
        nargs="?",
        const="",
        metavar="ENTITY/PROJECT",
        help="build W&B dashboards, and save them there if given",
    )
    add_plugin(parser)
    add_config_dir(parser)
    return parser


def main(words: Sequence[str]) -> None:
    arguments = _parser().parse_intermixed_args(words)
    from kgbench.reporting.sweep.printing import print_report

    options = (
        arguments.out,
        arguments.metric,
        arguments.claims,
        arguments.wandb,
        arguments.plugins,
        arguments.config_dir,
    )
    print_report(kgbench.report(arguments.sweep, *options))

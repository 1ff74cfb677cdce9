"""The arguments that several commands share."""

import argparse
from typing import Any


def run_parser(name: str, description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(f"kgbench {name}", description=description)
    parser.add_argument("run", metavar="RUN", help="a run folder")
    add_plugin(parser)
    return parser


def add_plugin(parser: argparse.ArgumentParser) -> None:
    help_text = "a Python file or package with your own model or sampler"
    parser.add_argument("--plugin", dest="plugins", action="append", default=[], metavar="PATH", help=help_text)


def add_config_dir(parser: argparse.ArgumentParser) -> None:
    help_text = "a folder of your own config groups, such as experiment/"
    parser.add_argument("--config-dir", "-cd", action="append", default=[], metavar="DIR", help=help_text)


def data_options(overrides: list[str]) -> dict[str, Any]:
    if not overrides:  # Hydra takes a while to import
        return {}
    from kgbench.config import compose

    return compose.data_options(overrides)

"""kgbench serve"""

import argparse
import os
from collections.abc import Sequence

import kgbench
from kgbench.cli.arguments import run_parser
from kgbench.errors import needing_extra


def _parser() -> argparse.ArgumentParser:
    parser = run_parser(
        "serve",
        "Open a page on which to search the graph, and to accept or reject suggestions and doubtful facts; and a JSON "
        "API. On any address but loopback it asks for a token: that of KGBENCH_TOKEN, or a new one that it prints.",
    )
    parser.add_argument("--port", type=_port, default=8000, help="0 takes a free one (default: 8000)")
    parser.add_argument("--host", default="127.0.0.1", metavar="ADDRESS", help="to listen on (default: 127.0.0.1)")
    return parser


def main(words: Sequence[str]) -> None:
    arguments = _parser().parse_intermixed_args(words)
    with needing_extra("kgbench serve", "serve"):
        from kgbench.inference.serve.server import listening, serve, token_for
    from kgbench.reporting.summary import describe_doubts

    with listening(arguments.host, arguments.port) as listener:
        token = token_for(listener.getsockname()[0], os.environ.get("KGBENCH_TOKEN"))
        run = kgbench.load(arguments.run, arguments.plugins)
        notes = list(describe_doubts(run, None))
        if run.names_relations:
            notes.append("This model was trained to name relations, and ranks entities poorly.")
        serve(run, listener, token, arguments.plugins, notes)


def _port(text: str) -> int:
    if not (text.isdecimal() and int(text) < 2**16):
        raise argparse.ArgumentTypeError(f"{text!r} must be a whole number from 0 to 65535")
    return int(text)

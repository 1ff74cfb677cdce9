"""The command line, in a file for each command. Each imports heavy libraries only when it runs."""

import atexit
import gc
import io
import os
import sys
from collections.abc import Sequence

from kgbench.cli import audit, check, evaluate, export, handover, predict, report, serve, similar, train, update
from kgbench.errors import InputError, explained, unknown
from kgbench.garbage import collecting_seldom

_COMMANDS = {
    "train": train.main,
    "audit": audit.main,
    "predict": predict.main,
    "check": check.main,
    "similar": similar.main,
    "update": update.main,
    "evaluate": evaluate.main,
    "export": export.main,
    "report": report.main,
    "serve": serve.main,
    "handover": handover.main,
}


@collecting_seldom()
def main(arguments: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if arguments is None else arguments)
    atexit.register(gc.freeze)  # or Python searches all that was imported for cycles, only to exit
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for labels that the terminal's encoding lacks
    try:
        name = words.pop(0) if words and words[0] in _COMMANDS else "train"
        if name == "train" and words and words[0].isalpha():
            raise unknown("command", words[0], _COMMANDS, "Settings are written key=value.")
        with explained():
            status = _COMMANDS[name](words)
            sys.stdout.flush()
        return status or 0
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except InputError as error:
        return _fail(str(error))
    except KeyboardInterrupt:
        print("\nInterrupted. Repeating a training command resumes it.", file=sys.stderr)
        return 130
    return 0


def _fail(message: str) -> int:
    from kgbench.terminal import note

    for line in f"Error: {message}".split("\n"):
        note(line)
    return 2

"""The command line. Heavy libraries are imported only by the command that needs them."""

import argparse
import io
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from kgbench import commands
from kgbench.errors import InputError, explained, unknown

_EXAMPLES = """\
commands:
  kgbench [KEY=VALUE ...]         train, then test (with no keys: the built-in family graph)
  kgbench audit NAME_OR_PATH      say what in the data will mislead
  kgbench predict RUN ...         answer a query, score a file, or list new facts
  kgbench evaluate RUN            test a saved run
  kgbench export RUN --out DIR    write the vectors with their labels
  kgbench report SWEEP_DIR        compare a sweep's runs: one page, tables, verdicts

examples:
  kgbench +experiment=kbat_nell model.k=2 negatives=bernoulli seed=1
  kgbench data.path=facts.csv run_dir=runs/mine
  kgbench predict runs/mine --head Ada --relation lives_in
  kgbench -m data=kinship model.k=1,2,3 seed=0,1,2 sweep_dir=runs/k
  kgbench -m +sweep=kbat_k launcher=local
  kgbench -m model=complex data=umls sweeper=optuna

Each command has its own --help; --cfg prints every key."""


def main(arguments: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if arguments is None else arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for labels that the terminal's encoding lacks
    try:
        name = words.pop(0) if words and words[0] in _COMMANDS else "train"
        if name == "train" and words and words[0].isalpha():
            raise unknown("command", words[0], _COMMANDS, "Settings are written key=value.")
        make_parser, command = _COMMANDS[name]
        with explained():
            status = command(make_parser().parse_intermixed_args(_with_labels_attached(words)))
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


def _with_labels_attached(words: Sequence[str]) -> list[str]:
    """argparse would take a label such as -ism for an option."""
    joined: list[str] = []
    for word in words:
        is_label = joined and joined[-1] in ("--head", "--relation", "--tail") and not word.startswith("--")
        joined.append(f"{joined.pop()}={word}" if is_label else word)
    return joined


def _fail(message: str) -> int:
    from kgbench.reporting.terminal import note

    for line in f"Error: {message}".split("\n"):
        note(line)
    return 2


def _train_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "kgbench",
        description="Predict the missing facts of a knowledge graph.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE", help="settings, such as data=kinship or seed=1")
    parser.add_argument("-m", "--multirun", action="store_true", help="run every combination of comma-separated values")
    parser.add_argument("--cfg", action="store_true", help="print the settings and stop")
    _add_plugin(parser)
    return parser


def _audit_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "kgbench audit", description="Say, without training, what in the data will mislead."
    )
    parser.add_argument("data", metavar="NAME_OR_PATH", help="a named set, a file, or a folder of splits")
    parser.add_argument(
        "overrides", nargs="*", metavar="data.KEY=VALUE", help="as in training, such as data.columns=..."
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    return parser


def _predict_parser() -> argparse.ArgumentParser:
    parser = _run_parser(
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
    parser.add_argument("--top", type=_top, default=10, metavar="N", help="answers per query, or 'all' (default: 10)")
    parser.add_argument("--known", action="store_true", help="keep in the facts that the data already holds")
    parser.add_argument("--explain", action="store_true", help="nbfnet: show the paths that most support each answer")
    parser.add_argument("--json", action="store_true", help="print JSON instead of a table")
    parser.add_argument("--out", type=Path, metavar="FILE", help="write .csv, .tsv, .xlsx, .json or .parquet instead")
    parser.add_argument("--overwrite", action="store_true", help="replace the --out file if it exists")
    return parser


def _evaluate_parser() -> argparse.ArgumentParser:
    parser = _run_parser("evaluate", "Test a saved run, without training.")
    parser.add_argument("--json", action="store_true", help="print the results as one JSON object")
    parser.add_argument("--full", action="store_true", help="subgraph models: rank among all entities too")
    return parser


def _export_parser() -> argparse.ArgumentParser:
    parser = _run_parser(
        "export", "Write the vectors and labels as Parquet, as NumPy, and for the TensorBoard projector."
    )
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    parser.add_argument("--overwrite", action="store_true", help="write into a folder that is not empty")
    return parser


def _report_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "kgbench report", description="Turn a folder of runs into one HTML page, and Markdown, LaTeX and CSV tables."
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
    _add_plugin(parser)
    return parser


def _run_parser(name: str, description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(f"kgbench {name}", description=description)
    parser.add_argument("run", metavar="RUN", help="a run folder")
    _add_plugin(parser)
    return parser


def _add_plugin(parser: argparse.ArgumentParser) -> None:
    help_text = "a Python file with your own model or sampler"
    parser.add_argument("--plugin", dest="plugins", action="append", default=[], metavar="FILE", help=help_text)


def _top(text: str) -> int | None:
    if text != "all" and not (text.isdecimal() and int(text) > 0):
        raise argparse.ArgumentTypeError(f"{text!r} must be a whole number above 0, or 'all'")
    return None if text == "all" else int(text)


_COMMANDS: dict[str, tuple[Callable[[], argparse.ArgumentParser], Callable[[argparse.Namespace], int | None]]] = {
    "train": (_train_parser, commands.train),
    "audit": (_audit_parser, commands.audit),
    "predict": (_predict_parser, commands.predict),
    "evaluate": (_evaluate_parser, commands.evaluate),
    "export": (_export_parser, commands.export),
    "report": (_report_parser, commands.report),
}

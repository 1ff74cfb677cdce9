"""kgbench [KEY=VALUE ...]: train and test one run or a sweep, or show their settings."""

import argparse
import re
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

from kgbench.cli.arguments import add_config_dir, add_plugin
from kgbench.errors import InputError

if TYPE_CHECKING:
    from kgbench.runs.project import Project

_HYDRA_CONFIGS = ("job", "hydra", "all")
_EXAMPLES = """\
commands:
  kgbench [KEY=VALUE ...]         train, then test (with no keys: the built-in family graph)
  kgbench audit NAME_OR_PATH      say what in the data will mislead
  kgbench predict RUN ...         answer a query, score a file, or list new facts
  kgbench similar RUN LABEL       list the entities most like one
  kgbench update RUN ...          add and remove facts, without training again
  kgbench evaluate RUN            test a saved run
  kgbench export RUN --out DIR    write the embeddings with their labels
  kgbench serve RUN               review suggestions and doubtful facts in a browser; a JSON API
  kgbench handover RUN --out DIR  write suggestions and decisions for a spreadsheet, Neo4j or RDF
  kgbench report SWEEP_DIR        compare a sweep's runs: one page, tables, verdicts

examples:
  kgbench +experiment=kbat_nell model.k=2 negatives=bernoulli seed=1
  kgbench data.path=facts.csv run_dir=runs/mine
  kgbench predict runs/mine --head Ada --relation lives_in
  kgbench -m data=kinship model.k=1,2,3 seed=0,1,2 sweep_dir=runs/k
  kgbench -m +sweep=kbat_k launcher=local
  kgbench -m model=complex data=umls sweeper=optuna

Each command has its own --help; --cfg prints every key. Hydra's other flags work too: see --hydra-help."""


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "kgbench",
        description="Knowledge graph completion: predict the missing facts of a graph.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE", help="settings, such as data=kinship or seed=1")
    parser.add_argument("-m", "--multirun", action="store_true", help="run every combination of comma-separated values")
    parser.add_argument(
        "--cfg",
        "-c",
        nargs="?",
        choices=[*_HYDRA_CONFIGS, "checked"],
        help="print the settings and stop; alone, as checked",
    )
    add_plugin(parser)
    add_config_dir(parser)
    parser.add_argument("--config-name", "-cn", metavar="NAME", help="a primary config of your own")
    parser.add_argument("--config-path", "-cp", metavar="DIR", help="the folder of that config")
    parser.add_argument("--info", "-i", nargs="?", const="all", help="print what Hydra knows, such as defaults-tree")
    parser.add_argument("--package", "-p", help=argparse.SUPPRESS)
    for flags in (["--resolve"], ["--hydra-help"], ["--version"], ["--shell-completion", "-sc"], ["--run", "-r"]):
        parser.add_argument(*flags, action="store_true", help=argparse.SUPPRESS)
    return parser


def main(words: Sequence[str]) -> int | None:
    started = time.perf_counter()  # before the imports, which count against a time limit
    arguments = _parser().parse_intermixed_args(_with_default_values(words))
    from kgbench.runs.project import Project

    project = Project.of(arguments.plugins, arguments.config_dir, arguments.config_name, arguments.config_path)
    if any(getattr(arguments, flag) for flag in ("cfg", "info", "hydra_help", "version", "shell_completion")):
        _show(arguments, project)
    elif arguments.multirun or _is_multirun_by_config(arguments.overrides, project):
        from kgbench.launching.multirun import run_sweep

        return run_sweep(arguments.overrides, project).status
    else:
        _train(arguments, project, started)
    return None


def _with_default_values(words: Sequence[str]) -> list[str]:
    """argparse would take the override after a bare --cfg or --info for its value."""
    bare = {"--cfg": "checked", "-c": "checked", "--info": "all", "-i": "all"}
    attached = []
    for word, after in zip(words, [*words[1:], ""], strict=False):
        attached.append(word)
        if word in bare and not re.fullmatch(r"\w[\w-]*", after):
            attached.append(bare[word])
    return attached


def _is_multirun_by_config(overrides: Sequence[str], project: "Project") -> bool:
    from kgbench.config.overrides import key_of

    # Only a config of the user's own, or the key itself, can set hydra.mode.
    if not project.flags and "hydra.mode" not in map(key_of, overrides):
        return False
    return project.composer.hydra_node([line for line in overrides if key_of(line) != "sweep"])["mode"] == "MULTIRUN"


def _train(arguments: argparse.Namespace, project: "Project", started: float) -> None:
    from kgbench.launching.training import train

    folder = train(arguments.overrides, None, project, started, from_program=False)
    from kgbench.evaluation.keys import headline
    from kgbench.inference.run import Run
    from kgbench.reporting.summary import print_run

    run = Run(folder)
    is_tuning = any(override.lstrip("+").lower() == "test=false" for override in arguments.overrides)
    print_run(run, "test" if not is_tuning and headline(run.results, "test") else "valid", arguments.plugins)


def _show(arguments: argparse.Namespace, project: "Project") -> None:
    import yaml

    from kgbench.launching.application import run_hydra
    from kgbench.launching.request import Request
    from kgbench.runs.runner import Runner

    flags = [f"--{key}={value}" for key in ("cfg", "info", "package") if (value := getattr(arguments, key))]
    switches = ("resolve", "hydra_help", "version", "shell_completion")
    flags += [f"--{key.replace('_', '-')}" for key in switches if getattr(arguments, key)]
    if arguments.cfg and arguments.info:
        raise InputError("Give --cfg or --info, not both.")
    jobs = [arguments.overrides]
    if arguments.multirun:
        request = Request(arguments.overrides, project)
        project, jobs = request.project, request.grid() if arguments.cfg == "checked" else [request.first_job()]
    runner = Runner(project)
    if arguments.cfg == "checked":
        print(yaml.safe_dump_all([runner.plan(job).settings.model_dump() for job in jobs], sort_keys=False), end="")
        return
    lines = jobs[0]
    if arguments.cfg or arguments.info:  # the other flags take no overrides of a run
        lines = project.composer.compose(runner.recipe(lines).around(lines)).lines
    run_hydra(project.composer, lambda config: None, [*lines, *flags])

"""What each command does with its parsed arguments."""

import json
from argparse import Namespace
from typing import Any

import kgbench
from kgbench.errors import InputError


def train(arguments: Namespace) -> int | None:
    if arguments.cfg:
        _print_settings(arguments)
        return None
    if arguments.multirun:
        from kgbench.sweeps.sweep import run_sweep

        return run_sweep(arguments.overrides, arguments.plugins).status
    run = kgbench.train(*arguments.overrides, plugins=arguments.plugins)  # first, so that its clock sees every import
    from kgbench.evaluation.keys import headline
    from kgbench.reporting.summary import print_run

    is_tuning = any(override.lstrip("+").lower() == "test=false" for override in arguments.overrides)
    print_run(run, "test" if not is_tuning and headline(run.results, "test") else "valid", arguments.plugins)
    return None


def _print_settings(arguments: Namespace) -> None:
    import yaml

    from kgbench.run import Runner
    from kgbench.sweeps.jobs import Request

    runner = Runner(arguments.plugins)
    jobs = Request(arguments.overrides, runner.composer).grid() if arguments.multirun else [arguments.overrides]
    print(yaml.safe_dump_all([runner.plan(job).settings.model_dump() for job in jobs], sort_keys=False), end="")


def _data_options(overrides: list[str]) -> dict[str, Any]:
    if not overrides:  # Hydra takes a while to import
        return {}
    from kgbench.config.compose import data_options

    return data_options(overrides)


def audit(arguments: Namespace) -> None:
    from kgbench.data.audit import audit as audit_dataset
    from kgbench.data.splitting import TooSparseError

    options = _data_options(arguments.overrides)
    try:
        report = audit_dataset(kgbench.dataset(arguments.data, **options))
    except TooSparseError as error:  # a finding like any other, and the rest of the report still helps
        report = audit_dataset(kgbench.dataset(arguments.data, **options | {"valid": 0, "test": 0}))
        report["findings"].insert(0, str(error))
    if arguments.json:
        print(json.dumps(report, indent=1))
        return
    from kgbench.reporting.audit import print_audit
    from kgbench.reporting.terminal import console

    print_audit(report, console())


def predict(arguments: Namespace) -> None:
    from kgbench.reporting.summary import describe_doubts, describe_trial, print_facts
    from kgbench.reporting.tables import as_json, check_format, write_table
    from kgbench.reporting.terminal import note

    parts = arguments.head, arguments.relation, arguments.tail
    if arguments.file and parts != (None, None, None):
        raise InputError("--file holds its own queries. Leave out --head, --relation and --tail.")
    if arguments.out:
        check_format(arguments.out)
        if arguments.out.exists() and not arguments.overwrite:
            raise InputError(f"{arguments.out} already exists. Choose another name, or add --overwrite.")
    options = _data_options(arguments.overrides)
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
    if arguments.file:
        facts = run.predict_file(arguments.file, arguments.top, arguments.known, arguments.explain, **options)
    else:
        facts = run.predict(*parts, arguments.top, arguments.known, explain=arguments.explain)
    if arguments.out:
        write_table(facts, arguments.out)
        note(f"Wrote {len(facts):,} rows to {arguments.out}.")
    if arguments.json:
        print(as_json(facts), end="")
    elif not arguments.out:
        print_facts(facts)
    if "checked" in facts.attrs:
        note(describe_trial(facts.attrs))


def evaluate(arguments: Namespace) -> None:
    from kgbench.folder import RunFolder
    from kgbench.plugins import load_plugins

    folder = RunFolder.finished(arguments.run)
    load_plugins(arguments.plugins)
    from kgbench.evaluation.runs import evaluate_run
    from kgbench.reporting.results import print_results

    results = evaluate_run(folder, arguments.full)
    if arguments.json:
        print(json.dumps(results, indent=1))
    else:
        print_results(results, "test")


def export(arguments: Namespace) -> None:
    from kgbench.reporting.terminal import note

    kgbench.load(arguments.run, arguments.plugins).export(arguments.out, arguments.overwrite)
    note(f"Wrote the vectors of entities and relations to {arguments.out}.")


def report(arguments: Namespace) -> None:
    from kgbench.reporting.sweep.terminal import print_report

    options = arguments.out, arguments.metric, arguments.claims, arguments.wandb, arguments.plugins
    print_report(kgbench.report(arguments.sweep, *options))

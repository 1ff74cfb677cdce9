"""An updated run in the terminal: what changed, how it was measured, and when to train again."""

import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from kgbench.data.readers.table import counted
from kgbench.errors import listed
from kgbench.evaluation.keys import headline
from kgbench.inference.updating.record import DUE_SHARE
from kgbench.reporting.results import print_results
from kgbench.runs.folder import RunFolder
from kgbench.terminal import console, printable

_LISTED = 8


def print_update(path: Path, results: Mapping[str, Any]) -> None:
    added, entities = results["update/added_facts"], results["update/new_entities"]
    about = f", with {counted(entities, 'new entity', 'new entities')}" if entities else ""
    console().print(f"Added {counted(added, 'fact')}{about}, and removed {results['update/removed_facts']:,}.")
    split = "test" if "time/test_s" in results else "valid"
    print_results(RunFolder(path), results, split)
    if key := headline(results, split):
        console().print(printable(_how_measured(path, results, key)))
    console().print()
    if due := describe_due(path, results):
        console().print(printable(due), style="yellow")
    else:
        console().print(f"{_changed(results)}. A full training is due at {DUE_SHARE:.0%}.")
    console().print(printable(f"Saved in {path} ({results['time/total_s']:,.0f} s)."))


def describe_due(path: Path, results: Mapping[str, Any]) -> str | None:
    if not results.get("update/training_due"):
        return None
    cause = _changed(results)
    if names := results["update/waiting_relation_names"].splitlines():
        waiting = counted(results["update/waiting_facts"], "fact")
        cause = f"An update cannot learn a new relation, so it kept aside {waiting} of {listed(names, _LISTED)}"
    command = shlex.join(["kgbench", f"data.path={path}"])
    return f"{cause}. A full training is due: run `{command}` with the settings that you first gave."


def _changed(results: Mapping[str, Any]) -> str:
    share = results["update/changed_facts"] / results["update/trained_facts"]
    return f"Since the last full training, {share:.1%} of the facts have changed"


def _how_measured(path: Path, results: Mapping[str, Any], key: str) -> str:
    held_out = results["update/held_out_facts"]
    text = "These are the run's held-out facts" + (
        f", which now include {held_out:,} of the added ones" if held_out else ""
    )
    text += ". Each was ranked by a model that has not learned it."
    text += " The refit, which predicts, was updated on its own, and is not measured." if results["refit"] else ""
    return text + (
        f" To test all of them: {shlex.join(['kgbench', 'evaluate', str(path)])}" if "/subset/" in key else ""
    )

"""Run what a paper's claims need, keeping finished runs, then write its page: python experiments/reproduce.py kbat"""

import argparse
import runpy
import shlex
import sys
from operator import attrgetter
from pathlib import Path

import pandas as pd
from page import write_overview, write_page

import kgbench
from kgbench.config.overrides import quoted
from kgbench.files import read_json, write_json
from kgbench.reporting.sweep.arms import read_folder
from kgbench.reporting.sweep.claims import FILE, read_claims
from kgbench.reporting.sweep.verdicts import Judge

HERE = Path(__file__).parent
MOST_HOURS = 0.5  # a dearer claim runs only when it is asked for
SAME_CLAIM = ["claim", "data", "shared"]  # its words may stand once for each of several recipes
MEASURED = "measures.json"  # in a run's folder


def studies(claims):
    """A line of overrides for each arm, and one for each long run, which has one seed and is never tested."""
    for claim in claims:
        if lines := claim.control_runs():
            yield shlex.join([*claim.overrides(lines[1]), "test=false"])
        seeds = f"seed={','.join(map(str, range(claim.seeds)))}"
        yield from (shlex.join([*claim.overrides(arm), seeds]) for arm in claim.arms())


def add_measures(claims, judge, file):
    """The metrics that results.json lacks come from the paper's own measures.py, each from a function of its own."""
    if not file.exists():
        return
    measures = runpy.run_path(str(file))["MEASURES"]
    for claim in claims:
        found, keys = judge.find(claim), {*claim.metric, claim.than_metric} & measures.keys()
        for run in (run for line in claim.arms() if line in found for run in found[line].runs.values()):
            cache = run.folder.path / MEASURED
            changed = max(each.stat().st_mtime for each in (file, run.folder.results))
            stored = read_json(cache) if cache.exists() and cache.stat().st_mtime >= changed else {}
            for key in keys:
                if key not in stored:
                    write_json(cache, stored := stored | measures[key](run.folder))
            run.results |= stored


def reproduce(paper, runs, chosen=None, overrides=(), train=True):
    """`paper` is the folder of a claims file."""
    claims, plugins, status = read_claims(paper / FILE), sorted(paper.glob("plugin.py")), 0
    if chosen and not set(chosen) <= set(range(1, len(claims) + 1)):
        raise kgbench.InputError(f"The claims of {paper.name} are numbered from 1 to {len(claims)}.")
    if train:
        affordable = [claim for claim in claims if (claim.hours or 0) <= MOST_HOURS]
        wanted = [claims[number - 1] for number in chosen] if chosen else affordable
        lines = ",".join(map(quoted, dict.fromkeys(studies(wanted))))
        status = kgbench.sweep(f"sweep.studies=[{lines}]", f"sweep_dir={runs}", *overrides, plugins=plugins).status
    judge = Judge(read_folder(runs).arms, plugins)
    add_measures(claims, judge, paper / "measures.py")
    verdicts = [judge.judge(claim) for claim in claims]
    out = runs / "page" if would_lose(verdicts, paper / "verdicts.csv") else paper
    write_page(paper.name, verdicts, judge, out)
    print(
        f"Wrote {out / 'README.md'}." + " These runs lack verdicts of the published page, which stays." * (out != paper)
    )
    return status


def would_lose(verdicts, table):
    if not table.exists():
        return False
    published = pd.read_csv(table, keep_default_na=False).query("verdict != 'not run'")[SAME_CLAIM]
    lacking = {attrgetter(*SAME_CLAIM)(each.claim) for each in verdicts if each.verdict == "not run"}
    return not lacking.isdisjoint(published.itertuples(index=False, name=None))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paper", choices=sorted(file.parent.name for file in HERE.glob(f"*/{FILE}")))
    parser.add_argument("overrides", nargs="*", default=[], help="of the sweep, such as launcher=local or trainer=gpu")
    parser.add_argument("--claims", nargs="*", type=int, help="run only those with these numbers")
    parser.add_argument("--runs", type=Path, default=Path("runs/claims"), help="keeps a folder of runs for each paper")
    parser.add_argument("--page-only", action="store_true", help="judge the runs that are there")
    given = parser.parse_intermixed_args()
    try:
        status = reproduce(
            HERE / given.paper, given.runs / given.paper, given.claims, given.overrides, not given.page_only
        )
    except kgbench.InputError as error:
        parser.exit(2, f"{error}\n")
    write_overview(HERE)
    return status


if __name__ == "__main__":
    sys.exit(main())

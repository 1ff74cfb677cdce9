"""Time kgbench beside its peers, in turn, on the same cores. It writes results.csv and results.png."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from cases import CASES, rate
from chart import draw

import kgbench
from kgbench.kernels.dots import with_every
from kgbench.runs import provenance
from kgbench.runs.device import choose_precision
from kgbench.runs.runner import configure

HERE = Path(__file__).parent
RESULTS = HERE / "results.csv"


class Server:
    def __init__(self, python, tool, folder):
        self.folder = folder
        self.process = subprocess.Popen(
            [python, HERE / "server.py", tool], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        self.variants = json.loads(self.process.stdout.readline())

    def best(self, case, **options):
        """The rate of its fastest settings, and the memory of its leanest."""
        answers = []
        for variant in self.variants.get(case.kind, [{}]):
            print(
                json.dumps([CASES.index(case), str(self.folder), options | variant]),
                file=self.process.stdin,
                flush=True,
            )
            answers.append(json.loads(self.process.stdout.readline()))
        if not (done := [answer for answer in answers if "error" not in answer]):
            print(f"{case.job} failed in {self.process.args[-1]}: {answers[0]['error']}", file=sys.stderr)
            return np.nan, np.nan
        return max(each["per_second"] for each in done), round(min(each["peak_memory_mb"] for each in done))


def write_data(name, folder):
    data = kgbench.dataset(name)
    np.savez(
        folder / f"{name}.npz",
        train=data.train,
        valid=data.valid,
        test=data.test,
        sizes=[data.num_entities, data.num_relations],
    )
    (h, r, t), entities, relations = data.all_triples().T, np.array(data.entities), np.array(data.relations)
    pd.DataFrame({"h": entities[h], "r": relations[r], "t": entities[t]}).to_csv(
        folder / f"{name}.tsv", sep="\t", header=False, index=False
    )
    return data.num_entities


def flops_limit():
    """The rate of a large fp32 product, by the faster of MKL and oneDNN."""
    matrix = torch.randn(2048, 2048)
    with torch.no_grad():
        ways = [torch.mm, with_every] * 2
        return max(rate(lambda way=way: 2 * way(matrix, matrix).numel() * 2048, 1, 0.5) for way in ways)


def compare(case, servers, entities, limit):
    """One row for each peer."""
    default = choose_precision(configure([]).trainer, torch.device("cpu"))
    ours, memory = servers["kgbench"].best(case, precision=default)
    fp32 = ours if default == "32-true" else servers["kgbench"].best(case, precision=32)[0]
    for peer in case.peers.split():
        options = {"plain": True, "precision": 32} if peer == "plain" else {}
        theirs, their_memory = servers["kgbench" if peer == "plain" else peer].best(case, **options)
        yield {
            "job": case.job,
            "data": case.data,
            "unit": case.unit,
            "per_second": ours,
            "peer": peer,
            "peer_per_second": theirs,
            "ratio": ours / theirs,
            "ratio_fp32": fp32 / theirs,
            "share_of_limit": fp32 * case.flops(entities) / limit or np.nan,
            "peak_memory_mb": memory,
            "peer_peak_memory_mb": their_memory,
        }


def summary(rows):
    ours = "{job:40} {data:10} {per_second:>9.3g} {unit}/s ({peak_memory_mb} MB)".format(**rows[0])
    theirs = "{ratio:,.1f}x {peer} ({peer_peak_memory_mb} MB)"
    return "  ".join([ours, *(theirs.format(**row) for row in rows)])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-python", required=True, help="the Python of an environment with peers.txt installed")
    parser.add_argument("--short", action="store_true", help="a few jobs of each kind; writes no file")
    parser.add_argument("--only", nargs="+", default=[""], help="the jobs whose name or peers hold one of these")
    arguments = parser.parse_args()
    cases = [
        case
        for case in CASES
        if any(words in f"{case.job} {case.peers}" for words in arguments.only) and case.short >= arguments.short
    ]
    rows, limit = [], flops_limit()
    with tempfile.TemporaryDirectory() as scratch:
        entities = {name: write_data(name, Path(scratch)) for name in {case.data for case in cases}}
        tools = {peer for case in cases for peer in case.peers.split()} - {"plain"}
        servers = {tool: Server(arguments.peer_python, tool, scratch) for tool in tools}
        servers["kgbench"] = Server(sys.executable, "kgbench", scratch)
        for case in cases:
            own = list(compare(case, servers, entities[case.data], limit))
            print(summary(own), flush=True)
            rows += own
    if not arguments.short:
        table = pd.DataFrame(rows).assign(limit_gflops=limit / 1e9, hardware=provenance.hardware(torch.device("cpu")))
        save(table.assign(commit=provenance.commit()))


def save(table):
    """In place of the same jobs' earlier rows."""
    both = pd.concat([pd.read_csv(RESULTS), table] if RESULTS.exists() else [table])
    order = [(case.job, case.data, peer) for case in CASES for peer in case.peers.split()]
    latest = both.drop_duplicates(keys := ["job", "data", "peer"], keep="last").set_index(keys)
    table = latest.loc[[key for key in order if key in latest.index]].reset_index()
    table.to_csv(RESULTS, index=False, float_format="%.4g")
    draw(table).savefig(RESULTS.with_suffix(".png"), dpi=100)


if __name__ == "__main__":
    main()

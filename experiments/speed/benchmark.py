"""Time kgbench beside PyKEEN and the plain definitions, one process at a time, and write results.csv."""

import argparse
import csv
import json
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from cases import ENCODERS, RANKING, TRAINING

import kgbench

HERE = Path(__file__).parent
PEER_MEMORY_CAP = 6 * 2**30


def work(*command, capped=False):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (PEER_MEMORY_CAP, PEER_MEMORY_CAP))

    done = subprocess.run(command, capture_output=True, text=True, check=False, preexec_fn=cap if capped else None)
    if done.returncode:
        sys.exit(f"{command} failed:\n{done.stderr}")
    return json.loads(done.stdout.splitlines()[-1])


def compare(job, peer_python, scratch):
    """One row for each thing that kgbench is compared with."""
    case = (TRAINING | RANKING).get(job)
    ours = work(sys.executable, HERE / "time_kgbench.py", job)
    others = {"plain": work(sys.executable, HERE / "time_kgbench.py", job, "plain", capped=True)}
    if case and peer_python:
        data = kgbench.dataset(case.data)
        sizes = data.num_entities, data.num_relations
        np.savez(scratch / "triples.npz", train=data.train, valid=data.valid, test=data.test, sizes=sizes)
        others["pykeen"] = work(peer_python, HERE / "time_pykeen.py", job, scratch / "triples.npz", capped=True)
    for peer, theirs in others.items():
        yield {
            "job": job,
            "data": case.data if case else "nell-995",
            "unit": "queries" if job in RANKING else "rows",
            "per_second": float(f"{ours['per_second']:.4g}"),
            "peer": peer,
            "peer_per_second": float(f"{theirs['per_second']:.4g}"),
            "ratio": round(ours["per_second"] / theirs["per_second"], 1),
            "peak_memory_mb": ours["peak_memory_mb"],
            "peer_peak_memory_mb": theirs["peak_memory_mb"],
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-python", help="the Python of an environment with peers.txt installed")
    parser.add_argument("--only", default="", help="run the jobs whose name holds this, and write no file")
    arguments = parser.parse_args()
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        for job in (name for name in (*TRAINING, *ENCODERS, *RANKING) if arguments.only in name):
            for row in compare(job, arguments.peer_python, Path(scratch)):
                print(
                    f"{job:28} {row['per_second']:>11,.0f} {row['unit']}/s  {row['ratio']:>8,.1f}x {row['peer']}",
                    flush=True,
                )
                rows.append(row)
    if not arguments.only:
        with (HERE / "results.csv").open("w", newline="") as file:
            writer = csv.DictWriter(file, rows[0], lineterminator="\n")
            writer.writeheader()
            writer.writerows(rows)


if __name__ == "__main__":
    main()

"""One tool, imported once: python server.py TOOL. It answers each line of JSON from a fresh fork of itself."""

import importlib
import json
import os
import resource
import sys
import traceback
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import torch
import torch._dynamo  # which every optimiser imports when it is first made
from cases import CASES

PEER_MEMORY_CAP = 6 * 2**30


def status_mb(field):
    return (
        next(
            int(line.split()[1])
            for line in Path("/proc/self/status").read_text().splitlines()
            if line.startswith(field)
        )
        / 1024
    )


def measure(tool, number, folder, options):
    case, arrays = CASES[number], np.load(Path(folder, f"{CASES[number].data}.npz"))
    splits = {split: torch.from_numpy(arrays[split]) for split in ("train", "valid", "test")}
    entities, relations = arrays["sizes"].tolist()
    data = SimpleNamespace(**splits, entities=entities, relations=relations, file=Path(folder, f"{case.data}.tsv"))
    Path("/proc/self/clear_refs").write_text("5")  # the peak starts here
    before = status_mb("VmRSS") - status_mb("RssFile")
    per_second = getattr(tool, f"time_{case.kind}")(case, data, **options)
    # A fork maps its libraries' code anew as it runs. That is part of the imports.
    return {"per_second": per_second, "peak_memory_mb": status_mb("VmHWM") - status_mb("RssFile") - before}


if __name__ == "__main__":
    answers, sys.stdout = sys.stdout, sys.stderr
    tool = importlib.import_module(f"tool_{sys.argv[1]}")
    print(json.dumps(getattr(tool, "VARIANTS", {})), file=answers, flush=True)
    for line in sys.stdin:
        if child := os.fork():
            if status := os.waitpid(child, 0)[1]:
                print(json.dumps({"error": f"It ended with status {status}."}), file=answers, flush=True)
            continue
        resource.setrlimit(resource.RLIMIT_DATA, (PEER_MEMORY_CAP, PEER_MEMORY_CAP))
        try:
            answer = measure(tool, *json.loads(line))
        except Exception:
            answer = {"error": traceback.format_exc()}
        print(json.dumps(answer), file=answers, flush=True)
        os._exit(0)

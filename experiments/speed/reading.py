"""Reading, indexing and splitting one file of a million and of ten million triples, each in a fresh process."""

import json
import multiprocessing
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

SIZES = (1_000_000, 10_000_000)


def measure(sizes: tuple[int, ...] = SIZES) -> list[dict]:
    """One row per size. The seconds include importing kgbench; the memory is the whole process's peak."""
    rows = []
    # A child's peak memory starts at its parent's, so the children are forked from a small, clean server.
    context = multiprocessing.get_context("forkserver")
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1, context, max_tasks_per_child=1) as pool:
        for size in sizes:
            path = Path(folder) / "facts.tsv"
            pool.submit(write_family, path, size).result()
            rows.append({"file_mb": round(path.stat().st_size / 2**20), **pool.submit(read, path).result()})
    return rows


def write_family(path: Path, size: int) -> None:
    import numpy as np
    import pyarrow as pa
    from pyarrow import csv

    from kgbench.data.sources import load_dataset

    graph = load_dataset("family", size=size, valid=0, test=0)
    heads, relations, tails = np.random.default_rng(0).permutation(graph.train).T
    entities = pa.array(graph.entities)
    columns = [entities.take(heads), pa.array(graph.relations).take(relations), entities.take(tails)]
    options = csv.WriteOptions(delimiter="\t", quoting_style="none")
    csv.write_csv(pa.table(columns, ["head", "relation", "tail"]), path, options)


def read(path: Path) -> dict:
    start = time.perf_counter()
    from kgbench.data.sources import load_dataset

    dataset = load_dataset(path=path)
    seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    triples = len(dataset.train) + len(dataset.valid) + len(dataset.test)
    return {"triples": triples, "seconds": round(seconds, 2), "peak_memory_mb": round(peak)}


if __name__ == "__main__":
    print(json.dumps(measure(), indent=1))

"""The latency of `kgbench serve RUN` as its clients see it: python serving.py RUN [--clients 8] [--requests 2000].

Each client sends its next request when it has the last answer. Each case has a fresh server, and repeats no query.
"""

import argparse
import http.client
import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import numpy as np
import psutil

from kgbench.data.dataset import Dataset


def queries(dataset: Dataset, slots: tuple[int, ...], random: np.random.Generator) -> list[str]:
    """Those of the test facts, with one of these slots left open."""
    asked = set()
    for head, relation, tail in dataset.test[dataset.seen_rows("test")].tolist():
        ends = {0: {"tail": dataset.entities[tail]}, 2: {"head": dataset.entities[head]}}
        asked |= {
            "/api/predict?" + urlencode({"relation": dataset.relations[relation], **ends[slot]}) for slot in slots
        }
    return random.permutation(sorted(asked)).tolist()


def keystrokes(dataset: Dataset, random: np.random.Generator) -> list[str]:
    """Names letter by letter. Every other one has a slip, after which nothing matches, which is the slowest case."""
    typed = []
    for count, entity in enumerate(random.choice(dataset.entities, 500)):
        name = dataset.names.get(entity, entity)[:20]
        name = f"{name[:3]}q{name[3:]}" if count % 2 else name
        typed += [f"/api/search?{urlencode({'q': name[:end]})}" for end in range(1, len(name) + 1)]
    return typed


def ask(server: str, paths: list[str]) -> list[float]:
    connection, seconds = http.client.HTTPConnection(server), []
    for path in paths:
        start = time.perf_counter()
        connection.request("GET", path)
        response = connection.getresponse()
        body = response.read()
        seconds.append(time.perf_counter() - start)
        assert response.status < 300, body
    return seconds


def measure(server: str, paths: list[str], clients: int) -> dict:
    start = time.perf_counter()
    with ThreadPoolExecutor(clients) as pool:
        seconds = np.concatenate(list(pool.map(ask, [server] * clients, [paths[n::clients] for n in range(clients)])))
    figures = dict(zip(("median_ms", "p95_ms", "max_ms"), 1000 * np.percentile(seconds, [50, 95, 100]), strict=True))
    figures["per_second"] = len(seconds) / (time.perf_counter() - start)
    return {"clients": clients, "requests": len(seconds), **{key: round(value, 1) for key, value in figures.items()}}


def wait_for_lists(server: str, limit: float) -> None:
    connection, deadline = http.client.HTTPConnection(server), time.perf_counter() + limit
    for path in ("/api/suggestions", "/api/doubts"):
        while time.perf_counter() < deadline:
            connection.request("GET", path)
            with connection.getresponse() as response:
                if response.read() and response.status != 202:
                    break


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("--clients", type=int, default=8)
    parser.add_argument("--requests", type=int, default=2000)
    parser.add_argument("--wait", type=float, default=600, help="seconds to let the page's lists be made first")
    parser.add_argument(
        "--only", choices=["search", "tails", "both sides", "probabilities", "one client"], action="append"
    )
    arguments = parser.parse_args()
    dataset, random, count = Dataset.load(arguments.run / "data"), np.random.default_rng(0), arguments.requests
    cases = {
        "search": (keystrokes(dataset, random)[:count], 1),
        "both sides": (queries(dataset, (0, 2), random)[:count], arguments.clients),
        "tails": (queries(dataset, (2,), random)[:count], arguments.clients),
        "probabilities": (
            [f"{path}&probability=true" for path in queries(dataset, (0, 2), random)[:count]],
            arguments.clients,
        ),
        "one client": (queries(dataset, (0, 2), random)[:count], 1),
    }
    command = [sys.executable, "-m", "kgbench", "serve", arguments.run, "--port", "0"]
    for name in arguments.only or cases:
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            try:
                server = urlsplit(process.stdout.readline().split()[1]).netloc
                ask(server, ["/api/run"])
                wait_for_lists(server, arguments.wait)
                before = sum(psutil.Process(process.pid).cpu_times()[:2])
                row = {"case": name, **measure(server, *cases[name])}
                used = sum(psutil.Process(process.pid).cpu_times()[:2]) - before
                print(json.dumps(row | {"server_cpu_ms": round(1000 * used / row["requests"], 1)}), flush=True)
            finally:
                process.terminate()


if __name__ == "__main__":
    main()

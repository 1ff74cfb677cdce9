"""Lists about the whole graph, which can take minutes.

Another process makes them, so that queries do not wait for it, and the run folder keeps them for the next start.
They ignore the decisions, which may be undone: whoever shows a list applies those.
"""

import asyncio
import contextlib
import hashlib
import multiprocessing
import os
import signal
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor
from functools import cache, lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from kgbench.errors import InputError, explained
from kgbench.files import read_json, write_json
from kgbench.inference.decisions import DecisionLog
from kgbench.inference.review import Review
from kgbench.inference.run import Run
from kgbench.inference.serve.batching import Query
from kgbench.inference.serve.rows import Row, rows_of
from kgbench.runs.folder import LISTS, RunFolder
from kgbench.runs.orphans import exit_with
from kgbench.runs.plugins import load_plugins

Job = Callable[..., list[Row]]


def new_facts(run: Run, size: int, query: Query, known: bool = False, type: str | None = None) -> list[Row]:
    return rows_of(run.predict(*query, size, known, explain=run.network.has_reasons, type=type, trial=False))


def doubtful_facts(run: Run, size: int) -> list[Row]:
    return rows_of(run.check(size))


def _worker() -> Executor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _start_worker, (os.getpid(),))


class LongLists:
    def __init__(self, path: Path, plugins: Sequence[str] = (), executor: Callable[[], Executor] = _worker) -> None:
        self.path, self.plugins, self._new_executor, self._executor = path, tuple(plugins), executor, executor()
        files = (file.stat() for file in (path / "results.json", path / "data" / "vocabulary.json"))
        self._state = version("kgbench"), [(file.st_size, file.st_mtime_ns) for file in files]
        self.start = lru_cache(64)(self._start)

    async def get(self, job: Job, *arguments: Any) -> list[Row]:
        """The work goes on if the caller gives up waiting."""
        try:
            return await asyncio.shield(asyncio.wrap_future(self.start(job, *arguments)))
        except BrokenExecutor as error:
            self._executor = self._new_executor()
            self.start.cache_clear()
            raise InputError("The search was killed, perhaps for lack of memory. Ask again to restart it.") from error

    def stop(self) -> None:
        self._executor.shutdown(wait=False, cancel_futures=True)
        if isinstance(self._executor, ProcessPoolExecutor):  # which would finish its job first
            for worker in multiprocessing.active_children():
                worker.terminate()

    def _start(self, job: Job, *arguments: Any) -> Future[list[Row]]:
        key = hashlib.sha256(repr((self._state, job.__name__, arguments)).encode()).hexdigest()[:24]
        file, stored = self.path / LISTS / f"{key}.json", Future[list[Row]]()
        with contextlib.suppress(OSError, InputError):
            stored.set_result(read_json(file))
            return stored
        return self._executor.submit(_make, self.path, self.plugins, file, job, arguments)


def _start_worker(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    exit_with(parent)
    if hasattr(os, "nice"):
        os.nice(10)


def _make(path: Path, plugins: tuple[str, ...], file: Path, job: Job, arguments: tuple[Any, ...]) -> list[Row]:
    with explained():
        rows = job(_undecided(path, plugins), *arguments)
    with contextlib.suppress(OSError):  # a folder that is read-only can still be looked at
        write_json(file, rows)
    return rows


@cache
def _undecided(path: Path, plugins: tuple[str, ...]) -> Run:
    load_plugins(plugins)
    run = Run(RunFolder.finished(path))
    run.review = Review(DecisionLog(Path(os.devnull)), run.dataset, run.labels)
    return run

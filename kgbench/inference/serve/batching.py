"""One thread asks the model. Queries that arrive while it is busy are answered together, which costs little more."""

import asyncio
from collections import defaultdict, deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple, TypeVar

from kgbench.inference.run import Run
from kgbench.inference.serve.rows import Row, rows_of

Query = tuple[str | None, str | None, str | None]
Result = TypeVar("Result")


class Options(NamedTuple):
    top: int
    known: bool = False
    explain: bool = False
    type: str | None = None


class Batcher:
    def __init__(self, run: Run) -> None:
        self.run, self.thread = run, ThreadPoolExecutor(1)
        self._waiting: deque[tuple[Options, Query, Future[list[Row]]]] = deque()

    async def answers(self, query: Query, options: Options) -> list[Row]:
        self._waiting.append((options, query, future := Future[list[Row]]()))
        self.thread.submit(self._answer_all)
        return await asyncio.wrap_future(future)

    async def call(self, work: Callable[..., Result], *arguments: Any) -> Result:
        """Anything else that uses the model, whose caches and kernels are for one thread at a time."""
        return await asyncio.wrap_future(self.thread.submit(work, *arguments))

    def _answer_all(self) -> None:
        batches = defaultdict(list)
        for _ in range(len(self._waiting)):
            options, query, future = self._waiting.popleft()
            if future.set_running_or_notify_cancel():
                batches[options].append((query, future))
        for options, batch in batches.items():
            self._answer(batch, options)

    def _answer(self, batch: list[tuple[Query, Future[list[Row]]]], options: Options) -> None:
        found: list[list[Row]] = [[] for _ in batch]
        try:
            for row in rows_of(self.run.predict_many([query for query, _ in batch], *options)):
                found[row.pop("query") - 1].append(row)
        except Exception as error:
            if len(batch) == 1:
                return batch[0][1].set_exception(error)
            for each in batch:  # so that one bad query fails alone
                self._answer([each], options)
        else:
            for (_, future), rows in zip(batch, found, strict=True):
                future.set_result(rows)

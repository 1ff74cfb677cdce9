"""One thread asks the model. Queries that arrive while it is busy are answered together, which costs little more."""

import asyncio
import time
from collections import defaultdict, deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple, TypeVar

import numpy as np

from kgbench.graph.statistics import fan_outs
from kgbench.graph.triples import HEAD, TAIL
from kgbench.inference.run import Run
from kgbench.inference.serve.rows import Row, rows_of, triple_of

Query = tuple[str | None, str | None, str | None]
_LINGER = 0.01  # seconds
Result = TypeVar("Result")


class Options(NamedTuple):
    top: int
    known: bool = False
    explain: bool = False
    type: str | None = None
    probability: bool = True  # also where that takes a query for each answer


class Batcher:
    def __init__(self, run: Run) -> None:
        self.run, self.thread = run, ThreadPoolExecutor(1)
        tails_per_head, heads_per_tail = fan_outs(run.dataset.graph)
        self._dear_slots = np.where(tails_per_head <= heads_per_tail, HEAD, TAIL)
        self._expected, self._answered = 0, 0.0
        self._waiting: deque[tuple[Options, Query, Future[list[Row]]]] = deque()

    async def answers(self, query: Query, options: Options) -> list[Row]:
        self._waiting.append((options, query, future := Future[list[Row]]()))
        self.thread.submit(self._answer_all)
        return await asyncio.wrap_future(future)

    async def call(self, work: Callable[..., Result], *arguments: Any) -> Result:
        """Anything else that uses the model, whose caches and kernels are for one thread at a time."""
        return await asyncio.wrap_future(self.thread.submit(work, *arguments))

    def _answer_all(self) -> None:
        if not self._waiting:
            return
        # Those who were just answered tend to ask again at once, and a batch of their own would delay everyone.
        while len(self._waiting) < self._expected and time.perf_counter() < self._answered + _LINGER:
            time.sleep(_LINGER / 20)
        batches = defaultdict(list)
        for _ in range(len(self._waiting)):
            options, query, future = self._waiting.popleft()
            if future.set_running_or_notify_cancel():
                batches[options].append((query, future))
        for options, batch in batches.items():
            self._answer(batch, options)
        self._expected = sum(map(len, batches.values())) + len(self._waiting)
        self._answered = time.perf_counter()

    def _answer(self, batch: list[tuple[Query, Future[list[Row]]]], options: Options) -> None:
        found: list[list[Row]] = [[] for _ in batch]
        try:
            for row in rows_of(self.run.predict_many([query for query, _ in batch], *options)):
                found[row.pop("query") - 1].append(row)
            if self.run.network.gives_probabilities and not options.probability:
                self._add_cheap_probabilities([query for query, _ in batch], found)
        except Exception as error:
            if len(batch) == 1:
                return batch[0][1].set_exception(error)
            for each in batch:  # so that one bad query fails alone
                self._answer([each], options)
        else:
            for (_, future), rows in zip(batch, found, strict=True):
                future.set_result(rows)

    def _add_cheap_probabilities(self, queries: list[Query], found: list[list[Row]]) -> None:
        """A probability comes from the side of its relation that has fewer answers. From there it is at hand."""
        cheap = []
        for query, rows in zip(queries, found, strict=True):
            for row in rows:
                row["probability"], relation = None, self.run.labels.relations.exact(row["relation"])
                dear = (HEAD, TAIL) if self.run.dataset.symmetric[relation] else (self._dear_slots[relation],)
                if all(query[slot] is not None for slot in dear):
                    cheap.append(row)
        for row, value in zip(cheap, self.run.probability(map(triple_of, cheap)).tolist(), strict=True):
            row["probability"] = None if np.isnan(value) else value

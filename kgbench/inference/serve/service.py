"""What the API's routes do, on one run."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import zip_longest
from typing import Any

import numpy as np

from kgbench.errors import InputError
from kgbench.graph.triples import HEAD, RELATION, TAIL
from kgbench.inference.decisions import REJECTED
from kgbench.inference.explanations import as_verb
from kgbench.inference.labels import SLOT_NAMES
from kgbench.inference.run import Run
from kgbench.inference.serve.batching import Batcher, Options, Query
from kgbench.inference.serve.long_lists import Job, LongLists, doubtful_facts, new_facts
from kgbench.inference.serve.rows import Row, completed, rows_of, triple_of
from kgbench.inference.serve.search import Search
from kgbench.inference.serve.surroundings import Surroundings

_FIRST_SIZE, _GROWTH = 200, 4  # of a long list
_FACTS_SHOWN, _ANSWERS_PER_QUESTION, _LINKS = 6, 4, 2


class Service:
    def __init__(self, run: Run, lists: LongLists, notes: Sequence[str]) -> None:
        self.run, self.lists, self.notes, self.model = run, lists, list(notes), Batcher(run)
        self.labels, self.review, self.around = run.labels, run.review, Surroundings(run.dataset)
        entities = self.labels.entities
        self.index = Search(entities.labels, entities.readable(entities.labels), self.around.degrees)
        self.targets = [self.labels.relations.find(label) for label in run.results.get("target") or ()]
        self.review.decisions()  # a damaged log stops the start, not each request

    async def start(self) -> None:
        """Begin the page's lists, and build what the first query would otherwise wait for."""
        self.lists.start(new_facts, _FIRST_SIZE, (None, None, None))
        if self.run.network.has_reasons:
            self.lists.start(doubtful_facts, _FIRST_SIZE)
        head, relation, tail = self.labels.spelled(self.run.dataset.train[:1])[0]
        with suppress(InputError):
            await self.predict((head, relation, None), Options(1, explain=self.run.network.has_reasons))
            await self.predict((None, relation, tail), Options(1))

    def stop(self) -> None:
        self.lists.stop()
        self.model.thread.shutdown(cancel_futures=True)

    def about(self) -> Row:
        run, relations = self.run, self.labels.relations
        named = zip(relations.labels, relations.readable(relations.labels), self.around.sizes.tolist(), strict=True)
        return {
            "name": run.dataset.name,
            "model": run.results["model"],
            "entities": run.dataset.num_entities,
            "facts": int(self.around.sizes.sum()),
            "relations": [
                {"label": label, "name": name, "phrase": as_verb(name), "facts": n} for label, name, n in named
            ],
            "target": [relations.labels[number] for number in self.targets],
            "hits_at_10": run.results.get("test/hits@10", run.results.get("test/subset/hits@10")),
            "probabilities": run.network.gives_probabilities,
            "explains": run.network.explains,
            "checks": run.network.has_reasons,
            "decisions": len(self.review.log.standing()),
            "notes": self.notes,
        }

    async def predict(self, query: Query, options: Options) -> list[Row]:
        if query.count(None) < 2:
            return completed(await self.model.answers(query, options), self.review)

        def is_kept(row: Row) -> bool:
            return row["known"] or row["decision"] != REJECTED

        rows = await self._first(options.top, is_kept, new_facts, query, options.known, options.type)
        return rows if options.explain else [{key: row[key] for key in row if key != "reasons"} for row in rows]

    async def suggestions(self, relation: str | None, top: int) -> list[Row]:
        return await self._first(top, lambda row: row["decision"] is None, new_facts, (None, relation or None, None))

    async def doubts(self, top: int) -> list[Row]:
        rows = await self._first(top, lambda row: row["decision"] is None, doubtful_facts)
        for row in (row for row in rows if row["likelier_head"] is not None):
            (made,) = self.review.on([(row["likelier_head"], row["relation"], row["likelier_tail"])])
            row["likelier_decision"] = made and made.decision
            if row["likelier_decision"] == REJECTED:  # it is a suggestion too
                row.update({key: None for key in row if key.startswith("likelier_")})
        return rows

    async def _first(self, top: int, is_kept: Callable[[Row], bool], job: Job, *arguments: Any) -> list[Row]:
        size = _FIRST_SIZE
        while True:
            if size >= top:
                rows = completed(await self.lists.get(job, size, *arguments), self.review)
                if len(kept := list(filter(is_kept, rows))) >= top or len(rows) < size:
                    return kept[:top]
            size *= _GROWTH

    async def suggestions_about(self, entity: str, top: int) -> list[Row]:
        """A few answers to each promising question, which is far quicker than a search of the whole graph."""
        number = self.labels.entities.find(entity)
        label, queries = self.labels.entities.labels[number], list[Query]()
        for relation, slot in self.around.questions(number, self.targets):
            name = self.labels.relations.labels[relation]
            queries.append((label, name, None) if slot == HEAD else (None, name, label))
        options = Options(max(_ANSWERS_PER_QUESTION, top // max(1, len(queries))), explain=self.run.network.has_reasons)
        answers = await asyncio.gather(*(self.predict(query, options) for query in queries), return_exceptions=True)
        by_rank = zip_longest(*(each for each in answers if isinstance(each, list)))
        rows = [row for rank in by_rank for row in rank if row]  # the order that stands without probabilities
        for error in (each for each in answers if isinstance(each, BaseException)):
            if not (rows and isinstance(error, InputError)):  # one untrained relation need not hide the others
                raise error
        return sorted(rows, key=lambda row: -(row.get("probability") or 0))[:top]

    def entity(self, number: int) -> Row:
        dataset, label = self.run.dataset, self.labels.entities.labels[number]
        return {
            "label": label,
            "name": self.labels.entities.name_of(number),
            "types": dataset.types.get(label, ()),
            "description": dataset.descriptions.get(label, ""),
            "facts": int(self.around.degrees[number]),
        }

    def entity_with_facts(self, entity: str) -> Row:
        number, groups = self.labels.entities.find(entity), []
        for slot in (HEAD, TAIL):
            facts = self.around.facts(number, slot)
            for relation, start, count in zip(*np.unique(facts[:, RELATION], True, False, True), strict=True):
                group = {"relation": self.labels.relations.labels[relation], "side": SLOT_NAMES[slot], "count": count}
                groups.append(group | {"first": self._supplied(facts[start : start + min(count, _FACTS_SHOWN)])})
        return self.entity(number) | {"groups": groups}

    def facts(self, entity: str, relation: str, side: str, offset: int, top: int) -> list[Row]:
        facts = self.around.facts(self.labels.entities.find(entity), SLOT_NAMES.index(side))
        return self._supplied(facts[facts[:, RELATION] == self.labels.relations.find(relation)][offset : offset + top])

    def links(self, head: str, tail: str) -> list[Row]:
        find = self.labels.entities.find
        return self._supplied(self.around.links(find(head), find(tail), _LINKS))

    async def similar(self, entity: str, top: int) -> list[Row]:
        rows = rows_of(await self.model.call(self.run.similar, entity, top))
        return [row | self.entity(self.labels.entities.exact(row["entity"])) for row in rows]

    def decisions(self) -> list[Row]:
        """The newest first."""
        rows = [each._asdict() for each in reversed(self.review.decisions())]
        rows = [row | {"reasons": [{"text": text, "facts": []} for text in row["reasons"]]} for row in rows]
        held = self.review.holds(list(map(triple_of, rows))).tolist()
        return completed([row | {"known": known} for row, known in zip(rows, held, strict=True)], self.review)

    def _supplied(self, facts: np.ndarray) -> list[Row]:
        rows = [dict(zip(SLOT_NAMES, fact, strict=True), known=True) for fact in self.labels.spelled(facts)]
        return completed(rows, self.review)

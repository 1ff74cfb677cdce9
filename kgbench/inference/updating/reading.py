"""Reading facts to add or remove, so that they mean what they would have meant among the run's own files."""

from collections.abc import Mapping
from dataclasses import fields, replace
from itertools import compress
from typing import Any

import numpy as np
import pyarrow as pa

from kgbench.data.dataset import Dataset
from kgbench.data.indexing import Facts
from kgbench.data.joining import joined, spaces_in
from kgbench.data.node_tables import with_node_tables
from kgbench.data.objects import parts_of
from kgbench.data.options import ReadOptions
from kgbench.data.own import as_supplied, facts_by_origin
from kgbench.data.parts import Part
from kgbench.data.readers.columns import TRIPLE, parse_columns
from kgbench.data.readers.table import as_text
from kgbench.errors import InputError, listed
from kgbench.inference.updating.matching import Matcher


class Reader:
    """`stored` has the run's `data.` keys, and `given` those that the user gives anew."""

    def __init__(self, known: Dataset, stored: Mapping[str, Any], given: Mapping[str, Any]) -> None:
        self.known, self.given, self.matcher = known, given, Matcher(known)
        own = {field.name: stored[field.name] for field in fields(ReadOptions) if field.name in stored}
        self.options = ReadOptions.of({**own, "relation": None, **given})
        only = known.relations[0] if known.num_relations == 1 else None
        self.relation_of_pairs = given.get("relation") or stored.get("relation") or only

    def read(self, source: Any) -> Dataset:
        """Every row where the user put it, in a vocabulary of its own."""
        parts = parts_of(source, self.options.encoding)
        if self.options.columns is not None and len(parts) == 1:
            parts = [parts[0]._replace(holds_nodes=False)]
        if not (edges := [part for part in parts if not part.holds_nodes]):
            raise InputError(f"{parts[0].table.origin} lists nodes, not edges. Give it as --nodes.")
        entities, relations = (
            pa.chunked_array([as_text(each)]) for each in (self.known.entities, self.known.relations)
        )
        seen = Facts(entities, relations, entities)  # by which the first row of a short file is judged
        facts = facts_by_origin(edges, self._options_for(edges), self.relation_of_pairs, seen)
        rows = as_supplied(listed([*facts], 2), joined(facts, self.matcher.entities), ())
        tables = [part.table for part in parts if part.holds_nodes]
        tables += [each.node_table for each in facts.values() if each.node_table is not None]
        rows = self.matcher.matched(with_node_tables(rows, tables, None) if tables else rows, spaces_in(facts))
        symmetric = set(compress(self.known.relations, self.known.symmetric))
        every = np.concatenate([rows.all_triples(), *rows.false.values()])
        is_symmetric = np.array([label in symmetric for label in rows.relations])[every[:, 1]]
        return replace(rows, undirected=np.concatenate([rows.undirected, every[is_symmetric]]))

    def _options_for(self, parts: list[Part]) -> ReadOptions:
        """A table titled head, relation and tail, as `predict` writes one, need not be laid out as the run's files."""
        options, titles = self.options, set.intersection(*map(_titles, parts))
        if not titles.issuperset(TRIPLE):
            return options
        if "shared_ids" not in self.given and "head" not in self.matcher.types:
            options = replace(options, shared_ids=None)
        choice = parse_columns(options.columns)
        if "columns" not in self.given and (choice.positions or not titles.issuperset(choice.names.values())):
            options = replace(options, columns=None)
        return options


def _titles(part: Part) -> set[str]:
    return set(part.table.header or (part.table.cells(0) if len(part.table) else ()))

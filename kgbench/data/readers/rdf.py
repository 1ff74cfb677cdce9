"""RDF in any syntax. A label is the full IRI, or a literal as N-Triples writes it. Named graphs are merged."""

import re
from collections import Counter, defaultdict
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyoxigraph import BlankNode, Literal, NamedNode, RdfFormat, parse

from kgbench.data.cells import PADDING
from kgbench.data.nodes import Nodes
from kgbench.data.readers.markup import check_well_formed
from kgbench.data.readers.packing import check_size
from kgbench.data.readers.table import TEXT, Table, columns_of, counted
from kgbench.errors import InputError

RDF_TYPE = "http://www.w3.org/1999/02/22-rdf-syntax-ns#type"
RDFS, OWL = "http://www.w3.org/2000/01/rdf-schema#", "http://www.w3.org/2002/07/owl#"
SKOS = "http://www.w3.org/2004/02/skos/core#"
NOT_FACTS = (RDFS + "label", RDFS + "comment")
# From the surest on. All but the first of each stay facts too.
NAMING = (
    *(NOT_FACTS[0], SKOS + "prefLabel", "http://schema.org/name", "https://schema.org/name"),
    *("http://xmlns.com/foaf/0.1/name", "http://purl.org/dc/terms/title", "http://purl.org/dc/elements/1.1/title"),
)
DESCRIBING = (
    *(NOT_FACTS[1], SKOS + "definition", "http://schema.org/description", "https://schema.org/description"),
    *("http://purl.org/dc/terms/description", "http://purl.obolibrary.org/obo/IAO_0000115"),
)
BASE = "relative:/"  # relative IRIs need a base; the file's own path would tie the labels to a machine
RANDOM_ID = re.compile("[0-9a-f]{26,32}")  # what the parser calls an anonymous node, anew on every reading
BATCH = 100_000


def rdf_table(path: Path, text: bytes, syntax: RdfFormat) -> Table:
    if syntax == RdfFormat.RDF_XML:  # this parser gives no lines, and accepts a file that is cut short
        check_well_formed(path, text)
    graph = _Statements(path)
    statements = parse(text, syntax, base_iri=BASE, lenient=True)  # published files often have a space in an IRI
    batches, size = [], 0
    try:
        while batch := list(islice(statements, BATCH)):
            batches.append(columns_of(filter(None, map(graph.fact, batch))))
            size += sum(column.nbytes for column in batches[-1])  # prefixes abbreviate without bound
            check_size(path, size=size)
    except SyntaxError as error:
        raise _invalid(path, syntax, error) from error

    columns = [pa.chunked_array([batch[i].chunk(0) for batch in batches if batch], TEXT) for i in range(3)]
    notices = []
    if graph.not_facts:
        notices.append(
            f"{path}: took {counted(graph.not_facts, 'rdfs:label and rdfs:comment triple')} as text, not facts."
        )
    if graph.literals:
        notices.append(f"{path}: {graph.ending_in_literals:,} facts end in a literal, whose text counts as an entity.")
    roles = {"head": "subject", "relation": "predicate", "tail": "object"}
    return Table(
        *(str(path), columns, np.arange(1, len(columns[0]) + 1), "fact", list(roles.values())),
        notices=tuple(notices),
        format=syntax.name,
        roles=roles,
        nodes=graph.nodes(),
        literals=graph.literals,
    )


def _invalid(path: Path, syntax: RdfFormat, error: SyntaxError) -> InputError:
    place = f"{path}, line {error.lineno}" if error.lineno else str(path)
    if "remote context" in str(error.msg).lower():
        return InputError(
            f"{place}: its @context is an address, and kgbench fetches nothing. Put the context itself in its place."
        )
    return InputError(f"{place}: not valid {syntax.name}. {error.msg}. Correct it, or export the file again.")


class _Statements:
    """Spells each statement as a fact, and gathers what it says of its subject."""

    def __init__(self, path: Path) -> None:
        self.stem = path.name.partition(".")[0]
        self.anonymous: dict[str, str] = {}
        self.literals: dict[str, str] = {}
        self.not_facts = self.ending_in_literals = 0
        self.types: dict[str, set[str]] = defaultdict(set)
        self.names: dict[str, tuple[bool, int, str]] = {}
        self.descriptions: dict[str, tuple[bool, int, str]] = {}
        self.texts = {
            predicate: (found, rank)
            for found, predicates in ((self.names, NAMING), (self.descriptions, DESCRIBING))
            for rank, predicate in enumerate(predicates)
        }

    def fact(self, statement: Any) -> tuple[str, str, str] | None:
        value = statement.object
        head, relation, tail = self._label(statement.subject), self._label(statement.predicate), self._label(value)
        if isinstance(value, Literal):
            text = value.value.strip(PADDING)
            if relation in self.texts and text:
                found, rank = self.texts[relation]
                offer = not (value.language or "en").startswith("en"), rank, text  # English or untagged first
                found[head] = min(offer, found.get(head, offer))
            if relation in NOT_FACTS:
                self.not_facts += 1
                return None
            self.literals[tail] = text
            self.ending_in_literals += 1
        elif relation == RDF_TYPE and isinstance(value, NamedNode):
            self.types[head].add(tail)
        return head, relation, tail

    def _label(self, term: Any) -> str:
        if isinstance(term, NamedNode):
            return term.value.removeprefix(BASE) or BASE
        if isinstance(term, BlankNode) and RANDOM_ID.fullmatch(term.value):
            return self.anonymous.setdefault(term.value, f"_:{self.stem}-{len(self.anonymous)}")
        return str(term)

    def nodes(self) -> Nodes:
        """The main type is the commonest of a node's own, since it says most about which relations fit."""
        sizes = Counter(name for names in self.types.values() for name in names)
        order = {
            name: (name.startswith((OWL, RDFS)), name == OWL + "Thing", -size, name) for name, size in sizes.items()
        }
        names, descriptions = (
            {key: offer[2] for key, offer in each.items()} for each in (self.names, self.descriptions)
        )
        types = {label: tuple(sorted(found, key=order.__getitem__)) for label, found in self.types.items()}
        return Nodes(names, types, descriptions)

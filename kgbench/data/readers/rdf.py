"""N-Triples and Turtle. A label is the full IRI, or a literal as N-Triples writes it. rdfs:label gives names."""

import re
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyoxigraph import BlankNode, Literal, NamedNode, RdfFormat, parse

from kgbench.data.cells import PADDING
from kgbench.data.readers.table import TEXT, Table, columns_of
from kgbench.data.readers.text import read_utf8
from kgbench.errors import InputError

RDFS_LABEL = "http://www.w3.org/2000/01/rdf-schema#label"
BASE = "relative:/"  # Turtle's relative IRIs need a base; the file's own path would tie the labels to a machine
RANDOM_ID = re.compile("[0-9a-f]{30,32}")  # what the parser calls an anonymous node, anew on every reading
BATCH = 100_000


def read_rdf(path: Path, syntax: RdfFormat, encoding: str | None) -> Table:
    text, notices = read_utf8(path, encoding)
    anonymous: dict[str, str] = {}
    names: dict[str, tuple[bool, str]] = {}
    literals: dict[str, str] = {}
    ending_in_literals = 0

    def label(term: Any) -> str:
        if isinstance(term, NamedNode):
            return term.value.removeprefix(BASE)
        if isinstance(term, BlankNode) and RANDOM_ID.fullmatch(term.value):
            return anonymous.setdefault(term.value, f"_:{path.name.partition('.')[0]}-{len(anonymous)}")
        return str(term)

    statements = parse(text, syntax, base_iri=BASE)
    batches = []
    try:
        while batch := list(islice(statements, BATCH)):
            rows = []
            for statement in batch:
                value = statement.object
                row = label(statement.subject), label(statement.predicate), label(value)
                if isinstance(value, Literal) and row[1] == RDFS_LABEL:
                    name = not (value.language or "en").startswith("en"), value.value  # English or untagged first
                    names[row[0]] = min(name, names.get(row[0], name))
                    continue
                if isinstance(value, Literal):
                    literals[row[2]] = value.value.strip(PADDING)
                    ending_in_literals += 1
                rows.append(row)
            batches.append(columns_of(rows))
    except SyntaxError as error:
        raise InputError(f"{path}, line {error.lineno}: not valid {syntax.name}. {error.msg}") from error

    columns = [pa.chunked_array([batch[i].chunk(0) for batch in batches if batch], TEXT) for i in range(3)]
    if names:
        notices += (f"{path}: took rdfs:label as the readable name of {len(names):,} labels, not as facts.",)
    if literals:
        notices += (f"{path}: {ending_in_literals:,} facts end in a literal, whose text counts as an entity.",)
    numbers, readable = np.arange(1, len(columns[0]) + 1), {key: name for key, (_, name) in names.items()}
    header = ["subject", "predicate", "object"]
    return Table(str(path), columns, numbers, "fact", header, None, notices, readable, literals)

"""Which reader a file gets. Each is `(path, min_columns, encoding) -> Table`: a format is a file, and a line here."""

import csv
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import pyarrow as pa

from kgbench.data.readers.delimited import read_delimited, read_edge_list
from kgbench.data.readers.gexf import gexf_table
from kgbench.data.readers.graphml import graphml_table
from kgbench.data.readers.json_graphs import is_json_ld, json_table, parse_json
from kgbench.data.readers.markup import checked_root, read_xml
from kgbench.data.readers.openke import is_openke, read_openke
from kgbench.data.readers.packing import FAULTS, check_size, uncompressed, unreadable
from kgbench.data.readers.parquet import parquet_parts, read_parquet
from kgbench.data.readers.sif import read_sif
from kgbench.data.readers.table import Table
from kgbench.data.readers.text import read_utf8
from kgbench.data.readers.workbook import read_workbook
from kgbench.errors import InputError, needing_extra

Reader = Callable[[Path, int, str | None], Table]

_PARQUET_WITH_CODEC = re.compile(r"(?i)\.parquet\.(gzip|gz|snappy|zstd?|brotli|lz4)$")  # which is inside the file
FORMATS = ".tsv, .csv, .txt, .json, .parquet, .xlsx, .sif, .graphml, .gexf, or RDF such as .ttl, .nt and .owl"


def read_table(path: Path, min_columns: int = 3, encoding: str | None = None) -> Table:
    """The rows of the file that are not blank. `min_columns` helps to find the separator, or the sheet."""
    try:
        check_size(path, size=path.stat().st_size)
        if (reader := reader_for(path)) is None:
            raise InputError(
                f"{path}: kgbench does not read this kind of file. Save it as {FORMATS}. "
                "If it is text with a fact on each line, rename it to .txt."
            )
        table = reader(path, min_columns, encoding).without_blank_rows()
    except FileNotFoundError as error:
        raise InputError(f"{path} does not exist. Check the path; a relative one starts at {Path.cwd()}.") from error
    except (*FAULTS, UnicodeError, csv.Error, pa.ArrowException) as error:
        raise unreadable(path, error) from error
    check_size(path, rows=len(table))
    return table


def reader_for(path: Path) -> Reader | None:
    if path.is_dir():
        return read_parquet if parquet_parts(path) else None
    if _PARQUET_WITH_CODEC.search(path.name):
        return read_parquet
    if is_openke(path):
        return read_openke
    return _BINARY.get(path.suffix.lower()) or _TEXT.get(uncompressed(path).suffix.lower())


def _json(path: Path, min_columns: int, encoding: str | None) -> Table:
    text, notices = read_utf8(path, encoding)
    document = parse_json(path, text)
    table = _rdf_table(path, text, "JSON_LD") if is_json_ld(document) else json_table(path, document)
    return replace(table, notices=notices + table.notices)


def _xml(path: Path, min_columns: int, encoding: str | None) -> Table:
    """By its root, since .xml and .owl say little. An .owl file may even be Turtle."""
    text, notices = read_xml(path, encoding)
    is_rdf = uncompressed(path).suffix.lower() in (".owl", ".rdf")
    if is_rdf and text[:4096].lstrip()[:1] in b"@#PpBb":
        table = _rdf_table(path, text, "TURTLE")
    elif (root := checked_root(path, text)) in _XML_ROOTS:
        table = _XML_ROOTS[root](path, text)
    elif is_rdf and root != "Ontology":  # RDF/XML may leave out its own root. That one is OWL/XML's
        table = _XML_ROOTS["RDF"](path, text)
    else:
        raise InputError(
            f"{path}: kgbench does not read XML whose root is <{root}>. Save it as RDF/XML, Turtle, GraphML or GEXF."
        )
    return replace(table, notices=notices + table.notices)


def _rdf(syntax: str, path: Path, min_columns: int, encoding: str | None) -> Table:
    text, notices = read_utf8(path, encoding)
    table = _rdf_table(path, text, syntax)
    return replace(table, notices=notices + table.notices)


def _rdf_table(path: Path, text: bytes, syntax: str) -> Table:
    with needing_extra(f"Reading {path.name}", "rdf"):
        from kgbench.data.readers.rdf import RdfFormat, rdf_table

    return rdf_table(path, text, getattr(RdfFormat, syntax))


_XML_ROOTS: dict[str, Callable[[Path, bytes], Table]] = {
    "graphml": graphml_table,
    "gexf": gexf_table,
    "RDF": partial(_rdf_table, syntax="RDF_XML"),
}
_BINARY: dict[str, Reader] = {
    **dict.fromkeys((".parquet", ".pq"), read_parquet),
    **dict.fromkeys((".xlsx", ".xlsm"), read_workbook),
}
_TEXT: dict[str, Reader] = {
    **dict.fromkeys(("", ".tsv", ".csv", ".txt", ".tab", ".psv", ".dat", ".triples"), read_delimited),
    **dict.fromkeys((".edges", ".edge", ".edgelist", ".elist", ".el", ".wel", ".ncol"), read_edge_list),
    **dict.fromkeys((".json", ".jsonl", ".ndjson", ".cyjs"), _json),
    **dict.fromkeys((".graphml", ".gexf", ".xml", ".owl", ".rdf", ".rdfs"), _xml),
    ".sif": read_sif,
    **dict.fromkeys((".nt", ".ntriples"), partial(_rdf, "N_TRIPLES")),
    **dict.fromkeys((".nq", ".nquads"), partial(_rdf, "N_QUADS")),
    **dict.fromkeys((".ttl", ".turtle"), partial(_rdf, "TURTLE")),
    **dict.fromkeys((".jsonld", ".json-ld"), partial(_rdf, "JSON_LD")),
    ".n3": partial(_rdf, "N3"),
    ".trig": partial(_rdf, "TRIG"),
}

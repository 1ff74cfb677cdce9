"""The tables of a graph that is given as files: each with its header, its split, and whether it holds nodes."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from kgbench.data.listing import Listing, is_named_for_nodes, is_shard, relation_of, stem_of
from kgbench.data.readers.columns import has_known_ends, readings_of
from kgbench.data.readers.formats import read_table, reader_for
from kgbench.data.readers.node_columns import are_node_titles
from kgbench.data.readers.packing import check_size
from kgbench.data.readers.reading import ONLY_RELATION
from kgbench.data.readers.table import Table
from kgbench.data.readers.titles import is_reserved
from kgbench.errors import InputError

_HEADER_FILE = re.compile(r"(?i)(?P<before>.+?)[-_.]?headers?|headers?[-_.](?P<after>.+)")
_DATA_FILE = re.compile(r"(?i)([-_.]?(part|data)?[-_]?\d*)$")  # what follows the name that it shares with its header


class Part(NamedTuple):
    table: Table
    relation: str = ONLY_RELATION  # if it holds pairs
    split: str = "train"
    is_false: bool = False  # all its rows are
    holds_nodes: bool = False


def read_parts(paths: Sequence[Path], encoding: str | None, min_columns: int = 3) -> list[Part]:
    with Listing() as listing:
        try:
            files = listing.files(paths)
            headers, parts, rows = _Headers(encoding), [], 0
            is_in_splits = any(file.split != "train" for file in files)
            for file in files:
                table = headers.read(file.path, min_columns)
                if table is not None and not (is_shard(file.path) and _lacks_rows(table)):
                    holds_nodes = _holds_nodes(table, len(files) > 1 and is_named_for_nodes(file.path))
                    parts.append(Part(table, relation_of(file, is_in_splits), file.split, file.is_false, holds_nodes))
                    check_size(paths[0], rows=(rows := rows + len(table)))
            if not parts:
                raise InputError(f"{files[0].path} is empty but for a header. List the files of its rows after it.")
        except InputError as error:
            raise InputError(listing.shown(str(error))) from error.__cause__
        return [part._replace(table=_as_shown(part.table, listing)) for part in parts]


def _as_shown(table: Table, listing: Listing) -> Table:
    nodes = table.node_table and _as_shown(table.node_table, listing)
    notices = tuple(map(listing.shown, table.notices))
    return replace(table, origin=listing.shown(table.origin), notices=notices, node_table=nodes)


def _titles(table: Table) -> list[str]:
    return table.header or (table.cells(0) if len(table) else [])


def _lacks_rows(table: Table) -> bool:
    """Spark writes a part even for no rows."""
    return not len(table) or (len(table) == 1 and not table.header and _has_ends(table.cells(0)))


def _has_ends(titles: Sequence[str]) -> bool:
    return any(has_known_ends(titles, roles) for roles in readings_of(titles, {}))


def _has_reserved(titles: Sequence[str]) -> bool:
    return any(is_reserved(title, role) for title in titles for role in ("head", "id"))


def _holds_nodes(table: Table, is_named_so: bool) -> bool:
    titles = _titles(table)
    if table.roles or table.node_table is not None or _has_ends(titles):
        return False
    return is_named_so or are_node_titles(titles)


class _Headers:
    """neo4j-admin takes a header from a file of its own: roles_header.csv for roles.csv, or the file listed before."""

    def __init__(self, encoding: str | None) -> None:
        self.encoding = encoding
        self.previous: list[str] | None = None
        self.by_folder: dict[Path, dict[str, Path]] = {}

    def read(self, path: Path, min_columns: int) -> Table | None:
        """The file's table, or None if it is only a header."""
        header = self._beside(path) or self.previous
        table = read_table(path, min(min_columns, len(header or "123")), self.encoding)
        if table.widths is None:
            return table
        titles = _titles(table)
        if self._is_header(table, path):
            self.previous = titles[: table.widths[0]]
            return None
        if header is None or _has_reserved(titles) or titles[: len(header)] == header:
            self.previous = None
            return table
        return replace(table, header=header)

    @staticmethod
    def _is_header(table: Table, path: Path) -> bool:
        return len(table) == 1 and (_has_reserved(table.cells(0)) or bool(_HEADER_FILE.fullmatch(stem_of(path))))

    def _beside(self, path: Path) -> list[str] | None:
        if path.parent not in self.by_folder:
            named = ((_HEADER_FILE.fullmatch(stem_of(each)), each) for each in path.parent.glob("*[hH]eader*"))
            self.by_folder[path.parent] = {
                (m["before"] or m["after"]): each for m, each in named if m and reader_for(each)
            }
        headers, stem = self.by_folder[path.parent], stem_of(path)
        if (file := headers.get(stem) or headers.get(_DATA_FILE.sub("", stem, count=1))) is None:
            return None
        table = read_table(file, 2, self.encoding)
        return table.cells(0)[: table.widths[0]] if table.widths is not None and len(table) == 1 else None

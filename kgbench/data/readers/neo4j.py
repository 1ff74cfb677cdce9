"""Neo4j's tables that are not yet a row for each edge: nodes among the edges, and whole nodes in a query's result."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from kgbench.data.nodes import Nodes, types_in
from kgbench.data.readers.table import Table, as_text, matching, relabelled
from kgbench.data.readers.titles import is_reserved
from kgbench.errors import InputError

_TEXT = r'"(?:[^"\\]|\\.)*"'
_MAP = rf'\{{(?:{_TEXT}|[^"{{}}]|\{{[^{{}}]*\}})*\}}'
_NODE = rf"\((?::[^{{}}()]*)?(?:{_MAP})?\)"  # (:Person {name: "Ann"})
_RELATIONSHIP = rf"\[:[^{{\]]+(?:{_MAP})?\]"  # [:KNOWS {since: 1999}]
_STEP = re.compile(rf"({_NODE})(?=(<?)-({_RELATIONSHIP})->?({_NODE}))", re.DOTALL)
_ANY_NODE = r"(?s)^(\((:[^{}()]+|(:[^{}()]+)?\{.*\})\)|\{.*:.*\})$"
_ANY_RELATIONSHIP = r"(?s)^(\[:.+\]|\{.*\})$"
_SAMPLED_ROWS = 20


def unfolded(table: Table) -> Table:
    """Any other table comes back as it is."""
    if not len(table) or table.roles:
        return table
    row = _header_row(table)
    titles, body = (
        (table.header, table) if table.header else (table.cells(row), table.keep(np.arange(len(table)) > row))
    )
    if _is_apoc(titles):
        rows = replace(body, header=[each.lower() if each[:1] == "_" else each for each in titles])
        return _nodes_apart(rows).called("APOC's CSV")
    if len(titles) <= len(body.columns) and _has_id_and_ends(titles) and _are_nodes(body, titles).any():
        return _nodes_apart(replace(body, header=titles))
    if not len(body) or not all(re.fullmatch(r"[\w.()]*", title) for title in titles):
        return table

    def columns_like(pattern: str) -> list[int]:
        cells = {index: body.columns[index][:_SAMPLED_ROWS] for index in range(len(titles))}
        return [
            i for i in cells if matching(cells[i], pattern).any() and matching(cells[i], f"^$|^null$|{pattern}").all()
        ]

    if paths := columns_like(r"(?s)^\(.*\)<?-\[:.*\]->?\(.*\)$"):
        return _edges(*_steps(body, paths[0]))
    if any(re.search(r"\w[.(]\w", title) for title in titles) and (texts := columns_like(f"(?s)^{_TEXT}$")):
        table, body = (_unquoted(each, texts) for each in (table, body))
    nodes = columns_like(_ANY_NODE)
    typed = [index for index, title in enumerate(titles) if is_reserved(title, "relation")]
    if len(nodes) < 2 or (not typed and len(body.used) > 3) or any(len(titles[index]) > 20 for index in nodes):
        return table
    between = [index for index in columns_like(_ANY_RELATIONSHIP) if index not in nodes or nodes[0] < index < nodes[-1]]
    relations = typed or between or [index for index in body.used if index not in nodes]
    if not relations or len(nodes) > 3:
        return table
    return _edges(body, [body.columns[index] for index in (nodes[0], relations[0], nodes[-1])])


def _unquoted(table: Table, places: list[int]) -> Table:
    """The Browser writes a string with Cypher's own quotes, inside those of CSV."""
    columns = list(table.columns)
    for index in places:
        columns[index] = relabelled(columns[index], lambda cell: _text(cell) if re.fullmatch(_TEXT, cell) else cell)
    return replace(table, columns=columns)


def _text(literal: str) -> str:
    return re.sub(r'\\(["\\])', r"\1", literal[1:-1]).strip()


def _header_row(table: Table) -> int:
    """The first, unless APOC's header lies below a title."""
    rows = range(min(len(table), _SAMPLED_ROWS))
    return next((row for row in rows if _is_apoc(table.cells(row))), 0)


def _is_apoc(titles: Sequence[str]) -> bool:
    return {"_id", "_start", "_end"}.issubset(title.lower().partition(":")[0] for title in titles)


def _has_id_and_ends(titles: Sequence[str]) -> bool:
    return all(_places(titles, role) for role in ("id", "head", "tail"))


def _places(titles: Sequence[str], *roles: str) -> list[int]:
    return [index for index, title in enumerate(titles) if any(is_reserved(title, role) for role in roles)]


def _are_nodes(rows: Table, titles: Sequence[str]) -> np.ndarray:
    """(rows,) bool: those with an id and nothing of an edge. One that only lacks its ends is a faulty edge."""
    of_edges = rows.filled[_places(titles, "head", "relation", "tail")].any(axis=0)
    return rows.filled[_places(titles, "id")[0]] & ~of_edges


def _nodes_apart(rows: Table) -> Table:
    """In APOC's order, nodes fill the columns before the head's, and edges the others."""
    titles = rows.header or []
    is_node, of_edges = _are_nodes(rows, titles), _places(titles, "head", "relation", "tail")
    start, ids = of_edges[0], _places(titles, "id")[0]
    properties = [index for index in range(start) if index != ids]
    is_in_order = ids < start and not (rows.filled[start:] & is_node).any()
    is_in_order = is_in_order and not (rows.filled[properties] & ~is_node).any()
    node_columns = range(start) if is_in_order else [i for i in range(len(titles)) if i not in of_edges]
    edge_columns = range(start if is_in_order else 0, len(titles))

    def part(wanted: np.ndarray, places: Sequence[int]) -> Table:
        kept = rows.keep(wanted)
        return replace(kept, columns=[kept.columns[i] for i in places], header=[titles[i] for i in places], widths=None)

    return replace(part(~is_node, edge_columns), node_table=replace(part(is_node, node_columns), notices=()))


def _steps(body: Table, index: int) -> tuple[Table, list[pa.ChunkedArray]]:
    """Each step of each path, the way that its arrow points."""
    rows, steps = [], []
    for row, path in enumerate(body.columns[index].to_pylist()):
        for left, is_backward, relationship, right in _STEP.findall(path):
            rows.append(row)
            steps.append((right, relationship, left) if is_backward else (left, relationship, right))
    columns = [pa.chunked_array([as_text(step[slot] for step in steps)]) for slot in range(3)]
    return replace(body, numbers=body.numbers[rows]), columns


def _edges(body: Table, columns: list[pa.ChunkedArray]) -> Table:
    """A node is labelled by its name, or by all its properties if another has that name."""
    cells = sorted({*columns[0].unique().to_pylist(), *columns[2].unique().to_pylist()} - {"", "null"})
    names = {cell: name for cell in cells if (name := _property(cell, "name") or _property(cell, "title"))}
    uses = Counter(names.values())
    labels = {cell: names[cell] if cell in names and uses[names[cell]] == 1 else cell for cell in cells}
    descriptions = {cell: text for cell in cells if (text := _property(cell, "description"))}
    types = {cell: found for cell in cells if (found := _types(cell))}

    def relation(cell: str) -> str:
        if found := re.match(r"\[:`?([^{\]`]+)", cell):
            return found[1].strip()
        if not cell.startswith("{"):
            return "" if cell == "null" else cell.strip('"')
        if not (name := _property(cell, "label") or _property(cell, "type")):
            raise InputError(f"{body.origin}: the relationships lack their type. In the query, return type(r) too.")
        return name

    heads, tails = (relabelled(column, lambda cell: labels.get(cell, "")) for column in columns[::2])
    roles = {"head": "first node", "relation": "relationship", "tail": "second node"}
    return Table(
        *(body.origin, [heads, relabelled(columns[1], relation), tails], body.numbers, body.unit, [*roles.values()]),
        notices=body.notices,
        format="a Cypher query's result",
        roles=roles,
        nodes=Nodes(names, types, descriptions).relabelled(labels.__getitem__),
    )


def _property(cell: str, key: str) -> str:
    """From Cypher's maps, from JSON, or from the Browser's maps, which have no quotes."""
    found = re.search(rf'[{{,]\s*"?{key}"?\s*:\s*(?:({_TEXT})|(.*?)(?=,\s*\w+:|\}}))', cell, re.DOTALL)
    if found is None:
        return ""
    return _text(found[1]) if found[1] else found[2].strip()


def _types(cell: str) -> tuple[str, ...]:
    found = re.match(r"\((:[^{)]+)", cell) or re.search(r'"labels"\s*:\s*(\[[^\]]*\])', cell)
    return types_in(found[1].strip()) if found else ()

"""Which columns of a node table hold the ids, the names, the types and the descriptions."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgbench.data.readers.header import SEARCHED_ROWS
from kgbench.data.readers.sides import paired_ends
from kgbench.data.readers.table import Table, among, as_numpy, matching, sample_of
from kgbench.data.readers.titles import is_reserved, plain
from kgbench.data.readers.values import DATE, FALSE, TRUE, holds_mostly, is_number

# Each from the surest on. In a node table, `label` is as often the node's kind as its name.
_NAME_TITLES = (
    re.compile("((display|full|preferred|pref|entity|node) ?)?name"),
    re.compile(r"title|caption|pref(erred)? ?label|\w+ name"),
    re.compile("((node|entity|rdfs) )?label"),
    re.compile(r"(\w+ )?symbol|code"),
)
_TYPE_TITLES = (
    re.compile("((node|entity) ?)?(kinds?|types?|category|categories|class|labels)( name)?|label v"),
    re.compile(r"\w+ (kind|type|category|class|labels)( name)?"),
)
_TEXT_TITLES = (
    re.compile(r"((node|entity|short|long) )?(description|desc|descr|definition)"),
    re.compile(r"text|abstract|summary|comment|annotation|gloss|overview|bio|about|\w+ description"),
)
_ID_TITLE = re.compile(r"(\w+ )*(id|identifier)( \w+)?")
_NO_NAME_TITLE = re.compile(
    r"(\w+ )*(id|identifier)( \w+)?|(\w+ )*(colou?r|shape|style|fill|icon|image|url|uri|iri|link|xrefs?"
    r"|source|provided by|gender|sex|status|group|community|cluster|date|time|timeset|pos|position)"
)
_DISTINCT_NAMES = 2 / 3  # the share of different cells that a column needs, where its title does not call them names
_ROWS_PER_KIND = 4  # ids to each text, from which a column holds kinds, not names
_ENOUGH_ROWS = 8
_PROSE_WORDS = 7  # in a typical cell, from which a column holds descriptions
_NAME_AND_DEFINITION = r"^[^,]{1,80}, \S"


class NodeColumns(NamedTuple):
    """A row takes its name, and its description, from the first of those columns that it fills."""

    names: list[int]
    types: list[int]
    descriptions: list[int]
    defined_name: int | None = None  # cells such as "stool, a seat without a back"


def below_titles(table: Table, labels: pa.Array) -> tuple[list[str], Table]:
    """The columns' titles, empty without a header, and the rows below them."""
    titles = table.header or []
    for row in range(0 if titles else min(len(table), SEARCHED_ROWS)):
        cells = table.cells(row)
        words = [plain(cell) for cell in cells]
        patterns = (*_NAME_TITLES, *_TYPE_TITLES, *_TEXT_TITLES)
        describes = any(pattern.fullmatch(word) for pattern in patterns for word in words)
        has_id = any(map(_ID_TITLE.fullmatch, words))
        is_about_the_graph = among(labels, cells).any()
        is_header = (describes and has_id) if is_about_the_graph else (describes or has_id)
        if is_header and (sum(map(bool, cells)) > 1 or len(table.used) == 1):
            titles, table = cells, table.keep(np.arange(len(table)) > row)
        if titles or is_about_the_graph:
            break
    return [*titles, *[""] * (len(table.columns) - len(titles))], table


def are_node_titles(titles: Sequence[str]) -> bool:
    """Whether a table with this header, which has no known words for head and tail, plainly lists nodes."""
    words = dict(enumerate(map(plain, titles)))
    if any(word in ("relation", "predicate", "relationship") for word in words.values()):
        return False
    describes = _titled(
        list(words), words, (*_NAME_TITLES[:1], *_NAME_TITLES[2:3], *_TYPE_TITLES[:1], *_TEXT_TITLES[:1])
    )
    has_ends = paired_ends(titles, range(len(titles))) is not None
    has_id = not {"id", "node id", "entity id"}.isdisjoint(words.values())
    return any(is_reserved(title, "id") for title in titles) or (has_id and bool(describes) and not has_ends)


def space_columns(titles: Sequence[str]) -> list[int]:
    """Those that may say, for each row, which id space it is in."""
    words = dict(enumerate(map(plain, titles)))
    return _titled(list(words), words, (*_TYPE_TITLES, _NAME_TITLES[2]))


def id_column(titles: Sequence[str], matches: dict[int, int]) -> int:
    """`matches` counts the graph's labels in each column. Any column of numbers has some, so the title comes first."""
    likely = [index for index, count in matches.items() if 2 * count >= max(matches.values())]
    reserved = [index for index, count in matches.items() if count and is_reserved(titles[index], "id")]
    titled = [index for index in likely if _ID_TITLE.fullmatch(plain(titles[index]))]
    return max(reserved or titled or likely, key=matches.__getitem__)


def node_columns(table: Table, titles: Sequence[str], ids: int, names_only: bool = False) -> NodeColumns:
    others = [index for index in table.used if index != ids and not is_reserved(titles[index], "ignored")]
    words = {index: plain(titles[index]) for index in others}
    reserved = [index for index in others if is_reserved(titles[index], "types")]
    kinds = [index for index in others if index in reserved or _titled([index], words, _TYPE_TITLES)]
    repeating = [index for index in others if _repeats(table, index)]
    distinct = [index for index in others if index not in kinds and index not in repeating]
    names = _titled(others, words, _NAME_TITLES[:1])
    names += _titled([index for index in distinct if index not in names], words, _NAME_TITLES[1:])
    if names_only:
        return NodeColumns(names[:1] or _untitled_name(table, distinct, others), [], [])

    texts = [index for index in others if not is_number(sample_of(table.columns[index])).all()]
    untitled = [index for index in texts if not titles[index]]
    labelling = [index for index in repeating if index in texts and _NAME_TITLES[2].fullmatch(words[index])]
    titled = _titled(kinds, words, _TYPE_TITLES[:1]) or labelling or _titled(texts, words, _TYPE_TITLES[1:])
    types = reserved or titled[:1]
    types = types or [index for index in untitled if index in repeating and not _is_prose(table.columns[index])][:1]
    descriptions = _titled(texts, words, _TEXT_TITLES)
    if len(others) == 1 and not types and _defines_names(table.columns[others[0]]):
        return NodeColumns([], [], [], others[0])
    descriptions = descriptions or [index for index in untitled if _is_prose(table.columns[index])][:1]
    ids_are_names = _titled([ids], {ids: plain(titles[ids])}, _NAME_TITLES)
    is_left_empty = any(_NAME_TITLES[0].fullmatch(plain(title)) for title in titles)
    if not (names or ids_are_names or is_left_empty):
        spare = [index for index in distinct if index in texts and index not in descriptions]
        able = [index for index in spare if _may_be_names(words[index], table.columns[index])]
        names = _untitled_name(table, able, others)
    return NodeColumns(names, types, descriptions)


def _titled(columns: list[int], words: dict[int, str], patterns: Sequence[re.Pattern[str]]) -> list[int]:
    return list(dict.fromkeys(index for pattern in patterns for index in columns if pattern.fullmatch(words[index])))


def _untitled_name(table: Table, distinct: list[int], others: list[int]) -> list[int]:
    """The column beside the id, or else the only one of text."""
    if distinct and distinct[0] == others[0]:
        return distinct[:1]
    texts = [index for index in distinct if not is_number(table.columns[index]).all()]
    return texts if len(texts) == 1 else []


def _may_be_names(title: str, column: pa.ChunkedArray) -> bool:
    """Not if it holds flags or dates, or if it has a title and that or its repeats show another attribute."""
    cells = sample_of(column)
    if _NO_NAME_TITLE.fullmatch(title) or holds_mostly(cells, f"{TRUE} {FALSE}".split()):
        return False
    if matching(cells, DATE).all():
        return False
    return not title or pc.count_distinct(cells).as_py() >= _DISTINCT_NAMES * len(cells)


def _repeats(table: Table, index: int) -> bool:
    cells = sample_of(table.columns[index])
    return len(cells) >= max(_ENOUGH_ROWS, _ROWS_PER_KIND * pc.count_distinct(cells).as_py())


def _is_prose(column: pa.ChunkedArray) -> bool:
    return bool(np.median(as_numpy(pc.count_substring(sample_of(column), " "))) + 1 >= _PROSE_WORDS)


def _defines_names(column: pa.ChunkedArray) -> bool:
    """Whether nearly every cell is a few words, a comma and then prose, as WordNet's glosses are published."""
    cells = sample_of(column)
    if matching(cells, _NAME_AND_DEFINITION).mean() < 0.95 or not _is_prose(cells):
        return False
    return bool(matching(cells, r"^(\S+ ){0,3}[^, ]+, ").mean() >= 0.9)

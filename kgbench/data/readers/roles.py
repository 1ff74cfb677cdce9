"""What the columns of an edge table mean: the one reading that the rows bear out, or a question."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgbench.data.readers.columns import TRIPLE, Choice, Roles, columns_setting, labelling
from kgbench.data.readers.delimited import EDGE_LIST
from kgbench.data.readers.marks import SPLIT_OF
from kgbench.data.readers.sides import companions
from kgbench.data.readers.table import Table, among, as_numpy, matching, quoted, sample_of
from kgbench.data.readers.titles import is_reserved, plain
from kgbench.data.readers.values import DATE, DIRECTIONS, holds_mostly, is_binary, is_number, numbers_in
from kgbench.errors import InputError

_NO_ENTITY = re.compile(
    r".*\b(index|unnamed|date|time|year|notes?|comments?|description|text|sentence|evidence|ref|references?|url|pmid"
    r"|split|type|kind|label|weight|score|count)s?\b.*|(source|target) .*|((edge|row) )?id"
)
_FEW_SOURCES = 20
_NO_RELATION = re.compile(
    r".*\b(id|ids|uuid|suid|index|unnamed|dates?|time|timestamp|timeset|year|notes?|comments?|description|text|sentences?"
    r"|evidence|refs?|references?|url|pmids?|publications?|split|weight|score|colou?r|style|shape|width|graphics|arrows?"
    r"|sources?|provenance|provided|database|dataset|license|keywords|path|created|updated|attribute|selected)\b.*"
)
_LABELLING = ("label", "kind")
_FEW_ROWS = 20
_STRAY_ROWS = 0.1  # the share of a file of pairs that may have a third cell, which is then reported
_WEIGHTED_PAIRS: dict[str, str | int] = {"head": 1, "relation": "none", "tail": 2, "confidence": 3}
_RELATIONS_PER_END = 10  # from which a second column holds entities


def choose_reading(readings: list[Roles], titles: Sequence[str], body: Table, choice: Choice, has_name: bool) -> Roles:
    """It lacks the relation where the file holds pairs. `has_name` says that data.relation is given."""
    if "relation" in choice.lacking:
        readings = [_as_pairs(roles) for roles in readings]
    elif "relation" not in choice:
        readings = [roles for roles in readings if _names_relations(roles, titles, body)] or [
            each for roles in readings for each in _with_untitled_relation(_as_pairs(roles), titles, body, has_name)
        ]
    readings = [roles for place, roles in enumerate(readings) if roles not in readings[:place]]
    for role in TRIPLE:
        if len(readings) == 1 and role in readings[0] and role not in choice:
            readings = [*readings, *(readings[0] | {role: rival} for rival in _rivals(role, readings[0], titles, body))]
    if len(readings) == 1 and "head" not in choice:
        readings += _instead_of_a_span(readings[0], titles, body)
    if len(readings) > 1:
        role = next(role for role in TRIPLE if readings[0].get(role) != readings[1].get(role))
        shown = readings if len(readings) <= 3 else [*readings[:2], readings[-1]]
        commands = (columns_setting([titles[index] for index in labelling(roles).values()]) for roles in shown)
        second = repr(titles[readings[1][role]]) if role in readings[1] else "the same for all rows"
        raise InputError(
            f"{body.origin}: the {role} could be the column {titles[readings[0][role]]!r} or {second}. "
            f"Add {' or '.join(commands)}."
        )
    return readings[0]


def _as_pairs(roles: Roles) -> Roles:
    return {role: index for role, index in roles.items() if role != "relation"}


def _names_relations(roles: Roles, titles: Sequence[str], body: Table) -> bool:
    """Gephi's `Type` says whether an edge is directed, or is left empty."""
    if "relation" not in roles or roles["relation"] >= len(body.columns):
        return "relation" in roles
    is_left_empty = titles[roles["relation"]].casefold() == "type" and roles["relation"] not in body.used
    return not (is_left_empty or holds_mostly(body.columns[roles["relation"]], DIRECTIONS))


def _with_untitled_relation(pairs: Roles, titles: Sequence[str], body: Table, has_name: bool) -> list[Roles]:
    """No word names the relation. It is under Gephi's `Label` or `Kind`, or between the ends, or there is only one."""
    about_ends = {*companions(titles, pairs["head"]), *companions(titles, pairs["tail"])}
    spare = [index for index in body.used if index < len(titles) and index not in {*pairs.values(), *about_ends}]
    between = [index for index in spare if pairs["head"] < index < pairs["tail"]]
    able = [index for index in spare if _may_be_relation(titles[index], body.columns[index], index in between)]
    whole = [index for index in able if body.filled[index].all()]
    if sure := [index for index in whole if plain(titles[index]) in _LABELLING or between == [index]]:
        return [pairs | {"relation": index} for index in sure]
    doubtful = [
        index
        for index in able
        if pc.count_distinct(body.columns[index]).as_py() > 1
        and body.filled[index].mean() > (0.5 if plain(titles[index]) in _LABELLING else 0.9)
    ]
    return [*(pairs | {"relation": index} for index in ([] if has_name else doubtful)), pairs]


def _may_be_relation(title: str, column: pa.ChunkedArray, is_between: bool) -> bool:
    """Whether it holds a few words again and again, which are neither directions, splits, dates nor truth values."""
    cells = sample_of(column)
    if _NO_RELATION.fullmatch(plain(title)) or is_reserved(title, "ignored") or matching(cells, DATE).all():
        return False
    if holds_mostly(cells, [*DIRECTIONS, *SPLIT_OF]):
        return False
    if not np.isnan(values := numbers_in(cells)).any() and not (is_between and (values % 1 == 0).all()):
        return False
    return len(cells) < _FEW_ROWS or 2 * pc.count_distinct(cells).as_py() <= len(cells)


def _instead_of_a_span(roles: Roles, titles: Sequence[str], body: Table) -> list[Roles]:
    """`from` and `to`, or `start` and `end`, may be dates or positions beside two columns of entities."""
    if plain(titles[roles["head"]]) not in ("from", "start") or is_reserved(titles[roles["head"]], "head"):
        return []
    if roles["head"] not in body.used or not matching(sample_of(body.columns[roles["head"]]), r"^\d[\d/.: T-]*$").all():
        return []
    about_ends = {*companions(titles, roles["head"]), *companions(titles, roles["tail"])}
    texts = [
        index
        for index in _spare_entities(roles, titles, body)
        if index not in about_ends and not is_number(sample_of(body.columns[index])).all()
    ]
    return [roles | {"head": texts[0], "tail": texts[-1]}] if len(texts) > 1 else []


def _spare_entities(roles: Roles, titles: Sequence[str], body: Table) -> list[int]:
    return [
        index
        for index in body.used
        if index < len(titles) and index not in roles.values() and body.filled[index].all()
        if titles[index] and not _NO_ENTITY.fullmatch(plain(titles[index]))
    ]


def _labelling(titles: Sequence[str], body: Table) -> list[int]:
    named = [index for index in body.used if index < len(titles) and plain(titles[index]) in _LABELLING]
    return [index for index in named if not _holds_truth(body, index)]


def _holds_truth(body: Table, index: int) -> bool:
    return is_binary(numbers_in(body.columns[index])[body.filled[index]])


def _rivals(role: str, roles: Roles, titles: Sequence[str], body: Table) -> list[int]:
    """Other columns for a role, if `source` looks like provenance, `target` like a truth, or `type` never varies."""
    if role == "relation":
        is_constant = (
            titles[roles[role]].casefold() == "type" and pc.count_distinct(body.columns[roles[role]]).as_py() == 1
        )
        return _labelling(titles, body) if is_constant else []
    if plain(titles[roles[role]]) not in ("source", "target") or not (spare := _spare_entities(roles, titles, body)):
        return []
    column, other = body.columns[roles[role]], body.columns[roles["tail" if role == "head" else "head"]]
    if role == "tail":
        return spare if _holds_truth(body, roles[role]) else []
    if among(column, other).any():  # its cells are entities of the graph
        return []
    sources, comes_last = pc.count_distinct(column).as_py(), roles["head"] > roles["tail"]

    def may_be_head(index: int) -> bool:
        if comes_last and index < roles["tail"]:
            return True
        cells = body.columns[index]
        if plain(titles[index]).endswith(" id") or not np.isnan(numbers_in(cells)).all():
            return False
        is_richer = sources <= _FEW_SOURCES and pc.count_distinct(cells).as_py() > 2 * sources
        return bool(is_richer or (index < roles["tail"] and among(cells, other).mean() > 0.5))

    return list(filter(may_be_head, spare))


def positional_roles(body: Table) -> Roles:
    """The first three columns in use, and a fourth if it is mostly numbers other than -1. Two columns are pairs."""
    used = body.used
    if _holds_pairs(body):
        return {"head": used[0], "tail": used[1]}
    roles = {role: used[0] + offset for offset, role in enumerate(TRIPLE)}
    fourth = used[0] + 3
    if fourth not in used:
        if fourth - 1 in used and matching(body.columns[fourth - 1], r"^(0?[.,][0-9]+|1[.,]0+)$").all():
            raise body.error(
                0,
                "a column seems to be missing: the tails all look like confidences. "
                f"For pairs with a confidence, add {columns_setting(_WEIGHTED_PAIRS)}; for pairs alone, "
                '"data.columns=[1,2]"; if they are tails, "data.columns=[1,2,3]".',
            )
        return _with_relation_last(body, roles) or roles
    column = body.columns[fourth]
    if 2 * is_number(column).sum() >= body.filled[fourth].sum():
        if not (matching(column, "^[-−–]1").any() and is_binary(numbers_in(column))):
            roles["confidence"] = fourth
        if fourth + 1 in used and matching(column, "^[01]$").all():
            for row in np.flatnonzero(matching(body.columns[fourth + 1], "^[0-9]+$"))[:1]:
                raise body.error(
                    row,
                    f"{quoted(body.cells(row)[fourth : fourth + 2])} may be one confidence with a decimal comma. "
                    "Write it with a point or in quotes, or confirm the columns with data.columns=[1,2,3,4].",
                )
    elif _counts_up(body.columns[used[0]]):
        raise body.error(0, "the first column may number the rows. Add a header, or set data.columns=[2,3,4].")
    else:
        _check_not_shifted(body, roles)
    return _with_relation_last(body, roles) or roles


def _check_not_shifted(body: Table, roles: Roles) -> None:
    """A namespace or a type may stand before the head, as in HGNC,EGFR,is a,FPLX,ERBB."""
    sizes = {index: len(sample_of(body.columns[index]).unique()) for index in body.used}
    first, second, third = (sizes.get(roles[role], 0) for role in TRIPLE)
    if second < max(_FEW_ROWS, _RELATIONS_PER_END * max(first, third)):
        return
    tail = max((index for index in sizes if index > roles["tail"]), key=sizes.__getitem__)
    shifted, plain_triple = [roles["relation"], roles["tail"], tail], list(labelling(roles).values())
    settings = [columns_setting([index + 1 for index in each]) for each in (shifted, plain_triple)]
    raise body.error(
        0,
        f"the second column looks like the heads. If it is, add {settings[0]}; if it is the relation, {settings[1]}.",
    )


def _with_relation_last(body: Table, roles: Roles) -> Roles | None:
    """Some benchmarks are head, tail and relation, and an edge list may be head, tail and a number."""
    if len(body) < _FEW_ROWS or roles["tail"] not in body.used:
        return None
    first, second, third = (body.columns[roles[role]] for role in TRIPLE)
    firsts, seconds, thirds = (sample_of(column).unique() for column in (first, second, third))
    if len(seconds) <= _FEW_ROWS // 2:
        return None
    is_varied, is_linked = len(seconds) > 2 * len(thirds), among(seconds, first).mean() >= 0.5
    is_like_first = len(seconds) >= 0.6 * len(firsts)
    if is_number(thirds).all():
        is_doubtful = sum([is_varied, is_linked, is_like_first]) > 1
    elif among(thirds, first).mean() >= 0.5:
        return None
    elif is_varied and is_linked:
        return roles | {"relation": roles["tail"], "tail": roles["relation"]}
    else:
        is_doubtful = len(body.used) == len(TRIPLE) and len(seconds) > max(5 * len(thirds), len(firsts) / 2)
    if is_doubtful:
        raise body.error(
            0,
            'the second column looks like the tails. If the third is the relation, add "data.columns=[1,3,2]"; '
            'if it is a weight, "data.columns=[1,2]"; if it is the tail, "data.columns=[1,2,3]".',
        )
    return None


def _counts_up(column: pa.ChunkedArray) -> bool:
    is_whole = len(column) > 2 and matching(column, "^[0-9]{1,9}$").all()
    return bool(is_whole and (np.diff(as_numpy(column.cast(pa.int64()))) == 1).all())


def _holds_pairs(body: Table) -> bool:
    """Two columns do. So does an edge list, whose further cells are weights, or networkx's attributes in braces."""
    first, *others = body.used
    if others[:1] != [first + 1]:
        return False
    if body.filled[first + 2 :].any(axis=0).mean() < _STRAY_ROWS:
        return True
    third = sample_of(body.columns[others[1]])
    return bool(matching(third, r"^\{(\}$|'\w+':$)").all() or (body.format == EDGE_LIST and is_number(third).all()))

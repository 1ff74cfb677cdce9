"""Decisions from a file: another run's log, or a table that was downloaded and perhaps filled in."""

from pathlib import Path

from kgbench.data.cells import unguarded
from kgbench.data.readers.formats import read_table
from kgbench.errors import InputError
from kgbench.inference.decisions import ACCEPTED, FACT, REJECTED, SUGGESTION, Decision, DecisionLog, Triple
from kgbench.inference.labels import SLOT_NAMES
from kgbench.inference.review import Review

_WORDS = {
    **dict.fromkeys((ACCEPTED, "accept", "yes", "y", "true", "1"), ACCEPTED),
    **dict.fromkeys((REJECTED, "reject", "no", "n", "false", "0"), REJECTED),
}


def with_decisions_of(path: Path, review: Review) -> list[Decision]:
    """The run's own, and the file's, which outrank them."""
    given = read_decisions(path, review)
    overruled = {each.triple for each in review.on([decision.triple for decision in given]) if each}
    return [decision for decision in review.decisions() if decision.triple not in overruled] + given


def read_decisions(path: Path, review: Review) -> list[Decision]:
    """A table needs the columns head, relation, tail and decision. A row without a decision is skipped."""
    if path.suffix == ".jsonl" and path.exists():
        return list(DecisionLog(path).standing().values())
    table = read_table(path)
    rows = list(zip(*(column.to_pylist() for column in table.columns), strict=True))
    if table.widths is not None:  # a text file, where a formula stands behind an apostrophe
        rows = [tuple(map(unguarded, row)) for row in rows]
    titles = [title.casefold() for title in table.header or (rows[0] if rows else ())]
    if not {*SLOT_NAMES, "decision"} <= {*titles}:
        raise InputError(f"{path} needs the columns head, relation, tail and decision, as the review page writes them.")
    found: dict[Triple, Decision] = {}
    for number in range(0 if table.header else 1, len(rows)):
        cells = dict(zip(titles, rows[number], strict=False))
        try:
            if cells["decision"]:
                decision = _decision(cells, review)
                key = decision.triple
                key = min(key, key[::-1]) if review.is_undirected(key) else key
                if found.setdefault(key, decision).decision != decision.decision:
                    raise InputError("an earlier row decides this the other way. Keep one of them.")
        except InputError as error:
            raise table.error(number, str(error)) from None
    return list(found.values())


def _decision(cells: dict[str, str], review: Review) -> Decision:
    if (word := cells["decision"].casefold()) not in _WORDS:
        raise InputError(f"the decision {cells['decision']!r} is unclear. Write accepted or rejected.")
    triple, kind = review.as_stored((cells["head"], cells["relation"], cells["tail"])), cells.get("kind")
    if kind not in (FACT, SUGGESTION):
        kind = FACT if review.holds([triple])[0] else SUGGESTION
    reasons = list(filter(None, cells.get("reasons", "").split(" | ")))
    return Decision(*triple, _WORDS[word], kind, cells.get("time", ""), _probability(cells), reasons)


def _probability(cells: dict[str, str]) -> float | None:
    try:
        value = float(cells.get("probability", "").replace(",", "."))
    except ValueError:
        return None
    return value if 0 <= value <= 1 else None

"""How a value is spelled as a label, in every format that is read or written."""

import re

PADDING = " \t\r\n\v\f\xa0\u2007\u2009\u200b\u202f\u3000\ufeff\0\x1a"  # blanks, a stray BOM, old exports' end marks
MIDNIGHT = r"^(\d{4}-\d\d-\d\d) 00:00:00$"  # how programs that lack a type for dates write one
# What a spreadsheet would run as a formula, unless the cell is a plain number; also behind apostrophes, so that
# adding one can be undone.
_FORMULA = r"(?![+-]?[0-9]+(?:\.[0-9]+)?\Z)(?='*\s*[=+\-@])"
NEEDS_GUARD, GUARD = re.compile(f"^{_FORMULA}"), re.compile(f"^'{_FORMULA}")


def cell_text(value: object) -> str:
    """Spreadsheets hold every number as a float, and the label 12 must not become 12.0."""
    if value is None:
        return ""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def unguarded(cell: str) -> str:
    """A label of a CSV file that kgbench wrote, without the apostrophe that keeps it from running as a formula."""
    return GUARD.sub("", cell)

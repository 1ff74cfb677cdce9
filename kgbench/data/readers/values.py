"""Numbers, truth values and other fixed words, from columns of text."""

from collections.abc import Collection

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgbench.data.readers.table import among, as_numpy, as_text, matching

NUMBER = r"^[-+−–]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][-+]?[0-9]+)?[ \x{a0}\x{202f}]?%?$"
DATE = r"^\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}"
# The second lines have what spreadsheets write in other languages.
TRUE = "true t yes y positive pos correct right valid real supports supported "
TRUE += "wahr ja vrai oui verdadero verdadeiro vero waar истина"
FALSE = "false f no n negative neg incorrect wrong invalid fake refutes refuted "
FALSE += "falsch nein faux non falso onwaar ложь"
_SAMPLED_ROWS = 5000
DIRECTIONS = {"directed": False, "undirected": True, "mutual": True}  # Gephi's words -> whether it holds both ways


def numbers_in(column: pa.ChunkedArray) -> np.ndarray:
    """(rows,) float64, with 1 and 0 for words such as TRUE and no, and NaN for any other cell."""
    is_number = pc.match_substring_regex(column, NUMBER)
    written, values = column.filter(is_number), np.full(len(column), np.nan)
    digits = pc.replace_substring(pc.utf8_rtrim(written, "% \xa0\u202f"), ",", ".")
    if not as_numpy(pc.string_is_ascii(digits)).all():
        digits = pc.replace_substring_regex(digits, "[−–]", "-")
    scales = np.where(as_numpy(pc.ends_with(written, "%")), 100, 1)
    values[as_numpy(is_number)] = as_numpy(digits.cast(pa.float64())) / scales
    if len(written) < len(column):
        words = pc.utf8_lower(column)
        values[among(words, TRUE.split())], values[among(words, FALSE.split())] = 1, 0
        if (is_plus := among(column, ["+"])).any():  # without it, a dash is an empty cell
            values[is_plus], values[among(column, ["-", "−"])] = 1, 0
    return values


def is_number(column: pa.ChunkedArray) -> np.ndarray:
    return matching(column, NUMBER)


def is_binary(values: np.ndarray) -> bool:
    """Whether they are all truth values: 1 for true, and 0 or -1 for false."""
    return bool(np.isin(values, (-1, 0, 1)).all())


def places_among(column: pa.ChunkedArray, words: Collection[str]) -> np.ndarray:
    """(rows,) each cell's place among the words, in any letter case, or -1."""
    lowered = pc.utf8_lower(column)
    places, found = np.full(len(column), -1), pc.index_in(lowered, as_text(words))
    places[as_numpy(pc.is_valid(found))] = as_numpy(found.drop_null())
    return places


def holds_mostly(column: pa.ChunkedArray, words: Collection[str]) -> bool:
    """Whether these words fill most of the cells that are not empty, judged by the first few thousand."""
    places = places_among(column[:_SAMPLED_ROWS], ["", *words])
    return bool((places > 0).sum() > (places < 0).sum())

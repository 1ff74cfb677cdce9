"""Finding entities by name as the user types."""

import re
from collections.abc import Iterator
from itertools import islice
from unicodedata import normalize

import numpy as np
from rapidfuzz import fuzz, process

_ACCENTS, _GAPS = re.compile("[\u0300-\u036f]"), re.compile(r"[\s_\x00]+")
_WORD_START = rb"(?<![a-z0-9\x80-\xff])"
_LOOKED_AT = 3000  # lines that hold the text; where more do, the busiest entities' are enough
_SPELL_CHECKED = 100_000


def folded(text: str) -> str:
    bare = text.lower() if text.isascii() else _ACCENTS.sub("", normalize("NFKD", text.casefold()))
    return _GAPS.sub(" ", bare).strip()


class Search:
    """All names and labels are lines of one text, the busiest entity first, so a scan can stop at its first hits.

    Exact matches come first, then those at the start, at a word's start, and anywhere; failing all, near spellings.
    """

    def __init__(self, labels: list[str], names: list[str], degrees: np.ndarray) -> None:
        order = np.argsort(-degrees, kind="stable").tolist()
        named = [entity for entity in order if names[entity] != labels[entity]]
        lines = [folded(names[entity]) for entity in order] + [folded(labels[entity]) for entity in named]
        self.entities, self.busiest = order + named, lines[: min(_SPELL_CHECKED, len(order))]
        self.text = "\n".join(["", *lines, ""]).encode()
        self.breaks = np.flatnonzero(np.frombuffer(self.text, np.uint8) == ord("\n"))

    def find(self, typed: str, top: int) -> list[int]:
        """Entities' ids, the best first."""
        if not (wanted := folded(typed).encode()):
            return []
        words = wanted.split()
        lines = list(islice(self._lines_with(max(words, key=len)), _LOOKED_AT))
        if len(lines) == _LOOKED_AT:  # a better match may lie further on
            for needle in (b"\n%b\n" % wanted, b"\n" + wanted, *[wanted] * (len(words) > 1)):
                lines += islice(self._lines_with(needle), top)
        at_word, ranked = re.compile(_WORD_START + re.escape(wanted)), []
        for line in set(lines):
            text = self.text[self.breaks[line] + 1 : self.breaks[line + 1]]
            if all(word in text for word in words):
                ranked.append((text != wanted, not text.startswith(wanted), not at_word.search(text), line))
        best = [line for *_, line in sorted(ranked)] or self._spelled_alike(wanted.decode(), top)
        return list(dict.fromkeys(self.entities[line] for line in best))[:top]

    def _lines_with(self, needle: bytes) -> Iterator[int]:
        start = 0
        while (found := self.text.find(needle, start)) >= 0:
            line = int(self.breaks.searchsorted(found, "right")) - 1
            yield line
            start = int(self.breaks[line + 1])

    def _spelled_alike(self, wanted: str, top: int) -> list[int]:
        return [
            line for *_, line in process.extract(wanted, self.busiest, scorer=fuzz.ratio, limit=top, score_cutoff=70)
        ]

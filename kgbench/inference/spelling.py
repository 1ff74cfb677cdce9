"""Labels and names that differ only in how they are spelled."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import OSA

from kgbench.graph.csr import expand_spans, run_starts

_ACCENTS = re.compile("[\u0300-\u036f]")
_SEPARATORS = re.compile(r"""[\s_\-\u2010-\u2015.,;:'"\u2018-\u201d()]+""")
_CODE = re.compile(r"\d[_-]?[a-z]|[a-z][_-]?\d|^[\W\d_]*$")  # as in /m/0b_x, IL-1 or -1.5, where every mark counts
_NUMBER = re.compile(r"\d+")
_COMMONEST = 4  # more entities than this with one name are namesakes
_SHORTEST_WORD = 6  # in a shorter one, one letter often makes another word
_WINDOW = 3


def words_in(text: str) -> list[str]:
    """Without letter case, accents, spacing or punctuation. A code is one word, and loses only its case."""
    folded = text.casefold().strip()
    if not folded.isascii():
        folded = unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", folded)))
    if " " not in folded and _CODE.search(folded):
        return [folded]
    return _SEPARATORS.sub(" ", folded).split() or [folded]


class Spellings:
    def __init__(self, texts: Sequence[str]) -> None:
        self.texts, self.words = texts, [words_in(text) for text in texts]
        self.keys = ["".join(words) + "".join(f"/{number}" for number in _numbers(words)) for words in self.words]

    def equal_pairs(self) -> np.ndarray:
        """(pairs, 2) places of texts that are the same, apart from what `words_in` drops."""
        numbers: dict[str, int] = {}
        groups = np.array([numbers.setdefault(key, len(numbers)) for key in self.keys])
        sizes = np.bincount(groups)[groups]
        is_telling = np.array([len(key) > 2 or not key.isascii() for key in self.keys])  # Mm is not mm
        members = np.flatnonzero((sizes > 1) & (sizes <= _COMMONEST) & is_telling)
        members = members[np.argsort(groups[members], kind="stable")]
        starts = np.flatnonzero(is_first := run_starts(groups[members]))
        later, earlier = expand_spans(starts[is_first.cumsum() - 1], np.arange(len(members)))
        return np.column_stack([members[earlier], members[later]])

    def slips(self) -> np.ndarray:
        """(pairs, 2) places of texts that one slip of the keyboard sets apart, as far as sorting brings them together.

        A slip leaves one half of a text whole, so the two are close when sorted from the front or from the back.
        """
        texts = enumerate(zip(self.texts, self.words, strict=True))
        places = np.array([place for place, (text, words) in texts if _has_long_word(text, words)], np.int64)
        keys, found = np.array([self.keys[place] for place in places], object), set[tuple[int, int]]()
        for order in (np.argsort(keys), np.argsort(np.array([key[::-1] for key in keys], object))):
            for gap in range(1, min(_WINDOW + 1, len(order))):
                first, second = order[:-gap], order[gap:]
                is_near = process.cpdist(keys[first], keys[second], scorer=OSA.distance, score_cutoff=1) == 1
                found.update(map(tuple, np.sort([places[first[is_near]], places[second[is_near]]], 0).T.tolist()))
        return np.array(sorted(pair for pair in found if self._is_slip(*pair)), np.int64).reshape(-1, 2)

    def _is_slip(self, first: int, second: int) -> bool:
        """Inside a long word, into a form that no other text has. An end makes words: Gambia and Zambia, Julian(a)."""
        if len(self.words[first]) != len(self.words[second]):
            return False
        one, other = next(
            pair for pair in zip(self.words[first], self.words[second], strict=True) if pair[0] != pair[1]
        )
        is_inside = one[0] == other[0] and one[-1] == other[-1] and _may_slip(max(one, other, key=len))
        return is_inside and (one + other).isalpha() and min(self._uses[one], self._uses[other]) == 1

    @cached_property
    def _uses(self) -> Counter[str]:
        return Counter(word for words in self.words for word in set(words))


def _numbers(words: list[str]) -> list[str]:
    """So that "1 2" is not "12"."""
    return _NUMBER.findall(" ".join(words)) if len(words) > 1 else []


def _has_long_word(text: str, words: list[str]) -> bool:
    """In lower-case letters: neither a symbol such as HNRNPL, nor in a script where a character is a word."""
    return text != text.upper() and any(map(_may_slip, words))


def _may_slip(word: str) -> bool:
    return len(word) >= _SHORTEST_WORD and word.isalpha()

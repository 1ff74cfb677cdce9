"""Types and words as further nodes of the graph, so that rules pass through them as through entities."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from kgbench.graph.csr import sorted_distinct
from kgbench.graph.triples import HEAD, RELATION, TAIL, EntityInfo

# The relations from an entity to its attributes, numbered after the graph's own.
KINDS = ("type", "name", "name ending", "name word", "name stem", "opening word", "description word")
TYPE, NAME, NAME_ENDING, NAME_WORD, NAME_STEM, OPENING_WORD, DESCRIPTION_WORD = range(len(KINDS))
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"  # scripts without spaces: each character is a word
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")
_STEM, _OPENING, _PHRASE, _READ_WORDS = 4, 2, 3, 48
_COMMON = 0.04  # of the descriptions. A word in more of them says nothing, in whatever language


class Attributes(NamedTuple):
    edges: np.ndarray  # (rows, 3): entity, kind, place in `labels`
    labels: list[str]

    def as_triples(self, num_entities: int, num_relations: int) -> np.ndarray:
        return self.edges + np.array([0, num_relations, num_entities])

    def tf_idf(self, num_entities: int) -> sparse.csr_array | None:
        """(entities, labels) rows of unit length, over all that is not a type. None without any."""
        words = self.edges[self.edges[:, RELATION] != TYPE]
        if not len(words):
            return None
        entities, labels = np.divmod(
            sorted_distinct(words[:, HEAD] * len(self.labels) + words[:, TAIL]), len(self.labels)
        )
        weights = np.log1p(num_entities / np.bincount(labels)[labels]) ** 1.5
        weights /= np.sqrt(np.bincount(entities, weights**2))[entities]
        return sparse.csr_array((weights.astype(np.float32), (entities, labels)), (num_entities, len(self.labels)))


def words_of(text: str) -> list[str]:
    words = _WORD.findall(unicodedata.normalize("NFKC", text).casefold())[:_READ_WORDS]
    return [word[:-1] if len(word) > 3 and word[-1] == "s" and word[-2] != "s" else word for word in words]


def attributes_of(nodes: EntityInfo | None, with_types: bool, with_text: bool) -> Attributes:
    """Only those that two entities share: no path passes through any other."""
    places: dict[tuple[bool, str], int] = {}
    found = [*_types(nodes)] if nodes and with_types else []
    found += _words(nodes) if nodes and with_text else []
    rows = [(entity, kind, places.setdefault((kind == TYPE, text), len(places))) for entity, kind, text in found]
    edges = np.array(rows, np.int64).reshape(-1, 3)
    holders = np.bincount(sorted_distinct(edges[:, HEAD] * len(places) + edges[:, TAIL]) % max(1, len(places)))
    is_shared = holders > 1
    edges = edges[is_shared[edges[:, TAIL]]]
    edges[:, TAIL] = np.cumsum(is_shared)[edges[:, TAIL]] - 1
    return Attributes(edges, [text for (_, text), shared in zip(places, is_shared, strict=True) if shared])


def _types(nodes: EntityInfo) -> Iterator[tuple[int, int, str]]:
    for entity, label in enumerate(nodes.labels):
        for name in nodes.types.get(label, ()):
            yield entity, TYPE, name


def _words(nodes: EntityInfo) -> Iterator[tuple[int, int, str]]:
    names = [words_of(nodes.names.get(label, "")) for label in nodes.labels]
    descriptions = [words_of(nodes.descriptions.get(label, "")) for label in nodes.labels]
    phrases = {" ".join(name) for name in names if len(name) > 1}
    common = _common_words(descriptions)
    for entity, (name, description) in enumerate(zip(names, descriptions, strict=True)):
        if name:
            yield entity, NAME, " ".join(name)
        for start in range(1, len(name)):
            if start == len(name) - 1 or " ".join(name[start:]) in phrases:
                yield entity, NAME_ENDING, " ".join(name[start:])
        for word in name:
            if len(name) > 1:
                yield entity, NAME_WORD, word
            if len(word) >= _STEM and not word.isdigit():
                yield entity, NAME_STEM, word[:_STEM] + "-"
        telling = 0
        for start, word in enumerate(description):
            kind = OPENING_WORD if telling < _OPENING else DESCRIPTION_WORD
            for stop in range(start + 2, min(start + _PHRASE, len(description)) + 1):
                if (phrase := " ".join(description[start:stop])) in phrases:
                    yield entity, kind, phrase
            if word not in common:
                telling += 1
                yield entity, kind, word


def _common_words(texts: list[list[str]]) -> set[str]:
    counts = Counter(word for words in texts for word in set(words))
    most = max(20, _COMMON * sum(map(bool, texts)))
    return {word for word, count in counts.items() if count > most}

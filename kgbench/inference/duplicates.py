"""Entities that seem to be the same thing twice: by their spelling, or by facts that only the two of them share."""

import numpy as np
import pandas as pd
from rapidfuzz import fuzz, utils
from scipy import sparse

from kgbench.graph.csr import expand_spans
from kgbench.graph.roles import Roles
from kgbench.inference.in_common import InCommon
from kgbench.inference.spelling import Spellings

_RARE = 24  # holders of a trait, up to which it brings a pair to notice
_MOST_PAIRS = 20_000  # that are compared by their facts alone
_LEAST_NEIGHBOURS = 6  # for those
_LEAST_SIMILARITY = 0.5
_ONE_VALUE, _SHOWN_BY = 1.05, 10  # a relation has one value if so many entities have fewer, on average
_ALIKE_TEXT = 70  # of 100
_NONE, _SLIP, _NAMESAKE, _SPELLING = range(4)  # how two texts agree
_BY_TEXT = np.array([0, 0.6, 0.65, 0.8])  # the similarity that each gives, where the relations agree too
_SAID = ("", "they are spelled one letter apart", "they have the same name", "only case or marks set them apart")


class Duplicates:
    """Facts and names decide, and no model: embeddings hold any two siblings alike."""

    def __init__(self, in_common: InCommon) -> None:
        self.in_common, self.dataset, self.around = in_common, in_common.dataset, in_common.neighbourhoods
        self.texts = in_common.labels.entities.readable(self.dataset.entities)

    def table(self, top: int | None) -> pd.DataFrame:
        pairs, text = self._candidates()
        shared = self.around.shared(pairs)
        cosines = np.array([self.around.weights[each].sum() for each in shared]) / self._norms(pairs)
        similarity = np.maximum(self._by_text(pairs, text, cosines), self._by_facts(pairs, shared, cosines))
        rows = np.flatnonzero(similarity >= _LEAST_SIMILARITY)
        rows = rows[~self._are_distinct(pairs[rows])]
        rows = rows[np.argsort(-similarity[rows], kind="stable")][:top]
        why = [self._why(pairs[row].tolist(), text[row], shared[row]) for row in rows]
        is_turned = np.diff(np.diff(self.around.has.indptr)[pairs[rows]]) > 0  # the one with more facts comes first
        entities, others = np.where(is_turned, pairs[rows, ::-1], pairs[rows]).T
        return self.in_common.labels.entity_table(
            {"entity": entities, "other": others}, similarity=similarity[rows].clip(max=1), why=pd.array(why, "str")
        )

    def _candidates(self) -> tuple[np.ndarray, np.ndarray]:
        """(pairs, 2), and (pairs,) how their texts agree."""
        spellings = Spellings(self.texts)
        equal, slips, alike = spellings.equal_pairs(), spellings.slips(), self._sharing_rare_traits()
        is_same = np.array([self.texts[first] == self.texts[second] for first, second in equal.tolist()], bool)
        text = np.concatenate([np.where(is_same, _NAMESAKE, _SPELLING), [_SLIP] * len(slips), [_NONE] * len(alike)])
        pairs, first = np.unique(np.concatenate([equal, slips, alike]), return_index=True, axis=0)
        return pairs, text[first].astype(np.int64)

    def _sharing_rare_traits(self) -> np.ndarray:
        """(pairs, 2). Comparing only within the few holders of a trait keeps the cost in step with the graph."""
        around = self.around
        rare = np.flatnonzero((around.holders > 1) & (around.holders <= _RARE))
        holders, weights = around.by_trait[rare], sparse.diags_array(around.weights[rare])
        both = sparse.triu(holders.T @ (weights @ holders), 1).tocoo()
        pairs = np.column_stack(both.coords).astype(np.int64)
        is_rich = (np.diff(around.has.indptr)[pairs] >= _LEAST_NEIGHBOURS).all(1)
        cosines = both.data[is_rich] / self._norms(pairs[is_rich])
        return pairs[is_rich][np.argsort(-cosines, kind="stable")[:_MOST_PAIRS]]

    def _are_distinct(self, pairs: np.ndarray) -> np.ndarray:
        """(pairs,) bool: a fact joins them, or their types, their descriptions or a one-valued relation differ."""
        dataset, is_distinct = self.dataset, self.in_common.are_linked(pairs)
        for row, pair in enumerate(pairs.tolist()):
            labels = [dataset.entities[each] for each in pair]
            own, theirs = (dataset.types.get(label) for label in labels)
            texts = [dataset.descriptions.get(label, "") for label in labels]
            is_distinct[row] |= bool(own and theirs and set(own).isdisjoint(theirs))
            is_distinct[row] |= all(texts) and not _read_alike(*texts)
        return is_distinct | self._disagree(pairs) | (self.around.totals[pairs] == 0).any(1)

    def _disagree(self, pairs: np.ndarray) -> np.ndarray:
        roles = Roles(self.around.graph)
        is_single = (roles.mean_count < _ONE_VALUE) & (roles.holds.sum(0) >= _SHOWN_BY)
        held = (roles.holds[pairs[:, 0]] * roles.holds[pairs[:, 1]]) @ is_single.astype(np.float32)
        agreed = [len(set(own[is_single[own]])) for own in map(self.around.roles.take, self.around.shared(pairs))]
        return held > agreed

    def _norms(self, pairs: np.ndarray) -> np.ndarray:
        return np.sqrt(self.around.totals[pairs].prod(1)).clip(min=1e-9)

    def _by_text(self, pairs: np.ndarray, text: np.ndarray, cosines: np.ndarray) -> np.ndarray:
        """A stray spelling has few facts, so it is asked only how many of its relations the other has too."""
        first, second = (self.around.role_units[each].sign() for each in pairs.T)
        fit = (first * second).sum(1) / np.minimum(first.sum(1), second.sum(1)).clip(min=1)
        by_text = _BY_TEXT[text] * (1 + fit) / 2
        return np.where(text == _NONE, 0, by_text + (1 - by_text) * cosines)

    def _by_facts(self, pairs: np.ndarray, shared: list[np.ndarray], cosines: np.ndarray) -> np.ndarray:
        similarity = np.zeros(len(pairs))
        for row in np.flatnonzero(cosines >= _LEAST_SIMILARITY):
            if len(set(self.around.neighbours[shared[row]].tolist())) >= _LEAST_NEIGHBOURS:
                similarity[row] = cosines[row] * np.sqrt(self._lead(pairs[row], shared[row]))
        return similarity

    def _lead(self, pair: np.ndarray, traits: np.ndarray) -> float:
        """The share of these traits' weight that every third entity lacks. Siblings have a third that lacks none."""
        holders, weights = self.around.by_trait, self.around.weights[traits]
        rows, places = expand_spans(holders.indptr[traits], holders.indptr[traits + 1])
        is_third = ~np.isin(others := holders.indices[places], pair)
        most = np.bincount(others[is_third], weights[rows[is_third]], minlength=1).max()
        return max(0, 1 - most / weights.sum())

    def _why(self, pair: list[int], text: int, traits: np.ndarray) -> str:
        parts = [_SAID[text]] if text else []
        if len(traits):
            fewer = np.diff(self.around.has.indptr)[pair].min()
            parts.append(f"they share {len(traits):,} of {fewer:,} facts")
        said = ", and ".join(parts).capitalize()
        example = next(self.in_common.by_role(pair[0], pair[1], traits), None)
        return f"{said}. {example.text}" if example else said


def _read_alike(first: str, second: str) -> bool:
    return fuzz.token_sort_ratio(first, second, processor=utils.default_process) >= _ALIKE_TEXT

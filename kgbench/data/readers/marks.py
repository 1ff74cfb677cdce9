"""What the other columns say of each row: how sure it is, whether it is false, its split, and its direction."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

from kgbench.data.dataset import SPLITS
from kgbench.data.readers.columns import TRIPLE, Choice, Roles, role_setting
from kgbench.data.readers.nonfacts import DOUBTFUL_NULLS, NULLS
from kgbench.data.readers.table import Table, among, counted, quoted
from kgbench.data.readers.titles import plain
from kgbench.data.readers.values import DIRECTIONS, holds_mostly, is_binary, numbers_in, places_among

SPLIT_WORDS = {
    "train": ("train", "training"),
    "valid": ("valid", "validation", "val", "dev"),
    "test": ("test", "testing"),
}
SPLIT_OF = {word: SPLITS.index(split) for split, words in SPLIT_WORDS.items() for word in words}


def _title(words: str) -> re.Pattern[str]:
    """Also as in is_true, edge_label and Neo4j's negated:boolean."""
    return re.compile(f"((is|edge|link|fact|triple|biolink) ?)?({words})( (boolean|bool|int|float|double))?")


_VERDICT = _title(
    "((true|truth|gold|class) ?)?labels?|(y ?)?true|true (or )?false|(ground ?)?truth( ?value)?|gold( standard)?"
    "|correct(ness)?|valid(ity)?|verdict|veracity|real|holds|fact|exists|positive"
)
_NEGATION = _title("negated|negation|negative|false|incorrect|wrong|fake")
_PROBABILITY_WORDS = "probability|prob|proba|likelihood|certainty"
_PROBABILITY = _title(_PROBABILITY_WORDS)
_AMOUNT = _title(
    "((combined|truth|pred|predicted|conf|confidence) ?)?score|weight|plausibility|conf|confidence( level)?"
    f"|{_PROBABILITY_WORDS}"
)
_CLASS = _title("class|target|y")  # truth values only if they hold nothing else
_SPLIT = re.compile("(data ?(set)? ?)?(split|partition)|(data ?|sub)?set|fold")
_SPLIT_FLAG = re.compile(f"(?!(is ?)?valid$)((is|in) ?)?(?P<word>{'|'.join(SPLIT_OF)})( ?(mask|set))?")
_DIRECTED, _UNDIRECTED = _title("directed"), _title("undirected|symmetric|bidirectional")


class Marks:
    """Each array is (rows,), or None where no column says. `used` has the columns that were read."""

    def __init__(
        self, body: Table, titles: Sequence[str] | None, roles: Roles, choice: Choice, taken: set[int]
    ) -> None:
        self.body, self.titles, self.roles, self.choice = body, titles, roles, choice
        self.used, self.notices = {*roles.values(), *taken}, list[str]()
        self.split = self._split()  # places in SPLITS
        self.string_score = self._string_score()
        self.undirected = self._undirected()
        self.confidence = self._confidence()
        self.false = self._false()

    def title(self, index: int) -> str:
        return (self.titles[index] if self.titles and index < len(self.titles) else "") or f"column {index + 1}"

    def _spare(self, pattern: re.Pattern[str] | None = None) -> list[int]:
        spare = [index for index in self.body.used if index not in self.used]
        return [index for index in spare if pattern is None or pattern.fullmatch(plain(self.title(index)))]

    def _setting(self, role: str, index: int | None) -> str:
        return role_setting(role, index, self.titles, self.roles, self.choice)

    def _refuse_any(self, is_bad: np.ndarray, index: int, cause: str, role: str) -> None:
        for row in np.flatnonzero(is_bad)[:1]:
            cell, ignore = quoted([self.body.cells(row)[index]]), self._setting(role, None)
            raise self.body.error(row, f"the {role} {cell} {cause}, or ignore {self.title(index)!r} with {ignore}.")

    def _split(self) -> np.ndarray | None:
        columns = self.body.columns
        found = [self.roles["split"]] if "split" in self.roles else []
        if "split" not in self.choice:
            found = [index for index in self._spare() if self._names_splits(index)]
        if not found:
            return None if "split" in self.choice else self._split_by_flags()
        index, places = found[0], places_among(columns[found[0]], SPLIT_OF)
        if len(found) > 1:
            names, settings = quoted(map(self.title, found)), " or ".join(self._setting("split", i) for i in found[:3])
            raise self.body.error(0, f"each of the columns {names} could be the split. Add {settings}.")
        self._refuse_any(places < 0, index, "is not train, valid or test. Correct it", "split")
        self.used.add(index)
        return np.array([*SPLIT_OF.values()])[places]

    def _names_splits(self, index: int) -> bool:
        column, title = self.body.columns[index], plain(self.title(index))
        if title == "split":
            return True
        if not holds_mostly(column, SPLIT_OF):
            return False
        # Under another title, "valid" or "test" alone may be a status.
        return bool(_SPLIT.fullmatch(title) or (places_among(column, SPLIT_WORDS["train"]) >= 0).any())

    def _split_by_flags(self) -> np.ndarray | None:
        """From columns such as is_test and PyG's val_mask. Beside is_train alone, the other rows are the test."""
        flags = {}
        for index in self._spare(_SPLIT_FLAG):
            if is_binary(values := numbers_in(self.body.columns[index])):
                flags[SPLIT_OF[_SPLIT_FLAG.sub(r"\g<word>", plain(self.title(index)))]] = values > 0
                self.used.add(index)
        if not flags:
            return None
        places = np.where(flags.pop(0, np.ones(len(self.body), bool)), 0, SPLITS.index("test"))
        for place in sorted(flags):
            places[flags[place]] = place
        return places

    def _undirected(self) -> np.ndarray | None:
        for index in self._spare():
            column, title = self.body.columns[index], plain(self.title(index))
            if holds_mostly(column, DIRECTIONS):
                undirected = places_among(column, [word for word in DIRECTIONS if DIRECTIONS[word]]) >= 0
            elif _DIRECTED.fullmatch(title):
                undirected = numbers_in(column) == 0
            elif _UNDIRECTED.fullmatch(title):
                undirected = numbers_in(column) == 1
            else:
                continue
            self.used.add(index)
            if count := int(undirected.sum()):
                self._note(index, f"{counted(count, 'row')} as undirected")
            return undirected
        return None if self.string_score is None else np.ones(len(self.body), bool)

    def _string_score(self) -> int | None:
        """The column combined_score, if this is a network from STRING, whose links have no direction."""
        is_string = "relation" not in self.roles and plain(self.title(self.roles["head"])) in ("protein1", "node1")
        return next(iter(self._spare(re.compile("combined score"))), None) if is_string else None

    def _confidence(self) -> np.ndarray | None:
        if "confidence" not in self.roles:
            return None if "confidence" in self.choice else self._probability()
        values = numbers_in(self.body.columns[index := self.roles["confidence"]])
        self._refuse_any(np.isnan(values), index, "is not a number from 0 to 1. Correct it", "confidence")
        values = np.maximum(values, 0) if is_binary(values) else values
        self._refuse_any((values < 0) | (values > 1), index, "is outside 0 to 1. Rescale the column", "confidence")
        return np.abs(values).astype(np.float32)  # abs, because -0 has other bytes than 0

    def _probability(self) -> np.ndarray | None:
        for index in self._spare(_PROBABILITY) if self.string_score is None else [self.string_score]:
            values = numbers_in(self.body.columns[index])
            if index == self.string_score and (values > 1).any():  # its downloads give thousandths
                values /= 1000
            if ((values >= 0) & (values <= 1)).all():
                self.used.add(index)
                self.notices.append(f"{self.body.origin}: took {self.title(index)!r} as the confidence.")
                return np.abs(values).astype(np.float32)
        return None

    def _false(self) -> np.ndarray | None:
        said = [] if self.confidence is None else [self.confidence == 0]
        if "truth" in self.roles:
            said += self._verdicts([self.roles["truth"]])
        elif "truth" not in self.choice:
            labels = self._verdicts(self._spare(_VERDICT))
            said += labels + self._verdicts(self._spare(_NEGATION))
            if not any(false.any() for false in labels):  # a label outranks a score
                classes = [index for index in self._spare(_CLASS) if is_binary(numbers_in(self.body.columns[index]))]
                said += self._verdicts(self._spare(_AMOUNT) + classes + self._fourth())
        return np.logical_or.reduce(said) if said else None

    def _verdicts(self, columns: list[int]) -> list[np.ndarray]:
        """Which rows are false, by each of the columns that does hold truth values."""
        verdicts = {index: self._false_by(index) for index in columns}
        self.used |= {index for index, false in verdicts.items() if false is not None}
        return [false for false in verdicts.values() if false is not None]

    def _fourth(self) -> list[int]:
        """The column after the facts, where there is no header. Positions that leave out larger numbers ignore them."""
        fourth = max(self.roles[role] for role in TRIPLE if role in self.roles) + 1
        if self.titles is not None or fourth not in self._spare():
            return []
        return [] if (numbers_in(self.body.columns[fourth]) > 1).any() else [fourth]

    def _false_by(self, index: int) -> np.ndarray | None:
        column, title, is_chosen = self.body.columns[index], plain(self.title(index)), "truth" in self.roles
        values, filled = numbers_in(column), self.body.filled[index] & ~among(column, NULLS + DOUBTFUL_NULLS)
        given = values[~np.isnan(values)]
        if not is_chosen and not (2 * len(given) >= max(1, filled.sum()) and self._marks_by_zero(index, values, given)):
            return None
        if _NEGATION.fullmatch(title):
            values = np.where(filled, 1 - values, 1)  # an empty cell negates nothing
        false = values <= 0
        if is_chosen or _VERDICT.fullmatch(title) or (false.any() and is_binary(given)):
            self._refuse_any(np.isnan(values), index, "is neither true nor false. Write 1 or 0", "truth")
        if count := int(false.sum()):
            self._note(index, f"{counted(count, 'row')} as false")
        return false

    def _marks_by_zero(self, index: int, values: np.ndarray, given: np.ndarray) -> bool:
        """Whether these numbers say true or false. Among counts or ratings, a 0 may or may not."""
        if is_binary(given):
            return True
        if given.min() > 0 or not is_binary(given[given <= 0]):  # no mark at all, or signed numbers
            return False
        if given.max() > 1 or given.min() < 0:
            row = int(np.argmax(values <= 0))
            raise self.body.error(
                row,
                f"the {values[row]:g} in {self.title(index)!r} may mark the row as false, or be a mere number. "
                f"Add {self._setting('truth', index)} for the first, or {self._setting('truth', None)} for the second.",
            )
        return True

    def _note(self, index: int, what: str) -> None:
        self.notices.append(f"{self.body.origin}: {self.title(index)!r} marks {what}.")

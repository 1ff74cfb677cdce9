"""Which of a run's entities and relations the labels of another file mean."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from functools import cached_property

from kgbench.data.dataset import Dataset
from kgbench.data.readers.table import counted, quoted
from kgbench.errors import InputError
from kgbench.inference.labels import Labels, Vocabulary


class Matcher:
    def __init__(self, known: Dataset) -> None:
        self.known, self.labels, self.entities = known, Labels(known), set(known.entities)

    @cached_property
    def types(self) -> set[str]:
        return {name for _, names in self.known.types.items() for name in names}

    @cached_property
    def _qualified(self) -> list[str]:
        return self.known.qualified_spaces()

    def matched(self, rows: Dataset, spaces: Collection[str]) -> Dataset:
        """In the run's labels. `rows` has every id of these id spaces as in Person:1."""
        spaced = {
            label: (space, label[len(space) + 1 :])
            for space in spaces
            for label in rows.entities
            if label.startswith(f"{space}:")
        }
        uses = Counter(bare for _, bare in spaced.values())
        meant = {
            label: self._in_space(label, *spaced[label], uses) if label in spaced else self._by_name(label, rows)
            for label in rows.entities
            if label not in self.entities
        }
        notices = list(rows.notices)
        if names := [text for text, label in meant.items() if text != label and self.known.names.get(label) == text]:
            notices.append(f"{rows.name}: found {counted(len(names), 'entity', 'entities')} by name: {quoted(names)}.")
        doubts = (self.labels.entities.resembling(label) for label in meant.values() if label not in self.entities)
        if alike := [others[0] for others in doubts if others]:
            notices.append(f"{rows.name}: some new entities differ only in letter case from {quoted(alike)}.")
        entities = [meant.get(label, label) for label in rows.entities]
        relations = [_found(self.labels.relations, label) for label in rows.relations]
        nodes = rows.nodes.relabelled(lambda label: meant.get(label, label))
        rows = replace(rows, entities=entities, relations=relations, notices=tuple(notices)).with_nodes(nodes)
        return rows.renumbered(sorted({*relations}), sorted({*entities}))

    def _in_space(self, label: str, space: str, bare: str, uses: Counter[str]) -> str:
        """A label names its space only where the run's do, or where another entity has the bare id."""
        if bare in self.entities:
            types = self.known.types.get(bare)
            return bare if (space in types if types else space not in self._qualified) else label
        return label if space in self._qualified or uses[bare] > 1 else bare

    def _by_name(self, text: str, rows: Dataset) -> str:
        if meant := [label for space in self._qualified if (label := f"{space}:{text}") in self.entities]:
            raise InputError(
                f"{rows.name}: the id {text!r} has no id space, and the run has {quoted(meant)}. "
                "Write such a label, or title the columns as in the run's own files."
            )
        return text if text in rows.names else _found(self.labels.entities, text)


def _found(vocabulary: Vocabulary, text: str) -> str:
    """The label that this text spells or names; else the text."""
    return vocabulary.labels[vocabulary.find(text)] if text in vocabulary else text

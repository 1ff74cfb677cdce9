"""The entities most like one."""

from functools import cached_property

import numpy as np
import pandas as pd

from kgbench.graph.triples import HEAD
from kgbench.inference.eligibility import Eligibility
from kgbench.inference.explanations import labelled_reasons
from kgbench.inference.in_common import InCommon
from kgbench.nn.array_math import of_unit_length, products
from kgbench.nn.predicting import Predicting


class Likeness:
    """Similarity is the mean of two cosines: that of two entities' facts, and that of their embeddings.

    For a network that learns no embedding of an entity, the second is that of the relations that they take part in.
    """

    def __init__(self, in_common: InCommon, eligible: Eligibility, network: Predicting) -> None:
        self.in_common, self.eligible, self.network = in_common, eligible, network
        self.neighbourhoods = in_common.neighbourhoods

    @cached_property
    def _units(self) -> np.ndarray:
        return of_unit_length(self.network.entity_embeddings())

    def similarities(self, entity: int) -> np.ndarray:
        """(entities,) up to 1."""
        if self.network.trained_part().inductive:
            units = self.neighbourhoods.role_units
            by_model = units @ units[[entity]].toarray()[0]
        else:
            by_model = products(self._units, self._units[entity])
        return np.minimum((self.neighbourhoods.cosines_to(entity) + by_model) / 2, 1, dtype=np.float64)

    def most_like(self, entity: int, top: int | None, type: str | None) -> pd.DataFrame:
        is_candidate = self.eligible.seen(HEAD) & (type is None or self.eligible.types.having({type}))
        is_candidate[entity] = False
        others, similarities = np.flatnonzero(is_candidate), self.similarities(entity)
        others = others[np.argsort(-similarities[others], kind="stable")[:top]]
        shared = self.neighbourhoods.shared(np.column_stack([np.full(len(others), entity), others]))
        found = [self.in_common.reasons(entity, int(other), own) for other, own in zip(others, shared, strict=True)]
        return self.in_common.labels.entity_table(
            {"entity": others},
            similarity=similarities[others],
            shared_facts=np.array([*map(len, shared)], np.int64),
            reasons=labelled_reasons(found, self.in_common.labels, self.in_common.dataset),
        )

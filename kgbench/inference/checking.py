"""The supplied facts that are most likely to be wrong, by label."""

import numpy as np
import pandas as pd

from kgbench.data.dataset import Dataset
from kgbench.graph.known import KnownTriples
from kgbench.graph.triples import HEAD, RELATION, TAIL
from kgbench.inference.explanations import labelled_reasons, names_in
from kgbench.inference.labels import Labels
from kgbench.nn.network import Network


def doubtful_facts(
    network: Network, dataset: Dataset, labels: Labels, barred: KnownTriples, top: int | None
) -> pd.DataFrame:
    whole = dataset.all_for_training()
    facts = np.unique(whole.train[dataset.is_target[whole.train[:, RELATION]]], axis=0)
    facts = facts[dataset.once_each(facts)]
    found = network.doubts(
        whole.graph, facts, dataset.index_both_ways(dataset.undirected), barred, names_in(labels), top
    )
    table, has_likelier = labels.table(found.facts, probability=found.probabilities), found.likelier[:, HEAD] >= 0
    ends = {"likelier_head": found.likelier[:, HEAD], "likelier_tail": found.likelier[:, TAIL]}
    likelier = labels.entity_table(ends, likelier_probability=found.likelier_probabilities)
    likelier = likelier.where(pd.Series(has_likelier), axis=0)
    return table.join(likelier).assign(reasons=labelled_reasons(found.reasons, labels, dataset))

"""How many entities that were split in two `run.duplicates` finds again, for docs/predicting.md.

    python experiments/duplicates.py fb15k-237 data.nodes=fb15k-237

200 entities of at least 8 facts get a double. Each neighbour then goes to one of the two, or to both.
"""

import sys
import time
from dataclasses import replace

import numpy as np

import kgbench
from kgbench.cli.arguments import data_options
from kgbench.graph.statistics import degrees
from kgbench.inference.duplicates import Duplicates
from kgbench.inference.in_common import InCommon
from kgbench.inference.labels import Labels


def with_a_slip(text, random):
    place = random.integers(1, max(2, len(text) - 1))
    return text[:place] + text[place + 1 :]


# The double's name, and the share of the neighbours that both keep.
CASES = {
    "other case": (lambda text, random: text.swapcase().replace("_", " "), 0),
    "same name": (lambda text, random: text, 0),
    "a letter dropped": (with_a_slip, 0),
    "no name, 60% shared": (None, 0.6),
    "no name, 90% shared": (None, 0.9),
}


def split(dataset, rename, shared):
    random, facts = np.random.default_rng(0), dataset.train
    entities, names, types, pairs = list(dataset.entities), dict(dataset.names), dict(dataset.types), set()
    for entity in random.choice(np.flatnonzero(degrees(dataset.graph) >= 8), 200, replace=False):
        label, double = entities[entity], f"double{len(entities)}x"
        names |= {double: rename(names.get(label, label), random)} if rename else {}
        types |= {double: types[label]} if label in types else {}
        rows = np.flatnonzero((facts[:, ::2] == entity).any(1))
        draws = random.random(len(entities))[facts[rows, ::2].sum(1) - entity]
        copies = facts[rows]
        copies[:, ::2][copies[:, ::2] == entity] = len(entities)
        facts = np.concatenate([np.delete(facts, rows[draws > (1 + shared) / 2], 0), copies[draws > (1 - shared) / 2]])
        entities.append(double)
        pairs.add(frozenset((label, double)))
    return replace(dataset, entities=entities, names=names, types=types, train=facts), pairs


def listed(dataset):
    found = Duplicates(InCommon(dataset, Labels(dataset))).table(None)
    return set(map(frozenset, zip(found["entity"], found["other"], strict=True)))


if __name__ == "__main__":
    whole = kgbench.dataset(sys.argv[1], **data_options(sys.argv[2:])).all_for_training()
    started = time.process_time()
    print(f"{whole!r}: {len(listed(whole)):,} pairs listed as it is, in {time.process_time() - started:.1f} CPU s")
    for case, settings in CASES.items():
        changed, planted = split(whole, *settings)
        print(f"{case}: {len(planted & listed(changed)) / len(planted):.0%} found")

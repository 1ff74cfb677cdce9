"""init_from: the vectors that a run starts from, and the held-out facts that can still measure it."""

from dataclasses import replace

import numpy as np

from kgbench.data.dataset import Dataset
from kgbench.errors import InputError
from kgbench.files import user_path
from kgbench.models.pretrained import Pretrained
from kgbench.runs.checkpoints import Checkpoint
from kgbench.runs.folder import BEST, RunFolder


def read_start(path: str) -> Pretrained:
    """Of a run, the model that was evaluated: its refit has seen every fact."""
    if not RunFolder(user_path(path)).is_claimed:
        return Pretrained.of(path)
    folder = RunFolder.finished(path)
    dataset = Dataset.load(folder.data)
    return Pretrained.of_network(path, Checkpoint(folder.path / BEST).network(dataset.graph), dataset)


def with_unseen_held_out(dataset: Dataset, start: Pretrained, made_here: bool) -> Dataset:
    """Held-out facts that the vectors have learned go to train if kgbench made the split, and else are refused."""
    notices = [f"{start.matches(dataset):,} of {dataset.num_entities:,} entities start from {start.origin}."]
    if start.learned_from is None:
        notices.append("If those vectors were trained on held-out facts, the scores will be too good.")
    start.refuse_seen_rows(dataset, dataset.reserved if made_here else ("valid", "test"))
    is_seen = {split: start.seen_rows(dataset, split) for split in ("valid", "test")}
    if any(seen.any() for seen in is_seen.values()):
        if any(len(seen) and seen.all() for seen in is_seen.values()):
            raise InputError(
                f"{start.origin} was trained on a whole held-out split of {dataset.name}. Use that run's data.seed, or "
                "train without any measurement: data.valid=0 data.test=0."
            )
        moved = dataset.keeping(is_seen).all_for_training()
        kept = dataset.keeping({split: ~seen for split, seen in is_seen.items()})
        confidence = kept.confidence and moved.confidence and kept.confidence | {"train": moved.confidence["train"]}
        dataset = replace(kept, train=moved.train, confidence=confidence)
        count = sum(np.count_nonzero(seen) for seen in is_seen.values())
        notices.append(f"It was trained on {count:,} of the held-out facts, so those are training facts here too.")
    return replace(dataset, notices=(*dataset.notices, " ".join(notices)))

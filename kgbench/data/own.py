"""The user's own facts: one file or DataFrame, which is split here, or a folder of splits."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa

from kgbench.data.dataset import SPLITS, Dataset
from kgbench.data.formats import FORMATS, frame_table, reader_for
from kgbench.data.header import Columns
from kgbench.data.indexing import Facts, index_facts
from kgbench.data.reading import read_facts, table_facts
from kgbench.data.splitting import as_dataset, hold_out, merge_duplicates
from kgbench.data.table import POOL, quoted
from kgbench.errors import InputError

if TYPE_CHECKING:
    from pandas import DataFrame

FILE_STEMS = {"train": "train|training", "valid": "valid|validation|val|dev", "test": "test|testing"}


def load_own(source: Path | DataFrame, columns: Columns | None, shares: Mapping[str, float], seed: int) -> Dataset:
    if not isinstance(source, Path):
        name, origins, parts = "frame", {"train": "the DataFrame"}, {"train": table_facts(frame_table(source), columns)}
    else:
        files = _split_files(source) if source.is_dir() else {"train": source}
        name = source.resolve().name if source.is_dir() else source.name.partition(".")[0] or source.name
        origins = {split: str(file) for split, file in files.items()}
        # The small files of a folder are too short to judge a first row by, and share the form of train.
        parts = {split: read_facts(file, columns, trust_first_row=split != "train") for split, file in files.items()}
    _check_confidences_agree(parts, origins)
    notices = [notice for facts in parts.values() for notice in facts.notices]
    names = {label: readable for facts in parts.values() for label, readable in facts.names.items()}
    entities, relations, splits = index_facts(parts)
    del parts
    for pool in (POOL, pa.default_memory_pool()):  # the text was most of the memory
        pool.release_unused()

    for split in splits:
        before, splits[split] = len(splits[split]), merge_duplicates(splits[split])
        if repeats := before - len(splits[split]):
            averaged = "" if splits[split].confidence is None else ", averaging their confidences"
            notices.append(f"{origins[split]}: merged {repeats:,} duplicate row{'s' * (repeats > 1)}{averaged}.")
    if missing := {split: share for split, share in shares.items() if split not in splits}:
        if isinstance(source, Path) and source.is_dir() and (held := [split for split in missing if missing[split]]):
            notices.append(f"{source} has no {' or '.join(held)} file, so those rows are held out from train.")
        splits |= hold_out(splits["train"], missing, seed)
    return replace(as_dataset(name, entities, relations, splits), names=names, notices=tuple(notices))


def _split_files(folder: Path) -> dict[str, Path]:
    try:
        readable = [path for path in sorted(folder.iterdir()) if reader_for(path) and not path.is_dir()]
    except OSError as error:
        raise InputError(f"Cannot read the folder {folder}: {error.strerror}. Check its permissions.") from error
    files = {}
    for split in SPLITS:
        found = [path for path in readable if re.fullmatch(rf"({FILE_STEMS[split]})(\.\w+)?(\.gz)?", path.name.lower())]
        if len(found) > 1:
            raise InputError(f"{folder} has several {split} files: {quoted(path.name for path in found)}. Keep one.")
        if found:
            files[split] = found[0]
    if "train" not in files:
        raise InputError(
            f"{folder} has no train file. A folder needs files called train, valid and test, each as {FORMATS}. "
            "To have one file split for you, give data.path that file."
        )
    return files


def _check_confidences_agree(parts: Mapping[str, Facts], origins: Mapping[str, str]) -> None:
    by_kind = {facts.confidence is not None: origins[split] for split, facts in parts.items()}
    if len(by_kind) > 1:
        raise InputError(f"{by_kind[True]} has confidences and {by_kind[False]} has none. Give them in all or none.")

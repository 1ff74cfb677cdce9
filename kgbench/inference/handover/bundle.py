"""The files of a hand-over, in a folder or in one download."""

from __future__ import annotations

import io
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from kgbench.data.writing import table_bytes
from kgbench.errors import InputError, unknown
from kgbench.files import atomic_write
from kgbench.inference.decisions import SUGGESTION, Decision
from kgbench.inference.handover.neo4j import neo4j_files
from kgbench.inference.handover.rdf import rdf_files
from kgbench.inference.labels import SLOT_NAMES
from kgbench.inference.review import Review

if TYPE_CHECKING:
    from kgbench.inference.run import Run

FORMATS = ("xlsx", "csv", "neo4j", "rdf")
BASE_IRI, ID_PROPERTY = "urn:kgbench:", "id"


def hand_over(
    run: Run,
    out: Path,
    top: int = 100,
    relation: str | None = None,
    formats: Iterable[str] = FORMATS,
    base_iri: str = BASE_IRI,
    id_property: str = ID_PROPERTY,
    overwrite: bool = False,
) -> list[Decision]:
    """Write all decisions and the `top` open suggestions, and return those rows."""
    if out.exists() and not (out.is_dir() and (overwrite or not any(out.iterdir()))):
        raise InputError(f"{out} already exists. Choose a new or empty folder, or add --overwrite.")
    formats = list(formats)
    for kind in formats:  # a wrong option is told before the search, which takes a while
        files_of(kind, [], run.review, base_iri, id_property)
    found: Any = []
    if top:
        count = top + len(run.review.changes().add)  # accepted ones are listed until the graph has them
        table = run.predict(relation=relation, top=count, explain=run.network.has_reasons, trial=False)
        found = table.to_dict("records")
    rows = with_suggestions(run.review, found, top)
    files = [files_of(kind, rows, run.review, base_iri, id_property) for kind in formats]
    for stale in out.glob("neo4j/import/*-[0-9]*.csv") if "neo4j" in formats else ():
        stale.unlink()
    for name, content in (item for each in files for item in each.items()):
        with atomic_write(out / name) as file:
            file.write(content)
    return rows


def with_suggestions(review: Review, suggestions: Sequence[Mapping[str, Any]], top: int) -> list[Decision]:
    """The decisions, then the first suggestions that have none, as rows whose decision is None."""
    triples = [(row["head"], row["relation"], row["tail"]) for row in suggestions]
    undecided = [
        Decision(*triple, None, SUGGESTION, "", row["probability"], [each["text"] for each in row.get("reasons", ())])
        for triple, row, decision in zip(triples, suggestions, review.on(triples), strict=True)
        if decision is None
    ]
    return review.decisions() + undecided[:top]


def files_of(kind: str, rows: list[Decision], review: Review, base_iri: str, id_property: str) -> dict[str, bytes]:
    """By their paths within the folder."""
    if kind not in FORMATS:
        raise unknown("format", kind, FORMATS)
    if kind in ("xlsx", "csv"):
        return {f"review.{kind}": table_bytes(_as_table(rows, review), f".{kind}")}
    texts = (
        neo4j_files(rows, review.dataset, id_property) if kind == "neo4j" else rdf_files(rows, review.dataset, base_iri)
    )
    return {f"{kind}/{name}": text.encode() for name, text in texts.items()}


def zipped(files: Mapping[str, bytes]) -> bytes:
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def _as_table(rows: list[Decision], review: Review) -> pd.DataFrame:
    """What a reader needs comes first. `update --decisions` reads it back."""
    labels, dataset = review.labels, review.dataset
    table = pd.DataFrame(rows, columns=Decision._fields).astype({"probability": float})
    table["decision"], table["probability"] = table["decision"].fillna(""), table["probability"].round(4)
    table["reasons"] = pd.Series([[{"text": text} for text in row.reasons] for row in rows], dtype=object)
    names = {}
    if labels.has_names:
        names = {f"{name}_name": labels.of(slot).readable(list(table[name])) for slot, name in enumerate(SLOT_NAMES)}
    ids: dict[str, list[str]] = {}
    if any(space.endswith(":") for space in dataset.spaces.values()):
        for end in ("head", "tail"):
            own = [dataset.nodes.own_id(label) for label in table[end]]
            ids |= {f"{end}_space": [space for space, _ in own], f"{end}_in_space": [bare for _, bare in own]}
    verdict = ["decision", "probability", "reasons", "kind", "time"]
    order = [*names, *verdict, *SLOT_NAMES, *ids] if names else [*SLOT_NAMES, *verdict, *ids]
    return table.assign(**names, **ids)[order].astype(dict.fromkeys({*order} - {"probability", "reasons"}, "str"))

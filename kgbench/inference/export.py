"""A run's embeddings with their labels, for other tools."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import csv

from kgbench.errors import InputError
from kgbench.files import atomic_write, write_json, write_text
from kgbench.graph.triples import HEAD, RELATION
from kgbench.inference.eligibility import Eligibility
from kgbench.inference.labels import Labels
from kgbench.nn.encoder import Vectors
from kgbench.terminal import printable


def export_vectors(vectors: Vectors, labels: Labels, eligible: Eligibility, out: Path, overwrite: bool) -> None:
    if out.exists() and not (out.is_dir() and (overwrite or not any(out.iterdir()))):
        raise InputError(f"{out} already exists. Choose a new or empty folder, or add --overwrite.")
    projector = ""
    for kind, slot, tensor in zip(vectors._fields, (HEAD, RELATION), vectors, strict=True):
        vocabulary = labels.of(slot)
        matrix, names = tensor.detach().cpu().numpy(), vocabulary.readable(vocabulary.labels)
        column = pa.FixedSizeListArray.from_arrays(matrix.ravel(), matrix.shape[1])
        with atomic_write(out / f"{kind}.parquet") as file:
            columns = {"label": vocabulary.labels, "name": names, "vector": column, "trained": eligible.seen(slot)}
            pq.write_table(pa.table(columns), file, use_dictionary=False)
        with atomic_write(out / f"{kind}.npy") as file:
            np.save(file, matrix)
        write_json(out / f"{kind}.json", vocabulary.labels)
        with atomic_write(out / "projector" / f"{kind}.tsv") as file:
            table = pa.table({str(number): values for number, values in enumerate(matrix.T)})
            csv.write_csv(table, file, csv.WriteOptions(include_header=False, delimiter="\t"))
        write_text(out / "projector" / f"{kind}.labels.txt", "".join(f"{printable(name)}\n" for name in names))
        paths = f'tensor_path: "{kind}.tsv" metadata_path: "{kind}.labels.txt"'
        projector += f'embeddings {{ tensor_name: "{kind}" {paths} }}\n'
    write_text(out / "projector" / "projector_config.pbtxt", projector)

"""What a finished run stores so that a query is answered at once: without torch, and with no pass over the graph.

All of it follows from the checkpoints and the data, and it is used only while those are the ones that it came from.
"""

import json
import mmap
import zlib
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from kgbench import registry
from kgbench.data.dataset import NODES, VOCABULARY, Dataset
from kgbench.data.nodes import Deferred, Nodes
from kgbench.errors import InputError
from kgbench.graph.scanned import ScannedTriples
from kgbench.graph.triples import Graph, check_ids
from kgbench.nn.predicting import Predicting
from kgbench.runs.array_file import fingerprint, mapped, read_arrays, write_arrays
from kgbench.runs.folder import ANSWERING, BEST, REFIT, RunFolder
from kgbench.terminal import note

_VERSION = 2  # raise it when what is stored changes its layout or its meaning
_ARCHIVES, _TEXTS = (BEST, REFIT, "data/triples.npz"), (f"data/{VOCABULARY}", f"data/{NODES}")
_COUNTED = ("symmetric", "loops", "looping_relations", "relation_names", "entity_names")  # by a data set, on demand
_FAULTS = (ValueError, LookupError, TypeError, AttributeError, RuntimeError)


class Stored(NamedTuple):
    dataset: Dataset
    graph: Graph  # that the network reads
    network: Predicting
    sources: dict[str, mmap.mmap]  # by name, as they were when it was opened


def store_for_answering(folder: RunFolder, splits: list[np.ndarray], refit: bool | str) -> None:
    """Write it, if the network has a form in arrays. Outside code may inherit one that is not its own, so has none."""
    if folder.uses_outside_code:
        return
    from kgbench.runs.checkpoints import Checkpoint

    dataset = Dataset.load(folder.data, splits)  # the folder may have names that this command was not given
    graph, file = dataset.for_refit(refit).graph, folder.path / ANSWERING
    network = Checkpoint(folder.path / (REFIT if refit else BEST)).network(graph).as_arrays()
    if network is None:
        return
    known = dataset.known.triples  # the splits, then the mirrors of undirected facts
    is_shared = np.array_equal(graph.triples, known[: len(graph.triples)])
    content = {
        "origin": _origin(_sources(folder), refit),
        "known": known,
        "splits": np.cumsum([len(split) for split in dataset.splits]),
        "labels": dataset.labels(),
        "nodes": [name for name, values in vars(dataset.nodes).items() if values],
        "counted": {name: getattr(dataset, name) for name in _COUNTED + (("type_table",) if dataset.types else ())},
        "graph": len(graph.triples) if is_shared else graph.triples,
        "seen": {name: getattr(graph, name) for name in ("seen_entities", "seen_relations")},
        "network": network,
    }
    write_arrays(file, content)


def is_current(folder: RunFolder, refit: bool | str) -> bool:
    try:
        return read_arrays(folder.path / ANSWERING)["origin"] == _origin(_sources(folder), refit)
    except (FileNotFoundError, *_FAULTS):
        return False


def open_for_answering(folder: RunFolder, refit: bool | str) -> Stored | None:
    """None if there is none, if it is of other weights, data or code, or if it is damaged."""
    if not (file := folder.path / ANSWERING).is_file():
        return None
    try:
        content, sources = read_arrays(file), _sources(folder)
        return _restored(folder, content, sources) if content["origin"] == _origin(sources, refit) else None
    except InputError:  # about another file
        raise
    except _FAULTS:
        note(f"{file} is damaged, so it is not used. Delete it, or repeat the training command to write it anew.")
        return None


def _restored(folder: RunFolder, content: dict[str, Any], sources: dict[str, mmap.mmap]) -> Stored:
    known, own = content["known"], content["graph"]
    nodes, splits = _deferred_nodes(folder, content["nodes"], sources), np.split(known, content["splits"])[:-1]
    dataset = Dataset.around(folder.data, content["labels"], nodes, splits)
    sizes = dataset.num_entities, dataset.num_relations
    for triples in [known] if isinstance(own, int) else [known, own]:
        check_ids(triples, *sizes)
    graph = Graph(known[:own] if isinstance(own, int) else own, *sizes)
    # These are cached properties, which are then never computed.
    vars(dataset).update(content["counted"], known=ScannedTriples(known, *sizes))
    is_all = len(graph.triples) == len(known)
    vars(graph).update(content["seen"], known=dataset.known if is_all else ScannedTriples(graph.triples, *sizes))
    return Stored(dataset, graph, registry.build("array_network", content["network"], graph), sources)


def _deferred_nodes(folder: RunFolder, filled: list[str], sources: dict[str, mmap.mmap]) -> Nodes:
    """By label, these take seconds to read on a large graph, and few queries look."""
    vocabulary, others = _TEXTS
    parsed = cache(lambda: Nodes.parsed(folder.path / others, sources[others][:]))

    def read(name: str) -> Any:
        return json.loads(sources[vocabulary][:])[name] if name == "names" else getattr(parsed(), name)

    return Nodes(**{name: Deferred(partial(read, name)) for name in filled})


def _sources(folder: RunFolder) -> dict[str, mmap.mmap]:
    files = {name: folder.path / name for name in _ARCHIVES + _TEXTS}
    return {name: mapped(file) for name, file in files.items() if file.is_file() and file.stat().st_size}


def _origin(sources: dict[str, mmap.mmap], refit: bool | str) -> list[Any]:
    marks = {name: zlib.crc32(data) if name in _TEXTS else fingerprint(data) for name, data in sources.items()}
    return [_VERSION, refit, marks]

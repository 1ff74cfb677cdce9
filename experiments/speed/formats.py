"""Every reader at two sizes, and a million edges with a node table beside pandas.read_csv.

Each reading is done in a fresh process, after its imports, and timed in CPU seconds. Name readers to time only those.
"""

import bz2
import json
import lzma
import multiprocessing
import resource
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd

EDGES, EDGES_BESIDE_PANDAS, EDGES_PER_NODE, REPEATS = 30_000, 1_000_000, 10, 3
# By name: how an entity, a relation and a description are spelled. The second is as long as biomedical graphs' are.
BESIDE_PANDAS = {
    "pandas": ("node{}", "r{}", "What is known about the node {}"),
    "pandas-long": ("NCBIGene:{:07}", "biolink:relation_{}", "What is known about {}, in a few words"),
}
RDF = 'xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:x="http://x.org/"'
# By file name: what comes first, a node, what comes between, an edge, and what comes last.
TEXTS = {
    "spaces.txt": ("", "", "", "n{h} r{r} n{t}\n", ""),
    "pairs.tsv": ("", "", "", "n{h}\tn{t}\n", ""),
    "string.txt": ("protein1 protein2 combined_score\n", "", "", "9606.P{h} 9606.P{t} 7{r}\n", ""),
    "neo4j.csv": (":START_ID(A),:END_ID(B),:TYPE\n", "", "", "{h},{t},r{r}\n", ""),
    "gremlin.csv": ("~from,~to,~label\n", "", "", "{h},{t},r{r}\n", ""),
    "apoc.csv": ("_id,_labels,name,_start,_end,_type\n", "{n},:A,Node {n},,,\n", "", ",,,{h},{t},r{r}\n", ""),
    "cypher.csv": ("a,r,b\n", "", "", "(:A {{name: n{h}}}),[:r{r}],(:A {{name: n{t}}})\n", ""),
    "net.sif": ("", "", "", "n{h}\tr{r}\tn{t}\n", ""),
    "train2id.txt": ("", "", "", "{h} {t} {r}\n", ""),
    "edges.jsonl": ("", "", "", '{{"subject": "n{h}", "predicate": "r{r}", "object": "n{t}"}}\n', ""),
    "net.graphml": (
        '<graphml><graph edgedefault="directed">',
        '<node id="{n}"><data key="name">Node {n}</data></node>\n',
        "",
        '<edge source="{h}" target="{t}"><data key="labelE">r{r}</data></edge>\n',
        "</graph></graphml>",
    ),
    "net.gexf": (
        '<gexf><graph defaultedgetype="directed"><nodes>',
        '<node id="{n}" label="Node {n}"/>\n',
        "</nodes><edges>",
        '<edge source="{h}" target="{t}" kind="r{r}"/>\n',
        "</edges></graph></gexf>",
    ),
    "net.nt": ("", "", "", "<x:{h}> <x:r{r}> <x:{t}> .\n", ""),
    "net.nq": ("", "", "", "<x:{h}> <x:r{r}> <x:{t}> <x:g> .\n", ""),
    "net.trig": ("<x:g> {", "<x:{n}> a <x:A> .\n", "", "<x:{h}> <x:r{r}> <x:{t}> .\n", "}"),
    "net.jsonld": ("[", "", "", '{{"@id": "x:{h}", "x:r{r}": {{"@id": "x:{t}"}}}},\n', '{"@id": "x:0"}]'),
    "net.owl": (
        f"<rdf:RDF {RDF}>",
        "",
        "",
        '<rdf:Description rdf:about="x:{h}"><x:r{r} rdf:resource="x:{t}"/></rdf:Description>\n',
        "</rdf:RDF>",
    ),
}


def zipped(frame: pd.DataFrame, path: Path) -> None:
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("edges.csv", frame.to_csv(index=False))


FRAMES: dict[str, Callable[[pd.DataFrame, Path], object]] = {
    "edges.csv": lambda frame, path: frame.to_csv(path, index=False),
    "edges.csv.bz2": lambda frame, path: path.write_bytes(bz2.compress(frame.to_csv(index=False).encode())),
    "edges.csv.xz": lambda frame, path: path.write_bytes(lzma.compress(frame.to_csv(index=False).encode(), preset=1)),
    "edges.zip": zipped,
    "edges.xlsx": lambda frame, path: frame.to_excel(path, index=False, engine="xlsxwriter"),
    "spark.parquet": lambda frame, path: frame.to_parquet(path, partition_cols=["relation"]),
}


def random_edges(count: int) -> np.ndarray:
    nodes = count // EDGES_PER_NODE
    return np.random.default_rng(0).integers(0, [nodes, 20, nodes], (count, 3))


def write(path: Path, count: int) -> None:
    edges = random_edges(count)
    if path.name in FRAMES:
        frame = pd.DataFrame(edges, columns=["head", "relation", "tail"]).astype(str)
        FRAMES[path.name](frame.radd(["node", "r", "node"]), path)
        return
    first, node, between, edge, last = TEXTS[path.name]
    nodes = "".join(node.format(n=number) for number in range(count // EDGES_PER_NODE))
    path.write_text(first + nodes + between + "".join(edge.format(h=h, r=r, t=t) for h, r, t in edges.tolist()) + last)


def write_with_nodes(edges: Path, nodes: Path, entity: str, relation: str, description: str) -> None:
    ids = [entity.format(number) for number in range(EDGES_BESIDE_PANDAS // EDGES_PER_NODE)]
    facts = (f"{ids[h]},{relation.format(r)},{ids[t]}\n" for h, r, t in random_edges(EDGES_BESIDE_PANDAS).tolist())
    edges.write_text("head,relation,tail\n" + "".join(facts))
    rows = [(label, f"Name of {n}", f"Kind {n % 9}", description.format(n)) for n, label in enumerate(ids)]
    pd.DataFrame(rows, columns=["id", "name", "type", "description"]).to_csv(nodes, index=False)


def read(path: Path, nodes: Path | None = None, by_pandas: bool = False) -> tuple[float, float]:
    """CPU seconds, and the megabytes by which the process's peak grew."""
    import pyarrow.parquet  # noqa: F401
    import scipy.sparse.csgraph  # noqa: F401

    import kgbench.data.own

    def peak() -> float:
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)

    start, before = time.process_time(), peak()
    if by_pandas:
        pd.read_csv(path), pd.read_csv(nodes)
    else:
        kgbench.dataset(path, nodes=nodes)
    return time.process_time() - start, peak() - before


def measure(names: list[str]) -> dict:
    # A child's peak memory starts at its parent's, so the children are forked from a small, clean server.
    context, report = multiprocessing.get_context("forkserver"), {}
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1, context, max_tasks_per_child=1) as pool:

        def least(*arguments: object) -> np.ndarray:
            return np.min([pool.submit(read, *arguments).result() for _ in range(REPEATS)], axis=0)

        for name in names:
            paths = [Path(tempfile.mkdtemp(dir=folder)) / name for _ in range(2)]
            if name in BESIDE_PANDAS:
                edges, nodes = (paths[0].with_name(each) for each in ("edges.csv", "nodes.csv"))
                write_with_nodes(edges, nodes, *BESIDE_PANDAS[name])
                first, second = least(edges, nodes, True), least(edges, nodes)
            else:
                write(paths[0], EDGES)
                write(paths[1], 10 * EDGES)
                first, second = map(least, paths)
            columns = {"seconds": (first[0], second[0]), "megabytes": (first[1], second[1])}
            report[name] = {key: [round(a, 2), round(b, 2), f"{b / a:.1f}x"] for key, (a, b) in columns.items()}
            print(name, json.dumps(report[name]), flush=True)
    return report


if __name__ == "__main__":
    measure(sys.argv[1:] or [*BESIDE_PANDAS, *TEXTS, *FRAMES])

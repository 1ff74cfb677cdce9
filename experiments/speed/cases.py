"""The jobs that kgbench and its peers are timed at. Both environments import this, so it imports neither."""

import time
from dataclasses import dataclass

WARM_UP_STEPS = 2
SECONDS = 2.0  # per measurement, after the warm-up
QUERIES = 10_000  # of the job `top`
# Their quick recipes on FB15k-237: the width, the (width, width) products of a row's cells, and the negatives.
RECURRENT = {"dskg": (256, 7, 1024), "rsn": (128, 49 / 3, 512)}


@dataclass(frozen=True)
class Case:
    """Training is Adam at 0.001 without penalties, on uniform negatives per positive or on `all` entities."""

    kind: str  # the function of each tool's module
    model: str
    data: str
    peers: str
    width: int = 200  # real numbers
    batch_size: int = 512
    negatives: int | str = 1
    loss: str = "margin"
    filters: int = 0
    short: bool = False  # part of the short form

    @property
    def job(self):
        if self.kind == "train" and self.peers != "plain":
            return f"train {self.model}, {self.loss}, {self.negatives} negatives"
        return f"{self.kind} {self.model}".strip()

    @property
    def unit(self):
        units = {"rank": "queries", "top": "queries", "sample": "negatives", "pass": "queries"}
        return units.get(self.kind, "rows")

    def flops(self, entities):
        """Necessary for one unit, where matrix products are the work."""
        if self.kind == "train" and self.model in RECURRENT:
            width, squares, negatives = RECURRENT[self.model]
            return 6 * width * (squares * width + negatives + 2 * 237)
        if self.model not in ("distmult", "complex", "rotate", "conve"):
            return 0
        per_query = self.filters * 18 * 18 * (9 + self.width) + entities * self.width
        return 2 * per_query * (3 if self.negatives == "all" else self.kind in ("rank", "top"))


FB, ALL = "fb15k-237", "pykeen pyg torchkge"
CASES = [
    Case("train", "transe", FB, ALL, short=True),
    Case("train", "distmult", FB, ALL),
    Case("train", "complex", FB, ALL, short=True),
    Case("train", "rotate", FB, "pykeen pyg"),
    Case("train", "transe", "nell-995", ALL, 100, 1024, 2),
    Case("train", "transe", "umls", ALL, 100, 256, 2, short=True),
    Case("train", "transe", FB, ALL, negatives=64),
    Case("train", "complex", FB, ALL, negatives=64, loss="logistic", short=True),
    Case("train", "rotate", FB, "pykeen", negatives=64, loss="adversarial"),
    Case("train", "convkb", "nell-995", "pykeen torchkge", 200, 128, 40, "logistic", 50, short=True),
    Case("train", "complex", FB, "pykeen", negatives="all", loss="softmax", short=True),
    # PyKEEN holds batch x entities x width for these, so their batches are small.
    Case("train", "distmult", FB, "pykeen", 200, 64, negatives="all", loss="softmax"),
    Case("train", "conve", FB, "pykeen", 200, 64, negatives="all", loss="softmax", filters=32),
    Case("train", "compgcn", FB, "pykeen", 128, 64, negatives="all", loss="softmax"),
    # No peer has these: their `quick` recipes, against the same with every kernel replaced by its definition.
    *(Case("train", model, "nell-995", "plain") for model in ("korder", "kbat")),
    *(Case("train", model, FB, "plain") for model in ("ptranse", "rsn", "dskg", "rgcn")),
    *(Case("train", model, "fb237-v1", "plain") for model in ("snri", "nbfnet")),
    Case("train", "passleaf", "nl27k", "plain"),
    Case("pass", "nbfnet", "fb237-v1", "pyg", 32, 16, short=True),
    Case("pass", "nbfnet", "wn18rr-v1", "pyg", 32, 16),
    Case("rank", "transe", FB, ALL, short=True),
    Case("rank", "distmult", FB, ALL),
    Case("rank", "complex", FB, ALL, short=True),
    Case("rank", "rotate", FB, "pykeen pyg"),
    Case("rank", "conve", FB, "pykeen", filters=32),
    Case("rank", "compgcn", FB, "pykeen", 128),
    Case("rank", "convkb", "nell-995", "pykeen", filters=50),
    *(Case("rank", model, FB, "plain") for model in ("ptranse", "dskg", "rsn", "rgcn")),
    *(Case("rank", model, "fb237-v1", "plain") for model in ("nbfnet", "snri")),
    Case("rank", "korder", "umls", "plain"),
    Case("rank", "passleaf", "nl27k", "plain"),
    Case("load", "", FB, "pykeen torchkge", short=True),
    Case("split", "", FB, "pykeen torchkge"),
    Case("sample", "filtered", FB, "pykeen", batch_size=1024, negatives=64, short=True),
    Case("sample", "unfiltered", FB, ALL, batch_size=1024, negatives=64),
    Case("top", "complex", FB, "pykeen torchkge", short=True),
]


def rate(step, warm_up=WARM_UP_STEPS, seconds=SECONDS):
    """Units per second of `step()`, which returns how many it did."""
    for _ in range(warm_up):
        step()
    units, started = 0, time.perf_counter()
    while time.perf_counter() - started < seconds:
        units += step()
    return units / (time.perf_counter() - started)


def once(job, units):
    started = time.perf_counter()
    job()
    return units / (time.perf_counter() - started)

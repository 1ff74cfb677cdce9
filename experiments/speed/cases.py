"""The settings that kgbench and its peers are timed at. Both environments import this, so it imports neither."""

import json
import resource
import sys
from dataclasses import dataclass


@dataclass(frozen=True)
class Training:
    """Uniform negatives per positive, none a training triple; Adam at 0.001; fp32; no weight decay."""

    model: str
    data: str
    width: int
    batch_size: int
    negatives: int
    filters: int = 0
    dropout: float = 0.0


# The k-order paper's first and last stage.
TRAINING = {
    "train transe": Training("transe", "nell-995", 100, 1024, 2),
    "train transe, 64 negatives": Training("transe", "fb15k-237", 200, 512, 64),
    "train transe, small graph": Training("transe", "umls", 100, 256, 2),
    "train convkb": Training("convkb", "nell-995", 200, 128, 40, filters=50, dropout=0.3),
    "train convkb, small graph": Training("convkb", "umls", 200, 128, 10, filters=50, dropout=0.3),
}
RANKING = {
    "rank transe": Training("transe", "nell-995", 200, 0, 0),
    "rank convkb": Training("convkb", "nell-995", 200, 0, 0, filters=50),
    "rank convkb, 500 filters": Training("convkb", "nell-995", 200, 0, 0, filters=500),
}
ENCODERS = {"train korder encoder": "korder", "train kbat encoder": "kbat"}  # the quick NELL-995 stage, in fp32
WARM_UP_STEPS = 3
SECONDS = 6.0  # of training steps per measurement


def report(per_second: float) -> None:
    """A worker's one line of output."""
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    print(json.dumps({"per_second": per_second, "peak_memory_mb": round(peak)}))

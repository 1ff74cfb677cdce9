"""Every model trains on an odd graph, or refuses it with a message."""

import contextlib
import itertools
import math
from pathlib import Path

import pandas as pd
import pytest
from support import train

import kgbench

MODELS = sorted(file.stem for file in Path(__file__).parents[2].glob("conf/model/*.yaml"))
GRAPHS = {
    "one relation": [(i, 0, (i + step) % 9) for i in range(9) for step in (1, 2, 4)],
    "only self-loops": [(i, r, i) for i in range(7) for r in range(4)],
    "complete": list(itertools.product(range(4), range(2), range(4))),
    "star": [(0, r, i) for i in range(1, 12) for r in range(2)],
    "ten triples": [(i % 4, i % 3, (i * i + 1) % 5) for i in range(10)],
}


@pytest.mark.parametrize("model", MODELS)
def test_it_trains_and_predicts_or_says_why_not(model, tmp_path):
    trained = 0
    for name, rows in GRAPHS.items():
        frame = pd.DataFrame([(f"e{h}", f"r{r}", f"e{t}") for h, r, t in rows], columns=["head", "relation", "tail"])
        frame["confidence"] = [0.5 + row % 2 / 2 for row in range(len(rows))]
        with contextlib.suppress(kgbench.InputError):
            run = train(tmp_path / name, f"model={model}", "trainer.max_epochs=1", data=frame)
            assert all(map(math.isfinite, run.predict(head="e0", relation="r0", known=True).score)), name
            trained += 1
    assert trained >= 4

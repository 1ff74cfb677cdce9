"""Every model trains on an odd graph, or refuses it with a message."""

import contextlib
import itertools
import math
from pathlib import Path

import pandas as pd
import pytest
from support import train

import kgbench
from kgbench.config.settings import check
from kgbench.runs import runner as run_module

MODELS = sorted(file.stem for file in Path(__file__).parents[2].glob("conf/model/*.yaml"))
GRAPHS = {
    "one relation": [(i, 0, (i + step) % 9) for i in range(9) for step in (1, 2, 4)],
    "only self-loops": [(i, r, i) for i in range(7) for r in range(4)],
    "complete": list(itertools.product(range(4), range(2), range(4))),
    "star": [(0, r, i) for i in range(1, 15) for r in range(3) if (i + r) % 3],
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


PROTOCOLS = {
    "ranking": {},
    "sequential": {"pairs": 20, "triples": 50},
    "uncertain": {"checkpoints": "one"},
    "relations": {"negatives": "relation"},
    "inductive": {"select": "mrr", "rows": 10},
}


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("model", ["distmult", "dskg", "passleaf", "rgcn", "nbfnet"])
def test_a_model_works_under_any_protocol_or_is_refused_before_training(model, protocol, tmp_path, monkeypatch):
    def with_protocol(config):
        config.values["model"]["protocol"] = {"name": protocol, **PROTOCOLS[protocol]}
        return check(config)

    monkeypatch.setattr(run_module, "check", with_protocol)
    for has_both in (True, False):  # confidences and a second graph
        data = (
            "data.size=700",
            "data.test=0.02",
            "data.valid=0.02",
            f"data.confidence={has_both}",
            f"data.inductive={has_both}",
        )
        brief = f"model={model}", "trainer.max_epochs=1", "trainer.limit_train_batches=1", *data
        lacks_confidences = not has_both and (model == "passleaf" or protocol == "uncertain")
        if lacks_confidences or (
            has_both and {"uncertain": "passleaf", "inductive": "nbfnet"}.get(protocol, model) != model
        ):
            with pytest.raises(kgbench.InputError, match=r"confidences|second graph"):
                train(tmp_path / "refused", *brief)
            assert not (tmp_path / "refused").exists()
        else:
            run = train(tmp_path / str(has_both), *brief)
            assert run.results["test/queries"] == 2 * len((run.tested if protocol == "inductive" else run).dataset.test)

"""One curve of kgbench: python quality_kgbench.py OVERRIDE ..., which runs `kgbench OVERRIDE ...` under the clock."""

import gc
import json
import sys
import tempfile
from pathlib import Path

import torch._dynamo  # noqa: F401  which every optimiser imports when it is first made
from numba.core.registry import cpu_target
from pytorch_lightning import Callback
from quality_curve import Curve

import kgbench.runs.job  # noqa: F401  which the command imports late
from kgbench.cli import main
from kgbench.evaluation.steps import scoring
from kgbench.nn.weights import MAIN
from kgbench.runs import stages


class Watch(Callback):
    """It validates within epochs, and ends the command at its last step. The hybrid has no curve, and runs on."""

    def __init__(self, curve):
        self.curve, self.about = curve, {}

    def on_train_batch_end(self, trainer, module, outputs, batch, batch_idx):
        def validate():
            with scoring(module.device):
                scores = module.protocol.validate(module.network)
            module.network.train()
            return scores[module.protocol.criteria[MAIN].key]

        self.about = {
            "epoch": trainer.current_epoch + 1,
            "precision": "bf16" if "bf16" in trainer.precision else "fp32",
        }
        if module.plan.settings.rerank:
            return
        is_over = trainer.is_last_batch and self.about["epoch"] == trainer.max_epochs
        if is_over or self.curve.seconds >= self.curve.due:
            self.curve.add(validate, **self.about)
        if is_over:
            sys.exit()


if __name__ == "__main__":
    cpu_target.target_context.refresh()  # numba loads its compiler at the first call, which is part of importing it
    gc.freeze()
    watch, fit = Watch(Curve()), stages.fit
    stages.fit = lambda module, data, callbacks, *rest: fit(module, data, [*callbacks, watch], *rest)
    with tempfile.TemporaryDirectory() as folder:
        if status := main([*sys.argv[1:], f"run_dir={folder}/run"]):
            sys.exit(status)
        watch.curve.add(lambda: json.loads(Path(folder, "run", "results.json").read_text())["valid/mrr"], **watch.about)

"""A plugin: uniform negatives, until the step at which `negatives.fault` strikes. FAULTS=off mends it."""

import os
import signal
from pathlib import Path

import kgbench
from kgbench.negatives.uniform import UniformSampler


@kgbench.register("sampler", "faulty")
class Faulty(UniformSampler):
    def __init__(self, graph, wanted, *, fault: str):
        super().__init__(graph, wanted)
        self.fault = "none" if os.environ.get("FAULTS") == "off" else fault

    def on_train_epoch_start(self, trainer, pl_module):
        if trainer.current_epoch == 1 and self.fault == "raise":
            raise ZeroDivisionError("as asked")
        if trainer.global_rank == 1 and self.fault == "second":
            raise ZeroDivisionError("on the second rank")
        if trainer.current_epoch == 1 and self.fault == "die":
            os.kill(os.getpid(), signal.SIGKILL)

    def on_train_end(self, trainer, pl_module):
        if "WITNESS" in os.environ:
            from kgbench.runs.checkpoints import weights_digest

            with Path(os.environ["WITNESS"], f"rank{trainer.global_rank}").open("a") as file:
                print(weights_digest(pl_module.network), file=file)

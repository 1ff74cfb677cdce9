"""Data-parallel training. Lightning spawns the processes; its plain `ddp` would repeat the command, sweep and all."""

import os
import signal
import sys
from collections.abc import Sequence
from datetime import timedelta
from pathlib import Path
from typing import Any

import torch
from pytorch_lightning.plugins.environments import LightningEnvironment, SLURMEnvironment
from pytorch_lightning.strategies import DDPStrategy

from kgbench.config.settings import TrainerSettings
from kgbench.errors import InputError
from kgbench.runs.device import prepare
from kgbench.runs.orphans import exit_with
from kgbench.runs.plugins import load_plugins

_PATIENCE = timedelta(days=1)  # the other nodes wait while the first one tests


class Nodes(LightningEnvironment):
    """Also under Slurm, where a job is one task on each node, not one for each device."""

    def __init__(self, count: int) -> None:
        super().__init__()
        rank = os.environ.get("NODE_RANK", os.environ.get("SLURM_NODEID", "")) if count > 1 else "0"
        if not rank.isdecimal() or int(rank) >= count:
            raise InputError(f"With trainer.num_nodes={count}, set NODE_RANK on each node, from 0 to {count - 1}.")
        self.rank, self.address = int(rank), _meeting_point() if count > 1 else None

    def node_rank(self) -> int:
        return self.rank


class SpawnedDDP(DDPStrategy):
    """The processes of one node meet through a file in `scratch`, so that nothing listens beyond the machine."""

    def __init__(self, options: TrainerSettings, plugins: Sequence[Path], scratch: Path) -> None:
        nodes = Nodes(options.num_nodes)
        super().__init__(start_method="spawn", cluster_environment=nodes)
        self.options, self.plugin_files, self.address = options, plugins, nodes.address or (scratch / "ranks").as_uri()
        self.parent, self.threads = os.getpid(), torch.get_num_threads()

    def __reduce__(self) -> tuple[Any, ...]:
        return _after_loading, (self.plugin_files,), self.__getstate__()

    def setup_distributed(self) -> None:
        exit_with(self.parent)
        torch.set_num_threads(max(1, self.threads // self.num_processes))
        prepare(self.options, self.root_device)
        if self.num_nodes == 1 and sys.platform == "linux":
            for variable in ("GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME"):
                os.environ.setdefault(variable, "lo")
        self.set_world_ranks()
        backend = "nccl" if self.root_device.type == "cuda" else "gloo"
        torch.distributed.init_process_group(backend, self.address, _PATIENCE, self.world_size, self.global_rank)
        super().setup_distributed()

    def on_train_start(self) -> None:
        signal.signal(
            signal.SIGTERM, signal.SIG_DFL
        )  # Lightning's handler starts a broadcast that others do not expect


def _after_loading(plugins: Sequence[Path]) -> SpawnedDDP:
    """A new process unpickles the strategy first, so the plugins' classes are there for all that follows."""
    load_plugins(plugins)
    return SpawnedDDP.__new__(SpawnedDDP)


def _meeting_point() -> str:
    if "SLURM_NODEID" in os.environ:
        slurm = SLURMEnvironment(auto_requeue=False)
        return f"tcp://{slurm.main_address}:{slurm.main_port}"
    if not {"MASTER_ADDR", "MASTER_PORT"} <= os.environ.keys():
        raise InputError("On several nodes, set MASTER_ADDR and MASTER_PORT to node 0's address and a free port.")
    return f"tcp://{os.environ['MASTER_ADDR']}:{os.environ['MASTER_PORT']}"

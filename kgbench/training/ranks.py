"""The processes of data-parallel training. The first leads: it alone reads, writes and evaluates.

The others are started here, not by Lightning, whose children would repeat the parent's command line, sweep and all.
They are sent each stage's order, so they need neither the data nor the run folder.
"""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from pathlib import Path

import torch
from torch import distributed

from kgbench.config.settings import Trainer
from kgbench.errors import InputError
from kgbench.plugins import load_plugins
from kgbench.processes import Remote
from kgbench.training.device import Place, choose_device, choose_precision, count_devices, prepare
from kgbench.training.lightning import fit
from kgbench.training.monitor import Monitor
from kgbench.training.parts import Order

_PATIENCE = timedelta(days=1)  # the others wait in a collective while the first one evaluates


class Ranks:
    """A context: this process is the first on its node. With one device, nothing is started."""

    def __init__(self, options: Trainer, plugins: Sequence[Path]) -> None:
        self.options, self.plugins, self.device = options, plugins, choose_device(options)
        choose_precision(options, self.device)
        self.place = Place(_node_rank(options.num_nodes), 0, options.num_nodes, count_devices(options, self.device))
        self.threads = max(1, torch.get_num_threads() // self.place.devices)
        self._exits, self._helpers, self._joined = ExitStack(), list[Remote](), False

    @property
    def leads(self) -> bool:
        return self.place.rank == 0

    def __enter__(self) -> "Ranks":
        prepare(self.options, self.device)
        if self.place.nodes > 1:  # the other nodes wait for this one, even if there is nothing left to train
            with self._exits:
                self._join()
                if not self.leads:
                    _follow(self.options, self.place)
                self._exits = self._exits.pop_all()
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        with self._exits:
            if self._joined and failure is None:
                if self.leads:
                    distributed.broadcast_object_list([None])
                for helper in self._helpers:
                    helper.result()
            elif failure is not None and issubclass(failure, RuntimeError):
                for helper in self._helpers:
                    if helper.connection.poll(1):  # its error says more than a closed connection does
                        helper.result()

    @contextmanager
    def training(self, order: Order) -> Iterator[None]:
        """The others train on this order meanwhile, on their share of the cores."""
        if self.place.ranks == 1:
            yield
            return
        if not self._joined:
            self._join()
        distributed.broadcast_object_list([order])
        threads = torch.get_num_threads()
        torch.set_num_threads(self.threads)
        try:
            yield
        finally:
            torch.set_num_threads(threads)

    def _join(self) -> None:
        if self.place.nodes > 1:
            address = _address()
        else:  # nothing listens beyond this machine
            address = Path(self._exits.enter_context(tempfile.TemporaryDirectory()), "ranks").as_uri()
            for variable in ("GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME"):
                if variable not in os.environ and Path("/sys/class/net/lo").exists():
                    os.environ[variable] = "lo"
                    self._exits.callback(os.environ.pop, variable)
        env = {"OMP_NUM_THREADS": str(self.threads)}
        for _ in range(1, self.place.devices):
            self._helpers.append(Remote(f"{__name__}:Helper", self.plugins, env=env))
            self._exits.callback(self._helpers[-1].close, 2)
            self._helpers[-1].submit("ready")
        for local, helper in enumerate(self._helpers, 1):
            helper.result()  # or this process would wait for one that failed to start
            helper.submit("help", self.options, self.place._replace(local=local), address)
        _connect(self.options, self.place, address)
        self._exits.callback(distributed.destroy_process_group)
        self._joined = True


class Helper:
    ends_on_error = True  # which closes its connections, or the others would wait for it

    def __init__(self, plugins: Sequence[Path]) -> None:
        load_plugins(plugins)

    def ready(self) -> None:
        pass

    def help(self, options: Trainer, place: Place, address: str) -> None:
        _connect(options, place, address)
        _follow(options, place)
        distributed.destroy_process_group()


def _connect(options: Trainer, place: Place, address: str) -> None:
    device = choose_device(options, place.local)
    prepare(options, device)
    backend = "cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo"
    distributed.init_process_group(backend, address, _PATIENCE, place.ranks, place.rank)


def _follow(options: Trainer, place: Place) -> None:
    while True:
        distributed.broadcast_object_list(received := list[Order | None]([None]))
        if (order := received[0]) is None:
            return
        parts = order.build()
        monitor = Monitor(parts.network, None, None, order, Path(os.devnull), lambda row: None)
        fit(order, parts, [monitor], choose_device(options, place.local), place)


def _node_rank(nodes: int) -> int:
    rank = os.environ.get("NODE_RANK", os.environ.get("SLURM_NODEID", "")) if nodes > 1 else "0"
    if not rank.isdecimal() or int(rank) >= nodes:
        raise InputError(f"With trainer.num_nodes={nodes}, set NODE_RANK on each node, from 0 to {nodes - 1}.")
    return int(rank)


def _address() -> str:
    if "SLURM_NODEID" in os.environ:
        from pytorch_lightning.plugins.environments import SLURMEnvironment

        slurm = SLURMEnvironment(auto_requeue=False)
        return f"tcp://{slurm.main_address}:{slurm.main_port}"
    if not {"MASTER_ADDR", "MASTER_PORT"} <= os.environ.keys():
        raise InputError("On several nodes, set MASTER_ADDR and MASTER_PORT to node 0's address and a free port.")
    return f"tcp://{os.environ['MASTER_ADDR']}:{os.environ['MASTER_PORT']}"

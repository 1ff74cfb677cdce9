"""Networks on disk: tensors, settings and a registered name. Reading executes no code."""

import hashlib
import pickle
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch

from kgbench import registry
from kgbench.files import atomic_write, damage_explained
from kgbench.graph.triples import Graph
from kgbench.nn.network import Network


def write_checkpoint(path: Path, checkpoint: Mapping[str, Any]) -> None:
    try:
        with atomic_write(path) as file:
            torch.save(checkpoint, file)
    except RuntimeError as error:  # torch's writer hides the file's own error, such as a full disk
        if isinstance(error.__context__, OSError):
            raise error.__context__ from None
        raise


def read_checkpoint(path: Path, lazily: bool = True) -> dict[str, Any]:
    with damage_explained(path, pickle.UnpicklingError, RuntimeError):
        return torch.load(path, map_location="cpu", weights_only=True, mmap=lazily)


def load_network(path: Path, graph: Graph) -> Network:
    """The network in a checkpoint {"network": settings, "state": tensors}, over the graph that it was trained on."""
    checkpoint = read_checkpoint(path)
    with damage_explained(path, RuntimeError), torch.random.fork_rng(devices=[]):
        network: Network = registry.build("network", checkpoint["network"], graph)
        network.load_state_dict(checkpoint["state"])
    return network.eval()


def weights_digest(network: Network) -> str:
    digest = hashlib.sha256()
    for parameter in network.parameters():
        digest.update(parameter.detach().cpu().numpy().tobytes())
    return digest.hexdigest()

"""Networks on disk: tensors, settings and a registered name. Reading executes no code."""

import hashlib
import io
import pickle
import zipfile
import zlib
from collections.abc import Mapping
from mmap import mmap
from pathlib import Path
from typing import Any

import torch

from kgbench.files import atomic_write, damage_explained
from kgbench.graph.triples import Graph
from kgbench.nn.network import Network
from kgbench.nn.weights import MAIN, Weights
from kgbench.runs.array_file import fingerprint, mapped


def write_checkpoint(path: Path, checkpoint: Mapping[str, Any]) -> None:
    try:
        torch.serialization.set_crc32_options(True)  # reading depends on them
        with atomic_write(path) as file:
            torch.save(checkpoint, file)
    except RuntimeError as error:  # torch's writer hides the file's own error, such as a full disk
        if isinstance(error.__context__, OSError):
            raise error.__context__ from None
        raise


def read_checkpoint(
    path: Path, lazily: bool = True, checked: bool = True, opened: mmap | None = None
) -> dict[str, Any]:
    """The file is a zip archive with a CRC-32 of each tensor, which torch writes and never checks.

    Checking reads the whole file, so leave it out where the weights are not used. `opened` is the file as it was
    earlier, which is read in its place if it has been replaced since.
    """
    with damage_explained(path, pickle.UnpicklingError, RuntimeError, zipfile.BadZipFile, zlib.error):
        is_replaced = opened is not None and not (path.is_file() and fingerprint(opened) == fingerprint(mapped(path)))
        source = io.BytesIO(opened) if opened is not None and is_replaced else path
        if checked:
            with zipfile.ZipFile(source) as archive:
                if archive.testzip() is not None:
                    raise ValueError("a checksum does not match")
        if isinstance(source, io.BytesIO):
            source.seek(0)
        return torch.load(source, map_location="cpu", weights_only=True, mmap=lazily and not is_replaced)


class Checkpoint(Weights):
    """A file {"network": settings, "states": {purpose: tensors}, …}. It stays as read if the file is replaced."""

    def __init__(
        self, path: Path, device: torch.device | str = "cpu", for_validation: bool = False, opened: mmap | None = None
    ) -> None:
        self.path, content = path, read_checkpoint(path, opened=opened)
        with damage_explained(path):
            super().__init__(content["network"], content["states"], device, content["epochs"], {}, for_validation)

    def network(self, graph: Graph, purpose: str = MAIN) -> Network:
        with damage_explained(self.path, RuntimeError):
            return super().network(graph, purpose)


def weights_digest(network: Network) -> str:
    digest = hashlib.sha256()
    for parameter in network.parameters():
        digest.update(parameter.detach().cpu().numpy().tobytes())
    return digest.hexdigest()

"""Compressed files and archives, within the limits on size."""

import bz2
import gzip
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

from kgbench.errors import InputError

MAX_BYTES = 4 * 2**30  # of one file or archive, unpacked
MAX_ROWS = 100_000_000
MAX_MEMBERS = 20_000
BLOCK_BYTES = 2**24
_UNMEASURED_BYTES = 2**28  # that are unpacked into memory before the whole size is known
_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".gzip": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
FAULTS = (OSError, EOFError, zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError)


def check_size(path: Path | str, *, size: int = 0, rows: int = 0) -> None:
    if size > MAX_BYTES or rows > MAX_ROWS:
        raise InputError(
            f"{path} is too large: the limit is {MAX_BYTES / 2**30:g} GiB unpacked and {MAX_ROWS:,} rows. "
            "Keep only the relations and columns that you need."
        )


def unreadable(path: Path, error: Exception) -> InputError:
    cause = getattr(error, "strerror", None) or str(error).partition("\n")[0][:200]
    return InputError(f"Cannot read {path}: {cause}. Check that it is a whole file of the format that its name says.")


def uncompressed(path: Path) -> Path:
    """Its name without .gz, .bz2 or .xz."""
    return path.with_suffix("") if path.suffix.lower() in _OPENERS else path


def opened(path: Path) -> IO[bytes]:
    return _OPENERS.get(path.suffix.lower(), open)(path, "rb")


def read_bytes(path: Path) -> bytes:
    if uncompressed(path) == path:
        return path.read_bytes()
    with opened(path) as file:
        blocks = []
        while block := file.read(BLOCK_BYTES):
            check_size(path, size=file.tell())
            if file.tell() <= _UNMEASURED_BYTES:  # so that a file past the limit never fills the memory
                blocks.append(block)
        file.seek(sum(map(len, blocks)))
        return b"".join([*blocks, file.read()])


def is_archive(path: Path) -> bool:
    return uncompressed(path).suffix.lower() in (".zip", ".tar", ".tgz") and path.is_file()


def unpack(archive: Path, folder: Path) -> None:
    """Only its plain files, and none outside the folder."""
    try:
        if archive.suffix.lower() == ".zip":
            with zipfile.ZipFile(archive) as zipped:
                _check_members(archive, len(zipped.infolist()), sum(each.file_size for each in zipped.infolist()))
                zipped.extractall(folder)
            return
        with tarfile.open(archive) as tarred:
            for count, member in enumerate(tarred, 1):
                _check_members(archive, count, member.offset_data + member.size)
                if member.isfile() and not member.issparse():
                    tarred.extract(member, folder, filter="data")
    except (*FAULTS, RuntimeError) as error:  # the last is for a password, or an unknown compression
        raise unreadable(archive, error) from error


def _check_members(archive: Path, count: int, size: int) -> None:
    check_size(archive, size=size)
    if count > MAX_MEMBERS:
        raise InputError(f"{archive} holds over {MAX_MEMBERS:,} files, which is the limit. Pack only the graph.")

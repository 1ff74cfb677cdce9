"""Stored files: a kill or a full disk never leaves half of one, and a damaged one gets a message."""

import glob
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from kgbench.errors import InputError

PARTIAL_SUFFIX = ".partial"
Paths = Iterable[str | os.PathLike[str]] | str | os.PathLike[str]  # one or several


def user_path(path: str | os.PathLike[str]) -> Path:
    """A path as typed, with a leading ~ expanded. pathlib's own method raises on a name such as ~$facts.xlsx."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def user_paths(paths: Paths) -> list[Path]:
    return [user_path(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]


def may_exist(path: str | os.PathLike[str]) -> bool:
    """Whether it is there, is a glob that matches something, or lies in a file that may be an archive."""
    whole = user_path(path)
    return whole.exists() or any(map(Path.is_file, whole.parents)) or any(glob.iglob(str(whole), recursive=True))  # noqa: PTH207


@contextmanager
def atomic_write(path: Path) -> Iterator[IO[bytes]]:
    """Open a binary file that replaces `path` only once it is complete and on disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(path.name + PARTIAL_SUFFIX)
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic_write(path) as file:
        file.write(text.encode())


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=1, ensure_ascii=False, allow_nan=False) + "\n")


def read_json(path: Path) -> Any:
    with damage_explained(path):
        return json.loads(path.read_bytes())


@contextmanager
def damage_explained(path: Path, *errors: type[Exception]) -> Iterator[None]:
    """Turn a failure to make sense of a stored file into a message. `errors` are those of its format's library."""
    faults: tuple[type[Exception], ...] = (ValueError, KeyError, TypeError, EOFError, *errors)
    try:
        yield
    except InputError:
        raise
    except faults as error:
        raise InputError(
            f"{path} is damaged, or holds more than plain data, so it was not loaded. "
            "Get a fresh copy, or train into a new run_dir."
        ) from error

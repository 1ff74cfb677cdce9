"""The public data sets: which there are, and where their files are on this machine."""

import csv
import hashlib
import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from kgbench.errors import InputError
from kgbench.files import user_path

DOWNLOAD_TIMEOUT_S = 30


@dataclass(frozen=True)
class PinnedFile:
    file: str
    sha256: str
    url: str


@cache
def pinned_files() -> dict[str, list[PinnedFile]]:
    sets: dict[str, list[PinnedFile]] = {}
    with Path(__file__).with_name("catalogue.tsv").open(encoding="utf-8") as table:
        for row in csv.DictReader(table, delimiter="\t"):
            sets.setdefault(row.pop("name"), []).append(PinnedFile(**row))
    return sets


def catalogue_names() -> list[str]:
    return sorted(pinned_files())


def locate(name: str) -> tuple[Path, list[str]]:
    """The folder that holds the set, downloaded if KGBENCH_DATA lacks it, and notices about its files."""
    if root := os.environ.get("KGBENCH_DATA"):
        folder = user_path(root) / name
        if not folder.parent.is_dir():
            raise InputError(f"KGBENCH_DATA is {root!r}, which is not a folder. Correct it, or unset it to download.")
        if folder.is_dir():
            return folder, _compare_with_pinned(name, folder)
    return _download(name), []


def _compare_with_pinned(name: str, folder: Path) -> list[str]:
    changed = []
    for pinned in pinned_files()[name]:
        try:
            with (folder / pinned.file).open("rb") as file:
                if hashlib.file_digest(file, "sha256").hexdigest() != pinned.sha256:
                    changed.append(pinned.file)
        except OSError as error:
            raise InputError(f"Cannot read {error.filename}: {error.strerror}. Get it from {pinned.url}") from error
    if not changed:
        return []
    return [f"{folder} differs from the published {name} in {', '.join(changed)}: scores may not be comparable."]


def _download(name: str) -> Path:
    import pooch

    folder = Path(pooch.os_cache("kgbench")) / "data" / name
    downloader = pooch.HTTPDownloader(timeout=DOWNLOAD_TIMEOUT_S)
    for pinned in pinned_files()[name]:
        try:  # pooch writes to a temporary file, and moves it into place only if the checksum is right
            pooch.retrieve(pinned.url, f"sha256:{pinned.sha256}", pinned.file, folder, downloader=downloader)
        except (OSError, ValueError) as error:
            cause = str(error) if isinstance(error, OSError) else "what arrived has the wrong SHA-256 checksum"
            files = ", ".join(f"{name}/{each.file}" for each in pinned_files()[name])
            raise InputError(
                f"Could not download {pinned.url} into {folder}: {cause}. "
                f"Check the connection and try again, or set KGBENCH_DATA to a folder that holds {files}."
            ) from error
    return folder

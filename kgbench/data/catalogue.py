"""The public data sets: which there are, and where their files are on this machine."""

import csv
import hashlib
import os
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from kgbench.errors import InputError
from kgbench.files import user_path

DOWNLOAD_TIMEOUT_S, RETRIES = 30, 2
TEXT_SUFFIX = "-text"  # of the entries that are node tables, for data.nodes


@dataclass(frozen=True)
class PinnedFile:
    file: str
    checksum: str  # SHA-256, or "git:" and the SHA-1 of the git blob where only that is known
    url: str

    def matches(self, path: Path) -> bool:
        header = b"blob %d\0" % path.stat().st_size
        digest = hashlib.sha1(header) if self.checksum.startswith("git:") else hashlib.sha256()
        with path.open("rb") as file:
            return hashlib.file_digest(file, lambda: digest).hexdigest() == self.checksum.removeprefix("git:")


@cache
def pinned_files() -> dict[str, list[PinnedFile]]:
    sets: dict[str, list[PinnedFile]] = {}
    with Path(__file__).with_name("catalogue.tsv").open(encoding="utf-8") as table:
        for row in csv.DictReader(table, delimiter="\t"):
            sets.setdefault(row.pop("name"), []).append(PinnedFile(**row))
    return sets


def catalogue_names() -> list[str]:
    return sorted(name for name in pinned_files() if not name.endswith(TEXT_SUFFIX))


def text_files(name: str) -> tuple[list[Path], list[str]] | None:
    """If this names a set's text, as wn18rr-text does: its files, and notices about them."""
    if not name.endswith(TEXT_SUFFIX) or name not in pinned_files():
        return None
    folder, notices = locate(name)
    return [folder / pinned.file for pinned in pinned_files()[name]], notices


def locate(name: str) -> tuple[Path, list[str]]:
    """The folder that holds the set, downloaded if KGBENCH_DATA lacks it, and notices about its files."""
    if root := os.environ.get("KGBENCH_DATA"):
        folder = user_path(root) / name
        if not folder.parent.is_dir():
            raise InputError(f"KGBENCH_DATA is {root!r}, which is not a folder. Correct it, or unset it to download.")
        if folder.is_dir():
            return folder, _compare_with_pinned(name, folder)
    if all((path := Path(name, each.file)).is_file() and each.matches(path) for each in pinned_files()[name]):
        return Path(name), []  # the working folder has the very files
    import pooch
    from filelock import FileLock

    folder = Path(pooch.os_cache("kgbench")) / "data" / name
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_name(f".{name}.lock")):  # or one job would delete what another has just fetched
        return _download(name, folder), []


def _compare_with_pinned(name: str, folder: Path) -> list[str]:
    changed = []
    for pinned in pinned_files()[name]:
        try:
            if not pinned.matches(folder / pinned.file):
                changed.append(pinned.file)
        except OSError as error:
            raise InputError(f"Cannot read {error.filename}: {error.strerror}. Get it from {pinned.url}") from error
    if not changed:
        return []
    return [f"{folder} differs from the published {name} in {', '.join(changed)}: scores may not be comparable."]


def _download(name: str, folder: Path) -> Path:
    import pooch

    fetch = pooch.HTTPDownloader(progressbar=sys.stderr.isatty(), timeout=DOWNLOAD_TIMEOUT_S)
    for pinned in pinned_files()[name]:

        def download(url: str, output: str, registry: Any, pinned: PinnedFile = pinned) -> None:
            fetch(url, output, registry)
            if not pinned.matches(Path(output)):
                raise ValueError

        path = folder / pinned.file
        if path.exists() and pinned.matches(path):
            continue
        try:  # pooch writes to a temporary file, and moves it into place only if nothing is raised
            path.unlink(missing_ok=True)
            files = {"registry": {pinned.file: None}, "urls": {pinned.file: pinned.url}}
            pooch.create(folder, "", retry_if_failed=RETRIES, **files).fetch(pinned.file, downloader=download)
        except (OSError, ValueError) as error:
            cause = str(error) if isinstance(error, OSError) else "what arrived has the wrong checksum"
            needed = ", ".join(f"{name}/{each.file}" for each in pinned_files()[name])
            raise InputError(
                f"Could not download {pinned.url} into {folder}: {cause}. "
                f"Check the connection and try again, or set KGBENCH_DATA to a folder that holds {needed}."
            ) from error
    return folder

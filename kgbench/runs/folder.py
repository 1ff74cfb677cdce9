"""The run folder: its layout, its lock and its identity. docs/runs.md describes the files."""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kgbench.errors import InputError
from kgbench.files import (
    PARTIAL_SUFFIX,
    Paths,
    atomic_write,
    damage_explained,
    read_json,
    user_path,
    user_paths,
    write_json,
)

FORMAT = 1
BEST, LAST, REFIT = "best.ckpt", "last.ckpt", "refit.ckpt"
ANSWERING = "answering.arrays"
FAILED = "failed"  # in a sweep's folder: a file for each job that failed
DECISIONS, LISTS = "decisions.jsonl", "lists"  # of a reviewer; and those that `serve` has made, for its next start
_LOCK, _IDENTITY = ".lock", "identity.json"
_OF_HYDRA = (".hydra", "kgbench.log")  # which it writes before the run starts, if it is asked to
_PLUGIN_SCORES = "plugin-scores.json"
_OUTPUTS = ("results.json", "config.yaml", BEST, REFIT, _PLUGIN_SCORES, "metrics.csv", "tables", "plots")


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def results(self) -> Path:
        """Written last: a run is finished exactly when this exists."""
        return self.path / "results.json"

    @property
    def data(self) -> Path:
        return self.path / "data"

    @property
    def plugin_scores(self) -> Path:
        return self.path / _PLUGIN_SCORES

    @property
    def is_claimed(self) -> bool:
        return (self.path / _IDENTITY).is_file()

    @property
    def uses_outside_code(self) -> bool:
        return "code" in self._stored_identity() or self.plugin_scores.exists()

    def outcomes(self, split: str) -> Path:
        """By key of the results, the value of each fact of the split."""
        return self.path / "tables" / f"facts-{split}.npz"

    def read_results(self) -> dict[str, Any]:
        results = read_json(self.results)
        with damage_explained(self.results):
            if results["format"] != FORMAT:
                raise ValueError("not the folder's format")
        return results

    def read_config(self) -> dict[str, Any]:
        import yaml

        with damage_explained(file := self.path / "config.yaml", yaml.YAMLError):
            return dict(yaml.safe_load(file.read_bytes()))

    def stage(self, name: str, key: str) -> Path:
        return self.path / "stages" / f"{name}-{key}"

    @classmethod
    def within(cls, path: Path) -> Iterator["RunFolder"]:
        """The run folders at or below a path, finished or not."""
        if (path / _IDENTITY).is_file():
            yield cls(path)
            return
        for entry in sorted(path.iterdir()):
            if (
                entry.is_dir()
                and not entry.name.startswith(".")
                and (not entry.is_symlink() or (entry / _IDENTITY).exists())
            ):
                yield from cls.within(entry)

    @classmethod
    def finished(cls, path: str | os.PathLike[str]) -> "RunFolder":
        folder = cls(user_path(path))
        if not folder.is_claimed:
            raise InputError(f"{path} is not a run folder. Give the folder that training printed, such as runs/NAME.")
        folder._stored_identity()
        if not folder.results.is_file():
            raise InputError(f"The run in {path} has not finished. Repeat its command to resume it.")
        return folder

    @contextmanager
    def claimed(self, identity: dict[str, Any]) -> Iterator[None]:
        """Hold the folder for the run with this identity, refusing one that holds anything else."""
        if self.path.exists() and not (self.path / _IDENTITY).exists():
            ours = {_LOCK, _IDENTITY, _IDENTITY + PARTIAL_SUFFIX, *_OF_HYDRA}
            if not self.path.is_dir() or any(entry.name not in ours for entry in self.path.iterdir()):
                raise InputError(f"{self.path} exists and is not a run folder. Choose a new or empty run_dir.")
        self.path.mkdir(parents=True, exist_ok=True)
        with self.locked():
            if not (self.path / _IDENTITY).exists():
                write_json(self.path / _IDENTITY, {"format": FORMAT, "identity": identity})
            elif differences := _differences(self._stored_identity(), identity):
                raise InputError(f"{self.path} holds another run: {differences}. Choose another run_dir.")
            yield

    @contextmanager
    def created(self) -> Iterator["RunFolder"]:
        """A draft beside this folder, which takes its place once it is whole. The next one clears what a kill left."""
        path = self.path.resolve()
        if path.exists() and (not path.is_dir() or any(path.iterdir())):
            raise InputError(f"{self.path} already exists. Choose a new or empty folder.")
        holder = RunFolder(path.with_name(f".{path.name}{PARTIAL_SUFFIX}"))
        holder.path.mkdir(parents=True, exist_ok=True)
        with holder.locked():
            try:
                shutil.rmtree(draft := holder.path / "run", ignore_errors=True)
                yield RunFolder(draft)
                if path.exists():
                    path.rmdir()
                draft.rename(path)
            finally:
                shutil.rmtree(holder.path, ignore_errors=True)

    def descend_from(self, parent: "RunFolder", data_sha256: str) -> None:
        """Take the identity of an updated run, which no training command has."""
        identity = parent._stored_identity()
        identity |= {"updated_from": identity["data.sha256"], "data.sha256": data_sha256}
        write_json(self.path / _IDENTITY, {"format": FORMAT, "identity": identity})

    @contextmanager
    def locked(self) -> Iterator[None]:
        from filelock import FileLock, Timeout

        try:
            lock = FileLock(self.path / _LOCK).acquire(timeout=0)
        except Timeout:
            raise InputError(f"Another process is using {self.path}. Wait for it, or choose another run_dir.") from None
        with lock:
            yield

    def inherit_decisions(self, sources: Paths) -> None:
        """From a run whose facts this one is trained on. It is a copy, since each run appends to its own."""
        for file in (source / DECISIONS for source in user_paths(sources)):
            if file.is_file() and (file.parent / _IDENTITY).is_file():
                with atomic_write(self.path / DECISIONS) as copy:
                    copy.write(file.read_bytes())

    def set_aside_outputs(self) -> None:
        """Keep finished outputs under earlier/ before new ones are written."""
        if self.results.exists():
            number = 1 + len(list(self.path.glob("earlier/*/results.json")))
            earlier = self.path / "earlier" / str(number)
            for name in reversed(_OUTPUTS):
                if (self.path / name).is_dir():
                    shutil.copytree(self.path / name, earlier / name, dirs_exist_ok=True)
                elif (self.path / name).exists():
                    share_file(self.path / name, earlier / name)
            self.results.unlink()
        for name in (REFIT, ANSWERING, _PLUGIN_SCORES):
            (self.path / name).unlink(missing_ok=True)
        for name in ("tables", "plots"):
            shutil.rmtree(self.path / name, ignore_errors=True)

    def _stored_identity(self) -> dict[str, Any]:
        stored = read_json(self.path / _IDENTITY)
        if stored["format"] != FORMAT:
            raise InputError(f"{self.path} has format {stored['format']}, and this kgbench reads {FORMAT}. Upgrade it.")
        return stored["identity"]


def refit_of(results: Mapping[str, Any]) -> bool | str:
    """The value of `refit` under which the network that predicts was trained."""
    return "auto" if results.get("refit/spares_own_splits") else results["refit"]


def share_file(source: Path, target: Path) -> None:
    """Copy atomically, by a hard link where possible. That is safe because files here are replaced, never edited."""
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(target.name + PARTIAL_SUFFIX)
    partial.unlink(missing_ok=True)
    try:
        os.link(source, partial)
    except OSError:
        shutil.copyfile(source, partial)
    partial.replace(target)
    partial.unlink(missing_ok=True)  # renaming does nothing when both names are already one file


def _differences(stored: dict[str, Any], wanted: dict[str, Any], shown: int = 4) -> str:
    keys = [key for key in {**stored, **wanted} if stored.get(key) != wanted.get(key)]
    if "code" in keys and not ("code" in stored and "code" in wanted):  # a plugin may add no part that this run uses
        keys.remove("code")
    keys.sort(key=lambda key: key.count("."))
    plainly = {
        "data.sha256": "the data differs",
        "updated_from": "`kgbench update` wrote it",
        "nodes": "the nodes' names, types or text differ",
        "code": "the plugin's code, or a module that it imports, has changed",
    }
    lines = [plainly.get(key, f"{key} is {stored.get(key)} there and {wanted.get(key)} here") for key in keys[:shown]]
    return "; ".join(lines) + (f"; and {len(keys) - shown} more" if len(keys) > shown else "")

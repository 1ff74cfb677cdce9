"""What a reviewer accepted and rejected. It is kept in the run folder, as `decisions.jsonl`.

The file is a log that is only ever appended to. Each line is a JSON object:

    head, relation, tail    labels
    decision                "accepted" (it is true), "rejected" (it is false), or null, which undoes
    kind                    "suggestion" or "fact": whether the graph held it when it was judged
    time                    ISO 8601, in UTC
    probability, reasons    what the reviewer was shown: a number or null, and a list of texts

A triple's last line stands. A last line that a kill cut short was never acknowledged, and is ignored.
"""

from __future__ import annotations

import json
import os
import threading
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from kgbench.errors import InputError
from kgbench.files import write_text

ACCEPTED, REJECTED = "accepted", "rejected"
SUGGESTION, FACT = "suggestion", "fact"
Triple = tuple[str, str, str]


class Decision(NamedTuple):
    head: str
    relation: str
    tail: str
    decision: str | None
    kind: str = SUGGESTION
    time: str = ""
    probability: float | None = None
    reasons: Iterable[str] = ()

    @property
    def triple(self) -> Triple:
        return self.head, self.relation, self.tail

    def as_line(self) -> str:
        return json.dumps(self._asdict(), allow_nan=False) + "\n"


class DecisionLog:
    """Follows the file, so several processes may share it."""

    def __init__(self, path: Path) -> None:
        self.path, self._lock = path, threading.RLock()
        self._standing: dict[Triple, Decision] = {}
        self._seen, self._whole = (0, 0, 0), b""  # the file's state when it was read, and its complete lines

    def __reduce__(self) -> tuple[type, tuple[Path]]:
        return DecisionLog, (self.path,)

    def standing(self) -> dict[Triple, Decision]:
        """The oldest first. It is the same object for as long as the file is unchanged."""
        with self._lock:
            status = self.path.stat() if self.path.exists() else None
            state = (status.st_ino, status.st_size, status.st_mtime_ns) if status else (0, 0, 0)
            if state != self._seen:
                self._read(self.path.read_bytes() if status else b"")
                self._seen = state
            return self._standing

    def append(self, decision: Decision) -> None:
        """It is on disk when this returns."""
        from filelock import FileLock

        with self._lock, FileLock(self.path.with_name(f".{self.path.name}.lock")):
            self.standing()
            with self.path.open("ab") as file:
                file.truncate(len(self._whole))
                opening = "\n" if self._whole and not self._whole.endswith(b"\n") else ""
                file.write((opening + decision.as_line()).encode())
                file.flush()
                os.fsync(file.fileno())

    def replace(self, decisions: Iterable[Decision]) -> None:
        write_text(self.path, "".join(decision.as_line() for decision in decisions))

    def _read(self, content: bytes) -> None:
        start = len(self._whole) if content.startswith(self._whole) else 0
        standing, lines = dict(self._standing) if start else {}, content[start:].split(b"\n")
        for number, line in enumerate(lines, 1):
            if (decision := _parsed(line)) is not None:
                standing.pop(decision.triple, None)
                if decision.decision is not None:
                    standing[decision.triple] = decision
            elif number == len(lines):
                content = content.removesuffix(line)
            elif line.strip():
                number += content.count(b"\n", 0, start)
                raise InputError(f"{self.path}, line {number}: this is no decision. Correct the line, or remove it.")
        self._standing, self._whole = standing, content


def _parsed(line: bytes) -> Decision | None:
    try:
        decision = Decision(**json.loads(line))
    except (ValueError, TypeError):
        return None
    is_sound = all(isinstance(label, str) for label in decision.triple)
    return decision if is_sound and decision.decision in (ACCEPTED, REJECTED, None) else None

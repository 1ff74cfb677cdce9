"""From a file to UTF-8 bytes."""

import re
from itertools import islice
from pathlib import Path

import chardet
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgbench.data.readers.packing import read_bytes
from kgbench.data.readers.table import quoted
from kgbench.errors import InputError

UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
DETECTED = (*UNICODE, "cp1252", "cp1251", "gb18030", "cp932")
# These are too like one another to be taken unasked. The detector gets them so that it can say when one fits better.
OTHERS = (
    *(f"cp{page}" for page in (1250, 1253, 1254, 1255, 1256, 1257, 850, 866, 874, 949)),
    *("iso8859-2", "big5", "koi8-r", "mac-roman"),
)
_CLEAR_LEAD = 1.25  # in confidence, that a code page needs over any that reads otherwise
_COMMONEST_MARGIN = 1.5  # by which Windows-1252 may trail instead
_NON_ASCII = re.compile(rb"[\x80-\xff][\x30-\xff]*")  # a character of several bytes is never cut
_SAMPLED_WORDS, _CONTEXT_BYTES = 5000, 12


def read_utf8(path: Path, encoding: str | None = None) -> tuple[bytes, tuple[str, ...]]:
    """The text of the file, which may be compressed, and a notice if its code page was detected.

    `encoding` gives way to a file that is plainly Unicode, since one setting serves all the files of a run.
    """
    data = read_bytes(path)
    sample, notices = _telling_part(data), tuple[str, ...]()
    if not sample and encoding is None:  # ASCII, which is UTF-8 already
        return data, ()
    guesses = chardet.detect_all(sample, ignore_threshold=True, compat_names=False, include_encodings=DETECTED + OTHERS)
    if sample and guesses[0]["encoding"] in UNICODE:
        encoding = guesses[0]["encoding"]
    elif encoding is None:
        encoding = _code_page(path, sample, {str(each["encoding"]): each["confidence"] for each in guesses})
        notices = (
            f"{path}: read as {encoding.replace('cp125', 'Windows-125')}. If letters look wrong, set data.encoding.",
        )
    try:
        return data.decode(str(encoding)).removeprefix("\ufeff").encode(), notices
    except UnicodeDecodeError as error:
        line = len((error.object[: error.start].decode(error.encoding, "replace") + ".").splitlines())
        raise InputError(
            f"{path}, line {line}: the byte {error.object[error.start]:#04x} is not {encoding}. "
            "Correct that line or, if the whole file is in another encoding, name it with data.encoding."
        ) from None


def lines_of(text: bytes) -> pa.Array:
    text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    whole = pa.LargeStringArray.from_buffers(1, pa.py_buffer(np.array([0, len(text)], np.int64)), pa.py_buffer(text))
    return pc.split_pattern(whole, "\n").values


def _telling_part(data: bytes) -> bytes:
    """The words that are not ASCII. Among thousands of plain ids, the detector would not notice them."""
    if b"\0" in data[:4096]:  # UTF-16, UTF-32 or no text at all, none of which has such words
        return data[:4096]
    found = () if data.isascii() else islice(_NON_ASCII.finditer(data), _SAMPLED_WORDS)
    before = re.compile(rb"[ -~]*\Z")
    words = (before.findall(data[max(0, word.start() - _CONTEXT_BYTES) : word.start()])[0] + word[0] for word in found)
    return b"".join(word + b"\n\n" for word in dict.fromkeys(words))


def _code_page(path: Path, sample: bytes, confidences: dict[str, float]) -> str:
    """The detector's choice among the code pages that are taken unasked, unless it is unsure of it."""
    best = next(iter(confidences))
    if best == "None":
        raise InputError(f"{path} is not text. Give it the extension of its real format, or save it as UTF-8 CSV.")
    as_utf8 = sample.decode(errors="replace")
    if sum(not letter.isascii() for letter in as_utf8) >= 2 * as_utf8.count("\ufffd"):
        return "utf-8"  # but for a stray byte, whose line the decoder then names
    chosen = best if best in DETECTED else "cp1252"
    bar = confidences.get(chosen, 0) * (_COMMONEST_MARGIN if chosen == "cp1252" else 1 / _CLEAR_LEAD)
    for rival in (name for name, confidence in confidences.items() if confidence > bar):
        for lines in zip(*(sample.decode(name, "replace").splitlines() for name in (rival, chosen)), strict=False):
            if lines[0] != lines[1]:
                raise InputError(
                    f"{path} is not UTF-8, and its encoding is unclear: it has {quoted(lines[:1])} with data.encoding="
                    f"{rival}, or {quoted(lines[1:])} with data.encoding={chosen}. Add the one that is right."
                )
    return chosen

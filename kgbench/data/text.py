"""From a file to UTF-8 bytes, within the size limit."""

import gzip
from pathlib import Path

import chardet
import pyarrow as pa

from kgbench.errors import InputError

MAX_BYTES = 4 * 2**30  # of one file, unpacked
MAX_ROWS = 100_000_000
BLOCK_BYTES = 2**24
# What spreadsheets save. Given every code page to choose from, the detector mistakes one Latin page for another.
UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
ENCODINGS = (*UNICODE, "cp1252", "cp1251", "gb18030", "cp932")


def check_size(path: Path, *, size: int = 0, rows: int = 0) -> None:
    if size > MAX_BYTES or rows > MAX_ROWS:
        raise InputError(
            f"{path} is too large: the limit is {MAX_BYTES / 2**30:g} GiB unpacked and {MAX_ROWS:,} rows. "
            "Keep only the relations and columns that you need."
        )


def read_utf8(path: Path) -> tuple[bytes, tuple[str, ...]]:
    """The text of the file, which may be gzipped, and a notice if its encoding is not one of Unicode's."""
    data = _gunzip(path) if path.suffix.lower() == ".gz" else path.read_bytes()
    end = b"" if data[-1:].isascii() else b"\n\n"  # or a final accent would pass for UTF-8 that was cut short
    encoding = chardet.detect(data + end, max_bytes=len(data) + 2, include_encodings=ENCODINGS)["encoding"]
    if encoding is None:
        raise InputError(f"{path} is not text. Give it the extension of its real format, or save it as UTF-8 CSV.")
    notice = f"{path}: read as {encoding}. If letters look wrong, save the file as UTF-8."
    text = pa.transcoding_input_stream(pa.BufferReader(data), encoding, "utf-8").read()
    return text, () if encoding.lower().startswith(UNICODE) else (notice,)


def _gunzip(path: Path) -> bytes:
    with gzip.open(path) as file:
        while file.read(BLOCK_BYTES):  # measure first, so that a file past the limit never fills the memory
            check_size(path, size=file.tell())
        file.rewind()
        return file.read()

"""A file of containers, numbers, text and arrays, whose arrays are mapped into memory instead of being read.

It is the length and the CRC-32 of a JSON text, that text, and then the arrays' bytes. In the text, an array is
{"array": [type, shape, offset, CRC-32]}. NumPy's own archives cannot be mapped, and fresh memory is slow to fill.
"""

import json
import math
import mmap
import struct
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from kgbench.files import atomic_write

_OPENING = struct.Struct("<QI")
_ALIGNMENT, _END_BYTES = 64, 2**22
_TYPES = {np.dtype(name).str for name in ("?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8")}


def write_arrays(path: Path, content: Any) -> None:
    arrays, end = list[np.ndarray](), 0

    def described(value: Any) -> Any:
        nonlocal end
        if isinstance(value, np.generic):
            return value.item()
        if not isinstance(value, np.ndarray) or value.dtype.str not in _TYPES:
            raise TypeError(f"{value!r} is not plain data")
        arrays.append(raw := np.ascontiguousarray(value).reshape(-1).view(np.uint8))
        offset, end = end, _aligned(end + len(raw))
        return {"array": [value.dtype.str, value.shape, offset, zlib.crc32(raw.data)]}

    text = json.dumps(content, default=described).encode()
    opening = _OPENING.pack(len(text), zlib.crc32(text))
    with atomic_write(path) as file:
        for part in (memoryview(opening + text), *(array.data for array in arrays)):
            file.write(part)
            file.write(bytes(_aligned(len(part)) - len(part)))


def read_arrays(path: Path) -> Any:
    """It stays as read if the file is replaced. Raises a ValueError if the file is damaged."""
    data = memoryview(mapped(path))
    if len(data) < _OPENING.size:
        raise ValueError("the file is cut short")
    length, checksum = _OPENING.unpack_from(data)
    start = _aligned(_OPENING.size + length)

    def restored(value: dict[str, Any]) -> Any:
        if value.keys() != {"array"}:
            return value
        kind, shape, offset, checksum = value["array"]
        if kind not in _TYPES:
            raise ValueError("an array is not of numbers")
        raw = _checked(data[start + offset :][: math.prod(shape) * np.dtype(kind).itemsize], checksum)
        return np.frombuffer(raw, kind).reshape(shape)

    return json.loads(bytes(_checked(data[_OPENING.size :][:length], checksum)), object_hook=restored)


def mapped(path: Path) -> mmap.mmap:
    """Writing to it changes no file. It can be written to because numba would compile anew for read-only arrays."""
    with path.open("rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)


def fingerprint(data: mmap.mmap) -> list[int]:
    """A zip archive, such as a checkpoint, ends with the checksums of all that it holds, so its end identifies it."""
    return [len(data), zlib.crc32(data[-_END_BYTES:])]


def _checked(raw: memoryview, checksum: int) -> memoryview:
    if zlib.crc32(raw) != checksum:
        raise ValueError("a checksum does not match")
    return raw


def _aligned(size: int) -> int:
    return -(-size // _ALIGNMENT) * _ALIGNMENT

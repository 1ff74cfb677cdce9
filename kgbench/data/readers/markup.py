"""XML, parsed by expat. Nothing outside the file is opened, and entities cannot outgrow the limits."""

import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any
from xml.parsers import expat

from kgbench.data.readers.packing import BLOCK_BYTES, check_size, opened
from kgbench.data.readers.text import read_utf8
from kgbench.errors import InputError

_DECLARATION = re.compile(rb"\A(\s*)<\?xml[^>]*\?>")
_DECLARED_ENCODING = re.compile(rb"""\s*<\?xml[^>]*encoding\s*=\s*["']([\w.-]+)""")
_MAX_GROWTH = 20  # by entities, which abbreviate namespaces


class _AtRootError(Exception):
    """Ends the parsing of the prolog."""


def read_xml(path: Path, encoding: str | None) -> tuple[bytes, tuple[str, ...]]:
    """The document as UTF-8, without its declaration."""
    with opened(path) as file, suppress(LookupError):
        if encoding is None and (declared := _DECLARED_ENCODING.match(file.read(200))):
            "".encode(declared[1].decode())
            encoding = declared[1].decode()
    text, notices = read_utf8(path, encoding)
    return _DECLARATION.sub(rb"\1", text), notices


def checked_root(path: Path, text: bytes) -> str:
    """The name of the root element, once the entities that are declared above it have proved harmless."""
    parser, sizes = expat.ParserCreate(), dict[str, int]()

    def declare(name: str, is_parameter: bool, value: str | None, *_: Any) -> None:
        if value is None:
            raise InputError(
                f"{path}, line {parser.CurrentLineNumber}: the entity {name!r} is in another file, which kgbench "
                "does not open. Put its text in its place."
            )
        sizes[name] = len(value) + sum(sizes.get(inner, 0) for inner in re.findall("&([^;&]+);", value))
        _check_growth(path, text, sizes[name])

    def stop(name: str, attributes: dict[str, str]) -> None:
        raise _AtRootError(name.rpartition(":")[2])

    parser.EntityDeclHandler, parser.StartElementHandler = declare, stop
    try:
        _feed(path, parser, text)
    except _AtRootError as root:
        if b"<!ENTITY" in text:
            _check_declared_once(path, text, len(sizes))
            uses = Counter(found[1].decode() for found in re.finditer(rb"&([^;&<\s]+);", text))
            _check_growth(path, text, sum(size * (1 + uses[name]) for name, size in sizes.items()))
        return str(root)
    raise InputError(f"{path} is empty: it holds no facts.")


def _check_declared_once(path: Path, text: bytes, counted: int) -> None:
    """The parser of RDF also expands declarations that XML ignores, such as a second one of the same name."""
    values = re.findall(rb"""<!ENTITY[^"'<]*("[^"]*"|'[^']*')""", text)
    if len(values) > counted and any(b"&" in value for value in values):
        raise InputError(f"{path}: an entity is declared twice, or inside a comment. Delete the spare declarations.")


def _check_growth(path: Path, text: bytes, expanded: int) -> None:
    check_size(path, size=len(text) + expanded)
    if expanded > max(BLOCK_BYTES, _MAX_GROWTH * len(text)):
        raise InputError(f"{path} is too large: its entities expand it over {_MAX_GROWTH} times. Save it without them.")


def walk(
    path: Path,
    text: bytes,
    start: Callable[[str, dict[str, str], int], None],
    end: Callable[[str, str], None],
) -> None:
    """Call `start` with each element's name, attributes and line, and `end` with its name and its own text."""
    parser, pieces, starts = expat.ParserCreate(), list[str](), list[int]()

    def opening(name: str, attributes: dict[str, str]) -> None:
        starts.append(len(pieces))
        start(name.rpartition(":")[2], attributes, parser.CurrentLineNumber)

    def closing(name: str) -> None:
        first = starts.pop()
        end(name.rpartition(":")[2], "".join(pieces[first:]))
        del pieces[first:]

    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler, parser.CharacterDataHandler = opening, closing, pieces.append
    _feed(path, parser, text)


def check_well_formed(path: Path, text: bytes) -> None:
    _feed(path, expat.ParserCreate(), text)


def _feed(path: Path, parser: Any, text: bytes) -> None:
    try:
        parser.Parse(text, True)
    except expat.ExpatError as error:
        raise InputError(
            f"{path}, line {error.lineno}: not valid XML: {expat.ErrorString(error.code)}. "
            "Correct that line, or export the file again."
        ) from None

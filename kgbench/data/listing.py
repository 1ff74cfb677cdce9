"""Which files a path stands for: itself, or those of a glob, a folder or an archive; and the split of each."""

import glob
import itertools
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from kgbench.data.dataset import SPLITS
from kgbench.data.readers.formats import FORMATS, reader_for
from kgbench.data.readers.marks import SPLIT_OF
from kgbench.data.readers.openke import is_openke
from kgbench.data.readers.packing import FAULTS, is_archive, opened, uncompressed, unpack
from kgbench.data.readers.table import quoted
from kgbench.errors import InputError

_SPLIT = rf"(?<![a-z])(?P<split>{'|'.join(SPLIT_OF)})(?![a-z])"
_FALSE = re.compile(r"(^|[ ._-])(negatives?|negs?|false)($|[ ._-])")  # as in test_negatives.txt
_TRUE = re.compile(r"(^|[ ._-])(positives?|pos|true)($|[ ._-])")
_SHARD = re.compile(r"([-_.]|^)part[-_]?\d+(-.*)?$|-\d+-of-\d+(-\w+)?$")
_NO_DATA = re.compile(r"(?i)[._].*|(readme|licen[cs]e|copying|notice|changelog|citation)(\..*)?|~\$.*")
_OF_NODES = re.compile(r"(?<![a-z])(nodes?|nodelist|vertices|vertex|entities|(entity|relation)2[a-z]+)(?![a-z])")
_OF_EDGES = re.compile(r"(?<![a-z])(edges?|edgelist|links?|rels?|relations(hips)?|pairs|triples)(?![a-z])")
_RESERVED_TITLE = re.compile(rb"(?i)~id|~from|:(start_)?id\b")


class Listed(NamedTuple):
    path: Path
    split: str = "train"
    is_false: bool = False  # all its rows are


def stem_of(path: Path) -> str:
    return path.name if path.is_dir() and path.suffix != ".parquet" else uncompressed(path).stem


def is_named_for_nodes(path: Path) -> bool:
    stem = stem_of(path).lower()
    return bool(_OF_NODES.search(stem)) and not _OF_EDGES.search(stem)


def is_shard(path: Path) -> bool:
    return _SHARD.search(stem_of(path)) is not None


def relation_of(file: Listed, is_in_splits: bool) -> str:
    """For a file of pairs: its name without the split and the part that it is, or else its folder's."""
    stem = _SHARD.sub("", stem_of(file.path))
    if is_in_splits:
        stem = re.sub(_SPLIT, "", stem, flags=re.IGNORECASE)
        stem = _TRUE.sub("", _FALSE.sub("", stem)).strip(" ._-")
    return stem or stem_of(file.path.resolve().parent)


class Listing(ExitStack):
    """Archives stay unpacked until this is closed."""

    def __init__(self) -> None:
        super().__init__()
        self._unpacked: dict[Path, Path] = {}

    def shown(self, text: str) -> str:
        """With the path of an archive in place of the folder that it was unpacked into."""
        for archive, folder in self._unpacked.items():
            text = text.replace(str(folder), str(archive))
        return text

    def files(self, paths: Sequence[Path]) -> list[Listed]:
        """Training files come first."""
        found = list(dict.fromkeys(file for path in paths for file in self._expanded(path)))
        alone = [file.path for file in found if file == Listed(file.path)]
        splits = {file.path: file for file in _splits_among(alone)} if len(alone) > 1 else {}
        if len(splits) == len(alone) and all(file.split != "train" for file in splits.values()):
            splits = {}
        found = [splits.get(file.path, file) for file in found]
        return sorted(found, key=lambda file: (file.is_false, SPLITS.index(file.split)))

    def _expanded(self, path: Path) -> list[Listed]:
        if is_archive(path):
            folder = self._folder_of(path)
            while len(inside := _entries(folder)) == 1 and inside[0].is_dir() and not reader_for(inside[0]):
                folder = inside[0]
            return _in_folder(folder, is_archive=True)
        if path.is_dir() and not reader_for(path):
            return _in_folder(path)
        if path.exists():
            return [Listed(path)]
        for archive in filter(is_archive, path.parents):
            return self._expanded(self._folder_of(archive) / path.relative_to(archive))
        if not re.search(r"[*?[]", str(path)):
            return [Listed(path)]  # reading it will say that it is missing
        found = map(Path, sorted(glob.glob(str(path), recursive=True)))  # noqa: PTH207
        matches = (each for each in found if not _NO_DATA.fullmatch(each.name))
        if not (files := [each for each in matches if is_archive(each) or reader_for(each)]):
            raise InputError(f"{path} does not exist, and matches no file of facts. Check the path.")
        splits = _splits_among(files)
        if len({file.split for file in splits}) > 1 and any(file.split == "train" for file in splits):
            nodes = [each for each in files if is_named_for_nodes(each) and not stem_of(each).endswith("2id")]
            files = [*(file.path for file in splits), *nodes]  # a benchmark's other files may repeat its test
        return [file for each in files for file in self._expanded(each)]

    def _folder_of(self, archive: Path) -> Path:
        if archive not in self._unpacked:
            self._unpacked[archive] = Path(self.enter_context(TemporaryDirectory())).resolve() / archive.name
            self._unpacked[archive].mkdir()
            unpack(archive, self._unpacked[archive])
        return self._unpacked[archive]


def _entries(folder: Path) -> list[Path]:
    try:
        return [path for path in sorted(folder.iterdir()) if not _NO_DATA.fullmatch(path.name)]
    except OSError as error:
        raise InputError(f"Cannot read the folder {folder}: {error.strerror}. Check its permissions.") from error


def _readable(folder: Path, is_deep: bool) -> Iterator[Path]:
    for path in _entries(folder):
        if reader_for(path):
            yield path
        elif is_deep and path.is_dir():
            yield from _readable(path, is_deep)


def _in_folder(folder: Path, is_archive: bool = False) -> list[Listed]:
    """Its splits or, if it plainly is one graph, all its files. An archive always is."""
    if reader_for(folder):
        return [Listed(folder)]
    files = list(_readable(folder, is_deep=is_archive))
    splits = _splits_among(files)
    if any(file == Listed(file.path) for file in splits):
        _check_one_each(folder, splits)
        return splits
    graphrag = [path for path in files if re.fullmatch(r"(create_final_)?(relationships|entities)\.parquet", path.name)]
    is_one_graph = is_archive or all(map(is_shard, files))
    is_one_graph = is_one_graph or any(is_named_for_nodes(path) or _has_reserved_titles(path) for path in files)
    if files and is_one_graph and (not splits or len(files) == 1):
        return [Listed(path) for path in graphrag or files]
    example = folder / f"*{files[0].suffix if files else '.csv'}"
    raise InputError(
        f"{folder} has no train file. A folder needs files called train, valid and test, each as {FORMATS}. "
        f'To have facts split for you, give data.path their file, or several as in "data.path={example}".'
    )


def _has_reserved_titles(path: Path) -> bool:
    try:
        with opened(path) as file:
            return uncompressed(path).suffix in (".csv", ".tsv") and bool(_RESERVED_TITLE.search(file.readline(4096)))
    except FAULTS:
        return False


def _splits_among(files: Sequence[Path]) -> list[Listed]:
    """The files called train, valid and test, or else the one family such as kg_train and kg_test."""
    families: dict[str, list[Listed]] = defaultdict(list)
    for path in files:
        stem = _SHARD.sub("", stem_of(path).lower())
        if found := re.search(_SPLIT, stem):
            rest = stem[: found.start()] + stem[found.end() :]
            family = _TRUE.sub("", _FALSE.sub("", rest)).strip(" ._-")
            families[family].append(Listed(path, SPLITS[SPLIT_OF[found["split"]]], bool(_FALSE.search(rest))))
    complete = [
        family
        for family in families.values()
        if "train" in (splits := {file.split for file in family}) and (len(splits) > 1 or is_openke(family[0].path))
    ]
    chosen = families.get("") or (complete[0] if len(complete) == 1 else [])
    plain = {file.split for file in chosen if not file.is_false and not _TRUE.search(stem_of(file.path).lower())}
    return [file for file in chosen if not (file.split in plain and _TRUE.search(stem_of(file.path).lower()))]


def _check_one_each(folder: Path, files: list[Listed]) -> None:
    for is_false, split in itertools.product((False, True), SPLITS):
        found = [file.path for file in files if file[1:] == (split, is_false)]
        if len(found) > 1 and not all(map(is_shard, found)):
            raise InputError(f"{folder} has several {split} files: {quoted(path.name for path in found)}. Keep one.")

"""Outside code, which runs only when the user names it; and what tells one version of it from another."""

import ast
import hashlib
import importlib.metadata
import importlib.util
import inspect
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import Any

from kgbench.errors import InputError
from kgbench.files import Paths, user_paths

_MODULE_PREFIX = "kgbench_plugin_"
_PACKAGE_FILE = "__init__.py"
_imported: dict[Path, dict[Path, str]] = {}  # by plugin, the code of the user's own modules as it ran with them


def plugin_files(plugins: Paths) -> list[Path]:
    """A package, given as its folder or by the name that imports it, stands as its __init__.py."""
    files = []
    for path in user_paths(plugins):
        spec = importlib.util.find_spec(str(path)) if str(path).isidentifier() and not path.exists() else None
        path = Path(spec.origin) if spec and spec.origin else path
        files.append((path / _PACKAGE_FILE if path.is_dir() else path).resolve())
    return files


def loaded_plugins() -> list[Path]:
    return list(filter(Path.exists, _imported))


def load_plugins(plugins: Paths) -> list[Path]:
    """Run Python files or packages that register parts."""
    files = plugin_files(plugins)
    for file in files:
        # A package keeps its own name, by which its modules import one another.
        name = file.parent.name if file.name == _PACKAGE_FILE else f"{_MODULE_PREFIX}{file.stem}"
        spec = importlib.util.spec_from_file_location(name, file)
        if not file.is_file() or spec is None or spec.loader is None:
            raise InputError(f"The plugin {file} is not a Python file. Give a .py file, or a package.")
        if (
            file.name == _PACKAGE_FILE
            and name in sys.modules
            and getattr(sys.modules[name], "__file__", "") != str(file)
        ):
            raise InputError(f"The plugin {file.parent} has the name of another module, {name}. Rename its folder.")
        earlier = _imported.get(file, {})
        if any(_code(source) != code for source, code in earlier.items()):  # or Python would keep the old modules
            for name in [name for name, module in sys.modules.items() if _own_source(module) in earlier]:
                del sys.modules[name]
        before = set(sys.modules)
        sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        new = {_own_source(sys.modules[name]) for name in sys.modules.keys() - before if not name.startswith("kgbench")}
        sources = _with_own_imports({file, *filter(None, new), *filter(Path.exists, earlier)})
        _imported[file] = {source: _code(source) for source in sources}
    return files


def code_digest(plugins: Sequence[Path], parts: Iterable[Callable[..., Any]]) -> str | None:
    """Of the loaded plugins with the user's modules that they import, and of parts that were registered elsewhere.

    Comments, layout and paths do not count. None where only kgbench's own code is used.
    """
    texts = {code for file in plugins for code in _imported[file].values()}
    texts |= {_definition(part) for part in parts if not part.__module__.startswith(("kgbench.", _MODULE_PREFIX))}
    return hashlib.sha256("\0".join(sorted(texts)).encode()).hexdigest()[:12] if texts else None


def installed_records(plugins: Sequence[Path]) -> list[str]:
    """For each installed package that the plugins import, its list of files with their checksums."""
    names = {name.partition(".")[0] for file in plugins for source in _imported[file] for name, _ in _imports(source)}
    names |= {file.parent.name for file in plugins if file.name == _PACKAGE_FILE}
    packages = importlib.metadata.packages_distributions() if names else {}
    distributions = sorted({each for name in names - {"kgbench"} for each in packages.get(name, ())})
    return [importlib.metadata.distribution(name).read_text("RECORD") or name for name in distributions]


def _definition(part: Callable[..., Any]) -> str:
    """By its bytecode, since a class of a notebook has no source file."""
    classes = [each for each in getattr(part, "__mro__", ()) if each.__module__ == part.__module__]
    functions = [value for each in classes for value in vars(each).values()] or [part]
    return "".join(_bytecode(function.__code__) for function in functions if inspect.isfunction(function))


def _bytecode(code: Any) -> str:
    constants = [_bytecode(each) if inspect.iscode(each) else repr(each) for each in code.co_consts]
    return f"{code.co_code.hex()}{code.co_names}{constants}"


def _code(source: Path) -> str:
    try:
        return ast.unparse(ast.parse(source.read_bytes()))
    except (OSError, SyntaxError):  # importing it will say so
        return ""


def _own_source(module: object) -> Path | None:
    """The file of a module or a spec, unless it is of Python or of an installed package."""
    name = module.origin if isinstance(module, ModuleSpec) else getattr(module, "__dict__", {}).get("__file__")
    if not (isinstance(name, str) and name.endswith(".py") and (file := Path(name)).is_absolute()):
        return None
    is_installed = {"site-packages", "dist-packages"} & {*file.parts} or file.is_relative_to(Path(os.__file__).parent)
    return None if is_installed else file.resolve()


def _with_own_imports(sources: set[Path]) -> set[Path]:
    """Read from the source, so that it has the imports inside functions, and of modules that were loaded before."""
    waiting = list(sources)
    while waiting:
        for name, folder in _imports(waiting.pop()):
            found = set(filter(None, map(_own_source, _specs(name, folder)))) - sources
            sources |= found
            waiting += found
    return sources


def _imports(source: Path) -> Iterator[tuple[str, Path | None]]:
    """Each dotted name that may be a module, with the folder that it is relative to, if any."""
    for node in ast.walk(ast.parse(_code(source))):
        if isinstance(node, ast.Import):
            yield from ((alias.name, None) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            folder = source.parents[node.level - 1] if node.level else None
            yield from ((".".join(filter(None, [node.module, alias.name])), folder) for alias in node.names)


def _specs(name: str, folder: Path | None) -> Iterator[ModuleSpec]:
    """Of a module and the packages above it. Nothing is imported."""
    first, *rest = name.split(".")
    if folder is None and first == "kgbench":
        return
    try:
        spec = importlib.util.find_spec(first) if folder is None else PathFinder.find_spec(first, [str(folder)])
    except ValueError:  # a module that was made by hand, such as __main__
        return
    while spec is not None:
        yield spec
        folders = spec.submodule_search_locations
        spec = PathFinder.find_spec(rest.pop(0), list(folders)) if rest and folders else None

"""Outside code, which runs only when the user names it."""

import importlib.util
import os
import sys
from collections.abc import Iterable
from pathlib import Path

from kgbench.errors import InputError
from kgbench.files import user_path

Plugins = Iterable[str | os.PathLike[str]] | str | os.PathLike[str]


def plugin_files(plugins: Plugins) -> list[Path]:
    names = [plugins] if isinstance(plugins, str | os.PathLike) else plugins
    return [user_path(name).resolve() for name in names]


def load_plugins(plugins: Plugins) -> list[Path]:
    """Run Python files that register parts. The folder of each is also searched for configuration."""
    files = plugin_files(plugins)
    for file in files:
        spec = importlib.util.spec_from_file_location(f"kgbench_plugin_{file.stem}", file)
        if not file.is_file() or spec is None or spec.loader is None:
            raise InputError(f"The plugin {file} is not a Python file. Give the path of a .py file.")
        sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
    return files

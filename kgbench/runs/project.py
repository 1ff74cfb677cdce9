"""What a user adds to kgbench for a command: plugins, and folders of configuration."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from kgbench.config.compose import CONF, Composer
from kgbench.errors import InputError
from kgbench.files import Paths, user_path, user_paths
from kgbench.runs.plugins import plugin_files


@dataclass(frozen=True)
class Project:
    plugins: tuple[Path, ...]
    composer: Composer
    flags: tuple[str, ...]  # that give the same on the command line

    @classmethod
    def of(
        cls,
        plugins: Paths = (),
        config_dirs: Paths = (),
        config_name: str | None = None,
        config_path: str | None = None,
    ) -> "Project":
        """A plugin's own options are beside its file, or in conf/ there."""
        files, folders = plugin_files(plugins), [folder.resolve() for folder in user_paths(config_dirs)]
        main = user_path(config_path).resolve() if config_path else CONF
        for folder in (*folders, main):
            if not folder.is_dir():
                raise InputError(f"The config folder {folder} does not exist.")
        name = (config_name or "config").removesuffix(".yaml")
        # Hydra finds a primary config in its main folder only.
        primary = next((folder for folder in (main, *folders) if (folder / f"{name}.yaml").is_file()), None)
        if primary is None:
            raise InputError(f"There is no config {name}.yaml. Name its folder with --config-dir.")
        given = [("--plugin", file) for file in files] + [("--config-dir", folder) for folder in folders]
        flags = [f"{flag}={os.path.relpath(path)}" for flag, path in given]
        named = {"--config-name": config_name, "--config-path": config_path}
        flags += [f"{flag}={value}" for flag, value in named.items() if value]
        folders += [folder for file in files for folder in (file.parent, file.parent / "conf") if folder.is_dir()]
        return cls(tuple(files), Composer(tuple(dict.fromkeys(folders)), name, primary), tuple(flags))

    def under(self, hydra_overrides: list[str]) -> "Project":
        return replace(self, composer=replace(self.composer, always=tuple(hydra_overrides)))

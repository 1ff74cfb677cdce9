"""kgbench as a Hydra application: `hydra.main`, with its output folders, callbacks, launchers and sweepers."""

import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.plugins import Plugins
from hydra.core.utils import env_override
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from hydra_plugins.kgbench_sweeper import KgbenchSweeper
from kgbench.config.compose import Composer, no_outer_hydra
from kgbench.errors import InputError


class Placement(NamedTuple):
    """What only the Hydra that runs a job knows of it."""

    run_dir: str | None = None
    hydra_job: Mapping[str, Any] = {}  # for interpolations such as ${hydra:job.num}

    @classmethod
    def of(cls, config: DictConfig) -> "Placement":
        """Within the task function. Hydra's output folder is the run's, unless that is left at its default."""
        node: Any = HydraConfig.get()
        is_sweep = node.mode == RunMode.MULTIRUN
        has_own_folder = str(node.sweep.subdir if is_sweep else node.run.dir) != "."
        keys = ("job.num", "job.id", "job.override_dirname", "runtime.output_dir")
        known = {key: value for key in keys if (value := OmegaConf.select(node, key)) is not None}
        return cls(config.run_dir or (node.runtime.output_dir if has_own_folder else None), known)


def asks_for_hydra(raw: Mapping[str, Any]) -> bool:
    """Whether Hydra's settings ask anything of its job runner, which costs two more compositions for each job."""
    has_folders = (raw["run"]["dir"], raw["sweep"]["subdir"], raw["output_subdir"]) != (".", ".", None)
    has_logging = raw["verbose"] or any(raw[key].get("root") for key in ("job_logging", "hydra_logging"))
    return bool(has_folders or has_logging or raw["callbacks"] or raw["job"]["env_set"])


def run_hydra(composer: Composer, task: Callable[[DictConfig], Any], arguments: Sequence[str]) -> None:
    """As if these were the command line's arguments."""
    Plugins.instance().register(KgbenchSweeper)  # Hydra does not discover the plugins of an editable install
    command_line, sys.argv = sys.argv, ["kgbench", *arguments]
    try:
        with no_outer_hydra(), env_override({"HYDRA_FULL_ERROR": "1"}):  # or it prints an error and exits
            hydra.main(str(composer.primary), composer.name, "1.3")(task)()
    except (HydraException, OmegaConfBaseException) as error:
        raise InputError(f"Hydra stopped: {str(error).strip()}") from error
    finally:
        sys.argv = command_line

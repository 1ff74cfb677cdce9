"""kgbench's sweeper. Hydra takes plugins from this namespace only, and imports each whenever it starts."""

from typing import Any

from hydra.core.plugins import Plugins
from hydra.plugins.sweeper import Sweeper
from hydra.types import HydraContext
from omegaconf import DictConfig


class KgbenchSweeper(Sweeper):
    """Hands the launcher the jobs that `kgbench.launching.sweep` has chosen and checked."""

    def __init__(self, **settings: Any) -> None:
        """kgbench has read them already."""

    def setup(self, *, hydra_context: HydraContext, task_function: Any, config: DictConfig) -> None:
        self.task = task_function
        self.launcher = Plugins.instance().instantiate_launcher(hydra_context, task_function, config)

    def sweep(self, arguments: list[str]) -> None:
        self.task.launch_with(self.launcher)

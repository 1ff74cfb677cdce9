"""A DIAGNOSTIC that leaks on purpose, to measure what the leak in KBAT's own code adds. Its scores are not results.

It is outside the package, so only a command that names this file with --plugin can use it.
"""

import kgbench
from kgbench.negatives.uniform import UniformSampler


@kgbench.register("sampler", "leaky")
class LeakySampler(UniformSampler):
    """Never draws a validation or test fact, so those alone are never pushed down."""

    def __init__(self, graph, wanted, *, data: str):
        super().__init__(graph, wanted)
        self.known = kgbench.dataset(data).known

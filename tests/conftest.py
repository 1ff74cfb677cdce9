import os

import pytest
import torch
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, max_examples=30, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
if "KGBENCH_DATA" in os.environ:  # some tests change directory
    os.environ["KGBENCH_DATA"] = os.path.abspath(os.environ["KGBENCH_DATA"])  # noqa: PTH100


@pytest.fixture(scope="session", autouse=True)
def _threads():
    """Training does this before any parallel loop. A test that started one first would reset torch's thread count."""
    from kgbench.nn.kernels.dispatch import match_threads

    match_threads()


def pytest_runtest_setup(item):
    if item.get_closest_marker("real_data") and not os.environ.get("KGBENCH_DATA"):
        pytest.skip("KGBENCH_DATA is not set")
    if item.get_closest_marker("gpu") and not torch.cuda.is_available():
        pytest.skip("there is no CUDA device")


@pytest.fixture(scope="session")
def family_run(tmp_path_factory):
    """One finished run of the default model, which tests must not change."""
    from support import train

    return train(tmp_path_factory.mktemp("family") / "run", plots=True)

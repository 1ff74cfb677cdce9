import gc
import os

import pytest
import torch
from hypothesis import HealthCheck, settings

gc.set_threshold(100_000)  # a run takes a third longer with Python's own
settings.register_profile(
    "seeded", derandomize=True, max_examples=30, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
if "KGBENCH_DATA" in os.environ:  # some tests change directory
    os.environ["KGBENCH_DATA"] = os.path.abspath(os.environ["KGBENCH_DATA"])  # noqa: PTH100


@pytest.fixture(scope="session", autouse=True)
def _threads():
    """Training does this before any parallel loop. A test that started one first would reset torch's thread count."""
    from kgbench.kernels.dispatch import match_threads

    match_threads()


def pytest_collection_modifyitems(items):
    """The files of a few long tests go first, so that no worker is left alone with one at the end."""
    long = "test_notebooks", "test_devices", "test_sweeps", "test_hybrid", "test_models", "test_strain", "test_serve"
    items.sort(key=lambda item: item.path.stem not in long)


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


@pytest.fixture
def png_only(monkeypatch):
    """PDF and SVG take as long again, so only one report of the tests has them."""
    monkeypatch.setattr("kgbench.reporting.sweep.document.VECTOR_FORMATS", {})


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    """Write a file, and read it as a data set with nothing held out."""
    from kgbench.data.sources import load_dataset

    folder = tmp_path_factory.mktemp("my données 数据")

    def read(content, name="facts.csv", **options):
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return load_dataset(path=str(folder / name), **{"valid": 0, "test": 0, **options})

    return read


@pytest.fixture(scope="session")
def clinic_run(tmp_path_factory):
    """Embeddings of `support.clinic`, with its node table. Tests must not change it."""
    from support import clinic, train

    folder = tmp_path_factory.mktemp("clinic")
    for table, name in zip(clinic(), ("edges.csv", "nodes.csv"), strict=True):
        table.to_csv(folder / name, index=False)
    data = f"data.path={folder / 'edges.csv'}", f"data.nodes={folder / 'nodes.csv'}", "data.symmetric=resembles"
    return train(folder / "run", *data, "model=complex", "model.width=32", "trainer.max_epochs=25", "refit=true")

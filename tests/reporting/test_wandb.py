"""Online logging and dashboards, against a stand-in for the service."""

import json
import os
import socket
import subprocess
import sys

import pytest
from wandb_service import serving

from kgbench.runs.runner import configure

# In a process of its own, since wandb reads its environment once.
SCRIPT = """
import sys, kgbench, kgbench.reporting.sweep.document as document
document.VECTOR_FORMATS.clear()  # to save time
for epochs in (2, 4):
    kgbench.train(*sys.argv[1:], f"trainer.max_epochs={epochs}")
kgbench.train(*sys.argv[1:], "seed=1", "trainer.max_epochs=1")
for out in ("first", "second"):
    kgbench.report("sweep", out=out, wandb="team/graphs")
"""


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a-private-folder")
    (folder / "facts.csv").write_text("".join(f"e{n % 30},r{n % 2},e{n * n % 29}\n" for n in range(300)))
    lines = "schedule=smoke", "model=transe", f"data.path={folder}/facts.csv", f"sweep_dir={folder}/sweep"
    with serving() as service:
        env = {"WANDB_BASE_URL": service.url, "WANDB_API_KEY": "a" * 40, "WANDB_MODE": "online", "HOME": str(folder)}
        env |= {"WANDB_PROJECT": "graphs", "WANDB_ENTITY": "team"}
        subprocess.run([sys.executable, "-c", SCRIPT, *lines], cwd=folder, env=os.environ | env, check=True)
    return service


def test_a_run_that_trains_on_continues_its_wandb_run(service):
    assert [(run["entity"], run["project"], run["groupName"]) for run in service.runs.values()] == [
        ("team", "graphs", "sweep")
    ] * 2
    longer, other = ([row for row in service.history[name] if "transe/loss" in row] for name in service.runs)
    assert [row["transe/epoch"] for row in longer] == [1, 2, 3, 4] and len(other) == 1
    assert [row["_step"] for row in longer] == sorted({row["_step"] for row in longer})


def test_nothing_of_the_machine_is_sent(service):
    sent = b"".join(service.received).decode(errors="replace")
    assert "facts.csv" in sent and "test/mrr" in sent
    for private in ("a-private-folder", sys.prefix, f'"{socket.gethostname()}"', "wandb-metadata", "requirements.txt"):
        assert private not in sent


def test_making_the_dashboards_twice_leaves_one(service):
    (view,) = service.views.values()
    assert view["displayName"] == "kgbench baselines: sweep" and "lastUpdatedAt" in view  # so it was saved again
    assert "transe/loss" in json.dumps(json.loads(view["spec"]))


def test_an_override_beats_the_environment(monkeypatch):
    monkeypatch.setenv("WANDB_MODE", "disabled")
    assert [configure(lines).wandb.mode for lines in ([], ["wandb.mode=offline"])] == ["disabled", "offline"]

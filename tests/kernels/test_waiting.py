"""Sharing the cores with other programs. How fast that is, experiments/speed/busy.py measures."""

import os
import sys
import threading
from pathlib import Path

import pytest
import torch

from kgbench.kernels import waiting
from kgbench.threads import quotas

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux builds of torch have GNU OpenMP")


def test_cores_are_short_while_others_use_them_until_the_process_rests(monkeypatch):
    # Seconds on the wall, of this process, and idle: alone on two cores, on one of them, beside a busy one, at rest.
    clocks = iter([(0, 0, 0), (1, 2, 0), (2, 3, 1), (3, 4.1, 1), (4, 4.1, 3)])
    own = threading.current_thread()
    monkeypatch.setattr(
        waiting, "_clocks", lambda real=waiting._clocks: next(clocks) if threading.current_thread() is own else real()
    )
    monkeypatch.setattr(waiting, "_INTERVAL", 0)
    monkeypatch.setattr(waiting, "_threads", 2)
    assert list(waiting.shortages()) == [True, False, False, True]


def test_the_sleeping_team_outnumbers_the_cores_changes_no_sum_and_leaves():
    def tasks():
        return set(Path("/proc/self/task").iterdir())

    numbers = torch.randn(10**6)
    total, before = numbers.sum(), tasks()
    with waiting.sleeping_team(True):
        team = tasks() - before
        assert len(team) > len(os.sched_getaffinity(0)) and numbers.sum() == total
    for _ in range(5000):
        if not tasks() & team:
            return
        threading.Event().wait(0.001)
    pytest.fail("the team stayed")


@pytest.mark.parametrize(
    ("membership", "files", "cores"),
    [
        ("0::/", {"cpu.max": "150000 100000"}, [2]),
        ("0::/a/b", {"a/b/cpu.max": "max 100000", "a/cpu.max": "300000 100000"}, [3]),
        ("3:cpuset:/\n2:cpu,cpuacct:/docker/x", {"cpu,cpuacct/cpu.cfs_quota_us": "50000"}, [1]),
        ("1:cpu:/", {"cpu/cpu.cfs_quota_us": "-1"}, []),
    ],
)
def test_quotas_are_found_in_both_versions_of_control_groups(tmp_path, membership, files, cores):
    for name, text in ({"membership": membership} | files).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
        (tmp_path / name).with_name("cpu.cfs_period_us").write_text("100000\n")
    assert list(quotas(tmp_path / "membership", tmp_path)) == cores

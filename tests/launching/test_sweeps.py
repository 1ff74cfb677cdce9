"""Which jobs a sweep has, and how it runs them."""

import json
import shlex
from importlib import resources
from pathlib import Path

import pytest
from support import SMALL_FAMILY, SMOKE, cli, same_weights, train

import kgbench
from kgbench.launching.multirun import distinct_jobs
from kgbench.launching.request import Request
from kgbench.launching.slots import Machine
from kgbench.launching.worker import Local
from kgbench.runs.identity import arm_key
from kgbench.runs.project import Project
from kgbench.runs.runner import configure

FAULTY = Path(__file__).with_name("faulty.py")
SMALL = (*SMOKE, SMALL_FAMILY, "model=transe", "trainer.max_epochs=2")
NAMED = sorted(file.name.removesuffix(".yaml") for file in (resources.files("kgbench_conf") / "sweep").iterdir())


def grid(*overrides):
    return Request(overrides, Project.of()).grid()


def test_a_grid_has_every_combination_and_takes_paths_as_typed():
    assert grid("model.k=1,2", "seed=range(2)", "data.path=a,b", "launcher=local") == [
        [f"model.k={k}", f"seed={seed}", "data.path=a,b", "sweep_dir=runs"] for k in (1, 2) for seed in (0, 1)
    ]


def test_several_files_are_swept(tmp_path):
    for name in "ab":
        (tmp_path / name).touch()
    assert [job[0] for job in grid(f"data.path={tmp_path}/a,{tmp_path}/b")] == [
        f"data.path={tmp_path / n}" for n in "ab"
    ]


def test_the_users_values_replace_those_of_a_named_sweep():
    assert grid("+sweep=kbat_k", "seed=7", "model.k=2,3", "data=umls") == [
        ["+experiment=kbat_nell", "seed=7", f"model.k={k}", "data=umls", "sweep_dir=runs/kbat_k"] for k in (2, 3)
    ]


@pytest.mark.parametrize("name", NAMED)
@pytest.mark.slow
def test_a_named_sweep_has_valid_and_distinct_arms(name):
    arms = {arm_key(configure(job).model_dump()) for job in grid(f"+sweep={name}", "seed=0")}
    assert len(arms) == 2 if name == "kbat_concatenated" else len(arms) > 2


def test_equal_jobs_run_once_and_those_that_differ_in_epochs_get_a_folder_each():
    jobs = [["model.k=4"], ["model.b=5"], ["model.k=2"], ["model.k=2", "trainer.max_epochs=1"]]
    distinct = distinct_jobs(jobs, Local(Project.of()).check(jobs, True))
    assert [job.overrides for job in distinct] == [jobs[0], *jobs[2:]]
    assert distinct[0].variant == "" and len({job.variant for job in distinct}) == 3


def test_failed_jobs_stop_no_others_and_a_second_sweep_does_only_them(tmp_path, monkeypatch, png_only):
    command = (
        "-m",
        *SMALL,
        "negatives=faulty",
        "negatives.fault=raise,die,none",
        f"sweep_dir={tmp_path}",
        "--plugin",
        FAULTY,
    )
    first = cli(*command)
    assert first.status == 1 and "2 of 3 jobs failed" in first.out
    assert "ZeroDivisionError: as asked" in first.out and "status -9" in first.out
    (finished,) = tmp_path.glob("*/results.json")
    written = finished.stat().st_mtime_ns
    notes = kgbench.report(tmp_path).parts[0].notes
    assert [sum(words in note for note in notes) for words in ("has not finished", "Failed: ")] == [2, 2]

    monkeypatch.setenv("FAULTS", "off")
    assert cli(*command).status == 0
    assert finished.stat().st_mtime_ns == written and not list(tmp_path.glob("failed/*"))
    resumed, *others = (kgbench.load(file.parent).network for file in tmp_path.glob("*/results.json"))
    assert len(others) == 2 and all(same_weights(resumed, other) for other in others)


@pytest.mark.parametrize(
    "launcher", ["launcher=local launcher.n_jobs=2", pytest.param("launcher=submitit_local", marks=pytest.mark.slow)]
)
def test_a_launcher_gives_the_run_that_this_process_would(launcher, tmp_path):
    lines = *SMALL, *launcher.split(), "negatives=faulty", "negatives.fault=none,die", f"sweep_dir={tmp_path / 'a b'}"
    swept = kgbench.sweep(*lines, plugins=FAULTY)
    assert ["fault=die" in job for job in swept.failed] == [True]
    (run,) = swept.runs
    assert same_weights(kgbench.load(run).network, train(tmp_path / "here", *SMALL[-2:], "negatives=uniform").network)


def test_cores_and_gpus_are_divided():
    def shares(cores, gpus, slots):
        machine = Machine(cores, tuple(gpus), slots, Path())
        return [
            (share["OMP_NUM_THREADS"], share.get("CUDA_VISIBLE_DEVICES")) for share in map(machine.share, range(slots))
        ]

    assert shares(5, "", 2) == [("3", None), ("2", None)]
    assert shares(8, "4567", 2) == [("4", "4,6"), ("4", "5,7")]
    assert shares(2, "01", 3) == [("1", "0"), ("1", "1"), ("1", "0")]


def test_a_search_never_tests_and_names_the_best_on_validation(tmp_path):
    space = "model.stages.transe.lr=tag(log,interval(1e-5,0.1))", "model.width=8,16"
    swept = kgbench.sweep(*SMALL, *space, "sweeper=optuna", "sweeper.trials=4", f"sweep_dir={tmp_path}")
    results = [json.loads((run / "results.json").read_text()) for run in swept.runs]
    assert len(results) == 4 and not any("test/mrr" in each for each in results)
    assert set(swept.best) <= set(shlex.split(max(results, key=lambda each: each["valid/mrr"])["command"]))

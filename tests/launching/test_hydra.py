"""What a Hydra user types from habit."""

import copy
import functools
import importlib.util
import json
import re
import shutil
from pathlib import Path

import pytest
import yaml
from omegaconf import OmegaConf
from support import SMOKE, cli

import kgbench
from kgbench.config.compose import CONF, Composer
from kgbench.config.tuned import read_tuned
from kgbench.data.catalogue import catalogue_names
from kgbench.launching.request import Request
from kgbench.runs.project import Project

TINY = (*SMOKE, "data.size=700", "model=transe", "trainer.max_epochs=1")
DATA_NAMES = ["family", *catalogue_names()]


@pytest.fixture(autouse=True)
def mine(tmp_path, monkeypatch):
    """A user's own config folder, in an empty working directory."""
    monkeypatch.chdir(tmp_path)
    files = {
        "experiment/narrow.yaml": "# @package _global_\ndefaults: [{override /model: complex}]\nmodel: {width: 6}",
        "paths/cluster.yaml": "root: scratch",
        "study.yaml": "defaults: [config, _self_]\n"
        "hydra: {mode: MULTIRUN, sweeper: {params: {seed: '3,4'}}, sweep: {dir: study, subdir: '${hydra.job.num}'}}",
    }
    for name, text in files.items():
        (file := tmp_path / "mine" / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)


def results(folder):
    return json.loads(Path(folder, "results.json").read_text())


def test_cfg_job_shows_what_would_run_and_a_users_experiment_beats_the_tuned_values():
    lines = "--config-dir", "mine", "+experiment=narrow", "schedule=smoke", "model.n3=0.5"
    shown, checked = (yaml.safe_load(cli(*flags, *lines).out) for flags in (["--cfg", "job", "--resolve"], ["--cfg"]))
    for config in (shown, checked):
        stage = config["model"]["stages"]["train"]
        assert (stage["network"]["encoder"]["width"], stage["network"]["n3"], stage["lr"]) == (6, 0.5, 0.3)
        assert config["negatives"]["name"] == "loguniform"
    assert cli("--cfg", "job", "-p", "model.k", "model.k=2").out == "2\n"


def test_info_names_the_tuned_values_that_apply():
    assert "tuned/complex/by_data/quick/umls" in cli("--info", "defaults", "model=complex", "data=umls").out


def test_run_dir_interpolates_also_from_a_users_own_group_and_keys():
    lines = "-cd", "mine", "+paths=cluster", "+tag=first", "run_dir=${paths.root}/${tag}-${model.name}-${seed}"
    assert cli(*TINY, *lines).status == 0
    assert "--config-dir=mine" in results("scratch/first-transe-0")["command"]


def test_hydras_output_folder_is_the_runs_and_paths_stay_relative_to_the_command(tmp_path):
    (tmp_path / "facts.csv").write_text("".join(f"e{n % 30},r,e{n * n % 29}\n" for n in range(300)))
    lines = *SMOKE, "model=transe", "data.path=facts.csv", "hydra.run.dir=out/${seed}", "hydra.output_subdir=.hydra"
    for _ in range(2):
        run = kgbench.train(*lines, "hydra.job.chdir=true")
    assert run.path == tmp_path / "out/0" and Path.cwd() == tmp_path
    assert yaml.safe_load((run.path / ".hydra/config.yaml").read_text())["negatives"]["name"] == "mixed"


def test_a_primary_config_of_ones_own_can_describe_a_sweep():
    assert cli("--config-dir=mine", "--config-name=study", *TINY).status == 0
    assert [results(f"study/{number}")["seed"] for number in (0, 1)] == [3, 4]


@pytest.mark.slow
def test_hydras_own_sweeper_and_launcher_run_jobs_with_each_models_default_sampler():
    lines = *TINY, "model=transe,distmult", "model.width=8", "hydra/sweeper=basic", "run_dir=r/${hydra:job.num}"
    assert cli("-m", *lines).status == 0
    assert [results(f"r/{number}")["negatives"] for number in (0, 1)] == ["mixed", "loguniform"]


def test_glob_ranges_over_a_groups_options_the_users_included():
    def values(line):
        return [job[0].partition("=")[2] for job in Request([line], Project.of(config_dirs="mine")).grid()]

    assert values("model=glob(*gcn*,exclude=*edges)") == ["compgcn", "gcn", "rgcn"]
    assert values("+experiment=glob([n*,snri*])") == ["narrow", "snri_fb237", "snri_wn18rr"]
    assert values("data=glob(wn18rr-v?)") == [f"wn18rr-v{version}" for version in (1, 2, 3, 4)]


def test_a_stage_can_be_deleted():
    assert list(yaml.safe_load(cli("--cfg", "~model.stages.encoder").out)["model"]["stages"]) == ["transe", "convkb"]


@pytest.mark.skipif(not importlib.util.find_spec("ray"), reason="needs the ray extra")
def test_a_sweep_runs_on_a_local_ray_cluster(monkeypatch):
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    ray = "hydra/launcher=ray", "+launcher.ray.init={include_dashboard:false,num_cpus:2,_node_ip_address:127.0.0.1}"
    swept = kgbench.sweep(*TINY, *ray, "seed=0,1,2", "sweep_dir=ray")
    assert [results(run)["seed"] for run in swept.runs] == [0, 1, 2]


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [("  smoke:", "  smok:", "'smoke'"), ("on wn18:", "on wn81:", "'wn18'"), ("rsn:", "rns:", "no model or sampler")],
)
def test_a_misnamed_tuned_section_is_an_error(right, wrong, message, tmp_path):
    file = shutil.copytree(CONF, tmp_path / "conf") / "tuned/dskg.yaml"
    file.write_text(file.read_text().replace(right, wrong))
    with pytest.raises(kgbench.InputError, match=message):
        read_tuned(tmp_path / "conf", DATA_NAMES)


def test_tuned_values_are_read_as_omegaconf_reads_them(tmp_path):
    file = shutil.copytree(CONF, tmp_path / "conf") / "tuned/dskg.yaml"
    file.write_text("rsn:\n  smoke: {a: 1e-3, b: 2.5e4, c: 7, d: 1e, e: null, f: [-1E+2, '1e3']}")
    found = copy.deepcopy(read_tuned(tmp_path / "conf", DATA_NAMES)["tuned/rsn/smoke"])
    assert OmegaConf.to_yaml(found) == OmegaConf.to_yaml(OmegaConf.load(file).rsn.smoke)
    file.write_text("rsn:\n  smoke: {a: 1, a: 2}")
    with pytest.raises(yaml.YAMLError, match="duplicate key a"):
        read_tuned(tmp_path / "conf", DATA_NAMES)


@functools.cache
def keys_under(line):
    return set(Composer().compose([line]).values[line.partition("=")[0]])


def test_every_tuned_key_is_one_that_its_family_has():
    sections = read_tuned(CONF, DATA_NAMES)
    users = {
        "attention": "model=korder",
        "subgraph": "model=snri",
        "confidence": "model=passleaf",
        "sampled": "model=rgcn",
    }
    users |= {name: f"negatives={name}" for name in ("pool", "similarity")}
    for name, values in sections.items():
        line = users.get(family := name.split("/")[1], f"model={family}")
        assert set().union(*values) <= keys_under(line), name
    asked = {family for file in CONF.glob("*/*.yaml") for family in re.findall(r"/tuned/(\w+)@", file.read_text())}
    assert asked == {name.split("/")[1] for name in sections}

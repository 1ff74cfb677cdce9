import subprocess
import sys
from importlib import resources

import pytest
import torch
from support import cli

import kgbench
from kgbench.config.compose import flatten
from kgbench.runs.runner import configure

EXPERIMENTS = [file.name.removesuffix(".yaml") for file in (resources.files("kgbench_conf") / "experiment").iterdir()]
K_OF = {
    "kbat": "model.stages.encoder.network.encoder.k",
    "snri": "model.stages.train.network.hops",
    "rgcn": "model.stages.train.network.encoder.hops",
}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("model=kordr", "Did you mean 'korder'"),
        ("data=nell995", "Did you mean 'nell-995'"),
        ("data=facts.csv", "data.path=FILE"),
        ("+experiment=kbat_nel", "Did you mean 'kbat_nell'"),
        ("negatives=Bernouli", "Did you mean 'bernoulli'"),
        ("schedule=papre", "Did you mean 'paper'"),
        ("sead=1", "Did you mean 'seed'"),
        ("modle=kbat", "Did you mean 'model'"),
        ("model.rhoo=1", "Did you mean 'model.rho'"),
        ("+model.rhoo=1", "Did you mean 'model.rho'"),
        ("+trainer.max_epoch=1", "Did you mean 'trainer.max_epochs'"),
        ("model.epochs=3", "'model.stages.convkb.epochs' or 'model.stages.encoder.epochs'"),
        ("model=convkb model.k=2", "Unknown key 'model.k'"),
        ("model.stages.transe.loss.name=margn", "Did you mean 'margin'"),
        ("model.k=0", "model.k=0: it must be greater than 0"),
        ("model.k=two", "model.k='two': it must be a valid integer"),
        ("model.rho=1.5", "model.rho=1.5"),
        ("model.stages.encoder.lr=nan", "model.stages.encoder.lr=nan"),
        ("model=kbat model.auxiliary=some", "model.auxiliary='some': it must be 'all', 'partial' or 'none'"),
        ("negatives.n=-1", "negatives.n=-1"),
        ("test=maybe", "test='maybe'"),
        ("seed=1.5", "seed=1.5"),
        ("trainer.max_time=soon", "DD:HH:MM:SS"),
        ("trainer.limit_train_batches=0", "trainer.limit_train_batches=0"),
        ("data.size=3", "data.size"),
        ("seed=0,1", "Add -m"),
        ("model=dskg negatives=relation", "cannot train model=dskg"),
        ("negatives=nscaching trainer.workers=2", "trainer.workers=0"),
        ("model=grail trainer.workers=2", "trainer.workers=0"),
        ("data=nell", "Did you mean 'nell-995'"),
        ("+data.x.y=1", "Unknown key 'data.x.y'"),
        ("model={name:x}", "must give one name"),
        ("trainer.devices=0", "trainer.devices=0"),
        ("trainer.devices=[1,1]", "distinct GPUs"),
        ("trainer=cpu trainer.devices=[1]", "lists GPUs"),
        ("trainer=cpu trainer.precision=16", "needs a GPU"),
        ("trainer.num_nodes=2", "NODE_RANK"),
        ("model=conve model.reciprocal=false", "needs reciprocal=true"),
        ("model=nbfnet negatives=relation", "cannot train model=nbfnet"),
        ("model=complex model.width=1000000000", "Lower model.width"),
        ("model=transe negatives.share=false negatives.n=1000000000", "batch_size or negatives.n"),
        ("launcher=local", "Add -m"),
        ("-m +sweep=kbat_kk", "Did you mean 'kbat_k'"),
        ("-m launcher=locl", "Did you mean 'local'"),
        ("-m seed=range(200) model.k=range(200)", "10,000 jobs"),
        ("-m sweeper=optuna data=umls,kinship", "cannot be compared"),
        ("-m sweeper=optuna test=true", "never tests"),
        ("-m hydra/launcher=joblb", "Did you mean 'joblib'"),
        ("hydra.job.nam=x", "hydra.job.nam"),
        ("--config-dir nowhere", "does not exist"),
        ("run_dir=runs/${sede}", "'sede' not found"),
        ("+sead=1", "Did you mean 'seed'"),
        ("report nowhere", "not a folder"),
        ("report .", "no finished run"),
        ("-m seed=glob(*)", "does not list its values"),
        ("-m seed=range(0)", "does not list its values"),
        ("seed==(", "key=value"),
        ("predcit", "Did you mean 'predict'"),
        ("-m seed=0,1 run_dir=here", "sweep_dir"),
        ("-m model.k=1,0", "model.k=0"),
        ("evaluate nowhere", "not a run folder"),
        ("evaluate ~$nowhere", "not a run folder"),
        ("--plugin ~$mine.py", "not a Python file"),
    ],
)
def test_a_mistake_exits_2_with_one_message_and_writes_nothing(arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    outcome = cli(*arguments.split())
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (2, "", 1)
    assert message in outcome.err
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(torch.accelerator.is_available(), reason="needs a machine without a GPU")
@pytest.mark.parametrize("trainer", ["gpu", "rtx2080ti", "mps"])
def test_an_absent_gpu_is_refused(trainer, tmp_path):
    with pytest.raises(kgbench.InputError, match="trainer=cpu"):
        kgbench.train(f"trainer={trainer}", f"run_dir={tmp_path / 'run'}")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("schedule", ["quick", "paper", "smoke"])
@pytest.mark.parametrize("experiment", EXPERIMENTS)
def test_every_experiment_takes_the_overrides_of_the_interface(experiment, schedule):
    key = K_OF.get(experiment.split("_")[0])
    changes = [f"schedule={schedule}", "negatives=bernoulli", "seed=1", *["model.k=2"] * bool(key)]
    settings = configure([f"+experiment={experiment}", *changes])
    assert (settings.sampler, settings.seed) == ({"name": "bernoulli"}, 1)
    assert key is None or dict(flatten(settings.model_dump()))[key] == 2


@pytest.mark.parametrize(
    ("experiment", "widths", "encoder", "auxiliary", "decoder"),
    [
        ("kbat_wn18rr", (50, 200), (3600, 5, 5e-6), "all", (200, 40, 500, 0, 1e-5)),
        ("kbat_fb237", (100, 200), (3000, 1, 1e-5), "partial", (200, 40, 50, 0.3, 1e-6)),
        ("kbat_nell", (100, 200), (3000, 5, 5e-6), "partial", (200, 40, 500, 0.3, 5e-6)),
        ("kbat_kinship", (200, 400), (3000, 1, 1e-5), "all", (400, 10, 50, 0.3, 1e-5)),
    ],
)
def test_the_paper_schedule_has_kbats_settings(experiment, widths, encoder, auxiliary, decoder):
    settings = configure([f"+experiment={experiment}", "schedule=paper", "model=kbat"])
    first, second, third = settings.stages.values()
    attention, convkb = second.network["encoder"], third.network["scorer"]
    assert (attention["input_width"], attention["width"]) == widths
    assert (second.epochs, second.loss["margin"], second.weight_decay) == encoder
    assert (third.epochs, third.negatives, convkb["filters"], convkb["dropout"], third.weight_decay) == decoder
    assert (attention["auxiliary"], attention["hide_targets"], first.loss) == (auxiliary, False, second.loss)
    assert settings.sampler == {"name": "uniform"}
    assert {(stage.lr, stage.shared_negatives, stage.row_updates) for stage in settings.stages.values()} == {
        (1e-3, None, False)
    }


def test_negatives_n_reaches_every_stage():
    for sampler, shared in (("uniform", 7), ("typed", None)):
        stages = configure([f"negatives={sampler}", "negatives.n=7"]).stages.values()
        assert {(stage.negatives, stage.shared_negatives) for stage in stages} == {(7, shared)}


@pytest.mark.parametrize("path", ["Meine Daten/Zürich (2).csv", "a,b=${c}.tsv", "事实[1].xlsx", "007"])
def test_paths_need_no_quoting(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a,b=${c}.tsv").touch()  # or it would be an interpolation
    for typed in (path, f'"{path}"'):
        settings = configure(["model=transe", f"data.path={typed}", f"run_dir={typed}"])
        assert (settings.data["name"], settings.data["path"], settings.run_dir) == ("file", path, path)


@pytest.mark.parametrize(
    ("command", "unwanted"),
    [
        ("--help", {"numpy", "torch", "hydra"}),
        ("audit family", {"torch", "hydra"}),
        ("predict {run} --head {entity} --tail {entity}", {"pytorch_lightning", "torchmetrics", "hydra", "wandb"}),
    ],
)
def test_commands_import_only_what_they_need(command, unwanted, family_run):
    script = "import atexit, sys; atexit.register(lambda: print(*sys.modules)); import kgbench.__main__"
    arguments = command.format(run=family_run.path, entity=family_run.dataset.entities[0]).split()
    output = subprocess.check_output([sys.executable, "-c", script, *arguments], text=True)
    assert not unwanted & set(output.splitlines()[-1].split())


def test_lightning_is_imported_without_scipy_signal_which_stays_importable():
    script = """
import sys
from kgbench.runs.runner import configure
configure([])
assert "pytorch_lightning" in sys.modules and "scipy.signal" not in sys.modules
import scipy.signal
print(scipy.signal.convolve([1, 2], [3]))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[3 6]\n"

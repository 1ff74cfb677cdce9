"""The modules under a stock Trainer, with nothing of kgbench's own runner."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import torch
from pytorch_lightning import Trainer, seed_everything
from pytorch_lightning.callbacks import EarlyStopping, LearningRateMonitor, ModelCheckpoint
from pytorch_lightning.loggers import CSVLogger
from support import as_csv, random_facts, same_weights, train
from torch.utils.data import DataLoader, TensorDataset

import kgbench
from kgbench import models, negatives
from kgbench.data import KGDataModule
from kgbench.models import ComplExModule, KOrderModule, PassleafModule, RgcnModule, TransEModule
from kgbench.negatives import Bernoulli, NSCaching, Pool, Relation
from kgbench.negatives.sampler import Wanted
from kgbench.negatives.uniform import UniformSampler

pytestmark = pytest.mark.filterwarnings("ignore:::pytorch_lightning")
PAPERS = ["KOrderModule", "SnriModule", "DskgModule", "PassleafModule", "RgcnModule"]
OTHERS = sorted(set(dir(models)) - {*PAPERS, "Contrastive", "CatchUpModule"})
DATA = KGDataModule("family", size=1500)
SMOKE = {"schedule": "smoke", "seed": 0}


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def trainer(epochs=1, *callbacks, **options):
    quiet = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False, "accelerator": "cpu"}
    saves = any(isinstance(callback, ModelCheckpoint) for callback in callbacks)
    return Trainer(max_epochs=epochs, callbacks=list(callbacks), enable_checkpointing=saves, **quiet | options)


def fitted(module, *arguments, data=DATA, **options):
    trainer(*arguments, **options).fit(module, data)
    return module


@pytest.mark.parametrize("name", PAPERS)
def test_each_papers_module_beats_the_baseline_with_stock_callbacks_and_reloads(name):
    module = getattr(models, name)(DATA, **SMOKE)
    best, logger = ModelCheckpoint(monitor="valid/mrr", mode="max"), CSVLogger("logs")
    callbacks = (
        Bernoulli(n=4 if name == "SnriModule" else 16),
        best,
        EarlyStopping("valid/mrr", mode="max"),
        LearningRateMonitor(),
    )
    (own := trainer(2 if name == "SnriModule" else 8, *callbacks, logger=logger, log_every_n_steps=2)).fit(module, DATA)
    logged = pd.read_csv(f"{logger.log_dir}/metrics.csv")
    assert {"train/loss", "train/loss_step", "valid/hits@10"} <= set(logged) and logged.filter(like="lr-").any().any()
    assert best.best_model_score.item() == pytest.approx(logged["valid/mrr"].max())
    (results,) = own.test(module, DATA, ckpt_path="best", verbose=False)
    assert results["test/mrr"] > 2 * results["baseline/mrr"]
    reloaded = getattr(models, name).load_from_checkpoint(best.best_model_path, data=DATA)
    assert trainer().test(reloaded, DATA, verbose=False) == [results]
    assert trainer().validate(reloaded, DATA, verbose=False)[0]["valid/mrr"] == pytest.approx(
        best.best_model_score.item()
    )
    scores = torch.cat(trainer().predict(reloaded, DATA))
    assert torch.equal(scores, reloaded(torch.from_numpy(DATA.dataset.test))) and len(scores) == len(DATA.dataset.test)


@pytest.mark.parametrize("name", OTHERS)
def test_every_other_module_trains_and_reloads(name):
    module, triples = getattr(models, name)(DATA, **SMOKE), torch.from_numpy(DATA.dataset.test[:9])
    before = module(triples)
    trainer(1, last := ModelCheckpoint(), limit_train_batches=3, limit_val_batches=0).fit(module, DATA)
    reloaded = getattr(models, name).load_from_checkpoint(last.best_model_path, data=DATA)
    assert torch.equal(reloaded(triples), module(triples)) and not torch.equal(before, module(triples))


@pytest.mark.parametrize("name", negatives.__all__)
def test_every_sampler_is_a_callback_that_trains_as_the_command_line_does(name, tmp_path):
    sampler, data = getattr(negatives, name)(n=3), KGDataModule("family", size=700, confidence=True)
    module = fitted(PassleafModule(data, **SMOKE), 1, sampler, data=data)
    lines = "model=passleaf", f"negatives={sampler.name}", "negatives.n=3", "data.size=700", "test=false"
    assert same_weights(
        module.network, train(tmp_path / "run", *lines, "trainer.max_epochs=1", "trainer.precision=32").network
    )


def test_chained_stages_give_the_command_lines_weights_and_results(tmp_path):
    run, module = train(tmp_path / "run", "trainer.max_epochs=1", "trainer.precision=32"), None
    for stage in ("transe", "encoder", "convkb"):
        module = fitted(KOrderModule(DATA, stage=stage, init_from=module, **SMOKE))
    assert same_weights(module.network, run.network)
    (results,) = trainer().test(module, DATA, verbose=False)
    assert len(results) > 50 and results == pytest.approx({key: run.results[key] for key in results})
    last = next(run.path.glob("stages/convkb-*/last.ckpt"))
    assert same_weights(KOrderModule.load_from_checkpoint(last, data=DATA).network, run.network)


def test_one_fit_trains_the_encoder_and_convkb_with_the_settings_given():
    module = KOrderModule(DATA, k=2, b=3, width=16, input_width=16, lr=0.02, loss={"name": "margin"})
    assert (module.hparams.k, module.hparams.rho, module.network.encoder.orders, module.lr) == (2, 0.5, 1, 0.02)
    before = [weight.clone() for weight in (module.network.encoder.attention.weight, module.network.scorer.filters)]
    fitted(module, limit_train_batches=2)
    assert not any(map(torch.equal, before, (module.network.encoder.attention.weight, module.network.scorer.filters)))


def test_lightnings_own_resuming_is_exact_also_with_a_samplers_state():
    whole = fitted(TransEModule(DATA, lr_halves_every=1, **SMOKE), 3, NSCaching(n=2))
    fitted(TransEModule(DATA, lr_halves_every=1, **SMOKE), 2, NSCaching(n=2), last := ModelCheckpoint())
    resumed = TransEModule(DATA, lr_halves_every=1, **SMOKE)
    trainer(3, NSCaching(n=2)).fit(resumed, DATA, ckpt_path=last.best_model_path)
    assert same_weights(resumed.network, whole.network)


def test_seed_everything_settles_a_module_without_a_seed():
    def weights(seed):
        seed_everything(seed, verbose=False)
        return TransEModule(DATA, width=8).network

    assert same_weights(weights(1), weights(1)) and not same_weights(weights(1), weights(2))
    for variable in ("PL_GLOBAL_SEED", "PL_SEED_WORKERS"):
        del os.environ[variable]


def test_a_subclass_brings_its_optimiser_and_scheduler():
    class Mine(ComplExModule):
        def configure_optimizers(self):
            optimiser = torch.optim.AdamW(self.parameters(), lr=0.05)
            schedule = torch.optim.lr_scheduler.ReduceLROnPlateau(optimiser, "max")
            return {"optimizer": optimiser, "lr_scheduler": {"scheduler": schedule, "monitor": "valid/mrr"}}

    (own := trainer(6, UniformSampler(DATA.dataset.graph, Wanted(8)), gradient_clip_val=1.0)).fit(
        Mine(DATA, **SMOKE), DATA
    )
    assert own.lr_scheduler_configs[0].scheduler.best == pytest.approx(
        own.callback_metrics["valid/mrr"].item(), abs=0.1
    )
    assert own.callback_metrics["valid/mrr"] > 0.5


@pytest.mark.parametrize(
    ("settings", "factors"),
    [
        ({"lr_halves_every": 2}, [1, 1, 0.5, 0.5]),
        ({"lr_schedule": "linear"}, [1, 0.75, 0.5, 0.25]),
        ({"lr_schedule": "cosine", "lr_warmup": 1}, [0.5, 1, 0.75, 0.25]),
    ],
)
def test_the_rate_follows_its_schedule(settings, factors):
    monitor = LearningRateMonitor("epoch")
    options = {"logger": CSVLogger("logs"), "limit_train_batches": 1, "limit_val_batches": 0}
    fitted(TransEModule(DATA, lr=0.1, network_lr=0.2, **settings, **SMOKE), 4, monitor, **options)
    assert list(monitor.lrs.values()) == [pytest.approx([rate * factor for factor in factors]) for rate in (0.1, 0.2)]


def test_scores_stay_fp32_under_mixed_precision_and_training_can_follow_a_test():
    module = models.NbfNetModule(DATA, **SMOKE)
    assert trainer(precision="bf16-mixed").test(module, DATA, verbose=False) == trainer().test(
        module, DATA, verbose=False
    )
    fitted(module, limit_train_batches=1, limit_val_batches=0)


def test_a_loader_of_ones_own_is_ranked_alone():
    module, triples = fitted(TransEModule(DATA, **SMOKE)), torch.from_numpy(DATA.dataset.test)
    (few,) = trainer().test(module, DataLoader(TensorDataset(triples[:10]), batch_size=4), verbose=False)
    (whole,) = trainer().test(module, DataLoader(triples, batch_size=7), verbose=False)
    assert (few["test/queries"], "baseline/mrr" in few) == (20, False)
    assert whole["test/mrr"] == pytest.approx(
        kgbench.evaluate(lambda *ids: score(module, *ids), DATA.dataset)["test/mrr"], abs=1e-3
    )


def score(module, *ids):
    ids = torch.stack(torch.broadcast_tensors(*ids), -1)
    return module(ids.view(-1, 3)).view(ids.shape[:-1])


def test_an_inductive_module_is_tested_on_the_second_graph():
    data = KGDataModule("family", size=700, inductive=True)
    (results,) = trainer().test(models.GrailModule(data, **SMOKE), data, verbose=False)
    assert results["test/queries"] == results["test/sampled/queries"] == 2 * len(data.dataset.inductive.test)


def test_the_sampler_decides_the_task_that_is_validated():
    for sampler, expected in ((Relation(), True), (Bernoulli(), False)):
        (own := trainer(1, sampler)).fit(RgcnModule(DATA, **SMOKE), DATA)
        assert ("valid/relation/accuracy" in own.callback_metrics) == expected


def test_a_frame_without_held_out_facts_trains_at_the_data_modules_batch_size():
    data = KGDataModule(pd.DataFrame(random_facts()), batch_size=50, valid=0, test=0)
    (own := trainer()).fit(TransEModule(data, width=8), data)
    assert own.global_step == 4


def test_weights_are_refused_for_a_graph_of_the_same_size_with_other_labels(tmp_path):
    facts = random_facts()
    for name, rows in (("a", facts), ("b", [(f"x{h}", r, f"x{t}") for h, r, t in facts])):
        (tmp_path / f"{name}.csv").write_text(as_csv(rows))
    first, second = KGDataModule("a.csv"), KGDataModule("b.csv")
    module = fitted(TransEModule(first, width=8), 1, last := ModelCheckpoint(), data=first)
    with pytest.raises(kgbench.InputError, match="other entities"):
        TransEModule.load_from_checkpoint(last.best_model_path, data=second)
    with pytest.raises(kgbench.InputError, match="other entities"):
        trainer().test(module, second)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: KOrderModule(DATA, rhoo=0.1), "Did you mean 'rho'"),
        (lambda: KOrderModule(DATA, k=0), "greater than 0"),
        (lambda: KOrderModule(DATA, epochs=3), "max_epochs"),
        (lambda: KOrderModule(DATA, stage="decoder"), "Unknown stage"),
        (lambda: KOrderModule("umls"), "KGDataModule"),
        (lambda: KOrderModule(DATA, init_from=models.DskgModule(DATA)), "cannot start from"),
        (lambda: models.Contrastive(DATA, model="dskg"), "DskgModule"),
        (lambda: fitted(TransEModule(DATA), 1, Pool()), "cannot train"),
        (lambda: fitted(models.DskgModule(DATA), 1, Relation()), "cannot train"),
        (lambda: fitted(TransEModule(DATA), 1, Bernoulli(m=2)), "negatives.n"),
        (lambda: fitted(TransEModule(DATA), 1, Bernoulli(), Relation()), "one negative sampler"),
    ],
)
def test_a_mistake_is_named(make, message):
    with pytest.raises(kgbench.InputError, match=message):
        make()


# Forked, which spares each process its imports. numba's OpenMP layer would not survive that.
DDP = """
import json, pathlib, sys, torch
from pytorch_lightning import Callback, Trainer
from kgbench import models
from kgbench.data import KGDataModule
from kgbench.runs.checkpoints import weights_digest

class Witness(Callback):
    def on_train_end(self, trainer, module):
        assert len(set(trainer.strategy.all_gather(torch.tensor(hash(weights_digest(module.network)))).tolist())) == 1

data, found = KGDataModule("family", size=700, test=0.115), {}
assert len(data.dataset.test) % 2
quiet = dict(accelerator="cpu", logger=False, enable_checkpointing=False, enable_progress_bar=False)
for name in sys.argv[1:]:
    module = getattr(models, name)(data, schedule="smoke")
    two = Trainer(devices=2, strategy="ddp_fork", max_epochs=1, limit_train_batches=3, callbacks=[Witness()], **quiet)
    two.fit(module, data)
    found[name] = two.test(module, data, verbose=False)
    torch.save(module.state_dict(), name)
for name in sys.argv[1:]:
    (module := getattr(models, name)(data, schedule="smoke")).load_state_dict(torch.load(name))
    found[name] += Trainer(**quiet).test(module, data, verbose=False)
pathlib.Path("found.json").write_text(json.dumps(found))
"""


def test_two_processes_train_in_step_and_test_each_row_once(tmp_path):
    env = {"NUMBA_THREADING_LAYER": "workqueue", "OMP_NUM_THREADS": "1", "GLOO_SOCKET_IFNAME": "lo"}
    subprocess.run([sys.executable, "-c", DDP, *PAPERS], env=os.environ | env, check=True)
    for two, one in json.loads((tmp_path / "found.json").read_text()).values():
        keys = [key for key in one if key.endswith(("test/queries", "test/mrr", "test/mse", "baseline/mrr"))]
        assert {key: two[key] for key in keys} == pytest.approx({key: one[key] for key in keys}, abs=1e-3)


def test_the_manuals_examples_run():
    manual = (Path(__file__).parents[2] / "docs/lightning.md").read_text()
    code = "\n".join(re.findall(r"```python\n(.*?)```", manual, re.DOTALL))
    exec(
        code.replace("Trainer(", "Trainer(limit_train_batches=1, ").replace('"family"', '"family", size=700'),
        names := {},
    )
    assert len(names["scores"]) == len(names["data"].dataset.test)
    (own := trainer(limit_train_batches=1)).fit(names["AdamW"](DATA, width=8), DATA)
    assert isinstance(own.optimizers[0], torch.optim.AdamW)


def test_another_split_of_the_training_graph_is_refused_however_it_arrives():
    frame = pd.DataFrame(DATA.dataset.all_triples()).astype(str)
    own, other = (KGDataModule(frame, seed=seed) for seed in (0, 1))
    module, first = TransEModule(own, **SMOKE), trainer()
    first.fit(module, own)
    first.save_checkpoint("own.ckpt")
    attempts = [
        lambda: trainer().test(module, other),
        lambda: trainer().validate(TransEModule.load_from_checkpoint("own.ckpt", data=other), other),
        lambda: trainer(2).fit(TransEModule(other, **SMOKE), other, ckpt_path="own.ckpt"),
    ]
    for attempt in attempts:
        with pytest.raises(kgbench.InputError, match="other training facts"):
            attempt()
    with pytest.raises(kgbench.InputError, match="other entities"):
        TransEModule(KGDataModule("x" + frame), init_from=module, **SMOKE)


def test_a_schedule_ends_with_max_steps_and_resumes_from_the_end_of_a_validation():
    class Noting(ComplExModule):
        def on_train_batch_start(self, *_):
            rates.append(self.optimizers().param_groups[0]["lr"])

    rates, make = [], lambda: Noting(DATA, lr=1.0, lr_schedule="linear", **SMOKE)
    saver = ModelCheckpoint(".", "{epoch}", save_top_k=-1, save_on_train_epoch_end=False)
    trainer(None, saver, max_steps=4, limit_train_batches=1).fit(make(), DATA)
    trainer(4, limit_train_batches=1).fit(make(), DATA, ckpt_path="epoch=1.ckpt")
    assert rates == [1, 0.75, 0.5, 0.25, 0.5, 0.25]


def test_a_reused_trainer_samples_from_the_graph_of_each_module():
    small, shared = KGDataModule("family", size=700), trainer()
    shared.fit(TransEModule(DATA, **SMOKE), DATA)
    shared.fit_loop.max_epochs = 2
    shared.fit(module := TransEModule(small, **SMOKE), small)
    assert module.sampler.graph is small.dataset.graph


def test_a_share_of_the_test_batches_is_that_share_of_the_facts():
    (scores,) = trainer(limit_test_batches=0.5).test(TransEModule(DATA, **SMOKE), DATA, verbose=False)
    assert scores["test/queries"] == pytest.approx(len(DATA.dataset.test), rel=0.1)

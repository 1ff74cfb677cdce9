"""The base LightningModule: it learns to score facts above their negatives."""

import functools
import hashlib
import inspect
import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
import torch
from pytorch_lightning import Callback, LightningModule
from pytorch_lightning.trainer.states import TrainerFn
from torch import Tensor, nn

from kgbench import registry
from kgbench.config.settings import Settings, check_sampler, keyword_parameters
from kgbench.data.datamodule import TriplesDataModule
from kgbench.data.dataset import SPLITS, Dataset
from kgbench.data.kg_datamodule import KGDataModule
from kgbench.data.query_batches import QueryDataModule
from kgbench.errors import InputError
from kgbench.evaluation.protocol import Limits, Protocol
from kgbench.evaluation.steps import SplitSteps, scoring
from kgbench.graph.random import derive_seed
from kgbench.graph.triples import Graph
from kgbench.kernels.transfer import send, widest_float
from kgbench.models.logging_loss import LossLog
from kgbench.models.options import Options, StageOf
from kgbench.models.pretrained import Pretrained
from kgbench.negatives.sampler import NegativeSampler, Wanted
from kgbench.nn.batch import Batch, Negatives
from kgbench.nn.by_query import query_softmax_loss
from kgbench.nn.fused_steps import fused_loss
from kgbench.nn.lookups import mark_lookups
from kgbench.nn.network import Network
from kgbench.nn.optimiser import OPTIMISERS, RowOptimiser, clip_gradient_norm
from kgbench.nn.schedules import EpochSchedule
from kgbench.nn.weights import MAIN, Weights
from kgbench.registry import register


@register("module", "contrastive")
class Contrastive(LightningModule):
    """A network for link prediction, with its loss, its optimiser and its evaluation protocol.

    The network and the sampler are given training triples only. `fit` logs `train/loss` and `valid/…`. `validate` and
    `test` return the numbers of results.json, baselines included. `predict` gives one score per triple.

    Args:
        data: The graph. It fixes the number of embeddings.
        stage: One of the paper's stages, by name. By default, one fit trains the whole model.
        seed: Of the weights, batches, negatives and dropout. By default it is drawn from PyTorch's generator, so
            `seed_everything` settles it.
        init_from: An earlier stage's module, or its network, to start from. Or embeddings, matched by label: those of a
            run, of a module of another graph, of a file, or of a dict.
        settings: The model's keys in conf/model/, such as `width`; a stage's in conf/stage/default.yaml, such as
            `lr`, `batch_size` or `loss={"name": "margin"}`; `schedule`; and `model`, for another model of this class.
            The defaults are those of the command line on the same data.
    """

    model_name: ClassVar[str | None] = None  # its file in conf/model/
    whole_stage: ClassVar[str | None] = None  # the stage that holds the whole model; None is the last
    forks: ClassVar[bool] = True  # its batches can be made in forked workers, where no parallel kernel may run
    needs_confidence: ClassVar[bool] = False  # of each training fact
    labels_negatives: ClassVar[bool] = False  # its `training_step` gives the negatives' "confidences"
    _stage_set_up = ""
    _notes_rows: RowOptimiser | None = None  # the optimiser, where no sparse gradient tells it which rows to update

    def __init__(
        self,
        data: KGDataModule,
        stage: str | StageOf | Mapping[str, Any] | None = None,
        seed: int | None = None,
        init_from: Any = None,
        **settings: Any,
    ) -> None:
        super().__init__()
        if not isinstance(data, KGDataModule):
            raise InputError(f'{type(self).__name__} takes a KGDataModule first, such as KGDataModule("umls").')
        self.plan = self._resolve(data, stage, seed, settings)
        self.stage, run = self.plan.settings.stages[self.plan.name], self.plan.settings
        if not isinstance(self, needed := registry.find("module", self.stage.module["name"])):
            raise InputError(f"Stage {self.plan.name} of {run.model.name} is trained by {needed.__name__}. Use that.")
        self.seed, self.lr = derive_seed(run.seed, self.plan.name), self.stage.lr
        self.first_seed = derive_seed(run.seed, next(iter(run.stages)))
        self._adopt(data.dataset)
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(self.seed)
            self.network: Network = registry.build("network", self.stage.network, self.dataset.graph)
        self._trained_on = _fingerprint(self.dataset)
        if isinstance(init_from, Contrastive):
            self._check_vocabulary(init_from.dataset.label_digests)
        if init_from is not None:
            self._take_over(init_from)
        loss_settings = {key: value for key, value in self.stage.loss.items() if key != "name"}
        self.loss = functools.partial(registry.find("loss", self.stage.loss["name"]), **loss_settings)
        self.configure(**{key: self.stage.module[key] for key in keyword_parameters(self.configure)})

    def configure(self) -> None:
        """A subclass declares its own settings, those under a stage's `module`, as keyword-only parameters of this."""

    def whole_settings(self, dataset: Dataset) -> dict[str, Any]:
        """The defaults that differ from the command line's when one fit trains the whole model."""
        return {}

    def start_from(self, parent: Network) -> None:
        was_training = parent.training
        try:
            self.network.start_from(parent.trained_part().eval())  # or its dropout would be in the embeddings
        except RuntimeError as error:  # of shapes that differ
            raise InputError(f"{type(self).__name__} cannot start from these weights: {error}") from error
        finally:
            parent.train(was_training)

    def _take_over(self, source: Any) -> None:
        if isinstance(source, Contrastive) and source.dataset.label_digests == self.dataset.label_digests:
            source = source.network
        if isinstance(source, Network):
            self.start_from(source)
            return
        if isinstance(source, Contrastive):
            vectors = Pretrained.of_network("init_from", source.network, source.dataset)
        else:
            vectors = source.pretrained() if hasattr(source, "pretrained") else Pretrained.of(source)
        vectors.refuse_seen_rows(self.dataset)
        vectors.initialise(self.network, self.dataset)

    def _resolve(self, data: KGDataModule, stage: Any, seed: int | None, settings: dict[str, Any]) -> StageOf:
        """The run's settings; `hparams` gets the plain values that give them again."""
        self.options: Options | None = None
        if isinstance(stage, Mapping):
            stage = StageOf(Settings.model_validate(stage["settings"]), stage["name"])
        if isinstance(stage, StageOf):
            own = {key: value for key, value in stage.settings.stages[stage.name].module.items() if key != "name"}
            plain = {"stage": {"settings": stage.settings.model_dump(), "name": stage.name}, "seed": seed}
            self.save_hyperparameters(plain | own, logger=False)
            return stage
        if (model := settings.pop("model", self.model_name)) is None:
            raise InputError(f'{type(self).__name__} trains many models. Name one, as in model="complex".')
        if stage is None:
            stage, settings = self.whole_stage, self.whole_settings(data.dataset) | settings
        seed = int(torch.randint(2**31, ())) if seed is None else seed
        self.options = Options(model, data.dataset.name, stage, seed, settings)
        plan = self.options.resolve()
        sizes = {key: value for key, value in (plan.settings.model.model_extra or {}).items() if np.isscalar(value)}
        self.save_hyperparameters(sizes | settings | {"model": model, "stage": plan.name, "seed": seed})
        return plan

    def _adopt(self, dataset: Dataset) -> None:
        self._given = dataset
        if self.needs_confidence and dataset.confidence is None:  # an ordinary graph is sure of every fact
            sure = {split: np.ones(len(dataset.split(split)), np.float32) for split in SPLITS}
            dataset = replace(dataset, confidence=sure)
        self.dataset, self._graph = dataset, getattr(self, "_graph", dataset.graph)
        limits = Limits(**self.plan.settings.evaluation.model_dump())
        if self.options is not None:  # under a user's Trainer, valid/ is of every row, as in results.json
            limits = limits._replace(selection_rows=None, full=self._can_rank(dataset.inductive or dataset, "test"))
        self.protocol: Protocol = registry.build("protocol", self.plan.settings.model.protocol, dataset, limits)

    def _can_rank(self, world: Dataset, split: str) -> bool:
        """Whether this network ranks a split among all entities soon enough to do so unasked."""
        affordable = registry.find("network", self.stage.network["name"]).affordable_scores
        return len(world.split(split)) * world.num_entities <= affordable

    def __setattr__(self, name: str, value: Any) -> None:
        # Lightning notes the running hook's name forty times a step, and nn.Module's checks took a tenth of it.
        if (value is None or type(value) is str) and name in self.__dict__:
            self.__dict__[name] = value
        else:
            super().__setattr__(name, value)

    # Negative sampling

    def default_sampler(self) -> NegativeSampler:
        return registry.build("sampler", self.plan.settings.sampler, self.dataset.graph, self.plan.wanted)

    def sampler_settings(self, name: str, given: Mapping[str, Any]) -> tuple[Wanted, dict[str, Any]]:
        """The arguments of a built-in sampler, as `negatives=name` with these keys gives them."""
        own = Options(self.plan.settings.model.name, self.dataset.name, self.plan.name, 0, {})
        plan = (self.options or own).resolve(name, given)
        return plan.wanted, {key: value for key, value in plan.settings.sampler.items() if key != "name"}

    def configure_callbacks(self) -> list[Callback]:
        if self.trainer.state.fn != TrainerFn.FITTING:
            return []
        present: list[Callback] = self.trainer.callbacks  # type: ignore[attr-defined]
        # A Trainer keeps the sampler that an earlier module added, with that module's graph.
        present[:] = [each for each in present if getattr(each, "default_of", self) is self]
        added: list[Callback] = [] if any(isinstance(each, LossLog) for each in present) else [LossLog()]
        if not any(isinstance(each, NegativeSampler) for each in present):
            added.insert(0, sampler := self.default_sampler())
            sampler.default_of = self  # type: ignore[attr-defined]
        return added

    def setup(self, stage: str) -> None:
        data = self.trainer.datamodule  # type: ignore[attr-defined]
        dataset = data.dataset if isinstance(data, KGDataModule) else self._given
        self._check_vocabulary(dataset.label_digests)
        self._check_training_facts(dataset, stage)
        if dataset is not self._given:
            self._adopt(dataset)
        if stage != "fit":
            return
        if not isinstance(data, KGDataModule):
            raise InputError("A training batch holds negatives too, so fit takes a KGDataModule, not a DataLoader.")
        samplers = [each for each in self.trainer.callbacks if isinstance(each, NegativeSampler)]  # type: ignore[attr-defined]
        if len(samplers) != 1:
            raise InputError(f"Training takes one negative sampler among the Trainer's callbacks, not {len(samplers)}.")
        self.sampler = samplers[0]
        check_sampler(
            self.sampler, self, self.network, f"{type(self.sampler).__name__} cannot train {type(self).__name__}"
        )
        self.protocol.meet_sampler(self.sampler.replaces_relations)
        own_size = self.plan.settings.stages[self.plan.name].batch_size
        self.stage = self.stage.model_copy(update={"batch_size": data.batch_size or own_size})

    # Training

    def data_module(self, graph: Graph) -> TriplesDataModule:
        """What feeds `training_step`."""
        if self.stage.by_query:
            return QueryDataModule(graph, self.stage.batch_size, self.seed)
        return TriplesDataModule(graph, self.stage.batch_size, self.seed)

    def training_step(self, batch: Batch, batch_idx: int) -> Tensor:
        if (loss := fused_loss(self.network, batch, self.loss)) is not None:
            return loss
        if self.stage.by_query:
            return query_softmax_loss(self.network, batch, self.stage.loss["temperature"])
        if self.network.multiplies and self.is_shared_softmax(batch.negatives) and not batch.asks_relations:
            return self.network.softmax_loss(batch, self.stage.loss["temperature"])
        scores, penalty = self.network.penalised(batch)
        return self.loss(scores, batch.negatives) + penalty

    # Lightning asks for it at every step.
    training_step.__signature__ = inspect.signature(training_step)  # type: ignore[attr-defined]

    def is_shared_softmax(self, negatives: Negatives) -> bool:
        shared = len(negatives.ids) < len(negatives.slots)
        return shared and self.stage.loss["name"] == "softmax" and negatives.weights is None

    def on_train_start(self) -> None:
        self._set_rates()

    def _set_rates(self) -> None:
        """They follow from the epoch alone, whatever a checkpoint holds and wherever in an epoch it was saved."""
        for config in self.trainer.lr_scheduler_configs:
            if isinstance(config.scheduler, EpochSchedule):
                config.scheduler.go_to(self.current_epoch, self._last_epoch())

    def _last_epoch(self) -> float:
        """Infinite for a Trainer that stops by time or by a callback alone."""
        if self.options is None:
            return self.stage.epochs
        trainer, limits = self.trainer, [math.inf]
        if trainer.max_epochs and trainer.max_epochs > 0:
            limits.append(trainer.max_epochs)
        if trainer.max_steps > 0:
            steps = math.ceil(trainer.num_training_batches / trainer.accumulate_grad_batches)
            limits.append(math.ceil(trainer.max_steps / steps))
        return min(limits)

    def on_train_epoch_start(self) -> None:
        self._set_rates()
        # Lightning restores no random state, so dropout follows from the epoch's number, and resuming changes nothing.
        torch.manual_seed(derive_seed(self.seed, "dropout", self.current_epoch) + self.global_rank)
        self.network.train()

    def backward(self, loss: Tensor, *arguments: Any, **options: Any) -> None:
        if self.trainer.world_size > 1:  # DDP waits for a gradient to every weight, and a step may not use them all
            loss = loss + 0 * sum(weight.flatten()[:1].sum() for weight in self.parameters())
        if self._notes_rows is not None:
            self._notes_rows.note_rows(loss)
        super().backward(loss, *arguments, **options)

    def make_optimiser(self) -> torch.optim.Optimizer:
        """Override this to bring an optimiser and keep the schedule, or `configure_optimizers` to bring both."""
        trainer, on_cpu = self.trainer, self.device.type == "cpu"
        by_rows = self.stage.row_updates and trainer.world_size == 1 and trainer.gradient_clip_algorithm != "value"
        tables = [module for module in self.network.modules() if isinstance(module, nn.Embedding)]
        for table in tables:
            table.sparse = by_rows and on_cpu
            if by_rows and not on_cpu:
                mark_lookups(table)
        others = [weight for weight in self.parameters() if all(weight is not table.weight for table in tables)]
        groups = [
            {"params": [table.weight for table in tables]},
            {"params": others, "lr": self.stage.network_lr or self.lr},
        ]
        optimiser = OPTIMISERS[self.stage.optimiser](groups, self.lr, self.stage.weight_decay)
        self._notes_rows = optimiser if by_rows and not on_cpu else None
        return optimiser

    def configure_optimizers(self) -> Any:
        optimiser, stage = self.make_optimiser(), self.stage
        if not (stage.lr_halves_every or stage.lr_schedule or stage.lr_warmup):
            return optimiser
        schedule = EpochSchedule(optimiser, stage.lr_schedule, stage.epochs, stage.lr_halves_every, stage.lr_warmup)
        return {"optimizer": optimiser, "lr_scheduler": schedule}

    def configure_gradient_clipping(
        self,
        optimizer: torch.optim.Optimizer,
        gradient_clip_val: float | None = None,
        gradient_clip_algorithm: str | None = None,
    ) -> None:
        if gradient_clip_algorithm == "value":
            super().configure_gradient_clipping(optimizer, gradient_clip_val, gradient_clip_algorithm)
        elif gradient_clip_val:
            clip_gradient_norm(self.parameters(), gradient_clip_val)

    # Validation, test and prediction

    def held_out(self, split: str) -> np.ndarray:
        """(rows, 3): what the running loop goes through of this split."""
        if self.trainer.state.fn == TrainerFn.FITTING:
            return self.dataset.valid[self.protocol.selection_rows]
        if self.trainer.state.fn == TrainerFn.PREDICTING:
            return self.protocol.world(split).split(split)
        return self.protocol.triples(split)

    def _start(self, split: str) -> None:
        weights = Weights(self.stage.network, {MAIN: self.network.state_dict()}, self.device)
        weights.built = {self._graph: self.network}
        ranks = self.protocol.selects_by_entity_ranks or (
            self.options is not None and self._can_rank(self.protocol.world(split), split)
        )
        self._steps = SplitSteps(self.protocol, weights, split, self.held_out(split), ranks)

    def on_validation_start(self) -> None:
        self._start("valid")

    def validation_step(self, batch: Tensor, batch_idx: int) -> None:
        self._steps.step(_triples(batch))

    def on_validation_epoch_end(self) -> None:
        if self.trainer.state.fn != TrainerFn.FITTING:
            self._log(self._steps.measure())
            return
        stepped, self.selection_scores = self._steps.validate(with_protocol=not self.trainer.sanity_checking)
        self._log(stepped | self.selection_scores)

    def on_test_start(self) -> None:
        self._start("test")

    def test_step(self, batch: Tensor, batch_idx: int) -> None:
        self._steps.step(_triples(batch))

    def on_test_epoch_end(self) -> None:
        self._log(self._steps.measure())

    def _log(self, scores: Mapping[str, float]) -> None:
        del self._steps  # with the embeddings that it holds
        for key, value in scores.items():
            shown = key == self.protocol.criteria[MAIN].key
            exact = torch.tensor(value, dtype=widest_float(self.device))
            self.log(key, send(exact, self.device), prog_bar=shown, sync_dist=True)  # NCCL cannot reduce on the host

    def on_predict_start(self) -> None:
        self._start("test")

    def predict_step(self, batch: Tensor, batch_idx: int, dataloader_idx: int = 0) -> Tensor:
        return self._steps.score(_triples(batch))

    def on_predict_end(self) -> None:
        del self._steps

    def forward(self, triples: Tensor) -> Tensor:
        """(rows, 3) ids of the training graph -> (rows,) scores, without gradients. Higher is more plausible."""
        was_training = self.network.training
        with scoring(self.device):
            scores = self.network.predictor(0).score(torch.as_tensor(triples).cpu().long().numpy())
        self.network.train(was_training)
        return torch.from_numpy(scores).to(self.device)

    # Checkpoints

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["vocabulary"] = self.dataset.label_digests
        checkpoint["training_facts"] = self._trained_on

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        if "vocabulary" in checkpoint:
            self._check_vocabulary(checkpoint["vocabulary"])
        self._trained_on = checkpoint.get("training_facts", self._trained_on)
        if self._stage_set_up:  # by a Trainer's ckpt_path
            self._check_training_facts(self.dataset, self._stage_set_up)

    def _check_training_facts(self, dataset: Dataset, stage: str) -> None:
        """Another split of the same graph would hold out facts that the weights have learned."""
        self._stage_set_up = stage
        is_new_graph = stage != "fit" and dataset.label_digests["entities"] != self._trained_on["entities"]
        if _fingerprint(dataset) != self._trained_on and stage != "predict" and not is_new_graph:
            raise InputError(
                "These weights are for other training facts, which may be held out here. Give the data that "
                "trained them, with the same seed and shares; or make a module for these facts, with init_from=."
            )

    def _check_vocabulary(self, digests: Mapping[str, str]) -> None:
        kinds = ["relations"] if self.network.inductive else ["entities", "relations"]
        if any(digests[kind] != self.dataset.label_digests[kind] for kind in kinds):
            raise InputError("These weights are for other entities or relations. Give the data that trained them.")


def _fingerprint(dataset: Dataset) -> dict[str, str]:
    facts = hashlib.sha256(np.ascontiguousarray(dataset.train, "<i4").data).hexdigest()
    return {"entities": dataset.label_digests["entities"], "facts": facts}


def _triples(batch: Any) -> Tensor:
    """A TensorDataset wraps its one tensor in a list."""
    return batch if isinstance(batch, Tensor) else batch[0]

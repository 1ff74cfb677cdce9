"""A finished run, ready to predict. It needs no Lightning."""

from __future__ import annotations

import copy
import os
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import islice
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from kgbench.data.dataset import SPARE_NODES, Dataset
from kgbench.data.merging import is_addition
from kgbench.data.nodes import Nodes
from kgbench.data.options import ReadOptions
from kgbench.errors import InputError
from kgbench.files import Paths, user_path
from kgbench.graph.triples import HEAD, RELATION, TAIL, Graph
from kgbench.inference.answering import Answerer
from kgbench.inference.answers import answer
from kgbench.inference.decisions import Decision, DecisionLog
from kgbench.inference.eligibility import Eligibility
from kgbench.inference.explanations import names_in
from kgbench.inference.finder import REPORTED, Finder
from kgbench.inference.labels import OPEN, Labels, as_triples
from kgbench.inference.probabilities import probabilities
from kgbench.inference.review import Review
from kgbench.registry import models_that
from kgbench.runs.answering_file import open_for_answering
from kgbench.runs.folder import BEST, DECISIONS, REFIT, RunFolder, refit_of
from kgbench.terminal import note

if TYPE_CHECKING:
    from kgbench.inference.networks import Networks
    from kgbench.inference.new_facts import Lister
    from kgbench.inference.similar import Likeness
    from kgbench.models.pretrained import Pretrained
    from kgbench.nn.network import Network

PathLike = str | os.PathLike[str]
_TO_ADD = "To add facts to the run, use `kgbench update RUN --add FILE --out NEW_RUN`."


class Run:
    """What `kgbench.train` and `kgbench.load` return."""

    def __init__(self, folder: RunFolder, quick: bool = False) -> None:
        """With `quick`, it answers from the folder's stored arrays, if any, until something needs torch."""
        self._folder = folder
        self.path: Path = folder.path
        self.results: dict[str, Any] = folder.read_results()
        self._refit = refit_of(self.results)
        self._stored, self._scored = open_for_answering(folder, self._refit) if quick else None, 0
        self._quick: Answerer | None = None
        self.dataset = self._trained_on = self._stored.dataset if self._stored else Dataset.load(folder.data)
        if self._stored is None:  # read now, so that this object keeps its weights if the folder is trained on later
            _ = self._networks

    @cached_property
    def _networks(self) -> Networks:
        from kgbench.inference.networks import Networks

        opened = self._stored.sources if self._stored else {}
        networks, self._stored = Networks(self._folder, self.dataset, self._refit, opened), None
        return networks

    @property
    def network(self) -> Network:
        """The one that predicts, in torch."""
        return self._networks.predicting

    @property
    def names_relations(self) -> bool:
        """It was trained and chosen for (h, ?, t)."""
        return self.results["reported"].startswith("relation/")

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r})"

    def on_graph(
        self,
        facts: PathLike | pd.DataFrame,
        names: PathLike | None = None,
        symmetric: str | Sequence[str] | None = None,
        min_confidence: float | None = None,
        nodes: Paths | None = None,
        **options: Any,
    ) -> Run:
        """This model over a graph of other entities and the same relations: a file, a folder or a DataFrame.

        Labels keep the names, types, text and false rows that the run has for them. Other arguments are `data.` keys.
        """
        from kgbench.data.sources import load_second_graph, with_node_keys

        if not self.network.inductive:
            raise InputError(
                f"The model {self.results['model']} has an embedding for each entity that it was trained with, so it "
                f"cannot predict on another graph. Train it on that graph, or use {models_that('inductive')}. "
                + _TO_ADD
            )
        reading = ReadOptions.of(options)
        dataset = load_second_graph(facts, self._trained_on, reading, 0, 0, symmetric).rejecting(self._trained_on)
        if is_addition(dataset, self._trained_on):
            note(f"These look like new facts for the run's own graph, which is left out here. {_TO_ADD}")
        stored = Nodes.load(self._folder.data / SPARE_NODES) | self._trained_on.nodes
        dataset = dataset.with_nodes(stored.only({*dataset.entities, *dataset.relations}) | dataset.nodes)
        dataset = with_node_keys(dataset, nodes, names, reading.encoding)
        if min_confidence is None and dataset.confidence is not None:
            min_confidence = self._folder.read_config()["data"]["min_confidence"]
        if min_confidence is not None:
            dataset = dataset.thresholded(min_confidence)
        return self._over(dataset, dataset.graph)

    @cached_property
    def tested(self) -> Run:
        """This model over the graph that it is tested on: the second one, if it has one and can read it."""
        second = self.dataset.inductive
        if second is None or not self.network.inductive:
            return self
        return self._over(second, second.for_refit(self._refit).graph)

    def _over(self, dataset: Dataset, observed: Graph) -> Run:
        networks, other = self._networks.over(dataset, observed), copy.copy(self)
        for name in [name for name in vars(other) if isinstance(getattr(Run, name, None), cached_property)]:
            delattr(other, name)
        other.dataset, other._networks = dataset, networks
        return other

    @property
    def _finder(self) -> Finder:
        return self._answerer_for(0).finder

    def _holding(self, graph: Any, entities: Iterable[Any]) -> Run:
        """The run to ask: over `graph` if given, else over the second graph if only that has these entities."""
        if graph is not None:
            return self.on_graph(graph)
        if self.dataset.inductive is None:
            return self
        strangers = (text for text in entities if text is not None and text not in self.labels.entities)
        return self.tested if any(text in self.tested.labels.entities for text in strangers) else self

    def predict(
        self,
        head: str | None = None,
        relation: str | None = None,
        tail: str | None = None,
        top: int | None = 10,
        known: bool = False,
        graph: PathLike | pd.DataFrame | None = None,
        explain: bool = False,
        type: str | None = None,
        trial: bool = True,
    ) -> pd.DataFrame:
        """Facts with the given parts, best first: columns head, relation, tail, score, known and any confidence.

        With two parts given, every candidate for the third is ranked by score. With fewer, the graph's most plausible
        new facts are ranked by an added `probability`, and `attrs` says how a trial on held-out facts went.
        `top=None` gives every candidate; `known=True` keeps in the facts that the data holds, in any split.
        `graph` is as for `on_graph`. `explain` adds `reasons`, or for NBFNet the paths that most support each answer.
        The hybrid gives every answer a `probability`. `type` limits the answers to the entities of a type; in a list of
        new facts, either end that is left open may be of it. `trial=False` spares the hybrid half of that search.
        """
        self._check(top, explain)
        if (run := self._holding(graph, (head, tail))) is not self:
            return run.predict(head, relation, tail, top, known, explain=explain, type=type, trial=trial)
        ids = self._finder.find((head, relation, tail))
        self._finder.note_doubts([(head, relation, tail)], np.array([ids]))
        if ids.count(OPEN) > 1:
            return self._lister.list_facts(ids, top, known, explain, type, trial)
        return self._answerer_for(1).answer(np.array([ids]), top, known, explain, type).drop(columns="query")

    def predict_many(
        self,
        queries: Iterable[Any],
        top: int | None = 10,
        known: bool = False,
        explain: bool = False,
        type: str | None = None,
        probability: bool = True,
    ) -> pd.DataFrame:
        """Answer (head, relation, tail) rows with None in at most one place. The column `query` counts them from 1."""
        self._check(top, explain)
        rows = as_triples(queries)
        run = self._holding(None, (cell for row in rows for cell in row[::2]))
        ids = np.array(list(map(run._finder.find, rows)), np.int64).reshape(-1, 3)
        if ((ids == OPEN).sum(1) > 1).any():
            raise InputError("Only one part of a query can be None.")
        return run._answerer_for(len(ids)).answer(ids, top, known, explain, type, plain=not probability)

    def predict_file(
        self,
        path: PathLike,
        top: int | None = 10,
        known: bool = False,
        explain: bool = False,
        type: str | None = None,
        **options: Any,
    ) -> pd.DataFrame:
        """Score a file's triples, and answer its rows with a `?` in one cell. The column `query` counts them from 1.

        A row that cannot be answered is reported, and `attrs["unanswered"]` says why. `options` are `data.` keys.
        """
        from kgbench.inference.queries import PLACEHOLDER, read_queries, resolve

        self._check(top, explain)
        only = {"relation": self.dataset.relations[0]} if self.dataset.num_relations == 1 else {}  # for pairs
        queries = read_queries(user_path(path), ReadOptions.of(only | options))
        run = self._holding(None, (cell for row in queries.rows for cell in row[::2] if cell != PLACEHOLDER))
        ids, numbers, unanswered = resolve(queries, run.labels, run._finder.find)
        run._finder.note_doubts((queries.rows[number - 1] for number in numbers), ids)
        table = run._answerer_for(len(ids)).answer(ids, top, known, explain, type)
        table["query"] = numbers[table["query"] - 1]
        if unanswered:
            table.attrs = {"unanswered": unanswered}
            for reason in islice(unanswered.values(), REPORTED):
                note(reason)
            note(f"Not answered: {len(unanswered):,} of {len(queries.rows):,} rows.")
        return table

    def score(self, triples: Iterable[Any] | pd.DataFrame, graph: Any = None) -> np.ndarray:
        """One score per (head, relation, tail) of labels; higher is more plausible.

        For a model of an uncertain graph, it is the confidence, from 0 to 1.
        """
        run, ids = self._found(triples, graph)
        answerer = run._answerer_for(len(ids))
        return answerer.confident.confidences(ids) if answerer.network.uncertain else answerer.predictor.score(ids)

    def probability(self, triples: Iterable[Any] | pd.DataFrame, graph: Any = None) -> np.ndarray:
        """For each (head, relation, tail) of labels, the probability that it is true; 1 for a supplied fact."""
        run, ids = self._found(triples, graph)
        answerer = run._answerer_for(len(ids))
        if not answerer.network.gives_probabilities:
            raise InputError(
                "This run gives no probabilities here. They need model=hybrid, model=rules or rerank=true, and some "
                "dozens of validation facts; on another graph, model=rules."
            )
        return probabilities(answerer.predictor, answerer.eligible, ids)

    def _found(self, triples: Iterable[Any] | pd.DataFrame, graph: Any) -> tuple[Run, np.ndarray]:
        if isinstance(triples, pd.DataFrame):
            from kgbench.inference.queries import frame_rows

            triples = frame_rows(triples)
        rows = as_triples(triples)
        run = self._holding(graph, (row[slot] for row in rows for slot in (HEAD, TAIL)))
        return run, run._finder.ids(rows)

    def similar(self, entity: str, top: int | None = 10, type: str | None = None) -> pd.DataFrame:
        """The entities most like one: columns entity, similarity, shared_facts, and `reasons` as `predict` has them."""
        self._check(top, explain=False)
        run, row = self._holding(None, [entity]), (str(entity) if entity is None else entity, None, None)
        ids = np.array([run._finder.find(row)])
        run._finder.note_doubts([row], ids)
        return run._likeness.most_like(int(ids[0, HEAD]), top, run._finder.find_type(type, ids))

    def check(self, top: int | None = 100) -> pd.DataFrame:
        """The supplied facts most likely to be wrong, the most doubtful first.

        Each has the `probability` that it is true, its `reasons` and, if there is one, a likelier fact to replace it.
        """
        from kgbench.inference.checking import doubtful_facts

        self._check(top, explain=False)
        if not self.network.has_reasons:
            raise InputError(
                f"The model {self.results['model']} cannot check facts. Train model=hybrid or model=rules, or add "
                "rerank=true."
            )
        barred = self.dataset.index(np.concatenate([self.dataset.rejected.triples, self.review.rejected.triples]))
        return doubtful_facts(self.network, self.dataset, self.labels, barred, top)

    def duplicates(self, top: int | None = 100) -> pd.DataFrame:
        """Pairs that seem to be the same thing twice, the surest first: columns entity, other, similarity and why."""
        from kgbench.inference.duplicates import Duplicates

        self._check(top, explain=False)
        return Duplicates(self._likeness.in_common).table(top)

    @cached_property
    def _likeness(self) -> Likeness:
        from kgbench.inference.in_common import InCommon
        from kgbench.inference.similar import Likeness

        answerer = self._answerer_for(0)
        return Likeness(InCommon(self.dataset, self.labels), answerer.eligible, answerer.network)

    def negatives(self, triple: Iterable[Any], *overrides: str, replace: str = "tail", seed: int = 0) -> pd.DataFrame:
        """What a sampler draws for one triple with this model, as in `negatives(fact, "negatives=similarity")`.

        By default it is the run's own. `replace` is "head" or "tail". The columns are those of `predict`.
        """
        from kgbench.inference.draws import draw_for

        (row,) = as_triples([triple])
        run, own = self._holding(None, row[::2]), self._folder.read_config()["negatives"]
        drawn = draw_for(run._finder.ids([row])[0], replace, own, overrides, run._networks.graph, run.network, seed)
        return run._answerer.table(drawn, run._answerer.predictor.score(drawn), plain=True)

    def update(
        self,
        add: Any = None,
        remove: Any = None,
        *,
        out: PathLike,
        nodes: Any = None,
        decisions: bool | PathLike = False,
        **options: Any,
    ) -> Run:
        """A new run in `out`, with facts added and removed, without training from the start. This one stays as it is.

        `add` and `remove` are paths, DataFrames or triples, and `nodes` is a node table. `options` are `data.` keys.
        `decisions` applies those of the run's review, and of a file too if it is a path.
        """
        from kgbench.inference.decision_files import with_decisions_of
        from kgbench.inference.updating.update import Update

        if self.dataset is not self._trained_on:
            raise InputError("An update changes the run's own graph. Call it on the run, not on another graph.")
        checkpoints = {BEST: self._networks.best} | ({REFIT: self._networks.latest} if self._refit else {})
        made = (
            self.review.decisions()
            if isinstance(decisions, bool)
            else with_decisions_of(user_path(decisions), self.review)
        )
        update = Update(self._folder, self.dataset, self.results, checkpoints, self._refit, made, bool(decisions))
        return Run(update.write(add, remove, nodes, user_path(out), options))

    def export(self, out: PathLike, overwrite: bool = False) -> None:
        """Write the embeddings by label as Parquet, as NumPy and for the TensorBoard projector; and any rules."""
        from kgbench.inference.export import export_vectors

        export_vectors(self.network.vectors(), self.labels, self._networks.eligible, user_path(out), overwrite)
        if self.network.has_reasons:
            from kgbench.data.writing import write_table

            write_table(pd.DataFrame(self.network.rule_table(names_in(self.labels))), user_path(out) / "rules.csv")

    def hand_over(self, out: PathLike, **options: Any) -> list[Decision]:
        """Write what `kgbench handover` would, whose options these are. `formats` is a list."""
        from kgbench.inference.handover.bundle import hand_over

        return hand_over(self, user_path(out), **options)

    def pretrained(self) -> Pretrained:
        """The evaluated model's embeddings by label, as a module's `init_from` takes them from a run."""
        from kgbench.models.pretrained import Pretrained

        return Pretrained.of_network(str(self.path), self._networks.evaluated, self._trained_on)

    def examples(self, split: str, count: int = 5) -> pd.DataFrame:
        """The best answer outside training to a few random held-out queries, from the model that did not see them."""
        if split == "test" and self.tested is not self:
            return self.tested.examples(split, count)
        eligible = self._unrefitted
        facts = self.dataset.split(split)[eligible.allows(self.dataset.split(split))]
        queries = facts[np.random.default_rng(0).choice(len(facts), min(count, len(facts)), replace=False)]
        network = (
            self._networks.evaluated
            if self.dataset is self._trained_on
            else self._networks.best.network(self.dataset.graph)
        )
        network = network.for_validation() if split == "valid" else network
        slot = RELATION if self.names_relations else TAIL
        best = answer(network.predictor(len(queries)), queries, slot, 1, eligible, self.dataset.graph.known)
        table = self._answerer.table(best.triples, best.scores, plain=True).rename(columns={"known": "held-out fact"})
        if network.uncertain and self.results["refit"]:  # the confidences are of the refit, which saw these facts
            return table.drop(columns="confidence")
        return table

    @property
    def _unrefitted(self) -> Eligibility:
        """That of the evaluated model."""
        return Eligibility(
            self.dataset, self.dataset.graph, None if self.dataset is self._trained_on else self._networks.learned
        )

    @cached_property
    def labels(self) -> Labels:
        return Labels(self.dataset)

    @cached_property
    def review(self) -> Review:
        """What was accepted and rejected on the page of `kgbench serve`. No rejected suggestion is listed again."""
        return Review(DecisionLog(self.path / DECISIONS), self.dataset, self.labels)

    def _answerer_for(self, queries: int) -> Answerer:
        """The stored arrays answer until their work adds up to more than loading torch would cost."""
        self._scored += queries * self.dataset.num_entities
        if (stored := self._stored) is None or self._scored > stored.network.affordable_scores:
            return self._answerer
        if self._quick is None:
            finder = Finder(self.labels, Eligibility(self.dataset, stored.graph))
            self._quick = Answerer(stored.network, finder, self.review, lambda: stored.network)
        return self._quick

    @cached_property
    def _answerer(self) -> Answerer:
        networks = self._networks
        return Answerer(networks.predicting, Finder(self.labels, networks.eligible), self.review, networks.confident)

    @cached_property
    def _lister(self) -> Lister:
        from kgbench.inference.new_facts import Lister

        return Lister(self._answerer, self.network, self._trained_on, self._networks.evaluated)

    def _check(self, top: int | None, explain: bool) -> None:
        if top is not None and not (isinstance(top, Integral) and top > 0):
            raise InputError(f"top must be a whole number above 0, or None for all, not {top!r}.")
        if explain and not self._answerer_for(0).network.explains:
            raise InputError(
                f"The model {self.results['model']} cannot explain its answers. Train {models_that('explains')}."
            )

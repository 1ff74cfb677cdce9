"""Why an answer ranks where it does, in words, with the facts that each reason rests on."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from kgbench.models.hybrid.adjacency import answer_spans, as_queries, as_triples
from kgbench.models.hybrid.attributes import KINDS
from kgbench.models.hybrid.describing import Described
from kgbench.models.hybrid.paths import PathRules, cells_of, path_between
from kgbench.models.hybrid.predictor import RerankedPredictor
from kgbench.models.hybrid.votes import Votes
from kgbench.nn.predicting import Names, Reason

# Each kind of reason, and the first words of the features that speak for it.
_KINDS = {
    "paths": ("paths", "walks", "near"),
    "peers": ("peers",),
    "answers": ("answers", "holders"),
    "text": ("words", "sentences"),
    "frequent": ("count_askers",),
    "embedding": ("embedding",),
}
_ATTRIBUTE_WORDS = dict(
    zip(
        KINDS,
        (
            "is of type",
            "is called",
            "has a name ending in",
            "has in its name",
            "has in its name",
            "is described as",
            "has in its description",
        ),
        strict=True,
    )
)
_MOST, _LEAST_SHARE = 3, 0.1  # reasons to an answer; and of the strongest one's effect, that another must have
_SHORTER = 0.85  # a rule with one more step must be this much surer to be preferred
_ENOUGH_CASES = 10
_NO_EDGES = np.empty((0, 3), np.int64)


class Reasoner:
    """A kind of evidence is a reason if the score falls when its features are set to those of a typical rival."""

    def __init__(self, predictor: RerankedPredictor, names: Names) -> None:
        self.predictor, self.names, self.evidence = predictor, names, predictor.describer.evidence
        self.graph = self.evidence.graph

    def explain(self, triples: np.ndarray, slots: np.ndarray) -> list[list[Reason]]:
        asked, reasons = as_queries(triples, slots), [list[Reason]() for _ in triples]
        queries, places = np.unique(asked[:, :2], axis=0, return_inverse=True)
        for number, (anchor, step) in enumerate(queries.tolist()):
            rows = np.flatnonzero(places == number)
            for row, found in zip(rows, self._of_query(anchor, step, asked[rows, 2]), strict=True):
                reasons[row] = found
        return reasons

    def _of_query(self, anchor: int, step: int, answers: np.ndarray) -> Iterator[list[Reason]]:
        described, votes = self.predictor.evidence_for(anchor, step)
        places = {entity: place for place, entity in enumerate(described.answers.tolist())}
        ranked = [answer for answer in dict.fromkeys(answers.tolist()) if answer in places]
        effects = dict(zip(ranked, self._effects(described, [places[each] for each in ranked]), strict=True))
        known = self._answers_of(anchor, step)
        for answer in answers.tolist():
            if answer in known:
                yield [self._reason("it is a supplied fact", np.array([[anchor, step, answer]]))]
            elif answer in effects:
                yield self._of_answer(votes, anchor, step, answer, effects[answer])
            else:
                yield [self._reason("no rule leads to it, and it is not among the likely answers", _NO_EDGES)]

    def _effects(self, described: Described, places: list[int]) -> np.ndarray:
        """(places, kinds): by how much each kind of evidence raises the score."""
        if not places:
            return np.empty((0, len(_KINDS)))
        is_of_kind = np.array([[name.startswith(words) for name in described.names] for words in _KINDS.values()])
        without = np.where(is_of_kind, np.median(described.table, 0), described.table[places][:, None])
        table = np.concatenate([described.table, without.reshape(-1, len(described.names))])
        candidates, count = (
            np.append(described.answers, described.answers[places].repeat(len(_KINDS))),
            len(described.table),
        )
        scores = self.predictor.scorer.scores(
            described._replace(table=table, candidates=candidates[None], by_perceptron=None), rivals=count
        )
        return scores[places, None] - scores[count:].reshape(len(places), -1)

    def _of_answer(
        self, votes: dict[str, Votes], anchor: int, step: int, answer: int, effects: np.ndarray
    ) -> list[Reason]:
        tell = {
            "paths": lambda: self._path(votes, anchor, step, answer),
            "peers": lambda: self._shared_trait(votes["peers"], anchor, step, answer, answer),
            "answers": lambda: self._shared_trait(votes["answers"], answer, step ^ 1, anchor, answer),
            "text": lambda: self._text(votes, anchor, step, answer),
            "frequent": lambda: self._frequent(step, answer),
        }
        kinds = sorted(zip(effects.tolist(), _KINDS, strict=True), reverse=True)
        strongest = max(effect for effect, kind in kinds if kind in tell)
        chosen = [kind for effect, kind in kinds if kind in tell and effect > max(0, _LEAST_SHARE * strongest)]
        found = [reason for kind in chosen if (reason := tell[kind]())]
        # What cites facts comes first: it is what a reader can check.
        found = sorted({reason.text: reason for reason in found}.values(), key=lambda reason: not len(reason.facts))[
            :_MOST
        ]
        if self.predictor.describer.embeddings and (not found or (kinds[0][1] == "embedding" and len(found) < _MOST)):
            found.append(self._embeddings(anchor, step, answer, is_alone=not found))
        return found or [self._reason("little speaks for it, and less for the answers below it", _NO_EDGES)]

    def _path(self, votes: dict[str, Votes], anchor: int, step: int, answer: int) -> Reason | None:
        rules, own = self.evidence.rules, np.flatnonzero(votes["paths"].entities == answer)
        if not len(own):
            return None
        lengths = (rules.bodies[votes["paths"].sources[own]] >= 0).sum(1)
        best = own[np.argmax(votes["paths"].weights[own] * _SHORTER**lengths)]
        vote = Votes(np.array([0, 1]), *(column[[best]] for column in votes["strengths"][1:]))
        cell, rule = (
            cells_of(self.graph, vote, np.array([anchor]), np.array([step]), self.evidence.fact_steps)[0],
            vote.sources[0],
        )
        cases, hits = rules.cases.flat[cell], rules.hits.flat[cell]
        if cases < _ENOUGH_CASES:
            cases, hits = rules.cases[rule].sum(), rules.hits[rule].sum()
        edges = path_between(self.graph, rules.bodies[rule], anchor, answer)
        *first, last = (self._edge(*edge) for edge in edges.tolist())
        return self._reason(f"{', '.join(first)}{', and ' if first else ''}{last}; {_record(hits, cases)}", edges)

    def _shared_trait(self, votes: Votes, own: int, step: int, other: int, answer: int) -> Reason | None:
        """Entities that share an edge with `own` have `other` as an answer by this step."""
        cast = np.flatnonzero(votes.entities == answer)
        if not len(cast):
            return None
        group = votes.sources[cast[np.argmax(votes.weights[cast])]]
        node, trait = int(np.searchsorted(self.graph.first_group, group, "right")) - 1, int(self.graph.steps[group]) ^ 1
        peers = self.graph.targets[self.graph.first_edge[group] : self.graph.first_edge[group + 1]]
        peers = peers[peers != own]
        holders = int(np.count_nonzero(self.evidence.roles.counts(peers, np.array(step))))
        examples = np.intersect1d(peers, self._answers_of(other, step ^ 1), assume_unique=True)
        example = int(examples[0])
        text = f"{self._edge(own, trait, node)}, likewise {self._node(example)}, and {self._edge(example, step, other)}"
        edges = np.array([[own, trait, node], [example, trait, node], [example, step, other]])
        return self._reason(f"{text}; {_record(len(examples), holders)}", edges)

    def _text(self, votes: dict[str, Votes], anchor: int, step: int, answer: int) -> Reason | None:
        for source in ("sentences", "words"):
            if source in votes and len(cast := np.flatnonzero(votes[source].entities == answer)):
                alike = int(votes[source].sources[cast[np.argmax(votes[source].weights[cast])]])
                text = f"the text of {self._node(anchor)} is like that of {self._node(alike)}"
                return self._reason(f"{text}, and {self._edge(alike, step, answer)}", np.array([[alike, step, answer]]))
        cosine = max((each[0, answer] for each in self.evidence.text_likeness(np.array([anchor])).values()), default=0)
        text = f"the texts of {self._node(anchor)} and {self._node(answer)} are alike (cosine {cosine:.2f})"
        return self._reason(text, _NO_EDGES) if cosine > 0.05 else None

    def _frequent(self, step: int, answer: int) -> Reason | None:
        count, facts = len(self._answers_of(answer, step ^ 1)), self.evidence.roles.facts[step]
        relation = self.names.relation(step >> 1)
        text = f"{self._node(answer)} is the answer in {count:,} of the {facts:,.0f} facts of '{relation}'"
        return self._reason(text, _NO_EDGES) if count > max(1, facts / 100) else None

    def _embeddings(self, anchor: int, step: int, answer: int, is_alone: bool) -> Reason:
        """The entities that have this answer and are most like the anchor; failing that, the same the other way."""
        assert self.predictor.describer.embeddings is not None
        units = self.predictor.describer.embeddings.units
        opening = "only the embeddings speak for it" if is_alone else "the embeddings favour it"
        for own, way, other in ((anchor, step, answer), (answer, step ^ 1, anchor)):
            if len(others := self._answers_of(other, way ^ 1)):
                alike = others[np.argsort(-(units[others] @ units[own]), kind="stable")[:2]].tolist()
                told = " and ".join(self._edge(each, way, other) for each in alike)
                text = f"{opening}: {self._node(own)} is like {' and '.join(map(self._node, alike))}, and {told}"
                return self._reason(text, np.array([[each, way, other] for each in alike]))
        alike = [each for each in np.argsort(-(units @ units[anchor]), kind="stable")[:3].tolist() if each != anchor]
        return self._reason(
            f"{opening}: {self._node(anchor)} is most like {' and '.join(map(self._node, alike[:2]))}", _NO_EDGES
        )

    def _answers_of(self, entity: int, step: int) -> np.ndarray:
        (start,), (stop,) = answer_spans(self.graph, np.array([entity]), np.array([step]))
        return self.graph.targets[start:stop]

    def _node(self, node: int) -> str:
        count = self.graph.num_entities
        return self.names.entity(node) if node < count else f'"{self.evidence.attributes.labels[node - count]}"'

    def _edge(self, start: int, step: int, end: int) -> str:
        return _statement(self._node(start), step, self._node(end), self.evidence.fact_steps, self.names)

    def _reason(self, text: str, edges: np.ndarray) -> Reason:
        return Reason(text, as_triples(edges[edges[:, 1] < self.evidence.fact_steps]))


def _statement(start: str, step: int, end: str, fact_steps: int, names: Names) -> str:
    """As the fact was supplied, whichever way the step goes."""
    head, tail = (end, start) if step & 1 else (start, end)
    relation = names.relation(step >> 1) if step < fact_steps else _ATTRIBUTE_WORDS[KINDS[(step - fact_steps) >> 1]]
    return f"{head} {relation} {tail}"


def _record(hits: float, cases: float) -> str:
    if cases < _ENOUGH_CASES:
        return f"true for {hits:.0f} of {cases:.0f} such case{'' if cases == 1 else 's'}"
    return f"true for {hits / cases:.0%} of {cases:,.0f} such cases"


def rule_table(rules: PathRules, names: Names) -> list[dict[str, Any]]:
    """By relation, the surest first. A rule is counted from each side, so it is listed for each."""
    table, fact_steps, confidence, asked = [], len(rules.first_rule) - 1, rules.confidence, rules.asked
    cases, hits = rules.cases.sum(1), rules.hits.sum(1)
    for rule in np.lexsort((-confidence, asked >> 1)):
        if hits[rule] < 2:
            continue
        body = [step for step in rules.bodies[rule].tolist() if step >= 0]
        variables = ["X", *"ABCDE"[: len(body) - 1], "Y"]
        if asked[rule] & 1:
            body = [step ^ 1 for step in reversed(body)]
        premises = (_statement(variables[i], step, variables[i + 1], fact_steps, names) for i, step in enumerate(body))
        row: dict[str, Any] = {"then": f"X {names.relation(asked[rule] >> 1)} Y", "if": " and ".join(premises)}
        row |= {"given": "Y" if asked[rule] & 1 else "X", "confidence": round(float(hits[rule] / cases[rule]), 4)}
        table.append(row | {"true": int(hits[rule]), "cases": int(cases[rule])})
    return table

"""Why a supplied fact looks wrong, in words."""

import numpy as np

from kgbench.graph.known import KnownTriples
from kgbench.graph.triples import HEAD, TAIL
from kgbench.models.hybrid.adjacency import as_triples
from kgbench.models.hybrid.checking import Checked, Judged
from kgbench.models.hybrid.predictor import RerankedPredictor
from kgbench.models.hybrid.reasons import Reasoner
from kgbench.models.hybrid.votes import NOBODY
from kgbench.nn.predicting import Doubts, Names, Reason

# Each kind of doubt, and the first words of the features that raise it.
_KINDS = {
    "unsupported": ("paths", "walks", "near", "peers", "answers", "holders", "words", "sentences", "score"),
    "answer": ("role", "count"),
    "anchor": ("query",),
}
_LEAST_SHARE = 0.1  # of the strongest doubt's effect, that another must have
_UNUSUAL = 0.05  # of the entities that are like one, or of a relation's facts
_NO_FACTS = np.empty((0, 3), np.int64)


def doubts_of(
    checked: Checked, top: int | None, barred: KnownTriples, predictor: RerankedPredictor, names: Names
) -> Doubts:
    judged = checked.judged.of(np.arange(len(checked.probabilities))[:top])
    anchors, steps, _ = judged.asked.T
    likelier = as_triples(np.column_stack([anchors, steps, np.maximum(judged.rivals, 0)]))
    has_rival, slots = (judged.rivals != NOBODY) & ~barred.contains(likelier), np.where(steps & 1, HEAD, TAIL)
    effects = checked.trees.contributions(judged.table) @ np.array(
        [[name.startswith(words) for words in _KINDS.values()] for name in checked.features]
    )
    reasons = [_against(judged, row, checked.features, effects[row], names) for row in range(len(anchors))]
    facts = as_triples(judged.asked)
    for row, found in zip(
        np.flatnonzero(has_rival),
        Reasoner(predictor, names).explain(likelier[has_rival], slots[has_rival]),
        strict=True,
    ):
        # A reason that rests on the doubted fact itself would prove nothing.
        usable = [each for each in found if len(each.facts) and not (each.facts == facts[row]).all(1).any()]
        for text, cited in usable[:1]:
            reasons[row].append(Reason(f"{names.entity(judged.rivals[row])} is likelier: {text}", cited))
    shares = np.where(has_rival, judged.rival_shares, np.nan)
    return Doubts(facts, checked.probabilities[:top], np.where(has_rival[:, None], likelier, -1), shares, reasons)


def _against(judged: Judged, row: int, features: list[str], effects: np.ndarray, names: Names) -> list[Reason]:
    anchor, step, answer = judged.asked[row].tolist()
    value, relation = dict(zip(features, judged.table[row].tolist(), strict=True)), names.relation(step >> 1)
    sides = ("tail", "head") if step & 1 else ("head", "tail")

    def misfit(entity: int, prefix: str, side: str) -> str | None:
        if (share := value.get(f"{prefix}_type", 1)) < _UNUSUAL:
            return f"{share:.1%} of the entities of the type of {names.entity(entity)} are the {side} of '{relation}'"
        if value[f"{prefix}_mean"] < _UNUSUAL:
            return f"entities with relations like those of {names.entity(entity)} are seldom the {side} of '{relation}'"
        return None

    support = max(value["paths_best"], value["peers_best"])
    told = {
        "unsupported": f"the surest rule that leads to it is right in {support:.0%} of its cases"
        if support >= 0.005
        else "hardly anything else in the graph speaks for it",
        "answer": misfit(answer, "role", sides[1]),
        "anchor": misfit(anchor, "query_role", sides[0]),
    }
    if told["answer"] is None and (share := value["count_askers_share"]) < _UNUSUAL:
        often = (
            f"only about {share:.1%} of the {sides[0]}s of '{relation}' have"
            if share >= 0.0005
            else f"hardly any other {sides[0]} of '{relation}' has"
        )
        told["answer"] = f"{often} {names.entity(answer)}"
    if told["anchor"] is None and value["query_answers"] and value["query_fan_out"] < 1.2:
        told["anchor"] = f"{names.entity(anchor)} has another {sides[1]} of '{relation}', and most have only one"
    ranked = sorted(zip(effects.tolist(), _KINDS, strict=True))
    texts = [told[kind] for effect, kind in ranked if effect < min(0, _LEAST_SHARE * ranked[0][0]) and told[kind]]
    return [Reason(str(text), _NO_FACTS) for text in texts or ["little speaks against it"]]

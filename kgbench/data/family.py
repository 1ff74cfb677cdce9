"""The built-in graph: invented clans of three generations, and the towns that they live in.

Every clan fills some places of one family tree, so each rule is worked out once, on that tree, for all clans.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from kgbench.data.dataset import Dataset
from kgbench.data.splitting import Rows, as_dataset, hold_out, merge_duplicates

DEFAULT_SIZE, MIN_SIZE, MAX_SIZE = 8_000, 700, 100_000_000
DEFAULT_NOISE = 0.02
FACTS_PER_CLAN = 232  # on average
MOVED_AWAY = 0.25  # share of young couples who leave the clan's town

# How sure the true facts of each relation are, on average: close kin are better recorded than distant kin.
CERTAINTY = {
    "aunt_of": 0.75,
    "born_in": 0.7,
    "child_of": 0.95,
    "cousin_of": 0.65,
    "grandparent_of": 0.85,
    "lives_in": 0.8,
    "married_to": 0.9,
    "parent_of": 0.95,
    "sibling_of": 0.9,
    "uncle_of": 0.75,
}
NOISE_CERTAINTY = 0.2
RELATIONS = sorted(CERTAINTY)

# Places in the tree: two founders, their children, those children's spouses, and each young couple's children.
MIN_CHILDREN, MAX_CHILDREN = 2, 4
FOUNDERS = np.arange(2)
CHILDREN = 2 + np.arange(MAX_CHILDREN)
SPOUSES = CHILDREN + MAX_CHILDREN
GRANDCHILDREN = SPOUSES[-1] + 1 + np.arange(MAX_CHILDREN**2).reshape(MAX_CHILDREN, MAX_CHILDREN)
PLACES = int(GRANDCHILDREN.max()) + 1

# At least PLACES names in each list, so that none repeats within a clan.
MEN = (
    "Abel Boris Carl Dario Emil Felix Gus Hugo Ivan Jonas Kofi Leo Milo "
    "Nils Omar Pablo Quinn Ravi Sven Theo Umar Viktor Wim Xavier Yusuf Zeno"
)
WOMEN = (
    "Ada Bea Cleo Dora Elsa Freya Greta Hana Ida June Kira Lena Mara "
    "Nora Olga Pia Queenie Rosa Sana Tess Una Vera Wanda Xenia Yara Zoe"
)
SYLLABLES = "bal cor dun fen gar hal kel lin mor nor pem ros sel tor val wen"
SURNAME_ENDINGS = "by ard son ley man ner ow itz"
TOWN_ENDINGS = "ford wick mouth stead"


def family(
    size: int, noise: float, shares: Mapping[str, float], seed: int, *, confidence: bool, inductive: bool
) -> Dataset:
    """About `size` facts, of which the share `noise` are false. The variants leave the main graph's facts as is."""

    def generate(name: str, facts: int, world: int) -> Dataset:
        entities, rows = _world(facts, noise, seed, world)
        rows = merge_duplicates(rows if confidence else Rows(rows.triples))
        return as_dataset(name, entities, RELATIONS, hold_out(rows, shares, seed))

    other_people = generate("family-ind", max(size // 2, MIN_SIZE), world=1) if inductive else None
    return replace(generate("family", size, world=0), inductive=other_people)


def _world(size: int, noise: float, seed: int, world: int) -> tuple[list[str], Rows]:
    """Sorted entity labels and the facts about them. Worlds 0 and 1 share no label."""
    rng = np.random.default_rng([seed, world])
    clans = max(3, round(size * (1 - noise) / FACTS_PER_CLAN))
    towns = max(2, clans // 2)
    present, female = _people(clans, rng)
    person = np.arange(clans * PLACES).reshape(clans, PLACES)

    pairs = {}
    for relation, holds in _kinship().items():
        heads, tails = np.nonzero(holds)
        applies = present[:, heads] & present[:, tails]
        if relation in ("aunt_of", "uncle_of"):
            applies &= female[:, heads] == (relation == "aunt_of")
        pairs[relation] = person[:, heads][applies], person[:, tails][applies]
    for relation, town in _homes(clans, towns, rng).items():
        pairs[relation] = person[present], person.size + town[present]
    true = np.concatenate(
        [np.column_stack([h, np.full_like(h, RELATIONS.index(relation)), t]) for relation, (h, t) in pairs.items()]
    )
    false = _false_facts(true, round(len(true) * noise / (1 - noise)), rng)
    triples = np.concatenate([true, false])

    labels = np.concatenate([_person_names(female, world, rng).ravel(), _invent(towns, TOWN_ENDINGS, world, rng)])
    used = np.flatnonzero(np.bincount(triples[:, ::2].ravel()))
    used = used[np.argsort(labels[used])]
    rank = np.zeros(len(labels), dtype=np.int64)
    rank[used] = np.arange(len(used))
    triples[:, ::2] = rank[triples[:, ::2]]

    mean = np.array([CERTAINTY[relation] for relation in RELATIONS])[triples[:, 1]]
    mean[len(true) :] = NOISE_CERTAINTY
    confidence = rng.normal(mean, 0.08).clip(0.01, 1).round(3).astype(np.float32)
    return labels[used].tolist(), Rows(triples, confidence)


def _kinship() -> dict[str, np.ndarray]:
    """Relation -> (PLACES, PLACES) bool: whether it holds between two places of the full tree."""
    parent, married = np.zeros((2, PLACES, PLACES), dtype=bool)
    parent[FOUNDERS[:, None], CHILDREN] = True
    parent[CHILDREN[:, None], GRANDCHILDREN] = parent[SPOUSES[:, None], GRANDCHILDREN] = True
    married[FOUNDERS[0], FOUNDERS[1]] = married[CHILDREN, SPOUSES] = True
    married |= married.T
    sibling = (parent.T @ parent) & ~np.eye(PLACES, dtype=bool)
    aunt_or_uncle = (sibling | married @ sibling) @ parent
    return {
        "parent_of": parent,
        "child_of": parent.T,
        "married_to": married,
        "sibling_of": sibling,
        "grandparent_of": parent @ parent,
        "aunt_of": aunt_or_uncle,
        "uncle_of": aunt_or_uncle,
        "cousin_of": parent.T @ sibling @ parent,
    }


def _people(clans: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Two (clans, PLACES) bool arrays: which places are filled, and which by women."""
    # Each couple's number of children is dealt, not drawn, which keeps a small graph near the size asked for.
    deck = np.resize(np.arange(MIN_CHILDREN, MAX_CHILDREN + 1), clans)
    broods = rng.permuted(np.tile(deck[:, None], 1 + MAX_CHILDREN), axis=0)
    born = np.arange(MAX_CHILDREN) < broods[:, :, None]
    present = np.ones((clans, PLACES), dtype=bool)
    present[:, CHILDREN] = present[:, SPOUSES] = born[:, 0]
    present[:, GRANDCHILDREN] = born[:, 0, :, None] & born[:, 1:]
    female = rng.random((clans, PLACES)) < 0.5
    female[:, FOUNDERS] = True, False
    female[:, SPOUSES] = ~female[:, CHILDREN]
    return present, female


def _homes(clans: int, towns: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """Relation -> (clans, PLACES) town. A household shares a town, and a child is born where its parents live."""
    seat = rng.integers(towns, size=(clans, 1))
    elsewhere = rng.integers(towns, size=(2, clans, MAX_CHILDREN))
    household = np.where(rng.random((clans, MAX_CHILDREN)) < MOVED_AWAY, elsewhere[0], seat)
    lives = np.repeat(seat, PLACES, axis=1)
    lives[:, CHILDREN] = lives[:, SPOUSES] = household
    lives[:, GRANDCHILDREN] = household[:, :, None]
    born = lives.copy()
    born[:, CHILDREN], born[:, SPOUSES] = seat, elsewhere[1]
    return {"lives_in": lives, "born_in": born}


def _false_facts(true: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """True facts given the tail of another fact of their relation, so that a town stays a town."""
    false = true[rng.integers(len(true), size=count)]
    for relation in range(len(RELATIONS)):
        chosen = false[:, 1] == relation
        false[chosen, 2] = rng.choice(true[true[:, 1] == relation, 2], chosen.sum())
    return false[false[:, 0] != false[:, 2]]


def _person_names(female: np.ndarray, world: int, rng: np.random.Generator) -> np.ndarray:
    given = np.array([MEN.split(), WOMEN.split()])
    choice = rng.permuted(np.tile(np.arange(PLACES), (len(female), 1)), axis=1)
    return given[female.astype(int), choice] + "_" + _invent(len(female), SURNAME_ENDINGS, world, rng)[:, None]


def _invent(count: int, endings: str, world: int, rng: np.random.Generator) -> np.ndarray:
    """`count` distinct capitalised words, as short as that allows. Each world has its own half of the syllables."""
    syllables, words = np.array(SYLLABLES.split()), np.array(endings.split())
    initials = syllables[world::2]
    while len(initials) * len(words) < count:
        words = (syllables[:, None] + words).ravel()
    return np.strings.capitalize(rng.choice((initials[:, None] + words).ravel(), count, replace=False))

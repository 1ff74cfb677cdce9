import pytest
import torch
from scipy import stats
from support import random_graph
from torch import nn
from torch.testing import assert_close

from kgbench import registry
from kgbench.graph.triples import HEAD, TAIL
from kgbench.kernels.dispatch import plain_definitions
from kgbench.models.baselines.transe import TransE
from kgbench.models.korder.convkb import ConvKB
from kgbench.nn import scorer as scorer_module
from kgbench.nn.scorer import Queries, Scorer
from kgbench.nn.table import EmbeddingTable

QUADRATIC = {
    name: registry.find("scorer", name)
    for name in ("distmult", "complex", "rotate", "rotate_moduli", "rotate_free", "transe_squared")
}


def convkb(width=10, filters=3, dropout=0.0):
    torch.manual_seed(0)
    return ConvKB(width, filters=filters, dropout=dropout, init="random")


def test_transe_on_a_worked_example():
    assert TransE(2)(torch.tensor([1.0, 2.0]), torch.tensor([0.5, -1.0]), torch.tensor([0.0, 3.0])) == -3.5


def test_convkb_is_a_convolution_then_a_linear_layer():
    scorer, triples = convkb(), torch.randn(5, 10, 3)
    maps = nn.functional.conv2d(triples[:, None], scorer.filters[:, None, None, :3], scorer.filters[:, 3])
    assert_close(scorer(*triples.unbind(2)), maps.relu().flatten(1) @ scorer.weights.flatten() + scorer.bias)


def test_convkb_with_two_opposite_filters_is_transe():
    scorer, triple = convkb(filters=2), torch.randn(3, 5, 10)
    scorer.filters.data = torch.tensor([[1.0, 1, -1, 0], [-1, -1, 1, 0]])
    scorer.weights.data.fill_(-1)
    assert_close(scorer(*triple), TransE(10)(*triple))


def test_the_quadratic_scorers_follow_their_formulas_in_complex_numbers():
    triple = torch.randn(3, 5, 8)
    h, r, t = torch.complex(*triple.chunk(2, -1))
    expected = {
        "distmult": triple.prod(0),
        "complex": (h * r * t.conj()).real,
        "rotate": -(h * torch.exp(1j * r.real) - t).abs().square(),
        "rotate_moduli": -(h * torch.exp(1j * r.real) - t).abs(),
        "rotate_free": -(h * r - t).abs().square(),
        "transe_squared": -(h + r - t).abs().square(),
    }
    assert_close({name: QUADRATIC[name](8)(*triple) for name in expected}, {k: v.sum(1) for k, v in expected.items()})


def test_real_complex_is_distmult_and_unit_free_rotate_is_rotate():
    (h, r, t), rotate = (real := torch.randn(3, 5, 4)), QUADRATIC["rotate"](4)
    assert_close(QUADRATIC["complex"](8)(*nn.functional.pad(real, (0, 4))), QUADRATIC["distmult"](4)(h, r, t))
    assert_close(QUADRATIC["rotate_free"](4)(h, rotate.operands(r), t), rotate(h, r, t))


@pytest.mark.parametrize("name", QUADRATIC)
def test_whole_triples_equal_the_formula_in_value_and_gradient(name):
    scorer, matrices = QUADRATIC[name](96), [(torch.randn(rows, 96) / 3).requires_grad_() for rows in (5, 3)]
    ids, weights = torch.randint(3, (40, 3)), torch.randn(40).relu()
    both = scorer.triples(*matrices, ids), Scorer.triples(scorer, *matrices, ids)
    assert_close(*((scores, torch.autograd.grad(scores @ weights, matrices)) for scores in both), rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("rows", [1, 4], ids=["shared", "each"])
@pytest.mark.parametrize("scorer", [TransE(10), convkb(), *(kind(10) for kind in QUADRATIC.values())], ids=str)
def test_candidates_equal_the_formula_in_value_and_gradient(scorer, rows):
    anchors, relations, vectors = (torch.randn(rows, 10, requires_grad=True) for rows in (4, 4, 7))
    arguments = (
        Queries(anchors, relations, torch.tensor([HEAD, TAIL, HEAD, TAIL])),
        vectors,
        torch.randint(7, (rows, 5)),
    )
    outcomes = []
    for scores in (scorer.candidates(*arguments), Scorer.candidates(scorer, *arguments)):
        outcomes.append(
            (scores, torch.autograd.grad(scores.square().sum(), [anchors, relations, vectors, *scorer.parameters()]))
        )
    assert_close(*outcomes, rtol=1e-3, atol=1e-3)


def test_chunked_and_unchunked_scores_agree(monkeypatch):
    scorer, vectors = convkb().eval(), torch.randn(50, 10)
    queries = Queries(torch.randn(3, 10), torch.randn(3, 10), torch.full((3,), HEAD))
    whole = scorer.ranker(vectors, 3)(queries)
    monkeypatch.setattr(scorer_module, "working_cells", lambda device: 700)
    with plain_definitions():
        assert_close(scorer.ranker(vectors, 3)(queries), whole)


def test_shared_dropout_masks_give_each_score_its_ordinary_distribution():
    scorer, triple, repeats = convkb(width=40, dropout=0.3), torch.randn(3, 1, 40), 3000
    queries = Queries(triple[0], triple[1], torch.tensor([TAIL]))
    with torch.no_grad():
        shared = torch.cat([scorer.candidates(queries, triple[2], torch.tensor([[0]])) for _ in range(repeats)]).numpy()
        ordinary = scorer(*triple.expand(3, repeats, 40)).numpy()
    assert shared.mean() == pytest.approx(ordinary.mean(), abs=0.1 * float(ordinary.std()))
    assert shared.std() == pytest.approx(ordinary.std(), rel=0.1)


def test_a_table_starts_as_a_truncated_normal():
    torch.manual_seed(0)
    start = EmbeddingTable(random_graph(500, 2, 600), width=20, spread=0.3).entities.weight.detach().flatten()
    assert stats.kstest(start, stats.truncnorm(-2, 2, scale=0.3).cdf).pvalue > 0.01

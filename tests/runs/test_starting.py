"""init_from: a run or a module starts from vectors by label, and never from its own held-out facts."""

import numpy as np
import pandas as pd
import pytest
import torch
from support import facts_of, random_facts, train

import kgbench
from kgbench.data import KGDataModule
from kgbench.errors import InputError
from kgbench.models import DistMultModule
from kgbench.models.pretrained import Pretrained

QUICK = ("model=distmult", "model.width=4", "trainer.max_epochs=1")
FACTS = pd.DataFrame(random_facts(rows=400), columns=["head", "relation", "tail"])
VECTORS = pd.DataFrame([[1, 2, 3, 4], [5, 6, 7, 8.5], [0, 0, 0, 1]], ["e7", "e1", "stranger"], dtype=float)


def embedding(network, dataset, label):
    return network.vectors().entities[dataset.entities.index(label)].tolist()


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    return train(tmp_path_factory.mktemp("first") / "run", *QUICK, data=FACTS[:200])


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("word2vec.vec", lambda path: path.write_text("3 4\n" + VECTORS.to_csv(sep=" ", header=False))),
        ("glove.txt", lambda path: VECTORS.to_csv(path, sep=" ", header=False)),
        ("table.csv", lambda path: VECTORS.to_csv(path, index_label="id")),
        ("table.parquet", lambda path: VECTORS.add_prefix("x").to_parquet(path)),
        ("arrays.npz", lambda path: np.savez(path, labels=list(VECTORS.index), vectors=VECTORS.to_numpy())),
    ],
)
def test_a_file_of_vectors_is_matched_by_label(tmp_path, name, write):
    write(tmp_path / name)
    data = KGDataModule(FACTS)
    module, fresh = (DistMultModule(data, width=4, seed=0, init_from=start) for start in (tmp_path / name, None))
    assert embedding(module.network, data.dataset, "e1") == [5, 6, 7, 8.5]
    assert embedding(module.network, data.dataset, "e2") == embedding(fresh.network, data.dataset, "e2")


def test_wider_vectors_keep_their_products():
    data, vectors = KGDataModule(FACTS), np.random.default_rng(0).normal(size=(3, 9))
    module = DistMultModule(data, width=4, init_from=dict(zip(["e1", "e2", "e3"], vectors, strict=True)))
    taken = np.array([embedding(module.network, data.dataset, label) for label in ("e1", "e2", "e3")])
    assert taken @ taken.T == pytest.approx(vectors @ vectors.T, abs=1e-4)


def test_a_run_starts_from_another_and_is_measured_only_on_facts_new_to_it(first, tmp_path):
    frozen = "model.stages.train.lr=1e-9"
    second = train(tmp_path / "run", *QUICK, frozen, f"init_from={first.path}", data=FACTS)
    assert embedding(second.network, second.dataset, "e5") == pytest.approx(
        embedding(first.network, first.dataset, "e5")
    )
    assert torch.allclose(second.network.vectors().relations, first.network.vectors().relations)
    held_out = {*facts_of(second.dataset, "valid"), *facts_of(second.dataset, "test")}
    assert held_out and held_out.isdisjoint(facts_of(first.dataset))
    assert len(second.dataset.all_triples()) == len(FACTS)
    with pytest.raises(InputError, match="holds another run"):
        train(tmp_path / "run", *QUICK, frozen, data=FACTS)


def test_a_split_that_the_user_fixed_is_refused_if_the_vectors_have_seen_it(first, tmp_path):
    splits = kgbench.dataset(FACTS).to_splits()
    with pytest.raises(InputError, match="would be too good"):
        train(tmp_path / "run", *QUICK, f"init_from={first.path}", data=splits)
    with pytest.raises(InputError, match="would be too good"):
        DistMultModule(KGDataModule(splits), init_from=first)


def test_an_export_starts_a_module(first, tmp_path):
    first.export(tmp_path / "out")
    module = DistMultModule(KGDataModule(first.dataset), width=4, init_from=tmp_path / "out")
    assert torch.equal(module.network.vectors().entities, first.network.vectors().entities)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("e1 1 2\ne2 1 x\n", "line 2: the vector needs 2"),
        ("e1 1 2\ne1 3 4\n", "two vectors"),
        ("x 1 2\n", "no vector for"),
    ],
)
def test_bad_vectors_are_refused(tmp_path, content, message):
    (tmp_path / "v.txt").write_text(content)
    with pytest.raises(InputError, match=message):
        Pretrained.of(tmp_path / "v.txt").matches(kgbench.dataset(FACTS))

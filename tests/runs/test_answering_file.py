"""The arrays from which a finished run answers without torch."""

import shutil
from unittest import mock

import numpy as np
import pytest
from support import assert_stored_arrays_answer_alike, facts_of, modules_after, train

import kgbench
from kgbench.inference.labels import Vocabulary
from kgbench.inference.run import Run
from kgbench.runs.answering_file import open_for_answering
from kgbench.runs.array_file import read_arrays, write_arrays
from kgbench.runs.folder import ANSWERING, RunFolder

BRIEF = "model=transe", "model.width=8", "data.size=700"


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    return train(tmp_path_factory.mktemp("stored") / "run", *BRIEF, "trainer.max_epochs=1")


@pytest.fixture
def folder(trained, tmp_path):
    return RunFolder(shutil.copytree(trained.path, tmp_path / "run"))


def scores(run):
    return run.score(facts_of(run.dataset)[:5])


def flip_a_bit(file, place):
    content = bytearray(file.read_bytes())
    content[place] ^= 1
    file.write_bytes(content)


def test_they_answer_as_an_encoder_with_convkb_does_and_as_a_refit_with_types_and_mirrors(family_run, clinic_run):
    assert_stored_arrays_answer_alike(family_run, facts_of(family_run.dataset)[0])
    for fact in (("Drug 00", "resembles", "d01"), ("d00", "treats", "i11")):
        assert_stored_arrays_answer_alike(clinic_run, fact)


def test_names_and_types_by_label_are_read_only_when_asked_for(clinic_run):
    quick = Run(RunFolder(clinic_run.path), quick=True)
    with mock.patch("json.loads", side_effect=AssertionError("a table of nodes was read")):
        assert set(quick.predict("Drug 00", "treats", type="illness")["head_name"]) == {"Drug 00"}
    assert quick.dataset.nodes == clinic_run.dataset.nodes


def test_a_query_imports_none_of_the_slow_libraries(trained):
    head, relation, _ = facts_of(trained.dataset)[0]
    modules = modules_after(["predict", trained.path, "--head", head, "--relation", relation])
    assert not modules & {"torch", "numba", "scipy", "pydantic"}


def test_training_on_replaces_them_and_those_of_other_weights_are_not_used(trained, folder):
    opened_before = Run(folder, quick=True)
    longer = train(folder.path, *BRIEF, "trainer.max_epochs=2")
    assert not np.allclose(scores(longer), scores(trained), atol=1e-4)
    assert open_for_answering(folder, False) and np.allclose(scores(Run(folder, quick=True)), scores(longer))
    assert opened_before.network and np.array_equal(scores(opened_before), scores(trained))
    shutil.copyfile(trained.path / ANSWERING, folder.path / ANSWERING)
    assert np.array_equal(scores(Run(folder, quick=True)), scores(longer))


def test_an_updated_run_has_its_own(trained, tmp_path):
    head, relation, _ = facts_of(trained.dataset)[0]
    updated = trained.update(add=[(head, relation, "Newcomer")], out=tmp_path / "new")
    assert_stored_arrays_answer_alike(updated, (head, relation, "Newcomer"))


def test_damaged_ones_are_passed_over_and_the_command_writes_them_anew(trained, folder, capsys):
    file = folder.path / ANSWERING
    flip_a_bit(file, file.stat().st_size // 2)
    assert np.array_equal(scores(Run(folder, quick=True)), scores(trained))
    assert f"{ANSWERING} is damaged" in capsys.readouterr().err
    train(folder.path, *BRIEF, "trainer.max_epochs=1")
    assert file.read_bytes() == (trained.path / ANSWERING).read_bytes()


@pytest.mark.parametrize("name", ["best.ckpt", "data/triples.npz"])
def test_they_do_not_hide_damage_to_what_they_came_from(folder, name):
    flip_a_bit(folder.path / name, (folder.path / name).stat().st_size // 2)
    with pytest.raises(kgbench.InputError, match=f"{name} is damaged"):
        Run(folder, quick=True)


def test_ids_outside_the_vocabulary_are_not_used_even_under_a_right_checksum(folder, capsys):
    content = read_arrays(folder.path / ANSWERING)
    content["known"][0, 2] = -1
    write_arrays(folder.path / ANSWERING, content)
    assert open_for_answering(folder, False) is None and "is damaged" in capsys.readouterr().err


def test_the_file_gives_back_what_was_written_and_notices_every_cut(tmp_path):
    arrays = [np.arange(6).reshape(2, 3).T, np.array(1.5, np.float16), np.empty((0, 3)), np.array([True])]
    write_arrays(file := tmp_path / "file", {"arrays": arrays, "others": ["北京", None, np.int64(3)]})
    read = read_arrays(file)
    assert read["others"] == ["北京", None, 3]
    for own, expected in zip(read["arrays"], arrays, strict=True):
        np.testing.assert_array_equal(own, expected, strict=True)
    whole = file.read_bytes()
    for size in range(0, len(whole) - 64, 7):
        (tmp_path / "cut").write_bytes(whole[:size])
        with pytest.raises(ValueError):
            read_arrays(tmp_path / "cut")
    with pytest.raises(TypeError):
        write_arrays(file, [np.array([print])])


def test_a_vocabulary_finds_the_same_before_and_after_it_builds_its_indexes():
    vocabulary = Vocabulary("entity", ["a", "A", "b\0c", "d", "e"], {"d": "a", "e": "E", "other": "a"})
    for _ in range(20):
        assert [vocabulary.exact(label) for label in ("A", "b\0c", "E")] == [1, 2, -1]
        assert [vocabulary.resembling(text) for text in ("A", "e", "c")] == [["a", "A", "d"], ["e"], []]

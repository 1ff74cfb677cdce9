"""Outside code that is edited after it has trained a run."""

import shutil
import sys
from pathlib import Path

import pytest
from support import train

import kgbench

EXAMPLES = Path(__file__).parents[2] / "examples"
BRIEF = "model=my_distmult", "trainer.max_epochs=1", "data.size=700", "reuse=true"
IMPORTS = {
    "at the top": ("from helpers.maths import SIGN\n", ""),
    "inside a function": ("", "from helpers.maths import SIGN; "),
    "by name": ("import importlib\nSIGN = importlib.import_module('helpers.maths').SIGN\n", ""),
}


@pytest.fixture(params=IMPORTS)
def plugin(request, tmp_path, monkeypatch):
    shutil.copytree(EXAMPLES / "model", tmp_path / "code" / "model")
    (tmp_path / "code" / "helpers").mkdir()
    (tmp_path / "code" / "helpers" / "maths.py").write_text("from .constants import SIGN\n")
    (tmp_path / "code" / "helpers" / "constants.py").write_text("SIGN = 1\n")
    above, within = IMPORTS[request.param]
    source = (EXAMPLES / "scorer.py").read_text().replace("return (heads", f"{within}return SIGN * (heads")
    (file := tmp_path / "code" / "scorer.py").write_text(above + source)
    monkeypatch.syspath_prepend(file.parent)
    yield file
    for name in [name for name in sys.modules if name.startswith("helpers")]:
        del sys.modules[name]


def test_only_a_change_of_the_code_keeps_its_weights_from_being_used(plugin, tmp_path, capsys):
    first = train(tmp_path / "first", *BRIEF, plugins=plugin)
    facts = first.labels.table(first.dataset.test)
    scores = first.score(facts).tolist()
    plugin.write_text(plugin.read_text() + "# a comment\n")
    train(tmp_path / "second", *BRIEF, plugins=plugin)
    assert "is reused from first" in capsys.readouterr().err
    plugin.write_text(plugin.read_text() + "UNUSED = 1\n")
    assert kgbench.load(first.path, plugin).score(facts).tolist() == scores

    plugin.write_text(plugin.read_text().removesuffix("UNUSED = 1\n"))
    (plugin.parent / "helpers" / "constants.py").write_text("SIGN = -1\n")
    third = train(tmp_path / "third", *BRIEF, plugins=plugin)
    assert "reused" not in capsys.readouterr().err and third.score(facts).tolist() != scores
    with pytest.raises(kgbench.InputError, match="scores its weights differently"):
        kgbench.load(first.path, plugin)
    with pytest.raises(kgbench.InputError, match="a module that it imports, has changed"):
        train(first.path, *BRIEF, plugins=plugin)


def test_a_part_that_is_registered_again_with_other_code_trains_afresh(tmp_path, capsys):
    for sign in ("", "-", "-"):  # as by running a notebook's cell
        source = (EXAMPLES / "scorer.py").read_text().replace("return (heads", f"return {sign}(heads")
        exec(source.replace("my_distmult", "in_a_cell"), {"__name__": "__main__"})
        scorer = "model.scorer={name:in_a_cell}", "+model.scorer.dropout=0.0"
        train(tmp_path / str(len(list(tmp_path.iterdir()))), *BRIEF, "model=distmult", *scorer)
    assert [line for line in capsys.readouterr().err.splitlines() if "reused" in line] == [
        "Stage train is reused from 1."
    ]

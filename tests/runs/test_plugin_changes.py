"""Outside code that is edited after it has trained a run."""

import shutil
import sys
from pathlib import Path

import pytest
import torch
from support import train

import kgbench
from kgbench.models.contrastive import Contrastive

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


def test_a_plugin_may_be_a_package_by_its_folder_or_by_its_name(tmp_path, monkeypatch, request):
    shutil.copytree(EXAMPLES / "model", (package := tmp_path / "my_models") / "conf" / "model")
    (package / "__init__.py").write_text("from . import scorer\n")
    (package / "signs.py").write_text("SIGN = 1\n")
    source = (EXAMPLES / "scorer.py").read_text().replace("return (heads", "return SIGN * (heads")
    (package / "scorer.py").write_text(f"from my_models.signs import SIGN\n{source}")
    request.addfinalizer(lambda: [sys.modules.pop(name) for name in list(sys.modules) if name.startswith("my_models")])
    run = train(tmp_path / "run", *BRIEF, plugins=package)
    monkeypatch.syspath_prepend(tmp_path)
    assert train(run.path, *BRIEF, plugins="my_models").results == run.results
    (package / "signs.py").write_text("SIGN = -1\n")
    with pytest.raises(kgbench.InputError, match="scores its weights differently"):
        kgbench.load(run.path, package)


def test_a_module_of_ones_own_gets_its_settings_and_may_bring_an_optimiser(tmp_path):
    seen = []

    @kgbench.register("module", "scaled")
    class Scaled(Contrastive):
        def __init__(self, data, stage, seed, *, scale: float):
            super().__init__(data, stage, seed)
            self.scale = scale

        def training_step(self, batch, batch_idx):
            seen.append((self.scale, type(self.trainer.optimizers[0])))
            return self.scale * super().training_step(batch, batch_idx)

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), 0.1)

    module = "model.stages.transe.module.name=scaled", "+model.stages.transe.module.scale=2.0"
    train(tmp_path, "model=transe", "trainer.max_epochs=1", *module)
    assert set(seen) == {(2.0, torch.optim.SGD)}

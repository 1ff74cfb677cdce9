"""A paper's folder stands alone. import-linter checks the imports; these check what it cannot see."""

import ast
import re
import shutil
import subprocess
import sys
import tomllib
from importlib import metadata
from pathlib import Path

from support import SMOKE

ROOT = Path(__file__).parents[1]
PAPERS = {
    "korder": "korder kbat convkb",
    "snri": "snri grail",
    "dskg": "dskg rsn",
    "passleaf": "passleaf ukge calibrated",
    "rgcn": "rgcn rgcn_edges gcn gat sage",
}
SOURCES = sorted(ROOT.glob("kgbench/**/*.py"))


def test_without_any_papers_folder_the_rest_trains_and_predicts(tmp_path):
    shutil.copytree(ROOT / "kgbench", tmp_path / "kgbench", ignore=shutil.ignore_patterns(*PAPERS))
    conf = shutil.copytree(ROOT / "conf", tmp_path / "kgbench_conf")
    for paper, models in PAPERS.items():
        for file in (conf / f"tuned/{paper}.yaml", *(conf / f"model/{model}.yaml" for model in models.split())):
            file.unlink()
    script = """
import sys, pkgutil, importlib, kgbench
assert kgbench.__file__.startswith(sys.argv[1])
for module in pkgutil.walk_packages(kgbench.__path__, "kgbench."):
    if module.name != "kgbench.__main__":
        importlib.import_module(module.name)
run = kgbench.train(*sys.argv[2:], "model=transe", "data.size=700")
assert len(run.negatives(run.predict().iloc[0, :3], "negatives=bernoulli")) == 5
"""
    subprocess.run([sys.executable, "-c", script, str(tmp_path), *SMOKE], cwd=tmp_path, check=True)


def test_shared_code_names_no_model():
    names = {name for models in PAPERS.values() for name in models.split()} | {"nbfnet"}
    naming = re.compile(rf"^(model=)?({'|'.join(names)})$|model=({'|'.join(names)})\b")
    for file in SOURCES:
        if file.parent.parent.name != "models" and file.name != "recipes.py":  # which chooses among the models
            tree = ast.parse(file.read_text())
            docstrings = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
            texts = [node.value for node in ast.walk(tree) if isinstance(node, ast.Constant) and node not in docstrings]
            assert not [text for text in texts if naming.search(str(text))], file


def test_every_imported_package_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = [line for name, lines in project["optional-dependencies"].items() if name != "dev" for line in lines]
    declared = {re.match(r"[\w-]+", line)[0].lower() for line in (*project["dependencies"], *extras)}
    imported = {
        name for file in SOURCES for name in re.findall(r"^ *(?:from (\w+)\S* )?import (\w+)", file.read_text(), re.M)
    }
    owners = metadata.packages_distributions()
    for name in {first or second for first, second in imported} - {
        *sys.stdlib_module_names,
        "kgbench",
        "hydra_plugins",
    }:
        assert {owner.lower().replace("_", "-") for owner in owners.get(name, [name])} & declared, name

import subprocess
import sys

import pytest

from kgbench.data.sources import load_dataset, resolve
from kgbench.errors import InputError


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"name": "famly"}, "Did you mean 'family'"),
        ({"name": "NELL995"}, "Did you mean 'nell-995'"),
        ({"size": 3}, "data.size must be a whole number"),
        ({"size": "big"}, "data.size"),
        ({"seed": -1}, "data.seed"),
        ({"seed": 0.5}, "data.seed"),
        ({"noise": float("nan")}, "data.noise"),
        ({"valid": True}, "data.valid"),
        ({"valid": 0.5, "test": 0.5}, "nothing to train on"),
        ({"confidence": "yes"}, "data.confidence must be true or false"),
        ({"name": "file"}, "needs either data.path"),
        ({"path": 3}, "data.path must be a path"),
        ({"path": "no/such.csv"}, "does not exist"),
        ({"name": "umls", "path": "a.csv"}, "data.path applies only"),
        ({"name": "umls", "size": 1000}, "data.size applies only"),
        ({"name": "umls", "test": 0.2}, "data.test applies only"),
        ({"columns": [1, 2, 3]}, "data.columns applies only"),
        ({"frame": {1, 2}}, "not a set"),
    ],
)
def test_a_bad_value_is_named(options, message):
    with pytest.raises(InputError, match=message):
        load_dataset(**options)


def test_resolve_tells_names_from_paths(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("family", "mine"):
        (tmp_path / name).write_text("a\tr\tb\n")
    assert resolve("family").num_relations == 10
    assert resolve("./family", valid=0, test=0).entities == resolve("mine", valid=0, test=0).entities == ["a", "b"]
    with pytest.raises(InputError, match="Did you mean 'kinship'"):
        resolve("kinshp")
    with pytest.raises(InputError, match=r"kinshp\.csv does not exist"):
        resolve("kinshp.csv")


def test_reading_and_auditing_a_file_import_no_heavy_library(tmp_path):
    (tmp_path / "facts.csv").write_text("head,relation,tail\na,r,b\n")
    script = (
        "import sys, kgbench.data.audit, kgbench.data.sources as sources;"
        "sources.resolve(sys.argv[1], valid=0, test=0);"
        "print(*{'torch', 'pandas', 'hydra', 'pooch'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, tmp_path / "facts.csv"]).strip() == b""

"""From a folder of runs to tables, verdicts and dashboards."""

import json
import os
import re
import shutil
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import yaml
from reproduce import add_measures, reproduce
from scipy import stats
from support import SMOKE, cli, train
from wandb.proto.wandb_internal_pb2 import Record

import kgbench
from kgbench.reporting.sweep.arms import read_folder
from kgbench.reporting.sweep.claims import read_claims
from kgbench.reporting.sweep.verdicts import Judge
from kgbench.runs.runner import configure

pytestmark = pytest.mark.usefixtures("png_only")  # it comes too late for the module's own `report`
SHARED = (*SMOKE, "model=transe", "model.stages.transe.epochs=3")
BARE = "- {claim: x, data: umls, arm: seed=0, than: 1, metric: mrr, direction: higher, by: 1e-3"
HOSTILE = "=<script>$\\alpha{$|*[x]_"


@pytest.fixture(scope="module")
def facts(tmp_path_factory):
    data = kgbench.dataset("family", size=1500)
    h, r, t = data.all_triples().T
    relations = np.array([HOSTILE + name for name in data.relations])
    frame = pd.DataFrame(
        {"head": np.array(data.entities)[h], "relation": relations[r], "tail": np.array(data.entities)[t]}
    )
    frame.to_csv(file := tmp_path_factory.mktemp("data") / "facts.csv", index=False)
    return file


@pytest.fixture(scope="module")
def sweep(tmp_path_factory, facts):
    folder = tmp_path_factory.mktemp("sweep")
    for width in (2, 32):
        for seed in (0, 1, 2):
            wandb = "offline" if seed == 0 else "disabled"
            kgbench.train(
                *SHARED,
                f"model.width={width}",
                f"seed={seed}",
                f"sweep_dir={folder}",
                f"wandb.mode={wandb}",
                data=facts,
            )
    return folder


@pytest.fixture(scope="module")
def report(sweep):
    return kgbench.report(sweep, wandb="")


def test_the_tables_follow_from_the_runs(sweep, report):
    runs = pd.DataFrame(json.loads(file.read_text()) for file in sweep.glob("*/results.json"))
    wide, narrow = (runs[runs.command.str.contains(f"width={width} ")]["test/mrr"] for width in (32, 2))
    scores, (pair,) = report.tables["task-scores"], report.tables["task-comparisons"].itertuples()
    assert scores["model.width"].tolist() == [2, 32]
    assert scores["test/mrr"].tolist() == pytest.approx([narrow.mean(), wide.mean()])
    assert scores["test/mrr ci95"][1] == pytest.approx(stats.t.interval(0.95, 2, 0, stats.sem(wide))[1])
    assert (pair.arm, pair.finding, pair.difference) == (
        "model.width=32",
        "better",
        pytest.approx(wide.mean() - narrow.mean()),
    )


def test_the_page_is_whole_and_labels_stay_text(report):
    tags, out = [], report.page.parent
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.feed(report.page.read_text())
    assert "script" not in dict(tags) and ">=&lt;script&gt;" in report.page.read_text()
    assert [attributes["src"][:10] for _, attributes in tags if "src" in attributes] == ["data:image"] * 4
    assert r"=\<script\>\$\\alpha{\$\|\*\[x\]\_" in (markdown := (out / "README.md").read_text())
    assert all((out / name).exists() for name in re.findall(r"!\[\]\((.*)\)", markdown))
    assert r"\$\textbackslash{}alpha\{\$\textbar{}" in (out / "tables.tex").read_text()
    assert f"'{HOSTILE}" in (out / "tables" / "task-breakdown.csv").read_text()


def test_a_paper_gets_its_table_and_its_plots(report):
    out, means = report.page.parent, report.tables["overview-means"]
    assert means["mean"].tolist() == report.tables["task-scores"]["test/mrr"].tolist()
    best = f"{means['mean'][1]:.3f} ± {means['ci95'][1]:.3f}ᵃ"
    assert f"| transe (width=32) | **{best}** |" in (out / "README.md").read_text()
    assert f"<b>{best}</b>" in report.page.read_text() and r"\bfseries" in (out / "overview.tex").read_text()
    assert len(list(out.glob("plots/*"))) == 4 * 3
    for png in out.glob("plots/*.png"):
        assert b"/FontFile2" in png.with_suffix(".pdf").read_bytes()  # TrueType, embedded
        assert ElementTree.parse(png.with_suffix(".svg")).getroot().tag.endswith("svg")


def test_other_data_tasks_and_splits_are_never_pooled(sweep, facts, tmp_path):
    folder = shutil.copytree(sweep, tmp_path / "sweep", ignore=shutil.ignore_patterns("wandb"))
    shutil.copytree(next(folder.glob("transe-*")), folder / "zcopy")
    for more in (
        ["data.seed=1"],
        ["test=false", "model.width=4"],
        ["evaluation.max_scores=9000", "model.width=8"],
        ["model=rgcn", "model.stages.train.epochs=1"],
    ):
        kgbench.train(*SHARED[: -1 if "model=rgcn" in more else None], *more, f"sweep_dir={folder}", data=facts)
    made = kgbench.report(folder)
    assert sorted(table["seeds"].tolist() for name, table in made.tables.items() if name.endswith("scores")) == [
        [1]
    ] * 4 + [[3, 3]]
    assert made.tables["overview-means"]["best"].sum() == 1  # of the only column with two arms
    assert "repeats" in made.parts[0].notes[0] and not (folder / "report/tables/task-scores.csv").exists()


def test_claims_get_each_of_the_four_verdicts(sweep, report, facts, tmp_path):
    mean = report.tables["task-scores"]["test/mrr"][1]
    about = {
        "claim": "x",
        "data": str(facts),
        "shared": " ".join(SHARED).replace("trainer=cpu", ""),
        "arm": "model.width=32",
    }
    claims = {
        "supported": {"than": ["model.width=2", 0.01], "metric": "test/mrr", "direction": "higher"},
        "contradicted": {"Than": "model.width=2,64", "metric": "MR", "direction": " Higher"},
        "inconclusive": {"than": ["model.width=2", float(mean) - 1e-4], "metric": "test/mrr", "direction": "higher"},
        "not run": {
            "than": ["model.width=2", "model.width=2 trainer.max_epochs=4"],
            "metric": "test/mrr",
            "direction": "higher",
        },
    }
    (file := tmp_path / "mine.yaml").write_text(yaml.safe_dump([about | claim for claim in claims.values()]))
    outcome = cli("report", sweep, "--claims", file, "--out", tmp_path / "out")
    verdicts = pd.read_csv(tmp_path / "out/tables/verdicts-claims.csv")
    assert (outcome.status, verdicts.verdict.tolist()) == (0, list(claims))
    assert verdicts.difference[2] == pytest.approx(1e-4, rel=0.01) and "contradicted" in outcome.out


@pytest.mark.slow
def test_reproducing_runs_what_is_missing_and_writes_the_page(sweep, facts, tmp_path):
    runs = shutil.copytree(sweep, tmp_path / "runs", ignore=shutil.ignore_patterns("wandb"))
    wide = {"claim": "Wide wins", "data": str(facts), "shared": " ".join(SHARED), "arm": "model.width=32"}
    wide |= {"than": "model.width=2", "metric": "mrr", "direction": "better", "control": "model.width=32"}
    claims = [wide | {"longer": "model.stages.transe.epochs=4 model.stages.transe.lr=0.001"}]
    claims += [claims[0] | {"shared": wide["shared"] + " negatives.n=3", "hours": 7}]
    (paper := tmp_path / "mine").mkdir()
    (paper / "claims.yaml").write_text(yaml.safe_dump(claims))
    assert reproduce(paper, runs) == 0
    assert pd.read_csv(paper / "verdicts.csv").verdict.tolist() == ["supported", "not run"]
    assert len(pd.read_csv(paper / "results.csv")) == len(list(runs.glob("*/results.json"))) == 7
    page = (paper / "README.md").read_text()
    assert "own recipe" in page and "| make reproduce PAPER=mine CLAIMS=2 | 7 |" in page
    assert {f"plots/{file.name}" for file in paper.glob("plots/*")} == set(re.findall(r"!\[\]\((.*)\)", page))
    reproduce(paper, runs, train=False)  # the claim that is not run has the words of the one that is
    assert not (runs / "page").exists()
    shutil.rmtree(next(file.parent for file in runs.glob("*/results.json") if "test=false" in file.read_text()))
    reproduce(paper, runs, train=False)
    assert (paper / "README.md").read_text() == page != (runs / "page" / "README.md").read_text()


def test_a_papers_own_measure_is_kept_until_its_code_changes(sweep, facts, tmp_path):
    runs = shutil.copytree(sweep, tmp_path / "runs", ignore=shutil.ignore_patterns("wandb"))
    own = {"claim": "", "data": str(facts), "shared": " ".join(SHARED), "arm": "model.width=2", "than": 0}
    (file := tmp_path / "claims.yaml").write_text(yaml.safe_dump([own | {"metric": "own", "direction": "higher"}]))
    (claim,), measured = read_claims(file), []
    for value, edited in [(1, 0), (2, 0), (3, 2**32)]:
        (code := tmp_path / "measures.py").write_text(f"MEASURES = {{'test/own': lambda _: {{'test/own': {value}}}}}")
        os.utime(code, (edited, edited))
        add_measures([claim], judge := Judge(read_folder(runs).arms, []), code)
        measured.append(judge.judge(claim).deciding.own)
    assert measured == [1, 1, 3]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("claim: x", "list of claims"),
        ("- claim: x", "data is missing"),
        ("- [", "mine.yaml"),
        (f'{BARE}, shared: "it\'s"}}', "No closing"),
        (f"{BARE}, control: seed=1}}", "no long run"),
    ],
)
def test_a_bad_claims_file_is_refused(sweep, tmp_path, text, message):
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(kgbench.InputError, match=message):
        kgbench.report(sweep, tmp_path / "out", claims=tmp_path / "mine.yaml")


@pytest.mark.parametrize("name", ["README.md", "overview.tex"])
def test_a_report_replaces_nobody_elses_files(sweep, tmp_path, name):
    (tmp_path / name).write_text("mine")
    assert cli("report", sweep, "--out", tmp_path).status == 2
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


def read_offline(file):
    """The records of a .wandb file, which is a LevelDB log: blocks of 32 KiB, of pieces with seven-byte headers."""
    data, at, record = file.read_bytes(), 7, b""
    while at + 7 <= len(data):
        if (left := -at % 32768) and left < 7:
            at += left
            continue
        size, kind = int.from_bytes(data[at + 4 : at + 6], "little"), data[at + 6]
        record, at = record + data[at + 7 : at + 7 + size], at + 7 + size
        if kind in (1, 4):
            yield Record.FromString(record)
            record = b""


def test_each_job_is_a_wandb_run_and_every_panel_names_a_key_that_it_logged(sweep, report):
    spec = json.loads((report.page.parent / "wandb" / "baselines.json").read_text())
    panels = [panel for section in spec["section"]["panelBankConfig"]["sections"] for panel in section["panels"]]
    named = {
        name
        for panel in panels
        for key in ("xAxis", "yAxis", "metrics")
        for name in np.ravel(panel["config"].get(key) or [])
    }
    assert len(named) > 8 and "tables/predictions" in json.dumps(panels)
    files = list(sweep.glob("*/wandb/offline-run-*/*.wandb"))
    assert len(files) == 2
    for file in files:
        records = list(read_offline(file))
        (run,) = (record.run for record in records if record.HasField("run"))
        config = {item.key: json.loads(item.value_json) for item in run.config.update}
        items = [item for record in records for item in (*record.history.item, *record.summary.update)]
        logged = {item.key or item.nested_key[0] for item in items}
        assert run.run_group == sweep.name and config["arm"] in json.dumps(spec) and config["model"]["width"] in (2, 32)
        assert {"tables/predictions", "tables/breakdown"} <= logged
        assert {re.sub("^summary(:|_metrics.)", "", name) for name in named} - logged == {"config:model.value.width"}


def test_a_report_shows_what_the_arms_defaults_set_differently(tmp_path, sweep):
    for model in ("transe", "distmult"):
        train(tmp_path / model, f"model={model}", "data.size=700", "trainer.limit_train_batches=1")
    shown = kgbench.report(tmp_path).tables["task-defaults"].set_index("model").epochs.to_dict()
    stages = {model: next(iter(configure([*SMOKE, f"model={model}"]).stages.values())) for model in shown}
    assert shown == {model: str(stage.epochs) for model, stage in stages.items()} and len(set(shown.values())) == 2
    assert "The arms have unequal epochs" in (tmp_path / "report" / "README.md").read_text()
    assert "task-defaults" not in kgbench.report(sweep, out=tmp_path / "widths").tables

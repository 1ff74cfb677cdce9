"""The table of models by data sets, on made-up runs."""

import shlex
import shutil
import subprocess

import numpy as np
import pytest
from markdown_it import MarkdownIt

from kgbench.reporting.sweep import tables
from kgbench.reporting.sweep.arms import Arm, Finished, group_tasks
from kgbench.reporting.sweep.document import OVERVIEW, Part, write_document
from kgbench.reporting.sweep.overview import overview
from kgbench.runs.folder import RunFolder

ODD = '[*a_b_ & 5% #1 $x$ {y} ~~z~~ ^u^ \\q | <i> `c` "--" Zürich Łąka α 数 🙂'


@pytest.fixture
def arm(tmp_path):
    def arm(model, data, mean, seeds=3, key="test/mrr", typed=None, defaults=None, **results):
        """Settings are under `model.`, either `typed` in its command or left at their `defaults`."""
        words = ["kgbench", f"model={model}", *(f"model.{name}={value}" for name, value in (typed or {}).items())]
        about = {"command": shlex.join(words), "model": model, "data/name": data, "data/sha256": data}
        about |= {"reported": key.partition("/")[2], **results}
        config = {"model": {"name": model, **(defaults or {}), **(typed or {})}}
        noise = np.random.default_rng(int(mean * 1e6)).permutation(np.linspace(-0.002, 0.002, seeds)) * (seeds > 1)
        runs = [Finished(RunFolder(tmp_path), about | {key: mean + each}, config) for each in noise]
        return Arm(f"{mean:.4f}", dict(enumerate(runs)))

    return arm


def table_of(*arms):
    tasks, _ = group_tasks(arms, None)
    return overview(tasks, [tables.comparisons(task) if len(task.arms) > 1 else None for task in tasks])


def lines(table):
    return [" | ".join(row) for row in table.cells(str, "*{}*")]


def test_the_best_is_bold_and_footnotes_follow_the_test(arm):
    table = table_of(
        *(arm(model, "a", mean) for model, mean in (("x", 0.5), ("y", 0.4), ("z", 0.3))),
        *(arm(model, "b", mean) for model, mean in (("x", 0.3), ("y", 0.5001), ("z", 0.5002))),
        *(arm(model, "c", mean, key="test/mse") for model, mean in (("x", 0.2), ("y", 0.1))),
        arm("x", "d", 0.7, seeds=1, **{"baseline/mrr": 0.25}),
    )
    assert lines(table) == [
        "model | a: MRR ↑ | b: MRR ↑ | c: MSE ↓ | d: MRR ↑",
        "x | *0.500 ± 0.005ᵃ* | 0.300 ± 0.005ᵇ | 0.2000 ± 0.0050ᵇ | 0.700ᶜ",
        "y | 0.400 ± 0.005ᵇ | *0.500 ± 0.005* | *0.1000 ± 0.0050ᵃ* | –",
        "z | 0.300 ± 0.005ᵇ | *0.500 ± 0.005* | – | –",
        "trivial baseline |  |  |  | 0.250",
    ]
    assert [note[0] for note in table.footnotes] == [*"ᵃᵇᶜD–"] and "over seeds, at" in table.footnotes[3]


def test_one_seed_is_never_significant(arm):
    table = table_of(arm("x", "a", 0.9, seeds=1), arm("y", "a", 0.1))
    assert lines(table)[1:] == ["x | *0.900ᵃ*", "y | 0.100 ± 0.005"]
    assert len(table.footnotes) == 1 and "One seed" in table.footnotes[0]


def test_other_queries_get_a_column_of_their_own(arm):
    table = table_of(
        arm("x", "a", 0.1, **{"data/sha256": "1"}),
        arm("x", "a", 0.2, **{"data/sha256": "2"}),
        arm("x", "b", 0.3, key="test/subset/mrr", reported="mrr", **{"test/subset/queries": 2000}),
        arm("x", "b", 0.4, key="valid/mrr", **{"valid/cross_validated": True}),
    )
    assert lines(table) == [
        "model | a (1): MRR ↑ | a (2): MRR ↑ | b (2,000 queries): subset MRR ↑ | b: valid MRR ↑",
        "x | 0.100 ± 0.005 | 0.200 ± 0.005 | 0.300 ± 0.005 | 0.400 ± 0.005ᵃ",
    ]
    assert "Cross-validated" in table.footnotes[0]


def test_a_row_is_one_choice_however_each_data_set_is_tuned(arm):
    arms = []
    for data, tuned in (("a", 1), ("b", 2)):
        arms += [arm("swept", data, width / 100, typed={"width": width}) for width in (16, 8)]
        arms += [arm("swept", data, 0.3, defaults={"width": 100 * tuned})]
        arms += [arm("tuned", data, 0.4, typed={"lr": tuned}), arm("fixed", data, 0.5, typed={"lr": 3})]
    table = table_of(*arms)
    assert list(table.text.model) == ["fixed (lr=3)", "swept", "swept (width=8)", "swept (width=16)", "tuned"]
    assert len(table.numbers) == 10 and table.footnotes[-1] == "Within a row, the data sets differ in model.lr."


def test_arms_with_one_command_keep_their_own_rows(arm):
    assert len(table_of(arm("x", "a", 0.1), arm("x", "a", 0.2)).text) == 2


def test_a_search_shows_its_best_trials(arm):
    table = table_of(*(arm("x", "a", n / 100, seeds=1, typed={"n": n}) for n in range(32)))
    assert (len(table.numbers), len(table.text), table.text.model[0]) == (32, 30, "x (n=2)")


@pytest.fixture
def written(arm, tmp_path):
    arms = [arm("x", data, 0.5, typed={"name_": ODD}) for data in (ODD, *"abcd")]
    table = table_of(*arms, arm(ODD, ODD, 0.1, typed={"name_": "n"}))
    write_document("", [Part(name, ODD, [], [table]) for name in (OVERVIEW, "task")], tmp_path)
    return tmp_path


def test_text_stays_text_in_markdown(written):
    tokens = MarkdownIt().enable(["table", "strikethrough"]).parse((written / "README.md").read_text())
    texts = [token.children[0].content for token in tokens if len(token.children or ()) == 1]
    assert {ODD, f"{ODD}: MRR ↑", f"x (name_={ODD})"} <= set(texts)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="there is no pdflatex")
def test_the_latex_compiles(written):
    document = (written / "preview.tex").read_text().replace(r"\end{document}", r"\input{tables.tex}\end{document}")
    (written / "both.tex").write_text(document)
    command = ["pdflatex", "-draftmode", "-halt-on-error", "-interaction=nonstopmode", "both.tex"]
    done = subprocess.run(command, cwd=written, capture_output=True, check=False)
    assert done.returncode == 0, done.stdout.decode(errors="replace")
    assert (written / "overview.tex").read_text().count(r"\begin{tabular}{llll}") == 1  # five columns: three, and two

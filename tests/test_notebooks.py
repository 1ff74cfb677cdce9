from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

NOTEBOOKS = sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb"))
# Run as a last cell: each notebook's story must come out as it says.
CONCLUSIONS = {
    "five-papers-in-lightning": "assert len(table) == 5 and (table['test/mrr'] > 2 * table['baseline/mrr']).all()",
    "from-sweep-to-verdict": "assert list(verdicts.verdict) == ['supported', 'contradicted', 'not run']",
    "what-samplers-draw": "assert '07803093' in set(pool['tail']) and '07808904' in {*wider['tail']} - {*pool['tail']}",
    "complete-your-graph": "assert run.results['test/mrr'] > 5 * run.results['baseline/mrr'] and len(new_facts) == 10",
    "evaluate-your-scorer": "assert results['test/mrr'] > 5 * results['baseline/mrr'] and constant['test/tied'] == 1",
}


def marked(path):
    marks = [] if path.stem == "complete-your-graph" else [pytest.mark.slow]
    if "data=wn18rr" in path.read_text():
        marks.append(pytest.mark.real_data)
    return pytest.param(path, marks=marks, id=path.stem)


@pytest.mark.parametrize("path", [marked(path) for path in NOTEBOOKS])
def test_the_notebook_runs_to_its_conclusion(path, tmp_path):
    notebook = nbformat.read(path, as_version=4)
    notebook.cells.append(nbformat.v4.new_code_cell(CONCLUSIONS[path.stem]))
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()
    assert notebook.cells[-1].execution_count

from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

NOTEBOOKS = sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb"))
# Run as a last cell: each notebook's story must come out as it says.
CONCLUSIONS = {
    "complete-your-graph": "assert run.results['test/mrr'] > 5 * run.results['baseline/mrr'] and len(new_facts) == 10",
    "evaluate-your-scorer": "assert results['test/mrr'] > 5 * results['baseline/mrr'] and constant['test/tied'] == 1",
}


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_the_notebook_runs_to_its_conclusion(path, tmp_path):
    notebook = nbformat.read(path, as_version=4)
    notebook.cells.append(nbformat.v4.new_code_cell(CONCLUSIONS[path.stem]))
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()
    assert notebook.cells[-1].execution_count

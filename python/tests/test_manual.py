"""The example notebook and the manual's Python run."""

import re
import shutil
from pathlib import Path

import nbclient
import nbformat
import pytest

REPOSITORY = Path(__file__).parents[2]
PAGES = [REPOSITORY / "README.md", *sorted(REPOSITORY.glob("docs/*.md"))]


def test_the_notebook_runs_and_draws():
    notebook = nbformat.read(REPOSITORY / "examples/compare.ipynb", as_version=4)
    where = {"metadata": {"path": str(REPOSITORY / "examples")}}
    nbclient.NotebookClient(notebook, timeout=600, resources=where).execute()
    outputs = [out for cell in notebook.cells for out in cell.get("outputs", [])]
    kinds = [kind for out in outputs for kind in out.get("data", {})]
    assert (kinds.count("image/svg+xml"), kinds.count("image/png")) == (1, 2)


@pytest.mark.filterwarnings("ignore::topoc.Note")
@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```python" in page.read_text()]
)
def test_each_page_prints_what_it_says(page, tmp_path, monkeypatch, capsys):
    """A comment after a `print` is its output."""
    shutil.copytree(REPOSITORY / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, code in re.findall(
        r"```(\w+)\n(.*?)```", page.read_text(), re.DOTALL
    ):
        if language == "kdl" and (name := re.match(r"// (\S+\.kdl)\n", code)):
            Path(name[1]).write_text(code)
        elif language == "python":
            exec(code, names)  # noqa: S102
            said = re.findall(r"^ *print\(.*\)  # (.*)$", code, re.MULTILINE)
            assert capsys.readouterr().out.splitlines() == said

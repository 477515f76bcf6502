"""Most reports here run the notebook's cells in this process, which spares a kernel."""

from contextlib import redirect_stdout
from io import StringIO

import nbformat
import pytest

from mibook.report.page import Drawing
from mibook.workbook.store import DESTINATION_VARIABLE, FOLDER_VARIABLE


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def in_process(monkeypatch):
    """Stands in for the kernel and for drawing, and gives the variables of the last run."""
    variables = {}

    def execute(config, draft, folder, talk):
        notebook = nbformat.read(config.notebook, as_version=4)
        with monkeypatch.context() as patch, redirect_stdout(StringIO()):
            patch.setenv(FOLDER_VARIABLE, str(draft))
            patch.setenv(DESTINATION_VARIABLE, str(folder.resolve()))
            patch.chdir(config.folder)
            variables.clear()
            variables.update(config.parameters)
            for cell in [cell for cell in notebook.cells if cell.cell_type == "code"][1:]:
                exec(cell.source, variables)
        return notebook

    monkeypatch.setattr("mibook.workbook.kernel.execute", execute)
    blank = b"\x89PNG\r\n\x1a\n"
    monkeypatch.setattr(
        "mibook.workbook.output.render_all", lambda _, kinds: dict.fromkeys(kinds, blank)
    )
    monkeypatch.setattr("mibook.report.output._draw", lambda _: Drawing(b"<svg/>", 1))
    for step in ("_laid_out", "at_width"):
        monkeypatch.setattr(f"mibook.report.output.{step}", lambda figure, *_: figure)
    return variables

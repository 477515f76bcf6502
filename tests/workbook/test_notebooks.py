"""Every notebooks/NAME.ipynb runs on tests/configs/NAME.yaml and on any NAME-*.yaml."""

import re
from pathlib import Path

import nbformat
import pandas as pd
import pytest

from mibook.workbook import read_config, run

ROOT = Path(__file__).parents[2]
NOTEBOOKS = sorted(ROOT.glob("notebooks/*.ipynb"))
SMALL = sorted(ROOT.glob("tests/configs/*.yaml"))


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_notebook_is_stored_without_outputs_and_has_a_small_configuration(path):
    notebook = nbformat.read(path, as_version=4)
    nbformat.validate(notebook)
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in notebook.cells)
    assert path in [read_config(config).notebook for config in SMALL]


@pytest.mark.parametrize("path", SMALL, ids=lambda path: path.stem)
def test_notebook_runs(path, tmp_path):
    results = run(read_config(path), tmp_path)
    assert results.verdict
    assert results.items
    for name, item in results.items.items():
        assert len(pd.read_csv(tmp_path / f"{name}.csv"))
        if item["kind"] == "figure":
            assert (tmp_path / f"{name}.png").read_bytes().startswith(b"\x89PNG")
            assert (tmp_path / f"{name}.pdf").read_bytes().startswith(b"%PDF")


def test_configurations_of_the_gallery_are_valid():
    for path in ROOT.glob("notebooks/configs/*.yaml"):
        assert read_config(path).notebook in NOTEBOOKS


def test_the_index_links_to_every_other_notebook_and_to_no_missing_one():
    cells = nbformat.read(ROOT / "notebooks/index.ipynb", as_version=4).cells
    linked = re.findall(r"\]\((\w+)\.ipynb\)", "\n".join(cell.source for cell in cells))
    assert {"index", *linked} == {path.stem for path in NOTEBOOKS}

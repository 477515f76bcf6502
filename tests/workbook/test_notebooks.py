"""Every notebooks/NAME.ipynb runs on tests/configs/NAME.yaml and on any NAME-*.yaml.

The data there is made so that its answer is known, and the verdict must give that answer.
"""

import re
from pathlib import Path

import nbformat
import pandas as pd
import pytest

from mibook.workbook import read_config, run

ROOT = Path(__file__).parents[2]
NOTEBOOKS = sorted(ROOT.glob("notebooks/*.ipynb"))
SMALL = sorted(ROOT.glob("tests/configs/*.yaml"))
MOST_LINES = 24

SAYS = {
    "index": ["The label can be predicted"],
    # One far instance gives the class, and the closest pairs are background.
    "distances": [
        "The leading distance is the Hausdorff distance",
        r"instead of the closest pair \(single\) helps: the score changes by \+[2-5]\d",
    ],
    "distances-noise": ["No distance lets a vote", "Nothing was found"],
    # Two digits in ten give the class, and weights or selection can find them.
    "weighting": [
        r"default weighting helps: it changes held-out balanced accuracy by \+[1-4]\d",
        r"by \+[1-4]\d\.\d points on the training bags, and by \+[12]\d",
    ],
    "auto_weighting": [r"by \+[12]\d\.\d points on average", r"clear on (synthetic and )?digits"],
    "selection": [
        "Keeping the best fraction of each bag helps",
        "a random fraction gives -",
        r"before the folds scores [6-9]\d % and selecting inside them scores [234]\d %",
    ],
    "instances": [r"with an AUC of 0\.[89]\d to 0\.9"],
    "evidence": [
        *(f"of each bag with label {digit}, on average" for digit in (3, 5, 8)),
        r"ranks the true instances with an AUC of (0\.9|1)",
    ],
    "evidence-noise": ["Nothing was found", "No kind of instance was found"],
    "rare": ["instance learner, [^.]* down to 2 %", "a linear model [^.]* down to 50 %"],
    "regression": ["can be predicted", r"labelled [789] contribute most.*labelled [012] least"],
    # Two sets cannot settle a ranking, and the costly methods are left out.
    "ranking": [
        "(knn_hausdorff|knn_weighted) on synthetic and knn_weighted on digits",
        r"Of 60 pairs of a method and a set, \d+ did not run",
        "too few or too hard",
    ],
    "published": [r"90\.9 %, by miFV .* It lies inside"],
    # Only the first feature tells.
    "ordering": [
        rf"For {name}, the order matters\. [^.]* clearly higher with sd \(\+"
        for name in ("knn_smd", "ilia2")
    ],
    "discriminability": [
        r"rank 2 under sd, 2 under ad and [56]\d under conditional",
        r"by -[34]\d\.\d points \S+ to \S+ under sd.* by \+0\.0 points \S+ to \S+ under cond",
    ],
}
CLAIMS = {
    "Selecting the best quarter lowers it drastically": "holds",
    "They are hardly better than no weights": "fails",
    "Inverting the weights helps the own weight": "fails",
    "The gain depends on the data set": "holds",
}


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_notebook_is_stored_without_outputs_and_has_a_small_configuration(path):
    notebook = nbformat.read(path, as_version=4)
    nbformat.validate(notebook)
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in notebook.cells)
    assert path in [read_config(config).notebook for config in SMALL]


@pytest.mark.parametrize("path", SMALL, ids=lambda path: path.stem)
def test_notebook_runs_and_gives_the_known_answer(path, tmp_path):
    results = run(read_config(path), tmp_path)
    assert results.verdict
    for pattern in SAYS.get(path.stem, []):
        assert re.search(pattern, " ".join(results.verdict)), pattern
    if path.stem == "weighting":
        verdicts = pd.read_csv(tmp_path / "claims.csv", index_col="claim")["verdict"]
        assert verdicts[list(CLAIMS)].to_dict() == CLAIMS
    assert results.items
    if path.stem == "evidence-noise":
        assert list(results.items) == ["recovery"]  # No instance or population is shown.
    for name, item in results.items.items():
        assert len(pd.read_csv(tmp_path / f"{name}.csv"))
        if item["kind"] == "figure":
            assert (tmp_path / f"{name}.png").read_bytes().startswith(b"\x89PNG")
            assert (tmp_path / f"{name}.pdf").read_bytes().startswith(b"%PDF")


def test_every_experiment_has_a_known_answer_and_short_cells():
    for path in NOTEBOOKS:
        if path.stem not in ("report", "explorer", "tuned"):
            assert path.stem in SAYS
            code = [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
            assert max(cell.source.count("\n") for cell in code) < MOST_LINES, path.stem


def test_configurations_of_the_gallery_are_valid():
    for path in ROOT.glob("notebooks/configs/*.yaml"):
        assert read_config(path).notebook in NOTEBOOKS


def test_the_index_links_to_every_other_notebook_and_to_no_missing_one():
    cells = nbformat.read(ROOT / "notebooks/index.ipynb", as_version=4).cells
    linked = re.findall(r"\]\((\w+)\.ipynb\)", "\n".join(cell.source for cell in cells))
    assert {"index", *linked} == {path.stem for path in NOTEBOOKS}

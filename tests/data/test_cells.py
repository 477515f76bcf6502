"""AnnData and FCS."""

import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import mibook
from mibook.data.readers import anndata_tables
from mibook.data.readers.files import read_table

anndata, flowio = pytest.importorskip("anndata"), pytest.importorskip("flowio")


@pytest.fixture
def cells(rng):
    donors = np.repeat(np.arange(6), 5)
    obs = pd.DataFrame(
        {"donor": [f"d{d}" for d in donors], "status": np.where(donors % 2, "ill", "well")},
        index=[f"cell{number}" for number in range(30)],
    ).assign(depth=rng.random(30))
    x = (rng.random((30, 4)) * (rng.random((30, 4)) < 0.6)).astype(np.float32)
    var = pd.DataFrame(index=["CD4", "CD8", "CLASS", "depth"])
    return anndata.AnnData(x, obs, var, layers={"twice": 2 * x}, obsm={"X_pca": x[:, :2] - 1})


@pytest.mark.parametrize("form", [np.array, sparse.csr_matrix, sparse.csc_matrix])
def test_anndata_in_every_form(load, cells, tmp_path, monkeypatch, form):
    monkeypatch.setattr(anndata_tables, "_BLOCK_CELLS", 50)
    x, cells.X = cells.X, form(cells.X)
    cells.write_h5ad(path := tmp_path / "cells.h5ad")
    for source in (path, cells):
        data = load(source, bag="donor", label="status")
        assert np.array_equal(data.bags.instances, x)
        assert data.bags.feature_names == ("CD4", "CD8", "CLASS", "depth-1")
        assert data.labels.tolist() == ["well", "ill"] * 3
        chosen = read_table(source, {"features": ["cd8"]}).packed[1]
        assert (chosen.dtype, chosen.tolist()) == (np.float32, x[:, [1]].tolist())


def test_a_layer_or_an_embedding_stands_for_x(load, cells, tmp_path):
    x, cells.X = cells.X, None
    cells.write_h5ad(path := tmp_path / "cells.h5ad")
    assert np.array_equal(load(path, layer="twice").bags.instances, 2 * x)
    data = load(path, embedding="X_pca")
    assert np.array_equal(data.bags.instances, x[:, :2] - 1)
    assert data.bags.feature_names == ("X_pca_1", "X_pca_2")
    for options in ({}, {"layer": "counts"}, {"layer": "twice", "embedding": "X_pca"}):
        with pytest.raises(ValueError, match=r"no matrix.*Layers: 'twice'. Embeddings: 'X_pca'"):
            mibook.load(path, **options)


def test_raw_counts_get_a_hint(cells):
    assert not read_table(cells, {}).findings
    cells.X = np.round(500 * cells.X)
    assert [finding.kind for finding in read_table(cells, {}).findings] == ["raw_values"]


TRUE = np.array([[1000.0, 0], [0, 2000], [500, 500]])
SEEN = TRUE @ [[1, 0.25], [0.125, 1]]


@pytest.fixture
def fcs(tmp_path):
    events = np.column_stack([[1, 2, 3], [7e4, 8e4, 9e4], SEEN])
    with (path := tmp_path / "a.fcs").open("wb") as file:
        flowio.create_fcs(
            file,
            events.ravel().tolist(),
            ["Time", "FSC-A", "FITC-A", "PE-A"],
            ["", "", "CD4", "CD8"],
            {"spillover": "2,FITC-A,PE-A,1,0.25,0.125,1"},
        )
    return path


def test_fcs_has_markers_as_features_and_time_as_metadata(fcs):
    table = read_table(fcs, {})
    assert [c.name for c in table.columns if not c.excluded] == ["FSC-A", "CD4", "CD8"]
    assert (table.packed[1].dtype, table.packed[1][:, 1:].tolist()) == (np.float32, SEEN.tolist())
    assert [finding.kind for finding in table.findings] == ["uncompensated", "raw_values"]


def test_compensation_comes_before_arcsinh_and_both_spare_scatter(fcs):
    table = read_table(fcs, {"compensate": True, "arcsinh": 150})
    expected = np.column_stack([[7e4, 8e4, 9e4], np.arcsinh(TRUE / 150)])
    assert_allclose(table.packed[1], expected, atol=1e-6)
    assert (table.options, table.findings) == ({"compensate": True, "arcsinh": 150}, [])


@pytest.mark.parametrize("kept", [0, 30, 200, -16, -3])
def test_a_damaged_fcs_file_is_refused(fcs, kept):
    fcs.write_bytes(fcs.read_bytes()[:kept])
    with pytest.raises(ValueError, match=r"a\.fcs (is not a readable FCS|declares 3 events)"):
        read_table(fcs, {})


def test_an_option_of_another_format_is_not_ignored(write):
    with pytest.raises(ValueError, match=r"arcsinh= applies only to \.fcs and \.h5ad"):
        mibook.load(write("u,v\n1,2\n"), arcsinh=5)


@pytest.mark.parametrize(
    ("name", "module", "extra"), [("a.fcs", "flowio", "fcs"), ("a.h5ad", "anndata.io", "anndata")]
)
def test_a_missing_library_is_named(write, monkeypatch, name, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ValueError, match=rf"pip install 'mibook\[{extra}\]'"):
        read_table(write("x", name), {})

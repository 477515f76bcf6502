"""Small files that stand for huge arrays."""

import tracemalloc
from types import SimpleNamespace

import h5py
import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy import io, sparse

import mibook

HUGE = sparse.csc_matrix(([1.0], ([0], [0])), shape=(10**6, 10**3))
ZEROS = np.zeros((20, 10**6), dtype=np.int8)


def save_mat(path, **variables):
    io.savemat(path, variables, do_compression=True)


SAVE = {
    "text.csv": lambda path: path.write_bytes(b"0,0,0,0\n" * 1_500_000),
    "vectors.parquet": lambda path: pd.DataFrame({"e": list(ZEROS[:8])}).to_parquet(path),
    "compressed.mat": lambda path: save_mat(path, other=ZEROS),
    "features.mat": lambda path: save_mat(path, features=HUGE, bag_ids=np.ones(10**6, np.int8)),
    "ids.mat": lambda path: save_mat(path, features=np.eye(2), bag_ids=HUGE),
    "cells.mat": lambda path: save_mat(path, data=np.array([[HUGE, 0], [HUGE, 1]], dtype=object)),
}


@pytest.mark.parametrize("name", SAVE)
def test_data_that_cannot_fit_is_refused_with_its_size(tmp_path, monkeypatch, name):
    SAVE[name](tmp_path / name)
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=10**8))
    with pytest.raises(ValueError, match=rf"{name} needs .* GB.*prototypes="):
        mibook.load(tmp_path / name)


def test_a_stray_cell_far_from_the_table_is_located(tmp_path):
    book = openpyxl.Workbook()
    book.active["Z1000000"] = "x"
    book.save(tmp_path / "far.xlsx")
    with pytest.raises(ValueError, match="row 1,000,000 and column 26"):
        mibook.load(tmp_path / "far.xlsx")


def test_coordinates_of_another_shape_are_not_read(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["features"] = np.eye(2)
        file.create_dataset("coords", (10**12, 2), "f8", chunks=(100, 2))
    assert mibook.load(tmp_path / "a.h5").instance_columns is None


def test_one_long_remark_does_not_widen_the_others():
    remarks = [f"seen on day {day}" for day in range(2000)] + ["x" * 50_000]
    rows = pd.DataFrame({"remark": remarks, "u": np.linspace(0, 1, 2001)})
    mibook.load(rows[:5])  # Imports are not counted.
    tracemalloc.start()
    data, peak = mibook.load(rows), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert data.instance_columns["remark"].tolist() == remarks
    assert peak < 10**7

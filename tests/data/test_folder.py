from types import SimpleNamespace

import h5py
import numpy as np
import pandas as pd
import pytest

import mibook
from mibook.data import list_columns, load_new

LABELS = (
    "case_id,slide_id,label\np,s10.svs,tumor\nq,s2.svs,normal\np,007.svs,normal\nr,s9.svs,tumor\n"
)


def save_h5(path, array):
    with h5py.File(path.with_suffix(".h5"), "w") as file:
        file["features"], file["coords"] = array, np.arange(2 * len(array)).reshape(-1, 2)


SAVE = {
    "npy": np.save,
    "h5": save_h5,
    "csv": lambda path, array: pd.DataFrame(array).to_csv(path.with_suffix(".csv")),
    "bare csv": lambda path, array: np.savetxt(path.with_suffix(".csv"), array, delimiter=","),
}


@pytest.fixture
def arrays(rng):
    return {name: rng.normal(size=(n, 3)) for name, n in [("007", 40), ("s2", 1), ("s10", 25)]}


@pytest.fixture
def folder(request, tmp_path, arrays, write):
    for name, array in arrays.items():
        SAVE[getattr(request, "param", "npy")](tmp_path / name, array)
    write(LABELS, "labels.csv")
    write(b"\0\5\26\7", "._s2.npy")
    return tmp_path


@pytest.mark.parametrize("folder", SAVE, indirect=True)
def test_a_folder_has_a_bag_per_file(load, folder, arrays):
    data = load(folder)
    assert data.bags.ids.tolist() == list(arrays)
    assert np.array_equal(data.bags.instances, np.vstack(list(arrays.values())))
    assert data.labels.tolist() == ["normal", "normal", "tumor"]
    assert data.groups.tolist() == ["p", "q", "p"]
    assert "no data: 's9.svs'" in " ".join(data.notes)
    assert list_columns(folder) == ["case_id", "slide_id", "label"]
    (folder / "labels.csv").unlink()
    new = load_new(folder, data.options)
    assert new.labels is None
    assert np.array_equal(new.bags.instances, data.bags.instances)


@pytest.mark.parametrize("folder", ["h5"], indirect=True)
def test_coordinates_ride_along(load, folder):
    assert load(folder).instance_columns.iloc[41].to_dict() == {"x": 0, "y": 1}
    assert load(folder / "s2.h5").bags.ids.tolist() == ["s2"]


@pytest.mark.parametrize(
    ("name", "array", "message"),
    [
        ("s2", np.ones((2, 4)), "s2.npy has 4 columns"),
        ("s2", np.ones((0, 3)), "s2.npy holds .* at least one instance"),
        ("s2", [[1, 2, 3], [1, np.nan, 3]], "s2.npy, row 2, column 'f2': a value is missing"),
        ("s2", np.array([[{}]]), "s2.npy is not a plain array"),
        ("s3", np.ones((2, 3)), "labels.csv.*bag 's3' has no label"),
    ],
)
def test_a_bad_file_is_named(folder, name, array, message):
    np.save(folder / name, array)
    with pytest.raises(ValueError, match=message):
        mibook.load(folder)


def test_a_folder_of_pickles_is_refused(write):
    with pytest.raises(ValueError, match=r"torch\.load"):
        mibook.load(write(b"", "s1.pt").parent)


def test_prototypes_are_the_means_and_sizes_of_clusters(load, tmp_path, rng):
    parts = [100 * i + rng.normal(size=(size, 2)) for i, size in enumerate((5, 30, 12))]
    np.save(tmp_path / "a", rng.permutation(np.vstack(parts)))
    np.save(tmp_path / "b", parts[0][:2])
    np.save(tmp_path / "c", np.ones((9, 2)))
    data = load(tmp_path, prototypes=3)
    order = np.argsort(data.bags[0][:, 0])
    np.testing.assert_allclose(data.bags[0][order], [part.mean(axis=0) for part in parts])
    assert data.bags.weights[0][order].tolist() == [5, 30, 12]
    assert np.array_equal(data.bags[1], parts[0][:2])
    assert (data.bags[2].tolist(), data.bags.weights[2].tolist()) == ([[1, 1]], [9])
    assert load_new(tmp_path, data.options).checksum == data.checksum


def test_a_folder_larger_than_memory_loads_as_prototypes(tmp_path, rng, monkeypatch):
    for number in range(20):
        np.save(tmp_path / str(number), rng.integers(9, size=(2000, 400), dtype=np.int8))
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=100_000))
    with pytest.raises(ValueError, match=r"needs 0.1 GB.*prototypes="):
        mibook.load(tmp_path)
    assert mibook.load(tmp_path, prototypes=1).bags.sizes.tolist() == [1] * 20


def test_columns_that_are_asked_for_need_their_table(load, folder):
    assert load(folder, bag="slide_id", label=None, group=0).groups.tolist() == ["p", "q", "p"]
    with pytest.raises(ValueError, match="no table of labels"):
        load(folder, labels=None, group="case_id")


def test_a_column_that_is_constant_in_each_file_is_named(load, write):
    for name, ill in [("a", 0), ("b", 1)]:
        path = write(f"u,ill,flat\n1.5,{ill},0\n2.5,{ill},0\n", f"{name}.csv")
    assert "drop= them: 'ill' (constant within each bag" in load(path.parent).notes[-1]

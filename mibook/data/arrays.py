"""A bag in a .npy or .h5 file: its features, and what else the file holds for each instance."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..text import quoted
from .feature_columns import fault, first_fault
from .table import refusal

ARRAYS = (".npy", ".h5", ".hdf5")
_FEATURES = ("features", "feats", "embeddings", "patch_embeddings", "patch_features")
COORDINATES = ("coords", "coordinates")
_MOST_COLUMNS = 4
"""A wider table beside the features is another embedding, not metadata."""


@dataclass
class Header:
    """What is known of a file without reading its features."""

    size: int
    width: int
    dtype: np.dtype[Any]
    others: dict[str, NDArray[Any]]
    """Its other columns, with a value per instance."""


def read_header(file: Path) -> Header:
    with _open(file) as (features, content):
        size = int(np.prod(features.shape[:-1])) if features.size else 0
        others: dict[str, NDArray[Any]] = {}
        for name, stored in content.items():
            shape = getattr(stored, "shape", None) or (None,)
            fits = shape[0] == size and shape[1:] in [(), *((n + 1,) for n in range(_MOST_COLUMNS))]
            if size and fits and name not in _FEATURES and stored.dtype.kind in "biufSO":
                others |= _columns(name, stored)
        return Header(size, features.shape[-1], features.dtype, others)


def _columns(name: str, stored: Any) -> dict[str, NDArray[Any]]:
    values = (stored.asstr() if stored.dtype.kind in "SO" else stored)[()].reshape(len(stored), -1)
    values = values.astype(values.dtype.newbyteorder("="))
    if name in COORDINATES and values.shape[1] in (2, 3):
        return dict(zip("xyz", values.T, strict=False))
    if values.shape[1] == 1:
        return {name: values[:, 0]}
    return {f"{name}_{number}": column for number, column in enumerate(values.T, 1)}


def read_columns(file: Path, columns: list[int] | None, missing: str | None) -> NDArray[Any]:
    """Some columns of the features, or all. Unless `missing` is None, the values are checked."""
    with _open(file) as (stored, _):
        array = np.array(stored).reshape(-1, stored.shape[-1])
    array = array if columns is None else array[:, columns]
    if missing and (place := first_fault(array, missing)):
        row, column = place
        name = f"f{(columns[column] if columns else column) + 1}"
        fields = {"file": file, "row": row + 1, "name": name, "problem": fault(array[row, column])}
        raise refusal("cell", "{file}, row {row}, column {name!r}: {problem}", **fields)
    return array


@contextmanager
def _open(file: Path) -> Iterator[tuple[Any, Any]]:
    """A file's features and all its content, of which nothing is read yet."""
    try:
        if file.suffix.lower() == ".npy":
            yield _checked(file, _map(file)), {}
            return
        import h5py

        with h5py.File(file, "r") as content:
            keys = [key for key in _FEATURES if isinstance(content.get(key), h5py.Dataset)]
            if not keys:
                raise ValueError(
                    f"{file} holds {quoted(content)} and no 'features'. Extract the features of "
                    "the patches first, and save them under that name."
                )
            yield _checked(file, content[keys[0]]), content
    except OSError as error:
        raise ValueError(f"Cannot read {file}: {error}.") from None


def _map(file: Path) -> Any:
    try:
        return np.lib.format.open_memmap(file, mode="r")
    except (ValueError, EOFError) as error:
        raise ValueError(
            f"{file} is not a plain array ({error}). If it holds pickled objects that you trust, "
            "convert it with: numpy.save(NEW, numpy.load(OLD, allow_pickle=True).astype(float))"
        ) from None


def _checked(file: Path, array: Any) -> Any:
    shape = list(array.shape or ())
    is_table = len(shape) in (1, 2) or (len(shape) == 3 and shape[0] == 1)
    if array.dtype.kind not in "biuf" or not is_table:
        raise ValueError(
            f"{file} holds {array.dtype} values of shape {array.shape}. A bag is a table of "
            "numbers, instances × features."
        )
    return array

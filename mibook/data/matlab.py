"""The three ways in which the field keeps bags in MATLAB files."""

import zlib
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import io, sparse

from .columns import Column
from .errors import listing
from .table import Table, check_memory, numbered

_WAY_OUT = (
    "In MATLAB, put one row per instance in `features`, its bag in `bag_ids` and its label in "
    "`labels`, then run: save('bags.mat', 'features', 'bag_ids', 'labels', '-v7')"
)


def read_matlab(path: Path) -> Table:
    """Andrews' variables, a PRTools object, or a cell array of (bag, label) rows."""
    try:
        content = io.loadmat(path)
    except NotImplementedError:
        raise ValueError(
            f"{path} is a MATLAB v7.3 file. Load it in MATLAB and save it again with: "
            "save('bags.mat', '-v7')"
        ) from None
    except (ValueError, TypeError, IndexError, OSError, zlib.error, io.matlab.MatReadError) as e:
        raise ValueError(f"{path} is not a readable MATLAB file ({e}). {_WAY_OUT}") from None
    variables = {name: value for name, value in content.items() if not name.startswith("__")}
    if {"features", "bag_ids"} <= set(variables):
        labels = _vector(variables["labels"]) if "labels" in variables else None
        return _table(path, variables["features"], _vector(variables["bag_ids"]), labels)
    found: dict[str, Any] = {}
    for name, value in variables.items():
        if isinstance(value, io.matlab.MatlabOpaque):
            raise ValueError(f"{path} holds an object that only MATLAB can decode. {_WAY_OUT}")
        if {"data", "nlab", "lablist", "ident"} <= set(value.dtype.names or ()):
            found[name] = _prtools
        elif value.dtype == object and value.shape[1:] == (2,):
            found[name] = _cells
    if len(found) != 1:
        raise ValueError(f"{path} holds {listing(variables)}, not one set of bags. {_WAY_OUT}")
    name, reader = found.popitem()
    return reader(path, variables[name])


def _vector(value: Any) -> NDArray[Any]:
    flat = np.ravel(value.toarray() if sparse.issparse(value) else value)
    return np.array([np.ravel(cell)[0] for cell in flat]) if flat.dtype == object else flat


def _prtools(path: Path, value: Any) -> Table:
    record = value.flat[0]
    ident, names, codes = record["ident"], record["lablist"], _vector(record["nlab"]).astype(int)
    if "milbag" not in (ident.dtype.names or ()):
        raise ValueError(f"{path} is a PRTools data set without ident.milbag. {_WAY_OUT}")
    names = _vector(names.flat[0] if names.dtype == object else names)
    labels = np.array([None, *names.tolist()], dtype=object)[codes] if codes.any() else None
    return _table(path, record["data"], _vector(ident.flat[0]["milbag"]), labels)


def _cells(path: Path, cells: Any) -> Table:
    for number, (bag, label) in enumerate(cells, 1):
        if not bag.size or bag.shape[1:] != cells[0, 0].shape[1:] or label.size != 1:
            raise ValueError(
                f"{path}, row {number} must hold a bag with the features of the first, and a label."
            )
    sizes = [bag.shape[0] for bag in cells[:, 0]]
    instances = np.vstack([b.toarray() if sparse.issparse(b) else b for b in cells[:, 0]])
    ids = np.repeat(np.arange(len(cells)) + 1, sizes)
    labels = np.repeat(_vector(cells[:, 1]), sizes)
    table = _table(path, instances, ids, labels)
    if instances.shape[1] > 1 and np.isin(instances[:, -1], [-1, 0, 1, *set(labels)]).all():
        table.roles["instance_label"] = table.names[-1]
    return table


def _table(path: Path, features: Any, ids: NDArray[Any], labels: NDArray[Any] | None) -> Table:
    if features.ndim != 2 or {len(ids), len(ids if labels is None else labels)} != {
        features.shape[0]
    }:
        raise ValueError(f"{path} needs a bag and a label for each row of features. {_WAY_OUT}")
    check_memory(path, 24 * features.shape[0] * features.shape[1])
    dense = features.toarray() if sparse.issparse(features) else features
    names = numbered(dense.shape[1])
    columns = [Column.of("bag", ids), *([] if labels is None else [Column.of("label", labels)])]
    columns += map(Column.of, names, dense.T)
    roles = {"bag": "bag", "label": None if labels is None else "label", "features": names}
    return Table(str(path), columns, range(1, len(ids) + 1), roles)

"""AnnData, in memory or in an .h5ad file: `obs`, and one matrix of features."""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from ...findings import Option
from ...runtime.memory import check_memory
from ...text import quoted
from ..columns import Column, tidy, words
from ..options import OPTIONS
from ..table import Table, refusal, spread
from .content import import_extra
from .cytometry import check_cofactor
from .layout import HEAD_ROWS

_BLOCK_CELLS = 1 << 23
_RAW_COUNT = 50  # Normalised expression stays below this.


class _Parts(NamedTuple):
    """The parts of an AnnData. Those of a file are HDF5 nodes, of which nothing is read yet."""

    obs: pd.DataFrame
    variables: Any
    x: Any
    layers: Mapping[str, Any]
    obsm: Mapping[str, Any]


def from_anndata(data: Any, given: Mapping[str, Any], glance: bool) -> Table:
    parts = _Parts(data.obs, data.var_names, data.X, data.layers, data.obsm)
    return _table("The AnnData", parts, given, glance)


def read_h5ad(path: Path, given: Mapping[str, Any], glance: bool) -> Table:
    io = import_extra("anndata.io", "anndata", path)
    import h5py

    with h5py.File(path, "r") as file, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="anndata")  # Of files from older versions.
        if not all(isinstance(file.get(name), h5py.Group) for name in ("obs", "var")):
            raise ValueError(
                f"{path} holds {quoted(file)}, and no tables 'obs' and 'var'. If it comes from an "
                "AnnData before 0.7, open it with anndata and write it again."
            )
        variables = io.read_elem(file["var"][file["var"].attrs["_index"]])
        groups = file.get("layers", {}), file.get("obsm", {})
        parts = _Parts(io.read_elem(file["obs"]), variables, file.get("X"), *groups)
        return _table(str(path), parts, given, glance)


def _table(source: str, parts: _Parts, given: Mapping[str, Any], glance: bool) -> Table:
    obs = parts.obs.head(HEAD_ROWS) if glance else parts.obs
    columns = [Column.of(str(name), values) for name, values in obs.items()]
    if obs.index.name is not None and obs.index.name not in obs:
        columns.append(Column.of(str(obs.index.name), obs.index))
    if "spatial" in parts.obsm and not {"x", "y"} & {words(column.name) for column in columns}:
        places = np.asarray(_opened(parts.obsm["spatial"]))[: len(obs)]
        columns += map(Column.of, "xy", places.T)
    stored, names = _choose(source, parts, given)
    names = _unique(names, [tidy(column.name) for column in columns])
    wanted = _wanted(names, given)
    matrix = _dense(source, stored, len(obs), wanted, list(parts.obsm))
    if cofactor := check_cofactor(given):
        matrix = np.arcsinh(matrix / cofactor)
    packed = spread([names[place] for place in wanted], matrix)
    table = Table(
        source,
        columns + packed[0],
        obs.index,
        roles={"features": [column.name for column in packed[0]]},
        options={key: given[key] for key in ("layer", "embedding", "arcsinh") if key in given},
        packed=packed,
    )
    head = matrix[:1000]
    if not table.options and head.max(initial=0) > _RAW_COUNT and np.all(head == abs(head.round())):
        table.note(
            "raw_values",
            "X looks like raw counts. Normalise them, or give {layer} or {embedding}. {held}",
            layer=Option("layer"),
            embedding=Option("embedding"),
            held=_held(parts),
        )
    return table


def _held(parts: _Parts) -> str:
    layers = quoted(name for name in parts.layers if name is not None)
    return f"Layers: {layers or 'none'}. Embeddings: {quoted(parts.obsm) or 'none'}."


def _choose(source: str, parts: _Parts, given: Mapping[str, Any]) -> tuple[Any, list[str]]:
    """The matrix that the options ask for, and the names of its columns."""
    layer, embedding = given.get("layer"), given.get("embedding")
    if embedding is not None:
        stored = parts.obsm.get(str(embedding)) if layer is None else None
    else:
        stored = parts.x if layer is None else parts.layers.get(str(layer))
    if stored is None:
        asked = [repr(name) for name in (layer, embedding) if name is not None] or ["X"]
        raise refusal(
            "matrix",
            "{source} has no matrix {asked}. Give either {layer} or {embedding}. {held}",
            source=source,
            asked=" that is also ".join(asked),
            layer=Option("layer"),
            embedding=Option("embedding"),
            held=_held(parts),
        )
    stored = _opened(stored)
    if isinstance(stored, pd.DataFrame):
        stored, names = stored.to_numpy(), list(stored)
    elif embedding is None:
        names = list(parts.variables)
    else:
        names = [f"{embedding}_{number + 1}" for number in range(stored.shape[-1])]
    if stored.shape != (len(parts.obs), len(names)) or stored.dtype.kind not in "biuf":
        raise ValueError(f"{source}: the matrix must hold a row of numbers for each row of obs.")
    return stored, list(map(tidy, names))


def _opened(stored: Any) -> Any:
    """Something to slice, for a sparse matrix or a DataFrame that is still in its file."""
    kind = stored.attrs.get("encoding-type") if hasattr(stored, "visititems") else None
    if kind is None:
        return stored
    from anndata import io

    return io.read_elem(stored) if kind == "dataframe" else io.sparse_dataset(stored)


def _unique(names: list[str], taken: list[str]) -> list[str]:
    """Gene symbols can repeat. As in AnnData, a second GENE becomes GENE-1."""
    used, unique = set(taken), []
    for name in names:
        count, candidate = 0, name
        while candidate in used:
            count += 1
            candidate = f"{name}-{count}"
        used.add(candidate)
        unique.append(candidate)
    return unique


def _wanted(names: list[str], given: Mapping[str, Any]) -> list[int]:
    """The variables to read: if features are given by name, only those that some option names."""
    keys = [
        words(key)
        for option, about in OPTIONS.items()
        if about.takes in ("column", "columns") and given.get(option) is not None
        for key in np.ravel(np.array(given[option], dtype=object))
    ]
    named = {key.replace(" ", "") for key in keys}
    found = [place for place, name in enumerate(names) if words(name).replace(" ", "") in named]
    is_chosen = given.get("features") is not None and not any(map(str.isdecimal, keys))
    return found if is_chosen else list(range(len(names)))


def _dense(
    source: str, stored: Any, n_rows: int, wanted: list[int], obsm: list[str]
) -> NDArray[Any]:
    """The wanted columns, read in blocks so that the others are never held."""
    dtype = stored.dtype if stored.dtype.kind == "f" else np.dtype(float)
    way_out = "Choose features, such as the highly variable genes"
    way_out += f", or one of the embeddings {quoted(obsm)}." if obsm else "."
    check_memory(2 * dtype.itemsize * n_rows * len(wanted), f"Reading {source}", way_out)
    matrix = np.empty((n_rows, len(wanted)), dtype)
    if getattr(stored, "format", None) == "csc":  # Stored column by column.
        step = max(1, _BLOCK_CELLS // max(1, stored.shape[0]))
        for start in range(0, len(wanted), step):
            block = stored[:, wanted[start : start + step]]
            matrix[:, start : start + step] = block[:n_rows].toarray()
        return matrix
    step = max(1, _BLOCK_CELLS // max(1, stored.shape[1]))
    for start in range(0, n_rows, step):
        block = stored[start : min(n_rows, start + step)]
        block = block if len(wanted) == stored.shape[1] else block[:, wanted]
        matrix[start : start + step] = block.toarray() if sparse.issparse(block) else block
    return matrix

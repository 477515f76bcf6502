"""Columns that have types, from a DataFrame or from Arrow. A cell may hold a vector or a bag."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ..column_names import is_role_name
from ..columns import Column
from ..table import Table, check_room, spread


def from_frame(frame: pd.DataFrame, source: str = "The DataFrame") -> Table:
    """A DataFrame as a table. Named levels of its index count as columns, after the others."""
    check_room(source, 2 * frame.memory_usage(index=False).sum())
    levels = [name for name in frame.index.names if name is not None and name not in frame]
    named = [*frame.items(), *((name, frame.index.get_level_values(name)) for name in levels)]
    rows = frame.index if frame.index.is_unique and not levels else range(len(frame))
    table = from_columns(source, [(str(name), values) for name, values in named], rows)
    table.has_header |= list(frame) != list(range(frame.shape[1]))
    return table


def from_columns(source: str, named: Sequence[tuple[str, Any]], rows: Any) -> Table:
    """A table from Series or Arrow arrays. It `has_header` only if a cell holds a whole bag."""
    nested = {
        place: lists
        for place, (name, values) in enumerate(named)
        if len(rows) and (lists := _Lists.of(f"{source}, column {name!r}", values, rows))
    }
    sizes = _bag_sizes(list(nested.values()))
    owners = None if sizes is None else np.repeat(np.arange(len(rows)), sizes)
    columns, outer, packed = [], [], None
    inner: list[Column] = []
    for place, (name, values) in enumerate(named):
        if not (lists := nested.get(place)):
            outer.append(column := Column.of(name, values))
            columns.append(column if owners is None else column.take(owners))
            continue
        is_inner = sizes is not None and np.array_equal(lists.sizes, sizes)
        matrix = lists.instances() if is_inner else lists.vectors(owners)
        names = [f"{name}_{number + 1}" for number in range(matrix.shape[1])]
        found = spread([name] if is_inner and lists.entries.ndim == 1 else names, matrix)
        packed = found if packed is None or len(names) > len(packed[0]) else packed
        columns += found[0]
        inner += found[0] if is_inner else []
    if owners is None:
        return Table(source, columns, rows, has_header=False, packed=packed)
    ids = [c for c in outer if (c.is_text or is_role_name(c.name)) and len(c.names[1]) == len(rows)]
    ids.sort(key=lambda column: not is_role_name(column.name))
    if not ids:
        name = "bag" if "bag" not in dict(named) else "bag row"
        columns.append(Column.of(name, owners))
    table = Table(source, columns, np.asarray(rows)[owners], packed=packed)
    table.roles = {"bag": (ids or columns[-1:])[0].name, "features": [c.name for c in inner]}
    table.note("nested", "Each row holds one {bag}, with all its {instances}.")
    return table


class _Lists:
    """A column whose cells are arrays of numbers: their lengths, and their entries end to end."""

    def __init__(self, place: str, rows: Any, sizes: NDArray[Any], entries: NDArray[Any]) -> None:
        self.place, self.rows, self.sizes, self.entries = place, rows, sizes, entries
        if not sizes.all():
            raise ValueError(f"{place}, row {rows[int(sizes.argmin())]}: the cell is empty.")

    @classmethod
    def of(cls, place: str, values: Any, rows: Any) -> "_Lists | None":
        """None for a column of anything else, such as single values or lists of words."""
        is_arrow = isinstance(values, pa.Array | pa.ChunkedArray)
        found = _from_arrow(place, values) if is_arrow else _from_objects(place, values)
        return found and cls(place, rows, *found)

    def instances(self) -> NDArray[Any]:
        return self.entries.reshape(len(self.entries), -1)

    def vectors(self, owners: NDArray[Any] | None) -> NDArray[Any]:
        if (differs := self.sizes != self.sizes[0]).any() or self.entries.ndim > 1:
            raise ValueError(
                f"{self.place}, row {self.rows[int(differs.argmax())]}: each cell must hold the "
                "same count of numbers, or one entry for each instance."
            )
        matrix = self.entries.reshape(len(self.sizes), -1)
        check_room(self.place, 0 if owners is None else 8 * len(owners) * matrix.shape[1])
        return matrix if owners is None else matrix[owners]


def _bag_sizes(nested: list[_Lists]) -> NDArray[Any] | None:
    """The sizes, if each row is a bag: it has a matrix, or lists as `groupby.agg(list)` makes."""
    if matrices := [each for each in nested if each.entries.ndim == 2]:
        return max(matrices, key=lambda each: each.entries.shape[1]).sizes
    ragged = [each.sizes for each in nested if np.ptp(each.sizes)]
    return ragged[0] if len(ragged) > 1 else None


def _uneven(place: str) -> ValueError:
    return ValueError(
        f"{place}: each cell must hold a vector of numbers, or a matrix of instances × features "
        "with the same count of features."
    )


def _from_arrow(place: str, values: Any) -> tuple[NDArray[Any], NDArray[Any]] | None:
    lengths = []
    while _is_list(values.type):
        lengths.append(pc.list_value_length(values).fill_null(0).to_numpy())
        values = pc.list_flatten(values)
    if not lengths or not Column("", values).is_native:
        return None
    entries = values.to_numpy(zero_copy_only=False)
    if len(lengths) > 2 or any(len(np.unique(each)) != 1 for each in lengths[1:]):
        raise _uneven(place)
    return lengths[0], entries.reshape(len(lengths[1]), -1) if lengths[1:] else entries


def _is_list(kind: pa.DataType) -> bool:
    return isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def _from_objects(place: str, values: Any) -> tuple[NDArray[Any], NDArray[Any]] | None:
    if isinstance(values.dtype, pd.ArrowDtype):
        return _from_arrow(place, pa.array(values))
    cells = values.dropna() if values.dtype == object else ()
    first = next((c for c in cells if not isinstance(c, list | np.ndarray) or len(c)), None)
    if not isinstance(first, list | np.ndarray) or any(isinstance(x, str) for x in first):
        return None
    check_room(place, 16 * len(values) * np.size(np.array(first, dtype=object)))
    try:
        # Read from Parquet, a matrix is an array of arrays.
        arrays = [np.asarray(list(c) if getattr(c, "dtype", 0) == "O" else c) for c in values]
        sizes = np.array([len(array) if array.ndim else 0 for array in arrays])
        entries = np.concatenate([array for array in arrays if array.ndim and len(array)])
        entries = entries if entries.dtype.kind == "f" else entries.astype(float)
    except (TypeError, ValueError):
        raise _uneven(place) from None
    if entries.ndim > 2:
        raise _uneven(place)
    return sizes, entries

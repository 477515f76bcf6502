"""The instances of bags, and which of them belong to which bag."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import storage

FloatArray: TypeAlias = NDArray[np.float64]
IntArray: TypeAlias = NDArray[np.int64]
BoolArray: TypeAlias = NDArray[np.bool_]


class Layout:
    """What `Bags` can tell from its store alone."""

    store: storage.Store

    @property
    def instances(self) -> NDArray[Any]:
        """Every instance, bag after bag, as one read-only table. Large bags are better iterated."""
        return self.store.table

    @property
    def offsets(self) -> IntArray:
        """Bag i is `instances[offsets[i]:offsets[i + 1]]`."""
        return self.store.offsets

    @property
    def sizes(self) -> IntArray:
        return self.store.sizes

    @property
    def n_instances(self) -> int:
        return int(self.offsets[-1])

    @property
    def n_features(self) -> int:
        return self.store.n_features

    @property
    def dtype(self) -> np.dtype[Any]:
        """float16, float32 or float64."""
        return self.store.dtype

    @property
    def nbytes(self) -> int:
        """The size of `instances`."""
        return self.dtype.itemsize * self.n_instances * self.n_features

    @property
    def in_memory(self) -> bool:
        """False if the bags are read on demand."""
        return self.store.in_memory

    @property
    def is_large(self) -> bool:
        """Whether to work bag by bag, and not on `instances`."""
        return self.store.is_large

    @property
    def largest(self) -> float:
        """No feature value is larger in size. It may be NaN where `has_missing`."""
        return self.store.largest

    @property
    def shape(self) -> tuple[int]:
        """`(n_bags,)`, which makes scikit-learn index the bags and keep their type."""
        return (len(self),)

    @property
    def owners(self) -> IntArray:
        """For each instance, the position of its bag."""
        return np.repeat(np.arange(len(self)), self.sizes)

    def split(self, values: NDArray[Any]) -> list[NDArray[Any]]:
        """Cut an array with one row per instance into one array per bag."""
        return [values[start:stop] for start, stop in pairwise(self.offsets.tolist())]

    def rows_of(self, positions: IntArray) -> IntArray:
        """The rows of `instances` that belong to the bags at `positions`."""
        return storage.runs_of_rows(self.offsets[positions], self.sizes[positions])

    def __len__(self) -> int:
        return len(self.sizes)

    def __iter__(self) -> Iterator[NDArray[Any]]:
        return map(self.store.read, range(len(self)))

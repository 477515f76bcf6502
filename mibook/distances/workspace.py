"""What a pass over two blocks reads and writes, and how much memory each part needs."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..bags import FloatArray, IntArray
from .lanes import WIDE

SIDE = 96
"""Of a tile, which so holds whole register tiles on every target."""
CACHE_LINE = 64
LONGEST_VECTOR = 2 * WIDE
"""The lanes of 32-bit numbers. Kernels load whole vectors, so lengths are multiples of this."""


class Side(NamedTuple):
    """A block of whole bags. Tables are flattened, and positions count from the block's start."""

    points: FloatArray
    offsets: IntArray
    owners: IntArray
    weights: FloatArray
    """Each instance's factor, in a sum or in the search for the least product."""
    totals: FloatArray
    """For each instance: the sum of its features for Tanimoto, or of their squares for products."""

    @property
    def n_instances(self) -> int:
        return len(self.owners)

    @property
    def n_bags(self) -> int:
        return len(self.offsets) - 1


class Lines(NamedTuple):
    """Results with a line per bag, `stride` long. An empty array is not wanted."""

    values: FloatArray
    partners: FloatArray
    stride: int


class Plan(NamedTuple):
    n_features: int
    gaps: bool
    """Sum |a − b|, and not (a − b)²."""
    tanimoto: bool
    products: bool
    """Sum a × b, and expand that to the squared distance."""
    form: int
    factor: float
    early: bool
    """Finish each tile before it is swept, rather than the results."""
    summing: bool
    same: bool
    """The rows are the columns."""
    skip_own: bool


class Scratch(NamedTuple):
    panels: FloatArray
    """The columns' instances, rearranged for `registers`."""
    strip: FloatArray
    flipped: FloatArray


def _whole_vectors(count: int) -> int:
    return -(-count // LONGEST_VECTOR) * LONGEST_VECTOR


def allocate(**wanted: tuple[int, type]) -> dict[str, NDArray[Any]]:
    """Arrays by name, length and type. They are cut from one allocation, at cache lines."""
    places, end = {}, 0
    for name, (length, kind) in wanted.items():
        size = _whole_vectors(length) * np.dtype(kind).itemsize
        places[name] = end, size, kind
        end += size + CACHE_LINE  # The gap keeps equal arrays from competing for a cache set.
    memory = np.empty(end, np.uint8)
    memory = memory[-memory.ctypes.data % CACHE_LINE :]
    return {name: memory[at : at + size].view(kind) for name, (at, size, kind) in places.items()}


def make_scratch(n_features: int) -> Scratch:
    strip = SIDE * WIDE, np.float64
    panels = SIDE * n_features, np.float64
    scratch = Scratch(**allocate(panels=panels, strip=strip, flipped=strip))
    for array in scratch:
        array.fill(0)  # Subnormal numbers left in unused lanes would be slow.
    return scratch


def make_lines(plan: Plan, n_instances: int, n_bags: int, *, with_partners: bool) -> Lines:
    """A line for each bag with an entry for each instance, before any pair is seen."""
    # An odd number of cache lines per line keeps the lines from competing for one cache set.
    stride = _whole_vectors(n_instances) + CACHE_LINE // 8
    size = n_bags * stride
    arrays = allocate(values=(size, np.float64), partners=(size * with_partners, np.float64))
    lines = Lines(**arrays, stride=stride)
    lines.values.fill(0 if plan.summing else np.inf)
    lines.partners.fill(0)
    return lines


NO_LINES = Lines(np.empty(0), np.empty(0), 0)
"""Stands for a direction that is not wanted."""

"""From a table of instances by bags to one number for each pair of bags."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from ..bags import FloatArray, IntArray
from ..runtime.jit import compiled
from .blocks import Table

Combine: TypeAlias = Callable[[FloatArray, FloatArray, IntArray, IntArray], FloatArray]
"""From the distances there and back, and the sizes of both bags, to a symmetric distance."""
MEAN, LARGEST = 0, -1


def _result(table: Table) -> FloatArray:
    return np.zeros((len(table.offsets) - 1, table.values.shape[1]))


def of_nearest(table: Table, k: int) -> FloatArray:
    """The `MEAN` or the `LARGEST` of each bag's values, or the mean of its k smallest."""
    if k == MEAN:
        return mean(table)
    return largest(table) if k == LARGEST else _of_smallest(table, k)


def mean(table: Table) -> FloatArray:
    """The weighted mean over each bag's instances."""
    return _mean(table.values, table.offsets, table.weights, _result(table))


def largest(table: Table) -> FloatArray:
    return _largest(table.values, table.offsets, _result(table))


def _of_smallest(table: Table, k: int) -> FloatArray:
    """The mean of each bag's k smallest values, or of all where it has fewer."""
    sizes = np.diff(table.offsets)
    k = min(k, int(sizes.max()))
    ranked = np.empty((k + 1 if (sizes > k).any() else 1, table.values.shape[1]))
    return _mean_of_smallest(table.values, table.offsets, k, ranked, _result(table))


def paired_mean(table: Table, *, pulled: bool) -> FloatArray:
    """The mean under each instance's weight times its partner's. Pulled values include that one."""
    return _paired_mean(*table, pulled, np.empty(table.values.shape[1]), _result(table))


@compiled
def _mean(values: FloatArray, offsets: IntArray, weights: FloatArray, out: Any) -> FloatArray:
    for bag in range(len(out)):
        mass = 0.0
        for i in range(offsets[bag], offsets[bag + 1]):
            weight = weights[i]
            mass += weight
            for j in range(out.shape[1]):
                out[bag, j] += weight * values[i, j]
        for j in range(out.shape[1]):
            out[bag, j] /= mass
    return out


@compiled
def _largest(values: FloatArray, offsets: IntArray, out: Any) -> FloatArray:
    for bag in range(len(out)):
        for i in range(offsets[bag], offsets[bag + 1]):
            for j in range(out.shape[1]):
                out[bag, j] = values[i, j] if values[i, j] > out[bag, j] else out[bag, j]
    return out


@compiled
def _mean_of_smallest(
    values: FloatArray, offsets: IntArray, k: int, ranked: FloatArray, out: Any
) -> FloatArray:
    n_columns = out.shape[1]
    for bag in range(len(out)):
        first, size = offsets[bag], offsets[bag + 1] - offsets[bag]
        # Each row sinks through the sorted rows so far, in all columns at once.
        for i in range(size if size > k else 0):
            last = min(i, k)
            for j in range(n_columns):
                ranked[last, j] = values[first + i, j]
            for rank in range(last):
                for j in range(n_columns):
                    held, new = ranked[rank, j], ranked[last, j]
                    ranked[rank, j] = new if new < held else held
                    ranked[last, j] = held if new < held else new
        kept, start = (ranked, 0) if size > k else (values, first)
        for i in range(start, start + min(size, k)):
            for j in range(n_columns):
                out[bag, j] += kept[i, j]
        for j in range(n_columns):
            out[bag, j] /= min(size, k)
    return out


@compiled
def _paired_mean(
    values: FloatArray,
    partners: FloatArray,
    offsets: IntArray,
    weights: FloatArray,
    other_offsets: IntArray,
    other_weights: FloatArray,
    pulled: bool,
    mass: FloatArray,
    out: Any,
) -> FloatArray:
    for bag in range(len(out)):
        for j in range(len(mass)):
            mass[j] = 0
        for i in range(offsets[bag], offsets[bag + 1]):
            for j in range(len(mass)):
                both = weights[i] * other_weights[np.uint64(other_offsets[j] + int(partners[i, j]))]
                mass[j] += both
                out[bag, j] += values[i, j] * (weights[i] if pulled else both)
        for j in range(len(mass)):
            out[bag, j] /= mass[j]
    return out

"""The cheapest one-to-one assignment, for every pair of bags of two blocks.

Rows are added one by one, each along the shortest augmenting path, as in SciPy's solver. Here a
step looks at whole vectors of columns, and small problems cost no call from Python.

Crouse (2016), IEEE Transactions on Aerospace and Electronic Systems 52, 1679–1696.
"""

from typing import Any, NamedTuple

import numpy as np

from ..bags import FloatArray, IntArray
from ..runtime.jit import in_place, inner
from ..runtime.parallel import check_stopped, stop_flag
from . import lanes as v
from .lanes import WIDE
from .workspace import allocate

FREE = -1


class _Scratch(NamedTuple):
    costs: FloatArray
    """Of one problem, with no more rows than columns. Infinite costs fill up its vectors."""
    gains: FloatArray
    """With `prices`, the dual solution: cost + price − gain is never negative."""
    prices: FloatArray
    tolls: FloatArray
    """The prices, but infinite for the columns that the search has reached."""
    lengths: FloatArray
    """Of the shortest known path to each column that it has not reached."""
    holders: IntArray
    """Each column's row, or `FREE`."""
    reached: IntArray
    """The columns, in the order of the search's steps."""
    distances: FloatArray
    """The length of the path to each of those."""


def least_means(costs: FloatArray, ours: IntArray, theirs: IntArray, *, same: bool) -> FloatArray:
    """The least mean cost in each rectangle of `costs`, which the offsets of bags mark off.

    With `same`, only those above the diagonal are solved, and the rest are 0.
    """
    fewer, more = sorted(int(np.diff(offsets).max()) + WIDE for offsets in (ours, theirs))
    arrays = allocate(
        costs=(fewer * more, float),
        **dict.fromkeys(("gains", "prices", "tolls", "lengths", "distances"), (more, float)),
        **dict.fromkeys(("holders", "reached"), (more, np.int64)),
    )
    out = np.zeros((len(ours) - 1, len(theirs) - 1))
    _solve_all(costs, ours, theirs, same, _Scratch(**arrays), out, stop_flag())
    check_stopped()
    return out


@in_place
def _solve_all(
    costs: FloatArray,
    ours: IntArray,
    theirs: IntArray,
    same: bool,
    work: _Scratch,
    out: FloatArray,
    stop: Any,
) -> None:
    for a in range(out.shape[0]):
        for b in range(a + 1 if same else 0, out.shape[1]):
            height, width = ours[a + 1] - ours[a], theirs[b + 1] - theirs[b]
            n, m = min(height, width), max(height, width)
            stride = (m + WIDE - 1) // WIDE * WIDE
            for i in range(n):
                v.store(work.costs, (i + 1) * stride - WIDE, v.full(np.inf))
            down, along = (stride, 1) if height <= width else (1, stride)
            for i in range(height):
                for j in range(width):
                    cost = costs[np.uint64(ours[a] + i), np.uint64(theirs[b] + j)]
                    work.costs[np.uint64(i * down + j * along)] = cost
            for j in range(stride):
                work.prices[j], work.holders[j] = 0, FREE
            for row in range(n):
                if stop[0]:
                    return
                _augment(row, _search(row, stride, work), stride, work)
            for j in range(m):
                if work.holders[j] != FREE:
                    out[a, b] += work.costs[work.holders[j] * stride + j]
            out[a, b] /= n


@inner
def _search(row: int, stride: int, work: _Scratch) -> int:
    """Dijkstra's search from a new row to a free column. The result is its last step."""
    for j in range(0, stride, WIDE):
        v.store(work.tolls, j, v.load(work.prices, j))
        v.store(work.lengths, j, v.full(np.inf))
    work.gains[row], distance, step = 0, 0.0, 0
    while True:
        so_far, least = distance - work.gains[row], v.full(np.inf)
        for j in range(0, stride, WIDE):
            longer = v.add(
                v.add(v.load(work.costs, row * stride + j), so_far), v.load(work.tolls, j)
            )
            lengths = v.smaller(longer, v.load(work.lengths, j))
            v.store(work.lengths, j, lengths)
            least = v.smaller(lengths, least)
        distance = v.least(least)
        column = _nearest_column(distance, stride, work)
        work.reached[step], work.distances[step] = column, distance
        row = work.holders[column]
        if row == FREE:
            return step
        work.tolls[column] = work.lengths[column] = np.inf
        step += 1


@inner
def _nearest_column(distance: float, stride: int, work: _Scratch) -> int:
    """A column at this least distance; a free one if there is any, as that ends the search."""
    column = 0
    for j in range(0, stride, WIDE):
        nearest = ~v.bits(v.less(distance, v.load(work.lengths, j))) & ((1 << WIDE) - 1)
        while nearest:
            column = j + v.lowest_bit(nearest)
            if work.holders[column] == FREE:
                return column
            nearest &= nearest - 1
    return column


@inner
def _augment(new_row: int, last: int, stride: int, work: _Scratch) -> None:
    """Pass each column on the search's path to the row before it, and correct the duals."""
    reached, distances, holders, gains = work.reached, work.distances, work.holders, work.gains
    for step in range(last):
        saving = distances[last] - distances[step]
        gains[holders[reached[step]]] += saving
        work.prices[reached[step]] += saving
    gains[new_row] = distances[last]
    step = last
    while step >= 0:
        before = _step_before(step, new_row, stride, work)
        holders[reached[step]] = new_row if before < 0 else holders[reached[before]]
        step = before


@inner
def _step_before(step: int, new_row: int, stride: int, work: _Scratch) -> int:
    """The earlier step from whose row the path came, or −1 for the new row."""
    column, before, least = work.reached[step], -1, np.inf
    for earlier in range(-1, step):
        row = new_row if earlier < 0 else work.holders[work.reached[earlier]]
        net = work.costs[row * stride + column] - work.gains[row]
        if net < least:
            least, before = net, earlier
    return before

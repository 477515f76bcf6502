"""Distances between many small bags, with a lane for each bag.

Bags of like size stand abreast in a group: one vector holds their first instances, the next their
second, and a shorter bag repeats its last. Against any other bag, both directions are then minima
and sums of whole vectors, so nothing is flipped and no nearest table is written. The order of every
sum is that of `tiles` and `reductions`, and so is the result, to the bit.
"""

from typing import Any, NamedTuple

import numpy as np

from ..bags import Bags, FloatArray, IntArray
from ..runtime.jit import in_place, inlined, inner
from ..runtime.parallel import check_stopped, stop_flag
from . import lanes as v
from . import screening
from .blocks import FEWEST_BLOCKS, Collection, Pass, cut
from .lanes import WIDE
from .reductions import LARGEST, MEAN, Combine
from .registers import HEIGHT, PANEL, least_squares, to_lanes
from .tiles import ROOT, STRANDED_FROM
from .workspace import allocate

LARGEST_BAG = 256
"""Beyond this, the slots leave the cache, and tiles waste little."""
FEWEST_PAIRS = 10**6
"""Less work does not repay sorting the bags."""
SORTED_TOGETHER = 256
"""Bags are sorted by size within runs this long, so that their results lie close in the matrix."""


class _Sorted(NamedTuple):
    """A collection in the order of `_by_size`."""

    ids: IntArray
    offsets: IntArray
    owners: IntArray
    points: FloatArray
    weights: FloatArray


class _Recipe(NamedTuple):
    gaps: bool
    """Sum |a − b|, and not (a − b)²."""
    root: bool
    factor: float
    k: int
    """As in `reductions.of_nearest`."""


class _Scratch(NamedTuple):
    """Each holds vectors with a lane per bag of a group."""

    group: FloatArray
    """Instance after instance, feature after feature."""
    weights: FloatArray
    """Of the group's instances; 0 for repeats."""
    ours: FloatArray
    """The least sums of the row bags' instances, in a slot for each bag that is in hand."""
    theirs: FloatArray
    """The least sums of the group's instances to those bags, in like slots."""
    strip: FloatArray
    ranked: FloatArray


def _by_size(sizes: IntArray) -> IntArray:
    """The largest first, so that a last group with empty lanes is of small bags."""
    return np.lexsort([-sizes, np.arange(len(sizes)) // SORTED_TOGETHER])


def pays(bags: Bags, others: Bags | None, metric: str) -> bool:
    """Whether this way is the fastest, in spite of its repeats and empty lanes."""
    columns, d = others or bags, bags.n_features
    n_pairs = bags.n_instances * columns.n_instances
    if metric == "tanimoto" or d >= STRANDED_FROM or n_pairs < FEWEST_PAIRS:
        return False
    entries_per_pair = len(bags) / bags.n_instances + len(columns) / columns.n_instances
    largest = max(bags.sizes.max(), columns.sizes.max())
    if largest > LARGEST_BAG or screening.pays(d, entries_per_pair):
        return False
    sizes = columns.sizes[_by_size(columns.sizes)]
    padded = WIDE * np.maximum.reduceat(sizes, np.arange(0, len(sizes), WIDE)).sum()
    twice = WIDE / len(bags) if others is None else 0  # A group meets itself both ways.
    computed = padded / columns.n_instances * (1 + twice)
    # Measured times for a pair of instances, abreast and in tiles, in those of one feature.
    return bool(computed * (d + 2 + 35 * entries_per_pair) < d + 7 + 70 * entries_per_pair)


def _sort(collection: Collection) -> _Sorted:
    bags = collection.bags
    ids = _by_size(bags.sizes)
    rows, offsets = bags.rows_of(ids), np.concatenate([[0], bags.sizes[ids].cumsum()])
    owners = np.repeat(np.arange(len(ids)), bags.sizes[ids])
    points = collection.points.take(rows, axis=0)
    return _Sorted(ids, offsets, owners, points, collection.weights[rows])


def matrix(sweep: Pass, k: int, combine: Combine | None, n_jobs: int | None) -> FloatArray:
    """What `reductions.of_nearest` makes of the pass, for all pairs of bags."""
    sides = [_sort(each) for each in sweep.collections]
    rows, columns, space = sides[0], sides[-1], sweep.space
    row_sizes, column_sizes = np.diff(rows.offsets), np.diff(columns.offsets)
    largest = int(max(row_sizes.max(), column_sizes.max()))
    recipe = _Recipe(space.sums_gaps, space.form == ROOT, float(space.factor), min(k, largest))
    out = np.empty((len(rows.ids), len(columns.ids)))

    def work(ours: slice, theirs: slice) -> None:
        vectors, slots = largest * WIDE, (HEIGHT * (largest + HEIGHT) * WIDE, float)
        arrays = allocate(
            group=(vectors * sweep.n_features, float),
            weights=(vectors, float),
            ours=slots,
            theirs=slots,
            strip=(HEIGHT * WIDE, float),
            ranked=(vectors, float),
        )
        sizes = row_sizes[ours, None], column_sizes[theirs]
        there, back = np.zeros((2, len(sizes[0]), -(-len(sizes[1]) // WIDE) * WIDE))
        area = ours.start, ours.stop, theirs.start, theirs.stop
        _meet(rows, columns, area, sweep.same, recipe, _Scratch(**arrays), there, back, stop_flag())
        check_stopped()
        if combine:
            padded = np.resize(sizes[1], there.shape[1])
            there = back = combine(there, back, sizes[0], padded)
        _place(there, back, rows.ids, columns.ids, area, sweep.same, out)

    n_groups = max(1, min(SORTED_TOGETHER, len(columns.ids) // (2 * FEWEST_BLOCKS)) // WIDE)
    n_rows = int(rows.offsets[-1])
    tasks = [
        (ours, theirs)
        for theirs in cut(columns.offsets, columns.offsets[-1], n_groups * WIDE)[::-1]
        for ours in cut(
            rows.offsets[: theirs.stop + 1 if sweep.same else None], n_rows, SORTED_TOGETHER
        )
    ]
    sweep.run(work, n_jobs, tasks)
    return out


@in_place
def _meet(
    rows: _Sorted,
    columns: _Sorted,
    area: Any,
    same: bool,
    recipe: _Recipe,
    work: _Scratch,
    there: FloatArray,
    back: FloatArray,
    stop: Any,
) -> None:
    """Fill `there` and `back`, each with the area's row bags by its column bags."""
    top, bottom, left, right = area
    offsets = rows.offsets
    ours, theirs, room = work.ours, work.theirs, len(work.ours) // HEIGHT
    for first in range(left, right, WIDE):
        depth = _line_up(columns, first, min(first + WIDE, right), work.group, work.weights)
        last_row = offsets[min(bottom, first + WIDE) if same else bottom]
        for start in range(offsets[top], last_row, HEIGHT):
            if stop[0]:
                return
            end = min(start + HEIGHT, last_row)
            bags = range(rows.owners[start], rows.owners[end - 1] + 1)
            for bag in bags:
                if offsets[bag] >= start:
                    _clear(ours, bag % HEIGHT * room, offsets[bag + 1] - offsets[bag])
                    _clear(theirs, bag % HEIGHT * room, depth)
            if rows.owners[start] == rows.owners[end - 1] and not recipe.gaps:
                _within_bag(rows, start, end, depth, work)
            else:
                _across_bags(rows, start, end, depth, recipe.gaps, work)
            for bag in bags:
                if offsets[bag + 1] <= end:
                    slot, size = bag % HEIGHT * room, offsets[bag + 1] - offsets[bag]
                    at = (bag - top) * there.shape[1] + first - left
                    weights = rows.weights, offsets[bag]
                    v.store(there, at, _reduce(ours, slot, size, weights, recipe, work.ranked))
                    weights = work.weights, -1
                    v.store(back, at, _reduce(theirs, slot, depth, weights, recipe, work.ranked))


@inlined
def _clear(sums: FloatArray, slot: int, count: int) -> None:
    for i in range(count):
        v.store(sums, slot + i * WIDE, v.full(np.inf))


@inlined
def _across_bags(
    rows: _Sorted, start: int, end: int, depth: int, gaps: bool, work: _Scratch
) -> None:
    """Fold these rows, against every instance of the group, into the least sums."""
    ours, theirs, room = work.ours, work.theirs, len(work.ours) // HEIGHT
    for j in range(depth):
        panel = work.group, j * rows.points.shape[1] * WIDE
        to_lanes(rows.points, start, end, panel, gaps, work.strip)
        for bag in range(rows.owners[start], rows.owners[end - 1] + 1):
            slot, own = bag % HEIGHT * room, rows.offsets[np.uint64(bag)]
            best = v.load(theirs, slot + j * WIDE)
            for i in range(max(own, start), min(rows.offsets[np.uint64(bag + 1)], end)):
                sums, at = v.load(work.strip, (i - start) * WIDE), slot + (i - own) * WIDE
                v.store(ours, at, v.smaller(sums, v.load(ours, at)))
                best = v.smaller(sums, best)
            v.store(theirs, slot + j * WIDE, best)


@inlined
def _within_bag(rows: _Sorted, start: int, end: int, depth: int, work: _Scratch) -> None:
    """`_across_bags` for squares and the rows of one bag, straight from the registers."""
    bag, d = rows.owners[start], rows.points.shape[1]
    slot = bag % HEIGHT * (len(work.ours) // HEIGHT)
    own = slot + (start - rows.offsets[bag]) * WIDE
    for j in range(depth):
        for part in range(0, WIDE, PANEL):
            panel = work.group, j * d * WIDE + part
            least = work.ours, own + part, work.theirs, slot + j * WIDE + part
            least_squares(rows.points, start, end - 1, d, panel, (0, d, 1), least, WIDE, False)


@inner
def _line_up(bags: _Sorted, first: int, end: int, group: FloatArray, weights: FloatArray) -> int:
    """Stand these bags abreast, the last in any spare lanes, and give the size of the largest."""
    d, depth = bags.points.shape[1], 0
    for bag in range(first, end):
        depth = max(depth, bags.offsets[bag + 1] - bags.offsets[bag])
    for lane in range(WIDE):
        bag = min(first + lane, end - 1)
        start, size = bags.offsets[bag], bags.offsets[bag + 1] - bags.offsets[bag]
        for j in range(depth):
            weights[j * WIDE + lane] = bags.weights[start + j] if j < size else 0
            row = np.uint64(start + min(j, size - 1))
            for k in range(d):
                group[np.uint64((j * d + k) * WIDE + lane)] = bags.points[row, k]
    return depth


@inlined
def _reduce(
    sums: FloatArray, slot: int, count: int, weighing: Any, recipe: _Recipe, ranked: FloatArray
) -> Any:
    """Finish and reduce `count` vectors.

    `weighing` is an array of numbers and the first one's position, or of vectors and −1.
    """
    root, factor, k = recipe.root, recipe.factor, recipe.k
    weights, start = weighing
    total = mass = v.full(0.0)
    if k == LARGEST:
        for i in range(count):
            total = v.larger(v.load(sums, slot + i * WIDE), total)
        return v.multiply(v.root(total) if root else total, factor)
    ranking = k != MEAN and count > k
    for i in range(count):
        weight = v.load(weights, i * WIDE) if start < 0 else v.full(weights[np.uint64(start + i)])
        x = v.load(sums, slot + i * WIDE)
        x = v.multiply(v.root(x) if root else x, factor)
        total, mass = v.add(total, v.multiply(weight, x)), v.add(mass, weight)
        if ranking:
            x = v.where(v.less(0.0, weight), x, np.inf)
            for rank in range(min(i, k)):
                held = v.load(ranked, rank * WIDE)
                v.store(ranked, rank * WIDE, v.smaller(x, held))
                x = v.larger(x, held)
            v.store(ranked, min(i, k) * WIDE, x)
    if ranking:
        smallest = v.full(0.0)
        for rank in range(k):
            smallest = v.add(smallest, v.load(ranked, rank * WIDE))
        total, mass = v.where(v.less(k, mass), smallest, total), v.smaller(mass, k)
    return v.divide(total, mass)


@in_place
def _place(
    there: Any, back: Any, row_ids: IntArray, column_ids: IntArray, area: Any, same: bool, out: Any
) -> None:
    """Write an area's results where its bags were before sorting."""
    top, bottom, left, right = area
    for i in range(top, bottom):
        row = np.uint64(row_ids[i])
        for j in range(max(left, i) if same else left, right):
            out[row, np.uint64(column_ids[np.uint64(j)])] = there[i - top, np.uint64(j - left)]
    for j in range(left, right if same else left):
        row = np.uint64(column_ids[j])
        for i in range(top, min(bottom, j)):
            out[row, np.uint64(row_ids[np.uint64(i)])] = back[np.uint64(i - top), j - left]

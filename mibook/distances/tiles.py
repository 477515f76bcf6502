"""The compiled pass over all pairs of instances.

`scan` covers one block of bags (the rows) against another (the columns) in square tiles that stay
in cache. Each tile is swept downward, bag by bag, into a table with a line per row bag and an entry
per column instance. Flipped, the same tile serves the opposite direction.

A tile is computed strip by strip, as Σ(a − b)² or Σ|a − b| in float64. Nothing cancels, so offsets
and near-duplicates do no harm, and identical instances give exactly 0.

Three faster ways find nearest instances: `screening` for many features, `trees` for large bags of
few features, and `abreast` for many small bags. All add a pair's terms in the same order as here,
so its distance depends on the two instances alone: not on the way, on tiles, threads or the other
bags. Duplicates therefore tie exactly.

Sums over all pairs have no ties to keep. With many features they use ‖a‖² + ‖b‖² − 2a·b, which is
half the arithmetic, except for the pairs in which more than eight bits of that cancel.
"""

from typing import Any

import numpy as np

from ..bags import FloatArray, frozen
from ..runtime.jit import in_place, inner
from . import lanes as v
from .lanes import REGISTER_BYTES, WIDE
from .registers import (
    HEIGHT,
    PANEL,
    STRANDS,
    squared_distances,
    sum_gaps,
    sum_products,
    sum_squares,
)
from .workspace import SIDE, Lines, Plan, Scratch, Side

PLAIN, ROOT, GAUSSIAN = range(3)
"""What turns a sum of terms into the wanted value: see `finish`."""
CLEARLY = 1 - 2.0**-46
"""A partner gives way only to one nearer by this factor, so that rounding breaks no tie."""
TINIEST = 2.0**-1022
"""Stands in for a divisor of 0, so that two empty fingerprints are 0 apart."""
STRANDED_FROM = 64
"""From this many features, terms are summed in interleaved strands."""
CANCELLED = 2.0**-8
"""A squared distance below this share of ‖a‖² + ‖b‖² is not taken from products."""


@in_place
def scan(
    rows: Side, columns: Side, down: Lines, across: Lines, plan: Plan, work: Scratch, stop: Any
) -> None:
    """Fold every pair into `down` (a line per row bag) and `across` (a line per column bag)."""
    n_rows, n_columns, strip = len(rows.owners), len(columns.owners), work.strip
    for left in range(0, n_columns, SIDE):
        width = min(SIDE, n_columns - left)
        pack(columns.points, plan.n_features, left, width, work.panels, PANEL)
        for top in range(0, left + 1 if plan.same else n_rows, SIDE):
            if stop[0]:
                return
            height = min(SIDE, n_rows - top)
            both = len(across.values) > 0 and not (plan.same and top == left)
            if both and plan.skip_own and rows.owners[top] == rows.owners[left + width - 1]:
                continue
            for j in range(0, width, WIDE):
                at, n = left + j, min(WIDE, width - j)
                area = top, height, at, n
                _sum_strip(rows.points, area, work.panels, j, plan, strip)
                if plan.tanimoto:
                    _divide_strip(strip, rows.totals, columns.totals, area)
                if plan.products:
                    _expand_strip(strip, rows, columns, area, plan.n_features)
                if plan.early:
                    _finish(strip, height * WIDE, plan.form, plan.factor)
                _sweep(strip, WIDE, rows, area, down, plan.summing)
                if both and (plan.summing or not _fold(strip, columns, area, across)):
                    flip(strip, 0, WIDE, height, n, work.flipped, 0, SIDE)
                    _sweep(work.flipped, SIDE, columns, (at, n, top, height), across, plan.summing)


def by_instance(lines: FloatArray, stride: int, shape: tuple[int, ...]) -> FloatArray:
    """Lines of this stride as a table of instances by bags."""
    table = np.empty(shape)
    _transpose(lines, stride, *shape, table.ravel())
    return table


def transposed(table: FloatArray) -> FloatArray:
    """A transposed copy, several times faster than NumPy's."""
    return by_instance(table.ravel(), table.shape[1], table.shape[::-1])


@in_place
def _transpose(values: FloatArray, stride: int, width: int, height: int, out: FloatArray) -> None:
    flip(values, 0, stride, height, width, out, 0, height)


@inner
def _finish(values: FloatArray, count: int, form: int, factor: float) -> None:
    for at in range(0, count, WIDE):
        x = v.magnitude(v.load(values, at))
        x = v.multiply(v.root(x) if form == ROOT else x, factor)
        v.store(values, at, v.decay(x) if form == GAUSSIAN else x)


@in_place
def finish(values: FloatArray, form: int, factor: float) -> None:
    """Turn x into factor × |x|, factor × √|x| or exp(factor × x), in whole vectors."""
    _finish(values, len(values), form, factor)


@inner
def flip(
    source: Any, at: int, step: int, height: int, width: int, target: Any, to: int, stride: int
) -> None:
    """Transpose a rectangle. `step` and `stride` are the lengths of the old and new rows."""
    side = REGISTER_BYTES // source.itemsize
    tall, wide = height - height % side, width - width % side
    for j in range(0, wide, side):
        for i in range(0, tall, side):
            v.flip_square(source, at + i * step + j, step, target, to + j * stride + i, stride)
    for i in range(height):
        for j in range(wide if i < tall else 0, width):
            target[np.uint64(to + j * stride + i)] = source[np.uint64(at + i * step + j)]


@inner
def pack(table: Any, length: int, left: int, width: int, panels: Any, lanes: int) -> None:
    """Rearrange `width` rows from `left` on into the panels that `registers` reads."""
    for j in range(0, width, lanes):
        count = min(lanes, width - j)
        flip(table, (left + j) * length, length, count, length, panels, j * length, lanes)


@inner
def stranded(n_features: int) -> int:
    """How many of the features are summed in strands."""
    return n_features - n_features % STRANDS if n_features >= STRANDED_FROM else 0


@inner
def squared_distance(a: FloatArray, i: int, b: FloatArray, j: int, n_features: int) -> float:
    """Between the instances that start at positions `i` and `j`."""
    return squared_distances(a, (i,), b, (j,), stranded(n_features), n_features)[0]


@inner
def _sum_strip(
    points: FloatArray, area: Any, panels: FloatArray, column: int, plan: Plan, strip: FloatArray
) -> None:
    """One vector's width of a tile: so little that it and its flipped copy stay in the L1 cache."""
    top, height, _, width = area
    d, last = plan.n_features, top + height - 1
    split = 0 if plan.summing else stranded(d)  # Only nearest pairs are also measured elsewhere.
    for i in range(0, height, HEIGHT):
        for j in range(0, width, PANEL):
            panel, out = (panels, (column + j) * d), (strip, i * WIDE + j)
            if plan.gaps:
                sum_gaps(points, top + i, last, d, panel, (0, d, 1), out, WIDE, False)
            elif plan.products:
                sum_products(points, top + i, last, d, panel, (0, d, 1), out, WIDE, False)
            elif not split:
                sum_squares(points, top + i, last, d, panel, (0, d, 1), out, WIDE, False)
            else:
                for strand in range(STRANDS + (split < d)):
                    features = (strand, split, STRANDS) if strand < STRANDS else (split, d, 1)
                    sum_squares(points, top + i, last, d, panel, features, out, WIDE, strand > 0)


def squared_lengths(points: FloatArray, centre: FloatArray) -> FloatArray:
    """Each instance's squared distance from `centre`."""
    lengths = np.empty(len(points))
    _squared_lengths(points.ravel(), frozen(centre), lengths)
    return lengths


@in_place
def _squared_lengths(points: FloatArray, centre: FloatArray, out: FloatArray) -> None:
    for i in range(len(out)):
        out[i] = squared_distance(points, i * len(centre), centre, 0, len(centre))


@inner
def _expand_strip(strip: FloatArray, rows: Side, columns: Side, area: Any, d: int) -> None:
    """Turn products into squared distances, and measure directly those that cancel."""
    top, height, left, width = area
    theirs = v.load(columns.totals, left)
    for i in range(height):
        lengths = v.add(theirs, rows.totals[top + i])
        squares = v.multiply_add(v.load(strip, i * WIDE), -2.0, lengths)
        v.store(strip, i * WIDE, squares)
        cancelled = v.bits(v.less(squares, v.multiply(lengths, CANCELLED))) & ((1 << width) - 1)
        while cancelled:
            j = v.lowest_bit(cancelled)
            strip[i * WIDE + j] = squared_distance(
                rows.points, (top + i) * d, columns.points, (left + j) * d, d
            )
            cancelled &= cancelled - 1


@inner
def tanimoto(gaps: Any, totals: Any) -> Any:
    """1 − Σ min / Σ max, from Σ|a − b| and Σa + Σb, whose mean is Σ max. Nothing cancels."""
    greater = v.multiply(v.add(totals, gaps), 0.5)
    return v.divide(gaps, v.larger(v.larger(gaps, greater), TINIEST))


@inner
def _divide_strip(strip: FloatArray, ours: FloatArray, theirs: FloatArray, area: Any) -> None:
    top, height, left, _ = area
    for i in range(height):
        totals = v.add(v.load(theirs, left), ours[top + i])
        v.store(strip, i * WIDE, tanimoto(v.load(strip, i * WIDE), totals))


@inner
def _sweep(tile: FloatArray, step: int, rows: Side, area: Any, lines: Lines, summing: bool) -> None:
    top, height, left, width = area
    weights, values, partners = rows.weights, lines.values, lines.partners
    for bag in range(rows.owners[top], rows.owners[top + height - 1] + 1):
        first = rows.offsets[bag]
        start, end = max(first, top), min(rows.offsets[bag + 1], top + height)
        for j in range(0, width, WIDE):
            at, column = bag * lines.stride + left + j, j - top * step
            best = v.load(values, at)
            if summing:
                for i in range(start, end):
                    best = v.multiply_add(v.load(tile, i * step + column), weights[i], best)
            elif len(partners):
                partner = v.load(partners, at)
                for i in range(start, end):
                    key = v.multiply(v.load(tile, i * step + column), weights[i])
                    partner = v.where(v.less(key, v.multiply(best, CLEARLY)), i - first, partner)
                    best = v.smaller(key, best)
                v.store(partners, at, partner)
            else:
                for i in range(start, end):
                    best = v.smaller(v.multiply(v.load(tile, i * step + column), weights[i]), best)
            v.store(values, at, best)


@inner
def _fold(strip: FloatArray, columns: Side, area: Any, lines: Lines) -> bool:
    """Where the strip lies within one column bag, take each row's least value without a flip."""
    top, height, left, _ = area
    bag = columns.owners[left]
    if len(lines.partners) or columns.offsets[bag + 1] < left + WIDE:
        return False
    weights = v.load(columns.weights, left)
    for i in range(height):
        at = np.uint64(bag * lines.stride + top + i)
        least = v.least(v.multiply(v.load(strip, i * WIDE), weights))
        lines.values[at] = v.smaller(least, lines.values[at])
    return True

"""Nearest instances among many features: screen all pairs in 16 bits, and measure only a few.

The instances are centred, scaled and rounded to codes, whose products are exact and up to four
times as fast as float64's. By the triangle inequality, a coded distance differs from the true one
by no more than rounding moved its two instances. Only the pairs that could be nearest within that
bound are measured as `tiles` would. They are listed first and measured last, when the bounds are
tightest, for a few columns at a time, which so stay in cache.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..bags import FloatArray, IntArray
from ..runtime.jit import in_place, inner
from ..runtime.parallel import stop_flag
from . import lanes as v
from .registers import HEIGHT, PANEL, coded_distances, squared_distances, sum_code_products
from .tiles import CLEARLY, ROOT, STRANDED_FROM, flip, pack, squared_lengths, stranded
from .workspace import LONGEST_VECTOR as LANES
from .workspace import Lines, Plan, Side, allocate

SIDE = 192
LARGEST_CODE = 2**15 - 1
FLOAT32_ROUNDING = 0.1
"""More than float32 can lose of a coded distance."""
SMALLEST_RADIUS = 1e-140
"""Below this, squares underflow, and the radius that scales the codes is no longer a bound."""
MEASURED_SHARE = 0.2
"""If screening leaves more of the pairs than this, computing them all is faster."""


class Codes(NamedTuple):
    """Instances as screening sees them."""

    pairs: NDArray[np.int32]
    """A row of codes per instance, two to a number."""
    norms: NDArray[np.int32]
    """The rows' squared lengths, and a vector's worth of padding."""
    pulls: NDArray[np.float32]
    """The factors on coded distances that rank the instances of a bag."""
    error: float
    """The bound on a coded distance's error."""

    def take(self, rows: slice) -> "Codes":
        return Codes(self.pairs[rows], self.norms[rows.start :], self.pulls[rows], self.error)


class _Shortlists(NamedTuple):
    """The pairs that may be nearest in one direction: a list for each vector of columns."""

    bounds: NDArray[np.float32]
    """Laid out as the lines are: a coded distance that the nearest pair does not exceed."""
    lengths: IntArray
    rows: NDArray[np.int32]
    columns: NDArray[np.int32]
    lows: NDArray[np.float32]
    """What each pair's distance is at least."""
    room: int


class _Scratch(NamedTuple):
    panels: NDArray[np.int32]
    products: NDArray[np.int32]
    """For one vector of columns."""
    tile: NDArray[np.float32]
    flipped: NDArray[np.float32]
    hits: IntArray
    """Pairs of a row and a bit mask of the columns for which it may be nearest."""


def pays(n_features: int, share: float) -> bool:
    """Whether it is faster to screen, when this share of the pairs has to be measured after all."""
    saved = n_features * (0.06 if n_features >= STRANDED_FROM else 0.04)
    return share * (20 + n_features / 7) + 0.5 < saved  # Measured nanoseconds per pair.


def encode(tables: list[FloatArray], pulls: list[FloatArray]) -> list[Codes]:
    """Codes on one scale for each table of instances; none if those are all but equal."""
    # Any centre is correct. One near the mean leaves the codes the most digits.
    centre = np.concatenate([each[:: len(each) // 64 + 1] for each in tables]).mean(axis=0)
    radius, d = max(squared_lengths(each, centre).max() for each in tables) ** 0.5, len(centre)
    if radius <= SMALLEST_RADIUS:
        return []
    scale, error, coded = (LARGEST_CODE - math.sqrt(d)) / radius, 0.0, []
    for points, factors in zip(tables, pulls, strict=True):
        codes = np.zeros((len(points), d + d % 2), np.int16)
        norms = np.zeros(len(points) + LANES, np.int32)
        error = max(error, 2 * _round(points, centre, scale, codes, norms) + FLOAT32_ROUNDING)
        coded.append((codes.view(np.int32), norms, factors.astype(np.float32)))
    return [Codes(*arrays, error) for arrays in coded]


@in_place
def _round(points: FloatArray, centre: FloatArray, scale: float, codes: Any, norms: Any) -> float:
    """Round (points − centre) × scale into `codes`. No instance moves farther than the result."""
    steps, most = 2.0**16, 0  # Squared moves count in whole steps, to be vectorised.
    for i in range(len(points)):
        norm, moved = np.int32(0), 0
        for k in range(len(centre)):
            exact = (points[i, k] - centre[k]) * scale
            nearest = np.rint(exact)
            codes[i, k] = code = np.int32(nearest)
            norm = np.int32(norm + code * code)
            moved += int(np.int32((exact - nearest) * (exact - nearest) * steps))
        norms[i], most = norm, max(most, moved)
    return math.sqrt((most + len(centre)) / steps)


def scan(
    rows: Side, columns: Side, down: Lines, across: Lines, plan: Plan, ours: Codes, theirs: Codes
) -> bool:
    """Do what `tiles.scan` does, unless too few pairs are ruled out. The lines then start anew."""
    tile = SIDE * SIDE, np.float32
    work = _Scratch(
        **allocate(
            panels=(SIDE * ours.pairs.shape[1], np.int32),
            products=(SIDE * LANES, np.int32),
            tile=tile,
            flipped=tile,
            hits=(2 * SIDE, np.int64),
        )
    )
    below = _make_shortlists(down, rows.n_bags)
    beside = below if plan.same else _make_shortlists(across, columns.n_bags)
    ours, theirs = (each._replace(pairs=each.pairs.ravel()) for each in (ours, theirs))
    downward, sideways = (rows, columns, down, below), (columns, rows, across, beside)
    if _scan(downward, sideways, ours, theirs, plan, work, stop_flag()):
        return True
    for lines in down, across:
        lines.values.fill(np.inf)
    return False


def _make_shortlists(lines: Lines, n_bags: int) -> _Shortlists:
    n_lists, room = lines.stride // LANES, LANES * (2 * n_bags + 8)
    arrays = allocate(
        bounds=(len(lines.values), np.float32),
        rows=(n_lists * room, np.int32),
        columns=(n_lists * room, np.int32),
        lows=(n_lists * room, np.float32),
    )
    arrays["bounds"].fill(np.inf)
    return _Shortlists(**arrays, lengths=np.zeros(n_lists, np.int64), room=room)


@in_place
def _scan(
    down: Any, across: Any, ours: Codes, theirs: Codes, plan: Plan, work: _Scratch, stop: Any
) -> bool:
    """A direction is its rows, its columns, its lines and its shortlists."""
    owners, n_columns, n_pairs = down[0].owners, len(down[1].owners), (plan.n_features + 1) // 2
    affordable = MEASURED_SHARE * SIDE * SIDE
    for left in range(0, n_columns, SIDE):
        width = min(SIDE, n_columns - left)
        pack(theirs.pairs, n_pairs, left, width, work.panels, 2 * PANEL)
        for top in range(0, left + 1 if plan.same else len(owners), SIDE):
            if stop[0]:
                return True
            height = min(SIDE, len(owners) - top)
            both = len(across[2].values) > 0 and not (plan.same and top == left)
            if both and plan.skip_own and owners[top] == owners[left + width - 1]:
                continue
            area, flipped = (top, height, left, width), (left, width, top, height)
            _coded_tile(ours, theirs.norms, area, n_pairs, work)
            listed = _screen(work.tile, down, ours, area, plan, work.hits)
            if both:
                flip(work.tile, 0, SIDE, height, width, work.flipped, 0, SIDE)
                listed += _screen(work.flipped, across, theirs, flipped, plan, work.hits)
            affordable += MEASURED_SHARE * height * width - listed
            if affordable < 0:
                return False
    for direction in down, across:
        for which in range(len(direction[3].lengths)):
            _measure(direction, which, plan)
    return True


@inner
def _coded_tile(rows: Codes, column_norms: Any, area: Any, n_pairs: int, work: _Scratch) -> None:
    top, height, left, width = area
    last, features = top + height - 1, (0, n_pairs, 1)
    for j in range(0, width, LANES):
        for part in range(0, min(LANES, width - j), 2 * PANEL):
            panel = work.panels, (j + part) * n_pairs
            for i in range(0, height, HEIGHT):
                out = work.products, i * LANES + part
                sum_code_products(
                    rows.pairs, top + i, last, n_pairs, panel, features, out, LANES, False
                )
        norms = v.load(column_norms, left + j)
        for i in range(height):
            products, norm = v.load(work.products, i * LANES), rows.norms[np.uint64(top + i)]
            v.store(work.tile, i * SIDE + j, coded_distances(products, norms, norm))


@inner
def _screen(tile: Any, direction: Any, codes: Codes, area: Any, plan: Plan, hits: IntArray) -> int:
    """List the tile's pairs that may be nearest, and count them."""
    rows, _, lines, lists = direction
    top, height, left, width = area
    pulls, error, count = codes.pulls, np.float32(codes.error), 0
    for j in range(0, width, LANES):
        column, n_hits = j - top * SIDE, 0
        for bag in range(rows.owners[top], rows.owners[top + height - 1] + 1):
            start, end = max(rows.offsets[bag], top), min(rows.offsets[bag + 1], top + height)
            at = bag * lines.stride + left + j
            bound = v.load(lists.bounds, at)
            for i in range(start, end):
                distances, pull = v.load(tile, i * SIDE + column), pulls[np.uint64(i)]
                bound = v.smaller(v.multiply_add(distances, pull, abs(pull) * error), bound)
            v.store(lists.bounds, at, bound)
            for i in range(start, end):
                distances, pull = v.load(tile, i * SIDE + column), pulls[np.uint64(i)]
                found = v.bits(v.less(v.multiply_add(distances, pull, -abs(pull) * error), bound))
                # A row with no hit is written too, then overwritten: a branch would cost more.
                hits[np.uint64(2 * n_hits)], hits[np.uint64(2 * n_hits + 1)] = i, found
                n_hits += found != 0
        real = -1 if width - j >= 64 else (1 << (width - j)) - 1
        which = (left + j) // LANES
        for hit in range(n_hits):
            if lists.lengths[which] + LANES > lists.room:
                _measure(direction, which, plan)
            i, found, length = hits[2 * hit], hits[2 * hit + 1] & real, lists.lengths[which]
            pull = pulls[np.uint64(i)]
            while found:
                lane, at = v.lowest_bit(found), np.uint64(which * lists.room + length)
                lists.rows[at], lists.columns[at] = i, left + j + lane
                lists.lows[at] = (
                    tile[np.uint64(i * SIDE + column + lane)] * pull - abs(pull) * error
                )
                found &= found - 1
                length += 1
            count += length - lists.lengths[which]
            lists.lengths[which] = length
    return count


@inner
def _measure(direction: Any, which: int, plan: Plan) -> None:
    """Empty a shortlist into the lines, measuring those of its pairs that may still be nearest."""
    rows, columns, lines, lists = direction
    d, ours, theirs = plan.n_features, lists.rows, lists.columns
    start = end = which * lists.room
    for n in range(start, start + lists.lengths[which]):
        i, j = ours[np.uint64(n)], theirs[np.uint64(n)]
        ours[np.uint64(end)], theirs[np.uint64(end)] = i, j
        bound = lists.bounds[np.uint64(rows.owners[np.uint64(i)] * lines.stride + j)]
        end += lists.lows[np.uint64(n)] < bound
    lists.lengths[which] = 0
    for n in range(start, end, 4):
        p, q = np.uint64(n), np.uint64(min(n + 1, end - 1))
        r, s = np.uint64(min(n + 2, end - 1)), np.uint64(min(n + 3, end - 1))
        squares = squared_distances(
            rows.points,
            (ours[p] * d, ours[q] * d, ours[r] * d, ours[s] * d),
            columns.points,
            (theirs[p] * d, theirs[q] * d, theirs[r] * d, theirs[s] * d),
            stranded(d),
            d,
        )
        for pair, key in (p, squares[0]), (q, squares[1]), (r, squares[2]), (s, squares[3]):
            if plan.early:
                key = plan.factor * (math.sqrt(key) if plan.form == ROOT else key)
            row = np.uint64(ours[pair])
            key, bag = key * rows.weights[row], rows.owners[row]
            at = np.uint64(bag * lines.stride + theirs[pair])
            if len(lines.partners) and key < lines.values[at] * CLEARLY:
                lines.partners[at] = ours[pair] - rows.offsets[bag]
            lines.values[at] = v.smaller(key, lines.values[at])

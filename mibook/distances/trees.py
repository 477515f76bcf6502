"""Nearest instances in large bags of few features: skip the tiles that cannot hold one.

Each bag is halved again and again along its widest feature, down to leaves of one vector's worth of
instances. A leaf of one bag descends the tree of another as a whole, with a lane for each of its
instances, and skips every box that is too far from all of them.

The distance to a box is summed as that to an instance is, from gaps that are no larger. Rounding
keeps that order, so nothing nearer is ever skipped, and the result is that of `tiles` to the bit.
"""

from typing import Any, NamedTuple

import numpy as np

from ..bags import Bags, FloatArray, IntArray
from ..runtime.jit import in_place, inner
from ..runtime.parallel import stop_flag
from . import lanes as v
from .lanes import WIDE
from .registers import HEIGHT, to_lanes
from .workspace import Side, allocate

MOST_FEATURES = 16
DEEPEST = 64
PLANTING = 400
"""Placing an instance in its tree takes as long as this many pairs take in tiles."""
LEAST_EFFORT = 60
"""For each feature, one instance's search in a large bag takes at least as long as these pairs."""
BOX_EFFORT = 4
"""Looking at a box takes as long as this many instances take."""
PATIENCE = 0.03
"""A search gives way to tiles once it has lost this share of their time."""


class Forest(NamedTuple):
    """A tree for each bag of a block.

    The left child of a node follows it, and the right child follows all nodes below the left.
    """

    points: FloatArray
    """The instances, leaf after leaf."""
    order: IntArray
    """Where each of them is in the block."""
    offsets: IntArray
    roots: IntArray
    lows: FloatArray
    """With `highs`, the box around a node's instances."""
    highs: FloatArray
    axes: IntArray
    """The feature along which a node is halved."""


class _Scratch(NamedTuple):
    leaf: FloatArray
    """The instances that search, as a panel."""
    sums: FloatArray
    waiting: IntArray
    """A stack of nodes, each with the start and end of its instances."""


def may_pay(directions: list[tuple[Side, Side]], n_features: int, n_queries: int) -> bool:
    """Whether trees could be faster than tiles, when each serves `n_queries` instances in all."""
    if n_features > MOST_FEATURES or n_queries < 4 * PLANTING:
        return False
    n_searches = sum(a.n_instances * b.n_bags for a, b in directions)
    a, b = directions[0]
    return n_searches * LEAST_EFFORT * n_features < a.n_instances * b.n_instances


def usual_effort(bags: Bags, others: Bags) -> float:
    """The searches both ways, as pairs in tiles, for normal noise. Clusters take less."""
    if bags.n_features > MOST_FEATURES:
        return np.inf
    in_a_thousand = 50 * 1.65**bags.n_features
    return sum(
        a.n_instances * (PLANTING + in_a_thousand * ((b.sizes / 1000) ** 0.2).sum())
        for a, b in ((bags, others), (others, bags))
    )


def plant(side: Side) -> Forest:
    points = side.points.reshape(side.n_instances, -1)
    n_leaves = -(-np.diff(side.offsets) // WIDE)
    roots = np.concatenate([[0], np.cumsum(2 * n_leaves - 1)])
    lows, highs = np.empty((2, roots[-1], points.shape[1]))
    order, axes = np.arange(len(points)), np.empty(roots[-1], np.int64)
    forest = Forest(points, order, side.offsets, roots, lows, highs, axes)
    _grow(forest, np.empty(len(points)), np.empty((DEEPEST, 3), np.int64))
    return forest._replace(points=points.take(order, axis=0))


def search(queries: Forest, forest: Forest, share: float, *, gaps: bool) -> FloatArray | None:
    """The least Σ(a − b)², or with `gaps` Σ|a − b|, for each of the queries and each bag.

    The result is None if it is on course to take longer than this share of all pairs in tiles.
    """
    out = np.zeros((len(queries.points), len(forest.offsets) - 1))
    work = _Scratch(
        **allocate(
            leaf=(queries.points.shape[1] * WIDE, float), sums=((WIDE + HEIGHT) * WIDE, float)
        ),
        waiting=np.empty((DEEPEST, 3), np.int64),
    )
    lenience = 2 + PATIENCE * len(queries.points) / WIDE
    allowance = share, share * len(forest.points) * lenience
    done = _search(queries, forest, queries is forest, gaps, allowance, work, out, stop_flag())
    return out if done else None


@inner
def _halves(node: int, start: int, end: int) -> Any:
    """Both children, each with its instances. Only a bag's last leaf may be short."""
    n_leaves = (end - start + WIDE - 1) // WIDE // 2
    middle = start + n_leaves * WIDE
    return (node + 1, start, middle), (node + 2 * n_leaves, middle, end)


@inner
def _push(waiting: IntArray, depth: int, node: Any) -> int:
    waiting[depth, 0], waiting[depth, 1], waiting[depth, 2] = node
    return depth + 1


@in_place
def _grow(forest: Forest, keys: FloatArray, waiting: IntArray) -> None:
    points, order = forest.points, forest.order
    for bag in range(len(forest.offsets) - 1):
        root = forest.roots[bag], forest.offsets[bag], forest.offsets[bag + 1]
        depth = _push(waiting, np.int64(0), root)
        while depth:
            depth -= 1
            node, start, end = waiting[depth, 0], waiting[depth, 1], waiting[depth, 2]
            axis, widest = 0, -1.0
            for k in range(points.shape[1]):
                low, high = np.inf, -np.inf
                for i in range(start, end):
                    value = points[np.uint64(order[np.uint64(i)]), k]
                    low, high = v.smaller(value, low), v.larger(value, high)
                forest.lows[node, k], forest.highs[node, k] = low, high
                if high - low > widest:
                    axis, widest = k, high - low
            forest.axes[node] = axis
            if end - start > WIDE:
                for i in range(start, end):
                    keys[np.uint64(i)] = points[np.uint64(order[np.uint64(i)]), axis]
                left, right = _halves(node, start, end)
                _select(keys, order, start, right[1], end)
                depth = _push(waiting, _push(waiting, depth, right), left)


@inner
def _select(keys: FloatArray, order: IntArray, start: int, middle: int, end: int) -> None:
    """Move the smallest keys before `middle`, and `order` with them. No branch reads a key."""
    turn, pivot, with_ties = 0, 0.0, False
    while start < middle:
        if not with_ties:
            turn += 1
            pivot = keys[start + (middle + turn) * 40503 % (end - start)]
        cut = start
        for i in range(start, end):
            here, there = np.uint64(i), np.uint64(cut)
            key, row = keys[here], order[here]
            keys[here], order[here] = keys[there], order[there]
            keys[there], order[there] = key, row
            cut += (key < pivot) | (with_ties & (key == pivot))
        if with_ties and middle <= cut:
            return
        with_ties = cut == start  # The pivot is the least key, so next set it and its ties aside.
        start, end = (start, cut) if middle < cut else (cut, end)


@in_place
def _search(
    queries: Forest,
    forest: Forest,
    same: bool,
    gaps: bool,
    allowance: Any,
    work: _Scratch,
    out: FloatArray,
    stop: Any,
) -> bool:
    share, affordable = allowance
    for bag in range(out.shape[1]):
        for ours in range(len(queries.offsets) - 1):
            if same and ours == bag:
                continue
            end = queries.offsets[ours + 1]
            for first in range(queries.offsets[ours], end, WIDE):
                for lane in range(WIDE):
                    for k in range(queries.points.shape[1]):
                        work.leaf[k * WIDE + lane] = queries.points[min(first + lane, end - 1), k]
                effort, count = _descend(forest, bag, gaps, work), min(WIDE, end - first)
                for lane in range(count):
                    out[queries.order[first + lane], bag] = work.sums[lane]
                size = forest.offsets[bag + 1] - forest.offsets[bag]
                affordable += share * size * count / WIDE - effort
                if affordable < 0 or stop[0]:
                    return False
    return True


@inner
def _descend(forest: Forest, bag: int, gaps: bool, work: _Scratch) -> int:
    """Leave the leaf's least sums first in `work.sums`, and give the effort in rows of a strip."""
    leaf, sums, waiting, effort = work.leaf, work.sums, work.waiting, 0
    points, lows, highs, d = forest.points, forest.lows, forest.highs, forest.points.shape[1]
    root = forest.roots[bag], forest.offsets[bag], forest.offsets[bag + 1]
    best, depth = v.full(np.inf), _push(waiting, np.int64(0), root)
    while depth:
        depth -= 1
        node, start, end = waiting[depth, 0], waiting[depth, 1], waiting[depth, 2]
        to_box, box = v.full(0.0), np.uint64(node)
        for k in range(d):
            ours = v.load(leaf, k * WIDE)
            gap = v.subtract(ours, v.smaller(v.larger(ours, lows[box, k]), highs[box, k]))
            to_box = v.add(to_box, v.magnitude(gap)) if gaps else v.multiply_add(gap, gap, to_box)
        effort += BOX_EFFORT
        if not v.bits(v.less(to_box, best)):
            continue
        if end - start <= WIDE:
            to_lanes(points, start, end, (leaf, 0), gaps, sums)
            for i in range(end - start):
                best = v.smaller(v.load(sums, i * WIDE), best)
            effort += end - start
        else:  # The half that is nearer to the leaf's middle goes first.
            near, far = _halves(node, start, end)
            axis = forest.axes[node]
            if 2 * leaf[axis * WIDE + WIDE // 2] > highs[near[0], axis] + lows[far[0], axis]:
                near, far = far, near
            depth = _push(waiting, _push(waiting, depth, far), near)
    v.store(sums, 0, best)
    return effort

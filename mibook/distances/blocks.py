"""The pass, cut into blocks of whole bags that threads take in turn.

The cuts depend on the bags alone, so results do not depend on the number of threads.
"""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from ..bags import Bags, FloatArray, IntArray
from ..runtime.memo import Memo
from ..runtime.parallel import check_stopped, run_tasks, stop_flag
from . import screening, tiles, trees
from .lanes import WIDE
from .metrics import Space
from .workspace import NO_LINES, SIDE, Lines, Plan, Side, make_lines, make_scratch

Kind: TypeAlias = Literal["nearest", "partner", "pulled", "farthest", "mean"]
"""What a table holds for an instance and a bag: the least distance; that and where it is; the least
weight × distance and where it is; the greatest distance; the weighted mean distance."""

BLOCK_INSTANCES, BLOCK_BAGS = 2304, 240
"""The tables of two such blocks take a few MB, and so stay in the processor's cache."""
FEWEST_BLOCKS = 4
"""Even a small job is cut into this many blocks a side, for threads to share."""
MOST_STRETCH = 16
"""How much longer blocks may be where the other collection is shorter than one block."""
INSTANT = 3e7
"""Below this many terms, starting threads costs more than it saves."""
FEWEST_CODED = 48
"""Against fewer instances, making the codes costs more than screening saves."""
LARGEST_PULL = 1e15
"""Screening ranks weighted distances in float32, which wider weights would overflow."""
PRODUCTS_FROM = 32
"""With fewer features, expanding products costs what they save."""


class Table(NamedTuple):
    """Each instance of some bags (the rows) against some other bags (the columns)."""

    values: FloatArray
    partners: FloatArray | None
    offsets: IntArray
    weights: FloatArray
    other_offsets: IntArray
    other_weights: FloatArray


@dataclass(frozen=True, eq=False)
class Block:
    """A run of whole bags: their positions, rows and weights, and what the kernels read."""

    bags: slice
    rows: slice
    weights: FloatArray
    side: Side
    codes: screening.Codes | None


def cut(offsets: IntArray, most_instances: float, most_bags: float) -> list[slice]:
    """Runs of whole bags within both limits. A bag that is too large stands alone."""
    runs, start = [], 0
    while start < len(offsets) - 1:
        fitting = int(offsets.searchsorted(offsets[start] + int(most_instances), "right")) - 1
        runs.append(slice(start, max(start + 1, min(fitting, start + int(most_bags)))))
        start = runs[-1].stop
    return runs


def relative_weights(bags: Bags, kind: Kind = "nearest") -> FloatArray:
    """The weights on a scale where their products stay in range; for a mean, summing to 1."""
    weights, starts = bags.instance_weights, bags.offsets[:-1]
    if weights is None:
        weights = np.ones(bags.n_instances)
    else:
        low, high = (np.sqrt(f.reduceat(weights, starts)) for f in (np.minimum, np.maximum))
        weights = weights / np.repeat(low * high, bags.sizes)
    if kind == "mean":
        weights /= np.repeat(np.add.reduceat(weights, starts), bags.sizes)
    return weights


def products_pay(bags: Bags) -> bool:
    """Whether sums are faster from products, as so few pairs of a sample would cancel."""
    if bags.n_features < PRODUCTS_FROM:
        return False
    some = map(bags.__getitem__, range(0, len(bags), len(bags) // 16 + 1))
    sample = np.concatenate([bag[:: len(bag) // 3 + 1] for bag in some], dtype=float)
    sample /= np.abs(sample).max() or 1
    products = np.einsum("ik,jk", sample, sample)
    lengths = np.add.outer(products.diagonal(), products.diagonal())
    n_cancelled = (lengths - 2 * products < tiles.CANCELLED * lengths).sum() - len(sample)
    return bool(n_cancelled < 0.05 * len(sample) * (len(sample) - 1))


class Collection:
    """One side of a pass, as arrays with a row per instance."""

    def __init__(self, bags: Bags, space: Space, kind: Kind, *, products: bool) -> None:
        self.bags, self.points = bags, space.points(bags)
        self.factors = self.weights = relative_weights(bags, kind)
        if kind not in ("pulled", "mean"):  # The greatest d is the least −d.
            self.factors = np.full(len(self.points), -1.0 if kind == "farthest" else 1.0)
        origin = np.zeros(bags.n_features)
        totals = (
            tiles.squared_lengths(self.points, origin) if products else space.totals(self.points)
        )
        self.totals = np.concatenate([totals, np.zeros(WIDE)])
        self.codes: screening.Codes | None = None

    def split(self, most_instances: float, most_bags: float) -> list[Block]:
        owners = self.bags.owners

        def block(run: slice) -> Block:
            offsets = self.bags.offsets[run.start : run.stop + 1]
            rows = slice(int(offsets[0]), int(offsets[-1]))
            side = Side(
                points=self.points[rows].ravel(),
                offsets=offsets - rows.start,
                owners=owners[rows] - run.start,
                weights=self.factors[rows],
                totals=self.totals[rows.start :],
            )
            return Block(run, rows, self.weights[rows], side, self.codes and self.codes.take(rows))

        return [block(run) for run in cut(self.bags.offsets, most_instances, most_bags)]


class Pass:
    """A pass of `bags` against `others`, or against themselves. No weight may be 0.

    With `gamma`, a "mean" is of exp(−γ d²). `products` allows a "mean" to use them.
    """

    def __init__(
        self,
        bags: Bags,
        others: Bags | None,
        metric: str,
        kind: Kind,
        gamma: float | None = None,
        products: bool = False,
    ) -> None:
        given = [bags] if others is None else [bags, others]
        self.same, self.kind, self.n_features = others is None, kind, bags.n_features
        self.space = space = Space.of(metric, *given)
        products = products and not space.sums_gaps
        self.collections = [Collection(each, space, kind, products=products) for each in given]
        self.ours, self.theirs = self.collections[0], self.collections[-1]
        form, factor = space.form, space.factor
        if gamma is not None:
            form = tiles.GAUSSIAN
            factor = max(-gamma / space.zoom / space.zoom, -np.finfo(float).max)
        self.plan = Plan(
            n_features=self.n_features,
            gaps=space.sums_gaps,
            tanimoto=metric == "tanimoto",
            products=products,
            form=form,
            factor=float(factor),
            early=kind in ("pulled", "mean"),
            summing=kind == "mean",
            same=False,
            skip_own=False,
        )
        self._forests = Memo(sys.maxsize)

    @cached_property
    def blocks(self) -> tuple[list[Block], list[Block]]:
        """The usual blocks of both collections, with codes if screening may pay for any."""
        fewer, more = sorted([len(self.ours.points), len(self.theirs.points)])
        size = min(max(more / FEWEST_BLOCKS, 4 * SIDE), BLOCK_INSTANCES)
        stretch = min(max(size / fewer, 1), MOST_STRETCH)
        limits = size * stretch, BLOCK_BAGS * stretch
        # At best, screening leaves one pair to measure for each instance and bag.
        least_share = min(
            (run.stop - run.start) / (each.bags.offsets[run.stop] - each.bags.offsets[run.start])
            for each in self.collections
            for run in cut(each.bags.offsets, *limits)
        )
        if fewer >= FEWEST_CODED and screening.pays(self.n_features, least_share):
            self._encode()
        return self.split(*limits)

    def _encode(self) -> None:
        """Give the collections codes, unless the bound of `screening` would not hold or help."""
        if self.kind == "mean" or self.space.sums_gaps:
            return
        if self.kind == "pulled" and max(c.weights.max() for c in self.collections) > LARGEST_PULL:
            return
        # Coded distances are roots, so a weight on a squared distance enters as its root.
        squared = self.kind == "pulled" and self.space.form != tiles.ROOT
        pulls = [np.sqrt(each.factors) if squared else each.factors for each in self.collections]
        codes = screening.encode([each.points for each in self.collections], pulls)
        for each, coded in zip(self.collections, codes, strict=False):
            each.codes = coded

    def split(self, most_instances: float, most_bags: float) -> tuple[list[Block], list[Block]]:
        """Our blocks and theirs, within these limits."""
        blocks = [each.split(most_instances, most_bags) for each in self.collections]
        return blocks[0], blocks[-1]

    def pairs(self, ours: list[Block], theirs: list[Block]) -> list[tuple[Block, Block]]:
        """Every pair once, and the most work first, so that the threads end together."""
        pairs = [(a, b) for i, a in enumerate(ours) for b in (theirs[i:] if self.same else theirs)]

        def work(pair: tuple[Block, Block]) -> float:
            a, b = pair
            return a.side.n_instances * b.side.n_instances / (2 if a is b else 1)

        return sorted(pairs, key=work, reverse=True)

    def run(
        self, work: Callable[..., object], n_jobs: int | None, tasks: Sequence[tuple] = ()
    ) -> None:
        """Call `work(*task)` for each task; by default for all pairs of blocks."""
        tasks = tasks or self.pairs(*self.blocks)
        if len(self.ours.points) * len(self.theirs.points) * (self.n_features + 16) < INSTANT:
            for task in tasks:
                work(*task)
        else:
            run_tasks(lambda task: work(*task), tasks, n_jobs=n_jobs, title="Distances")

    def tables(self, a: Block, b: Block, *, both: bool) -> list[Table]:
        """The instances of `a` against the bags of `b` and, with `both`, the reverse."""
        directions = [(a, b), (b, a)] if both and a is not b else [(a, b)]
        found = self._search(directions) or self._scan(a, b, both=len(directions) == 2)
        check_stopped()
        return [
            Table(*arrays, ours.side.offsets, ours.weights, theirs.side.offsets, theirs.weights)
            for arrays, (ours, theirs) in zip(found, directions, strict=True)
        ]

    def instance_distances(self, a: Block, b: Block) -> FloatArray:
        """Each instance of `a` against each of `b`, as if those were bags of one."""
        singles = np.arange(len(b.side.owners) + 1)
        alone = replace(b, side=b.side._replace(offsets=singles, owners=singles[:-1]))
        [(values, _)] = self._scan(a, alone, both=False)
        check_stopped()
        return values

    def _search(self, directions: list[tuple[Block, Block]]) -> list[tuple[FloatArray, Any]]:
        """What `_scan` gives, from trees; or nothing, where they are not faster."""
        sides = [(a.side, b.side) for a, b in directions]
        n_queries = min(len(self.ours.points), len(self.theirs.points))
        suited = self.kind == "nearest" and not self.plan.tanimoto
        if not suited or not trees.may_pay(sides, self.n_features, n_queries):
            return []
        found: list[tuple[FloatArray, Any]] = []
        for a, b in directions:
            # Theirs first: with few blocks, another thread is likely to be planting ours.
            theirs, ours = (self._forests.get(x, partial(trees.plant, x.side)) for x in (b, a))
            share = 0.5 if a is b else 1 / len(directions)  # One tile serves both directions.
            values = trees.search(ours, theirs, share, gaps=self.plan.gaps)
            if values is None:
                return []
            values = np.sqrt(values, out=values) if self.plan.form == tiles.ROOT else values
            found.append((np.multiply(values, self.plan.factor, out=values), None))
        return found

    def _scan(self, a: Block, b: Block, *, both: bool) -> list[tuple[FloatArray, Any]]:
        """The values and partners of a's instances in b's bags and, with `both`, the reverse."""
        plan = self.plan._replace(same=a is b, skip_own=a is b and self.kind == "nearest")
        tracked = self.kind in ("partner", "pulled")
        shapes = [(x.side.n_instances, y.side.n_bags) for x, y in [(a, b), (b, a)][: 1 + both]]
        lines = [make_lines(plan, *shape, with_partners=tracked) for shape in shapes]
        there, back = lines[0], lines[-1] if both or plan.same else NO_LINES
        # The columns are copied into panels, so they should be the fewer.
        swap = both and b.side.n_instances < a.side.n_instances
        rows, columns, down, across = (a, b, back, there) if swap else (b, a, there, back)
        given = rows.side, columns.side, down, across, plan

        share = b.side.n_bags / b.side.n_instances
        share += a.side.n_bags / a.side.n_instances if both or plan.same else 0
        if not (
            rows.codes
            and columns.codes
            and screening.pays(self.n_features, share)
            and screening.scan(*given, rows.codes, columns.codes)
        ):
            tiles.scan(*given, make_scratch(self.n_features), stop_flag())
        return [_by_instance(each, shape, plan) for each, shape in zip(lines, shapes, strict=True)]


def _by_instance(
    lines: Lines, shape: tuple[int, int], plan: Plan
) -> tuple[FloatArray, FloatArray | None]:
    """The finished values, and any partners, as tables of instances by bags."""
    if not plan.early:
        tiles.finish(lines.values, plan.form, plan.factor)
    values = tiles.by_instance(lines.values, lines.stride, shape)
    if not len(lines.partners):
        return values, None
    return values, tiles.by_instance(lines.partners, lines.stride, shape)

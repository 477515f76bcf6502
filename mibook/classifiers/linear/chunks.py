"""Runs of bags that are small enough to work on, and the sample that stands for them all."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Self, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ...bags import Bags, FloatArray, IntArray, working_copy
from ...runtime.parallel import run_tasks
from ..task import Task

Table: TypeAlias = NDArray[Any]
"""A row for each instance or bag, in float32 or float64."""
Value = TypeVar("Value")

CHUNK_VALUES = 2**20
"""A chunk's features should stay in the processor's cache. A bag is never split."""
SAMPLE_INSTANCES = 2**15
SAMPLE_VALUES = 2**23
SAMPLE_BAGS = 2**12
LEAST_QUOTA = 64
"""Rather than thin bags further, which would lose their few telling instances, fewer are drawn."""


@dataclass(frozen=True)
class Chunk:
    """The packed instances of some bags, and each instance's share of its bag's weight."""

    positions: IntArray
    instances: Table
    sizes: IntArray
    shares: FloatArray
    has_missing: bool

    @classmethod
    def pack(
        cls, positions: IntArray, bags: Sequence[tuple[Table, FloatArray | None]], has_missing: bool
    ) -> Self:
        """From each bag's instances and weights."""
        tables = [instances for instances, _ in bags]
        sizes = np.array([len(table) for table in tables])
        weights = [each / each.max() for _, each in bags if each is not None]
        shares = np.concatenate(weights) if weights else np.ones(sizes.sum())
        shares /= np.add.reduceat(shares, sizes.cumsum() - sizes).repeat(sizes)
        instances = tables[0] if len(tables) == 1 else np.concatenate(tables)
        return cls(positions, working_copy(instances), sizes, shares, has_missing)

    @cached_property
    def starts(self) -> IntArray:
        return self.sizes.cumsum() - self.sizes

    def split(self, values: Table) -> list[Table]:
        """One table for each bag."""
        ends = zip(self.starts.tolist(), self.sizes.tolist(), strict=True)
        return [values[start : start + size] for start, size in ends]

    def spread(self, values: Table) -> Table:
        """Each bag's row, once for each of its instances."""
        return values.repeat(self.sizes, axis=0)

    def mean(self, values: Table) -> Table:
        """Each bag's weighted mean."""
        ends, shares = np.append(self.starts, len(values)), self.shares.astype(values.dtype)
        if len(self.sizes) == 1:
            return shares[None] @ values
        return sparse.csr_array((shares, np.arange(len(values)), ends)) @ values

    def reduce(self, operation: np.ufunc, values: Table) -> Table:
        """Each bag's sum, minimum or maximum. NumPy's `reduceat` goes column by column."""
        if values.shape[1] < 16 or values.size < 1024 * len(self.sizes):
            return operation.reduceat(values, self.starts)
        return np.array([operation.reduce(bag) for bag in self.split(values)])

    def maximum(self, values: Table) -> Table:
        return self.reduce(np.maximum, values)

    def soften(self, scores: Table) -> tuple[Table, Table]:
        """Each bag's log mean exp(scores), and how much of that mean each instance makes up."""
        top = self.maximum(scores)
        parts = np.exp(scores - self.spread(top))
        parts *= np.maximum(self.shares, 1e-30).astype(scores.dtype)[:, None]
        totals = self.reduce(np.add, parts)
        parts /= self.spread(totals)
        return top + np.log(totals), parts

    def pool(self, scores: Table, sharpness: float) -> Table:
        """The mean at sharpness 0, the maximum at infinity, and a soft maximum between them."""
        if sharpness == 0:
            return self.mean(scores)
        if sharpness == np.inf:
            return self.maximum(scores)
        return self.soften(sharpness * scores)[0] / sharpness


def present_sizes(bags: Bags) -> IntArray:
    """The sizes without the instances of weight 0."""
    if bags.instance_weights is None:
        return bags.sizes
    return np.add.reduceat(bags.instance_weights > 0, bags.offsets[:-1], dtype=np.int64)


def map_chunks(
    function: Callable[[Chunk], Value],
    bags: Bags,
    positions: IntArray | None = None,
    *,
    with_absent: bool = False,
    n_jobs: int | None = None,
) -> list[Value]:
    """One pass over the bags, or those at `positions`. Threads do not change the chunks.

    Instances of weight 0 are left out, unless `with_absent`.
    """
    positions = np.arange(len(bags)) if positions is None else positions
    values = bags.sizes[positions].cumsum() * max(bags.n_features, 128)
    runs = np.split(positions, np.flatnonzero(np.diff(values // CHUNK_VALUES)) + 1)
    weights = bags.weights

    def work(run: IntArray) -> Value:
        pairs = [(bags[at], weights[at] if weights else None) for at in run.tolist()]
        pairs = pairs if with_absent else [_present(*pair) for pair in pairs]
        return function(Chunk.pack(run, pairs, bags.has_missing))

    return run_tasks(work, runs, n_jobs=n_jobs, title="Bags")


def plan_sample(bags: Bags) -> tuple[int, int]:
    """The most instances in the sample, and the most from one bag."""
    sizes = present_sizes(bags)
    total = int(sizes.sum())
    if total <= min(SAMPLE_INSTANCES, 2 * SAMPLE_VALUES // bags.n_features):
        return total, total
    # A hundredth of the instances costs less to learn from than all of them cost to score.
    budget = min(max(SAMPLE_VALUES // bags.n_features, total // 100, 1024), SAMPLE_INSTANCES)
    # A power of two, so that the folds of an experiment ask for the same and can share it.
    quota = LEAST_QUOTA
    while quota < sizes.max() and np.minimum(sizes, 2 * quota).sum() <= budget:
        quota *= 2
    return budget, quota


def draw_sample(bags: Bags, task: Task, n_jobs: int | None = None) -> Chunk:
    """All instances if they are few; otherwise some from each bag, or from some of the bags."""
    budget, quota = plan_sample(bags)
    drawn = task.turns[:SAMPLE_BAGS]
    fits = np.minimum(present_sizes(bags), quota)[drawn].cumsum() <= budget
    chosen = bags[positions := np.sort(drawn[fits])]
    if quota < present_sizes(chosen).max():
        pairs = chosen.map_bags(("sample", quota), partial(_thin, quota=quota), n_jobs=n_jobs)
    else:
        pairs = list(map(_present, chosen, chosen.weights or [None] * len(chosen)))
    return Chunk.pack(positions, pairs, bags.has_missing)


def scatter(n: int, count: int) -> IntArray:
    """At most `count` of n positions, the same on every call."""
    return np.arange(n) if n <= count else np.random.default_rng(0).choice(n, count, replace=False)


def _present(instances: Table, weights: FloatArray | None) -> tuple[Table, FloatArray | None]:
    if weights is None or weights.all():
        return instances, weights
    return instances[weights > 0], weights[weights > 0]


def _thin(
    instances: Table, weights: FloatArray | None, quota: int
) -> tuple[Table, FloatArray | None]:
    instances, weights = _present(instances, weights)
    rows = scatter(len(instances), quota)
    return instances[rows], None if weights is None else weights[rows]

"""A matrix of bag distances, reduced from the pass block by block."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from ..bags import Bags, FloatArray
from . import abreast, reductions
from .blocks import Block, Kind, Pass, Table, products_pay, relative_weights
from .nearest import both_tables, find_tables
from .reductions import Combine
from .sharing import keeps_pair, slices_table
from .tiles import transposed


@dataclass(frozen=True)
class Job:
    """A validated request. No weight is 0, and `others` is None within one collection."""

    bags: Bags
    others: Bags | None
    metric: str = "euclidean"
    k: int = 3
    gamma: float | None = None
    pairing: str = "query"
    n_jobs: int | None = None
    products: bool | None = None
    """Whether sums use products. The parts of a job follow the whole, to give the same bits."""

    @property
    def columns(self) -> Bags:
        return self.bags if self.others is None else self.others

    @property
    def uses_products(self) -> bool:
        return products_pay(self.columns) if self.products is None else self.products


def reduce_nearest(
    job: Job, k: int, combine: Combine | None = None, *, directed: bool = False
) -> FloatArray:
    """`reduce_pass` with `reductions.of_nearest`, by a faster way where the bags allow it."""
    shared = slices_table(job.bags, job.others) or keeps_pair(job.bags, job.others)
    if shared or not abreast.pays(job.bags, job.others, job.metric):
        reduce = partial(reductions.of_nearest, k=k)
        return reduce_pass(job, "nearest", reduce, combine, directed=directed)
    sweep = Pass(job.bags, job.others, job.metric, "nearest")
    return abreast.matrix(sweep, k, combine, job.n_jobs)


def reduce_pass(
    job: Job,
    kind: Kind,
    reduce: Callable[[Table], FloatArray],
    combine: Combine | None = None,
    *,
    directed: bool = False,
) -> FloatArray:
    """Apply `reduce` to tables of this kind. With `combine`, apply it in both directions."""

    def settle(tables: list[Table], mirrored: bool) -> tuple[FloatArray, FloatArray]:
        """The distances from the first bags to the second, and back."""
        reduced = [reduce(table) for table in tables]
        there, back = reduced[0], reduced[-1]
        if combine:
            sizes = np.diff(tables[0].offsets)[:, None], np.diff(tables[0].other_offsets)
            there = combine(there, transposed(back), *sizes)
        elif mirrored and not directed:  # The two halves may differ by rounding.
            there = np.where(np.tri(len(there), dtype=bool), there.T, there)
        return there, back if directed or not same else transposed(there)

    same = job.others is None
    if tables := _remembered_tables(job, kind, both=combine is not None and not same):
        return settle(tables, same)[0]

    products = kind == "mean" and job.uses_products
    sweep = Pass(job.bags, job.others, job.metric, kind, job.gamma, products)
    out = np.empty((len(job.bags), len(job.columns)))

    def work(a: Block, b: Block) -> None:
        tables = sweep.tables(a, b, both=combine is not None or (same and directed))
        out[a.bags, b.bags], back = settle(tables, a is b)
        if same and a is not b:
            out[b.bags, a.bags] = back

    sweep.run(work, job.n_jobs)
    return out


def _remembered_tables(job: Job, kind: Kind, *, both: bool) -> list[Table]:
    """The whole tables, where shared bags keep them for the next distance."""
    bags, others = job.bags, job.columns
    pairs = [(bags, others), (others, bags)][: 1 + both]
    if kind in ("nearest", "partner") and slices_table(bags, job.others):
        return [_table(a, b, *find_tables(a, b, job.metric, kind, job.n_jobs)) for a, b in pairs]
    if kind == "nearest" and keeps_pair(bags, job.others):
        ours, theirs = bags.with_weights(None), others.with_weights(None)
        compute = partial(both_tables, ours, theirs, job.metric, job.n_jobs)
        found = ours.recall(("both tables", job.metric), compute, against=theirs)
        return [_table(a, b, values) for (a, b), values in zip(pairs, found, strict=False)]
    return []


def _table(
    bags: Bags, others: Bags, values: FloatArray, partners: FloatArray | None = None
) -> Table:
    # Read-only offsets would have every reduction compiled a second time.
    ours, theirs = ((each.offsets.copy(), relative_weights(each)) for each in (bags, others))
    return Table(values, partners, *ours, *theirs)

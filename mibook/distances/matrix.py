"""A matrix of bag distances, reduced from the pass block by block."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from ..bags import Bags, FloatArray, IntArray
from .blocks import Block, Kind, Pass, Table, relative_weights
from .nearest import find_tables, keeps_table
from .tiles import transposed

Combine: TypeAlias = Callable[[FloatArray, FloatArray, IntArray, IntArray], FloatArray]
"""From the distances there and back, and the sizes of both bags, to a symmetric distance."""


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

    @property
    def columns(self) -> Bags:
        return self.bags if self.others is None else self.others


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
            there = np.minimum(there, there.T)
        return there, back if directed or not same else transposed(there)

    same = job.others is None
    if kind in ("nearest", "partner") and keeps_table(job.bags, job.others):
        tables = [_recall_table(job, job.bags, job.columns, kind)]
        if combine and not same:
            tables.append(_recall_table(job, job.columns, job.bags, kind))
        return settle(tables, same)[0]

    sweep = Pass(job.bags, job.others, job.metric, kind, job.gamma)
    out = np.empty((len(job.bags), len(job.columns)))

    def work(a: Block, b: Block) -> None:
        tables = sweep.tables(a, b, both=combine is not None or (same and directed))
        out[a.bags, b.bags], back = settle(tables, a is b)
        if same and a is not b:
            out[b.bags, a.bags] = back

    sweep.run(work, job.n_jobs)
    return out


def _recall_table(job: Job, bags: Bags, others: Bags, kind: Kind) -> Table:
    values, *partners = find_tables(bags, others, job.metric, kind, job.n_jobs)
    ours, theirs = ((each.offsets, relative_weights(each)) for each in (bags, others))
    return Table(values, partners[0] if partners else None, *ours, *theirs)

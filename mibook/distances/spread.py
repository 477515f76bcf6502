"""A long distance matrix as jobs for a cache or a cluster, with the same result to the last bit."""

import math
from collections.abc import Callable

import numpy as np

from ..bags import Bags, FloatArray
from ..runtime.resources import map_jobs
from .blocks import cut
from .matrix import Job

JOB_SECONDS = 0.25
"""What one job should take, by `estimate_seconds`. Shorter calls are not spread."""
MOST_PARTS = 128


def spread(
    job: Job, compute: Callable[[Job], FloatArray], seconds: float, symmetric: bool
) -> FloatArray:
    """Compute the matrix in rectangles, each from two parts of the bags."""
    same, sides = job.others is None, (job.bags, job.columns)
    fewer, more = sorted(bags.n_instances for bags in sides)
    area = fewer * more * JOB_SECONDS / seconds
    size = max(math.sqrt(area), area / fewer, more / MOST_PARTS)
    rows, columns = (cut(bags.offsets, size, len(bags)) for bags in sides)
    runs = rows if same else rows + columns
    parts = [
        bags[run]
        for bags, each in zip(sides, (rows, runs[len(rows) :]), strict=True)
        for run in each
    ]
    pairs = [
        (i, j)
        for i in range(len(rows))
        for j in range(i * symmetric if same else len(rows), len(runs))
    ]
    out = np.empty((len(job.bags), len(job.columns)))

    def take(arguments: tuple[int, ...], result: list[FloatArray]) -> None:
        ours, theirs = runs[arguments[1]], runs[arguments[-1]]
        out[ours, theirs] = result[0]
        if same and symmetric:
            out[theirs, ours] = result[0].T

    settings = {name: getattr(job, name) for name in ("metric", "k", "gamma", "pairing")}
    options = compute, settings | {"products": job.uses_products}
    jobs = [(len(parts), *dict.fromkeys(pair)) for pair in pairs]
    map_jobs(_rectangle, [*parts, options], jobs, take, n_jobs=job.n_jobs, title="Distances")
    return out


def _rectangle(options: tuple, bags: Bags, others: Bags | None = None) -> list[FloatArray]:
    compute, settings = options
    return [compute(Job(bags, others, **settings))]

"""Distances built on every pair of instances: average and complete linkage, and the set kernel."""

import numpy as np

from ..bags import Bags, BagsLike, FloatArray, as_bags
from . import reductions
from .blocks import Block, Pass
from .matrix import Job, reduce_pass
from .nearest import instance_distances
from .workspace import SIDE

GAMMA_SAMPLE = 500
ROUNDING = 5e-13
"""A convolution distance below this is 0 but for the order in which its terms were added."""


def average(job: Job) -> FloatArray:
    return reduce_pass(job, "mean", reductions.mean)


def complete(job: Job) -> FloatArray:
    return reduce_pass(job, "farthest", reductions.largest)


def kernel(job: Job) -> FloatArray:
    """K(A,B) / √(K(A,A) K(B,B))."""
    values = reduce_pass(job, "mean", reductions.mean)
    if job.others is None:
        ours = theirs = np.sqrt(values.diagonal())
    else:
        ours, theirs = (np.sqrt(_own_kernels(bags, job)) for bags in (job.bags, job.others))
    for row, norm in zip(values, ours, strict=True):
        row /= norm * theirs
    values[values > 1 - ROUNDING / 2] = 1
    return values


def convolution(kernel: FloatArray) -> FloatArray:
    return np.subtract(1, np.square(kernel, out=kernel), out=kernel)


def _own_kernels(bags: Bags, job: Job) -> FloatArray:
    sweep = Pass(bags, None, job.metric, "mean", job.gamma, job.uses_products)
    own = np.empty(len(bags))

    def work(block: Block) -> None:
        own[block.bags] = reductions.mean(sweep.tables(block, block, both=False)[0]).diagonal()

    sweep.run(work, job.n_jobs, [(block,) for block in sweep.ours.split(2 * SIDE, len(bags))])
    return own


def default_gamma(bags: BagsLike) -> float:
    """1 / the median non-zero squared distance, within at most 500 of the instances.

    Examples
    --------
    >>> default_gamma([[[0], [0]], [[2]]])
    0.25
    """
    present = as_bags(bags).present().with_weights(None)

    def measure() -> float:
        instances, n = present.instances, present.n_instances
        sample = instances
        if n > GAMMA_SAMPLE:  # Steps of the golden ratio fall in with no period of the bags.
            sample = instances[(np.arange(GAMMA_SAMPLE) * (5**0.5 - 1) / 2 % 1 * n).astype(int)]
        squares = instance_distances(sample, metric="sqeuclidean")
        squares = squares[np.tri(len(sample), k=-1, dtype=bool)]
        if not squares.any():  # The few instances that differ, if any, were not in the sample.
            squares = instance_distances(instances, sample[:1], "sqeuclidean")
        return float(1 / np.median(squares[squares > 0])) if squares.any() else 1.0

    return present.recall("gamma", measure)

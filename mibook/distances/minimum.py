"""Distances built on mᵢ(B), each instance's distance to its nearest partner in the other bag."""

from functools import partial

import numpy as np

from ..bags import FloatArray
from .matrix import Job, reduce_nearest, reduce_pass
from .reductions import LARGEST, MEAN, Combine, paired_mean

PAIRINGS = ("query", "weighted", "nearest")


def _halfway(there: FloatArray, back: FloatArray, *_: object) -> FloatArray:
    there += back
    there *= 0.5
    return there


def single(job: Job) -> FloatArray:
    return reduce_nearest(job, 1)


def hausdorff(job: Job) -> FloatArray:
    return reduce_nearest(job, LARGEST, lambda x, y, *_: np.maximum(x, y))


def hmd(job: Job, combine: Combine | None = None) -> FloatArray:
    if job.pairing == "query":
        return reduce_nearest(job, MEAN, combine, directed=not combine)
    pulled = job.pairing == "weighted"
    reduce = partial(paired_mean, pulled=pulled)
    return reduce_pass(
        job, "pulled" if pulled else "partner", reduce, combine, directed=not combine
    )


def smd(job: Job) -> FloatArray:
    return hmd(job, _halfway)


def smd_pooled(job: Job) -> FloatArray:
    return hmd(job, lambda there, back, n, m: (there * n + back * m) / (n + m))


def smd_sum(job: Job) -> FloatArray:
    return hmd(job, lambda there, back, n, m: (there * n + back * m) / 2)


def k_hmd(job: Job, combine: Combine | None = None) -> FloatArray:
    return reduce_nearest(job, job.k, combine, directed=not combine)


def k_smd(job: Job) -> FloatArray:
    return k_hmd(job, _halfway)

"""The functions that compute any distance in the table."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..bags import Bags, BagsLike, FloatArray, as_bags
from ..options import check_choice, check_count, check_positive
from ..runtime.memory import check_memory
from ..runtime.resources import spreads
from . import spread
from .linkage import default_gamma
from .matrix import Job
from .metrics import METRICS
from .minimum import PAIRINGS
from .nearest import read_pair
from .sharing import shared_matrix
from .table import DISTANCES


def check_options(distance: str, metric: str, k: int, gamma: float | None, pairing: str) -> None:
    """Refuse what `pairwise_distances` would refuse whatever the bags."""
    accepted = DISTANCES[check_choice("distance", distance, DISTANCES)].metrics
    if check_choice("metric", metric, METRICS) not in accepted:
        raise ValueError(
            f"The distance {distance!r} has no form for the metric {metric!r}. "
            f"Accepted: {', '.join(accepted)}."
        )
    check_count("k", k)
    check_choice("pairing", pairing, PAIRINGS)
    if gamma is not None:
        check_positive("gamma", gamma)


def pairwise_distances(
    bags: BagsLike,
    others: "BagsLike | None" = None,
    distance: str = "smd",
    metric: str = "euclidean",
    *,
    k: int = 3,
    gamma: float | None = None,
    pairing: str = "query",
    n_jobs: int | None = None,
) -> FloatArray:
    """The distance from each of `bags` (the rows) to each of `others` (the columns).

    Weights that the bags carry are taken literally, and weight 0 marks an instance as absent.

    Parameters
    ----------
    bags, others : `Bags`, or lists of 2-D arrays. By default `others` are `bags`.
    distance : a name in `DISTANCES`, such as "smd", "hausdorff" or "emd".
    metric : between instances: "euclidean", "sqeuclidean", "manhattan", "cosine" or, for
        fingerprints and counts, "tanimoto".
    k : how many instances count in "k_hmd" and "k_smd".
    gamma : γ of "convolution"; by default `default_gamma(others)`.
    pairing : how weighted "hmd" and "smd" treat the partner. "query" ignores its weight. "nearest"
        multiplies by it. "weighted" also picks the partner with the least weight × distance.
    n_jobs : threads, which do not change the result; every core by default.

    Examples
    --------
    >>> pairwise_distances([[[0], [4]], [[5]]], distance="hmd")
    array([[0., 3.],
           [1., 0.]])
    """
    check_options(distance, metric, k, gamma, pairing)
    bags, others = read_pair(bags, others, metric, n_jobs)
    options = {"k": int(k), "gamma": gamma, "pairing": pairing}
    return DISTANCES[distance].finish(_answer(bags, others, distance, metric, n_jobs, options))


def set_kernel(
    bags: BagsLike,
    others: "BagsLike | None" = None,
    *,
    gamma: float | None = None,
    n_jobs: int | None = None,
) -> FloatArray:
    """K(A,B) / √(K(A,A) K(B,B)), where K sums vᵢwⱼ exp(−γ‖aᵢ − bⱼ‖²) over all pairs."""
    gamma = None if gamma is None else check_positive("gamma", gamma)
    bags, others = read_pair(bags, others, "euclidean", n_jobs)
    return _answer(bags, others, "convolution", "euclidean", n_jobs, {"gamma": gamma})


def estimate_seconds(bags: BagsLike, distance: str = "smd") -> float:
    """Roughly what one core needs for all distances within `bags`, from their shape alone."""
    bags = as_bags(bags, allow_missing=True, as_stored=True)
    return DISTANCES[check_choice("distance", distance, DISTANCES)].seconds(bags, bags) / 2


def _simplest(bags: Bags, distance: str) -> Bags:
    """Without absent instances, and without weights that are equal within each bag."""
    bags = bags.present()
    if (weights := bags.instance_weights) is None:
        return bags
    unequal = weights != np.repeat(weights[bags.offsets[:-1]], bags.sizes)
    if not unequal.any():
        return bags.with_weights(None)
    if not DISTANCES[distance].weighted:
        accepted = ", ".join(name for name, each in DISTANCES.items() if each.weighted)
        raise ValueError(
            f"{bags.name(bags.owners[unequal.argmax()])} has unequal weights, but the distance "
            f"{distance!r} has no weighted form. Use selection (weights of 0 and 1), or one "
            f"of {accepted}."
        )
    return bags


def _answer(
    bags: Bags,
    others: Bags | None,
    distance: str,
    metric: str,
    n_jobs: int | None,
    options: dict[str, Any],
) -> FloatArray:
    """What the distance's `compute` gives: from a cache or a cluster, from memory, or anew."""
    record, columns = DISTANCES[distance], others or bags
    sides = [(each, _simplest(each, distance)) for each in (bags, others) if each]
    weighted = any(simple.instance_weights is not None for _, simple in sides)
    thinned = any(simple.n_instances < given.n_instances for given, simple in sides)
    check_memory(
        8 * len(bags) * len(columns),
        f"A matrix of {len(bags):,} by {len(columns):,} distances",
        "Ask for some rows at a time, as in pairwise_distances(bags[:1000], bags).",
    )
    # Options that play no part must not keep two requests from sharing a result.
    options = {name: options[name] for name in record.options if weighted or name != "pairing"}
    if "gamma" in options:
        options["gamma"] = float(options["gamma"] or default_gamma(columns))
    job = Job(sides[0][1], others and sides[1][1], metric, n_jobs=n_jobs, **options)

    if spreads() and (seconds := record.seconds(job.bags, job.columns)) > spread.JOB_SECONDS:
        return spread.spread(job, record.compute, seconds, record.symmetric)

    def compute(ours: Bags, _: Bags | None) -> FloatArray:
        return record.compute(job if ours is bags else replace(job, bags=ours, others=None))

    key = distance, metric, *options.items()
    plain = not weighted and not thinned
    return shared_matrix(bags, others, key, compute, plain=plain, solves=record.solves)

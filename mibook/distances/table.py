"""The table of bag distances. Whatever is known about a distance stands in its row."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass

import numpy as np

from ..bags import Bags, FloatArray
from . import linkage, minimum, shares, transport, trees
from .matrix import Job
from .metrics import METRICS


@dataclass(frozen=True)
class Distance:
    compute: Callable[[Job], FloatArray]
    title: str
    """Its name in words, as within a sentence."""
    summary: str
    _: KW_ONLY
    weighted: bool = False
    symmetric: bool = True
    options: tuple[str, ...] = ()
    metrics: tuple[str, ...] = METRICS
    default: bool = True
    """Whether `compare` runs it without being asked."""
    mild_weights: bool = True
    """Whether automatic weights should be mild, as sharp ones serve only means of nearest pairs."""
    share: Callable[[shares.Pairs], FloatArray] | None = None
    """How nearest pairs make it up, if they do."""
    solving: tuple[float, float] | None = None
    """If it solves a problem for each pair of bags: the seconds per pair, and per entry of one."""
    finish: Callable[[FloatArray], FloatArray] = np.asarray
    """Turns what `compute` gives, which another function may share, into distances."""

    @property
    def from_table(self) -> bool:
        """Whether it is reduced from the nearest table, so that one pass serves all of its kind."""
        return self.share is not None

    @property
    def solves(self) -> bool:
        return self.solving is not None

    def seconds(self, bags: Bags, others: Bags) -> float:
        """Roughly what one core needs for the distances from `bags` to `others`."""
        n_pairs: float = bags.n_instances * others.n_instances
        if self.from_table:
            n_pairs = min(n_pairs, trees.usual_effort(bags, others))
        seconds = n_pairs * (bags.n_features + 16) * 1.6e-11
        if self.solving:
            per_pair, per_entry = self.solving
            entries = (bags.sizes**1.1).sum() * (others.sizes**1.1).sum()
            seconds += len(bags) * len(others) * per_pair + entries * per_entry
        return float(seconds)


DISTANCES = {
    "average": Distance(
        linkage.average,
        "average linkage",
        "mean distance over all pairs of instances",
        weighted=True,
    ),
    "single": Distance(
        minimum.single,
        "single linkage",
        "distance of the closest pair of instances",
        share=shares.nearest,
    ),
    "complete": Distance(
        linkage.complete, "complete linkage", "distance of the farthest pair of instances"
    ),
    "hausdorff": Distance(
        minimum.hausdorff,
        "Hausdorff distance",
        "largest distance from an instance to the other bag",
        share=shares.farthest,
    ),
    "hmd": Distance(
        minimum.hmd,
        "one-way mean minimum distance",
        "mean distance from an instance to the other bag",
        weighted=True,
        symmetric=False,
        options=("pairing",),
        mild_weights=False,
        share=shares.by_direction,
    ),
    "smd": Distance(
        minimum.smd,
        "mean minimum distance",
        "mean distance from an instance to the other bag, averaged over both directions",
        weighted=True,
        options=("pairing",),
        mild_weights=False,
        share=shares.by_direction,
    ),
    "smd_pooled": Distance(
        minimum.smd_pooled,
        "pooled mean minimum distance",
        "mean distance to the other bag, over the instances of both bags",
        default=False,
        share=shares.pooled,
    ),
    "smd_sum": Distance(
        minimum.smd_sum,
        "sum of minimum distances",
        "half the summed distance to the other bag, over the instances of both bags",
        default=False,
        share=shares.halves,
    ),
    "k_hmd": Distance(
        minimum.k_hmd,
        "one-way mean of the k smallest distances",
        "mean distance to the other bag, over the k best-matched instances",
        symmetric=False,
        options=("k",),
        share=shares.k_by_direction,
    ),
    "k_smd": Distance(
        minimum.k_smd,
        "mean of the k smallest distances",
        "mean distance over the k best-matched instances, averaged over both directions",
        options=("k",),
        share=shares.k_by_direction,
    ),
    "convolution": Distance(
        linkage.kernel,
        "set-kernel distance",
        "1 − the squared, normalised Gaussian set kernel",
        weighted=True,
        options=("gamma",),
        metrics=("euclidean",),
        finish=linkage.convolution,
    ),
    "emd": Distance(
        transport.emd,
        "earth mover's distance",
        "least cost of moving one bag's mass onto the other",
        weighted=True,
        solving=(3e-5, 4e-8),
    ),
    "matching": Distance(
        transport.matching,
        "matching distance",
        "mean distance in the best one-to-one matching",
        solving=(5e-6, 1.2e-8),
    ),
}

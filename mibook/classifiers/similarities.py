"""How alike two bags are: the kernels of the members that compare whole bags.

`learn` fixes a kernel's settings without labels, and returns it between the training bags.
`between` is handed the same training bags again. All that is learned is in plain attributes.
"""

from typing import TypeAlias

import numpy as np

from ..bags import Bags, FloatArray
from ..distances import DISTANCES, default_gamma, instance_distances, pairwise_distances, set_kernel
from ..transformers import BagPooler
from .linear.chunks import scatter
from .linear.views import WHITENING_ROWS, damp, likeness, loud_axes
from .task import Task


class ByDistances:
    """A Gaussian kernel on a bag's standardised distances to the prototypes, or theirs to it."""

    def __init__(self, distance: str, *, inward: bool = False) -> None:
        self.distance, self.inward = distance, inward

    def _describe(self, queries: Bags, bags: Bags) -> FloatArray:
        pair = [queries, bags[self.prototypes]]
        if not DISTANCES[self.distance].weighted:
            pair = [each.with_weights(None) for each in pair]
        if self.inward:
            return pairwise_distances(pair[1], pair[0], self.distance).T
        return pairwise_distances(pair[0], pair[1], self.distance)

    def learn(self, bags: Bags, task: Task) -> FloatArray:
        self.prototypes = task.prototypes
        table = self._describe(bags, bags)
        self.centre, deviations = table.mean(axis=0), table.std(axis=0)
        self.scale = np.where(deviations > 1e-12 * self.centre, deviations, 1)
        self.rows = (table - self.centre) / self.scale
        return likeness(self.rows, self.rows, 0.5 / len(self.prototypes))

    def between(self, queries: Bags, bags: Bags) -> FloatArray:
        rows = (self._describe(queries, bags) - self.centre) / self.scale
        return likeness(rows, self.rows, 0.5 / len(self.prototypes))


class ByPooling:
    """A Laplacian kernel on each feature's minimum, maximum and mean in the bag."""

    def _describe(self, bags: Bags) -> FloatArray:
        return BagPooler(["min", "max", "mean"]).fit_transform(bags)

    def learn(self, bags: Bags, task: Task) -> FloatArray:
        self.rows = self._describe(bags)
        distances = instance_distances(self.rows, metric="manhattan")
        self.width = distances.mean() or 1.0
        return np.exp(-distances / self.width)

    def between(self, queries: Bags, bags: Bags) -> FloatArray:
        distances = instance_distances(self._describe(queries), self.rows, "manhattan")
        return np.exp(-distances / self.width)


class ByWhitenedMeans:
    """An exponential kernel on the bags' means, damped where the instances of one bag differ most.

    With many features, a few factors that they share drown all else. Few bags cannot tell which
    those are, but their many instances can.
    """

    def learn(self, bags: Bags, task: Task) -> FloatArray:
        means = BagPooler().fit_transform(bags)
        drawn = scatter(bags.n_instances, WHITENING_ROWS)
        self.axes = loud_axes(bags.instances[drawn] - means[bags.owners[drawn]])
        self.centre = means.mean(axis=0)
        self.rows = damp(means - self.centre, self.axes)
        distances = instance_distances(self.rows)
        self.width = distances.mean() or 1.0
        return np.exp(-distances / self.width)

    def between(self, queries: Bags, bags: Bags) -> FloatArray:
        rows = damp(BagPooler().fit_transform(queries) - self.centre, self.axes)
        return np.exp(-instance_distances(rows, self.rows) / self.width)


class BySetKernel:
    """The normalised set kernel, at a multiple of the default γ."""

    def __init__(self, factor: float) -> None:
        self.factor = factor

    def learn(self, bags: Bags, task: Task) -> FloatArray:
        self.gamma = self.factor * default_gamma(bags)
        return self.between(bags, bags)

    def between(self, queries: Bags, bags: Bags) -> FloatArray:
        return set_kernel(queries, bags, gamma=self.gamma)


Similarity: TypeAlias = ByDistances | ByPooling | ByWhitenedMeans | BySetKernel

SIMILARITIES: dict[str, Similarity] = {
    "smd": ByDistances("smd"),
    "hmd_to": ByDistances("hmd"),
    "hmd_from": ByDistances("hmd", inward=True),
    "single": ByDistances("single"),
    "whitened_mean": ByWhitenedMeans(),
    "pooled": ByPooling(),
    "wide_kernel": BySetKernel(1),
    "narrow_kernel": BySetKernel(8),
}
"""By the names that model files use."""

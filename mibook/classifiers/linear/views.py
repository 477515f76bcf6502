"""Ways to describe an instance, all learned without labels."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.utils.extmath import randomized_svd

from ...bags import FloatArray
from ..ranks import find_quantiles, mid_ranks
from .chunks import Chunk, Table, scatter

N_QUANTILES = 32
BLOCK = 1024
FARTHEST = 1e4
"""In standard deviations. Values are clipped here, so that no square overflows."""
MOST_AVERAGED = 3
N_COMPONENTS = 64
QUIET = 0.01
"""An axis with less than this share of the features' mean variance is never damped."""
ENOUGH_ROWS = 4096
"""For quantiles, landmarks and principal components."""
WHITENING_ROWS = 2048

KERNELS = {"standard_kernel": "standard", "rank_kernel": "rank"}
"""Each kernel view, and the view in which its landmarks lie."""


@dataclass
class Views:
    """What the views need to know of the training instances. None of it is an instance.

    standard : each feature less its `mean`, times `factor`. A missing value counts as the mean.
    rank : each feature's rank among its `quantiles`.
    standard_kernel, rank_kernel : exp(−γ d²) for the distance d to each of the `landmarks`.
    whitened : standard features times `whitening`, and then the length of that vector.
        If `centred`, the bag's own mean is subtracted first.
    extremes : a row for each bag, with the minima, maxima and deviations of its standard
        features, and the maxima of its `rank_kernel` features.
    """

    precision: str
    mean: FloatArray
    factor: FloatArray
    quantiles: FloatArray
    landmarks: dict[str, FloatArray]
    gammas: dict[str, float]
    whitening: FloatArray | None = None
    centred: bool = False

    @classmethod
    def learn(cls, sample: Chunk, *, precision: str, n_landmarks: int) -> Self:
        """All views but `whitened`. They are computed in `precision`, "float32" or "float64"."""
        mean, factor = _moments(sample.instances)
        rows = sample.instances[scatter(len(sample.instances), ENOUGH_ROWS)]
        quantiles = find_quantiles(_fill(rows, mean), N_QUANTILES)
        views = cls(precision, mean, factor, quantiles, {}, {})
        one_bag = Chunk.pack(np.arange(1), [(rows, None)], sample.has_missing)
        few = Features(views, one_bag)
        for kernel, base in KERNELS.items():
            views.landmarks[kernel], views.gammas[kernel] = _landmarks(few[base], n_landmarks)
        return views

    def learn_whitening(self, sample: "Features", *, centred: bool) -> None:
        """For large bags, `whitened` takes the place of `standard_kernel`, which is slow there."""
        self.centred = centred
        del self.landmarks["standard_kernel"], self.gammas["standard_kernel"]
        rows = sample.centred() if centred else sample["standard"]
        rows = rows[scatter(len(rows), max(ENOUGH_ROWS, 2**20 // rows.shape[1]))]
        _, lengths, axes = randomized_svd(rows, N_COMPONENTS, n_iter=2, random_state=0)
        self.whitening = axes.T / np.sqrt(lengths.astype(float) ** 2 / len(rows) + 0.01)

    def __contains__(self, view: str) -> bool:
        return view in self.landmarks or view not in KERNELS

    def basis(self, kernel: str) -> FloatArray:
        """Turns a kernel view into Nyström features, whose dot products are near the kernel."""
        landmarks = self.landmarks[kernel]
        values, vectors = np.linalg.eigh(likeness(landmarks, landmarks, self.gammas[kernel]))
        kept = values > 1e-5 * values[-1]
        return vectors[:, kept] / np.sqrt(values[kept])


class Features(dict[str, Table]):
    """The instances of a chunk in each view, computed by its method when first asked for."""

    def __init__(self, views: Views, chunk: Chunk) -> None:
        self.views, self.chunk = views, chunk
        self._rows: dict[str, Table] = {}

    def __missing__(self, name: str) -> Table:
        if name in KERNELS:
            landmarks, gamma = self.views.landmarks[name], self.views.gammas[name]
            self[name] = likeness(self[KERNELS[name]], landmarks, gamma)
        else:
            self[name] = getattr(self, f"_{name}")()
        return self[name]

    def per_bag(self, name: str) -> Table:
        """A row for each bag: its mean in a view of instances, or its `extremes`."""
        if name not in self._rows:
            self._rows[name] = (
                self._extremes() if name == "extremes" else self.chunk.mean(self[name])
            )
        return self._rows[name]

    def centred(self) -> Table:
        """Standard features, less the mean of their own bag."""
        return self["standard"] - self.chunk.spread(self.per_bag("standard"))

    def _filled(self) -> Table:
        """In the stored precision if that is higher: beside a large offset, each digit counts."""
        instances = self.chunk.instances
        instances = instances.astype(np.result_type(instances, self.views.precision), copy=False)
        return _fill(instances, self.views.mean) if self.chunk.has_missing else instances

    def _standard(self) -> Table:
        filled = self["filled"]
        with np.errstate(over="ignore"):
            values = filled - self.views.mean.astype(filled.dtype)
            values *= self.views.factor.astype(filled.dtype)
        values.clip(-FARTHEST, FARTHEST, out=values)
        return values.astype(self.views.precision, copy=False)

    def _rank(self) -> Table:
        ranks = mid_ranks(self["filled"], self.views.quantiles)
        ranks -= self.views.quantiles.shape[1]
        return ranks.astype(self.views.precision, copy=False)

    def _whitened(self) -> Table:
        assert self.views.whitening is not None
        whitening = np.pad(self.views.whitening, [(0, 0), (0, 1)])  # Room for the length.
        points = self["standard"] @ whitening.astype(self.views.precision)
        if self.views.centred:
            points -= self.chunk.spread(self.chunk.mean(points))
        points[:, -1] = np.sqrt(_squares(points))
        return points

    def _extremes(self) -> Table:
        standard, reduce = self["standard"], self.chunk.reduce
        ends = [reduce(np.minimum, standard), reduce(np.maximum, standard)]
        variances = self.chunk.mean(np.square(standard)) - self.per_bag("standard") ** 2
        nearest = reduce(np.maximum, self["rank_kernel"])
        return np.hstack([*ends, np.sqrt(variances.clip(0)), nearest])


def loud_axes(rows: Table) -> FloatArray:
    """For `damp`: the leading principal axes of centred rows, shortened by how little they vary."""
    _, lengths, axes = randomized_svd(rows, N_COMPONENTS, n_iter=2, random_state=0)
    floor = max(lengths[-1], np.sqrt(QUIET * np.vdot(rows, rows) / rows.shape[1])) or 1
    return axes.T * np.sqrt(1 - floor / np.maximum(lengths, floor), dtype=float)


def damp(rows: Table, axes: FloatArray) -> FloatArray:
    """Shrink rows along the `loud_axes`, until those vary no more than the rest."""
    return rows - rows @ axes @ axes.T


def _fill(instances: Table, mean: FloatArray) -> Table:
    return np.where(np.isnan(instances), mean.astype(instances.dtype), instances)


def _moments(instances: Table) -> tuple[FloatArray, FloatArray]:
    """Each feature's mean and 1 / its deviation. A constant or blank feature has factor 0."""
    low = np.nan_to_num(np.fmin.reduce(instances)).astype(float)
    span = np.nan_to_num(np.fmax.reduce(instances)) - low
    # Moments taken within [0, 1] neither overflow nor lose digits to an offset.
    unit = instances - low
    unit /= np.where(span > 0, span, 1)
    missing = np.isnan(unit)
    unit[missing] = 0
    mean = unit.sum(axis=0) / np.maximum(len(unit) - missing.sum(axis=0), 1)
    unit -= mean
    unit[missing] = 0
    deviation = span * np.sqrt(np.einsum("ij,ij->j", unit, unit) / len(unit))
    return low + span * mean, 1 / np.where(deviation > 0, deviation, np.inf)


def _landmarks(points: Table, count: int) -> tuple[FloatArray, float]:
    """Means of a few neighbouring points, so that no instance is kept; and 1 / the median d²."""
    seeds = scatter(len(points), count)
    norms = _squares(points)
    squares = norms[seeds, None] + norms - 2 * points[seeds] @ points.T
    # Rounding leaves equal points a little apart, and would choose among equally near ones.
    squares = np.rint(squares / (1e-4 * norms.mean() or 1))
    n_averaged = min(MOST_AVERAGED, max(2, len(points) // 20))
    nearest = np.argpartition(squares, min(n_averaged, len(points)) - 1)[:, :n_averaged]
    apart = squares[:, seeds][squares[:, seeds] > 0]
    median = 1e-4 * np.median(apart) if apart.size else 1
    return points[nearest].mean(axis=1, dtype=float), 1 / float(median * norms.mean() or 1)


def likeness(points: Table, landmarks: FloatArray, gamma: float) -> Table:
    """The Gaussian kernel. scikit-learn's goes through float64, at several times the cost."""
    # With 1 and |x|² beside each point, one matrix product gives the whole exponent.
    minus = -np.ones(len(landmarks))
    factors = gamma * np.vstack([2 * landmarks.T, -_squares(landmarks), minus])
    factors = factors.astype(points.dtype)
    out = np.empty((len(points), len(landmarks)), points.dtype)
    for first in range(0, len(points), BLOCK):
        rows, block = points[first : first + BLOCK], out[first : first + BLOCK]
        extended = np.column_stack([rows, np.ones(len(rows), rows.dtype), _squares(rows)])
        np.matmul(extended, factors, out=block)
        np.exp(block.clip(-50, 0, out=block), out=block)  # Subnormal numbers are slow.
    return out


def _squares(points: Table) -> Any:
    return np.einsum("ij,ij->i", points, points)

"""Intervals and tests for scores on held-out bags.

What is uncertain about a score is which bags, or groups of bags, happened to be collected. So its
variance comes from how these independent *units* differ, and not from the folds, which only
arrange the same units in several ways. `benchmarks/calibration.py` measures the error rates.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtri, stdtr, stdtrit

from ..bags import FloatArray, IntArray
from ..target import Answers, Score, Target

ALPHA = 0.05

# The simulation set the constants below: about the narrowest intervals that keep their coverage.
OVERLAP = 1.8
"""In cross-validation each unit also trains the models that judge the others. That can double the
variance of a score when nothing is learned, and adds less the more stable the models are."""
FEW_FOR_CLASSES, FEW_FOR_NUMBERS = 3.0, 7.5
"""With so few units, their spread shows only half of the variance."""
SWING = 1.5
"""Units that train each other's models can all go wrong together. That adds so many squared
steps to the variance of a difference, or of a score halfway along its range."""
DRIFT = 0.35
"""The variance of a score's log-odds between training sets, times the units of the rarest class."""


@dataclass(frozen=True)
class Samples:
    """A score of several methods: a row per method, and a column per independent unit.

    The values are pseudo-values: their mean is the score, and their spread gives its variance. So
    sums and differences of rows are the samples of those sums and differences.

    Examples
    --------
    >>> from mibook.target.scores import CLASS_SCORES
    >>> right = pd.DataFrame([[1.0] * 20], index=["kNN"])
    >>> Samples(right, CLASS_SCORES["accuracy"], step=1 / 20).scores().round(2)
         mean   low  high
    kNN   1.0  0.82   1.0
    """

    values: pd.DataFrame
    score: Score
    step: float = 0.0
    """What one more unit could change. Units that all agree are luck and not certainty."""
    inflation: float = 1.0
    """The variance is so many times what the spread of the values shows."""
    drift: float = 0.0
    """The variance that other training sets add to the log-odds; 0 for one fitted model."""
    slip: float = 0.0
    """What a group that is wrong as a whole would cost, where that is more than `step`. Without
    errors nothing shows how alike a group's bags are, so at the ends of the range groups count."""

    def estimate(self) -> pd.DataFrame:
        """For differences: each row's mean, its 95 % interval, and the two-sided p of "it is 0"."""
        mean, error, freedom = self._moments()
        error = np.sqrt(error**2 + self._swing)
        margin = stdtrit(freedom, 1 - ALPHA / 2) * error
        p = 2 * stdtr(freedom, -np.abs(_ratio(mean, error)))
        return self._table(mean=mean, low=mean - margin, high=mean + margin, p=p)

    def scores(self) -> pd.DataFrame:
        """Each row's mean and 95 % interval, which leans away from the ends of the range."""
        mean, error, freedom = self._moments()
        best, worst, t = self.score.best, self.score.worst, stdtrit(freedom, 1 - ALPHA / 2)
        if math.isinf(worst):  # An error is known to within a factor.
            spread = np.minimum(t * _ratio(error, np.abs(mean - best)), 30)
            ends = best + (mean - best) * np.exp([-spread, spread])
        else:  # Wilson's interval, for the number of independent trials with the same variance.
            share, crowd = (mean - worst) / (best - worst), t**2 / self._trials(mean, error)
            margin = np.sqrt(crowd * (share * (1 - share)).clip(0) + crowd**2 / 4)
            shares = (share + crowd / 2 + [-margin, margin]) / (1 + crowd)
            ends = worst + (best - worst) * shares.round(14)
        return self._table(mean=mean, low=ends.min(axis=0), high=ends.max(axis=0))

    def p_better_than(self, level: float) -> pd.Series:
        """Twice the one-sided p-value: below 0.05 just where `scores` lies beyond `level`."""
        mean, error, freedom = self._moments()
        best, worst = self.score.best, self.score.worst
        if math.isinf(worst):
            left = np.maximum(np.abs(mean - best), 1e-300)
            t = _ratio(np.log(abs(level - best) / left), error / left)
        else:
            variance = (level - worst) * (best - level) / self._trials(mean, error)
            t = _ratio(mean - level, np.sqrt(variance))
        return pd.Series(np.minimum(1, 2 * stdtr(freedom, -t)), self.values.index)

    def detectable(self, level: float) -> float:
        """About the weakest true score that would beat `level` in four data sets of five.

        It is NaN if even the best score might not.
        """
        mean, error, _ = self._moments()
        best, worst = self.score.best, self.score.worst
        t, power = stdtrit(max(self.values.shape[1] - 1, 1), 1 - ALPHA / 2), ndtri(0.8)
        grid = np.linspace(0, 1, 1001)[1:-1]
        if math.isinf(worst):  # The share of variance that is explained, for normal errors.
            noise = 2 * np.sqrt(grid * self.inflation / self.values.shape[1])
            shows = -np.log1p(-grid) >= (t + power) * noise
            scores = best + (level - best) * (1 - grid) ** (0.5 if self.score.has_units else 1)
        else:
            scores = level + (best - level) * grid
            spread = t * np.sqrt((level - worst) * (best - level))
            spread += power * np.sqrt((scores - worst) * (best - scores))
            shows = scores - level >= spread / np.sqrt(self._trials(mean, error).min())
        return float(scores[shows.argmax()]) if shows.any() and level != best else math.nan

    def minus(self, reference: str) -> Samples:
        """The other rows' paired differences from one row."""
        return replace(self, values=self.values.drop(index=reference) - self.values.loc[reference])

    @property
    def _swing(self) -> float:
        return SWING * self.step**2 if self.drift else 0.0

    def _moments(self) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Each row's mean, its standard error, and the degrees of freedom of that."""
        values = self.values.to_numpy()
        n, mean = values.shape[1], values.mean(axis=1)
        squares = (values - mean[:, None]) ** 2
        freedom = np.full(len(values), max(n - 1.0, 1))
        if n < 2:  # One unit shows no spread, so the interval is the whole range.
            return mean, np.full(len(values), 1e9 * np.maximum(1, np.abs(mean))), freedom
        if math.isinf(self.score.worst):  # A few large errors can make up most of the variance.
            shares = _ratio(squares, squares.sum(axis=1, keepdims=True))
            freedom = np.minimum(freedom, _ratio(2, (shares**2).sum(axis=1)))
        variance = self.inflation * squares.sum(axis=1) / n**2 + self.step**2
        return mean, np.sqrt(variance), freedom.clip(1)

    def _trials(self, mean: FloatArray, error: FloatArray) -> FloatArray:
        """The number of coin tosses whose share of heads would be as uncertain as the score."""
        best, worst = self.score.best, self.score.worst
        share, step = (mean - worst) / (best - worst), self.step / (best - worst)
        spread = (share * (1 - share)).clip(0)
        if self.score.by_class and worst < 0:
            # Matthews' correlation grows as the root of a rare class's hits. Where there are none,
            # the values show no spread, so the error is at least what half a hit would add.
            error = np.maximum(error, np.sqrt(mean**2 + self.step / 2) - np.abs(mean))
        variance = (error**2 + 4 * spread * self._swing) / (best - worst) ** 2
        added = step * self.step / max(self.step, self.slip)
        return 1 / (variance / (spread + added) + self.drift * spread)

    def _table(self, **columns: FloatArray) -> pd.DataFrame:
        return pd.DataFrame(columns, index=self.values.index)


def _ratio(above: ArrayLike, below: FloatArray) -> FloatArray:
    """A quotient in which 0 / 0 is 0."""
    with np.errstate(over="ignore"):
        return np.asarray(above) / np.maximum(below, 1e-300)


def take_samples(
    score: Score,
    folds: Sequence[Answers],
    tested: IntArray,
    units: IntArray,
    names: Sequence[object],
    *,
    trained_on: Target | None,
) -> Samples:
    """The samples of a score.

    Parameters
    ----------
    tested : the position of the bag behind each answer, through all the folds.
    units : each bag's independent unit, by position.
    trained_on : all the labels, if the tested bags also trained the models of other folds.
    """
    value, influence = score.over(folds)
    truth = pd.factorize(np.concatenate([fold.truth for fold in folds]))[0]
    kinds = truth if score.by_class else np.zeros_like(truth)
    columns, bags = pd.factorize(units[tested])[0], pd.factorize(tested)[0]
    n_units, n_kinds = columns.max() + 1, kinds.max() + 1
    shares = 1 / np.bincount(kinds)[kinds]

    # A unit that is much of its class pulls the class's mean towards itself, and hides its error.
    held = np.zeros((n_units, n_kinds))
    np.add.at(held, (columns, kinds), shares)
    leverage = np.minimum((held**2).sum(axis=1) / held.sum(axis=1), 0.5)
    sums = np.array([np.bincount(columns, row) for row in influence]) / np.sqrt(1 - leverage)
    values = value[:, None] + n_units * (sums - sums.mean(axis=1, keepdims=True))

    # A group of one label can be wrong as a whole. Any group can be out of place in a ranking.
    of_units, of_bags = held.mean(axis=1), np.bincount(bags, shares) / n_kinds
    first = np.unique(columns, return_index=True)[1]
    is_pure = np.bincount(columns, truth != truth[first][columns]) == 0
    step = max(_heavy(of_bags), _heavy(of_units if score.by_rank else of_units * is_pure / 2))
    width = 0.0 if math.isinf(score.worst) else abs(score.best - score.worst)

    n_telling = (of_units**2).sum() ** 2 / (of_units**4).sum()
    inflation = 1 + ((FEW_FOR_NUMBERS if score.of_numbers else FEW_FOR_CLASSES) / n_telling) ** 2
    drift = 0.0
    if trained_on is not None:
        inflation *= OVERLAP
        pairs = np.unique(trained_on.kinds * len(units) + units)
        drift = DRIFT / np.bincount(pairs // len(units)).min()
    table = pd.DataFrame(values, pd.Index(names, name="method"))
    return Samples(table, score, width * step, inflation, drift, width * _heavy(of_units * is_pure))


def _heavy(weights: FloatArray) -> float:
    """The usual weight of those that make up the variance."""
    return float(_ratio((weights**3).sum(), (weights**2).sum()))


def holm(p_values: ArrayLike) -> FloatArray:
    """Holm's adjustment for testing many things at once. NaN is no test, and stays NaN.

    Examples
    --------
    >>> holm([0.01, 0.04, 0.03])
    array([0.03, 0.06, 0.06])
    """
    p = np.array(p_values, dtype=np.float64)
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    p[order] = np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1))
    return np.minimum(p, 1)

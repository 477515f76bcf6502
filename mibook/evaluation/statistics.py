"""Intervals and tests for scores from overlapping folds."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import stdtr, stdtrit

from ..bags import FloatArray

ALPHA = 0.05


@dataclass(frozen=True)
class Samples:
    """Repeated measurements of a score, with a row per method and a column per fold.

    Examples
    --------
    >>> values = pd.DataFrame([[0.7, 0.8, 0.9, 0.8]], index=["kNN"])
    >>> Samples(values, overlap=1 / 3, n_tested=40).estimate().round(2)
         mean  low  high    p
    kNN   0.8  0.6   1.0  0.0
    """

    values: pd.DataFrame
    overlap: float
    """n_test / n_train; 0 where the columns are independent."""
    n_tested: int
    """How many independent bags or groups were tested."""

    def estimate(self) -> pd.DataFrame:
        """Each row's mean, its 95 % interval, and the two-sided p-value of "the mean is 0".

        The variance of the mean is (1/n + overlap) s² (Nadeau and Bengio, 2003). Where all values
        agree, s² = 0 is luck and not certainty: the standard error is then 1.5 / `n_tested`, which
        gives about the width of the "rule of three".
        """
        values = self.values.to_numpy()
        n = values.shape[1]
        freedom = max(n - 1, 1)
        mean = values.mean(axis=1)
        spread = np.sqrt(((values - mean[:, None]) ** 2).sum(axis=1) / freedom)
        error = np.where(
            spread < 1e-12, 1.5 / self.n_tested, spread * np.sqrt(1 / n + self.overlap)
        )
        margin = stdtrit(freedom, 1 - ALPHA / 2) * error
        p = 2 * stdtr(freedom, -np.abs(mean) / error)
        columns = {"mean": mean, "low": mean - margin, "high": mean + margin, "p": p}
        return pd.DataFrame(columns, index=self.values.index)

    def minus(self, reference: str) -> Samples:
        """The other rows' paired differences from one row."""
        return replace(self, values=self.values.drop(index=reference) - self.values.loc[reference])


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

"""Methods ranked over several data sets."""

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from ..bags import FloatArray
from .statistics import ALPHA


def mean_ranks(scores: pd.DataFrame) -> pd.DataFrame:
    """Each method's `mean` rank, best first, with a 95 % interval and the number of its `sets`.

    `scores` has a row per method and a column per data set. Larger is better, and NaN means that
    the method did not run. A rank is 1 plus, for each rival, the share of their common sets on
    which the rival is ahead, where a tie counts half. Without gaps that is the usual mean rank.

    The interval is for other data sets of the same kind. It is a jackknife over the sets, with
    room for one more set that goes another way: a few sets that all agree are no certainty.

    Examples
    --------
    >>> scores = pd.DataFrame([[9, 7, 8], [8, 8, 5], [1, 2, np.nan]], index=["a", "b", "c"])
    >>> mean_ranks(scores)[["mean", "sets"]].round(2)
       mean  sets
    a  1.33     3
    b  1.67     3
    c  3.00     2
    """
    scores = scores.dropna(how="all")
    values = scores.to_numpy(dtype=np.float64).round(9)  # Rounding errors break no tie.
    (n_methods, n_sets), counts = values.shape, scores.count(axis=1).to_numpy()
    signs = np.sign(values - values[:, None])
    mean = _ranks(signs)
    without = np.array([_ranks(np.delete(signs, at, axis=2)) for at in range(n_sets)])
    variance = (n_sets - 1) * without.var(axis=0) + ((n_methods - 1) / (4 * counts)) ** 2
    margin = np.where(counts > 1, stdtrit(counts - 1, 1 - ALPHA / 2) * np.sqrt(variance), np.inf)
    low, high = (mean - margin).clip(min=1), (mean + margin).clip(max=n_methods)
    table = pd.DataFrame({"mean": mean, "low": low, "high": high, "sets": counts}, scores.index)
    return table.sort_values("mean", kind="stable")


def _ranks(signs: FloatArray) -> FloatArray:
    """From +1 where a rival is ahead, by method, rival and set. Two that never met are tied."""
    behind = np.nansum(signs, axis=2) / np.isfinite(signs).sum(axis=2).clip(min=1)
    return (len(signs) + 1 + behind.sum(axis=1)) / 2

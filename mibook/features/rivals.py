"""The orders that a discriminability ordering has to beat, each as a score to sort by."""

import zlib
from collections.abc import Callable

import numpy as np
from scipy.special import digamma
from sklearn.feature_selection import mutual_info_regression

from ..bags import FloatArray, IntArray, digest
from ..runtime.jit import compiled
from .moments import Moments
from .scores import pearson, ratio, single_discriminability

N_NEIGHBORS = 3


def _anova(moments: Moments) -> FloatArray:
    """The F statistic, as scikit-learn's `f_classif` gives it for a table."""
    counts, means = moments.rows.counts, moments.means
    between = counts @ (means - counts @ means / counts.sum()) ** 2 / (len(counts) - 1)
    return ratio(between, moments.scatter.sum(axis=0) / max(counts.sum() - len(counts), 1))


@compiled
def _count_steps(values: FloatArray, codes: IntArray, wanted: IntArray, steps: IntArray) -> None:
    """From each of the sorted values: how many others pass until `wanted` are of its class."""
    for at in range(len(values)):
        low, high, found = at - 1, at + 1, 0
        while found < wanted[codes[at]]:
            below = values[at] - values[low] if low >= 0 else np.inf
            if high == len(values) or below <= values[high] - values[at]:
                found += codes[low] == codes[at]
                low -= 1
            else:
                found += codes[high] == codes[at]
                high += 1
        steps[at] = high - low - 2


def _information_on_classes(table: FloatArray, codes: IntArray) -> FloatArray:
    """Ross's (2014) estimate, as `mutual_info_classif` gives it with the seed 0.

    That builds search trees for each feature and class, where one sort is enough.
    """
    deviations = table.std(axis=0)
    table = table / np.where(deviations > 0, deviations, 1)
    noise = np.random.RandomState(0).standard_normal(table.shape)
    table += 1e-10 * np.maximum(1, np.abs(table).mean(axis=0)) * noise  # It breaks ties.
    counts = np.bincount(codes)
    table, codes = table[counts[codes] > 1], codes[counts[codes] > 1]
    wanted, steps = np.minimum(counts - 1, N_NEIGHBORS), np.empty(table.T.shape, dtype=np.int64)
    for column, out in zip(table.T, steps, strict=True):
        order = column.argsort()
        _count_steps(column[order], codes[order], wanted, out)
    most = digamma(len(codes)) + (digamma(wanted[codes]) - digamma(counts[codes])).mean()
    return np.maximum(most - digamma(steps).mean(axis=1), 0)


def _mutual_information(moments: Moments) -> FloatArray:
    """A nearest-neighbour estimate. It takes no weights, so a bag gives its mean."""
    rows, varies = moments.rows, ~moments.constant

    def estimate() -> FloatArray:
        table, codes = rows.table[:, varies] - moments.origin[varies], rows.codes
        if rows.bags is not None and len(table) > len(rows.bags):
            starts = rows.bags.offsets[:-1]
            table, codes = np.add.reduceat(table * rows.weights[:, None], starts), codes[starts]
        scores = np.zeros(len(varies))
        if varies.any() and rows.numbers is not None:
            scores[varies] = mutual_info_regression(table, rows.numbers, random_state=0)
        elif varies.any() and rows.counts.max() > 1:
            scores[varies] = _information_on_classes(table, codes)
        return scores

    if rows.bags is None:
        return estimate()
    # A curve asks for the estimate once for each number of features.
    return rows.bags.recall(("mutual_information", digest(rows.codes, rows.numbers)), estimate)


def _random(moments: Moments) -> FloatArray:
    """Seeded by the rows' ups and downs: each fold draws its own order, and a rerun the same."""
    table = moments.rows.table
    seed = zlib.crc32(np.packbits(table[1:] > table[:-1]).tobytes())
    return np.random.default_rng(seed).random(table.shape[1:])


RIVALS: dict[str, Callable[[Moments], FloatArray]] = {
    "anova": _anova,
    "mutual_information": _mutual_information,
    "original": lambda moments: np.zeros(len(moments.constant)),
    "random": _random,
    "reversed": lambda moments: -single_discriminability(moments),
}
NUMBER_RIVALS = {name: score for name, score in RIVALS.items() if name != "anova"} | {
    "reversed": lambda moments: -pearson(moments)
}

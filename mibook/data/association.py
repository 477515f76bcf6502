"""Which columns follow the labels more closely than chance allows, by shuffling the labels.

A shuffle is a fair picture of chance only among things that are alike when nothing is going on.

- The bags of a group resemble each other. So what differs *between* groups is shuffled group by
  group, and what differs *within* a group is shuffled inside it.
- The mean of few instances varies more than that of many. So bags, and then groups, are first cut
  down at random until every class has the same mix of sizes.

The largest statistic over all columns is what gets compared, which allows for their number.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..bags import Bags, FloatArray, IntArray, as_bags
from ..options import check_count
from ..target import Labels, Target, as_target
from .copies import unit_codes
from .profiles import Profiles, profile_bags

N_SHUFFLES = 499
ALPHA = 0.03
"""Below the usual 0.05, since classes can be made only roughly alike in their sizes."""


def standout_features(
    bags: Bags, labels: Labels, *, n_shuffles: int = N_SHUFFLES, random_state: int | None = 0
) -> pd.DataFrame:
    """Test which features have a mean per bag that follows the labels. It reads bag by bag.

    Returns a row per feature, strongest first, indexed by its position: its name, its `agreement`
    with the labels from -1 to 1 (for classes, 2 AUC − 1 for the class `of`), `p` adjusted for the
    number of features, and whether it `stands_out`. On noise, one does in about 3 % of data sets.

    Examples
    --------
    >>> noise = np.random.default_rng(0).normal(size=(30, 4, 3))
    >>> labels = np.arange(30) % 2
    >>> table = standout_features(Bags(noise + labels[:, None, None] * [0, 2, 0]), labels)
    >>> table["feature"][table["stands_out"]].tolist()
    ['1']
    """
    bags, target = as_bags(bags, allow_missing=True, as_stored=True), as_target(labels)
    test = ShuffleTest(bags, target, check_count("n_shuffles", n_shuffles), random_state)
    ranks = pd.DataFrame(test.profiles.mean).rank().to_numpy(copy=True)
    ranks += (len(bags) - np.sum(~np.isnan(ranks), axis=0)) / 2
    ranks = np.nan_to_num(ranks, nan=(len(bags) + 1) / 2)
    p = test.p_values(ranks)
    agreement, of = target.strongest(ranks)
    names = bags.feature_names or list(map(str, range(bags.n_features)))
    table = pd.DataFrame({"feature": names, "agreement": agreement, "of": of, "p": p})
    level = np.clip(1 / (1 + n_shuffles), ALPHA, 0.05)  # No p is smaller than the first.
    return table.assign(stands_out=p <= level).iloc[np.lexsort((-np.abs(agreement), p))]


class ShuffleTest:
    """Tests of columns with a row per bag against one set of labels."""

    def __init__(
        self, bags: Bags, target: Target, n_shuffles: int = N_SHUFFLES, random_state: int | None = 0
    ) -> None:
        self._bags, self._target, self._seed = bags, target, random_state
        self._units, self._n_shuffles = unit_codes(bags), n_shuffles

    @cached_property
    def profiles(self) -> Profiles:
        """The bags' profiles, from as many instances as makes the classes alike in size."""
        sizes = _matched(self._bags.sizes, self._target.strata)
        return profile_bags(self._bags, sizes, self._seed)

    def p_values(self, ranks: FloatArray, *categories: Any) -> FloatArray:
        """Adjusted p-values for each column of `ranks`, and then for each of the `categories`.

        A category is a sparse table of the share that each of its levels has in each bag.
        """
        centred = ranks - ranks.mean(axis=0)
        centred /= np.maximum(np.linalg.norm(centred, axis=0), 1e-9)
        totals = [np.maximum(shares.sum(axis=0), 1e-9) for shares in categories]
        rows = []
        for labels in self._shuffles():
            of_levels = [
                ((shares.T @ labels) ** 2 / total[:, None]).sum()
                for shares, total in zip(categories, totals, strict=True)
            ]
            rows.append(np.append(((labels.T @ centred) ** 2).max(axis=0, initial=0), of_levels))
        statistics = np.array(rows)
        # On one scale for all columns. The true labels are treated as one shuffle, to stay exact.
        usual = statistics.mean(axis=0)
        statistics = (statistics - usual) / np.maximum(statistics.std(axis=0), 1e-6 * usual + 1e-12)
        return np.mean(statistics.max(axis=1)[:, None] >= statistics[0] - 1e-6, axis=0)

    def _shuffles(self) -> Iterator[FloatArray]:
        """The labels as weights on the bags, a column per contrast: as given, then shuffled."""
        rng = np.random.default_rng(self._seed)
        kept = self._alike_groups(rng)
        units, contrasts = self._units[kept], self._target.contrasts[kept]
        counts = np.bincount(units)[:, None]
        means = pd.DataFrame(contrasts).groupby(units).mean().to_numpy()
        # A group's mean label is surer the more bags it has.
        weights = np.sqrt(counts / counts.mean())
        between = weights * (means - np.average(means, axis=0, weights=weights[:, 0]))
        within = contrasts - means[units]
        scale = np.sqrt((between**2).sum(axis=0) + (within**2).sum(axis=0))
        between, within = between / np.maximum(scale, 1e-12), within / np.maximum(scale, 1e-12)
        is_mixed = within.any()
        groups, inside = np.arange(len(counts)), np.arange(len(kept))
        for _ in range(1 + self._n_shuffles):
            labels = np.zeros((len(self._units), contrasts.shape[1]))
            labels[kept] = (between[groups] / counts)[units] + within[inside]
            yield labels
            groups = rng.permutation(len(counts))
            if is_mixed:
                inside = np.argsort(units + rng.random(len(kept)))

    def _alike_groups(self, rng: np.random.Generator) -> IntArray:
        """Positions, group by group, of as many bags as makes groups of one class alike in size."""
        units, strata = self._units, self._target.strata
        counts, first = np.bincount(units), np.unique(units, return_index=True)[1]
        is_pure = np.bincount(units, strata != strata[first][units]) == 0
        wanted = counts.copy()
        if is_pure.any():
            wanted[is_pure] = _matched(counts[is_pure], strata[first][is_pure])
        order = np.argsort(units + rng.random(len(units)))
        places = np.arange(len(units)) - (np.cumsum(counts) - counts)[units[order]]
        return order[places < wanted[units[order]]]


def _matched(sizes: IntArray, strata: IntArray) -> IntArray:
    """Each size, cut to the smallest that any stratum has at the same quantile."""
    by_stratum = pd.Series(sizes).groupby(strata)
    quantiles = (by_stratum.rank(method="first") - 0.5) / by_stratum.transform("size")
    each = (np.sort(own)[(quantiles * len(own)).astype(np.int64)] for _, own in by_stratum)
    return np.min(list(each), axis=0)

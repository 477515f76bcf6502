"""What the estimators share: checks of bags and labels, and the choice of a distance."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, column_or_1d

from ..bags import Bags, BagsLike, FloatArray, IntArray, as_bags, check_same_features
from ..distances import DISTANCES, check_options, default_gamma, pairwise_distances


def encode_labels(labels: ArrayLike | None, bags: Bags) -> tuple[NDArray[Any], IntArray]:
    """Validate one label per bag. Return the sorted classes, and each bag's index into them."""
    if labels is None:
        raise ValueError("Learning requires y to be passed, but the target y is None: give labels.")
    array = np.asarray(labels)
    if array.shape == (len(bags), 1):
        array = column_or_1d(array, warn=True)
    if array.shape != (len(bags),):
        raise ValueError(f"Got labels of shape {array.shape} for {len(bags)} bags. Give one each.")
    if array is not labels or array.dtype.kind not in "biuU":
        values = np.asarray(labels, dtype=object).ravel()  # Keeps a NaN among strings a NaN.
        for position, (value, missing) in enumerate(zip(values, pd.isna(values), strict=True)):
            if missing or (isinstance(value, float) and not value.is_integer()):
                raise ValueError(
                    f"{bags.name(position)} has the label {value!r}. Labels must be strings or "
                    "whole numbers, not missing or continuous values."
                )
        if array.dtype == object:
            array = np.array(values.tolist())
    classes, codes = np.unique(array, return_inverse=True)
    if len(classes) < 2:
        raise ValueError(
            f"Every bag has the label {classes.tolist()[0]!r}. "
            "Learning needs at least two classes, and there is only one class."
        )
    return classes, codes


class BagEstimator(BaseEstimator):
    """An estimator whose X is `Bags` or a list of 2-D arrays."""

    _allows_missing = False

    def _read(self, X: BagsLike, *, reset: bool = False) -> Bags:
        """Validate bags. With `reset` remember their features; otherwise insist on the same."""
        if not reset and not hasattr(self, "n_features_in_"):
            check_is_fitted(self)
        bags = as_bags(X, allow_missing=self._allows_missing)
        if reset:
            self.n_features_in_, self._feature_names = bags.n_features, bags.feature_names
        check_same_features(
            bags, self.n_features_in_, self._feature_names, other="the training bags"
        )
        return bags


class BagClassifier(ClassifierMixin, BagEstimator):
    """A classifier that compares new bags with the training bags, which it keeps in `bags_`."""

    gamma: float | None

    def _remember(self, X: BagsLike, y: ArrayLike, *, needs_gamma: bool) -> None:
        self.bags_ = self._read(X, reset=True)
        self.classes_, self.codes_ = encode_labels(y, self.bags_)
        # Fixed now, so that a bag's prediction does not depend on the bags queried with it.
        self.gamma_ = self.gamma
        if needs_gamma and self.gamma is None:
            self.gamma_ = default_gamma(self.bags_)


class DistanceClassifier(BagClassifier):
    """A classifier that takes the options of `pairwise_distances`."""

    distance: str
    metric: str
    k: int
    pairing: str
    n_jobs: int | None

    def _learn(self, X: BagsLike, y: ArrayLike) -> None:
        check_options(self.distance, self.metric, self.k, self.gamma, self.pairing)
        self._remember(X, y, needs_gamma="gamma" in DISTANCES[self.distance].options)

    def _distances(self, bags: Bags, others: Bags | None = None) -> FloatArray:
        options = {name: getattr(self, name) for name in ("distance", "metric", "k", "pairing")}
        compute = partial(
            pairwise_distances, bags, others, **options, gamma=self.gamma_, n_jobs=self.n_jobs
        )
        if others is None or others.origin:
            return compute()
        # Shared queries remember their distances to plain bags, for the next classifier that asks.
        return bags.recall((others, *options.values(), self.gamma_), compute)

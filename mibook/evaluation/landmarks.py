"""Methods that compare every pair of bags, on data with too many bags for that."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone, is_regressor
from sklearn.utils import Tags, get_tags

from ..bags import BagsLike, as_bags
from ..classifiers import BagKNeighborsClassifier
from ..classifiers.naming import Forwarding
from ..options import check_count
from ..target import CLASSIFICATION, REGRESSION, make_target
from ..weighting.hubs import stratified_sample

N_LANDMARKS = 500
ROWS_AT_ONCE = 2000
"""New bags are answered in runs, which bounds the table of their distances to the landmarks."""


class OnLandmarks(Forwarding, MetaEstimatorMixin, BaseEstimator):
    """Fits `estimator` on at most `n` training bags, the landmarks. Every new bag gets an answer.

    The landmarks are a seeded sample in the proportions of the labels, with every class in it.
    Their positions among the training bags are `landmarks_`.

    Examples
    --------
    >>> bags, labels = [[[i]] for i in range(100)], ["low"] * 50 + ["high"] * 50
    >>> model = OnLandmarks(BagKNeighborsClassifier(), 10).fit(bags, labels)
    >>> len(model.landmarks_), model.predict([[[3]], [[97]]]).tolist()
    (10, ['low', 'high'])
    """

    def __init__(self, estimator: Any = None, n: int = N_LANDMARKS) -> None:
        self.estimator = estimator
        self.n = n

    def learner(self) -> Any:
        """An unfitted copy of `estimator`, which is a vote of neighbours by default."""
        return BagKNeighborsClassifier() if self.estimator is None else clone(self.estimator)

    def fit(self, X: BagsLike, y: ArrayLike) -> Self:
        bags, labels = as_bags(X, allow_missing=True, as_stored=True), np.asarray(y)
        learner = self.learner()
        task = REGRESSION if is_regressor(learner) else CLASSIFICATION
        strata = make_target(labels, bags, task=task).strata
        sample = stratified_sample(strata, check_count("n", self.n, minimum=2))
        strata_met, firsts = np.unique(strata, return_index=True)
        self.landmarks_ = np.union1d(sample, firsts[~np.isin(strata_met, strata[sample])])
        self.training_ = bags[self.landmarks_], labels[self.landmarks_]
        self.estimator_ = learner.fit(*self.training_)
        self.n_features_in_ = bags.n_features
        return self

    @property
    def classes_(self) -> NDArray[Any]:
        return self.estimator_.classes_

    def _ask(self, method: str, X: BagsLike) -> NDArray[Any]:
        bags, ask = as_bags(X, allow_missing=True, as_stored=True), getattr(self.estimator_, method)
        starts = range(0, len(bags), ROWS_AT_ONCE)
        return np.concatenate([ask(bags[start : start + ROWS_AT_ONCE]) for start in starts])

    def __sklearn_tags__(self) -> Tags:
        return get_tags(self.learner())

"""Any scikit-learn classifier, made to give the same answers whatever the classes are called."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.svm import SVC
from sklearn.utils.metaestimators import available_if

from ..bags import FloatArray


def learner_has(method: str) -> Callable[[Any], bool]:
    """For `available_if`: whether the estimator that this one wraps has the method."""
    return lambda self: hasattr(getattr(self, "estimator_", None) or self.learner(), method)


class Forwarding:
    """Answers through a wrapped learner, and has only those methods that the learner has."""

    def learner(self) -> Any:
        """An unfitted copy of the learner, with its default filled in."""
        raise NotImplementedError

    def _ask(self, method: str, X: Any) -> NDArray[Any]:
        """What the fitted learner's `method` says of `X`."""
        raise NotImplementedError

    def predict(self, X: Any) -> NDArray[Any]:
        return self._ask("predict", X)

    @available_if(learner_has("decision_function"))
    def decision_function(self, X: Any) -> FloatArray:
        """Positive for the second of two classes; with more classes, a column for each."""
        return self._ask("decision_function", X)

    @available_if(learner_has("predict_proba"))
    def predict_proba(self, X: Any) -> FloatArray:
        return self._ask("predict_proba", X)


class NameBlindClassifier(Forwarding, ClassifierMixin, BaseEstimator):
    """Shows `estimator` the classes as numbers, in the order in which they first appear.

    scikit-learn sorts classes by name, and that order breaks ties and steers its solvers.

    Examples
    --------
    >>> from sklearn.dummy import DummyClassifier
    >>> NameBlindClassifier(DummyClassifier()).fit([[0], [1]], ["b", "a"]).predict([[2]]).tolist()
    ['b']
    """

    def __init__(self, estimator: Any = None) -> None:
        self.estimator = estimator

    def learner(self) -> Any:
        """An unfitted copy of `estimator`, which is `SVC()` by default."""
        return SVC() if self.estimator is None else clone(self.estimator)

    def fit(self, X: Any, y: ArrayLike) -> Self:
        self.classes_, codes = np.unique(y, return_inverse=True)
        self.training_ = X, y
        numbers, self.order_ = pd.factorize(codes)
        learner = self.learner()
        if isinstance(weights := getattr(learner, "class_weight", None), dict):
            names = self.classes_[self.order_].tolist()
            if set(weights) - set(names) and set(names) - set(weights):
                raise ValueError(
                    f"class_weight names {list(weights)}, but the classes are {names}."
                )
            learner.class_weight = {at: weights.get(name, 1.0) for at, name in enumerate(names)}
        self.estimator_ = learner.fit(X, numbers)
        return self

    def _ask(self, method: str, X: Any) -> NDArray[Any]:
        values = getattr(self.estimator_, method)(X)
        if method == "predict":
            return self.classes_[self.order_[values]]
        if values.ndim == 1:
            return -values if self.order_[0] else values
        return values[:, self.order_.argsort()]

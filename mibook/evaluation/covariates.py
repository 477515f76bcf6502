"""Models of what is known about each bag, such as age and site, alone or with its instances."""

from collections.abc import Iterable
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin, RegressorMixin, clone
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    OneHotEncoder,
    SplineTransformer,
    StandardScaler,
)

from ..bags import Bags, BagsLike, FloatArray
from ..classifiers import NameBlindClassifier, allow_seen_groups
from ..classifiers.leakage import BagPredictor
from ..transformers import BagCovariates

N_KNOTS = 4
"""A number with more distinct values than this also enters as a smooth curve.

Were a curved effect of age left unexplained, bags that only mirror age would seem to add to it.
"""
BAGS_PER_LEVEL = 3
"""A number whose values are each shared by so many bags, on average, may be the code of a batch."""
TERM_WEIGHT = 3.0
"""Brings terms between 0 and 1 to about the size of a standardised one, under one penalty."""


def _terms(table: FloatArray) -> list[tuple[Any, list[int]]]:
    """What each column adds to its straight line: a curve, and a term for each level of a code."""
    terms = []
    for at, column in enumerate(table.T):
        values = np.unique(column)
        makers = []
        if len(values) > N_KNOTS:
            knots = np.quantile(values, np.linspace(0, 1, N_KNOTS))
            makers.append(SplineTransformer(knots=knots[:, None]))
        if 2 < len(values) <= len(column) / BAGS_PER_LEVEL:
            makers.append(OneHotEncoder(handle_unknown="ignore", sparse_output=False))
        weigh = FunctionTransformer(partial(np.multiply, TERM_WEIGHT))
        terms += [(make_pipeline(maker, weigh), [at]) for maker in makers]
    return terms


def _are_twins(one: Any, other: Any) -> bool:
    return type(one) is type(other) and one.get_params() == other.get_params()


class CovariateModel(BagPredictor):
    """A regularised regression on `bags.covariates`, and on what `estimator` says of the bags.

    `estimator` is None, or a model that keeps held-out answers for its training bags, as the
    automatic ones do. The regression learns from those, so it trusts them as far as they deserve.
    """

    _allows_missing = True
    _as_stored = True
    reuses_fits = True

    def __init__(self, estimator: Any = None) -> None:
        self.estimator = estimator

    def _learner(self) -> Any:
        raise NotImplementedError

    def _opinion(self, bags: Bags | None) -> FloatArray:
        """What `estimator_` says of new bags; for None, of the training bags when held out."""
        raise NotImplementedError

    def fit(self, X: BagsLike, y: ArrayLike, fitted: Iterable[Any] = ()) -> Self:
        """If a twin of `estimator` is among the models `fitted` on these data, it is used."""
        bags = self._read(X, reset=True)
        self.estimator_ = next((each for each in fitted if _are_twins(each, self.estimator)), None)
        if self.estimator_ is None and self.estimator is not None:
            self.estimator_ = clone(self.estimator).fit(bags, y)
        self._covariates = BagCovariates().fit(bags)
        table = np.asarray(self._covariates.transform(bags))
        self._fit_regression(self._beside(table, None), table.shape[1], np.asarray(y))
        return self

    def _fit_regression(self, rows: FloatArray, n_covariates: int, labels: NDArray[Any]) -> None:
        self._state = {"training_rows": rows, "n_covariates": n_covariates, "labels": labels}
        straight = StandardScaler(), list(range(rows.shape[1]))
        columns = make_column_transformer(straight, *_terms(rows[:, :n_covariates]))
        self._regression = make_pipeline(columns, self._learner()).fit(rows, labels)

    def export_state(self) -> dict[str, Any]:
        """What a model file keeps. Loading fits the regression again.

        estimator, covariates : the fitted model of the bags, and the step that reads covariates.
        training_rows, labels : what the regression learns from, a row for each training bag.
        n_covariates : how many of those columns are covariates. The rest are held-out answers.
        """
        return {"estimator": self.estimator_, "covariates": self._covariates} | self._state

    def import_state(self, state: dict[str, Any]) -> None:
        """Become the model that `export_state` described."""
        self.estimator_, self._covariates = state["estimator"], state["covariates"]
        self._fit_regression(state["training_rows"], state["n_covariates"], state["labels"])

    def _beside(self, table: FloatArray, bags: Bags | None) -> FloatArray:
        if self.estimator_ is None:
            return table
        with allow_seen_groups():  # This model has warned already.
            return np.column_stack([table, np.nan_to_num(self._opinion(bags))])

    def _ask(self, method: str, X: BagsLike) -> NDArray[Any]:
        bags = self._read(X)
        table = self._beside(np.asarray(self._covariates.transform(bags)), bags)
        return getattr(self._regression, method)(table)

    def predict(self, X: BagsLike) -> NDArray[Any]:
        return self._ask("predict", X)


class CovariateClassifier(ClassifierMixin, CovariateModel):
    """Logistic regression in which every class counts alike; see `CovariateModel`."""

    @property
    def classes_(self) -> NDArray[Any]:
        return self._regression.classes_

    def _learner(self) -> Any:
        return NameBlindClassifier(LogisticRegression(class_weight="balanced", max_iter=1000))

    def _opinion(self, bags: Bags | None) -> FloatArray:
        model: Any = self.estimator_
        chances = model.held_out_proba_ if bags is None else model.predict_proba(bags)
        logs = np.log(chances.clip(1e-6))
        return logs - logs.mean(axis=1, keepdims=True)

    def decision_function(self, X: BagsLike) -> FloatArray:
        return self._ask("decision_function", X)


class CovariateRegressor(RegressorMixin, CovariateModel):
    """Ridge regression; see `CovariateModel`."""

    def _learner(self) -> Any:
        return RidgeCV(np.logspace(-2, 4, 13))

    def _opinion(self, bags: Bags | None) -> FloatArray:
        model: Any = self.estimator_
        return model.held_out_predictions_ if bags is None else model.predict(bags)

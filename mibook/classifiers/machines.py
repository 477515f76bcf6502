"""Classifiers and regressors that hand distances or kernel values to an ordinary learner."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR

from ..bags import Bags, BagsLike, FloatArray, IntArray
from ..distances import set_kernel
from ..options import check_positive
from ..weighting import InstanceWeighting
from .base import Classifying, ComparingModel, DistanceModel, Regressing
from .naming import Forwarding, NameBlindClassifier


class StandardizedRegressor(RegressorMixin, BaseEstimator):
    """Shows `estimator`, by default `SVR()`, standardised labels, so that their unit plays no part.

    Unlike scikit-learn's `TransformedTargetRegressor`, it keeps what a model file needs.
    """

    def __init__(self, estimator: Any = None) -> None:
        self.estimator = estimator

    def fit(self, X: Any, y: ArrayLike) -> Self:
        values = np.asarray(y, dtype=np.float64)
        self.training_, self.shift_, self.scale_ = (X, values), values.mean(), values.std() or 1.0
        learner = SVR() if self.estimator is None else clone(self.estimator)
        self.estimator_ = learner.fit(X, (values - self.shift_) / self.scale_)
        return self

    def predict(self, X: Any) -> FloatArray:
        return self.shift_ + self.scale_ * self.estimator_.predict(X)


def table_svm() -> Pipeline:
    """The default classifier for a plain table: a Gaussian SVM on standardised columns."""
    # As a function, the kernel is one matrix product. libsvm's own loop is far slower.
    svm = SVC(C=10, kernel=rbf_kernel, class_weight="balanced", break_ties=True)
    return make_pipeline(StandardScaler(), NameBlindClassifier(svm))


def table_svr() -> Pipeline:
    """`table_svm` for numbers."""
    return make_pipeline(StandardScaler(), StandardizedRegressor(SVR(C=3, kernel=rbf_kernel)))


class _Embedding(Forwarding, ComparingModel):
    """Describes a bag by a number for each training bag, and leaves the rest to `estimator_`."""

    def _describe(self, bags: Bags, others: Bags | None = None) -> FloatArray:
        raise NotImplementedError

    def _fit_learner(self) -> Self:
        self.estimator_ = self.learner().fit(self._describe(self.bags_), self.labels_)
        return self

    def _ask(self, method: str, X: BagsLike) -> NDArray[Any]:
        features = self._describe(self._queries(X), self.bags_)
        return getattr(self.estimator_, method)(features)


class _EmbeddingClassifier(Classifying, _Embedding):
    def _judge(self, queries: Bags) -> tuple[IntArray, FloatArray]:
        features = self._describe(queries, self.bags_)
        winners = np.searchsorted(self.classes_, self.estimator_.predict(features))
        for method in ("decision_function", "predict_proba"):
            if hasattr(self.estimator_, method):
                return winners, _lead(getattr(self.estimator_, method)(features))
        raise ValueError(
            "This query rule needs an estimator with decision_function or predict_proba."
        )


def _lead(values: FloatArray) -> FloatArray:
    """How far the best class's decision value or probability is ahead of the next."""
    return np.abs(values) if values.ndim == 1 else np.diff(np.sort(values, axis=1))[:, -1]


class _Dissimilarity(DistanceModel, _Embedding):
    def __init__(
        self,
        distance: str = "smd",
        estimator: BaseEstimator | None = None,
        *,
        metric: str = "euclidean",
        k: int = 3,
        gamma: float | None = None,
        pairing: str = "query",
        weighting: InstanceWeighting | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.distance = distance
        self.estimator = estimator
        self.metric = metric
        self.k = k
        self.gamma = gamma
        self.pairing = pairing
        self.weighting = weighting
        self.n_jobs = n_jobs

    def _describe(self, bags: Bags, others: Bags | None = None) -> FloatArray:
        return self._distances(bags, others)

    def fit(self, X: BagsLike, y: ArrayLike) -> Self:
        self._learn(X, y)
        return self._fit_learner()


class DissimilarityClassifier(_EmbeddingClassifier, _Dissimilarity):
    """A bag's distances to the training bags are its features (Cheplygina, Tax and Loog, 2015).

    Parameters
    ----------
    distance, metric, k, gamma, pairing, n_jobs : as in `pairwise_distances`. For a directed
        distance, the bag being described is the row bag.
    estimator : any scikit-learn classifier. By default a Gaussian SVM (C = 10, classes weighted
        equally) on standardised distances. The fitted copy is `estimator_`.
    weighting : an `InstanceWeighting`, to learn instance weights or a selection.
    """

    def learner(self) -> Any:
        return table_svm() if self.estimator is None else clone(self.estimator)


class DissimilarityRegressor(Regressing, _Dissimilarity):
    """`DissimilarityClassifier` for numbers.

    `estimator` is any scikit-learn regressor; by default support vector regression with a Gaussian
    kernel (C = 3), on standardised distances and labels.
    """

    def learner(self) -> Any:
        return table_svr() if self.estimator is None else clone(self.estimator)


class _SetKernel(_Embedding):
    C: float

    def _describe(self, bags: Bags, others: Bags | None = None) -> FloatArray:
        return set_kernel(bags, others, gamma=self.gamma_, n_jobs=self.n_jobs)

    def fit(self, X: BagsLike, y: ArrayLike) -> Self:
        check_positive("C", self.C)
        self._remember(X, y, needs_gamma=True)
        return self._fit_learner()


class SetKernelClassifier(_EmbeddingClassifier, _SetKernel):
    """An SVM on the set kernel K(A,B) / √(K(A,A) K(B,B)) (Gärtner and others, 2002).

    K(A,B) is the sum of vᵢwⱼ exp(−γ‖aᵢ − bⱼ‖²) over all pairs of instances.

    Parameters
    ----------
    C, class_weight : as in scikit-learn's `SVC`.
    gamma : γ; by default 1 / the median squared distance between training instances.
    weighting : an `InstanceWeighting`, to learn instance weights or a selection.
    n_jobs : threads for the kernel; every core by default.
    """

    def __init__(
        self,
        *,
        C: float = 10.0,
        gamma: float | None = None,
        class_weight: str | dict[Any, float] | None = "balanced",
        weighting: InstanceWeighting | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.C = C
        self.gamma = gamma
        self.class_weight = class_weight
        self.weighting = weighting
        self.n_jobs = n_jobs

    def learner(self) -> Any:
        return NameBlindClassifier(
            SVC(C=self.C, kernel="precomputed", class_weight=self.class_weight, break_ties=True)
        )


class SetKernelRegressor(Regressing, _SetKernel):
    """`SetKernelClassifier` for numbers: support vector regression on standardised labels.

    The kernel is normalised, so it cannot see a bag's size. `AutoBagRegressor` can.
    """

    def __init__(
        self,
        *,
        C: float = 10.0,
        gamma: float | None = None,
        weighting: InstanceWeighting | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.C = C
        self.gamma = gamma
        self.weighting = weighting
        self.n_jobs = n_jobs

    def learner(self) -> Any:
        return StandardizedRegressor(SVR(C=self.C, kernel="precomputed"))

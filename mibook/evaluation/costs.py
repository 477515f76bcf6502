"""What one method costs, from the shape of the data alone. Times are seconds on one core."""

import math
from collections.abc import Mapping
from inspect import signature
from typing import Any, NamedTuple

from sklearn.base import is_regressor

from ..bags import Bags
from ..distances import DISTANCES, keeps_table

OVERHEAD = 1e-3
"""For cloning an estimator and checking its input."""
NEAREST_FACTOR, SUMS_FACTOR = 1.6, 2.6
"""A distance's own estimate is for AVX-512. These lie between that and a processor without it."""


class Shape(NamedTuple):
    """All that a cost may depend on. No instance of the bags is read."""

    bags: Bags
    n_classes: int = 2
    learned: float = 0.9
    """The share of the bags that a fold learns from."""

    @property
    def n_values(self) -> int:
        return self.bags.n_instances * self.bags.n_features

    @property
    def svm_seconds(self) -> float:
        """An SVM on a kernel that is given. It learns and asks a model for each pair of classes."""
        return 2 * OVERHEAD + 4e-8 * len(self.bags) ** 2 + 6e-5 * math.comb(self.n_classes, 2)


class Cost(NamedTuple):
    """A method's work, split into what it does alone and what it shares."""

    fit: float
    """One fit and prediction, beyond the passes."""
    passes: Mapping[str, float] = {}
    """Passes over all pairs of instances, by a name that is equal where methods share one."""
    passes_each_fold: bool = False
    """The passes depend on something that is learned from the training bags, such as γ."""
    looks_up: bool = False
    """Fitting computes nothing, and predicting reads only the test bags' distances."""
    judges_itself: bool = False
    """A fit comes with held-out answers for the training bags, so it needs no inner folds."""


def own_estimate(estimator: Any, shape: Shape) -> Cost:
    """What the estimator says of itself; without `estimate_seconds`, one look at the data."""
    if not hasattr(estimator, "estimate_seconds"):
        return Cost(4 * OVERHEAD + 1e-9 * shape.n_values)
    counts_classes = "n_classes" in signature(estimator.estimate_seconds).parameters
    arguments = [shape.bags, shape.n_classes] if counts_classes else [shape.bags]
    return Cost(OVERHEAD + estimator.estimate_seconds(*arguments))


def of_blend(estimator: Any, shape: Shape) -> Cost:
    """A blend chooses its members by the size of a training fold, which is not that of the data."""
    fold = shape._replace(bags=shape.bags[: math.ceil(shape.learned * len(shape.bags))])
    return own_estimate(estimator, fold)._replace(judges_itself=True)


def on_distances(estimator: Any, shape: Shape) -> Cost:
    """A kernel model that reads the distances, or the set kernel, between all training bags."""
    cost = by_neighbours(estimator, shape)
    return cost._replace(fit=cost.fit + shape.svm_seconds, looks_up=False)


def by_citation(estimator: Any, shape: Shape) -> Cost:
    """A vote that also needs each training bag's neighbours."""
    cost = by_neighbours(estimator, shape)
    return cost._replace(fit=2 * cost.fit, looks_up=False)


def by_neighbours(estimator: Any, shape: Shape) -> Cost:
    """A vote of the nearest bags, which without weights learns nothing."""
    bags, name = shape.bags, getattr(estimator, "distance", "convolution")
    distance = DISTANCES[name]
    whole_pass = distance.seconds(bags, bags) / 2
    if not distance.solves:
        whole_pass *= NEAREST_FACTOR if distance.from_table else SUMS_FACTOR
    shares_table = distance.from_table and keeps_table(bags)
    fit = OVERHEAD + 1e-8 * len(bags) ** 2
    if estimator.weighting is not None:
        per_entry = 1.2e-8 + 1.4e-9 * shape.n_classes
        fit += per_entry * len(bags) * bags.n_instances + (not shares_table) * whole_pass
    if hasattr(estimator, "estimate_seconds"):
        fit += estimator.estimate_seconds(bags)
    passes = {"nearest table" if shares_table else name: whole_pass}
    return Cost(fit, passes, "gamma" in distance.options, looks_up=estimator.weighting is None)


def of_forest(estimator: Any, shape: Shape) -> Cost:
    """A hundred trees on a row per bag."""
    if is_regressor(estimator):  # Each split tries a third of the features, not their root.
        per_bag = 3e-5 * (shape.bags.n_features / 3 + 2)
    else:
        per_bag = 6e-5 * (shape.bags.n_features**0.5 + shape.n_classes / 20)
    # With groups, the inner folds grow another hundred between them.
    n_forests = 1 if shape.bags.groups is None else 1.8
    return Cost(n_forests * (0.1 + per_bag * len(shape.bags)), judges_itself=True)


def of_table_svm(estimator: Any, shape: Shape) -> Cost:
    """A kernel between all bags, each of which is one row."""
    kernel = 3e-11 * len(shape.bags) ** 2 * shape.bags.n_features
    return Cost(2 * OVERHEAD + kernel + shape.svm_seconds)


def of_linear(estimator: Any, shape: Shape) -> Cost:
    """A linear model on a row per bag."""
    bags = shape.bags
    return Cost(4 * OVERHEAD + 2e-8 * len(bags) * (bags.n_features + 16) * shape.n_classes)


def of_few_numbers(estimator: Any, shape: Shape) -> Cost:
    """A model that reads no instance."""
    return Cost(2 * OVERHEAD + 3e-7 * len(shape.bags) * shape.n_classes)


def with_covariates(estimator: Any, shape: Shape) -> Cost:
    """A linear model on the covariates, which is never a candidate. See also `work_of`."""
    return Cost(3 * of_few_numbers(estimator, shape).fit, judges_itself=True)

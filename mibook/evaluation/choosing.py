"""The choice of a method within one training set, on which the nested score rests.

The score is honest because nothing here sees a test bag of the fold: neither its label nor its
features. Within that rule, each method is judged in the cheapest way that it allows.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import reduce
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from ..bags import Bags, FloatArray, IntArray
from ..classifiers import NameBlindClassifier, StandardizedRegressor
from ..classifiers.base import clone_for_subsets
from ..data.copies import unit_codes
from ..target import Score, Target
from .fitting import Reply, gather
from .folds import Fold, make_folds

INNER_FOLDS = 3
LEAST_COMMON = 0.4
"""Folds share a scaling only if it is learned from this much of each one's training bags."""
LEAST_TREES = 10
"""A forest judges itself if so many of its trees have not seen each bag's group."""


def common_bags(folds: Sequence[Fold]) -> Iterator[IntArray]:
    """For each fold, training bags that it has in common with every second fold of its repeat.

    A scaling that is learned from those serves the inner folds of them all, so that a repeat needs
    two passes over the instances and not one for each fold. Neighbouring folds, which run at the
    same time, make one each.
    """
    repeats: list[list[IntArray]] = []
    tested: set[int] = set()
    for train, test in folds:
        if not repeats or not tested.isdisjoint(test.tolist()):
            repeats.append([])
            tested.clear()
        repeats[-1].append(train)
        tested.update(test.tolist())
    for trains in repeats:
        commons = [reduce(np.intersect1d, trains[start::2]) for start in range(min(2, len(trains)))]
        for place, train in enumerate(trains):
            common = commons[place % 2]
            yield common if len(common) >= LEAST_COMMON * len(train) else train


class Chooser:
    """Judges methods on the training bags of one fold."""

    def __init__(
        self, bags: Bags, target: Target, score: Score, n_folds: int, random_state: int | None
    ) -> None:
        self._target, self._units = target, unit_codes(bags)
        self._folds = make_folds(bags, target, n_folds, random_state=random_state)
        self._score, self._said = score, dict[str, list[Reply]]()
        self._subsets: dict[int, list[tuple[Any, Any]]] = {}

    def hear(self, name: str, model: Any, bags: Any) -> None:
        """Try a fitted model in the inner folds, given the training bags as it reads them.

        Scaling and γ stay as they were fitted: they saw no labels, and fitting them again would
        cost a pass over the instances for each inner fold.
        """
        # It ran on the whole training set, so if it fails, the inner ones are too small.
        with suppress(ValueError), config_context(skip_parameter_validation=True):
            self._said[name] = self._replies(model, bags)

    def choose(self) -> str | None:
        """The best method that was heard, and of equals the first."""
        said, score = self._said, self._score
        if not said:
            return None
        answers = [
            gather(self._target[test], replies)
            for (_, test), *replies in zip(self._folds, *said.values(), strict=True)
        ]
        scores = score.sign * score.over(answers)[0]
        return list(said)[np.nan_to_num(scores, nan=-np.inf).round(12).argmax()]

    def _replies(self, model: Any, bags: Any) -> list[Reply]:
        """What a model says of the test bags of each inner fold, without having seen them."""
        values = self._without_refitting(model, bags)
        if values is None or np.isnan(values).any():
            return self._by_refitting(model, bags)
        if values.ndim == 1:
            predicted, support = values, self._target.support(None, values)
        else:
            target: Any = self._target
            support = target.widen(model, values, -np.inf)
            predicted = support.argmax(axis=1)
        return [(predicted[test], support[test], support[test]) for _, test in self._folds]

    def _without_refitting(self, model: Any, bags: Any) -> FloatArray | None:
        """Held-out numbers, or support by bag and class, if the model has a short way to them."""
        if hasattr(model, "held_out_predictions_"):
            return model.held_out_predictions_
        if hasattr(model, "held_out_decision_"):
            return model.held_out_decision_ - model.held_out_decision_.mean(axis=1, keepdims=True)
        if hasattr(model, "training_proba") and model.weighting is None:
            homes = np.empty(len(bags), dtype=np.int64)
            for home, (_, test) in enumerate(self._folds):
                homes[test] = home
            vote = clone_for_subsets(model).fit(bags.with_groups(homes), self._target.values)
            return vote.training_proba()
        return self._out_of_bag(model, bags) if _wraps_forest(model) else None

    def _out_of_bag(self, model: Any, rows: FloatArray) -> FloatArray | None:
        """Each row's answer from the trees of a wrapped forest that drew nothing of its group."""
        forest, units, rows = model.estimator_, self._units, rows.astype(np.float32)
        unseen = np.array([~np.isin(units, units[drawn]) for drawn in forest.estimators_samples_])
        if unseen.sum(axis=0).min() < LEAST_TREES:
            return None
        said = np.array([tree.tree_.predict(rows) for tree in forest.estimators_])
        values = np.einsum("tb,tbc->bc", unseen / unseen.sum(axis=0), said)
        if isinstance(model, NameBlindClassifier):
            return values[:, model.order_.argsort()]
        return model.shift_ + model.scale_ * values[:, 0]

    def _by_refitting(self, model: Any, bags: Any) -> list[Reply]:
        if id(bags) not in self._subsets:
            self._subsets[id(bags)] = [(bags[train], bags[test]) for train, test in self._folds]
        replies = []
        for (train, test), (rows, _) in zip(self._subsets[id(bags)], self._folds, strict=True):
            inner, target = clone_for_subsets(model), self._target[rows]
            if _wraps_forest(inner):  # Together they have as many trees as one forest.
                inner.estimator.n_estimators = math.ceil(inner.estimator.n_estimators / INNER_FOLDS)
            inner.fit(train, target.values)
            support = target.support(inner if self._score.needs_support else None, test)
            replies.append((target.encode(inner.predict(test)), support, support))
        return replies


def _wraps_forest(model: Any) -> bool:
    """Whether it has the form of the pooled forest."""
    return isinstance(model, NameBlindClassifier | StandardizedRegressor) and isinstance(
        model.estimator, RandomForestClassifier | RandomForestRegressor
    )

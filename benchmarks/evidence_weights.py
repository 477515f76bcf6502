"""Instance weights from the instance learner's held-out evidence, for `weighting_gain.py`.

They are not part of mibook: docs/auto-weighting.md says what they gain.
"""

from copy import copy
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from mibook.bags import Bags, FloatArray, digest
from mibook.classifiers.ensemble import Blend
from mibook.classifiers.linear import SUMMARIES, LinearEngine
from mibook.classifiers.task import Task
from mibook.target import make_target
from mibook.weighting import Evidence
from mibook.weighting.auto import best_rule
from mibook.weighting.scores import score_and_spread


class HeldOutEngine(LinearEngine):
    """The engine of `InstanceClassifier`, which keeps the scorers of its inner folds."""

    def _pool(self, features: Any, models: Any = None) -> FloatArray:
        if models is not None:
            self.inner = self.scorers
        return super()._pool(features, models)

    def evidence_of(self, bags: Bags, fold: int = -1) -> FloatArray:
        """Each instance's evidence for its likeliest class, by scorers that left out the fold."""
        engine = copy(self)
        engine.scorers = [scorer.only(fold) for scorer in self.inner]
        return np.concatenate(engine.instance_scores(bags, 1)).max(axis=1)


def learn(bags: Bags, codes: np.ndarray) -> tuple[HeldOutEngine, FloatArray]:
    """The fitted engine, and the training instances' evidence while their groups were held out."""
    task, engine = Task.of_classes(bags, codes), HeldOutEngine(SUMMARIES)
    Blend(engine).fit(bags, task, 1)
    held_out = np.empty(bags.n_instances)
    for fold in np.unique(task.folds):
        positions = np.flatnonzero(task.folds == fold)
        held_out[bags.rows_of(positions)] = engine.evidence_of(bags[positions], fold)
    return engine, held_out


class EvidenceWeighting(BaseEstimator):
    """`InstanceWeighting(correct_hubs=False)` as a pipeline step, with evidence as its score.

    `with_correlation` adds the usual score, after standardising both.
    """

    def __init__(self, *, with_correlation: bool = False, mild: bool = False) -> None:
        self.with_correlation = with_correlation
        self.mild = mild

    def fit(self, X: Bags, y: np.ndarray) -> Self:
        self.fit_transform(X, y)
        return self

    def fit_transform(self, X: Bags, y: np.ndarray) -> Bags:
        self.train_, self.target_, codes = X, make_target(y, X), pd.factorize(y)[0]
        self.engine_, held_out = X.recall(("learner", digest(codes)), lambda: learn(X, codes))
        known = Evidence.of(X, X, self.target_, True)
        correlations, spreads = score_and_spread(known)
        self.factor_ = self.with_correlation * held_out.std() / correlations.std()
        scores = held_out + self.factor_ * correlations
        self.rule_ = best_rule(known, scores, spreads, hubs=False, mild=self.mild)
        return X.with_weights(self.rule_.weights(scores, spreads))

    def transform(self, X: Bags) -> Bags:
        correlations, spreads = score_and_spread(Evidence.of(X, self.train_, self.target_, False))
        evidence = X.recall(self.engine_, lambda: self.engine_.evidence_of(X))
        return X.with_weights(self.rule_.weights(evidence + self.factor_ * correlations, spreads))

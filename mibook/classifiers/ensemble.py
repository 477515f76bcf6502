"""A blend of members, weighted by how well each predicts held-out training bags."""

from typing import Self

import numpy as np
import pandas as pd

from ..bags import Bags, FloatArray
from ..runtime.blas import one_blas_thread
from .blending import blend_weights, cross_blend
from .linear import LinearEngine
from .members import ExactMembers
from .task import Task


class Blend:
    """The members of the linear engine, and any that compare whole bags. It serves every `Task`.

    Attributes
    ----------
    held_out : for each testable training bag, the scores of a blend that did not see its group.
    members : a row for each view and scaling, with its `weight`, the heaviest first.
    """

    def __init__(self, linear: LinearEngine, exact: ExactMembers | None = None) -> None:
        self.linear, self.exact = linear, exact

    def fit(self, bags: Bags, task: Task, n_jobs: int | None = None) -> Self:
        # One member per thread, and one thread per matrix product, whose rounding then stays.
        with one_blas_thread():
            exact = self.exact.fit(bags, task, n_jobs) if self.exact else []
            table = np.array([*exact, *self.linear.fit(bags, task, n_jobs)])
            weights = blend_weights(table[:, task.testable], task.targets[task.testable])
            self.held_out = cross_blend(table, task)
        names = [*(self.exact.names if self.exact else []), *self.linear.describe_members()]
        totals = dict.fromkeys(names, 0.0)
        for name, weight in zip(names, weights, strict=True):
            totals[name] += weight
        rows = sorted(((*name, total) for name, total in totals.items()), key=lambda row: -row[2])
        self.members = pd.DataFrame(rows, columns=["view", "scaling", "weight"])
        self.linear.weigh(weights[len(exact) :])
        if self.exact and weights[: len(exact)].any():
            self.exact.weigh(weights[: len(exact)])
        else:
            self.exact = None
        return self

    def scores(self, bags: Bags, n_jobs: int | None = None) -> FloatArray:
        """By bag and target, on the scale of the task's targets."""
        with one_blas_thread():
            scores = self.linear.scores(bags, n_jobs)
            return scores + self.exact.scores(bags, n_jobs) if self.exact else scores

    def instance_scores(self, bags: Bags, n_jobs: int | None = None) -> list[FloatArray]:
        """For each bag, by instance and target: the linear engine's evidence."""
        with one_blas_thread():
            return self.linear.instance_scores(bags, n_jobs)

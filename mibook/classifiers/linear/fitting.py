"""Which learners run on which views, and the instance scorers that they leave."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ...bags import Bags, BoolArray, FloatArray, IntArray
from ...runtime.parallel import run_tasks
from ..task import Task
from . import learners, rare
from .chunks import SAMPLE_BAGS, Chunk, Table, map_chunks, present_sizes, scatter
from .learners import Problems
from .views import KERNELS, WHITENING_ROWS, Features, damp, loud_axes

ALTERNATING = {
    ("ridge", "standard"): (2, 3, 3, 3, 3, 3),
    ("ridge", "rank"): (2, 3, 3, 3, 3, 3),
    ("discriminant", "rank"): (1, 1, 1),
}
"""The learners that alternate, by solver and view, with the sharpness of each round."""
STREAMED = (2, 3, 3)
"""Fewer rounds, where each is a pass over more instances than the sample holds."""
LOGISTIC = ("standard", "rank", "standard_kernel", "rank_kernel")
SHARPNESS = 1.0
MOST_COLUMNS = 12
"""With more classes than this, only the learners that solve no system for each class are run."""
FOR_MANY_COLUMNS = {("discriminant", "standard"): (1, 2), ("discriminant", "rank"): (1, 2)}
STRICT_SHARPNESS = 4.0
"""A soft pooling would reward low scores for what only negative bags hold."""
COLUMNS_AT_ONCE = 4
SUMMARY_RIDGE = 0.1
KERNEL_RIDGE = 0.02
"""As for the exact set kernel, for which the mean of a kernel view stands in."""


@dataclass(frozen=True)
class Scorer:
    """Scores of mean 0 and deviation 1: a view's features times `coefficients`, plus `offsets`.

    Their shapes are (features, models, columns) and (models, columns). There is a model for each
    inner fold, and the last has learned from all the bags.
    """

    learner: str
    view: str
    coefficients: FloatArray
    offsets: FloatArray

    def score(self, table: Table, models: IntArray | None = None) -> Table:
        """Each row's scores under its own model, or else under the last."""
        if models is None:
            return table @ self.coefficients[:, -1].astype(table.dtype) + self.offsets[-1].astype(
                table.dtype
            )
        if (models == models[0]).all():
            return self.only(models[0]).score(table)
        scores = table @ self.coefficients.reshape(table.shape[1], -1).astype(table.dtype)
        own = scores.reshape(len(table), *self.offsets.shape)[np.arange(len(table)), models]
        return own + self.offsets.astype(table.dtype)[models]

    def only(self, model: int) -> "Scorer":
        return replace(
            self, coefficients=self.coefficients[:, [model]], offsets=self.offsets[[model]]
        )


class Trainer:
    """Fits scorers for each of some `columns` of targets, on the bags that each model may use."""

    def __init__(
        self, bags: Bags, task: Task, columns: FloatArray, used: BoolArray, sample: Features
    ) -> None:
        self.bags, self.task, self.columns, self.used = bags, task, columns, used
        self.sample, self.views = sample, sample.views
        self.bases = {kernel: self.views.basis(kernel) for kernel in self.views.landmarks}

    def fit(self, *, strict: bool, n_jobs: int | None) -> list[Scorer]:
        """The scorers of instances."""
        if self.columns.shape[1] > MOST_COLUMNS:
            return [
                self._alternate(learner, view, self.sample[view], rounds)
                for (learner, view), rounds in FOR_MANY_COLUMNS.items()
            ]
        views = [view for view in LOGISTIC if view in self.views]
        tables = {view: self._in_basis(view, self.sample[view]) for view in views}
        sharpness = STRICT_SHARPNESS if strict else SHARPNESS
        jobs = [partial(self._logistic, view, tables[view], sharpness) for view in views]
        streams = len(tables["standard"]) < present_sizes(self.bags).sum()
        for (learner, view), rounds in ALTERNATING.items():
            if not (streams and view == "standard"):
                jobs.append(partial(self._alternate, learner, view, tables[view], rounds))
        scorers = run_tasks(lambda job: job(), jobs, n_jobs=n_jobs, title="Learners")
        if streams:
            scorers.append(self._streamed(n_jobs))
        if self.views.whitening is not None:
            scorers.append(self._rare(n_jobs))
        return scorers

    def fit_summaries(self, view: str, table: Table) -> list[Scorer]:
        """Ridge regressions on a row for each bag: its mean in a view, or its extremes."""
        plain = self._summary(view, table)
        return [plain, self._whitened_mean(table)] if view == "standard" else [plain]

    def _summary(self, view: str, table: Table) -> Scorer:
        positions = self._bags_for(table)
        rows = self._in_basis(view, table[positions].astype(float))
        penalty = KERNEL_RIDGE if view in KERNELS else SUMMARY_RIDGE
        # Nyström features have a scale of their own.
        scale = np.ones(rows.shape[1]) if view in KERNELS else np.maximum(rows.std(axis=0), 1e-3)

        def learn(problems: Problems) -> FloatArray:
            return learners.ridge_on_one_table(rows / scale, problems, penalty) / scale[:, None]

        usual = table if view == "extremes" else self.sample[view]
        return self._scorer("summary", view, positions, learn, usual, at_once=64)

    def _whitened_mean(self, means: Table) -> Scorer:
        """The means are damped where the instances of one bag differ most."""
        positions = self._bags_for(means)
        centred = self.sample.centred()
        axes = loud_axes(centred[scatter(len(centred), WHITENING_ROWS)])
        rows = damp(means[positions], axes)

        def learn(problems: Problems) -> FloatArray:
            return damp(learners.ridge_on_one_table(rows, problems, learners.RIDGE).T, axes).T

        usual = self.sample["standard"]
        return self._scorer("whitened_mean", "standard", positions, learn, usual, at_once=64)

    def _bags_for(self, table: Table) -> IntArray:
        return np.sort(self.task.turns[: max(2048, 2**22 // table.shape[1])])

    def _in_basis(self, view: str, table: Table) -> Table:
        return table @ self.bases[view].astype(table.dtype) if view in KERNELS else table

    def _logistic(self, view: str, table: Table, sharpness: float) -> Scorer:
        chunk = self.sample.chunk
        learn = partial(learners.soft_maximum, chunk, table, sharpness=sharpness)
        return self._scorer("logistic", view, chunk.positions, learn, self.sample[view])

    def _alternate(self, learner: str, view: str, table: Table, rounds: Sequence[float]) -> Scorer:
        chunk = self.sample.chunk
        solve = learners.ridge if learner == "ridge" else learners.discriminant(table)
        pooled = partial(learners.attend, chunk, table)
        learn = partial(learners.alternate, pooled, table, solve, rounds)
        return self._scorer(learner, view, chunk.positions, learn, self.sample[view])

    def _streamed(self, n_jobs: int | None) -> Scorer:
        """On standardised features a pass is cheap, so every instance of a bag takes part."""
        positions = np.sort(self.task.turns[: max(SAMPLE_BAGS, 2**19 // self.bags.n_features)])

        def pooled(directions: FloatArray) -> Table:
            def attend(chunk: Chunk) -> Table:
                return learners.attend(chunk, Features(self.views, chunk)["standard"], directions)

            return np.concatenate(map_chunks(attend, self.bags, positions, n_jobs=n_jobs), axis=1)

        table = self.sample["standard"]
        learn = partial(learners.alternate, pooled, table, learners.ridge, STREAMED)
        return self._scorer("ridge", "standard", positions, learn, table)

    def _rare(self, n_jobs: int | None) -> Scorer:
        def outliers(chunk: Chunk) -> Table:
            return rare.outliers(chunk, Features(self.views, chunk)["whitened"])

        positions = np.sort(self.task.turns[: rare.MOST_BAGS])
        points = np.concatenate(map_chunks(outliers, self.bags, positions, n_jobs=n_jobs))
        learn = partial(rare.search, points, n_jobs=n_jobs)
        return self._scorer("search", "whitened", positions, learn, self.sample["whitened"])

    def _scorer(
        self,
        learner: str,
        view: str,
        positions: IntArray,
        learn: Callable[[Problems], FloatArray],
        usual: Table,
        at_once: int = COLUMNS_AT_ONCE,
    ) -> Scorer:
        """Let `learn` solve every model's problems; its scores are standardised on `usual` rows."""
        used, n_models = self.used[positions], self.used.shape[1]
        coefficients, offsets = [], []
        for first in range(0, self.columns.shape[1], at_once):
            columns = self.columns[positions, first : first + at_once]
            found = learn(Problems(np.tile(columns, n_models), used.repeat(columns.shape[1], 1)))
            found = self.bases[view] @ found if view in KERNELS else found
            found, shifts = learners.standardise(found, usual)
            coefficients.append(found.reshape(len(found), n_models, -1))
            offsets.append(shifts.reshape(n_models, -1))
        return Scorer(learner, view, np.concatenate(coefficients, axis=2), np.hstack(offsets))

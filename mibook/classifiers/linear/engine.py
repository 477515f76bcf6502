"""Pools the scorers' instance scores into the members of a blend, and into one evidence."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, Self

import numpy as np

from ...bags import Bags, FloatArray, IntArray, digest
from ..blending import correlations
from ..task import N_FOLDS, Task
from . import rare
from .chunks import SAMPLE_BAGS, Chunk, Table, draw_sample, map_chunks, plan_sample, present_sizes
from .fitting import MOST_COLUMNS, Scorer, Trainer
from .views import KERNELS, N_COMPONENTS, Features, Views

SUMMARIES = ("standard", "rank", "standard_kernel", "rank_kernel", "extremes")
MEAN_NAMES = {"summary": "average", "whitened_mean": "whitened_mean"}
SOFT = 2.0
"""The sharpness of the soft maximum, for scores of deviation 1."""
SPREAD = 0.63
"""Gives a member's scores about half the targets' deviation, as a fair ridge regression has."""
TOLERANCE = 0.12
"""A scorer's part in the evidence falls by a factor e for this much less held-out correlation."""


class LinearEngine:
    """The members of a blend that take time linear in the instances.

    A member is a scorer, a pooling and a side. With two classes or a number, either end of the
    target may be the one that has telling instances: those are the two sides.

    Parameters
    ----------
    summaries : the views whose row for each bag, its mean or "extremes", gets a member too.
    presence_of : a column of two targets. Every member is then the maximum of a score for that
        column, so no added instance can lower it.
    """

    def __init__(self, summaries: Sequence[str] = (), presence_of: int | None = None) -> None:
        self.summaries, self.presence_of = summaries, presence_of

    def fit(self, bags: Bags, task: Task, n_jobs: int | None = None) -> FloatArray:
        """Learn, and return held-out scores by member, bag and target. `weigh` must follow."""
        sample = self._learn_views(bags, task, n_jobs)
        self.summaries = [view for view in self.summaries if view in self.views]
        self._sides = _sides(task.targets.shape[1], self.presence_of)
        columns = _columns(task.targets, self.presence_of)
        models = np.where(task.testable, task.folds, N_FOLDS)
        used = np.column_stack([task.folds != fold for fold in range(N_FOLDS + 1)])
        trainer = Trainer(bags, task, columns, used, sample)
        self.scorers = trainer.fit(strict=self.presence_of is not None, n_jobs=n_jobs)
        self.poolings = [
            (index, sharpness)
            for index, scorer in enumerate(self.scorers)
            for sharpness in self._sharpnesses(scorer)
        ]

        def describe(chunk: Chunk) -> list[Table]:
            features = sample if chunk is sample.chunk else Features(self.views, chunk)
            pooled = self._pool(features, models[chunk.positions])
            return [pooled, *map(features.per_bag, self.summaries)]

        whole = len(sample.chunk.instances) == present_sizes(bags).sum()
        parts = [describe(sample.chunk)] if whole else map_chunks(describe, bags, n_jobs=n_jobs)
        pooled, *tables = map(np.concatenate, zip(*parts, strict=True))
        for view, table in zip(self.summaries, tables, strict=True):
            for scorer in trainer.fit_summaries(view, table):
                self.poolings.append((len(self.scorers), 0.0))
                self.scorers.append(scorer)
                pooled = np.hstack([pooled, scorer.score(table, models)[:, None]])
        self.scorers = [scorer.only(-1) for scorer in self.scorers]

        deviations = pooled.std(axis=0)
        self.centres = pooled.mean(axis=0)
        self.factors = 1 / np.where(deviations > 1e-6, deviations, np.inf)
        self._sides = SPREAD * columns.std(axis=0)[:, None] * self._sides
        held_out = np.einsum("bpc,sct->psbt", self._link(pooled), self._sides)
        held_out = held_out.reshape(-1, *task.targets.shape)
        self._merits = correlations(held_out[:, task.testable], task.targets[task.testable])
        return held_out

    def _learn_views(self, bags: Bags, task: Task, n_jobs: int | None) -> Features:
        chunk, sizes = draw_sample(bags, task, n_jobs), present_sizes(bags)
        strict, whole = self.presence_of is not None, len(chunk.instances) == sizes.sum()
        # In float32, rounding alone could lower a strict score by a millionth.
        precision = "float64" if whole or strict else "float32"
        self.views = Views.learn(chunk, precision=precision, n_landmarks=256 if whole else 128)
        sample = Features(self.views, chunk)
        if np.median(sizes) >= rare.LARGE_BAG and task.targets.shape[1] <= MOST_COLUMNS:
            self.views.learn_whitening(sample, centred=not strict)
        return sample

    def _sharpnesses(self, scorer: Scorer) -> list[float]:
        if self.presence_of is not None:
            return [np.inf]
        # Without summaries, exact members stand beside these, and they already follow extremes.
        return [SOFT, np.inf] if self.summaries or scorer.view == "whitened" else [SOFT]

    def describe_members(self) -> list[tuple[str, str]]:
        """What each member looks at, and on which scaling. Ask before `weigh`."""
        names = []
        for index, sharpness in self.poolings:
            view = self.scorers[index].view
            usual = "instances" if sharpness else MEAN_NAMES[self.scorers[index].learner]
            kind = {"whitened": "rare_instances", "extremes": "extremes"}.get(view, usual)
            names.append((kind, "rank" if KERNELS.get(view, view) == "rank" else "standard"))
        return [name for name in names for _ in self._sides]

    def weigh(self, weights: FloatArray) -> None:
        """Fix each member's weight in `scores`, and each scorer's part in the evidence."""
        self.evidence = np.einsum("is,sct->ict", self._evidence_parts(), self._sides)
        self.evidence /= np.abs(self._sides).max() or 1
        by_side = weights.reshape(len(self.poolings), -1)
        kept = np.flatnonzero(by_side.any(axis=1))
        self.readout = np.einsum("ps,sct->pct", by_side[kept], self._sides)
        self.centres, self.factors = self.centres[kept], self.factors[kept]
        self.poolings = [self.poolings[at] for at in kept]

    def _evidence_parts(self) -> FloatArray:
        """By scorer and side. The best for bags need not be best for instances, so rivals count."""
        merits = np.full((len(self.scorers), len(self._sides)), -np.inf)
        owners = [index for index, _ in self.poolings]
        np.maximum.at(merits, owners, self._merits.reshape(len(owners), -1))
        # A fit to means blurs the instances. Only in large bags has it seen more than the others.
        are_large = self.views.whitening is not None
        for index, scorer in enumerate(self.scorers):
            if scorer.view == "extremes" or (scorer.learner in MEAN_NAMES and not are_large):
                merits[index] = -np.inf
        parts = np.exp((merits - merits.max()) / TOLERANCE)
        parts[parts < 0.05] = 0
        return parts / parts.sum()

    def scores(self, bags: Bags, n_jobs: int | None = None) -> FloatArray:
        """The members' weighted sum, by bag and target. Shared bags are read for it only once."""
        if not self.poolings:
            return np.zeros((len(bags), self.evidence.shape[2]))

        def pool(chunk: Chunk) -> FloatArray:
            return self._pool(Features(self.views, chunk))

        learned = [self.views.mean, self.centres, *(each.coefficients for each in self.scorers)]
        key = "pooled scores", digest(*learned)
        pooled = bags.recall(key, lambda: np.concatenate(map_chunks(pool, bags, n_jobs=n_jobs)))
        return np.einsum("bpc,pct->bt", self._link(pooled), self.readout)

    def instance_scores(self, bags: Bags, n_jobs: int | None = None) -> list[FloatArray]:
        """For each bag, its instances' evidence for each target. The training mean is 0."""

        def score(chunk: Chunk) -> list[FloatArray]:
            features = Features(self.views, chunk)
            total = np.zeros((len(chunk.instances), self.evidence.shape[2]))
            for scorer, parts in zip(self.scorers, self.evidence, strict=True):
                if parts.any():
                    total += scorer.score(features[scorer.view]) @ parts
            return chunk.split(total)

        parts = map_chunks(score, bags, with_absent=True, n_jobs=n_jobs)
        return [bag for part in parts for bag in part]

    def export_state(self) -> dict[str, Any]:
        """All that `scores` and `instance_scores` need.

        views : the fields of `Views`.
        scorers : the fields of each `Scorer`, with one model.
        pooled_scorers, sharpness : for each pooling, the position of its scorer, and the r of
            log(mean(exp(r · scores))) / r, which is the mean at 0 and the maximum at infinity.
        centres, factors : by pooling and column; x pooled becomes arcsinh((x − centre) · factor).
        readout : by pooling, column and target, what those add to a bag's scores.
        evidence : by scorer, column and target, what an instance's scores add to its evidence.
        """
        return {
            "views": asdict(self.views),
            "scorers": [asdict(scorer) for scorer in self.scorers],
            "pooled_scorers": np.array([index for index, _ in self.poolings]),
            "sharpness": np.array([sharpness for _, sharpness in self.poolings]),
            "centres": self.centres,
            "factors": self.factors,
            "readout": self.readout,
            "evidence": self.evidence,
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        engine = cls()
        engine.views = Views(**state["views"])
        engine.scorers = [Scorer(**fields) for fields in state["scorers"]]
        pairs = zip(state["pooled_scorers"].tolist(), state["sharpness"].tolist(), strict=True)
        engine.poolings = list(pairs)
        engine.centres, engine.factors = state["centres"], state["factors"]
        engine.readout, engine.evidence = state["readout"], state["evidence"]
        return engine

    @staticmethod
    def estimate_seconds(bags: Bags, n_columns: int = 2) -> float:
        """Roughly what one core needs for one fit, from the shape of the bags alone."""
        sizes, width = present_sizes(bags), bags.n_features
        total = int(sizes.sum())
        sampled = min(total, plan_sample(bags)[0])
        per_column = 0.02 + 1.7e-4 * min(len(bags), SAMPLE_BAGS)
        if n_columns > MOST_COLUMNS:
            per_column = 1e-3 + 5e-6 * min(len(bags), SAMPLE_BAGS) + sampled * (5e-7 + 5e-9 * width)
        elif np.median(sizes) >= rare.LARGE_BAG:
            per_column += 5e-5 * min(len(bags), rare.MOST_BAGS) * (min(width, N_COMPONENTS) + 16)
        learning = per_column * n_columns + sampled * (2e-5 + 1.5e-7 * width)
        if sampled == total:
            return learning + sampled * 1.5e-7 * width  # For float64.
        per_value = 1.5e-8 if bags.in_memory else 2.2e-8
        return learning + total * (per_value * width + 3e-7 * n_columns)

    def _pool(self, features: Features, models: IntArray | None = None) -> FloatArray:
        """By bag, pooling and column. `models` has one for each bag."""
        chunk, scores, pooled = features.chunk, {}, []
        for index, sharpness in self.poolings:
            scorer = self.scorers[index]
            if sharpness == 0:
                pooled.append(scorer.score(features.per_bag(scorer.view), models))
                continue
            if index not in scores:
                each = None if models is None else chunk.spread(models)
                scores = {index: scorer.score(features[scorer.view], each)}
            pooled.append(chunk.pool(scores[index], sharpness))
        return np.stack(pooled, axis=1, dtype=float)

    def _link(self, pooled: FloatArray) -> FloatArray:
        """Standardised without labels. Far values are drawn in, so that no member dominates."""
        return np.arcsinh((pooled - self.centres) * self.factors)


def _columns(targets: FloatArray, presence_of: int | None) -> FloatArray:
    """What the scorers learn: instances that go with a high value in each of these columns."""
    if presence_of is not None:
        return targets[:, [presence_of]]
    return np.hstack([targets, -targets]) if targets.shape[1] == 1 else targets


def _sides(n_targets: int, presence_of: int | None) -> FloatArray:
    """By side, what each column's score says of each target."""
    if n_targets > 2:
        return (np.eye(n_targets) - 1 / n_targets)[None]
    signs = np.array([[1.0, -1.0], [-1.0, 1.0]])[:, :n_targets]
    return np.eye(2)[:, :, None] * signs if presence_of is None else signs[None, [presence_of]]

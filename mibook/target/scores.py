"""The scores that judge predictions, for many methods at once.

Each score comes with every answer's *influence*: its share of the score's error, to first order.
Influences sum to 0, and their spread over independent bags or groups gives the score's interval.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import scipy  # It imports scipy.stats on first use, which takes longer than reading most data.
from numpy.typing import NDArray

from ..bags import BoolArray, FloatArray, IntArray
from ..text import interval, number, percent

Scored: TypeAlias = tuple[FloatArray, FloatArray]
"""A score for each method, and influences of shape (methods, bags)."""


@dataclass(frozen=True)
class Answers:
    """What several methods said about the same test bags. Classes are given by their index."""

    truth: NDArray[Any]
    """Shape (bags,)."""
    predicted: NDArray[Any]
    """Shape (methods, bags)."""
    support: FloatArray
    """Shape (methods, bags, classes): decision values or probabilities; NaN for neither."""
    probabilities: FloatArray
    """Shaped like `support`; NaN for a method that has none."""

    @staticmethod
    def join(folds: Sequence[Answers]) -> Answers:
        """The answers of several folds, one after another."""
        return Answers(
            np.concatenate([fold.truth for fold in folds]),
            np.concatenate([fold.predicted for fold in folds], axis=1),
            np.concatenate([fold.support for fold in folds], axis=1),
            np.concatenate([fold.probabilities for fold in folds], axis=1),
        )

    def of(self, methods: Sequence[int]) -> Answers:
        """The answers of the methods at these positions."""
        rows = list(methods)
        return Answers(
            self.truth, self.predicted[rows], self.support[rows], self.probabilities[rows]
        )

    def about(self, bags: BoolArray) -> Answers:
        """The answers about some of the bags."""
        return Answers(
            self.truth[bags],
            self.predicted[:, bags],
            self.support[:, bags],
            self.probabilities[:, bags],
        )


@dataclass(frozen=True)
class Score:
    """A way to judge predictions, with its range, its direction and its format."""

    title: str
    compute: Callable[..., Scored]
    worst: float = 0.0
    best: float = 1.0
    by_class: bool = False
    """Each class counts alike, so a bag of a rare class counts for much."""
    by_fold: bool = False
    """It is a mean over the folds, if each holds every class. Other scores would be biased in
    small folds, and are taken of all the answers together."""
    by_rank: bool = False
    """It judges the order of the bags, and not each answer by itself."""
    of_numbers: bool = False
    centre: Callable[[FloatArray], Any] = np.mean
    """The best guess at a number, given nothing but the other numbers."""

    @property
    def sign(self) -> int:
        """1 if higher is better, and -1 if lower is."""
        return 1 if self.best > self.worst else -1

    @property
    def needs_support(self) -> bool:
        """It needs decision values or probabilities."""
        return self.by_rank and not self.of_numbers

    @property
    def is_share(self) -> bool:
        """It runs from 0 to 1, and is written in per cent."""
        return self.worst == 0

    @property
    def has_units(self) -> bool:
        """It is an error in the label's own units."""
        return self.worst == math.inf

    def averages(self, folds: Sequence[Answers]) -> bool:
        """Whether the score of these folds is the mean of their own scores."""
        return self.by_fold and not (self.by_class and lacks_a_class(folds))

    def over(self, folds: Sequence[Answers]) -> Scored:
        """The score of all the folds, and the influences in the order of `Answers.join`."""
        if not self.averages(folds):
            return self.compute(Answers.join(folds))
        parts = np.repeat(np.arange(len(folds)), [len(fold.truth) for fold in folds])
        return self.compute(Answers.join(folds), parts)

    def write(self, mean: float, low: float | None = None, high: float | None = None) -> str:
        """A value as a reader should see it, with its interval if that is given.

        >>> CLASS_SCORES["auc"].write(0.9, 0.8, 0.95), NUMBER_SCORES["r2"].write(0.456)
        ('90.0 % (80.0 to 95.0)', '0.46')
        """
        if math.isnan(mean):
            return "–"
        if low is None or high is None:
            return percent(mean) if self.is_share else self._plain(mean)
        if self.is_share:
            return interval(mean, low, high)
        return f"{self._plain(mean)} ({self._plain(low)} to {self._plain(high)})"

    def _plain(self, value: float) -> str:
        return number(value) if self.has_units else f"{value:z.2f}"


def lacks_a_class(folds: Sequence[Answers]) -> bool:
    """Whether some test fold misses a class that another has."""
    present = [set(fold.truth.tolist()) for fold in folds]
    return any(classes != present[0] for classes in present)


def share(values: NDArray[Any], members: Any = True, parts: IntArray | None = None) -> Scored:
    """The mean of `values` over the member bags. Each part, such as a fold, counts alike."""
    parts = np.zeros(values.shape[1], dtype=np.int64) if parts is None else parts
    members = np.broadcast_to(members, parts.shape)
    weights = members / np.maximum(np.bincount(parts, members), 1)[parts] / (parts[-1] + 1)
    mean = values @ weights if members.any() else np.full(len(values), np.nan)
    return mean.round(14), weights * (values - mean[:, None])


def _average(each: list[Scored]) -> Scored:
    scores, influences = zip(*each, strict=True)
    return np.mean(scores, axis=0), np.mean(influences, axis=0)


def _undefined(answers: Answers) -> Scored:
    return np.full(len(answers.predicted), np.nan), np.full(answers.predicted.shape, np.nan)


def _correlation(ours: FloatArray, theirs: FloatArray) -> Scored:
    """Pearson's r between a table (bags, columns) and such a table for each method; 0 if flat."""

    def unit(table: FloatArray) -> FloatArray:
        table = table - table.mean(axis=-2, keepdims=True)
        length = np.sqrt((table**2).sum(axis=(-2, -1), keepdims=True))
        return table / np.where(length == 0, 1, length)

    ours, theirs = unit(ours), unit(theirs)
    products, squares = (ours * theirs).sum(axis=2), (ours**2 + theirs**2).sum(axis=2)
    r = products.sum(axis=1).clip(-1, 1)
    return r, products - r[:, None] * squares / 2


def accuracy(answers: Answers, parts: IntArray | None = None) -> Scored:
    """The share of bags classified correctly."""
    return share(answers.predicted == answers.truth, parts=parts)


def balanced_accuracy(answers: Answers, parts: IntArray | None = None) -> Scored:
    """The mean recall of the classes present."""
    truth, correct = answers.truth, answers.predicted == answers.truth
    return _average([share(correct, truth == code, parts) for code in np.unique(truth)])


def auc(answers: Answers, parts: IntArray | None = None) -> Scored:
    """The area under the ROC curve: each class present against the rest, averaged."""
    present = np.unique(answers.truth)
    if len(present) < 2:
        return _undefined(answers)
    parts = np.zeros(len(answers.truth), dtype=np.int64) if parts is None else parts
    areas, ranked = [], partial(scipy.stats.rankdata, axis=1)
    # Of two probabilities, the first can round to 1 while the second still tells bags apart.
    for code in present[1:] if answers.support.shape[2] == 2 else present:
        ours = answers.truth == code
        # DeLong's placements: the share of the other side that each bag is ordered rightly with.
        overall = ranked(answers.support[:, :, code])
        gap = 2 * len(ours)  # Keeps the ranks of different parts and sides apart.
        in_part = ranked(overall + gap * parts) - _before(parts)
        sides = 2 * parts + ours
        below = in_part - (ranked(overall + gap * sides) - _before(sides))
        below /= np.bincount(sides)[sides ^ 1]
        placed = np.where(ours, below, 1 - below)
        area, influence = share(placed, ours, parts)
        areas.append((area, influence + share(placed, ~ours, parts)[1]))
    return _average(areas)


def _before(codes: IntArray) -> IntArray:
    """For each code, how many are smaller."""
    counts = np.bincount(codes)
    return (np.cumsum(counts) - counts)[codes]


def mcc(answers: Answers) -> Scored:
    """Matthews' correlation between the true and the predicted classes."""
    codes = np.arange(answers.support.shape[2])
    truth, predicted = answers.truth[:, None] == codes, answers.predicted[:, :, None] == codes
    return _correlation(1.0 * truth, 1.0 * predicted)


def average_precision(answers: Answers, positive: int | None = None) -> Scored:
    """The area under the precision–recall curve of one class, or the mean over all classes."""
    codes = np.unique(answers.truth).tolist() if positive is None else [positive]
    if not np.isin(codes, answers.truth).all():
        return _undefined(answers)
    areas = []
    for code in codes:
        ours, support = answers.truth == code, answers.support[:, :, code]
        each = [_precision_area(ours, row) for row in support]
        area, influence = map(np.array, zip(*each, strict=True))
        areas.append((np.where(np.isnan(support).any(axis=1), np.nan, area), influence))
    return _average(areas)


def _precision_area(ours: BoolArray, support: FloatArray) -> tuple[float, FloatArray]:
    level = np.unique(-support, return_inverse=True)[1]
    hits, called = np.bincount(level, ours), np.bincount(level).cumsum()
    precision = hits.cumsum() / called
    area = hits @ precision / ours.sum()

    def from_here_down(values: FloatArray) -> FloatArray:
        return values[::-1].cumsum()[::-1][level]

    # A bag adds its own precision, and changes that of every positive bag at or below it.
    others = ours * from_here_down(hits / called) - from_here_down(hits * precision / called)
    return area, (ours * (precision[level] - area) + others) / ours.sum()


def r2(answers: Answers) -> Scored:
    """The share of the labels' variance that the predictions explain."""
    spread = (answers.truth - answers.truth.mean()) ** 2
    if not np.ptp(answers.truth):
        return _undefined(answers)
    errors = (answers.predicted - answers.truth) ** 2
    left = errors.sum(axis=1) / spread.sum()
    return 1 - left, (left[:, None] * spread - errors) / spread.sum()


def rmse(answers: Answers) -> Scored:
    """The root of the mean squared error."""
    errors = (answers.predicted - answers.truth) ** 2
    root = np.sqrt(errors.mean(axis=1, keepdims=True))
    return root[:, 0], (errors - root**2) / (2 * np.where(root, root, 1) * errors.shape[1])


def mae(answers: Answers) -> Scored:
    """The mean absolute error."""
    errors = np.abs(answers.predicted - answers.truth)
    mean = errors.mean(axis=1)
    return mean, (errors - mean[:, None]) / errors.shape[1]


def spearman(answers: Answers) -> Scored:
    """The correlation between the ranks of the labels and of the predictions."""
    ranks = scipy.stats.rankdata(answers.predicted, axis=1)
    return _correlation(scipy.stats.rankdata(answers.truth)[:, None], ranks[:, :, None])


CLASS_SCORES = {
    "accuracy": Score("accuracy", accuracy, by_fold=True),
    "balanced_accuracy": Score("balanced accuracy", balanced_accuracy, by_class=True, by_fold=True),
    "auc": Score("AUC", auc, by_class=True, by_fold=True, by_rank=True),
    "mcc": Score("Matthews correlation", mcc, worst=-1, by_class=True),
    "average_precision": Score("average precision", average_precision, by_class=True, by_rank=True),
}
NUMBER_SCORES = {
    "r2": Score("R²", r2, worst=-math.inf, of_numbers=True),
    "rmse": Score("root mean squared error", rmse, worst=math.inf, best=0, of_numbers=True),
    "mae": Score(
        "mean absolute error", mae, worst=math.inf, best=0, of_numbers=True, centre=np.median
    ),
    "spearman": Score("Spearman correlation", spearman, worst=-1, by_rank=True, of_numbers=True),
}
SCORE_TITLES = {name: score.title for name, score in (CLASS_SCORES | NUMBER_SCORES).items()}

"""Checked labels, which are classes or numbers, and what folds and scores need of either."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from ..bags import Bags, FloatArray, IntArray
from ..options import check_choice
from ..text import quoted
from .scores import CLASS_SCORES, NUMBER_SCORES, Score, average_precision

CLASSIFICATION, REGRESSION = TASKS = ("classification", "regression")
N_STRATA = 5
_SCIKIT_LEARN_NAMES = {
    "roc_auc": "auc",
    "matthews_corrcoef": "mcc",
    "neg_root_mean_squared_error": "rmse",
    "neg_mean_absolute_error": "mae",
}


@dataclass(frozen=True, eq=False)
class Target:
    """One checked label for each bag."""

    values: NDArray[Any]
    task: ClassVar[str]
    usual_scoring: ClassVar[str]
    reported: ClassVar[tuple[str, ...]]
    """The scores that every summary holds."""

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Any) -> Self:
        """The labels of some bags. The classes stay those of all the bags."""
        return replace(self, values=self.values[rows])

    @property
    def strata(self) -> IntArray:
        """What folds should each hold a fair share of, numbered without regard to names."""
        raise NotImplementedError

    @property
    def kinds(self) -> IntArray:
        """What every training set must hold each of: the classes, numbered as `strata` is."""
        return np.zeros(len(self), dtype=np.int64)

    @property
    def scores(self) -> dict[str, Score]:
        """The ways to judge predictions of these labels, by name."""
        raise NotImplementedError

    def check_scoring(self, scoring: object) -> str:
        """The name of one of `scores`, which scikit-learn may call otherwise; None is the usual."""
        name = self.usual_scoring if scoring is None else scoring
        return check_choice("scoring", _SCIKIT_LEARN_NAMES.get(str(name), name), self.scores)

    def guess(self, score: Score) -> Any:
        """The one encoded answer that scores best if it is given for every bag."""
        raise NotImplementedError

    @property
    def contrasts(self) -> FloatArray:
        """The labels as columns to correlate things with: one for each class, or the ranks."""
        raise NotImplementedError

    def agreement(self, ranks: FloatArray) -> FloatArray:
        """How well each column of ranks follows each of `contrasts`, from -1 to 1."""
        raise NotImplementedError

    def strongest(self, ranks: FloatArray) -> tuple[FloatArray, NDArray[Any]]:
        """For each column of ranks, its largest `agreement` in size, and with which class."""
        return self.agreement(ranks)[0], np.full(ranks.shape[1], None)

    def decode(self, codes: NDArray[Any]) -> NDArray[Any]:
        """The inverse of `encode`."""
        return codes

    def encode(self, labels: ArrayLike) -> NDArray[Any]:
        """Labels or predictions as the numbers that scores work on."""
        raise NotImplementedError

    def support(self, model: Any, bags: Any) -> FloatArray:
        """How strongly a fitted model favours each class: a row per bag, and NaN if it is mute."""
        return np.empty((len(bags), 0))

    def probabilities(self, model: Any, bags: Any) -> FloatArray:
        """A fitted model's probability of each class, laid out as `support` is."""
        return np.empty((len(bags), 0))


@dataclass(frozen=True, eq=False)
class Classes(Target):
    """Labels that name a class."""

    classes: NDArray[Any]
    """Sorted, as scikit-learn has them."""
    positive: Any = None
    """Of two classes, the one that scores speak of."""
    task = CLASSIFICATION
    usual_scoring = "balanced_accuracy"
    reported = ("accuracy", "balanced_accuracy", "auc")

    @cached_property
    def strata(self) -> IntArray:
        return pd.factorize(self.values)[0]

    @property
    def kinds(self) -> IntArray:
        return self.strata

    @property
    def scores(self) -> dict[str, Score]:
        positive = None if self.positive is None else int(self.encode(self.positive))
        compute = partial(average_precision, positive=positive)
        name = "average_precision"
        return CLASS_SCORES | {name: replace(CLASS_SCORES[name], compute=compute)}

    def guess(self, score: Score) -> Any:
        return self.encode(pd.unique(self.values)[np.bincount(self.strata).argmax()])

    @property
    def contrasts(self) -> FloatArray:
        return 1.0 * (self.values[:, None] == pd.unique(self.values))

    def agreement(self, ranks: FloatArray) -> FloatArray:
        """Somers' D, which is 2 AUC − 1."""
        outside = len(self) - np.bincount(self.strata)[:, None]
        mean_ranks = self.contrasts.T @ ranks / (len(self) - outside)
        return (2 * mean_ranks - len(self) - 1) / outside

    def strongest(self, ranks: FloatArray) -> tuple[FloatArray, NDArray[Any]]:
        agreement, names = self.agreement(ranks), pd.unique(self.values).astype(object)
        is_positive = (names == self.positive)[:, None]
        rows = (np.abs(agreement).round(9) + 1e-10 * is_positive).argmax(axis=0)
        return agreement[rows, np.arange(len(rows))], names[rows]

    def decode(self, codes: NDArray[Any]) -> NDArray[Any]:
        return self.classes[codes]

    def encode(self, labels: ArrayLike) -> IntArray:
        if not np.isin(labels, self.classes).all():
            raise ValueError(f"it must predict one of the labels, {quoted(self.classes)}.")
        return np.searchsorted(self.classes, np.asarray(labels))

    def support(self, model: Any, bags: Any) -> FloatArray:
        """Asked as scikit-learn's AUC asks."""
        asked = ["decision_function", "predict_proba"][:: 1 if len(self.classes) == 2 else -1]
        return self._ask(model, bags, asked, unseen=-np.inf)

    def probabilities(self, model: Any, bags: Any) -> FloatArray:
        return self._ask(model, bags, ["predict_proba"], unseen=0.0)

    def _ask(self, model: Any, bags: Any, methods: list[str], unseen: float) -> FloatArray:
        method = next((name for name in methods if hasattr(model, name)), None)
        if method is None:
            return np.full((len(bags), len(self.classes)), np.nan)
        return self.widen(model, getattr(model, method)(bags), unseen)

    def widen(self, model: Any, values: ArrayLike, unseen: float) -> FloatArray:
        """A model's values with a column for every class: `unseen` for one that it never met."""
        values = np.asarray(values)
        table = np.full((len(values), len(self.classes)), unseen)
        learned = np.searchsorted(self.classes, getattr(model, "classes_", self.classes))
        table[:, learned] = np.column_stack([-values, values]) if values.ndim == 1 else values
        return table


@dataclass(frozen=True, eq=False)
class Numbers(Target):
    """Labels that are measurements."""

    task = REGRESSION
    usual_scoring = "r2"
    reported = tuple(NUMBER_SCORES)

    @cached_property
    def strata(self) -> IntArray:
        """Quantiles of equal size."""
        return self.values.argsort(kind="stable").argsort() * min(N_STRATA, len(self)) // len(self)

    @property
    def scores(self) -> dict[str, Score]:
        return NUMBER_SCORES

    def guess(self, score: Score) -> Any:
        return score.centre(self.values)

    @property
    def contrasts(self) -> FloatArray:
        return pd.DataFrame(self.values).rank().to_numpy()

    def agreement(self, ranks: FloatArray) -> FloatArray:
        """Spearman's correlation."""
        ours, theirs = (each - (len(self) + 1) / 2 for each in (self.contrasts, ranks))
        lengths = np.linalg.norm(ours) * np.linalg.norm(theirs, axis=0)
        return ours.T @ theirs / np.where(lengths, lengths, 1)

    def encode(self, labels: ArrayLike) -> FloatArray:
        numbers = np.asarray(labels, dtype=np.float64)
        if not np.isfinite(numbers).all():
            raise ValueError("it must predict a finite number for each bag.")
        return numbers


Labels: TypeAlias = Target | ArrayLike


def as_target(labels: Labels) -> Target:
    """A target as it is. Labels that were checked before are classes, unless some are fractions."""
    if isinstance(labels, Target):
        return labels
    values = np.asarray(labels)
    return Numbers(values) if task_of(values) == REGRESSION else Classes(values, np.unique(values))


def task_of(labels: NDArray[Any]) -> str:
    """The task where nobody named one: labels are classes, unless some are fractions."""
    has_fractions = labels.dtype.kind == "f" and (np.floor(labels) < labels).any()
    return REGRESSION if has_fractions else CLASSIFICATION


def make_target(
    labels: ArrayLike | None,
    of: Bags | int,
    *,
    task: str | None = CLASSIFICATION,
    positive: Any = None,
) -> Target:
    """Check the labels. With more than two classes, a `positive` one is set against the rest.

    With `task=None`, labels are numbers if some are fractions, and classes otherwise.
    """
    if task is None:
        task = task_of(_one_each(labels, of))
    if check_choice("task", task, TASKS) == REGRESSION:
        if positive is not None:
            raise ValueError(f"The labels are numbers, so there is no positive class {positive!r}.")
        return Numbers(_check_numbers(labels, of))
    classes, codes = encode_labels(labels, of)
    if positive is not None and positive not in classes.tolist():
        raise ValueError(f"Unknown positive class {positive!r}. Accepted: {quoted(classes, 50)}.")
    if len(classes) == 2:
        return Classes(classes[codes], classes, classes[1].item() if positive is None else positive)
    if positive is None:
        return Classes(classes[codes], classes)
    sides = np.where(classes[codes] == positive, str(positive), f"not {positive}")
    return make_target(sides, of, positive=str(positive))


def encode_labels(labels: ArrayLike | None, of: Bags | int) -> tuple[NDArray[Any], IntArray]:
    """Validate a label for each of some bags, or of so many rows.

    Return the sorted classes, and each label's index into them.
    """
    array = _one_each(labels, of)
    if array.dtype.kind not in ("biuU" if array is labels else "biu"):
        values = np.asarray(labels, dtype=object).ravel()  # Keeps a NaN among strings a NaN.
        for position, (value, missing) in enumerate(zip(values, pd.isna(values), strict=True)):
            if missing or (isinstance(value, float) and not value.is_integer()):
                raise ValueError(
                    f"{_name(of, position)} has the label {value!r}. Labels must be strings or "
                    "whole numbers, not missing or continuous values."
                )
        if array.dtype == object:
            array = np.array(values.tolist())
    classes, codes = np.unique(array, return_inverse=True)
    if len(classes) < 2:
        raise ValueError(
            f"Every {_unit(of)} has the label {classes.tolist()[0]!r}. "
            "Learning needs at least two classes, and there is only one class."
        )
    return classes, codes


def _check_numbers(labels: ArrayLike | None, of: Bags | int) -> FloatArray:
    given = _one_each(labels, of)
    numbers = pd.to_numeric(pd.Series(given), errors="coerce").to_numpy(np.float64, na_value=np.nan)
    if not np.isfinite(numbers).all():
        position = int(np.isfinite(numbers).argmin())
        raise ValueError(
            f"{_name(of, position)} has the label {quoted([given[position]])}. To predict a "
            "number, every label must be a finite number."
        )
    if not np.ptp(numbers):
        raise ValueError(
            f"Every {_unit(of)} has the label {numbers[0]:g}, so there is nothing to predict."
        )
    return numbers


def _one_each(labels: ArrayLike | None, of: Bags | int) -> NDArray[Any]:
    count, unit = len(of) if isinstance(of, Bags) else of, _unit(of)
    if labels is None:
        raise ValueError("Learning requires y to be passed, but the target y is None: give labels.")
    array = np.asarray(labels)
    if array.shape == (count, 1):
        from sklearn.utils.validation import column_or_1d

        array = column_or_1d(array, warn=True)
    if array.shape != (count,):
        raise ValueError(f"Got labels of shape {array.shape} for {count} {unit}s. Give one each.")
    return array


def _unit(of: Bags | int) -> str:
    return "bag" if isinstance(of, Bags) else "row"


def _name(of: Bags | int, position: int) -> str:
    return of.name(position) if isinstance(of, Bags) else f"Row {position}"

"""A threshold for a wanted sensitivity, chosen without the bags that it is tested on."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..bags import Bags, FloatArray
from ..runtime.cache import Arrays
from ..target import Target
from .choosing import INNER_FOLDS
from .fitting import held_out_answers
from .folds import Fold, most_folds
from .results import Results
from .runner import run_folds


class Threshold(NamedTuple):
    """A threshold on a method's support for the positive class, and what to expect of it."""

    value: float
    """For new bags, from all the held-out answers. See `HeldOut.at_threshold`."""
    by_fold: FloatArray
    """The same rule in each fold, from inner folds of its training bags."""
    table: pd.DataFrame
    """The sensitivity, specificity and precision that those gave on the folds' test bags."""


def choose_threshold(
    result: Results, sensitivity: float, method: str | None = None, *, n_jobs: int | None = None
) -> Threshold:
    """The highest threshold at which a method, or the best, should find this share of positives.

    It fits the method three more times in each fold.
    """
    if not 0 < sensitivity <= 1:
        raise ValueError(f"sensitivity must be a share above 0 and up to 1, not {sensitivity!r}.")
    method = result.best if method is None else method
    held_out = result.held_out(method)
    positive = held_out.positive_code
    found = [fold.support[0, fold.truth == positive, positive] for fold in held_out.answers]
    if np.isnan(np.concatenate(found)).any():
        raise ValueError(f"Method {method!r} needs decision_function or predict_proba for this.")
    given = result.target, result.methods[method].estimator, positive
    inner = run_folds(
        _inner_support, result.bags.shared(), result.folds, given, n_jobs=n_jobs, title="Thresholds"
    )
    by_fold = np.array([_cut(support, sensitivity) for (support,) in inner])
    table = held_out.at_threshold(by_fold).by_class()
    table = table[table["class"] == result.positive].reset_index(drop=True)
    return Threshold(_cut(np.concatenate(found), sensitivity), by_fold, table)


def _cut(support: FloatArray, sensitivity: float) -> float:
    """A new positive bag falls below the k-th lowest of n others with probability k / (n + 1)."""
    k = int((1 - sensitivity) * (len(support) + 1) + 1e-9)
    return float(np.sort(support)[np.clip(k, 1, len(support)) - 1])


def _inner_support(bags: Bags, fold: Fold, given: tuple[Target, Any, int]) -> Arrays:
    """The held-out support of the positive training bags."""
    (train, _), (target, method, positive) = fold, given
    n_inner = min(INNER_FOLDS, most_folds(bags[train], target[train]))
    if n_inner < 2:
        raise ValueError("A class has too few bags or groups to choose a threshold in each fold.")
    said = held_out_answers(method, bags[train], target[train], n_inner)
    return [said.support[0, said.truth == positive, positive]]

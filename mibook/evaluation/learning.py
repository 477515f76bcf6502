"""Whether more bags would help: a method's score when it learns from fewer."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..bags import Bags, IntArray
from ..options import check_choice
from ..runtime.cache import Arrays
from ..runtime.memo import MEMO_BYTES
from ..target import Answers, Target
from .fitting import answer_fold
from .folds import Fold
from .results import Results
from .runner import run_folds
from .statistics import take_samples

LEAST_UNITS = 3
"""So many groups or bags of each class stay in the smallest training set."""


def learning_curve(
    result: Results,
    method: str | None = None,
    shares: Sequence[float] = (0.25, 0.5),
    *,
    n_folds: int | None = None,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """A method's held-out score after learning from these `shares` of each training set, and all.

    There is a row for each size: the mean `n_bags` learned from, the score's `mean`, `low` and
    `high`, and the `gain` from that size to the full one (positive is better) with its `p`.
    Whole groups are dropped. By default it is the best method, in all the folds.
    """
    name = result.best if method is None else check_choice("method", method, result.methods)
    if not all(0 < share < 1 for share in shares):
        raise ValueError(f"shares must lie between 0 and 1, not {shares!r}.")
    folds = result.folds[:n_folds]
    tasks = [
        (_thinned(train, result.target, result.units, share, seed), test)
        for share in sorted(shares)
        for seed, (train, test) in enumerate(folds)
    ]
    given = result.target, {name: result.methods[name].estimator}
    work = answer_fold if result.methods[name].n_prototypes else _answer_apart
    found = run_folds(work, result.bags, tasks, given, n_jobs=n_jobs, title="Sizes")
    row = [list(result.methods).index(name)]
    answers = [
        _stacked([*(Answers(*each) for each in found[index :: len(folds)]), full.of(row)])
        for index, full in enumerate(result.answers[: len(folds)])
    ]
    tested = np.concatenate([test for _, test in folds])
    names = range(len(shares) + 1)
    samples = take_samples(
        result.score,
        answers,
        tested,
        result.units,
        names,
        trained_on=result.target if len(folds) > 1 else None,
    )
    gains = result.score.sign * (samples.values.iloc[-1] - samples.values)
    tests = replace(samples, values=gains).estimate().iloc[:-1]
    sizes = np.reshape([len(train) for train, _ in (*tasks, *folds)], (len(names), -1))
    table = samples.scores().assign(gain=tests["mean"], p=tests["p"])
    table.insert(0, "n_bags", sizes.mean(axis=1).round().astype(int))
    return table.drop_duplicates("n_bags", keep="last").reset_index(drop=True)


def _thinned(train: IntArray, target: Target, units: IntArray, share: float, seed: int) -> IntArray:
    """A share of the units of each stratum. With one seed, a smaller set lies within a larger."""
    order = np.random.default_rng(seed).permutation(train)
    kept = []
    # A number has several strata for its one kind of label, and they share the least count.
    least = math.ceil(LEAST_UNITS * (target.kinds.max() + 1) / (target.strata.max() + 1))
    for stratum in np.unique(target.strata[train]):
        theirs = pd.unique(units[order[target.strata[order] == stratum]])
        kept += list(theirs[: max(least, round(share * len(theirs)))])
    return train[np.isin(units[train], kept)]


def _answer_apart(bags: Bags, fold: Fold, given: tuple[Target, dict[str, Any]]) -> Arrays:
    """A method may afford exact distances on these few bags, and not a pass over all of them."""
    (target, method), (train, test) = given, fold
    used = np.concatenate([train, test])
    own = np.arange(len(train)), np.arange(len(train), len(used))
    return answer_fold(bags[used].shared(MEMO_BYTES // 4), own, (target[used], method))


def _stacked(parts: list[Answers]) -> Answers:
    """The answers of several methods about the same bags."""
    truths, *said = zip(*(vars(part).values() for part in parts), strict=True)
    return Answers(truths[0], *map(np.concatenate, said))

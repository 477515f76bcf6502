"""The smaller experiments that follow a report's comparison. Each gives a table."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..bags import Bags
from ..data.association import standout_features
from ..evaluation import Comparison, level_folds, prepare_bags, run_folds
from ..evaluation.budget import Lineup
from ..evaluation.entries import Entry
from ..evaluation.experiment import evaluate
from ..evaluation.folds import Fold
from ..evaluation.statistics import ALPHA
from ..features import order_features, rank_features
from ..features.stability import rank_spread
from ..runtime.cache import Arrays
from ..target import Classes, Target
from .plan import MOST_LEVELS


def first_folds(result: Comparison, count: int) -> Comparison:
    """The comparison as if it had stopped after so many folds."""
    chosen = result.chosen and result.chosen[:count]
    return replace(
        result, folds=result.folds[:count], answers=result.answers[:count], chosen=chosen
    )


def try_also(
    result: Comparison, entries: Sequence[Entry], folds: list[Fold], *, evidence: bool = False
) -> Comparison:
    """Other methods on the bags of a comparison, beside guessing alone."""
    guesses = [each for each in result.methods.values() if each.method.guesses]
    lineup = Lineup({each.name: each for each in (*entries, *guesses)}, {})
    return evaluate(
        result.bags,
        result.target,
        lineup,
        folds,
        scoring=result.scoring,
        evidence=evidence,
        data=result.data,
    )


def against_strict(
    result: Comparison, strict: Sequence[Entry], n_folds: int, likeliest: Any = None
) -> pd.DataFrame:
    """A row for each strict model, the best first, by the class whose `presence` it looks for.

    Beside its score is the `gain` of the comparison's result over it, in the same folds. If the
    model of the `likeliest` class keeps up, that is the answer, and no other is tried.
    """
    first = first_folds(result, n_folds)
    ours, rows = first.samples(answers=first.held_out().answers, names=["result"]), {}
    for entry in sorted(strict, key=lambda each: each.steps[-1].positive != likeliest):
        side = entry.steps[-1].positive
        theirs = try_also(result, [entry], first.folds).samples().values.iloc[:1]
        gain = replace(ours, values=ours.values.to_numpy() - theirs).estimate()
        gain = gain.set_axis(["gain", "gain_low", "gain_high", "p"], axis=1)
        rows[side] = replace(ours, values=theirs).scores().join(gain)
        if side == likeliest and not is_behind(gain):
            break
    table = pd.concat(rows, names=["presence"]).reset_index(0)
    return table.sort_values("mean", ascending=False, kind="stable", ignore_index=True)


def is_behind(strict: pd.DataFrame) -> bool:
    """Whether every model in a table of `against_strict` is clearly behind the result."""
    return bool(((strict["gain"] > 0) & (strict["p"] < ALPHA)).all())


def across_levels(result: Comparison, levels: Any) -> Comparison:
    """The best method, where no bag of a tested level is learned from."""
    codes = pd.factorize(levels, use_na_sentinel=False)[0] % MOST_LEVELS
    folds = level_folds(result.bags, result.target, codes)
    return try_also(result, [result.methods[result.best]], list(folds.values()))


def rank_and_test(
    bags: Bags, target: Target, folds: list[Fold], score: str | None, **test: Any
) -> pd.DataFrame:
    """`rank_stability`, with the `p` of `standout_features` and whether it `beats_shuffles`.

    The features that do come first. The name of the score is the table's `attrs["score"]`.
    """
    score = score or ("sd" if isinstance(target, Classes) else "pearson")
    filled = prepare_bags(bags, np.arange(len(bags)), "none")
    orders = run_folds(_order, filled, folds, (target, score), title="Features")
    ranking = rank_features(filled, target.values, score, task=target.task)
    table = rank_spread(ranking, [order for (order,) in orders])
    tests = standout_features(bags, target, **test).loc[table["column"]].reset_index(drop=True)
    table = table.assign(p=tests["p"], beats_shuffles=tests["stands_out"])
    table = table.sort_values("beats_shuffles", ascending=False, kind="stable", ignore_index=True)
    table.attrs["score"] = score
    return table


def _order(bags: Bags, fold: Fold, given: tuple[Target, str]) -> Arrays:
    (target, score), train = given, fold[0]
    return [order_features(bags[train], target.values[train], score, task=target.task)]

"""Scores, errors and paired gains in per cent, and the words that they justify."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from ..bags import FloatArray
from ..text import listing
from .statistics import ALPHA, Samples, holm

Blend: TypeAlias = str | Mapping[str, float] | Iterable[str]
"""A method, a weighted sum of methods, or the mean of several."""
ENDS = ["mean", "low", "high"]
HELPS, HURTS, UNCLEAR = "helps", "hurts", "makes no clear difference"


def percentages(samples: Samples) -> pd.DataFrame:
    """Each method's score in per cent: its `mean`, and the `low` and `high` end of its interval."""
    return 100 * samples.scores()[ENDS]


def errors(samples: Samples) -> pd.DataFrame:
    """As `percentages`, for 100 minus the score."""
    return (100 - percentages(samples)[["mean", "high", "low"]]).set_axis(ENDS, axis=1)


def gains(
    samples: Samples, pairs: Mapping[Any, tuple[Blend, Blend]], *, beyond: float = 0.0
) -> pd.DataFrame:
    """For each named pair, the first's score minus the second's on the same bags, in points.

    The columns are `mean`, `low` and `high`, the two-sided `p`, and `p_holm`, which allows for
    all the rows. `beyond` is taken off each gain, to test whether it is larger than that.

    Examples
    --------
    >>> from mibook import compare
    >>> bags = [[[i], [i + 100 * (i % 2)]] for i in range(20)]
    >>> result = compare(bags, [0, 1] * 10, methods=["hausdorff"], scaling="none")
    >>> table = gains(result.samples(), {"kNN": ("knn_hausdorff", "majority class")})
    >>> round(table.loc["kNN", "mean"]), effect(table.loc["kNN"])
    (50, 'helps')
    """
    known = dict(zip(samples.values.index, samples.values.to_numpy(), strict=True))
    rows = [
        _blend(known, first) - _blend(known, second) - beyond / 100
        for first, second in pairs.values()
    ]
    values = pd.DataFrame(rows, pd.Index(list(pairs)), samples.values.columns, dtype=float)
    table = replace(samples, values=values).estimate()
    return (100 * table[ENDS]).assign(p=table["p"], p_holm=holm(table["p"]))


def _blend(known: Mapping[str, FloatArray], methods: Blend) -> FloatArray:
    if isinstance(methods, str):
        return known[methods]
    if isinstance(methods, Mapping):
        return np.sum([share * known[name] for name, share in methods.items()], axis=0)
    return np.mean([known[name] for name in methods], axis=0)


def effect(gain: pd.Series) -> str:
    """Whether a row of `gains` "helps", "hurts" or "makes no clear difference"."""
    return UNCLEAR if not gain["p_holm"] < ALPHA else HELPS if gain["mean"] > 0 else HURTS


def points(gain: pd.Series) -> str:
    """A row of `gains`, as in "+1.2 points (-0.3 to +2.7)"."""
    return "{:+z.1f} points ({:+z.1f} to {:+z.1f})".format(*gain[ENDS])


def tally(table: pd.DataFrame, rival: str) -> str:
    """How many rows of `gains` are clear, as in "2 did clearly better than `rival`, …"."""
    effects = [effect(row) for _, row in table.iterrows()]
    better, worse = effects.count(HELPS), effects.count(HURTS)
    return f"{better} did clearly better than {rival}, and {worse} clearly worse"


def against(table: pd.DataFrame, rival: str) -> str:
    """Sentences that name each row of `gains` as better than the rival, worse, or neither."""
    openings = {
        HELPS: f"Compared with {rival}, the score is clearly higher with",
        HURTS: f"Compared with {rival}, the score is clearly lower with",
        UNCLEAR: f"These data show no clear difference between {rival} and",
    }
    named: dict[str, list[str]] = {kind: [] for kind in openings}
    for name, row in table.iterrows():
        size = "" if effect(row) == UNCLEAR else f" ({row['mean']:+z.1f} points)"
        named[effect(row)].append(f"{name}{size}")
    return " ".join(
        f"{openings[kind]} {listing(names, 'or' if kind == UNCLEAR else 'and')}."
        for kind, names in named.items()
        if names
    )


def judge(table: pd.DataFrame) -> pd.Series:
    """The `verdict` on a claim that all these `gains` are positive, and the least of them.

    It "holds" if every interval lies above zero, "fails" if one gain is clearly negative, and
    is otherwise "undecided".
    """
    verdict = "holds" if (table["low"] > 0).all() else "undecided"
    if any(effect(row) == HURTS for _, row in table.iterrows()):
        verdict = "fails"
    return pd.Series({"verdict": verdict, **table[ENDS].iloc[table["mean"].argmin()]})

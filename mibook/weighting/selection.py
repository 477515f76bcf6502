"""Rules that keep the best instances of each bag.

A rule sees one bag's scores in falling order, and says how many to keep.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..bags import BoolArray, FloatArray
from ..options import check_choice, check_count
from . import kernels

EM_STEPS = 100


def _round_up(value: float) -> int:
    return math.ceil(round(value, 9))  # 0.28 × 25 is 7.000000000000001.


def _above(ordered: FloatArray, threshold: float) -> int:
    return int(np.count_nonzero(ordered > threshold))


def _quantile(ordered: FloatArray, level: float) -> int:
    return int(np.count_nonzero(ordered >= ordered[-1 - _round_up(level * (len(ordered) - 1))]))


def _gap(ordered: FloatArray, _: None) -> int:
    if ordered[0] == ordered[-1]:
        return len(ordered)
    gaps = ordered[:-1] - ordered[1:]
    return int((gaps >= gaps.max() * (1 - 1e-9)).argmax()) + 1


def _mixture(ordered: FloatArray, _: None) -> int:
    if ordered[0] == ordered[-1]:
        return len(ordered)
    unit = (ordered - ordered[-1]) / (ordered[0] - ordered[-1])
    unit -= unit.mean()
    return kernels.upper_component(unit / math.sqrt(unit @ unit / len(unit)), EM_STEPS)


def _number(wanted: str, accepts: Callable[[float], bool]) -> Callable[[str, Any], float]:
    def check(option: str, value: Any) -> float:
        if isinstance(value, bool) or not isinstance(value, Real) or not accepts(float(value)):
            raise ValueError(f"{option} must be {wanted}, not {value!r}.")
        return float(value)

    return check


_finite = _number("a finite number", math.isfinite)


@dataclass(frozen=True)
class Selection:
    """A row of `SELECTIONS`."""

    count: Callable[[FloatArray, Any], int]
    summary: str
    cutoff: float | None = None
    """The default cutoff; None for a rule that takes none."""
    check: Callable[[str, Any], float] = _finite
    is_global: bool = False
    """The cutoff is a score, so scores must compare across all bags."""
    sign: int = 1
    """-1 where the lowest scores are kept."""


SELECTIONS = {
    "above": Selection(_above, "Scores above the cutoff", 0.0, is_global=True),
    "below": Selection(
        lambda ordered, cutoff: _above(ordered, -cutoff),
        "Scores below the cutoff",
        0.0,
        is_global=True,
        sign=-1,
    ),
    "top": Selection(lambda _, count: count, "The best so many of each bag", 3, check_count),
    "fraction": Selection(
        lambda ordered, share: _round_up(share * len(ordered)),
        "The best share of each bag",
        0.5,
        _number("above 0 and at most 1", lambda share: 0 < share <= 1),
    ),
    "quantile": Selection(
        _quantile,
        "Scores that reach a quantile of the bag's own",
        0.5,
        _number("from 0 to 1", lambda level: 0 <= level <= 1),
    ),
    "gap": Selection(_gap, "Scores above the bag's largest gap"),
    "mixture": Selection(_mixture, "The upper of two Gaussians fitted to the bag's scores"),
}


def check_selection(rule: str, cutoff: float | None) -> tuple[Selection, float | None]:
    """The row of `SELECTIONS` for `rule`, and the cutoff that it will use."""
    selection = SELECTIONS[check_choice("selection", rule, SELECTIONS)]
    if cutoff is None or selection.cutoff is None:
        return selection, selection.cutoff
    return selection, selection.check(f"The cutoff of selection={rule!r}", cutoff)


def select_instances(
    scores: Iterable[ArrayLike], rule: str = "fraction", cutoff: float | None = None
) -> list[BoolArray]:
    """Mark the instances to keep, given one array of scores per bag.

    Every bag keeps at least one, and ties go to the earlier instance. See `SELECTIONS` for the
    rules and their cutoffs.

    Examples
    --------
    >>> select_instances([[0.1, 0.9, 0.4], [-2, -1]], "above", 0.3)
    [array([False,  True,  True]), array([False,  True])]
    """
    selection, cutoff = check_selection(rule, cutoff)
    marks = []
    for position, each in enumerate(scores):
        values = selection.sign * np.asarray(each, dtype=np.float64)
        if values.ndim != 1 or not values.size or not np.isfinite(values).all():
            raise ValueError(f"The bag at position {position} needs a 1-D array of finite scores.")
        order = (-values).argsort(kind="stable")
        marks.append(np.zeros(len(values), dtype=bool))
        marks[-1][order[: max(1, selection.count(values[order], cutoff))]] = True
    return marks

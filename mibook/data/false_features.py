"""Signs that a column of numbers is an id, a row number or the label in disguise."""

import math
import re
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..bags import FloatArray, IntArray
from ..target import REGRESSION
from .column_names import ID, INDIVIDUAL, is_named, is_role_name
from .columns import Column, is_constant_within
from .labels import Labels
from .roles import ENOUGH_ROWS, is_leading_id
from .table import Table

BY_CHANCE = 0.01
EMPTY = "empty"
TEXT = "text, not numbers"
ROW_NUMBER = "a row number"
COPY = "a copy of the label"
IDENTIFIER = "an id or a category that fixes the label"
OF_GROUPS = "one value for each group"
STEADY = "constant within each bag, as ids, labels and covariates are"
_R_ROW_NAMES = re.compile(r"X(\.\d+)?|\.\.\.1")  # What R calls them on reading its own file.


def objection(table: Table, column: Column, owners: IntArray | None = None) -> str | None:
    """Why a column is no feature, whatever the labels. `owners` are the rows' bags, if any."""
    if column.is_empty:
        return EMPTY
    if column.excluded:
        return column.excluded
    if column.is_text:
        return TEXT
    is_id = is_named(column.name, f"{ID}|{INDIVIDUAL}") or is_role_name(column.name)
    if is_id and column.is_discrete:
        return "named like an id, a row number or a label"
    n_rows = len(table.rows)
    if n_rows < ENOUGH_ROWS or not column.is_discrete:
        return None
    is_from_r = _R_ROW_NAMES.fullmatch(column.name) and not table.matches("y")
    if column.counts_rows or (is_from_r and column.never_repeats):
        return ROW_NUMBER
    if owners is not None and column.counts_within(owners):
        return "a row number within each bag"
    is_each = owners is not None and renames(column.numbers, owners)
    if is_each and ENOUGH_ROWS <= len(column.classes[1]) < n_rows:
        return "a number for each bag, like an id"
    if is_leading_id(table, column):
        return "a first column of nearly unique whole numbers, like an id"
    return None


def renames(values: NDArray[Any], codes: IntArray) -> bool:
    """Whether there is one value for each code and one code for each value, but for some blanks."""
    if not is_constant_within(values, codes) or (blank := np.isnan(values)).mean() > 0.5:
        return False
    known = (codes >= 0) & ~blank
    return 1 < len(np.unique(values[known])) == len(np.unique(codes[known]))


def tracks_label(values: FloatArray, labels: Labels, n_tried: int) -> bool:
    """Whether the label is cut from a number per bag, or that number made from the label.

    The chance of that in random order, for any of `n_tried` columns, must be small.
    """
    known = ~np.isnan(values)
    if known.mean() < 0.5:
        return False
    values, answers = values[known], labels.values[known]
    if labels.task == REGRESSION:
        rising = (sign * values[np.lexsort((sign * values, answers))] for sign in (1, -1))
        fits = any((np.diff(each) >= 0).all() for each in rising)
        counts = min((np.unique(x, return_counts=True)[1] for x in (values, answers)), key=len)
        n_orders = math.log(2)
    else:
        classes = pd.factorize(answers)[0]
        counts = np.bincount(classes)
        n_steps = np.count_nonzero(np.diff(classes[values.argsort()]))
        fits = n_steps == len(counts) - 1 and is_constant_within(classes, pd.factorize(values)[0])
        n_orders = math.lgamma(len(counts) + 1)
    chance = n_orders + sum(map(math.lgamma, counts + 1)) - math.lgamma(len(values) + 1)
    return fits and chance < math.log(BY_CHANCE / n_tried)

"""The check of the labels that anything is learned from."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import column_or_1d

from ..bags import Bags, IntArray


def encode_labels(labels: ArrayLike | None, of: Bags | int) -> tuple[NDArray[Any], IntArray]:
    """Validate a label for each of some bags, or of so many rows.

    Return the sorted classes, and each label's index into them.
    """
    count, unit = (len(of), "bag") if isinstance(of, Bags) else (of, "row")
    if labels is None:
        raise ValueError("Learning requires y to be passed, but the target y is None: give labels.")
    array = np.asarray(labels)
    if array.shape == (count, 1):
        array = column_or_1d(array, warn=True)
    if array.shape != (count,):
        raise ValueError(f"Got labels of shape {array.shape} for {count} {unit}s. Give one each.")
    if array.dtype.kind not in ("biuU" if array is labels else "biu"):
        values = np.asarray(labels, dtype=object).ravel()  # Keeps a NaN among strings a NaN.
        for position, (value, missing) in enumerate(zip(values, pd.isna(values), strict=True)):
            if missing or (isinstance(value, float) and not value.is_integer()):
                name = of.name(position) if isinstance(of, Bags) else f"Row {position}"
                raise ValueError(
                    f"{name} has the label {value!r}. Labels must be strings or "
                    "whole numbers, not missing or continuous values."
                )
        if array.dtype == object:
            array = np.array(values.tolist())
    classes, codes = np.unique(array, return_inverse=True)
    if len(classes) < 2:
        raise ValueError(
            f"Every {unit} has the label {classes.tolist()[0]!r}. "
            "Learning needs at least two classes, and there is only one class."
        )
    return classes, codes

"""The check of the labels that anything is learned from."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import column_or_1d

from ..bags import Bags, IntArray


def encode_labels(labels: ArrayLike | None, bags: Bags) -> tuple[NDArray[Any], IntArray]:
    """Validate one label per bag. Return the sorted classes, and each bag's index into them."""
    if labels is None:
        raise ValueError("Learning requires y to be passed, but the target y is None: give labels.")
    array = np.asarray(labels)
    if array.shape == (len(bags), 1):
        array = column_or_1d(array, warn=True)
    if array.shape != (len(bags),):
        raise ValueError(f"Got labels of shape {array.shape} for {len(bags)} bags. Give one each.")
    if array is not labels or array.dtype.kind not in "biuU":
        values = np.asarray(labels, dtype=object).ravel()  # Keeps a NaN among strings a NaN.
        for position, (value, missing) in enumerate(zip(values, pd.isna(values), strict=True)):
            if missing or (isinstance(value, float) and not value.is_integer()):
                raise ValueError(
                    f"{bags.name(position)} has the label {value!r}. Labels must be strings or "
                    "whole numbers, not missing or continuous values."
                )
        if array.dtype == object:
            array = np.array(values.tolist())
    classes, codes = np.unique(array, return_inverse=True)
    if len(classes) < 2:
        raise ValueError(
            f"Every bag has the label {classes.tolist()[0]!r}. "
            "Learning needs at least two classes, and there is only one class."
        )
    return classes, codes

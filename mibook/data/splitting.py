"""A data set whose `split` marks some bags as the test set, in its two parts."""

from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from ..bags import Bags, BoolArray
from ..findings import Finding, InputError, Option
from .copies import mark_copies, unit_codes
from .dataset import Dataset


def split_data(data: Dataset) -> tuple[Dataset, Dataset | None]:
    """What may be learned from, and the test set if there is one."""
    if data.split is None:
        return data, None
    data, is_test = replace(data, bags=mark_copies(data.bags)), np.asarray(data.split)
    return _part(data, learnable(data.bags, is_test)), _part(data, is_test)


def learnable(bags: Bags, is_test: BoolArray) -> BoolArray:
    """The bags that are no test bags, nor copies of one, nor in a group with one."""
    units = unit_codes(bags)
    is_near = np.isin(units, units[is_test])
    if is_near.all():
        text = (
            "All {bags} outside the test set share a {group} with a test {bag}, or are copies of "
            "one. Give {split} a column that keeps each {group} whole."
        )
        raise InputError(Finding("test set", text, split=Option("split")))
    return ~is_near


def _part(data: Dataset, kept: BoolArray) -> Dataset:
    """Some of the bags, with all that is known of them."""
    changes: dict[str, Any] = {"bags": data.bags[kept], "labels": np.asarray(data.labels)[kept]}
    for name in ("instance_labels", "telling"):
        if (arrays := getattr(data, name)) is not None:
            changes[name] = list(compress(arrays, kept))
    for name, rows in {"bag_columns": kept, "instance_columns": kept[data.bags.owners]}.items():
        if (table := getattr(data, name)) is not None:
            changes[name] = table[rows].reset_index(drop=True)
    return replace(data, split=None, **changes)

"""Bags of instances: the container, where its instances are stored, and what its subsets share."""

from .arguments import as_bags, check_same_features
from .container import Bags, BagsLike
from .layout import BoolArray, FloatArray, IntArray
from .sharing import Value, digest
from .storage import frozen, working_copy

__all__ = [
    "Bags",
    "BagsLike",
    "BoolArray",
    "FloatArray",
    "IntArray",
    "Value",
    "as_bags",
    "check_same_features",
    "digest",
    "frozen",
    "working_copy",
]

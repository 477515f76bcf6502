"""The one way in for all data."""

from typing import Any

from ..options import check_choice
from .dataset import Dataset
from .named import NAMED


def load(source: Any, **options: Any) -> Dataset:
    """Load a named data set."""
    return NAMED[check_choice("data set", source, NAMED)](**options)

"""Data sets: named, generated, or read from the user's files."""

from .dataset import Dataset
from .errors import ColumnError
from .generators import make_bags, make_digit_bags
from .loading import list_columns, load, load_new
from .named import NAMED

__all__ = [
    "NAMED",
    "ColumnError",
    "Dataset",
    "list_columns",
    "load",
    "load_new",
    "make_bags",
    "make_digit_bags",
]

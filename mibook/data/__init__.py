"""Data sets: named, generated, or read from the user's files."""

from .dataset import Dataset
from .generators import make_bags, make_digit_bags
from .loading import load
from .named import NAMED

__all__ = ["NAMED", "Dataset", "load", "make_bags", "make_digit_bags"]

"""Cross-validation by bag, its statistics and its verdict."""

from .comparison import Comparison
from .experiment import compare
from .folds import make_folds
from .methods import BASELINES, METHODS
from .scores import SCORE_TITLES, SCORES
from .statistics import Samples, holm

__all__ = [
    "BASELINES",
    "METHODS",
    "SCORES",
    "SCORE_TITLES",
    "Comparison",
    "Samples",
    "compare",
    "holm",
    "make_folds",
]

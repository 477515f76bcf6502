"""Cross-validation by bag, its statistics and its verdict."""

from .comparison import Comparison
from .experiment import compare
from .folds import make_folds
from .instances import instance_recovery, instance_table, prepare_bags
from .methods import BASELINES, METHODS
from .scores import SCORE_TITLES, SCORES
from .statistics import Samples, holm
from .training import training_and_held_out, training_samples

__all__ = [
    "BASELINES",
    "METHODS",
    "SCORES",
    "SCORE_TITLES",
    "Comparison",
    "Samples",
    "compare",
    "holm",
    "instance_recovery",
    "instance_table",
    "make_folds",
    "prepare_bags",
    "training_and_held_out",
    "training_samples",
]

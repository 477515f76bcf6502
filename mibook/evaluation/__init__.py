"""Cross-validation by bag, its statistics and its verdict."""

from .comparison import Comparison
from .experiment import compare
from .folds import make_folds
from .instances import instance_recovery, instance_table, prepare_bags
from .methods import BASELINES, METHODS
from .scores import SCORE_TITLES, SCORES
from .settings import from_settings, to_settings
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
    "from_settings",
    "holm",
    "instance_recovery",
    "instance_table",
    "make_folds",
    "prepare_bags",
    "to_settings",
    "training_and_held_out",
    "training_samples",
]

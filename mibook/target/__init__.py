"""What is to be predicted, classes or a number, and the scores that judge a prediction of it."""

from .labels import (
    CLASSIFICATION,
    REGRESSION,
    TASKS,
    Classes,
    Labels,
    Numbers,
    Target,
    as_target,
    encode_labels,
    make_target,
    task_of,
)
from .scores import SCORE_TITLES, Answers, Score

__all__ = [
    "CLASSIFICATION",
    "REGRESSION",
    "SCORE_TITLES",
    "TASKS",
    "Answers",
    "Classes",
    "Labels",
    "Numbers",
    "Score",
    "Target",
    "as_target",
    "encode_labels",
    "make_target",
    "task_of",
]

"""Instance scores, and the weights and selections that are made from them."""

from .evidence import Evidence
from .scores import SCORES, THESIS_SCORES, Score, instance_scores, margin_accepts, wilcoxon_p_values
from .selection import SELECTIONS, select_instances
from .weights import NORMALIZATIONS, QUERY_RULES, InstanceWeighting

__all__ = [
    "NORMALIZATIONS",
    "QUERY_RULES",
    "SCORES",
    "SELECTIONS",
    "THESIS_SCORES",
    "Evidence",
    "InstanceWeighting",
    "Score",
    "instance_scores",
    "margin_accepts",
    "select_instances",
    "wilcoxon_p_values",
]

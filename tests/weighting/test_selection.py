import numpy as np
import pytest
from numpy.testing import assert_array_equal

from mibook.weighting import SELECTIONS, select_instances
from tests import naive

CUTOFFS = {
    "above": [-9, 0, 9],
    "below": [-9, 1, 9],
    "top": [1, 3, 99],
    "fraction": [1e-12, 0.28, 0.5, 1],
    "quantile": [0, 0.25, 0.9, 1],
}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("rule", SELECTIONS)
def test_rule_matches_its_definition_and_empties_no_bag(rule, rng):
    scores = [rng.normal(size=n) for n in (1, 2, 3, 9, 25, 60)]
    scores += [rng.integers(-2, 3, size=n).astype(float) for n in (7, 25)] + [np.full(4, 0.1)]
    for cutoff in CUTOFFS.get(rule, [None]):
        for each, kept in zip(scores, select_instances(scores, rule, cutoff), strict=True):
            assert kept.any()
            assert_array_equal(kept, naive.kept_instances(each, rule, cutoff))


@pytest.mark.parametrize("rule", ["gap", "mixture"])
@pytest.mark.parametrize("scale", [1e-200, 1, 1e200])
def test_adaptive_rules_find_a_small_cluster_at_any_scale(rule, scale, rng):
    telling = rng.permutation(40) < 4
    assert_array_equal(select_instances([scale * rng.normal(12 * telling)], rule)[0], telling)


@pytest.mark.parametrize(
    ("scores", "rule", "cutoff", "message"),
    [
        ([[1]], "best", None, "Accepted: above"),
        ([[1]], "fraction", 50, "at most 1"),
        ([[1]], "top", 0.5, "whole number"),
        ([[1]], "above", np.nan, "finite"),
        ([[1], [np.nan]], "gap", None, "position 1"),
        ([1, 2], "gap", None, "1-D array"),
    ],
)
def test_bad_input_is_named(scores, rule, cutoff, message):
    with pytest.raises(ValueError, match=message):
        select_instances(scores, rule, cutoff)

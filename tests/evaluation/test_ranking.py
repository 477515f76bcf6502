import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from mibook.evaluation.ranking import mean_ranks


def test_without_gaps_the_ranks_are_the_usual_ones(rng):
    scores = pd.DataFrame(rng.integers(4, size=(6, 5)))
    assert_allclose(mean_ranks(scores)["mean"].sort_index(), scores.rank(ascending=False).mean(1))


def test_a_method_gains_nothing_by_running_only_on_the_easy_sets():
    scores = pd.DataFrame([[99, 98, 60], [95, 94, np.nan], [90, 90, 50], [np.nan] * 3])
    assert mean_ranks(scores)["mean"].to_dict() == {0: 1, 1: 2, 2: 3}


def test_one_set_says_nothing_of_others():
    ranks = mean_ranks(pd.DataFrame([[3], [2], [1]]))
    assert ranks[["low", "high"]].to_numpy().tolist() == [[1, 3]] * 3


@pytest.mark.parametrize("spread", [0, 1, 3])
def test_intervals_cover_the_true_mean_rank(spread, rng):
    skills = np.linspace(0, spread, 12)[:, None]
    truth = pd.DataFrame(skills + rng.normal(size=(12, 20_000))).rank(ascending=False).mean(axis=1)
    covered = []
    for _ in range(100):
        scores = skills + rng.normal(size=(12, 8))
        scores[::3, :3] = np.nan
        ranks = mean_ranks(pd.DataFrame(scores)).sort_index()
        covered.append(truth.between(ranks["low"], ranks["high"]))
    assert 0.93 < np.mean(covered) < 0.995

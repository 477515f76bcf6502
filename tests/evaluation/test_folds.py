import numpy as np
import pytest
from sklearn.model_selection import StratifiedKFold, cross_val_score

import mibook
from mibook import BagKNeighborsClassifier, Bags
from mibook.evaluation import BagKFold, level_folds, make_folds
from mibook.evaluation.folds import most_folds, shuffled
from mibook.target import make_target


def points(n, groups=None):
    return Bags(np.zeros((n, 1, 1)), groups=groups)


def test_the_default_is_ten_stratified_folds_twice():
    labels = np.repeat([0, 1], [40, 10])
    folds = make_folds(points(50), labels)
    assert [np.bincount(labels[test]).tolist() for _, test in folds] == [[4, 1]] * 20
    assert np.bincount(np.concatenate([test for _, test in folds])).tolist() == [2] * 50


@pytest.mark.parametrize("seed", range(40))
def test_uneven_groups_stay_whole_and_every_class_is_always_learned(seed):
    rng = np.random.default_rng(seed)
    groups = np.repeat(np.arange(9), rng.integers(1, 12, 9))
    labels = np.where(rng.random(len(groups)) < 0.2 * (seed % 2), 0, groups % 3)
    bags = points(len(groups), groups)
    n_folds = int(rng.integers(2, most_folds(bags, labels) + 1))
    folds = make_folds(bags, labels, n_folds, random_state=seed)
    assert len(folds) == n_folds
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(len(bags)))
    for train, test in folds:
        assert not set(groups[train]) & set(groups[test])
        assert set(labels[train]) == {0, 1, 2}


def test_repeats_of_grouped_folds_are_stratified_and_differ():
    groups = np.repeat(np.arange(20), 3)
    folds = make_folds(points(60, groups), groups % 2, 5, n_repeats=2)
    assert all(np.bincount(groups[test] % 2).tolist() == [6, 6] for _, test in folds)
    assert len({tuple(test) for _, test in folds}) == 10


def test_a_repeat_that_cannot_differ_is_not_counted():
    groups = np.repeat(np.arange(4), 3)
    assert len(make_folds(points(12, groups), groups % 2, 4, n_repeats=3)) == 4


def test_shuffling_keeps_one_label_per_group():
    groups = np.repeat(np.arange(20), 3)
    labels = shuffled(points(60, groups), groups % 2, 0)
    assert (labels.reshape(20, 3) == labels[::3, None]).all()
    assert labels.sum() == 30
    assert (labels != groups % 2).any()


@pytest.mark.parametrize("n_bags", [10, 23, 100])
def test_numbers_are_stratified_by_quantile(n_bags, rng):
    target = make_target(rng.exponential(size=n_bags), n_bags, task="regression")
    assert most_folds(points(n_bags), target) == n_bags
    held = [
        np.bincount(target.strata[t], minlength=5) for _, t in make_folds(points(n_bags), target)
    ]
    assert np.ptp(held, axis=0).max() <= 1
    assert np.sum(held, axis=1).min() >= 1
    mixed = shuffled(points(n_bags), target, 0)
    assert sorted(mixed.values) == sorted(target.values) != mixed.values.tolist()


@pytest.mark.parametrize("grouped", [False, True])
def test_folds_and_shuffles_do_not_depend_on_the_names_of_classes(grouped, rng):
    codes, bags = (
        rng.integers(3, size=60),
        points(60, rng.integers(20, size=60) if grouped else None),
    )
    one, other = np.array(["a", "b", "c"]), np.array(["z", "x", "y"])
    folds = [[t.tolist() for _, t in make_folds(bags, n[codes], 4)] for n in (one, other)]
    assert folds[0] == folds[1]
    assert (
        (shuffled(bags, one[codes], 1) == "a") == (shuffled(bags, other[codes], 1) == "z")
    ).all()


def test_the_splitter_reads_groups_from_the_bags_for_scikit_learn(rng):
    groups = np.repeat(np.arange(40), 3)
    bags = Bags(
        3 * rng.normal(size=(40, 1, 6))[groups] + rng.normal(size=(120, 4, 6)), groups=groups
    )
    splitter, labels = BagKFold(4, n_repeats=2), groups % 2
    assert cross_val_score(BagKNeighborsClassifier(), bags, labels, cv=splitter).mean() < 0.7
    own, compares = splitter.split(bags, labels), make_folds(bags, labels, 4, n_repeats=2)
    assert [test.tolist() for _, test in own] == [test.tolist() for _, test in compares]


@pytest.mark.parametrize("labels", [None, np.arange(12), np.arange(12) / 7, np.arange(12) // 6])
def test_the_splitter_takes_any_labels_and_gives_as_many_folds_as_it_says(labels, rng):
    splitter, groups = BagKFold(4, n_repeats=3), np.arange(12) // 3
    folds = list(splitter.split(rng.normal(size=(12, 2)), labels, groups))
    assert [len(set(groups[test])) for _, test in folds] == [1] * splitter.get_n_splits()


@pytest.mark.parametrize("cv", [4, StratifiedKFold(4), (np.arange(45), np.arange(45, 60))])
def test_no_fold_learns_from_a_copy_of_a_test_bag(cv, rng):
    source = np.append(np.arange(40), rng.integers(40, size=20))
    bags = Bags(rng.normal(size=(40, 5, 4))[source] + 1e-3 * rng.normal(size=(60, 5, 4)))
    for train, test in make_folds(bags, source % 2, cv):
        assert set(source[train]) == set(source) - set(source[test])


def test_thousands_of_groups_are_dealt_evenly(rng):
    groups = np.repeat(np.arange(3000), rng.integers(1, 4, 3000))
    labels = 1 * (groups % 100 == 0)
    folds = make_folds(points(len(groups), groups), labels, 5)
    assert np.ptp([np.bincount(labels[test]) for _, test in folds], axis=0).max() <= 3


def test_a_level_is_held_out_with_the_groups_that_reach_into_it():
    bags = points(8, list("aabbccdd")).with_covariates({"site": [*"xxxyyzz", None]})
    folds = level_folds(bags, np.arange(8) % 2, "site")
    assert {level: [side.tolist() for side in fold] for level, fold in folds.items()} == {
        "x": [[4, 5, 6, 7], [0, 1, 2]],
        "y": [[0, 1, 6, 7], [3, 4]],
        "z": [[0, 1, 2, 3], [5, 6]],
    }


def test_a_test_set_keeps_its_groups_out_of_the_folds():
    made = mibook.make_bags(n_bags=24, bag_size=3, n_groups=12)
    data = mibook.Dataset(made.bags, made.labels, split=np.arange(24) == 0)
    result = mibook.compare(data, methods="bag size", cv=2, nested=False)
    used = np.union1d(*result.folds[0])
    assert used.tolist() == np.flatnonzero(made.bags.groups != made.bags.groups[0]).tolist()

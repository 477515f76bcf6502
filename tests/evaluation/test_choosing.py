from unittest.mock import Mock

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import LeaveOneOut, ShuffleSplit, TimeSeriesSplit

import mibook
from mibook import Bags, compare
from mibook.data.copies import mark_copies
from mibook.evaluation import METHODS, make_folds
from mibook.evaluation.choosing import Chooser, common_bags
from mibook.target import make_target


@pytest.fixture(scope="module")
def data():
    return mibook.make_bags(n_bags=40, bag_size=(2, 6), n_features=3, separation=3)


@pytest.mark.parametrize(
    "cv", [None, 2, 3, LeaveOneOut(), ShuffleSplit(6, random_state=0), TimeSeriesSplit(4)]
)
def test_common_bags_are_a_large_part_of_each_training_set(data, cv):
    folds = make_folds(data.bags, data.labels, cv)
    commons = list(common_bags(folds))
    for (train, _), common in zip(folds, commons, strict=True):
        assert np.isin(common, train).all()
        assert len(common) >= 0.4 * len(train)
    if cv is None:
        assert len({common.tobytes() for common in commons}) == 4


def test_nothing_of_a_test_bag_reaches_the_choice(data, monkeypatch):
    heard, real = [], Chooser._replies

    def listen(*arguments):
        heard.append(replies := real(*arguments))
        return replies

    monkeypatch.setattr(Chooser, "_replies", listen)
    folds = make_folds(data.bags, data.labels, 4)
    arrays, labels = list(data.bags), data.labels.copy()
    for position in folds[0][1]:
        arrays[position], labels[position] = arrays[position] * [1e3, 1, 1], 1 - labels[position]
    in_first_fold = []
    for given in [(data.bags, data.labels), (arrays, labels)]:
        heard.clear()
        methods = ["smd", "convolution", "dissimilarity"]
        compare(*given, methods=methods, cv=folds, scoring="auc", n_jobs=1)
        supports = [reply[1] for replies in heard[: len(heard) // 4] for reply in replies]
        in_first_fold.append(np.concatenate(supports))
    assert_allclose(*in_first_fold, atol=1e-9)


def test_the_choice_among_scaled_votes_takes_two_passes_in_a_repeat(data, monkeypatch):
    spy = Mock(wraps=mibook.distances.blocks.Pass)
    monkeypatch.setattr("mibook.distances.matrix.Pass", spy)
    compare(data, methods="average", scaling="standard", cv=10, n_jobs=1)
    assert sorted(len(call.args[0]) for call in spy.call_args_list) == [4] * 10 + [40] * 2


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_a_forest_is_judged_by_its_trees_that_left_a_bag_out(data, task):
    labels = np.array(["b", "a"])[data.labels] if task == "classification" else data.bags.sizes
    bags, target = mark_copies(data.bags), make_target(labels, data.bags, task=task)
    pipeline = METHODS["pooled_forest"].estimator(task)
    pipeline[-1].estimator.oob_score = True
    model, rows = pipeline.fit(bags, labels)[-1], pipeline[0].transform(bags)
    found = Chooser(bags, target, None, 3, 0)._out_of_bag(model, rows)
    if task == "classification":
        assert_allclose(found[:, model.order_], model.estimator_.oob_decision_function_)
    else:
        assert_allclose(found, model.shift_ + model.scale_ * model.estimator_.oob_prediction_)
    grouped = bags.with_groups(np.arange(40) % 4)
    assert Chooser(grouped, target, None, 2, 0)._out_of_bag(model, rows) is None


def test_the_blend_is_fitted_once_for_itself_and_for_the_covariates(data, monkeypatch):
    bags = Bags(data.bags, covariates={"age": np.arange(40.0) % 7})
    options = {"cv": (np.arange(30), np.arange(30, 40)), "scoring": "accuracy"}
    alone = compare(bags, data.labels, methods="bag size", **options).predictions
    fits, real = [], mibook.AutoBagClassifier.fit
    monkeypatch.setattr(mibook.AutoBagClassifier, "fit", lambda *a: fits.append(1) or real(*a))
    beside = compare(bags, data.labels, methods="auto", **options).predictions
    assert len(fits) == 1
    both = "method == 'auto and covariates'"
    assert_array_equal(beside.query(both).score, alone.query(both).score)

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import approx_fprime
from sklearn.datasets import load_wine
from sklearn.model_selection import train_test_split
from sklearn.utils.estimator_checks import check_estimator

from mibook import IncrementalNetworkClassifier as Network
from mibook import order_features
from mibook.features.network import FORMS
from mibook.features.stages import Batch, objective, output_layer, subnetwork, with_bias


@pytest.fixture(scope="module")
def wine():
    return train_test_split(*load_wine(return_X_y=True, as_frame=True), random_state=0)


@pytest.mark.parametrize(
    ("piece", "n_inputs", "n_weights"), [(partial(subnetwork, 4), 1, 26), (output_layer, 5, 18)]
)
def test_gradient_matches_finite_differences(piece, n_inputs, n_weights, rng):
    targets = np.eye(3)[:, rng.integers(3, size=20)]
    batch = Batch(with_bias(rng.normal(size=(n_inputs, 20))), rng.normal(size=(3, 20)), targets)
    weights, start = rng.normal(size=(2, n_weights))
    loss = partial(objective, piece=piece, batch=batch, start=start, alpha=0.7)
    assert_allclose(loss(weights)[1], approx_fprime(weights, lambda w: loss(w)[0]), atol=1e-6)


@pytest.mark.parametrize("form", FORMS)
def test_scikit_learn_checks(form):
    check_estimator(Network(form=form, max_iter=8), on_skip=None)


@pytest.mark.parametrize("form", FORMS)
def test_each_stage_is_the_network_of_that_prefix(form, wine):
    X, X_test, y, y_test = wine
    network = Network("conditional", form=form).fit(X, y)
    names = list(order_features(X, y, "conditional").index)
    stages = list(network.staged_predict_proba(X_test))
    assert len(stages) == 13
    assert_allclose(stages[2], Network(names[:3], form=form).fit(X, y).predict_proba(X_test))
    assert_array_equal(stages[-1], network.predict_proba(X_test))
    assert network.score(X_test, y_test) > 0.9


@pytest.mark.parametrize("form", FORMS)
def test_a_new_feature_leaves_the_old_ones_frozen(form, wine):
    X, X_test, y, _ = wine
    network = Network(None, form=form).fit(X.iloc[:, :6], y)
    before = network.predict_proba(X_test.iloc[:, :6])
    network.add_feature(X.iloc[:, :7], y).add_feature(X, y)
    assert_array_equal(list(network.staged_predict_proba(X_test))[5], before)
    at_once = Network(None, form=form).fit(X, y)
    assert_allclose(network.predict_proba(X_test), at_once.predict_proba(X_test))


def test_a_refused_feature_leaves_the_network_whole(wine):
    X, _, y, _ = wine
    network = Network().fit(X.iloc[:, :3], y)
    before = network.predict_proba(X.iloc[:, :3])
    for table, labels, message in [
        (X.iloc[:, :3], y, "known ones, then the new"),
        (X.iloc[:, ::-1], y, "feature names should match"),
        (X, y + 1, "label 3 is not a class"),
    ]:
        with pytest.raises(ValueError, match=message):
            network.add_feature(table, labels)
    assert_array_equal(network.predict_proba(X.iloc[:, :3]), before)


def test_only_the_second_form_lets_features_interact(rng):
    X = rng.normal(size=(400, 2))
    y = (X[:, 0] ** 2 < 1) & (X[:, 1] > 0)
    corners = [[0, -1], [0, 1], [2, -1], [2, 1]]
    for form in FORMS:
        network = Network(None, form=form).fit(X, y)
        logits = np.diff(np.log(network.predict_proba(corners))).ravel()
        assert (abs(logits @ [1, -1, -1, 1]) > 1e-6) == (form == "ilia2")
        assert network.score(X, y) > 0.9  # Logistic regression gets 0.75.


def test_validation_rows_decide_when_to_stop(rng):
    X = rng.normal(size=(100, 1))
    y = np.argsort(X[:, 0]).argsort() >= 50
    assert Network().fit(X, y, X_val=X, y_val=y).score(X, y) > 0.95
    assert Network(validation_fraction=0).fit(X, y).score(X, y) > 0.95
    assert_allclose(Network().fit(X, y, X_val=X, y_val=~y).predict_proba(X), 0.5)


def test_constant_features_offsets_and_a_class_of_one_row(rng):
    y = np.r_[np.arange(40) % 2, 2]
    X = np.c_[np.full(41, 0.1), 1e9 + y + rng.normal(size=41) / 9]
    network = Network().fit(X, y)
    assert network.score(X[:40], y[:40]) == 1
    assert_array_equal(network.predict_proba(X + np.array([5, 0])), network.predict_proba(X))


def test_only_the_order_of_a_features_values_matters(wine):
    X, _, y, _ = wine
    X = X.iloc[:, :3]
    network = Network(None, validation_fraction=0)
    expected = network.fit(X, y).predict_proba(X)
    for same in (np.exp(9 * X), X * 1e-200, X * 1e200):
        assert_allclose(network.fit(same, y).predict_proba(same), expected)


def test_the_learning_rate_scales_what_a_feature_adds(wine):
    X, _, y, _ = wine
    full, half = (
        np.diff(np.log(Network([6], form="ilia1", learning_rate=rate).fit(X, y).predict_proba(X)))
        - np.diff(np.log(np.bincount(y)))
        for rate in (1, 0.5)
    )
    assert np.ptp(full) > 1
    assert_allclose(half, full / 2, atol=1e-9)


@pytest.mark.parametrize(
    "options",
    [
        {"ordering": [0, 0]},
        {"ordering": [13]},
        {"ordering": ["sugar"]},
        {"form": "ilia3"},
        {"validation_fraction": 1},
        {"n_hidden": 0},
        {"learning_rate": 0},
    ],
    ids=str,
)
def test_bad_options_are_named(options, wine):
    with pytest.raises(ValueError, match=next(iter(options))):
        Network(**options).fit(wine[0], wine[2])

from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import binomtest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    LeaveOneOut,
    StratifiedKFold,
    cross_val_predict,
    cross_val_score,
    cross_validate,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer

import mibook
from mibook import BagKNeighborsClassifier, Bags, BagScaler, compare
from mibook.evaluation import METHODS

BASELINES = ["majority class", "bag size", "mean-pooled"]

SCORERS = {"accuracy": "accuracy", "balanced_accuracy": "balanced_accuracy", "auc": "roc_auc"}


@pytest.fixture(scope="module")
def data():
    """Unbalanced and hard, in uneven units: every score and scaling gives its own result."""
    made = mibook.make_bags(n_bags=45, bag_size=(2, 6), n_features=3, n_classes=3, separation=3)
    return mibook.Dataset(Bags([bag * [1, 9, 0.1] for bag in made.bags]), 1 * (made.labels == 0))


def assert_rows_are_scikit_learns(result, scorers=SCORERS):
    for name, rows in result.table.groupby("method"):
        expected = cross_validate(
            result.estimators[name], result.bags, result.labels, cv=result.folds, scoring=scorers
        )
        for score in scorers:
            assert_allclose(rows[score], expected[f"test_{score}"], atol=1e-12, err_msg=name)


def test_every_default_row_equals_cross_val_score(data):
    result = compare(data, cv=3)
    assert {"knn_emd", "knn_smd (scaled)", "set_kernel", *BASELINES} <= set(result.table.method)
    assert_rows_are_scikit_learns(result)


def one_against_the_rest(model, bags, labels):
    """scikit-learn's "roc_auc_ovr", which by itself refuses decision values."""
    ask = model.predict_proba if hasattr(model, "predict_proba") else model.decision_function
    return roc_auc_score(labels[:, None] == model.classes_, ask(bags))


def test_rows_equal_cross_val_score_with_three_named_classes_groups_and_weights(rng):
    made = mibook.make_bags(n_bags=36, bag_size=4, n_classes=3, n_groups=18)
    bags = made.bags.with_weights(rng.choice([0.5, 1, 2], made.bags.n_instances))
    labels = np.array(["mole", "ant", "zebra"])[made.labels]
    result = compare(bags, labels, methods=["smd", "convolution"], cv=3, scaling="minmax")
    assert_rows_are_scikit_learns(result, SCORERS | {"auc": one_against_the_rest})
    assert compare(bags, labels, cv=2, scaling="none").left_out["knn_single"] == "no weighted form"


def test_own_estimators_run_as_they_are_and_stay_unfitted(data):
    # Repeated columns push naive Bayes' probabilities so near 0 and 1 that they round.
    means = FunctionTransformer(lambda bags: [np.tile(bag.mean(axis=0), 200) for bag in bags])
    search = GridSearchCV(BagKNeighborsClassifier(), {"n_neighbors": [1, 5]}, cv=2)
    methods = {"bayes": make_pipeline(means, GaussianNB()), "tuned": search}
    result = compare(data, methods=methods, cv=3)
    assert list(result.estimators) == [*methods, *BASELINES]
    assert not hasattr(search, "best_params_")
    assert_rows_are_scikit_learns(result)


def test_gaps_are_filled_inside_the_fold(data):
    bags = [bag.copy() for bag in data.bags]
    for bag in bags[::3]:
        bag[0, 1] = np.nan
    result = compare(Bags(bags, allow_missing=True), data.labels, methods="smd", cv=3)
    assert_rows_are_scikit_learns(result)
    with pytest.raises(ValueError, match="Bag 0, instance 0, feature 1 is NaN"):
        compare(bags, data.labels)


def test_the_nested_score_equals_a_grid_search_in_each_fold(data):
    options = {"methods": ["smd", "single", "average"], "scaling": "none"}
    results = {scoring: compare(data, scoring=scoring, **options) for scoring in SCORERS}
    first, bags, labels = results["auc"], data.bags.shared(), data.labels
    candidates = [model for name, model in first.estimators.items() if name != "majority class"]
    search = GridSearchCV(
        Pipeline([("method", candidates[0])]),
        {"method": candidates},
        scoring=SCORERS,
        refit=False,
        cv=StratifiedKFold(3, shuffle=True, random_state=0),
    )
    found = [search.fit(bags[train], labels[train]).cv_results_ for train, _ in first.folds]
    for scoring, result in results.items():
        winners = [candidates[each[f"mean_test_{scoring}"].round(12).argmax()] for each in found]
        expected = [
            cross_val_score(winner, bags, labels, cv=[fold], scoring=SCORERS[scoring])
            for winner, fold in zip(winners, first.folds, strict=True)
        ]
        assert result.nested["mean"] == pytest.approx(np.mean(expected))
        assert len(set(result.chosen)) > 1


def test_the_metric_and_the_neighbours_reach_every_named_method(data):
    result = compare(data, metric="manhattan", n_neighbors=5, scaling="none", cv=2, nested=False)
    euclidean = ["knn_convolution", "set_kernel"]
    assert result.left_out == dict.fromkeys(euclidean, "Euclidean only")
    named = [model for name, model in result.estimators.items() if name not in result.baselines]
    assert {model.metric for model in named if model is not result.estimators["auto"]} == {
        "manhattan"
    }
    assert result.estimators["knn_smd"].n_neighbors == 5
    assert METHODS["knn_smd"].classifier.metric == "euclidean"


def test_threads_do_not_change_the_result(data):
    one, two = (compare(data, methods=["smd", "set_kernel"], cv=4, n_jobs=n) for n in (1, 2))
    pd.testing.assert_frame_equal(one.predictions, two.predictions)
    assert one.verdict == two.verdict


def test_a_fixed_split_as_positions_or_masks(data):
    is_test = np.arange(45) >= 25
    by_mask, by_position = (
        compare(data, methods=["smd", "single"], cv=cv)
        for cv in [(~is_test, is_test), [(range(25), list(range(25, 45)))]]
    )
    pd.testing.assert_frame_equal(by_mask.summary, by_position.summary)
    assert_rows_are_scikit_learns(by_mask)
    score, low, high = by_mask.summary.loc["knn_smd", ["accuracy", "accuracy_low", "accuracy_high"]]
    wilson = binomtest(round(20 * score), 20).proportion_ci(method="wilson")
    assert (low, high) == pytest.approx(tuple(wilson), abs=0.03)


def test_held_out_labels_change_no_prediction_and_no_choice(data):
    split, flipped = (np.arange(30), np.arange(30, 45)), data.labels.copy()
    flipped[30:] ^= 1
    true, false = (compare(data.bags, labels, cv=split) for labels in (data.labels, flipped))
    assert_array_equal(true.predictions.score, false.predictions.score)
    assert true.chosen == false.chosen


def test_leave_one_out_pools_its_answers(data):
    result = compare(data, methods="smd", scaling="none", cv=LeaveOneOut())
    said = cross_val_predict(BagKNeighborsClassifier(), data.bags, data.labels, cv=LeaveOneOut())
    recalls = [np.mean(said[data.labels == label] == label) for label in (0, 1)]
    assert result.summary.balanced_accuracy["knn_smd"] == pytest.approx(np.mean(recalls))
    assert result.summary.balanced_accuracy["majority class"] == pytest.approx(0.5)


def test_near_identical_bags_of_a_group_stay_at_chance(rng):
    groups = np.repeat(np.arange(80), 4)
    bags = rng.normal(size=(80, 3, 5))[groups] + 1e-3 * rng.normal(size=(320, 3, 5))
    labels = rng.permutation(80)[groups] % 2
    options = {"methods": ["smd", "dissimilarity"], "cv": 5, "scaling": "standard"}
    grouped = compare(Bags(bags, groups=groups), labels, **options)
    assert grouped.summary.balanced_accuracy.between(0.35, 0.65).all()
    assert not grouped.found
    assert not compare(bags, labels, **options).found
    blind = KFold(20, shuffle=True, random_state=0)
    assert cross_val_score(BagKNeighborsClassifier(), Bags(bags), labels, cv=blind).mean() > 0.95


def test_one_class_against_the_rest():
    made = mibook.make_bags(n_bags=30, n_classes=3, bag_size=3, telling_share=1)
    bags = Bags(made.bags, ids=[f"b{i}" for i in range(30)])
    said = compare(bags, made.labels, methods="smd", scaling="none", positive=2, cv=2).predictions
    said = said[said.method == "knn_smd"].set_index("bag").loc[bags.ids]
    assert said.label.tolist() == ["2" if label == 2 else "not 2" for label in made.labels]
    assert_array_equal(said.score > 0.5, said.predicted == "2")


class Constant(ClassifierMixin, BaseEstimator):
    def __init__(self, label=0):
        self.label = label

    def fit(self, X, y):
        return self

    def predict(self, X):
        return np.full(len(X), self.label)


def test_a_method_without_scores_has_no_auc(data):
    assert np.isnan(compare(data, methods=Constant(), cv=2).summary.auc["Constant"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"methods": ["smdd"]}, "Unknown method 'smdd'. Accepted: .*knn_smd"),
        ({"methods": []}, "no method to compare"),
        ({"methods": [BagKNeighborsClassifier]}, "is not a method"),
        ({"methods": ["smd", "knn_smd"]}, "'knn_smd' is taken"),
        ({"methods": {"mine": Constant(7)}}, "'mine' failed: it must predict one of the labels"),
        ({"methods": {"mine": Constant()}, "scoring": "auc"}, "'mine' has no AUC"),
        ({"methods": {"mine": GaussianNB()}}, "'mine' failed"),
        ({"methods": Pipeline([("s", BagScaler("z")), ("c", Constant())])}, "'z'.*standard"),
        ({"scoring": "f1"}, "Unknown scoring 'f1'. Accepted: accuracy"),
        ({"scaling": "robust"}, "Unknown scaling 'robust'. Accepted: none"),
        ({"positive": "1"}, "Unknown positive class '1'. Accepted: 0, 1"),
        ({"labels": np.ones(45, int)}, "Every bag has the label 1"),
        ({"labels": [0] * 44 + [1]}, "Class 1 has only one bag"),
        ({"cv": 16}, "Class 1 has only 15 bags, too few for 16 folds"),
        ({"cv": StratifiedKFold(16)}, "Class 1 has only 15 bags"),
        ({"cv": 1}, "cv must be a whole number of at least 2"),
        ({"cv": "loo"}, "Cannot make folds from cv='loo'"),
        ({"cv": ([0, 1, 2], [2, 3])}, "Bag 2 is in both"),
        ({"cv": ([0, 1, 2], [45])}, "positions from 0 to 44"),
        ({"cv": KFold(3), "n_repeats": 2}, "n_repeats goes with a number"),
        ({"cv": KFold(3), "groups": np.arange(45) % 9}, "group 0 in both"),
        ({"groups": np.arange(45) % 9}, "only 9 groups, too few for 10 folds"),
        ({"cv": GroupKFold(3)}, "groups"),
        ({"metric": "l3"}, "Unknown metric 'l3'. Accepted: euclidean"),
        ({"methods": "set_kernel", "metric": "cosine"}, "'set_kernel' has no form for the metric"),
        ({"n_jobs": 0}, "n_jobs must be"),
    ],
)
def test_bad_input_is_named(data, options, message):
    with pytest.raises(ValueError, match=message):
        compare(data, **{"methods": "smd"} | options)


def test_a_grid_of_scaled_neighbours_computes_each_rectangle_once(data, monkeypatch):
    methods = {
        f"{distance} {count}": make_pipeline(BagScaler(), BagKNeighborsClassifier(distance, count))
        for distance in ("smd", "convolution")
        for count in (1, 5)
    }
    assert_rows_are_scikit_learns(compare(data, methods=methods, cv=3, nested=False))
    spy = Mock(wraps=mibook.distances.blocks.Pass)
    for module in ("matrix", "nearest"):
        monkeypatch.setattr(f"mibook.distances.{module}.Pass", spy)
    compare(data, methods=methods, cv=3, nested=False, n_jobs=1)
    # The passes that find γ are of the training instances against themselves.
    passes = [call.args[:2] for call in spy.call_args_list if call.args[2] == "euclidean"]
    assert [tuple(map(len, pair)) for pair in passes] == [(15, 30)] * 6


def test_estimates_part_each_name_and_repeat_the_summary(data):
    result = compare(data, methods="smd", cv=3, scoring="auc")
    assert result.estimates.score[0] == "AUC"
    row = result.estimates.set_index(["classifier", "features", "score"]).loc[
        "knn_smd", "scaled", "accuracy"
    ]
    assert row.low == result.summary.accuracy_low["knn_smd (scaled)"]

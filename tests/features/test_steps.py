import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_wine
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from mibook import Bags, DiscriminabilityScaler, FeatureSelector, feature_scores, order_features


@pytest.fixture
def labelled(rng):
    y = np.arange(12) % 2
    arrays = [rng.normal(size=(1 + i % 3, 3)) + y[i] * np.array([2, 0, 9]) for i in range(12)]
    weights = [0.1 + rng.random(len(array)) for array in arrays]
    return Bags(arrays, weights, np.arange(12) // 2, feature_names=list("abc")), y


@pytest.mark.parametrize(
    "step",
    [FeatureSelector(), FeatureSelector(2, method="conditional"), DiscriminabilityScaler()],
    ids=repr,
)
def test_scikit_learn_checks(step):
    check_estimator(step, on_skip=None)


def test_selector_is_tuned_in_a_pipeline_and_keeps_names():
    X, y = load_wine(return_X_y=True, as_frame=True)
    pipeline = make_pipeline(FeatureSelector(method="conditional"), GaussianNB())
    search = GridSearchCV(pipeline, {"featureselector__n_features": [1, 4]}, cv=3).fit(X, y)
    kept = search.best_estimator_[0].set_output(transform="pandas").transform(X)
    assert set(kept) == set(order_features(X, y, "conditional").index[:4])


@pytest.mark.parametrize(("n_features", "kept"), [(3, 3), (999, 100), (0.07, 7), (0.001, 1)])
def test_selector_takes_a_count_or_a_share(n_features, kept, rng):
    X = rng.normal(size=(6, 100))
    assert FeatureSelector(n_features).fit_transform(X, [0, 1] * 3).shape == (6, kept)


@pytest.mark.parametrize("n_features", [0, -1, 2.5, True, "3"])
def test_selector_refuses_other_counts(n_features, labelled):
    with pytest.raises(ValueError, match="n_features"):
        FeatureSelector(n_features).fit(*labelled)


@pytest.mark.parametrize("share", [False, True], ids=["plain", "shared"])
def test_steps_transform_instances_and_keep_the_rest(share, labelled):
    bags, y = labelled
    given = bags.shared() if share else bags
    assert FeatureSelector(1).fit_transform(given, y).feature_names == ("c",)
    selected = FeatureSelector(2).fit_transform(given, y)
    assert_array_equal(selected.instances, bags.instances[:, [0, 2]])
    scaled, scores = DiscriminabilityScaler().fit_transform(given, y), feature_scores(bags, y)
    assert_allclose(scaled.instances, bags.instances * scores / scores.max())
    for new in (selected, scaled):
        assert_array_equal(new.instance_weights, bags.instance_weights)
        assert_array_equal(new.groups, bags.groups)
        assert (new.origin is not None) == share


@pytest.mark.parametrize("step", [FeatureSelector(2), DiscriminabilityScaler()], ids=repr)
def test_steps_refuse_bags_with_other_features(step, labelled):
    bags, y = labelled
    step.fit(bags, y)
    with pytest.raises(ValueError, match="has 4 features"):
        step.transform([np.ones((2, 4))])
    with pytest.raises(ValueError, match="same order"):
        step.transform(Bags(bags, feature_names=list("cba")))


def test_scaler_stays_finite_at_both_extremes():
    X, y = np.array([[0, 1, 5], [0, 2, 5], [1, 3, 5], [1, 4, 5]]), [0, 0, 1, 1]
    assert_array_equal(DiscriminabilityScaler().fit(X, y).factors_, [1, 0, 0])
    assert_array_equal(DiscriminabilityScaler().fit(X[:, 2:], y).factors_, [1])

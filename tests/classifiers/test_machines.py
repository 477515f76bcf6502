import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import mibook
from mibook import DissimilarityClassifier, SetKernelClassifier
from tests import naive


@pytest.fixture(params=[2, 3], ids=["binary", "three-classes"])
def split(request):
    data = mibook.make_bags(n_bags=40, bag_size=(1, 4), n_features=3, n_classes=request.param)
    return list(data.bags[:25]), data.labels[:25], list(data.bags[25:])


def hmd(bags, others):
    return [[cdist(a, b).min(axis=1).mean() for b in others] for a in bags]


def test_the_default_dissimilarity_learner_is_a_gaussian_svm(split):
    bags, labels, queries = split
    svm = SVC(C=10, gamma="auto", class_weight="balanced", break_ties=True)
    twin = make_pipeline(StandardScaler(), svm).fit(hmd(bags, bags), labels)
    model = DissimilarityClassifier("hmd").fit(bags, labels)
    expected = twin.decision_function(hmd(queries, bags))
    assert_allclose(model.decision_function(queries), expected, atol=1e-2)  # libsvm's tolerance
    assert_array_equal(model.predict(queries), twin.predict(hmd(queries, bags)))
    assert not hasattr(model, "predict_proba")


def test_any_learner_can_take_the_distances(split):
    bags, labels, queries = split
    learner = LogisticRegression(solver="newton-cholesky")
    model = DissimilarityClassifier("hmd", learner).fit(bags, labels)
    assert not hasattr(learner, "coef_")
    expected = learner.fit(hmd(bags, bags), labels).predict_proba(hmd(queries, bags))
    assert_allclose(model.predict_proba(queries), expected, atol=1e-6)


def test_the_set_kernel_svm_matches_its_definition(split):
    bags, labels, queries = split
    twin = SVC(C=3, kernel="precomputed", class_weight="balanced", break_ties=True)
    twin.fit(naive.gaussian_set_kernel(bags, bags, 0.2), labels)
    kernel = naive.gaussian_set_kernel(queries, bags, 0.2)
    model = SetKernelClassifier(C=3, gamma=0.2).fit(bags, labels)
    assert_allclose(model.decision_function(queries), twin.decision_function(kernel), atol=1e-2)
    assert_array_equal(model.predict(queries), twin.predict(kernel))


def test_gamma_comes_from_the_training_instances():
    bags = [[[0.0], [1.0]], [[3.0]]]  # The squared distances are 1, 4 and 9.
    assert np.isclose(SetKernelClassifier().fit(bags, [0, 1]).gamma_, 1 / 4)


def test_a_learner_that_works_in_place_cannot_spoil_remembered_distances(split):
    train, labels, queries = split
    learner = make_pipeline(StandardScaler(copy=False), LogisticRegression())
    model = DissimilarityClassifier(estimator=learner).fit(train, labels)
    shared = mibook.Bags(queries).shared()
    for _ in range(2):
        assert_allclose(model.predict_proba(shared), model.predict_proba(queries))

"""The classifier that scores instances: its evidence, its strict form, and large data."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import roc_auc_score

import mibook
from mibook import AutoBagClassifier, Bags
from mibook.classifiers import InstanceClassifier, members
from mibook.classifiers.linear import chunks
from mibook.data import make_cohort
from tests import naive


@pytest.fixture
def all_is_large(monkeypatch):
    """Small bags take the path of large ones: a sample, several chunks and no exact members."""
    monkeypatch.setattr(chunks, "SAMPLE_INSTANCES", 2000)
    monkeypatch.setattr(chunks, "CHUNK_VALUES", 2**16)
    monkeypatch.setattr(members, "MOST_SECONDS", 0)


@pytest.mark.parametrize("model", [InstanceClassifier(), AutoBagClassifier()], ids=repr)
@pytest.mark.parametrize("n_classes", [2, 3])
def test_evidence_finds_each_classes_instances_across_new_bags(model, n_classes):
    data = mibook.make_bags(n_bags=150, n_classes=n_classes, bag_size=(5, 12))
    names = np.array(["z", "a", "m"])
    model.fit(data.bags[:90], names[data.labels[:90]])
    evidence = model.predict_instances(data.bags[90:])
    assert [each.shape for each in evidence] == [(n, n_classes) for n in data.bags.sizes[90:]]
    truth, table = np.concatenate(data.instance_labels[90:]), np.concatenate(evidence)
    for code in range(n_classes):
        column = model.classes_.tolist().index(names[code])
        assert roc_auc_score(truth == code, table[:, column]) > 0.97
    alone = model.predict_instances([data.bags[90][:1]])[0]
    assert_allclose(alone, evidence[0][:1], atol=1e-9)


def draw_with_bait(rng, n, *, positive, bait):
    """A bag of Raff and Holt's standard test, in which the telling instances are of two kinds."""
    parts = [rng.normal(0, 1, (rng.integers(1, 11), n))]
    for _ in range(rng.integers(1, 5) * positive):
        parts.append(rng.normal(*[(0, 3), (1, 1)][rng.integers(2)], (1, n)))
    return np.vstack(parts + [rng.normal(-10, 0.1, (1, n))] * bait)


@pytest.mark.parametrize(("strict", "low", "high"), [(True, 0.9, 1), (False, 0, 0.5)])
def test_only_the_strict_model_ignores_the_bait(strict, low, high, rng):
    """The bait marks the negative bags in training, and the positive ones afterwards."""
    labels = np.arange(160) % 2
    usual = [draw_with_bait(rng, 16, positive=y, bait=1 - y) for y in labels]
    swapped = [draw_with_bait(rng, 16, positive=y, bait=y) for y in labels]
    model = InstanceClassifier(strict=strict).fit(usual, labels)
    assert roc_auc_score(labels, model.decision_function(usual)) > 0.9
    assert low <= roc_auc_score(labels, model.decision_function(swapped)) <= high


@pytest.mark.usefixtures("all_is_large")
@pytest.mark.parametrize("size", [6, 110])
@pytest.mark.parametrize("positive", ["a", "b"])
def test_no_added_instance_lowers_a_strict_probability(positive, size, rng):
    data = mibook.make_bags(n_bags=30, bag_size=size, n_features=3, separation=2)
    model = InstanceClassifier(strict=True, positive=positive)
    model.fit(data.bags, np.array(["a", "b"])[data.labels])
    for _ in range(5):
        rows = rng.normal(size=(20, 3)) * 10 ** rng.uniform(-1, 1.5, (20, 1))
        weights = rng.uniform(0.01, 9, 20)
        growing = Bags([rows[:n] for n in range(1, 21)], [weights[:n] for n in range(1, 21)])
        steps = np.diff(model.predict_proba(growing)[:, "ab".index(positive)])
        assert steps.min() > -1e-12
        assert steps.max() > 0


@pytest.mark.parametrize(
    ("options", "labels", "message"),
    [
        ({"strict": True}, "abab", r"positive= to one of 'a'"),
        ({"positive": "c"}, "abab", r"Unknown positive class 'c'"),
        ({"strict": True, "positive": "a"}, "abca", "there are 3"),
    ],
)
def test_an_unclear_positive_class_is_refused(options, labels, message):
    with pytest.raises(ValueError, match=message):
        InstanceClassifier(**options).fit(np.arange(4).reshape(4, 1, 1), list(labels))


@pytest.mark.usefixtures("all_is_large")
@pytest.mark.parametrize("size", [5, 110])
@pytest.mark.parametrize(
    ("kind", "options"), [(AutoBagClassifier, {}), (InstanceClassifier, {"strict": True})]
)
def test_the_exported_state_gives_the_answers_and_holds_no_instance(kind, options, size, rng):
    data = mibook.make_bags(n_bags=32, bag_size=size, n_features=3, separation=1.5)
    holed = [np.where(rng.random(bag.shape) < 0.05, np.nan, 50 + bag) for bag in data.bags]
    bags = Bags(holed, rng.uniform(0.1, 3, (32, size)), allow_missing=True)
    model = kind(**options).fit(bags[:30], data.labels[:30])
    state, new = model.export_state(), bags[30:]
    chances, evidence = model.predict_proba(new), model.predict_instances(new)
    for position, (bag, weights) in enumerate(zip(new, new.weights, strict=True)):
        expected = naive.answers(bag, weights, state)
        assert_allclose(chances[position], expected[0], atol=1e-3)
        assert_allclose(evidence[position], expected[1], atol=1e-2)
    fresh = kind(**options)
    fresh.classes_, fresh.n_features_in_, fresh.feature_names_ = model.classes_, 3, None
    fresh.import_state(state)
    assert_array_equal(fresh.predict_proba(new), chances)
    assert model.training_ is None
    views = state["engine"]["views"]
    for name, landmarks in views["landmarks"].items():
        points = naive.view_of(bags[0], None, views, name.removesuffix("_kernel"))
        assert np.abs(points[:, None] - landmarks).max(axis=2).min() > 1e-4


@pytest.mark.usefixtures("all_is_large")
def test_storage_threads_and_absent_instances_change_nothing():
    data = mibook.make_bags(n_bags=24, bag_size=110, n_features=4, separation=1)
    halves = [bag.astype(np.float16) for bag in data.bags]

    def answers(bags, n_jobs=1):
        return AutoBagClassifier(n_jobs=n_jobs).fit(bags, data.labels).predict_proba(halves)

    expected = answers(Bags(halves))
    readers = [partial(np.array, bag) for bag in halves]
    assert_array_equal(answers(Bags.on_demand(readers, [110] * 24, 4, np.float16), 3), expected)
    assert_array_equal(answers(Bags([bag.astype(np.float32) for bag in halves]).shared()), expected)
    padded = [np.vstack([np.full((2, 4), 99, np.float16), bag]) for bag in halves]
    assert_allclose(answers(Bags(padded, [[0, 0] + [3] * 110] * 24)), expected, atol=0.01)


def test_four_telling_cells_in_two_thousand_are_found():
    data = make_cohort(n_bags=86, telling_share=0.002, shift=3)
    model = AutoBagClassifier().fit(data.bags[:46], data.labels[:46])
    assert roc_auc_score(data.labels[46:], model.decision_function(data.bags[46:])) > 0.95
    evidence = np.concatenate(model.predict_instances(data.bags[46:]))[:, 1]
    assert np.concatenate(data.telling[46:])[evidence.argsort()[-40:]].mean() > 0.8


@pytest.mark.parametrize("strict", [False, True])
def test_on_noise_probabilities_stay_near_the_class_shares(strict, rng):
    gaps, aucs, labels = [], [], (np.arange(80) % 4 == 0).astype(int)
    for _ in range(6):
        bags = Bags(rng.normal(size=(120, 6, 8)))
        model = InstanceClassifier(strict=strict).fit(bags[:80], labels)
        gaps.append(np.abs(model.predict_proba(bags[80:])[:, 1] - 0.25).mean())
        aucs.append(roc_auc_score(labels, model.held_out_proba_[:, 1]))
    assert np.mean(gaps) < 0.09
    assert np.mean(aucs) < 0.6


def test_held_out_answers_cover_the_classes_that_can_be_held_out():
    data = mibook.make_bags(n_bags=41, n_classes=2)
    labels = np.append(np.array(["z", "a"])[data.labels[:40]], "lone")
    model = InstanceClassifier().fit(data.bags, labels)
    assert np.isnan(model.held_out_proba_[40]).all()
    assert_allclose(model.held_out_proba_[:40].sum(axis=1), 1)
    assert (
        model.classes_[model.held_out_decision_[:40].argmax(axis=1)] == labels[:40]
    ).mean() > 0.8


@pytest.mark.usefixtures("all_is_large")
@pytest.mark.parametrize("size", [3, 110])
def test_constant_blank_and_huge_values_give_finite_answers(size, rng):
    labels, table = np.arange(24) % 2, rng.normal(size=(24, size, 4))
    table[:, 0, 0] += 9 * labels
    table[:, :, 1], table[:, :, 2] = 0.1, np.nan
    table[:, :, 0] += 1e9
    model = AutoBagClassifier().fit(Bags(table, allow_missing=True), labels)
    table[0, 0, 1:] = 1e200
    new = Bags(table, allow_missing=True)
    assert (model.predict(new) == labels)[1:].all()
    assert np.isfinite(model.predict_proba(new)).all()
    assert np.isfinite(np.concatenate(model.predict_instances(new))).all()
    same = InstanceClassifier().fit(np.ones((24, size, 2)), labels)
    assert_allclose(same.predict_proba(np.ones((1, size, 2))), 0.5, atol=0.01)


def test_many_classes_are_learned_by_the_cheap_learners_alone():
    data = mibook.make_bags(n_bags=400, bag_size=4, n_classes=20, n_features=20, separation=6)
    model = InstanceClassifier().fit(data.bags[:300], data.labels[:300])
    assert model.score(data.bags[300:], data.labels[300:]) > 0.85
    learners = {scorer["learner"] for scorer in model.export_state()["engine"]["scorers"]}
    assert learners == {"discriminant", "summary", "whitened_mean"}

"""The automatic classifier: its algebra, its probabilities, and what it cannot do."""

import pickle
from copy import copy

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from sklearn.utils.estimator_checks import check_estimator
from sklearn.utils.validation import check_is_fitted, validate_data
from threadpoolctl import threadpool_limits

import mibook
from mibook import AutoBagClassifier, Bags
from mibook.classifiers import blending, members, similarities
from mibook.classifiers.linear import views
from mibook.classifiers.task import MAX_PROTOTYPES, Task
from tests import naive


class OnRows:
    """scikit-learn's checks bring tables, so each row becomes a bag of one instance."""

    def _read(self, X, *, reset=False):
        if not reset:
            check_is_fitted(self)
        return super()._read(Bags(validate_data(self, X, reset=reset)[:, None]), reset=reset)


class AutoOnRows(OnRows, AutoBagClassifier):
    pass


class InstanceOnRows(OnRows, mibook.InstanceClassifier):
    pass


@pytest.mark.parametrize("kind", [AutoOnRows, InstanceOnRows])
def test_scikit_learns_own_checks_pass(kind):
    results = check_estimator(kind(n_jobs=1), on_skip=None, on_fail=None)
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}
    assert sum(result["status"] == "passed" for result in results) > 40


@pytest.mark.parametrize("n_groups", [14, 5, 2])
def test_held_out_scores_equal_a_refit_without_the_group(n_groups, rng):
    points, everyone = rng.normal(size=(14, 3)), np.arange(14)
    kernel = np.exp(-naive.instance_distances(points, points))
    task = Task(rng.normal(size=(14, 3)), everyone % 3, rng.permutation(14) % n_groups)
    coefficients, intercept, held_out = members.kernel_ridge(kernel, task)
    given = kernel, task.targets, members.RIDGE * (1 - kernel.mean())
    fitted = naive.kernel_ridge_scores(*given, everyone, everyone)
    assert_allclose(kernel @ coefficients + intercept, fitted, atol=1e-10)
    for inside in task.groups == np.arange(n_groups)[:, None]:
        refit = naive.kernel_ridge_scores(*given, everyone[~inside], everyone[inside])
        assert_allclose(held_out[inside], refit, atol=1e-10)


def test_prototypes_keep_a_rare_class_and_folds_keep_groups():
    codes = (np.arange(2000) % 200 == 7).astype(int)
    task = Task(np.eye(2)[codes], codes, np.arange(2000) // 4)
    assert np.bincount(codes[task.prototypes]).tolist() == [MAX_PROTOTYPES - 10, 10]
    assert not np.ptp(task.folds.reshape(-1, 4), axis=1).any()
    assert np.bincount(task.folds).tolist() == [400] * 5


def test_calibration_recovers_a_known_slope_and_shifts(rng):
    scores, shifts = rng.normal(size=(6000, 3)), np.array([1.0, 0, -1])
    codes = (1.5 * scores + shifts + rng.gumbel(size=scores.shape)).argmax(axis=1)
    counts = np.bincount(codes)
    slope, found = blending.calibrate(scores, codes, counts)
    assert slope == pytest.approx(1.5, abs=0.08)
    assert_allclose(softmax(found + np.log(counts)), softmax(shifts), atol=0.02)


def split(n_train, **options):
    data = mibook.make_bags(n_bags=n_train + 600, **options)
    return data.bags[:n_train], data.labels[:n_train], data.bags[n_train:], data.labels[n_train:]


@pytest.mark.parametrize("n_classes", [2, 4])
def test_it_is_right_about_as_often_as_it_says(n_classes):
    bags, labels, new, truth = split(160, n_classes=n_classes, bag_size=5, separation=2.5)
    chances = AutoBagClassifier().fit(bags, labels).predict_proba(new)
    right = (chances.argmax(axis=1) == truth).mean()
    assert 0.6 < right < 0.9
    assert chances.max(axis=1).mean() == pytest.approx(right, abs=0.07)


def test_it_finds_one_telling_instance_in_twenty_and_says_so():
    bags, labels, new, truth = split(100, bag_size=20, telling_share=0.05, separation=5)
    model = AutoBagClassifier().fit(bags, labels)
    assert model.score(new, truth) > 0.9
    assert model.summary_.startswith("The blend relies most on: the bag's most telling instances")
    assert model.members_["weight"].sum() == pytest.approx(1)


def test_a_rare_class_keeps_its_probability_and_its_recall():
    bags, labels, new, truth = split(400, bag_size=5, separation=2.5)
    kept, asked = ((y == 0) | ((y == 1).cumsum() % 10 == 0) for y in (labels, truth))
    model = AutoBagClassifier().fit(bags[kept], labels[kept])
    assert model.predict_proba(new[asked])[:, 1].mean() == pytest.approx(1 / 11, abs=0.03)
    balanced = balanced_accuracy_score(truth, model.predict(new))
    likeliest = model.set_params(scoring="accuracy").predict(new)
    assert_array_equal(likeliest, model.predict_proba(new).argmax(axis=1))
    assert balanced > balanced_accuracy_score(truth, likeliest) + 0.03


@mibook.classifiers.allow_seen_groups()
def test_groups_stop_it_from_trusting_what_only_tells_groups_apart():
    options = {"n_groups": 40, "group_spread": 3, "separation": 1e-6, "bag_size": 3}
    data = mibook.make_bags(n_bags=160, **options)
    grouped, fooled = (
        AutoBagClassifier().fit(bags, data.labels).predict_proba(data.bags).max(axis=1).mean()
        for bags in (data.bags, data.bags.with_groups(None))
    )
    assert grouped < 0.8 < 0.97 < fooled


@pytest.mark.parametrize("counts", [(1, 1), (1, 9), (2, 2), (2, 3, 12), (1, 6, 6)], ids=str)
def test_tiny_classes_are_learned(counts):
    data = mibook.make_bags(n_bags=90, bag_size=4, n_classes=len(counts), telling_share=1)
    train = np.concatenate([np.flatnonzero(data.labels == c)[:n] for c, n in enumerate(counts)])
    rest = np.delete(np.arange(90), train)
    model = AutoBagClassifier().fit(data.bags[train], data.labels[train])
    assert balanced_accuracy_score(data.labels[rest], model.predict(data.bags[rest])) > 0.85
    assert ("one bag" in model.summary_) == (1 in counts)


@pytest.mark.parametrize("groups", [[0] * 8, [0, 1] * 4], ids=["one", "one-per-class"])
def test_groups_that_allow_no_validation_are_announced(groups):
    bags = Bags([[[i % 2 + i / 100]] for i in range(8)], groups=groups)
    model = AutoBagClassifier().fit(bags, [0, 1] * 4)
    assert model.predict([[[0.0]], [[1.0]]]).tolist() == [0, 1]
    assert "not calibrated" in model.summary_


def test_identical_bags_give_the_class_shares():
    model = AutoBagClassifier().fit([np.ones((2, 3))] * 40, [0, 0, 0, 1] * 10)
    assert_allclose(model.predict_proba([np.ones((2, 3))]), [[0.75, 0.25]], atol=0.03)


def test_an_answer_depends_on_neither_threads_sharing_pickling_nor_other_queries():
    data = mibook.make_bags(n_bags=150, bag_size=(1, 6), n_classes=3)
    bags, labels, shared = data.bags, data.labels[:144], data.bags.shared()
    with threadpool_limits(1):
        expected = AutoBagClassifier(n_jobs=1).fit(bags[:144], labels).predict_proba(bags[144:])
    model = AutoBagClassifier(n_jobs=3).fit(bags[:144], labels)
    assert_array_equal(model.predict_proba(bags[144:]), expected)
    assert_allclose([model.predict_proba([bag])[0] for bag in bags[144:]], expected, rtol=1e-6)
    model = AutoBagClassifier().fit(shared[:144], labels)
    for each in (model, pickle.loads(pickle.dumps(model))):
        assert_allclose(each.predict_proba(shared[144:]), expected, rtol=1e-5)


@pytest.mark.parametrize("separation", [1e-6, 3])
def test_the_names_of_the_classes_decide_nothing(separation):
    data = mibook.make_bags(n_bags=45, bag_size=3, n_classes=3, separation=separation)
    names = np.array(["z", "a", "m"])
    plain, named = (
        AutoBagClassifier().fit(data.bags[:30], y[:30]) for y in (data.labels, names[data.labels])
    )
    new = data.bags[30:]
    assert_array_equal(named.predict(new), names[plain.predict(new)])
    assert_array_equal(named.predict_proba(new)[:, [2, 0, 1]], plain.predict_proba(new))


def answers(bags, labels):
    return AutoBagClassifier().fit(bags[:30], labels[:30]).predict_proba(bags[30:])


def test_weights_count_and_weight_zero_is_absence():
    data = mibook.make_bags(n_bags=40, bag_size=4)
    plain = answers(data.bags, data.labels)
    padded = [np.vstack([bag, np.full((1, 10), 99)]) for bag in data.bags]
    assert_allclose(answers(Bags(padded, [[2, 2, 2, 2, 0]] * 40), data.labels), plain, rtol=1e-5)
    assert abs(answers(Bags(data.bags, [[9, 1, 1, 1]] * 40), data.labels) - plain).max() > 0.05


def test_the_shape_of_large_bags_is_learned_in_any_order_of_their_rows(rng):
    def bag(label):  # Only how often the two features agree in sign tells the class.
        first, second = rng.normal(size=(2, 300))
        agrees = rng.random(300) < 0.5 + 0.15 * label
        return np.column_stack([first, np.copysign(second, first) * np.where(agrees, 1, -1)])

    labels = np.arange(70) % 2
    bags = list(map(bag, labels))
    model = AutoBagClassifier().fit(bags[:30], labels[:30])
    chances = model.predict_proba(bags[30:])
    assert roc_auc_score(labels[30:], chances[:, 1]) > 0.95
    shuffled = list(map(rng.permutation, bags[30:]))
    assert_allclose(model.predict_proba(shuffled), chances, atol=1e-5)


def test_gaps_are_filled_from_the_training_bags_only_where_allowed(rng):
    data = mibook.make_bags(n_bags=40, bag_size=4)
    holed = [np.where(rng.random(bag.shape) < 0.1, np.nan, bag) for bag in data.bags]
    bags = Bags(holed, allow_missing=True)
    filled = mibook.BagImputer().fit(bags[:30]).transform(bags)
    assert_allclose(answers(bags, data.labels), answers(filled, data.labels))
    with pytest.raises(ValueError, match="is NaN"):
        answers(holed, data.labels)


@pytest.mark.parametrize("unit", [1e-30, 1e30])
def test_the_unit_of_measurement_does_not_matter(unit):
    data = mibook.make_bags(n_bags=40, bag_size=4)
    rescaled = Bags([unit * bag for bag in data.bags])
    assert_allclose(answers(rescaled, data.labels), answers(data.bags, data.labels), atol=1e-5)


def test_a_bad_option_is_named():
    with pytest.raises(ValueError, match=r"'f1'.*balanced_accuracy"):
        AutoBagClassifier(scoring="f1").fit([[[0]], [[1]]], [0, 1])


@pytest.mark.parametrize(
    "model",
    [mibook.BagKNeighborsClassifier(), mibook.DissimilarityClassifier(), AutoBagClassifier()],
    ids=repr,
)
def test_bag_distances_learn_from_the_absence_of_an_instance(model, rng):
    """Raff and Holt's test: in training the bait marks negative bags, and later positive ones."""

    def draw(*centres):
        return [np.vstack([rng.normal(c, 1, 4) for c in (0, 0, 0, *centres)]) for _ in range(30)]

    concept, bait, labels = 3, -10, np.repeat([0, 1], 30)
    model.fit(draw(bait) + draw(concept), labels)
    usual, swapped = draw(bait) + draw(concept), draw() + draw(concept, bait)
    assert model.score(usual, labels) > 0.95
    # Under the strict assumption, adding an instance could never make a bag less positive.
    ask = getattr(model, "decision_function", lambda bags: model.predict_proba(bags)[:, 1])
    assert roc_auc_score(labels, ask(swapped)) < 0.2


@pytest.mark.parametrize("model", [AutoBagClassifier(), mibook.InstanceClassifier()], ids=repr)
def test_few_bags_show_a_small_shift_beneath_factors_that_many_features_share(model, rng):
    labels, loadings = np.arange(230) % 2, rng.normal(size=(30, 120))
    factors = rng.normal(size=(230, 12, 30)) + rng.normal(size=(230, 1, 30))
    shifts = 0.35 * labels[:, None, None] * rng.choice([-1, 1], 120)
    bags = Bags(factors @ loadings + rng.normal(size=(230, 12, 120)) + shifts)
    model.fit(bags[:30], labels[:30])
    assert model.members_["view"].iloc[0] == "whitened_mean"
    assert model.score(bags[30:], labels[30:]) > 0.9


def test_damping_evens_out_the_axes_but_lifts_none(rng):
    axes = np.linalg.qr(rng.normal(size=(50, 4)))[0]
    rows = axes * [9, 3, 2, 0.01] @ np.linalg.qr(rng.normal(size=(4, 4)))[0]
    floor = np.sqrt(views.QUIET * (rows**2).sum() / 4)
    lengths = np.linalg.svd(views.damp(rows, views.loud_axes(rows)), compute_uv=False)
    assert_allclose(lengths, [floor, floor, floor, 0.01])


def test_the_exact_members_merge_into_their_weighted_sum_and_survive_as_a_state(rng):
    data = mibook.make_bags(n_bags=16, bag_size=(2, 160), n_features=3, n_classes=3)
    bags = data.bags.with_weights(rng.uniform(0.5, 2, data.bags.n_instances))
    task = Task.of_classes(bags[:12], data.labels[:12])

    def fitted(names, weights):
        exact = members.ExactMembers(names)
        exact.fit(bags[:12], task, 1)
        exact.weigh(weights)
        return exact

    weights = rng.dirichlet(np.ones(len(members.MEMBERS)))
    alone = [fitted([name], np.ones(1)).scores(bags[12:], 1) for name in members.MEMBERS]
    restored = members.ExactMembers.from_state(fitted(members.MEMBERS, weights).export_state())
    assert_allclose(restored.scores(bags[12:], 1), np.tensordot(weights, alone, 1), atol=1e-9)


@pytest.mark.parametrize("name", similarities.SIMILARITIES)
def test_a_kernel_is_the_same_in_training_and_in_prediction(name):
    data = mibook.make_bags(n_bags=8, bag_size=(2, 200), n_features=3)
    similarity = copy(similarities.SIMILARITIES[name])
    kernel = similarity.learn(data.bags, Task.of_classes(data.bags, data.labels))
    assert_allclose(similarity.between(data.bags[5:], data.bags), kernel[5:], atol=1e-7)
    assert np.linalg.eigvalsh(kernel).min() > 0

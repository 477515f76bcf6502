import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from sklearn.feature_selection import f_classif, mutual_info_classif
from sklearn.model_selection import KFold

from mibook import Bags, feature_scores, load, order_features, rank_features
from mibook.features import FEATURE_SCORES, ORDERINGS, RIVALS, rank_stability
from tests import naive

PROBEN1 = {
    "diabetes1": ("2 6 8 7 1 4 5 3", "2 6 7 8 5 4 1 3"),
    "cancer1": ("3 2 6 7 1 8 4 5 9", "3 2 6 7 5 1 8 4 9"),
    "glass1": ("3 8 4 2 6 5 9 1 7", "3 8 2 4 6 7 1 5 9"),
    "thyroid1": (
        "21 19 17 18 3 7 6 16 13 20 10 8 2 4 5 1 11 12 14 15 9",
        "21 18 19 15 20 17 13 7 12 5 4 8 3 9 16 6 14 1 11 10 2",
    ),
}


def make_table(rng, n_rows=60, n_features=11, n_classes=2):
    y = np.r_[np.arange(n_classes), rng.integers(n_classes, size=n_rows - n_classes)]
    X = rng.normal(size=(n_rows, n_features)) + rng.normal(size=(n_classes, n_features))[y]
    return X @ (np.eye(n_features) + rng.normal(size=(n_features, n_features)) / 4), y


def assert_ranking(ranking, order, criterion, rtol=1e-8):
    assert_array_equal(ranking["column"], order)
    assert_allclose(ranking["criterion"], criterion, rtol=rtol)


@pytest.mark.parametrize("method", ORDERINGS)
@pytest.mark.parametrize("seed", range(4))
def test_table_matches_the_definition(method, seed):
    X, y = make_table(np.random.default_rng(seed), n_classes=2 if method == "fisher" else 2 + seed)
    order, criterion = naive.feature_order(X, y, method)
    assert_ranking(rank_features(X, y, method), order, criterion)
    assert_array_equal(order_features(X, y, method, n_features=3), order[:3])
    if method in FEATURE_SCORES:
        assert_allclose(feature_scores(X, y, method)[order], criterion)


@pytest.mark.parametrize("method", ORDERINGS)
def test_weighted_bags_match_the_definition(method, rng):
    X, y = make_table(rng, n_rows=20)
    bags = [row + rng.normal(size=(rng.integers(1, 6), len(row))) for row in X]
    weights = [np.r_[rng.integers(3, size=len(bag) - 1), 0.5] for bag in bags]
    expected = naive.feature_order(bags, y, method, weights)
    assert_ranking(rank_features(Bags(bags, weights), y, method), *expected)


@pytest.mark.parametrize("method", ORDERINGS)
def test_a_bag_counts_once_whatever_its_size(method, rng):
    X, y = make_table(rng)
    bags = [np.tile(row, (rng.integers(1, 30), 1)) for row in X]
    assert_ranking(rank_features(bags, y, method), *naive.feature_order(X, y, method))


def test_weights_lift_a_signal_out_of_the_background(rng):
    y = np.arange(40) % 2
    bags = rng.normal(size=(40, 30, 2)) + np.outer(y, [0.5, 0])[:, None]
    bags[:, 0, 1] += 5 * y
    assert order_features(bags, y, "sd")[0] == 0
    assert order_features(Bags(bags, [np.r_[100, np.ones(29)]] * 40), y, "sd")[0] == 1


def test_absent_instances_leave_a_feature_constant():
    bags = Bags([[[9e9, 0], [0.1, 1]], [[0.1, 2]], [[0.1, 4]]], [[0, 1], [1], [1]])
    assert feature_scores(bags, [0, 0, 1])[0] == 0


@pytest.mark.parametrize("name", PROBEN1)
def test_proben1_orderings(name, public_data):
    data = load(public_data / "proben1" / f"{name}.dt")
    training = (data.instance_columns["part"] == "training").to_numpy()
    X, y = data.bags.instances[training], data.labels[training]
    for method, expected in zip(("sd", "ad"), PROBEN1[name], strict=True):
        assert " ".join(map(str, order_features(X, y, method) + 1)) == expected


@pytest.mark.parametrize("method", ORDERINGS)
def test_offsets_and_layouts_change_nothing(method, rng):
    X, y = make_table(rng)
    X = np.round(8 * X)
    expected = naive.feature_order(X, y, method)
    for same in (X + 1e14, np.asfortranarray(X), X.astype(np.float32), X.astype(int).tolist()):
        assert_ranking(rank_features(same, y, method), *expected)


@pytest.mark.parametrize("method", ORDERINGS)
def test_constant_features_come_last_and_perfect_ones_first(method, rng):
    y = np.arange(30) % 2
    useless = np.arange(30) // 2
    X = np.c_[np.full(30, 0.1), useless, np.full(30, 1e9 / 3), y + rng.random(30), 0.1 + y / 3]
    ranking = rank_features(X, y, method)
    assert (ranking["column"][0], *ranking["column"][3:]) == (4, 0, 2)
    assert not ranking["criterion"].isna().any()
    assert_ranking(rank_features(X[:, [0, 2]], y, method), [0, 1], [0, 0])
    if method in FEATURE_SCORES:
        assert_allclose(feature_scores(X, y, method)[[0, 1, 2, 4]], [0, 0, 0, np.inf], atol=1e-15)


@pytest.mark.parametrize("method", ORDERINGS)
def test_a_class_of_one_row_has_no_spread(method, rng):
    X, y = make_table(rng)[0], np.arange(60) == 7
    assert_ranking(rank_features(X, y, method), *naive.feature_order(X, y, method))
    assert sorted(order_features(X[:2], [0, 1], method)) == list(range(11))


@pytest.mark.parametrize("method", ["fisher", "sd", "conditional"])
def test_ties_keep_column_order_despite_rounding(method, rng):
    X, y = make_table(rng, n_features=1)
    assert_array_equal(order_features(X * rng.random(20) + 1, y, method), range(20))


def test_conditional_falls_back_on_sd_when_the_rows_are_used_up(rng):
    X, y = make_table(rng, n_rows=9, n_features=40, n_classes=3)
    order = order_features(X, y, "conditional").tolist()
    assert order[:6] == naive.feature_order(X, y, "conditional")[0][:6]
    assert order[6:] == [column for column in order_features(X, y, "sd") if column in order[6:]]


@pytest.mark.parametrize("noise", [1, 0.01, 0], ids=["good", "nearly-perfect", "perfect"])
@pytest.mark.parametrize("n_rows", [200, 8], ids=["tall", "wide"])
def test_only_conditional_sinks_exact_copies(noise, n_rows, rng):
    y = np.arange(n_rows) % 2
    best = 9 * y + noise * rng.normal(size=n_rows)
    X = np.c_[best, best, best, rng.normal(size=(n_rows, 12)) + y[:, None] / 2]
    order = order_features(X, y, "conditional")
    assert (order[0], *order[-2:]) == (0, 1, 2)
    for method in ("sd", "ad"):
        assert_array_equal(order_features(X, y, method)[:3], [0, 1, 2])


def test_a_dataframe_keeps_its_names(rng):
    X, y = make_table(rng, n_features=3)
    frame, labels = pd.DataFrame(X, columns=list("abc")), pd.Series(y).map({0: "no", 1: "yes"})
    order = order_features(X, y)
    scores = dict(zip("abc", feature_scores(X, y), strict=True))
    assert feature_scores(frame, labels).to_dict() == pytest.approx(scores)
    assert list(order_features(frame, labels).items()) == [("abc"[i], i) for i in order]
    assert list(rank_features(frame, labels)["feature"]) == ["abc"[i] for i in order]


@pytest.mark.parametrize("wrap", [np.asarray, np.float32, pd.DataFrame])
def test_scores_do_not_copy_the_table(wrap, rng):
    X, y = wrap(rng.normal(size=(4000, 400))), np.arange(4000) % 3
    feature_scores(X, y)
    tracemalloc.start()
    feature_scores(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4000 * 400


@pytest.mark.parametrize(
    ("X", "y", "method", "message"),
    [
        ([[0, 1], [1, np.nan]], [0, 1], "sd", "Feature 1 is NaN in row 1"),
        (pd.DataFrame({"a": [np.inf, 0]}), [0, 1], "sd", "Feature 'a' is infinite in row 0"),
        (pd.DataFrame({"a": pd.Categorical(["x", "y"])}), [0, 1], "sd", "Feature 'a' holds"),
        ([[1e200], [-1e200]], [0, 1], "sd", "too large"),
        ([[0], [1]], [0, 0], "sd", "one class"),
        ([[0], [1]], ["a", None], "sd", "Row 1 has the label .* not missing"),
        ([[0], [1]], ["a", np.nan], "sd", "Row 1 has the label .* not missing"),
        (pd.DataFrame({"a": [1, "?"]}), [0, 1], "sd", "Feature 'a' holds"),
        ([[0], [1]], [0.5, 0.7], "sd", "labels are numbers"),
        ([[[0], [1]], [[2]]], [0, 1, 1], "sd", r"shape \(3,\) for 2 bags"),
        ([[0], [1], [2]], [0, 1, 2], "fisher", "two classes"),
        ([[0], [1]], [0, 1], "ad", "order_features"),
        ([[0], [1]], [0, 1], "anova", "Accepted: fisher, sd"),
    ],
)
def test_bad_input_names_its_cause(X, y, method, message):
    with pytest.raises(ValueError, match=message):
        feature_scores(X, y, method)


def test_a_sparse_table_is_refused_with_the_way_out():
    with pytest.raises(ValueError, match="toarray"):
        feature_scores(csr_array(np.eye(2)), [0, 1])


@pytest.mark.parametrize("as_bags", [False, True], ids=["table", "bags"])
def test_rivals_match_their_definitions(as_bags, rng):
    X, y = make_table(rng, n_classes=3)
    given = Bags([np.tile(row, (2 ** (i % 3), 1)) for i, row in enumerate(X)]) if as_bags else X
    for method, scores in {
        "anova": f_classif(X, y)[0],
        "mutual_information": mutual_info_classif(X, y, random_state=0),
        "reversed": -feature_scores(X, y),
    }.items():
        ranking = rank_features(given, y, method)
        assert_allclose(ranking["criterion"], -np.sort(-scores), atol=1e-12)
        assert_allclose(ranking["criterion"], scores[ranking["column"]], atol=1e-12)
    assert_array_equal(order_features(given, y, "original"), range(11))


def test_mutual_information_is_scikit_learns_with_ties_and_a_lone_row(rng):
    y = np.repeat(range(4), [40, 25, 12, 1])
    X = rng.integers(4, size=(len(y), 6)) + y[:, None] * np.arange(6) // 3
    X = X - X[0]  # Rows are measured from the first, and the noise that breaks ties follows.
    scores = mutual_info_classif(X.astype(float), y, random_state=0)
    ranking = rank_features(X, y, "mutual_information")
    assert_allclose(ranking["criterion"], scores[ranking["column"]], atol=1e-12)


@pytest.mark.parametrize("method", RIVALS)
def test_rivals_put_constant_features_last(method):
    X = np.array([[7, 0, 3], [7, 0, 1], [7, 1, 2], [7, 1, 5]])
    for rows in ([0, 1, 2, 3], [0, 2]):
        ranking = rank_features(X[rows], X[rows, 1], method)
        assert ranking["column"][2] == 0
        assert not ranking["criterion"].isna().any()


def test_shared_bags_do_not_mix_up_mutual_information_of_other_labels(rng):
    X = rng.normal(size=(60, 2))
    bags = Bags(X[:, None]).shared()
    for column in (0, 1):
        assert order_features(bags, X[:, column] > 0, "mutual_information")[0] == column


def test_the_random_order_repeats_but_differs_between_folds(rng):
    X, y = make_table(rng)
    order = order_features(X, y, "random").tolist()
    assert order == order_features(3 * X + 1, y, "random").tolist()
    assert order != order_features(X[1:], y[1:], "random").tolist()


@pytest.mark.parametrize("wrap", [np.asarray, pd.DataFrame, lambda X: Bags(X[:, None])])
def test_stability_counts_ranks_in_the_training_parts(wrap, rng):
    X, y = make_table(rng, n_rows=24)
    folds = list(KFold(3).split(X))
    table = rank_stability(wrap(X), y, folds, "ad", top=4)
    orders = [naive.feature_order(X[train], y[train], "ad")[0] for train, _ in folds]
    assert_array_equal(table["column"], order_features(X, y, "ad"))
    for row in table.itertuples():
        ranks = sorted(order.index(row.column) + 1 for order in orders)
        assert [row.best_rank, row.median_rank, row.worst_rank] == ranks
        assert row.top_share == sum(rank <= 4 for rank in ranks) / 3


def test_a_tiny_feature_is_never_taken_for_a_constant(rng):
    X, y = rng.normal(size=(20, 2)), np.arange(20) % 2
    assert_allclose(feature_scores(X * [1, 1e-150], y), feature_scores(X, y))
    with pytest.raises(ValueError, match="Feature 1 is too small to square"):
        feature_scores(X * [1, 1e-170], y)


def test_ad_does_not_depend_on_how_often_it_pauses(rng, monkeypatch):
    X, y = rng.normal(size=(20, 11)), np.arange(20) % 3
    X[:, 4] = 1
    whole = rank_features(X, y, "ad")
    monkeypatch.setattr("mibook.features.ordering.TERMS_AT_ONCE", 70)
    pd.testing.assert_frame_equal(rank_features(X, y, "ad"), whole)

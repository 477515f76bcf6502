import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from mibook import BagImputer, BagPooler, Bags, BagScaler


@pytest.mark.parametrize(
    ("method", "twin"), [("standard", StandardScaler), ("minmax", MinMaxScaler)]
)
@pytest.mark.parametrize("share", [lambda bags: bags, Bags.shared], ids=["plain", "shared"])
def test_scaling_pools_the_training_instances(method, twin, share, rng):
    bags = share(Bags([rng.normal(size=(n, 3)) * [1, 1e6, 1e-6] for n in (1, 7, 3, 4, 2)]))
    for train in (bags[:3], bags[1:4]):
        expected = twin().fit(train.instances).transform(bags[4])
        assert_allclose(BagScaler(method).fit(train).transform(bags[4:])[0], expected)


@pytest.mark.parametrize("method", ["standard", "minmax"])
def test_a_constant_feature_is_only_shifted(method):
    scaler = BagScaler(method).fit([np.full((3, 1), 0.1)] * 7)
    assert scaler.transform([[[0.1], [2.1]]])[0].ravel().tolist() == [0, 2]


@pytest.mark.parametrize(("offset", "unit"), [(1e8, 1), (0, 1e200), (0, 1e-200)])
def test_scaling_survives_offsets_and_extreme_units(offset, unit):
    scaled = BagScaler().fit_transform([offset + unit * np.array([[1.0], [3.0]])])
    assert_allclose(scaled[0].ravel(), [-1, 1])


@pytest.mark.parametrize("step", [BagScaler(), BagImputer()], ids=repr)
def test_weights_groups_and_ids_pass_through(step):
    bags = Bags([[[0], [2]], [[4]]], [[1, 3], [2]], ["p", "q"], ids=["a", "b"], feature_names=["x"])
    new = step.fit_transform(bags)
    for name in ("instance_weights", "groups", "ids", "feature_names"):
        assert_array_equal(getattr(new, name), getattr(bags, name))


def test_absent_instances_take_no_part():
    bags = Bags([[[0], [100], [4]], [[2]]], weights=[[1, 0, 3], [1]])
    assert BagScaler("minmax").fit(bags).scale_.tolist() == [4]
    pooled = BagPooler(["mean", "min", "max", "size"]).fit_transform(bags)
    assert pooled.tolist() == [[3, 0, 4, 2], [2, 2, 2, 1]]


@pytest.mark.parametrize(("method", "fill"), [("mean", 4), ("median", 2)])
def test_gaps_are_filled_from_the_training_bags(method, fill):
    imputer = BagImputer(method).fit([[[1, np.nan], [2, np.nan]], [[9, np.nan], [np.nan, np.nan]]])
    assert imputer.transform([[[np.nan, np.nan], [50, 60]]])[0].tolist() == [[fill, 0], [50, 60]]


@pytest.mark.parametrize("weighted", [False, True])
def test_a_constant_feature_is_constant_after_pooling(weighted, rng):
    sizes = range(1, 30)
    weights = [rng.random(n) for n in sizes] if weighted else None
    bags = Bags([np.full((n, 1), 0.1) for n in sizes], weights)
    assert_array_equal(BagPooler().fit_transform(bags), 0.1)

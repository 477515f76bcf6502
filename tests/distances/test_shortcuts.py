"""The faster ways give what the tiles give, and what the definitions say."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from mibook import Bags, pairwise_distances
from mibook.distances import (
    DISTANCES,
    abreast,
    blocks,
    estimate_seconds,
    matrix,
    nearest_table,
    tiles,
    trees,
)
from mibook.distances.lanes import WIDE
from tests import naive

POINTS = {
    "uniform": lambda rng, n, d: rng.random((n, d)),
    "grid": lambda rng, n, d: 1.0 + rng.integers(4, size=(n, d)),
    "equal": lambda rng, n, d: np.ones((n, d)),
    "sorted": lambda rng, n, d: np.sort(rng.exponential(size=(n, d)), axis=0),
    "far clumps": lambda rng, n, d: 1e8 + rng.integers(3, size=(n, 1)) + 1e-6 * rng.random((n, d)),
    "scales": lambda rng, n, d: rng.normal(size=(n, d)) * 1e6 ** np.linspace(-1, 1, d),
}
METRICS = ("euclidean", "sqeuclidean", "manhattan", "cosine")
FROM_TABLE = [name for name, each in DISTANCES.items() if each.from_table]


def draw(rng, kind, sizes, n_features):
    return Bags.from_packed(POINTS[kind](rng, sum(sizes), n_features), sizes)


@pytest.mark.parametrize("kind", POINTS)
@pytest.mark.parametrize("n_features", [1, 3, 10])
def test_trees_change_no_bit(kind, n_features, rng, monkeypatch):
    bags = draw(rng, kind, (1, 333, WIDE, WIDE + 1, 2, 4 * WIDE - 1, 200), n_features)

    def everything():
        pairs = (bags, None), (bags[:2], bags[2:])
        tables = [nearest_table(*pair, metric) for pair in pairs for metric in METRICS]
        return [*tables, pairwise_distances(bags[4:], bags, "hausdorff")]

    from_tiles = everything()
    monkeypatch.setattr(trees, "may_pay", lambda *_: True)
    monkeypatch.setattr(trees, "PATIENCE", np.inf)
    monkeypatch.setattr(tiles, "scan", None)
    from_trees = everything()
    for found, wanted in zip(from_trees, from_tiles, strict=True):
        assert_array_equal(found, wanted)
    wanted = [naive.instance_distances(bags.instances, bag).min(axis=1) for bag in bags]
    assert_allclose(from_trees[0].T, wanted, rtol=1e-13)


@pytest.mark.parametrize(("n_features", "skips"), [(3, True), (12, False)])
def test_trees_serve_large_bags_only_where_they_skip_enough(n_features, skips, rng, monkeypatch):
    a, b = draw(rng, "uniform", (1700, 1700), n_features)
    scan, scans = tiles.scan, []
    monkeypatch.setattr(tiles, "scan", lambda *args: scans.append(scan(*args)))
    found = pairwise_distances([a], [b])
    assert len(scans) == (0 if skips else 1)
    assert_allclose(found, np.mean([cdist(a, b).min(axis=axis) for axis in (0, 1)]), rtol=1e-13)


def test_estimates_know_of_trees():
    def seconds(n_features, distance):
        bags = Bags.on_demand([list] * 12, [20_000] * 12, n_features, float)
        return estimate_seconds(bags, distance)

    assert seconds(3, "smd") < seconds(3, "average") / 10
    assert seconds(30, "smd") == seconds(30, "average")


@pytest.mark.parametrize("kind", ["uniform", "grid", "far clumps"])
@pytest.mark.parametrize("name", FROM_TABLE)
def test_bags_abreast_change_no_bit(kind, name, rng, monkeypatch):
    bags = draw(rng, kind, [*rng.integers(1, 8, size=2 * WIDE + 3), 1, 13, 31], 3)
    if DISTANCES[name].weighted:
        bags = bags.with_weights(rng.random(bags.n_instances))
    monkeypatch.setattr(abreast, "SORTED_TOGETHER", WIDE + 5)

    def everything(way):
        monkeypatch.setattr(abreast, "pays", lambda *_: way)
        pairs = (bags, None), (bags[-4:], bags), (bags, bags[-1:])
        return [
            pairwise_distances(*pair, name, metric, k=k)
            for pair in pairs
            for metric, k in zip(METRICS, (3, 1, 10, 10**30), strict=True)
        ]

    found = everything(True)
    for ours, theirs in zip(found, everything(False), strict=True):
        assert_array_equal(ours, theirs)
    assert_allclose(found[4], naive.pairwise(bags[-4:], bags, name), rtol=1e-9)


def test_many_small_bags_stand_abreast_on_any_number_of_threads(rng, monkeypatch):
    bags = draw(rng, "uniform", rng.integers(1, 8, size=600), 4)
    with monkeypatch.context() as patch:
        patch.setattr(matrix, "reduce_pass", None)
        one, many = (pairwise_distances(bags, distance="hmd", n_jobs=n) for n in (1, 3))
    sums = np.add.reduceat(nearest_table(bags), bags.offsets[:-1])
    assert_allclose(one, sums / bags.sizes[:, None], rtol=1e-13)
    assert_array_equal(one, many)


@pytest.mark.parametrize("offset", [0, 10, 1e8])
@pytest.mark.parametrize("name", ["average", "convolution"])
def test_products_keep_the_digits_of_close_pairs(name, offset, rng, monkeypatch):
    monkeypatch.setattr(matrix, "products_pay", lambda _: True)
    base = offset + rng.normal(size=67)
    bags = [base + 10.0**-power * rng.normal(size=(1 + power, 67)) for power in range(7)]
    bags += [offset + rng.normal(size=(110, 67)), base[None], base[None]]
    found = pairwise_distances(bags, None, name, gamma=0.5)
    wanted = naive.pairwise(bags, None, name, gamma=0.5)
    assert_allclose(found, wanted, rtol=1e-11, atol=1e-12 * (name == "convolution"))
    assert found[-1, -2] == 0


@pytest.mark.parametrize("kind", POINTS)
def test_matching_finds_the_best_assignment(kind, rng):
    bags = draw(rng, kind, (1, 2, WIDE - 1, WIDE, WIDE + 1, 70, 70, 100, 3), 2)
    for metric in ("euclidean", "sqeuclidean", "manhattan"):
        found = pairwise_distances(bags, None, "matching", metric)
        assert_allclose(found, naive.pairwise(bags, None, "matching", metric), rtol=1e-12)


def test_products_serve_only_where_few_pairs_cancel(rng):
    points = rng.normal(size=(9, 20, 50))
    assert blocks.products_pay(Bags(points))
    assert not blocks.products_pay(Bags(points + 100))

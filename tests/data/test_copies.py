import numpy as np
import pytest
from sklearn.datasets import make_blobs

from mibook import Bags
from mibook.data import profiles
from mibook.data.copies import find_copies, mark_copies, unit_codes

COPIERS = {
    "reordered": lambda bag, rng: rng.permutation(bag),
    "rounded": lambda bag, rng: bag.round(1),
    "single precision": lambda bag, rng: bag.astype(np.float32),
    "jittered": lambda bag, rng: bag + 0.02 * rng.normal(size=bag.shape),
    "subsampled": lambda bag, rng: rng.permutation(bag)[: (len(bag) + 1) // 2],
}


def rows(table):
    return np.asarray(table, dtype=float)[:, None]


def of_words(words, rng):
    return [words[rng.integers(len(words), size=size)] for size in rng.integers(3, 8, 150)]


HONEST = {
    "one feature": lambda rng: rows(rng.normal(size=(300, 1)).round(2)),
    "rounded table": lambda rng: rows(rng.normal(size=(300, 3)).round(1)),
    "binary table": lambda rng: rows(rng.integers(2, size=(300, 12))),
    "noisy patterns": lambda rng: rows(
        (rng.random((300, 20)) < 0.05) ^ np.tri(3, 20, 5, bool)[np.arange(300) % 3]
    ),
    "one-hot": lambda rng: rows(np.eye(10)[rng.integers(10, size=(400, 3))].reshape(400, 30)),
    "flags and an age": lambda rng: rows(
        np.c_[rng.integers(2, size=(300, 7)), rng.normal(size=300)]
    ),
    "tight classes": lambda rng: rows(make_blobs(200, 10, centers=20, random_state=0)[0]),
    "count bags": lambda rng: [rng.poisson(0.3, (size, 5)) for size in rng.integers(1, 6, 200)],
    "cell types": lambda rng: np.eye(16)[rng.integers(16, size=(30, 400))],
    "shared fragments": lambda rng: of_words(rng.poisson(0.2, size=(200, 64)), rng),
    "padded": lambda rng: rng.normal(size=(60, 8, 5)) * (np.arange(8) < 3)[:, None],
    "alike patients": lambda rng: (
        rng.normal(size=(80, 5, 10)) + 3 * rng.normal(size=(20, 1, 10)).repeat(4, 0)
    ),
    "constant": lambda rng: np.zeros((20, 2, 2)),
}


@pytest.mark.parametrize("copier", COPIERS)
@pytest.mark.parametrize("shape", [(30, 6, 5), (20, 400, 8), (60, 1, 30), (20, 4, 100)])
def test_copies_are_found_and_nothing_else(shape, copier, rng):
    bags = list(rng.normal(size=shape))
    sources = [3, 3, *range(8)]
    found = find_copies(Bags(bags + [COPIERS[copier](bags[i], rng) for i in sources]))
    assert found.tolist() == [*range(len(bags)), *sources]


@pytest.mark.parametrize("kind", HONEST)
def test_honest_bags_are_not_merged(kind, rng):
    found = find_copies(Bags(HONEST[kind](rng)))
    assert found.tolist() == list(range(len(found)))


@pytest.mark.parametrize("shape", [(40, 10, 6), (100, 1, 40)])
def test_copies_of_binary_bags_are_found(shape, rng):
    bags = rng.integers(2, size=shape)
    found = find_copies(Bags([*bags, *bags[:, ::-1]]))
    assert found.tolist() == 2 * list(range(len(bags)))


def test_equal_bags_of_a_few_kinds_of_instance_are_copies(rng):
    # As atoms of molecules: many bags agree in most features, yet none is likely to come twice.
    skeletons = rng.integers(2, size=(3, 8, 4))
    bags = [np.c_[skeletons[n % 3], rng.integers(3, size=(8, 2))] for n in range(60)]
    found = find_copies(Bags(bags + bags[:20]))
    assert found.tolist() == [*range(60), *range(20)]


def test_blocks_missing_values_units_and_absent_instances_change_nothing(rng, monkeypatch):
    monkeypatch.setattr(profiles, "BLOCK_VALUES", 50)
    bags = rng.normal(size=(21, 5, 4)) * [1e-3, 1, 1e3, 1]
    bags[2, 0, 1] = np.nan
    bags[20, :4] = bags[2, :4]
    weights = np.tile([1, 1, 1, 1, 0], (21, 1))
    assert find_copies(Bags(bags, weights, allow_missing=True)).tolist() == [*range(20), 2]


def test_copies_join_their_groups_and_subsets_remember_them(rng):
    bags = rng.normal(size=(12, 5, 4))
    bags[11] = bags[0] + 1e-3
    marked = mark_copies(Bags(bags, groups=np.arange(12) // 2))
    assert unit_codes(marked).tolist() == [0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 0, 0]
    assert unit_codes(marked[[0, 5, 11]]).tolist() == [0, 1, 0]

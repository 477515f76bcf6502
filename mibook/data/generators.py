"""Seeded bags in which the telling instances are known."""

from collections.abc import Sequence
from numbers import Real

import numpy as np

from ..bags import Bags, BoolArray, IntArray
from ..options import check_count
from .dataset import Dataset

DIGITS_CREDIT = "Alpaydin and Kaynak, 1998"


def make_bags(
    *,
    n_bags: int = 100,
    bag_size: int | Sequence[int] = (10, 20),
    n_features: int = 10,
    n_informative: int | None = None,
    n_classes: int = 2,
    telling_share: float = 0.2,
    separation: float = 4.0,
    n_groups: int | None = None,
    group_spread: float = 0.5,
    random_state: int | None = 0,
) -> Dataset:
    """Standard normal bags, in which a share of the instances is moved to the class's centre.

    With two classes, class 0 has no telling instances. With more, every class has its own.
    An instance's label is its bag's class if it is telling; otherwise 0, or -1 with more classes.

    Parameters
    ----------
    bag_size : one size, or the smallest and the largest.
    n_informative : how many features, the first ones, the centres differ in. All by default.
    telling_share : rounded to a whole number of instances in each bag, at least one.
    separation : the distance from the background's centre to each class's centre.
    n_groups : the bags of a group share their class and a shift of deviation `group_spread`.

    Examples
    --------
    >>> data = make_bags(n_bags=4, bag_size=10, telling_share=0.3)
    >>> sorted(int(telling.sum()) for telling in data.telling)
    [0, 0, 3, 3]
    """
    options = dict(locals())
    rng = np.random.default_rng(random_state)
    check_count("n_classes", n_classes, minimum=2)
    check_count("n_bags", n_bags, minimum=n_classes)
    check_count("n_features", n_features)
    informative = check_count(
        "n_informative", n_features if n_informative is None else n_informative
    )
    units = check_count("n_groups", n_bags if n_groups is None else n_groups, minimum=n_classes)
    if informative > n_features or units > n_bags:
        raise ValueError("n_informative cannot exceed n_features, nor n_groups n_bags.")
    groups = rng.permutation(n_bags) % units
    labels = groups % n_classes
    sizes, telling = _draw_sizes(rng, n_bags, bag_size, telling_share)
    classes = np.repeat(labels, sizes)
    if n_classes == 2:
        telling &= classes == 1
    # Orthogonal centres are equally far apart; with too few features they can only be random.
    centres = rng.normal(size=(informative, n_classes))
    centres = np.linalg.qr(centres).Q if informative >= n_classes else centres
    centres *= separation / np.linalg.norm(centres, axis=0)
    instances = rng.normal(size=(len(classes), n_features))
    instances[telling, :informative] += centres.T[classes[telling]]
    if n_groups is not None:
        instances += group_spread * rng.normal(size=(units, n_features))[np.repeat(groups, sizes)]
    bags = Bags.from_packed(instances, sizes, groups=None if n_groups is None else groups)
    return Dataset(
        bags,
        labels,
        name="synthetic",
        instance_labels=bags.split(np.where(telling, classes, 0 if n_classes == 2 else -1)),
        telling=bags.split(telling),
        options=options | {"bag_size": np.asarray(bag_size).tolist()},
    )


def make_digit_bags(
    *,
    classes: Sequence[int] = (3, 5, 8),
    n_bags: int = 120,
    bag_size: int | Sequence[int] = (6, 14),
    telling_share: float = 0.2,
    random_state: int | None = 0,
) -> Dataset:
    """Bags of 8 × 8 images: a few of the class's digit among digits that belong to no class.

    An instance's label is its digit. No image is used twice, so none is in two folds.
    `bag_size` and `telling_share` are as in `make_bags`.
    """
    options = dict(locals())
    from sklearn.datasets import load_digits

    if not 2 <= len(set(classes) & set(range(10))) == len(classes):
        raise ValueError(f"classes must be two or more different digits, not {classes!r}.")
    rng = np.random.default_rng(random_state)
    images, digits = load_digits(return_X_y=True)
    labels = rng.permutation(
        np.resize(classes, check_count("n_bags", n_bags, minimum=len(classes)))
    )
    sizes, telling = _draw_sizes(rng, n_bags, bag_size, telling_share)
    wanted = np.where(telling, np.repeat(labels, sizes), -1)
    offered = np.where(np.isin(digits, classes), digits, -1)
    rows = np.empty(len(wanted), dtype=np.int64)
    for kind, count in zip(*np.unique(wanted, return_counts=True), strict=True):
        pool = np.flatnonzero(offered == kind)
        if count > len(pool):
            raise ValueError(
                f"These bags need {count} images of {'other digits' if kind < 0 else kind}, and "
                f"there are {len(pool)}. Lower n_bags or bag_size, or change telling_share."
            )
        rows[wanted == kind] = rng.choice(pool, count, replace=False)
    names = [f"pixel_{row}_{column}" for row, column in np.ndindex(8, 8)]
    bags = Bags.from_packed(images[rows], sizes, feature_names=names)
    return Dataset(
        bags,
        labels,
        name="digits",
        credit=DIGITS_CREDIT,
        instance_labels=bags.split(digits[rows]),
        telling=bags.split(telling),
        image_shape=(8, 8),
        options=options
        | {key: np.asarray(options[key]).tolist() for key in ("classes", "bag_size")},
    )


def _draw_sizes(
    rng: np.random.Generator, n_bags: int, bag_size: int | Sequence[int], share: float
) -> tuple[IntArray, BoolArray]:
    """The size of each bag, and which of the packed instances are telling."""
    if not isinstance(share, Real) or not 0 < share <= 1:
        raise ValueError(f"telling_share must be above 0 and at most 1, not {share!r}.")
    limits = [check_count("bag_size", size) for size in np.ravel(bag_size).tolist()]
    if len(limits) not in (1, 2) or limits[0] > limits[-1]:
        raise ValueError(f"bag_size must be a size or (smallest, largest), not {bag_size!r}.")
    sizes = rng.integers(limits[0], limits[-1], size=n_bags, endpoint=True)
    return sizes, np.concatenate([rng.permutation(n) < max(1, round(share * n)) for n in sizes])

"""Which passes over the instances are shared between the subsets of shared bags.

What depends on no weights but the collection's own is computed once for the whole and sliced, if it
is small enough to hold and not far larger than what is asked. Anything else is remembered as it was
asked for.
"""

from collections.abc import Callable, Hashable

import numpy as np

from ..bags import Bags, FloatArray, IntArray
from ..bags.sharing import digest

HELD_ENTRIES = 2**24
"""The largest table that is held whole unless it is asked for."""
CHEAP_TERMS = 200
"""Below this many terms per entry of the nearest table, a new pass is as fast as a slice."""
LEAST_SHARE = 0.4
"""Bags that hold less of the whole's instances than this get a pass of their own."""
QUICK_TERMS = 1e10
"""A pass of fewer terms takes a moment, and so is made over the whole whatever is asked."""


def _place(
    bags: Bags, others: Bags | None, *, solves: bool = False
) -> tuple[Bags, IntArray, IntArray] | None:
    """The whole to make a pass over, and the positions of `bags` and `others` in it."""
    place = bags.place(others or bags)
    if not place or place[0].has_missing or not place[0].in_memory:
        return None
    whole, ours, theirs = place
    is_slow = solves or whole.n_instances**2 * (whole.n_features + 16) > QUICK_TERMS
    if is_slow and whole.sizes[np.union1d(ours, theirs)].sum() < LEAST_SHARE * whole.n_instances:
        return None
    if whole.is_large and 2 * len(ours) * len(theirs) < len(whole):
        return None  # Less than any fold asks for: a look at a few bags must not cost hours.
    return whole, ours, theirs


def keeps_table(bags: Bags) -> bool:
    """Whether, once these bags are shared, one nearest table will serve all their subsets."""
    terms_per_entry = bags.n_instances / len(bags) * (bags.n_features + 16)
    return bags.n_instances * len(bags) <= HELD_ENTRIES and terms_per_entry >= CHEAP_TERMS


def slices_table(bags: Bags, others: Bags | None) -> bool:
    """Whether their nearest table is a slice of one that is kept."""
    place = _place(bags, others)
    return place is not None and keeps_table(place[0])


def keeps_pair(bags: Bags, others: Bags | None) -> bool:
    """Whether shared bags keep their nearest tables against `others`, as no whole is sliced."""
    if others is None or not bags.is_shared or bags.place(others):
        return False
    return bags.n_instances * len(others) + others.n_instances * len(bags) <= HELD_ENTRIES


def shared_tables(
    bags: Bags,
    others: Bags | None,
    key: Hashable,
    compute: Callable[[Bags, Bags | None], list[FloatArray]],
) -> list[FloatArray]:
    """`compute(bags, others)`, for tables of instances by bags. Callers must not change them."""
    place = _place(bags, others)
    if not place or not keeps_table(place[0]):
        return compute(bags, others)
    whole, ours, theirs = place[0].with_weights(None), *place[1:]
    tables = whole.recall(key, lambda: compute(whole, None))
    if all(np.array_equal(each, np.arange(len(whole))) for each in (ours, theirs)):
        return tables

    def take() -> list[FloatArray]:
        rows = whole.rows_of(ours)
        if len(ours) < len(theirs):
            return [table.take(rows, axis=0).take(theirs, axis=1) for table in tables]
        return [table.take(theirs, axis=1).take(rows, axis=0) for table in tables]

    return whole.recall((key, digest(ours, theirs)), take)  # Every score of a fold asks again.


def shared_matrix(
    bags: Bags,
    others: Bags | None,
    key: Hashable,
    compute: Callable[[Bags, Bags | None], FloatArray],
    *,
    plain: bool,
    solves: bool,
) -> FloatArray:
    """`compute(bags, others)`, for a matrix of bags by bags.

    `plain`: no weight matters. `solves`: it takes much longer than a pass.
    """
    if not bags.is_shared:
        return compute(bags, others)
    place = _place(bags, others, solves=solves)
    if place and len(place[0]) ** 2 <= HELD_ENTRIES:
        whole, ours, theirs = place
        if plain or (_inherits(bags, whole, ours) and _inherits(others or bags, whole, theirs)):
            whole = whole.with_weights(None) if plain else whole
            matrix = whole.recall(key, lambda: compute(whole, None))
            return matrix.take(ours, axis=0).take(theirs, axis=1)
    return bags.recall(key, lambda: compute(bags, others), against=others).copy()


def _inherits(bags: Bags, whole: Bags, positions: IntArray) -> bool:
    """Whether the bags' weights are those of the whole, as prototypes' are, and none is 0."""
    weights = whole.instance_weights
    if weights is None or bags.instance_weights is None or not weights.all():
        return False
    return np.array_equal(bags.instance_weights, weights[whole.rows_of(positions)])

"""Bags that are copies of one another, and so must never be on both sides of a fold.

One pass reduces each bag to hashes and a short sketch; the rest works on those. No label is used.
Honest bags can be alike too, so likeness counts only where chance cannot explain it:

- *Identical* bags have the same instances in any order. With few and coarse features that happens
  by chance, but only to bags of a few common instances, and then many more bags agree in just two
  thirds of the features.
- In a *near* copy, which may be rounded, jittered or subsampled, the instances lie far closer to
  those of one other bag than to the instances around them. With one or two features every instance
  has close neighbours, so a coarsely rounded or jittered copy cannot be told from an honest bag.
"""

from threading import Lock
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from cachetools import cached
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree
from scipy.special import gammaln

from ..bags import Bags, FloatArray, IntArray
from .profiles import blocks

SKETCH_ROWS, SKETCH_WIDTH = 256, 16
N_PROBES = 6
MOST_NEAR_COPIES = 24
NEAR = 0.25
"""A match is this near, as a share of the distance to the next instance in the probe's own bag."""
NEAR_ALONE = 0.05
"""Or this near, as a share of the distance to unrelated bags. Tight classes come to about 0.15."""
FALSE_MERGES = 1e-3
"""The share of honest pairs that may be expected among those that pass as near copies."""
EXACT = -50.0
"""The logarithm of the chance of an equal instance, where bags do not commonly share any."""


def mark_copies(bags: Bags) -> Bags:
    """The same bags with `copies` filled in, which every subset of them then inherits."""
    return bags if bags.copies is not None else bags.with_copies(find_copies(bags))


def unit_codes(bags: Bags) -> IntArray:
    """Number the independent units from 0: the groups, joined where they hold copies of a bag."""
    copies = pd.factorize(find_copies(bags) if bags.copies is None else bags.copies)[0]
    if bags.groups is None:
        return copies
    if copies[-1] == len(bags) - 1:  # There are none.
        return pd.factorize(bags.groups)[0]
    return _join(len(bags), _links(copies), _links(bags.groups))


@cached(WeakKeyDictionary(), key=lambda bags: bags, lock=Lock())
def find_copies(bags: Bags) -> IntArray:
    """A number for each bag, from 0, that only its copies share. Time is linear in the data.

    Examples
    --------
    >>> bags = list(np.random.default_rng(0).normal(size=(20, 8, 5)))
    >>> bags[3] = bags[1][::-2].round(2)
    >>> find_copies(Bags(bags))[:5]
    array([0, 1, 2, 1, 3])
    """
    sketch = _sketch(bags)
    twins = pd.factorize(sketch.hashes[:, 0])[0]
    first = np.unique(twins, return_index=True)[1]
    are_copies = _beyond_chance(sketch, twins, first)
    identical = np.column_stack([np.arange(len(bags)), first[twins]])[are_copies[twins]]
    is_first = np.isin(sketch.owners, first)
    near = _near_copies(sketch.points[is_first], twins[sketch.owners[is_first]], sketch.n_fine)
    return _join(len(bags), identical, first[near])


def _links(values: NDArray[np.generic]) -> IntArray:
    """Pairs of each position and the first one with the same value."""
    codes = pd.factorize(values)[0]
    return np.column_stack([np.arange(len(codes)), np.unique(codes, return_index=True)[1][codes]])


def _join(count: int, *links: IntArray) -> IntArray:
    pairs = np.concatenate(links)
    graph = coo_array((np.ones(len(pairs)), (pairs[:, 0], pairs[:, 1])), shape=(count, count))
    return pd.factorize(connected_components(graph, directed=False)[1])[0]


class _Sketch(NamedTuple):
    hashes: NDArray[np.uint64]
    """For each bag: of all its features, then without each third of them."""
    sizes: IntArray
    points: FloatArray
    """Standardised instances in a few dimensions: those of each bag that lie furthest in one
    direction, furthest first. A copy has the same ones in front, whatever their order was."""
    point_hashes: NDArray[np.uint64]
    owners: IntArray
    n_fine: float
    """About how many features vary finely, and not in a few steps."""


def _sketch(bags: Bags) -> _Sketch:
    rng, sample = np.random.default_rng(0), _sample(bags)
    centre = sample.mean(axis=0)
    spread = np.hypot.reduce(sample - centre, axis=0) / np.sqrt(len(sample))
    # Jitter in a feature that is almost constant must not count as a difference.
    scale = np.maximum(spread, 0.1 * np.quantile(spread, 0.75))
    scale[scale == 0] = 1
    axes = np.linalg.qr(rng.normal(size=(bags.n_features, min(bags.n_features, SKETCH_WIDTH))))[0]
    axes /= scale[:, None]

    varies = np.ptp(sample, axis=0) > 0
    thirds = 3 * (np.cumsum(varies) - varies) // (varies.sum() + 1e-9)
    factors = rng.integers(2**63, size=bags.n_features, dtype=np.uint64) * 2 + 1
    factors = factors[:, None] * (thirds[:, None] != np.arange(-1, 3))
    hashed = slice(None, None, 1 + bags.sizes.min() * bags.n_features // 100_000)

    hashes, points, point_hashes, sizes = [], [], [], []
    for block in blocks(bags):
        rows = _mix(_bits(block.table[:, hashed])) @ factors[hashed]
        hashes.append(np.add.reduceat(_mix(rows), block.starts))
        table = (
            np.where(np.isnan(block.table), centre, block.table)
            if bags.has_missing
            else block.table
        )
        front = block.first_by(table @ axes[:, 0].astype(table.dtype), SKETCH_ROWS)
        points.append(((table[front] - centre) @ axes).clip(-1e9, 1e9))
        point_hashes.append(rows[front, 0])
        sizes.append(block.sizes)
    kept = np.concatenate(sizes)
    owners = np.repeat(np.arange(len(bags)), np.minimum(kept, SKETCH_ROWS))
    return _Sketch(
        hashes=np.concatenate(hashes),
        sizes=kept,
        points=np.concatenate(points),
        point_hashes=np.concatenate(point_hashes),
        owners=owners,
        n_fine=_n_fine(sample),
    )


def _sample(bags: Bags) -> FloatArray:
    """A few hundred instances, from bags all through the collection."""
    n_bags = min(len(bags), max(16, 512 // int(bags.sizes.min())))
    chosen = bags[np.linspace(0, len(bags) - 1, n_bags).astype(np.int64)]
    rows = []
    for block in blocks(chosen):
        step = max(1, chosen.n_instances // 512)
        rows.append(np.nan_to_num(block.table[::step]))
    return np.concatenate(rows, dtype=np.float64)


def _n_fine(sample: FloatArray) -> float:
    """The number of values in an instance that fewer than a tenth of the instances share."""
    ordered, run = np.sort(sample, axis=0), max(2, len(sample) // 10)
    starts = np.flatnonzero(np.diff(ordered.T, prepend=-np.inf) != 0)
    lengths = np.diff(starts, append=sample.size)
    return float(lengths[lengths <= run].sum() / len(sample))


def _bits(table: NDArray[np.floating]) -> NDArray[np.uint64]:
    # Adding zero turns -0.0 into 0.0, and NaN has many spellings.
    return np.where(np.isnan(table), np.inf, table + np.float64(0)).view(np.uint64)


def _mix(bits: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """Scramble the bits, so that different values do not have equal sums."""
    bits = (bits ^ (bits >> np.uint64(31))) * np.uint64(0xBF58476D1CE4E5B9)
    return bits ^ (bits >> np.uint64(29))


def _beyond_chance(sketch: _Sketch, twins: IntArray, first: IntArray) -> NDArray[np.bool_]:
    """For each distinct bag, whether bags identical to it are copies."""
    counts = np.bincount(twins)
    partial = [pd.factorize(column)[0] for column in sketch.hashes[first, 1:].T]
    agreeing = np.mean([np.bincount(codes)[codes] - 1 for codes in partial], axis=0) / len(first)
    # Agreeing in all features is about as likely as agreeing in two thirds, to the power 3/2.
    by_chance = len(twins) * np.maximum(agreeing, agreeing.mean()) ** 1.5
    unlikely = by_chance < 0.05 * np.mean(counts > 1)
    unlikely |= sketch.n_fine * sketch.sizes[first] >= 10
    if (counts[~unlikely] > 1).any():
        unlikely |= _chance_of_twin(sketch)[first] < FALSE_MERGES
    # What makes up much of the data is a pattern in it, and no fold could hold all of it.
    return unlikely & (counts <= max(3, len(twins) // 4))


def _chance_of_twin(sketch: _Sketch) -> FloatArray:
    """For each bag, how many others would equal it if all drew their instances from one pool."""
    kinds = pd.factorize(sketch.point_hashes)[0]
    held = coo_array((np.ones(len(kinds)), (sketch.owners, kinds))).tocsr()
    sizes = np.bincount(sketch.owners)
    log_chance = gammaln(sizes + 1) + held @ np.log(np.bincount(kinds) / len(kinds))
    held.data = gammaln(held.data + 1)  # Equal instances can be drawn in fewer orders.
    return np.bincount(sizes)[sizes] * np.exp(log_chance - held.sum(axis=1))


def _near_copies(points: FloatArray, owners: IntArray, n_fine: float) -> IntArray:
    """Pairs of bags in which the first instances of one have their matches in the other."""
    sizes, n_bags = np.bincount(owners), owners[-1] + 1
    if n_bags < 6:
        return np.empty((0, 2), dtype=np.int64)
    places = np.arange(len(owners)) - (np.cumsum(sizes) - sizes)[owners]
    rank = int(np.clip(n_bags // 6, 3, MOST_NEAR_COPIES))
    matches = _match(points, owners, np.flatnonzero(places < N_PROBES), rank, n_fine)
    if (pairs := _unlikely_pairs(matches, n_bags)).empty:
        return np.empty((0, 2), dtype=np.int64)

    ours = np.minimum(sizes[pairs["bag"]], N_PROBES)
    # One equal instance proves little, unless it is equal in several fine features.
    is_enough = (pairs["n"] > 1) | (ours == 1) & ((n_fine > 2) | (sizes[pairs["other"]] == 1))
    links = _in_small_sets(pairs[(2 * pairs["n"] >= ours) & is_enough], n_bags, rank)
    sets, equal = _join(n_bags, links), matches[matches["exact"]]
    if equal["bag"][sets[equal["bag"]] != sets[equal["other"]]].nunique() <= max(2, n_bags / 10):
        return links
    # Unrelated bags share instances here, as molecules share fragments, so overlap is no evidence.
    pairs = _unlikely_pairs(matches[~matches["exact"]], n_bags)
    ours, theirs = sizes[pairs["bag"]], sizes[pairs["other"]]
    is_whole = (ours == theirs) & (pairs["n"] == np.minimum(ours, N_PROBES))
    return _in_small_sets(pairs[is_whole], n_bags, rank)


def _in_small_sets(pairs: pd.DataFrame, n_bags: int, most: int) -> IntArray:
    """The pairs, except those that join so many bags that these are a cluster and not copies."""
    links = pairs[["bag", "other"]].to_numpy()
    sets = _join(n_bags, links)
    return links[np.bincount(sets)[sets[links[:, 0]]] <= most]


def _unlikely_pairs(matches: pd.DataFrame, n_bags: int) -> pd.DataFrame:
    """The pairs of bags whose `n` matches are beyond chance, by Benjamini and Hochberg's rule."""
    keys = matches["bag"].to_numpy() * n_bags + matches["other"].to_numpy()
    keys, places, counts = np.unique(keys, return_inverse=True, return_counts=True)
    # That two bags meet at all counts once: their instances are not placed independently.
    meeting = np.full(len(keys), np.inf)
    np.minimum.at(meeting, places, matches["meeting"].to_numpy())
    expected = np.exp(meeting + np.bincount(places, matches["matching"])) * n_bags**2
    ordered = np.sort(expected)
    passing = ordered[ordered < FALSE_MERGES * np.arange(1, len(ordered) + 1)]
    pairs = pd.DataFrame({"bag": keys // n_bags, "other": keys % n_bags, "n": counts})
    return pairs[expected <= passing.max(initial=-1)]


def _match(
    points: FloatArray, owners: IntArray, probes: IntArray, rank: int, n_fine: float
) -> pd.DataFrame:
    """A row for each probe and other bag that holds a match for it, with logarithms of
    the chances that the bag comes as near as the probe's own (`meeting`), and then nearer still.
    """
    n_bags = owners[-1] + 1
    tree = KDTree(points, balanced_tree=False)
    k = min(2 * rank + N_PROBES, len(points))

    def search(rows: IntArray) -> tuple[FloatArray, IntArray, FloatArray]:
        # An approximate search is fast in any dimension, and still finds what is much the nearest.
        distances, found = tree.query(points[rows], k, eps=1)
        is_foreign = owners[found] != owners[rows, None]
        around = np.where(is_foreign.cumsum(axis=1) <= rank, distances, 0).max(axis=1)
        return distances, found, around

    # Most probes have nothing near, which a search of short reach finds out at little cost.
    usual = np.quantile(search(probes[:: 1 + len(probes) // 64])[2], 0.9)
    reach = usual * (NEAR_ALONE if len(points) == n_bags else NEAR)
    second = tree.query(points[probes], [2], eps=1, distance_upper_bound=reach + 1e-12)[0][:, 0]
    probes = probes[np.isfinite(second)]

    distances, found, around = search(probes)
    is_own = owners[found] == owners[probes, None]
    spacing = np.where(is_own & (distances > 0), distances, np.inf).min(axis=1)
    spacing = np.where(np.bincount(owners)[owners[probes]] > 1, np.minimum(spacing, around), 0)
    is_match = ~is_own & (distances < np.maximum(NEAR * spacing, NEAR_ALONE * around)[:, None])
    is_exact = distances <= 1e-9 * usual
    row, column = np.nonzero(is_match | is_exact & ~is_own)
    exact, around = is_exact[row, column], np.maximum(around[row], 1e-300)

    # Neighbours multiply with the distance to the power of the local dimension.
    with np.errstate(divide="ignore", invalid="ignore"):
        growth = np.log(k / (k // 2)) / np.log(distances[row, -1] / distances[row, k // 2 - 1])
    dimension = np.fmin(growth, min(n_fine, points.shape[1]))
    distance = np.maximum(distances[row, column], 1e-300)
    spacing = np.clip(spacing[row], distance, around)
    table = {
        "probe": probes[row],
        "bag": owners[probes[row]],
        "other": owners[found[row, column]],
        "exact": exact,
        "meeting": np.log(rank / n_bags) + dimension * np.log(spacing / around),
        "matching": np.where(
            exact, EXACT * (around > 1e-9 * usual), dimension * np.log(distance / spacing)
        ),
    }
    return pd.DataFrame(table).drop_duplicates(["probe", "other"])

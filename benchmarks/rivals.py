"""Other ways to compute bag distances, each as fast as we could make it."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import pairwise
from typing import Any

import faiss
import numpy as np
import ot
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist
from sklearn.metrics import pairwise_distances_argmin_min
from threadpoolctl import threadpool_limits

from mibook import Bags
from mibook.bags import FloatArray, IntArray
from mibook.distances.blocks import cut
from mibook.runtime.parallel import count_threads


def on_threads(work: Callable[[Any], Any], tasks: Iterable[Any]) -> list[Any]:
    """One thread per core, each with a serial BLAS: faster than leaving threads to the BLAS."""
    with threadpool_limits(1), ThreadPoolExecutor(count_threads(None)) as pool:
        return list(pool.map(work, tasks))


def smd_by_bag(bags: Bags, nearest: Callable[[FloatArray], FloatArray]) -> FloatArray:
    """`nearest(bag)` gives every instance's distance to that bag."""
    sums = np.add.reduceat([nearest(bag) for bag in bags], bags.offsets[:-1], axis=1, dtype=float)
    return (sums / bags.sizes + (sums / bags.sizes).T) / 2


def smd_sklearn(bags: Bags) -> FloatArray:
    return smd_by_bag(bags, lambda bag: pairwise_distances_argmin_min(bags.instances, bag)[1])


def smd_faiss(bags: Bags) -> FloatArray:
    points = bags.instances.astype(np.float32)
    return smd_by_bag(
        bags, lambda bag: faiss.knn(points, bag.astype(np.float32), 1)[0][:, 0] ** 0.5
    )


def smd_cdist(bags: Bags, metric: str = "euclidean") -> FloatArray:
    """Each bag against those after it, in one `cdist` call on one of the threads."""
    out = np.zeros((len(bags), len(bags)))

    def work(i: int) -> None:
        starts = bags.offsets[i + 1 : -1] - bags.offsets[i + 1]
        block = cdist(bags[i], bags.instances[bags.offsets[i + 1] :], metric)
        there = np.minimum.reduceat(block, starts, axis=1).mean(axis=0)
        out[i, i + 1 :] = there + np.add.reduceat(block.min(axis=0), starts) / bags.sizes[i + 1 :]

    on_threads(work, range(len(bags) - 1))
    return (out + out.T) / 2


def smd_trees(bags: Bags, *, balanced: bool, leaf_size: int) -> FloatArray:
    """A `cKDTree` per bag. Queries come in the order of their own tree, which suits the cache."""
    trees = on_threads(partial(cKDTree, leafsize=leaf_size, balanced_tree=balanced), bags)
    points = np.concatenate([tree.data[tree.indices] for tree in trees])

    def to_bag(i: int) -> FloatArray:
        start, end = bags.offsets[i : i + 2]
        found = trees[i].query(np.delete(points, slice(start, end), axis=0))[0]
        return np.add.reduceat(np.insert(found, start, np.zeros(end - start)), bags.offsets[:-1])

    means = np.array(on_threads(to_bag, range(len(bags)))) / bags.sizes
    return (means + means.T) / 2


def tree_variants(bags: Bags) -> dict[str, Callable[[], FloatArray]]:
    return {
        f"cKDTree {size}": partial(smd_trees, bags, balanced=balanced, leaf_size=size)
        for balanced, size in ((True, 16), (False, 32))
    }


def emd_pot(bags: Bags) -> FloatArray:
    out, arrays = np.zeros((len(bags), len(bags))), list(bags)
    for i, j in zip(*np.triu_indices(len(bags), 1), strict=True):
        out[i, j] = out[j, i] = ot.emd2([], [], cdist(arrays[i], arrays[j]), numItermax=10**9)
    return out


class Block:
    """Some bags, extended so that one matrix product gives squared distances.

    Bags of one size are interleaved, which turns reductions over bags into ones over an axis.
    """

    def __init__(self, bags: Bags, ids: IntArray, cosine: bool, interleave: bool) -> None:
        self.ids, self.sizes = ids, bags.sizes[ids]
        self.edges = np.r_[0, self.sizes.cumsum()]
        self.size = self.sizes[0] if interleave else 0
        rows = bags.rows_of(ids)
        rows = rows.reshape(-1, self.size).T.ravel() if interleave else rows
        points = bags.instances[rows]
        self.weights = None if bags.instance_weights is None else bags.instance_weights[rows]
        norms = np.einsum("ij,ij->i", points, points)[:, None]
        ones = np.ones_like(norms)
        if cosine:
            points, norms = points / np.sqrt(2 * norms), ones / 2
        self.left, self.right = (
            np.hstack([points, norms, ones]),
            np.hstack([-2 * points, ones, norms]),
        )

    def parts(self, table: FloatArray) -> Iterator[FloatArray]:
        """The rows of `table` as arrays of shape (instances, bags, columns)."""
        if self.size:
            return iter([table.reshape(self.size, len(self.ids), -1)])
        return (table[start:stop, None] for start, stop in pairwise(self.edges))

    def down(self, reduce: Callable[..., FloatArray], table: FloatArray) -> FloatArray:
        return np.concatenate([reduce(part, axis=0) for part in self.parts(table)])

    def least_across(self, table: FloatArray) -> FloatArray:
        if self.size:
            return table.reshape(len(table), self.size, -1).min(axis=1)
        return np.minimum.reduceat(table, self.edges[:-1], axis=1)


def blocks_of(bags: Bags, cosine: bool, size: int, interleave: bool) -> list[Block]:
    groups = [np.arange(len(bags))]
    if interleave:
        groups = [np.flatnonzero(bags.sizes == each) for each in np.unique(bags.sizes)]
    runs = [
        ids[run] for ids in groups for run in cut(np.r_[0, bags.sizes[ids].cumsum()], size, size)
    ]
    return on_threads(lambda ids: Block(bags, ids, cosine, interleave), runs)


def _smallest_three(values: FloatArray, axis: int) -> FloatArray:
    return (np.partition(values, 2, axis)[:3] if len(values) > 3 else values).mean(axis)


def _pulled(squares: FloatArray, ours: Block, theirs: Block) -> FloatArray:
    """Weighted pairing from our bags (the columns of `squares`) to theirs (its rows)."""
    keys = squares * theirs.weights[:, None] ** 2
    found = []
    for part, weights in zip(
        theirs.parts(keys), theirs.parts(theirs.weights[:, None]), strict=True
    ):
        partners = part.argmin(axis=0)[None]
        found.append([np.take_along_axis(x, partners, axis=0)[0] for x in (part, weights)])
    least, weights = np.concatenate(found, axis=1)
    total, mass = (ours.down(np.sum, (x * ours.weights).T) for x in (np.sqrt(abs(least)), weights))
    return total / mass


def blas(
    bags: Bags,
    others: Bags | None = None,
    distance: str = "smd",
    metric: str = "euclidean",
    *,
    gamma: float = 1.0,
    pairing: str = "query",
    size: int = 512,
    interleave: bool = False,
) -> FloatArray:
    """Blocked float64 matrix products on every core, each pair of blocks once."""
    ours = blocks_of(bags, metric == "cosine", size, interleave)
    theirs = ours if others is None else blocks_of(others, metric == "cosine", size, interleave)
    out = np.empty((len(bags), len(others or bags)))
    finish = np.abs if metric == "cosine" else lambda x: np.sqrt(np.abs(x, out=x), out=x)
    reduce = {"hausdorff": np.max, "k_smd": _smallest_three}.get(distance, np.mean)

    def work(pair: tuple[Block, Block]) -> None:
        a, b = pair
        squares = a.left @ b.right.T
        if distance in ("average", "convolution"):
            if distance == "convolution":
                np.exp(np.multiply(squares, -gamma, out=squares), out=squares)
            sums = a.down(np.sum, finish(squares) if distance == "average" else squares)
            result = b.down(np.mean, sums.T).T / a.sizes[:, None]
        elif pairing == "weighted":
            result = (_pulled(squares.T, a, b) + _pulled(squares, b, a).T) / 2
        else:
            there = a.down(reduce, finish(b.least_across(squares)))
            back = b.down(reduce, finish(a.down(np.min, squares)).T).T
            result = np.maximum(there, back) if distance == "hausdorff" else (there + back) / 2
        out[np.ix_(a.ids, b.ids)] = result
        if others is None:
            out[np.ix_(b.ids, a.ids)] = result.T

    on_threads(work, [(a, b) for i, a in enumerate(ours) for b in theirs[i * (others is None) :]])
    return 1 - out**2 / np.outer(*[out.diagonal()] * 2) if distance == "convolution" else out


def blas_variants(*args: Any, **options: Any) -> dict[str, Callable[[], FloatArray]]:
    """The script at four block sizes, and with bags interleaved where they have few sizes."""
    interleave = len(np.unique(args[0].sizes)) <= 16 and len(args[0]) > 200
    return {
        f"BLAS {size}": partial(blas, *args, **options, size=size, interleave=interleave)
        for size in (512, 768, 1024, 1536)
    }

"""The pass gives one answer whatever its blocks, threads, screening, sharing or target."""

import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pytest
from numba.core.codegen import get_host_cpu_features
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from mibook import Bags, pairwise_distances
from mibook.distances import (
    DISTANCES,
    PAIRINGS,
    blocks,
    map_nearest,
    nearest,
    nearest_partners,
    nearest_table,
    screening,
    sharing,
    tiles,
)
from mibook.distances.lanes import REGISTER_BYTES, WIDE
from mibook.runtime.jit import CHECKED
from mibook.runtime.parallel import run_tasks
from tests import naive

SHAPES = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "binary": lambda rng, shape: (rng.random(shape) < 0.3) + np.eye(1, shape[1]),
    "repeated": lambda rng, shape: rng.normal(size=(9, shape[1]))[rng.integers(9, size=shape[0])],
    "outlier": lambda rng, shape: rng.normal(size=shape) * 3e3 ** np.eye(shape[0], 1),
    "clumps": lambda rng, shape: (
        1e8 + rng.integers(2, size=(shape[0], 1)) + 1e-3 * rng.random(shape)
    ),
    "opposite": lambda rng, shape: (
        rng.choice([-1.0, 1.0], (shape[0], 1)) * (1 + 1e-4 * rng.random(shape))
    ),
}
TARGETS = {
    16: ("generic", ""),
    32: ("haswell", "+avx2,+fma"),
    64: ("haswell", "+avx512bw,-avx512f,+avx2,+fma"),  # The layout of AVX-512, in AVX2 code.
}


def draw(rng, kind="normal", n_features=70, sizes=(1, 450, 3, 64, 190, 7, 65)):
    bags = Bags.from_packed(SHAPES[kind](rng, (sum(sizes), n_features)), sizes)
    return bags.with_weights(np.exp(rng.normal(size=bags.n_instances)))


@pytest.mark.parametrize("kind", SHAPES)
@pytest.mark.parametrize("n_features", [1, 33, 64, 133])
def test_screening_changes_no_bit(kind, n_features, rng, monkeypatch):
    bags = draw(rng, kind, n_features)

    def everything(screen):
        monkeypatch.setattr(screening, "pays", lambda *_: screen)
        results = [nearest_table(bags), nearest_partners(bags), nearest_table(bags[:2], bags[2:])]
        results.append(pairwise_distances(bags.with_weights(None), distance="complete"))
        for metric in ("euclidean", "sqeuclidean", "cosine"):
            results += [pairwise_distances(bags, None, "smd", metric, pairing=p) for p in PAIRINGS]
            results.append(pairwise_distances(bags[3:], bags, "smd", metric, pairing="weighted"))
        return results

    screened, direct = everything(True), everything(False)
    for ours, theirs in zip(screened, direct, strict=True):
        assert_array_equal(ours, theirs)
    parts = [cdist(bags.instances, bag) for bag in bags]
    assert_allclose(screened[0].T, [part.min(axis=1) for part in parts], rtol=1e-13)
    assert_array_equal(screened[1].T, [naive.first_least(part) for part in parts])


def test_a_bag_may_end_anywhere_in_a_tile(rng):
    points = rng.normal(size=(300, 2))
    between = cdist(points, points)
    for end in range(blocks.SIDE, 2 * blocks.SIDE + 1):
        wanted = np.minimum.reduceat(between, [0, 50, end], axis=1)
        assert_allclose(nearest_table(np.split(points, [50, end])), wanted, rtol=1e-13)


def test_large_bags_of_many_features_are_screened(rng):
    sweep = blocks.Pass(draw(rng, n_features=200), None, "euclidean", "nearest")
    assert sweep.blocks[0][0].codes


@pytest.mark.parametrize("name", DISTANCES)
def test_blocks_and_threads_change_nothing(name, rng, monkeypatch):
    bags = draw(rng, n_features=5, sizes=rng.integers(1, 9, size=50))
    bags = bags if DISTANCES[name].weighted else bags.with_weights(None)
    whole = pairwise_distances(bags, distance=name, gamma=0.3)
    monkeypatch.setattr(blocks, "BLOCK_BAGS", 7)
    monkeypatch.setattr(blocks, "INSTANT", 0)
    one, many = (pairwise_distances(bags, distance=name, gamma=0.3, n_jobs=n) for n in (1, 3))
    assert_array_equal(one, many)
    assert_array_equal(one, whole)
    part = pairwise_distances(bags[30:], bags[:41], name, gamma=0.3)
    assert_allclose(part, whole[30:, :41], rtol=1e-13)


@pytest.mark.parametrize("name", DISTANCES)
@pytest.mark.parametrize("size", [3, 20], ids=["new-pass", "kept-table"])
def test_sharing_changes_nothing(name, size, rng):
    bags = draw(rng, n_features=4, sizes=rng.integers(1, 2 * size, size=12))
    selected = np.where(rng.random(bags.n_instances) < 0.5, 1.0, 0)
    selected[bags.offsets[:-1]] = 1
    shared = bags.with_weights(None).shared()
    for weights in (None, selected, bags.instance_weights)[: 2 + DISTANCES[name].weighted]:
        for pairing in PAIRINGS if "pairing" in DISTANCES[name].options else PAIRINGS[:1]:
            for rows, columns in ([5, 1, 1], [7, 0, 5, 9]), ([3, 2, 8], None):
                found, wanted = (
                    pairwise_distances(each[rows], columns and each[columns], name, pairing=pairing)
                    for each in (shared.with_weights(weights), bags.with_weights(weights))
                )
                assert_allclose(found, wanted, rtol=1e-13)
                found.fill(-1)  # What the caller does to a result must not reach the next one.


def test_shared_bags_need_one_pass_for_all_subsets_and_weights(rng, monkeypatch):
    shared, passes = draw(rng).shared(), []
    monkeypatch.setattr(nearest, "Pass", lambda *args: passes.append(args) or blocks.Pass(*args))
    pairwise_distances(shared[:2], shared[2:])
    pairwise_distances(shared[1:].with_weights(None), distance="hausdorff")
    nearest_table(shared[3:], shared[:3])
    assert len(passes) == 1


@pytest.mark.parametrize("name", ["smd", "average", "matching"])
def test_a_few_shared_bags_get_no_pass_over_all(name, rng, monkeypatch):
    shared = draw(rng, n_features=4, sizes=[20] * 12).with_weights(None).shared()
    passed, start = [], blocks.Pass.__init__
    monkeypatch.setattr(sharing, "QUICK_TERMS", 0)
    monkeypatch.setattr(blocks.Pass, "__init__", lambda *a: passed.append(len(a[1])) or start(*a))
    for rows, columns in ([0], [1, 2]), ([0], range(1, 12)), ([3, 4], range(6, 12)):
        pairwise_distances(shared[rows], shared[columns], name)
    assert passed == [1, 12]


@pytest.mark.parametrize("name", [name for name, each in DISTANCES.items() if each.weighted])
def test_subsets_that_keep_the_weights_of_the_whole_share_its_pass(name, rng, monkeypatch):
    bags = draw(rng, n_features=4, sizes=rng.integers(2, 6, size=12))
    distances = partial(pairwise_distances, distance=name, gamma=0.3, pairing="weighted")
    shared, other_weights = bags.shared(), rng.random(bags.n_instances)
    assert_allclose(distances(shared[:9]), distances(bags[:9]), rtol=1e-13)
    assert_allclose(*(distances(b.with_weights(other_weights)[:9]) for b in (shared, bags)))
    wanted = distances(bags[9:], bags[2:9])
    monkeypatch.setattr(blocks.Pass, "__init__", None)
    assert_allclose(distances(shared[9:], shared[2:9]), wanted, rtol=1e-13)


@pytest.mark.parametrize("held", [0, 2**24], ids=["in-parts", "whole"])
def test_the_nearest_table_skips_absent_partners_but_no_row(held, rng, monkeypatch):
    monkeypatch.setattr(nearest, "HELD_ENTRIES", held)
    bags = draw(rng)
    weights = rng.integers(2, size=bags.n_instances)
    weights[bags.offsets[1:] - 1] = 1
    bags, table = bags.with_weights(weights), np.full((bags.n_instances, len(bags)), np.nan)
    map_nearest(table.__setitem__, bags)
    distances = np.where(weights, cdist(bags.instances, bags.instances), np.inf)
    assert_allclose(table, np.minimum.reduceat(distances, bags.offsets[:-1], axis=1))
    partners = nearest_partners(bags) + bags.offsets[:-1]
    assert_allclose(np.take_along_axis(distances, partners, axis=1), table)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_threads_and_forked_processes_may_call_at_once(rng):
    bags = draw(rng)
    wanted = pairwise_distances(bags)
    with ThreadPoolExecutor(4) as threads:
        results = list(threads.map(pairwise_distances, [bags] * 8))
    with get_context("fork").Pool(2) as processes:
        results += processes.map(pairwise_distances, [bags] * 2)
    assert_array_equal(results, [wanted] * 10)


def test_an_interrupt_abandons_a_pass_in_mid_block(rng, monkeypatch):
    bags, scan = draw(rng, n_features=5), tiles.scan
    started, ended, seen = threading.Event(), threading.Event(), []

    def held_scan(*args):
        started.set()
        while not args[-1][0]:
            ended.wait(0.01)
        scan(*args)
        seen.append(np.isinf(args[2].values).all())

    def work(task):
        if task == "interrupt":
            started.wait(60)
            raise KeyboardInterrupt
        try:
            seen.append(pairwise_distances(bags))
        finally:
            ended.set()

    monkeypatch.setattr(tiles, "scan", held_scan)
    with pytest.raises(KeyboardInterrupt):
        run_tasks(work, ["interrupt", "distances"], n_jobs=2, title="")
    assert ended.wait(60)
    assert seen == [True]


@pytest.mark.parametrize("name", ["smd", "k_hmd", "hausdorff"])
def test_shared_queries_need_one_pass_against_plain_bags(name, rng, monkeypatch):
    bags = draw(rng).with_weights(None)
    queries, plain = bags[:3].shared(), bags[3:]
    wanted = pairwise_distances(bags[:3], plain, name)
    pairwise_distances(queries, plain, "single")
    monkeypatch.setattr(blocks.Pass, "__init__", None)
    assert_array_equal(pairwise_distances(queries, plain, name), wanted)


def run_again(chosen, **variables):
    """Run these tests, and some of each way's, on kernels that are compiled under `variables`."""
    chosen += " or anywhere_in_a_tile or (its_definition and (average or convolution or k_smd))"
    chosen += " or (trees_change and 3-grid) or (abreast_change and smd-grid) or close_pairs"
    chosen += " or (best_assignment and grid)"
    tests = Path(__file__).parents[1]
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-k", chosen]
    command += [tests / "distances", tests / "test_storage.py"]
    result = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="The targets are x86 processors.")
@pytest.mark.parametrize("register_bytes", [size for size in TARGETS if size != REGISTER_BYTES])
def test_other_targets_give_the_same_answers(register_bytes):
    cpu, features = TARGETS[register_bytes]
    if features and "+avx2" not in get_host_cpu_features():
        pytest.skip("This processor cannot run AVX2 code.")
    run_again("(screening_changes and 133)", NUMBA_CPU_NAME=cpu, NUMBA_CPU_FEATURES=features)


def test_no_kernel_leaves_its_arrays():
    """The kernels check no bounds, so the tests of their edges run once more with checks."""
    chosen = "(screening_changes and (normal or binary)) or (its_definition and (emd or -smd-))"
    chosen += " or jaccard or widened or match_numpy or refuses_to_overrun"
    run_again(chosen, NUMBA_BOUNDSCHECK="1", NUMBA_OPT="0")


if CHECKED:

    def test_a_checked_vector_refuses_to_overrun():
        with pytest.raises(IndexError):
            tiles.finish(np.zeros(WIDE - 1), tiles.PLAIN, 1.0)

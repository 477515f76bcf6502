"""Distance matrices beside the best alternatives. Arguments such as `smd trees` choose rows."""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import rivals
from timing import race

import mibook
from mibook import Bags, pairwise_distances
from mibook.distances import default_gamma


def clustered(n_bags: int, smallest: int, largest: int, n_features: int, apart: float = 1) -> Bags:
    rng = np.random.default_rng(n_features)
    sizes = rng.integers(smallest, largest + 1, n_bags)
    centres = rng.normal(size=(20, n_features))[rng.integers(20, size=sizes.sum())]
    return Bags.from_packed(apart * centres + rng.normal(size=centres.shape), sizes)


def few_features() -> dict[str, Bags]:
    shapes = [(60, 200, 3), (30, 2000, 2), (12, 20_000, 3), (3, 200_000, 3), (2, 20_000, 2)]
    shapes += [(8, 5000, 6), (3, 10_000, 10)]
    sets = {}
    for n_bags, size, n_features in shapes:
        name = f"{n_bags} × {size:,} × {n_features}"
        sets[f"{name}, uniform"] = Bags(np.random.default_rng(0).random((n_bags, size, n_features)))
        sets[f"{name}, clustered"] = clustered(n_bags, size, size, n_features, apart=4)
    return sets


def measure(bags: Bags, row: str) -> dict[str, Any]:
    args: tuple[Any, ...] = (bags, None, row)
    options: dict[str, Any] = {"gamma": default_gamma(bags)} if row == "convolution" else {}
    if row == "manhattan":  # A third of the bags, as `cdist` is slow.
        bags = bags[::3]
    if row in ("cosine", "manhattan"):
        args = (bags, None, "smd", row)
    elif row == "trees":
        args = (bags,)
    elif row == "queries":
        args = (bags[::10], bags[np.arange(len(bags)) % 10 > 0])
    elif row == "weighted":
        weights = np.random.default_rng(0).uniform(0.2, 1, bags.n_instances)
        args, options = (bags.with_weights(weights),), {"pairing": "weighted"}
    elif row == "emd":
        args = (bags[: 30 if bags.sizes.mean() > 10 else 150], None, row)

    others: dict[str, Callable[[], Any]] = rivals.blas_variants(*args, **options)
    if row == "manhattan":
        others = {"cdist": partial(rivals.smd_cdist, bags, "cityblock")}
    elif row == "emd":
        others = {"POT": partial(rivals.emd_pot, args[0])}
    elif row == "trees":
        others = rivals.tree_variants(bags)
    elif row == "smd":
        others["cdist"] = partial(rivals.smd_cdist, bags)
        others["scikit-learn"] = partial(rivals.smd_sklearn, bags)
        others["faiss"] = partial(rivals.smd_faiss, bags)

    seconds, answers = race(
        {"mibook": partial(pairwise_distances, *args, **options)} | others, patience=1
    )
    for name in others:  # Their rounding errors are large near 0, and faiss works in float32.
        slack = 2e-3 if name == "faiss" else 1e-6
        np.testing.assert_allclose(
            answers[name], answers["mibook"], atol=slack * answers[name].max()
        )
    best = min(others, key=seconds.__getitem__)
    times = pd.Series(seconds).groupby(lambda name: name.split()[0], sort=False).min() * 1000
    return {**times.add_suffix(" ms"), "ratio": seconds[best] / seconds["mibook"]}


def main() -> None:
    shapes = {
        "Musk2": mibook.BagScaler().fit_transform(mibook.load("musk2").bags),
        "3,000 tiny bags, 20 features": clustered(3000, 1, 7, 20),
        "200 bags of 100, 6 features": clustered(200, 40, 160, 6),
        "80 bags of 150, 512 features": clustered(80, 50, 250, 512),
    }
    rows = ["smd", "hausdorff", "k_smd", "cosine", "weighted", "queries", "average", "convolution"]
    for row in sys.argv[1:] or [*rows, "manhattan", "emd", "trees"]:
        sets = few_features() if row == "trees" else shapes
        table = pd.DataFrame({name: measure(bags, row) for name, bags in sets.items()}).T
        print(f"\n{row}: {np.exp(np.log(table['ratio']).mean()):.1f}× (geometric mean)")
        print(table.round(1).to_string(), flush=True)
        if row == "smd":
            square = np.ones((3000, 3000))
            rate = 2 * 3000**3 / race({"": partial(np.matmul, square, square.copy())})[0][""]
            print(f"\nThe pass, as a share of the matrix-product rate ({rate / 1e9:.0f} GFLOP/s):")
            for name, bags in shapes.items():
                flops = bags.n_instances**2 * bags.n_features
                print(f"  {name}: {flops / (table.loc[name, 'mibook ms'] / 1000) / rate:.0%}")


if __name__ == "__main__":
    main()

"""The budget's estimate of each method's work, beside the processor time that it takes.

    python benchmarks/speed_estimates.py [SHAPE ...]

It fails if an estimate is off by more than a factor of two, among those that could matter: where
the estimate or the work is at least half a second.
"""

import sys
import time
from collections.abc import Callable

import pandas as pd

import mibook
from mibook.evaluation import make_folds
from mibook.evaluation.budget import NAMED_FACTOR, SECONDS, Budget, Lineup, line_up
from mibook.evaluation.experiment import evaluate, unpack

N_FOLDS = 5
FACTOR, LEAST_SECONDS = 2, 0.5
METHODS = [
    *("smd", "average", "convolution", "knn_weighted", "dissimilarity", "set_kernel", "auto"),
    *("instance", "pooled_linear", "pooled_forest"),
]
SHAPES: dict[str, Callable[[], mibook.Dataset]] = {
    "musk2": lambda: mibook.load("musk2"),
    "wide": lambda: mibook.make_bags(n_bags=60, bag_size=30, n_features=700),
    "many classes": lambda: mibook.make_bags(n_bags=1000, bag_size=3, n_classes=200),
    "large bags": lambda: mibook.make_cohort(n_bags=60, bag_size=4000, n_features=30),
    "many bags": lambda: mibook.make_bags(n_bags=5000, bag_size=10, n_features=20),
}


def measure(data: mibook.Dataset) -> pd.DataFrame:
    """Each method with the cheapest rival, so that the nested choice is part of its work."""
    bags, target = unpack(data, None)
    folds = make_folds(bags, target, N_FOLDS)
    # Named methods then get prototypes and landmarks where the default ones would.
    budget = Budget(bags, target, N_FOLDS, allowed=SECONDS / NAMED_FACTOR, learned=1 - 1 / N_FOLDS)
    entries = line_up(METHODS, budget, scaling="standard").entries
    rows = {}
    for name, entry in entries.items():
        if name in ("majority class", "bag size"):
            continue
        pair = {name: entry, "bag size": entries["bag size"]}
        start = time.process_time()
        scoring = target.check_scoring(None)
        evaluate(bags, target, Lineup(pair, {}), folds, scoring=scoring, nested=True, n_jobs=1)
        rows[name] = budget.seconds(pair.values()), time.process_time() - start
    return pd.DataFrame.from_dict(rows, "index", columns=["estimate", "measured"])


if __name__ == "__main__":
    for n_features in (20, 166):  # Loads the compiled kernels.
        measure(mibook.make_bags(n_bags=10, bag_size=100, n_features=n_features))
    tables = {}
    for shape in sys.argv[1:] or SHAPES:
        table = measure(SHAPES[shape]()).eval("ratio = estimate / measured")
        print(f"\n{shape}\n{table.round(2).to_string()}", flush=True)
        tables[shape] = table
    table = pd.concat(tables)
    table = table[table[["estimate", "measured"]].max(axis=1) >= LEAST_SECONDS]
    off = table[~table["ratio"].between(1 / FACTOR, FACTOR)]
    print(f"\n{len(table) - len(off)} of {len(table)} estimates are within a factor of {FACTOR}.")
    sys.exit(bool(len(off)))

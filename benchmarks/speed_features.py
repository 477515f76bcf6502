"""Feature scores and orderings, beside scikit-learn's `f_classif` and the mrmr-selection package.

The rivals rank by other criteria, so their answers differ. `sd` shares its one pass over the table
with mibook's ANOVA F, which must equal `f_classif`. `conditional` and mRMR must both find the
planted features.
"""

import tracemalloc
from functools import partial

import numpy as np
import pandas as pd
from mrmr import mrmr_classif
from sklearn.feature_selection import f_classif
from timing import race

from mibook import feature_scores, order_features, rank_features

PLANTED = 10


def make_table(n_rows: int, n_features: int, n_classes: int) -> tuple[np.ndarray, np.ndarray]:
    """Normal noise, with the classes set apart in the first `PLANTED` features."""
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((n_rows, n_features)), rng.integers(n_classes, size=n_rows)
    X[:, :PLANTED] += np.array([rng.permutation(n_classes) for _ in range(PLANTED)]).T[y]
    return X, y


def report(task: str, times: dict[str, float]) -> None:
    ours = times.pop("mibook")
    rivals = "".join(f"  {name} {t:.4f} s ({t / ours:.1f}×)" for name, t in times.items())
    print(f"{task:52}mibook {ours:.4f} s{rivals}", flush=True)


def time_sd(n_rows: int, n_features: int, kind: str) -> None:
    X, y = make_table(n_rows, n_features, 3)
    size = X.nbytes
    table = pd.DataFrame(X) if kind == "DataFrame" else X
    del X
    ours = partial(feature_scores, table, y, "sd")
    times, answers = race({"mibook": ours, "f_classif": partial(f_classif, table, y)}, rounds=3)
    anova = rank_features(table, y, "anova").sort_values("column")["criterion"]
    np.testing.assert_allclose(anova, answers["f_classif"][0], rtol=1e-6)
    report(f"sd, {n_rows:,} × {n_features:,}, {kind}", times)
    tracemalloc.start()
    ours()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    print(f"    extra memory: {peak / 1e6:.2f} MB for a table of {size / 1e6:.2f} MB")


def time_ad(n_classes: int) -> None:
    X, y = make_table(2000, 5000, n_classes)
    times, answers = race({"mibook": partial(order_features, X, y, "ad")}, rounds=3)
    assert sorted(answers["mibook"]) == list(range(5000))
    report(f"ad, all of 2,000 × 5,000, {n_classes} classes", times)


def time_conditional(n_rows: int) -> None:
    X, y = make_table(n_rows, 1000, 3)
    frame, labels = pd.DataFrame(X), pd.Series(y)
    runners = {
        "mibook": partial(order_features, frame, labels, "conditional", n_features=50),
        "mrmr": partial(mrmr_classif, frame, labels, K=50, show_progress=False),
    }
    times, answers = race(runners, rounds=3)
    assert all(set(range(PLANTED)) <= set(order) for order in answers.values())
    report(f"conditional, first 50 of {n_rows:,} × 1,000", times)


if __name__ == "__main__":
    for shape in [(500, 30), (100_000, 1000)]:
        for kind in ("array", "DataFrame"):
            time_sd(*shape, kind)
    for n_classes in (2, 10):
        time_ad(n_classes)
    time_conditional(2000)

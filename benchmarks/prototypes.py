"""What prototypes cost in accuracy and gain in time, on folders with one file per bag.

Each folder is read whole and as weighted prototypes. The classifiers run on the same 10 folds,
twice, with features as given. "Read" includes k-means; "classify" is kNN on `smd`.
"""

import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score

import mibook

COUNTS = (None, 64, 16, 4)
SLIDES = {"n_bags": 60, "bag_size": (300, 700), "n_features": 32}
SETS = {
    "musk2": partial(mibook.load, "musk2"),
    "ucsb_breast": partial(mibook.load, "ucsb_breast"),
    "synthetic, 10% telling": partial(mibook.make_bags, **SLIDES, telling_share=0.1),
    "synthetic, 1% telling": partial(mibook.make_bags, **SLIDES, telling_share=0.01, separation=8),
}


def score(classifier: Any, data: mibook.Dataset) -> float:
    folds = RepeatedStratifiedKFold(n_splits=10, n_repeats=2, random_state=0)
    bags = data.bags.shared()
    scores = cross_val_score(
        classifier, bags, data.labels, cv=folds, scoring="balanced_accuracy", error_score="raise"
    )
    return scores.mean()


def measure(data: mibook.Dataset, folder: Path) -> None:
    for number, bag in enumerate(data.bags):
        np.save(folder / str(number), bag)
    labels = dict(enumerate(data.labels.tolist()))
    for count in COUNTS:
        start = time.perf_counter()
        read = mibook.load(folder, labels=labels, prototypes=count)
        loaded = time.perf_counter()
        nearest = score(mibook.BagKNeighborsClassifier(distance="smd"), read)
        done = time.perf_counter()
        print(
            f"  {count or 'all':>4} per bag {read.bags.nbytes / 1e6:7.2f} MB  "
            f"read {loaded - start:5.2f} s  classify {done - loaded:6.2f} s  balanced accuracy: "
            f"kNN {nearest:.3f}, set kernel {score(mibook.SetKernelClassifier(), read):.3f}",
            flush=True,
        )


if __name__ == "__main__":
    warm = mibook.make_bags()
    score(mibook.BagKNeighborsClassifier(distance="smd"), warm)  # Compile before timing.
    for name, make in SETS.items():
        print(name)
        with tempfile.TemporaryDirectory() as folder:
            measure(make(), Path(folder))

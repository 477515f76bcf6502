"""How rare can the telling cells be? Bag AUC on cohorts with real cells as their background.

FOLDER holds `cohorts/leukaemia`. Without it the background is simulated.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedGroupKFold

import mibook
from mibook.data import make_cohort


def read_leukaemia(folder: Path) -> mibook.Dataset:
    """The 32 markers of each patient's cells, as arcsinh(x / 5), and who relapsed."""
    files = folder / "cohorts" / "leukaemia"
    data = mibook.load(files, labels=files / "clinical.csv", label="Status")
    markers = ["(v)" in name for name in data.bags.feature_names or ()]
    bags = mibook.Bags([np.arcsinh(bag[:, markers] / 5) for bag in data.bags])
    return mibook.Dataset(bags, data.labels)


def measure(data: mibook.Dataset) -> dict[str, float]:
    """The mean over five folds, each patient in one, of the AUC of bags and of cells."""
    bags, labels, aucs = data.bags.shared(), data.labels, []
    groups = bags.ids if bags.groups is None else bags.groups
    for train, test in StratifiedGroupKFold(5).split(labels, labels, groups):
        model = mibook.AutoBagClassifier().fit(bags[train], labels[train])
        truth = np.concatenate([data.instance_labels[position] for position in test])
        evidence = np.concatenate(model.predict_instances(bags[test]))[:, 1]
        of_bags = roc_auc_score(labels[test], model.decision_function(bags[test]))
        aucs.append({"bags": of_bags, "cells": roc_auc_score(truth, evidence)})
    return pd.DataFrame(aucs).mean().to_dict()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, metavar="FOLDER")
    parser.add_argument("--cells", nargs="+", type=int, default=[4, 2, 1], help="of 2,000")
    parser.add_argument("--draws", type=int, default=8, help="choices of markers")
    options = parser.parse_args()
    background = options.folder and read_leukaemia(options.folder)
    rows = []
    for cells in options.cells:
        for seed in range(100, 100 + options.draws):
            data = make_cohort(telling_share=cells / 2000, background=background, random_state=seed)
            rows.append({"telling": cells, **measure(data)})
            print(rows[-1], flush=True)
    print(pd.DataFrame(rows).groupby("telling").agg(["mean", "min"]).round(3))


if __name__ == "__main__":
    main()

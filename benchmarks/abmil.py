"""Set mibook's learners beside torchmil's attention network (ABMIL), on the same folds.

On the named data sets it is `InstanceClassifier`; with --large, `AutoBagClassifier` on cohorts.
The network has one layer of 128 units before its attention, and is trained on standardised
features for 20 epochs, a bag at a time, by Adam. It needs the `benchmark` extra.
"""

import argparse
import time
from typing import Any

import numpy as np
import pandas as pd
import torch
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold
from torchmil.models import ABMIL

import mibook
from mibook.classifiers import InstanceClassifier
from mibook.data import make_cohort
from mibook.data.named import BENCHMARKS

LARGE = [(100, 20_000, 30), (200, 2_000, 512)]


class Network:
    def fit(self, bags: mibook.Bags, labels: Any) -> "Network":
        torch.manual_seed(0)
        self.scaler = mibook.BagScaler().fit(bags)
        layer = torch.nn.Sequential(torch.nn.Linear(bags.n_features, 128), torch.nn.ReLU())
        self.model = ABMIL(in_shape=(bags.n_features,), feat_ext=layer)
        parameters = self.model.parameters()
        optimiser = torch.optim.Adam(parameters, lr=5e-4, weight_decay=1e-4, fused=True)
        tensors, truth = self.read(bags), torch.tensor(labels)[:, None]
        for _ in range(20):
            for position in torch.randperm(len(bags)).tolist():
                optimiser.zero_grad()
                losses = self.model.compute_loss(truth[position], tensors[position])[1]
                sum(losses.values()).backward()
                optimiser.step()
        return self

    def read(self, bags: mibook.Bags) -> list[torch.Tensor]:
        return [torch.tensor(bag, dtype=torch.float32)[None] for bag in self.scaler.transform(bags)]

    def decision_function(self, bags: mibook.Bags) -> Any:
        with torch.no_grad():
            return np.array([self.model(bag).item() for bag in self.read(bags)])

    def predict(self, bags: mibook.Bags) -> Any:
        return (self.decision_function(bags) > 0).astype(int)


def measure(model: Any, data: mibook.Dataset, folds: list[Any], clock: Any) -> dict[str, float]:
    labels, rows = np.unique(data.labels, return_inverse=True)[1], []
    for train, test in folds:
        start = clock()
        model.fit(data.bags[train], labels[train])
        seconds, scores = clock() - start, model.decision_function(data.bags[test])
        accuracy, auc = ((scores > 0) == labels[test]).mean(), roc_auc_score(labels[test], scores)
        rows.append({"accuracy": 100 * accuracy, "AUC": 100 * auc, "fit seconds": seconds})
    return pd.DataFrame(rows).mean().to_dict()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--large", action="store_true", help="one fold of each large cohort")
    parser.add_argument("--only", nargs="+", default=BENCHMARKS, metavar="NAME")
    parser.add_argument("--folds", type=int, default=5)
    parser.add_argument("--cores", type=int, default=2, help="with 1, processor time is reported")
    options = parser.parse_args()
    torch.set_num_threads(options.cores)
    clock = time.process_time if options.cores == 1 else time.perf_counter
    kind = mibook.AutoBagClassifier if options.large else InstanceClassifier
    models = {"mibook": kind(scoring="accuracy", n_jobs=options.cores), "ABMIL": Network()}
    warming = make_cohort(n_bags=10, bag_size=4000)  # Loads the compiled code of both.
    for model in models.values():
        model.fit(warming.bags, warming.labels)
    rows = {}
    for source in LARGE if options.large else options.only:
        if options.large:
            data = make_cohort(n_bags=source[0], bag_size=source[1], n_features=source[2])
        else:
            data = mibook.load(source)
        splitter = StratifiedKFold(options.folds, shuffle=True, random_state=2027)
        folds = list(splitter.split(data.labels, data.labels))[: 1 if options.large else None]
        for name, model in models.items():
            rows[name, str(source)] = measure(model, data, folds, clock)
            print(name, source, rows[name, str(source)], flush=True)
    table = pd.DataFrame.from_dict(rows, orient="index").unstack(0)
    table.loc["mean"] = table.mean()
    print(table.round(2).to_string())


if __name__ == "__main__":
    main()

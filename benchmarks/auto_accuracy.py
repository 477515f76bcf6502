"""Cross-validate `AutoBagClassifier` beside four rivals, on the same folds.

It prints the table in docs/auto.md. The named and simulated sets are always there, and FOLDER adds
those that are files. ABMIL needs the `benchmark` extra, takes two classes, and is slow: it runs on
the first repeat only. With --cache, each set and method is computed once.
"""

import argparse
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from classification_sets import list_sets
from sklearn.metrics import balanced_accuracy_score
from sklearn.pipeline import make_pipeline

import mibook
from mibook.data.copies import mark_copies
from mibook.evaluation import METHODS, make_folds

N_FOLDS = 10
REPEATED = ("musk1", "musk2", "elephant", "ucsb_breast")
"""These get five repeats, as in the papers. The others get one."""
DESIGN = (
    *("musk1", "musk2", "elephant", "ucsb_breast", "brown_creeper", "web1"),
    *("corel10", "newsgroups1", "mutagenesis-atoms", "thrush", "leukaemia"),
)
"""The real sets on which the method was designed, with other folds."""
RIVALS = ("ABMIL", "logistic", "forest", "set kernel")
RUN = ("auto", *RIVALS, "set kernel, unscaled")


def make_model(method: str) -> Any:
    if method == "ABMIL":
        from abmil import Network

        return Network()
    kernel = mibook.SetKernelClassifier(n_jobs=1)
    return {
        "auto": mibook.AutoBagClassifier(n_jobs=1),
        "logistic": METHODS["pooled_linear"].estimator(),
        "forest": METHODS["pooled_forest"].estimator(),
        "set kernel": make_pipeline(mibook.BagScaler(), kernel),
        "set kernel, unscaled": kernel,
    }[method]


def cross_validate(method: str, data: mibook.Dataset, n_repeats: int, seed: int) -> pd.DataFrame:
    """A row for each test bag of each fold. For `auto` it has the likeliest class's chance."""
    bags = mark_copies(data.bags).shared()
    labels, rows = np.unique(data.labels, return_inverse=True)[1], []
    folds = make_folds(bags, labels, N_FOLDS, n_repeats=n_repeats, random_state=seed)
    for train, test in folds[: N_FOLDS if method == "ABMIL" else None]:
        start = time.process_time()
        model = make_model(method).fit(bags[train], labels[train])
        row = {"truth": labels[test], "predicted": model.predict(bags[test])}
        row["seconds"] = time.process_time() - start
        if method == "auto":
            chances = model.predict_proba(bags[test])
            row |= {"chance": chances.max(axis=1), "hit": chances.argmax(axis=1) == labels[test]}
        rows.append(pd.DataFrame(row))
    return pd.concat(rows)


def calibration_error(answers: pd.DataFrame) -> float:
    """How sure the model was of the likeliest class, against how often that class was right."""
    answers = answers.sort_values("chance", kind="stable")
    gaps = np.array_split((answers["chance"] - answers["hit"]).to_numpy(float), 5)
    return sum(abs(part.sum()) for part in gaps) / len(answers)


def summarise(answers: dict[str, pd.DataFrame]) -> dict[str, float]:
    """Each method's balanced accuracy in per cent. The set kernel has its better scaling."""
    row = {m: balanced_accuracy_score(a["truth"], a["predicted"]) for m, a in answers.items()}
    if unscaled := row.pop("set kernel, unscaled", None):
        row["set kernel"] = max(row.get("set kernel", 0), unscaled)
    if (ours := answers.get("auto")) is not None:
        row["auto's accuracy"] = (ours["truth"] == ours["predicted"]).mean()
        row["calibration error"] = calibration_error(ours)
    return {name: 100 * float(value) for name, value in row.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, metavar="FOLDER")
    parser.add_argument("--only", nargs="+", metavar="NAME", help="data sets to run")
    parser.add_argument("--methods", nargs="+", choices=RUN, default=RUN)
    parser.add_argument("--seed", type=int, default=1804, help="of the folds and simulated sets")
    parser.add_argument("--cache", type=Path, help="a folder for each method's answers")
    options = parser.parse_args()
    sets, rows = list_sets(options.folder, options.seed), {}
    for name in options.only or sets:
        data, answers = sets[name](), {}
        for method in options.methods:
            if method == "ABMIL" and len(np.unique(data.labels)) > 2:
                continue
            path = options.cache and options.cache / f"{name}-{method}-{options.seed}.csv"
            if path and path.exists():
                answers[method] = pd.read_csv(path)
                continue
            n_repeats = 5 if name in REPEATED else 1
            answers[method] = cross_validate(method, data, n_repeats, options.seed)
            if path:
                path.parent.mkdir(parents=True, exist_ok=True)
                answers[method].to_csv(path, index=False)
        rows[name] = summarise(answers)
        print(name, {method: round(x, 1) for method, x in rows[name].items()}, flush=True)
    table = pd.DataFrame.from_dict(rows, orient="index")
    print(table.assign(design=table.index.isin(DESIGN)).round(1).to_string())
    if "auto" in table and table.columns.isin(RIVALS).any():
        leads = table.filter(items=RIVALS).rsub(table["auto"], axis=0)
        print("auto's lead, without the simulated sets")
        print(leads[~leads.index.str.startswith("wide")].agg(["mean", "min"]).round(1).to_string())


if __name__ == "__main__":
    main()

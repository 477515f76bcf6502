"""What `InstanceWeighting()`, its parts, and weights from evidence gain on every real data set.

The files are credited in docs/auto-weighting.md. A gain is in points of balanced accuracy over the
same classifier without weighting, with its corrected 95 % interval.
"""

import argparse
from pathlib import Path
from typing import Any

import pandas as pd
from evidence_weights import EvidenceWeighting
from sklearn.pipeline import make_pipeline

import mibook
from mibook import InstanceWeighting
from mibook.data import NAMED
from mibook.evaluation import METHODS
from mibook.evaluation.gains import gains, percentages

SETS = {
    "confirmation": (
        *("musk2", "ucsb_breast", "protein", "web1"),
        *("corel10.csv", "newsgroups-hockey.txt", "mutagenesis-chains.arff"),
    ),
    "development": (
        *("musk1", "elephant", "brown_creeper", "corel_dogs"),
        *("newsgroups1.csv", "mutagenesis-atoms.arff"),
    ),
}
LOAD_OPTIONS: dict[str, dict[str, Any]] = {
    "corel10.csv": {"bag": "image", "label": "category"},
    "newsgroups-hockey.txt": {"bag": 0, "label": 1, "drop": [2], "instance_label": 3},
}
COSTLY = ("protein", "web1", "corel10.csv", "brown_creeper", "corel_dogs")
"""Their folds are not repeated."""
CLASSIFIERS = ("knn_smd", "dissimilarity", "set_kernel")


def weighted_forms(classifier: str) -> dict[str, list[Any]]:
    """The pipeline steps of each way to weight a classifier."""

    def model(weighting: InstanceWeighting | None = None) -> Any:
        return METHODS[classifier].estimator().set_params(weighting=weighting)

    forms = {
        "weights alone": [model(InstanceWeighting(correct_hubs=False))],
        "evidence": [EvidenceWeighting(mild=classifier == "set_kernel"), model()],
    }
    if classifier == "knn_smd":
        forms["evidence and correlation"] = [EvidenceWeighting(with_correlation=True), model()]
        forms["hubs alone"] = [model(InstanceWeighting(None, correct_hubs=True))]
        forms["auto"] = [model(InstanceWeighting())]
    return forms


def measure(
    data: mibook.Dataset, classifiers: list[str], scaling: str, **design: Any
) -> pd.DataFrame:
    """A row per classifier and form: the unweighted score, and the gain with its interval."""
    steps, plain = {}, {}
    for classifier in classifiers:
        steps[classifier] = [METHODS[classifier].estimator()]
        for form, each in weighted_forms(classifier).items():
            steps[f"{classifier}, {form}"], plain[f"{classifier}, {form}"] = each, classifier
    scaler = [] if scaling == "none" else [mibook.BagScaler(scaling)]
    methods = {name: make_pipeline(*scaler, *each) for name, each in steps.items()}
    samples = mibook.compare(data, methods=methods, nested=False, **design).samples()
    table = gains(samples, {name: (name, twin) for name, twin in plain.items()})
    before = pd.Series(plain).map(percentages(samples)["mean"])
    return table.assign(plain=before)[["plain", "mean", "low", "high"]]


def main() -> None:
    names = [name for each in SETS.values() for name in each]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds the sets that are files, at any depth")
    parser.add_argument("--sets", nargs="+", choices=names, default=names)
    parser.add_argument("--classifiers", nargs="+", choices=CLASSIFIERS, default=CLASSIFIERS)
    parser.add_argument("--scaling", choices=("standard", "minmax", "none"), default="standard")
    parser.add_argument("--repeats", type=int, default=2, help="of 10 folds")
    parser.add_argument("--seed", type=int, default=18, help="development used 0")
    parser.add_argument("--jobs", type=int)
    given = parser.parse_args()
    sources = {n: n if n in NAMED else next(given.folder.rglob(n), None) for n in given.sets}
    if missing := [name for name, source in sources.items() if source is None]:
        parser.error(f"{given.folder} lacks {', '.join(missing)}. Choose others with --sets.")

    tables = {}
    for name, source in sources.items():
        data = mibook.load(source, **LOAD_OPTIONS.get(name, {}))
        repeats = 1 if name in COSTLY else given.repeats
        design = {"cv": 10, "n_repeats": repeats, "random_state": given.seed, "n_jobs": given.jobs}
        tables[name] = measure(data, given.classifiers, given.scaling, **design)
        print(name, tables[name].round(2).to_string(), "", sep="\n", flush=True)
    means = pd.DataFrame({name: table["mean"] for name, table in tables.items()})
    summary = {role: means.filter(items=sets).median(axis=1) for role, sets in SETS.items()}
    summary |= {"all": means.median(axis=1), "mean of all": means.mean(axis=1)}
    print("Median gain over sets", pd.DataFrame(summary).round(2).to_string(), sep="\n")


if __name__ == "__main__":
    main()

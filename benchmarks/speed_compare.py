"""Time `compare` beside `cross_val_score`; with --weka, Citation-kNN beside Weka as well.

Weka 3.6 (Debian's package `weka`) takes minutes on Musk2, so it runs only on request.
"""

import argparse
import re
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from timing import race

import mibook

DISTANCES = ("average", "single", "complete", "hausdorff", "hmd", "smd", "k_smd")
NEIGHBORS = (1, 3, 5, 7)

# Weka scales the features to [0, 1] inside each fold, and deals its own folds.
CITATION_SCRIPT = """
import sys
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
import mibook
data = mibook.load(sys.argv[1])
model = make_pipeline(mibook.BagScaler("minmax"), mibook.CitationKNNClassifier("single", 2, 4))
folds = StratifiedKFold(10, shuffle=True, random_state=0)
print((cross_val_predict(model, data.bags, data.labels, cv=folds) == data.labels).sum())
"""


def time_grid(data: mibook.Dataset, *, scaled: bool) -> None:
    """kNN with 7 distances × 4 neighbour counts, on 10 folds."""
    steps = [mibook.BagScaler()] if scaled else []
    methods = {
        f"{distance} {count}": make_pipeline(
            *steps, mibook.BagKNeighborsClassifier(distance, count)
        )
        for distance in DISTANCES
        for count in NEIGHBORS
    }
    folds = StratifiedKFold(10, shuffle=True, random_state=0)

    def ours(*, nested: bool) -> Any:
        table = mibook.compare(data, methods=methods, cv=folds, nested=nested).table
        return table.accuracy[table.method.isin(methods)]

    def theirs() -> Any:
        return np.concatenate(
            [cross_val_score(model, data.bags, data.labels, cv=folds) for model in methods.values()]
        )

    seconds, answers = race(
        {
            "cross_val_score": theirs,
            "compare": lambda: ours(nested=False),
            "compare, with the nested score too": lambda: ours(nested=True),
        }
    )
    print(f"28 kNN {'pipelines with' if scaled else 'classifiers without'} scaling, {data.name}")
    for name, taken in seconds.items():
        np.testing.assert_allclose(answers[name], answers["cross_val_score"], atol=1e-12)
        print(f"  {name:36}{taken:7.2f} s{seconds['cross_val_score'] / taken:7.1f}×")


def write_arff(data: mibook.Dataset, path: Path) -> None:
    """The bags in Weka's relational format."""
    lines = [
        "@relation bags",
        f"@attribute id {{{','.join(map(str, range(len(data.bags))))}}}",
        "@attribute bag relational",
        *(f"@attribute f{column} numeric" for column in range(data.bags.n_features)),
        "@end bag",
        "@attribute class {0,1}",
        "@data",
    ]
    for position, (bag, label) in enumerate(zip(data.bags, data.labels, strict=True)):
        rows = r"\n".join(",".join(f"{value:.17g}" for value in row) for row in bag)
        lines.append(f'{position},"{rows}",{label}')
    path.write_text("\n".join(lines))


def time_process(*command: str) -> tuple[float, str]:
    start = time.perf_counter()
    printed = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    return time.perf_counter() - start, printed


def time_weka(data: mibook.Dataset, jar: str) -> None:
    """Citation-kNN on 10 folds: each whole process, from its start to its answer."""
    ours, correct = min(
        time_process(sys.executable, "-c", CITATION_SCRIPT, data.name) for _ in range(2)
    )
    with TemporaryDirectory() as folder:
        write_arff(data, arff := Path(folder, "bags.arff"))
        theirs, report = time_process(
            *("java", "-cp", jar, "weka.classifiers.mi.CitationKNN", "-t", str(arff)),
            *("-R", "2", "-C", "4", "-H", "1", "-x", "10", "-v", "-o"),
        )
    (their_correct,) = re.findall(r"Correctly Classified Instances +(\d+)", report)
    print(f"Citation-kNN, whole process, {data.name}")
    for name, taken, count in (("Weka", theirs, their_correct), ("mibook", ours, correct.strip())):
        print(f"  {name:36}{taken:7.2f} s{theirs / taken:7.1f}×  {count} of {len(data.bags)} right")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", default="musk2", choices=["musk1", "musk2", "elephant"])
    parser.add_argument("--weka", nargs="?", const="/usr/share/java/weka.jar", metavar="JAR")
    options = parser.parse_args()
    data = mibook.load(options.data)
    for scaled in (False, True):
        time_grid(data, scaled=scaled)
    seconds, _ = race({"all": lambda: mibook.compare(data).verdict}, rounds=1)
    print(f"compare with all its defaults, {data.name}: {seconds['all']:.1f} s")
    if options.weka:
        time_weka(data, options.weka)


if __name__ == "__main__":
    main()

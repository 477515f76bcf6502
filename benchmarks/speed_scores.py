"""Instance scores beside cdist with SciPy's vectorised tests, and every score × query rule."""

import time

import numpy as np
from scipy import stats
from scipy.spatial.distance import cdist
from sklearn.pipeline import make_pipeline
from timing import race

import mibook
from mibook.weighting import QUERY_RULES, THESIS_SCORES, wilcoxon_p_values


def with_scipy(data: mibook.Dataset, method: str) -> np.ndarray:
    bags, found = data.bags, []
    for i, bag in enumerate(bags):
        table = np.minimum.reduceat(cdist(bag, bags.instances), bags.offsets[:-1], axis=1)
        table, same = np.delete(table, i, axis=1), np.delete(data.labels == data.labels[i], i)
        if method == "pearson":
            found.append(-stats.pearsonr(table, np.where(same, 1.0, -1.0)[None], axis=1).statistic)
        else:
            options = {"alternative": "less", "method": "asymptotic", "use_continuity": False}
            test = stats.mannwhitneyu(table[:, same], table[:, ~same], axis=1, **options)
            found.append(test.pvalue)
    return np.concatenate(found)


def with_mibook(data: mibook.Dataset, method: str) -> np.ndarray:
    if method == "wilcoxon":
        return np.concatenate(wilcoxon_p_values(data.bags, data.labels))
    return np.concatenate(mibook.instance_scores(data.bags, data.labels, method))


def time_score(data: mibook.Dataset, method: str) -> str:
    runners = {"mibook": lambda: with_mibook(data, method)}
    if method in ("wilcoxon", "pearson"):
        runners["SciPy"] = lambda: with_scipy(data, method)
    seconds, answers = race(runners, rounds=3)
    line = f"{data.name:8}{method:20}{1000 * seconds['mibook']:8.1f} ms"
    if "SciPy" not in runners:
        return line
    np.testing.assert_allclose(answers["mibook"], answers["SciPy"], rtol=1e-9, atol=1e-12)
    ratio = seconds["SciPy"] / seconds["mibook"]
    return f"{line}   cdist + SciPy {1000 * seconds['SciPy']:8.1f} ms   {ratio:5.1f}×"


def time_grid(data: mibook.Dataset) -> str:
    methods = {
        f"{pairing} {score} {query}": make_pipeline(
            mibook.BagScaler(),
            mibook.BagKNeighborsClassifier(
                pairing=pairing, weighting=mibook.InstanceWeighting(score, query)
            ),
        )
        for pairing in ("query", "nearest")
        for score in THESIS_SCORES
        for query in QUERY_RULES
    }
    start = time.perf_counter()
    mibook.compare(data, methods=methods, cv=10, nested=False)
    return (
        f"{data.name}: every score × query rule on 4.12 and 4.14 ({len(methods)} methods), "
        f"10 folds, scaled in each: {time.perf_counter() - start:.1f} s"
    )


if __name__ == "__main__":
    for dataset in map(mibook.load, ("musk1", "musk2")):
        for name in THESIS_SCORES:
            print(time_score(dataset, name), flush=True)
        print(time_grid(dataset), flush=True)

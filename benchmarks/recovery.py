"""How well each score finds the hockey posts in the bags of newsgroups-hockey.txt.

The bags and the posts' labels are those of Zhou, Sun and Li (2009).
"""

import argparse
from pathlib import Path

import pandas as pd

import mibook
from mibook.weighting import SCORES

FILE = "newsgroups-hockey.txt"


def recovery(data: mibook.Dataset, score: str, metric: str) -> dict[str, float]:
    """The held-out scores of the posts against their true labels, over the positive bags."""
    weighting = mibook.InstanceWeighting(score, metric=metric)
    table = mibook.instance_table(data, score=weighting, scaling="none", matches=False)
    scores, truth = (
        data.bags.split(table[name].to_numpy()) for name in ("score", "instance_label")
    )
    found = mibook.instance_recovery(scores, [each == 1 for each in truth])
    return {"bags": len(found), **found.mean(), "auc_standard_error": found["auc"].sem()}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help=f"holds {FILE}, at any depth")
    folder = parser.parse_args().folder
    path = next(folder.rglob(FILE), None)
    if path is None:
        parser.error(f"There is no {FILE} in {folder}.")
    posts = mibook.load(path, bag=0, label=1, drop=[2], instance_label=3)
    rows = {
        (metric, score): recovery(posts, score, metric)
        for metric in ("euclidean", "manhattan")
        for score in SCORES
    }
    print(posts, pd.DataFrame(rows).T.round(3).to_string(), sep="\n")

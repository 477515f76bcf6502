"""Scores on the training bags, to set beside those on held-out bags."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.base import clone
from threadpoolctl import threadpool_limits

from ..classifiers import BagKNeighborsClassifier
from ..classifiers.explanations import last_step
from ..options import check_choice, check_count
from ..parallel import run_tasks
from .comparison import Comparison
from .scores import Answers, fold_values, pseudo_values
from .statistics import Samples


def training_samples(
    result: Comparison,
    methods: Iterable[str] | None = None,
    *,
    max_bags: int | None = None,
    n_jobs: int | None = None,
) -> Samples:
    """Each fold's score on its own training bags, like `result.samples()` for held-out ones.

    Each training bag is classified by those outside its group, under the weights that were learned
    with its label. The score is therefore optimistic, and the query rule plays no part in it.

    Parameters
    ----------
    result : from `compare`. If that was given `bags.shared()`, its distances are used again.
    methods : the names of methods that end in `BagKNeighborsClassifier`; by default all such.
    max_bags : classify only a seeded, stratified sample of each fold's training bags.
    """
    able = [
        name
        for name, method in result.estimators.items()
        if isinstance(last_step(method), BagKNeighborsClassifier)
    ]
    names = (
        able if methods is None else [check_choice("kNN method", name, able) for name in methods]
    )
    if not names:
        raise ValueError("A training score needs a method that ends in BagKNeighborsClassifier.")
    most = len(result.bags) if max_bags is None else check_count("max_bags", max_bags, minimum=2)
    shared, (classes, codes) = result.bags.shared(), np.unique(result.labels, return_inverse=True)
    answers: dict[int, Answers] = {}

    def run(index: int) -> None:
        train = result.folds[index][0]
        by_class = np.lexsort((np.random.default_rng(index).random(len(train)), codes[train]))
        asked = np.sort(by_class[np.linspace(0, len(train) - 1, min(most, len(train)), dtype=int)])
        bags, shares = shared[train], np.zeros((len(names), len(asked), len(classes)))
        for name, share in zip(names, shares, strict=True):
            model = last_step(clone(result.estimators[name]).fit(bags, result.labels[train]))
            share[:, np.searchsorted(classes, model.classes_)] = model.training_proba(asked)
        answers[index] = Answers(codes[train][asked], shares.argmax(axis=2), shares)

    with threadpool_limits(1):
        run_tasks(run, range(len(result.folds)), n_jobs=n_jobs, title="Training folds")
    if len(answers) == 1:  # With one split, what varies is which bags there happened to be.
        values = pseudo_values(result.scoring, answers[0], np.arange(len(answers[0].truth)))
        return Samples(pd.DataFrame(values, pd.Index(names, name="method")), 0.0, values.shape[1])
    values = fold_values(result.scoring, [answers[index] for index in sorted(answers)])
    # Each fold scores a of all n bags, so the correction a / (n − a) takes the place of
    # n_test / n_train. Training sets overlap so much that their scores alone would barely vary.
    n_asked = np.mean([len(each.truth) for each in answers.values()])
    table = pd.DataFrame(values, pd.Index(names, name="method"))
    return replace(result.samples(), values=table, overlap=float(n_asked / (len(codes) - n_asked)))


def training_and_held_out(
    result: Comparison,
    methods: Iterable[str] | None = None,
    *,
    max_bags: int | None = None,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """The error (1 − score) of kNN methods on "training" and on "held-out" bags, with intervals.

    The columns are `method`, `bags`, `mean`, `low` and `high`. See `training_samples`.
    """
    training = training_samples(result, methods, max_bags=max_bags, n_jobs=n_jobs)
    parts = {}
    for side, samples in {"training": training, "held-out": result.samples()}.items():
        errors = replace(samples, values=1 - samples.values.loc[training.values.index])
        parts[side] = errors.estimate().drop(columns="p").clip(0, 1)
    return pd.concat(parts, names=["bags"]).swaplevel().reset_index()

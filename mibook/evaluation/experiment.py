"""`compare`: every method on the same folds."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import fields
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..bags import Bags, BoolArray, IntArray, as_bags
from ..data.contents import Contents
from ..data.copies import mark_copies
from ..data.splitting import learnable
from ..findings import Finding
from ..options import check_count
from ..runtime.cache import Arrays
from ..target import Answers, Target, make_target
from .budget import Budget, Lineup, line_up
from .choosing import INNER_FOLDS, Chooser, common_bags
from .comparison import Comparison
from .fitting import FoldFitter
from .folds import Fold, make_folds, most_folds, shuffled
from .runner import run_folds

LONG_FOLD = 3.0
"""Seconds of work, from which one fold can keep several cores busy."""
TOO_FEW = Finding("too few", "too few {bags} or {groups} of a class")


def compare(
    data: Any,
    labels: ArrayLike | None = None,
    *,
    methods: Any = None,
    cv: Any = None,
    n_repeats: int | None = None,
    scoring: str | None = None,
    task: str | None = None,
    scaling: str | Iterable[str] = ("none", "standard"),
    metric: str = "euclidean",
    n_neighbors: int = 3,
    positive: Any = None,
    groups: ArrayLike | None = None,
    nested: bool = True,
    evidence: bool = False,
    shuffle_labels: bool = False,
    random_state: int | None = 0,
    n_jobs: int | None = None,
) -> Comparison:
    """Cross-validate methods on the same folds, beside simple baselines.

    Parameters
    ----------
    data, labels : a `Dataset`, or bags and one label for each.
    methods : a list of names (those in `METHODS`, or a distance for kNN on it) and scikit-learn
        classifiers that take bags, or a dict that names them. By default every distance and
        classifier whose cost the data's shape allows.
    cv : a number of stratified folds, a scikit-learn splitter, a list of (train, test) pairs, or
        one such pair. By default 10 folds, twice. No fold may split a group. A number of folds
        leaves out the test bags of a data set that has a `split`, with their groups and copies.
    n_repeats : how often to repeat a number of folds.
    scoring : what the verdict goes by: "balanced_accuracy" (the default), "accuracy", "auc", "mcc"
        or "average_precision"; for numbers, "r2" (the default), "rmse", "mae" or "spearman".
    task : "classification" or "regression". By default the data set's own, and for other labels
        regression if some are fractions.
    scaling : one or more of "none", "standard" and "minmax". Each method given by name runs with
        each; your own estimators run as they are.
    metric, n_neighbors : the instance metric, and the size of kNN's vote, for named methods.
    positive : the class that `predictions` gives a score for; by default the second. With more
        than two classes, the task becomes this class against the rest.
    groups : one value per bag, in place of the data's own.
    nested : also score the act of choosing the best method, by inner folds.
    evidence : keep what each method that scores instances says of the held-out ones, for
        `Comparison.evidence`.
    shuffle_labels : a check for leaks. Every method should then score at chance.
    random_state : seeds the folds and the shuffle.
    n_jobs : threads, which do not change the result; every core by default.

    Examples
    --------
    >>> bags = [[[i], [i + 100 * (i % 2)]] for i in range(20)]
    >>> result = compare(bags, np.arange(20) % 2, methods=["hausdorff"], scaling="none")
    >>> result.best, float(result.summary.loc[result.best, "accuracy"])
    ('knn_hausdorff', 1.0)
    """
    if random_state is not None:
        check_count("random_state", random_state, minimum=0)
    bags, target = unpack(data, labels, groups=groups, positive=positive, task=task)
    scoring = target.check_scoring(scoring)
    if shuffle_labels:
        target = shuffled(bags, target, random_state)
    contents = data if isinstance(data, Contents) else None
    split = contents.split if contents else None
    if split is not None and (cv is None or isinstance(cv, Integral)):
        kept = np.flatnonzero(learnable(bags, split))
        folds = make_folds(
            bags[kept], target[kept], cv, n_repeats=n_repeats, random_state=random_state
        )
        folds = [(kept[train], kept[test]) for train, test in folds]
    else:
        folds = make_folds(bags, target, cv, n_repeats=n_repeats, random_state=random_state)
    learned = float(np.mean([len(train) for train, _ in folds])) / len(bags)
    is_named = positive is not None or getattr(contents, "positive", None) is not None
    lineup = line_up(
        methods,
        Budget(bags, target, len(folds), nested, learned=learned),
        scaling=scaling,
        metric=metric,
        n_neighbors=n_neighbors,
        scoring=scoring,
        positive=getattr(target, "positive", None) if is_named else None,
    )
    return evaluate(
        bags,
        target,
        lineup,
        folds,
        scoring=scoring,
        nested=nested,
        evidence=evidence,
        shuffled=shuffle_labels,
        data=contents,
        random_state=random_state,
        n_jobs=n_jobs,
    )


def unpack(
    data: Any,
    labels: ArrayLike | None,
    *,
    groups: ArrayLike | None = None,
    positive: Any = None,
    task: str | None = None,
) -> tuple[Bags, Target]:
    """The checked bags and target of a `Dataset`, or of bags with their labels."""
    if hasattr(data, "bags") and hasattr(data, "labels"):
        if labels is None:
            labels, task = data.labels, task or getattr(data, "task", None)
            positive = getattr(data, "positive", None) if positive is None else positive
        data = data.bags
    if labels is None:
        raise ValueError(
            "There are no labels to compare against. Give a labelled Dataset from mibook.load, "
            "or bags and one label for each."
        )
    # Missing values are filled in only where the user allowed them when making the bags.
    bags = as_bags(data, allow_missing=isinstance(data, Bags), as_stored=True)
    target, bags = make_target(labels, bags, task=task, positive=positive), mark_copies(bags)
    return bags if groups is None else bags.with_groups(groups), target


def evaluate(
    bags: Bags,
    target: Target,
    lineup: Lineup,
    folds: list[Fold],
    *,
    scoring: str,
    nested: bool = False,
    evidence: bool = False,
    shuffled: bool = False,
    data: Contents | None = None,
    random_state: int | None = 0,
    n_jobs: int | None = None,
) -> Comparison:
    """`compare`, once its input has been checked and its methods and folds are settled."""
    bags = mark_copies(bags)
    entries, omitted = lineup.entries, dict(lineup.omitted)
    candidates = [
        name
        for name, entry in entries.items()
        if not (entry.method.guesses or entry.method.needs_covariates)
    ]
    n_inner = [0] * len(folds)
    if nested and len(candidates) > 1:
        n_inner = [min(INNER_FOLDS, most_folds(bags[train], target[train])) for train, _ in folds]
        if min(n_inner) < 2:
            nested, n_inner, omitted["the nested score"] = False, [0] * len(folds), TOO_FEW

    work = Budget(bags, target, len(folds), any(n_inner)).work(entries.values())
    estimators = {name: entry.estimator for name, entry in entries.items()}
    explaining = [name for name in candidates if evidence and entries[name].scores_instances]
    tasks = list(map(_Task, folds, n_inner, common_bags(folds), _first_held_out(folds, len(bags))))
    results = run_folds(
        _run_fold,
        bags.shared(),
        tasks,
        _Study(target, estimators, candidates, work.looking_up, explaining, scoring, random_state),
        n_jobs=n_jobs,
        first_alone=work.is_mostly_shared,
        are_long=sum(work.each_fold.values()) > LONG_FOLD,
    )
    chosen = [list(entries).index(candidates[int(result[0])]) for result in results]
    return Comparison(
        bags=bags,
        target=target,
        folds=folds,
        methods=entries,
        answers=[Answers(*result[1:_EVIDENCE]) for result in results],
        chosen=chosen if nested else None,
        scoring=scoring,
        omitted=omitted,
        shuffled=shuffled,
        data=data,
        with_covariates=lineup.with_covariates,
        reductions=lineup.reductions,
        evidences={
            name: _pack(bags, tasks, [result[_EVIDENCE + place :] for result in results])
            for place, name in enumerate(explaining)
        },
    )


class _Task(NamedTuple):
    """What differs from fold to fold."""

    fold: Fold
    n_inner: int
    common: IntArray
    """See `common_bags`."""
    is_new: BoolArray
    """Which of its test bags no earlier fold holds out."""


class _Study(NamedTuple):
    """What every fold needs besides the bags."""

    target: Target
    estimators: dict[str, Any]
    candidates: list[str]
    looking_up: list[str]
    """See `Work.looking_up`."""
    explaining: list[str]
    """The methods whose evidence is wanted."""
    scoring: str
    random_state: int | None


_EVIDENCE = 1 + len(fields(Answers))
"""Where the evidence starts in a fold's result, after the choice and the answers."""


def _run_fold(bags: Bags, task: _Task, study: _Study) -> Arrays:
    fitter = FoldFitter(bags, study.target, task.fold)
    if task.n_inner:
        answers, chosen = _answer_and_choose(fitter, bags, task, study)
    else:
        answers, chosen = fitter.answer(study.estimators, study.looking_up), 0
    evidence = [fitter.explain(name, task.is_new) for name in study.explaining if task.is_new.any()]
    return [np.array(chosen), *vars(answers).values(), *evidence]


def _answer_and_choose(
    fitter: FoldFitter, bags: Bags, task: _Task, study: _Study
) -> tuple[Answers, int]:
    """A fold's answers, and the position of the candidate that its training bags favour."""
    train, score = task.fold[0], study.target.scores[study.scoring]
    chooser = Chooser(bags[train], fitter.learned, score, task.n_inner, study.random_state)
    common = fitter.for_fold((task.common, train))

    def hear(name: str) -> None:
        model, seen, _ = fitter.fitted[name]
        if name in study.looking_up:
            with suppress(ValueError):  # The common bags can be too few, or of one class.
                model, _, seen = common.fit(study.estimators[name])
        if name in study.candidates:
            chooser.hear(name, model, seen)

    answers = fitter.answer(study.estimators, study.looking_up, hear)
    return answers, study.candidates.index(chooser.choose() or study.candidates[0])


def _first_held_out(folds: list[Fold], n_bags: int) -> Iterator[BoolArray]:
    is_new = np.ones(n_bags, dtype=bool)
    for _, test in folds:
        yield is_new[test]
        is_new[test] = False


def _pack(bags: Bags, tasks: list[_Task], parts: list[Arrays]) -> NDArray[np.float32]:
    """One method's evidence, which is the first of each fold's arrays, in the instances' order."""
    packed = np.full((bags.n_instances, *parts[0][0].shape[1:]), np.nan, dtype=np.float32)
    for task, arrays in zip(tasks, parts, strict=True):
        if arrays:
            packed[bags.rows_of(task.fold[1][task.is_new])] = arrays[0]
    return packed

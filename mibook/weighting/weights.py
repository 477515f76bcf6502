"""From scores to weights, for training bags and for queries whose class is unknown."""

from collections.abc import Callable
from typing import Self, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import expit
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from ..bags import Bags, BagsLike, FloatArray, IntArray, as_bags, check_same_features, digest
from ..findings import Finding, InputError, Option
from ..options import check_choice
from ..target import REGRESSION, encode_labels, make_target
from .auto import AutoRule, best_rule, center_and_scale
from .evidence import Evidence, presence
from .scores import Score, find_score, score_and_spread
from .selection import check_selection, select_instances

Judge: TypeAlias = Callable[[Bags], tuple[IntArray, FloatArray]]
"""A fitted classifier: for bags as they are weighted, each one's class and its confidence."""

QUERY_RULES = {
    "constant": "Equal weights",
    "intermediate": "Weights for the class that equal query weights predict",
    "intermediate_unweighted": "Weights for the class that no weighting at all predicts",
    "hypothesis_score": "Weights for the class under which the mean score is largest",
    "hypothesis_confidence": "Weights for the class under which the classifier is surest",
}
NORMALIZATIONS = ("none", "sum", "mean")
LIMIT = 30.0
"""Standardised scores stop here, so that no weight rounds to 0 or inverts to infinity."""
TIE = 1e-9


class InstanceWeighting(BaseEstimator):
    """Learns instance weights, or a selection of instances, from the training bags.

    Give it to a classifier as `weighting=`. It is also a pipeline step that attaches its weights
    to the bags; having no classifier to ask, it then takes the query rules "constant" and
    "hypothesis_score". Weights that the bags already have are multiplied by the learned ones.

    Parameters
    ----------
    score : a name in `SCORES`, a `Score`, or None to learn nothing and use the bags' own weights.
        "auto" needs no query rule, and chooses how sharp its weights are from the training bags.
    query : how to weight a bag of unknown class; a name in `QUERY_RULES`.
    selection, cutoff : a rule in `SELECTIONS`, which makes each learned weight 0 or 1.
    normalize : make each bag's weights "sum" to 1, or have "mean" 1.
    invert : use 1 / weight. By default only for a classifier with `pairing="weighted"`.
    correct_hubs : have kNN discount the training bags that lie near everything. By default only
        for the weights of "auto".
    mild : keep the weights of "auto" near equal. By default only for a classifier whose distance
        or kernel is not `smd` or `hmd`.
    task : "classification" or "regression". By default the model's; in a pipeline step, labels with
        fractions are numbers. Numbers take the scores "auto" and "pearson", and no query rule.
    metric, n_jobs : by default the classifier's.
    n_nearest_instances, radius, n_nearest_bags : as in `instance_scores`.

    Attributes
    ----------
    bags_ : the training bags under their weights.
    scores_ : their scores, one array per bag.
    rule_ : the `sharpness` and `by_spread` that "auto" chose; None for other weights.

    Examples
    --------
    >>> bags = [[[0], [5]], [[1], [5]], [[9], [5]], [[8], [5]]]
    >>> step = InstanceWeighting("pearson", selection="top", cutoff=1)
    >>> step.fit_transform(bags, ["a", "a", "b", "b"]).weights[0]
    array([1., 0.])
    """

    def __init__(
        self,
        score: str | Score | None = "auto",
        query: str = "constant",
        *,
        selection: str | None = None,
        cutoff: float | None = None,
        normalize: str = "none",
        invert: bool | None = None,
        correct_hubs: bool | None = None,
        mild: bool | None = None,
        task: str | None = None,
        metric: str | None = None,
        n_nearest_instances: int = 10,
        radius: float | None = None,
        n_nearest_bags: int = 5,
        n_jobs: int | None = None,
    ) -> None:
        self.score = score
        self.query = query
        self.selection = selection
        self.cutoff = cutoff
        self.normalize = normalize
        self.invert = invert
        self.correct_hubs = correct_hubs
        self.mild = mild
        self.task = task
        self.metric = metric
        self.n_nearest_instances = n_nearest_instances
        self.radius = radius
        self.n_nearest_bags = n_nearest_bags
        self.n_jobs = n_jobs

    def _check(self) -> None:
        check_choice("query rule", self.query, QUERY_RULES)
        if self._target.task == REGRESSION and self.query != "constant":
            raise ValueError(
                f"query={self.query!r} guesses a class, but the labels are numbers. Leave it out: "
                "new bags are then weighted just as the training bags are."
            )
        check_choice("normalization", self.normalize, NORMALIZATIONS)
        for name in ("invert", "correct_hubs", "mild"):
            if not isinstance(value := getattr(self, name), bool | np.bool_ | None):
                raise ValueError(f"{name} must be True, False or None, not {value!r}.")
        if self.selection is None:
            if self.cutoff is not None:
                raise ValueError("A cutoff needs a rule. Give selection=, such as 'fraction'.")
        elif self.score is None:
            raise ValueError("Selection needs a score. Give score=, such as 'pearson'.")
        elif check_selection(self.selection, self.cutoff)[0].is_global and self._score.per_class:
            raise InputError(
                Finding(
                    "scores per class",
                    "A global threshold cannot be put on {name!r} scores: they depend on the class "
                    "sizes, so they compare only within a class. Use {option}.",
                    name=self.score,
                    option=Option("selection", "fraction"),
                )
            )

    @property
    def _score(self) -> Score:
        assert self.score is not None
        return find_score(self.score, self._target.task)

    @property
    def _is_auto(self) -> bool:
        return self.score == "auto" and self.selection is None

    @property
    def wants_hubs_corrected(self) -> bool:
        """`correct_hubs`, with its default filled in."""
        return self._is_auto if self.correct_hubs is None else bool(self.correct_hubs)

    def fit(self, X: BagsLike, y: ArrayLike) -> Self:
        """Score the training instances, each under its bag's label and without its own group."""
        bags = self._train = as_bags(X)
        self._target = make_target(y, bags, task=self.task)
        self._check()
        self.n_features_in_ = bags.n_features
        self._codes = np.zeros(len(bags), dtype=np.int64)  # Numbers have one column of scores.
        if self._target.task != REGRESSION:
            self.classes_, self._codes = encode_labels(self._target.values, bags)
        # Scores and ties take the classes as they first appear, so that their names play no part.
        self._order = pd.unique(self._codes)
        self.rule_: AutoRule | None = None
        if self.score is None:
            self.bags_ = self._attach(bags, np.ones(bags.n_instances))
            return self
        # The steps below share one pass, which a fitted model has no reason to hold on to.
        self._train = bags.shared()
        learned, self._train = self._fit_weights(self._train), bags
        self.bags_ = self._attach(bags, learned)
        return self

    def _fit_weights(self, bags: Bags) -> FloatArray:
        codes, present = self._codes[bags.owners], presence(bags)
        scores = self._table(bags, is_training=True)[np.arange(len(codes)), codes]
        self.scores_ = bags.split(scores)
        pools = [
            scores[present & (codes == code) if self._score.per_class else present]
            for code in range(len(self._order))
        ]
        self.center_, self.scale_ = np.transpose([center_and_scale(pool) for pool in pools])
        if self._is_auto:
            evidence = self._evidence(bags, is_training=True)
            hubs, mild = self.wants_hubs_corrected, bool(self.mild)
            self.rule_ = evidence.recall(
                ("rule", hubs, mild),
                lambda: best_rule(evidence, *score_and_spread(evidence), hubs=hubs, mild=mild),
            )
        learned = self._learned(bags, self._codes, is_training=True)
        self._constant = 1.0 if self.selection else learned[present].mean()
        return learned

    def fit_transform(self, X: BagsLike, y: ArrayLike) -> Bags:
        """The training bags, weighted under their labels. `transform` treats bags as queries."""
        return self.fit(X, y).bags_

    def class_scores(self, X: BagsLike) -> list[FloatArray]:
        """For each new bag, its instances' scores (rows) under each of `classes_` (columns).

        For numbers there is one column.
        """
        bags = self._read(X)
        if self.score is None:
            raise ValueError("There are no scores, since score is None.")
        return bags.split(self._table(bags))

    def transform(self, X: BagsLike, judge: Judge | None = None) -> Bags:
        """New bags under the weights of the query rule. Classifiers pass `judge` themselves."""
        bags = self._read(X)
        if self.score is None:
            return self._attach(bags, np.ones(bags.n_instances))
        if self._score.label_free:
            return self._assuming(bags, np.zeros(len(bags), dtype=np.int64))
        if self.query == "constant":
            return self._equal(bags)
        if self.query == "hypothesis_score":
            table = self._table(bags) * presence(bags)[:, None]
            return self._assuming_best(bags, np.add.reduceat(table, bags.offsets[:-1]))
        if judge is None:
            raise ValueError(
                f"query={self.query!r} asks a classifier, which a pipeline step cannot. Give this "
                "weighting to a classifier as weighting=, or use 'constant' or 'hypothesis_score'."
            )
        if self.query == "hypothesis_confidence":
            confidences = [
                judge(self._assuming(bags, np.full(len(bags), code)))[1]
                for code in range(len(self._order))
            ]
            return self._assuming_best(bags, np.column_stack(confidences))
        first = self._equal(bags) if self.query == "intermediate" else bags
        return self._assuming(bags, judge(first)[0])

    def _read(self, X: BagsLike) -> Bags:
        if not hasattr(self, "bags_"):
            check_is_fitted(self, "bags_")
        bags, names = as_bags(X), self._train.feature_names
        check_same_features(bags, self.n_features_in_, names, other="the training bags")
        return bags

    def _evidence(self, bags: Bags, is_training: bool) -> Evidence:
        metric = "euclidean" if self.metric is None else self.metric
        return Evidence.of(
            bags, self._train, self._target, is_training, metric=metric, n_jobs=self.n_jobs
        )

    def _table(self, bags: Bags, *, is_training: bool = False) -> FloatArray:
        """The scores, with a column for each of `classes_`."""
        table = self._score.table(self._evidence(bags, is_training), vars(self))
        return table.take(self._order.argsort(), axis=1)

    def _equal(self, bags: Bags) -> Bags:
        return self._attach(bags, np.full(bags.n_instances, self._constant))

    def _assuming(self, bags: Bags, codes: IntArray) -> Bags:
        return self._attach(bags, self._learned(bags, codes))

    def _assuming_best(self, bags: Bags, merits: FloatArray) -> Bags:
        return self._assuming(bags, self._order[_first_largest(merits[:, self._order])])

    def _learned(self, bags: Bags, codes: IntArray, *, is_training: bool = False) -> FloatArray:
        """The learned weight of each instance, if the bags have the classes `codes`."""
        if self.rule_ is not None:
            return self.rule_.weights(*score_and_spread(self._evidence(bags, is_training)))
        codes = codes[bags.owners]
        scores = self._table(bags, is_training=is_training)[np.arange(len(codes)), codes]
        if self.selection is None:
            return expit(((scores - self.center_[codes]) / self.scale_[codes]).clip(-LIMIT, LIMIT))
        present = presence(bags)

        def select() -> FloatArray:
            kept, each = np.zeros(len(scores)), bags.present().split(scores[present])
            kept[present] = np.concatenate(select_instances(each, str(self.selection), self.cutoff))
            return kept

        return bags.recall(("kept", self.selection, self.cutoff, digest(scores)), select)

    def _attach(self, bags: Bags, learned: FloatArray) -> Bags:
        weights = learned if bags.instance_weights is None else learned * bags.instance_weights
        present, starts = weights > 0, bags.offsets[:-1]
        if self.invert:
            weights = np.divide(1, weights, out=np.zeros(len(weights)), where=present)
        if self.normalize != "none":
            totals = np.add.reduceat(weights, starts)
            if self.normalize == "mean":
                totals /= np.add.reduceat(present, starts, dtype=np.int64)
            weights = weights / np.repeat(totals, bags.sizes)
        return bags.with_weights(weights)


def _first_largest(values: FloatArray) -> IntArray:
    """Each row's largest column, where rounding does not break a tie."""
    slack = TIE * np.abs(values).max(axis=1, keepdims=True)
    return (values >= values.max(axis=1, keepdims=True) - slack).argmax(axis=1)

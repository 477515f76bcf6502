"""A fitted method, with what is needed to use it on someone else's data."""

import math
import warnings
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.base import clone

from ..bags import Bags, BagsLike, FloatArray, as_bags
from ..classifiers.blending import calibrate
from ..data import Dataset
from ..distances import estimate_seconds
from ..evaluation.cohorts import Profile, profile_of, unfamiliar
from ..evaluation.entries import imputing, steps_of
from ..evaluation.experiment import unpack
from ..evaluation.fitting import held_out_answers, through_steps
from ..evaluation.folds import most_folds
from ..findings import Finding
from ..options import check_level
from ..target import Classes, Numbers, Target
from ..transformers import BagImputer

CALIBRATION_FOLDS = 5
LEVEL = 0.95
SCORING_SECONDS = 60
"""What a pass over all pairs of training instances may take, for their scores alone."""
_TAKING_BAGS = ("decision_function", "score", "transform")
"""The estimator's methods that a model passes on, once it has filled in missing values."""
NOTHING_FOUND = Finding(
    "nothing found",
    "Do not trust these predictions: the study that made this model found nothing that predicts "
    "the {label} better than guessing.",
)


@dataclass(eq=False, repr=False)
class Model:
    """What `load_model` returns. It predicts as its `estimator` does, and has its attributes.

    `predict` warns of bags far outside the training data, and if the study found nothing.
    """

    estimator: Any
    profile: Profile | None = None
    """The ranges of the training data."""
    reading: dict[str, Any] = field(default_factory=dict)
    """The options of `load` with which the training data was read."""
    positive: Any = None
    """The class that scores speak of, if the user named one."""
    label_counts: dict[Any, int] = field(default_factory=dict)
    """The training bags in each class."""
    calibration: dict[str, Any] = field(default_factory=dict)
    """A `slope` and `shifts` that make probabilities, or the `errors` that make intervals."""
    scorer: Any = None
    """Scores instances, where the estimator does not."""
    found: bool | None = None
    """Whether the study did better than guessing; None if there was no study."""
    scores: pd.DataFrame | None = None
    """The study's cross-validated measures: a row for each, with `mean`, `low` and `high`."""
    holds_instances: bool | None = None
    """Whether the file that it came from holds training instances."""
    holds_pooled_bags: bool | None = None
    """Whether that file holds a row that summarises each training bag, with its label."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "estimator":
            raise AttributeError(name)
        found = getattr(self.estimator, name)
        if name not in _TAKING_BAGS:
            return found
        return lambda X, *more, **options: found(self.prepare(X), *more, **options)

    def __repr__(self) -> str:
        return f"Model({self.estimator!r}, holds_instances={self.holds_instances})"

    @property
    def feature_names(self) -> list[str] | None:
        names = self.profile and self.profile.feature_names
        names = names or getattr(steps_of(self.estimator)[0], "feature_names_", None)
        return list(names) if names else None

    @property
    def target(self) -> Target:
        """What it predicts, with no labels in it."""
        if not hasattr(self.estimator, "classes_"):
            return Numbers(np.empty(0))
        classes = self.classes_
        positive = classes.tolist()[1] if self.positive is None else self.positive
        return Classes(classes[:0], classes, positive if len(classes) == 2 else None)

    def doubts(self, bags: Bags) -> tuple[pd.DataFrame, list[Finding]]:
        """Which features of which bags are unfamiliar, and every reason for distrust."""
        flags, findings = pd.DataFrame(index=range(len(bags))), list[Finding]()
        if self.profile and bags.n_features == len(self.profile.low):
            flags, findings = unfamiliar(self.profile, bags)
        return flags, findings + [NOTHING_FOUND] * (self.found is False)

    def prepare(self, bags: BagsLike) -> Bags:
        """The bags with missing values filled in: as the estimator would, or by training means."""
        bags = as_bags(bags, allow_missing=isinstance(bags, Bags), as_stored=True)
        first = steps_of(self.estimator)[0]
        if isinstance(first, BagImputer):
            return first.transform(bags)
        if not bags.has_missing or not self.profile:
            return bags
        means = Bags([self.profile.average[None]], feature_names=self.profile.feature_names)
        return BagImputer().fit(means).transform(bags)

    def predict(self, bags: BagsLike) -> NDArray[Any]:
        bags = as_bags(bags, allow_missing=isinstance(bags, Bags), as_stored=True)
        predicted = self.estimator.predict(self.prepare(bags))
        for doubt in self.doubts(bags)[1]:
            warnings.warn(str(doubt), stacklevel=2)
        return predicted

    @property
    def has_probabilities(self) -> bool:
        return "slope" in self.calibration or hasattr(self.estimator, "predict_proba")

    def predict_proba(self, bags: BagsLike) -> FloatArray:
        """The probability of each class, in the order of `classes_`."""
        if "slope" not in self.calibration:
            return self.estimator.predict_proba(self.prepare(bags))
        margins = _margins(self.target.support(self.estimator, self.prepare(bags)))
        return softmax(self.calibration["slope"] * margins + self.calibration["shifts"], axis=1)

    def predict_interval(self, bags: BagsLike, level: float = LEVEL) -> FloatArray:
        """For each bag, two numbers between which its label lies with the chance `level`."""
        if not isinstance(self.target, Numbers):
            raise ValueError("This model predicts classes, which have no interval.")
        level = check_level(level)
        if _gives(self.estimator, "predict_interval"):
            last, bags = through_steps(self.estimator, self.prepare(bags))
            return last.predict_interval(bags, level=level)
        errors = np.append(self.calibration.get("errors", []), np.inf)
        reach = errors[math.ceil(level * len(errors)) - 1]
        return self.estimator.predict(self.prepare(bags))[:, None] + [-reach, reach]

    @property
    def scores_instances(self) -> bool:
        return self.scorer is not None or _gives(self.estimator, "predict_instances")

    def predict_instances(self, bags: BagsLike) -> list[FloatArray]:
        """For each bag, its instances' evidence for each class, or their contributions."""
        scorer = self.estimator if self.scorer is None else self.scorer
        last, bags = through_steps(scorer, self.prepare(bags))
        return (getattr(last, "class_scores", None) or last.predict_instances)(bags)


def _gives(estimator: Any, method: str) -> bool:
    return hasattr(steps_of(estimator)[-1], method)


def describe_model(estimator: Any, data: Dataset) -> Model:
    """A fitted estimator, with what its training data says of ranges, reading and classes."""
    # The table of labels is the training cohort's own, and may list its patients.
    reading = {name: None if name == "labels" else each for name, each in data.options.items()}
    model = Model(estimator, profile_of(data.bags), reading)
    if data.labels is not None and isinstance(model.target, Classes):
        target = unpack(data, None)[1]
        counts = pd.Series(target.values).value_counts().sort_index()
        model.label_counts = dict(zip(counts.index.tolist(), counts.tolist(), strict=True))
        named = [each for each in model.label_counts if str(each) == str(data.positive)]
        model.positive = named[0] if named else None
    return model


def fit_model(method: Any, data: Dataset, *, scorer: Any = None) -> Model:
    """Fit a method on all the data, so that it gives probabilities or intervals too.

    `scorer` scores the instances if the method cannot: an estimator with `predict_instances`, or
    an `InstanceWeighting`, behind any steps. The latter is left out for numbers, and for data too
    large to compare all its instances.
    """
    bags, target = unpack(data, None)
    bags = bags.shared()

    def ready(estimator: Any) -> Any:
        return clone(imputing(estimator) if bags.has_missing else estimator)

    if not hasattr(method, "predict"):
        raise ValueError(f"The saved method, {method!r}, cannot predict.")
    model = describe_model(ready(method).fit(bags, target.values), data)
    if _gives(scorer, "class_scores") and (
        isinstance(target, Numbers) or estimate_seconds(bags) > SCORING_SECONDS
    ):
        scorer = None
    if scorer is not None and not _gives(method, "predict_instances"):
        model.scorer = ready(scorer).fit(bags, target.values)
    says_how_sure = "predict_proba" if isinstance(target, Classes) else "predict_interval"
    if not _gives(model.estimator, says_how_sure):
        model.calibration = _calibration(ready(method), bags, target)
    return model


def _calibration(method: Any, bags: Bags, target: Target) -> dict[str, Any]:
    """What makes probabilities or intervals, learned from the method's held-out answers."""
    n_folds = min(CALIBRATION_FOLDS, most_folds(bags, target))
    said = held_out_answers(method, bags, target, n_folds) if n_folds > 1 else None
    if not isinstance(target, Classes):
        return {"errors": np.sort(abs(said.truth - said.predicted[0])) if said else np.empty(0)}
    counts = np.bincount(target.encode(target.values))
    if said:
        slope, shifts = calibrate(_margins(said.support[0]), said.truth, counts)
    else:
        slope, shifts = calibrate(np.empty((0, len(counts))), np.empty(0, np.int64), counts)
    return {"slope": slope, "shifts": shifts + np.log(counts)}


def _margins(support: FloatArray) -> FloatArray:
    """Decision values about their mean. A class that was never seen is as far behind as any."""
    seen = np.where(np.isfinite(support), support, np.nan)
    seen = np.nan_to_num(np.where(np.isnan(seen), np.fmin.reduce(seen, axis=1)[:, None], seen))
    return (seen - seen.mean(axis=1, keepdims=True)) / 2

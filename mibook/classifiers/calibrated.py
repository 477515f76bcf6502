"""What the classifiers that blend members share: probabilities, decisions and evidence."""

from collections import Counter
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import softmax
from sklearn.base import ClassifierMixin

from ..bags import Bags, BagsLike, FloatArray, IntArray
from ..options import check_choice
from ..target import encode_labels
from .blending import calibrate
from .ensemble import Blend
from .leakage import BagPredictor
from .linear import LinearEngine
from .members import ExactMembers
from .task import Task

VIEW_WORDS = {
    "instances": "the bag's most telling instances",
    "rare_instances": "a few outlying instances",
    "average": "the bag's average instance",
    "extremes": "each feature's extremes and spread",
    "smd": "smd to the training bags",
    "whitened_mean": "the bag's average instance, whitened",
    "joint": "distances, extremes and means together",
    "pooled": "each feature's minimum, maximum and mean",
    "wide_kernel": "a wide set kernel",
    "narrow_kernel": "a narrow set kernel",
    "hmd_to": "hmd to the training bags",
    "hmd_from": "hmd from the training bags",
    "single": "the closest instances in the training bags",
}
SCALING_WORDS = {"none": "features as given", "standard": "standardised features", "rank": "ranks"}


class BlendClassifier(ClassifierMixin, BagPredictor):
    """A `Blend` whose held-out scores calibrate it. A subclass chooses the members.

    Inside, classes are numbered as they first appear, so that their names decide nothing.
    """

    scoring: str
    n_jobs: int | None
    _allows_missing = True
    _as_stored = True

    def _choose_members(self, bags: Bags, classes: NDArray[Any]) -> Blend:
        """An unfitted blend. `classes` are in the order of the task's columns."""
        raise NotImplementedError

    def _read(self, X: BagsLike, *, reset: bool = False) -> Bags:
        # Missing values are filled only where the user allowed them when making the bags.
        return super()._read(X if isinstance(X, Bags) else Bags(X), reset=reset)

    def fit(self, X: BagsLike, y: ArrayLike) -> Self:
        check_choice("scoring", self.scoring, ("balanced_accuracy", "accuracy"))
        bags = self._read(X, reset=True)
        self.classes_, sorted_codes = encode_labels(y, bags)
        codes, self._order = pd.factorize(sorted_codes)
        task, self._counts = Task.of_classes(bags, codes), np.bincount(codes)
        self._blend = self._choose_members(bags, self.classes_[self._order])
        held_out, truth = self._blend.fit(bags, task, self.n_jobs).held_out, codes[task.testable]
        self._slope, self._shifts = calibrate(held_out, truth, self._counts)

        scores = np.full(task.targets.shape, np.nan)
        scores[task.testable] = held_out
        self.held_out_proba_ = self._by_name(softmax(self._decide(scores, "accuracy"), axis=1))
        self.held_out_decision_ = self._by_name(self._decide(scores))
        self.members_ = self._blend.members
        hits = self._decide(held_out).argmax(axis=1) == truth
        self.summary_ = self._summarise(hits, truth, "bag" if bags.groups is None else "group")
        self.training_ = (bags, self.classes_[sorted_codes]) if self._blend.exact else None
        return self

    def _summarise(self, hits: NDArray[np.bool_], truth: IntArray, unit: str) -> str:
        if not len(hits):
            return (
                f"Too few classes have more than one {unit} to hold any out, so all members count "
                "alike and the probabilities are not calibrated."
            )

        def shares(column: str, words: dict[str, str]) -> str:
            sums = Counter[str]()
            for name, weight in zip(self.members_[column], self.members_["weight"], strict=True):
                sums[words[name]] += weight
            return "; ".join(f"{name} ({w:.0%})" for name, w in sums.most_common(3) if w >= 0.005)

        tested = np.unique(truth)
        recalls = np.array([hits[truth == code].mean() for code in tested])
        text = (
            f"The blend relies most on: {shares('view', VIEW_WORDS)}. "
            f"It works on: {shares('scaling', SCALING_WORDS)}. "
            f"On held-out training {unit}s, its balanced accuracy is about {recalls.mean():.0%}, "
            f"where guessing gets {1 / len(self.classes_):.0%}."
        )
        if untested := np.delete(self.classes_[self._order], tested).tolist():
            text += f" Classes with only one {unit} were not tested: {str(untested)[1:-1]}."
        return text

    def _scores(self, X: BagsLike) -> FloatArray:
        bags = self._read(X)
        return self._blend.scores(bags, self.n_jobs)

    def _decide(self, scores: FloatArray, scoring: str | None = None) -> FloatArray:
        """Log-probabilities up to a constant; for balanced accuracy, under equal class shares."""
        values = self._slope * scores + self._shifts
        return values + np.log(self._counts) if (scoring or self.scoring) == "accuracy" else values

    def _by_name(self, table: FloatArray) -> FloatArray:
        """The columns in the order of `classes_`."""
        return table[:, self._order.argsort()]

    def predict_proba(self, X: BagsLike) -> FloatArray:
        """Calibrated for bags whose classes are as frequent as among the training bags."""
        chances = softmax(self._decide(self._scores(X), "accuracy"), axis=1)
        return self._by_name(chances)

    def decision_function(self, X: BagsLike) -> FloatArray:
        """Positive for the second of two classes; with more classes, a column for each."""
        values = self._by_name(self._decide(self._scores(X)))
        return values[:, 1] - values[:, 0] if len(self.classes_) == 2 else values

    def predict(self, X: BagsLike) -> NDArray[Any]:
        winners = self._decide(self._scores(X)).argmax(axis=1)
        return self.classes_[self._order[winners]]

    def predict_instances(self, X: BagsLike) -> list[FloatArray]:
        """For each bag, a table of its instances by `classes_`: the evidence for each class.

        It is comparable across bags, and reads no label. The average training instance has 0,
        and the unit is about one standard deviation of the training instances.
        """
        bags = self._read(X)
        return [self._by_name(each) for each in self._blend.instance_scores(bags, self.n_jobs)]

    def export_state(self) -> dict[str, Any]:
        """What a model file keeps.

        order : for each column of the scores, its class's position in `classes_`.
        counts : the number of training bags of each column's class.
        slope, shifts : the probabilities are softmax(slope · scores + shifts + log counts).
        summary : `summary_`.
        engine : what gives the scores; see `LinearEngine.export_state`.
        exact : what members that keep the training bags add; see `ExactMembers.export_state`.
        """
        return {
            "order": self._order,
            "counts": self._counts,
            "slope": self._slope,
            "shifts": self._shifts,
            "summary": self.summary_,
            "engine": self._blend.linear.export_state(),
            "exact": self._blend.exact and self._blend.exact.export_state(),
        }

    def import_state(self, state: dict[str, Any]) -> None:
        self._order, self._counts = state["order"], state["counts"]
        self._slope, self._shifts, self.summary_ = state["slope"], state["shifts"], state["summary"]
        exact = ExactMembers.from_state(state["exact"]) if state.get("exact") else None
        self._blend = Blend(LinearEngine.from_state(state["engine"]), exact)

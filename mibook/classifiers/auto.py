"""The classifier that needs no settings: a blend of several views of a bag, chosen by size."""

from typing import Any

from numpy.typing import NDArray

from ..bags import Bags
from .calibrated import BlendClassifier
from .ensemble import Blend
from .linear import SUMMARIES, LinearEngine
from .members import MEMBERS, ExactMembers, affords_exact, exact_seconds


class AutoBagClassifier(BlendClassifier):
    """A blend of small models, weighted by how well each predicts held-out training bags.

    Some score instances, as in `InstanceClassifier`. The others compare whole bags: by their exact
    distances where the data are small, and through landmarks, in linear time, where they are not.
    It scales features and fills missing values by itself, and keeps the bags' groups together in
    its inner validation. Nothing in it is left to chance.

    Parameters
    ----------
    scoring : what `predict` aims at. With "balanced_accuracy" every class counts alike, so it gives
        the class whose probability is the largest multiple of its share of the training bags. With
        "accuracy" it gives the most probable class. `predict_proba` is the same for both.
    n_jobs : threads, which do not change the result; every core by default.

    Attributes
    ----------
    summary_ : what it chose, in plain words.
    members_ : a row for each `view` and `scaling`, with the `weight` of its members.
    held_out_proba_, held_out_decision_ : for each training bag, a column for each class, from
        members that did not see its group. The largest decision is what `predict` would give.
        A bag whose class is in no other group has NaN.

    Examples
    --------
    >>> bags = [[[i], [i + 100 * (i % 2)]] for i in range(20)]
    >>> model = AutoBagClassifier().fit(bags, ["near", "far"] * 10)
    >>> model.predict([[[3], [4]], [[3], [104]]]).tolist()
    ['near', 'far']
    """

    def __init__(self, *, scoring: str = "balanced_accuracy", n_jobs: int | None = None) -> None:
        self.scoring = scoring
        self.n_jobs = n_jobs

    @staticmethod
    def estimate_seconds(bags: Bags, n_classes: int = 2) -> float:
        """Roughly what one core needs for one fit, from the shape of the bags alone."""
        exact = exact_seconds(bags) if affords_exact(bags) else 0
        return exact + LinearEngine.estimate_seconds(bags, n_classes)

    def _choose_members(self, bags: Bags, classes: NDArray[Any]) -> Blend:
        if affords_exact(bags):
            return Blend(LinearEngine(), ExactMembers(MEMBERS))
        return Blend(LinearEngine(SUMMARIES))

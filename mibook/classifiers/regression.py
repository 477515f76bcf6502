"""The regressor that needs no settings: a blend of models on means, sums and extremes."""

from copy import copy
from dataclasses import asdict, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats
from scipy.optimize import nnls
from sklearn.base import RegressorMixin

from ..bags import Bags, BagsLike, FloatArray
from ..options import check_level
from ..runtime.blas import one_blas_thread
from ..runtime.parallel import run_tasks
from ..target import REGRESSION, make_target
from .ensemble import Blend
from .leakage import BagPredictor
from .linear import Chunk, LinearEngine, Views, draw_sample, map_chunks
from .linear.views import Features
from .summaries import INSTANCE_VIEWS, Summaries, Summariser, total_weights
from .tables import Forest, Kernel, Linear
from .task import Task


class Member(NamedTuple):
    """A learner, and the table of `Summariser` that it sees."""

    learner: Any
    view: str
    summed: bool = False

    @property
    def additive(self) -> bool:
        """Whether its prediction is a sum of one term for each instance."""
        return isinstance(self.learner, Linear) and self.view in INSTANCE_VIEWS


FORESTS = {
    "a forest on means, sums and extremes": Member(Forest(0.1), "all"),
    "a forest on means": Member(Forest(1 / 3), "standard"),
}
SMOOTH = {
    "a kernel on means, sums and extremes": Member(Kernel("standard"), "all"),
    "a kernel on means": Member(Kernel("standard"), "standard"),
    "a kernel on whitened means": Member(Kernel("whitened"), "standard"),
    "a Manhattan kernel on means": Member(Kernel("given", "manhattan"), "given"),
    "a Manhattan kernel on sums": Member(Kernel("given", "manhattan", 3), "given", True),
    "a kernel on the kinds of instances": Member(Kernel("given", sharpness=3), "rank_kernel", True),
    "a line in means, sums and extremes": Member(Linear(standardise=True), "all"),
    "a line in means": Member(Linear(), "standard"),
    "a line in sums": Member(Linear(standardise=True), "standard", True),
    "a mean of instance values": Member(Linear(), "kernel"),
    "a sum of instance values": Member(Linear(), "kernel", True),
    "a mean of smooth instance values": Member(Linear(), "wide_kernel"),
    "a sum of smooth instance values": Member(Linear(), "wide_kernel", True),
    "a sum of instance values from ranks": Member(Linear(), "rank_kernel", True),
}
MEMBERS = SMOOTH | FORESTS
HOPELESS = 2.0
"""Forests are slow, so one is dropped early if its error is this many times the best so far."""
ENGINE = "the bag's most telling instances"
"""The member that is the linear engine's own blend."""
SHRINKAGE = 15.0
"""The penalty on the members' squared weights, in units of the best one's error on one bag."""
LIKENESSES = 2**25
"""Instances × landmarks stops here, within 128 to 512 landmarks."""


def weigh_members(held_out: FloatArray, labels: FloatArray) -> FloatArray:
    """Non-negative ridge weights for held-out values by member and bag; 0 where none helps.

    The penalty follows the error: where one member is nearly exact, little else is mixed in, and
    a member that is worse than the best by more than chance pays more.
    """
    # A member whose values are too timid is stretched first, or the penalty would keep it so.
    stretch = (held_out @ labels / np.maximum((held_out**2).sum(axis=1), 1e-12)).clip(1, 3)
    values = stretch[:, None] * held_out
    errors = np.maximum(((values - labels) ** 2).mean(axis=1), 1e-12)
    penalties = SHRINKAGE * (errors.min() + np.sqrt(len(labels)) * (errors - errors.min()))
    design = np.vstack([values.T, np.diag(np.sqrt(penalties))])
    return stretch * nnls(design, np.r_[labels, np.zeros(len(values))], maxiter=1000)[0]


class AutoBagRegressor(RegressorMixin, BagPredictor):
    """Predicts a number by a blend of small models, weighted by how they do on held-out bags.

    It scales features and fills missing values by itself, keeps groups together in its inner
    validation, and reads the instances bag by bag. Nothing in it is left to chance.

    Parameters
    ----------
    n_jobs : threads, which do not change the result; every core by default.

    Attributes
    ----------
    summary_ : what it chose, in plain words.
    members_ : a row for each `member`, with its `weight`.
    held_out_predictions_ : each training bag's prediction by members that did not see its group.
    baseline_ : a prediction is this plus the bag's values from `predict_instances`.

    Examples
    --------
    >>> bags = [[[i % 7], [i % 5], [i % 3]][: 1 + i % 3] for i in range(60)]
    >>> model = AutoBagRegressor().fit(bags, [np.sum(bag) for bag in bags])
    >>> model.predict([[[2], [3]]]).round(), model.predict_instances([[[2], [3]]])[0].round()
    (array([5.]), array([2., 3.]))
    """

    _allows_missing = True
    _as_stored = True

    def __init__(self, *, n_jobs: int | None = None) -> None:
        self.n_jobs = n_jobs

    @staticmethod
    def estimate_seconds(bags: Bags) -> float:
        """Roughly what one core needs for one fit, from the shape of the bags alone."""
        n_landmarks, n_features = _count_landmarks(bags), bags.n_features
        widths = {"all": 5 * n_features, "standard": n_features, "given": n_features}
        learners = sum(
            learner.estimate_seconds(len(bags), widths.get(view, n_landmarks))
            for learner, view, _ in MEMBERS.values()
        )
        summaries = bags.n_instances * (
            n_landmarks * (1.5e-8 + 1e-10 * n_features) + 2e-8 * n_features
        )
        return LinearEngine.estimate_seconds(bags) + summaries + learners

    def _read(self, X: BagsLike, *, reset: bool = False) -> Bags:
        # Missing values are filled only where the user allowed them when making the bags.
        return super()._read(X if isinstance(X, Bags) else Bags(X), reset=reset)

    def fit(self, X: BagsLike, y: ArrayLike) -> Self:
        bags = self._read(X, reset=True)
        target = make_target(y, bags, task=REGRESSION)
        self._centre, self._scale = float(target.values.mean()), float(target.values.std())
        task = Task.of(bags, (target.values[:, None] - self._centre) / self._scale, target.strata)
        if not (separable := bool(task.groups.any())):
            task = replace(task, groups=np.arange(len(bags)))
        with one_blas_thread():
            self._blend = Blend(LinearEngine()).fit(bags, task, self.n_jobs)
            by_engine = np.zeros(len(bags))
            by_engine[task.testable] = self._blend.held_out[:, 0]
            views = Views.learn(
                draw_sample(bags, task, self.n_jobs),
                precision=self._blend.linear.views.precision,
                n_landmarks=_count_landmarks(bags),
            )
            self._summariser = Summariser(views, float(total_weights(bags).mean()))
            self._summaries, self._task = self._summariser.summarise(bags, self.n_jobs), task
            self._learners: dict[str, Any] = {}
            smooth = self._fit_members(list(SMOOTH))
            best = min(np.mean((each - task.targets[:, 0]) ** 2) for each in [*smooth, by_engine])
            forests = self._fit_members(list(FORESTS), hopeless=HOPELESS * best)
            self._weigh(np.array([*smooth, *forests, by_engine]))
        self.summary_ = self._describe("group" if separable and bags.groups is not None else "bag")
        return self

    def _table(self, summaries: Summaries, member: Member) -> FloatArray:
        return self._summariser.table(summaries, member.view, summed=member.summed)

    def _fit_members(self, names: list[str], **options: float) -> list[FloatArray]:
        self._learners |= {name: copy(MEMBERS[name].learner) for name in names}

        def fit(name: str) -> FloatArray:
            return self._learners[name].fit(
                self._table(self._summaries, MEMBERS[name]), self._task, **options
            )

        return run_tasks(fit, names, n_jobs=self.n_jobs, title="Members")

    def _weigh(self, held_out: FloatArray) -> None:
        labels, folds, names = self._task.targets[:, 0], self._task.folds, [*MEMBERS, ENGINE]
        # The best of many members looks good by luck alone, which must not narrow the intervals.
        blended = np.zeros_like(labels)
        for inside in (folds == fold for fold in np.unique(folds)):
            weights = weigh_members(held_out[:, ~inside], labels[~inside])
            blended[inside] = weights @ held_out[:, inside]
        self.held_out_predictions_ = self._centre + self._scale * blended
        self._errors = self._scale * np.sort(np.abs(blended - labels))

        weights = pd.Series(weigh_members(held_out, labels), names, name="weight")
        self._weights = weights[weights > 0].to_dict()
        table = weights.rename_axis("member").reset_index()
        self.members_ = table.sort_values("weight", ascending=False, kind="stable")
        additive = [name for name, member in MEMBERS.items() if member.additive]
        shares = weigh_members(held_out[[names.index(name) for name in additive]], labels)
        self._additive = {name: float(w) for name, w in zip(additive, shares, strict=True) if w}
        needed = self._weights | self._additive
        self._learners = {name: each for name, each in self._learners.items() if name in needed}
        offset = sum(w * self._learners[name].intercept for name, w in self._additive.items())
        self.baseline_ = self._centre + self._scale * float(offset)

    def _describe(self, unit: str) -> str:
        if not self._weights:
            return f"No member predicts held-out training {unit}s, so every bag gets the mean."
        shares = pd.Series(self._weights).nlargest(3) / sum(self._weights.values())
        leaders = "; ".join(f"{name} ({w:.0%})" for name, w in shares.items() if w >= 0.005)
        r2 = 1 - (self._errors**2).mean() / self._scale**2
        return (
            f"The blend relies most on: {leaders}. On held-out training {unit}s, its R² is about "
            f"{r2:.2f}, where always predicting the mean gets 0."
        )

    def _predict(self, bags: Bags) -> FloatArray:
        total = np.zeros(len(bags))
        with one_blas_thread():
            summaries = self._summariser.summarise(bags, self.n_jobs)
            for name in ("standard", "extremes"):
                # A feature that barely varied in training must not send a line off the scale.
                low, high = self._summaries[name].min(axis=0), self._summaries[name].max(axis=0)
                summaries[name] = summaries[name].clip(2 * low - high, 2 * high - low)
            for name, weight in self._weights.items():
                if name == ENGINE:
                    total += weight * self._blend.scores(bags, self.n_jobs)[:, 0]
                else:
                    table = self._table(summaries, MEMBERS[name])
                    total += weight * self._learners[name].predict(table)
        return self._centre + self._scale * total

    def predict(self, X: BagsLike) -> FloatArray:
        return self._predict(self._read(X))

    def predict_interval(self, X: BagsLike, level: float = 0.95) -> FloatArray:
        """For each bag, the low and high end of an interval for its label.

        Its half-width is a quantile of the errors in `held_out_predictions_`, so it holds a share
        `level` of the labels of new bags that resemble the training bags.
        """
        check_level(level)
        predicted, n = self.predict(X), len(self._errors)
        # A new error is as likely to fall in any of the n + 1 gaps between the known ones.
        reach = np.quantile(self._errors, level, method="weibull")
        if level > n / (n + 1):  # Too few bags to tell: suppose that errors are normal.
            reach = max(
                reach, stats.t.ppf((1 + level) / 2, n - 1) * np.mean(self._errors**2) ** 0.5
            )
        return predicted[:, None] + [-reach, reach]

    def predict_instances(self, X: BagsLike) -> list[FloatArray]:
        """For each bag, its instances' contributions, which add up to its prediction − `baseline_`.

        They come from the members that are sums or means over instances. What the whole blend adds
        to those is shared out by the instances' weights.
        """
        bags = self._read(X)
        sizes = total_weights(bags) / self._summariser.usual_size
        rests = self._predict(bags) - self.baseline_

        def contribute(chunk: Chunk) -> list[FloatArray]:
            own = self._scale * self._instance_values(chunk, sizes[chunk.positions])
            left = rests[chunk.positions] - chunk.mean(own)
            return chunk.split(chunk.shares * (own + chunk.spread(left)))

        with one_blas_thread():
            parts = map_chunks(contribute, bags, with_absent=True, n_jobs=self.n_jobs)
        return [bag for part in parts for bag in part]

    def _instance_values(self, chunk: Chunk, sizes: FloatArray) -> FloatArray:
        """Values whose weighted mean in a bag is what the additive members say of it."""
        summariser, total = self._summariser, np.zeros(len(chunk.instances))
        features = Features(summariser.views, chunk)
        for name, weight in self._additive.items():
            (_, view, summed), slopes = MEMBERS[name], self._learners[name].coefficients
            slopes, each = (slopes[:-1], slopes[-1]) if summed else (slopes, 0)
            if view in summariser.bases:
                slopes = summariser.bases[view] @ slopes
            values = summariser.describe(features, view) @ slopes + each
            total += weight * (values * chunk.spread(sizes) if summed else values)
        return total

    def export_state(self) -> dict[str, Any]:
        """What a model file keeps. Loading fits the members to `summaries` again.

        centre, scale : members predict (label − centre) / scale.
        views, usual_size : what `Summariser` needs.
        summaries : by name, one table with a row per training bag. They are stored as bags, since
            the means and extremes of a small bag give its instances away.
        task : the training bags' standardised labels, their quantiles, and the units left out.
        weights, additive : by member, its weight in a prediction and in the contributions.
        engine : the member on the most telling instances; see `LinearEngine.export_state`.
        errors : the sizes of the held-out errors, sorted.
        baseline, summary : `baseline_` and `summary_`.
        """
        return {
            "centre": self._centre,
            "scale": self._scale,
            "views": asdict(self._summariser.views),
            "usual_size": self._summariser.usual_size,
            "summaries": {name: Bags([table]) for name, table in self._summaries.items()},
            "task": asdict(self._task),
            "weights": self._weights,
            "additive": self._additive,
            "engine": self._blend.linear.export_state(),
            "errors": self._errors,
            "baseline": self.baseline_,
            "summary": self.summary_,
        }

    def import_state(self, state: dict[str, Any]) -> None:
        """Become the model that `export_state` described."""
        self._centre, self._scale, self._errors = state["centre"], state["scale"], state["errors"]
        self._summariser = Summariser(Views(**state["views"]), state["usual_size"])
        self._summaries = {name: bags[0] for name, bags in state["summaries"].items()}
        self._task, self._blend = (
            Task(**state["task"]),
            Blend(LinearEngine.from_state(state["engine"])),
        )
        self._weights, self._additive = state["weights"], state["additive"]
        self.baseline_, self.summary_ = state["baseline"], state["summary"]
        self._learners = {}
        with one_blas_thread():
            self._fit_members([name for name in MEMBERS if name in self._weights | self._additive])


def _count_landmarks(bags: Bags) -> int:
    return int(np.clip(LIKENESSES // bags.n_instances, 128, 512))

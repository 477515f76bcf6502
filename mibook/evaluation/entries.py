"""From what a user gives as `methods` to the entries of one comparison."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

from sklearn.base import clone
from sklearn.pipeline import Pipeline, make_pipeline

from ..distances import DISTANCES
from ..options import check_choice
from ..transformers import BagImputer, BagPrototypes, BagScaler
from .landmarks import OnLandmarks
from .methods import METHODS, Method


class Scaling(NamedTuple):
    """How a scaling shows in an entry's name, in a figure's legend and in a sentence."""

    suffix: str
    legend: str
    words: str


SCALINGS = {
    "none": Scaling("", "as given", ""),
    "standard": Scaling(" (scaled)", "scaled", ", on standardised features"),
    "minmax": Scaling(" (minmax)", "minmax", ", on features scaled to one range"),
}


@dataclass(frozen=True, eq=False)
class Entry:
    """A method as one comparison runs it: under one scaling, and behind any steps it needs."""

    name: str
    family: str
    """The name without the scaling."""
    method: Method
    estimator: Any
    scaling: str = "none"
    is_own: bool = False
    """The user made the estimator, and named it."""
    is_as_recorded: bool = False
    """The estimator was made from the record just now. Any other runs as it is."""

    @property
    def title(self) -> str:
        """The entry in words."""
        return self.name if self.is_own else self.method.title + SCALINGS[self.scaling].words

    @property
    def legend(self) -> str:
        """Which series of a figure it belongs to."""
        return "baseline" if self.method.baseline else SCALINGS[self.scaling].legend

    @property
    def steps(self) -> list[Any]:
        return steps_of(self.estimator)

    @property
    def scores_instances(self) -> bool:
        return hasattr(self.steps[-1], "predict_instances")

    @property
    def plain(self) -> str | None:
        """The name of the entry that differs only in having no learned instance weights."""
        return self.method.plain and self.method.plain + SCALINGS[self.scaling].suffix

    @property
    def pairs_instances(self) -> bool:
        """Whether its time grows with the square of the instances, and mibook may reduce them."""
        return self.method.pairs == "instances" and self.is_as_recorded

    @property
    def pairs_bags(self) -> bool:
        return self.method.pairs is not None and self.is_as_recorded

    @property
    def n_prototypes(self) -> int | None:
        """To how many prototypes it reduces each bag, if it does."""
        return next((step.n for step in self.steps if isinstance(step, BagPrototypes)), None)

    @property
    def n_landmarks(self) -> int | None:
        """From how many of the training bags it learns, if not from all."""
        last = self.steps[-1]
        return last.n if isinstance(last, OnLandmarks) else None

    def on_prototypes(self, n: int) -> Self:
        """The entry behind a step that reduces each bag to `n` prototypes."""
        step = BagPrototypes(n, weighted=self.method.takes_weights)
        return replace(self, estimator=make_pipeline(step, *self.steps))

    def on_landmarks(self) -> Self:
        """The entry, learning from a sample of the training bags."""
        return replace(self, estimator=make_pipeline(OnLandmarks(self.estimator)))

    def imputing(self) -> Self:
        return replace(self, estimator=imputing(self.estimator))


def steps_of(estimator: Any) -> list[Any]:
    """A pipeline's steps, or the estimator alone."""
    if type(estimator) is not Pipeline:
        return [estimator]
    return [step for _, step in estimator.steps if step not in (None, "passthrough")]


def step_key(step: Any) -> str:
    """Equal for unfitted steps that do the same, so that methods can share them."""
    return f"{type(step)} {vars(step)}"


def imputing(estimator: Any) -> Pipeline:
    """The estimator behind a step that fills in missing values, unless it has one.

    Prototypes stay in front: they pass over missing values, and are then found once for all folds.
    """
    steps = list(estimator.steps) if type(estimator) is Pipeline else [("classifier", estimator)]
    place = int(isinstance(steps[0][1], BagPrototypes))
    if isinstance(steps[place][1], BagImputer):
        return estimator
    steps.insert(place, ("fill_missing", BagImputer()))
    return Pipeline(steps)


def check_scalings(scaling: Any) -> list[str]:
    """One name of a scaling, or several, as a list."""
    given = scaling if isinstance(scaling, list | tuple) and scaling else [scaling]
    return [check_choice("scaling", each, SCALINGS) for each in given]


def under_scalings(name: str, method: Method, task: str, scalings: Sequence[str]) -> list[Entry]:
    """An entry for each scaling that the method needs."""
    entries = []
    for scaling in scalings if method.needs_scaling else ["none"]:
        estimator = method.estimator(task)
        if scaling != "none":
            estimator = make_pipeline(BagScaler(scaling), *steps_of(estimator))
        entries.append(
            Entry(
                name + SCALINGS[scaling].suffix,
                name,
                method,
                estimator,
                scaling,
                is_as_recorded=True,
            )
        )
    return entries


def own_entry(name: str, estimator: Any, task: str) -> Entry:
    """A user's estimator. It takes its cost from a record that ends in the same class, if any."""
    last = steps_of(estimator)[-1]
    alike = (
        method
        for method in METHODS.values()
        if not method.baseline and type(method.template(task)) is type(last)
    )
    record = Method(name, "It was given as an estimator.", needs_scaling=False)
    record = replace(record, cost=next(alike, record).cost)
    return Entry(name, name, record, clone(estimator), is_own=True)


def saved_entry(name: str, estimator: Any, task: str) -> Entry:
    """An estimator that a configuration holds, under the record that gave it its name."""
    for scaling, words in SCALINGS.items():
        family = name.removesuffix(words.suffix)
        method = METHODS.get(family)
        if (
            method
            and method.template(task) is not None
            and (family == name or method.needs_scaling)
        ):
            return Entry(name, family, method, estimator, scaling)
    return own_entry(name, estimator, task)


def name_methods(methods: Any) -> list[tuple[str, Any]]:
    """Pairs of a name to show and a `Method`, an `Entry` or an estimator."""
    if isinstance(methods, Mapping):
        return [(str(name), _resolve(method)[1]) for name, method in methods.items()]
    if isinstance(methods, str) or hasattr(methods, "fit") or not isinstance(methods, Iterable):
        methods = [methods]
    return [_resolve(method) for method in methods]


def _resolve(method: Any) -> tuple[str, Any]:
    if isinstance(method, str):
        name = check_choice("method", f"knn_{method}" if method in DISTANCES else method, METHODS)
        return name, METHODS[name]
    if isinstance(method, Entry):
        return method.name, method
    if isinstance(method, Method):
        return method.title, method
    if isinstance(method, type) or not all(
        hasattr(method, needed) for needed in ("fit", "predict", "get_params")
    ):
        raise ValueError(
            f"{method!r} is not a method. Accepted: a scikit-learn estimator that takes bags, "
            f"such as BagKNeighborsClassifier(), or one of {', '.join(METHODS)}."
        )
    words = (" ".join(repr(step).split()).removesuffix("()") for step in steps_of(method))
    return " + ".join(words), method

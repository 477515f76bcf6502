"""The work of one fold: fit a clone of every method, and record what it says of the test bags."""

from collections.abc import Callable, Container, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from ..bags import Bags, BoolArray, FloatArray
from ..runtime.cache import Arrays
from ..runtime.parallel import check_stopped
from ..target import Answers, Classes, Target
from .entries import step_key, steps_of
from .folds import Fold, make_folds
from .runner import run_folds

Reply: TypeAlias = tuple[NDArray[Any], FloatArray, FloatArray]
"""One method's predictions, support and probabilities, as in a row of `Answers`."""


class Fitted(NamedTuple):
    """A fitted method without its label-free steps, and the bags as those steps left them."""

    model: Any
    train: Any
    test: Any


class FoldFitter:
    """Fits methods on one training set. Pipelines that start alike share those steps."""

    def __init__(self, bags: Bags, target: Target, fold: Fold) -> None:
        train, test = fold
        self._bags, self._target = bags, target
        self.learned, self.tested = target[train], target[test]
        self.fitted: dict[str, Fitted] = {}
        self._prepared: dict[tuple[str, ...], tuple[Any, Any]] = {(): (bags[train], bags[test])}

    def for_fold(self, fold: Fold) -> "FoldFitter":
        """A new fitter for another fold of the same bags."""
        return FoldFitter(self._bags, self._target, fold)

    def fit(self, method: Any, *, whole: bool = True) -> Fitted:
        """Fit a clone of an estimator on the training bags. `whole` is as in `Bags.shared`."""
        steps = list(method.steps) if type(method) is Pipeline else [("", method)]
        key: tuple[str, ...] = ()
        while getattr(steps[0][1], "label_free", False):
            step = steps.pop(0)[1]
            train, test = self._prepared[key]
            key += (step_key(step),)
            if key not in self._prepared:
                step = clone(step).fit(train)
                self._prepared[key] = step.transform(train), step.transform(test)
        train, test = self._prepared[key]
        rest = clone(steps[0][1] if len(steps) == 1 else Pipeline(steps))
        if getattr(rest, "reuses_fits", False):
            done = [each.model for each in self.fitted.values() if each.train is train]
            return Fitted(rest.fit(train, self.learned.values, fitted=done), train, test)
        if not whole and isinstance(train, Bags):
            train, test = train.shared(whole=False), test.shared(whole=False)
        return Fitted(rest.fit(train, self.learned.values), train, test)

    def answer(
        self,
        methods: Mapping[str, Any],
        looking_up: Container[str] = (),
        then: Callable[[str], object] = str,
    ) -> Answers:
        """Fit each method on the training bags, and ask it about the test bags.

        For those `looking_up`, no distances are computed but the test bags'. `then(name)` follows
        each method at once, while the distances that it used are still remembered.
        """
        replies = []
        for name, method in methods.items():
            check_stopped()
            try:
                model, _, test = self.fitted[name] = self.fit(method, whole=name not in looking_up)
                replies.append(ask(model, test, self.learned))
            except ValueError as error:
                raise ValueError(f"Method {name!r} failed: {error}") from error
            then(name)
        return gather(self.tested, replies)

    def explain(self, name: str, wanted: BoolArray) -> NDArray[np.float32]:
        """What a method that has answered says of the instances of some test bags."""
        model, _, bags = self.fitted[name]
        last, bags = through_steps(model, bags if wanted.all() else bags[wanted])
        values = np.concatenate(last.predict_instances(bags))
        if len(values) != self._prepared[()][1].sizes[wanted].sum():
            raise ValueError(f"Method {name!r} must give evidence for each instance of each bag.")
        if values.ndim > 1:  # A class that it never met has no evidence for it, or against.
            values = cast(Classes, self.learned).widen(last, values, 0.0)
        return values.astype(np.float32)


def through_steps(estimator: Any, bags: Any) -> tuple[Any, Any]:
    """A fitted pipeline's last step, and the bags as it gets them."""
    *steps, last = steps_of(estimator)
    for step in steps:
        bags = step.transform(bags)
    return last, bags


def ask(model: Any, bags: Any, target: Target) -> Reply:
    """All that a fitted model says of some bags, in the terms of `target`."""
    model = _Recalling(model)
    if getattr(model, "predicts_likeliest", False):
        predicted = model.classes_[model.predict_proba(bags).argmax(axis=1)]
    else:
        predicted = model.predict(bags)
    if np.shape(predicted) != (len(bags),):
        raise ValueError("it must predict one value for each bag.")
    return target.encode(predicted), target.support(model, bags), target.probabilities(model, bags)


def gather(truth: Target, replies: Sequence[Reply]) -> Answers:
    """Several methods' replies about the bags that have these labels."""
    return Answers(truth.encode(truth.values), *map(np.array, zip(*replies, strict=True)))


def held_out_answers(estimator: Any, bags: Bags, target: Target, n_folds: int) -> Answers:
    """What one method says of each bag while it is held out, in the order of the folds."""
    given = target, {"the model": estimator}
    folds = make_folds(bags, target, n_folds)
    return Answers.join([Answers(*each) for each in run_folds(answer_fold, bags, folds, given)])


def answer_fold(bags: Bags, fold: Fold, given: tuple[Target, Mapping[str, Any]]) -> Arrays:
    """For `run_folds`: the arrays of the `Answers` that some methods give in a fold."""
    target, methods = given
    return list(vars(FoldFitter(bags, target, fold).answer(methods)).values())


class _Recalling:
    """A fitted model that is asked about one set of bags, and answers each question only once."""

    def __init__(self, model: Any) -> None:
        self._model, self._said = model, dict[str, Any]()

    def __getattr__(self, name: str) -> Any:
        member = getattr(self._model, name)

        def recall(bags: Any) -> Any:
            if name not in self._said:
                self._said[name] = member(bags)
            return self._said[name]

        return recall if callable(member) else member

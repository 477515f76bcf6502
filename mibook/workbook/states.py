"""Fitted estimators as plain values and arrays, and back. docs/prediction.md gives the format.

An estimator is stored as its settings and either what it learned, or what it learned from.
"""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import Pipeline, make_pipeline

from ..bags import Bags
from ..classifiers.leakage import BagPredictor
from ..evaluation import from_settings, to_settings
from ..evaluation.entries import steps_of

COMMON = ("classes_", "n_features_in_", "feature_names_")
ATTRIBUTES = {
    "BagScaler": ("shift_", "scale_"),
    "BagImputer": ("fill_",),
    "BagPooler": ("statistics_",),
    "BagPrototypes": (),
    "BagCovariates": ("medians_", "levels_"),
    "StandardScaler": ("mean_", "scale_"),
    "LogisticRegression": ("coef_", "intercept_"),
    "Ridge": ("coef_", "intercept_"),
    "RidgeCV": ("coef_", "intercept_"),
    "DummyRegressor": ("constant_", "n_outputs_"),
    "NameBlindClassifier": ("order_", "estimator_"),
}
"""The classes whose public attributes hold all that they learned."""
N_CHECKED = 5
"""The training bags whose answers are stored, so that a refit which differs is noticed."""


class NeedsData(ValueError):
    """An estimator that neither tells what it learned nor keeps what it learned from."""


class Writer:
    """Makes plain values, and collects the `arrays` that they refer to by position."""

    def __init__(self) -> None:
        self.arrays: list[NDArray[Any]] = []
        self.holds_bags = self.holds_rows = False

    def write(self, value: Any) -> Any:
        if isinstance(value, np.ndarray) and value.dtype.kind == "O":
            return {"objects": self.write(value.tolist())}
        if isinstance(value, np.ndarray):
            return {"array": self._place(value)}
        if isinstance(value, np.generic):
            return value.item()
        if isinstance(value, list | tuple):
            return [self.write(each) for each in value]
        if isinstance(value, dict):
            return {"values": {self.write(key): self.write(each) for key, each in value.items()}}
        if isinstance(value, Bags):
            return {"bags": self._bags(value)}
        if type(value) is Pipeline:
            return {"steps": self.write(steps_of(value))}
        if isinstance(value, BaseEstimator):
            return self._estimator(value)
        if value is None or isinstance(value, str | int | float):
            return value
        raise ValueError(f"A model file cannot hold a {type(value).__name__}.")

    def method(self, fitted: Any, training: tuple[Any, Any] | None) -> dict[str, Any]:
        """From the first step that cannot be stored by itself, the rest are stored to be refitted.

        `training` is the bags and labels that it was fitted on, if they are at hand.
        """
        steps, stored = steps_of(fitted), []
        for place, step in enumerate(steps):
            try:
                stored.append(self.write(step))
            except NeedsData:
                if training is None:
                    raise
                rest, (examples, labels) = make_pipeline(*steps[place:]), training
                examples = make_pipeline(*steps[:place]).transform(examples) if place else examples
                if _differ(clone(rest).fit(examples, labels), _answers(rest, examples), examples):
                    raise ValueError("The model was fitted on other data than this.") from None
                stored.append(self._to_refit(rest, examples, labels))
                break
        return {"steps": stored}

    def _estimator(self, fitted: Any) -> dict[str, Any]:
        settings = to_settings(fitted)
        try:
            learned = _state(fitted)
            state = self.write(learned)
        except NeedsData:
            if getattr(fitted, "training_", None) is None:
                raise
            return self._to_refit(fitted, *fitted.training_)
        self.holds_rows |= "training_rows" in learned
        common = {name: getattr(fitted, name) for name in COMMON if name in vars(fitted)}
        return {"settings": settings, "state": state, "common": self.write(common)}

    def _to_refit(self, fitted: Any, examples: Any, labels: Any) -> dict[str, Any]:
        self.holds_rows |= not isinstance(examples, Bags)
        examples = examples if isinstance(examples, Bags) else np.asarray(examples)
        parts = {"training": examples, "labels": np.asarray(labels)}
        parts["answers"] = _answers(fitted, examples)
        stored = {name: self.write(each) for name, each in parts.items()}
        return {"settings": to_settings(fitted), **stored}

    def _place(self, array: NDArray[Any]) -> int:
        for place, known in enumerate(self.arrays):
            alike = known.dtype == array.dtype and known.shape == array.shape
            if alike and np.array_equal(known, array):
                return place
        self.arrays.append(array)
        return len(self.arrays) - 1

    def _bags(self, bags: Bags) -> dict[str, Any]:
        """Without ids, and with numbers for the groups' names."""
        self.holds_bags = True
        parts = {
            "instances": np.concatenate(list(bags)),
            "sizes": bags.sizes,
            "weights": bags.instance_weights,
            "groups": None if bags.groups is None else np.unique_inverse(bags.groups)[1],
            "copies": bags.copies,
            "covariates": {name: np.asarray(each) for name, each in bags.covariates.items()},
            "feature_names": bags.feature_names,
        }
        return {name: self.write(each) for name, each in parts.items()}


def _state(fitted: Any) -> dict[str, Any]:
    if hasattr(fitted, "export_state") and (state := fitted.export_state()) is not None:
        return state
    if (name := type(fitted).__name__) in ATTRIBUTES:
        return {attribute: getattr(fitted, attribute) for attribute in ATTRIBUTES[name]}
    raise NeedsData(
        f"A fitted {name} can be saved only with its training data. "
        "Give that too: save_model(model, path, data)."
    )


def _answers(fitted: Any, examples: Any) -> NDArray[Any] | None:
    """What an estimator says of its first few training examples."""
    first = examples[:N_CHECKED]
    first = first.with_groups(None) if isinstance(first, Bags) else first
    for method in ("decision_function", "predict_proba", "predict"):
        if hasattr(fitted, method):
            with warnings.catch_warnings(action="ignore"):  # It has seen these before.
                said = np.asarray(getattr(fitted, method)(first))
            return said if said.dtype.kind == "f" else None
    return None


def _differ(refitted: Any, then: NDArray[Any] | None, examples: Any) -> bool:
    now = np.asarray(_answers(refitted, examples))
    return then is not None and not (now.shape == then.shape and np.allclose(now, then, 1e-4, 1e-4))


def restore(stored: Any, arrays: list[NDArray[Any]]) -> Any:
    """The value that a `Writer` wrote. Only the classes that `from_settings` knows are made."""
    match stored:
        case list():
            return [restore(each, arrays) for each in stored]
        case {"array": int(place)}:
            return arrays[place]
        case {"objects": list(values)}:
            return np.array(restore(values, arrays), dtype=object)
        case {"values": dict(values)}:
            return {key: restore(each, arrays) for key, each in values.items()}
        case {"bags": dict(packed)}:
            return _bags(restore({"values": packed}, arrays))
        case {"steps": list(steps)}:
            made = [step for each in restore(steps, arrays) for step in steps_of(each)]
            return make_pipeline(*made) if made[1:] else made[0]
        case {"settings": settings, **parts}:
            return _estimator(from_settings(settings), restore({"values": parts}, arrays))
        case dict():
            raise ValueError(f"it has an entry with the keys {list(stored)}.")
    return stored


def _bags(parts: dict[str, Any]) -> Bags:
    groups, copies = parts["groups"], parts.get("copies")
    bags = Bags.from_packed(
        parts["instances"],
        parts["sizes"],
        groups=None if groups is None else [f"training group {each:09}" for each in groups],
        covariates=parts["covariates"] or None,
        feature_names=parts["feature_names"],
        allow_missing=True,
    ).with_weights(parts["weights"])
    return bags if copies is None else bags.with_copies(copies)


def _estimator(estimator: Any, parts: dict[str, Any]) -> Any:
    name = type(estimator).__name__
    if "state" not in parts:
        estimator.fit(parts["training"], parts["labels"])
        if _differ(estimator, parts["answers"], parts["training"]):
            warnings.warn(
                "Fitted again here, this model answers differently than when "
                "it was saved. Its versions say which releases made it.",
                stacklevel=2,
            )
        return estimator
    if isinstance(estimator, BagPredictor):
        estimator.training_groups_ = None  # Their names are not stored.
    for attribute in parts["common"].keys() & COMMON:
        setattr(estimator, attribute, parts["common"][attribute])
    # What an earlier release stored by attribute stays readable if the class later exports.
    if set(parts["state"]) == set(ATTRIBUTES.get(name, [None])):
        vars(estimator).update(parts["state"])
    else:
        estimator.import_state(parts["state"])
    return estimator

"""Model files: a ZIP archive of one YAML description and NumPy arrays, none of which is code."""

import os
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from ..bags import Bags
from ..data import Dataset
from ..evaluation.cohorts import Profile, profile_of
from ..evaluation.entries import steps_of
from ..evaluation.experiment import unpack
from ..findings import Finding
from ..runtime.memory import check_memory
from ..text import quoted
from .config import versions
from .model import NOTHING_FOUND, Model, describe_model
from .notation import dump_yaml, load_yaml
from .states import Writer, restore

FORMAT = 1
DESCRIPTION = "model.yaml"
FACTS = ("found", "positive", "label_counts", "reading")
"""The fields of a `Model` that are plain values, and stand in the description as they are."""


def save_model(model: Any, path: str | os.PathLike[str], data: Dataset | None = None) -> None:
    """Write a fitted estimator to a file that predicts on another machine.

    Parameters
    ----------
    model : one of mibook's estimators, a pipeline of them, or what `load_model` returned.
    path : by custom it ends in `.mibook`. Only another model file is replaced.
    data : what it was fitted on. The file then carries the options for reading new data, and the
        training ranges.
    """
    path = Path(path).expanduser()
    if os.path.lexists(path) and not _is_model_file(path):
        raise ValueError(f"{path} is not a model file, and is in the way. Give another path.")
    training = None
    if data is not None:
        bags, target = unpack(data, None)
        training = bags, target.values
    if not isinstance(model, Model):
        check_is_fitted(model)
        model = _bare_model(model) if data is None else describe_model(model, data)
    description, arrays = _describe(model, training)
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=path.parent, prefix=".mibook-") as near:
        # A bare ZipInfo has a fixed date, so that the same model gives the same bytes.
        with zipfile.ZipFile(draft := Path(near, path.name), "w") as archive:
            archive.writestr(_entry(DESCRIPTION), dump_yaml(description))
            for place, array in enumerate(arrays):
                with archive.open(_entry(f"arrays/{place}.npy"), "w", force_zip64=True) as file:
                    np.save(file, array, allow_pickle=False)
        draft.replace(path)


def _entry(name: str) -> zipfile.ZipInfo:
    entry = zipfile.ZipInfo(name)
    entry.external_attr = 0o644 << 16
    return entry


def _is_model_file(path: Path) -> bool:
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return DESCRIPTION in archive.namelist()


def _bare_model(estimator: Any) -> Model:
    """The ranges are known only if the estimator keeps the bags as they were given."""
    bags, _ = getattr(steps_of(estimator)[0], "training_", None) or (None, None)
    return Model(estimator, profile_of(bags) if isinstance(bags, Bags) else None)


def _describe(model: Model, training: Any) -> tuple[dict[str, Any], list[Any]]:
    writer = Writer()
    parts: dict[str, Any] = {"estimator": writer.method(model.estimator, training)}
    # A row that pools a bag of one instance is that instance.
    has_singles = model.profile is None or model.profile.bag_sizes[0] == 1
    scorer = model.scorer
    parts |= {
        "scorer": scorer if scorer is None else writer.method(scorer, training),
        "calibration": writer.write(model.calibration),
        "profile": writer.write(model.profile and vars(model.profile)),
    }
    description = {
        "mibook_model": FORMAT,
        "holds_instances": writer.holds_bags or (writer.holds_rows and has_singles),
        "holds_pooled_bags": writer.holds_rows,
        "versions": versions(),
        "feature_names": model.feature_names,
        **{name: getattr(model, name) for name in FACTS},
        "scores": None if model.scores is None else model.scores.to_dict("index"),
        "n_arrays": len(writer.arrays),
    }
    return description | parts, writer.arrays


def load_model(path: str | os.PathLike[str]) -> Model:
    """Read a model file. No code in it is run, so it is safe to open someone else's.

    Examples
    --------
    >>> from mibook.classifiers import InstanceClassifier
    >>> path = getfixture("tmp_path") / "model.mibook"
    >>> bags = [[[i], [i + 100 * (i % 2)]] for i in range(20)]
    >>> save_model(InstanceClassifier().fit(bags, ["near", "far"] * 10), path)
    >>> model = load_model(path)
    >>> model.predict([[[3], [104]]]).tolist(), model.holds_instances
    (['far'], False)
    """
    path = Path(path).expanduser()
    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(entry.file_size for entry in archive.infolist())
            check_memory(size, f"The model {path.name}", "Use a machine with more.")
            description = load_yaml(archive.read(DESCRIPTION))
            if description["mibook_model"] <= FORMAT:
                arrays = [
                    np.lib.format.read_array(archive.open(f"arrays/{n}.npy"), allow_pickle=False)
                    for n in range(description["n_arrays"])
                ]
                return _model(description, arrays)
    except (zipfile.BadZipFile, ValueError, LookupError, TypeError, AttributeError) as error:
        raise ValueError(f"{path} cannot be read as a mibook model: {error}") from None
    raise ValueError(f"{path} was made by a later release of mibook. Upgrade to open it.")


def _model(description: dict[str, Any], arrays: list[Any]) -> Model:
    parts = ("estimator", "scorer", "calibration", "profile")
    estimator, scorer, calibration, profile = (restore(description[n], arrays) for n in parts)
    scores = description["scores"]
    return Model(
        estimator,
        profile and Profile(**profile),
        calibration=calibration,
        scorer=scorer,
        scores=scores and pd.DataFrame.from_dict(scores, orient="index"),
        holds_instances=description["holds_instances"],
        holds_pooled_bags=description["holds_pooled_bags"],
        **{name: description[name] for name in FACTS},
    )


def privacy(holds_instances: bool, holds_pooled_bags: bool) -> Finding:
    """What a model file holds of its training data."""
    advice = " Share it only with those who may see the data."
    if holds_instances:
        return Finding("holds instances", "It holds training {instances}." + advice)
    if holds_pooled_bags:
        text = "It holds no training {instances}, but a summary of each {bag}, with its {label}."
        return Finding("holds summaries", text + advice)
    return Finding("holds nothing", "It holds no training {instances}.")


def describe_file(path: Path) -> str:
    """What someone should know before using a model file or passing it on."""
    model = load_model(path)
    steps = " + ".join(type(step).__name__ for step in steps_of(model.estimator))
    classes = getattr(model, "classes_", None)
    predicts = "a number" if classes is None else quoted(classes)
    predicts = predicts if hasattr(model.estimator, "predict") else "nothing"
    lines = [
        f"{path.name}: {steps}, which predicts {predicts}",
        f"Features: {quoted(model.feature_names) if model.feature_names else model.n_features_in_}",
        str(privacy(bool(model.holds_instances), bool(model.holds_pooled_bags))),
    ]
    return "\n".join(lines + [str(NOTHING_FOUND)] * (model.found is False))

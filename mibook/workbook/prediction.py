"""Predictions for new bags, from a model file or by refitting the method of a configuration."""

import os
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

from ..bags import Bags
from ..data import Dataset, load_new
from ..data.new_data import in_training_words
from ..data.splitting import split_data
from ..evaluation import from_settings
from ..evaluation.cohorts import cohort_differences
from ..evaluation.entries import steps_of
from ..evaluation.instances import instance_frame, with_metadata
from ..findings import Finding, Option
from ..target import Classes
from ..text import exact_files, number, quoted, to_csv, to_parquet
from ..transformers import BagScaler
from ..weighting import InstanceWeighting
from .config import Config, read_config
from .model import Model, fit_model
from .modelfile import load_model
from .new_scores import labels_for, score_predictions
from .sources import load_checked
from .store import REPORT_CONFIG, REPORT_MODEL, check_files, publish_beside
from .voices import with_flags

KINDS = (".csv", ".parquet")
COMPANIONS = ("", "-instances", "-scores", "-cohorts")
BATCH_VALUES = 2**25
"""How many feature values a method is given at once."""
BATCH_MEMORY = 2**29
"""The bytes in which a batch remembers what one question about it leaves for the next."""


@dataclass(frozen=True, eq=False)
class Prediction:
    """What a model says of new data."""

    bags: pd.DataFrame
    instances: pd.DataFrame | None
    """None if the model does not score instances."""
    doubts: list[Finding]
    """Reasons to distrust the predictions."""
    findings: list[Finding]
    """What was predicted and, if the data has labels, how well and how the cohorts differ."""
    scores: pd.DataFrame | None = None
    cohorts: pd.DataFrame | None = None


def predict(config: Any, new: Any, **changes: Any) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    """A row per new bag and a row per instance, as `mibook predict` writes them.

    `config` is a `Config`, a loaded model, or the path of either or of a report's folder. `new` is
    anything that `load` takes, and `changes` are options for reading it.
    """
    model, positive = open_model(config), changes.get("positive")
    result = apply_model(model, read_new(model, new, **changes), positive=positive)
    for doubt in result.doubts:
        warnings.warn(str(doubt), stacklevel=2)
    return result.bags, result.instances


def check_out(out: Path) -> None:
    """Refuse, before any work, a name that cannot be used."""
    if out.suffix.lower() not in KINDS:
        raise ValueError(f"The name {out.name!r} must end in {' or '.join(KINDS)}.")
    check_files(out, [out.stem + end + out.suffix for end in COMPANIONS[:2]])


def write_predictions(model: Model, new: str, out: Path, changes: dict[str, Any]) -> list[str]:
    """Write the tables of a `Prediction` to `out` and beside it. Say what was found and written."""
    data = read_new(model, new, **changes)
    result = apply_model(model, data, positive=changes.get("positive"))
    tables = result.bags, result.instances, result.scores, result.cohorts
    with TemporaryDirectory(prefix="mibook-") as draft:
        for end, table in zip(COMPANIONS, tables, strict=True):
            for name, content in _files(out.stem + end, out.suffix, table).items():
                Path(draft, name).write_bytes(content)
        written = publish_beside(Path(draft), out)
    said = (*result.doubts, *data.findings, *result.findings)
    return [
        *(finding.say(with_flags(data.voice)) for finding in said),
        *(f"Wrote {path}" for path in sorted(written, key=lambda path: len(path.stem))),
    ]


def _files(stem: str, suffix: str, table: pd.DataFrame | None) -> dict[str, bytes]:
    if table is None:
        return {}
    if suffix.lower() == ".csv":
        return {stem + suffix: to_csv(table)} | exact_files(stem, table)
    return {stem + suffix: to_parquet(table)}


def find_model(path: Path) -> Path:
    """The model file or configuration that a path stands for."""
    if not path.is_dir():
        return path
    return path / (REPORT_MODEL if (path / REPORT_MODEL).exists() else REPORT_CONFIG)


def is_config(path: Path) -> bool:
    return path.suffix.lower() in (".yaml", ".yml")


def open_model(source: Model | Config | str | os.PathLike[str]) -> Model:
    """Load a model file, or fit the method that a report or the explorer saved."""
    if isinstance(source, Model):
        return source
    if not isinstance(source, Config):
        path = find_model(Path(source).expanduser())
        return open_model(read_config(path)) if is_config(path) else load_model(path)
    saved, given = source.chosen or source.parameters, source.parameters
    if not saved.get("method") or not {"data", "load_options", "checksum"} <= set(given):
        raise ValueError(
            f"The configuration {source.name!r} names no chosen method. Use the model.mibook or "
            "report.yaml that `mibook report` writes, or a configuration that the explorer saved."
        )
    method = from_settings(saved["method"])
    if saved.get("instance_scores"):
        scorer = from_settings(saved["instance_scores"])
    else:
        scalers = [clone(step) for step in steps_of(method) if type(step) is BagScaler]
        scorer = make_pipeline(*scalers, InstanceWeighting("pearson"))
    data = load_checked(given["data"], given["load_options"], given["checksum"], source.folder)
    model = fit_model(method, split_data(data)[0], scorer=scorer)
    model.found = saved.get("found")
    if saved.get("scores"):
        model.scores = pd.DataFrame.from_dict(saved["scores"], orient="index")
    return model


def read_new(model: Model, new: Any, **changes: Any) -> Dataset:
    """Read data as the model's training data was read. `changes` are options of `load`."""
    if not hasattr(model.estimator, "predict"):
        raise ValueError(f"{model.estimator!r} cannot predict. It only transforms bags.")
    if isinstance(new, Dataset):
        return new
    options, names = dict(model.reading), model.feature_names
    options |= {"features": names} if names else {"n_features": model.n_features_in_}
    data = load_new(new, {"task": model.target.task} | options, **changes)
    return in_training_words(data, getattr(model, "classes_", None), data.positive)


def apply_model(model: Model, data: Dataset, *, positive: Any = None) -> Prediction:
    """Predict every bag and instance, and if the data has labels, score the predictions once."""
    data = replace(data, bags=data.bags.shared())
    target, bags = model.target, data.bags
    classes = target.classes.tolist() if isinstance(target, Classes) else []
    positive = model.positive if positive is None else _find_class(positive, classes)
    parts = [_ask(model, batch) for batch in _batches(bags)]
    said = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    flags, doubts = model.doubts(bags)

    columns: dict[str, Any] = {"bag": bags.ids, "predicted": said["predicted"]}
    evidence = {"score": said.get("evidence")}
    if classes:
        # Scores speak of the positive class. With none, a bag's speaks of the second of two.
        own = target.encode(said["predicted"])
        meant = own if positive is None else np.full(len(bags), classes.index(positive))
        place = 1 if positive is None and len(classes) == 2 else meant
        columns["score"] = said["support"][np.arange(len(bags)), place]
        columns |= {f"p_{c}": p for c, p in zip(classes, said["probabilities"].T, strict=True)}
        if (table := said.get("evidence")) is not None:
            evidence = {"score": table[np.arange(len(table)), meant[bags.owners]]}
            evidence |= {f"score_{c}": each for c, each in zip(classes, table.T, strict=True)}
    else:
        columns |= {"low": said["interval"][:, 0], "high": said["interval"][:, 1]}
    if flags.shape[1]:
        columns["outside_training"] = flags.any(axis=1).to_numpy()
        columns["outside_features"] = ["; ".join(flags.columns[row]) for row in flags.to_numpy()]

    findings, scores, cohorts = _overview(said["predicted"], classes, positive), None, None
    if data.labels is not None:
        columns["label"] = labels_for(model, data)
        scores, verdict = score_predictions(model, data, said, positive)
        findings += verdict
        if model.profile:
            cohorts, differences = cohort_differences(model.profile, bags)
            findings += differences
    instances = None
    if "evidence" in said:
        instances = instance_frame(data, {"predicted": said["predicted"][bags.owners], **evidence})
    per_bag = with_row_columns(pd.DataFrame(columns), data)
    return Prediction(per_bag, instances, doubts, findings, scores, cohorts)


def with_row_columns(per_bag: pd.DataFrame, data: Dataset) -> pd.DataFrame:
    """Add a plain table's metadata columns, since they are what names its rows."""
    return with_metadata(per_bag, data) if data.is_table else per_bag


def _find_class(name: Any, classes: list[Any]) -> Any:
    for each in classes:
        if each == name or str(each) == str(name):
            return each
    known = f"Accepted: {quoted(classes, 50)}." if classes else "This model predicts a number."
    raise ValueError(f"Unknown positive class {name!r}. {known}")


def _batches(bags: Bags) -> Iterator[Bags]:
    """Runs of whole bags, so that data larger than memory is never all read at once."""
    numbers = bags.offsets[:-1] * bags.n_features // BATCH_VALUES
    for each in np.unique(numbers):
        yield bags[numbers == each].shared(max_bytes=BATCH_MEMORY)


def _ask(model: Model, bags: Bags) -> dict[str, Any]:
    bags, target = model.prepare(bags), model.target
    said = {
        "predicted": model.estimator.predict(bags),
        "support": target.support(model.estimator, bags),
        "probabilities": target.probabilities(model if model.has_probabilities else None, bags),
    }
    if not isinstance(target, Classes):
        said["interval"] = model.predict_interval(bags)
    if model.scores_instances:
        said["evidence"] = np.concatenate(model.predict_instances(bags))
    return said


def _overview(predicted: Any, classes: list[Any], positive: Any) -> list[Finding]:
    if not classes:
        low, high = (number(each) for each in (predicted.min(), predicted.max()))
        text = "Predicted {low} to {high}. The columns low and high hold 95 % prediction intervals."
        return [Finding("predicted", text, low=low, high=high)]
    counts = pd.Series(predicted).value_counts().sort_index()
    listed = ", ".join(f"{name}: {count:,}" for name, count in counts.items())
    findings = [Finding("predicted", "Predicted {counts}", counts=listed)]
    if positive is None and len(classes) == 2:
        text = "A high score means {second!r}. For the other class, give {option}."
        option = Option("positive", classes[0])
        findings.append(Finding("positive", text, second=classes[1], option=option))
    return findings

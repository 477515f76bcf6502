"""Reading new bags as the training bags were read, and refusing those that do not fit."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..findings import Finding, Option
from ..target import REGRESSION
from ..text import quoted
from .column_names import family, same_names
from .dataset import Dataset
from .folder_listing import is_folder
from .labels import match_class
from .named import NAMED
from .options import FOLDER, TABLE
from .readers.files import read_table
from .roles import could_be_classes
from .sources import (
    check_options,
    checked,
    load_folder,
    load_named,
    load_table,
    read_label_tables,
    schema_of,
)
from .table import ColumnError, Table, listed, numbered, refusal

# The options that decide what the values are, and not how one file is laid out.
_CARRIED = (
    *("features", "missing", "task", "conflicts", "spellings", "weights", "covariates", "empty"),
    *("layer", "embedding", "compensate", "arcsinh"),
)
_ROLES = ("label", "group", "instance_label")


def read_new(source: Any, training: Mapping[str, Any], changes: Mapping[str, Any]) -> Dataset:
    """Bags with the features that the `training` options name, and labels if there are any."""
    training = {**training, "features": _columns_of(training)}
    if isinstance(source, str) and source in NAMED:
        making = {key: value for key, value in changes.items() if key not in ("drop", "features")}
        _adapt(schema_of(load_named(source, making)), training, changes)
        data = load_named(source, {"features": training["features"], **changes})
        return _counted(data, training)
    source = checked(source)
    check_options(changes, FOLDER if is_folder(source) else TABLE)
    given, optional = _options(training, changes)

    def adapt(table: Table) -> dict[str, Any]:
        _adapt(table, training, changes)
        present = [name for name in training.get("keep", ()) if name in table.names]
        return {"keep": changes.get("keep", present)}

    if not is_folder(source):
        table = read_table(source, given)
        if not table.has_header and "names" not in changes:
            _name_as_in_training(table, training)
        here = given | adapt(table)
        if "bag" in training and "bag" not in table.roles:
            here.setdefault("bag", training["bag"])
        # Where each training bag was a file, so is a new one, unless a column names several.
        is_file = isinstance(source, Path) and "labels" in training and "bag" not in here
        if not (is_file and set(table.names) <= set(_known_columns(training))):
            data = load_table(source, table, here, optional)
            if data.options["bag"] or not is_file:
                return _counted(data, training)
    return _counted(load_folder(source, given, optional, adapt), training)


def _options(
    training: Mapping[str, Any], changes: Mapping[str, Any]
) -> tuple[dict[str, Any], set[str]]:
    """The options for new data, and those whose columns it may lack."""
    given = {key: training[key] for key in _CARRIED if training.get(key) is not None}
    if training["features"]:
        given |= {role: training.get(role) for role in ("group", "instance_label")}
        given["categorical"] = training.get("categorical", {})
        if "label" in training:
            given["label"] = training["label"]
    if training.get("conflicts") == "any":
        given["positive"] = training.get("positive")
    optional = {*_ROLES, "covariates", "labels"} - set(changes)
    if changes.get("labels") is not None:  # Then labels are wanted, under whatever name.
        optional.discard("label")
        name = given.pop("label", None)
        if name and any(table.matches(name) for table in read_label_tables(changes)[0]):
            given["label"] = name
    return given | dict(changes), optional


def _known_columns(training: Mapping[str, Any]) -> list[str]:
    options = ("features", "keep", "drop", "bag", "split", "covariates", *_ROLES)
    return list(dict.fromkeys(str(name) for key in options for name in listed(training.get(key))))


def _columns_of(training: Mapping[str, Any]) -> list[str] | None:
    """The columns behind the features: "type=B" and "type=T" come from the column "type"."""
    categorical = training.get("categorical") or {}
    whole = {f"{name}={each}": name for name in categorical for each in categorical[name]}
    return list(dict.fromkeys(whole.get(n, n) for n in listed(training.get("features")))) or None


def _name_as_in_training(table: Table, training: Mapping[str, Any]) -> None:
    """Give a table without a header the training data's columns, of which it may lack the label."""
    features = training["features"] or []
    names = training.get("names") or (features if features == numbered(len(features)) else None)
    if not names or table.names == ["label", "bag", *names]:
        return
    has_label = table.names[:2] == ["label", "bag"] == names[:2]
    if len(table.columns) < len(names) and not has_label:
        names = [name for name in names if name != training.get("label")]
    if problem := _misfit(table, names, training):
        raise refusal(
            "width",
            "{source} has no header, and its columns are not those of the training data: "
            "{problem}. Give it the same columns, or say which is which with {names}.",
            source=table.source,
            problem=problem,
            names=Option("names"),
        )
    table.name_by_place(names, "the columns are as in the training data")


def _misfit(table: Table, names: list[str], training: Mapping[str, Any]) -> str | None:
    """Why the columns cannot have these names. Their count may be right by accident."""
    if len(table.columns) != len(names):
        return f"there are {len(table.columns)}, not {len(names)}"
    first = table.columns[0].numbers
    is_index = len(first) > 2 and first[0] in (0, 1) and (np.diff(first) == 1).all()
    if is_index and names[0] in listed(training["features"]):
        return "the first column numbers the rows, so the features are shifted"
    named = [training.get("bag"), training.get("task") != REGRESSION and training.get("label")]
    for place, (name, column) in enumerate(zip(names, table.columns, strict=True)):
        is_measured = name in named and not (column.is_discrete or column.is_empty)
        if is_measured and not could_be_classes(len(column.classes[1]), len(table.rows)):
            return f"column {place + 1} holds measurements in place of ids or classes"
    return None


def _adapt(table: Table, training: Mapping[str, Any], changes: Mapping[str, Any]) -> None:
    """Spell the columns as the training data does, and refuse too few features or too many."""
    features = training["features"]
    if not features or "features" in changes:
        return
    known = _known_columns(training)
    table.rename(same_names(table.names, known))
    present = set(table.names)
    if lacking := [name for name in features if name not in present]:
        finding = Finding(
            "lacking_features",
            "{source} lacks features of the training data: {first} names no column. Missing: "
            "{lacking}. Its columns are {present}.",
            source=table.source,
            first=quoted(lacking[:1]),
            lacking=quoted(lacking),
            present=quoted(table.names),
        )
        raise ColumnError(finding, "features", table.names, table.names)
    # Numbered features have no meaning but their place, so more of them are other features.
    set_aside = [*listed(changes.get("drop")), *listed(changes.get("keep"))]
    excused = {*known, *(column.name for column in table.matches_any(set_aside))}
    numbers = [name for name in features if family(name) is not None]
    families = {family(name) for name in numbers} if _is_run(numbers, known) else set()
    if extra := [name for name in table.names if name not in excused and family(name) in families]:
        raise refusal(
            "width",
            "{source} has {count} more numbered features than the training data: {names}. If the "
            "others are the training data's features, leave these out with {drop}.",
            source=table.source,
            count=len(extra),
            names=quoted(extra, 3),
            drop=Option("drop"),
        )


def _is_run(features: list[str], known: list[str]) -> bool:
    """Whether numbered features are one series from 0 or 1, unlike markers such as CD3 and CD8."""
    families = set(map(family, features))
    if len(families) != 1:
        return False
    prefix = families.pop() or ""
    numbers = {int(name[len(prefix) :]) for name in known if family(name) == prefix}
    return min(numbers) <= 1 and len(numbers) == max(numbers) - min(numbers) + 1


def _counted(data: Dataset, training: Mapping[str, Any]) -> Dataset:
    """The data, if it has as many features as training bags whose features had no names."""
    wanted = training.get("n_features")
    if not training["features"] and wanted not in (None, data.bags.n_features):
        raise ValueError(
            f"{data.name} has {data.bags.n_features} features, and the training data {wanted}."
        )
    return data


def in_training_words(data: Dataset, classes: Any, positive: Any) -> Dataset:
    """The data with its classes spelt as the training data's are."""
    if data.task == REGRESSION:
        return data
    if data.labels is not None and classes is not None:
        known = np.unique(classes).tolist()
        found, codes = np.unique(data.labels, return_inverse=True)
        spelt = [next(iter(match_class(known, each)), each) for each in found.tolist()]
        data = replace(data, labels=np.array(spelt)[codes])
    return replace(data, positive=positive)

"""Reading each kind of source: a named set, a table or a folder, with its tables of labels."""

import inspect
import os
from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..findings import Finding, Option
from ..options import check_choice
from ..text import quoted
from .assembly import assemble
from .columns import Column
from .dataset import Dataset
from .feature_columns import Survey, check_names, choose_columns
from .folder import Adapter, read_folder
from .folder_listing import list_files, table_sources
from .labels import find_positive
from .named import NAMED
from .options import OPTIONS
from .readers.files import is_in_memory, read_table, stem
from .table import Table, numbered, refusal


def checked(source: Any) -> Any:
    """A DataFrame, an AnnData, or a path that exists."""
    if is_in_memory(source):
        return source
    if not isinstance(source, str | os.PathLike):
        raise ValueError(
            f"Expected a name, a path or a DataFrame, not a {type(source).__name__}. "
            "For arrays, use Dataset(Bags(arrays), labels)."
        )
    path = Path(source).expanduser()
    if not str(source) or not os.path.exists(path):
        raise ValueError(
            f"There is no file, folder or data set {str(source)!r} (looked in "
            f"{path.absolute().parent}). The named data sets are {', '.join(NAMED)}."
        )
    return path


def check_options(options: Mapping[str, Any], kind: str) -> None:
    accepted = [name for name, option in OPTIONS.items() if kind in option.sources]
    for name in options:
        check_choice("option for this source:", name, accepted)


def load_table(
    source: Any, table: Table, given: Mapping[str, Any], optional: Collection[str] = ()
) -> Dataset:
    """The bags in a table that was read from `source`."""
    tables, stored = read_label_tables(given)
    data = assemble(table, given, tables, optional)
    options = data.options | ({"labels": stored} if tables else {})
    return replace(data, name=stem(source) if isinstance(source, Path) else "data", options=options)


def load_folder(
    path: Path,
    given: Mapping[str, Any],
    optional: Collection[str] = (),
    adapt: Adapter = lambda schema: {},
) -> Dataset:
    """The bags in a folder, with the labels of a table in it unless others are given."""
    listing, notes = list_files(path, given), []
    given = {"labels_bag": given.get("bag"), **given}
    is_asked = any(
        given.get(role) is not None for role in ("label", "group", "covariates", "split")
    )
    if "labels" not in given and (is_asked or "label" not in given):
        if len(listing.tables) > 1 and "labels" not in optional:
            raise refusal(
                "several_tables",
                "{path} has several tables: {names}. Give {option} one, a list to join, or None.",
                path=str(path),
                names=quoted(table.name for table in listing.tables),
                option=Option("labels"),
            )
        if listing.tables:
            given["labels"] = listing.tables if listing.tables[1:] else listing.tables[0]
            said = "Took the labels from {names}."
            notes.append(Finding("labels", said, names=quoted(f.name for f in listing.tables)))
        elif not optional:
            notes.append(Finding("no_labels", "Found no table of labels."))
    tables, stored = read_label_tables(given)
    data = read_folder(listing, given, tables, notes, optional, adapt)
    return replace(data, name=path.resolve().stem, options=data.options | {"labels": stored})


def load_named(name: str, given: Mapping[str, Any]) -> Dataset:
    """A data set that comes with the installation."""
    own = inspect.signature(NAMED[name]).parameters
    general = ("features", "drop", "positive", "task", "prototypes", "random_state")
    for option in given:
        check_choice("option for this source:", option, list(dict.fromkeys([*own, *general])))
    data = NAMED[name](**{key: value for key, value in given.items() if key in own})
    assert data.labels is not None
    if given.get("task") not in (None, data.task):
        raise ValueError(f"{name} is a data set for {data.task}, not for {given['task']}.")
    if given.get("positive") is not None:
        positive = find_positive(np.unique(data.labels), given["positive"], name)
        data = replace(data, positive=positive, options=data.options | {"positive": positive})
    if given.get("features") is None and given.get("drop") is None:
        return data
    schema = schema_of(data)
    check_names([schema], given)
    wanted = {"features": schema.names} | {k: v for k, v in given.items() if v is not None}
    choice = choose_columns(Survey(schema), wanted, (), [])
    places = {name: place for place, name in enumerate(schema.names)}
    take = partial(np.take, indices=[places[name] for name in choice.features], axis=1)
    bags = data.bags.map_instances(take, key=(), feature_names=choice.features)
    options = {key: value for key, value in choice.options.items() if key != "keep"}
    return replace(data, bags=bags, image_shape=None, options=data.options | options)


def schema_of(data: Dataset) -> Table:
    """A data set's features as a table of names without cells."""
    names = data.bags.feature_names or numbered(data.bags.n_features)
    return Table(data.name, [Column(name, None) for name in names], [0])


def read_label_tables(given: Mapping[str, Any]) -> tuple[list[Table], Any]:
    """The tables under the option `labels`, and the plain value that stands for them."""
    tables: list[Table] = []
    stored: list[Any] = []
    for source in table_sources(given):
        if isinstance(source, pd.Series):
            source = source.to_dict()
        if isinstance(source, Mapping):
            by_column = all(np.ndim(value) for value in source.values())
            by_id = {"bag": list(source), "label": list(source.values())}
            source = pd.DataFrame(source if by_column else by_id)
        if isinstance(source, pd.DataFrame) and source.index.inferred_type == "string":
            source = source.rename_axis(source.index.name or "index")  # It may hold the ids.
        tables.append(table := read_table(source := checked(source), {}))
        if isinstance(source, Path):
            stored.append(str(source.resolve()))
        else:
            stored.append({column.name: column.cells.to_pylist() for column in table.columns})
    return tables, stored[0] if len(stored) == 1 else stored or None

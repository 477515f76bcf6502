"""From a folder with one file per bag to a Dataset."""

from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..bags import Bags
from ..findings import Finding
from ..runtime.memory import free_memory
from ..runtime.parallel import run_tasks
from ..text import quoted
from .arrays import ARRAYS, COORDINATES
from .bag_files import ArrayFiles, BagFiles, Look, TableFiles
from .column_names import NAMES, is_named
from .columns import Column, tidy
from .dataset import Dataset
from .false_features import STEADY
from .feature_columns import Choice, Survey, check_names, choose_columns
from .folder_listing import Listing, account_for_others
from .linking import Link, link_tables
from .options import chosen
from .per_bag import Description, describe, if_possible
from .readers.files import READING, stem
from .roles import ENOUGH_ROWS, by_name, took
from .table import Table, check_room, listed

Adapter = Callable[[Table], dict[str, Any]]
"""It may check and rename the columns of the files, and returns options that depend on them."""
MOST_BYTES = 1 << 30
"""Larger folders are read bag by bag, whenever a bag is needed."""


def read_folder(
    listing: Listing,
    given: Mapping[str, Any],
    tables: Sequence[Table],
    notes: list[Finding],
    optional: Collection[str] = (),
    adapt: Adapter = lambda schema: {},
) -> Dataset:
    """One bag from each file, named as the file is."""
    paths = listing.bags
    if tables and chosen(given, "unlabelled") == "drop":
        paths = _named_by(tables, paths, given, notes)
    is_array = paths[0].suffix.lower() in ARRAYS
    files = (ArrayFiles if is_array else TableFiles)(paths, given)
    given = {**given, **adapt(files.schema)}
    notes += files.findings
    if files.empty:
        said = "Left out files without {instances}: {names}."
        notes.append(Finding("empty_files", said, names=quoted(f.name for f in files.empty)))

    ids, links = _ids([look.file for look in files.looks]), []
    with if_possible("labels", optional, notes):
        links = link_tables(tables, ids, None, given, notes)
    account_for_others(listing, links, given, notes)
    inside = _link_constants(files, ids)
    label = None
    if not links and "label" not in given:
        label = by_name(inside.table, "label", inside.table.columns)
        given = given if label else {**given, "label": None}
    known = describe([*links, inside], {"label": label}, given, notes, optional)
    check_names([files.schema, *tables], given)
    if given.get("features") is None:
        known.propose_covariates(notes)

    truth = _instance_label(files.schema, given, optional, notes)
    taken = {column.name for column in known.reserved if column in inside.table.columns}
    reserved = [c for c in files.schema.columns if c.name in taken or c is truth]
    if is_array:
        given = {**given, "keep": _with_other_columns(files.schema, given, reserved)}
    choice = choose_columns(_survey(files, inside, known), given, reserved, notes)
    others = list(dict.fromkeys(choice.keep + ([truth.name] if truth else [])))
    bags, frame = _read(files, choice, others, known.kept, ids)
    options = {"instance_label": truth and truth.name, "prototypes": None} | choice.options
    options |= {key: given[key] for key in ("empty", "files", *READING) if key in given}
    fields = {"instance_columns": frame[choice.keep] if choice.keep else None}
    if truth:
        column = Column.of(truth.name, frame[truth.name])
        table = Table(files.schema.source, [column], range(1, len(frame) + 1))
        fields |= known.instance_truth(table, column, np.arange(len(frame)), bags, given)
    is_cytometry = paths[0].suffix.lower() in (".fcs", ".h5ad")
    nouns = ["patch"] if is_array and "x" in choice.keep else ["cell"] * is_cytometry
    return known.dataset(bags, given, options, notes, nouns=nouns, **fields)


def _ids(paths: Sequence[Path]) -> NDArray[Any]:
    ids = np.array([tidy(stem(path)) for path in paths])
    if (twice := pd.Index(ids).duplicated()).any():
        raise ValueError(f"{paths[0].parent} has several files for bag {quoted(ids[twice])}.")
    return ids


def _named_by(
    tables: Sequence[Table], paths: list[Path], given: Mapping[str, Any], notes: list[Finding]
) -> list[Path]:
    """The files that the tables speak of. The others are not even opened."""
    ids = _ids(paths)
    links = link_tables(tables, ids, None, given, [])
    is_listed = np.any([link.first_rows >= 0 for link in links], axis=0)
    if not is_listed.all():
        said = "Left out {bags} without a label: {names}."
        notes.append(Finding("unlabelled", said, names=quoted(ids[~is_listed])))
    return [path for path, wanted in zip(paths, is_listed, strict=True) if wanted]


def _link_constants(files: BagFiles, ids: NDArray[Any]) -> Link:
    """The columns with one value in each file, as a table with a row per bag."""
    key, rows = Column.of("(file)", ids), np.arange(len(ids))
    names = [look.file.name for look in files.looks]
    table = Table(files.schema.source, [key, *files.constants()], names)
    return Link(table, ids, rows, rows, key, is_data=True, is_plain=files.sizes.max() == 1)


def _instance_label(
    schema: Table, given: Mapping[str, Any], optional: Collection[str], notes: list[Finding]
) -> Column | None:
    if "instance_label" in given:
        with if_possible("instance_label", optional, notes):
            key = given["instance_label"]
            return None if key is None else schema.find("instance_label", key)
        return None
    pattern = NAMES["instance_label"][0] + ("|labels?" if "features" in schema.roles else "")
    found = next((column for column in schema.columns if is_named(column.name, pattern)), None)
    notes += [took("instance_label", found)] if found else []
    return found


def _with_other_columns(
    schema: Table, given: Mapping[str, Any], reserved: list[Column]
) -> list[str]:
    """The columns to keep of arrays: those asked for, and all that the files hold beside."""
    asked = []
    for key in listed(given.get("keep")):
        whole = "xy" if key in COORDINATES else [n for n in schema.names if n.startswith(f"{key}_")]
        asked += [key] if schema.matches(key) or not whole else list(whole)
    unwanted = schema.matches_any(given.get("drop"))
    used = {*schema.declared, *reserved, *unwanted}
    return [*asked, *(column.name for column in schema.columns if column not in used)]


def _survey(files: BagFiles, inside: Link, known: Description) -> Survey:
    steady = {c.name: c for c in inside.columns if c.is_steady(files.sizes)}

    def against(column: Column) -> str | None:
        reason, is_long = files.objection(column), files.sizes.sum() >= ENOUGH_ROWS
        if not reason and is_long and column.name in steady:
            return known.objection(steady[column.name], len(steady))
        return reason

    def doubt(column: Column) -> str | None:
        return STEADY if column.name in steady else None

    return Survey(files.schema, against, doubt, files.categories, not inside.is_plain)


def _read(
    files: BagFiles, choice: Choice, others: list[str], kept: NDArray[Any], ids: NDArray[Any]
) -> tuple[Bags, pd.DataFrame]:
    """The bags that are kept, and their `others` columns."""
    looks, sizes = [files.looks[position] for position in np.flatnonzero(kept)], files.sizes[kept]
    names, dtype = choice.feature_names, files.dtype(choice)
    shape = (int(sizes.sum()), len(names))
    lazily = files.given.get("prototypes") is not None or not _fits(files, shape, dtype)
    instances = np.empty((0, 0) if lazily else shape, dtype)

    def read(task: tuple[Look, int]) -> tuple[Any, pd.DataFrame]:
        look, stop = task
        features, values = files.read(look, choice, others, lazily=lazily)
        if not lazily:
            instances[stop - look.size : stop] = features
        return features if lazily else None, pd.DataFrame(values, index=range(look.size))

    tasks = list(zip(looks, sizes.cumsum().tolist(), strict=True))
    readers, frames = zip(*run_tasks(read, tasks, n_jobs=None, title="Reading"), strict=True)
    frame = pd.concat(frames, ignore_index=True).reindex(columns=others)
    about: dict[str, Any] = {"ids": ids[kept], "feature_names": names}
    if not lazily:
        return Bags.from_packed(instances, sizes, allow_missing=True, **about), frame
    may_lack = chosen(files.given, "missing") == "impute"
    return Bags.on_demand(readers, sizes, len(names), dtype, allow_missing=may_lack, **about), frame


def _fits(files: BagFiles, shape: tuple[int, int], dtype: np.dtype[Any]) -> bool:
    """Whether the features are worth holding. A single bag must fit in any case."""
    per_row = shape[1] * dtype.itemsize
    check_room(files.looks[files.sizes.argmax()].file, 2 * per_row * files.sizes.max())
    return per_row * shape[0] <= min(MOST_BYTES, free_memory() / 4)

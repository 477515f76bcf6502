"""The files of a folder's bags, all looked at before any column is given a use."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..findings import Finding, InputError, Option
from ..runtime.parallel import run_tasks
from ..text import quoted
from .arrays import read_columns, read_header
from .column_names import same_names
from .columns import Column
from .false_features import EMPTY, ROW_NUMBER, objection
from .feature_columns import Choice, categories_of, gather
from .options import chosen
from .readers.files import READING, read_table
from .roles import ENOUGH_ROWS
from .table import Table, numbered, refusal

_HELD_BYTES = 1 << 26
"""The tables of a folder up to this size are parsed once, and those of a larger one twice."""


@dataclass
class Look:
    """What one file shows, by the names of its columns."""

    file: Path
    size: int = 0
    names: list[str] = field(default_factory=list)
    has_header: bool = False
    dtypes: dict[str, Any] = field(default_factory=dict)
    objections: dict[str, str | None] = field(default_factory=dict)
    constants: dict[str, Any] = field(default_factory=dict)
    categories: dict[str, list[str]] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    content: Any = None
    """What is held of the file, to spare reading it again."""


class BagFiles(ABC):
    """The files that hold instances; `schema` has every column that any of them has."""

    def __init__(self, files: Sequence[Path], given: Mapping[str, Any]) -> None:
        self.given = given
        looks = run_tasks(self._look, files, n_jobs=None, title="Reading")
        headers = {tuple(look.names[-len(look.names) // 2 :]) for look in looks if look.has_header}
        for look in looks:  # With no row below it, a header of numbers is taken for an instance.
            if look.size == 1 and not look.has_header:
                cells = [str(look.constants.get(name)) for name in look.names]
                look.size = int(tuple(cells[-len(cells) // 2 :]) not in headers)
        self.looks = [look for look in looks if look.size]
        self.empty = [look.file for look in looks if not look.size]
        if not self.looks or (self.empty and chosen(given, "empty") == "error"):
            raise refusal(
                "empty",
                "{file} holds no {instances}{more}, and a {bag} needs at least one instance. "
                "{option} leaves such files out.",
                file=str(self.empty[0]),
                more=f", nor {quoted(f.name for f in self.empty[1:])}" * (len(self.empty) > 1),
                option=Option("empty", "drop"),
            )
        self._check_widths()
        self.sizes = np.array([look.size for look in self.looks])
        self._places: dict[Column, list[tuple[Look, str]]] = {}
        columns: dict[str, Column] = {}
        for look in self.looks:
            for name, known in zip(look.names, same_names(look.names, list(columns)), strict=True):
                if known not in columns:
                    columns[known] = Column(known, None)
                self._places.setdefault(columns[known], []).append((look, name))
        self.schema = Table(str(files[0].parent), list(columns.values()), range(self.sizes.sum()))
        self.schema.has_header = any(look.has_header for look in self.looks)

    def _check_widths(self) -> None:
        """Columns without names are known by their place, so every file must have as many."""
        widths = [(look, len(look.dtypes)) for look in self.looks if not look.has_header]
        for usual, _ in Counter(width for _, width in widths).most_common(1):
            for look, width in widths:
                if width != usual:
                    raise ValueError(f"{look.file} has {width} columns, and other files {usual}.")

    @property
    def findings(self) -> list[Finding]:
        """One of each kind that the files gave."""
        found = {each.kind: each for look in self.looks[::-1] for each in look.findings}
        return list(found.values())

    def objection(self, column: Column) -> str | None:
        """Why a column is no feature, if every file that can tell agrees."""
        found = [(look.objections.get(name), look.size) for look, name in self._places[column]]
        reasons = [reason for reason, _ in found if reason != EMPTY]
        if ROW_NUMBER in reasons:
            reasons = [reason for reason, size in found if size >= ENOUGH_ROWS]
        return EMPTY if not reasons else reasons[0] if all(reasons) else None

    def categories(self, column: Column) -> list[str]:
        places = self._places[column]
        return sorted({each for look, name in places for each in look.categories.get(name, ())})

    def constants(self) -> list[Column]:
        """The columns that have one value in each file, with a row per file."""
        return [
            Column.of(column.name, [look.constants[name] for look, name in places])
            for column, places in self._places.items()
            if len(places) == len(self.looks) and all(n in look.constants for look, n in places)
        ]

    def dtype(self, choice: Choice) -> np.dtype[Any]:
        """The precision that holds every feature as stored. Each must be in every file."""
        kinds = set()
        for column in self.schema.find_all("features", choice.features):
            having = {look.file for look, name in self._places[column] if name in look.dtypes}
            if lacking := [look.file for look in self.looks if look.file not in having]:
                raise refusal(
                    "lacking_column",
                    "{file} has no column {name!r} of features, which {count} of the files have. "
                    "Give {drop}, or, if a file holds labels and no {bag}, name it under {labels}.",
                    file=str(lacking[0]),
                    name=column.name,
                    count=quoted(f.name for f in having) if len(having) == 1 else len(having),
                    drop=Option("drop", column.name),
                    labels=Option("labels"),
                )
            kinds |= {look.dtypes[name] for look, name in self._places[column]}
        return np.result_type(*(each if each.kind == "f" else float for each in kinds))

    @abstractmethod
    def _look(self, file: Path) -> Look:
        """A first look at one file."""

    @abstractmethod
    def read(
        self, look: Look, choice: Choice, others: list[str], *, lazily: bool
    ) -> tuple[Any, Any]:
        """A file's features, or `lazily` a function that reads them; and its `others` by name."""


def _stamp(file: Path) -> tuple[int, int]:
    """What tells a cache that a file has changed."""
    status = file.stat()
    return status.st_size, status.st_mtime_ns


class ArrayFiles(BagFiles):
    """.npy and .h5 files, whose features are called f1, f2, …"""

    def __init__(self, files: Sequence[Path], given: Mapping[str, Any]) -> None:
        super().__init__(files, given)
        self.schema.roles["features"] = list(self.looks[0].dtypes)

    def _look(self, file: Path) -> Look:
        header = read_header(file)
        names = numbered(header.width)
        others = {name: each for name, each in header.others.items() if name not in names}
        dtypes = dict.fromkeys(names, header.dtype)
        return Look(file, header.size, [*names, *others], dtypes=dtypes, content=others)

    def read(
        self, look: Look, choice: Choice, others: list[str], *, lazily: bool
    ) -> tuple[Any, Any]:
        places = {name: place for place, name in enumerate(look.dtypes)}
        columns = None if choice.features == list(places) else [places[n] for n in choice.features]
        values = dict(look.content)
        if inside := [name for name in others if name in places]:
            array = read_columns(look.file, [places[name] for name in inside], None)
            values |= dict(zip(inside, array.T, strict=True))
        if lazily:
            return partial(_read_array, look.file.resolve(), _stamp(look.file), columns), values
        return read_columns(look.file, columns, chosen(self.given, "missing")), values


def _read_array(file: Path, stamp: object, columns: list[int] | None) -> NDArray[Any]:
    return read_columns(file, columns, None)


class TableFiles(BagFiles):
    """CSV, FCS and other tables, whose columns are matched by name."""

    def __init__(self, files: Sequence[Path], given: Mapping[str, Any]) -> None:
        self._holds = sum(file.stat().st_size for file in files) <= _HELD_BYTES
        self._reading = {key: given[key] for key in (*READING, "missing") if key in given}
        super().__init__(files, given)

    def _look(self, file: Path) -> Look:
        try:
            table = _read_table(file, self._reading)
        except InputError as error:
            if error.finding.kind != "empty":
                raise
            return Look(file)
        look = Look(file, len(table.rows), table.names, table.has_header, findings=table.findings)
        asked = table.matches_any(self.given.get("categorical"))
        offered = set(table.declared or table.columns)
        for column in table.columns:
            name, is_numeric = column.name, column.first_text is None
            look.dtypes[name] = column.numbers.dtype
            look.objections[name] = objection(table, column) if column in offered else "metadata"
            values = column.numbers if is_numeric else column.classes[0]
            if values[-1] == values[0] and (values == values[0]).all():
                look.constants[name] = column.cell(0)
            if column.is_text or column in asked:
                look.categories[name] = categories_of(column)
        look.content = table if self._holds else None
        return look

    def read(
        self, look: Look, choice: Choice, others: list[str], *, lazily: bool
    ) -> tuple[Any, Any]:
        table, look.content = look.content or _read_table(look.file, self._reading), None
        instances = _features(table, self.schema.names, choice, self._reading)
        values = {column.name: column.values for column in table.columns if column.name in others}
        if not lazily:
            return instances, values
        how = self.schema.names, choice, self._reading
        return partial(_read_features, look.file.resolve(), _stamp(look.file), *how), values


def _read_table(file: Path, reading: Mapping[str, Any]) -> Table:
    table = read_table(file, reading)
    if reading.get("names") is not None:
        table.has_header = True
    elif not table.has_header:
        table.name_by_place(numbered(len(table.columns)), "every column is a feature")
    return table


def _features(
    table: Table, names: list[str], choice: Choice, reading: Mapping[str, Any]
) -> NDArray[Any]:
    table.rename(same_names(table.names, names))
    return gather(table, choice, np.arange(len(table.rows)), reading)


def _read_features(
    file: Path, stamp: object, names: list[str], choice: Choice, reading: Mapping[str, Any]
) -> NDArray[Any]:
    return _features(_read_table(file, reading), names, choice, reading)

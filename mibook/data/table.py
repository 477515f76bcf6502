"""What every reader of tables returns, and how its columns are addressed."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..bags import FloatArray
from ..findings import Finding, InputError, Option
from ..runtime.memory import check_memory
from ..text import quoted
from .columns import Column, NumberColumn, tidy, words


class ColumnError(InputError):
    """The column for `option`, such as "bag", is in doubt. It may be one of `candidates`."""

    def __init__(
        self,
        message: Finding,
        option: str = "",
        candidates: Iterable[str] = (),
        columns: Iterable[str] = (),
    ) -> None:
        super().__init__(message)
        self.option, self.candidates, self.columns = option, list(candidates), list(columns)


@dataclass(eq=False)
class Table:
    """Named columns with one row per instance."""

    source: str
    columns: list[Column]
    rows: Any
    """What the user calls each row: its number in the file, or its index in a DataFrame."""
    roles: dict[str, Any] = field(default_factory=dict)
    """Options that the format itself settles, such as which column is the bag."""
    options: dict[str, Any] = field(default_factory=dict)
    """How the file was read."""
    findings: list[Finding] = field(default_factory=list)
    has_header: bool = True
    packed: tuple[list[Column], NDArray[Any]] | None = None
    """Columns whose numbers already lie side by side in one array."""
    labels: list[Column] = field(default_factory=list)
    """Where the format has several labels, their columns, of which the user picks one."""
    weights: FloatArray | None = None
    """Each row's weight as an instance, where the format has weights."""

    def __post_init__(self) -> None:
        if not self.columns or not len(self.rows):
            raise no_rows(self.source)
        self.rename([column.name for column in self.columns])

    def rename(self, names: Sequence[object]) -> None:
        if isinstance(names, str) or len(names) != len(self.columns):
            raise ValueError(f"{self.source} has {len(self.columns)} columns. Give a name to each.")
        self.names = [tidy(name) or f"Unnamed: {position}" for position, name in enumerate(names)]
        if twice := [name for name, count in Counter(self.names).items() if count > 1]:
            raise refusal(
                "repeated_names",
                "{source} has several columns named {names}. Rename them, or, if the first row is "
                "not the header, give {header} its row number, or False.",
                source=self.source,
                names=quoted(twice),
                header=Option("header"),
            )
        for column, name in zip(self.columns, self.names, strict=True):
            column.name = name
        self._by_name = dict(zip(self.names, self.columns, strict=True))
        self._by_letters: dict[str, list[Column]] = {}

    def name_by_place(self, names: Sequence[object], how: str) -> None:
        """Name the columns of a table without a header, and say `how`."""
        self.rename(names)
        self.findings = [each for each in self.findings if each.kind != "no_header"]
        self.note("no_header", "There is no header: {how}.", how=how)

    def matches(self, key: object) -> list[Column]:
        """The columns that a name or a position, counted from 0, could mean."""
        named, width = self._by_name.get(tidy(key)), len(self.columns)
        if isinstance(key, Integral) and not isinstance(key, bool):
            placed = [self.columns[int(key)]] if -width <= int(key) < width else []
            return list(dict.fromkeys(placed + ([named] if named else [])))
        if named:
            return [named]
        if tidy(key).removeprefix("-").isdecimal():
            return self.matches(int(tidy(key)))
        if not self._by_letters:
            for column in self.columns:
                self._by_letters.setdefault(_letters(column.name), []).append(column)
        return self._by_letters.get(_letters(key), [])

    def find(self, option: str, key: object) -> Column:
        found = self.matches(key)
        is_role = option not in ("features", "drop", "keep")  # A role is never named by a number.
        asked = Option(option, key)
        if len(found) > 1 and not (is_role and isinstance(key, Integral)):
            raise self.doubt(
                option, found, Finding("column", "{it} fits several columns", it=asked)
            )
        if not found:
            problem = Finding("column", "{it} names no column", it=asked)
            way_out = Finding(
                "header", ", or {it} the number of the row that names them", it=Option("header")
            )
            raise self.doubt(option, self.columns, problem, "" if self.has_header else way_out)
        return found[0]

    def find_all(self, option: str, keys: Any) -> list[Column]:
        return list(dict.fromkeys(self.find(option, key) for key in listed(keys)))

    def matches_any(self, keys: Any) -> list[Column]:
        """Like `find_all`, for names that may be another table's."""
        return [column for key in listed(keys) for column in self.matches(key)]

    @property
    def declared(self) -> list[Column]:
        """The features, where the format says which they are."""
        return self.find_all("features", self.roles.get("features"))

    def doubt(
        self, option: str, among: list[Column], problem: str | Finding, more: str | Finding = ""
    ) -> ColumnError:
        """The error that asks the user to choose a column."""
        names = [column.name for column in among]
        finding = Finding(
            "column",
            "{source}: {problem}. Give {option} one of {names}{more}.",
            source=self.source,
            problem=problem,
            option=Option(option),
            names=quoted(names, 25),
            more=more,
        )
        return ColumnError(finding, option, names, self.names)

    def error(self, row: int, column: Column, problem: str | Finding) -> InputError:
        """The error for one cell."""
        return refusal(
            problem.kind if isinstance(problem, Finding) else "cell",
            "{source}, row {row}, column {column!r}: {problem}",
            source=self.source,
            row=self.rows[row],
            column=column.name,
            problem=problem,
        )

    def not_a_number(self, column: Column) -> InputError:
        """The error for the first text in a column that should hold numbers."""
        row = column.first_text or 0
        cell, other = str(column.cell(row)), "," if column.decimal == "." else "."
        template = "{cell!r} is text, not a number. Mend the cell, or give {drop}."
        if re.fullmatch(r"[-+\d.,\s]+", cell) and other in cell:
            template += (
                " If {mark!r} is the decimal mark, give {decimal}; for thousands, {thousands}."
            )
        problem = Finding(
            "not_a_number",
            template,
            cell=cell[:60],
            mark=other,
            drop=Option("drop", column.name),
            decimal=Option("decimal", other),
            thousands=Option("thousands", other),
        )
        return self.error(row, column, problem)

    def note(self, kind: str, template: str, /, **fields: Any) -> None:
        """Record something that was assumed."""
        self.findings.append(Finding(kind, template, **fields))


def listed(keys: Any) -> list[Any]:
    """An option's value as a list, whether it holds none, one or many."""
    return [] if keys is None else [keys] if np.isscalar(keys) else list(keys)


def refusal(kind: str, template: str, /, **fields: Any) -> InputError:
    """An error whose advice each interface spells in its own way."""
    return InputError(Finding(kind, template, **fields))


def no_rows(source: object, state: str = "holds no rows of data") -> InputError:
    """The error for a file without instances, which a folder may be told to skip."""
    return refusal("empty", "{source} {state}.", source=str(source), state=state)


def _letters(name: object) -> str:
    return words(name).replace(" ", "") or tidy(name)


def spread(names: Sequence[str], matrix: NDArray[Any]) -> tuple[list[Column], NDArray[Any]]:
    """A matrix as columns that share its memory, in the form of `Table.packed`."""
    matrix = np.asarray(
        matrix, matrix.dtype.newbyteorder("=") if matrix.dtype.kind == "f" else float
    )
    return [NumberColumn(name, each) for name, each in zip(names, matrix.T, strict=True)], matrix


def numbered(count: int) -> list[str]:
    """Names for features that have none."""
    return [f"f{number}" for number in range(1, count + 1)]


def check_room(source: object, n_bytes: float) -> None:
    way_out = "From a folder with one file per bag, prototypes=32 keeps 32 prototypes of each."
    check_memory(n_bytes, f"Reading {source}", way_out)

"""From a grid of cells, in a text file or a sheet, to a table."""

import re
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ...findings import Option
from ...text import counted
from ..columns import Column, words
from ..table import Table, no_rows, refusal
from . import layout
from .decimal_marks import Marks

_TOTALS = re.compile("(grand )?totals?|summ?e?|gesamt(ergebnis)?|mean|average|mittelwert|median|sd")


class Top(NamedTuple):
    """What stands above the data."""

    names: list[str]
    rows: layout.Rows
    header: int
    """The header's row number, or False."""


def transpose(rows: Sequence[Sequence[str | None]]) -> list[pa.Array]:
    return [pa.array(cells, pa.string()) for cells in zip(*rows, strict=True)]


def filled_rows(columns: list[Column]) -> Any:
    """Which rows hold anything."""
    blank = columns[0].blanks
    for column in columns[1:]:
        if blank.any():
            blank = blank & column.blanks
    return ~blank


def without_empty_rows(cells: list[Any], rows: Any) -> tuple[list[Column], Any]:
    """Columns of text, and the numbers of the rows that remain."""
    kept = filled_rows([Column("", each) for each in cells])
    return [Column("", each if kept.all() else each.filter(kept)) for each in cells], rows[kept]


def make_table(source: str, top: Top, found: list[Column], rows: Any, marks: Marks) -> Table:
    """Put names to columns, without the empty columns that have no name."""
    if not len(rows):
        raise no_rows(source)
    names, header = top.names, top.header
    for column in found:
        column.decimal, column.thousands = marks.decimal, marks.thousands
    if header and len(names) == len(found) - 1 and not found[-1].is_empty:
        names = ["", *names]  # R leaves the column of row names out of the header.
    columns: list[Column] = []
    for name, each in zip_longest(names, found):
        if not (name or "").strip() and (each is None or (each.is_empty and each.blanks.all())):
            continue
        if each is None or (header and name is None):
            raise refusal(
                "header_width",
                "{source}, row {row} names {named} columns, and the rows below have {found}. "
                "Mend the file, or give {header} or {delimiter}.",
                source=source,
                row=header,
                named=len(names),
                found=len(found),
                header=Option("header"),
                delimiter=Option("delimiter"),
            )
        each.name = (name or "").removeprefix("# ") if header else f"c{len(columns)}"
        columns.append(each)
    options = {"header": header, "decimal": marks.decimal}
    table = Table(source, columns, rows, options=options, has_header=bool(header))
    if skipped := sum(map(bool, map(layout.filled, top.rows))) - bool(header):
        said = "Skipped {rows} of text above the table."
        table.note("title", said, rows=counted(skipped, "row"), count=skipped)
    if marks.thousands:
        table.options["thousands"] = marks.thousands
        table.note("thousands", "Took {mark!r} in numbers to mark thousands.", mark=marks.thousands)
    elif marks.decimal == ",":
        table.note("decimal", "Numbers were read with decimal commas.")
    first = columns[0]
    is_total = first.first_text is not None and _TOTALS.fullmatch(words(first.cell(-1)))
    if is_total and np.count_nonzero(first.names[0] == first.names[0][-1]) == 1:
        raise table.error(-1, first, "this is a row of totals, not an instance. Delete it.")
    return table

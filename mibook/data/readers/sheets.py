"""Excel and OpenDocument workbooks."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from python_calamine import CalamineError, CalamineWorkbook

from ...findings import Option
from ...options import check_choice
from ...text import quoted
from ..table import Table, check_room, no_rows, refusal
from .decimal_marks import find_marks
from .grid import Top, make_table, transpose, without_empty_rows
from .layout import HEAD_ROWS, find_header

_MERGING = (".xlsx", ".xlsm", ".xls")


def read_sheet(path: Path, given: Mapping[str, Any]) -> Table:
    """One sheet of a workbook: by default, the one that holds a table."""
    check_room(path, 20 * path.stat().st_size)
    try:
        with CalamineWorkbook.from_path(path) as book:
            titles, title = book.sheet_names, _choose(path, book, given.get("sheet"))
            sheet = book.get_sheet_by_name(title, load_merged_cells=path.suffix.lower() in _MERGING)
            _check_extent(path, sheet)
            cells = sheet.to_python(skip_empty_area=False)
    except CalamineError as error:
        raise ValueError(
            f"{path} is not a readable workbook ({error}). If it is a text table, name it .csv."
        ) from None
    texts = [[cell for cell in row if isinstance(cell, str)] for row in cells[:HEAD_ROWS]]
    marks = find_marks(texts, "", given)
    rows = [[_as_typed(cell, marks.decimal) for cell in row] for row in cells]
    header = given.get("header")
    names, start, header = find_header(str(path), rows[: HEAD_ROWS + (header or 0)], header)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        if top >= start and left < len(rows[0]):  # A cell merged downwards speaks for each row.
            for row in rows[top + 1 : bottom + 1]:
                row[left] = rows[top][left]
    if not rows[start:]:
        raise no_rows(path)
    columns, numbers = without_empty_rows(transpose(rows[start:]), np.arange(start, len(rows)) + 1)
    table = make_table(str(path), Top(names, rows[:start], header), columns, numbers, marks)
    table.options["sheet"] = title
    if len(titles) > 1:
        table.note("sheet", "Read the sheet {title!r}.", title=title)
    return table


def _choose(path: Path, book: Any, sheet: Any) -> str:
    titles, get = book.sheet_names, partial(book.get_sheet_by_name, load_merged_cells=False)
    if sheet is None:
        tables = [title for title in titles if titles[1:] and get(title).width > 1]
        if len(tables) > 1:
            raise refusal(
                "sheet",
                "{path} has the sheets {titles}. Give {sheet} one.",
                path=str(path),
                titles=quoted(tables),
                sheet=Option("sheet"),
            )
        sheet = (tables or titles)[0]
    elif isinstance(sheet, int) and sheet in range(len(titles)):
        sheet = titles[sheet]
    return check_choice("sheet", str(sheet), titles)


def _check_extent(path: Path, sheet: Any) -> None:
    height, width = (last + 1 for last in sheet.end or (0, 0))
    if height * width > max(5e6, 10 * path.stat().st_size):
        raise ValueError(
            f"{path}: the sheet {sheet.name!r} reaches row {height:,} and column {width:,}, but "
            "is nearly empty. Delete the stray cells, or copy the table to a new sheet."
        )
    check_room(path, 120 * height * width)


def _as_typed(cell: object, decimal: str) -> str:
    is_number = isinstance(cell, float)
    return repr(cell).removesuffix(".0").replace(".", decimal) if is_number else str(cell)

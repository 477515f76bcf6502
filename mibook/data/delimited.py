"""Tables in text files and spreadsheets, as people save them."""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice, zip_longest
from pathlib import Path
from statistics import median_high
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from bs4 import UnicodeDammit
from pyarrow import csv as arrow_csv

from ..options import check_choice
from .columns import GAPS, NUMBER, Column, words
from .errors import listing
from .roles import is_role_name
from .table import Table

HEAD_ROWS = 100
Rows = list[list[str]]


def decode(raw: bytes, encoding: str | None = None) -> tuple[str, str]:
    """Text and its encoding: the one given, a byte-order mark's, UTF-8 or Windows-1252."""
    found = UnicodeDammit(raw, [encoding] if encoding else [], user_encodings=["utf-8", "cp1252"])
    return found.unicode_markup or "", found.original_encoding or "utf-8"


def read_delimited(
    source: str,
    text: str,
    *,
    delimiter: str | None = None,
    decimal: str | None = None,
    header: int | bool | None = None,
) -> Table:
    """Read every cell as text, so that ids stay as typed and a bad cell can be shown."""
    data = text.encode()
    lines = list(islice(io.TextIOWrapper(io.BytesIO(data), "utf-8"), HEAD_ROWS + (header or 0)))
    if sum(line.count("\0") for line in lines) > sum(map(len, lines)) / 10:
        raise ValueError(f"{source} is not a text table. If it is UTF-16, give encoding=.")
    if delimiter is None:
        delimiter = max("\t;|, ", key=lambda each: _agreement(lines, each))
    if not isinstance(delimiter, str) or len(delimiter.encode()) != 1:
        raise ValueError(f"delimiter must be one character, not {delimiter!r}.")
    if delimiter == " ":
        data = "\n".join(" ".join(line.split()) for line in text.splitlines()).encode()
    elif any(f'{delimiter} "' in line for line in lines):  # Arrow wants a quote to open its cell.
        data = data.replace(f'{delimiter} "'.encode(), f'{delimiter}"'.encode())
    head, ends = _split(lines, delimiter)
    names, start, header = _find_header(source, head, header)
    width = _usual_width(head[start:])
    cells, rows = _parse(source, data, delimiter, width, ends[start - 1] if start else 0)
    table = _table(source, names, cells, rows, head[:start], header)
    decimal = check_choice("decimal", decimal or _decimal(head[start:], delimiter), (".", ","))
    for column in table.columns:
        column.decimal = decimal
    if decimal == ",":
        table.notes.append("Numbers were read with decimal commas.")
    table.options |= {"delimiter": delimiter, "decimal": decimal}
    if not header and (named := re.findall(r"^[%#] *Column *(\d+): *(.+)", "".join(lines), re.M)):
        given = {int(number) - 1: name for number, name in named}
        count = iter(range(1, width + 1))
        table.rename([given.get(i) or f"f{next(count)}" for i in range(len(table.columns))])
        table.has_header = True
    return table


def read_sheet(path: Path, sheet: str | int | None = None, header: int | None = None) -> Table:
    """One sheet of an Excel or OpenDocument workbook."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_path(path) as book:
            names = book.sheet_names
            if sheet is None:
                filled = [name for name in names if book.get_sheet_by_name(name).height] or names
                if len(filled) > 1:
                    raise ValueError(f"{path} has the sheets {listing(filled)}. Give sheet= one.")
                sheet = filled[0]
            if isinstance(sheet, int) and sheet in range(len(names)):
                sheet = names[sheet]
            sheet = check_choice("sheet", str(sheet), names)
            cells = book.get_sheet_by_name(sheet).to_python(skip_empty_area=False)
    except CalamineError as error:
        raise ValueError(f"{path} is not a readable workbook ({error}).") from None
    rows = [[_as_typed(cell) for cell in row] for row in cells]
    names, start, header = _find_header(str(path), rows[: HEAD_ROWS + (header or 0)], header)
    numbers = np.arange(start, len(rows)) + 1
    table = _table(str(path), names, transpose(rows[start:]), numbers, rows[:start], header)
    table.options["sheet"] = sheet
    return table


def transpose(rows: Sequence[Sequence[str]]) -> list[pa.Array]:
    return [pa.array(cells, pa.string()) for cells in zip(*rows, strict=True)]


def _as_typed(cell: object) -> str:
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def _split(lines: list[str], delimiter: str) -> tuple[Rows, list[int]]:
    """Rows of cells, and the line on which each ends."""
    reader = csv.reader(
        map(str.strip, lines) if delimiter == " " else lines,
        delimiter=delimiter,
        skipinitialspace=True,
    )
    try:
        found = [(row, reader.line_num) for row in reader]
    except csv.Error:  # With the wrong delimiter, a long line is one oversized cell.
        found = []
    return [row for row, _ in found], [end for _, end in found]


def _filled(row: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _usual_width(rows: Rows) -> int:
    counts = Counter(len(row) for row in rows if _filled(row))
    return max(counts, key=lambda width: counts[width] * width, default=0)


def _agreement(lines: list[str], delimiter: str) -> float:
    """How many rows this delimiter cuts alike. Spaces count only if nothing else cuts."""
    rows = [row for row in _split(lines, delimiter)[0] if _filled(row)]
    width = _usual_width(rows)
    alike = sum(len(row) == width for row in rows) if width > 1 else 0
    return min(alike, len(rows) / 3) if delimiter == " " else alike


def _is_number(cell: str) -> bool:
    return bool(re.fullmatch(NUMBER, cell.strip().replace(",", ".")))


def _is_header(row: list[str], below: Rows) -> bool:
    """Whether a row has words where those below have numbers, or numbers its columns."""
    above_numbers, over_whole = [], False
    for cell, *others in zip(row, *(r for r in below[:20] if len(r) >= len(row)), strict=False):
        if is_role_name(cell) and cell not in others:
            return True
        if 2 * sum(map(_is_number, others)) > len(others) and cell.strip().lower() not in GAPS:
            above_numbers.append(cell.strip())
            over_whole |= all(other.strip().lstrip("-").isdecimal() for other in others)
    counting = above_numbers == [str(i) for i in range(len(above_numbers))]
    counting &= len(above_numbers) > 3 or not over_whole or not row[0].strip()
    # A single word among numbers is a bad cell, unless the rest count the columns.
    numbers = [cell for cell in above_numbers if _is_number(cell)]
    if len(numbers) == len(above_numbers):
        return counting if numbers else not any(map(_is_number, row))
    return len(numbers) <= len(above_numbers) / 2 or all(
        cell.isdecimal() and int(cell) - i == int(numbers[0]) for i, cell in enumerate(numbers)
    )


def _find_header(source: str, head: Rows, header: int | None) -> tuple[list[str], int, int]:
    """The names, the number of rows above the data, and the header's row number or False."""
    used = [number for number, row in enumerate(head) if _filled(row)]
    if not used:
        raise ValueError(f"{source} is empty.")
    if header:
        number = used[0] + 1 if header is True else header
        if number > len(head):
            raise ValueError(f"{source} has no row {number} to be the header.")
        return head[number - 1], number, number
    rows = [head[number] for number in used]
    usual, width = median_high(map(_filled, rows[len(rows) // 2 :])), _usual_width(rows)
    for place, row in enumerate(rows):
        below = rows[place + 1 :]
        is_comment = row[0].startswith(("%", "#")) and len(row) != width
        is_title = 2 * _filled(row) <= usual and not _is_number(row[0])
        is_above = below and _filled(below[0]) > _filled(row) and _is_header(below[0], below[1:])
        if not below or not (is_comment or is_title or is_above):
            break
    if header is None and _is_header(row, below):
        return row, used[place] + 1, used[place] + 1
    return [], used[place], False


def _decimal(rows: Rows, delimiter: str) -> str:
    """A comma if cells have decimal commas that cannot be marks of thousands."""
    cells = [cell.strip() for row in rows for cell in row if "," in cell and _is_number(cell)]
    points = sum("." in cell and _is_number(cell) for row in rows for cell in row)
    if delimiter != ";" or points:
        cells = [cell for cell in cells if not re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", cell)]
    return "," if len(cells) > points else "."


def _parse(source: str, data: bytes, delimiter: str, width: int, skip: int) -> tuple[Any, Any]:
    """The columns of cells below line `skip`, and the number of each row."""
    if not width:
        return [], []
    odd: list[Any] = []

    def on_odd_row(row: Any) -> str:
        odd.append(row)
        return "error" if row.text.replace(delimiter, "").strip() else "skip"

    names = [str(position) for position in range(width)]
    try:
        cells = arrow_csv.read_csv(
            pa.BufferReader(data),
            # Arrow knows the numbers of rows only on one thread.
            arrow_csv.ReadOptions(
                use_threads=False, column_names=names, skip_rows=skip, block_size=1 << 24
            ),
            arrow_csv.ParseOptions(
                delimiter=delimiter,
                newlines_in_values=b'"' in data,
                ignore_empty_lines=False,
                invalid_row_handler=on_odd_row,
            ),
            arrow_csv.ConvertOptions(
                check_utf8=False,
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
    except pa.ArrowInvalid as error:
        if not odd:
            raise ValueError(f"{source} is not a readable table ({error}).") from None
        raise ValueError(
            f"{source}, row {odd[-1].number} has {odd[-1].actual_columns} cells between "
            f"{delimiter!r}, and the other rows have {width}: {odd[-1].text[:60]!r}. "
            "Mend the row, or give delimiter=."
        ) from None
    rows = np.arange(len(cells) + len(odd)) + skip + 1
    rows = rows[~np.isin(rows, [row.number for row in odd])]
    if (cells.columns[-1][-1].as_py() or "").count("\n") and data.count(b'"') % 2:
        raise ValueError(f"{source}, row {rows[-1]} opens a quotation mark that is never closed.")
    return cells.columns, rows


def _is_blank(cells: Any) -> Any:
    return np.asarray(pc.equal(pc.utf8_trim_whitespace(cells), "").fill_null(True))


def _table(
    source: str, names: list[str], cells: list[Any], rows: Any, above: Rows, header: int
) -> Table:
    """Put names to columns, without the empty rows and the empty columns that have no name."""
    if not cells:
        raise ValueError(f"{source} holds no rows of data.")
    blank = np.ones(len(rows), dtype=bool)
    for column in cells:
        if blank.any():
            blank &= _is_blank(column)
    if blank.any():
        cells, rows = [column.filter(~blank) for column in cells], rows[~blank]
    if header and len(names) == len(cells) - 1 and not _is_blank(cells[-1]).all():
        names = ["", *names]  # R leaves the column of row names out of the header.
    columns = []
    for name, column in zip_longest(names, cells):
        if not (name or "").strip() and (
            column is None or (_is_blank(column[:1]).all() and _is_blank(column).all())
        ):
            continue
        if header and (name is None or column is None):
            raise ValueError(
                f"{source}, row {header} names {len(names)} columns, and the rows below have "
                f"{len(cells)}. Mend the file, or give header= or delimiter=."
            )
        columns.append(Column(name.removeprefix("# ") if header else f"c{len(columns)}", column))
    table = Table(source, columns, rows, options={"header": header}, has_header=bool(header))
    if skipped := sum(map(bool, map(_filled, above))) - bool(header):
        table.notes.append(f"Skipped {skipped} row(s) of text above the table.")
    first = columns[0]
    if words(first.cell(-1)) in ("total", "totals", "grand total", "sum") and (
        (first.names[0] == first.names[0][-1]).sum() == 1
    ):
        raise table.error(-1, first, "this is a row of totals, not an instance. Delete it.")
    return table

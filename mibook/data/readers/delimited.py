"""CSV and its relatives, as people save them. `layout` finds the dialect.

Cells are read as text, so that ids stay as typed and a bad cell can be shown. In a large file,
Arrow first tries to read the columns that begin with numbers as numbers, which takes a third of the
memory. Any fault sends the file back to be read as text, where the fault is explained.
"""

import re
from collections.abc import Mapping
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa

from ..column_names import is_role_name
from ..columns import GAPS, Column, NumberColumn
from ..table import Table, check_room, no_rows
from . import layout
from .decimal_marks import Marks, find_marks, refuse_doubt
from .delimited_rows import Body, Cells
from .grid import Top, make_table

LARGE = 1 << 22  # Characters.
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")


def first_lines(text: str, more: int = 0) -> list[str]:
    """Enough lines to judge a layout by: fewer, if they are long."""
    are_short = len(text) < 1 << 17 or text.count("\n", 0, 1 << 17) > 50
    count = layout.HEAD_ROWS if are_short else layout.HEAD_ROWS // 4
    return [line[0] for line in islice(_LINE.finditer(text), count + more)]


def read_delimited(
    source: str, text: str, given: Mapping[str, Any], file: Path | None = None
) -> Table:
    """Read a text table. If a `file` holds just this text in UTF-8, no copy of it is made."""
    header = given.get("header")
    lines = first_lines(text, header or 0)
    delimiter = given.get("delimiter") or layout.find_delimiter(lines[(header or 1) - 1 :])
    delimiter = "\t" if delimiter == r"\t" else delimiter  # As a shell passes it.
    if not isinstance(delimiter, str) or len(delimiter.encode()) != 1:
        raise ValueError(f"delimiter must be one character, not {delimiter!r}.")
    head, ends = layout.split(lines, delimiter)
    names, start, header = layout.find_header(source, head, header)
    names = names[1:] if delimiter == " " and names[:1] == ["#"] else names  # As numpy writes it.
    rows = head[start:]
    if not (width := layout.usual_width(rows)):
        raise no_rows(source)
    if delimiter == " ":
        file, text = None, "\n".join(" ".join(line[0].split()) for line in _LINE.finditer(text))
    elif any(f'{delimiter} "' in line for line in lines):  # A quotation mark must open its cell.
        file, text = None, text.replace(f'{delimiter} "', f'{delimiter}"')
    body = Body(
        source,
        file or pa.py_buffer(text.encode()),
        delimiter,
        width,
        needed=max(map(layout.used_width, [names, *rows])),
        skip=ends[start - 1] if start else 0,
        has_quotes='"' in text,
    )
    marks = find_marks(rows, delimiter, given)
    if not marks.is_sure and delimiter != ",":
        marks = find_marks([*rows, _near_next_comma(text, lines, delimiter)], delimiter, given)
    cells = _read_body(body, text, lines, rows, _measurements(names, rows, width), marks)
    table = make_table(source, Top(names, head[:start], header), cells.columns, cells.rows, marks)
    table.packed, table.options["delimiter"] = cells.packed, delimiter
    if not marks.is_sure and delimiter in ";\t|":
        refuse_doubt(table, marks.decimal, delimiter)
    if not header:
        _name_from_comments(table, lines)
    return table


def _near_next_comma(text: str, lines: list[str], delimiter: str) -> list[str]:
    """Some cells around the first comma below these lines, which may be a decimal mark."""
    comma = text.find(",", sum(map(len, lines)))
    around = text[max(0, comma - 100) : comma + 10_000] if comma > 0 else ""
    return re.split(f"[{re.escape(delimiter)}\r\n]", around)[1:-1]


def _read_body(
    body: Body, text: str, lines: list[str], head: layout.Rows, numeric: list[int], marks: Marks
) -> Cells:
    n_rows = len(text) * len(lines) / sum(map(len, lines))
    cells = None
    if len(text) > LARGE and numeric and not marks.thousands:
        check_room(body.source, n_rows * (16 * body.width + 40))  # Each number twice, and its bag.
        most_rows = text.count("\n" if lines[0].endswith("\n") else "\r") + 1
        cells = body.read_typed(numeric, marks.decimal, most_rows)
    if cells is None:
        check_room(body.source, 2 * len(text) + 20 * n_rows * body.width)
        cells = body.read_text(head)
    body.refuse_swallowed_rows(cells.columns, cells.rows)
    if body.has_quotes and _ends_inside_quotes(text, cells.columns[-1]):
        raise body.stray_quote(cells.rows[-1])
    return cells


def _measurements(names: list[str], rows: layout.Rows, width: int) -> list[int]:
    """The columns that begin with numbers, and are unlikely to be wanted as typed.

    The first is never among them, so that its text can tell an empty row from a row of NA.
    """
    places = []
    for place, cells in enumerate(zip(*[r for r in rows if len(r) == width][:30], strict=True)):
        filled = [cell for cell in cells if cell.strip().lower() not in GAPS]
        is_role = place < len(names) and is_role_name(names[place])
        is_id = is_role or (not names and place == 1 and all(map(str.isdecimal, cells)))
        if place and filled and not is_id and all(map(layout.is_number, filled)):
            places.append(place)
    return places


def _ends_inside_quotes(text: str, last: Column) -> bool:
    is_text = not isinstance(last, NumberColumn) and len(last.cells)
    return bool(is_text and re.search("[\r\n]", last.cell(-1) or "") and text.count('"') % 2)


def _name_from_comments(table: Table, lines: list[str]) -> None:
    if named := re.findall(r"^[%#] *Column *(\d+): *(.+)", "".join(lines), re.MULTILINE):
        names = {int(number) - 1: name for number, name in named}
        count = iter(range(1, len(table.columns) + 1))
        table.rename([names.get(i) or f"f{next(count)}" for i in range(len(table.columns))])
        table.has_header = True

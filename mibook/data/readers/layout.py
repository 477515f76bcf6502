"""How a table is laid out, judged from its first rows: delimiter, title and header."""

import csv
import re
from collections import Counter
from statistics import median_high

from ..column_names import is_role_name
from ..columns import GAPS, NUMBER
from ..table import no_rows

Rows = list[list[str]]
HEAD_ROWS = 100
_GROUPED = r"[+-]?\d{1,3}([.,\s'’]\d{3})+([.,]\d+)?"
_NUMBER = re.compile(r"\s*(" + NUMBER.replace(r"\.", "[.,]") + rf"|{_GROUPED})\s*")


def split(lines: list[str], delimiter: str) -> tuple[Rows, list[int]]:
    """Rows of cells, and the line on which each ends."""
    stripped = map(str.strip, lines) if delimiter == " " else lines
    reader = csv.reader(stripped, delimiter=delimiter, skipinitialspace=True)
    try:
        found = [(row, reader.line_num) for row in reader]
    except csv.Error:  # With the wrong delimiter, a long line is one oversized cell.
        found = []
    return [row for row, _ in found], [end for _, end in found]


def filled(row: list[str]) -> int:
    return sum(map(bool, map(str.strip, row)))


def usual_width(rows: Rows) -> int:
    counts = Counter(len(row) for row in rows if any(map(str.strip, row)))
    return max(counts, key=lambda width: counts[width] * width, default=0)


def used_width(row: list[str]) -> int:
    """The number of cells up to the last that is filled."""
    return next((n for n in range(len(row), 0, -1) if row[n - 1].strip()), 0)


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell.replace("−", "-")))


def find_delimiter(lines: list[str]) -> str:
    """The delimiter that cuts most rows alike. Titles and decimal commas mislead `csv.Sniffer`."""
    lines = [line for line in lines if line.strip() and not line.startswith(("% ", "# "))]

    def agreement(delimiter: str) -> float:
        rows = split(lines, delimiter)[0] if any(delimiter in line for line in lines) else []
        width = usual_width(rows)
        alike = sum(width in (len(row), used_width(row)) for row in rows) if width > 1 else 0
        return min(alike, len(rows) / 3) if delimiter == " " else alike

    best = max("\t;|, ", key=agreement)
    return best if agreement(best) else ","


def find_header(source: str, head: Rows, header: int | None) -> tuple[list[str], int, int]:
    """The names, the number of rows above the data, and the header's row number or False."""
    used = [number for number, row in enumerate(head) if any(map(str.strip, row))]
    if not used:
        raise no_rows(source, "is empty")
    if header:
        number = used[0] + 1 if header is True else header
        if number > len(head):
            raise ValueError(f"{source} has no row {number} to be the header.")
        return head[number - 1], number + _starts_with_units(head[number:]), number
    rows = [head[number] for number in used]
    last = rows[len(rows) // 2 :]
    usual, width = median_high(map(filled, last)), usual_width(last)
    for place, row in enumerate(rows):
        below = rows[place + 1 :]
        is_comment = row[0] == "%" or (row[0].startswith(("%", "#")) and len(row) != width)
        is_title = 2 * filled(row) <= usual and not is_number(row[0])
        if not below or not (is_comment or is_title or _is_above(row, below)):
            break
    if header is None and _is_header(row, below):
        return find_header(source, head, used[place] + 1)
    # With no header, a row of the full width that holds a number is data, however many it lacks.
    data = [len(r) == width and r[0] != "%" and any(map(is_number, r)) for r in rows[:place]]
    return [], used[[*data, True].index(True)], False


def _starts_with_units(rows: Rows) -> bool:
    """Whether the first row has words above numbers, and nothing above anything else."""
    if len(rows) < 3 or len(rows[0]) != len(rows[1]) or filled(rows[0]) < 2:
        return False
    return all(
        not cell.strip() or (is_number(below) and not is_number(cell) and cell.lower() not in GAPS)
        for cell, below in zip(*rows[:2], strict=True)
    )


def _is_above(row: list[str], below: Rows) -> bool:
    """Whether the next row is more of a header than this one."""
    names_roles = any(map(is_role_name, below[0])) and not any(map(is_role_name, row))
    return (names_roles or filled(below[0]) > filled(row)) and _is_header(below[0], below[1:])


def _is_header(row: list[str], below: Rows) -> bool:
    """Whether a row has words where those below have numbers, or numbers that name columns."""
    tops, over_whole, names_role = [], False, False
    for cell, *others in zip(row, *(r for r in below[:10] if len(r) >= len(row)), strict=False):
        names_role |= is_role_name(cell) and cell not in others
        if 2 * sum(map(is_number, others)) > len(others) and cell.strip().lower() not in GAPS:
            tops.append(cell.strip())
            over_whole |= all(other.strip().lstrip("-").isdecimal() for other in others)
    if not tops:
        return not any(map(is_number, row)) and not _is_like(row, below)
    numbers = [cell for cell in tops if is_number(cell)]
    if 2 * len(numbers) <= len(tops):  # A few words among numbers are bad cells.
        return True
    # Columns are often named by their number, or by a wavelength or a time.
    is_whole = all(map(str.isdecimal, numbers))
    if is_whole and list(map(int, numbers)) == list(range(len(numbers))):
        return names_role or len(numbers) > 3 or not over_whole or not row[0].strip()
    if not _is_ordered(numbers):
        return False
    if names_role and is_whole:
        return True
    if len(numbers) > 9:
        return not _is_ordered([cell for cell in below[0] if is_number(cell)][2:])
    return len(numbers) > 2 and (names_role or (is_whole and not over_whole))


def _is_like(row: list[str], below: Rows) -> bool:
    """Whether each cell recurs below it but for its digits, as in a bare list of ids and labels."""
    shapes = [[re.sub(r"\d+", "0", cell) for cell in each] for each in below if each != row]
    cells = [re.sub(r"\d+", "0", cell) for cell in row]
    return bool(shapes) and all(cell in rest for cell, *rest in zip(cells, *shapes, strict=False))


def _is_ordered(numbers: list[str]) -> bool:
    cells = [cell.strip().replace(",", ".").replace("−", "-") for cell in numbers]
    if not all(re.fullmatch(NUMBER, cell) for cell in cells):  # Names have no marks of thousands.
        return False
    values = list(map(float, cells))
    return sorted(set(values)) in (values, values[::-1])

"""Which of the point and the comma marks decimals, and which marks thousands."""

import re
from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ...findings import Finding, Option
from ...options import check_choice
from ..table import Table
from .layout import Rows, is_number

_OTHER = {".": ",", ",": "."}
_EITHER = r"^\s*[+-]?[1-9]\d{0,2}[.,]\d{3}\s*$"  # 1.980 may be nearly 2, or nearly 2000.
_BOTH = re.compile(r"\s*[+-]?[1-9]\d{0,2}([.,])\d{3}(\1\d{3})*[.,]\d+\s*")


class Marks(NamedTuple):
    decimal: str
    thousands: str | None
    is_sure: bool
    """Whether the user or some cell has settled the decimal mark."""


def find_marks(rows: Rows, delimiter: str, given: Mapping[str, Any]) -> Marks:
    """The marks as given, or as the first rows show them."""
    decimal, thousands = (
        None if given.get(option) is None else check_choice(option, given[option], _OTHER)
        for option in ("decimal", "thousands")
    )
    if decimal and decimal == thousands:
        raise ValueError(f"{decimal!r} cannot mark both decimals and thousands.")
    if thousands:
        return Marks(_OTHER[thousands], thousands, True)
    if delimiter == "," and not any("," in c or c.count(".") > 1 for row in rows for c in row):
        return Marks(decimal or ".", None, True)  # The usual file needs no look at each number.
    cells = [
        cell for row in rows for cell in row if ("," in cell or "." in cell) and is_number(cell)
    ]
    grouping = {found[1] for found in map(_BOTH.fullmatch, cells) if found}  # As in 1.234,5.
    clear = [cell for cell in cells if not re.match(_EITHER, cell)]
    votes = Counter(
        _OTHER[found[1]] if (found := _BOTH.fullmatch(cell)) else "," if "," in cell else "."
        for cell in clear
    )
    is_sure = bool(decimal or votes)
    if not votes and delimiter == ";":  # Semicolons are there to make room for decimal commas.
        votes.update("," if "," in cell else "." for cell in cells)
    decimal = decimal or ("," if votes[","] > votes["."] else ".")
    return Marks(decimal, _OTHER[decimal] if _OTHER[decimal] in grouping else None, is_sure)


def refuse_doubt(table: Table, mark: str, delimiter: str) -> None:
    """Stop if every `mark` in the table's numbers could as well be a mark of thousands."""
    doubts = []
    for column in table.columns:
        if column.is_discrete or column.is_text:
            continue
        is_known = np.isfinite(column.numbers)
        is_marked, is_either = column.matching(f"[{mark}]") & is_known, column.matching(_EITHER)
        if (is_marked & ~is_either).any():
            return
        is_among_whole = (is_known & ~is_marked).any()
        if is_marked.any() and (is_among_whole or (delimiter, mark) == (";", ".")):
            doubts.append((int(is_marked.argmax()), column))
    if doubts:
        row, column = doubts[0]
        cell = column.cell(row).strip()
        problem = Finding(
            "thousands",
            "{cell!r} could be {large} or {small:g}. Give {thousands} for the first, or {decimal} "
            "for the second.",
            cell=cell,
            large=cell.replace(mark, ""),
            small=column.numbers[row],
            thousands=Option("thousands", mark),
            decimal=Option("decimal", mark),
        )
        raise table.error(row, column, problem)

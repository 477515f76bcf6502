"""Sparse text: a few leading cells, then index:value pairs, as LIBSVM and SVMlight write them."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from ...text import counted
from ..columns import NUMBER, Column
from ..table import Table, check_room, spread
from .delimited import first_lines
from .grid import transpose

_PAIR = re.compile(rf"\d{{1,9}}:{NUMBER}")
_CLOCK = re.compile(r"\d\d?:[0-5]\d(\.\d+)?")


def _split(line: str) -> tuple[list[str], list[str]]:
    """The cells before the first pair, and the rest."""
    line = line.partition("#")[0].strip()
    cells = [cell for cell in re.split(r"\s*,\s*" if "," in line else r"\s+", line) if cell]
    start = next((n for n, cell in enumerate(cells) if _PAIR.fullmatch(cell)), len(cells))
    return cells[:start], cells[start:]


def is_pairs(text: str) -> bool:
    lines = first_lines(text)[:20]
    if not any(":" in line for line in lines):
        return False
    rows = [(lead, rest) for lead, rest in map(_split, lines) if lead or rest]
    pairs = [cell for _, rest in rows for cell in rest]
    is_regular = len({len(lead) for lead, _ in rows}) == 1 and all(map(_PAIR.fullmatch, pairs))
    return is_regular and len(pairs) > len(rows) and not all(map(_CLOCK.fullmatch, pairs))


def read_pairs(source: str, text: str, given: Mapping[str, Any]) -> Table:
    """The feature of index 7 is called f7, and is 0 in the rows that do not name it."""
    leads, numbers, counts, cells = [], [], [], []
    for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        lead, pairs = _split(line)
        if lead or pairs:
            leads.append(lead)
            is_each_once = len({pair.partition(":")[0] for pair in pairs}) == len(pairs)
            if (
                len(lead) != len(leads[0])
                or not is_each_once
                or not all(map(_PAIR.fullmatch, pairs))
            ):
                raise ValueError(
                    f"{source}, row {number} must hold {counted(len(leads[0]), 'cell')} and then "
                    f"pairs such as 7:0.5, each index once: {line[:60]!r}."
                )
            numbers.append(number)
            counts.append(len(pairs))
            cells += [pair.split(":") for pair in pairs]
    indices, values = np.array(cells, dtype=float).T
    # New data may happen to lack the highest features of the training data.
    wanted = re.findall(r"\bf(\d{1,9})\b", str(given.get("features")))
    span = [1, int(indices.min()), int(indices.max()), *map(int, wanted)]
    first, last = min(span), max(span)
    check_room(source, 8 * (len(leads) + 100) * (last + 1))  # A column costs as much as 100 rows.
    matrix = np.zeros((len(leads), last + 1 - first))
    matrix[np.repeat(np.arange(len(leads)), counts), indices.astype(int) - first] = values
    names = [f"f{index}" for index in range(first, last + 1)]
    packed = spread(names, matrix)
    table = Table(source, _leading(leads) + packed[0], numbers, {"features": names}, packed=packed)
    table.note("sparse", "Read index:value pairs. A feature that a row does not name is 0.")
    return table


def _leading(leads: list[list[str]]) -> list[Column]:
    names = [f"c{place}" for place in range(len(leads[0]))]
    if len(names) == 1 and all(lead[0].count(":") == 2 for lead in leads):  # Andrews' files.
        names, leads = ["instance", "bag", "label"], [lead[0].split(":") for lead in leads]
    elif len(names) == 1:
        names = ["label"]
    elif len(names) == 2 and all(lead[1].startswith("qid:") for lead in leads):
        names, leads = ["label", "bag"], [[label, bag.removeprefix("qid:")] for label, bag in leads]
    return list(map(Column, names, transpose(leads)))

"""Weka's ARFF, flat or with a relational attribute for the bag, and KEEL's and MEKA's dialects."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from ...text import quoted
from ..column_names import is_role_name
from ..columns import NUMBER, Column, tidy
from ..table import Table, check_room, no_rows
from .grid import transpose

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_BY_COMMAS = re.compile(rf"(?:^|,)\s*({_QUOTED}(?=\s*(?:,|$))|[^,]*)")
_BY_SPACES = re.compile(rf"{_QUOTED}|[^\s,]+")
_PAIR = re.compile(rf"\s*(\d+)\s+({_QUOTED}|[^,]+?)\s*(?:,|$)")
# Up to a comment. The sign in a value such as 5% begins none.
_CODE = re.compile(rf"(?:[^%'\"]+|{_QUOTED}|['\"]|(?<=\d)%(?=\s*(?:[,}}]|$)))*")
_WEIGHT = re.compile(rf"\{{\s*({NUMBER})\s*\}}$")
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)", re.IGNORECASE)
_ESCAPES = {"n": "\n", "r": "", "t": "\t"}
_Lines = Iterator[tuple[int, str]]
_Cells = list[str | None]


@dataclass
class _Attribute:
    name: str
    values: list[str] | None = None
    """The values of a nominal attribute."""


@dataclass
class _Header:
    outer: list[_Attribute] = field(default_factory=list)
    inner: list[_Attribute] = field(default_factory=list)
    nested: int | None = None
    """The place of the relational attribute among the outer ones."""
    inputs: list[str] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)


def is_arff(text: str) -> bool:
    return bool(re.search(r"(?im)(^|\r)[ \t]*@(relation|attribute)\s", text[:100_000]))


def read_arff(source: str, text: str) -> Table:
    lines = _lines(text)
    header = _read_header(source, lines)
    outer, nested = header.outer, header.nested
    rows, numbers, weights = [], [], []
    seen: dict[str | None, int] = {}
    bag_weights = set()
    n_rows = text.count("\n") + text.count(r"\n")
    check_room(source, 30 * n_rows * (len(outer) + len(header.inner)))  # Sparse rows grow.
    for number, line in lines:
        place = f"{source}, row {number}"
        cells, weight = _row(line, outer, place)
        found = [(cells, weight)]
        if nested is not None:
            bag_weights.add(weight)
            parts = filter(str.strip, (cells.pop(nested) or "").split("\n"))
            cells = cells if nested else [str(len(seen)), *cells]
            inner = (_row(part.strip(), header.inner, f"An instance in {place}") for part in parts)
            found = [(cells + values, its_weight) for values, its_weight in inner]
            if not found or seen.setdefault(cells[0], number) != number:
                raise ValueError(f"{place}: bag {cells[0]!r} is empty, or its id is used twice.")
        rows += [values for values, _ in found]
        weights += [its_weight for _, its_weight in found]
        numbers += [number] * len(found)
    if not rows:
        raise no_rows(source, "holds no rows of data below a line '@data'")
    if nested:
        del outer[nested]
    attributes = outer + header.inner
    columns = [
        Column(attribute.name, cells, nominal=attribute.values is not None)
        for attribute, cells in zip(attributes, transpose(rows), strict=True)
    ]
    table = Table(
        source, columns, numbers, weights=np.array(weights) if set(weights) != {1} else None
    )
    if len(bag_weights) > 1:
        table.note("bag_weights", "The file gives weights to whole {bags}. They are not used.")
    _settle_roles(table, header)
    for column, attribute in zip(columns[1:], attributes[1:], strict=True):  # But the bags' ids.
        _refuse_undeclared(table, column, attribute.values)
    return table


def _lines(text: str) -> _Lines:
    """The lines that hold anything but a comment, each with its number."""
    for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        if "%" in line and (code := _CODE.match(line)):
            line = code[0]
        if line := line.strip():
            yield number, line


def _read_header(source: str, lines: _Lines) -> _Header:
    header, n_labels = _Header(), 0
    target = header.outer
    for _, line in lines:
        keyword = line.split()[0].lower()
        if attribute := _ATTRIBUTE.match(line):
            name, kind = _unquote(attribute[1]), attribute[2]
            target.append(_Attribute(name, _list(kind.strip("{}")) if kind[:1] == "{" else None))
            if kind.lower().startswith("relational"):
                if header.nested is not None:
                    raise ValueError(f"{source} has several relational attributes. Keep one.")
                target, header.nested = header.inner, len(header.outer) - 1
        elif keyword == "@end":
            target = header.outer
        elif keyword in ("@input", "@inputs"):
            header.inputs += _list(line[len(keyword) :])
        elif keyword in ("@output", "@outputs"):
            header.outputs += _list(line[len(keyword) :])
        elif keyword == "@relation" and (meka := re.search(r":.*-C (-?\d+)", line)):
            n_labels = int(meka[1])  # So many attributes at the start, or at the end, are labels.
        elif keyword == "@data":
            break
    labels = header.outer[:n_labels] if n_labels >= 0 else header.outer[n_labels:]
    header.outputs += [attribute.name for attribute in labels]
    return header


def _unquote(cell: str) -> str:
    if len(cell) > 1 and cell[0] == cell[-1] and cell[0] in "'\"":
        return re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), cell[1:-1])
    return cell


def _list(text: str) -> list[str]:
    cells = (_BY_COMMAS if "," in text else _BY_SPACES).findall(text)
    return [_unquote(cell.strip()) for cell in cells if cell.strip()]


def _row(line: str, attributes: list[_Attribute], place: str) -> tuple[_Cells, float]:
    """The values of one line, dense or sparse, and its weight."""
    weight, width = 1.0, len(attributes)
    if line.endswith("}") and (found := _WEIGHT.search(line)):
        line, weight = line[: found.start()].rstrip(", \t"), float(found[1])
        if not 0 <= weight < np.inf:
            raise ValueError(f"{place} has the weight {found[1]}. A weight is 0 or more.")
    if line.startswith("{") and line.endswith("}"):
        cells = _fill_in(line[1:-1].strip(), attributes, place)
    else:
        has_quotes = "'" in line or '"' in line
        cells = list(map(str.strip, _BY_COMMAS.findall(line) if has_quotes else line.split(",")))
        while len(cells) > width and not cells[-1]:
            cells.pop()
        if len(cells) != width and len(spaced := _BY_SPACES.findall(line)) == width:
            cells = spaced
    if len(cells) != width:
        raise ValueError(f"{place} has {len(cells)} values, and the header declares {width}.")
    return [None if cell in ("?", "<null>", "") else _unquote(cell) for cell in cells], weight


def _fill_in(pairs: str, attributes: list[_Attribute], place: str) -> list[str]:
    """A sparse row leaves out the numbers that are 0, and each nominal attribute's first value."""
    cells = [attribute.values[0] if attribute.values else "0" for attribute in attributes]
    found = _PAIR.findall(pairs)
    if _PAIR.sub("", pairs) or any(int(index) >= len(cells) for index, _ in found):
        raise ValueError(
            f"{place} must hold pairs of an index, from 0 to {len(cells) - 1}, and a value."
        )
    for index, value in found:
        cells[int(index)] = value
    return cells


def _settle_roles(table: Table, header: _Header) -> None:
    outer, outputs = table.columns[: len(header.outer)], header.outputs
    if header.nested is not None:
        table.roles = {"bag": outer[0].name, "features": table.names[len(outer) :]}
        outputs = outputs or [column.name for column in outer[1:]]
    elif header.inputs and not outputs:
        outputs = [each.name for each in header.outer if each.name not in header.inputs]
    elif not outputs and outer[-1].nominal and not any(map(is_role_name, table.names[1:])):
        outputs = table.names[-1:]
    labels = table.find_all("label", outputs)
    if header.inputs:
        named = {*table.find_all("features", header.inputs), *labels}
        for column in set(table.columns) - named:
            column.excluded = "not among the file's @inputs"
    if len(labels) == 1 and not labels[0].is_empty:
        table.roles["label"] = labels[0].name
    elif len(labels) > 1:
        table.labels = labels
        table.roles.setdefault("features", [c.name for c in table.columns if c not in labels])


def _refuse_undeclared(table: Table, column: Column, declared: list[str] | None) -> None:
    """A misspelt class would be one more class. KEEL's files may write 1.0 for a declared 1."""
    if declared:
        codes, values = column.names
        numbers = Column.of("", declared).numbers
        is_named = np.append(np.isin(values, list(map(tidy, declared))), True)[codes]
        if not (is_known := is_named | np.isin(column.numbers, numbers)).all():
            row = int(is_known.argmin())
            problem = f"{column.cell(row)!r} is none of the declared values, {quoted(declared)}."
            raise table.error(row, column, problem)

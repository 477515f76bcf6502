"""One column of a table, seen as numbers or as names."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ..bags import BoolArray, FloatArray, IntArray

GAPS = ("", "?", "na", "n/a", "#n/a", "<na>", "nan", "null", "<null>")
NUMBER = r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?"
_GLANCE = 500  # Rows that settle most questions before a whole column is looked at.


def tidy(text: object) -> str:
    """Text without the differences that nobody can see."""
    return unicodedata.normalize("NFC", str(text)).strip().strip("\0")


def words(name: object) -> str:
    """A column's name without letter case or punctuation.

    >>> words(" Slide_ID "), words("slideId")
    ('slide id', 'slide id')
    """
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", tidy(name))
    return " ".join(re.findall(r"[^\W_]+", spaced.casefold()))


@dataclass(eq=False)
class Column:
    """Cells as the file holds them: text as typed, or numbers where the format has them."""

    name: str
    cells: pa.Array | pa.ChunkedArray
    decimal: str = "."

    @classmethod
    def of(cls, name: str, values: Any) -> "Column":
        """A column from an Arrow array, an array or a Series."""
        if not isinstance(values, pa.Array | pa.ChunkedArray):
            try:
                values = pa.array(values, from_pandas=True)
            except (pa.ArrowException, TypeError, OverflowError):  # Cells of several types.
                values = pa.array([None if pd.isna(v) is True else str(v) for v in values])
        if pa.types.is_dictionary(values.type):
            values = values.cast(values.type.value_type)
        column = cls(name, values)
        if not (column.is_native or pa.types.is_string(values.type)):
            texts = [None if cell is None else str(cell) for cell in values.to_pylist()]
            column.cells = pa.array(texts, pa.string())
        return column

    @property
    def is_native(self) -> bool:
        kinds = (pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean)
        return any(kind(self.cells.type) for kind in kinds)

    @cached_property
    def _parsed(self) -> tuple[FloatArray, BoolArray | None]:
        cells, is_text = self.cells, None
        if self.decimal == "," and not self.is_native:
            # A point may mark thousands here, so a cell that holds one is not a number.
            cells = pc.replace_substring(pc.replace_substring(cells, ".", "_"), ",", ".")
        try:
            cells[:_GLANCE].cast(pa.float64(), safe=False)
            numbers = cells.cast(pa.float64(), safe=False)
        except pa.ArrowInvalid:
            cells = pc.utf8_lower(pc.utf8_trim_whitespace(cells)).fill_null("")
            for old, new in (("−", "-"), ("true", "1"), ("false", "0")):
                cells = pc.if_else(
                    pc.equal(cells, old) if old.isalpha() else pc.starts_with(cells, old),
                    pc.replace_substring(cells, old, new),
                    cells,
                )
            is_number = pc.match_substring_regex(cells, f"^({NUMBER}|[+-]?inf(inity)?)$")
            is_text = ~np.asarray(pc.or_(is_number, pc.is_in(cells, pa.array(GAPS))))
            numbers = pc.if_else(is_number, cells, None).cast(pa.float64())
        return numbers.to_numpy(zero_copy_only=False), is_text

    @property
    def numbers(self) -> FloatArray:
        """The cells as numbers; NaN for a gap or for text."""
        return self._parsed[0]

    @property
    def first_text(self) -> int | None:
        """The first row that holds neither a number nor a gap."""
        is_text = self._parsed[1]
        return int(is_text.argmax()) if is_text is not None and is_text.any() else None

    @property
    def is_empty(self) -> bool:
        head = self.numbers[:_GLANCE]
        return self.first_text is None and all(np.isnan(x).all() for x in (head, self.numbers))

    @cached_property
    def is_text(self) -> bool:
        """Whether it holds words, with nothing meant as a number, such as 7, "5 mm" or "1,5"."""
        return self.first_text is not None and not (
            np.isfinite(self.numbers).any()
            or pc.any(pc.match_substring_regex(self.cells, r"^\W{0,3}\d[\d.,\pZ]*\D{0,6}$")).as_py()
        )

    @cached_property
    def is_discrete(self) -> bool:
        """Whether it holds only text and whole numbers."""
        return not self.is_empty and not any(
            (np.abs(x - np.rint(x)) > 0).any()
            for x in (np.nan_to_num(self.numbers[:rows]) for rows in (_GLANCE, None))
        )

    @cached_property
    def names(self) -> tuple[IntArray, NDArray[Any]]:
        """Each row's code (-1 if blank) and the values as typed, in order of appearance."""
        codes, values = pd.factorize(self.cells.to_pandas(integer_object_nulls=True))
        if self.is_native:
            typed = np.array(values.tolist())
            whole = typed.dtype.kind == "f" and self.is_discrete and np.all(abs(typed) < 2**53)
            return codes, typed.astype(np.int64) if whole else typed
        codes, typed = _merge(codes, [tidy(value) or None for value in values.tolist()])
        return codes, typed.astype(str)

    @cached_property
    def classes(self) -> tuple[IntArray, NDArray[Any]]:
        """Like `names`, but "NA" is a gap, and whole numbers are numbers however written."""
        codes, values = self.names
        if self.is_native:
            return codes, values
        if self.first_text is None and self.is_discrete and np.nanmax(abs(self.numbers)) < 2**53:
            codes, numbers = pd.factorize(self.numbers)
            return codes, numbers.astype(np.int64)
        codes, kept = _merge(codes, [None if v.lower() in GAPS else v for v in values.tolist()])
        return codes, kept.astype(str)

    def cell(self, row: int) -> Any:
        return self.cells[row].as_py()


def _merge(codes: IntArray, values: list[str | None]) -> tuple[IntArray, NDArray[Any]]:
    merged, distinct = pd.factorize(np.array(values, dtype=object))
    return np.append(merged, -1)[codes], distinct


def first_rows(codes: IntArray, n_codes: int) -> IntArray:
    """The row where each code first occurs; `len(codes)` if it does not."""
    first = np.full(n_codes, len(codes))
    rows = np.flatnonzero(codes >= 0)
    np.minimum.at(first, codes[rows], rows)
    return first


def is_constant_within(values: NDArray[Any], codes: IntArray) -> bool:
    """Whether rows with the same code all have the same value."""
    for rows in (_GLANCE, None):
        known = codes[:rows] >= 0
        some, owners = values[:rows][known], codes[:rows][known]
        seen = np.empty(owners.max(initial=0) + 1, dtype=values.dtype)
        seen[owners] = some
        if not np.array_equal(seen[owners], some):
            return False
    return True

"""One column of a table, seen as numbers or as names."""

import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ..bags import BoolArray, IntArray

GAPS = ("", "?", "na", "n/a", "#n/a", "<na>", "nan", "null", "<null>")
NUMBER = r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?"
LONGEST_NAME = 500
GLANCE = 500  # Rows that settle most questions before a whole column is looked at.
_QUANTITY = r"^[\pZ\s<>≤≥~≈=+−.,$€£¥(-]{0,3}\d[\d.,\pZ]*\D{0,6}$"  # Such as "<5 mm".
_ID_DIGITS = r"^\s*(0\d|\d{16,}\s*$)"  # Digits that a number would lose.


def tidy(text: object) -> str:
    """Text without spaces at its ends, and with each accent stored in one way."""
    return unicodedata.normalize("NFC", str(text)).strip().strip("\0")


def words(name: object) -> str:
    """A column's name without letter case or punctuation.

    >>> words(" Slide_ID "), words("slideId")
    ('slide id', 'slide id')
    """
    return _words(str(name))


@lru_cache(maxsize=1 << 16)  # Each column's name is asked about many times.
def _words(name: str) -> str:
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", tidy(name))
    return " ".join(re.findall(r"[^\W_]+", spaced.casefold()))


@dataclass(eq=False)
class Column:
    """Cells as the file holds them: text as typed, or numbers where the format has them."""

    name: str
    cells: pa.Array | pa.ChunkedArray
    decimal: str = "."
    thousands: str | None = None
    nominal: bool = False
    """Whether the file declares the cells to be names of categories, whatever they look like."""
    excluded: str | None = None
    """Why the file's format says that it is no feature."""

    @classmethod
    def of(cls, name: str, values: Any) -> "Column":
        """A column from an Arrow array, an array or a Series."""
        if not isinstance(values, pa.Array | pa.ChunkedArray):
            try:
                values = pa.array(values, from_pandas=True)
            except (pa.ArrowException, TypeError, OverflowError):  # Cells of several types.
                values = pa.array([None if pd.isna(v) is True else str(v) for v in values])
        kind = values.type.value_type if pa.types.is_dictionary(values.type) else values.type
        if _is_number(kind):
            return cls(name, values.cast(kind))
        return cls(name, values if kind == pa.string() else _as_text(values))

    @property
    def is_native(self) -> bool:
        return _is_number(self.cells.type)

    @cached_property
    def _distinct(self) -> tuple[IntArray, pa.Array]:
        """Each row's code, and the distinct cells in order of appearance."""
        cells = self.cells.cast(pa.float32()) if self.cells.type == pa.float16() else self.cells
        if not pa.types.is_dictionary(cells.type):
            cells = pc.dictionary_encode(cells)
        cells = cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
        used = pc.dictionary_encode(cells.indices, null_encoding="encode")
        return used.indices.to_numpy(), cells.dictionary.take(used.dictionary)

    @cached_property
    def _parsed(self) -> tuple[NDArray[Any], BoolArray | None]:
        if pa.types.is_floating(self.cells.type):
            return self.cells.to_numpy(zero_copy_only=False), None
        if self.is_native or (self.decimal == "." and self.cells.type == pa.string()):
            with suppress(pa.ArrowInvalid):
                self.cells[:GLANCE].cast(pa.float64(), safe=False)  # Failing late is slow.
                numbers = self.cells.cast(pa.float64(), safe=False)
                return numbers.to_numpy(zero_copy_only=False), None
        codes, cells = self._distinct
        cells = pc.replace_substring_regex(cells, r"^[\s\pZ\p{Cf}]+|[\s\pZ\p{Cf}]+$", "")
        is_gap = cells.is_null()
        cells = pc.utf8_lower(cells).fill_null("")
        if not self.nominal:
            is_gap = pc.is_in(cells, pa.array(GAPS))
        cells = _plain_numbers(cells, self.decimal, self.thousands)
        is_number = pc.match_substring_regex(cells, f"^({NUMBER}|[+-]?inf(inity)?)$")
        is_text = ~np.asarray(pc.or_(is_number, is_gap))
        numbers = pc.if_else(is_number, cells, None).cast(pa.float64())
        return numbers.to_numpy(zero_copy_only=False)[codes], is_text[codes]

    def matching(self, pattern: str) -> BoolArray:
        """The rows whose text has this regular expression in it."""
        codes, cells = self._distinct
        return np.asarray(pc.match_substring_regex(cells, pattern).fill_null(False))[codes]

    @property
    def numbers(self) -> NDArray[Any]:
        """The cells as floats, in the precision stored; NaN for a missing value or for text."""
        return self._parsed[0]

    @property
    def first_text(self) -> int | None:
        """The first row that holds text."""
        is_text = self._parsed[1]
        return int(is_text.argmax()) if is_text is not None and is_text.any() else None

    @property
    def blanks(self) -> BoolArray:
        """The rows whose cell holds nothing but spaces."""
        return np.asarray(pc.equal(pc.utf8_trim_whitespace(self.cells), "").fill_null(True))

    @property
    def is_empty(self) -> bool:
        head = self.numbers[:GLANCE]
        return self.first_text is None and all(np.isnan(x).all() for x in (head, self.numbers))

    @cached_property
    def is_text(self) -> bool:
        """Whether it holds words, and not numbers with faults among them, as in "5 mm" or "1,5".

        A few cells that look like numbers, among more words and more kinds of word, are words too.
        """
        is_word = self._parsed[1]
        if is_word is None or not is_word.any():
            return False
        is_quantity = np.isfinite(self.numbers) | self.matching(_QUANTITY)
        is_word, codes = is_word & ~is_quantity, self._distinct[0]
        n_words, n_quantities = (len(pd.unique(codes[rows])) for rows in (is_word, is_quantity))
        return bool(is_word.sum() > is_quantity.sum() and n_words > n_quantities)

    @cached_property
    def is_discrete(self) -> bool:
        """Whether it holds only text and whole numbers."""
        parts = (self.numbers[:GLANCE], self.numbers)
        return not self.is_empty and not any((np.floor(x) < x).any() for x in parts)

    @property
    def is_numbered(self) -> bool:
        """Whether it holds words that differ only in their digits, as "P1" and "P12" do."""
        names = map(str, self.classes[1].tolist())
        return self.is_text and len({re.sub(r"\d+", "0", name) for name in names}) == 1

    @cached_property
    def never_repeats(self) -> bool:
        """Whether it holds whole numbers, each once."""
        return _differ(self.numbers[:GLANCE]) and self.is_discrete and _differ(self.numbers)

    @property
    def counts_rows(self) -> bool:
        """Whether it holds consecutive whole numbers, each once, in any order."""
        return self.never_repeats and bool(
            np.ptp(self.numbers.astype(float)) + 1 == len(self.numbers)
        )

    def counts_within(self, bags: IntArray) -> bool:
        """Whether it numbers the rows of every bag from 0, or from 1, in any order."""
        values, head = self.numbers, self.numbers[:GLANCE]
        if not (head.min() >= 0 and _differ(head + 1j * bags[:GLANCE]) and self.is_discrete):
            return False
        sizes = np.bincount(bags)
        if (first := values.min()) not in (0, 1) or values.max() != first + sizes.max() - 1:
            return False
        places = np.arange(len(bags)) - np.repeat(sizes.cumsum() - sizes, sizes)
        return np.array_equal(values[np.lexsort((values, bags))], places + first)

    @cached_property
    def names(self) -> tuple[IntArray, NDArray[Any]]:
        """Each row's code (-1 if blank) and the values as typed, in order of appearance."""
        codes, cells = self._distinct
        if not self.is_native:
            return _merge(codes, [tidy(cell or "") or None for cell in cells.to_pylist()])
        codes, values = _merge(codes, cells.to_pylist())
        whole = values.dtype.kind == "f" and self.is_discrete and np.all(abs(values) < 2**53)
        return codes, values.astype(np.int64) if whole else values

    @cached_property
    def classes(self) -> tuple[IntArray, NDArray[Any]]:
        """Like `names`, but "NA" is missing, and whole numbers are numbers however written."""
        if self.is_native:
            return self.names
        if self.first_text is None and self.is_discrete:
            codes, numbers = pd.factorize(self.numbers)
            merges = self.nominal and len(numbers) < len(self.names[1])
            if np.all(abs(numbers) < 2**53) and not merges:
                return codes, numbers.astype(np.int64)
        codes, values = self.names
        if self.nominal:
            return codes, values
        return _merge(codes, [None if v.lower() in GAPS else v for v in values.tolist()])

    @property
    def values(self) -> NDArray[Any]:
        """The cells for a table of metadata: numbers, unless that would change an id like "007"."""
        if self.is_native:
            return np.asarray(self.cells.to_numpy(zero_copy_only=False))
        if self.first_text is not None or (self.is_discrete and self.matching(_ID_DIGITS).any()):
            codes, cells = self._distinct
            return np.asarray(cells.to_numpy(zero_copy_only=False)[codes])
        is_whole = self.is_discrete and np.all(abs(self.numbers) < 2**53)
        return self.numbers.astype(np.int64) if is_whole else self.numbers

    def as_nominal(self, categories: list[str]) -> "Column":
        """A column of text as these categories, which may include words such as "null"."""
        missing = pa.array([gap for gap in GAPS if gap not in map(str.lower, categories)])
        is_missing = pc.is_in(pc.utf8_lower(pc.utf8_trim_whitespace(self.cells)), missing)
        return Column(self.name, pc.if_else(is_missing, None, self.cells), nominal=True)

    def take(self, rows: IntArray) -> "Column":
        """The column with these rows, which may repeat."""
        cells = self.cells if self.is_native else pc.dictionary_encode(self.cells)
        return Column(self.name, cells.take(rows))

    def cell(self, row: int) -> Any:
        return self.cells[row].as_py()


class NumberColumn(Column):
    """A column of a matrix of numbers. Its cells are fetched only if somebody asks for them."""

    def __init__(
        self, name: str, numbers: NDArray[Any], as_typed: Callable[[], Any] | None = None
    ) -> None:
        self.name, self._parsed, self._as_typed = name, (numbers, None), as_typed

    @cached_property
    def cells(self) -> Any:
        return self._as_typed() if self._as_typed else pa.array(self.numbers, from_pandas=True)

    @property
    def is_native(self) -> bool:
        return self._as_typed is None

    @property
    def blanks(self) -> BoolArray:
        return np.isnan(self.numbers)

    def __repr__(self) -> str:
        return f"NumberColumn({self.name!r})"


def _is_number(kind: pa.DataType) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind) or kind == pa.bool_())


def _as_text(values: Any) -> Any:
    """Cells of any type as text. A dictionary stays one, since it can expand hugely."""
    if values.type in (pa.large_string(), pa.string_view()):
        return values.cast(pa.string())
    values = values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values
    if pa.types.is_dictionary(values.type):
        return pc.dictionary_encode(_as_text(values.dictionary)).take(values.indices)
    codes: dict[str, int] = {}
    blocks = (values[start : start + GLANCE] for start in range(0, len(values), GLANCE))
    cells = (cell for block in blocks for cell in block.to_pylist())
    rows = [None if cell is None else codes.setdefault(str(cell), len(codes)) for cell in cells]
    return pa.DictionaryArray.from_arrays(
        pa.array(rows, pa.int32()), pa.array([*codes], pa.string())
    )


def _plain_numbers(cells: pa.Array, decimal: str, thousands: str | None) -> pa.Array:
    """Lower-case text, with every number in it spelt as Arrow reads numbers."""
    mark = rf"[\pZ'’{thousands or ''}]"  # A space or an apostrophe can be no decimal mark.
    grouped = rf"^[+−-]?[1-9]\d{{0,2}}({mark}\d{{3}})+([{decimal}]\d*)?$"
    joined = pc.replace_substring_regex(cells, mark, "")
    cells = pc.if_else(pc.match_substring_regex(cells, grouped), joined, cells)
    # Beside decimal commas, a cell that still holds a point is no number.
    marks = [(r"\.", "_"), (",", ".")] if decimal == "," else []
    for old, new in [*marks, ("−", "-"), ("^true$", "1"), ("^false$", "0")]:
        cells = pc.replace_substring_regex(cells, old, new)
    return cells


def _differ(values: NDArray[Any]) -> bool:
    return len(np.unique(values)) == len(values)


def _merge(codes: IntArray, values: list[Any]) -> tuple[IntArray, NDArray[Any]]:
    merged, distinct = pd.factorize(np.array(values, dtype=object))
    # In an array of strings, each takes the room of the longest.
    is_prose = any(isinstance(each, str) and len(each) > LONGEST_NAME for each in distinct)
    return np.append(merged, -1)[codes], distinct if is_prose else np.array(distinct.tolist())


def first_rows(codes: IntArray, n_codes: int) -> IntArray:
    """The row where each code first occurs; `len(codes)` if it does not."""
    first = np.full(n_codes + 1, len(codes))  # The code -1 falls into the spare place.
    np.minimum.at(first, codes, np.arange(len(codes)))
    return first[:-1]


def is_constant_within(values: NDArray[Any], codes: IntArray) -> bool:
    """Whether rows with the same code all have the same value, where they have one."""
    for rows in (GLANCE, None):
        known = (codes[:rows] >= 0) & ~np.isnan(values[:rows])
        some, owners = values[:rows][known], codes[:rows][known]
        seen = np.empty(owners.max(initial=0) + 1, dtype=values.dtype)
        seen[owners] = some
        if not np.array_equal(seen[owners], some):
            return False
    return True

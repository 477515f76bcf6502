"""The rows of a text table, parsed by Arrow once their dialect is known."""

import re
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from ...findings import Option
from ...text import counted
from ..columns import GAPS, Column, NumberColumn
from ..table import refusal
from . import layout
from .grid import filled_rows, without_empty_rows

_BLOCK_BYTES = 1 << 22  # Arrow needs each row to fit in a block.
_MISSING = [spelling for gap in GAPS for spelling in (gap, gap.upper())] + ["NaN"]


class Cells(NamedTuple):
    """Columns without names, and the number in the file of each of their rows."""

    columns: list[Column]
    rows: Any
    packed: tuple[list[Column], Any] | None = None


@dataclass
class Body:
    """The rows below the header."""

    source: str
    content: Path | pa.Buffer
    delimiter: str
    width: int
    needed: int
    """How many cells a row must have. Any beyond `width` must be empty."""
    skip: int
    has_quotes: bool

    def read_typed(self, numeric: list[int], decimal: str, most_rows: int) -> Cells | None:
        """Read the `numeric` columns into one matrix; None if they cannot all be numbers."""
        textual = sorted(set(range(self.width)) - set(numeric))
        matrix, parts, count = np.empty((most_rows, len(numeric))), [], 0
        try:
            with arrow_csv.open_csv(*self._arguments(numeric, decimal)) as batches:
                for batch in batches:
                    if count + len(batch) > most_rows:  # Lines end in several ways.
                        return None
                    numbers = batch.select(numeric).to_tensor(null_to_nan=True, row_major=False)
                    matrix[count : count + len(batch)] = numbers.to_numpy()
                    parts.append(batch.select(textual))
                    count += len(batch)
        except pa.ArrowInvalid:
            return None
        texts = pa.Table.from_batches(parts)
        kept = filled_rows(
            [Column("", each) for each in texts.columns]
            + [NumberColumn("", each) for each in matrix[:count].T]
        )
        n_kept = int(kept.sum())
        matrix = matrix[:n_kept] if kept[:n_kept].all() else matrix[:count][kept]
        columns: dict[int, Column] = {
            place: NumberColumn("", numbers, partial(self._as_typed, place, kept))
            for place, numbers in zip(numeric, matrix.T, strict=True)
        }
        packed = list(columns.values()), matrix
        columns |= {place: Column("", texts[str(place)].filter(kept)) for place in textual}
        rows = np.flatnonzero(kept) + self.skip + 1
        return Cells([columns[place] for place in range(self.width)], rows, packed)

    def _as_typed(self, place: int, kept: Any) -> Any:
        return arrow_csv.read_csv(*self._arguments(only=place)).column(0).filter(kept)

    def read_text(self, head: layout.Rows) -> Cells:
        """Read every cell as text. `head` holds the first rows, to explain a fault by."""
        odd: dict[int, str] = {}  # Rows that differ only in the delimiters that close them.
        ragged = []

        def on_odd_row(row: Any) -> str:
            line, surplus = row.text.rstrip(" "), row.actual_columns - self.width
            if not line.replace(self.delimiter, "").strip():
                odd[row.number] = self.delimiter * (self.width - 1)
            elif surplus > 0 and line.endswith(self.delimiter * surplus):
                odd[row.number] = line[:-surplus]
            elif surplus < 0 and row.actual_columns >= self.needed:
                odd[row.number] = line + self.delimiter * -surplus
            else:
                ragged.append(row)
            return "error" if ragged else "skip"

        try:
            cells = arrow_csv.read_csv(*self._arguments(on_odd_row=on_odd_row))
        except pa.ArrowInvalid as error:
            if ragged:
                raise self._ragged(ragged[0], head) from None
            hint = " Look for a quotation mark that is never closed." if self.has_quotes else ""
            raise ValueError(f"{self.source} is not a readable table ({error}).{hint}") from None
        rows = np.arange(len(cells) + len(odd)) + self.skip + 1
        if odd:
            content = pa.py_buffer("\n".join([*odd.values(), ""]).encode())
            mended = Body(self.source, content, self.delimiter, self.width, 0, 0, self.has_quotes)
            cells = pa.concat_tables([cells, arrow_csv.read_csv(*mended._arguments())])
            cells = cells.take(np.argsort(np.r_[rows[~np.isin(rows, list(odd))], list(odd)]))
        return Cells(*without_empty_rows(cells.columns, rows))

    def _arguments(
        self, numeric: Any = (), decimal: str = ".", only: int | None = None, on_odd_row: Any = None
    ) -> tuple[Any, ...]:
        names = [str(place) for place in range(self.width)]
        types = dict.fromkeys(names, pa.string()) | {names[n]: pa.float64() for n in numeric}
        return (
            pa.input_stream(self.content, compression=None),
            # Arrow knows the numbers of rows only on one thread.
            arrow_csv.ReadOptions(
                use_threads=not on_odd_row,
                column_names=names,
                skip_rows=self.skip,
                block_size=_BLOCK_BYTES,
            ),
            arrow_csv.ParseOptions(
                delimiter=self.delimiter,
                newlines_in_values=self.has_quotes,
                ignore_empty_lines=False,
                invalid_row_handler=on_odd_row,
            ),
            arrow_csv.ConvertOptions(
                check_utf8=False,
                column_types=types,
                include_columns=names if only is None else [names[only]],
                decimal_point=decimal,
                null_values=_MISSING if numeric else [""],
                strings_can_be_null=not numeric,
            ),
        )

    def refuse_swallowed_rows(self, columns: list[Column], rows: Any) -> None:
        """Two stray quotation marks make one cell of all the rows between them."""
        for place, column in enumerate(columns):
            if self.has_quotes and not isinstance(column, NumberColumn):
                has_lines = pc.match_substring_regex(column.cells, "[\r\n]").fill_null(False)
                for row in np.flatnonzero(has_lines).tolist():
                    # With the cells to its left and right, would each of its lines be a row?
                    first, *whole, last = re.split("\r\n?|\n", column.cell(row))
                    counts = [line.count(self.delimiter) for line in whole if line.strip()]
                    n_rows = counts.count(self.width - 1)
                    ends = first.count(self.delimiter) + place, last.count(self.delimiter) - place
                    if 2 * n_rows > len(counts) or (not counts and ends == (self.width - 1, 0)):
                        raise self.stray_quote(rows[row])

    def stray_quote(self, row: int) -> ValueError:
        return ValueError(
            f"{self.source}, row {row} opens a quotation mark that is not closed in that row, so "
            'the rows below would become one cell. Remove the mark, or write it as """".'
        )

    def _ragged(self, row: Any, head: layout.Rows) -> ValueError:
        if re.search("[\r\n]", row.text) and re.split("[\r\n]", row.text)[0].count('"') % 2:
            return self.stray_quote(row.number)
        widths = [len(each) for each in head if layout.filled(each)]
        is_prose = self.delimiter == " " and not any(map(layout.is_number, chain(*head)))
        if is_prose or (len(set(widths)) > 2 and 2 * widths.count(self.width) <= len(widths)):
            template = (
                "{source} does not look like a table: its lines have from {fewest} to {most} "
                "cells between {mark!r}. If it is one, give {delimiter} or {header}."
            )
        else:
            template = (
                "{source}, row {row} has {count} between {mark!r}, and the other rows have "
                "{width}: {text!r}. Mend the row, or give {delimiter}."
            )
        return refusal(
            "ragged",
            template,
            source=self.source,
            row=row.number,
            count=counted(row.actual_columns, "cell"),
            text=row.text[:60],
            width=self.width,
            fewest=min(widths),
            most=max(widths),
            mark=self.delimiter,
            delimiter=Option("delimiter"),
            header=Option("header"),
        )

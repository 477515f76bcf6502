"""Tables whose rows speak of bags: the data itself, and tables of labels joined to it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..bags import BoolArray, FloatArray, IntArray
from ..findings import Finding, Option
from ..text import quoted
from .column_names import INDIVIDUAL, is_named
from .columns import GLANCE, Column, first_rows, is_constant_within
from .id_matching import match_ids, match_within
from .roles import same_column
from .table import ColumnError, Table, refusal


@dataclass(eq=False)
class Link:
    """Row `rows[i]` of the table speaks of bag `owners[i]`."""

    table: Table
    ids: NDArray[Any]
    """Of all the bags."""
    rows: IntArray
    owners: IntArray
    key: Column | None = None
    """The column that names the bags, or whatever else the table was joined on."""
    is_data: bool = False
    is_plain: bool = False
    """Whether it is data with one instance per bag, so that even features are per bag."""
    through: BagColumn | None = None
    """The column, such as a patient, that `key` repeats, if it does not hold the bags' ids."""

    @cached_property
    def columns(self) -> list[BagColumn]:
        return [BagColumn(self, column) for column in self.table.columns]

    @cached_property
    def first_rows(self) -> IntArray:
        """The first row of each bag, or -1."""
        return np.append(self.rows, -1)[first_rows(self.owners, len(self.ids))]

    @cached_property
    def n_bags(self) -> int:
        return int(np.count_nonzero(self.first_rows >= 0))

    @cached_property
    def shares_rows(self) -> bool:
        """Whether a row speaks of several bags, as a patient's does of that patient's slides."""
        return len(np.unique(self.rows)) < len(self.rows)

    def __getitem__(self, column: Column) -> BagColumn:
        return self.columns[self.table.columns.index(column)]


@dataclass(eq=False)
class BagColumn:
    """A column seen bag by bag."""

    link: Link
    column: Column

    @property
    def name(self) -> str:
        return self.column.name

    @property
    def is_numeric(self) -> bool:
        return self.column.first_text is None and not self.column.nominal

    def _comparable(self, column: Column) -> FloatArray:
        """Numbers that are equal where the cells are, and NaN where these are blank."""
        if self.is_numeric:
            return column.numbers
        return np.where(column.classes[0] < 0, np.nan, column.classes[0])

    @cached_property
    def is_constant(self) -> bool:
        """Whether each bag has one value, blanks aside."""
        link, column = self.link, self.column
        if len(link.rows) == link.n_bags:
            return True
        if link.is_data:  # Its rows are in order, and its first rows settle most columns.
            if self.is_numeric:
                return is_constant_within(column.numbers, link.owners)
            head = self._comparable(replace(column, cells=column.cells[:GLANCE]))
            if not is_constant_within(head, link.owners[:GLANCE]):
                return False
        return is_constant_within(self._comparable(column)[link.rows], link.owners)

    @cached_property
    def rows(self) -> IntArray:
        """A row of each bag that is not blank, or -1."""
        link, blank = self.link, np.isnan(self._comparable(self.column))
        if not blank.any():
            return link.first_rows
        speaking = np.where(blank[link.rows], -1, link.owners)
        return np.append(link.rows, -1)[first_rows(speaking, len(link.ids))]

    @property
    def numbers(self) -> FloatArray:
        return np.where(self.rows < 0, np.nan, self._comparable(self.column)[self.rows])

    @property
    def codes(self) -> IntArray:
        """Each bag's value, numbered from 0; -1 where it has none."""
        return pd.factorize(self.numbers)[0]

    def is_steady(self, sizes: IntArray) -> bool:
        """Whether it differs between bags of several instances, yet never within one."""
        if self.link.is_plain or not self.is_constant:
            return False
        return pd.Series(self.numbers[sizes > 1]).nunique() > 1

    @property
    def values(self) -> pd.Series:
        return pd.Series(self.column.values[self.rows]).where(self.rows >= 0)

    def agreed(self, codes: IntArray, way_out: Finding | str) -> IntArray:
        """Of `codes` by row, the one on which a bag's rows agree, or -1 if all are blank."""
        link = self.link
        codes = codes[link.rows]
        speaking = np.where(codes < 0, -1, link.owners)
        first = first_rows(speaking, len(link.ids))
        found = np.append(codes, -1)[first]
        differs = (speaking >= 0) & (codes != found[speaking])
        if differs.any():
            owner = link.owners[differs.argmax()]
            row, other = link.rows[[differs.argmax(), first[owner]]].tolist()
            problem = Finding(
                "conflict",
                "conflicting values in bag {id}: {here!r} here, but {there!r} in row {row}. {way}",
                id=quoted([link.ids[owner]]),
                here=self.column.cell(row),
                there=self.column.cell(other),
                row=link.table.rows[other],
                way=way_out,
            )
            raise link.table.error(row, self.column, problem)
        return found

    def refuse_blanks(self, lacking: BoolArray, what: str, way_out: Finding | str) -> None:
        if not lacking.any():
            return
        link, said = self.link, "bag {ids} has no {what}. {way}"
        problem = Finding("blank", said, ids=quoted(link.ids[lacking], 1), what=what, way=way_out)
        if (row := int(link.first_rows[lacking.argmax()])) >= 0:
            raise link.table.error(row, self.column, problem)
        said = "{source}, column {name!r}: with no row, {problem}"
        raise refusal("blank", said, source=link.table.source, name=self.name, problem=problem)


def find_column(links: Sequence[Link], option: str, key: object) -> BagColumn:
    """The column that an option names, in the first table that has it."""
    for link in links:
        if link.table.matches(key):
            return link[link.table.find(option, key)]
    columns = {each.name: each.column for link in links for each in link.columns}
    problem = Finding("column", "{given} names no column", given=Option(option, key))
    if all(link.is_data and link.table.columns == [link.key] for link in links):
        said = "{source} has no table of labels in which to find {given}. Give {labels} its path."
        fields = {"source": links[0].table.source, "given": Option(option, key)}
        raise ColumnError(Finding("column", said, labels=Option("labels"), **fields), option)
    raise links[0].table.doubt(option, list(columns.values()), problem)


def link_tables(
    tables: Sequence[Table],
    ids: NDArray[Any],
    data: Link | None,
    given: Mapping[str, Any],
    notes: list[Finding],
) -> list[Link]:
    """Join each table to the bags, by their ids or through a column such as their patient."""
    links: list[Link] = []
    waiting = list(tables)
    loosely = given.get("spellings") != "keep"
    while waiting:
        if not links and (key := given.get("labels_bag")) is not None:
            table = next((each for each in waiting if each.matches(key)), waiting[0])
            best = _by_ids(table, [table.find("labels_bag", key)], ids, loosely)
        else:
            known = [data, *links] if data else links
            offers = [_best_link(table, ids, known, loosely) for table in waiting]
            best = max(offers, key=lambda link: (not _can_wait(link, offers), link.n_bags))
        if not best.n_bags:
            raise ValueError(
                f"{best.table.source}: no column holds the bags' ids, {quoted(ids, 3)}, or "
                "repeats a column, such as their patient, of the data or of another table."
            )
        waiting.remove(best.table)
        links.append(best)
        notes += [*best.table.findings, *_account(best)]
    return links


def _can_wait(link: Link, offers: list[Link]) -> bool:
    """Whether the link fits no bag, or fits by a column that another table has beside the ids."""
    assert link.key
    others = [each for each in offers if each is not link and each.n_bags]
    found = [(each, same_column(each.table, link.key.name)) for each in others]
    return not link.n_bags or any(its and its[0] is not each.key for each, its in found)


def _account(link: Link) -> Iterator[Finding]:
    assert link.key
    if link.through:
        said = "Joined {source} to the {bags} through column {name!r}."
        yield Finding("join", said, source=link.table.source, name=link.through.name)
    codes, values = link.key.names
    if len(strays := np.setdiff1d(codes[codes >= 0], codes[link.rows])):
        said = "The table of labels also names {bags} that have no data: {names}."
        yield Finding("no_data", said, names=quoted(values[strays]))


def _best_link(table: Table, ids: NDArray[Any], known: list[Link], loosely: bool) -> Link:
    """Equal names outrank equal values, since slides and patients may both be numbered from 1."""
    keys = [link.key.name for link in known if link.key and not link.through]
    if named := [column for key in keys for column in same_column(table, key)]:
        return _by_ids(table, named[:1], ids, loosely)
    unique = [c for c in table.columns if c.is_discrete and _is_unique(c)]
    alike, unlike = [], []
    for other in (each for link in known for each in link.columns if each.column is not link.key):
        same = [column for column in same_column(table, other.name) if column in unique]
        is_name = other.column.is_text or is_named(other.name, INDIVIDUAL)
        if (same or is_name) and other.is_constant:
            alike += [_through(table, key, other, loosely) for key in same]
            fitting = [k for k in unique if k.is_text or is_named(k.name, INDIVIDUAL)]
            unlike += [_through(table, key, other, loosely) for key in fitting * is_name]
    offers = [*alike, _by_ids(table, table.columns, ids, loosely), *unlike]
    return max(offers, key=lambda link: link.n_bags)


def _is_unique(column: Column) -> bool:
    codes, values = column.names
    return len(values) == np.count_nonzero(codes >= 0)


def _texts(values: NDArray[Any]) -> list[str]:
    return list(map(str, values.tolist()))


def _link(table: Table, key: Column, ids: NDArray[Any], matches: list[list[int]]) -> Link:
    codes = key.names[0].tolist()
    pairs = [(row, bag) for row, code in enumerate(codes) if code >= 0 for bag in matches[code]]
    rows, owners = np.array(pairs, dtype=np.int64).reshape(-1, 2).T
    return Link(table, ids, rows, owners, key)


def _by_ids(table: Table, keys: list[Column], ids: NDArray[Any], loosely: bool) -> Link:
    bags = _texts(ids)
    keys = [key for key in keys if key.is_discrete] or keys
    links = [
        _link(table, key, ids, match_ids(_texts(key.names[1]), bags, loosely=loosely))
        for key in keys
    ]
    if not any(link.n_bags for link in links):
        links += [
            _link(table, key, ids, match_within(_texts(key.names[1]), bags))
            for key in filter(_is_unique, keys)
        ]
    best = max(links, key=lambda link: link.n_bags)
    rivals = [link for link in links if link.n_bags == best.n_bags]
    if any((link.first_rows != best.first_rows).any() for link in rivals):
        candidates = [link.key for link in rivals if link.key]
        raise table.doubt("labels_bag", candidates, "several columns could hold the bags' ids")
    return best


def _through(table: Table, key: Column, other: BagColumn, loosely: bool) -> Link:
    codes, values = other.column.names
    bags_of = pd.DataFrame({"code": np.append(codes, -1)[other.rows]}).groupby("code").indices
    found = match_ids(_texts(key.names[1]), _texts(values), loosely=loosely)
    matches = [[bag for code in each for bag in bags_of.get(code, ())] for each in found]
    return replace(_link(table, key, other.link.ids, matches), through=other)

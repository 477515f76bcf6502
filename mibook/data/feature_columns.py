"""Which columns are features and which are metadata, and the features as an array."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..bags import IntArray
from ..findings import Finding, Option
from ..runtime.parallel import run_tasks
from ..text import quoted
from .column_names import TIME, family, find_positions, is_named
from .columns import Column, words
from .false_features import EMPTY, STEADY, TEXT
from .options import chosen
from .roles import ENOUGH_ROWS
from .spelling import plain
from .table import Table, check_room, listed

MOST_CATEGORIES = 256
_BLOCK_CELLS = 1 << 18


@dataclass
class Survey:
    """What a table, or all the tables of a folder, show about each column."""

    table: Table
    objection: Callable[[Column], str | None] = lambda column: None
    """Why it should be no feature, unless the user asks for it."""
    doubt: Callable[[Column], str | None] = lambda column: None
    """Why it deserves a second look if it is one."""
    categories: Callable[[Column], list[str]] = lambda column: []
    has_bags: bool = True


@dataclass
class Choice:
    """Columns by their use, under the names of the options that would choose them."""

    features: list[str]
    keep: list[str] = field(default_factory=list)
    drop: list[str] = field(default_factory=list)
    categorical: dict[str, list[str]] = field(default_factory=dict)

    @property
    def feature_names(self) -> list[str]:
        """A categorical column gives a feature for each of its categories."""
        parts = {name: [f"{name}={c}" for c in its] for name, its in self.categorical.items()}
        return [each for name in self.features for each in parts.get(name, [name])]

    @property
    def options(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value or name == "keep"}


def choose_columns(
    survey: Survey, given: Mapping[str, Any], reserved: Collection[Column], notes: list[Finding]
) -> Choice:
    """Choose the features and the metadata. Columns that are `reserved` have another role."""
    table = survey.table
    keep = table.find_all("keep", given.get("keep", table.roles.get("keep")))
    asked = table.matches_any(given.get("categorical"))
    asked = [column for column in asked if column.name not in listed(given.get("covariates"))]
    drop = table.matches_any(given.get("drop"))
    used = {*reserved, *keep, *drop}
    if given.get("features") is not None:
        features = table.find_all("features", given["features"])
        if clash := [column.name for column in features if column in reserved]:
            raise ValueError(
                f"{table.source}: {quoted(clash)} cannot be a feature as well as the bag, the "
                "group, a label or a covariate."
            )
        features = [column for column in dict.fromkeys(features + asked) if column not in used]
        if "keep" not in given:
            taken = {*used, *features}
            unused = [column.name for column in table.columns if column not in taken]
            keep += table.find_all("keep", find_positions(unused)[0])
        if "categorical" not in given:
            asked = [c for c in features if survey.objection(c) == TEXT]
    else:
        free = [column for column in table.columns if column not in used]
        features, asked, more = _guess(survey, free, asked, notes)
        keep += more
    if not features:
        raise ValueError(f"{table.source} has no features. {' '.join(map(str, notes))}".strip())

    categorical = {c.name: _categories(survey, c, given, notes) for c in asked if c in features}
    # With the rest of a numbered family on record, `load_new` can tell when new data is wider.
    families, chosen_ones = {family(c.name) for c in features} - {None}, {*features, *used, *keep}
    drop += [c for c in table.columns if c not in chosen_ones and family(c.name) in families]
    return Choice(_names(features), _names(keep), _names(drop), categorical)


def _names(columns: Iterable[Column]) -> list[str]:
    return [column.name for column in columns]


def check_names(tables: Sequence[Table], given: Mapping[str, Any]) -> None:
    """Refuse a name under `drop` or `categorical` that none of the tables has."""
    for option in ("drop", "categorical"):
        if not isinstance(given.get(option), Mapping):  # Saved categories may be a covariate's.
            for key in listed(given.get(option)):
                next((each for each in tables if each.matches(key)), tables[0]).find(option, key)


def categories_of(column: Column) -> list[str]:
    """A column's different values, up to one more than can be categories."""
    return list(map(str, column.classes[1][: MOST_CATEGORIES + 1].tolist()))


def _guess(
    survey: Survey, free: list[Column], asked: list[Column], notes: list[Finding]
) -> tuple[list[Column], list[Column], list[Column]]:
    """The features, those of them that are categorical, and the metadata."""
    table = survey.table
    offered = set(table.declared or free)

    def against(column: Column) -> str | None:
        if column not in offered:
            return "not among the file's features"
        is_time = is_named(column.name, TIME)
        return survey.objection(column) or (
            "a time, an event's number or metadata" if is_time else None
        )

    reasons = {column: None if column in asked else against(column) for column in free}
    names = find_positions(column.name for column in free if not reasons[column])[0]
    is_bare = not survey.has_bags and all(len(words(name)) == 1 for name in names)
    places = [] if is_bare else [column for column in free if column.name in names]
    measured = [column for column in free if not reasons[column] and column not in places]
    varying = [column for column in measured if survey.doubt(column) != STEADY]
    if not varying:
        texts = [c for c in free if reasons[c] == TEXT and survey.doubt(c) != STEADY]
        varying = [c for c in texts if 1 < len(survey.categories(c)) <= _most_kinds(survey)]
        asked = [*asked, *varying]
        reasons |= dict.fromkeys(varying)
    if not varying:
        places = []  # Then the positions are all there is to learn from.
    elif len(table.rows) >= ENOUGH_ROWS and "features" not in table.roles:
        # An age or a second label is no feature of instances, but f7 among f1, f2, … is one.
        series = {family(column.name) for column in varying} - {None}
        steady = set(measured).difference(varying, asked)
        reasons |= {column: STEADY for column in steady if family(column.name) not in series}
    reasons |= dict.fromkeys(places, "positions")

    features = [column for column in free if not reasons[column]]
    proposed = {n for each in notes if each.kind == "covariates" for n in each.fields["columns"]}
    of_bags = {c: reasons[c] for c in free if survey.has_bags and c.name in proposed}
    notes += _left_out(of_bags, advise=False)  # The note on covariates has the step for these.
    notes += _left_out({c: reasons[c] for c in free if c not in of_bags}, advise=True)
    doubts = {column: survey.doubt(column) for column in features if column not in asked}
    doubts |= {column: "perhaps positions" for column in features if column.name in names}
    for doubt, listed_names in _by_reason(doubts).items():
        said = "Kept as features, unless you give {option} them: {names} ({reason})."
        fields = {"columns": listed_names, "names": quoted(listed_names), "reason": doubt}
        notes.append(Finding("doubtful_features", said, option=Option("drop"), **fields))
    return features, asked, [column for column in free if reasons[column] not in (None, EMPTY)]


def _left_out(reasons: Mapping[Column, str | None], *, advise: bool) -> Iterator[Finding]:
    for reason, names in _by_reason(reasons).items():
        said = "Left out of the features: {names} ({reason})."
        if advise and reason != EMPTY:
            said += " Kept as metadata; {option} makes features of such columns."
        option = Option("categorical" if reason == TEXT else "features")
        fields = {"columns": names, "names": quoted(names), "reason": reason}
        yield Finding("left_out", said, option=option, **fields)


def _most_kinds(survey: Survey) -> float:
    """Text with more different values than this names instances rather than sorting them."""
    return min(MOST_CATEGORIES, len(survey.table.rows) / 2)


def _by_reason(reasons: Mapping[Column, str | None]) -> dict[str, list[str]]:
    names = defaultdict(list)
    for column, reason in reasons.items():
        if reason:
            names[reason].append(column.name)
    return names


def _categories(
    survey: Survey, column: Column, given: Mapping[str, Any], notes: list[Finding]
) -> list[str]:
    """The categories that were saved for a column, or else those that it holds."""
    known = given["categorical"] if isinstance(given.get("categorical"), Mapping) else {}
    present = survey.categories(column)
    if known.get(column.name):
        categories = list(map(str, known[column.name]))
        spellings = set(map(plain, categories))
        if unseen := [name for name in present if plain(name) not in spellings]:
            said = "Column {name!r} has new categories, which count as none of the known: {names}."
            notes.append(Finding("new_categories", said, name=column.name, names=quoted(unseen)))
        return categories
    if chosen(given, "spellings") != "keep":
        present = list({plain(name): name for name in present[::-1]}.values())
    if len(present) > MOST_CATEGORIES:
        raise ValueError(
            f"{survey.table.source}: column {column.name!r} has over {MOST_CATEGORIES} different "
            "values, too many for a feature each. Merge the rare ones, or leave it out."
        )
    said = "Column {name!r} gives a feature of 0 or 1 for each of its {count} categories."
    notes.append(Finding("categorical", said, name=column.name, count=len(present)))
    return sorted(present)


def _indicators(column: Column, categories: list[str]) -> list[Column]:
    codes, values = column.classes
    places = {plain(name): place for place, name in enumerate(categories)}
    places |= {name: place for place, name in enumerate(categories)}
    found = [places.get(name, places.get(plain(name), -1)) for name in map(str, values.tolist())]
    by_row = np.array([*found, -1])[codes]
    return [
        Column.of(column.name, np.where(codes < 0, np.nan, by_row == place))
        for place in range(len(categories))
    ]


def gather(table: Table, choice: Choice, rows: IntArray, given: Mapping[str, Any]) -> NDArray[Any]:
    """The features of these rows, refusing the first cell that is not a finite number."""
    missing = chosen(given, "missing")
    if choice.categorical:
        check_room(table.source, 16 * len(table.rows) * len(choice.feature_names))
    features = []
    for column in table.find_all("features", choice.features):
        if column.name in choice.categorical:
            features += _indicators(column, choice.categorical[column.name])
        elif column.first_text is not None:
            raise table.not_a_number(column)
        else:
            features.append(column)
    in_order = len(rows) == len(table.rows) and np.all(rows[1:] > rows[:-1])
    side_by_side, packed = table.packed or ([], np.empty(0))
    places = {column: place for place, column in enumerate(side_by_side)}
    inside = [places[column] for column in features] if set(features) <= set(places) else None
    if side_by_side == features and in_order:
        instances = packed
    else:
        dtype = np.result_type(*{column.numbers.dtype for column in features})
        instances = np.empty((len(rows), len(features)), dtype)
    faults: list[tuple[int, int]] = []

    def fill(start: int) -> None:  # In blocks, a transposition stays in cache.
        block, picked = instances[start : start + step], rows[start : start + step]
        part = slice(start, start + step) if in_order else picked
        if inside is None:
            block[:] = np.array([column.numbers[part] for column in features]).T
        elif instances is not packed:
            block[:] = packed[part] if side_by_side == features else packed[part][:, inside]
        if (place := first_fault(block, missing)) is not None:
            faults.append((int(picked[place[0]]), place[1]))

    step = max(1024, _BLOCK_CELLS // len(features))
    run_tasks(fill, range(0, len(rows), step), n_jobs=None, title="Reading")
    if faults:
        row, place = min(faults)
        raise table.error(row, features[place], fault(features[place].numbers[row]))
    return instances


def first_fault(values: NDArray[Any], missing: str) -> list[int] | None:
    """The row and column of the first value that is infinite, or missing where none may be."""
    good = ~np.isinf(values) if missing == "impute" else np.isfinite(values)
    return None if good.all() else np.argwhere(~good)[0].tolist()


def fault(value: float) -> Finding:
    """What is wrong with a value that is not finite, and the way out."""
    if math.isinf(value):
        said = "the value is infinite. Correct it, or leave the column out with {option}."
        return Finding("infinite", said, option=Option("drop"))
    said = "a value is missing. With {option}, missing values are filled in each training fold."
    return Finding("missing", said, option=Option("missing", "impute"))


def metadata(table: Table, names: Sequence[str], rows: IntArray) -> pd.DataFrame | None:
    """The columns that are kept beside the features."""
    columns = {column.name: column.values[rows] for column in table.find_all("keep", names)}
    return pd.DataFrame(columns) if columns else None

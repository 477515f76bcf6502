"""One label for each bag: which column it is, and whether it holds classes or measurements."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..bags import BoolArray
from ..findings import Finding, Option
from ..target import CLASSIFICATION, REGRESSION
from ..text import quoted
from .column_names import AMOUNT, CLASSES, CODED, ID, INDIVIDUAL, NAMES, is_named
from .linking import BagColumn, Link
from .options import chosen
from .roles import check_length, could_be_classes, named_label, spoken_for
from .spelling import one_spelling, plain
from .table import refusal

FEW_CLASSES = 10
"""More numbers than these may as well be counts or ages."""
FEW_GRADES = 5
"""The same, where the column is not called a label."""
_POSITIVE = ("1", "true", "yes", "pos", "positive")


@dataclass
class Labels:
    """The labels of the bags that are `kept`."""

    values: NDArray[Any]
    kept: BoolArray
    task: str
    positive: Any = None


def guess_label(
    links: Sequence[Link], taken: set[Any], given: Mapping[str, Any], notes: list[Finding]
) -> BagColumn | None:
    """The label among the columns of these tables, if their names or contents leave no doubt."""
    joined = [link for link in links if not link.is_data]
    free: list[BagColumn] = []
    own = None
    for link in [*joined, *(link for link in links if link.is_data)]:
        spoken = spoken_for(link.table, given if link.is_data else {"drop": given.get("drop")})
        used = {*taken, link.key, *spoken}
        columns = [
            each for each in link.columns if not (each.column in used or each.column.excluded)
        ]
        named = _named(link, columns) if joined else None
        if named and not link.is_data:
            return named
        own = named or own
        if not (joined and link.is_data):
            free += [each for each in columns if not _is_no_label(each)]
    if own and not any(np.array_equal(each.codes, own.codes) for each in free):
        # The data has its label, so the other tables may hold only covariates and groups.
        free = [own, *filter(_could_be_guessed, free)]
    classes = [each for each in free if _holds_classes(each)]
    if joined and len(free) == 1:
        sure = free
    else:
        sure = [each for each in classes if each.column.is_text and own not in free]
    sure = [each for each in sure if each is own or _could_be_guessed(each)]
    if len(sure) == 1 and len(classes) <= 1:
        return sure[0]
    if classes or (free and joined):
        candidates = free if joined else classes + list(filter(_is_measured_per_bag, free))
        more = Finding("way_out", ", or {none} for unlabelled data", none=Option("label", None))
        table, problem = (classes or free)[0].link.table, "it is unclear which column is the label"
        raise table.doubt("label", [each.column for each in candidates], problem, more)
    said = "No column looks like a label, so there are none. {option} names one."
    notes.append(Finding("no_label", said, option=Option("label")))
    return None


def _named(link: Link, columns: list[BagColumn]) -> BagColumn | None:
    """The column that is named like a label. Of the data's own, only those per bag count."""
    steady = [each.column for each in columns if not link.is_data or each.is_constant]
    found = named_label(link.table, steady, link.key)
    return link[found] if found else None


def _could_be_guessed(each: BagColumn) -> bool:
    return not (_looks_like_ids(each) or is_named(each.name, CODED))


def _is_no_label(each: BagColumn) -> bool:
    if is_named(each.name, NAMES["group"][1]):  # It may be a study's arm, such as "control".
        return not each.column.is_text or _looks_like_ids(each)
    return each.column.is_empty or is_named(each.name, f"{INDIVIDUAL}|{ID}|{NAMES['bag'][1]}")


def _holds_classes(each: BagColumn) -> bool:
    if not each.column.is_discrete or not each.is_constant:
        return False
    return could_be_classes(each.codes.max() + 1, each.link.n_bags)


def _is_measured_per_bag(each: BagColumn) -> bool:
    return not (each.column.is_discrete or each.link.is_plain) and each.is_constant


def _looks_like_ids(each: BagColumn) -> bool:
    """Whether its values could be patients: numbered names, or many with few bags each."""
    if not each.column.is_discrete:
        return False
    count = each.codes.max() + 1
    return (count > 2 and each.column.is_numbered) or (count > 3 and each.link.n_bags < 5 * count)


def read_labels(label: BagColumn, given: Mapping[str, Any], notes: list[Finding]) -> Labels:
    """Each bag's label, as a number or a class."""
    table, column = label.link.table, label.column
    task = chosen(given, "task") if given.get("task") else _find_task(label, given, notes)
    way_out: Finding | str = "A bag has one measurement."
    positive = None
    if task == REGRESSION:
        if given.get("positive") is not None or chosen(given, "conflicts") == "any":
            raise ValueError(f"{table.source}: a measurement has no positive class.")
        _refuse_text(label)
        codes, values = pd.factorize(column.numbers.astype(np.float64))
    else:
        check_length(table, column)
        codes, values = one_spelling(table, column, column.classes, chosen(given, "spellings"))
        values = values.astype(str) if values.dtype.kind == "f" else values
        said = (
            "With {option}, a bag is positive if any instance is. If ids start again for each "
            "patient, put the patient into the id."
        )
        way_out = Finding("way_out", said, option=Option("conflicts", "any"))
        if chosen(given, "conflicts") == "any":
            positive = find_positive(values, given.get("positive"), table.source)
            codes = _spread(label.link, codes, values.tolist().index(positive))
            said = "Each {bag} is {positive!r} if any of its rows is."
            notes.append(Finding("any_positive", said, positive=str(positive)))
    found = label.agreed(codes, way_out)
    kept = found >= 0
    if chosen(given, "unlabelled") == "error" or not kept.any():
        said = "{drop} leaves such bags out, and {none} reads no labels."
        ways = {"drop": Option("unlabelled", "drop"), "none": Option("label", None)}
        label.refuse_blanks(~kept, "label", Finding("way_out", said, **ways))
    elif not kept.all():
        said = "Left out {bags} without a label: {names}."
        notes.append(Finding("unlabelled", said, names=quoted(label.link.ids[~kept])))
    if positive is None and given.get("positive") is not None:
        positive = find_positive(values[np.unique(found[kept])], given["positive"], table.source)
    return Labels(values[found[kept]], kept, task, positive)


def _spread(link: Link, codes: NDArray[Any], positive: int) -> NDArray[Any]:
    """The codes, with every row of a bag made positive if one is."""
    codes = codes.copy()
    codes[link.rows[np.isin(link.owners, link.owners[codes[link.rows] == positive])]] = positive
    return codes


def _find_task(label: BagColumn, given: Mapping[str, Any], notes: list[Finding]) -> str:
    column = label.column
    if column.nominal or given.get("positive") is not None or chosen(given, "conflicts") == "any":
        return CLASSIFICATION
    count, n_bags = label.codes.max() + 1, np.count_nonzero(label.rows >= 0)
    if not label.is_numeric:
        measured = np.unique(column.numbers[np.isfinite(column.numbers)])
        has_units = not column.is_text and count > max(FEW_CLASSES, n_bags / 2)  # As in "12 nM".
        if has_units or len(measured) > max(FEW_CLASSES, count / 2):  # A few are "not done".
            _refuse_text(label)
        return CLASSIFICATION
    rarely_repeat = count > n_bags / 2
    if count <= 2:
        return CLASSIFICATION
    if not column.is_discrete and (count > FEW_CLASSES or rarely_repeat):
        said = "Column {name!r} holds measurements, so the task is regression."
        notes.append(Finding("regression", said, name=column.name))
        return REGRESSION
    fields = {"name": column.name, "count": count, "numbers": Option("task", REGRESSION)}
    if column.is_discrete and is_named(column.name, CLASSES):
        return CLASSIFICATION
    if column.is_discrete and _are_codes(label) and (count == 3 or not rarely_repeat):
        said = (
            "Took the {count} numbers in {name!r} as classes. If they are amounts, give {numbers}."
        )
        notes.append(Finding("numbers_as_classes", said, **fields))
        return CLASSIFICATION
    said = (
        "{source}: the {count} different numbers in column {name!r} could be measurements or "
        "classes. Give {numbers} or {classes}."
    )
    classes = Option("task", CLASSIFICATION)
    raise refusal("task", said, source=label.link.table.source, classes=classes, **fields)


def _are_codes(label: BagColumn) -> bool:
    """Whether whole numbers plainly stand for classes, unlike counts, doses or days."""
    numbers = np.unique(label.numbers[label.rows >= 0])
    if is_named(label.name, "(.+ )?labels?") or not label.link.table.has_header:
        return len(numbers) <= FEW_CLASSES
    is_small = len(numbers) <= FEW_GRADES and np.abs(numbers).max() <= FEW_CLASSES
    return is_small and not is_named(label.name, AMOUNT)


def _refuse_text(label: BagColumn) -> None:
    """Refuse the first cell of a measurement that is text or infinite."""
    column, infinite = label.column, np.flatnonzero(np.isinf(label.column.numbers)).tolist()
    if (row := infinite[0] if infinite else column.first_text) is not None:
        problem = Finding(
            "not_measured",
            "{cell!r} is not a finite number. Correct or empty the cell, or give {classes} if "
            "these are classes.",
            cell=column.cell(row),
            classes=Option("task", CLASSIFICATION),
        )
        raise label.link.table.error(row, column, problem)


def match_class(classes: Sequence[Any], wanted: object) -> list[Any]:
    """The classes that a value could stand for, however it is spelt or typed."""

    def loose(value: object) -> str:
        return {"true": "1", "false": "0"}.get(plain(value), plain(value))

    exact = [each for each in classes if str(each) == str(wanted)]
    return exact or [each for each in classes if loose(each) == loose(wanted)]


def find_positive(classes: NDArray[Any], positive: object, source: str) -> Any:
    """The class that `positive` names; or, if that is None, the one whose name says so."""
    names = classes.tolist()
    if positive is not None:
        found = match_class(names, positive)
    elif set(map(str, names)) == {"1", "2"}:
        found = []
    else:
        found = [name for name in names if str(name).lower() in _POSITIVE]
    if len(found) != 1:
        problem = "no class is plainly positive" if positive is None else "{given!r} is no class"
        said = f"{{source}}: {problem}. Give {{option}} one of {{names}}."
        fields = {"source": source, "given": positive, "names": quoted(classes, 25)}
        raise refusal("positive", said, option=Option("positive"), **fields)
    return found[0]

"""Which bags belong together, judged by a column's name or by how it ties bags to labels.

Bags of one patient resemble each other. If they also share a label, a model that meets one in
training recognises the others, and pure noise scores well. So a column is suspected, whatever its
name, when it has one value per bag, spans several bags, and fixes the label. So is a part of the
bags' ids, as in P01_slide1 and P01_slide2.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import scipy
from numpy.typing import NDArray

from ..bags import BoolArray, IntArray
from ..findings import Finding, Option
from ..target import CLASSIFICATION, REGRESSION
from .column_names import ID, INDIVIDUAL, NAMES, is_named
from .columns import Column, first_rows, is_constant_within, words
from .false_features import BY_CHANCE, tracks_label
from .labels import Labels
from .linking import BagColumn, Link
from .options import chosen
from .roles import check_length, is_leading_id, took
from .spelling import one_spelling
from .table import ColumnError, Table

MOSTLY = {CLASSIFICATION: 0.5, REGRESSION: 0.8}
"""The share of the label's variance that a column must explain. Mixed patients hide no leak.

A measurement needs more, since honest categories, such as chemical series, explain much of it.
"""
_TREND = 0.5
FEWEST_VALUES = 5
"""With fewer, a column that has fractions, or only mostly fixes the label, is just a predictor."""
FEWEST_GROUPS = 3
"""In each class. With fewer, the column may be a subtype, and no fold could hold it out."""
ID_PARTS = ("prefix", "part")
_MOST_PARTS = 6
_END_OF_PART = re.compile(r"(?<=[^\W_])(?=[-_ ./])|(?<=\d)(?=[^\W\d_]+\d*$)")


@dataclass(eq=False)
class Suspect:
    """A column that fixes the label."""

    column: BagColumn
    codes: IntArray
    is_sure: bool
    """Whether it can be taken as the group without asking."""


def id_parts(data: Link) -> Link:
    """The bags' ids in columns: "prefix2" holds their first two parts, and "part2" the second."""
    ids = [_END_OF_PART.split(str(each)) for each in data.ids.tolist()]
    counts = range(1, min(_MOST_PARTS, max(map(len, ids))) + 1)
    cells = {f"prefix{n}": ["".join(parts[:n]) for parts in ids] for n in counts}
    cells |= {
        f"part{n}": ["".join(parts[n - 1 : n]).lstrip("-_ ./") for parts in ids] for n in counts[1:]
    }
    table = Table(data.table.source, [Column.of(*each) for each in cells.items()], data.ids)
    return Link(table, data.ids, np.arange(len(ids)), np.arange(len(ids)))


def suspect_parts(data: Link, labels: Labels) -> list[Suspect]:
    """The parts of ids that fix the label. A few without a number, such as "tumour", are kinds."""
    if data.ids.dtype.kind != "U":
        return []
    columns = [each for each in id_parts(data).columns if 0 < each.codes.max() < len(data.ids) - 1]
    found = find_suspects(columns, labels)
    return [each for each in found if each.is_sure or each.column.column.matching(r"\d").all()]


def read_groups(group: BagColumn, kept: BoolArray, given: Mapping[str, Any]) -> NDArray[Any]:
    """The group of each bag that is kept."""
    table, column = group.link.table, group.column
    check_length(table, column)
    codes, values = one_spelling(table, column, column.names, chosen(given, "spellings"))
    said = "A bag lies in one group; {none} reads no groups."
    way_out = Finding("way_out", said, none=Option("group", None))
    found = group.agreed(codes, way_out)
    group.refuse_blanks(kept & (found < 0), "group", way_out)
    return values[found[kept]]


def find_group(
    columns: Sequence[BagColumn],
    suspects: list[Suspect],
    labels: Labels | None,
    notes: list[Finding],
) -> BagColumn | None:
    """The group among these columns. Where it is in doubt, the user is asked."""
    if named := _by_name(columns, labels):
        best = Suspect(named, named.codes[labels.kept] if labels else named.codes, True)
        found = took("group", named.column)
    elif suspects:
        best = max(suspects, key=lambda each: (each.is_sure, _is_id(each.column), each.codes.max()))
        said = "Took {what} as the group: {bags} that share it share their {label}."
        found = Finding("role", said, what=_said(best), column=best.column.name, role="group")
    else:
        return None
    wider = [each for each in suspects if labels and _joins(each, best, labels, len(suspects))]
    if wider or not best.is_sure:
        said = "{bags} that agree in {what} tend to share their label"
        sign = Finding("fixes_label", said, what=_said((wider or [best])[0]))
        raise ask_for_group([each.column for each in [best, *wider]], sign)
    notes.append(found)
    return best.column


def ask_for_group(candidates: Sequence[BagColumn], sign: Finding) -> ColumnError:
    """The error that lets the user choose the group, given a `sign` that there is one."""
    said = (
        "{sign}. If they come from one patient, animal or other source, they must stay in one "
        "fold, or scores will be too high"
    )
    more = Finding("way_out", ", or {none} if they are independent", none=Option("group", None))
    columns = list(dict.fromkeys(each.column for each in candidates))
    return candidates[0].link.table.doubt("group", columns, Finding("group", said, sign=sign), more)


def _said(suspect: Suspect) -> str:
    each = suspect.column
    if each.link.is_data or each.link.key:
        return f"column {each.name!r}"
    return f"a part of the id ({each.name!r}, such as {each.column.cell(0)!r})"


def _by_name(columns: Sequence[BagColumn], labels: Labels | None) -> BagColumn | None:
    n_classes = len(set(labels.values)) if labels else 0
    if labels and labels.task == REGRESSION:
        n_classes = FEWEST_GROUPS + 1
    for pattern in (NAMES["group"][0], INDIVIDUAL, NAMES["group"][1]):
        found = [c for c in columns if is_named(c.name, pattern) and c.column.is_discrete]
        if pattern == INDIVIDUAL:
            found = [each for each in found if each.is_constant and each.codes.max() > 1]
        if pattern != NAMES["group"][0]:  # A "group" may be a study's arm, an "animal" a species.
            is_id = [words(c.name).endswith("id") or c.codes.max() >= n_classes for c in found]
            found = [each for each, fits in zip(found, is_id, strict=True) if fits]
        if any(not np.array_equal(each.codes, found[0].codes) for each in found[1:]):
            found = [each for each in found if each.link is found[0].link]
            if len(found) > 1:
                candidates = [each.column for each in found]
                problem = "several columns could be the group"
                raise found[0].link.table.doubt("group", candidates, problem)
        if found:
            return found[0]
    return None


def find_suspects(columns: Sequence[BagColumn], labels: Labels) -> list[Suspect]:
    """The columns that fix the label. Even a weight can, if it is repeated for each slide."""
    columns = [
        c for c in columns if (c.column.is_discrete or not c.link.is_plain) and c.is_constant
    ]
    bags = np.arange(len(labels.values))
    found = (_judge(each, labels, bags, len(columns)) for each in columns)
    return [each for each in found if each]


def _is_id(each: BagColumn) -> bool:
    link, column = each.link, each.column
    is_key = column is link.key or is_leading_id(link.table, column)
    return is_key or is_named(each.name, f"{INDIVIDUAL}|{ID}")


def _joins(other: Suspect, best: Suspect, labels: Labels, n_tried: int) -> bool:
    """Whether a column ties the best one's groups together, as a cage does mice."""
    known = other.codes >= 0
    if is_constant_within(best.codes[known], other.codes[known]):
        return False
    units = np.unique(best.codes, return_index=True)[1]
    is_wider = is_constant_within(other.codes, best.codes)
    return not is_wider or bool(_judge(other.column, labels, units, n_tried, is_second=True))


def describes_groups(suspect: Suspect, groups: NDArray[Any], labels: Labels, n_tried: int) -> bool:
    """Whether a number fixes the label only because a group's bags share it, as they do an age."""
    each, codes = suspect.column, pd.factorize(groups)[0]
    if not each.is_numeric or _is_id(each) or not is_constant_within(suspect.codes, codes):
        return False
    units = np.unique(codes, return_index=True)[1]
    return not _judge(each, labels, units, n_tried, is_second=True)


def _judge(
    each: BagColumn, labels: Labels, bags: IntArray, n_tried: int, *, is_second: bool = False
) -> Suspect | None:
    """Whether a column fixes the label of these bags, beyond what a few ties do by chance."""
    numbers = each.numbers[labels.kept][bags]
    codes = pd.factorize(numbers)[0]
    known = codes >= 0
    values, answers = codes[known], labels.values[bags][known]
    classes, sizes = pd.factorize(answers)[0], np.bincount(values)
    is_measured = labels.task == REGRESSION
    if sizes.max(initial=0) < 2 or len(sizes) <= (2 if is_measured else classes.max() + 1):
        return None  # With a value for each class it is a copy of the label, which is no group.
    shared, is_whole = sizes > 1, each.column.is_discrete
    is_name = _is_id(each) or not each.is_numeric
    is_feature = each.link.is_plain and not is_name
    is_usual = sizes[shared].sum() >= len(bags) / 2 and not is_feature
    are_many = shared.sum() >= FEWEST_VALUES
    if not is_whole and not (is_usual and are_many):
        return None  # Ties by rounding, or at the limit of a measurement.
    is_amount = not is_whole or (is_measured and not is_name)
    if is_amount and tracks_label(each.numbers[labels.kept], labels, 1):
        return None  # The label itself, rounded or in other units.

    if is_pure := is_constant_within(classes, values):
        is_clear = _chance_of_pure(sizes[shared], classes) * n_tried < BY_CHANCE
        is_harmless = is_name and known.all() and not is_second
        if not (is_clear or is_usual or is_harmless):
            return None
    else:
        if is_feature or not (are_many and is_whole):
            return None
        if is_amount and abs(_rank_correlation(numbers[known], answers)) > _TREND:
            return None  # An amount that rises or falls with the label predicts it.
        share, chance = _explained(answers[shared[values]], values[shared[values]], is_measured)
        if not (is_clear := share >= MOSTLY[labels.task] and chance * n_tried < BY_CHANCE):
            return None
    its_class = classes[first_rows(values, len(sizes))]
    has_enough = is_measured or np.bincount(its_class).min() >= FEWEST_GROUPS
    is_sure = (is_pure or _is_id(each)) and known.all() and has_enough and not is_feature
    return Suspect(each, codes, is_sure and is_whole and (is_clear or is_name))


def _rank_correlation(one: NDArray[Any], other: NDArray[Any]) -> float:
    return float(pd.Series(one).rank().corr(pd.Series(other).rank()))


def _chance_of_pure(sizes: IntArray, classes: IntArray) -> float:
    """At most how likely sets of these sizes are to hold one class each, under random labels."""
    counts, n_classes = np.unique(np.bincount(classes), return_counts=True)
    distinct, n_sets = np.unique(sizes, return_counts=True)
    alike = (counts / len(classes)) ** distinct[:, None] @ n_classes
    return float(np.prod(alike**n_sets))


def _explained(labels: NDArray[Any], sets: IntArray, is_measured: bool) -> tuple[float, float]:
    """One-way analysis of variance, of the labels' ranks or of an indicator for each class.

    Returns the adjusted share of the variance that the sets explain, and its p-value.
    """
    answers = pd.Series(labels).rank().to_frame() if is_measured else pd.get_dummies(labels)
    n_bags, n_sets = len(sets), len(np.unique(sets))
    total = answers.var().sum()
    within = (answers - answers.groupby(sets).transform("mean")).pow(2).sum().sum()
    noise = within / (n_bags - n_sets)
    ratio = (total * (n_bags - 1) - within) / (n_sets - 1) / noise
    return 1 - noise / total, float(scipy.special.fdtrc(n_sets - 1, n_bags - n_sets, ratio))

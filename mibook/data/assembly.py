"""From a table with a row per instance to a Dataset."""

from collections.abc import Collection, Mapping, Sequence
from functools import cache
from operator import attrgetter
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..bags import Bags, IntArray
from ..findings import Finding
from ..runtime.parallel import run_tasks
from ..target import REGRESSION
from ..text import quoted
from .column_names import INDIVIDUAL, NAMES, is_named
from .columns import GAPS, Column
from .dataset import Dataset
from .false_features import COPY, STEADY, TEXT, objection, renames, tracks_label
from .feature_columns import Survey, categories_of, check_names, choose_columns, gather, metadata
from .linking import Link, link_tables
from .options import chosen
from .per_bag import Description, describe, if_possible
from .roles import ENOUGH_ROWS, check_length, find_roles, same_column
from .spelling import one_spelling
from .table import Table


def assemble(
    table: Table,
    given: Mapping[str, Any],
    tables: Sequence[Table] = (),
    optional: Collection[str] = (),
) -> Dataset:
    """Gather the rows into bags, in order of first appearance. Other `tables` hold labels."""
    if table.packed is None and len(table.rows) * len(table.columns) > 1e6:
        run_tasks(attrgetter("numbers"), table.columns, n_jobs=None, title="Reading")
    notes = list(table.findings)
    here = dict(given)
    if tables:
        here["label"] = None
        common = [name for name in tables[0].names if name in table.names]
        if len(common) == 1 and "bag" not in given and not _is_coarser(table, common[0]):
            table.roles.setdefault("bag", common[0])
    for role in ("label", "instance_label"):
        if role in optional and here.get(role) and not same_column(table, here[role]):
            here[role] = None
    roles = find_roles(table, here, notes)
    if tables and not roles["bag"]:
        raise table.doubt("bag", table.columns, "labels in a second table need the bags' ids")
    owners, ids = _bags(table, roles["bag"], given, notes)
    rows, is_plain = np.arange(len(owners)), len(ids) == len(owners)
    links = [Link(table, ids, rows, owners, roles["bag"], is_data=True, is_plain=is_plain)]
    with if_possible("labels", optional, notes):
        links += link_tables(tables, ids, links[0], given, notes)
    known = describe(links, roles, given, notes, optional)
    check_names([table, *tables], given)
    if given.get("features") is None:
        known.propose_covariates(notes)
    survey = _survey(links[0], known, roles["instance_label"], given)
    choice = choose_columns(survey, given, known.reserved, notes)

    # Keys of 16 bits are sorted in linear time.
    rows = np.argsort(owners.astype(np.min_scalar_type(len(ids))), kind="stable")
    rows = rows if known.kept.all() else rows[known.kept[owners[rows]]]
    bags = Bags.from_packed(
        gather(table, choice, rows, given),
        np.bincount(owners)[known.kept],
        ids=ids[known.kept],
        feature_names=choice.feature_names,
        allow_missing=True,
    )
    options = {role: (column := roles[role]) and column.name for role in ("bag", "instance_label")}
    options |= choice.options | table.options
    if table.weights is not None and survey.has_bags:
        options["weights"] = chosen(given, "weights")
        bags = bags.with_weights(table.weights[rows]) if options["weights"] == "use" else bags
    truth = roles["instance_label"]
    if not truth and known.labels and chosen(given, "conflicts") == "any":
        truth = known.roles["label"].column if known.roles["label"].link.is_data else None
    return known.dataset(
        bags,
        given,
        options,
        notes,
        nouns=["cell"] * table.source.endswith((".h5ad", "AnnData")),
        instance_columns=metadata(table, choice.keep, rows),
        **(known.instance_truth(table, truth, rows, bags, given) if truth else {}),
    )


def _is_coarser(table: Table, shared: str) -> bool:
    """Whether the column shared with the labels is a patient, beside a column such as the slide."""
    finer = "|".join(NAMES["bag"][:2])
    return is_named(shared, INDIVIDUAL) and any(is_named(name, finer) for name in table.names)


def _bags(
    table: Table, bag: Column | None, given: Mapping[str, Any], notes: list[Finding]
) -> tuple[IntArray, NDArray[Any]]:
    """Each row's bag, and the bags' ids."""
    if bag is None:
        return np.arange(len(table.rows)), np.arange(len(table.rows))
    check_length(table, bag)
    owners, ids = one_spelling(table, bag, bag.names, chosen(given, "spellings"))
    if owners.min() < 0:
        raise table.error(
            int(owners.argmin()), bag, "the bag's id is missing. Give one, or delete the row."
        )
    if odd := [each for each in ids.tolist() if str(each).lower() in GAPS]:
        said = "Took {names} as the id of a {bag}, not as a missing value."
        notes.append(Finding("odd_id", said, names=quoted(odd)))
    return owners, ids


def _survey(
    data: Link, known: Description, truth: Column | None, given: Mapping[str, Any]
) -> Survey:
    table, labels = data.table, known.labels
    has_bags, is_short = not data.is_plain, len(table.rows) < ENOUGH_ROWS
    by_bag, sizes = {each.column: each for each in data.columns}, np.bincount(data.owners)
    answers = [truth.classes[0]] if truth else []
    if labels and labels.task != REGRESSION:
        classes = np.full(len(data.ids), -1)
        classes[known.kept] = pd.factorize(labels.values)[0]
        answers.append(classes[data.owners])
        if (label := known.roles["label"]).link is data:
            answers.append(label.column.classes[0])

    @cache
    def steady() -> set[Column]:
        return {each.column for each in data.columns if each.is_steady(sizes)}

    @cache
    def describes_bags() -> bool:
        """Whether the steady columns stand beside others, that describe the instances."""
        return any(not each.is_constant for each in data.columns if each.is_numeric)

    def is_copy(column: Column) -> bool:
        return any(renames(column.numbers, codes) for codes in answers)

    def against(column: Column) -> str | None:
        if given.get("features") is not None:
            return TEXT if column.is_text else None
        if reason := objection(table, column, data.owners if has_bags else None):
            return reason
        if is_short:
            return None
        if column in steady() and (describes_bags() or column in known.identifiers):
            return known.objection(by_bag[column], len(steady()))
        if is_copy(column):
            return COPY
        if labels and labels.task == REGRESSION and not has_bags:
            values = by_bag[column].numbers[known.kept]
            return COPY if tracks_label(values, labels, len(by_bag)) else None
        return None

    def doubt(column: Column) -> str | None:
        if is_short and not column.is_text and is_copy(column):
            return "matching the label"
        if len(table.rows) > 2 and (column.counts_rows if is_short else column.never_repeats):
            return "whole numbers that never repeat, as ids are"
        return STEADY if column in steady() else None

    return Survey(table, against, doubt, categories_of, has_bags)

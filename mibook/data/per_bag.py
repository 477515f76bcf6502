"""What is known of each bag: its label, group, covariates and part in a fixed split."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..bags import Bags, BoolArray, IntArray
from ..findings import Finding, InputError, Option
from ..target import REGRESSION
from ..text import quoted
from .column_names import CODED, ID, INDIVIDUAL, family, find_positions, find_voice, is_named
from .columns import Column, words
from .dataset import Dataset
from .false_features import COPY, IDENTIFIER, OF_GROUPS, renames, tracks_label
from .groups import (
    ID_PARTS,
    describes_groups,
    find_group,
    find_suspects,
    id_parts,
    read_groups,
    suspect_parts,
)
from .labels import FEW_CLASSES, Labels, guess_label, match_class, read_labels
from .linking import BagColumn, Link, find_column
from .options import chosen
from .renumbered import refuse_renumbered
from .roles import Roles, check_length, could_be_classes, same_column, took
from .spelling import one_spelling
from .table import ColumnError, Table, listed

_TEST = ("test", "testing", "test set", "holdout", "hold out", "held out", "external")
_UNMARKED = ("0", "false", "no")
_TRAINING = ("train", "training", "training set", "development", "discovery", *_UNMARKED)


@contextmanager
def if_possible(role: str, optional: Collection[str], notes: list[Finding]) -> Iterator[None]:
    """Turn a refusal into a note where the role is `optional`, as new bags' labels are."""
    try:
        yield
    except ValueError as error:
        if role not in optional:
            raise
        if not isinstance(error, ColumnError):
            why = error.finding if isinstance(error, InputError) else str(error)
            notes.append(Finding("unread", "The {role} was not read. {why}", role=role, why=why))


@dataclass
class Description:
    """The values hold only the bags that are `kept`."""

    links: Sequence[Link]
    kept: BoolArray
    labels: Labels | None = None
    groups: NDArray[Any] | None = None
    covariates: dict[str, Any] = field(default_factory=dict)
    split: BoolArray | None = None
    roles: dict[str, BagColumn] = field(default_factory=dict)
    """The columns of the label, the group and the split."""
    reserved: set[Column] = field(default_factory=set)
    """Every column with a role, which can be no feature."""
    identifiers: set[Column] = field(default_factory=set)
    """Columns that could have been the group."""
    traits: set[Column] = field(default_factory=set)
    """Those of them that merely describe each group, as an age does."""

    def name(self, role: str) -> str | None:
        return self.roles[role].name if role in self.roles else None

    def objection(self, each: BagColumn, n_tried: int) -> str | None:
        """Why a column with one value per bag would give the label away as a feature."""
        if each.column in self.identifiers - self.traits:
            return IDENTIFIER
        if self.labels is None:
            return None
        values, classes = each.numbers[self.kept], pd.factorize(self.labels.values)[0]
        is_copy = self.labels.task != REGRESSION and renames(values, classes)
        if is_copy or tracks_label(values, self.labels, n_tried):
            return COPY
        return OF_GROUPS if each.column in self.traits else None

    def others(self, without: Collection[str]) -> list[BagColumn]:
        """The per-bag columns but the ids, the label, the group, and the data's `without`."""
        shown = {self.name("label"), self.name("group")}
        found: dict[str, BagColumn] = {}
        for link in self.links:
            for each in link.columns:
                is_used = each.column is link.key or (link.is_data and each.name in without)
                if not (is_used or each.name in shown or each.column.is_empty) and each.is_constant:
                    found.setdefault(each.name, each)
        return list(found.values())

    def dataset(
        self,
        bags: Bags,
        given: Mapping[str, Any],
        options: dict[str, Any],
        notes: list[Finding],
        *,
        nouns: Sequence[str] = (),
        **instance_fields: Any,
    ) -> Dataset:
        """The bags with all that is known of them. `options` are those of their features."""
        labels, metadata = self.labels, instance_fields.get("instance_columns")
        keys = [link.key.name for link in self.links if link.key and not link.through]
        joined = next((link for link in self.links if not link.is_data), None)
        resolved = {role: self.name(role) for role in ("label", "group")}
        settings: dict[str, Any] = {
            name: chosen(given, name) for name in ("missing", "conflicts", "unlabelled")
        }
        settings["task"] = labels.task if labels else chosen(given, "task")
        unusual = {
            "positive": labels and labels.positive,
            "covariates": list(self.covariates) or None,
            "split": self.name("split"),
            "labels_bag": joined.key.name if joined and joined.key and not joined.through else None,
            "spellings": given.get("spellings"),
        }
        settings |= {name: value for name, value in unusual.items() if value is not None}
        elsewhere = [
            column.name
            for link in self.links
            for key in listed(given.get("drop"))
            for column in ([] if link.is_data else same_column(link.table, str(key)))
        ]
        if dropped := list(dict.fromkeys([*options.get("drop", ()), *elsewhere])):
            settings["drop"] = dropped
        if coded := [name for name, its in self.covariates.items() if its.dtype == object]:
            settings["categorical"] = options.get("categorical", {}) | {name: [] for name in coded}
        steady = self.others(set(options["features"]))
        if labels and self.groups is None and "group" not in given:
            refuse_renumbered([c for c in steady if c.column not in self.reserved], labels, bags)
        others = [each for each in steady if each.name not in dropped]
        table = pd.DataFrame({each.name: each.values for each in others})
        numeric = [] if metadata is None else metadata.select_dtypes("number")
        return Dataset(
            bags.with_groups(self.groups).with_covariates(self.covariates or None),
            labels.values if labels else None,
            findings=tuple(notes),
            options=resolved | options | settings,
            bag_columns=table[self.kept].reset_index(drop=True) if others else None,
            task=settings["task"],
            positive=labels.positive if labels else None,
            voice=find_voice(
                " ".join(keys),
                self.name("group"),
                self.name("label"),
                [*nouns, *options.get("keep", ()), *options.get("categorical", ())],
                is_table=bags.n_instances == len(bags),
            ),
            positions=find_positions(numeric)[1],
            split=self.split,
            **instance_fields,
        )

    def instance_truth(
        self,
        table: Table,
        column: Column,
        rows: IntArray,
        bags: Bags,
        given: Mapping[str, Any],
    ) -> dict[str, Any]:
        """The instances' true labels, and which are telling, as fields of a Dataset."""
        check_length(table, column)
        codes, values = one_spelling(table, column, column.classes, chosen(given, "spellings"))
        codes, classes, labels = codes[rows], values.tolist(), self.labels
        truth = (
            values[codes] if codes.min() >= 0 else np.array([*classes, None], dtype=object)[codes]
        )
        # A label such as "wren" may say whether a bag holds an instance of that kind.
        found = match_class(classes, self.name("label")) if labels else []
        if not found and codes.min() >= 0:
            found = (
                match_class(classes, labels.positive)
                if labels and labels.positive is not None
                else []
            )
            found = found or ([1] if set(classes) <= {-1, 0, 1} and 1 in classes else [])
        telling = bags.split(codes == classes.index(found[0])) if found else None
        return {"instance_labels": bags.split(truth), "telling": telling}

    def propose_covariates(self, notes: list[Finding]) -> None:
        """Name the columns that have one value per bag and no use yet."""
        families = Counter(family(name) for link in self.links for name in link.table.names)

        def could_be(each: BagColumn) -> bool:
            link = each.link
            is_numbered = family(each.name) is not None and families[family(each.name)] > 2
            is_feature = link.is_data and each.is_numeric and (link.is_plain or is_numbered)
            if is_feature or each.column in self.reserved:
                return False
            if self.objection(each, 1) not in (None, OF_GROUPS):
                return False
            count = each.codes.max() + 1
            fits = count > 1 if each.is_numeric else could_be_classes(count, link.n_bags)
            return fits and not is_named(each.name, f"{ID}|{INDIVIDUAL}")

        if self.labels and (names := [each.name for each in self.others(()) if could_be(each)]):
            said = (
                "These columns have one value per {bag}: {listed}. Give {option} those that are "
                "known beforehand, such as age or site, to see whether the {instances} add to them."
                " One that follows from the {label}, such as the time to a relapse, would leak it."
            )
            fields = {"columns": names, "listed": quoted(names), "option": Option("covariates")}
            notes.append(Finding("covariates", said, **fields))


def describe(
    links: Sequence[Link],
    roles: Roles,
    given: Mapping[str, Any],
    notes: list[Finding],
    optional: Collection[str] = (),
) -> Description:
    """Read what the tables say of each bag. `roles` are those settled in the data's own table."""
    known = Description(links, np.ones(len(links[0].ids), dtype=bool))
    known.reserved = {column for column in roles.values() if column}
    joined = [link for link in links if not link.is_data]
    for key in listed(given.get("covariates")):
        with if_possible("covariates", optional, notes):
            covariate = find_column(links, "covariates", key)
            known.covariates[covariate.name] = _read_covariate(covariate, given)
            known.reserved.add(covariate.column)
    for role in ("group", "split"):
        key = given.get(role, links[0].table.roles.get(role))
        with if_possible(role, optional, notes):
            if key is not None:
                parts = [id_parts(links[0])] if family(str(key)) in ID_PARTS else []
                known.roles[role] = find_column([*links, *parts], role, key)
                known.reserved.add(known.roles[role].column)

    with if_possible("label", optional, notes):
        if column := roles.get("label"):
            label: BagColumn | None = links[0][column]
        elif given.get("label") is not None:
            label = find_column([*joined, *links], "label", given["label"])
        elif "label" not in given:
            label = guess_label(links, known.reserved, given, notes)
        else:
            label = None
        if label:
            notes += [took("label", label.column)] * ("label" not in given)
            is_id = label.column is label.link.key and not label.link.through
            if is_id or label in known.roles.values() or label.name in known.covariates:
                raise ValueError(
                    f"{label.link.table.source}: the label's column cannot be the bag, the group, "
                    "the split or a covariate too."
                )
            known.reserved.add(label.column)
            known.labels = read_labels(label, given, notes)
            known.roles["label"], known.kept = label, known.labels.kept

    _add_groups(known, given, notes, optional)
    known.covariates = {name: values[known.kept] for name, values in known.covariates.items()}
    if "split" in known.roles:
        known.split = _read_split(known, notes)
    return known


def _add_groups(
    known: Description, given: Mapping[str, Any], notes: list[Finding], optional: Collection[str]
) -> None:
    # A covariate may be the group too, as a site may; the label and the bags' ids cannot.
    taken = {column for column in known.reserved if column.name not in known.covariates}
    free = []
    for link in known.links:
        is_repeated = not link.is_data and link.shares_rows and not link.through
        unfit = {
            *taken,
            *link.table.declared,
            *link.table.labels,
            None if is_repeated else link.key,
        }
        free += [each for each in link.columns if each.column not in unfit]
    is_settled = "group" in given or "group" in known.roles
    suspects = []
    if known.labels and not (is_settled and given.get("features") is not None):
        suspects = find_suspects(free, known.labels)
    known.identifiers = {each.column.column for each in suspects}
    if not is_settled:
        group = find_group(free, suspects, known.labels, notes)
        if known.labels and not group:
            parts = suspect_parts(known.links[0], known.labels)
            group = find_group([], parts, known.labels, notes)
        if group:
            known.roles["group"] = group
            known.reserved.add(group.column)
    if group := known.roles.pop("group", None):
        with if_possible("group", optional, notes):
            known.groups = read_groups(group, known.kept, given)
            known.roles["group"] = group
    if known.labels and known.groups is not None:
        known.traits = {
            each.column.column
            for each in suspects
            if describes_groups(each, known.groups, known.labels, len(suspects))
        }


def _read_covariate(covariate: BagColumn, given: Mapping[str, Any]) -> Any:
    """A number or a category for each bag. Numbers such as a batch's are categories."""
    table, column = covariate.link.table, covariate.column
    way_out = "A covariate has one value per bag."
    is_listed = column in table.matches_any(given.get("categorical"))
    is_coded = column.nominal or (column.is_discrete and is_named(column.name, CODED))
    codes, numbers = pd.factorize(column.numbers)
    # Stages 1, 2 and "2b" are categories, while an age of "89+" is a fault among numbers.
    if not (is_listed or is_coded or column.is_text) and (
        column.first_text is None or len(numbers) > FEW_CLASSES
    ):
        if column.first_text is not None:
            raise table.not_a_number(column)
        return np.append(numbers, np.nan)[covariate.agreed(codes, way_out)]
    codes, values = one_spelling(table, column, column.classes, chosen(given, "spellings"))
    return np.array([*map(str, values.tolist()), None], dtype=object)[
        covariate.agreed(codes, way_out)
    ]


def _read_split(known: Description, notes: list[Finding]) -> BoolArray:
    """Which bags are marked for testing."""
    split = known.roles["split"]
    codes, values = split.column.classes
    way_out = "Each bag is in the test set or outside it."
    found = split.agreed(codes, way_out)
    split.refuse_blanks(known.kept & (found < 0), "part in the split", way_out)
    names = [words(value) for value in values.tolist()]
    others = [name for name in names if name not in _TRAINING]
    tested = [name for name in names if name in _TEST] or others * (len(others) == 1)
    heading = set(words(split.name).split())
    if heading & {"train", "training"} and "test" not in heading:
        # In a column such as is_train, it is the training bags that are marked.
        tested = [name for name in names if name in _UNMARKED] or tested
    is_test = np.isin(names, tested)[found[known.kept]]
    if is_test.all() or not is_test.any():
        raise ValueError(
            f"{split.link.table.source}, column {split.name!r} holds {quoted(values)}. To split "
            "the bags, mark some as 'test' and the others as 'train'."
        )
    if known.groups is not None:
        both = np.intersect1d(known.groups[is_test], known.groups[~is_test])
        if len(both):
            said = "These {groups} have {bags} both in the test set and outside it: {names}."
            notes.append(Finding("split_groups", said, names=quoted(both)))
    return is_test

"""The data of a report: what is learned from, and any second cohort that is only tested on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..bags import Bags
from ..data import Dataset, load_new
from ..data.copies import mark_copies
from ..data.splitting import split_data
from ..evaluation.experiment import unpack
from ..findings import Finding, InputError, Option, Voice
from ..options import check_choice
from ..target import Target
from ..text import quoted
from ..workbook.voices import with_flags
from .plan import shared_bytes
from .wording import sentence


@dataclass(frozen=True, eq=False)
class Study:
    """A data set, divided for a report."""

    whole: Dataset
    """As it was loaded."""
    data: Dataset
    """What is learned from: all but the test set."""
    target: Target
    cohort: Dataset | None
    """The test set, or a second cohort."""
    notes: list[Finding]
    """What a reader must know of that cohort."""
    doubts: list[Finding]
    """Of columns that were read as features, and may be something else."""

    @property
    def bags(self) -> Bags:
        return self.data.bags

    @property
    def voice(self) -> Voice:
        return with_flags(self.data.voice)

    def levels(self, column: str | None) -> Any:
        """Each bag's value in a covariate or in another column that has one value per bag."""
        if column is None:
            return None
        known = {} if self.data.bag_columns is None else dict(self.data.bag_columns)
        if self.bags.groups is not None and self.data.options.get("group"):
            known[self.data.options["group"]] = self.bags.groups
        known |= self.bags.covariates
        if not known:
            text = "{option} needs a column with one value for each {bag}, and there is none."
            raise InputError(Finding("no levels", text, option=Option("hold_out")))
        return np.asarray(known[check_choice("column to hold out", column, known)])


def divide(
    dataset: Dataset,
    test: str | None = None,
    test_labels: str | None = None,
    *,
    assumed: Sequence[str] = (),
    doubted: Sequence[str] = (),
) -> Study:
    """Set the test bags apart, or read the cohort `test`, before anything is learned.

    `assumed` and `doubted` are what an earlier run said of reading the same data. The options that
    it saved leave nothing to assume.
    """
    doubts = [sentence("{text}", text=text) for text in doubted] or [
        _as_warning(each) for each in dataset.findings if each.kind == "doubtful_features"
    ]
    dataset = replace(dataset, notes=tuple(assumed)) if assumed else dataset
    data, cohort, notes = replace(dataset, bags=mark_copies(dataset.bags)), None, []
    if test_labels is not None and test is None:
        raise _refusal("{labels} belongs to a second cohort. Name that with {test}.")
    if test is not None and data.split is not None:
        raise _refusal("A report has one test set. Give either {test} or {split}.")
    if test is not None:
        cohort = _read_cohort(dataset, test, {} if test_labels is None else {"labels": test_labels})
        notes = _shared_groups(data.bags, cohort.bags)
    elif data.split is not None:
        data, cohort = split_data(data)
        if cohort and (count := len(dataset.bags) - len(data.bags) - len(cohort.bags)):
            text = (
                "Nothing was learned from {count:,} of the other {bags}, which share a {group} "
                "with a test {bag} or are copies of one."
            )
            notes = [Finding("set aside", text, count=count)]
    data = replace(data, bags=data.bags.shared(shared_bytes(data.bags)))
    return Study(dataset, data, unpack(data, None)[1], cohort, notes, doubts)


def _as_warning(doubt: Finding) -> Finding:
    if "reason" not in doubt.fields:
        return doubt
    columns = doubt.fields["columns"]
    return sentence(
        "Some features may not be measurements: {names} ({reason}). If so, leave them out with "
        "{drop}.",
        names=quoted(columns),
        reason=doubt.fields["reason"],
        drop=Option("drop", columns if len(columns) <= 3 else ...),
    )


def _refusal(template: str) -> InputError:
    options = {"test": Option("test"), "labels": Option("test_labels"), "split": Option("split")}
    return InputError(Finding("test set", template, **options))


def _read_cohort(training: Dataset, source: str, options: Mapping[str, Any]) -> Dataset:
    cohort = load_new(source, training, **options)
    if cohort.labels is None:
        raise _refusal(
            "The cohort of {test} has no {label} to score the predictions against. Give its table "
            "of labels with {labels}, or use mibook predict for data without labels."
        )
    return cohort


def _shared_groups(training: Bags, new: Bags) -> list[Finding]:
    if training.groups is None or new.groups is None:
        return []
    shared = np.intersect1d(training.groups.astype(str), new.groups.astype(str))
    text = (
        "Both cohorts have {groups} named {names}: if these are the same, the test cohort's "
        "scores are flattered, so take them out of it."
    )
    return [Finding("shared groups", text, names=quoted(shared, 3))] if len(shared) else []

"""A first look at a data set: what it holds, and what could spoil an experiment."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..findings import Finding, Voice
from ..target import REGRESSION
from ..text import escape_terminal, number, quoted, to_html
from .contents import Contents
from .profiles import profile_bags
from .soundness import check

UNTESTED = "cannot tell: there are too few bags or groups for the test"
_SHOWN, _NAMES_SHOWN = 5, 12


@dataclass(frozen=True, repr=False)
class Summary:
    """Lines of plain text under headings. `str` gives text, and `html` an escaped table."""

    name: str
    sections: dict[str, list[str]]
    findings: tuple[Finding, ...] = ()
    """What `soundness.check` found."""

    def __repr__(self) -> str:
        width = max(map(len, self.sections))
        lines = [self.name] + [
            f"  {'' if place else heading:{width}}  {line}"
            for heading, lines in self.sections.items()
            for place, line in enumerate(lines)
        ]
        return escape_terminal("\n".join(" ".join(line.splitlines()) for line in lines))

    @property
    def html(self) -> str:
        rows = [(heading, "\n".join(lines)) for heading, lines in self.sections.items()]
        return to_html(pd.DataFrame(rows, columns=[self.name, ""]))

    def _repr_html_(self) -> str:
        return self.html


def summarise(data: Contents, voice: Voice | None = None) -> Summary:
    """Describe a data set, with its findings in the words of `voice` or else in its own."""
    bags, sizes, voice = data.bags, data.bags.sizes, voice or data.voice
    profiles = profile_bags(bags)
    findings = check(data, profiles=profiles)
    unit = "rows" if data.is_table else "bags"
    instances = "" if data.is_table else f"{bags.n_instances:,} instances, "
    sections = {"Size": [f"{len(bags):,} {unit}, {instances}{bags.n_features:,} features"]}
    if bags.feature_names:
        sections["Features"] = [quoted(bags.feature_names, _NAMES_SHOWN)]
    if not data.is_table:
        sections["Bag sizes"] = [f"{sizes.min():,} to {sizes.max():,}, median {np.median(sizes):g}"]
    if data.labels is not None and data.task == REGRESSION:
        low, middle, high = map(number, np.quantile(data.labels, [0, 0.5, 1]))
        sections["Labels"] = [f"numbers from {low} to {high}, median {middle}"]
    else:
        sections["Classes"] = ["no labels" if data.labels is None else _balance(data.labels)]
    if bags.groups is not None:
        sections["Groups"] = [f"{len(set(bags.groups.tolist())):,}, each kept whole in a fold"]
    if bags.covariates:
        sections["Covariates"] = [quoted(bags.covariates)]
    if n_missing := bags.present().n_instances * bags.n_features - profiles.n_known.sum():
        sections["Missing values"] = [f"{n_missing:,}"]
    varies = np.fmin.reduce(profiles.minimum) < np.fmax.reduce(profiles.maximum)
    flat = np.array(bags.feature_names or range(bags.n_features))[~varies]
    sections["Constant features"] = [
        f"{len(flat):,}: {quoted(flat, _SHOWN)}" if len(flat) else "none"
    ]
    sections[f"Duplicate {unit}"] = _first_few(_copies(findings))
    if data.labels is not None:
        sections["Predicts the label alone"] = _first_few(_giveaways(findings, voice))
    if data.findings:
        sections["Assumed in reading"] = [finding.say(voice) for finding in data.findings]
    if data.credit:
        sections["Credit"] = [data.credit]
    return Summary(data.name, sections, tuple(findings))


def _first_few(lines: list[str]) -> list[str]:
    more = [f"and {len(lines) - _SHOWN:,} more"] if lines[_SHOWN:] else []
    return lines[:_SHOWN] + more or ["none"]


def _balance(labels: NDArray[Any]) -> str:
    classes, counts = np.unique(labels, return_counts=True)
    shares = [f"{c}: {n:,} ({n / len(labels):.0%})" for c, n in zip(classes, counts, strict=True)]
    return ", ".join(shares[:20]) + (f" and {len(shares) - 20} more" if shares[20:] else "")


def _copies(findings: list[Finding]) -> list[str]:
    return [
        ids + ", with different labels" * disagree
        for finding in findings
        if finding.kind == "copies"
        for ids, disagree in zip(finding.fields["sets"], finding.fields["disagree"], strict=True)
    ]


def _giveaways(findings: list[Finding], voice: Voice) -> list[str]:
    sure = [
        each.fields["how"].say(voice) for each in findings if each.kind in ("giveaway", "telling")
    ]
    return sure or [UNTESTED] * any(each.kind == "untested" for each in findings)

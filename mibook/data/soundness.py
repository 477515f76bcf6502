"""What in a data set could make a result look better than it is."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array

from ..bags import Bags, FloatArray, IntArray
from ..findings import Finding, Option
from ..target import Target, make_target
from ..text import quoted
from .association import ShuffleTest
from .contents import Contents
from .copies import mark_copies, unit_codes
from .profiles import Block, Profiles, profile_bags, profile_block

KINDS = ("giveaway", "copies", "telling", "untested")
"""A "telling" feature sets apart one of many classes. An "untested" column might be chance."""
STRONG = 0.9
"""The agreement at which a column gives the label away: AUC 0.95, or this rank correlation."""
ALPHA_FEATURES, ALPHA_METADATA = 0.02, 0.03
"""Apart, so that a thousand features cannot hide one column of metadata."""
_SHOWN = 5
_FINDING_OR_LEAK = (
    "This may be the finding, or a leak: if it would not be known for new {bags}, leave it out"
)
_METADATA = "column {name!r} (not a feature)"


def check(
    data: Contents,
    target: Target | None = None,
    bags: Bags | None = None,
    profiles: Profiles | None = None,
) -> list[Finding]:
    """Findings of the `KINDS`, worst first. It reads bag by bag.

    Parameters
    ----------
    target, bags : labels to check in place of the data's own, and its bags under other groups.
    profiles : those of the bags, if they are at hand.
    """
    bags = mark_copies(data.bags if bags is None else bags)
    if target is None and data.labels is not None and len(set(data.labels.tolist())) > 1:
        target = make_target(data.labels, bags, task=data.task)
    strong = [] if target is None else _giveaways(data, bags, target, profiles)
    return sorted(strong + _copies(bags, target), key=lambda finding: KINDS.index(finding.kind))


def _copies(bags: Bags, target: Target | None) -> list[Finding]:
    assert bags.copies is not None
    sets = [rows for rows in pd.DataFrame(bags.copies).groupby(0).indices.values() if rows[1:].size]
    if not sets:
        return []
    disagree = [target is not None and len(set(target.values[rows])) > 1 for rows in sets]
    template = (
        "{count:,} {bags} are exact or near copies of one another, such as {example}"
        + (", and some copies differ in their {label}" if any(disagree) else "")
        + ": they were never on both sides of a fold, but check whether they belong in the data."
    )
    shown = [quoted(bags.ids[rows], _SHOWN) for rows in sets]
    count, example = sum(map(len, sets)), shown[np.argmax(disagree)]
    return [
        Finding("copies", template, count=count, example=example, sets=shown, disagree=disagree)
    ]


class _Column(NamedTuple):
    """How to call a column in a sentence, and whether methods can see it."""

    template: str
    name: Any = None
    is_feature: bool = False


def _giveaways(
    data: Contents, bags: Bags, target: Target, profiles: Profiles | None
) -> list[Finding]:
    """Columns that alone tell the label, strongest first."""
    test, units = ShuffleTest(bags, target), unit_codes(bags)
    names = bags.feature_names or range(bags.n_features)
    features = _describe(bags, [("feature {name!r}", name, True) for name in names])
    of_features = _ranks(_stack(bags, profiles or profile_bags(bags)))
    metadata, numbers = _numeric_metadata(data, bags)
    texts = dict(_text_metadata(data, bags))
    of_metadata = _ranks(numbers)
    metadata += [_Column(_METADATA, name) for name in texts]

    parts = [target.strongest(of_metadata)]
    parts += [_text_agreement(shares, target, units) for shares in texts.values()]
    parts.append(target.strongest(of_features))
    agreement, of = map(np.concatenate, zip(*parts, strict=True))
    strength, is_sure = np.abs(agreement), np.zeros(len(agreement), dtype=bool)
    split = len(metadata)
    if strength[:split].max() >= STRONG:
        is_sure[:split] = test.p_values(of_metadata, *texts.values()) <= ALPHA_METADATA
    if strength[split:].max() >= STRONG:
        is_sure[split:] = test.p_values(_ranks(_stack(bags, test.profiles))) <= ALPHA_FEATURES

    columns, found = metadata + features, {}
    for place in np.lexsort((-strength.round(9), ~is_sure)):
        column = columns[place]
        if strength[place] >= STRONG and (column.name, column.is_feature) not in found:
            kind = "giveaway" if is_sure[place] else "untested"
            if column.is_feature and is_sure[place]:
                kind = _kind_of_feature(of_features[:, place - split], of[place], target)
            finding = _giveaway(kind, column, strength[place], of[place], target)
            found[column.name, column.is_feature] = finding
    sure = [finding for finding in found.values() if finding.kind == "giveaway"]
    for finding in sure if sure[1:] else []:
        finding.fields["others"] = f", as {'does' if len(sure) == 2 else 'do'} {len(sure) - 1} more"
    return list(found.values())


def _kind_of_feature(ranks: FloatArray, of: Any, target: Target) -> str:
    """Of many classes, some small one lies at the far end of most honest features."""
    if target.kinds.max() < 2 or np.mean(target.values == of) >= 0.2:
        return "giveaway"
    explained = pd.Series(ranks).groupby(target.kinds).transform("mean").var(ddof=0) / ranks.var()
    return "giveaway" if explained >= STRONG else "telling"


def _giveaway(kind: str, column: _Column, strength: float, of: Any, target: Target) -> Finding:
    how = Finding(
        "strength",
        "{column} follows the {label} (rank correlation {value:.2f})"
        if of is None
        else "{column} tells class {of} from the rest (AUC {value:.2f})",
        column=Finding("column", column.template, name=column.name),
        of=quoted([of]),
        value=strength if of is None else (1 + strength) / 2,
    )
    fields = {"how": how, "name": column.name, "is_feature": column.is_feature}
    if kind == "telling":
        return Finding(kind, "One class is easy to tell: {how}.", **fields)
    if kind == "untested":
        template = "It may be chance, with so few independent {bags}, that {how}."
        return Finding(kind, template, **fields)
    if column.is_feature and isinstance(column.name, str):
        advice = _FINDING_OR_LEAK + " with {drop}."
    elif column.is_feature:
        advice = _FINDING_OR_LEAK + "."
    else:
        advice = (
            "Unless it merely follows from the {label}, a method may be learning this difference "
            "and not the {label} itself."
        )
    what = "a class" if target.kinds.max() > 1 else "the {label}"
    template = f"One column alone gives {what} away{{others}}: {{how}}. {advice}"
    return Finding(kind, template, others="", drop=Option("drop", [column.name]), **fields)


def _describe(bags: Bags, columns: list[tuple[str, Any, bool]]) -> list[_Column]:
    """The columns of `_stack`."""
    is_table = bags.n_instances == len(bags)
    kinds = [""] if is_table else ["the mean of ", "the minimum of ", "the maximum of "]
    return [_Column(kind + template, *rest) for kind in kinds for template, *rest in columns]


def _stack(bags: Bags, profiles: Profiles) -> FloatArray:
    return profiles.mean if bags.n_instances == len(bags) else np.hstack(profiles[:3])


def _ranks(table: NDArray[Any]) -> FloatArray:
    """Missing values come first: that a value is missing can give the label away too."""
    return pd.DataFrame(table).rank(na_option="top").to_numpy()


def _per_bag(data: Contents, bags: Bags) -> pd.DataFrame:
    given = {} if data.bag_columns is None else data.bag_columns.reset_index(drop=True)
    return pd.DataFrame(bags.covariates | dict(given), range(len(bags)))


def _as_numbers(table: pd.DataFrame) -> pd.DataFrame:
    """The numbers, dates and durations of a table, as floats."""
    times = table.select_dtypes(["datetime", "datetimetz", "timedelta"]).rank()
    numbers = table.select_dtypes("number", exclude="timedelta").astype(np.float64)
    return pd.concat([numbers, times], axis=1)


def _numeric_metadata(data: Contents, bags: Bags) -> tuple[list[_Column], FloatArray]:
    per_bag = _as_numbers(_per_bag(data, bags))
    columns = [_Column("the {bag}'s size")]
    columns += [_Column(_METADATA, name) for name in per_bag]
    tables = [bags.sizes[:, None], per_bag.to_numpy(np.float64)]
    if data.instance_columns is not None:
        numbers = _as_numbers(data.instance_columns).drop(columns=list(per_bag), errors="ignore")
        columns += _describe(bags, [(_METADATA, name, False) for name in numbers])
        tables.append(_stack(bags, profile_block(Block(numbers.to_numpy(np.float64), bags.sizes))))
    return columns, np.hstack(tables)


def _text_metadata(data: Contents, bags: Bags) -> Iterator[tuple[Any, Any]]:
    """Each column of categories, with the share of each level in each bag."""
    tables = [(_per_bag(data, bags), np.arange(len(bags)))]
    if data.instance_columns is not None:
        tables.insert(0, (data.instance_columns, bags.owners))
    for table, owners in tables:
        for name, column in table.items():
            if column.dtype.kind in "fMm":
                continue
            codes, levels = pd.factorize(_hashable(column), use_na_sentinel=False)
            if column.dtype.kind not in "iub" and len(bags) / 2 < len(levels) <= 2 * len(bags):
                # Names such as "tumour_017" are all different, and still tell the class.
                stems = pd.Series([re.sub(r"\d+", "", str(level)) for level in levels])
                codes = pd.factorize(stems)[0][codes]
            if 0 < codes.max() < len(bags) / 2:
                yield name, csr_array((1 / np.bincount(owners)[owners], (owners, codes)))


def _hashable(column: pd.Series) -> pd.Series:
    """Cells of a Parquet file or a DataFrame can hold lists."""
    return column.astype(str) if column.dtype == object else column


def _text_agreement(shares: Any, target: Target, units: IntArray) -> tuple[FloatArray, Any]:
    """How well the labels that a level has in *other* groups tell a bag's own."""
    contrasts = target.contrasts - target.contrasts.mean(axis=0)
    cells = shares.tocoo()
    pairs = pd.factorize(units[cells.row] * shares.shape[1] + cells.col)[0]

    def elsewhere(values: FloatArray) -> FloatArray:
        return np.bincount(cells.col, values)[cells.col] - np.bincount(pairs, values)[pairs]

    weights = cells.data / np.maximum(elsewhere(cells.data), 1e-9)
    expected = [
        np.bincount(cells.row, weights * elsewhere(cells.data * contrast[cells.row]))
        for contrast in contrasts.T
    ]
    ranks = _ranks(np.column_stack(expected).round(6))
    # Leaving a group out turns an idle column against the labels, so only agreement counts.
    agreement = np.diag(target.agreement(ranks)).clip(0)
    best = agreement.round(9).argmax()
    return agreement[[best]], target.strongest(ranks[:, [best]])[1]

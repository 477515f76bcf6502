"""Phrases and units that all sections of a report share."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from ..findings import Finding
from ..target import Score
from ..text import listing

ENDS = ["mean", "low", "high"]
Words = Finding | str
"""A sentence. Plain text is a template of ours, which may hold the nouns of a `Voice`."""


def sentence(template: str, /, **fields: Any) -> Finding:
    """A finding that is only ever read, so that its kind does not matter."""
    return Finding("remark", template, **fields)


def listed(parts: Iterable[Any], word: str = "and") -> Finding:
    """Findings or a user's names as one list, which is put into words last."""
    fields = {f"part_{place}": part for place, part in enumerate(parts)}
    return sentence(listing([f"{{{name}}}" for name in fields], word), **fields)


def heading(score: Score) -> str:
    """A score's name above a column of `in_units`."""
    return f"{score.title} (%)" if score.is_share else score.title


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def in_units(table: pd.DataFrame, score: Score, columns: Iterable[str] = ENDS) -> pd.DataFrame:
    """A table with these columns as sentences give them: a share in per cent."""
    return table.assign(**{name: table[name] * (100 if score.is_share else 1) for name in columns})


def decimals(score: Score) -> int | None:
    """For a table of `in_units`. An error has the label's units, and gets significant digits."""
    return None if score.has_units else 1 if score.is_share else 2

"""Compare rebuilt tables with saved ones."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from .store import Results

# Tables are rounded, to four digits at the coarsest, so a last digit may flip on another machine.
RELATIVE, ABSOLUTE = 1e-3, 1e-9


def differences(saved: Path, rebuilt: Path) -> Iterator[str]:
    """Say how the tables in one run's two folders differ."""
    old, new = Results.read(saved), Results.read(rebuilt)
    if old is None or new is None:
        yield f"{rebuilt if old else saved} holds no results."
        return
    for name in sorted({*old.items, *new.items}):
        paths = [folder / f"{name}.csv" for folder in (saved, rebuilt)]
        if missing := [path for path in paths if not path.is_file()]:
            yield f"{missing[0]} is missing."
        elif problem := _compare(*(pd.read_csv(p, dtype=str, na_filter=False) for p in paths)):
            yield f"{paths[0]}: {problem}"


def _compare(old: pd.DataFrame, new: pd.DataFrame) -> str | None:
    if list(old) != list(new) or len(old) != len(new):
        return f"{len(old)} rows of {list(old)} were rebuilt as {len(new)} rows of {list(new)}."
    for column in old:
        a, b = (pd.to_numeric(table[column], errors="coerce") for table in (old, new))
        same = (old[column] == new[column]).to_numpy()
        if "f" in (a.dtype.kind, b.dtype.kind):  # Counts and ids must match exactly.
            same = same | np.isclose(a, b, rtol=RELATIVE, atol=ABSOLUTE)
        if not same.all():
            row = int(same.argmin())
            return (
                f"line {row + 2}, column {column!r} is {old[column][row]!r}, "
                f"but was rebuilt as {new[column][row]!r}."
            )
    return None

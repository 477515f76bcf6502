"""Errors that list what a user can choose from."""

from collections.abc import Iterable

import numpy as np


class ColumnError(ValueError):
    """The column for `option`, such as "bag", is in doubt. It may be one of `candidates`."""

    def __init__(
        self,
        message: str,
        option: str = "",
        candidates: Iterable[str] = (),
        columns: Iterable[str] = (),
    ) -> None:
        super().__init__(message)
        self.option, self.candidates, self.columns = option, list(candidates), list(columns)


def listing(values: Iterable[object], most: int = 8) -> str:
    """The first few values, quoted."""
    shown = [repr(value.item() if isinstance(value, np.generic) else value) for value in values]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most} more" if shown[most:] else "")

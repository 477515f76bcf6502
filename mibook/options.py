"""Checks of option values, with errors that say what is accepted."""

import math
from collections.abc import Collection
from numbers import Integral, Real


def check_choice(option: str, value: object, accepted: Collection[str]) -> str:
    """Return `value` if it is one of the accepted names."""
    if not isinstance(value, str) or value not in accepted:
        raise ValueError(f"Unknown {option} {value!r}. Accepted: {', '.join(accepted)}.")
    return value


def check_count(option: str, value: object, *, minimum: int = 1) -> int:
    """Return `value` if it is a whole number of at least `minimum`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise ValueError(f"{option} must be a whole number of at least {minimum}, not {value!r}.")
    return int(value)


def check_positive(option: str, value: object) -> float:
    """Return `value` if it is a finite number above zero."""
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise ValueError(f"{option} must be a finite number above 0, not {value!r}.")
    return float(value)


def check_level(value: object) -> float:
    """Return the level of an interval if it lies between 0 and 1."""
    if (level := check_positive("level", value)) >= 1:
        raise ValueError(f"level must lie between 0 and 1, such as 0.95, not {value!r}.")
    return level

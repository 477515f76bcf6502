"""One colour for each method in every figure, and a different one for each class."""

import zlib
from collections.abc import Iterable
from itertools import cycle
from typing import Any

from ..distances import DISTANCES
from ..evaluation.methods import METHODS
from .style import BLACK, GREY, PALETTE

CLEAREST = 6
"""How many colours, at the start of the palette, are the easiest to tell apart."""
# Methods share figures with every distance, so they have colours beyond the palette.
_OFTEN_DRAWN = {
    "auto": "#B8002E",
    "instance": "#5C6BC0",
    "dissimilarity": "#005A55",
    "set_kernel": "#F08A6C",
    "citation_knn": "#6B7F00",
    "knn_weighted": "#00B8C4",
}
_SPARE = (
    *("#B07AE0", "#8C6D5C", "#1B3A57", "#5DBB46", "#C000C0"),
    *("#E8609A", "#B5A642", "#7FA6A0", "#5E0B15"),
)
# Names on one line appear together, so each takes the next colour of the palette.
_FAMILIES = (
    "smd single hausdorff k_smd average convolution hmd complete k_hmd emd matching",
    "wilcoxon pearson entropy triplet_count triplet_difference average_difference average_margin",
    "constant intermediate hypothesis_score hypothesis_confidence",
    "ad sd conditional fisher anova mutual_information reversed",
    "held-out training",
    "scaled minmax",
)
COLOURS = {
    **{name: PALETTE[i] for family in _FAMILIES for i, name in enumerate(family.split())},
    "triplet_count": PALETTE[7],  # The scores are also drawn beside k_smd.
    **dict.fromkeys(("baseline", "random", "guessing"), GREY),
    **dict.fromkeys(("none", "unweighted", "original", "as given"), BLACK),
}


def _fixed_colours() -> dict[str, str]:
    """`COLOURS` with every method, under its name and its title.

    A vote of neighbours has its distance's colour, and a baseline is grey.
    """
    fixed, spare = COLOURS | _OFTEN_DRAWN, cycle(_SPARE)
    for name, method in METHODS.items():
        shade = GREY if method.baseline else fixed.get(method.distance or name) or next(spare)
        fixed |= dict.fromkeys([name, method.title], shade)
        if method.distance:
            fixed |= dict.fromkeys([method.distance, DISTANCES[method.distance].title], shade)
    return fixed


def colour(name: object) -> str:
    """The colour of a method, the same in every figure.

    >>> colour("smd"), colour("knn_smd"), colour("my method") == colour("my method")
    ('#0072B2', '#0072B2', True)
    """
    return _fixed_colours().get(str(name)) or PALETTE[zlib.crc32(str(name).encode()) % CLEAREST]


def colours(names: Iterable[Any]) -> dict[Any, str]:
    """`colour` for names drawn together: an unknown one gives way if its own is taken."""
    fixed = _fixed_colours()
    chosen = {name: fixed.get(str(name), "") for name in dict.fromkeys(names)}
    for name in chosen:
        free = (c for c in (colour(name), *PALETTE) if c not in chosen.values())
        chosen[name] = chosen[name] or next(free, colour(name))
    return chosen


def class_colours(labels: Iterable[Any]) -> dict[Any, str]:
    """A colour for each class, in sorted order. The palette starts with its most distinct.

    >>> class_colours(["tumour", "normal", "tumour"])
    {'normal': '#0072B2', 'tumour': '#D55E00'}
    """
    return dict(zip(sorted(set(labels)), cycle(PALETTE)))

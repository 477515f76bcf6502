"""The look that all figures share. Nothing here changes matplotlib's global settings for good."""

import io
import threading
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any, ParamSpec

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.font_manager import get_font_names
from matplotlib.rcsetup import cycler
from matplotlib.text import Text
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

Arguments = ParamSpec("Arguments")

# Okabe and Ito's colours without their pale yellow, then five of Paul Tol's "muted" scheme.
PALETTE = (
    *("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9"),
    *("#332288", "#882255", "#999933", "#44AA99", "#AA4499"),
)
GREY, BLACK = "#777777", "#222222"
MARKERS = "osD^vPX<>*"
WIDTH = 7.0
"""Inches: the text width of a two-column paper."""

# Names on one line appear together, so each takes the next colour of the palette.
_FAMILIES = (
    "smd single hausdorff k_smd average convolution hmd complete k_hmd emd matching",
    "wilcoxon pearson entropy triplet_count triplet_difference average_difference average_margin",
    "constant intermediate hypothesis_score hypothesis_confidence",
    "ad sd conditional fisher anova mutual_information reversed",
    "held-out training",
    "scaled minmax",
    "knn dissimilarity citation set_kernel",
)
COLOURS = {
    **{name: PALETTE[i] for family in _FAMILIES for i, name in enumerate(family.split())},
    **dict.fromkeys(("baseline", "random", "majority", "mean-pooled"), GREY),
    **dict.fromkeys(("none", "unweighted", "original", "as given"), BLACK),
}

# Scripts that DejaVu Sans lacks fall back to whichever of these is installed.
_FALLBACKS = {"Noto Sans CJK JP", "Arial Unicode MS", "Microsoft YaHei", "WenQuanYi Zen Hei"}
STYLE: Any = {
    "font.family": ["DejaVu Sans", *sorted(_FALLBACKS & set(get_font_names()))],
    "font.size": 8.5,
    "axes.titlesize": 9,
    "figure.titlesize": 10,
    "figure.labelsize": 8.5,
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "figure.dpi": 130,
    "figure.constrained_layout.use": True,
    "grid.color": "#E6E6E6",
    "image.cmap": "cividis",
    "image.interpolation": "nearest",
    "legend.frameon": False,
    "lines.markersize": 4,
    "pdf.fonttype": 42,  # Journals refuse Type 3 fonts.
    "svg.hashsalt": "mibook",
    "text.parse_math": False,
}
_NO_DATES: dict[str, dict[str, None]] = {
    "png": {"Software": None},
    "pdf": {"Creator": None, "Producer": None, "CreationDate": None},
    "svg": {"Creator": None, "Date": None},
}
_DEFAULTS = {key: value for key, value in mpl.rcParamsDefault.items() if key != "backend"}
_turn = threading.RLock()


@contextmanager
def paper_style() -> Iterator[None]:
    """Draw in the workbook's style, whatever the user's matplotlibrc says."""
    with _turn, mpl.rc_context(_DEFAULTS | STYLE):
        yield


def styled(plot: Callable[Arguments, Figure]) -> Callable[Arguments, Figure]:
    """Decorate a function that makes a figure."""

    @wraps(plot)
    def wrapper(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Figure:
        with paper_style():
            return plot(*args, **kwargs)

    return wrapper


class PaperFigure(Figure):
    """A figure that keeps its style when drawn later, and shows itself in a notebook."""

    def draw(self, renderer: Any) -> None:
        with paper_style():
            for text in self.findobj(Text):
                text.set_parse_math(False)  # A user's "$" is a dollar sign.
            super().draw(renderer)

    def _repr_png_(self) -> bytes:
        return render(self, "png")


def new_figure(
    rows: int = 1, columns: int = 1, *, width: float = WIDTH, height: float = 3.0, **options: Any
) -> tuple[Figure, list[Axes]]:
    """A figure and its axes, row by row. `options` go to `Figure.subplots`."""
    with paper_style():
        figure = PaperFigure(figsize=(width, height))
        return figure, list(figure.subplots(rows, columns, squeeze=False, **options).flat)


def render(figure: Figure, kind: str) -> bytes:
    """The figure as "png", "pdf" or "svg": the same bytes in every run."""
    file = io.BytesIO()
    with paper_style():
        figure.savefig(file, format=kind, metadata=_NO_DATES[kind])
    return file.getvalue()


def colour(name: object) -> str:
    """The colour of a method, the same in every figure.

    >>> colour("smd"), colour("my method") == colour("my method")
    ('#0072B2', True)
    """
    return COLOURS.get(str(name)) or PALETTE[zlib.crc32(str(name).encode()) % len(PALETTE)]


def colours(names: Iterable[Any]) -> dict[Any, str]:
    """`colour` for names drawn together: one outside `COLOURS` gives way if its own is taken."""
    chosen = {name: COLOURS.get(str(name), "") for name in names}
    for name in chosen:
        free = (c for c in (colour(name), *PALETTE) if c not in chosen.values())
        chosen[name] = chosen[name] or next(free, colour(name))
    return chosen


def plain_log_ticks(axis: Axis) -> None:
    """Label a logarithmic axis with plain numbers, since the default labels are mathtext."""
    low, high = sorted(axis.get_view_interval())
    steps = (1, 2, 5) if high < 50 * low else (1, 3) if high < 1000 * low else (1,)
    axis.set_major_locator(LogLocator(subs=steps))
    axis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axis.set_minor_formatter(NullFormatter())

"""The look that all figures share. Nothing here changes matplotlib's global settings for good."""

import io
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial, wraps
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

# Okabe and Ito's colours without their pale yellow, three of Paul Tol's "muted" scheme, a brown
# and a violet.
PALETTE = (
    *("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9"),
    *("#332288", "#882255", "#999933", "#7A4A12", "#9B4DFF"),
)
PALE, GREY, BLACK = "#E3E3E3", "#777777", "#222222"
MARKERS = "osD^vPX<>*"
WIDTH = 7.0
"""Inches: the text width of a two-column paper."""
NARROW = 3.5
"""Inches: one column of a paper. Across a phone's screen of 400 px, its text is 12 px high."""

# Scripts that DejaVu Sans lacks fall back to whichever of these is installed.
_FALLBACKS = {"Noto Sans CJK JP", "Arial Unicode MS", "Microsoft YaHei", "WenQuanYi Zen Hei"}
_EMBEDDING: Any = {"pdf.fonttype": 42, "ps.fonttype": 42}  # Journals refuse Type 3 fonts.
STYLE: Any = {
    **_EMBEDDING,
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
    """Decorate a function that makes a figure, and takes its `width` as a keyword."""

    @wraps(plot)
    def wrapper(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Figure:
        with paper_style():
            figure = plot(*args, **kwargs)
        if isinstance(figure, PaperFigure):
            figure.again = partial(wrapper, *args, **kwargs)
        return figure

    return wrapper


def at_width(figure: Figure, width: float) -> Figure:
    """A plot drawn anew, for another width in inches. Any other figure is returned as it is."""
    again = getattr(figure, "again", None)
    return figure if again is None else again(width=width)


class PaperFigure(Figure):
    """A figure that keeps its style when drawn later, and shows itself in a notebook."""

    again: Callable[..., Figure] | None = None
    """The call that made it."""

    def draw(self, renderer: Any) -> None:
        with paper_style():
            _keep_literal(self)
            super().draw(renderer)

    def savefig(self, *args: Any, **kwargs: Any) -> None:
        # Fonts are embedded after `draw` has ended. The user's other settings for saving hold.
        with _turn, mpl.rc_context(_EMBEDDING):
            super().savefig(*args, **kwargs)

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
    return render_all(figure, [kind])[kind]


def render_all(figure: Figure, kinds: Iterable[str]) -> dict[str, bytes]:
    """`render` for several kinds, under one layout. `savefig` would draw twice for each."""
    files = {kind: io.BytesIO() for kind in kinds}
    with paper_style(), mpl.rc_context({"figure.constrained_layout.use": False}):
        if engine := figure.get_layout_engine():
            _keep_literal(figure)
            engine.execute(figure)
        figure.set_layout_engine(None)
        try:
            for kind, file in files.items():
                figure.savefig(file, format=kind, metadata=_NO_DATES[kind])
        finally:
            figure.set_layout_engine(engine)
    return {kind: file.getvalue() for kind, file in files.items()}


def _keep_literal(figure: Figure) -> None:
    for text in figure.findobj(Text):
        text.set_parse_math(False)  # A user's "$" is a dollar sign.


def plain_log_ticks(axis: Axis) -> None:
    """Label a logarithmic axis with plain numbers, since the default labels are mathtext."""
    low, high = sorted(axis.get_view_interval())
    steps = (1, 2, 5) if high < 50 * low else (1, 3) if high < 1000 * low else (1,)
    axis.set_major_locator(LogLocator(subs=steps))
    axis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
    axis.set_minor_formatter(NullFormatter())

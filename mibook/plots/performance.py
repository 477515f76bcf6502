"""How well held-out predictions match the labels, be these classes or numbers."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .colours import class_colours
from .estimates import plot_curves
from .labels import text_width, wrap
from .layout import Rows, add_legend, key, marker, name_columns, split
from .style import BLACK, GREY, NARROW, PALETTE, WIDTH, new_figure, styled

MOST_NAMED = 30
"""Classes on the axes of a confusion matrix."""
_LINES = ("-", "--", "-.", ":")


@styled
def plot_confusion(counts: pd.DataFrame, *, label: str = "class", width: float = 4.5) -> Figure:
    """Counts of bags, with a row per true and a column per predicted class.

    A cell is shaded by its share of its row, so that a rare class shows as well as a common one.
    """
    is_named = len(counts) <= MOST_NAMED
    left = Rows.of(counts.index if is_named else [""], 0.8 * width)
    side = min(width - left.width - 0.45, 1.0 * len(counts))
    height = max(min(side, 0.7 * len(counts)), left.height())
    figure, (ax,) = new_figure(width=width, height=height + 0.6)
    values = counts.to_numpy(dtype=np.float64)
    shares = values / values.sum(axis=1, keepdims=True).clip(min=1e-300)
    ax.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    texts = np.char.mod("%g", values.round(1))
    if max(map(text_width, texts.flat)) < side / len(counts) and is_named:
        for (row, column), share in np.ndenumerate(shares):
            text = str(texts[row, column])
            if side / len(counts) > 0.5:
                text += f"\n{100 * share:.0f} %"
            ink = "white" if share > 0.55 else BLACK
            ax.text(column, row, text, ha="center", va="center", color=ink)
    ax.set(xticks=[], yticks=[])
    if is_named:
        ax.set_yticks(range(len(counts)), left.labels)
        name_columns(ax, range(counts.shape[1]), list(counts.columns), side)
    ax.set(xlabel=wrap(f"Predicted {label}", side), ylabel=wrap(f"True {label}", height))
    ax.tick_params(length=0)
    ax.spines[:].set(visible=True, color="#CCCCCC")
    return figure


@styled
def plot_roc(
    table: pd.DataFrame,
    *,
    marked: pd.DataFrame | None = None,
    palette: Mapping[Any, str] | None = None,
    width: float = NARROW,
) -> Figure:
    """`sensitivity` against `specificity` for each `class`. `marked` rows get a ring."""

    def point(rows: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
        return 100 * (1 - rows["specificity"]), 100 * rows["sensitivity"]

    figure, ax = _square(width, "100 − specificity (%)", "Sensitivity (%)")
    ordered = table.sort_values(["sensitivity", "specificity"], ascending=[True, False])
    curves = {name: point(rows) for name, rows in _by_class(ordered).items()}
    _draw_curves(ax, curves, palette, guessing=([0, 100], [0, 100]))
    if marked is not None:
        _ring(ax, *point(marked))
    return figure


@styled
def plot_precision_recall(
    table: pd.DataFrame,
    *,
    marked: pd.DataFrame | None = None,
    palette: Mapping[Any, str] | None = None,
    width: float = NARROW,
) -> Figure:
    """`precision` against `sensitivity` for each `class`. `marked` rows get a ring."""
    figure, ax = _square(width, "Sensitivity, or recall (%)", "Precision (%)")
    ordered = table.dropna(subset="precision").sort_values(
        ["sensitivity", "precision"], ascending=[True, False]
    )
    curves = {
        name: (100 * rows["sensitivity"], 100 * rows["precision"])
        for name, rows in _by_class(ordered).items()
    }
    # Calling every bag positive, at the end of the curve, is as precise as guessing.
    guessing = ([0, 100], [y.iloc[-1] for _, y in curves.values()] * 2)
    _draw_curves(ax, curves, palette, guessing if len(curves) == 1 else None, drawstyle="steps-pre")
    if marked is not None:
        _ring(ax, 100 * marked["sensitivity"], 100 * marked["precision"])
    return figure


@styled
def plot_calibration(
    table: pd.DataFrame, *, palette: Mapping[Any, str] | None = None, width: float = NARROW
) -> Figure:
    """The `observed` share of each `class`, from `low` to `high`, at `predicted` probabilities."""
    figure, ax = _square(width, "Predicted probability (%)", "Observed share (%)")
    classes = _by_class(table.sort_values("predicted"))
    palette, keys = palette or class_colours(classes), []
    for index, (name, rows) in enumerate(classes.items()):
        x, y, low, high = 100 * rows[["predicted", "observed", "low", "high"]].to_numpy().T
        ax.vlines(x, low, high, color=palette[name], linewidth=1, alpha=0.6)
        keys += ax.plot(x, y, marker=marker(index), color=palette[name], linewidth=1)
    keys += ax.plot([0, 100], [0, 100], ":", color=GREY, zorder=1)
    add_legend(figure, keys, [*(f"class {name}" for name in classes), "perfect calibration"])
    return figure


@styled
def plot_predictions(table: pd.DataFrame, *, label: str = "value", width: float = NARROW) -> Figure:
    """Each bag's `predicted` number against its `label`."""
    figure, ax = _scatter(
        table["label"], table["predicted"], width, f"Observed {label}", f"Predicted {label}"
    )
    both = [*ax.get_xlim(), *ax.get_ylim()]
    ends = min(both), max(both)
    line = ax.plot(ends, ends, ":", color=GREY)
    ax.set(xlim=ends, ylim=ends)
    add_legend(figure, line, ["perfect prediction"])
    return figure


@styled
def plot_residuals(table: pd.DataFrame, *, label: str = "value", width: float = NARROW) -> Figure:
    """Each bag's `label` minus its `predicted` number, against the latter."""
    residuals = table["label"] - table["predicted"]
    figure, ax = _scatter(
        table["predicted"], residuals, width, f"Predicted {label}", "Observed minus predicted"
    )
    ax.axhline(0, linestyle=":", color=GREY)
    return figure


@styled
def plot_learning_curve(
    table: pd.DataFrame,
    *,
    score: str = "Score",
    bags: str = "bags",
    references: Mapping[str, float] | None = None,
    width: float = WIDTH,
) -> Figure:
    """The held-out `mean`, from `low` to `high`, after training on `n_bags`; by any `method`."""
    return plot_curves(
        table,
        x="n_bags",
        series="method" if "method" in table else None,
        references=references,
        xlabel=f"Training {bags}",
        ylabel=score,
        width=width,
    )


def _by_class(table: pd.DataFrame) -> dict[Any, pd.DataFrame]:
    return dict(sorted(split(table, "class").items(), key=lambda pair: pair[0]))


def _axes(width: float, x: str, y: str) -> tuple[Figure, Axes]:
    side = min(width, 4.5) - 0.8
    figure, (ax,) = new_figure(width=width, height=side + 0.45)
    ax.set(xlabel=wrap(x, width - 1.2), ylabel=wrap(y, side - 0.3))
    ax.grid()
    return figure, ax


def _square(width: float, x: str, y: str) -> tuple[Figure, Axes]:
    """Axes for two percentages."""
    figure, ax = _axes(width, x, y)
    ax.set(xlim=(-2, 102), ylim=(-2, 102))
    return figure, ax


def _scatter(xs: pd.Series, ys: pd.Series, width: float, x: str, y: str) -> tuple[Figure, Axes]:
    figure, ax = _axes(width, x, y)
    is_crowded = len(xs) > 1000
    area, alpha = (4, 0.3) if is_crowded else (14, 0.65)
    ax.scatter(xs, ys, area, color=PALETTE[0], alpha=alpha, linewidth=0, rasterized=is_crowded)
    ax.locator_params(nbins=5)
    ax.ticklabel_format(scilimits=(-3, 4))
    return figure, ax


def _draw_curves(
    ax: Axes,
    curves: Mapping[Any, tuple[pd.Series, pd.Series]],
    palette: Mapping[Any, str] | None,
    guessing: tuple[list[int], list[Any]] | None,
    **style: Any,
) -> None:
    palette, keys = palette or class_colours(curves), {}
    for index, (name, (x, y)) in enumerate(curves.items()):
        line = _LINES[index // len(PALETTE) % len(_LINES)]
        ax.plot(x, y, color=palette[name], linestyle=line, **style)
        keys[name] = key(palette[name], line=line)
    handles, names = list(keys.values()), list(keys)
    if guessing:
        handles += ax.plot(*guessing, ":", color=GREY, zorder=1)
        names.append("guessing")
    add_legend(ax.figure, handles, names)


def _ring(ax: Axes, x: pd.Series, y: pd.Series) -> None:
    ax.plot(x, y, "o", color=BLACK, markerfacecolor="none", markersize=9, clip_on=False)

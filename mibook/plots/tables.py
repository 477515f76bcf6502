"""Tables of numbers as heat maps."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .labels import wrap
from .layout import Rows, name_columns
from .style import PALE, WIDTH, new_figure, styled

LEAST_CELL = 0.33
"""Inches that a cell needs for its number."""
FAR_BEHIND = 30
"""Points behind the best at which a score's shade stops fading."""


@styled
def plot_agreement(
    correlations: pd.DataFrame, *, label: str = "Rank correlation", width: float = 5.2
) -> Figure:
    """A square table of correlations, as a heat map with its numbers."""
    left = Rows.of(correlations.columns, width)
    side = width - left.width - 0.8
    figure, (ax,) = new_figure(width=width, height=max(side, left.height()) + 0.3)
    image = _heat_map(ax, correlations, correlations, "z.2f", left, side, "RdBu", vmin=-1, vmax=1)
    figure.colorbar(image, label=wrap(label, side))
    return figure


@styled
def plot_scores(
    scores: pd.DataFrame, *, label: str = "Points behind the best", width: float = WIDTH
) -> Figure:
    """Per cents, a row per method and a column per data set, shaded within each column."""
    left = Rows.of(scores.index, width)
    room, height = width - left.width - 0.8, max(left.height(0.2), 1.5)
    figure, (ax,) = new_figure(width=width, height=height + 0.3)
    behind = scores.max() - scores
    image = _heat_map(ax, scores, behind, ".1f", left, room, "Blues_r", vmin=0, vmax=FAR_BEHIND)
    bar = figure.colorbar(image, label=wrap(label, height), extend="max", aspect=40)
    bar.ax.invert_yaxis()
    return figure


def _heat_map(
    ax: Axes,
    table: pd.DataFrame,
    shades: pd.DataFrame,
    form: str,
    left: Rows,
    room: float,
    colours: str,
    **limits: Any,
) -> Any:
    image = ax.imshow(shades, colormaps[colours].with_extremes(bad=PALE), aspect="auto", **limits)
    if room / table.shape[1] > LEAST_CELL:
        is_light = image.to_rgba(shades.to_numpy())[:, :, :3] @ [0.3, 0.6, 0.1] > 0.5
        for (row, column), value in np.ndenumerate(table.to_numpy()):
            text = "–" if np.isnan(value) else format(value, form).replace("-", "−")
            ink = "black" if is_light[row, column] else "white"
            ax.text(column, row, text, ha="center", va="center", color=ink, in_layout=False)
    name_columns(ax, range(table.shape[1]), list(table.columns), room)
    ax.set_yticks(range(len(table)), left.labels)
    return image

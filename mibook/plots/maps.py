"""Bags as points on a plane."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from ..bags import FloatArray
from .style import BLACK, MARKERS, PALETTE, new_figure, styled

MOST_IN_LEGEND = 12


@styled
def plot_map(points: FloatArray, labels: ArrayLike, *, marked: Mapping[str, int] = {}) -> Figure:
    """One point per bag, by class. `marked` puts a ring and a name at some positions."""
    classes, codes = np.unique(np.asarray(labels), return_inverse=True)
    figure, (ax,) = new_figure(width=5.0, height=4.2)
    styles = len(PALETTE) * len(MARKERS)
    for code in range(min(len(classes), styles)):
        marker, shade = MARKERS[code % len(MARKERS)], PALETTE[code % len(PALETTE)]
        ax.plot(*points[codes % styles == code].T, marker, color=shade, alpha=0.8)
    if len(classes) <= MOST_IN_LEGEND:
        names = [f"{name!s:.20}" for name in classes]
        columns = 45 // (6 + max(map(len, names)))
        figure.legend(ax.lines, names, loc="outside lower center", ncols=columns)
    for name, position in marked.items():
        ax.plot(*points[position], "o", color=BLACK, markerfacecolor="none", markersize=10)
        ax.annotate(name, points[position], (6, 5), textcoords="offset points", weight="bold")
    ax.set(xticks=[], yticks=[])
    ax.set_aspect("equal", adjustable="datalim")
    ax.margins(0.08)
    ax.spines[:].set(visible=True, color="#CCCCCC")
    return figure

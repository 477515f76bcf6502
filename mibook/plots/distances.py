"""Pictures of bag distances: the pairs of instances behind one, and a whole matrix."""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from ..bags import FloatArray
from .style import BLACK, colour, new_figure, styled


@styled
def plot_links(
    a: FloatArray, b: FloatArray, links: pd.DataFrame, values: Mapping[str, float]
) -> Figure:
    """Two bags of two features, once per distance, with a line for each pair that counts.

    `links` has a row per line: the `distance`, the positions `i` in `a` and `j` in `b`, and the
    pair's `share` of the distance. `values` gives the panels, and the number above each.
    """
    columns = min(len(values), 5)
    rows = math.ceil(len(values) / columns)
    figure, axes = new_figure(rows, columns, height=0.45 + 1.45 * rows)
    for ax, (name, value) in zip(axes, values.items(), strict=False):
        pairs = links[links["distance"] == name]
        ends = list(np.stack([a[pairs["i"]], b[pairs["j"]]], axis=1))
        widths = 3.5 * np.sqrt(pairs["share"])
        ax.add_collection(LineCollection(ends, colors=colour(name), linewidths=widths, alpha=0.8))
        ax.plot(*a.T, "o", color=BLACK, label="bag A")
        ax.plot(*b.T, "s", color=BLACK, markerfacecolor="white", label="bag B")
        ax.set(title=f"{name}: {value:.2f}", xticks=[], yticks=[])
        ax.set_aspect("equal", adjustable="datalim")
        ax.margins(0.12)
        ax.spines[:].set(visible=True, color="#CCCCCC")
    for ax in axes[len(values) :]:
        ax.remove()
    figure.legend(handles=list(axes[0].lines), loc="outside lower center", ncols=2)
    return figure


@styled
def plot_matrix(
    distances: FloatArray, labels: ArrayLike, *, name: str = "distance", title: str = ""
) -> Figure:
    """A square matrix of distances between bags that are sorted by their `labels`."""
    labels = np.asarray(labels)
    starts = np.flatnonzero(np.r_[True, labels[1:] != labels[:-1]])
    middles = (starts + np.r_[starts[1:], len(labels)] - 1) / 2
    # The diagonal and a few outlying bags would otherwise use up the range of colours.
    low, high = np.percentile(distances[~np.eye(len(labels), dtype=bool)], [1, 99])
    figure, (ax,) = new_figure(width=5.0, height=4.2)
    image = ax.imshow(distances, vmin=low, vmax=high)
    for start in starts[1:]:
        ax.axhline(start - 0.5, color="white", linewidth=1)
        ax.axvline(start - 0.5, color="white", linewidth=1)
    classes = [str(label) for label in labels[starts]]
    ax.set_xticks(middles, classes, rotation=90 if len("  ".join(classes)) > 40 else 0)
    ax.set_yticks(middles, classes)
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    ax.set(xlabel="Bags, by class", ylabel="Bags, by class", title=title)
    figure.colorbar(image, ax=ax, label=name, extend="both", shrink=0.85)
    return figure

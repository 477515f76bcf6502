"""Instances under their weights, the distances behind a score, and agreement between scores."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from numpy.typing import ArrayLike

from .style import GREY, PALETTE, new_figure, styled

PER_LINE = 16
"""Pictures on a line; a larger bag runs on."""


@styled
def plot_weighted_bags(
    bags: Sequence[ArrayLike],
    weights: Sequence[ArrayLike],
    *,
    image_shape: tuple[int, ...] | None = None,
    names: Sequence[Any] | None = None,
    marked: Sequence[ArrayLike] | None = None,
    max_instances: int = 48,
    title: str | None = None,
) -> Figure:
    """A few bags, each instance shaded by its weight, heaviest first.

    With `image_shape` the instances are drawn as pictures, up to `max_instances` spread evenly
    over each bag's order; otherwise as bars. `marked` instances get a frame or another colour.
    """
    values = [np.asarray(each, dtype=np.float64) for each in weights]
    marks = [np.zeros(len(each)) for each in values] if marked is None else marked
    labels = [str(name) for name in (range(len(values)) if names is None else names)]
    if [len(np.asarray(bag)) for bag in bags] != [len(each) for each in values]:
        raise ValueError("Give one array of weights per bag, with a weight per instance.")
    top = max(1.0, *(each.max() for each in values))
    # The faintest picture keeps some ink, so that it can still be recognised.
    blues = ListedColormap(colormaps["Blues"](np.linspace(0.2, 1, 256)))
    shade = ScalarMappable(Normalize(0, top), blues)
    orders = [(-each).argsort(kind="stable") for each in values]
    if image_shape is None:
        figure, axes = new_figure(len(values), height=0.8 + 0.8 * len(values), sharey=True)
        for ax, each, mark, order, label in zip(axes, values, marks, orders, labels, strict=True):
            edges, framed = np.arange(len(each) + 1) + 0.5, np.asarray(mark, dtype=bool)[order]
            for chosen, colour in ((~framed, PALETTE[0]), (framed, PALETTE[1])):
                ax.stairs(each[order] * chosen, edges, fill=True, color=colour)
            ax.set(title=label, ylabel="Weight", ylim=(0, top), xlim=edges[[0, -1]])
            ax.locator_params(axis="x", integer=True, min_n_ticks=1)
        axes[-1].set_xlabel("Instances, heaviest first")
    else:
        orders = [
            order[np.linspace(0, len(order) - 1, min(len(order), max_instances), dtype=int)]
            for order in orders
        ]
        width = min(PER_LINE, max(map(len, orders)))
        lines = np.cumsum([0, *(math.ceil(len(order) / width) + 0.2 for order in orders)])
        figure, (ax,) = new_figure(height=0.7 + lines[-1] * 5.6 / max(width, 8))
        for bag, each, mark, order, line in zip(bags, values, marks, orders, lines, strict=False):
            pixels = np.asarray(bag, dtype=np.float64)
            ink = (pixels - pixels.min()) / (np.ptp(pixels) or 1)
            for place, i in enumerate(order):
                x, y = place % width, line + place // width
                picture = ink[i].reshape(*image_shape[:2], -1).mean(axis=2)
                rgb = 1 - picture[:, :, None] * (1 - np.array(blues(each[i] / top)[:3]))
                ax.imshow(rgb, extent=(x + 0.08, x + 0.92, y + 0.92, y + 0.08))
                if np.asarray(mark)[i]:
                    frame = Rectangle((x + 0.04, y + 0.04), 0.92, 0.92, fill=False, ec=PALETTE[1])
                    ax.add_patch(frame)
        ax.set(xlim=(0, width), ylim=(lines[-1] - 0.2, 0), xticks=[], frame_on=False)
        ax.set_yticks(lines[:-1] + 0.5, labels)
        ax.tick_params(length=0)
        figure.colorbar(shade, ax=ax, label="Weight", shrink=0.8, aspect=30)
    if title:
        figure.suptitle(title, wrap=True)
    return figure


@styled
def plot_nearest_distances(samples: Mapping[str, tuple[ArrayLike, ArrayLike]]) -> Figure:
    """For each named instance, histograms of X (to its own class) and Y (to the others)."""
    figure, axes = new_figure(1, len(samples), height=2.6)
    for ax, (name, sides) in zip(axes, samples.items(), strict=True):
        edges = np.histogram_bin_edges(np.concatenate(sides), bins=20)
        for side, colour in zip(sides, PALETTE, strict=False):
            counts = np.histogram(side, edges)[0]
            ax.stairs(counts / max(counts.sum(), 1), edges, fill=True, color=colour, alpha=0.55)
        ax.set(title=name, xlabel="Distance to a bag's nearest instance")
    axes[0].set_ylabel("Share of the bags")
    labels = ["X: bags of its class", "Y: bags of other classes"]
    figure.legend(axes[0].patches, labels, loc="outside lower center", ncols=2)
    return figure


@styled
def plot_agreement(correlations: pd.DataFrame, *, label: str = "Rank correlation") -> Figure:
    """A square table of correlations, as a heat map with its numbers."""
    figure, (ax,) = new_figure(width=5.2, height=4.2)
    colours = colormaps["RdBu"].with_extremes(bad=GREY)
    figure.colorbar(ax.imshow(correlations, cmap=colours, vmin=-1, vmax=1), label=label)
    for (row, column), value in np.ndenumerate(correlations.to_numpy()):
        text = "–" if np.isnan(value) else f"{value:.2f}".replace("-", "−")
        ink = "black" if abs(value) < 0.6 else "white"
        ax.text(column, row, text, ha="center", va="center", color=ink)
    names = list(map(str, correlations.columns))
    ax.set_xticks(range(len(names)), names, rotation=35, ha="right")
    ax.set_yticks(range(len(names)), names)
    return figure

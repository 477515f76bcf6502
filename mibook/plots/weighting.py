"""Instances under their weights, and the distances behind a score."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from numpy.typing import ArrayLike

from ..bags import BoolArray, FloatArray
from .labels import fit_by_line, text_width
from .layout import add_legend, add_title, new_panels
from .style import PALETTE, WIDTH, new_figure, styled

PICTURE = 0.3
"""The least size of a picture, in inches. A larger bag runs on to the next line."""
MOST_PARTED = 40
"""More bars than this are too thin for gaps between them."""


class _Shown(NamedTuple):
    """The instances of a bag that are drawn, heaviest first."""

    instances: FloatArray
    weights: FloatArray
    marked: BoolArray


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
    label: str = "Weight",
    width: float = WIDTH,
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
    orders = [(-each).argsort(kind="stable") for each in values]
    if image_shape is not None:
        orders = [
            order[np.linspace(0, len(order) - 1, min(len(order), max_instances), dtype=int)]
            for order in orders
        ]
    shown = [
        _Shown(np.asarray(bag)[order], each[order], np.asarray(mark, dtype=bool)[order])
        for bag, each, mark, order in zip(bags, values, marks, orders, strict=True)
    ]
    if image_shape is None:
        return add_title(_bars(shown, labels, top, width, label), title)
    return add_title(_pictures(shown, labels, top, width, label, image_shape), title)


def _bars(bags: list[_Shown], names: list[str], top: float, width: float, label: str) -> Figure:
    grid = new_panels(len(bags), width, 0.8, least=2, sharey=True)
    for ax, bag in zip(grid.axes, bags, strict=True):
        edges = np.arange(len(bag.weights) + 1) + 0.5
        for chosen, colour in ((~bag.marked, PALETTE[0]), (bag.marked, PALETTE[1])):
            ax.stairs(bag.weights * chosen, edges, fill=True, color=colour)
        if len(bag.weights) <= MOST_PARTED:
            ax.vlines(edges, 0, top, color="white", linewidth=1)
        ax.set(ylim=(0, top), xlim=edges[[0, -1]])
        ax.locator_params(axis="x", integer=True, min_n_ticks=1)
    grid.head(names)
    return grid.label("Instances, highest first", label)


def _pictures(
    bags: list[_Shown],
    names: list[str],
    top: float,
    width: float,
    label: str,
    shape: tuple[int, ...],
) -> Figure:
    labels = fit_by_line(names, 0.27 * width)
    room = width - 0.9 - max(map(text_width, labels))
    per_line = min(int(room / PICTURE), max(len(bag.weights) for bag in bags))
    lines = np.cumsum([0, *(math.ceil(len(bag.weights) / per_line) + 0.2 for bag in bags)])
    figure, (ax,) = new_figure(width=width, height=0.5 + lines[-1] * min(room / per_line, 0.7))
    figure.set_layout_engine("compressed")
    # The faintest picture keeps some ink, so that it can still be recognised.
    blues = ListedColormap(colormaps["Blues"](np.linspace(0.2, 1, 256)))
    for bag, line in zip(bags, lines, strict=False):
        pixels = bag.instances.astype(np.float64)
        for place, ink in enumerate((pixels - pixels.min()) / (np.ptp(pixels) or 1)):
            x, y = place % per_line, line + place // per_line
            picture = ink.reshape(*shape[:2], -1).mean(axis=2)
            rgb = 1 - picture[:, :, None] * (1 - np.array(blues(bag.weights[place] / top)[:3]))
            ax.imshow(rgb, extent=(x + 0.08, x + 0.92, y + 0.92, y + 0.08))
            if bag.marked[place]:
                ax.add_patch(Rectangle((x + 0.04, y + 0.04), 0.92, 0.92, fill=False, ec=PALETTE[1]))
    ax.set(xlim=(0, per_line), ylim=(lines[-1] - 0.2, 0), xticks=[], frame_on=False)
    ax.set_yticks(lines[:-1] + 0.5, labels)
    ax.tick_params(length=0)
    shade = ScalarMappable(Normalize(0, top), blues)
    figure.colorbar(shade, ax=ax, label=label, shrink=0.8, aspect=30)
    return figure


@styled
def plot_nearest_distances(
    samples: Mapping[str, tuple[ArrayLike, ArrayLike]], *, width: float = WIDTH
) -> Figure:
    """For each named instance, histograms of X (to its own class) and Y (to the others)."""
    grid = new_panels(len(samples), width, 1.5, least=2.2)
    for ax, sides in zip(grid.axes, samples.values(), strict=True):
        edges = np.histogram_bin_edges(np.concatenate(sides), bins=20)
        for side, colour in zip(sides, PALETTE, strict=False):
            counts = np.histogram(side, edges)[0]
            shares = counts / max(counts.sum(), 1)
            ax.stairs(shares, edges, fill=True, fc=(colour, 0.2), ec=colour, linewidth=1.2)
    grid.head(samples)
    names = ["X: bags of its class", "Y: bags of other classes"]
    add_legend(grid.figure, list(grid.axes[0].patches), names)
    return grid.label("Distance to a bag's nearest instance", "Share of the bags")

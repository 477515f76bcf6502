"""Where the evidence lies, and what kind of instance carries it."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import Collection, PolyCollection
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

from ..bags import FloatArray
from .colours import class_colours
from .labels import fit, text_width, wrap
from .layout import Rows, add_legend, frame, grow, key, new_panels, split
from .style import BLACK, GREY, PALETTE, WIDTH, new_figure, styled

HEAT = ListedColormap(colormaps["magma_r"](np.linspace(0.03, 0.9, 256)))
TRUE = PALETTE[2]
"""Outlines the instances that are known to give the class."""
MOST_CLASSES = 12
MOST_PARTED = 100
"""So few tiles have gaps between them, or those of one shade would look like one."""
_CORNERS = np.array([[-1, -1], [-1, 1], [1, 1], [1, -1]]) / 2


@styled
def plot_evidence(
    table: pd.DataFrame,
    *,
    panel: str | None = None,
    marked: str | None = None,
    limits: tuple[float, float] | None = None,
    label: str = "Held-out evidence",
    width: float = WIDTH,
) -> Figure:
    """Instances at their `x` and `y`, shaded by their `evidence`, on one scale for all panels.

    Instances on a grid are tiles, and others dots. As in an image, y runs downwards. Those that
    are true in the column `marked` get an outline. The shades span `limits`, or else the median
    to the highest.
    """
    table = table.dropna(subset=["x", "y", "evidence"])
    panels = split(table, panel)
    shades = Normalize(*(limits or table["evidence"].quantile([0.5, 1])))
    side = min(0.6 * width, 3.2) if len(panels) == 1 else 1.35 if width < 5 else 1.8
    grid = new_panels(len(panels), width, side, least=side + 0.2, beside=0)
    for ax, part in zip(grid.axes, panels.values(), strict=True):
        rows = part.sort_values("evidence", kind="stable")  # The strongest are drawn on top.
        drawn = _instances(ax, rows[["x", "y"]].to_numpy(dtype=np.float64), side)
        drawn.set(array=rows["evidence"].to_numpy(), cmap=HEAT, norm=shades, rasterized=True)
        if marked:
            drawn.set(edgecolor=np.where(rows[marked], TRUE, "none"), linewidth=0.9)
        frame(ax)
        ax.invert_yaxis()
    grid.head(panels)
    bar = grid.figure.colorbar(
        drawn, ax=grid.axes, location="bottom", shrink=0.6, aspect=30, extend="min", pad=0.02
    )
    bar.set_label(wrap(label, 0.9 * width))
    grow(grid.figure, 0.2)
    if marked:
        add_legend(grid.figure, [key(TRUE, "s", "", markerfacecolor="none")], ["known to be true"])
    return grid.figure


def _instances(ax: Axes, points: FloatArray, side: float) -> Collection:
    gaps = KDTree(points).query(points, k=2, p=np.inf)[0][:, 1]
    step = np.median(gaps)
    if 0 < step < np.inf and len(points) > 3 and np.isclose(gaps, step, rtol=0.02).mean() > 0.8:
        size = step * (0.92 if len(points) <= MOST_PARTED else 1)
        tiles = PolyCollection(points[:, None] + size * _CORNERS, linewidth=0, antialiased=False)
        ax.add_collection(tiles)
        ax.autoscale_view()
        return tiles
    area = np.clip(0.4 * (72 * side) ** 2 / len(points), 2, 45)
    return ax.scatter(points[:, 0], points[:, 1], s=area, linewidth=0)


@styled
def plot_top_instances(
    table: pd.DataFrame,
    instances: ArrayLike,
    image_shape: tuple[int, ...],
    *,
    marked: str | None = None,
    width: float = WIDTH,
) -> Figure:
    """A line of pictures for each `side`, in the table's order. `instances` has their features.

    Those that are true in the column `marked` get a frame.
    """
    pixels = np.nan_to_num(np.asarray(instances, dtype=np.float64))
    pictures = ((pixels - pixels.min()) / (np.ptp(pixels) or 1)).reshape(-1, *image_shape)
    sides = split(table.reset_index(drop=True), "side")
    labels = fit(sides, 0.25 * width, lines=2)
    room, longest = width - 0.3 - max(map(text_width, labels)), max(map(len, sides.values()))
    size = min(room / longest, 0.8)
    figure, (ax,) = new_figure(width=width, height=0.5 + len(sides) * max(size, 0.33))
    figure.set_layout_engine("compressed")
    pitch = max(1, 0.33 / size)
    for line, rows in enumerate(sides.values()):
        for x, row in enumerate(rows.index):
            y, picture = line * pitch, pictures[row]
            if picture.ndim == 3 and picture.shape[2] != 3:
                picture = picture.mean(axis=2)
            extent = (x + 0.08, x + 0.92, y + 0.42, y - 0.42)
            ax.imshow(picture, cmap="gray_r", vmin=0, vmax=1, extent=extent)
            if marked and rows[marked][row]:
                ax.add_patch(Rectangle((x + 0.04, y - 0.46), 0.92, 0.92, fill=False, ec=TRUE))
    ax.set(xlim=(0, longest), ylim=((len(sides) - 1) * pitch + 0.5, -0.5), frame_on=False)
    ax.set(xticks=[], xlabel="Most evidence first")
    ax.set_yticks(pitch * np.arange(len(sides)), labels)
    ax.tick_params(length=0)
    if marked:
        add_legend(figure, [key(TRUE, "s", "", markerfacecolor="none")], ["known to be true"])
    return figure


@styled
def plot_profile(profile: pd.DataFrame, *, shown: int = 8, width: float = WIDTH) -> Figure:
    """`Populations.profile`: medians and quartiles of the first features, beside the rest's."""
    panels = {name: rows.head(shown) for name, rows in split(profile, "population").items()}
    names = [Rows.of(rows["feature"], min(width, 4.5)) for rows in panels.values()]
    least, height = max(each.width for each in names) + 1.5, max(e.height(0.2) for e in names)
    grid = new_panels(len(panels), width, height, least=least, beside=0, sharex=True)
    for ax, rows, left in zip(grid.axes, panels.values(), names, strict=True):
        for prefix, shade, shift in (("", PALETTE[1], -0.14), ("rest_", GREY, 0.14)):
            y = np.arange(len(rows)) + shift
            ax.hlines(y, rows[f"{prefix}low"], rows[f"{prefix}high"], color=shade, linewidth=1.5)
            ax.plot(rows[f"{prefix}median"], y, "s" if prefix else "o", color=shade)
        left.draw(ax)
        ax.grid(axis="x")
    grid = grid.narrowed(max(each.width for each in names))
    grid.head(_headings(panels))
    keys = [key(PALETTE[1], "o"), key(GREY, "s")]
    add_legend(grid.figure, keys, ["the population", "all the rest"])
    return grid.label("Standard deviations from the mean: median and quartiles")


@styled
def plot_shares(
    shares: pd.DataFrame, *, label: str = "Label", bag: str = "bag", width: float = WIDTH
) -> Figure:
    """`Populations.shares`: a dot per bag, by class with the class's mean, or against a number.

    `label` and `bag` are what the reader calls these.
    """
    panels, title = split(shares, "population"), f"Share of each {bag} (%)"
    if pd.api.types.is_numeric_dtype(shares["label"]):
        grid = new_panels(len(panels), width, 1.9, least=2.2)
        for ax, rows in zip(grid.axes, panels.values(), strict=True):
            ax.plot(rows["label"], 100 * rows["share"], "o", alpha=0.6, markeredgewidth=0)
            ax.grid()
        grid.head(_headings(panels))
        return grid.label(label, title)
    palette = class_colours(shares["label"].astype("category").cat.categories)
    # Of very many classes, those in which some population is commonest.
    peaks = shares.groupby(["label", "population"], observed=True)["share"].mean().unstack()
    classes: list[Any] = sorted((peaks / peaks.max()).max(axis=1).nlargest(MOST_CLASSES).index)
    left = Rows.of(classes, width)
    grid = new_panels(len(panels), width, left.height(0.4), beside=left.width, sharey=True)
    for ax, rows in zip(grid.axes, panels.values(), strict=True):
        for line, name in enumerate(classes):
            values = 100 * rows.loc[rows["label"] == name, "share"]
            y = line + np.random.default_rng(0).uniform(-0.25, 0.25, len(values))
            ax.plot(values, y, "o", color=palette[name], alpha=0.6, markeredgewidth=0)
            ax.vlines(values.mean(), line - 0.38, line + 0.38, color=BLACK, zorder=3)
        ax.grid(axis="x")
    left.draw(grid.axes[0])
    grid.head(_headings(panels))
    keys = [key(GREY, "o", ""), key(BLACK, "|", "", markersize=10, markeredgewidth=1.5)]
    add_legend(grid.figure, keys, [f"one {bag}", "mean"])
    return grid.label(title)


def _headings(panels: dict[Any, pd.DataFrame]) -> list[str]:
    return [
        f"Population {name}" + (f"\nevidence for {rows['side'].iloc[0]}" if "side" in rows else "")
        for name, rows in panels.items()
    ]

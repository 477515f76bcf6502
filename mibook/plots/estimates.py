"""Estimates with their intervals, from a tidy table. Arguments name its columns."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from .colours import colours
from .layout import Rows, add_legend, key, marker, new_panels, split
from .style import BLACK, GREY, PALETTE, WIDTH, plain_log_ticks, styled

_HOLLOW: dict[str, Any] = {"markerfacecolor": "none", "markersize": 5.5}
"""Where two curves coincide, the markers of both then show."""


@styled
def plot_intervals(
    table: pd.DataFrame,
    *,
    label: str = "method",
    value: str = "mean",
    low: str = "low",
    high: str = "high",
    series: str | None = None,
    colour_by: str | None = None,
    panel: str | None = None,
    reference: float | None = None,
    xlabel: str | None = None,
    ylabel: str = "",
    title: str | None = None,
    palette: Mapping[Any, str] | None = None,
    width: float = WIDTH,
) -> Figure:
    """A forest plot: one line per `label`, top to bottom in the table's order.

    `series` sets several estimates on a line, each with its own marker. Colour follows
    `colour_by`, else `series`, else `label`. `panel` splits the plot into columns, and
    `reference` draws a vertical line. `palette` replaces the methods' colours, as with
    `class_colours`.
    """
    lines = {name: line for line, name in enumerate(table[label].unique())}
    names = list(split(table, series))
    colour_by = colour_by or series or label
    palette = palette or colours(table[colour_by])
    panels = split(table, panel)
    on_line = {name: list(split(rows, series)) for name, rows in split(table, label).items()}
    left = Rows.of(lines, width)
    height = 0.15 + left.height(0.11 + 0.06 * max(map(len, on_line.values())))
    grid = new_panels(
        len(panels), width, height, least=1.25, beside=left.width, sharex=True, sharey=True
    )
    for ax, part in zip(grid.axes, panels.values(), strict=True):
        for name, rows in split(part, series).items():
            index = names.index(name)
            y = [lines[each] + _offset(on_line[each], name) for each in rows[label]]
            shades = [palette[each] for each in rows[colour_by]]
            ax.hlines(y, rows[low], rows[high], colors=shades, linewidth=1.2)
            ax.scatter(rows[value], y, c=shades, marker=marker(index), zorder=3)
        if reference is not None:
            ax.axvline(reference, color=GREY, linestyle="--", linewidth=0.8)
        ax.grid(axis="both")
        ax.locator_params(axis="x", min_n_ticks=3)
    left.draw(grid.axes[0])
    grid.head(panels)
    if series:
        shades = [palette[name] if colour_by == series else BLACK for name in names]
        add_legend(grid.figure, [key(shade, marker(i)) for i, shade in enumerate(shades)], names)
    return grid.label(xlabel or value, ylabel, title)


@styled
def plot_curves(
    table: pd.DataFrame,
    *,
    x: str,
    value: str = "mean",
    low: str | None = "low",
    high: str | None = "high",
    series: str | None = None,
    panel: str | None = None,
    references: Mapping[str, float] | None = None,
    log_x: bool = False,
    log_y: bool = False,
    xlabel: str | None = None,
    ylabel: str | None = None,
    title: str | None = None,
    palette: Mapping[Any, str] | None = None,
    width: float = WIDTH,
) -> Figure:
    """One curve per `series`, in a band from `low` to `high` unless these are None.

    `panel` splits the plot. `references` are named horizontal lines. `palette` replaces the
    methods' colours, as with `class_colours`.
    """
    names, panels, references = list(split(table, series)), split(table, panel), references or {}
    palette = {**colours([*names, *references]), "": PALETTE[0], **(palette or {})}
    height = 2.1 if len(panels) == 1 else 1.75
    grid = new_panels(len(panels), width, height, least=2, sharex=True, sharey=True)
    for ax, part in zip(grid.axes, panels.values(), strict=True):
        for name, rows in split(part.sort_values(x, kind="stable"), series).items():
            shape = marker(names.index(name))
            ax.plot(rows[x], rows[value], color=palette[name], marker=shape, **_HOLLOW)
            if low and high:
                ax.fill_between(
                    rows[x], rows[low], rows[high], color=palette[name], alpha=0.14, linewidth=0
                )
        for name, level in references.items():
            ax.axhline(level, color=palette[name], linestyle="--", linewidth=1)
        if log_y:
            ax.set_yscale("log")
            plain_log_ticks(ax.yaxis)
        if log_x:
            ax.set_xscale("log")
            plain_log_ticks(ax.xaxis)
        elif pd.api.types.is_integer_dtype(part[x]):
            ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
        ax.grid(axis="y")
    grid.head(panels)
    keys = {name: key(palette[name], marker(i), **_HOLLOW) for i, name in enumerate(names)}
    if series in (None, panel):  # A panel's title names its one curve.
        keys = {}
    keys |= {name: key(palette[name], line="--", linewidth=1) for name in references}
    add_legend(grid.figure, list(keys.values()), list(keys))
    return grid.label(xlabel or x, ylabel or value, title)


def _offset(sharing_a_line: list[Any], name: Any) -> float:
    return 0.7 * ((sharing_a_line.index(name) + 0.5) / len(sharing_a_line) - 0.5)

"""Estimates with their intervals, from a tidy table. Arguments name its columns."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from .style import BLACK, GREY, MARKERS, PALETTE, colours, new_figure, plain_log_ticks, styled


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
    title: str | None = None,
) -> Figure:
    """A forest plot: one line per `label`, top to bottom in the table's order.

    `series` sets several estimates on a line, each with its own marker. Colour follows
    `colour_by`, else `series`, else `label`. `panel` splits the plot into columns, and
    `reference` draws a vertical line.
    """
    lines = {name: line for line, name in enumerate(table[label].unique())}
    names = list(_split(table, series))
    colour_by = colour_by or series or label
    palette = colours(table[colour_by])
    panels = _split(table, panel)
    on_line = {name: list(_split(rows, series)) for name, rows in _split(table, label).items()}
    height = 1.1 + len(lines) * (0.11 + 0.06 * max(map(len, on_line.values())))
    figure, axes = new_figure(1, len(panels), height=height, sharex=True, sharey=True)
    for ax, (heading, part) in zip(axes, panels.items(), strict=True):
        for name, rows in _split(part, series).items():
            index = names.index(name)
            y = [lines[each] + _offset(on_line[each], name) for each in rows[label]]
            shades = [palette[each] for each in rows[colour_by]]
            ax.hlines(y, rows[low], rows[high], colors=shades, linewidth=1.2)
            ax.scatter(rows[value], y, c=shades, marker=_marker(index), zorder=3)
        if reference is not None:
            ax.axvline(reference, color=GREY, linestyle="--", linewidth=0.8)
        ax.set_title(str(heading))
        ax.grid(axis="both")
        ax.locator_params(axis="x", min_n_ticks=3)
    axes[0].set_yticks(range(len(lines)), map(str, lines))
    axes[0].set_ylim(len(lines) - 0.4, -0.6)
    if series:
        _legend(axes[0], {n: palette[n] if colour_by == series else BLACK for n in names})
    return _titled(figure, axes, xlabel or value, title)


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
    xlabel: str | None = None,
    ylabel: str | None = None,
    title: str | None = None,
) -> Figure:
    """One curve per `series`, in a band from `low` to `high` unless these are None.

    `panel` splits the plot, three to a row. `references` are named horizontal lines.
    """
    names, panels, references = list(_split(table, series)), _split(table, panel), references or {}
    palette = colours([*names, *references]) | {"": PALETTE[0]}
    columns = 2 if len(panels) == 4 else min(len(panels), 3)
    n_rows = math.ceil(len(panels) / columns)
    figure, axes = new_figure(n_rows, columns, height=1.2 + 2.0 * n_rows, sharey=True)
    for ax, (heading, part) in zip(axes, panels.items(), strict=False):
        for name, rows in _split(part.sort_values(x, kind="stable"), series).items():
            ax.plot(rows[x], rows[value], color=palette[name], marker=_marker(names.index(name)))
            if low and high:
                ax.fill_between(
                    rows[x], rows[low], rows[high], color=palette[name], alpha=0.14, linewidth=0
                )
        for name, level in references.items():
            ax.axhline(level, color=palette[name], linestyle="--", linewidth=1, label=name)
        if log_x:
            ax.set_xscale("log")
            plain_log_ticks(ax.xaxis)
        elif pd.api.types.is_integer_dtype(part[x]):
            ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
        ax.set_title(str(heading))
        ax.grid(axis="y")
    for ax in axes[::columns]:
        ax.set_ylabel(ylabel or value)
    for ax in axes[len(panels) :]:
        ax.remove()
    _legend(axes[0], {name: palette[name] for name in names if series}, references)
    return _titled(figure, axes[: len(panels)][-columns:], xlabel or x, title)


def _split(table: pd.DataFrame, column: str | None) -> dict[Any, pd.DataFrame]:
    if table.empty:
        raise ValueError("The table to plot has no rows.")
    if not column:
        return {"": table}
    has_order = isinstance(table[column].dtype, pd.CategoricalDtype)
    return dict(iter(table.groupby(column, sort=has_order, observed=True)))


def _offset(sharing_a_line: list[Any], name: Any) -> float:
    return 0.7 * ((sharing_a_line.index(name) + 0.5) / len(sharing_a_line) - 0.5)


def _marker(index: int) -> str:
    return MARKERS[index % len(MARKERS)]


def _legend(ax: Axes, series: Mapping[Any, str], references: Mapping[str, float] = {}) -> None:
    handles = [line for line in ax.lines if line.get_label() in references]
    for index, shade in reversed(list(enumerate(series.values()))):
        handles[:0] = ax.plot([], [], color=shade, marker=_marker(index))
    if labels := [str(name) for name in (*series, *references)]:
        columns = int(np.clip(100 // (8 + max(map(len, labels))), 1, len(labels)))
        ax.figure.legend(handles, labels, loc="outside lower center", ncols=columns)


def _titled(figure: Figure, axes: list[Axes], xlabel: str, title: str | None) -> Figure:
    # Narrow panels share one label, under the middle one.
    for ax in axes if len(axes) < 3 else [axes[len(axes) // 2]]:
        ax.set_xlabel(xlabel)
    if title:
        figure.suptitle(title, wrap=True)
    return figure

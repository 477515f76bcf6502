"""From a row of the table of controls to a widget, and back."""

import math
from typing import Any

import ipywidgets as w

from .controls import Control, Span

WIDE = {"width": "auto"}


def make_field(control: Control, value: Any) -> Any:
    """A slider or a menu that holds `value`."""
    looks = {"description": control.label, "layout": WIDE}
    value = control.unset if value is None else value
    if isinstance(control.options, Span):
        kind = w.IntSlider if isinstance(control.default, int) else w.FloatSlider
        widget = kind(value, min=value, max=value, continuous_update=False, **looks)
    elif isinstance(control.options, list):
        widget = w.SelectionSlider(options=[value], continuous_update=False, **looks)
    else:
        widget = w.Dropdown(options=[value], **looks)
    offer(widget, control.options, control.unset)
    return widget


def read_field(control: Control, widget: Any) -> Any:
    value = round(widget.value, 12) if isinstance(widget, w.FloatSlider) else widget.value
    return None if value == control.unset else value


def offer(widget: Any, options: Any, unset: str = "") -> None:
    """Change a widget's options. A slider stretches to keep its value; a menu tries to keep it."""
    value = widget.value
    with widget.hold_sync():
        if isinstance(options, Span):
            widget.min, widget.max = min(options.low, value), max(options.high, value)
            widget.step = options.step
            widget.readout_format = f".{max(0, math.ceil(-math.log10(options.step) - 1e-9))}f"
            return
        if isinstance(options, list) and value != unset and value not in options:
            steps = sorted([value, *filter(None, options)])
            options = [None, *steps] if options[0] is None else steps + options[len(steps) - 1 :]
        values = list(options.values() if isinstance(options, dict) else options)
        values = [unset if each is None else each for each in values]
        labels = options if isinstance(options, dict) else map(_label, values)
        if (pairs := tuple(zip(labels, values, strict=True))) != widget.options:
            widget.options = pairs
            widget.index = values.index(value) if value in values else 0


def show(widget: Any, is_shown: bool) -> None:
    widget.layout.display = None if is_shown else "none"


def _label(value: Any) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)

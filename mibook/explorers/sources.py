"""The controls that choose the data."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import ipywidgets as w
import yaml

from ..data import NAMED, Dataset, list_columns, load
from .fields import WIDE, offer, show

OWN = "your own"
ROLES = ("bag", "label", "group")
UNAIDED, NO_COLUMN = "(found unaided)", "(none)"


@dataclass(frozen=True, eq=False)
class Source:
    """What to load."""

    data: Any
    options: dict[str, Any] = field(default_factory=dict)
    typed: str = ""
    """More options, as the inside of a YAML mapping."""
    is_upload: bool = False

    @property
    def name(self) -> str:
        """The same for the same bags, however their columns are read."""
        return str(self.data) if isinstance(self.data, str | Path) else ""

    def load_options(self) -> dict[str, Any]:
        try:
            more = yaml.safe_load(f"{{{self.typed}}}")
            return self.options | {str(name): value for name, value in more.items()}
        except yaml.YAMLError:
            raise ValueError(
                f"Cannot read the options {self.typed!r}. Write them as in a configuration, "
                "such as: missing: impute, drop: [id, x]"
            ) from None

    def columns(self) -> list[str]:
        if isinstance(self.data, Dataset):
            return []
        return list_columns(self.data, **self.load_options())

    def load(self) -> Dataset:
        if not isinstance(self.data, Dataset):
            return load(self.data, **self.load_options())
        if self.load_options():
            raise ValueError("A Dataset is already loaded, so it takes no options of load.")
        return self.data


class SourcePicker(w.VBox):
    """Holds the chosen `source`. `guard` turns each of its actions into a handler."""

    def __init__(self, source: Source, guard: Callable[[Callable[[Any], None]], Any]) -> None:
        self._uploads = TemporaryDirectory(prefix="mibook-")
        self.named = w.Dropdown(description="Data set", options=[OWN, *NAMED], layout=WIDE)
        text = partial(w.Text, continuous_update=False, layout=WIDE)
        self.path = text(description="Path", placeholder="file or folder")
        self.typed = text(description="More options", placeholder="missing: impute")
        self.upload = w.FileUpload(description="Upload, up to 10 MB", layout=WIDE)
        self.roles = {
            role: w.Dropdown(description=f"{role.title()} column", options=[UNAIDED], layout=WIDE)
            for role in ROLES
        }
        super().__init__([self.named, self.path, self.upload, *self.roles.values(), self.typed])
        self._own: Source | None = None
        self._start(source)
        self.named.observe(guard(self._choose), "value")
        self.path.observe(guard(self._choose), "value")
        self.upload.observe(guard(self._receive), "value")
        for widget in (self.typed, *self.roles.values()):
            widget.observe(guard(self._amend), "value")

    def offer_columns(self, columns: list[str]) -> None:
        for widget in self.roles.values():
            offer(widget, dict.fromkeys([UNAIDED, NO_COLUMN, *columns, widget.value]).keys())
            show(widget, bool(columns))

    def _hold(self, source: Source) -> None:
        self.source, self._own = source, self._own if source.name in NAMED else source

    def _start(self, source: Source) -> None:
        """Set the widgets to another source."""
        self._hold(replace(source))  # A new object, so that it is read again.
        self.named.value = source.name if source.name in NAMED else OWN
        self.path.value = "" if source.name in NAMED or source.is_upload else source.name
        self.typed.value = source.typed
        for role, widget in self.roles.items():
            column = source.options.get(role, UNAIDED)
            widget.options = [NO_COLUMN if column is None else column]
            widget.index = 0
        self.offer_columns([])

    def _choose(self, change: Any) -> None:
        if change.new.strip() not in ("", OWN):
            self._start(Source(change.new.strip()))
        else:
            self._start(self._own if change.new == OWN and self._own else self.source)

    def _receive(self, change: Any) -> None:
        for file in change.new:
            path = Path(self._uploads.name, Path(file["name"]).name)
            path.write_bytes(file["content"])
            self._start(Source(path, is_upload=True))
        self.upload.value = ()

    def _amend(self, _: Any) -> None:
        options = {name: each for name, each in self.source.options.items() if name not in ROLES}
        for role, widget in self.roles.items():
            if widget.value != UNAIDED:
                options[role] = None if widget.value == NO_COLUMN else widget.value
        self._hold(replace(self.source, options=options, typed=self.typed.value))

"""What a notebook shows and saves."""

import os
import re
from pathlib import Path

import pandas as pd
from IPython.display import HTML, Image, display
from matplotlib.figure import Figure

from ..plots.style import render_all
from ..text import element, to_csv, to_html
from .store import FOLDER_VARIABLE, Results

MOST_ROWS = 60


class Output:
    """A notebook's figures, tables and verdict. Make one, near the top of the notebook.

    Everything is shown in the notebook. Files are written only under `mibook run`, so that
    trying things in JupyterLab changes no saved result.
    """

    def __init__(self, title: str) -> None:
        folder = os.environ.get(FOLDER_VARIABLE)
        self._folder = Path(folder) if folder else None
        self._results = Results(title)
        self._save({})

    @property
    def headless(self) -> bool:
        """Whether `mibook run` is running the notebook, so that nobody could use a widget."""
        return self._folder is not None

    def figure(
        self,
        name: str,
        figure: Figure,
        table: pd.DataFrame,
        caption: str,
        *,
        digits: int = 6,
        cover: bool = False,
    ) -> None:
        """Show a figure, and save it as NAME.png and NAME.pdf with its table as NAME.csv.

        The gallery shows the figure marked `cover`, or else the first.
        """
        if cover or not self._results.cover:
            self._results.cover = name
        files = render_all(figure, ["png", "pdf"] if self.headless else ["png"])
        if self.headless:
            files["csv"] = to_csv(table, digits=digits)
        self._add("figure", name, caption, files)
        display(Image(files["png"], alt=caption), HTML(element(caption)))

    def table(self, name: str, table: pd.DataFrame, caption: str, *, digits: int = 6) -> None:
        """Show a table, and save it as NAME.csv, rounded to significant `digits`."""
        self._add("table", name, caption, {"csv": to_csv(table, digits=digits)})
        display(HTML(element(caption) + to_html(table.head(MOST_ROWS))))
        if len(table) > MOST_ROWS:
            display(HTML(element(f"These are the first {MOST_ROWS} of {len(table):,} rows.")))

    def verdict(self, text: str) -> None:
        """Show a conclusion, and add it as a paragraph to the run's verdict in the gallery."""
        self._results.verdict.append(str(text))
        self._save({})
        display(HTML(element(text, tag="blockquote")))

    def overview(self, question: str, answer: str, data: str) -> None:
        """Record a short answer for the table that opens the gallery.

        That table has a row for each `question`, and lists the `data` that gave the same `answer`.
        """
        self._results.answers.append({"question": question, "answer": answer, "data": str(data)})
        self._save({})

    def _add(self, kind: str, name: str, caption: str, files: dict[str, bytes]) -> None:
        if not re.fullmatch(r"[a-z0-9][a-z0-9_-]*", name):
            raise ValueError(f"The name {name!r} may hold only a-z, 0-9, '-' and '_'.")
        if self.headless and name in self._results.items:
            raise ValueError(f"The name {name!r} is used twice. Give each result its own.")
        self._results.items[name] = {"kind": kind, "caption": caption}
        self._save({f"{name}.{suffix}": content for suffix, content in files.items()})

    def _save(self, files: dict[str, bytes]) -> None:
        if self._folder:
            for name, content in files.items():
                (self._folder / name).write_bytes(content)
            self._results.write(self._folder)

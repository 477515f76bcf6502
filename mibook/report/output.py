"""What the report notebook shows and saves: an `Output` that also builds a page."""

import io
import os
import re
import warnings
from functools import partial
from pathlib import Path
from typing import Any, cast

import pandas as pd
from IPython.display import HTML, display
from matplotlib import rc_context
from matplotlib.figure import Figure

from ..findings import Finding, Voice
from ..plots.style import NARROW, at_width, paper_style
from ..text import element, exact_files, to_csv, to_html, to_latex
from ..workbook.output import Output
from ..workbook.store import (
    DESTINATION_VARIABLE,
    EXECUTED,
    REPORT_CONFIG,
    REPORT_MODEL,
    REPORT_PAGE,
    check_free,
)
from . import page
from .plan import MOST_ROWS
from .wording import Words, sentence

PARAGRAPH = "methods.txt"
FIGURES = (
    *("headline", "confusion", "roc", "precision-recall", "calibration", "predicted", "residuals"),
    *("heat-maps", "top-instances", "population-profiles", "population-shares", "learning"),
    *("comparison", "weighting", "features"),
)
TABLES = (
    *("measures", "classes", "mistakes", "threshold", "test-scores", "test-features", "hold-out"),
    *("covariates", "levels", "populations", "best-instances", "recovery", "strict"),
    *("scores", "distances", "gains", "best-features"),
)
RECORDS = ("predictions", "test-predictions", "instances", "folds", "counts")
FILES = [
    *(REPORT_PAGE, EXECUTED, REPORT_CONFIG, REPORT_MODEL, PARAGRAPH),
    *(f"{name}.{kind}" for name in FIGURES for kind in ("png", "pdf", "svg", "csv", "parquet")),
    *(f"{name}.{kind}" for name in TABLES for kind in ("csv", "tex", "parquet")),
    *(f"{name}.{kind}" for name in RECORDS for kind in ("csv", "parquet")),
]
"""All that a report may write, so that a file in the way is found before the work and not after."""
SHOWN_ROWS = 40


class Report(Output):
    """Collects sections in the notebook's order, in the words of one `Voice`."""

    def __init__(self, title: str, voice: Voice) -> None:
        super().__init__(title)
        self.voice = voice
        self.destination = Path(os.environ.get(DESTINATION_VARIABLE, ".")).resolve()
        """Where the files will be."""
        if self.headless:
            check_free(self.destination, FILES)
        self._sections: list[str] = []
        self._opening: list[str] = []
        self._blocks = self._sections
        self._questions: dict[str, str] = {}

    def say(self, *sentences: Words | None) -> str:
        """Sentences as one paragraph. Those that are None or empty are left out."""
        found = (each if isinstance(each, Finding) else sentence(each or "") for each in sentences)
        return " ".join(filter(None, (each.say(self.voice).strip() for each in found)))

    def section(self, question: Words, *answer: Words | None) -> None:
        """Start a section of the page with its question and the answer."""
        anchor, asked, text = (
            f"section-{len(self._questions)}",
            self.say(question),
            self.say(*answer),
        )
        self._questions[anchor], self._blocks = asked, self._sections
        self._blocks.append(page.lead(asked, anchor, text))
        display(HTML(element(text, tag="blockquote")))

    def conclude(self, *sentences: Words | None, style: str = "") -> None:
        """Add a paragraph to the first screen and the verdict. A figure after it goes there too."""
        self._blocks = self._opening
        if text := self.say(*sentences):
            self._blocks.append(page.unbroken(element(text, class_=style)))
            self.verdict(text)

    def note(self, *sentences: Words | None, tag: str = "p") -> None:
        """Add a paragraph to this section."""
        if text := self.say(*sentences):
            self._blocks.append(page.unbroken(element(text, tag)))
            display(HTML(self._blocks[-1]))

    def picture(
        self, name: str, figure: Figure, table: pd.DataFrame, *caption: Words | None
    ) -> None:
        """As `Output.figure`, with an SVG file as well, and a second drawing for phones."""
        text = self.say(*caption)
        with warnings.catch_warnings(record=True) as caught:  # One for each letter and each format.
            self.figure(name, _laid_out(figure), table, text, cover=self._blocks is self._opening)
            if self.headless:
                wide, narrow = _draw(figure), None
                if figure.get_figwidth() > NARROW:
                    narrow = _draw(_laid_out(at_width(figure, NARROW)))
                self._save({f"{name}.svg": wide.svg} | exact_files(name, table))
                links = [f"{name}.{kind}" for kind in ("csv", "pdf", "svg")]
                self._blocks.append(page.picture(wide, narrow, text, links))
        if any("missing from font" in str(each.message) for each in caught):
            print(f"No font here has all the letters of {name}.pdf and .png; use {name}.svg.")

    def grid(
        self,
        name: str,
        table: pd.DataFrame,
        *caption: Words | None,
        shown: pd.DataFrame | None = None,
        decimals: int | None = 1,
        folded: str | None = None,
    ) -> None:
        """Save a table as CSV. It, or `shown` in its place, goes on the page and into LaTeX.

        With `folded`, the page shows these words until they are clicked.
        """
        shown = table if shown is None else shown
        if decimals is not None:  # Or the last bit of a tie would decide which way it is rounded.
            shown = shown.round(9)
        cut = len(shown) > SHOWN_ROWS and "These are the first rows; the files have them all."
        text, cells = self.say(*caption, cut or None), shown.head(SHOWN_ROWS)
        files = exact_files(name, table) | {f"{name}.tex": to_latex(shown, decimals=decimals)}
        self._add("table", name, text, {"csv": to_csv(table)})
        self._save(files)
        markup = to_html(cells, decimals=decimals)
        block = page.table(markup, text, [f"{name}.csv", *files])
        self._blocks.append(page.fold(folded, block) if folded else block)
        display(HTML(element(text) + markup))

    def records(self, name: str, table: pd.DataFrame, *caption: Words | None) -> None:
        """Save a long table and link to it: as CSV, or as Parquet if no spreadsheet holds it."""
        if not self._folder:
            return
        text = self.say(*caption)
        if len(table) > MOST_ROWS:
            table.to_parquet(self._folder / f"{name}.parquet", index=False)
            files = [f"{name}.parquet"]
        else:
            self._add("table", name, text, {"csv": to_csv(table)})
            self._save(twin := exact_files(name, table))
            files = [f"{name}.csv", *twin]
        self._blocks.append(page.caption(text, files, "p"))

    def markup(self, html: str) -> None:
        """Add a table of mibook's own making to this section."""
        self._blocks.append(f'<div class="scroll">{html}</div>')

    def path(self, name: str) -> Path | None:
        """Where to write a further file; None in JupyterLab, where nothing is saved."""
        return self._folder and self._folder / name

    def finish(self) -> None:
        """Write the page."""
        title = self._results.title
        self._save(
            {REPORT_PAGE: page.document(title, self._opening, self._questions, self._sections)}
        )


def _laid_out(figure: Figure) -> Figure:
    """The figure with its layout fixed, which would otherwise be worked out for every format."""
    with paper_style(), rc_context({"figure.constrained_layout.use": False}):
        if engine := figure.get_layout_engine():
            engine.execute(figure)
        figure.set_layout_engine(None)
    return figure


def _draw(figure: Figure) -> page.Drawing:
    """A drawn figure with its text as text, so that a browser finds a font for any script."""
    file, plain = io.BytesIO(), cast(Any, figure)
    with paper_style(), rc_context({"svg.fonttype": "none"}):
        plain.draw = partial(Figure.draw, figure)  # Its own would set the font type back.
        try:
            figure.savefig(file, format="svg", metadata={"Creator": None, "Date": None})
        finally:
            del plain.draw
    svg = re.sub(rb"(font-family: [^;\"]*)", rb"\1, Verdana, sans-serif", file.getvalue())
    svg = re.sub(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]", b" ", svg)  # XML forbids these.
    return page.Drawing(svg, figure.get_figwidth())

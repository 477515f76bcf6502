"""Users' text, written so that it stays text."""

import html
import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

_FORMULA = re.compile(r"(?![+-]\d+(\.\d+)?\Z)(\s*[=+\-@]|[\t\r])")


def escape_markdown(text: object) -> str:
    r"""Text on one line that Markdown shows as it is.

    >>> print(escape_markdown("k_smd *beats* <b>"))
    k_smd \*beats\* &lt;b>
    """
    line = " ".join(str(text).split()).replace("&", "&amp;").replace("<", "&lt;")
    return re.sub(r"[\\`*\[\]|$~]|(?<![^\W_])_|_(?![^\W_])|^[#>+-]", r"\\\g<0>", line)


def escape_html(text: object, *, tag: str = "p") -> str:
    """Text in an HTML element, where Jupyter will not take "$" for the start of a formula."""
    body = html.escape(str(text)).replace("$", "<span>$</span>").replace("\n", "<br>")
    return f"<{tag}>{body}</{tag}>"


def escape_cell(value: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run as a formula.

    >>> escape_cell("=1+1"), escape_cell("-1"), escape_cell(-1.5)
    ("'=1+1", '-1', -1.5)
    """
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def to_csv(table: "pd.DataFrame", *, digits: int = 6) -> bytes:
    """A table as CSV, rounded to significant `digits`. An index is kept if it says anything."""
    if any(table.index.names) or table.index.dtype.kind != "i":
        table = table.reset_index(allow_duplicates=True)
    table = table.apply(lambda c: c.map(escape_cell) if c.dtype.kind == "O" else c)
    text = table.rename(columns=escape_cell).to_csv(
        index=False, float_format=f"%.{digits}g", lineterminator="\n"
    )
    # Excel takes UTF-8 for a legacy encoding unless a byte-order mark says otherwise.
    return text.encode("ascii" if text.isascii() else "utf-8-sig")

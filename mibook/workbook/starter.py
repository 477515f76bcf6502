"""A user's own copy of the workbook."""

from pathlib import Path

from .config import NOTEBOOKS

EXAMPLE = b"""\
# Run this with: mibook run configs/example.yaml
format: 1
notebook: distances  # Any notebook in the folder above this one.
parameters:  # Any of the values in that notebook's first code cell.
  data: musk1  # A named data set, or a path from this folder, such as ../cells.csv.
  load_options: {}  # Such as {bag: slide, label: diagnosis, group: patient}.
"""


def copy_workbook(folder: Path) -> dict[Path, bool]:
    """Copy the notebooks and an example configuration. Say of each file whether it was written."""
    files = {folder / path.name: path.read_bytes() for path in sorted(NOTEBOOKS.glob("*.ipynb"))}
    written = {}
    for path, content in (files | {folder / "configs" / "example.yaml": EXAMPLE}).items():
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with path.open("xb") as file:
                file.write(content)
            written[path] = True
        except FileExistsError:
            written[path] = False
    return written

"""From any source that holds one table to that table. A reader is imported when it is needed."""

import re
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from ...findings import Option
from ...options import check_count
from ...text import listing
from ..options import OPTIONS
from ..roles import name_columns
from ..table import Table, refusal
from . import arff, c45, proben, sparse_pairs
from .content import (
    decode,
    read_bytes,
    refuse_binary,
    refuse_other_kinds,
    refuse_pickle,
    unpacked_name,
)
from .delimited import read_delimited
from .frames import from_frame
from .layout import HEAD_ROWS

READING = tuple(name for name, option in OPTIONS.items() if option.is_layout)
SHEETS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
PARQUET = (".parquet", ".pq")
_TEXT = (".csv", ".tsv")
_PART = re.compile(r"part[-.]\d+([-.].*)?")
_GLANCE_BYTES = 1 << 22
# Options that change the values, and so must not be ignored by a format that lacks them.
_ONLY_FOR = {
    "layer": (".h5ad",),
    "embedding": (".h5ad",),
    "compensate": (".fcs",),
    "arcsinh": (".fcs", ".h5ad"),
}


def is_in_memory(source: object) -> bool:
    """Whether the source is a DataFrame or an AnnData, which needs anndata to be imported."""
    return isinstance(source, (pd.DataFrame, getattr(sys.modules.get("anndata"), "AnnData", ())))


def is_table_file(path: Path) -> bool:
    """Whether the file's name promises a table. A .txt or .dat file may hold anything."""
    suffix = path.suffix.lower()
    return suffix in (*SHEETS, *PARQUET, ".fcs", ".h5ad") or _is_text_table(path)


def _is_text_table(path: Path) -> bool:
    return unpacked_name(path).suffix.lower() in _TEXT


def stem(path: Path) -> str:
    """A file's name without its ending, be that .csv or .csv.gz."""
    return unpacked_name(path).stem


def in_natural_order(folder: Path) -> list[Path]:
    """A folder's entries, with s2 before s10."""

    def key(path: Path) -> tuple[str, str]:
        return re.sub(r"\d+", lambda number: number[0].zfill(20), stem(path)), path.name

    return sorted(folder.iterdir(), key=key)


def is_table_folder(path: Path) -> bool:
    """Whether a folder holds the parts of one table, and not a file for each bag."""
    if not path.is_dir() or not (parts := _parts(path)):
        return False
    are_numbered = all(_PART.fullmatch(stem(part)) for part in parts)
    if all(part.suffix.lower() in PARQUET for part in parts):
        is_marked = any((path / name).exists() for name in ("_SUCCESS", "_metadata"))
        is_partitioned = all(part.parent != path for part in parts)
        return are_numbered or is_marked or is_partitioned or path.suffix.lower() in PARQUET
    return are_numbered and all(_is_text_table(part) and part.parent == path for part in parts)


def _parts(folder: Path) -> list[Path]:
    """The files in a folder and in its partitions, such as label=1, in natural order."""
    found = []
    for path in in_natural_order(folder):
        if path.is_dir():
            found += _parts(path) if "=" in path.name else []
        elif not path.name.startswith((".", "_")):
            found.append(path)
    return found


def read_table(source: Any, given: Mapping[str, Any], *, glance: bool = False) -> Table:
    """Read a file or an object; with `glance`, only its first rows where the format allows."""
    if not isinstance(header := given.get("header"), bool | None):
        check_count("header, unless it is False, is a row's number in the file, so it", header)
    _refuse_foreign_options(source, given)
    if isinstance(source, pd.DataFrame):
        table = from_frame(source.head(HEAD_ROWS) if glance else source)
    elif is_in_memory(source):
        from .anndata_tables import from_anndata

        table = from_anndata(source, given, glance)
    else:
        try:
            table = _read_path(source, given, glance)
        except OSError as error:
            raise ValueError(f"Cannot read {source}: {error.strerror or error}.") from None
    if given.get("names") is not None:
        table.rename(given["names"])
    elif not table.has_header:
        name_columns(table)
    if not table.has_header or given.get("names") is not None:
        table.options["names"] = table.names
    return table


def _refuse_foreign_options(source: Any, given: Mapping[str, Any]) -> None:
    suffix = source.suffix.lower() if isinstance(source, Path) else ".h5ad"
    for option, suffixes in _ONLY_FOR.items():
        if given.get(option) and (isinstance(source, pd.DataFrame) or suffix not in suffixes):
            template = "{option} applies only to {kinds} files."
            raise refusal("option", template, option=Option(option), kinds=listing(suffixes))


def _read_path(path: Path, given: Mapping[str, Any], glance: bool) -> Table:
    refuse_pickle(path)
    if path.suffix == ".names":
        path = path.with_suffix(".data")
    if (path / "_delta_log").is_dir():
        raise ValueError(f"{path} is a Delta table, whose files include deleted rows. Export it.")
    if path.is_dir() and not is_table_folder(path):
        raise ValueError(f"{path} is a folder, and its files are not the parts of one table.")
    parts = _parts(path) if path.is_dir() else [path]
    suffix = parts[0].suffix.lower()
    if suffix in PARQUET:
        from .parquet import read_parquet

        return read_parquet(path, parts, glance)
    if suffix == ".mat":
        from .matlab import read_matlab

        return read_matlab(path)
    if suffix in SHEETS:
        from .sheets import read_sheet

        return read_sheet(path, given)
    if suffix == ".fcs":
        from .cytometry import read_fcs

        return read_fcs(path, given)
    if suffix == ".h5ad":
        from .anndata_tables import read_h5ad

        return read_h5ad(path, given, glance)
    return _read_text(path, parts, given, glance)


def _read_text(path: Path, parts: list[Path], given: Mapping[str, Any], glance: bool) -> Table:
    if not path.is_dir():
        refuse_other_kinds(path)
    asked = given.get("encoding")
    text, encoding = decode(_joined(parts, _GLANCE_BYTES if glance else -1), asked and str(asked))
    if asked and encoding != str(asked).lower():
        template = "{path} cannot be read with {encoding}."
        raise refusal("encoding", template, path=str(path), encoding=Option("encoding", asked))
    refuse_binary(path, text)
    is_as_stored = encoding == "utf-8" and not glance and [unpacked_name(path)] == parts
    table = _parse(path, text, given, is_as_stored)
    table.options["encoding"] = encoding
    if encoding != "utf-8":
        template = "The text was read as {name}. {encoding} names another."
        table.note("encoding", template, name=encoding, encoding=Option("encoding"))
    return table


def _joined(parts: list[Path], most: int) -> bytes:
    """The content of a file, or of several parts without the header that each repeats."""
    contents = [content for part in parts if (content := read_bytes(part, most))]
    if contents and len(contents[0]) == most:  # Up to the last whole line, also in UTF-16.
        end = max(contents[0].rfind(b"\n"), contents[0].rfind(b"\r")) + 1
        return contents[0][: end + (end % 2 if b"\0" in contents[0] else 0)]
    if len(contents) == 1:
        return contents[0]
    header = b"".join(contents[:1]).partition(b"\n")[0] + b"\n"
    header = header if all(content.startswith(header) for content in contents) else b""
    return header + b"\n".join(content.removeprefix(header).rstrip(b"\n") for content in contents)


def _parse(path: Path, text: str, given: Mapping[str, Any], is_as_stored: bool) -> Table:
    if arff.is_arff(text):
        return arff.read_arff(str(path), text)
    if proben.is_proben(text):
        return proben.read_proben(str(path), text)
    if sparse_pairs.is_pairs(text):
        return sparse_pairs.read_pairs(str(path), text, given)
    if unpacked_name(path).suffix.lower() in c45.SUFFIXES:
        return c45.read_c45(path, text, given)
    return read_delimited(str(path), text, given, path if is_as_stored else None)

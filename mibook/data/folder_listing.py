"""Which files of a folder are bags, which hold labels, and which would be passed over."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..findings import Finding, Option
from ..text import quoted
from .arrays import ARRAYS
from .id_matching import match_ids
from .linking import Link
from .readers.content import refuse_pickle
from .readers.files import in_natural_order, is_table_file, is_table_folder, stem
from .table import listed, refusal

# Where a folder holds one of these kinds, its plain tables are no bags.
_KINDS = (ARRAYS, (".fcs",), (".h5ad",))
_OTHER_DATA = (".pt", ".pth", ".pkl", ".npz", ".mat", ".txt", ".dat", ".arff")
_LABELS = ("labels?", "clini(cal)?|metadata|manifest|annotations?")


@dataclass
class Listing:
    """A folder's files, in natural order."""

    bags: list[Path]
    tables: list[Path] = field(default_factory=list)
    """Those that could hold the labels."""
    others: list[Path] = field(default_factory=list)


def is_folder(source: object) -> bool:
    """Whether the source is a folder with a file for each bag, or one such file."""
    if not isinstance(source, Path):
        return False
    is_bag = source.suffix.lower() in (*ARRAYS, ".fcs")
    return not is_table_folder(source) if source.is_dir() else is_bag


def list_files(path: Path, given: Mapping[str, Any]) -> Listing:
    if path.is_file():
        return Listing([path])
    known = {Path(each).resolve() for each in table_sources(given) if isinstance(each, str | Path)}
    entries = [
        each
        for each in in_natural_order(path)
        if not each.name.startswith((".", "~$")) and each.resolve() not in known
    ]
    files = [each for each in entries if each.is_file()]
    matching = [file for file in files if file.match(given.get("files") or "*")]
    special = {suffix for kind in _KINDS for suffix in kind}
    tables = [f for f in files if is_table_file(f) and f.suffix.lower() not in special]
    named = [[f for f in tables if re.search(rf"(?i)(\b|_)({p})(\b|_)", stem(f))] for p in _LABELS]
    kinds = ([file for file in matching if file.suffix.lower() in kind] for kind in _KINDS)
    if not (bags := next(filter(None, kinds), None)):
        # A word that most of the names have does not mark a table of labels.
        named = [each if len(each) <= max(2, len(tables) / 2) else [] for each in named]
        plain = set(tables).difference(*named)
        bags = [file for file in matching if file in plain]
        tables = []
    if not bags:
        for file in matching:
            refuse_pickle(file)
        raise ValueError(f"{path} holds no .npy, .h5, .fcs or .csv file for each bag.")
    passed = set(entries).difference(bags, set(files) - set(matching))
    return Listing(bags, named[0] or named[1] or tables, [f for f in entries if f in passed])


def table_sources(given: Mapping[str, Any]) -> list[Any]:
    """The tables under the option `labels`, which holds one or a list."""
    labels = given.get("labels")
    return listed(labels) if isinstance(labels, list | tuple | None) else [labels]


def account_for_others(
    listing: Listing, links: Sequence[Link], given: Mapping[str, Any], notes: list[Finding]
) -> None:
    """Refuse to pass over files that seem to be bags too, and name the rest."""
    sources = {link.table.source for link in links}
    others = [each for each in listing.others if str(each) not in sources]
    stems = set(map(stem, listing.bags))
    patterns = {re.sub(r"\d+", "0", each) for each in stems}
    data = [
        each
        for each in others
        if stem(each) not in stems
        and (is_table_file(each) or each.suffix.lower() in (*ARRAYS, *_OTHER_DATA))
    ]
    lost = {each for each in data if re.sub(r"\d+", "0", stem(each)) in patterns}
    for link in links:
        if link.key and not link.through:
            ids = list(map(str, link.key.names[1].tolist()))
            found = match_ids(ids, list(map(stem, data)), loosely=True)
            lost |= {data[position] for positions in found for position in positions}
    if lost and given.get("files") is None:
        raise refusal(
            "mixed_files",
            "{folder} holds {bags} of two kinds, such as {first!r} and {names}. Save them all in "
            "one format, or read one kind with {option}.",
            folder=str(listing.bags[0].parent),
            first=listing.bags[0].name,
            names=quoted(each.name for each in others if each in lost),
            option=Option("files", f"*{listing.bags[0].suffix}"),
        )
    if others:
        said = "Did not read these entries of the folder: {names}."
        notes.append(Finding("other_files", said, names=quoted(each.name for each in others)))

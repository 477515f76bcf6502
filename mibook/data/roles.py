"""Which column of a table names the bags, and which is plainly the label."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..findings import Finding, Option
from ..text import quoted
from .column_names import INDIVIDUAL, LIKELY_LABEL, NAMES, is_named, same_names
from .columns import LONGEST_NAME, Column, is_constant_within, words
from .table import Table, listed, numbered

ENOUGH_ROWS = 10  # In fewer rows, an honest feature can look like an id by chance.
MOST_CLASSES = 50
FILE_ENDING = (
    r"(?i:\.(svs|ndpi|mrxs|scn|vm[su]|vsi|bif|czi|isyntax|kfb|sdpc|(ome\.|qp)?tiff?|png|jpe?g|bmp"
    r"|nd2|lif|dcm|nii|wav|txt|h5|h5ad|hdf5|npy|pt|fcs|[ct]sv|xlsx|parquet)(\.gz)?)"
)
Roles = dict[str, Column | None]


def name_columns(table: Table) -> None:
    """Recognise the field's layout `label,bag,features` in a table without a header."""
    if len(table.columns) > 2:
        label, bag = table.columns[:2]
        if _is_class(label, None) and bag.is_discrete and _count(bag) >= _count(label):
            follows = _repeats(bag) and is_constant_within(label.classes[0], bag.classes[0])
            if follows or (_is_in_runs(bag) and (_count(bag) < len(table.rows) or bag.counts_rows)):
                names = ["label", "bag", *numbered(len(table.columns) - 2)]
                table.name_by_place(names, "read as label, bag, features")
                return
    table.name_by_place(table.names, f"the columns are called {quoted(table.names, 2)}")


def find_roles(table: Table, given: Mapping[str, Any], notes: list[Finding]) -> Roles:
    """The bag and the instance label; and the label, if it is given, declared or named as such."""
    wanted = ("bag", "label", "instance_label")
    settled = {role: key for role, key in (table.roles | dict(given)).items() if role in wanted}
    roles = {role: None if key is None else table.find(role, key) for role, key in settled.items()}
    taken = spoken_for(table, given)

    def free() -> list[Column]:
        return [c for c in table.columns if c not in taken and c not in roles.values()]

    if "bag" not in roles and (bag := by_name(table, "bag", free())):
        roles["bag"] = bag
    if "instance_label" not in roles:
        roles["instance_label"] = by_name(table, "instance_label", free())
    if "label" not in roles and table.labels:
        raise table.doubt("label", table.labels, "the file has several labels")
    if "label" not in roles and (label := named_label(table, free(), roles.get("bag"))):
        roles["label"] = label
    if "bag" not in roles:
        others = [column for column in free() if not is_named(column.name, NAMES["group"][1])]
        roles["bag"] = _bag_by_content(table, others, roles.get("label"), notes)
    if roles["bag"] and roles["bag"] is roles.get("label"):
        raise ValueError(f"{table.source}: the label's column cannot be the bag too.")
    for role in ("bag", "instance_label"):
        if (column := roles[role]) and role not in given:
            notes.append(took(role, column))
    return roles


def same_column(table: Table, name: str) -> list[Column]:
    """The table's column of this name, if any. Unlike an option, a name is never a position."""
    return [c for c in table.matches(name) if same_names([c.name], [name]) == [name]]


def spoken_for(table: Table, given: Mapping[str, Any]) -> set[Column]:
    """The columns that options have put to another use, and that so have no role to guess."""
    options = ("features", "drop", "keep", "categorical", "covariates", "split", "group")
    keys = [key for name in options for key in listed(given.get(name, table.roles.get(name)))]
    return set(table.matches_any(keys))


def took(role: str, column: Column) -> Finding:
    said = "Took column {column!r} as the {role}."
    return Finding("role", said, column=column.name, role=role.replace("_", " "))


def check_length(table: Table, column: Column) -> None:
    """Refuse prose where names should be."""
    codes, values = column.names
    if values.dtype == object:
        row = int(np.argmax(codes == np.argmax(list(map(len, values)))))
        problem = f"an id or a label has at most {LONGEST_NAME} characters. Shorten this one."
        raise table.error(row, column, problem)


def by_name(table: Table, role: str, free: list[Column]) -> Column | None:
    """The column whose name is the surest sign of the role."""
    named = [(words(column.name), column) for column in free]
    if any(words(name) == "x" for name in table.names):  # Then y is a coordinate.
        named = [(name, column) for name, column in named if name != "y"]
    for pattern in NAMES[role]:
        found = [c for name, c in named if re.fullmatch(pattern, name) and not c.is_empty]
        if pattern != NAMES[role][0] and role != "label":
            found = [column for column in found if column.is_discrete]
        if len(found) > 1:
            raise table.doubt(role, found, f"several columns could be the {role}")
        if found:
            return found[0]
    return None


def named_label(table: Table, free: list[Column], bag: Column | None) -> Column | None:
    """The column whose name, or place in a table without a header, says that it is the label."""
    free = [column for column in free if not column.excluded and not _names_objects(column, bag)]
    if found := by_name(table, "label", free):
        is_vague = is_named(found.name, NAMES["label"][-1]) and not found.is_discrete
        if not is_vague or not bag or is_constant_within(found.numbers, bag.classes[0]):
            return found
    if not table.has_header:
        first, last = table.columns[0], table.columns[-1]
        return (
            last if last in free and _is_class(last, bag) and not _is_class(first, None) else None
        )
    likely = [c for c in free if is_named(c.name, LIKELY_LABEL) and _is_class(c, bag)]
    if len(likely) != 1:
        return None
    texts = [c for c in free if c.is_text and not is_named(c.name, f"{INDIVIDUAL}|sex|gender")]
    rivals = [c for c in texts if c is not likely[0] and _is_class(c, bag) and not _is_files(c)]
    return None if rivals else likely[0]


def _names_objects(column: Column, bag: Column | None) -> bool:
    """Whether a "label" is an image's name, as in ImageJ, or an object's number, as in skimage."""
    if words(column.name) != "label" or not column.is_discrete:
        return False
    if _is_files(column):
        return True
    if not bag or not _repeats(bag) or _count(column) < 3:
        return False
    pairs = column.classes[0] * _count(bag) + bag.classes[0]
    return len(np.unique(pairs)) == len(pairs)


def _is_files(column: Column) -> bool:
    names = map(str, column.classes[1][:ENOUGH_ROWS])
    return column.is_text and all(re.search(rf"{FILE_ENDING}(:|$)", name) for name in names)


def is_leading_id(table: Table, column: Column) -> bool:
    """Whether a table without a header starts with this column of nearly unique whole numbers."""
    is_first = column is table.columns[0] and not table.has_header and column.is_discrete
    return is_first and _count(column) > 0.9 * len(table.rows)


def _count(column: Column) -> int:
    return len(column.classes[1])


def _repeats(column: Column) -> bool:
    return 1 < _count(column) <= 0.8 * len(column.numbers)


def _is_in_runs(column: Column) -> bool:
    return np.count_nonzero(np.diff(column.classes[0])) + 1 == _count(column)


def could_be_classes(n_values: int, n_bags: int) -> bool:
    return 2 <= n_values <= max(2, min(MOST_CLASSES, n_bags / 2))


def _is_class(column: Column, bag: Column | None) -> bool:
    if not column.is_discrete or (
        bag and not is_constant_within(column.classes[0], bag.classes[0])
    ):
        return False
    return could_be_classes(_count(column), _count(bag) if bag else len(column.numbers))


def _bag_by_content(
    table: Table, free: list[Column], label: Column | None, notes: list[Finding]
) -> Column | None:
    def is_name(column: Column) -> bool:
        return column.is_text or words(column.name).split()[-1:] == ["id"]

    def could_be(column: Column) -> bool:
        if not column.is_discrete or not 1 < _count(column) < len(column.numbers):
            return False
        if label and is_constant_within(label.classes[0], column.classes[0]):
            # Each bag may have a measurement of its own, while a class holds several bags.
            fewest = _count(label) + (label.is_discrete and _count(label) <= ENOUGH_ROWS)
            return _count(column) >= fewest and (is_name(column) or _repeats(column))
        in_runs = _repeats(column) and _is_in_runs(column)
        return in_runs or (is_name(column) and (not label or _count(column) > ENOUGH_ROWS))

    found = [column for column in free if could_be(column)]
    if label and len(found) == 1:
        follows = is_constant_within(label.classes[0], found[0].classes[0])
        if follows and is_name(found[0]) and _repeats(found[0]):
            return found[0]
    if found:
        more = Finding("way_out", ", or {none} if each row stands alone", none=Option("bag", None))
        raise table.doubt("bag", found, "it is unclear which column names the bags", more)
    said = "No column names bags, so each row stands alone. {option} names one."
    notes.append(Finding("no_bag", said, option=Option("bag")))
    return None

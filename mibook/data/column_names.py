"""What a column's name says about its role, and what the user calls the parts of the data."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from ..findings import Voice
from .columns import words

_SUFFIX = "( ?(id|name|no|nr|number))?"
_PEOPLE = f"(patient|subject|case|donor|participant|person){_SUFFIX}"
# For each role, patterns of names from the surest down.
NAMES = {
    "bag": (
        f"(.+ )?bag{_SUFFIX}",
        f"(slide|wsi|image|molecule|document|doc|recording|sample|specimen){_SUFFIX}|mol ?id",
        _PEOPLE,
    ),
    "label": (
        "bag ?(class )?(label|class)",
        "(class )?labels?|class|target",
        "diagnosis|category|outcome|y",
    ),
    "group": (_PEOPLE, f"group{_SUFFIX}"),
    "instance_label": ("(instance|patch|tile) ?(class )?(labels?|class)",),
}
_ANY_ROLE = re.compile("|".join(pattern for tiers in NAMES.values() for pattern in tiers))
LIKELY_LABEL = "(disease )?(status|condition)"
"""These name the label only where nothing else could be it."""
INDIVIDUAL = (
    "(metadata |unique |study |anon\\w* )?(patient|subject|case|donor|participant|person|mouse|rat"
    "|animal|speaker|individual|volunteer|subj|pat|pt)( ?(u?id|name|no|nr|num(ber)?|(bar)?code))?"
    "|pid|usubjid|mrn"
)
ID = (
    "(.+ |cell|object|roi)?id|(number )?object ?number|mrn|fold|split|unnamed 0( \\d+)?|level 0|"
    f"idx|parent (nuclei|cells|cytoplasm|.*objects?)|(index|row|instance|patch|tile){_SUFFIX}"
)
CLASSES = "(.+ )?(class|category|diagnosis|digit|species|(sub)?type)"
AMOUNT = "(.+ )?(n|num|number|counts?|sum|total|dose|age|days?|weeks?|months?|years?)( .+)?"
CODED = f"(.+ )?(batch|site|cent(er|re)|hospital|plate|scanner|cohort|lab|run|sex|gender){_SUFFIX}"
"""Covariates whose numbers are names."""
TIME = "(acquisition )?time( ?stamp| m?s)?|event( ?(id|no|nr|number|index))?|metadata .+"

_PLACE = (
    "(.+ )?(centroid|cent(er|re)|location|bounding box (min|max)imum|bbox)( weighted)?"
    "|cell|patch|tile|spot|pos|position|coords?|coordinate|global|local|spatial"
)
_UNIT = "( ?(px|pixels?|[uμ]m|microns?|mm))?"
_AXES = (
    f"(({_PLACE}) ?)?(?P<axis>[xyz])( ?({_PLACE}|m|min|max|start))*{_UNIT}",
    "b(?P<axis>[xy])",  # ImageJ's bounding box.
    "(centroid|bbox)( weighted| local)* (?P<axis>[0-5])",  # scikit-image counts rows first.
)

_INSTANCES = ("cell", "patch", "tile", "conformer", "fragment", "segment", "object", "event")
_BAGS = (
    *("slide", "image", "scan", "molecule", "compound", "document", "recording", "sample"),
    *("specimen", "biopsy", "well", "file", "patient", "subject", "case", "donor", "participant"),
    *("person", "mouse", "animal", "speaker", "scaffold", "cage", "site", "batch"),
)
_SHORT = {"wsi": "slide", "mol": "molecule", "doc": "document", "pt": "patient", "pid": "patient"}
_PLURALS = {
    "person": "people",
    "mouse": "mice",
    "biopsy": "biopsies",
    "patch": "patches",
    "batch": "batches",
}


def is_named(name: str, pattern: str) -> bool:
    return bool(re.fullmatch(pattern, words(name)))


def is_role_name(name: str) -> bool:
    return len(name) > 1 and name[0].isalpha() and bool(_ANY_ROLE.fullmatch(words(name)))


def family(name: str) -> str | None:
    """What stands before the number that ends a name, such as "f" in "f12"."""
    found = re.fullmatch(r"(\D*)\d+", name)
    return found[1].casefold() if found else None


def find_positions(names: Iterable[str]) -> tuple[list[str], tuple[str, str] | None]:
    """The columns that place an instance, and the best x and y among them. An x needs its y.

    >>> find_positions(["area", "Centroid Y µm", "Centroid X µm", "BX"])
    (['Centroid Y µm', 'Centroid X µm'], ('Centroid X µm', 'Centroid Y µm'))
    """
    families: dict[str, dict[str, str]] = {}
    for name in names:
        said = words(name)
        if found := next(filter(None, (re.fullmatch(axes, said) for axes in _AXES)), None):
            family = f"{said[: found.start('axis')]}_{said[found.end('axis') :]}"
            axis = {"0": "y", "1": "x"}.get(found["axis"], found["axis"])
            families.setdefault(family, {})[axis] = name
    whole = {family: axes for family, axes in families.items() if {"x", "y"} <= set(axes)}
    if not whole:
        return [], None
    best = whole[min(whole, key=lambda family: bool(re.search("^b|box|min|max|local", family)))]
    return [name for axes in whole.values() for name in axes.values()], (best["x"], best["y"])


def find_voice(
    bag: str | None, group: str | None, label: str | None, others: Iterable[str], *, is_table: bool
) -> Voice:
    """The user's nouns, from the names of the columns with a role and of the `others`.

    >>> voice = find_voice("slide_id", "Mouse", "tumour_grade", ["patch_x"], is_table=False)
    >>> voice.bags, voice.instances, voice.groups, voice.label
    ('slides', 'patches', 'mice', 'tumour grade')
    """

    def noun(names: Iterable[str | None], known: tuple[str, ...], usual: str) -> tuple[str, str]:
        said = (re.sub("(?<=...)(id|name|x|y)$", "", w) for n in names for w in words(n).split())
        found = next((word for w in said if (word := _SHORT.get(w, w)) in known), usual)
        return found, _PLURALS.get(found, f"{found}s")

    bags = noun([bag], _BAGS, "row" if is_table else "bag")
    groups = noun([group], _BAGS, "group")
    is_plain = label is None or is_named(label, "(bag )?(class )?(labels?|class|target)|y|c\\d+")
    return Voice(
        str,
        *bags,
        *noun(others, _INSTANCES, "instance"),
        *(groups if groups != bags else ("group", "groups")),
        label="label" if is_plain else str(label).replace("_", " "),
    )


def same_names(names: Sequence[str], wanted: Sequence[str]) -> list[str]:
    """The names, each as `wanted` has it if that differs only in letter case and punctuation.

    >>> same_names(["AREA", "mean_size", "CD4-"], ["Area", "mean size", "CD4+"])
    ['Area', 'mean size', 'CD4-']
    """

    def by_letters(some: set[str]) -> dict[Any, list[str]]:
        found = defaultdict(list)
        for name in some:
            found[words(name).replace(" ", "") or name, "+" in name].append(name)
        return found

    ours, theirs = by_letters(set(names) - set(wanted)), by_letters(set(wanted) - set(names))
    pairs = {ours[key][0]: its[0] for key, its in theirs.items() if len(ours[key]) == len(its) == 1}
    return [pairs.get(name, name) for name in names]

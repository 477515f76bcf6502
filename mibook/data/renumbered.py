"""Animals or patients that are numbered afresh in each class, under a name that tells nothing.

Such a column does not fix the label, and in the table it looks like a day or a batch. The features
tell them apart: day 3 does the same to both classes, while mouse 3 is another mouse in each. So
the bags' means are tested for an interaction of the column with the class.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import scipy

from ..bags import Bags, FloatArray, IntArray
from ..findings import Finding
from ..target import CLASSIFICATION
from .column_names import AMOUNT, CLASSES, CODED, is_named
from .false_features import BY_CHANCE
from .groups import FEWEST_GROUPS, ask_for_group
from .labels import Labels
from .linking import BagColumn
from .profiles import profile_bags

MOST_BAGS, MOST_FEATURES, N_FLIPS = 400, 64, 499
LEAST_SHARE = 0.1
"""The variance between the sources, as a share of that within them."""
CONDITION = (
    "(.+ )?(time( ?point)?|hours?|h|min(ute)?s?|visit|stage|grade|passage|cycle|level"
    "|conc(entration)?|temp(erature)?|treatment|condition)( .+)?"
)
"""What a study varies on purpose, and expects to act differently on each class."""


def refuse_renumbered(columns: Sequence[BagColumn], labels: Labels, bags: Bags) -> None:
    """Ask for the group if bags are alike that share their class and a value of one column."""
    if labels.task != CLASSIFICATION:
        return
    classes = pd.factorize(labels.values)[0]
    found = [each for each in columns if _could_number_sources(each, labels, classes)]
    for each in found:
        codes = each.codes[labels.kept]
        # Of very many bags, whole sources are taken, in the order in which they come.
        rows = np.argsort(pd.factorize(codes)[0], kind="stable")[:MOST_BAGS]
        chance = _chance_of_interaction(_means(bags[rows]), codes[rows], classes[rows])
        if chance <= max(BY_CHANCE / len(found), 1 / (1 + N_FLIPS)):
            said = "{bags} of one class that agree in column {name!r} resemble each other"
            raise ask_for_group([each], Finding("renumbered", said, name=each.name))


def _could_number_sources(each: BagColumn, labels: Labels, classes: IntArray) -> bool:
    """Whether it holds numbers, bare or as in "M3", several of which each class repeats."""
    codes = each.codes[labels.kept]
    if not each.column.is_discrete or codes.min() < 0:
        return False
    if is_named(each.name, f"{AMOUNT}|{CLASSES}|{CODED}|{CONDITION}"):
        return False
    if not (each.is_numeric or each.column.is_numbered):
        return False
    n_repeated = pd.Series(codes).groupby(classes).value_counts().gt(1).groupby(level=0).sum()
    return bool(n_repeated.min() >= FEWEST_GROUPS)


def _means(bags: Bags) -> FloatArray:
    """The bags' means in some of the features, with a missing one at its feature's average."""
    means = pd.DataFrame(profile_bags(bags).mean[:, :: 1 + bags.n_features // MOST_FEATURES])
    return ((means - means.mean()) / means.std()).fillna(0).to_numpy()


def _chance_of_interaction(table: FloatArray, codes: IntArray, classes: IntArray) -> float:
    """A p-value from flipping the signs of what the two main effects leave.

    Unlike a shuffle, that allows some values to spread more than others. It is 1 for an
    interaction too weak to matter.
    """

    def basis(*factors: IntArray) -> FloatArray:
        return scipy.linalg.orth(
            np.hstack([pd.get_dummies(each).to_numpy(float) for each in factors])
        )

    main, cells = basis(codes, classes), basis(codes * (classes.max() + 1) + classes)
    n_between, n_within = cells.shape[1] - main.shape[1], len(table) - cells.shape[1]
    left = table - main @ (main.T @ table)
    if min(n_between, n_within) < 1 or np.abs(left).max() < 1e-6:
        return 1.0

    def f_ratio(values: FloatArray) -> float:
        total, of_cells, of_main = (
            np.sum(x**2) for x in (values, cells.T @ values, main.T @ values)
        )
        return (of_cells - of_main) / n_between / max((total - of_cells) / n_within, 1e-9)

    observed, rng = f_ratio(left), np.random.default_rng(0)
    if (observed - 1) * cells.shape[1] / len(table) < LEAST_SHARE:
        return 1.0
    flips = rng.choice([-1, 1], size=(N_FLIPS, len(left), 1))
    n_as_large = sum(f_ratio(signs * left) >= observed for signs in flips)
    return (1 + n_as_large) / (1 + N_FLIPS)

"""Bags with their labels and their provenance."""

from typing import TYPE_CHECKING

from ..findings import Voice
from ..target import REGRESSION
from .contents import Contents

if TYPE_CHECKING:
    from .summary import Summary


class Dataset(Contents):
    """Bags, their labels, and where they came from. A plain table has one instance per bag.

    Examples
    --------
    >>> data = Dataset([[[0, 1], [2, 3]], [[4, 5]]], ["a", "b"], name="toy")
    >>> data
    Dataset('toy': 2 bags, 3 instances, 2 features, 2 classes)
    """

    def summary(self, voice: Voice | None = None) -> "Summary":
        """Counts, class balance, warning signs, and what was assumed in reading."""
        from .summary import summarise  # Its checks import much of SciPy.

        return summarise(self, voice)

    def _repr_html_(self) -> str:
        return self.summary().html

    def __repr__(self) -> str:
        classes = "no labels" if self.labels is None else f"{len(set(self.labels))} classes"
        if self.labels is not None and self.task == REGRESSION:
            classes = "a number to predict"
        return (
            f"Dataset({self.name!r}: {len(self.bags)} bags, {self.bags.n_instances} instances, "
            f"{self.bags.n_features} features, {classes})"
        )

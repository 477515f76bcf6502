"""Bags with their labels and their provenance."""

from __future__ import annotations

import hashlib
import json
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ..bags import Bags, BoolArray, as_bags

if TYPE_CHECKING:
    import pandas as pd

    from .summary import Summary


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Bags, their labels, and where they came from. A plain table has one instance per bag.

    Examples
    --------
    >>> data = Dataset(Bags([[[0, 1], [2, 3]], [[4, 5]]]), np.array(["a", "b"]), name="toy")
    >>> data
    Dataset('toy': 2 bags, 3 instances, 2 features, 2 classes)
    """

    bags: Bags
    labels: NDArray[Any] | None = None
    """One class per bag; None for unlabelled bags."""
    name: str = "data"
    credit: str = ""
    """Who made and labelled the data."""
    instance_labels: list[NDArray[Any]] | None = None
    """The true label of each instance, one array per bag."""
    telling: list[BoolArray] | None = None
    """Which instances give their bag its class, one array per bag."""
    image_shape: tuple[int, ...] | None = None
    """`instance.reshape(image_shape)` is a picture."""
    instance_columns: pd.DataFrame | None = None
    """Columns that ride along, such as a patch's x and y, in the order of `bags.instances`."""
    notes: tuple[str, ...] = ()
    """What was assumed in reading."""
    options: dict[str, Any] = field(default_factory=dict)
    """Every resolved option as a plain value: `load(source, **options)` gives the same data."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "bags", as_bags(self.bags, allow_missing=True))
        if self.labels is not None:
            object.__setattr__(self, "labels", np.asarray(self.labels))
            if self.labels.shape != self.bags.shape:
                raise ValueError(
                    f"Got labels of shape {self.labels.shape} for {len(self.bags)} bags. "
                    "Give one per bag."
                )
        for what in ("instance_labels", "telling"):
            arrays = getattr(self, what)
            if arrays is not None and list(map(len, arrays)) != self.bags.sizes.tolist():
                raise ValueError(f"{what} must hold an array per bag, with a value per instance.")

    @property
    def groups(self) -> NDArray[Any] | None:
        """One group per bag, such as its patient."""
        return self.bags.groups

    @property
    def is_table(self) -> bool:
        """Whether every bag is one row, so that `bags.instances` lines up with `labels`."""
        return self.bags.n_instances == len(self.bags)

    @property
    def checksum(self) -> str:
        """SHA-256 of the instances, weights, ids, groups, labels and names, whatever the format."""
        bags = self.bags
        texts = [
            None if values is None else list(map(str, values))
            for values in (bags.sizes, bags.ids, bags.groups, self.labels, bags.feature_names)
        ]
        hashed = hashlib.sha256(json.dumps(texts).encode())
        for numbers in (bags.instances, bags.instance_weights):
            if numbers is not None:
                hashed.update(np.ascontiguousarray(numbers, dtype="<f8").data)
        return hashed.hexdigest()

    def summary(self) -> Summary:
        """Counts, class balance, warning signs, and what was assumed in reading."""
        from .summary import summarise

        return summarise(self)

    def _repr_html_(self) -> str:
        return self.summary().html

    def __repr__(self) -> str:
        classes = "no labels" if self.labels is None else f"{len(set(self.labels))} classes"
        return (
            f"Dataset({self.name!r}: {len(self.bags)} bags, {self.bags.n_instances} instances, "
            f"{self.bags.n_features} features, {classes})"
        )

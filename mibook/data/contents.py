"""What a data set holds. The checks and the summary read this, and `Dataset` offers them."""

import hashlib
import json
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ..bags import Bags, BoolArray, as_bags, working_copy
from ..findings import PYTHON, Finding, Voice
from ..target import task_of

if TYPE_CHECKING:
    import pandas as pd


class _Sentences(tuple[str, ...]):
    """Notes that were made from findings, and so add nothing to them when a data set is copied."""


@dataclass(frozen=True, eq=False, repr=False)
class Contents:
    """Bags, their labels, and where they came from. A plain table has one instance per bag."""

    bags: Bags
    labels: NDArray[Any] | None = None
    """One class or number per bag; None for unlabelled bags."""
    name: str = "data"
    credit: str = ""
    """Who made and labelled the data."""
    instance_labels: list[NDArray[Any]] | None = None
    """The true label of each instance, one array per bag. None stands for one that is unknown."""
    telling: list[BoolArray] | None = None
    """Which instances give their bag its class, one array per bag."""
    image_shape: tuple[int, ...] | None = None
    """`instance.reshape(image_shape)` is a picture."""
    instance_columns: "pd.DataFrame | None" = None
    """Metadata with a row per instance, such as a patch's x and y, in the order of the bags."""
    notes: tuple[str, ...] = ()
    """The `findings` as sentences."""
    options: dict[str, Any] = field(default_factory=dict)
    """Every resolved option as a plain value: `load(source, **options)` gives the same data."""
    findings: tuple[Finding, ...] = ()
    """What was assumed in reading."""
    bag_columns: "pd.DataFrame | None" = None
    """Metadata with a row per bag, from the data and from the table of labels."""
    task: str = ""
    """Either "classification" or "regression". By default, fractions make it regression."""
    positive: Any = None
    """The class that scores speak of, as it stands in `labels`; None if nobody named it."""
    voice: Voice = PYTHON
    """What the user calls bags, instances, groups and the label."""
    positions: tuple[str, str] | None = None
    """The columns of `instance_columns` that hold x and y."""
    split: BoolArray | None = None
    """Which bags are marked as the test set."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "bags", as_bags(self.bags, allow_missing=True, as_stored=True))
        if self.notes and not isinstance(self.notes, _Sentences):
            given = tuple(Finding("note", "{text}", text=text) for text in self.notes)
            object.__setattr__(self, "findings", given)
        object.__setattr__(self, "notes", _Sentences(map(str, self.findings)))
        if self.labels is not None:
            object.__setattr__(self, "labels", np.asarray(self.labels))
            if self.labels.shape != self.bags.shape:
                raise ValueError(
                    f"Got labels of shape {self.labels.shape} for {len(self.bags)} bags. "
                    "Give one per bag."
                )
        if not self.task:
            labels = np.empty(0) if self.labels is None else self.labels
            object.__setattr__(self, "task", task_of(labels))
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

    @cached_property
    def checksum(self) -> str:
        """SHA-256 of the values, their names and all that is known per bag, whatever the format."""
        bags = self.bags
        texts = [
            None if values is None else list(map(str, values))
            for values in (bags.sizes, bags.ids, bags.groups, self.labels, bags.feature_names)
        ]
        hashed = hashlib.sha256(json.dumps(texts).encode())
        for numbers in chain(bags if bags.is_large else [bags.instances], [bags.instance_weights]):
            if numbers is not None:
                hashed.update(np.ascontiguousarray(working_copy(numbers), dtype="<f8").data)
        if extras := {name: each.tolist() for name, each in bags.covariates.items()}:
            hashed.update(json.dumps(extras).encode())
        if self.split is not None:
            hashed.update(np.asarray(self.split, dtype=bool).tobytes())
        return hashed.hexdigest()

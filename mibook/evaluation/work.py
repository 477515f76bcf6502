"""What a set of entries takes over all folds, where work that several share counts once."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..bags import Bags
from ..transformers import BagPooler, BagPrototypes
from .choosing import INNER_FOLDS
from .costs import Shape, of_blend
from .entries import Entry, step_key, steps_of
from .landmarks import OnLandmarks

NESTED_FACTOR = 2.7
"""A fit with its three smaller ones for the nested choice, in units of one fit."""
KEPT_BAGS = 1024
"""Past this, the tables of all pairs of bags no longer stay in memory from fold to fold."""
STEP_SECONDS = 6e-9
"""What scaling, filling in or pooling takes for each value."""


@dataclass
class Work:
    """Seconds on one core, by keys that are equal where entries share the work."""

    once: dict[Hashable, float] = field(default_factory=dict)
    each_fold: dict[Hashable, float] = field(default_factory=dict)
    whole: set[Hashable] = field(default_factory=set)
    """The passes of which some entry needs all."""
    look_ups: dict[str, Hashable] = field(default_factory=dict)
    """By entry, the pass of which it needs only the test bags' part."""
    part: float = 0.0
    """What share of a pass that is, with a fold's part in the passes for the nested choice."""

    def seconds(self, n_folds: int) -> float:
        in_part = set(self.look_ups.values()) - self.whole
        each_fold = (
            seconds * (self.part if key in in_part else 1)
            for key, seconds in self.each_fold.items()
        )
        return sum(self.once.values()) + n_folds * sum(each_fold)

    @property
    def looking_up(self) -> list[str]:
        """The entries that need a part of a pass which no other entry makes whole."""
        return [name for name, key in self.look_ups.items() if key not in self.whole]

    @property
    def is_mostly_shared(self) -> bool:
        """Whether the work that serves every fold outweighs one fold's own."""
        return sum(self.once.values()) > sum(self.each_fold.values())

    @classmethod
    def together(cls, parts: Iterable["Work"]) -> "Work":
        total = cls()
        for each in parts:
            total.once |= each.once
            total.each_fold |= each.each_fold
            total.whole |= each.whole
            total.look_ups |= each.look_ups
            total.part = max(total.part, each.part)
        return total


def work_of(entry: Entry, shape: Shape, n_folds: int, nested: bool) -> Work:
    """Follow an entry's steps. Those before the first that learns anything serve all folds."""
    *steps, last = entry.steps
    work, path, has_learned = Work(), tuple[str, ...](), False
    for step in steps:
        path += (step_key(step),)
        has_learned |= not isinstance(step, BagPrototypes | BagPooler)
        seconds = STEP_SECONDS * shape.n_values
        if isinstance(step, BagPrototypes):
            seconds = step.estimate_seconds(shape.bags)
            sizes = shape.bags.sizes.clip(max=step.n)
            shape = shape._replace(bags=_stand_in(sizes, shape.bags.n_features, step.weighted))
        (work.each_fold if has_learned else work.once)[path] = seconds
        if isinstance(step, BagPooler):  # What follows is the method's own work on a table.
            break

    if isinstance(last, OnLandmarks):
        work.each_fold[entry.name] = _on_landmarks(entry, last, shape, nested)
        return work
    cost = entry.method.cost(last, shape)
    n_fits = NESTED_FACTOR if nested and not cost.judges_itself else 1
    fit = path, step_key(last) if cost.judges_itself else entry.name
    work.each_fold[fit] = n_fits * cost.fit
    if getattr(last, "reuses_fits", False) and last.estimator is not None:
        work.each_fold[path, step_key(last.estimator)] = of_blend(last.estimator, shape).fit
    is_kept = len(shape.bags) <= KEPT_BAGS
    is_repeated = has_learned or cost.passes_each_fold or not is_kept or n_folds == 1
    for name, seconds in cost.passes.items():
        (work.each_fold if is_repeated else work.once)[path, name] = seconds
        if is_repeated and cost.looks_up and (is_kept or not nested):
            work.look_ups[entry.name] = path, name
            work.part = min(1, (5 if nested else 3) * (1 - shape.learned))
        else:
            work.whole.add((path, name))
    return work


def _on_landmarks(entry: Entry, model: Any, shape: Shape, nested: bool) -> float:
    """A fit on the landmarks, and for every so many bags that are asked about, twice its pass."""
    bags = shape.bags[: model.n]
    cost = entry.method.cost(steps_of(model.estimator)[-1], shape._replace(bags=bags))
    one_pass = sum(cost.passes.values()) + cost.fit / 4
    n_asked = len(shape.bags) * (1 if nested else 0.2)
    return (1 + INNER_FOLDS * nested) * (cost.fit + one_pass) + 2 * one_pass * n_asked / len(bags)


def _stand_in(sizes: Any, n_features: int, weighted: bool) -> Bags:
    """Bags that have a shape, and are never read."""
    bags = Bags.on_demand([tuple] * len(sizes), sizes, n_features, np.float64)
    return bags.with_weights(np.ones(bags.n_instances)) if weighted else bags

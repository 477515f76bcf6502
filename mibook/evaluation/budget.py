"""Which methods a comparison runs, and how long that takes.

Everything follows from the shape of the data and never from a clock, so that every machine
makes the same plan. Times are seconds on one core.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..bags import Bags
from ..distances import METRICS, UNSCALED_METRICS
from ..findings import Finding
from ..options import check_choice, check_count
from ..target import CLASSIFICATION, Target
from .costs import Shape
from .entries import Entry, check_scalings, name_methods, own_entry, saved_entry, under_scalings
from .landmarks import N_LANDMARKS
from .methods import ALWAYS, BOTH, COVARIATES, METHODS, ON_REQUEST, USUAL_SHARE, Method
from .work import Work, work_of

SECONDS = 60.0
"""What the default methods may take together, besides those that always run."""
NAMED_FACTOR = 20
"""A method that was asked for by name stays exact until it would take this many times as long."""
YARDSTICK = "knn_smd"
PROTOTYPES = (32, 16, 8)
"""To how many prototypes large bags are reduced: the first number that is affordable."""
MANY_BAGS = 4096
"""Past this, a table of all pairs of bags is too large to hold, and landmarks stand in.

Sixteen times the time allowed doubles it.
"""

TOO_COSTLY = Finding("too costly", "too costly")
NO_WEIGHTED_FORM = Finding("no weighted form", "no weighted form")
NO_SUCH_METRIC = Finding("no such metric", "Euclidean only")


@dataclass(frozen=True)
class Budget:
    """The shape of one comparison, and the time that it is allowed."""

    bags: Bags
    target: Target
    n_folds: int
    nested: bool = True
    allowed: float = SECONDS
    learned: float = 0.9
    """The share of the bags that a fold learns from."""

    def work(self, entries: Iterable[Entry]) -> Work:
        shape = Shape(self.bags, max(2, int(self.target.kinds.max()) + 1), self.learned)
        return Work.together(work_of(each, shape, self.n_folds, self.nested) for each in entries)

    def seconds(self, entries: Iterable[Entry]) -> float:
        """What these entries take over all folds."""
        return self.work(entries).seconds(self.n_folds)

    def reduce(self, entries: list[Entry]) -> list[Entry]:
        """The entries, with prototypes and landmarks where exact answers would take too long.

        One yardstick decides for all, so that every distance is judged on the same bags.
        """
        if self.needs_landmarks:
            entries = [each.on_landmarks() if each.pairs_bags else each for each in entries]
        if count := self.count_prototypes():
            entries = [
                each.on_prototypes(count) if each.pairs_instances else each for each in entries
            ]
        return entries

    @property
    def needs_landmarks(self) -> bool:
        return len(self.bags) > MANY_BAGS * max(1, self.allowed / SECONDS) ** 0.25

    def count_prototypes(self) -> int | None:
        """To how many prototypes each bag must be reduced; None if exact distances are in reach."""
        if self.needs_landmarks:
            few = slice(N_LANDMARKS)
            return replace(self, bags=self.bags[few], target=self.target[few]).count_prototypes()
        counts = [n for n in PROTOTYPES if self.bags.sizes.mean() > 2 * n]
        if not counts or self._is_quick(None):
            return None
        return next(filter(self._is_quick, counts), counts[-1])

    def _is_quick(self, n_prototypes: int | None) -> bool:
        """Whether the yardstick's work in the folds fits its share of the time."""
        [entry] = under_scalings(YARDSTICK, METHODS[YARDSTICK], CLASSIFICATION, ["standard"])
        work = self.work([entry.on_prototypes(n_prototypes) if n_prototypes else entry])
        return self.n_folds * sum(work.each_fold.values()) <= USUAL_SHARE * self.allowed

    def afford(self, entries: list[Entry]) -> list[Entry]:
        """The entries that fit, in their order: the main ones first, and then the cheapest.

        Finding prototypes takes time in proportion to the data, as loading does, and is free.
        """
        works = {entry: self.work([entry]) for entry in entries}
        for entry, work in works.items():
            if entry.n_prototypes:
                work.once.pop(next(iter(work.once)))
        alone = {entry: work.seconds(self.n_folds) for entry, work in works.items()}
        taken, spent = [], Work()
        for entry in sorted(entries, key=lambda each: (each.method.needs_instances, alone[each])):
            with_it, share = Work.together([spent, works[entry]]), entry.method.share
            if share == ALWAYS:
                taken.append(entry)
            elif (
                alone[entry] <= share * self.allowed
                and with_it.seconds(self.n_folds) <= self.allowed
            ):
                taken.append(entry)
                spent = with_it
        return [entry for entry in entries if entry in taken]


@dataclass(frozen=True)
class Lineup:
    """The entries of one comparison by name, baselines last, and why others were left out."""

    entries: dict[str, Entry]
    omitted: dict[str, Finding]

    @property
    def with_covariates(self) -> tuple[str, str] | None:
        """The names of the entries that see the covariates: alone, and with the bags."""
        return (COVARIATES, BOTH) if {COVARIATES, BOTH} <= self.entries.keys() else None

    @property
    def reductions(self) -> list[Finding]:
        """What stood in for the data, where some methods did not see all of it."""
        entries = self.entries.values()
        found = [
            Finding(
                "prototypes",
                "There are too many {instances} for exact distances, so the methods that use "
                "distances saw each {bag} as {n} prototypes: averages of {instances} that are "
                "alike.",
                n=n,
            )
            for n in sorted({each.n_prototypes for each in entries if each.n_prototypes})
        ]
        return found + [
            Finding(
                "landmarks",
                "There are too many {bags} to compare every pair, so the methods that do so "
                "learned from a sample of {n} in each fold.",
                n=n,
            )
            for n in sorted({each.n_landmarks for each in entries if each.n_landmarks})
        ]


def line_up(
    methods: Any,
    budget: Budget,
    *,
    scaling: Any = ("none", "standard"),
    metric: str = "euclidean",
    n_neighbors: int = 3,
    scoring: str | None = None,
    positive: Any = None,
    also: Iterable[str] = (),
) -> Lineup:
    """Settle what runs. The options are those of `compare`; `also` names more default methods."""
    scalings, target = check_scalings(scaling), budget.target
    if metric in UNSCALED_METRICS and "none" in scalings:
        scalings = ["none"]
    settings: dict[str, Any] = {
        "metric": check_choice("metric", metric, METRICS),
        "n_neighbors": check_count("n_neighbors", n_neighbors),
    }
    if positive is not None:  # Were it the target's default, the classes' names would decide.
        settings["positive"] = positive
    if scoring == "accuracy":  # Otherwise a method that can aim at a score counts classes alike.
        settings["scoring"] = scoring

    def expand(name: str, method: Method) -> list[Entry]:
        return under_scalings(name, method.with_settings(**settings), target.task, scalings)

    able = {name: each for name, each in METHODS.items() if each.suits(budget.bags, target)}
    entries: list[Entry] = []
    omitted: dict[str, Finding] = {}
    if methods is None:
        for name, method in _defaults(able, budget.bags, set(also)).items():
            if obstacle := _obstacle(method, budget.bags, metric):
                omitted |= {entry.name: obstacle for entry in expand(name, method)}
            else:
                entries += expand(name, method)
    else:
        for name, method in name_methods(methods):
            if isinstance(method, Method):
                _check_able(name, method, budget, metric)
                entries += expand(name, method)
            elif isinstance(method, Entry):
                entries.append(method)
            else:  # A comparison's `estimators` can be given again, baselines and all.
                enter = (
                    saved_entry
                    if name in able and (able[name].baseline or able[name].needs_covariates)
                    else own_entry
                )
                entries.append(enter(name, method, target.task))
        if not entries:
            raise ValueError(f"There is no method to compare. Accepted: {', '.join(able)}.")
        named = {entry.name for entry in entries if not entry.is_own}
        for name, method in able.items():
            if (
                (method.baseline or method.needs_covariates)
                and method.share == ALWAYS
                and name not in named
            ):
                entries += expand(name, method)

    patient = budget if methods is None else replace(budget, allowed=NAMED_FACTOR * budget.allowed)
    entries = patient.reduce(entries)
    if budget.bags.has_missing:
        entries = [entry.imputing() for entry in entries]
    if methods is None:
        taken = budget.afford(entries)
        omitted |= {entry.name: TOO_COSTLY for entry in entries if entry not in taken}
        entries = taken
    return Lineup(_by_name(entries), omitted)


def _defaults(able: dict[str, Method], bags: Bags, also: set[str]) -> dict[str, Method]:
    is_table = bags.n_instances == len(bags)
    return {
        name: replace(method, share=USUAL_SHARE) if name in also else method
        for name, method in able.items()
        if (method.share != ON_REQUEST or name in also)
        and not (is_table and method.needs_instances)
    }


def _obstacle(method: Method, bags: Bags, metric: str) -> Finding | None:
    if metric not in method.metrics:
        return NO_SUCH_METRIC
    if not method.takes_weights and any(np.ptp(each[each > 0]) for each in bags.weights or []):
        return NO_WEIGHTED_FORM
    return None


def _check_able(name: str, method: Method, budget: Budget, metric: str) -> None:
    if not method.suits(budget.bags, budget.target):
        needs = "covariates" if method.needs_covariates else "two classes"
        if method.template(budget.target.task) is None:
            raise ValueError(f"Method {name!r} has no form for {budget.target.task}.")
        raise ValueError(f"Method {name!r} needs {needs}.")
    if metric not in method.metrics:
        raise ValueError(f"Method {name!r} has no form for the metric {metric!r}.")


def _by_name(entries: list[Entry]) -> dict[str, Entry]:
    for name, count in Counter(entry.name for entry in entries).items():
        if count > 1:
            raise ValueError(
                f"The name {name!r} is taken by another method or a baseline. "
                "Give methods as a dict with a different name for each."
            )
    return {entry.name: entry for entry in sorted(entries, key=lambda each: each.method.baseline)}

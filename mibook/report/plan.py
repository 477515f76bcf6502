"""What a report will run: as many folds, methods and further trials as the time allowed can buy.

Times are seconds on one core, and follow from the shape of the data alone.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..bags import Bags
from ..evaluation import from_settings
from ..evaluation.budget import MANY_BAGS, SECONDS, Budget, Lineup, line_up
from ..evaluation.entries import Entry, name_methods, saved_entry, under_scalings
from ..evaluation.folds import most_folds
from ..evaluation.methods import METHODS
from ..findings import Finding, InputError, Option
from ..options import check_count, check_positive
from ..runtime.memory import check_memory
from ..runtime.parallel import count_threads
from ..target import Classes, Target

DESIGNS = ((10, 2), (10, 1), (5, 1))
"""Folds and repeats, from the fullest to the cheapest."""
MINUTES = 10
"""The usual time allowed, under which a report runs the methods that `compare` would."""
WITH_BLEND = 1.5
"""More folds are bought while all methods, the blend included, take so many times that allowed."""
EXCERPT_WEIGHTING = "knn_smd_pearson"
"""Joins the method that it adds weights to, so that weighting is always put to the test."""
FIXED_SECONDS = 15
"""For starting and drawing."""
CORE_YIELD = 0.6
"""What a further core adds, since threads share memory and Python's lock."""
SECONDS_PER_VALUE, SECONDS_PER_INSTANCE = 1e-8, 2e-6
"""For the checks of the data, and for the table of instances."""
LEAST_TESTED = 30
"""A trial in fewer folds than the comparison still tests so many bags."""
MOST_LEVELS = 20
"""More levels than this are held out several at a time."""
SHARES = (0.25, 0.5)
"""Of each training set, for the learning curve."""
MOST_ROWS = 2**20 - 1
"""What a spreadsheet holds below its header."""


@dataclass(frozen=True)
class Plan:
    """Methods and folds for a comparison, and for the trials that follow it."""

    lineup: Lineup
    n_folds: int
    n_repeats: int
    work: float
    """What the folds of the comparison and of all trials take."""
    serial: float = FIXED_SECONDS
    """What only one core can work on."""
    trials: dict[str, int] = field(default_factory=dict)
    """In how many folds to run the "learning" curve, the "strict" model and the instance "scores".

    0 is none.
    """
    scorer: Entry | None = None
    """Gives the evidence, if none of the methods scores instances."""
    strict: tuple[Entry, ...] = ()
    """Models that go by presence alone: of the positive class, or of each if none was named."""
    matches: bool = False
    """Whether each instance's nearest matches are in reach."""

    @property
    def duration(self) -> str:
        """The expected time on this machine, in words."""
        further_cores = min(count_threads(None), self.n_folds) - 1
        seconds = self.serial + self.work / (1 + CORE_YIELD * further_cores)
        if seconds < 100:
            return f"about {5 * round(seconds / 5)} seconds"
        unit, length = ("minutes", 60) if seconds < 7200 else ("hours", 3600)
        return f"about {seconds / length:.0f} {unit}"


def plan_report(
    bags: Bags,
    target: Target,
    methods: Any = None,
    n_folds: int | None = None,
    n_repeats: int | None = None,
    *,
    minutes: float = MINUTES,
    scoring: str | None = None,
    positive: Any = None,
    levels: Any = None,
    sensitivity: float | None = None,
    trials: Mapping[str, int] | None = None,
) -> Plan:
    """Settle whatever is None. More `minutes` buy more folds and slower methods.

    Parameters
    ----------
    methods : a list of names, or a dict from a name to what `to_settings` gives.
    positive : the positive class, if the user named one.
    levels : each bag's level of a column whose levels are to be held out in turn.
    sensitivity : for which a threshold is to be chosen.
    trials : `Plan.trials` as an earlier run had them.
    """
    allowed = SECONDS * check_positive("minutes", minutes) / MINUTES
    _check_sensitivity(sensitivity, target)
    plan = _plan_comparison(bags, target, methods, n_folds, n_repeats, allowed, scoring)
    entries = plan.lineup.entries.values()
    learned = 1 - 1 / plan.n_folds
    budget = Budget(bags, target, plan.n_folds, nested=False, allowed=allowed, learned=learned)

    def per_fold(*some: Entry) -> float:
        return sum(budget.work(some).each_fold.values())

    scorer = None if any(each.scores_instances for each in entries) else _scorer(budget)
    strict = _strict(budget, positive)
    # Any method may turn out the best, so its trials are planned for the slowest.
    slowest = max(map(per_fold, entries))
    learning = max(sum(_on_part(each, budget, share) for share in SHARES) for each in entries)
    costs = {"learning": learning, "strict": per_fold(*strict)}
    counts = {name: _affordable(cost, plan, budget) for name, cost in costs.items()}
    costs["scores"] = _scoring_seconds(budget)
    # With two folds, every bag is still held out once.
    counts["scores"] = plan.n_folds if costs["scores"] * plan.n_folds <= allowed / 4 else 2
    counts |= {name: check_count(name, n, minimum=0) for name, n in (trials or {}).items()}

    n_fits = 2  # The model to hand over, and its calibration.
    n_fits += 0 if levels is None else min(len(set(levels.tolist())), MOST_LEVELS)
    n_fits += 0 if sensitivity is None else 2 * plan.n_folds
    work = plan.work + n_fits * slowest + sum(costs[name] * counts[name] for name in costs)
    work += (plan.n_folds + 1) * per_fold(scorer) if scorer else 0
    serial = bags.n_instances * (SECONDS_PER_INSTANCE + SECONDS_PER_VALUE * bags.n_features)
    check_memory(
        needed_memory(bags, target, plan.lineup),
        f"A report on {len(bags):,} bags of {bags.n_instances:,} instances",
        "Free some memory, or use a sample of the bags.",
    )
    return replace(
        plan,
        work=work,
        serial=FIXED_SECONDS + serial,
        trials=counts,
        scorer=scorer,
        strict=strict,
        matches=bags.n_instances <= MOST_ROWS and not budget.needs_landmarks,
    )


def shared_bytes(bags: Bags) -> int:
    """The memory in which all experiments of a report remember what they share."""
    n_tables = 80 if len(bags) <= MANY_BAGS else 0  # Of all pairs of bags, in two folds at a time.
    return int(np.clip(8 * n_tables * len(bags) ** 2, 2**28, 3 * 2**28))


def needed_memory(bags: Bags, target: Target, lineup: Lineup) -> float:
    """The bytes that a report takes at its peak, beyond the loaded data."""
    n_threads, n_columns = count_threads(None), int(target.kinds.max()) + 1
    n_paired = max(each.n_landmarks or 0 for each in lineup.entries.values()) or len(bags)
    n_values = bags.n_instances * bags.n_features
    in_folds = n_threads * (100 * n_paired**2 + min(40 * n_values, 3e8))
    shared = min(shared_bytes(bags), 400 * n_values + 640 * n_paired**2)
    return 1.5e8 + shared + in_folds + bags.n_instances * (150 + 20 * n_columns)


def _plan_comparison(
    bags: Bags,
    target: Target,
    methods: Any,
    n_folds: int | None,
    n_repeats: int | None,
    allowed: float,
    scoring: str | None,
) -> Plan:
    designs = _designs(most_folds(bags, target), n_folds, n_repeats)
    # Three voters would outvote a class that has one training bag.
    n_neighbors = 3 if np.bincount(target.kinds).min() > 3 else 1
    for design in designs:
        budget = Budget(bags, target, math.prod(design), allowed=allowed, learned=1 - 1 / design[0])
        if budget.needs_landmarks and design != designs[-1]:
            continue  # With so many bags, more methods tell more than more folds.
        lineup = line_up(
            _wanted(methods, bags, target),
            budget,
            n_neighbors=n_neighbors,
            scoring=scoring,
            also=[EXCERPT_WEIGHTING],
        )
        work = budget.seconds(lineup.entries.values())
        # A repeat adds least, so it is not bought with stand-ins for the data.
        if work <= WITH_BLEND * allowed and not (lineup.reductions and design == designs[0]):
            break
    if methods is None:
        # The first entry wins a tie, and one that scores instances makes the more useful model.
        entries = sorted(lineup.entries.items(), key=lambda pair: not pair[1].scores_instances)
        lineup = replace(lineup, entries=dict(entries))
    fullest = math.prod(designs[0])
    if saved := fullest - math.prod(design):
        fewer = {f"{saved} of {fullest} folds": Finding("fewer folds", "too costly")}
        lineup = replace(lineup, omitted=lineup.omitted | fewer)
    return Plan(lineup, *design, work)


def _designs(most: int, n_folds: int | None, n_repeats: int | None) -> list[tuple[int, int]]:
    designs = []
    for usual in DESIGNS:
        folds = min(usual[0], max(2, most)) if n_folds is None else n_folds
        check_count("n_folds", folds, minimum=2)
        # With few folds, a score depends much on how the bags happened to be dealt.
        repeats = max(1, math.prod(usual) // folds) if n_repeats is None else n_repeats
        designs.append((folds, check_count("n_repeats", repeats)))
    return designs


def _wanted(methods: Any, bags: Bags, target: Target) -> Any:
    if methods is None:
        return None
    if isinstance(methods, Mapping):
        saved = methods.items()
        return [saved_entry(str(name), from_settings(each), target.task) for name, each in saved]
    names = [name for name, _ in name_methods(methods)]
    weighted = METHODS[EXCERPT_WEIGHTING]
    if weighted.plain in names and bags.n_instances > len(bags) and weighted.suits(bags, target):
        names.append(EXCERPT_WEIGHTING)
    return list(dict.fromkeys(names))


def _on_part(entry: Entry, budget: Budget, share: float) -> float:
    """A fit on a share of a training set. It can be the slower, if that affords exact work."""
    part = slice(None, None, round(1 / share))
    fewer = replace(budget, bags=budget.bags[part], target=budget.target[part], n_folds=1)
    return sum(fewer.work([entry]).each_fold.values())


def _affordable(per_fold: float, plan: Plan, budget: Budget) -> int:
    """In how many folds of the first repeat a trial runs; in none if even a few are too slow."""
    if not per_fold:
        return 0
    least = min(plan.n_folds, math.ceil(plan.n_folds * LEAST_TESTED / len(budget.bags)))
    count = int(np.clip(budget.allowed / 10 // per_fold, least, plan.n_folds))
    return count if count * per_fold <= 4 * budget.allowed else 0


def _entry(name: str, budget: Budget, **settings: Any) -> Entry:
    method = METHODS[name].with_settings(**settings)
    [entry] = under_scalings(name, method, budget.target.task, ["standard"])
    return entry


def _scorer(budget: Budget) -> Entry:
    return _entry("instance" if isinstance(budget.target, Classes) else "auto", budget)


def _strict(budget: Budget, positive: Any) -> tuple[Entry, ...]:
    bags, target = budget.bags, budget.target
    if not METHODS["strict"].suits(bags, target) or bags.n_instances == len(bags):
        return ()
    assert isinstance(target, Classes)
    sides = dict.fromkeys(target.values.tolist()) if positive is None else [target.positive]
    return tuple(
        replace(_entry("strict", budget, positive=side), name=f"strict: {side}") for side in sides
    )


def _scoring_seconds(budget: Budget) -> float:
    """A fold of `instance_table`, which sets every instance against the training bags."""
    [entry] = budget.reduce([_entry(EXCERPT_WEIGHTING, budget)])
    seconds = sum(budget.work([entry]).each_fold.values())
    return seconds * (4 if budget.needs_landmarks else 1)


def _check_sensitivity(sensitivity: float | None, target: Target) -> None:
    if sensitivity is None:
        return
    if getattr(target, "positive", None) is None:
        text = "{option} needs two classes. Of more, set one against the rest with {positive}."
    elif not (isinstance(sensitivity, int | float) and 0 < sensitivity <= 1):
        text = "{option} must be a share above 0 and up to 1, such as 0.95."
    else:
        return
    options = {"option": Option("sensitivity"), "positive": Option("positive")}
    raise InputError(Finding("sensitivity", text, **options))

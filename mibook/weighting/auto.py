"""The weights of `score="auto"`: as sharp as the training bags bear out."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..bags import Bags, FloatArray
from ..distances import estimate_seconds, keeps_table, map_nearest
from .evidence import Evidence, presence
from .hubs import MAX_PROBES, POWERS, best_correction, first_best, stratified_sample

RULES = [(sharpness, by_spread) for sharpness in (0, 0.5, 1, 2) for by_spread in (False, True)]
MILD_RULES = [(0, False), (0.5, False)]
"""For uses that the tuning, which goes by `smd`, says little about."""
LIMIT = 6.0
"""Standardised scores stop here, so that a freak instance cannot silence its bag."""
LEAST_SPREAD = 0.1
"""Relative spreads stop here: an instance that every bag holds has none."""


class AutoRule(NamedTuple):
    """A weight is exp(`sharpness` · z), divided by the relative spread if `by_spread`."""

    sharpness: float
    by_spread: bool
    center: float
    scale: float
    usual_spread: float

    def weights(self, scores: FloatArray, spreads: FloatArray) -> FloatArray:
        z = ((scores - self.center) / self.scale).clip(-LIMIT, LIMIT)
        relative = np.maximum(spreads / self.usual_spread, LEAST_SPREAD) if self.by_spread else 1
        return np.exp(self.sharpness * z) / relative


def best_rule(
    evidence: Evidence, scores: FloatArray, spreads: FloatArray, *, hubs: bool, mild: bool
) -> AutoRule:
    """The rule under which `smd` best sets each training bag among others of its class."""
    bags, present = evidence.bags, presence(evidence.bags)
    usual = float(spreads[present].mean()) or 1.0
    rules = [
        AutoRule(sharpness, by_spread, *center_and_scale(scores[present]), usual)
        for sharpness, by_spread in (MILD_RULES if mild else RULES)
    ]
    if bags.n_instances == len(bags):  # A lone instance's weight cancels.
        return rules[0]
    probes = stratified_sample(evidence.codes)
    rows, everyone = bags.rows_of(probes), np.arange(len(probes))
    weights = np.array([rule.weights(scores[rows], spreads[rows]) for rule in rules])
    sample = bags if len(probes) == len(bags) else bags[probes]
    known = evidence.codes[probes], evidence.groups[1][probes], POWERS if hubs else POWERS[:1]
    merits = [
        best_correction(directed + directed.T, everyone, *known).merit
        for directed in _directed_means(sample, weights, evidence)
    ]
    return rules[first_best(np.array(merits))]


def center_and_scale(scores: FloatArray) -> tuple[float, float]:
    """What standardises the scores. Equal scores all become 0."""
    return scores.mean(), scores.std(ddof=1) if np.ptp(scores) else np.inf


def tuning_seconds(bags: Bags) -> float:
    """Roughly what one core needs for a fit on shared bags, beyond the pass that they share."""
    entries = bags.n_instances * len(bags)
    own_passes = 0 if keeps_table(bags) else 3 * estimate_seconds(bags)
    return 8e-3 + 3e-7 * min(len(bags), MAX_PROBES) ** 2 + 1.5e-8 * entries + own_passes


def _directed_means(bags: Bags, weights: FloatArray, evidence: Evidence) -> FloatArray:
    """`hmd` between the bags under each row of `weights`, all from one pass."""
    if bags.instance_weights is not None:
        largest = np.maximum.reduceat(bags.instance_weights, bags.offsets[:-1])
        weights = weights * (bags.instance_weights / largest[bags.owners])
    shares = weights / np.add.reduceat(weights, bags.offsets[:-1], axis=1)[:, bags.owners]
    means = np.empty((len(weights), len(bags), len(bags)))

    def fill(rows: slice, table: FloatArray) -> None:
        first, last = np.searchsorted(bags.offsets, (rows.start, rows.stop))
        ends, ours = (bags.offsets[first : last + 1] - rows.start).tolist(), shares[:, rows]
        for bag, (start, stop) in enumerate(pairwise(ends), first):
            means[:, bag] = ours[:, start:stop] @ table[start:stop]

    map_nearest(fill, bags, None, evidence.metric, n_jobs=evidence.n_jobs)
    return means

"""Distances that solve a small optimisation problem for each pair of bags."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from ..bags import BoolArray, FloatArray
from ..runtime.memory import check_memory
from ..runtime.parallel import check_stopped, run_tasks
from .assignment import least_means
from .blocks import Block, Pass
from .matrix import Job

SOLVER_ROUNDING = 1e-14
"""The solver settles costs to about this share of the largest, and flows to this share of mass."""
RESOLVED = 1e-4
"""A result above this share of the largest cost therefore has ten correct digits."""
LEAST_REAL_FLOW = 1e-3
"""A flow that carries this share of an instance's mass is no rounding error, however small."""
LONGEST_DETOUR = 100
"""How many routes in use a better one is expected to replace. If it is more, `_transport` sees."""
ZOOM = 1e-6
"""How far costs shrink in a round that takes prices off: well above the solver's rounding."""
BYTES_PER_PAIR = 64
"""For each pair of instances: the costs, their capped copies, the plan and the solver's arcs."""
TASK_INSTANCES, TASK_BAGS = 256, 32
"""Small tasks, since problems differ in length and Ctrl-C waits for the one in hand."""


def matching(job: Job) -> FloatArray:
    """The least mean of d(aᵢ, bⱼ) over one-to-one assignments of the smaller bag to the larger."""

    def solve(costs: FloatArray, a: Block, b: Block) -> FloatArray:
        return least_means(costs, a.side.offsets, b.side.offsets, same=a is b)

    return _by_blocks(job, solve)


def emd(job: Job) -> FloatArray:
    """The earth mover's distance: the least Σᵢⱼ fᵢⱼ d(aᵢ, bⱼ) over flows f ≥ 0.

    Each bag has a mass of 1, split among its instances by their weights. The flows out of aᵢ add
    up to its mass, and so do those into bⱼ. POT's network simplex solves this exactly, with no
    entropic smoothing, in time that grows faster than the product of the bags' sizes.

    Rubner, Tomasi and Guibas (2000), International Journal of Computer Vision 40, 99–121.
    """
    weighted = any(bags.instance_weights is not None for bags in (job.bags, job.columns))

    def solve(costs: FloatArray, a: Block, b: Block) -> FloatArray:
        out, columns = np.zeros((a.side.n_bags, b.side.n_bags)), _runs(b)
        for i, rows, ours in _runs(a):
            check_stopped()
            for j, others, theirs in columns[i + 1 if a is b else 0 :]:
                out[i, j] = _least_cost(costs[rows, others], ours, theirs, weighted)
        return out

    return _by_blocks(job, solve)


class _Masses(NamedTuple):
    """A bag's weights, scaled without rounding: the solver's test for equal totals is absolute."""

    each: FloatArray
    total: float

    @classmethod
    def of(cls, weights: FloatArray) -> "_Masses":
        total, exponent = math.frexp(weights.sum())
        return cls(np.ldexp(weights, -exponent), total)


def _least_cost(costs: FloatArray, ours: _Masses, theirs: _Masses, weighted: bool) -> float:
    (n, m), mass = costs.shape, ours.total * theirs.total
    if n == 1 or m == 1:  # There is only one plan.
        return float(ours.each @ costs @ theirs.each / mass)
    if n == m and not weighted:  # Between equal masses, some best plan is one-to-one.
        from scipy.optimize import linear_sum_assignment

        return float(costs[linear_sum_assignment(costs)].sum() / n)
    # Multiplying to equal totals keeps whole masses whole, and so every flow exact.
    return _transport(costs, ours.each * theirs.total, theirs.each * ours.total, mass, weighted)


def _transport(
    costs: FloatArray, ours: FloatArray, theirs: FloatArray, mass: float, weighted: bool
) -> float:
    """The cost per unit of the best plan, even where that is tiny beside the largest cost.

    One round is the rule. If its result is not `RESOLVED`, the solver could not tell the small
    costs apart, so the next round caps the large ones at a lower ceiling. A plan that is best
    under the cap, and uses no capped route, is best without it too.
    """
    result, ceiling, reduced, capped = 0.0, costs.max(), costs, costs
    while ceiling > 0:
        plan = _solve(capped / ceiling, ours, theirs)
        if capped is costs and (total := np.vdot(plan.flows, costs) / mass) > RESOLVED * ceiling:
            return float(total)
        used = _real_flows(plan.flows, ours, theirs) if weighted else plan.flows > 0
        if capped is not costs and reduced[used].max() > ceiling:
            break  # The cap was too low, so the last round's result stands.
        result = float(plan.flows[used] @ costs[used] / mass)
        if weighted and result < RESOLVED * costs[used].max():
            result = float(_tree_flows(used, ours, theirs) @ costs[used] / mass)
        if result > RESOLVED * ceiling:
            break
        lower = reduced[used].max() * min(sum(costs.shape), LONGEST_DETOUR)
        if lower > ceiling / 2:
            # A tiny mass goes far. Every plan pays the dual prices, so they can be taken off.
            reduced = reduced - ceiling * np.add.outer(plan.leaving, plan.arriving)
            reduced -= reduced.min(axis=1, keepdims=True)
            lower = ceiling * ZOOM
        ceiling, capped = lower, np.minimum(reduced, lower)
    return result


class _Plan(NamedTuple):
    flows: FloatArray
    leaving: FloatArray
    """The dual price of a unit that leaves each of our instances."""
    arriving: FloatArray


@cache
def _network_simplex() -> Callable[..., Any]:
    from ot.lp.emd_wrap import emd_c  # `ot.emd` spends longer on checks than on small problems.

    return emd_c


def _solve(costs: FloatArray, ours: FloatArray, theirs: FloatArray) -> _Plan:
    most_steps, n_threads, optimal = 2**62, 1, 1
    solution = _network_simplex()(ours, theirs, costs, most_steps, n_threads)
    flows, _, leaving, arriving, status = solution
    if status != optimal:
        raise RuntimeError(f"The transport solver failed, with status {status}.")
    return _Plan(flows, leaving, arriving)


def _real_flows(flows: FloatArray, ours: FloatArray, theirs: FloatArray) -> BoolArray:
    """Which flows are more than the rounding errors that fractional masses leave on far routes."""
    capacity, usual = np.minimum.outer(ours, theirs), ours.sum() / sum(flows.shape)
    noise = np.minimum(SOLVER_ROUNDING * capacity.clip(usual), LEAST_REAL_FLOW * capacity)
    return (flows >= noise) & (flows > 0)


def _tree_flows(used: BoolArray, ours: FloatArray, theirs: FloatArray) -> FloatArray:
    """The flows that a plan's routes force, lightest leaf first so that tiny ones keep digits.

    The routes of a best plan form a forest, and a leaf must send all that it has left.
    """
    ends = np.argwhere(used) + np.array([0, len(ours)])
    left, flows, waiting = np.r_[ours, theirs], np.zeros(len(ends)), np.ones(len(ends), dtype=bool)
    for _ in ends:
        is_leaf = np.bincount(ends[waiting].ravel(), minlength=len(left)) == 1
        offered = np.where(is_leaf[ends] & waiting[:, None], left[ends], np.inf).min(axis=1)
        route = offered.argmin()
        flows[route], waiting[route] = max(offered[route], 0), False
        left[ends[route]] -= flows[route]
    return flows


def _by_blocks(job: Job, solve: Callable[[FloatArray, Block, Block], FloatArray]) -> FloatArray:
    """`solve(costs, a, b)` for each pair of blocks. Within one, it fills only the upper half."""
    n, m = int(job.bags.sizes.max()), int(job.columns.sizes.max())
    check_memory(
        BYTES_PER_PAIR * n * m,
        f"Matching bags of {n:,} and {m:,} instances",
        "Use a distance such as smd, or reduce the bags with BagPrototypes.",
    )
    sweep = Pass(job.bags, job.others, job.metric, "nearest")
    out = np.empty((len(job.bags), len(job.columns)))

    def work(pair: tuple[Block, Block]) -> None:
        a, b = pair
        found = solve(sweep.instance_distances(a, b), a, b)
        out[a.bags, b.bags] = found + found.T if a is b else found
        if sweep.same and a is not b:
            out[b.bags, a.bags] = found.T

    blocks = sweep.split(TASK_INSTANCES, TASK_BAGS)
    run_tasks(work, sweep.pairs(*blocks), n_jobs=job.n_jobs, title="Distances")
    return out


def _runs(block: Block) -> list[tuple[int, slice, _Masses]]:
    """Each bag's position and rows in the block, and its masses."""
    offsets = block.side.offsets.tolist()
    runs = enumerate(map(slice, offsets, offsets[1:]))
    return [(position, rows, _Masses.of(block.weights[rows])) for position, rows in runs]

"""Distances that solve a small optimisation problem for each pair of bags."""

from collections.abc import Callable

import numpy as np

from ..bags import FloatArray
from ..options import check_memory
from ..parallel import check_stopped, run_tasks
from .blocks import Block, Pass, cut
from .matrix import Job

RESOLVED = 1e-4
"""The solver settles costs to about 1e-14 of the largest, so the result must not lie far below."""


def matching(job: Job) -> FloatArray:
    return _each_pair(job, lambda costs, *_: _assign(costs))


def emd(job: Job) -> FloatArray:
    from ot.lp.emd_wrap import emd_c  # `ot.emd` spends longer on checks than on small problems.

    def transport(costs: FloatArray, ours: FloatArray, theirs: FloatArray) -> FloatArray:
        plan, _, _, _, status = emd_c(ours, theirs, costs, 2**62, 1)
        if status != 1:
            raise RuntimeError(f"The transport solver failed, with status {status}.")
        return plan

    def solve(costs: FloatArray, ours: FloatArray, theirs: FloatArray) -> float:
        n, m = costs.shape
        if n == 1 or m == 1:
            return float(ours @ costs @ theirs / (ours.sum() * theirs.sum()))
        if n == m and not weighted:
            return _assign(costs)
        # Whole masses keep every flow exact; others leave crumbs of rounding.
        ours, theirs = ours * theirs.sum(), theirs * ours.sum()
        mass, ceiling = ours.sum(), costs.max()
        result, capped = 0.0, costs
        while ceiling > 0:
            plan = transport(capped / ceiling, ours, theirs)
            if weighted:
                plan[plan < 1e-14 * np.minimum.outer(ours, theirs).clip(mass / (n + m))] = 0
            used = plan > 0
            if capped is not costs and costs[used].max() > ceiling:
                break
            result = float(plan[used] @ costs[used] / mass)
            # Capping costs that the plan does not use lets the solver see the small ones.
            lower = costs[used].max() * min(n + m, 100)
            if result > RESOLVED * ceiling or lower > ceiling / 2:
                break
            ceiling, capped = lower, np.minimum(costs, lower)
        return result

    weighted = any(bags.instance_weights is not None for bags in (job.bags, job.columns))
    return _each_pair(job, solve)


def _assign(costs: FloatArray) -> float:
    from scipy.optimize import linear_sum_assignment

    return float(costs[linear_sum_assignment(costs)].sum() / min(costs.shape))


def _each_pair(
    job: Job, solve: Callable[[FloatArray, FloatArray, FloatArray], float]
) -> FloatArray:
    n, m = int(job.bags.sizes.max()), int(job.columns.sizes.max())
    check_memory(
        64 * n * m,
        f"Matching bags of {n:,} and {m:,} instances",
        "Use a distance such as smd, or fewer instances per bag.",
    )
    sweep = Pass(job.bags, job.others, job.metric, "nearest")
    out = np.zeros((len(job.bags), len(job.columns)))

    def work(pair: tuple[Block, Block]) -> None:
        a, b = pair
        singles = np.arange(len(b.side.owners) + 1)
        [(costs, _)] = sweep.scan([(a.side, b.side._replace(offsets=singles, owners=singles[:-1]))])
        ours, theirs = sweep.weights[0][a.rows], sweep.weights[-1][b.rows]
        rows, columns = (_runs(block) for block in pair)
        for i, row in rows:
            check_stopped()
            for j, column in columns:
                if not sweep.same or i < j:
                    out[i, j] = solve(costs[row, column], ours[row], theirs[column])
                    if sweep.same:
                        out[j, i] = out[i, j]

    blocks = [sweep.split(i, cut(c.offsets, 256, 32)) for i, c in enumerate(sweep.collections)]
    pairs = [(a, b) for i, a in enumerate(blocks[0]) for b in blocks[-1][i * sweep.same :]]
    run_tasks(work, pairs, n_jobs=job.n_jobs, title="Distances")
    return out


def _runs(block: Block) -> list[tuple[int, slice]]:
    """Each bag's position in its collection, and its rows in the block."""
    offsets = block.side.offsets.tolist()
    return list(enumerate(map(slice, offsets, offsets[1:]), block.bags.start))

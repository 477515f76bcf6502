"""The members that compare whole bags: kernel ridge regressions to a matrix of targets.

Ridge regression stands in for an SVM because one factorisation gives both the model and, exactly,
what it would say of each group of bags had that group been left out.
"""

from collections.abc import Sequence
from copy import copy
from functools import partial
from itertools import product
from typing import Any, Self

import numpy as np
from scipy import linalg

from ..bags import Bags, FloatArray, as_bags, digest
from ..distances import DISTANCES, keeps_table
from ..runtime.memory import check_memory
from ..runtime.parallel import count_threads, run_tasks
from ..transformers import BagImputer, BagScaler
from .ranks import find_quantiles, mid_ranks
from .similarities import SIMILARITIES, Similarity
from .task import Task

RIDGE = 0.02
"""The penalty, as a share of the kernel's variance."""
N_QUANTILES = 128
MOST_SECONDS = 5.0

NEAREST = ("smd", "hmd_to", "hmd_from", "single")
"""The similarities that one pass over all pairs of instances gives."""
JOINT = {"joint": (*NEAREST, "pooled")}
"""A view whose kernel is the mean of several. Any other view is one of `SIMILARITIES`."""
SCALINGS = ("none", "standard", "rank")
MEMBERS = (
    *product(NEAREST, ("none", "standard")),
    *product(("pooled", "joint"), SCALINGS),
    *product(["whitened_mean"], ("standard", "rank")),
    *product(("wide_kernel", "narrow_kernel"), ["rank"]),
)
"""Each as a view and a scaling."""


def kernel_ridge(kernel: FloatArray, task: Task) -> tuple[FloatArray, FloatArray, FloatArray]:
    """The coefficients, the intercept, and each bag's scores with its group left out.

    With P the inverse of the system (its intercept eliminated) and α = P Y, the residuals of a
    left-out group g are P_gg⁻¹ α_g (An, Liu and Venkatesh, 2007).
    """
    n = len(kernel)
    # The floor keeps a constant kernel solvable, and rounding errors from passing for a signal.
    penalty = max(RIDGE * (kernel.trace() / n - kernel.mean()), 1e-6)
    system = kernel.T.copy(order="F")
    system[np.diag_indices(n)] += penalty
    factor = linalg.cholesky(system, lower=True, overwrite_a=True, check_finite=False)
    # The system's inverse is RᵀR. Only its diagonal blocks are needed, so it is never formed.
    root = linalg.lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]
    sums = root.T @ root.sum(axis=1)
    intercept = sums @ task.targets / sums.sum()
    coefficients = root.T @ (root @ (task.targets - intercept))
    diagonal = np.einsum("ij,ij->j", root, root) - sums**2 / sums.sum()
    residuals = coefficients / diagonal[:, None]
    for group in np.flatnonzero(np.bincount(task.groups) > 1) if task.groups.any() else []:
        rows = np.flatnonzero(task.groups == group)
        block = root[:, rows].T @ root[:, rows] - np.outer(sums[rows], sums[rows]) / sums.sum()
        residuals[rows] = np.linalg.solve(block, coefficients[rows])
    return coefficients, intercept, task.targets - residuals


class ExactMembers:
    """Members, each given as a view and a scaling, that keep the training bags in float64."""

    def __init__(self, names: Sequence[tuple[str, str]]) -> None:
        self.names = names

    def fit(self, bags: Bags, task: Task, n_jobs: int | None) -> list[FloatArray]:
        """Learn, and return each member's held-out scores. `weigh` must follow."""
        matrices = 12 + 4 * min(count_threads(n_jobs), len(self.names))
        check_memory(
            8 * (matrices * len(bags) ** 2 + 3 * bags.n_instances * bags.n_features),
            f"Comparing {len(bags):,} bags with each other",
            "Use fewer threads, or InstanceClassifier.",
        )
        self.imputer = BagImputer().fit(as_bags(bags, allow_missing=True).present())
        self.bags = self._prepare(bags)
        self.scaler = BagScaler().fit(self.bags)
        self.quantiles = find_quantiles(self.bags.instances, N_QUANTILES)
        self.training: dict[str, Bags] = {}
        self.similarities: dict[tuple[str, str], Similarity] = {}
        fits: dict[tuple[str, str], Any] = {}
        for scaling in dict.fromkeys(scaling for _, scaling in self.names):
            fits |= self._fit_scaling(scaling, task, n_jobs)
        self._coefficients, self._intercepts, held_out = zip(
            *(fits[name] for name in self.names), strict=True
        )
        return list(held_out)

    def _fit_scaling(self, scaling: str, task: Task, n_jobs: int | None) -> dict[Any, Any]:
        """By member, what `kernel_ridge` gives. Only one scaling's kernels are held at a time."""
        self.training[scaling] = self._scale(self.bags, scaling)
        shared = self.training[scaling].shared()
        members = [member for member in self.names if member[1] == scaling]
        keys = list(dict.fromkeys(key for member in members for key in _parts(member)))
        self.similarities |= {key: copy(SIMILARITIES[key[0]]) for key in keys}

        def learn(key: tuple[str, str]) -> FloatArray:
            return self.similarities[key].learn(shared, task)

        def fit(member: tuple[str, str]) -> tuple[FloatArray, FloatArray, FloatArray]:
            first, *others = (kernels[key] for key in _parts(member))
            return kernel_ridge(sum(others, first) / (1 + len(others)), task)

        run = partial(run_tasks, n_jobs=n_jobs, title="Members")
        kernels = dict(zip(keys, run(learn, keys), strict=True))
        return dict(zip(members, run(fit, members), strict=True))

    def weigh(self, weights: FloatArray) -> None:
        """Merge the members into one intercept, and one table of coefficients for each kernel."""
        self.intercept = weights @ self._intercepts
        self.coefficients: dict[tuple[str, str], Any] = {}
        for member, weight, own in zip(self.names, weights, self._coefficients, strict=True):
            for key in _parts(member) if weight else []:
                share = weight / len(_parts(member))
                self.coefficients[key] = self.coefficients.get(key, 0) + share * own
        self.similarities = {key: self.similarities[key] for key in self.coefficients}
        self.training = {scaling: self.training[scaling] for _, scaling in self.coefficients}

    def scores(self, bags: Bags, n_jobs: int | None) -> FloatArray:
        """The members' weighted sum, by bag and target. Shared bags are compared only once."""
        key = "exact scores", digest(self.intercept, *self.coefficients.values())
        return bags.recall(key, partial(self._scores, bags, n_jobs), against=self.bags)

    def _scores(self, bags: Bags, n_jobs: int | None) -> FloatArray:
        bags = self._prepare(bags)
        queries = {scaling: self._scale(bags, scaling).shared() for scaling in self.training}

        def score(key: tuple[str, str]) -> FloatArray:
            kernel = self.similarities[key].between(queries[key[1]], self.training[key[1]])
            return kernel @ self.coefficients[key]

        parts = run_tasks(score, list(self.coefficients), n_jobs=n_jobs, title="Members")
        return sum(parts, self.intercept)

    def _prepare(self, bags: Bags) -> Bags:
        bags = as_bags(bags, allow_missing=True).present()
        return self.imputer.transform(bags) if bags.has_missing else bags

    def _scale(self, bags: Bags, scaling: str) -> Bags:
        if scaling == "rank":
            return bags.map_instances(
                partial(mid_ranks, quantiles=self.quantiles),
                key=("rank", digest(self.quantiles)),
                feature_names=bags.feature_names,
            )
        return self.scaler.transform(bags) if scaling == "standard" else bags

    def export_state(self) -> dict[str, Any]:
        """All that `scores` needs.

        bags : the training bags, with missing values filled by `imputer`.
        scaler, quantiles : for the scalings "standard" and "rank".
        kernels : for each, its name in `SIMILARITIES`, its scaling, its attributes, and the
            coefficients by training bag and target. `intercept` is added to their sum.
        """
        return {
            "bags": self.bags,
            "imputer": self.imputer,
            "scaler": self.scaler,
            "quantiles": self.quantiles,
            "intercept": self.intercept,
            "kernels": [
                [*key, vars(self.similarities[key]), coefficients]
                for key, coefficients in self.coefficients.items()
            ],
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        new = cls(())
        new.bags, new.imputer, new.scaler = state["bags"], state["imputer"], state["scaler"]
        new.quantiles, new.intercept = state["quantiles"], state["intercept"]
        new.similarities, new.coefficients = {}, {}
        for name, scaling, attributes, coefficients in state["kernels"]:
            new.similarities[name, scaling] = similarity = copy(SIMILARITIES[name])
            vars(similarity).update(attributes)
            new.coefficients[name, scaling] = coefficients
        scalings = {scaling for _, scaling in new.coefficients}
        new.training = {scaling: new._scale(new.bags, scaling) for scaling in scalings}
        return new


def _parts(member: tuple[str, str]) -> list[tuple[str, str]]:
    """The similarities in a member's kernel, each with its scaling."""
    view, scaling = member
    return [(name, scaling) for name in JOINT.get(view, [view])]


def exact_seconds(bags: Bags) -> float:
    """Roughly what one core needs to fit `MEMBERS`."""
    n, tables = len(bags), bags.n_instances * bags.n_features * 2.5e-7
    # Without a table of nearest instances, each distance on each scaling makes its own pass.
    nearest = (3 if keeps_table(bags) else 8) * DISTANCES["smd"].seconds(bags, bags)
    set_kernels = 2 * DISTANCES["convolution"].seconds(bags, bags)
    return 0.02 + tables + nearest + set_kernels + n**2 * (6e-7 + 3e-10 * n)


def affords_exact(bags: Bags) -> bool:
    """Whether the bags are few and small enough. It depends on their shape, not on the machine."""
    return exact_seconds(bags) <= MOST_SECONDS

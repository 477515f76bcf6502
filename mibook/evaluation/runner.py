"""The one loop over folds. What goes through it gains threads, the cache and Dask."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from sklearn import config_context, get_config

from ..bags import Bags
from ..runtime.blas import one_blas_thread
from ..runtime.cache import Arrays
from ..runtime.parallel import count_threads
from ..runtime.resources import map_jobs, spreads

Part = TypeVar("Part")
Given = TypeVar("Given")


def run_folds(
    work: Callable[[Bags, Part, Given], Arrays],
    bags: Bags,
    folds: Sequence[Part],
    given: Given,
    *,
    n_jobs: int | None = None,
    first_alone: bool = False,
    are_long: bool = False,
    title: str = "Folds",
) -> list[Arrays]:
    """`work(bags, fold, given)` for each fold, in the folds' order.

    Parameters
    ----------
    work : returns a list of plain arrays, and depends on its arguments alone. To be cached, it
        must be a function of an installed package.
    first_alone : the first fold computes much that the others reuse. It then runs by itself and
        on every core, where other folds would only wait for it.
    are_long : a fold takes seconds. One that would be left over then runs on every core too.

    Examples
    --------
    >>> run_folds(lambda bags, fold, _: [bags.sizes[fold[1]]], Bags([[[0]], [[1], [2]]]),
    ...           [([0], [1]), ([1], [0])], None)
    [[array([2])], [array([1])]]
    """
    # Tables stay arrays, whatever output the user has asked of scikit-learn.
    shared = work, given, get_config() | {"transform_output": "default"}
    results: dict[int, Arrays] = {}
    # scikit-learn edits the warning filters in ways that threads can leave behind.
    with one_blas_thread(), warnings.catch_warnings():
        waiting = list(range(len(folds)))
        if n_jobs is None and (len(folds) == 1 or not spreads()):
            alone = [waiting.pop(0)] if first_alone or len(folds) == 1 else []
            if are_long and len(waiting) % count_threads(None) == 1:
                alone.append(waiting.pop(0))
            results |= {index: _run(bags, shared, folds[index]) for index in alone}
        if waiting:
            map_jobs(
                _run,
                [*folds, bags, shared],
                [(len(folds), len(folds) + 1, index) for index in waiting],
                lambda job, result: results.update({job[-1]: result}),
                n_jobs=n_jobs,
                title=title,
            )
    return [results[index] for index in range(len(folds))]


def _run(bags: Bags, shared: tuple[Any, Any, dict[str, Any]], fold: Any) -> Arrays:
    work, given, sklearn_config = shared
    with config_context(**sklearn_config):  # These settings do not reach other threads.
        return work(bags, fold, given)

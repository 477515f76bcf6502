"""Side-by-side timing, shared by the speed scripts."""

import time
from collections.abc import Callable, Mapping
from typing import Any


def race(
    runners: Mapping[str, Callable[[], Any]], *, rounds: int = 5, patience: float = 3.0
) -> tuple[dict[str, float], dict[str, Any]]:
    """Each runner's best time in seconds, and its answer.

    The runners take turns. The first round may compile or fill caches, so every runner has at least
    two; one that has used up `patience` seconds then sits out.
    """
    times: dict[str, list[float]] = {name: [] for name in runners}
    answers = {}
    for turn in range(rounds + 1):
        for name, run in runners.items():
            if turn < 2 or sum(times[name][1:]) < patience:
                time.sleep(0.15)  # OpenBLAS's threads spin for a while after their last call.
                start = time.perf_counter()
                answers[name] = run()
                times[name].append(time.perf_counter() - start)
    return {name: min(each) for name, each in times.items()}, answers

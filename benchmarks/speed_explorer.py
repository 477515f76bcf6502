"""How long the explorer takes to repaint on Musk2, from a control's move to its last panel.

Each move is to a value not tried before, so no finished panel is reused. The times end when the
widgets hold the results, and leave out the browser's own drawing.
"""

import time
from statistics import median

import mibook
from mibook.distances import DISTANCES
from mibook.explorers.controls import VIEWS

DATA = mibook.load("musk2")


def moves(view: str, name: str, values: list, **settings: object) -> list[tuple[float, ...]]:
    """For each value, the milliseconds to the score, to the whole view, and of CPU time."""
    explorer = mibook.explore(DATA, **settings)
    explorer.tabs.selected_index = list(VIEWS).index(view)
    explorer.wait()
    panes, painted, times = explorer.panes[view], [], []
    panes[0].observe(lambda _: painted.append(time.perf_counter()), "_dom_classes")
    for value in values:
        start, used = time.perf_counter(), time.process_time()
        explorer.controls[name].value = value
        explorer.wait()
        times.append((painted[-1] - start, time.perf_counter() - start, time.process_time() - used))
        if errors := [pane.text.value for pane in panes if "mibook-error" in pane.text.value]:
            raise SystemExit(errors[0])
    explorer.close()
    return [tuple(1000 * each for each in row) for row in times]


def report(title: str, target: int, times: list[tuple[float, ...]]) -> None:
    score, whole, cpu = map(median, zip(*times, strict=True))
    outcome = "met" if whole <= target else "missed"
    print(f"{title:34}{score:7.0f}{whole:7.0f}{cpu:7.0f}{target:8}  {outcome}", flush=True)


def main() -> None:
    others = [name for name in DISTANCES if name not in ("smd", "emd")]
    warm = mibook.explore("musk1").wait()  # Compile the kernels.
    for name in others:
        warm.controls["distance"].value = name
        warm.wait()
    warm.close()

    print(f"{'Median in ms, default folds':34}{'score':>7}{'view':>7}{'CPU':>7}{'target':>8}")
    for score in (None, "auto"):
        times = moves("Distances", "n_neighbors", [1, 5, 7, 9, 11], score=score)
        report(f"neighbours, score={score!r}", 200, times)
    for name, rule, values in (
        ("threshold", "above", [-0.1, -0.05, 0.05, 0.1, 0.15]),
        ("share", "fraction", [0.1, 0.3, 0.45, 0.7, 0.9]),
    ):
        times = moves("Weights", name, values, score="pearson", selection=rule)
        report(f"{name} of selection={rule!r}", 200, times)
    for name in others:
        report(f"distance from smd to {name}", 1000, moves("Distances", "distance", [name]))


if __name__ == "__main__":
    main()

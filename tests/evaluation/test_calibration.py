"""A small, seeded part of benchmarks/calibration.py: the designs that are hardest to get right."""

import runpy
from pathlib import Path

import pytest

SIMULATION = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "calibration.py"))
DESIGNS = SIMULATION["DESIGNS"]


@pytest.mark.parametrize(
    ("design", "signal"),
    [("rare: 95 + 5", 3), ("6 groups", 1.2), ("split: 16 groups", 1.2), ("numbers: 30 bags", 1.2)],
)
def test_intervals_cover_the_truth_without_needless_width(design, signal):
    runs = SIMULATION["intervals"](DESIGNS[design], signal, 50)
    table = SIMULATION["coverage"](runs)
    assert table["cover"].mean() >= 0.92
    assert table["width"].median() < 2
    # Neighbours often call no bag of a rare class, and then show no spread in this score.
    of_mcc = runs.query("score == 'mcc' and method == 'neighbours'")
    assert (~of_mcc["truth"].between(of_mcc["low"], of_mcc["high"])).sum() <= 4


def test_false_claims_are_rare_and_true_ones_are_made():
    rates = SIMULATION["claims"](DESIGNS["split: 40 + 40"], 30)
    assert rates[["guessing", "baseline", "method", "features", "giveaway"]].max() <= 0.1
    assert rates[["power", "feature power"]].min() > 0.9

"""The data sets of `auto_accuracy.py`: named, simulated, and files in a folder of public data."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from rare_cells import read_leukaemia

import mibook
from mibook.data.named import BENCHMARKS

FILES: dict[str, tuple[str, dict[str, Any]]] = {
    "corel10": ("benchmarks/corel10.csv", {"bag": "image", "label": "category"}),
    "newsgroups1": ("benchmarks/newsgroups1.csv", {}),
    "hockey": (
        "benchmarks/newsgroups-hockey.txt",
        {"bag": 0, "label": 1, "drop": [2], "instance_label": 3},
    ),
    "mutagenesis-atoms": ("benchmarks/mutagenesis-atoms.arff", {}),
    "mutagenesis-chains": ("benchmarks/mutagenesis-chains.arff", {}),
    "thrush": ("formats/miml_birds.arff", {"label": "SWTH"}),
    "wren": ("formats/miml_birds.arff", {"label": "PAWR"}),
    "kidney": ("cohorts/kidney.h5ad", {"bag": "sampleID", "label": "status"}),
}
"""Each with its place in the folder, and the options that `load` needs."""
SIGNALS = ("dense", "sparse", "witness", "noise")


def wide_cohort(signal: str, seed: int, n_bags: int = 60) -> mibook.Dataset:
    """Bags of 20 instances and 300 features, in which ten factors vary by patient and instance.

    Class 1 is moved a little in every feature ("dense"), more in five ("sparse"), far in three
    of its instances ("witness"), or not at all ("noise").
    """
    rng = np.random.default_rng(seed)
    loadings, direction = rng.normal(size=(10, 300)) / 3, rng.choice([-1.0, 1.0], 300)
    shift = np.zeros((20, 300))
    if signal == "dense":
        shift += 0.1 * direction
    elif signal == "sparse":
        shift[:, :5] = 0.9
    elif signal == "witness":
        shift[:3, :40] = 1.5
    labels = np.arange(n_bags) % 2
    factors = rng.normal(size=(n_bags, 20, 10)) + 0.7 * rng.normal(size=(n_bags, 1, 10))
    noise = rng.normal(size=(n_bags, 20, 300)) + 0.3 * rng.normal(size=(n_bags, 1, 300))
    bags = factors @ loadings + noise + labels[:, None, None] * shift
    return mibook.Dataset(mibook.Bags(list(bags)), labels)


def list_sets(folder: Path | None, seed: int) -> dict[str, Callable[[], mibook.Dataset]]:
    """By name, what loads each set. The seed is that of the simulated ones."""
    sets = {name: partial(mibook.load, name) for name in BENCHMARKS}
    if folder:
        for name, (place, options) in FILES.items():
            sets[name] = partial(mibook.load, folder / place, **options)
        sets["leukaemia"] = partial(read_leukaemia, folder)
    return sets | {f"wide {each}": partial(wide_cohort, each, seed) for each in SIGNALS}

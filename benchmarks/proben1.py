"""Test error of the incremental network beside MLPClassifier, on the four PROBEN1 splits.

    python benchmarks/proben1.py FOLDER [--seeds 20]

FOLDER holds cancer1.dt, diabetes1.dt, glass1.dt and thyroid1.dt (Prechelt, 1994). Every model
learns from the training rows, standardised, and stops early on the validation rows. The network
runs with its defaults. MLPClassifier runs with its own, and with a size and penalty chosen on the
validation rows.
"""

import argparse
import copy
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from mibook import IncrementalNetworkClassifier, load

Part = tuple[np.ndarray, np.ndarray]

NAMES = ("cancer1", "diabetes1", "glass1", "thyroid1")
MLP_SETTINGS = [
    {"hidden_layer_sizes": (units,), "alpha": alpha, "learning_rate_init": 0.01}
    for units, alpha in product((16, 100), (1e-4, 1e-2, 1.0))
]
MAX_EPOCHS, PATIENCE = 1000, 30


def read_parts(path: Path) -> list[Part]:
    """The training, validation and test rows, scaled by the first of them."""
    data = load(path)
    X, part = data.bags.instances, data.instance_columns["part"].to_numpy()
    X = StandardScaler().fit(X[part == "training"]).transform(X)
    return [(X[part == at], data.labels[part == at]) for at in ("training", "validation", "test")]


def fit_mlp(train: Part, validation: Part, seed: int, **settings: Any) -> tuple[float, Any]:
    """The least validation loss over the epochs, and the model that had it."""
    # Its own early stopping would split off other rows. A seed would repeat one shuffle each epoch.
    model = MLPClassifier(random_state=np.random.RandomState(seed), **settings)
    classes, (X, y) = np.unique(np.r_[train[1], validation[1]]), validation
    least, best, best_epoch = np.inf, model, 0
    for epoch in range(MAX_EPOCHS):
        said = model.partial_fit(*train, classes=classes).predict_proba(X)
        loss = -np.log(said[classes == y[:, None]].clip(1e-15)).mean()
        if loss < least:
            least, best, best_epoch = loss, copy.deepcopy(model), epoch
        elif epoch - best_epoch >= PATIENCE:
            break
    return least, best


def measure(path: Path, n_seeds: int) -> pd.DataFrame:
    """Test error in %, with a row per seed and a column per model."""
    train, validation, test = read_parts(path)
    settings = min(
        MLP_SETTINGS,
        key=lambda tried: sum(fit_mlp(train, validation, seed, **tried)[0] for seed in range(3)),
    )
    print(f"{path.stem}: MLPClassifier with {settings}", flush=True)
    rows = []
    for seed in range(n_seeds):
        models = {
            form: IncrementalNetworkClassifier(form=form, random_state=seed).fit(
                *train, X_val=validation[0], y_val=validation[1]
            )
            for form in ("ilia1", "ilia2")
        }
        models["tuned MLP"] = fit_mlp(train, validation, seed, **settings)[1]
        models["default MLP"] = fit_mlp(train, validation, seed)[1]
        rows.append({name: 100 * (1 - model.score(*test)) for name, model in models.items()})
    return pd.DataFrame(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=20)
    options = parser.parse_args()
    paths = [options.folder / f"{name}.dt" for name in NAMES]
    if missing := [path.name for path in paths if not path.is_file()]:
        parser.error(f"{options.folder} lacks {', '.join(missing)}")
    with threadpool_limits(1):
        errors = pd.concat({path.stem: measure(path, options.seeds) for path in paths})
    means, deviations = errors.groupby(level=0).mean(), errors.groupby(level=0).std()
    print(f"\nTest error in %: mean ± standard deviation over {options.seeds} seeds")
    print(means.map("{:.2f}".format) + deviations.map(" ± {:.2f}".format))
    for form, rival in product(("ilia1", "ilia2"), ("tuned MLP", "default MLP")):
        wins = (means[form] <= means[rival] + 1e-9).sum()
        print(f"{form} matches or beats the {rival} on {wins} of {len(means)}.")


if __name__ == "__main__":
    main()

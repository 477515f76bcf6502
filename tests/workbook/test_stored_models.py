"""Model files as users have them. Never replace one that a release wrote: add others beside it.

`python tests/workbook/test_stored_models.py` writes those of today's format that are missing.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline

import mibook
from mibook import classifiers
from mibook.evaluation import METHODS
from mibook.workbook import predict, save_model
from mibook.workbook.model import fit_model
from mibook.workbook.modelfile import FORMAT

STORED = Path(__file__).with_name("models")
# Between them, these use each way in which an estimator is stored.
KINDS = {
    "classification": {
        "set_kernel": make_pipeline(mibook.BagScaler(), classifiers.SetKernelClassifier()),
        "pooled_svm": METHODS["mean-pooled"].estimator(),
        "pooled_linear": METHODS["pooled_linear"].estimator(),
        "instance": classifiers.InstanceClassifier(),
        "attention": classifiers.AttentionClassifier(),
        "auto": classifiers.AutoBagClassifier(),
    },
    "regression": {
        "knn": classifiers.BagKNeighborsRegressor(),
        "auto": classifiers.AutoBagRegressor(),
    },
}


def cells(start, task):
    """Data that no random generator's release can change."""
    rows = np.arange(start, start + 96)
    slides = rows // 4
    area = np.sin(rows**2) + 3 * (slides % 2) * (rows % 4 == 0)
    label = np.where(slides % 2, "tumour", "normal")
    if task == "regression":
        label = np.repeat(area.reshape(-1, 4).mean(axis=1), 4)
    return pd.DataFrame({"slide": slides, "label": label, "area": area, "hue": np.cos(rows**2)})


def answers(path):
    return predict(path, cells(400, "").drop(columns="label"))[0].drop(columns="outside_features")


@pytest.mark.filterwarnings("error:Fitted again")
@pytest.mark.parametrize("path", sorted(STORED.glob("*.mibook")), ids=lambda path: path.stem)
def test_a_stored_model_predicts_what_it_did(path):
    expected = pd.read_csv(path.with_suffix(".csv"))
    found = answers(path)[list(expected)].astype({"bag": int})
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, atol=1e-3)


def test_todays_format_is_among_them():
    assert len(list(STORED.glob(f"{FORMAT}-*.mibook"))) >= sum(map(len, KINDS.values()))


if __name__ == "__main__":
    for task, methods in KINDS.items():
        data = mibook.load(cells(0, task), bag="slide", label="label", task=task)
        for name, method in methods.items():
            if not (path := STORED / f"{FORMAT}-{name}-{task}.mibook").exists():
                save_model(fit_model(method, data), path, data)
                answers(path).to_csv(path.with_suffix(".csv"), index=False, float_format="%.6g")

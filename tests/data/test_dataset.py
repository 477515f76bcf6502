import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from mibook import Bags, Dataset, load

LABELS = np.arange(40) % 2


@pytest.fixture
def noise(rng):
    return [rng.normal(size=(size, 3)) for size in rng.integers(2, 6, size=40)]


def section(heading, arrays, labels=LABELS, **more):
    return Dataset(Bags(arrays, allow_missing=True), labels, **more).summary().sections[heading]


def test_labels_must_fit_the_bags():
    with pytest.raises(ValueError, match="one per bag"):
        Dataset([[[1]], [[2]]], [0])
    with pytest.raises(ValueError, match="a value per instance"):
        Dataset([[[1], [2]]], [0], instance_labels=[[0]])


def test_the_checksum_follows_the_content_alone():
    arrays = [[[1], [2]], [[3]]]
    data = Dataset(Bags(arrays), [0, 1])
    assert replace(data, name="other", notes=("note",)).checksum == data.checksum
    others = [
        Bags([[[1], [2]], [[4]]]),
        Bags([[[1]], [[2], [3]]]),
        Bags(arrays, [[1, 2], [1]]),
        Bags(arrays, groups=[0, 0]),
        Bags(arrays, ids=["a", "b"]),
        Bags(arrays, feature_names=["a"]),
    ]
    changed = [replace(data, bags=bags) for bags in others] + [replace(data, labels=[1, 0])]
    assert len({each.checksum for each in [data, *changed]}) == 8


def test_the_summary_counts():
    data = Dataset([[[1, 7], [2, 7]], [[3, 7]], [[4, 7]] * 5], ["a", "b", "a"], credit="Someone")
    assert data.summary().sections == {
        "Size": ["3 bags, 8 instances, 2 features"],
        "Bag sizes": ["1 to 5, median 2"],
        "Classes": ["a: 2 (67%), b: 1 (33%)"],
        "Constant features": ["1: 1"],
        "Duplicate bags": ["none"],
        "Predicts the label alone": ["cannot tell: there are too few bags or groups for the test"],
        "Credit": ["Someone"],
    }


def test_duplicates_are_found_in_any_order_of_instances(noise):
    noise[5] = noise[2][::-1]
    assert section("Duplicate bags", noise) == ["2, 5, with different labels"]


def test_noise_and_constants_predict_nothing(noise):
    arrays = [np.column_stack([bag, np.full(len(bag), 0.1)]) for bag in noise]
    arrays[0][:, 0] = np.nan
    assert section("Predicts the label alone", arrays) == ["none"]


def test_a_telling_feature_is_reported_with_its_auc(noise):
    for bag, label in zip(noise, LABELS, strict=True):
        bag[0, 1] += 4 * label
    auc = roc_auc_score(LABELS, [bag[:, 1].max() for bag in noise])
    found = f"the maximum of feature 1 tells class 1 from the rest (AUC {auc:.2f})"
    assert found in section("Predicts the label alone", noise)


def test_sizes_and_columns_that_ride_along_can_give_the_label_away(rng):
    arrays = [rng.normal(size=(2 + label, 2)) for label in LABELS]
    aside = pd.DataFrame({"scanner": np.repeat(LABELS, 2 + LABELS)})
    found = section("Predicts the label alone", arrays, instance_columns=aside)
    assert found[0].startswith("the bag's size")
    assert "'scanner' (not a feature)" in found[1]


def test_users_text_stays_text():
    text = "<script>$x$\x1b[2J"
    data = Dataset(Bags([[[1]], [[1]]], ids=[text, "b"]), [text, "b"], text, text, notes=(text,))
    assert "<script>" not in data._repr_html_()
    assert data._repr_html_().count("&lt;script&gt;<span>$</span>x") == 5
    assert "\x1b" not in str(data.summary())


def test_the_summary_names_the_features():
    assert load("wine").summary().sections["Features"][0].startswith("'alcohol', 'malic")


def test_reading_a_table_imports_no_library_for_learning(tmp_path):
    (path := tmp_path / "cells.csv").write_text("bag,label,area\na,1,0.5\na,1,0.7\nb,0,0.1\n")
    script = "import sys, mibook; mibook.load(sys.argv[1]); print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", script, path], text=True).split()
    assert "pyarrow" in imported
    assert not {"sklearn", "numba", "scipy.stats", "matplotlib"} & set(imported)

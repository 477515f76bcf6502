"""Pictures of predictions and of evidence put each value where it belongs."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.collections import PolyCollection
from numpy.testing import assert_allclose

from mibook import plots

CURVE = pd.DataFrame(
    {
        "class": "a",
        "sensitivity": [1, 0.6, 0],
        "specificity": [0, 0.9, 1],
        "precision": [0.4, 0.8, 1],
    }
)


def test_curves_of_a_classifier():
    roc, _ = plots.plot_roc(CURVE).axes[0].lines
    assert_allclose(roc.get_xydata(), [[0, 0], [10, 60], [100, 100]])
    curve, guessing = plots.plot_precision_recall(CURVE).axes[0].lines
    assert_allclose(curve.get_xydata(), [[0, 100], [60, 80], [100, 40]])
    assert_allclose(guessing.get_ydata(), 40)


def test_confusion_is_shaded_by_the_true_class():
    (ax,) = plots.plot_confusion(pd.DataFrame([[90, 10], [1, 1]])).axes
    assert_allclose(ax.images[0].get_array(), [[0.9, 0.1], [0.5, 0.5]])
    assert ax.texts[1].get_text() == "10\n10 %"


def test_residuals_are_observed_minus_predicted():
    table = pd.DataFrame({"label": [5.0, 1], "predicted": [3.0, 2]})
    assert_allclose(
        plots.plot_residuals(table).axes[0].collections[0].get_offsets(), [[3, 2], [2, -1]]
    )
    assert_allclose(plots.plot_predictions(table).axes[0].collections[0].get_offsets(), table)


@pytest.mark.parametrize(("n_across", "share"), [(3, 0.92), (51, 1)], ids=["parted", "touching"])
def test_patches_on_a_grid_are_tiles_on_one_scale(n_across, share):
    table = pd.DataFrame(
        256 * np.array(list(np.ndindex(2, n_across, 2))), columns=["bag", "x", "y"]
    )
    first, second, _ = plots.plot_evidence(table.assign(evidence=-table.index), panel="bag").axes
    (tiles,) = first.collections
    assert isinstance(tiles, PolyCollection)
    bounds = tiles.get_paths()[-1].get_extents().bounds
    assert_allclose(bounds, share * np.array([-128, -128, 256, 256]))
    assert tiles.get_array()[-1] == tiles.norm.vmax == second.collections[0].norm.vmax == 0


def test_shares_are_in_per_cent_with_each_class_mean():
    shares = pd.DataFrame(
        {"population": 1, "label": pd.Categorical(list("bab")), "share": [0.1, 0, 0.3]}
    )
    (ax,) = plots.plot_shares(shares).axes
    assert_allclose([each.get_segments()[0][0, 0] for each in ax.collections], [0, 20])

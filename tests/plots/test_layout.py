"""Every plot, with the longest names, at its own width and at a phone's."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_rgb
from scipy.spatial.distance import pdist, squareform

from mibook import plots
from mibook.plots.labels import fit, text_width
from mibook.plots.style import PALETTE

RNG = np.random.default_rng(0)
CLASSES = [
    f"Invasive ductal carcinoma of no special type, moderately differentiated, grade {grade}, "
    "with lymphovascular invasion and clear margins"
    for grade in (1, 2, 3)
]
IDS = [f"TCGA-A{i}-A0SK-01Z-00-DX1.A44D70FA-4D96-43F4" for i in range(4)]
FEATURES = [f"Intensity_MeanIntensity_Channel{i}_Nuclei_Expanded_Corrected" for i in range(6)]
ESTIMATES = pd.DataFrame(
    [(name, kind, part) for name in FEATURES for kind in CLASSES for part in IDS[:3]],
    columns=["method", "class", "part"],
).assign(mean=RNG.random(54), low=0.0, high=1.0, x=np.arange(54))
RANKING = pd.DataFrame({"feature": FEATURES, "criterion": range(6, 0, -1), "median_rank": 2})
BAGS, WEIGHTS = RNG.random((4, 9, 4)), RNG.random((4, 9))
LINKS = pd.DataFrame({"distance": ["single", "hmd", "emd"], "i": 0, "j": 1, "share": 1})
LONG = "Balanced accuracy on held-out bags, with its 95 % interval"
TILES = pd.DataFrame(
    [(f"{name}\ntrue {CLASSES[0]}", x, y) for name in IDS for x, y in np.ndindex(12, 9)],
    columns=["title", "x", "y"],
).assign(evidence=RNG.normal(size=432), true=lambda table: table["evidence"] > 2)
PROFILE = pd.DataFrame({"population": np.repeat([1, 2], 6), "feature": FEATURES * 2}).assign(
    low=1, median=2, high=3, rest_low=-1, rest_median=0, rest_high=1
)
SHARES = pd.DataFrame(
    {"population": np.repeat([1, 2], 30), "label": pd.Categorical(CLASSES * 20)}
).assign(share=RNG.random(60) / 100)
CURVES = pd.DataFrame({"class": np.repeat(CLASSES, 5), "sensitivity": [0, 0.5, 0.8, 0.9, 1] * 3})
CURVES["specificity"] = CURVES["precision"] = 1 - CURVES["sensitivity"] ** np.repeat([2, 4, 8], 5)
CURVES = CURVES.assign(predicted=CURVES["sensitivity"], observed=RNG.random(15), low=0.0, high=1.0)
NUMBERS = pd.DataFrame(1e5 * RNG.normal(size=(50, 2)), columns=["label", "predicted"])

DRAW = {
    "evidence": lambda: plots.plot_evidence(TILES, panel="title", marked="true"),
    "evidence as dots": lambda: plots.plot_evidence(TILES.assign(x=RNG.normal(size=432))),
    "top_instances": lambda: plots.plot_top_instances(
        pd.DataFrame({"side": CLASSES * 12, "true": True}),
        BAGS.reshape(36, 4),
        (2, 2),
        marked="true",
    ),
    "profile": lambda: plots.plot_profile(PROFILE),
    "shares": lambda: plots.plot_shares(SHARES),
    "shares of numbers": lambda: plots.plot_shares(SHARES.assign(label=RNG.random(60)), label=LONG),
    "confusion": lambda: plots.plot_confusion(pd.DataFrame(np.eye(3) * 9 + 1, CLASSES, CLASSES)),
    "confusion of many": lambda: plots.plot_confusion(pd.DataFrame(np.eye(14))),
    "roc": lambda: plots.plot_roc(CURVES, marked=CURVES[2:3]),
    "precision_recall": lambda: plots.plot_precision_recall(CURVES[:5]),
    "calibration": lambda: plots.plot_calibration(CURVES),
    "predictions": lambda: plots.plot_predictions(NUMBERS, label=FEATURES[0]),
    "residuals": lambda: plots.plot_residuals(NUMBERS, label=FEATURES[0]),
    "learning_curve": lambda: plots.plot_learning_curve(
        ESTIMATES[:5].assign(n_bags=[10, 20, 40, 60, 80]), references={"guessing": 0.5}
    ),
    "intervals": lambda: plots.plot_intervals(
        ESTIMATES, series="class", panel="part", xlabel=LONG, title=CLASSES[0]
    ),
    "curves": lambda: plots.plot_curves(
        ESTIMATES, x="x", series="class", panel="part", xlabel=LONG, ylabel=LONG
    ),
    "links": lambda: plots.plot_links(
        BAGS[0, :, :2], BAGS[1, :, :2], LINKS, dict.fromkeys(LINKS["distance"], 1.0)
    ),
    "matrix": lambda: plots.plot_matrix(RNG.random((40, 40)), np.repeat(CLASSES, [30, 8, 2])),
    "map": lambda: plots.plot_map(RNG.random((30, 2)), CLASSES * 10),
    "ranking": lambda: plots.plot_ranking(RANKING.assign(best_rank=1, worst_rank=4), method="ad"),
    "segmentation": lambda: plots.plot_segmentation(
        0.2, 0.6, pd.DataFrame({"gap": [0.5], "share": 0.5, "low": 0.4, "high": 0.6})
    ),
    "feature_image": lambda: plots.plot_feature_image(range(4), (2, 2), label=LONG),
    "orders": lambda: plots.plot_orders(
        pd.DataFrame({"ordering": "sd", "rank": [1, 2, 3], "kind": CLASSES}), CLASSES
    ),
    "weighted_bags": lambda: plots.plot_weighted_bags(BAGS, WEIGHTS, names=IDS),
    "weighted_bags as pictures": lambda: plots.plot_weighted_bags(
        BAGS, WEIGHTS, names=[f"Bag {name}, class {CLASSES[0]}" for name in IDS], image_shape=(2, 2)
    ),
    "nearest_distances": lambda: plots.plot_nearest_distances(
        {f"Useful: bag {name}, instance 3": (WEIGHTS[0], WEIGHTS[1]) for name in IDS[:2]}
    ),
    "agreement": lambda: plots.plot_agreement(pd.DataFrame(np.eye(6), FEATURES, FEATURES)),
    "scores": lambda: plots.plot_scores(pd.DataFrame(100 * np.eye(6), FEATURES, FEATURES)),
}


def shown_texts(figure):
    texts = [*figure.texts, *(text for legend in figure.legends for text in legend.texts)]
    for ax in figure.axes:
        texts += [ax.title, *ax.texts]
        for axis in (ax.xaxis, ax.yaxis):
            low, high = sorted(axis.get_view_interval())
            ticks = [tick for tick in axis.get_major_ticks() if low <= tick.get_loc() <= high]
            texts += [axis.label, *(each for tick in ticks for each in (tick.label1, tick.label2))]
    return [text for text in texts if text.get_visible() and text.get_text()]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("width", [None, plots.NARROW], ids=["wide", "narrow"])
@pytest.mark.parametrize("name", DRAW)
def test_no_text_is_clipped_or_overprinted(name, width):
    figure = DRAW[name]()
    if width:
        figure = plots.at_width(figure, width)
        assert figure.get_figwidth() == width
    FigureCanvasAgg(figure).draw()
    boxes = [(text.get_text(), text.get_window_extent()) for text in shown_texts(figure)]
    page = figure.bbox.padded(1)
    for text, box in boxes:
        assert page.contains(*box.min), text
        assert page.contains(*box.max), text
    for (one, box), (other, its) in combinations(boxes, 2):
        assert not box.padded(-1).overlaps(its.padded(-1)), (one, other)


def test_every_plot_is_tried():
    tried = {f"plot_{name.split()[0]}" for name in DRAW}
    assert tried == {name for name in dir(plots) if name.startswith("plot_")}


@pytest.mark.parametrize("lines", [1, 2])
@pytest.mark.parametrize("room", [0.8, 1.5, 3])
def test_different_names_stay_different_and_fit(room, lines, rng):
    stem = "".join(rng.choice(list("Wil _"), 90))
    names = [stem[:at] + "#" + stem[at + 1 :] for at in range(0, 90, 7)]
    names += [*CLASSES, *IDS, *FEATURES, "a b", "a  b", "", "x" * 200, "x" * 201]
    labels = fit(names, room, lines=lines)
    assert len(set(labels)) == len(names)
    assert max(map(text_width, labels)) <= room
    assert max(label.count("\n") for label in labels) < lines


def test_a_shortened_name_keeps_what_sets_it_apart():
    assert all(f"el{i}_" in label for i, label in enumerate(fit(FEATURES, 1.6)))


def test_no_two_colours_of_the_palette_look_alike():
    assert pdist([to_rgb(shade) for shade in PALETTE]).min() > 0.2


def test_a_map_keeps_distances_that_fit_on_a_plane(rng):
    distances = pdist(rng.random((9, 2)))
    np.testing.assert_allclose(pdist(plots.map_points(squareform(distances))), distances)
    assert not plots.map_points(np.zeros((3, 3))).any()

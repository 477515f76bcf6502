"""Each view in JupyterLab, judged by the numbers on the page."""

import re

import pytest
from playwright.sync_api import expect
from sklearn.pipeline import make_pipeline

import mibook
from mibook import BagKNeighborsClassifier as Knn
from mibook.workbook import read_config
from tests.explorers.driving import as_table, expected
from tests.explorers.lab import BROWSER, choose, control, enter, open_explorer, panel, view

pytestmark = pytest.mark.skipif(not BROWSER, reason="needs a browser: install chromium")


def test_every_view(data, tmp_path):
    """One session, since JupyterLab takes long to start."""
    with open_explorer(tmp_path) as page:
        musk = mibook.load("musk1")
        for check in (distances, weights, features):
            check(page, musk)
        own_file(page, data, tmp_path)
        expect(page.locator(".mibook-explorer")).to_have_count(1)
        expect(page.locator(".jp-OutputArea [data-mime-type$='stderr']")).to_have_count(0)


def score(data, *steps):
    return expected(data, make_pipeline(mibook.BagScaler(), *steps))


def shows(locator, place, value):
    roundings = "|".join(re.escape(f"{value + slack:.1f}") for slack in (-1e-9, 1e-9))
    expect(locator.locator("b").nth(place)).to_have_text(re.compile(f"^({roundings})$"))


def press(page, name):
    page.locator(".mibook-explorer").get_by_role("button", name=name, exact=True).click()


def distances(page, musk):
    shows(panel(page, "score"), 0, score(musk, Knn()))
    press(page, "Pin")
    expect(control(page, "k")).to_have_count(0)
    choose(page, "Distance", "k_smd")
    enter(page, "k", 2)
    enter(page, "Neighbours", 5)
    shows(panel(page, "score"), 0, score(musk, Knn("k_smd", 5, k=2)))
    shows(page.locator("table", has_text="Pinned"), 0, score(musk, Knn()))
    choose(page, "Scaling", "none")
    choose(page, "Match bag", "2 (class 1)")
    choose(page, "with bag", "48 (class 0)")
    a, b = ([musk.bags[musk.bags.ids.tolist().index(name)]] for name in (2, 48))
    distance = mibook.pairwise_distances(a, b, "k_smd", k=2)[0, 0]
    expect(panel(page, "matches")).to_contain_text(f"is {distance:.4g}.")
    expect(page.locator(".mibook-explorer img:visible")).to_have_count(3)
    assert panel(page, "matrix").locator("img").evaluate("image => image.naturalWidth") > 300
    choose(page, "Scaling", "standard")
    choose(page, "Distance", "smd")


def weights(page, musk):
    view(page, "Weights")
    choose(page, "Score", "wilcoxon")
    choose(page, "Selection", "above")
    expect(panel(page, "held_out_error")).to_contain_text("A global threshold cannot")
    expect(page.locator(".mibook-busy")).to_have_count(0)
    choose(page, "Score", "pearson")
    # The slider's range follows the scores, and its arrival would wipe what is being typed.
    expect(panel(page, "weighted_bag").locator("img")).to_be_visible()
    expect(page.locator(".mibook-busy")).to_have_count(0)
    enter(page, "Threshold", 0.2)
    weighting = mibook.InstanceWeighting("pearson", selection="above", cutoff=0.2)
    shows(panel(page, "held_out_error"), 1, 100 - score(musk, Knn("smd", 5, weighting=weighting)))
    shows(panel(page, "held_out_error"), 0, 100 - score(musk, Knn("smd", 5)))
    expect(panel(page, "training_error").locator("b")).to_have_count(2)
    choose(page, "Score", "none")


def features(page, musk):
    view(page, "Features")
    choose(page, "Ordering", "ad")
    control(page, "Number kept").locator(".noUi-handle").press("Home")
    selector = mibook.FeatureSelector(1, method="ad")
    shows(panel(page, "score"), 0, score(musk, selector, Knn("smd", 5)))
    enter(page, "Class centre a", 0.15)
    expect(panel(page, "segmentation")).to_contain_text("probability 0.55")
    expect(panel(page, "curve")).to_contain_text("The highest point")
    slider = control(page, "Number kept")
    slider.locator(".noUi-handle").drag_to(slider.locator(".widget-readout"))
    shows(panel(page, "score"), 0, score(musk, Knn("smd", 5)))


def own_file(page, data, folder):
    path = folder / "cells.csv"
    as_table(data, "where", "what").to_csv(path, index=False)
    view(page, "Data")
    expect(panel(page, "summary")).to_contain_text("92 bags, 476 instances")
    enter(page, "Path", "absent.csv")
    expect(panel(page, "summary")).to_contain_text("There is no file")
    with page.expect_file_chooser() as chooser:
        page.locator(".mibook-explorer .widget-upload").click()
    chooser.value.set_files(path)
    choose(page, "Bag column", "where")
    choose(page, "Label column", "what")
    expect(panel(page, "summary")).to_contain_text(f"30 bags, {data.bags.n_instances} instances")
    view(page, "Distances")
    shows(
        panel(page, "score"), 0, score(mibook.load(path, bag="where", label="what"), Knn("smd", 5))
    )
    press(page, "Score kept-aside bags")
    expect(page.locator("table", has_text="Kept aside")).to_contain_text("on 6 bags")
    press(page, "Save configuration")
    expect(page.locator(".mibook-explorer")).to_contain_text("Saved tuned-cells-1.yaml")
    assert read_config(folder / "tuned-cells-1.yaml").parameters["score_aside"]

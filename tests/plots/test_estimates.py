import io

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest

from mibook.evaluation import METHODS
from mibook.plots import class_colours, colour, new_figure, plot_curves, plot_intervals
from mibook.plots.colours import colours
from mibook.plots.style import render
from mibook.weighting import THESIS_SCORES

TABLE = pd.DataFrame(
    {
        "method": ["smd", "smd", r"_$\bad$", r"_$\bad$"],
        "k": [10, 1, 1, 10],
        "mean": [0.8, 0.7, 0.5, 0.6],
    }
).assign(low=lambda table: table["mean"] - 0.1, high=lambda table: table["mean"] + 0.2)


def test_intervals_stand_on_their_own_lines():
    (ax,) = plot_intervals(TABLE[TABLE.k == 1]).axes
    assert [label.get_text() for label in ax.get_yticklabels()] == ["smd", r"_$\bad$"]
    bars, points = ax.collections
    np.testing.assert_allclose(bars.get_segments(), [[[0.6, 0], [0.9, 0]], [[0.4, 1], [0.7, 1]]])
    np.testing.assert_allclose(points.get_offsets(), [[0.7, 0], [0.5, 1]])
    assert mpl.colors.same_color(points.get_facecolor()[0], colour("smd"))


def test_curves_are_sorted_coloured_and_named():
    figure = plot_curves(TABLE, x="k", series="method", references={"majority": 0.5}, log_x=True)
    line = figure.axes[0].lines[0]
    assert line.get_xydata().tolist() == [[1, 0.7], [10, 0.8]]
    assert line.get_color() == colour("smd")
    assert [text.get_text() for text in figure.legends[0].texts] == ["smd", r"_$\bad$", "majority"]
    render(figure, "png")
    assert {"1", "2", "10"} <= {label.get_text() for label in figure.axes[0].get_xticklabels()}


@pytest.mark.parametrize("kind", ["png", "pdf", "svg"])
def test_bytes_do_not_depend_on_the_run_or_the_users_settings(kind):
    first = render(plot_intervals(TABLE, series="k", panel="k"), kind)
    with mpl.rc_context({"font.size": 30, "savefig.dpi": 20, "text.usetex": True}):
        assert render(plot_intervals(TABLE, series="k", panel="k"), kind) == first
        assert mpl.rcParams["font.size"] == 30


def test_text_added_later_is_not_mathtext(tmp_path):
    figure, (ax,) = new_figure()
    title = ax.set_title(r"$\bad$")
    figure.savefig(tmp_path / "figure.png")
    assert not title.get_parse_math()


def test_names_drawn_together_get_different_colours():
    chosen = colours([*"abcdefg", "smd"])
    assert len(set(chosen.values())) == 8
    assert chosen["smd"] == colour("smd")


def test_a_method_has_one_colour_under_all_its_names():
    for name, method in METHODS.items():
        assert colour(name) == colour(method.title) == colour(method.distance or name)
        assert colours(["mine", name])[name] == colour(name)


def test_classes_get_different_colours_even_if_they_are_named_like_methods():
    assert len(set(class_colours(["smd", "knn_smd", "none", "original"]).values())) == 4


def test_the_methods_that_are_drawn_together_differ_in_colour():
    methods = [name for name, method in METHODS.items() if not method.baseline]
    for names in (methods, [*THESIS_SCORES, "k_smd", "random", "unweighted"]):
        assert len(set(map(colour, names))) == len(names)


def test_saved_fonts_are_not_of_type_3(tmp_path):
    plot_intervals(TABLE).savefig(tmp_path / "figure.pdf")
    saved = (tmp_path / "figure.pdf").read_bytes()
    assert b"/CIDFontType2" in saved
    assert b"/Type3" not in saved


def test_rendering_lays_a_figure_out_as_saving_does_and_keeps_its_engine():
    ours, saved = plot_intervals(TABLE), plot_intervals(TABLE)
    engine = ours.get_layout_engine()
    render(ours, "png")
    saved.savefig(io.BytesIO())
    np.testing.assert_allclose(ours.axes[0].get_position(), saved.axes[0].get_position())
    assert ours.get_layout_engine() is engine

import numpy as np
import pandas as pd

from mibook.plots import plot_links, plot_matrix
from mibook.plots.style import render


def test_each_panel_joins_its_own_pairs():
    a, b = np.array([[0.0, 0], [1, 1]]), np.array([[5.0, 6]])
    links = pd.DataFrame({"distance": ["single", "hmd", "hmd"], "i": [1, 0, 1], "j": 0, "share": 1})
    single, hmd = plot_links(a, b, links, {"single": 6.4, "hmd": 7.1}).axes
    assert single.get_title() == "single: 6.40"
    assert np.array(single.collections[0].get_segments()).tolist() == [[[1, 1], [5, 6]]]
    assert len(hmd.collections[0].get_segments()) == 2


def test_classes_are_named_in_the_middle_of_their_blocks(rng):
    figure = plot_matrix(rng.random((5, 5)), ["$a", "$a", "b", "b", "b"])
    render(figure, "png")
    assert figure.axes[0].get_xticks().tolist() == [0.5, 3]
    assert [label.get_text() for label in figure.axes[0].get_yticklabels()] == ["$a", "b"]

"""Move an explorer's widgets, read what it shows, and work out what it should show."""

import pandas as pd
from bs4 import BeautifulSoup
from sklearn.model_selection import cross_val_score

from mibook.evaluation import make_folds


def move(explorer, view=None, **values):
    if view:
        explorer.tabs.selected_index = explorer.tabs.titles.index(view)
    for name, value in values.items():
        explorer.controls[name].value = value
    return explorer.wait()


def press(explorer, *names):
    for name in names:
        explorer.buttons[name].click()
    return explorer.wait()


def pane(explorer, name):
    panes = explorer.panes[explorer.tabs.titles[explorer.tabs.selected_index]]
    return next(each for each in panes if each.panel.draw.__name__ == name)


def text(widget):
    return BeautifulSoup(getattr(widget, "text", widget).value, "html.parser").get_text()


def numbers(widget):
    """The estimates in a pane or in the tables, top to bottom."""
    soup = BeautifulSoup(getattr(widget, "text", widget).value, "html.parser")
    return [each.text for each in soup.find_all("b")]


def errors(explorer):
    panes = explorer.panes[explorer.tabs.titles[explorer.tabs.selected_index]]
    widgets = [explorer.message, explorer.tables, *(each.text for each in panes)]
    soup = BeautifulSoup("".join(each.value for each in widgets), "html.parser")
    return [each.text for each in soup.select(".mibook-error")]


def visible(explorer):
    return {name for name, each in explorer.controls.items() if each.layout.display != "none"}


def parts(data, one_in=5):
    return make_folds(data.bags, data.labels, one_in)[0] if one_in else (slice(None), None)


def expected(data, method, *, one_in=5, cv=5, n_repeats=1, scoring="balanced_accuracy"):
    """The score in %, by scikit-learn's own cross-validation on bags that share nothing."""
    tuning = parts(data, one_in)[0]
    bags, labels = data.bags[tuning], data.labels[tuning]
    folds = make_folds(bags, labels, cv, n_repeats=n_repeats)
    scores = cross_val_score(method, bags, labels, cv=folds, scoring=scoring, error_score="raise")
    return 100 * scores.mean()


def as_table(data, bag="slide", label="diagnosis"):
    table = pd.DataFrame(data.bags.instances).round(4).add_prefix("x")
    owners = data.bags.owners
    return table.assign(**{bag: [f"s{i}" for i in owners], label: data.labels[owners]})

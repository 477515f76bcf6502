"""What a configuration's text means, and where a run's defaults come from."""

import json
import shutil

import pytest
import yaml

from mibook.workbook import parameters, read_config, runner
from mibook.workbook.config import resolve
from mibook.workbook.notation import dump_yaml, load_yaml
from mibook.workbook.parameters import NOTEBOOKS, cell_values, runnable, shipped_defaults

AWKWARD = [
    *("007", "008", "010", "1e3", "1E-3", "1.5e3", "1.10", "0o17", "0x1F", "1_000", "+1", "1:30"),
    *("yes", "No", "on", "y", "true", "null", "~", "", " a ", "a  b", "2020-01-01", "=", "<<"),
    *(
        "a: b",
        "a,b",
        "a?",
        "?a",
        "[8*]CC",
        "#1",
        "é細",
        "a\nb",
        "\t",
        "\x85",
        "\xa0",
        "'",
        '"',
        ".",
    ),
    *(".5", "._", "-", "- a", "a " * 80, 7, -1, 0, 1.5, 1e-5, 1e22, 2.0, True, None),
]


def configured(tmp_path, text, cell="nested = True\nword = 'a'\nseed = 0\ngamma = 'scale'"):
    tagged = {"cell_type": "code", "metadata": {"tags": ["parameters"]}}
    cells = [tagged | {"source": cell + "\nload_options = {}\nmethod = None"}]
    (tmp_path / "mine.ipynb").write_text(json.dumps({"cells": cells}))
    (tmp_path / "a.yaml").write_text(f"format: 1\nnotebook: mine\nparameters:\n  {text}")
    return read_config(tmp_path / "a.yaml").parameters


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("load_options: {features: [007, 008, 010, 3]}", {"features": ["007", "008", "010", 3]}),
        ("load_options: {positive: yes, label: NO}", {"positive": "yes", "label": "NO"}),
        ("load_options: {header: no, separation: 1e-3}", {"header": False, "separation": 1e-3}),
        ("load_options: {keep: [1e3, 1.10, 2020-01-01]}", {"keep": ["1e3", "1.10", "2020-01-01"]}),
        ("method: {class_weight: {yes: 2, 1: 3}}", {"class_weight": {"yes": 2, 1: 3}}),
        ("method: {invert: on, gamma: 1e-3}", {"invert": True, "gamma": 1e-3}),
        ("gamma: 1e-3", 1e-3),
        ("nested: no", False),
        ("word: no", "no"),
        ("seed: 010", 10),
    ],
)
def test_a_value_means_what_it_says(tmp_path, text, expected):
    assert repr(configured(tmp_path, text)[text.split(":")[0]]) == repr(expected)


@pytest.mark.parametrize("value", AWKWARD, ids=repr)
def test_names_survive_todays_writer_and_that_of_yaml_1_1(value):
    content = {"features": [value], "positive": value, "labels": {value: [value]}}
    for flow in (None, False):
        written = yaml.safe_dump(content, allow_unicode=True, default_flow_style=flow, width=100)
        if value != "\x85":  # PyYAML itself reads this back as a space.
            assert repr(load_yaml(written.encode())) == repr(dict(sorted(content.items())))
    content["anything"] = [value]
    for reader in (load_yaml, yaml.safe_load):
        assert repr(reader(dump_yaml(content))) == repr(content)


@pytest.mark.parametrize("path", sorted(NOTEBOOKS.glob("*.ipynb")), ids=lambda path: path.stem)
def test_the_recorded_defaults_are_the_notebooks(path):
    advice = "Run: python -m mibook.workbook.parameters"
    assert shipped_defaults(path) == load_yaml(dump_yaml(cell_values(path))), advice


@pytest.mark.parametrize(
    "edit", ["data = 'mine.csv'\nrandom_state = 5", "data = find('mine.csv')", "%time data = 1"]
)
def test_experiments_in_a_shipped_notebook_change_no_run(tmp_path, monkeypatch, edit):
    notebook = shutil.copy(NOTEBOOKS / "report.ipynb", tmp_path / "report.ipynb")
    monkeypatch.setattr(parameters, "NOTEBOOKS", tmp_path)
    (tmp_path / "a.yaml").write_text("format: 1\nnotebook: report")
    settings, inputs = (
        resolve(notebook, {}),
        runner.fingerprint_inputs(read_config(tmp_path / "a.yaml")),
    )

    content = json.loads(notebook.read_bytes())
    first = next(cell for cell in content["cells"] if cell["cell_type"] == "code")
    first.update(source=edit, execution_count=1)
    notebook.write_text(json.dumps(content))
    assert resolve(notebook, {}) == settings
    assert runner.fingerprint_inputs(read_config(tmp_path / "a.yaml")) == inputs

    content["cells"].append(first | {"metadata": {}, "source": "data = 'mine.csv'\nprint(data)"})
    notebook.write_text(json.dumps(content))
    assert runnable(notebook)["cells"][-1]["source"] == "print(data)"


def test_a_notebook_of_ones_own_sets_its_defaults(tmp_path):
    assert configured(tmp_path, "", cell="seed = 5")["seed"] == 5
    with pytest.raises(ValueError, match="only 'name = literal' lines"):
        configured(tmp_path, "", cell="seed = find()")


def test_a_saved_report_is_not_run_by_a_copy_of_its_notebook(tmp_path):
    (tmp_path / "report.ipynb").write_text("{}")
    (tmp_path / "a.yaml").write_text("format: 1\nnotebook: report\nversions: {mibook: 0.1.0}")
    assert read_config(tmp_path / "a.yaml").notebook == NOTEBOOKS / "report.ipynb"


def test_a_change_in_a_partition_of_the_data_is_noticed(tmp_path):
    (part := tmp_path / "cells" / "label=1" / "part-0.parquet").parent.mkdir(parents=True)
    part.write_text("a")
    (tmp_path / "a.yaml").write_text("format: 1\nnotebook: report\nparameters: {data: cells}")
    before = runner.fingerprint_inputs(config := read_config(tmp_path / "a.yaml"))
    part.write_text("ab")
    assert runner.fingerprint_inputs(config) != before

"""The report's files, on awkward data."""

import json
import os
import re
from xml.etree import ElementTree

import nbformat
import numpy as np
import pandas as pd
import pytest
import yaml
from anndata import AnnData
from sklearn.model_selection import cross_val_predict

import mibook
from mibook.cli import main
from mibook.evaluation import METHODS, from_settings, make_folds
from mibook.report.output import FILES
from mibook.text import to_latex
from mibook.workbook import predict, read_config
from tests.report.reading import QUICK, contents, opening, page, read, rows, slides


def test_from_a_file_of_awkward_text_to_a_page_and_to_predictions(tmp_path, capsys):
    table, odd = rows(separation=9), "<script>alert(1)</script>$a_b%"
    table["slide"] = "=" + table["slide"] + "é$^$"
    table["label"] = table["label"].map({"a": odd, "b": "-Ж細&"})
    table.rename(columns={"area": f"@{odd}"}).to_csv("my $cells.csv", index=False)
    assert main(["report", "my $cells.csv", *QUICK]) == 0
    folder, shown = tmp_path / "my $cells-report", capsys.readouterr()
    assert re.search(r"Expect about \d+ seconds.*1/4.*4/4", shown.err, re.DOTALL)
    assert set(os.listdir(folder)) <= {*FILES, "README.md", "results.json"}

    soup = page(folder)
    assert soup.h1.find_next_sibling()["class"] == ["verdict"]
    assert not soup.find_all(["script", "link"])
    assert odd in soup.section.text
    assert {image["src"][:18] for image in soup.find_all("img")} == {"data:image/svg+xml"}
    for link in (each["href"] for each in soup.find_all("a")):
        assert soup.find(id=link[1:]) if link[0] == "#" else (folder / link).is_file()
    assert r"\textless{}/script\textgreater{}\$a\_b\%" in (folder / "best-features.tex").read_text()
    drawn = [
        each.text for each in ElementTree.parse(folder / "confusion.svg").iterfind(".//{*}text")
    ]
    assert {"-Ж細&"} <= set(drawn)
    assert any("<script>" in text for text in drawn)
    ids = table["slide"].unique().tolist()
    assert read(folder / "predictions.csv")["bag"].tolist() == [f"'{each}" for each in ids]
    assert pd.read_parquet(folder / "predictions.parquet")["bag"].tolist() == ids
    executed = nbformat.read(folder / "executed.ipynb", as_version=4)
    nbformat.validate(executed)
    outputs = [each["data"] for cell in executed.cells for each in cell.get("outputs", ())]
    assert any("image/png" in each for each in outputs)
    assert not any("<script" in each.get("text/html", "") for each in outputs)

    assert main(["predict", str(folder / "report.yaml"), "my $cells.csv", "--out", "new.csv"]) == 0
    assert pd.read_parquet("new.parquet")["bag"].tolist() == ids


def test_the_configuration_repeats_the_report_whatever_the_defaults_become(
    in_process, tmp_path, monkeypatch, capsys
):
    (tmp_path / "study").mkdir()
    rows().to_csv("study/cells.csv", index=False)
    assert main(["report", "study/cells.csv", "--out", "study/a", "--seed", "5", *QUICK]) == 0
    (tmp_path / "study").rename(study := tmp_path / "moved")
    monkeypatch.setitem(METHODS, "knn_smd", METHODS["knn_smd"].with_settings(distance="complete"))
    monkeypatch.setattr("mibook.report.plan.DESIGNS", [(2, 1)] * 3)
    monkeypatch.setitem(
        METHODS, "knn_smd_pearson", METHODS["knn_smd_pearson"].with_settings(weighting=None)
    )
    assert main(["run", "moved/a/report.yaml", "--out", "moved"]) == 0
    ours, theirs = contents(study / "a"), contents(study / "report")
    assert [name for name in ours | theirs if ours.get(name) != theirs.get(name)] == []
    assert "Took column 'slide' as the bag." in page(study / "report").text

    rows(random_state=1).to_csv(study / "cells.csv", index=False)
    assert main(["run", "moved/a/report.yaml"]) == 1
    assert main(["predict", "moved/a/report.yaml", "moved/cells.csv", "--out", "new.csv"]) == 1
    assert capsys.readouterr().err.count("checksum differs") == 2

    (study / "a").rename("alone")
    assert main(["predict", "alone", "moved/cells.csv", "--out", "new.csv"]) == 0
    assert main(["run", "alone"]) == 1
    assert main(["predict", "alone/report.yaml", "moved/cells.csv", "--out", "new.csv"]) == 1
    assert capsys.readouterr().err.count(f"no longer at {tmp_path / 'cells.csv'}") == 2


def test_doubts_and_assumptions_are_shown_with_their_flags(in_process, capsys):
    table = rows().assign(mark=np.random.default_rng(0).permutation(9000)[:96])
    table.to_csv("cells.csv", index=False)
    assert main(["info", "cells.csv"]) == main(["report", "cells.csv", "--out", "r", *QUICK]) == 0
    assert capsys.readouterr().out.count("--drop") == 2
    assert "may not be measurements: 'mark'" in opening(page("r"))[0]
    assert "pooled predictions" not in page("r").text

    table.to_csv("new.csv", index=False, sep=";", decimal=",")
    assert main(["predict", "r", "new.csv", "--out", "said.csv"]) == 0
    said, counts = capsys.readouterr().out, read("said.csv")["predicted"].value_counts()
    assert "decimal commas" in said
    assert f"Predicted a: {counts['a']}, b: {counts['b']}\n" in said

    for folds, advice in {"1": "--folds must be", "13": "13 folds. Use at most 12."}.items():
        assert main(["report", "cells.csv", "--folds", folds]) == 1
        assert advice in capsys.readouterr().err


def test_the_paragraph_says_when_scores_are_pooled(in_process):
    table = rows()
    table["patient"] = table["label"] + (table.groupby("label").cumcount() % 48 // 24).map(str)
    table.to_csv("cells.csv", index=False)
    assert main(["report", "cells.csv", "--out", "r", *QUICK]) == 0
    assert "computed from the pooled predictions" in page("r").text
    assert "is a mean over the folds" not in page("r").text


def test_the_answer_says_on_how_many_patients_it_rests(in_process):
    table = slides()
    table["patient"] = "P" + (table.index // 36 * 2 + table.index // 9 % 2).astype(str)
    table.to_csv("cells.csv", index=False)
    assert main(["report", "cells.csv", "--out", "r", *QUICK]) == 0
    assert "It rests on 30 independent patients." in page("r").text


def test_the_paragraph_names_a_transform_and_the_mean_over_folds(in_process):
    table = rows()
    cells = table[["slide", "label"]].set_axis(table.index.astype(str))
    AnnData(table.select_dtypes(float).to_numpy(), obs=cells).write_h5ad("cells.h5ad")
    assert main(["report", "cells.h5ad", "--arcsinh", "5", "--out", "r", *QUICK]) == 0
    assert "transformed as arcsinh(x / 5" in page("r").text
    assert "balanced accuracy is a mean over the folds" in page("r").text


def test_what_the_report_states_is_held_out(in_process):
    rows(n_bags=60, separation=4).to_csv("cells.csv", index=False)
    assert main(["report", "cells.csv", "--out", "r", *QUICK]) == 0
    data, config = mibook.load("cells.csv"), read_config("r/report.yaml")
    bags, y, folds = data.bags, data.labels, make_folds(data.bags, data.labels, 3)
    said = cross_val_predict(from_settings(config.chosen["method"]), bags, y, cv=folds)
    assert read("r/predictions.csv")[["bag", "predicted"]].T.to_numpy().tolist() == [
        bags.ids.tolist(),
        said.tolist(),
    ]

    methods = {name: from_settings(each) for name, each in config.parameters["methods"].items()}
    nested = mibook.compare(data, methods=methods, cv=3).nested
    assert f"the balanced accuracy is {100 * nested['mean']:.1f} %" in page("r").section.text

    scores = read("r/folds.csv").pivot(index="fold", columns="method", values="balanced_accuracy")
    gain = 100 * (scores["knn_smd_pearson"] - scores["knn_smd"])
    stated = read("r/gains.csv").set_index("method").loc["knn_smd_pearson"]
    assert stated["low"] < stated["gain"] == pytest.approx(gain.mean(), abs=1e-3)

    # Predicting a fold's test bags from its training bags gives their held-out evidence.
    table, tested = pd.read_csv("cells.csv", dtype={"slide": str}), bags.ids[folds[0][1]]
    table[~table["slide"].isin(tested)].to_csv("train.csv", index=False)
    config.parameters.update(data="../train.csv", checksum=None)
    per_bag, per_instance = predict(
        config, table[table["slide"].isin(tested)].drop(columns="label")
    )
    held_out = read("r/predictions.csv").set_index("bag").loc[per_bag["bag"]]
    np.testing.assert_allclose(per_bag["score"], held_out["score"], atol=1e-5)
    both = read("r/instances.csv").merge(per_instance, on=["bag", "instance"])
    assert len(both) == 4 * len(tested)
    np.testing.assert_allclose(both["evidence_b"], both["score_b"], atol=1e-4)


def with_gaps(table):
    return table.assign(area=table["area"].mask(table.index % 7 == 0))


def imbalanced(table):
    rare = table["slide"][table["label"] == "b"].unique()[3:]
    return table[~table["slide"].isin(rare)]


@pytest.mark.parametrize(
    ("table", "flags", "expected"),
    [
        (rows(n_classes=3), [], "one of 3 classes"),
        (rows(n_groups=8), ["--scoring", "auc"], "No patient was split"),
        (imbalanced(rows(n_bags=60)), [], "stratified 3-fold"),
        (rows(n_bags=4), [], "With so few independent slides tested (4)"),
        (with_gaps(rows()), ["--missing", "impute"], "filled with training means"),
        (rows(bag_size=1).drop(columns="slide"), [], "Each row stands alone"),
        (rows(separation=1e-9), [], "Nothing was found"),
    ],
    ids=["classes", "groups", "imbalanced", "tiny", "gaps", "table", "noise"],
)
def test_every_method_on_every_kind_of_data(in_process, table, flags, expected):
    table.to_csv("cells.csv", index=False)
    folds = [] if table["label"].value_counts().min() <= 12 else ["--folds", "2"]
    assert main(["report", "cells.csv", "--out", "r", "--repeats", "1", *folds, *flags]) == 0
    assert expected in page("r").text
    n_rows = len(read("r/scores.csv"))
    assert [len(each.select("tbody tr")) for each in page("r")("details")] == [n_rows] * (
        n_rows > 15
    )
    assert not re.search(r"\bnan\b", page("r").main.text)
    assert not read("r/instances.csv")["score"].isna().any()

    table.drop(columns=["label", "patient"], errors="ignore").iloc[:, ::-1].to_csv("new.csv")
    assert main(["predict", "r/report.yaml", "new.csv", "--out", "said.csv"]) == 0
    assert read("said.csv")["bag"].tolist() == read("r/predictions.csv")["bag"].tolist()
    assert len(read("said-instances.csv")) == len(table)


def test_the_rows_of_a_plain_table_keep_their_names(in_process):
    table = (
        rows(bag_size=1).rename(columns={"slide": "name"}).assign(name=lambda t: "n" + t["name"])
    )
    table.to_csv("cells.csv", index=False)
    assert main(["report", "cells.csv", "--out", "r", "--bag", "None", *QUICK]) == 0
    assert main(["predict", "r/report.yaml", "cells.csv", "--out", "new.csv"]) == 0
    for path in ("r/predictions.csv", "new.csv"):
        assert read(path)["name"].tolist() == table["name"].tolist()


def test_a_file_in_the_way_is_found_before_the_work(in_process, tmp_path, capsys):
    rows().to_csv("features.csv", index=False)
    before = contents(tmp_path)
    assert main(["report", "features.csv", "--out", "."]) == 1
    assert "features.csv was not written by mibook" in capsys.readouterr().err
    assert contents(tmp_path) == before
    assert main(["report", "features.csv", "--out", "features.csv/r"]) == 1
    assert "features.csv is not a folder" in capsys.readouterr().err
    assert "result" not in in_process


def test_predict_replaces_only_what_it_wrote(in_process, tmp_path, capsys):
    rows().to_csv("cells.csv", index=False)
    main(["report", "cells.csv", "--out", "r", *QUICK])

    def status(out, new="cells.csv"):
        return main(["predict", "r/report.yaml", new, "--out", out])

    rows().assign(slide=lambda table: "=" + table["slide"]).to_csv("odd.csv", index=False)
    assert status("new/a.csv", "odd.csv") == status("new/a.csv") == status("new/a.csv") == 0
    assert set(os.listdir("new")) == {
        *(".a.csv.mibook", "a.csv", "a-instances.csv", "a-scores.csv", "a-cohorts.csv")
    }
    (tmp_path / "new/a.csv").write_text("edited")
    (tmp_path / "new/b-instances.csv").write_text("mine")
    before = contents(tmp_path / "new")
    for out, message in {
        "cells.csv": "cells.csv was not written by mibook",
        "new/a.csv": "has changed since",
        "new/b.csv": "b-instances.csv was not written",
        "new/c.xlsx": "must end in .csv or .parquet",
    }.items():
        assert status(out) == 1
        assert message in capsys.readouterr().err
    assert contents(tmp_path / "new") == before
    assert status("new/d.parquet") == 0
    assert len(pd.read_parquet("new/d-instances.parquet")) == len(rows())


def test_every_parameter_is_saved(in_process):
    rows().to_csv("cells.csv", index=False)
    main(["report", "cells.csv", "--out", "r", *QUICK])
    with open("r/report.yaml") as file:
        saved = yaml.safe_load(file)
    assert set(saved["parameters"]) == set(read_config("r/report.yaml").parameters)
    unset = {name for name, value in saved["parameters"].items() if value is None}
    assert unset == {"test", "test_labels", "hold_out", "sensitivity"}
    assert saved["versions"]["numpy"] == np.__version__
    with open("r/results.json") as file:
        assert json.load(file)["verdict"] == opening(page("r"))


def test_latex_joins_no_signs():
    cells = pd.DataFrame({"id": ["a---b ?` '' -1 –"]})
    assert b"a-{}-{}-b ?{}` '{}' -1 -- " in to_latex(cells, [False])


def test_latex_keeps_text_as_text():
    cells = pd.DataFrame({"a&b": ["[1]", "*\\input{x}\n\n~#^|"], "n": ["1", "2"]})
    assert to_latex(cells, [False, True]).decode().splitlines()[:6] == [
        r"\begin{tabular}{lr}",
        r"\toprule",
        r"a\&b & n \\",
        r"\midrule",
        r"{[}1] & 1 \\",
        r"{*}\textbackslash{}input\{x\} \textasciitilde{}\#\textasciicircum{}\textbar{} & 2 \\",
    ]

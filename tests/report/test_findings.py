"""What the page says, on data whose answer is known."""

import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import mibook
from mibook.cli import main
from mibook.evaluation import METHODS, Method
from mibook.evaluation.costs import Cost
from mibook.evaluation.experiment import unpack
from mibook.report.choices import _effects
from mibook.report.plan import plan_report
from mibook.report.trials import against_strict
from mibook.target.scores import CLASS_SCORES
from mibook.text import p_value
from mibook.workbook.prediction import open_model
from tests.report.reading import QUICK, answer, opening, page, per_slide, read, report, slides

pytestmark = pytest.mark.usefixtures("in_process")


def unsupported_numbers(soup, folder="r"):
    """The numbers in the answers that no small CSV file holds, to the digits that are given."""
    long = {"instances", "predictions", "folds", "roc", "precision-recall", "heat-maps"}
    long |= {"population-shares", "population-profiles", "predicted", "residuals", "comparison"}
    tables = [pd.read_csv(path) for path in Path(folder).glob("*.csv") if path.stem not in long]
    known = np.concatenate([t.select_dtypes("number").to_numpy(float).ravel() for t in tables])
    text = " ".join([*opening(soup), *(each.text for each in soup.select(".answer"))])
    text = re.sub(r"95 % interval|about \d+ in \d+|p < 0.001", "", text)
    missing = []
    for written in re.findall(r"(?<![\w.-])[-+]?\d+(?:\.\d+)?(?![\w-])", text):
        slack = 0.501 * 10.0 ** -len(written.partition(".")[2])
        if not (abs(np.r_[known, 100 * known] - float(written)) <= slack).any():
            missing.append(written)
    return missing


def test_the_first_screen_answers_in_the_users_words(in_process, capsys):
    table = slides()
    table["truth"] = np.where((table.index % 18).isin([9, 10]), "tumour", "healthy")
    soup = report(table, "--instance-label", "truth", "--sensitivity", "0.9")
    first, result = " ".join(opening(soup)), in_process["result"]
    assert first.startswith("The diagnosis can be predicted")
    assert result.verdict.startswith(" ".join(opening(soup)[:2]))
    assert " ".join(capsys.readouterr().out.split()).startswith(first)
    assert "is in patches high in" in first
    assert len(re.findall(r"\.( |$)", first)) <= 6
    assert not re.search(r"\b(bags?|instances?|label|auto|smd|nested)\b|_|--", first)
    assert len(soup.section.find_all("img")) == 1
    assert unsupported_numbers(soup) == []

    assert {"CD3", "CD8"} <= set(re.findall(r"CD\d", answer(soup, "Where is the evidence")))
    assert set(read("r/heat-maps.csv")["kind"]) >= {"surest"}
    recovery = read("r/recovery.csv").set_index(["by", "among"])
    assert recovery.loc[("the evidence", "all bags"), "auc"] > 90
    assert recovery.loc[("the Pearson score", "within bags"), "auc"] > 75
    instances = read("r/instances.csv")
    assert list(instances)[:6] == [
        *("bag", "instance", "label", "evidence_healthy", "evidence_tumour", "score")
    ]
    assert instances["patch_x"].tolist() == table["patch_x"].tolist()
    assert read("r/threshold.csv").set_index("measure").loc["sensitivity", "mean"] >= 0.8
    assert "The final model was nearest neighbours by" in Path("r/methods.txt").read_text()


def test_on_noise_nothing_is_recommended_and_the_model_warns(capsys):
    soup = report(slides(shift=0))
    first = " ".join(opening(soup))
    assert first.startswith("Nothing was found")
    assert "would probably have shown" in first
    answers = " ".join(each.text for each in soup.select(".answer"))
    assert not re.search(r"CD\d|s0-\d|neighbours|Population", first + answers)
    assert "mibook predict" not in soup.text
    assert not Path("r/measures.parquet").exists()
    assert "final model" not in Path("r/methods.txt").read_text()
    for name in ("best-instances", "best-features", "populations", "heat-maps", "mistakes"):
        assert not Path(f"r/{name}.csv").exists()
    assert unsupported_numbers(soup) == []
    capsys.readouterr()
    for source in ("r/model.mibook", "r/report.yaml"):
        assert main(["predict", source, "cells.csv", "--out", "new.csv"]) == 0
        assert capsys.readouterr().out.startswith("Do not trust these predictions")


def test_a_giveaway_is_said_first():
    table = slides(n=30)
    soup = report(table.assign(stain=table["size"] / 9 + (table["diagnosis"] == "tumour")))
    assert soup.section.p["class"] == ["warning"]
    assert "'stain'" in opening(soup)[0]
    assert "--drop stain" in opening(soup)[0]
    assert "played no part in how you measured 'stain'" in opening(soup)[-1]
    assert unsupported_numbers(soup) == []


def test_a_pooled_baseline_can_be_the_chosen_method(in_process):
    table = slides(n=80, shift=0)
    table["size"] += 0.8 * (table["diagnosis"] == "tumour")
    soup = report(table, "--methods", "complete")
    assert in_process["result"].best == "mean-pooled"
    assert "a simple method, averaging each slide's patches" in answer(soup, "Which method")
    assert type(mibook.load_model("r/model.mibook").estimator[0]) is mibook.BagPooler
    assert "but a summary of each slide, with its diagnosis" in answer(soup, "use it")
    assert "is size." in answer(soup, "Which features")


def test_the_text_and_the_table_go_by_one_test():
    soup = report(slides(), "--methods", "smd", "complete")
    p = read("r/scores.csv").set_index("method")["p (Holm)"]
    simple = read("r/headline.csv").set_index("method").loc["mean-pooled"]
    assert p["mean-pooled"] == simple["p"] < 0.05
    assert "clearly better than the best simple method" in opening(soup)[1]
    header, *rows = soup.find("a", href="scores.csv").find_parent("figure").find_all("tr")
    shown = {cells[1]: cells[-2:] for row in rows if (cells := list(row.stripped_strings))}
    assert list(header.stripped_strings)[-2:] == ["p against the best", "p against the result"]
    assert shown["mean-pooled"] == ["–", p_value(simple["p"])]
    assert shown["knn_complete"] == [p_value(p["knn_complete"]), "–"]
    distances = read("r/distances.csv").set_index("distance")
    assert distances.loc["complete", "p (Holm)"] < 0.05
    assert "Clearly behind it: complete linkage" in answer(soup, "Which distance")


def test_no_number_depends_on_the_names_of_the_classes():
    for out, names in {"a": ("healthy", "tumour"), "b": ("well", "ill")}.items():
        report(slides(n=40, shift=3, names=names), out=out)
    for name in ("headline", "strict", "learning", "best-instances", "populations"):
        ours, theirs = (read(f"{out}/{name}.csv").select_dtypes("number") for out in "ab")
        pd.testing.assert_frame_equal(ours, theirs, rtol=1e-3)
    assert len(read("a/strict.csv")) == 2


@pytest.mark.parametrize(("positive", "expected"), [("tumour", "As far as"), ("healthy", "No: ")])
def test_a_class_that_is_known_by_an_absence_is_noticed(positive, expected):
    table = slides(shift=0)
    table["size"] += 8 * (table.index % 18 == 9)
    soup = report(table, "--positive", positive)
    assert answer(soup, "what is present").startswith(expected)
    assert read("r/strict.csv")["presence"].tolist() == [positive]


def test_when_time_is_short_the_class_with_the_evidence_answers_alone(in_process):
    table = slides(shift=0)
    table["size"] += 8 * (table.index % 18 == 9)
    report(table)
    result, strict = in_process["result"], in_process["plan"].strict
    assert in_process["held_out"].clearest_side == "tumour"
    n_folds = len(result.folds)
    assert against_strict(result, strict, n_folds, "tumour")["presence"].tolist() == ["tumour"]
    assert len(against_strict(result, strict, n_folds, "healthy")) == 2


def test_a_feature_that_always_leads_without_significance_is_called_just_that():
    from mibook.report.features import _answer

    ranking = pd.DataFrame({"rank": [1, 2], "feature": ["a", "b"], "worst_rank": [1, 2]})
    said = _answer(ranking.assign(p=[0.08, 0.9], beats_shuffles=False), 0)
    assert "a leads in every fold, but does not reach significance (p = 0.080)" in str(said[0])


def test_weights_that_hurt_do_not_speak_for_the_others():
    gains = pd.DataFrame({"gain": [0.1, -0.2], "low": -0.3, "high": 0.3, "p_holm": [0.2, 0.01]})
    result = SimpleNamespace(score=CLASS_SCORES["accuracy"])
    said = " ".join(map(str, _effects(gains, ["tuned", "plain"], result)))
    assert said.startswith("It depends on the method. It hurts for plain")
    assert re.search(r"no effect is clear.*\+10.0 points .* for tuned", said)


def test_a_fall_in_a_second_cohort_is_said_first_and_its_report_repeats(tmp_path):
    other = slides(seed=1)
    other.loc[other["diagnosis"] == "tumour", "CD8"] = slides(seed=1, shift=0)["CD8"]
    other.to_csv("other.csv", index=False)
    soup = report(slides(), "--test", "other.csv")
    assert "sensitivity for tumour" in opening(soup)[0]
    assert "clearly worse" in opening(soup)[0]
    assert "'CD8'" in soup.text.partition("differ from the training")[2][:200]
    assert unsupported_numbers(soup) == []
    assert main(["predict", "r", "other.csv", "--out", "new.csv"]) == 0
    pd.testing.assert_frame_equal(read("new.csv"), read("r/test-predictions.csv"))
    assert main(["run", "r/report.yaml"]) == 0
    assert page("figures/report") == soup


def test_nothing_is_learned_from_the_test_set_or_its_patients(in_process):
    table = slides()
    table["patient"] = per_slide(table, [f"p{i // 2}" for i in range(60)])
    table["part"] = per_slide(table, ["train"] * 41 + ["test"] * 19)
    soup = report(table, "--split", "part")
    assert read("r/predictions.csv")["bag"].tolist() == [f"s0-{i}" for i in range(40)]
    assert read("r/test-predictions.csv")["bag"].tolist() == [f"s0-{i}" for i in range(41, 60)]
    assert mibook.load_model("r/model.mibook").profile.n_bags == 40
    assert open_model("r/report.yaml").profile.n_bags == 40
    assert "Nothing was learned from 1 of the other slides" in soup.text
    assert "On the new slides, the balanced accuracy is" in " ".join(opening(soup))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--test", "unlabelled.csv"], "has no"),
        (["--test-labels", "cells.csv"], "Name that with --test"),
        (["--hold-out", "site"], "--hold-out needs a column"),
        (["--sensitivity", "95"], "such as 0.95"),
    ],
)
def test_a_mistaken_option_is_refused_before_the_work(in_process, capsys, flags, message):
    slides(n=12).to_csv("cells.csv", index=False)
    slides(n=12).drop(columns="diagnosis").to_csv("unlabelled.csv", index=False)
    assert main(["report", "cells.csv", *flags]) == 1
    assert message in capsys.readouterr().err
    assert "result" not in in_process


@pytest.mark.parametrize("mirrors", [True, False])
def test_whether_the_bags_only_mirror_the_site(mirrors):
    table, order = slides(n=96, shift=0 if mirrors else 4), np.arange(96)
    # Five in six slides of a site have one diagnosis.
    site = np.where(order // 2 % 6, order % 2, 1 - order % 2)
    table["site"] = per_slide(table, np.array(["north", "south"])[site])
    table["size"] += 3 * mirrors * (table["site"] == "south")
    soup = report(table, "--covariates", "site", "--hold-out", "site")
    assert ("add nothing clear" in opening(soup)[0]) == mirrors
    assert ("add to what" in answer(soup, "covariates")) != mirrors
    assert ("The result holds" in answer(soup, "a new site")) != mirrors
    assert read("r/covariates.csv")["using"].tolist() == ["covariates", "bags", "both"]
    levels = read("r/levels.csv")
    assert levels["level"].tolist() == ["north", "south"]
    assert ((levels["mean"] < 70) == mirrors).all()
    assert unsupported_numbers(soup) == []


def test_a_number_is_reported_like_a_class():
    table = slides(shift=0).drop(columns="diagnosis")
    table["CD3"] += per_slide(table, np.linspace(0, 3, 60))
    means = table.groupby("slide")[["CD3", "CD8"]].transform("mean")
    soup = report(table.assign(energy=means["CD3"] + 2 * means["CD8"]), "--label", "energy")
    assert "The energy can be predicted" in " ".join(opening(soup))
    assert "CD3" in answer(soup, "Which features")
    said = read("r/predictions.csv")
    np.testing.assert_allclose(said["residual"], said["label"] - said["predicted"], atol=1e-4)
    instances = read("r/instances.csv")
    assert np.corrcoef(instances["evidence"], table["CD3"] + 2 * table["CD8"])[0, 1] > 0.7
    assert Path("r/residuals.csv").exists()
    assert unsupported_numbers(soup) == []
    assert main(["predict", "r", "cells.csv", "--out", "new.csv"]) == 0


def test_one_new_record_appears_with_its_title_cost_and_scaling(in_process, monkeypatch):
    def add(seconds):
        method = Method(
            "the bag's single voter",
            "The nearest bag decides.",
            mibook.BagKNeighborsClassifier("smd", n_neighbors=1),
            source="Cover and Hart, 1967",
            cost=lambda *_: Cost(seconds),
        )
        monkeypatch.setitem(METHODS, "voter", method)

    table = slides(n=30)
    table["size"] *= 1000
    table.to_csv("cells.csv", index=False)
    data = mibook.load("cells.csv")
    add(1e4)
    assert plan_report(*unpack(data, None)).lineup.omitted["voter"].kind == "too costly"
    assert "hours" in plan_report(*unpack(data, None), ["voter"], 2, 20).duration
    add(0.01)
    assert "voter (scaled)" in plan_report(*unpack(data, None)).lineup.entries

    assert main(["report", "cells.csv", "--out", "r", *QUICK, "--methods", "voter"]) == 0
    title = "the slide's single voter, on standardised features"
    assert title in mibook.compare(data, methods=["voter"], cv=3).verdict
    assert title in answer(page("r"), "Which method")
    assert f"{title} (Cover and Hart, 1967). The nearest slide" in Path("r/methods.txt").read_text()
    assert (
        read("r/comparison.csv").set_index("method")["features"]["voter (scaled)"].iloc[0]
        == "scaled"
    )
    assert type(mibook.load_model("r/model.mibook").estimator[0]) is mibook.BagScaler


def test_stand_ins_are_named_and_a_huge_table_is_parquet(monkeypatch):
    monkeypatch.setattr("mibook.evaluation.budget.Budget.count_prototypes", lambda _: 3)
    monkeypatch.setattr("mibook.report.output.MOST_ROWS", 200)
    soup = report(slides(n=30))
    assert "saw each slide as 3 prototypes" in soup.text
    assert not Path("r/instances.csv").exists()
    instances = pd.read_parquet("r/instances.parquet")
    assert len(instances) == 270
    assert set(instances["prototype"]) == {0, 1, 2}

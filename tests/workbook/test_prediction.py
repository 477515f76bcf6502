"""`mibook predict`, from a model file and with no training data at hand."""

import os

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import balanced_accuracy_score, log_loss, r2_score, roc_auc_score

import mibook
from mibook.classifiers import AutoBagRegressor, BagKNeighborsRegressor, InstanceClassifier
from mibook.cli import main
from mibook.workbook import load_model, predict, prediction, save_model
from mibook.workbook.model import fit_model


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def molecules(seed, n_bags=60, effect=6):
    """Active molecules are heavier. "active" comes before "inactive" in the alphabet."""
    rng, owners = np.random.default_rng(seed), np.repeat(np.arange(n_bags), 6)
    columns = {
        "molecule": [f"m{seed}-{owner}" for owner in owners],
        "label": np.where(owners % 2, "active", "inactive"),
        "mass": rng.normal(50, 10, len(owners)) + effect * (owners % 2),
        "charge": rng.normal(size=len(owners)),
        "pose": [f"pose {each}" for each in range(len(owners))],
    }
    return pd.DataFrame(columns)


def hand_over(method=None, table=None, scorer=None, **options):
    table = molecules(0) if table is None else table
    data = mibook.load(table, bag="molecule", label="label", keep=["pose"], **options)
    model = fit_model(method or mibook.SetKernelClassifier(), data, scorer=scorer)
    save_model(model, "model.mibook", data)
    return model


def run(table, *flags):
    table.to_csv("new.csv", index=False)
    assert main(["predict", "model.mibook", "new.csv", "--out", "said.csv", *flags]) == 0
    return pd.read_csv("said.csv")


def test_the_score_and_the_probabilities_speak_of_the_positive_class(capsys):
    new = molecules(1, 200, effect=12)
    truth, new = new["label"][::6] == "active", new.drop(columns="label")
    hand_over(table=molecules(0, effect=12), positive="active")
    said = run(new.iloc[:, ::-1])
    assert roc_auc_score(truth, said["score"]) == roc_auc_score(truth, said["p_active"]) > 0.9
    assert log_loss(truth, said["p_active"]) < 0.35
    np.testing.assert_allclose(said["p_active"] + said["p_inactive"], 1, atol=1e-5)
    assert not said["outside_training"].any()
    assert "Do not trust" not in capsys.readouterr().out
    np.testing.assert_allclose(run(new, "--positive", "inactive")["score"], -said["score"])
    assert main(["predict", "model.mibook", "new.csv", "--out", "a.csv", "--positive", "x"]) == 1
    assert "Accepted: 'active', 'inactive'" in capsys.readouterr().err


def test_probabilities_learned_from_noise_stay_near_the_shares_of_the_classes():
    hand_over(table=molecules(0, effect=0))
    assert (run(molecules(1, effect=0))["p_active"] - 0.5).abs().mean() < 0.1


def test_other_units_and_a_blank_feature_are_said_first_and_flagged(capsys):
    hand_over()
    new = molecules(1).drop(columns="label")
    new.loc[:11, "mass"] *= 1000
    said = run(new)
    first = capsys.readouterr().out.splitlines()[0]
    assert first.startswith("Do not trust the predictions for 2 of the 60")
    assert "'mass'" in first
    assert said["outside_features"][said["outside_training"]].to_dict() == {0: "mass", 1: "mass"}
    with pytest.warns(UserWarning, match="far outside the training data in 'mass'"):
        load_model("model.mibook").predict([[[5e4, 0]]])

    said = run(molecules(1).assign(charge=np.nan), "--missing", "impute")
    assert "no value at all for 'charge'" in capsys.readouterr().out.splitlines()[0]
    assert set(said["outside_features"]) == {"charge"}


def test_a_study_that_found_nothing_warns(capsys):
    model = hand_over()
    model.found = False
    os.mkdir("study")
    save_model(model, "study/model.mibook")
    molecules(1).to_csv("new.csv", index=False)
    assert main(["predict", "study", "new.csv", "--out", "said.csv"]) == 0
    assert "found nothing" in capsys.readouterr().out.splitlines()[0]
    with pytest.warns(UserWarning, match="found nothing"):
        predict("study", "new.csv")


def test_instance_evidence_stands_beside_the_metadata_whatever_the_batches(monkeypatch):
    model, new = hand_over(InstanceClassifier(), positive="active"), molecules(1)
    whole = predict("model.mibook", new)
    monkeypatch.setattr(prediction, "BATCH_VALUES", 100)
    for ours, theirs in zip(predict("model.mibook", new), whole, strict=True):
        pd.testing.assert_frame_equal(ours, theirs, atol=1e-5)
    bags = mibook.load(new, bag="molecule", label="label", keep=["pose"]).bags
    expected = np.concatenate(model.estimator.predict_instances(bags))
    np.testing.assert_allclose(whole[1][["score_active", "score_inactive"]], expected, atol=1e-6)
    assert whole[1]["score"].equals(whole[1]["score_active"])
    assert whole[1]["pose"].tolist() == new["pose"].tolist()
    assert not load_model("model.mibook").holds_instances


def test_new_data_with_labels_is_scored_beside_the_study(capsys):
    model, new = hand_over(positive="active"), molecules(1)
    model.scores = pd.DataFrame({"mean": 0.987, "low": 0.9, "high": 1.0}, ["balanced_accuracy"])
    save_model(model, "model.mibook")
    new = new.assign(mass=new["mass"] - 7)
    new.loc[:5, "label"] = "unclear"
    said = run(new)[1:]
    scores, out = pd.read_csv("said-scores.csv", index_col=0), capsys.readouterr().out
    expected = balanced_accuracy_score(said["label"], said["predicted"])
    assert scores.loc["balanced_accuracy", ["new", "study"]].tolist() == pytest.approx(
        [expected, 0.987], rel=1e-5
    )
    assert f"{100 * expected:.1f} %" in out
    assert "98.7 %" in out
    assert "'unclear'" in out
    assert "most of all in 'mass'" in out
    assert pd.read_csv("said-cohorts.csv")["feature"][0] == "mass"

    assert "clearly worse than 98.7 %" in out
    assert f"is {100 * expected:.1f} % (95 % interval " in out
    assert "are training" not in out

    run(new.drop(columns="label"))
    assert not os.path.exists("said-scores.csv")
    run(pd.concat([molecules(0).head(18), molecules(1)]))
    assert "3 of the new molecules are training molecules" in capsys.readouterr().out


def test_one_class_against_the_rest_and_a_cohort_of_one_class(capsys):
    def three(seed):
        table = molecules(seed, effect=20)
        return table.assign(label=table["label"].mask(table.index % 24 < 6, "toxic"))

    hand_over(table=three(0), positive="active")
    said = run(three(1))
    assert set(said["label"]) == set(said["predicted"]) == {"active", "not active"}
    assert roc_auc_score(said["label"] == "active", said["p_active"]) > 0.9
    titles = pd.read_csv("said-scores.csv", index_col=0)["title"]
    assert titles["sensitivity: not active"] == "specificity"
    said = run(three(1).query("label == 'active'"))
    stated = pd.read_csv("said-scores.csv", index_col=0).loc["sensitivity: active", "new"]
    assert stated == pytest.approx((said["predicted"] == "active").mean(), rel=1e-5)
    assert pd.read_csv("said-scores.csv", index_col=0).index.tolist() == ["sensitivity: active"]
    assert "is labelled 'not active', so the scores say nothing" in capsys.readouterr().out


@pytest.mark.parametrize("method", [BagKNeighborsRegressor, AutoBagRegressor])
def test_a_number_comes_with_an_interval_that_covers_it(method):
    def measured(seed, n_bags):
        table = molecules(seed, n_bags)
        noise = np.repeat(np.random.default_rng(seed).normal(size=n_bags), 6)
        return table.assign(label=table.groupby("molecule")["mass"].transform("mean") + noise)

    hand_over(method(), measured(0, 150))
    said = run(measured(1, 300))
    assert 0.9 < said["label"].between(said["low"], said["high"]).mean() < 0.995
    stated = pd.read_csv("said-scores.csv", index_col=0).loc["r2", "new"]
    assert stated == pytest.approx(r2_score(said["label"], said["predicted"]), rel=1e-3)


def test_a_configuration_that_saved_a_regressor_predicts(tmp_path):
    table = molecules(0)
    table.assign(label=table.groupby("molecule")["mass"].transform("mean")).to_csv("a.csv")
    method = "{class: BagKNeighborsRegressor, n_neighbors: 1}"
    parameters = f"{{data: a.csv, load_options: {{label: label}}, method: {method}}}"
    (tmp_path / "a.yaml").write_text(f"format: 1\nnotebook: tuned\nparameters: {parameters}")
    per_bag, per_instance = predict("a.yaml", "a.csv")
    np.testing.assert_allclose(per_bag["predicted"], per_bag["label"])
    assert per_instance is None


def test_a_word_among_numbered_classes_leaves_the_others_to_be_scored(capsys):
    old, new = (
        table.assign(label=(table["label"] == "active").astype(int).astype(str))
        for table in (molecules(0), molecules(1))
    )
    hand_over(table=old)
    new.loc[:5, "label"] = "unclear"
    run(new)
    said = capsys.readouterr().out
    assert "leave out 1 of the new molecules" in said
    assert "has never seen 'unclear'." in said
    assert "On the new molecules, the balanced accuracy is" in said


def test_a_saved_step_is_not_taken_for_a_predictor(capsys):
    save_model(mibook.BagScaler().fit([[[0], [1]]]), "model.mibook")
    assert main(["info", "model.mibook"]) == 0
    assert "which predicts nothing" in capsys.readouterr().out
    with pytest.raises(ValueError, match=r"BagScaler\(\) cannot predict"):
        predict("model.mibook", molecules(1))

import numpy as np
import pandas as pd
import pytest

import mibook
from mibook.data import ColumnError


@pytest.fixture
def rows(study):
    return study.drop(columns="source")


def per_slide(values):
    return np.repeat(np.resize(values, 48), 3)


@pytest.mark.parametrize("column", ["label", "source", "slide"])
@pytest.mark.parametrize(("one", "other"), [("No", "no"), ("P1", "p1"), ("1", "1.0")])
def test_one_name_in_two_spellings_is_refused(load, study, column, one, other):
    study = study.astype({"source": str})
    study[column] = study[column].replace(study[column][0], one)
    clean = load(study, group="source")
    study.loc[1, column] = other
    with pytest.raises(ValueError, match=f"row 1, column '{column}': '{other}' is written '{one}'"):
        load(study, group="source")
    assert load(study, group="source", spellings="merge").checksum == clean.checksum


def test_spellings_can_be_kept_apart(load, rows):
    assert len(set(load(rows.assign(label=per_slide(["A", "a"])), spellings="keep").labels)) == 2


@pytest.mark.parametrize("odd", ["s\u00a00", "s  0", "\u200bs 0"])
def test_what_nobody_can_see_splits_no_bag(load, rows, odd):
    rows.loc[:2, "slide"] = ["s 0", odd, "s 0"]
    assert load(rows).bags.sizes.tolist() == [3] * 48


def test_molecules_that_differ_in_letter_case_stay_apart(load, rows):
    rows["ring"] = per_slide(["C1CCCCC1", "c1ccccc1", "C1CCNCC1", "c1ccncc1"])
    assert len(set(load(rows, group="ring").groups)) == 4


@pytest.mark.parametrize(
    ("values", "task"),
    [
        (np.linspace(4, 9, 48), "regression"),
        ([0.5, 1.5], "classification"),
        ([1, 2, 3, 4], "classification"),
        (np.arange(20, 68), None),
        (np.arange(12), None),
        ([0.1, 1, 10], None),
    ],
)
def test_the_task_follows_the_labels_or_is_asked_for(load, rows, values, task):
    rows["label"] = per_slide(values)
    if task is None:
        with pytest.raises(ValueError, match="task='regression' or task='classification'"):
            load(rows)
    else:
        assert load(rows).task == task
    assert load(rows, task="regression").labels.tolist() == np.resize(values, 48).tolist()
    assert load(rows, task="classification").labels.dtype.kind in "iU"


def test_text_among_measurements_is_located(load, rows):
    rows["label"] = per_slide([*np.linspace(4, 9, 47).astype(str), "<4"])
    with pytest.raises(ValueError, match="row 141, column 'label': '<4' is not a finite number"):
        load(rows)


def test_a_column_that_the_label_is_made_from_is_no_feature(load, rows, rng):
    level, other = per_slide(rng.normal(size=48)), per_slide(rng.normal(size=48))
    for label, leak in [(level > 0, level), (level, np.exp(-level)), (level, 1 * (level > 0))]:
        data = load(rows.assign(label=label, f1=rows.u, f2=leak, f3=other).drop(columns="u"))
        assert (data.bags.feature_names, list(data.bag_columns)) == (("v", "f1", "f3"), ["f2"])


def test_the_positive_class_is_one_of_the_labels(load, rows):
    assert load(rows, positive="Ill").positive == "ill"
    assert load(rows.assign(label=per_slide(["TRUE", "FALSE"])), positive="true").positive == 1
    with pytest.raises(ValueError, match=r"'sick' is no class.*'well', 'ill'"):
        load(rows, positive="sick")


def test_an_image_name_or_an_object_number_is_not_the_label(load, rows):
    rows = rows.rename(columns={"label": "condition"})
    imagej = rows.assign(Label=rows.slide + ".tif").drop(columns="slide")
    for data in (load(imagej), load(rows.assign(label=np.resize([1, 2, 4], 144)))):
        assert (len(data.bags), data.options["label"], data.bags.n_features) == (48, "condition", 2)


@pytest.mark.parametrize(
    "places",
    [
        ("X", "Y"),
        ("Centroid X µm", "Centroid Y µm"),
        ("centroid-1", "centroid-0"),
        ("cellx", "celly"),
    ],
)
def test_positions_and_times_are_metadata(load, rows, rng, places):
    extra = {name: rng.random(144) for name in (*places, "Time", "Event #")}
    data = load(rows.assign(**extra))
    assert (data.bags.feature_names, data.positions) == (("u", "v"), places)
    assert {n for f in data.findings if f.kind == "left_out" for n in f.fields["columns"]} == set(
        extra
    )
    assert load(rows.assign(**extra).drop(columns=["u", "v"])).bags.feature_names == places


@pytest.mark.parametrize("order", [1, -1])
def test_slides_are_joined_to_their_patients(load, study, order):
    # Both are numbered from 0, so a patient's number is some slide's too.
    study = study.assign(slide=np.arange(144) // 3, patient=study.source - 101)
    slides = study[["slide", "patient"]].drop_duplicates()
    patients = study[["patient", "label"]].drop_duplicates()[::-1]
    expected = load(study.drop(columns="source")).checksum
    assert load(study[["slide", "u", "v"]], labels=[slides, patients][::order]).checksum == expected
    assert load(study[["slide", "patient", "u", "v"]], labels=patients).checksum == expected


@pytest.mark.parametrize(
    ("bag", "listed"),
    [
        ("{}", "scans/{}.svs"),
        ("{}", "D:\\scans\\{}.ndpi"),
        ("{}.tif", "{}"),
        ("run2_{}_day7", "{}"),
    ],
)
def test_ids_are_found_in_paths_and_longer_names(load, rows, bag, listed):
    labels = rows[["slide", "label"]].drop_duplicates()[::-1]
    labels = labels.assign(slide=labels.slide.map(listed.format))
    data = load(rows.assign(slide=rows.slide.map(bag.format)).drop(columns="label"), labels=labels)
    assert data.labels.tolist() == rows.label[::3].tolist()


def test_bags_that_are_named_after_one_id_are_a_group(load, study):
    rows = study.assign(slide=[f"M{n}_{s}" for n, s in zip(study.source, study.slide, strict=True)])
    labels = study.assign(code=study.source.map("M{}".format))[["code", "label"]].drop_duplicates()
    assert len(set(load(rows[["slide", "u"]], labels=labels).groups)) == 16


@pytest.mark.parametrize("names", [["1_vs_2", "2_b"], ["7_tube_1", "2_tube_3"]])
def test_a_name_that_could_mean_two_ids_gets_no_label(names):
    with pytest.raises(ValueError, match=r"has no label|no column holds"):
        mibook.load(pd.DataFrame({"bag": names, "u": [0.5, 1.5]}), labels={1: "a", 2: "b"})


def test_covariates_come_from_either_table_and_are_no_features(load, rows):
    rows["age"] = per_slide([31.5, 60, np.nan])
    labels = rows[["slide", "label"]][::3].assign(batch=np.resize([1, 1, 2], 48))
    rows = rows.drop(columns="label")
    proposal = [
        f for f in load(rows, labels=labels, missing="impute").findings if f.kind == "covariates"
    ]
    assert proposal[0].fields["columns"] == ["age", "batch"]
    data = load(rows, labels=labels, covariates=["age", "batch"])
    assert data.bags.feature_names == ("u", "v")
    np.testing.assert_array_equal(data.bags.covariates["age"][:3], [31.5, 60, np.nan])
    assert data.bags.covariates["batch"][:3].tolist() == ["1", "1", "2"]
    with pytest.raises(ValueError, match=r"column 'u': conflicting.*one value per bag"):
        load(rows, labels=labels, covariates="u")
    with pytest.raises(ColumnError, match=r"'sex' names no column.*'batch'"):
        load(rows, labels=labels, covariates="sex")


@pytest.mark.parametrize(
    "marks", [["train", "val", "Test"], [0, 0, 1], ["train", "train", "valid"]]
)
def test_a_split_marks_the_test_bags(load, study, marks):
    data = load(study.assign(part=per_slide(marks)), split="part")
    assert data.split.tolist() == [False, False, True] * 16
    assert (list(data.bag_columns), data.bags.n_features) == (["part"], 2)
    assert "split_groups" in [each.kind for each in data.findings]
    with pytest.raises(ValueError, match="mark some as 'test'"):
        load(study.assign(part=per_slide(["A", "B"])), split="part")


@pytest.mark.parametrize("marks", [[1, 1, 0], [True, True, False], ["yes", "yes", "no"]])
def test_a_column_may_mark_the_training_bags(load, study, marks):
    data = load(study.assign(is_train=per_slide(marks)), split="is_train")
    assert data.split.tolist() == [False, False, True] * 16


def test_instance_labels_may_be_partly_unknown(load, rows):
    rows = rows.assign(species=np.resize(["wren", "", "jay"], 144), jay=rows.pop("label") == "ill")
    data = load(rows, label="jay", instance_label="species")
    assert data.telling[5].tolist() == [False, False, True]
    assert data.instance_labels[5].tolist() == ["wren", None, "jay"]


def test_the_voice_has_the_users_nouns(load, study):
    names = {"source": "mouse", "label": "diagnosis", "slide": "slide_id"}
    voice = load(study.rename(columns=names).assign(cell_id=range(144))).voice
    assert (voice.bags, voice.instances, voice.groups, voice.label) == (
        "slides",
        "cells",
        "mice",
        "diagnosis",
    )


def test_patients_with_one_slide_each_are_not_taken_for_slides(load, rows):
    rows = rows.assign(slide=np.arange(144) // 3, patient=47 - np.arange(144) // 3)
    tables = [rows[[key, name]][::3] for key, name in [("patient", "label"), ("slide", "patient")]]
    assert load(rows[["slide", "u"]], labels=tables).labels.tolist() == rows.label[::3].tolist()


@pytest.mark.parametrize(
    ("name", "values"),
    [("response", [0, 10, 100]), ("response", range(7)), ("n_mutations", range(3))],
)
def test_whole_numbers_that_could_be_amounts_are_asked_about(load, rows, name, values):
    rows = rows.drop(columns="label").assign(**{name: per_slide(values)})
    with pytest.raises(ValueError, match="task='regression' or task='classification'"):
        load(rows, label=name)
    assert load(rows.rename(columns={name: "label"})).task == "classification"


def test_measurements_with_units_are_not_taken_for_classes(load, rows):
    with pytest.raises(ValueError, match="row 0, column 'label': '10 nM' is not a finite number"):
        load(rows.assign(label=per_slide([f"{n} nM" for n in range(10, 58)])))


def test_the_labels_that_were_not_picked_are_no_features(load, rows):
    rows = rows.drop(columns="label").assign(ER=per_slide([0, 1]), PR=per_slide([0, 1, 1]))
    assert load(rows, label="ER").bags.feature_names == ("u", "v")


def test_a_study_arm_may_be_the_label_but_sex_is_not_guessed(load, rows):
    data = load(rows.rename(columns={"label": "Group"}))
    assert (data.options["label"], data.groups) == ("Group", None)
    with pytest.raises(ColumnError, match="which column is the label"):
        load(rows.rename(columns={"label": "sex"}))


@pytest.mark.parametrize("form", ["Tube_{:03}_run2", "pt{}_CD4", "day1_{}"])
def test_a_number_that_all_names_hold_is_no_id(load, form):
    rows = pd.DataFrame({"bag": map(form.format, range(1, 7)), "u": np.arange(6) / 7})
    labels = dict(zip(range(1, 7), "aabbab", strict=True))
    assert "".join(load(rows, labels=labels).labels) == "aabbab"


def test_the_day_in_a_name_is_not_taken_for_an_id(load):
    names = [f"day{day}_{well}" for day in (1, 2) for well in "ABCDEF"]
    with pytest.raises(ValueError, match="no column holds the bags' ids"):
        load(pd.DataFrame({"bag": names, "u": 0.5}), labels={n: n % 2 for n in range(1, 13)})


def test_the_ids_of_the_labels_may_be_an_unnamed_index(load, rows):
    labels = pd.DataFrame({"label": rows.label[::3].to_numpy()}, index=rows.slide[::3].to_numpy())
    assert load(rows.drop(columns="label"), labels=labels).checksum == load(rows).checksum


def test_a_second_table_does_not_displace_the_datas_own_label(load, rows):
    other = pd.DataFrame({"slide": rows.slide.unique(), "arm": np.resize(["a", "b"], 48)})
    with pytest.raises(ColumnError, match="label= one of 'label', 'arm'"):
        load(rows, labels=other)
    assert load(rows, labels=other, covariates="arm").labels.tolist() == rows.label[::3].tolist()
    assert load(rows, labels=other.rename(columns={"arm": "site"})).options["label"] == "label"


def test_a_list_of_ids_and_labels_needs_no_header(load, rows, write):
    path = write(rows[["slide", "label"]].drop_duplicates().to_csv(header=False, index=False))
    assert load(rows.drop(columns="label"), labels=path).checksum == load(rows).checksum

import numpy as np
import pandas as pd
import pytest

import mibook
from mibook.data import ColumnError


def asked(source, **options):
    with pytest.raises(ColumnError, match="group=None") as raised:
        mibook.load(source, **options)
    assert raised.value.option == "group"
    return raised.value.candidates


@pytest.mark.parametrize("name", ["source", "mouse", "USUBJID", "Tier"])
@pytest.mark.parametrize("spell", [int, "no. {}".format], ids=["numbers", "text"])
@pytest.mark.parametrize("apart", [False, True], ids=["in the data", "in the labels"])
def test_a_column_that_spans_bags_and_fixes_the_label_is_the_group(load, study, name, spell, apart):
    study[name] = study.pop("source").map(spell)
    labels = {"labels": study[["slide", name, "label"]].drop_duplicates()} if apart else {}
    source = study[["slide", "u", "v"]] if apart else study
    data = load(source, **labels)
    assert (data.options["group"], len(set(data.groups))) == (name, 16)
    assert data.bags.feature_names == ("u", "v")
    without = load(source, group=None, **labels)
    assert (without.groups, without.bags.feature_names) == (None, ("u", "v"))


@pytest.mark.parametrize("name", ["source", "patient"])
@pytest.mark.parametrize("options", ["keep", "drop", "covariates"])
def test_another_use_of_the_column_does_not_turn_grouping_off(load, study, name, options):
    assert len(set(load(study.rename(columns={"source": name}), **{options: [name]}).groups)) == 16


def test_an_age_that_a_patients_bags_share_is_proposed_as_a_covariate(load, study):
    ages = dict(
        zip(study["source"].unique(), np.random.default_rng(0).permutation(40) + 40, strict=False)
    )
    data = load(study.assign(age=study["source"].map(ages)).rename(columns={"source": "patient"}))
    [proposed] = [each for each in data.findings if each.kind == "covariates"]
    assert proposed.fields["columns"] == ["age"]
    assert data.bags.feature_names == ("u", "v")
    assert not any("features=" in note or "fixes the label" in note for note in data.notes)


def test_a_source_that_is_partly_unknown_is_asked_about(study):
    assert asked(study.assign(source=study.source.where(study.source > 101))) == ["source"]


def test_a_small_study_is_asked_about(study):
    assert asked(study[study.source < 105]) == ["source"]


@pytest.mark.parametrize("name", ["source", "patient"])
def test_a_wider_column_that_fixes_the_label_too_is_asked_about(load, study, name):
    study = study.assign(cage=study.source % 6).rename(columns={"source": name})
    assert asked(study) == [name, "cage"]
    assert len(set(load(study, group="cage").groups)) == 6


def test_the_same_source_under_two_names_is_one_group(load, study):
    data = load(study.assign(nick=study.source.map("n{}".format)))
    assert (len(set(data.groups)), data.bags.feature_names) == (16, ("u", "v"))


def test_a_category_that_renames_the_label_is_metadata(load, study):
    study = study.drop(columns="source").assign(ward=study.label.map({"ill": "A", "well": "B"}))
    data = load(study)
    assert data.groups is None
    assert (data.bag_columns["ward"] == "A").tolist() == (data.labels == "ill").tolist()


def test_ties_among_ages_rarely_stop_loading():
    stops = 0
    for rng in map(np.random.default_rng, range(40)):
        n = rng.integers(10, 40)
        bags = pd.DataFrame({"bag": range(n), "label": np.arange(n) % 2})
        bags = bags.assign(age=rng.integers(30, 80, n), site=rng.choice(list("ABC"), n))
        try:
            data = mibook.load(bags.loc[bags.index.repeat(2)].assign(u=rng.normal(size=2 * n)))
        except ColumnError:
            stops += 1
        else:
            assert data.groups is None
    assert stops <= 2


def test_sources_that_share_a_measurement_are_groups(load, study):
    data = load(study.assign(label=np.sin(study.source)))
    assert (data.task, len(set(data.groups))) == ("regression", 16)


def test_rows_that_stand_alone_have_groups_too(load, study):
    rows = study.drop(columns="slide")
    assert asked(rows, bag=None) == ["source"]
    assert len(set(load(rows.assign(source=rows.source.map("n{}".format)), bag=None).groups)) == 16


@pytest.mark.parametrize("name", ["patient", "speaker", "Tier"])
def test_a_column_of_individuals_is_never_guessed_to_be_the_label(study, name):
    study[name] = study.pop("source").map("p{}".format)
    rows = study.drop(columns="label")
    for source, more in [(rows, {}), (rows.drop(columns=name), {"labels": rows[["slide", name]]})]:
        if name == "Tier":
            with pytest.raises(ColumnError, match="which column is the label"):
                mibook.load(source, **more)
        else:
            assert mibook.load(source, **more).labels is None


@pytest.mark.parametrize("n_mixed", [1, 3, 5])
def test_sources_with_both_classes_do_not_hide_the_rest(study, n_mixed):
    odd = study.slide.isin([f"s{3 * n}" for n in range(n_mixed)])
    study.loc[odd, "label"] = study.label[odd].map({"ill": "well", "well": "ill"})
    assert asked(study) == ["source"]


@pytest.mark.parametrize("spell", [int, "no. {}".format], ids=["numbers", "text"])
def test_sources_with_similar_measurements_are_asked_about(study, rng, spell):
    label = np.sin(2 * study.source) + np.repeat(rng.normal(scale=0.2, size=48), 3)
    assert asked(study.assign(label=label, source=study.source.map(spell))) == ["source"]


def test_an_amount_that_predicts_the_measurement_is_no_group(load, study, rng):
    label = study.source + np.repeat(rng.normal(size=48), 3)
    assert load(study.assign(label=label)).groups is None


def test_a_measurement_that_is_repeated_for_a_sources_bags_is_asked_about(load, study):
    study["weight"] = 70 + np.sin(study.pop("source"))
    assert asked(study) == ["weight"]
    data = load(study, group="weight")
    assert (len(set(data.groups)), data.bags.feature_names) == (16, ("u", "v"))


@pytest.mark.parametrize(
    ("form", "prefix"),
    [
        ("P{}_slide{}", "prefix1"),
        ("TCGA-XY-{}-01Z-DX{}", "prefix3"),
        ("m{}s{}", "prefix1"),
        ("day{1}_M{0}", "part2"),
    ],
)
def test_a_part_of_the_ids_can_be_the_group(load, study, tmp_path, form, prefix):
    sources = study.pop("source")
    study["slide"] = list(map(form.format, sources, np.arange(144) // 3 % 3))
    for name, rows in study.groupby("slide"):
        np.save(tmp_path / f"{name}.npy", rows[["u", "v"]].to_numpy())
    labels = study[["slide", "label"]].drop_duplicates()
    for data in (load(study), load(tmp_path, labels=labels)):
        assert data.options["group"] == prefix
        expected = sources.groupby(study.slide).first()[data.bags.ids]
        assert pd.factorize(data.groups)[0].tolist() == pd.factorize(expected)[0].tolist()
    assert load(study, group=None).groups is None
    assert len(set(load(study, label=None, group=prefix).groups)) == 16


@pytest.mark.parametrize("form", ["{label}_{n}", "{label}_{part}_{n}", "run{run}_{n}"])
def test_ids_that_start_with_a_class_or_a_batch_make_no_groups(load, study, form):
    study["slide"] = [
        form.format(label=label, n=n, part="ab"[n // 24], run=n // 6)
        for n, label in zip(np.arange(144) // 3, study.label, strict=True)
    ]
    assert load(study.drop(columns="source")).groups is None


def renumbered(rng, per_source, per_number=0):
    """Slides of ten sources, which are numbered from 1 to 5 in each class."""
    sources = np.repeat(np.arange(10), 4 * 3)
    values = rng.normal(size=(120, 6)) + per_source * rng.normal(size=(10, 6))[sources]
    values += per_number * rng.normal(size=(5, 6))[sources % 5]
    known = {"slide": np.arange(120) // 3, "label": sources // 5, "Tier": 1 + sources % 5}
    return pd.DataFrame(values, columns=list("uvwpqr")).assign(**known)


@pytest.mark.parametrize("spell", [int, "T{}".format], ids=["numbers", "text"])
def test_sources_that_are_numbered_afresh_in_each_class_are_asked_about(load, rng, spell):
    rows = renumbered(rng, per_source=0.7)
    rows["Tier"] = rows["Tier"].map(spell)
    assert asked(rows) == ["Tier"]
    assert len(set(load(rows, group="Tier").groups)) == 5
    assert load(rows, group=None).groups is None


@pytest.mark.parametrize("per_number", [0, 2], ids=["no effect", "one effect in both classes"])
def test_a_number_that_means_the_same_in_each_class_is_no_group(load, rng, per_number):
    assert load(renumbered(rng, 0, per_number)).groups is None


def test_large_effects_that_only_add_up_are_no_group(load, rng):
    rows = renumbered(rng, 0)
    rows[list("uvwpqr")] += (8 * rows["label"] + 4 * rows["Tier"]).to_numpy()[:, None]
    assert load(rows).groups is None


@pytest.mark.parametrize("name", ["hour", "Timepoint", "tumour_stage", "concentration"])
def test_a_condition_may_act_differently_on_each_class(load, rng, name):
    assert load(renumbered(rng, per_source=0.7).rename(columns={"Tier": name})).groups is None

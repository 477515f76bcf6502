"""Model files: every method survives one, and a file that cannot be used says why."""

import io
import zipfile
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import RandomForestRegressor
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline

import mibook
from mibook.cli import main
from mibook.evaluation import METHODS
from mibook.evaluation.entries import steps_of, under_scalings
from mibook.target import TASKS
from mibook.workbook import load_model, save_model
from mibook.workbook.model import fit_model
from mibook.workbook.notation import dump_yaml, load_yaml

ENTRIES = {
    f"{name}-{task}": (name, method.with_settings(positive="yes"), task)
    for name, method in METHODS.items()
    for task in TASKS
    if method.estimator(task) is not None
}


def cohort(task="classification", n_classes=2, seed=0):
    made = mibook.make_bags(
        n_bags=24, bag_size=5, n_features=3, n_classes=n_classes, random_state=seed
    )
    bags = mibook.Bags(
        made.bags,
        groups=[f"patient-{seed}-{n // 2}" for n in range(24)],
        ids=[f"slide-{n}" for n in range(24)],
        covariates={"age": np.arange(24.0) % 7, "site": ["north", "south", None] * 8},
        feature_names=["area", "depth", "hue"],
    )
    labels = np.array(["yes", "no", "1e3"])[made.labels]
    if task == "regression":
        labels = np.array([bag[:, 0].mean() for bag in bags]) + made.labels
    return mibook.Dataset(bags, labels, task=task)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.mibook"


def rewritten(path, **entries):
    with zipfile.ZipFile(path) as archive:
        contents = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in contents.items():
            archive.writestr(name, entries.get(Path(name).stem.replace("0", "first"), content))
    return path


@pytest.mark.filterwarnings("error:Fitted again")
@pytest.mark.parametrize("name", ENTRIES)
def test_every_method_predicts_the_same_from_a_file(name, path):
    method, task = under_scalings(*ENTRIES[name], ["standard"])[0].estimator, ENTRIES[name][2]
    data, new = cohort(task), cohort(task, seed=1).bags
    model = fit_model(method, data)
    save_model(model, path, data)
    loaded = load_model(path)
    assert loaded.feature_names == ["area", "depth", "hue"]
    if task == "regression":
        assert_allclose(loaded.predict(new), model.estimator.predict(new))
        assert_allclose(loaded.predict_interval(new), model.predict_interval(new))
    else:
        assert loaded.predict(new).tolist() == model.estimator.predict(new).tolist()
        assert_allclose(loaded.predict_proba(new), model.predict_proba(new))
        assert_allclose(loaded.predict_proba(new).sum(axis=1), 1)
    if model.scores_instances:
        assert_allclose(*(np.concatenate(m.predict_instances(new)) for m in (loaded, model)))
    assert b"patient" not in path.read_bytes()
    assert b"slide" not in path.read_bytes()

    # The estimator alone is enough, and what was loaded can be saved again. Only scikit-learn's
    # own forest keeps nothing from which to store it.
    needed = data if isinstance(steps_of(method)[-1], RandomForestRegressor) else None
    save_model(model.estimator, path, needed)
    save_model(load_model(path), path, needed)
    assert load_model(path).predict(new).tolist() == loaded.predict(new).tolist()


@pytest.mark.parametrize(("name", "holds"), [("knn_smd", True), ("pooled_linear", False)])
def test_a_file_says_truly_whether_it_holds_instances(name, holds, path, capsys):
    data = cohort()
    save_model(METHODS[name].estimator().fit(data.bags, data.labels), path, data)
    assert load_model(path).holds_instances is holds
    assert (data.bags[7][2].tobytes() in path.read_bytes()) is holds
    assert main(["info", str(path)]) == 0
    assert ("holds no training instances" in capsys.readouterr().out) is not holds


def test_a_step_that_learns_from_labels_is_saved_with_the_data(path):
    data, new = cohort(n_classes=3), cohort(seed=1).bags
    steps = mibook.BagScaler(), mibook.InstanceWeighting("pearson"), mibook.SetKernelClassifier()
    model = make_pipeline(*steps).fit(data.bags, data.labels)
    with pytest.raises(ValueError, match="only with its training data"):
        save_model(model, path)
    with pytest.raises(ValueError, match="fitted on other data"):
        save_model(model, path, cohort(n_classes=3, seed=2))
    save_model(model, path, data)
    assert_allclose(load_model(path).decision_function(new), model.decision_function(new))
    first = path.read_bytes()
    save_model(model, path, data)
    assert path.read_bytes() == first


def test_a_step_that_is_passed_through_is_left_out(path):
    data, new = cohort(), cohort(seed=1).bags
    weighting, last = mibook.InstanceWeighting("pearson"), mibook.SetKernelClassifier()
    model = make_pipeline("passthrough", mibook.BagScaler(), weighting, last)
    save_model(model.fit(data.bags, data.labels), path, data)
    assert_allclose(load_model(path).decision_function(new), model.decision_function(new))


def test_every_question_fills_in_missing_values():
    data = cohort()
    model = fit_model(mibook.SetKernelClassifier(), data)
    gaps, filled = (
        mibook.Bags([[[0, 1, value]]], feature_names=model.feature_names, allow_missing=True)
        for value in (np.nan, model.profile.average[2])
    )
    assert_allclose(model.decision_function(gaps), model.estimator.decision_function(filled))
    assert model.score(gaps, model.estimator.predict(filled)) == 1


def test_an_interval_needs_numbers_and_a_level():
    data = cohort("regression")
    with pytest.raises(ValueError, match="between 0 and 1"):
        fit_model(mibook.BagKNeighborsRegressor(), data).predict_interval(data.bags, 95)
    with pytest.raises(ValueError, match="predicts classes"):
        fit_model(mibook.BagKNeighborsClassifier(), cohort()).predict_interval(data.bags)


def test_stored_bags_remember_their_copies(path):
    data, copies = cohort(), np.arange(24) % 12
    save_model(mibook.SetKernelClassifier().fit(data.bags.with_copies(copies), data.labels), path)
    assert load_model(path).training_[0].copies.tolist() == copies.tolist()


def test_what_cannot_be_saved_is_refused(path):
    class Mine(DummyRegressor):
        pass

    with pytest.raises(NotFittedError):
        save_model(mibook.SetKernelClassifier(), path)
    with pytest.raises(ValueError, match="Mine cannot be saved"):
        save_model(Mine().fit([[0]], [1]), path)
    assert not path.exists()
    path.write_text("mine")
    with pytest.raises(ValueError, match="not a model file, and is in the way"):
        save_model(mibook.SetKernelClassifier().fit(cohort().bags, cohort().labels), path)


def test_a_damaged_or_foreign_file_gets_a_message(path):
    def fresh():
        path.unlink(missing_ok=True)
        save_model(mibook.SetKernelClassifier().fit(cohort().bags, cohort().labels), path)
        return path

    description = load_yaml(zipfile.ZipFile(fresh()).read("model.yaml"))
    np.save(pickled := io.BytesIO(), np.array([{}]), allow_pickle=True)
    foreign = {"estimator": {"settings": {"class": "subprocess.Popen"}}}
    for entries, message in (
        ({"model": dump_yaml(description | {"mibook_model": 2})}, "later release"),
        ({"model": dump_yaml(description | foreign)}, "Unknown class"),
        ({"model": b"[]"}, "cannot be read as a mibook model"),
        ({"first": pickled.getvalue()}, "Object arrays cannot be loaded"),
    ):
        with pytest.raises(ValueError, match=message):
            load_model(rewritten(fresh(), **entries))
    path.write_bytes(fresh().read_bytes()[:500])
    with pytest.raises(ValueError, match="cannot be read as a mibook model"):
        load_model(path)


def test_a_refit_that_differs_is_noticed(path):
    save_model(mibook.SetKernelClassifier().fit(cohort().bags, cohort().labels), path)
    description = zipfile.ZipFile(path).read("model.yaml")
    with pytest.warns(UserWarning, match="Fitted again"):
        load_model(rewritten(path, model=description.replace(b"C: 10.0", b"C: 0.1")))

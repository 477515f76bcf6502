from dataclasses import replace

import numpy as np

import mibook
from mibook.evaluation import METHODS
from mibook.evaluation.budget import Budget, line_up
from mibook.evaluation.experiment import unpack
from mibook.report.plan import plan_report


def plan(data, *arguments, **options):
    return plan_report(*unpack(data, None), *arguments, **options)


def default_lineup(data, n_folds=20):
    bags, target = unpack(data, None)
    return line_up(None, Budget(bags, target, n_folds))


def test_auto_outlasts_every_other_method_and_runs_under_one_scaling():
    short = plan(mibook.load("musk2"), minutes=1e-3, scoring="accuracy")
    assert [name for name, e in short.lineup.entries.items() if not e.method.baseline] == ["auto"]
    assert short.lineup.entries["auto"].estimator.scoring == "accuracy"
    assert (short.n_folds, short.n_repeats) == (5, 1)
    assert short.lineup.omitted["15 of 20 folds"].kind == "fewer folds"


def test_more_minutes_buy_the_costly_distances_and_count_their_time():
    data = mibook.load("musk1")
    assert list(plan(data, minutes=7).lineup.omitted) == ["knn_emd (scaled)"]
    assert not plan(data, minutes=30).lineup.omitted
    assert plan(data, ["emd"]).work > plan(data, ["hausdorff"]).work + 1


def test_methods_that_share_a_pass_pay_for_it_once():
    bags, target = unpack(mibook.make_bags(n_bags=20, bag_size=500), None)
    budget = Budget(bags, target, 10)

    def seconds(*names):
        return budget.seconds(line_up(names, budget, scaling="standard").entries.values())

    assert (
        seconds("smd", "single") - seconds("smd") < (seconds("smd", "average") - seconds("smd")) / 2
    )


def test_a_named_method_runs_whatever_it_costs():
    bags, target = unpack(mibook.make_bags(n_bags=20), None)
    assert "knn_emd" in line_up("emd", Budget(bags, target, 20, allowed=1e-9)).entries


def test_a_rare_class_gets_fewer_folds_and_more_repeats():
    small = plan(mibook.make_bags(n_bags=8))
    assert (small.n_folds, small.n_repeats) == (4, 5)


def test_a_plain_table_gets_one_vote_of_neighbours():
    entries = default_lineup(mibook.load("wine")).entries.values()
    assert {entry.method.distance for entry in entries} == {"smd", None}


def test_a_new_weighted_method_is_paired_with_its_plain_twin(monkeypatch):
    new = METHODS["set_kernel"].with_settings(weighting=mibook.InstanceWeighting("wilcoxon"))
    monkeypatch.setitem(METHODS, "new", replace(new, plain="set_kernel"))
    entries = default_lineup(mibook.make_bags(n_bags=20)).entries
    assert entries["new (scaled)"].plain == "set_kernel (scaled)"


def test_tuned_weights_run_by_default_unless_they_are_too_costly():
    assert "knn_weighted" in default_lineup(mibook.make_bags(n_bags=40)).entries
    large = mibook.Bags.from_packed(np.zeros((30_000, 1)), np.full(1500, 20))
    omitted = default_lineup(mibook.Dataset(large, np.arange(1500) % 2)).omitted
    assert omitted["knn_weighted"].kind == "too costly"


def test_the_automatic_blend_wins_ties_in_a_report():
    assert next(iter(plan(mibook.make_bags(n_bags=20)).lineup.entries)) == "auto"

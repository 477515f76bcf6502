"""Where the evidence lies: which instances, and what kind, according to held-out bags."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..data import Dataset
from ..evaluation import Comparison
from ..evaluation.instance_evidence import HIGH, InstanceEvidence, notable_bags
from ..evaluation.populations import MOST_SIDES, Populations, PopulationSearch
from ..evaluation.recovery import evidence_recovery, true_instances
from ..evaluation.verdict import change, in_their_words, method_title
from ..findings import Finding
from ..plots import plot_evidence, plot_profile, plot_shares, plot_top_instances
from ..text import interval, number, percent, quoted
from .output import Report
from .performance import TOO_SLOW
from .trials import is_behind
from .wording import ENDS, Words, capital, decimals, heading, in_units, sentence

N_MAPS, N_TOP, N_METADATA = 3, 10, 3
MOST_POPULATIONS = 6
RECOVERED = ["auc", "auc_low", "auc_high", "precision", "chance"]


@dataclass(frozen=True, eq=False)
class Evidence:
    """What the best method that scores instances said of them, while their bags were held out."""

    data: Dataset
    source: Comparison
    """A comparison that kept evidence."""
    found: bool
    """Whether the report's own comparison did better than guessing."""

    @cached_property
    def method(self) -> str:
        return next(name for name in self.source.candidates if name in self.source.evidences)

    @cached_property
    def instances(self) -> InstanceEvidence:
        source = self.source
        return InstanceEvidence(source.bags, source.target, source.evidence(self.method))

    @cached_property
    def search(self) -> PopulationSearch:
        return PopulationSearch(self.instances)

    @cached_property
    def is_learned(self) -> bool:
        """Whether instances may be named: this method, too, must have learned something."""
        if not self.found or self.data.is_table:
            return False
        source = self.source
        ends = source.samples().scores().loc[self.method, ["low", "high"]]
        return bool((source.score.sign * (ends - source.chance) > 0).all() or self.search.cuts)

    @property
    def populations(self) -> Populations | None:
        return (self.search.found or None) if self.is_learned else None

    @cached_property
    def sides(self) -> list[Any]:
        """The classes, or the ends of a number, that are worth showing: the clearest first."""
        every = self.instances.sides
        if self.instances.has_classes:
            every = list(dict.fromkeys(self.source.labels.tolist()))
        named = [] if self.data.positive is None else [self.source.positive]
        clear = list(dict.fromkeys([*named, *(cut.side for cut in self.search.cuts)]))
        return clear or every[:MOST_SIDES]

    @property
    def clearest_side(self) -> Any:
        """The side whose instances go most clearly with the label, or None."""
        return self.search.cuts[0].side if self.is_learned and self.search.cuts else None

    def beside(self, table: pd.DataFrame) -> pd.DataFrame:
        """A table with a row per instance, with the evidence after its column `label`."""
        values, table = self.instances.values, table.copy(deep=False)
        columns = {"evidence": values}
        if self.instances.has_classes:
            columns = {f"evidence_{c}": values[:, i] for i, c in enumerate(self.instances.sides)}
        table = table.rename(columns={name: f"{name}_given" for name in columns})
        for place, name in enumerate(columns, list(table).index("label") + 1):
            table.insert(place, name, columns[name])
        return table


def sum_up(evidence: Evidence) -> Finding | None:
    """The clearest population in one sentence, if there is one that features describe."""
    found = evidence.populations.findings if evidence.populations else []
    described = [each.fields for each in found if each.fields["description"]]
    if not described:
        return None
    fields = min(described, key=lambda each: evidence.sides.index(each["side"]))
    text = (
        "The clearest evidence for the class {name} is in {instances} {description}: on average "
        "they are {here} of the {instances} in such a {bag}, and {there} in any other."
    )
    if not evidence.instances.has_classes:
        ends = ("top", "bottom")[:: 1 if fields["side"] == HIGH else -1]
        text = (
            "The clearest evidence is in {instances} {description}: on average they are {here} of "
            f"the {{instances}} of a {{bag}} in the {ends[0]} third by {{label}}, and {{there}} in "
            f"the {ends[1]} third."
        )
    return sentence(text, **fields, name=quoted([fields["side"]]))


def show_evidence(out: Report, evidence: Evidence, table: pd.DataFrame, score: str) -> None:
    """`table` is the `instance_table` of the instance score named `score`."""
    recovery = _recovery(evidence, table["score"].to_numpy(), score)
    entry = evidence.source.methods[evidence.method]
    out.section("Where is the evidence?", *_answer(evidence), _recovered(evidence, recovery))
    if evidence.is_learned:
        for population in evidence.search.found.findings[1:MOST_POPULATIONS]:
            out.note(population)
        text = (
            "The evidence comes from {method}. {how} Each {instance} was judged while its {bag} "
            "was held out, so no {bag}'s own {label} enters it. It shows what goes with the "
            "{label}, not what causes it."
        )
        how = in_their_words(entry.method.description)
        out.note(sentence(text, method=method_title(evidence.source, entry), how=how))
        if evidence.populations:
            _show_populations(out, evidence, evidence.populations)
        if evidence.data.positions:
            _show_heat_maps(out, evidence)
        _show_top(out, evidence)
    if len(recovery):
        caption = (
            "How well the {instances} that are known to carry a class are found, in per cent. AUC "
            "is the chance that one outranks another {instance}. Precision is their share among "
            "as many top {instances} as there are true ones."
        )
        out.grid("recovery", recovery, caption, shown=_readable(out, recovery))
    out.records(
        "instances",
        evidence.beside(table),
        sentence(
            "Every {instance} with its held-out evidence. The column score is something else: the "
            "{name} score, which uses the {label} of the {instance}'s {bag}, and says how much "
            "nearer it lies to {bags} that are alike in this than to the others.",
            name=capital(score),
        ),
        "That score is its prototype's, which the column prototype names."
        if "prototype" in table
        else None,
    )


def _answer(evidence: Evidence) -> list[Words]:
    if evidence.data.is_table:
        return ["Each {bag} stands alone, so there is nothing to find inside it. See the features."]
    if not evidence.found:
        return ["Nothing was learned, so no {instance} is named."]
    if not evidence.is_learned:
        return ["The method that scores {instances} learned nothing clear, so none is named."]
    return [evidence.search.found.findings[0]]


def _show_populations(out: Report, evidence: Evidence, found: Populations) -> None:
    def first(table: pd.DataFrame) -> pd.DataFrame:
        return table[table["population"] <= MOST_POPULATIONS]

    caption = "What sets each population apart from all other {instances}."
    out.picture("population-profiles", plot_profile(first(found.profile)), found.profile, caption)
    figure = plot_shares(first(found.shares), label=out.voice.label, bag=out.voice.bag)
    caption = "Each population's share of each held-out {bag}."
    out.picture("population-shares", figure, found.shares, caption)
    table = found.summary.assign(share=100 * found.summary["share"])
    table["others"] *= 100
    names = {"side": "speaks for", "count": out.voice.instances, "share": "share there (%)"}
    shown = table[["population", "side", "description", "count", "share", "others", "p"]]
    caption = (
        "The populations. p comes from shuffling the {label} of held-out {bags}, and allows "
        "for the search and for any groups."
    )
    shown = shown.assign(side=[_toward(out, evidence, side) for side in shown["side"]])
    shown = shown.rename(columns=names | {"others": "elsewhere (%)"})
    out.grid("populations", table, caption, shown=shown, decimals=2)


def _show_heat_maps(out: Report, evidence: Evidence) -> None:
    source, data, instances = evidence.source, evidence.data, evidence.instances
    said = source.predictions[source.predictions["method"] == evidence.method]
    parts, has_many = [], len(instances.sides) > 2
    for bag in notable_bags(said, source.target, source.bags.ids.tolist(), N_MAPS).itertuples():
        label, predicted = (
            each if instances.has_classes else number(each) for each in (bag.label, bag.predicted)
        )
        panel = f"{out.voice.bag} {bag.bag}\ntrue: {label}\npredicted: {predicted}"
        part = instances.of_bags(bag.predicted if has_many else evidence.sides[0], [bag.position])
        parts.append(part.assign(kind=bag.kind, panel=panel))
    table = pd.concat(parts, ignore_index=True)
    assert data.instance_columns is not None
    places = data.instance_columns[list(data.positions or ())].iloc[table["row"]]
    table[["x", "y"]] = places.to_numpy(np.float64, na_value=np.nan)
    if table[["x", "y"]].isna().any(axis=1).all():
        return
    toward = "the predicted class" if has_many else _toward(out, evidence, evidence.sides[0])
    marked = _mark(table, evidence)
    figure = plot_evidence(table, panel="panel", marked=marked, label=f"Evidence for {toward}")
    mistakes = ", and then its worst mistakes" if (table["kind"] == "mistake").any() else ""
    caption = sentence(
        "The {bags} that {method} predicted best{mistakes}. The darker the shade, the more "
        "evidence.",
        method=method_title(source, source.methods[evidence.method]),
        mistakes=mistakes,
    )
    out.picture("heat-maps", figure, table.drop(columns="panel"), caption)


def _show_top(out: Report, evidence: Evidence) -> None:
    data, instances = evidence.data, evidence.instances
    count = max(3, N_TOP // len(evidence.sides))
    if data.image_shape:
        top = pd.concat([instances.top(side, N_TOP) for side in evidence.sides], ignore_index=True)
        pixels = instances.features(top["row"])
        figure = plot_top_instances(top, pixels, data.image_shape, marked=_mark(top, evidence))
        caption = "The {instances} with the most evidence for each {label}, one from a {bag}."
        out.picture("top-instances", figure, top, caption)
    table = pd.concat([instances.top(side, count) for side in evidence.sides], ignore_index=True)
    if data.instance_columns is not None:
        known = data.instance_columns.iloc[table["row"], :N_METADATA].reset_index(drop=True)
        table = table.join(known, rsuffix="_given")
    table, voice = table.drop(columns="row"), out.voice
    names = {"side": "speaks for", "bag": voice.bag, "label": f"its {voice.label}"}
    caption = "The {instances} with the most evidence, one from a {bag}."
    shown = table.assign(side=[_toward(out, evidence, side) for side in table["side"]])
    shown = shown.rename(columns=names | {"instance": f"row in the {voice.bag} (from 0)"})
    out.grid("best-instances", table, caption, shown=shown, decimals=None)


def _toward(out: Report, evidence: Evidence, side: Any) -> str:
    return str(side) if evidence.instances.has_classes else f"a {side} {out.voice.label}"


def _mark(table: pd.DataFrame, evidence: Evidence) -> str | None:
    """Add a column that says which instances are known to be true, and give its name."""
    truth = true_instances(evidence.instances, evidence.data)
    rows = zip(table["side"], table["row"], strict=True)
    is_true = [side in truth and truth[side][row] == 1 for side, row in rows]
    if not any(is_true):
        return None
    table["is_true"] = is_true
    return "is_true"


def _recovery(evidence: Evidence, scores: Any, name: str) -> pd.DataFrame:
    """`evidence_recovery` in per cent, and the same for an instance score that reads the labels.

    Such a score speaks of its own bag's label, so it can be judged only within a bag.
    """
    ours, data = evidence.instances, evidence.data
    if data.is_table or not len(table := evidence_recovery(ours, data)):
        return pd.DataFrame()
    parts = {"the evidence": table}
    if ours.has_classes:
        is_own = (ours.target.values[:, None] == np.array(ours.sides))[ours.bags.owners]
        values = np.where(is_own, 1, -1) * scores[:, None]
        theirs = evidence_recovery(InstanceEvidence(ours.bags, ours.target, values), data)
        parts[f"the {capital(name)} score"] = theirs[theirs["among"] == "within bags"]
    table = pd.concat(parts, names=["by"]).reset_index(0).reset_index(drop=True)
    table[RECOVERED] *= 100
    return table


def _recovered(evidence: Evidence, recovery: pd.DataFrame) -> Finding | None:
    if recovery.empty or not evidence.is_learned:
        return None
    row = recovery.iloc[0]
    return sentence(
        "The {instances} known to carry the class {side} are found with an AUC of {auc}; "
        "{precision} of the top {instances} are true ones, where guessing gets {chance}.",
        side=quoted([row["side"]]),
        auc=interval(*row[RECOVERED[:3]] / 100),
        **{name: percent(row[name] / 100) for name in RECOVERED[3:]},
    )


def _readable(out: Report, recovery: pd.DataFrame) -> pd.DataFrame:
    among = {"all bags": out.say("over all {bags}"), "within bags": out.say("within a {bag}")}
    names = {"side": "class", "auc": "AUC", "auc_low": "low", "auc_high": "high"}
    table = recovery.assign(among=recovery["among"].map(among)).drop(columns="instances")
    return table.rename(columns=names | {"among": "ranked", "chance": "guessing"})


def show_presence(out: Report, result: Comparison, table: pd.DataFrame | None) -> None:
    """`against_strict`; None if there was no time for it."""
    question, score = "Is it enough to look for what is present?", result.score
    if table is None:
        out.section(question, TOO_SLOW)
        return
    best = table.iloc[0]
    text = (
        "As far as these data tell, yes: the result is not clearly ahead of a strict model, which "
        "only looks for {instances} that speak for {name}. The difference is {gain}."
    )
    if is_behind(table):
        text = (
            "No: the result is ahead of a strict model, which only looks for {instances} that "
            "speak for {name}, by {gain}. It may therefore rely on what is absent from a {bag}, "
            "or on proportions, and adding unrelated {instances} could change its answer."
        )
    gain = change(score, *best[["gain", "gain_low", "gain_high"]])
    out.section(question, sentence(text, name=best["presence"], gain=gain))
    table = in_units(table, score, [*ENDS, "gain", "gain_low", "gain_high"])
    names = {"presence": "looks for", "mean": heading(score), "gain": "behind the result"}
    out.grid(
        "strict",
        table,
        "In a strict model, adding {instances} to a {bag} never counts against the class that it "
        "looks for. The difference is taken in the same folds.",
        "No class was named as positive, so both were tried." if len(table) > 1 else None,
        shown=table.drop(columns=["gain_low", "gain_high"]).rename(columns=names),
        decimals=decimals(score),
    )

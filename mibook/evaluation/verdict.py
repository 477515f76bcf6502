"""A comparison in plain words: a few findings, each one sentence, with no code name in them.

Their kinds, in order: "shuffled", "giveaway" and "copies" (reasons to distrust the result); "found"
or "nothing found"; then "simple method", "best" and "flattered", or "detectable" and "lucky";
"bags add" or "bags add nothing"; and "left out".
"""

import math
import re
from collections.abc import Sequence

import pandas as pd

from ..findings import Finding
from ..target import Score
from ..text import counted, percent
from .entries import SCALINGS, Entry
from .methods import METHODS
from .results import DETECTABLE, RESULT, Results

DISTRUST = ("shuffled", "giveaway", "copies")
"""The kinds of finding that a reader must see before the result."""
VISIBLE_GAP = 0.05
"""A share that is further behind is not called about as good, even if the test cannot tell."""

_MEANINGS = {
    "accuracy": "{share} {bags} are right",
    "balanced_accuracy": "{share} {bags} are right{classes}",
    "auc": "{share} pairs of {bags} from different classes are put in the right order",
    "r2": "about {percent} of its variation between {bags} is explained",
    "rmse": "a prediction is typically off by about {value}",
    "mae": "a prediction is off by {value} on average",
}


def conclude(result: Results, doubts: Sequence[Finding]) -> list[Finding]:
    """The verdict on a comparison, given what `soundness.check` found in its data."""
    said = []
    if result.shuffled:
        template = "The labels were shuffled, so every score should be near chance."
        said.append(Finding("shuffled", template))
    for kind in DISTRUST:
        said += [doubt for doubt in doubts if doubt.kind == kind][:1]
    said += _success(result) if result.found else _failure(result)
    if result.added is not None:
        said.append(_covariates(result.added, result.score))
    # Other things can be omitted too, such as some of the folds.
    names = {name + scaling.suffix for name in METHODS for scaling in SCALINGS.values()}
    if n_left_out := len(result.omitted.keys() & names):
        template = "{methods} left out, as too slow or unsuited to this data."
        methods = counted(n_left_out, "method was", "methods were")
        said.append(Finding("left out", template, methods=methods))
    return said


def _success(result: Results) -> list[Finding]:
    score, table = result.score, result.headline
    mean = table.at[RESULT, "mean"]
    meaning = Finding(
        "meaning",
        f": {_MEANINGS[result.scoring]}" if result.scoring in _MEANINGS else "",
        share=_in_ten(mean, result.chance) if score.is_share else "",
        classes="" if mean == 1 else ", on average over the classes",
        percent=percent(mean, 0),
        value=score.write(mean),
    )
    template = "The {label} can be predicted{meaning}. {measure}"
    said = [Finding("found", template, meaning=meaning, measure=_measure(result))]

    simple = [name for name in result.candidates if name in result.baselines]
    if simple:
        name = next((name for name in simple if name not in result.beaten), simple[0])
        template = "A simple method, {method}, does about as well ({value})."
        if name in result.beaten:
            template = "That is clearly better than the best simple method, {method} ({value})."
        elif score.is_share and mean - table.at[name, "mean"] > VISIBLE_GAP:
            template = "A simple method, {method}, scores lower ({value}), perhaps by chance."
        method, value = (
            method_title(result, result.methods[name]),
            score.write(table.at[name, "mean"]),
        )
        said.append(Finding("simple method", template, method=method, value=value, name=name))

    if result.best not in simple:
        n_others, n_tied = len(result.candidates) - 1, len(result.ties)
        template = "The best score came from {method}"
        if n_tied:
            template += ", but this data cannot tell it from {n_tied} of the {others}"
        elif n_others:
            template += ", which is clearly ahead of every other method"
        fields = {"n_tied": n_tied, "others": counted(n_others, "other method")}
        method = method_title(result, result.methods[result.best])
        said.append(Finding("best", template + ".", method=method, name=result.best, **fields))
    if result.nested is None and len(result.candidates) > 1:
        template = (
            "The score is a little flattered, since it is the best of {count} on these {bags}."
        )
        said.append(Finding("flattered", template, count=len(result.candidates)))
    return said


def _failure(result: Results) -> list[Finding]:
    score, table = result.score, result.headline
    template = (
        "Nothing was found: the {label} could not be predicted clearly better than by guessing. "
        "{measure}"
    )
    said = [Finding("nothing found", template, measure=_measure(result))]

    weakest, n_units = table.at[DETECTABLE, "mean"], result.samples().values.shape[1]
    units = Finding("units", "{bags}" if result.bags.groups is None else "{groups}")
    template = (
        "With so few independent {units} tested ({count}), even a perfect score might not show."
        if math.isnan(weakest)
        else "With {count:,} independent {units} tested, a true {score} of about {value} or "
        "better would probably have shown; a weaker effect is not ruled out."
    )
    value = percent(weakest, 0) if score.is_share else score.write(weakest)
    fields = {"count": n_units, "units": units, "score": score.title, "value": value}
    said.append(Finding("detectable", template, **fields))

    worst_end = result.scoring + ("_low" if score.sign > 0 else "_high")
    if score.sign * (result.summary.at[result.best, worst_end] - result.chance) > 0:
        template = (
            "One of the {count} methods looks better than guessing by itself, but among so many "
            "that can be luck: it would take new {bags} to tell."
        )
        said.append(Finding("lucky", template, count=len(result.candidates)))
    return said


def _measure(result: Results) -> Finding:
    """The one number, with its interval, beside guessing."""
    score, row = result.score, result.headline.loc[RESULT]
    of_class = result.scoring == "average_precision" and result.positive is not None
    return Finding(
        "measure",
        "On held-out {bags}, the {score} is {value}, where guessing gets {chance}.",
        score=f"{score.title} for {result.positive}" if of_class else score.title,
        value=stated(score, row),
        chance=score.write(result.chance),
    )


def _covariates(table: pd.DataFrame, score: Score) -> Finding:
    both = table.loc["both"]
    kind, answer = (
        ("bags add", "add to what the covariates tell")
        if both["add"]
        else ("bags add nothing", "add nothing clear to the covariates")
    )
    return Finding(
        kind,
        "The {bags} {answer}: the {score} is {alone} from the covariates alone and {both} from "
        "both, a gain of {change}.",
        answer=answer,
        score=score.title,
        alone=score.write(table.at["covariates", "mean"]),
        both=score.write(both["mean"]),
        change=change(score, *both[["gain", "gain_low", "gain_high"]]),
    )


def stated(score: Score, row: pd.Series) -> str:
    """A score with its interval, from the `mean`, `low` and `high` of a row."""
    return score.write(*row[["mean", "low", "high"]]).replace("(", "(95 % interval ")


def change(score: Score, mean: float, low: float, high: float) -> str:
    """A difference between two scores.

    >>> from mibook.target.scores import CLASS_SCORES
    >>> change(CLASS_SCORES["auc"], 0.012, -0.003, 0.027)
    '+1.2 points (95 % interval -0.3 to +2.7)'
    """
    if score.is_share:
        return f"{100 * mean:+z.1f} points (95 % interval {100 * low:+z.1f} to {100 * high:+z.1f})"
    return "+" * bool(mean > 0) + score.write(mean, low, high).replace("(", "(95 % interval ")


def _in_ten(share: float, chance: float) -> str:
    """A share as "9 in 10", or out of 100 or 1,000 where that would blur it into all or chance."""
    if share > 1 - 5e-4:
        return "all" if share == 1 else "nearly all"
    for total in (10, 100, 1000):
        if round(total * chance) < round(total * share) < total:
            break
    return f"about {round(total * share)} in {total:,}"


def method_title(result: Results, entry: Entry) -> Finding:
    """A method in words."""
    if entry.is_own:
        return Finding("method", "{name}", name=entry.title)
    if entry.method.baseline and result.bags.n_instances == len(result.bags):
        return Finding("method", "a standard model for tables")
    return in_their_words(entry.title)


def in_their_words(text: str) -> Finding:
    """A title or description of ours, with the reader's nouns for bags and instances."""
    template = re.sub(r"[{}]", r"\g<0>\g<0>", text)
    return Finding("method", re.sub(r"\b(bag|instance)s?\b", r"{\g<0>}", template))

"""Which method, which distance, and whether to weight the instances."""

from collections import Counter
from collections.abc import Mapping

import numpy as np
import pandas as pd

from ..distances import DISTANCES
from ..evaluation import METHODS, Comparison, holm
from ..evaluation.entries import SCALINGS
from ..evaluation.results import ENDS as SUFFIXES
from ..evaluation.statistics import ALPHA
from ..evaluation.verdict import change, in_their_words, method_title
from ..findings import Finding, Option
from ..plots import colour, plot_intervals
from ..plots.style import GREY
from ..text import counted
from .output import Report
from .wording import ENDS, Words, capital, decimals, heading, in_units, listed, sentence

NOT_JUDGED = "This cannot be judged, since no method was shown to predict the {label}."
UNFOLDED_ROWS = 15


def better_scaling(result: Comparison) -> str:
    """The scaling of the best method that ran under several."""
    families = Counter(entry.family for entry in result.methods.values())
    ranked = (result.methods[name] for name in result.candidates)
    return next((entry.scaling for entry in ranked if families[entry.family] > 1), "none")


def show_methods(out: Report, result: Comparison, left_out: Mapping[str, str]) -> None:
    """Every method's score. `left_out` says what was not run, and why."""
    out.section("Which method?", *_best(result))
    score, entries = result.score, result.methods
    out.note(_count(result), *result.reductions, _left_out(left_out))
    titles = {
        name: capital(out.say(in_their_words(each.name if each.is_own else each.method.title)))
        for name, each in entries.items()
    }
    estimates = result.estimates.assign(title=lambda table: table["method"].map(titles))
    summary = result.summary[[result.scoring + end for end in SUFFIXES]].copy()
    for name, row in result.headline[ENDS].iterrows():  # Guessing, as at the top of the page.
        if name in entries and np.isclose(row["mean"], summary.at[name, result.scoring]):
            is_its = (estimates["method"] == name) & (estimates["score"] == score.title)
            summary.loc[name] = estimates.loc[is_its, ENDS] = row.to_numpy()
    drawn = in_units(estimates[estimates["score"] == score.title], score)
    figure = plot_intervals(
        drawn,
        label="title",
        series="features",
        colour_by="classifier",
        palette={
            each.family: GREY if each.method.baseline else colour(each.family)
            for each in entries.values()
        },
        reference=result.chance * (100 if score.is_share else 1),
        xlabel=out.say(sentence("{score} on held-out {bags}", score=capital(heading(score)))),
    )
    caption = (
        "Each method with its 95 % interval, on the features as given and scaled. The dashed line "
        "is guessing. The first of many is partly lucky, so quote the score at the top of the page."
    )
    out.picture("comparison", figure, estimates, caption)
    _show_scores(out, result, summary)
    out.records("folds", result.table, "Every score of every method in each fold.")


def _show_scores(out: Report, result: Comparison, summary: pd.DataFrame) -> None:
    score, entries = result.score, result.methods
    unit, differences = 100 if score.is_share else 1, result.differences()
    table = unit * summary
    table.columns = pd.Index([heading(score), "low", "high"])
    table["behind the best"] = -score.sign * unit * differences["difference"]
    table["p (Holm)"] = differences["p_holm"]
    table = table.reset_index()
    words = [capital(out.say(in_their_words(entries[name].title))) for name in table["method"]]
    shown, p = table.drop(columns="p (Holm)"), table["p (Holm)"]
    shown.insert(0, "in words", words)
    is_simple = table["method"].isin(result.baselines)
    shown["p against the best"] = p.where(table["method"].isin(result.candidates) & ~is_simple)
    shown["p against the result"] = p.where(is_simple)
    out.grid(
        "scores",
        table.assign(title=words, baseline=is_simple),
        "The same in numbers, with each method's name in commands. A method is tested against the "
        "best, allowing for all pairs of methods. A simple baseline is tested against the result "
        "at the top of the page. The text goes by these tests.",
        shown=shown,
        decimals=decimals(score),
        folded=f"All {len(table)} rows in numbers" if len(table) > UNFOLDED_ROWS else None,
    )


def _count(result: Comparison) -> Finding:
    """Why there are more rows than methods that could be chosen."""
    others = "guessing and two models with the covariates" if result.with_covariates else "guessing"
    text = "The choice was among {methods}; for comparison, the figure also has {others}."
    return sentence(text, methods=counted(len(result.candidates), "method"), others=others)


def _best(result: Comparison) -> list[Words]:
    said = {each.kind: each for each in result.conclusions}
    if not result.found:
        return [
            "None is recommended, since none was shown to do better than guessing.",
            said.get("lucky", ""),
        ]
    simple = sentence(
        "The best score came from a simple method, {method}.",
        method=method_title(result, result.methods[result.best]),
    )
    return [said.get("best", simple), said.get("flattered", "")]


def _left_out(left_out: Mapping[str, str]) -> Finding | None:
    if not left_out:
        return None
    titles = {
        name + scaling.suffix: method.title + (" (scaled)" if scaling.suffix else "")
        for name, method in METHODS.items()
        for scaling in SCALINGS.values()
    }
    by_reason: dict[str, list[Finding]] = {}
    for name, why in left_out.items():
        by_reason.setdefault(why, []).append(in_their_words(titles.get(name, name)))
    parts = [
        sentence("{names} ({why})", names=listed(names), why=why)
        for why, names in by_reason.items()
    ]
    text = (
        "Left out: {parts}. Each method may take only a small share of the time allowed; give more "
        "{minutes} to include slow methods and more folds."
    )
    return sentence(text, parts=listed(parts), minutes=Option("minutes"))


def show_distances(out: Report, result: Comparison) -> None:
    """The votes of neighbours, which differ only in their distance and their scaling."""
    entries, score = result.methods, result.score
    votes = {name: key for name in result.candidates if (key := entries[name].method.distance)}
    if len(set(votes.values())) < 2:
        return
    if not result.found:
        out.section("Which distance?", NOT_JUDGED)
        return
    table = pd.DataFrame({"distance": votes, "features": {n: entries[n].legend for n in votes}})
    table[heading(score)] = in_units(result.samples().scores(), score)["mean"]
    # A distance is behind only if it is so under every scaling.
    p = result.differences(table.index[0])["p_holm"].reindex(table.index)
    table["p (Holm)"] = p.groupby(table["distance"]).transform("max")
    table = table.drop_duplicates("distance", ignore_index=True)
    table.loc[0, "p (Holm)"] = float("nan")
    is_behind = table["p (Holm)"] < ALPHA
    table["against the first"] = [
        "first",
        *is_behind[1:].map({True: "behind", False: "cannot tell"}),
    ]
    names = table["distance"].map(lambda key: DISTANCES[key].title)
    out.section(
        "Which distance?",
        sentence(
            "In a vote of the nearest {bags}, the {name} leads, with the features {scaling}.",
            name=names[0],
            scaling=table["features"][0],
        ),
        sentence("Clearly behind it: {names}.", names=listed(names[is_behind]))
        if is_behind.any()
        else "These data cannot tell it from any other distance.",
    )
    caption = "Each distance under its better scaling, in a paired test against the first."
    shown = table.assign(distance=names.map(capital))
    out.grid("distances", table, caption, shown=shown, decimals=decimals(score))


def show_weighting(out: Report, result: Comparison) -> None:
    """Each method that learns instance weights, against the same method without them."""
    question, entries, score = "Does weighting the {instances} help?", result.methods, result.score
    if result.bags.n_instances == len(result.bags):
        return
    pairs = {name: entry.plain for name, entry in entries.items() if entry.plain in entries}
    if not pairs or not result.found:
        untested = "This was not tested: no method was run both with and without weights."
        out.section(question, NOT_JUDGED if pairs else untested)
        return
    table = pd.DataFrame(result.differences(plain).loc[name] for name, plain in pairs.items())
    ends = (score.sign * table[["low", "high"]]).to_numpy()
    gains = pd.DataFrame(
        {
            "method": list(pairs),
            "against": list(pairs.values()),
            "gain": score.sign * table["difference"].to_numpy(),
            "low": ends.min(axis=1),
            "high": ends.max(axis=1),
            "p_holm": holm(table["p"]),
        }
    )
    titles = [method_title(result, entries[name]) for name in pairs]
    out.section(question, *_effects(gains, titles, result))
    gains = in_units(gains, score, ["gain", *ENDS[1:]])
    words = [capital(out.say(each)) for each in titles]
    figure = plot_intervals(
        gains.assign(title=words, family=[entries[name].family for name in pairs]),
        label="title",
        value="gain",
        colour_by="family",
        reference=0,
        xlabel=f"Gain in {score.title}" + " (points)" * score.is_share,
    )
    caption = "The held-out gain over the same method without weights, with its 95 % interval."
    out.picture("weighting", figure, gains, caption)
    gains = gains.rename(columns={"p_holm": "p (Holm)"})
    caption = "The same in numbers. p allows for testing all these pairs."
    shown = gains.drop(columns="against").assign(method=words)
    out.grid("gains", gains, caption, shown=shown, decimals=decimals(score))


def _effects(gains: pd.DataFrame, titles: list[Finding], result: Comparison) -> list[Words]:
    def told(text: str, place: int) -> Finding:
        gain = change(result.score, *gains.loc[place, ["gain", "low", "high"]])
        return sentence(text, gain=gain, method=titles[place], score=result.score.title)

    is_clear = gains["p_holm"] < ALPHA
    clear, unclear = gains["gain"][is_clear], gains["gain"][~is_clear]
    said: list[Words] = []
    if clear.max() > 0:
        said.append(told("It helps for {method}: the gain in {score} is {gain}.", clear.idxmax()))
    if clear.min() < 0:
        said.append(told("It hurts for {method}: the gain in {score} is {gain}.", clear.idxmin()))
    if len(unclear) and not clear.max() > 0:
        text = (
            ("Otherwise no" if said else "No")
            + " effect is clear, once the number of tests is allowed for. The best gain in {score} "
            "is {gain}, for {method}."
        )
        said.append(told(text, unclear.idxmax()))
    return ["It depends on the method."] * (len(said) > 1) + said

"""The first screen: any reason for distrust, the answer, a picture, the evidence, the next step."""

import pandas as pd

from ..evaluation import Comparison
from ..evaluation.results import RESULT
from ..evaluation.verdict import DISTRUST, method_title
from ..findings import Finding
from ..plots import plot_intervals
from ..plots.style import GREY, PALETTE
from ..text import quoted
from ..workbook.prediction import Prediction
from .output import Report
from .study import Study
from .transfer import cohort_doubts
from .wording import ENDS, Words, capital, heading, in_units, sentence

SECOND = "second cohort"
MOST_NAMED = 4


def show_opening(
    out: Report,
    study: Study,
    result: Comparison,
    clearest: Finding | None,
    *,
    tested: Prediction | None = None,
    levels: Finding | None = None,
    trend: Finding | None = None,
) -> None:
    """Write the top of the page from what the sections found.

    Parameters
    ----------
    clearest : what carries the label, if that is known.
    tested : the predictions for a second cohort.
    levels, trend : what `show_hold_out` and `show_learning` concluded.
    """
    said = {each.kind: each for each in result.conclusions}
    leaks = [said[kind] for kind in DISTRUST if kind in said] + study.doubts
    scores = [each for each in tested.findings if each.kind == "new score"] if tested else []
    falls = [each for each in scores if each.fields["is_worse"]]
    seen = [each for each in tested.findings if each.kind == "seen"] if tested else []
    added = said.get("bags add") or said.get("bags add nothing")
    weak = [added if _may_mirror(result) else None]
    weak += [levels] if levels and levels.kind != "holds" else []
    weak = [each for each in (*weak, *falls[:2]) if each and result.found]

    out.conclude(*leaks, *cohort_doubts(study, tested), *seen, *weak, style="warning")
    answer = said["found" if result.found else "nothing found"]
    measure = answer.fields["measure"]
    out.conclude(sentence(answer.template, **answer.fields | {"measure": ""}), style="headline")
    if result.found:
        beyond = [added, levels, *scores[:1]]
        beyond = [each for each in beyond if each not in weak]
        out.conclude(measure, _groups(result), said.get("simple method"), *beyond)
    else:
        out.conclude(measure, said["detectable"], *scores[:1])
    _show_picture(out, result, said.get("simple method"), tested)
    unexplained = "No single feature or kind of {instance} explains it."
    out.conclude(
        (clearest or unexplained) if result.found else None,
        _next_step(result, leaks, {each.kind for each in weak if each}, tested, trend),
    )


def _groups(result: Comparison) -> Finding | None:
    if result.bags.groups is None:
        return None
    return sentence("It rests on {count:,} independent {groups}.", count=len(set(result.units)))


def _may_mirror(result: Comparison) -> bool:
    """Whether the covariates could explain the result. If they predict nothing, they cannot."""
    if (table := result.added) is None or table.at["both", "add"]:
        return False
    return bool(result.score.sign * (table.at["covariates", "mean"] - result.chance) > 0)


def _next_step(
    result: Comparison,
    leaks: list[Finding],
    weak: set[str],
    tested: Prediction | None,
    trend: Finding | None,
) -> Words:
    if not result.found:
        units = "{bags}" if result.bags.groups is None else "{groups}"
        return f"Next, collect more {units} or measure other features, before trying more methods."
    telling = [each.fields for each in result.findings if each.kind == "giveaway"]
    if {each.kind for each in leaks} == {"giveaway"} and all(e["is_feature"] for e in telling):
        return sentence(
            "Next, check that the {label} played no part in how you measured {names}: if it played "
            "none, this is a finding, to be tested on {bags} from another source.",
            names=quoted([each["name"] for each in telling], MOST_NAMED),
        )
    if leaks:
        return "Next, settle the warning above, and run the report again if it changes the data."
    if "bags add nothing" in weak:
        return "Next, compare {bags} that are alike in the covariates and differ in the {label}."
    if weak:
        return "Next, find out how the sources differ, and learn from {bags} of several."
    more = (
        ", and collect more: the score is still rising" if trend and trend.kind == "rising" else ""
    )
    if tested:
        return f"Next, use the saved model on new {{bags}} like these{more}."
    return f"Next, test the saved model on {{bags}} from another source{more}."


def _show_picture(
    out: Report, result: Comparison, simple: Finding | None, tested: Prediction | None
) -> None:
    score, table = result.score, result.headline.copy()
    names = {RESULT: "This study"}
    if tested and tested.scores is not None and result.scoring in tested.scores.index:
        names[SECOND] = "The second cohort"
        row = tested.scores.loc[result.scoring, ["new", "new_low", "new_high"]]
        table.loc[SECOND, ["title", *ENDS]] = ["the chosen model", *row]
    if simple:
        name = simple.fields["name"]
        names[name] = capital(out.say(method_title(result, result.methods[name])))
    names |= {name: "Guessing" for name, entry in result.methods.items() if entry.method.guesses}
    table = in_units(table, score, [*ENDS, "gain", "gain_low", "gain_high"])
    drawn = pd.DataFrame(table.loc[list(names), ENDS]).assign(name=names)
    shades = {RESULT: PALETTE[0], SECOND: PALETTE[1]}
    figure = plot_intervals(
        drawn,
        label="name",
        palette={title: shades.get(name, GREY) for name, title in names.items()},
        reference=result.chance * (100 if score.is_share else 1),
        xlabel=capital(heading(score)) + (": lower is better" if score.sign < 0 else ""),
    )
    caption = "Scores on {bags} that were not learned from. A line spans the 95 % interval."
    out.picture("headline", figure, table.reset_index(), caption)

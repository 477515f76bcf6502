"""Whether a result holds beyond its data: in a second cohort, at a new site, beside covariates."""

from typing import Any

import pandas as pd

from ..evaluation import Comparison
from ..evaluation.verdict import stated
from ..findings import Finding, Option
from ..target import Score
from ..workbook.prediction import Prediction
from .output import Report
from .plan import MOST_LEVELS
from .study import Study
from .wording import ENDS, Words, decimals, heading, in_units, listed, sentence

FEW_VALUES = 6
"""A covariate of numbers has levels if it has no more values than this, as a batch number does."""
OF_TEST = ("seen", "new score", "unknown labels", "absent classes")
"""The kinds of finding that give a cohort's scores."""


def show_cohort(out: Report, study: Study, tested: Prediction | None) -> None:
    """The chosen model's scores on a second cohort, and how that differs from the first."""
    question = "Does it hold in a second cohort?"
    if tested is None:
        out.section(
            question,
            "This was not tested, and {bags} from another source often score lower.",
            sentence(
                "Give their file with {test}, or a column that marks the test {bags} with {split}.",
                test=Option("test"),
                split=Option("split"),
            ),
        )
        return
    scores = [each for each in tested.findings if each.kind in OF_TEST]
    unscored = "There are too few new {bags} to score." if tested.scores is None else None
    out.section(question, *cohort_doubts(study, tested), *scores, unscored)
    silent = (*OF_TEST, "predicted", "positive")
    out.note(
        "The model learned from the study's {bags} alone, and was asked about the new ones once.",
        *(each for each in study.notes if each.kind == "set aside"),
        *(each for each in tested.findings if each.kind not in silent),
    )
    if (table := tested.scores) is not None:
        known = study.target.scores
        cells = {
            title: [
                # A sensitivity has no score of its own, and is a share like accuracy.
                (known.get(name) or known["accuracy"]).write(*row)
                for name, *row in table[[side, f"{side}_low", f"{side}_high"]].itertuples()
            ]
            for side, title in {"new": "second cohort", "study": "cross-validation"}.items()
        }
        shown = pd.DataFrame({"measure": table["title"].tolist(), **cells})
        caption = "Each measure in both, with its 95 % interval."
        out.grid("test-scores", table.reset_index(), caption, shown=shown)
    if (table := tested.cohorts) is not None:
        caption = (
            "The features whose means differ most. The shift is in standard deviations of the "
            "training {bags}' means."
        )
        shown = table.head(5).rename(columns={"p_holm": "p (Holm)"})
        out.grid("test-features", table, caption, shown=shown, decimals=None)
    out.records("test-predictions", tested.bags, "What the model said of each new {bag}.")


def cohort_doubts(study: Study, tested: Prediction | None) -> list[Finding]:
    """Reasons to distrust the scores on the second cohort."""
    if tested is None:
        return []
    unfamiliar = [each for each in tested.doubts if each.kind != "nothing found"]
    return [*(each for each in study.notes if each.kind == "shared groups"), *unfamiliar]


def _judge_levels(result: Comparison, across: Comparison, column: str) -> Finding:
    """Whether the best method works on a level of `column` that it never saw."""
    ours, theirs = (each.samples().scores().loc[result.best] for each in (result, across))
    kind, answer = "holds", "The result holds for a new {column}"
    if not across.found:
        kind, answer = "fails", "For a new {column}, nothing was predicted better than by guessing"
    elif not theirs["low"] <= ours["mean"] <= theirs["high"] and (
        result.score.sign * (ours["mean"] - theirs["mean"]) > 0
    ):
        kind, answer = "falls", "The result is weaker for a new {column}"
    return Finding(
        kind,
        answer + ": with each held out in turn, the {score} is {theirs}.",
        column=column,
        score=result.score.title,
        theirs=stated(result.score, theirs),
    )


def show_hold_out(
    out: Report, result: Comparison, across: Comparison, column: str, levels: Any
) -> Finding:
    """The best method on each level of `column`, after learning from the others.

    It returns the answer, whose kind is "holds", "falls" or "fails".
    """
    verdict = _judge_levels(result, across, column)
    score, ours = result.score, result.samples().scores().loc[result.best]
    out.section(
        sentence("Does it hold for a new {column}?", column=column),
        verdict,
        sentence(
            "Where the levels are mixed, the same method gets {ours}.",
            ours=score.write(ours["mean"]),
        ),
    )
    table = across.held_out().by_level(levels).sort_values("n_bags", ascending=False, kind="stable")
    pooled = across.samples().scores().loc[result.best]
    whole = {"level": "(all)", "n_bags": len({i for _, test in across.folds for i in test})}
    rows = [whole | {**pooled, "guess": across.chance}, *table.to_dict("records")]
    table = in_units(pd.DataFrame(rows), score, [*ENDS, "guess"])
    out.grid(
        "hold-out",
        table,
        "The best method on each level, after learning from the others alone. The intervals "
        "allow for the number of {bags}, but not for how few levels there are.",
        "There are so many levels that several were held out at a time."
        if len(pd.unique(levels)) > MOST_LEVELS
        else None,
        shown=_headed(out, table, score).rename(columns={"level": column}),
        decimals=decimals(score),
    )
    return verdict


def show_covariates(out: Report, result: Comparison) -> None:
    """Covariates alone, bags alone and both; and the result within each level of a covariate."""
    if (added := result.added) is None:
        return
    score = result.score
    out.section(
        "Do the {bags} add anything to the covariates?",
        *(each for each in result.conclusions if each.kind in ("bags add", "bags add nothing")),
    )
    table = in_units(added, score, [*ENDS, "gain", "gain_low", "gain_high"]).reset_index()
    shown = _headed(out, table[["using", *ENDS, "gain", "p"]], score)
    shown["using"] = ["the covariates alone", out.say("the {bags} alone"), "both"]
    caption: Words = sentence(
        "The covariates are {names}. The gain is that of both over the covariates alone, on the "
        "same {bags}.",
        names=listed(result.bags.covariates),
    )
    out.grid("covariates", table, caption, shown=shown, decimals=decimals(score))

    held_out, parts = result.held_out(), {}
    for name, values in result.bags.covariates.items():
        if values.dtype.kind != "f" or pd.Series(values).nunique() <= FEW_VALUES:
            part = held_out.by_level(name).nlargest(MOST_LEVELS, "n_bags")
            parts[name] = part.assign(level=part["level"].map(_level_name))
    if parts:
        table = pd.concat(parts, names=["covariate"]).reset_index(0).reset_index(drop=True)
        table = in_units(table, score, [*ENDS, "guess"])
        caption = (
            "The result from the {bags} alone, within each level. If it falls to guessing in every "
            "level, the {bags} may only be telling the levels apart."
        )
        shown = _headed(out, table, score)
        out.grid("levels", table, caption, shown=shown, decimals=decimals(score))


def _level_name(level: Any) -> str:
    return f"{level:g}" if isinstance(level, float) else str(level)


def _headed(out: Report, table: pd.DataFrame, score: Score) -> pd.DataFrame:
    names = {"mean": heading(score), "n_bags": out.voice.bags, "guess": "guessing"}
    return table.rename(columns=names)

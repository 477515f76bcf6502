"""How well the labels are predicted, where it goes wrong, and whether more bags would help."""

import pandas as pd

from ..evaluation import Comparison, HeldOut
from ..evaluation.statistics import ALPHA
from ..evaluation.thresholds import Threshold
from ..evaluation.verdict import method_title, stated
from ..findings import Finding, Option
from ..plots import (
    class_colours,
    plot_calibration,
    plot_confusion,
    plot_learning_curve,
    plot_precision_recall,
    plot_predictions,
    plot_residuals,
    plot_roc,
)
from ..target import Classes
from ..text import interval, number, p_value, percent, quoted
from ..workbook.prediction import with_row_columns
from .output import Report
from .study import Study
from .wording import ENDS, Words, capital, heading, in_units, listed, sentence

QUESTION = "How often is it right, and where does it go wrong?"
MOST_CURVES, MOST_NAMED = 8, 3
"""Classes in a figure, and in a sentence."""
TOO_SLOW = sentence(
    "This was not tested, to save time. Give more {minutes}.", minutes=Option("minutes")
)


def show_performance(out: Report, study: Study, result: Comparison, n_folds: int) -> None:
    """The headline's held-out answers, in detail. The first `n_folds` test each bag once."""
    held_out = result.held_out()
    measures = held_out.measures()
    if isinstance(result.target, Classes):
        _show_classes(out, result, held_out)
    else:
        _show_numbers(out, result, held_out, measures)
    scores = measures[measures.index.isin(list(result.target.scores))]
    shown = pd.DataFrame({"measure": scores["title"], "value (95 % interval)": scores["text"]})
    caption = "Every measure on held-out {bags}."
    if isinstance(result.target, Classes) and result.score.averages(result.answers):
        caption += " Means over the folds can differ a little from the counts above."
    caption += " In the file, a share runs from 0 to 1." * isinstance(result.target, Classes)
    table = measures.drop(columns="text").reset_index()
    out.grid("measures", table, caption, shown=shown.reset_index(drop=True))
    if result.found and len(mistakes := held_out.mistakes()):
        _show_mistakes(out, mistakes.reset_index(drop=True))
    table = with_row_columns(_predictions(result, n_folds), study.data)
    caption = "What the best-scoring method said of each {bag} while it was held out."
    out.records("predictions", table, caption)


def _show_classes(out: Report, result: Comparison, held_out: HeldOut) -> None:
    table, counts = held_out.by_class(), held_out.confusion()
    out.section(QUESTION, *_by_class(table, result.found))
    caption = (
        "Held-out {bags} by their true and their predicted {label}, with each box's share of its "
        "row. A count is an average where the repeats disagree."
    )
    figure = plot_confusion(counts, label=out.voice.label)
    out.picture("confusion", figure, counts.rename(columns="predicted {}".format), caption)

    cells = table.assign(text=[interval(*row) for row in table[ENDS].to_numpy()])
    shown = cells.pivot(index="class", columns="measure", values="text")
    caption = (
        "Sensitivity is the share of a class that is found, specificity the share of the other "
        "{bags} that are not taken for it, and precision the share of its predictions that are "
        "right. Each has its 95 % interval."
    )
    shown = shown[list(table["measure"].unique())].rename_axis(columns=None).reset_index()
    out.grid("classes", table, caption, shown=shown)

    commonest = counts.sum(axis=1).nlargest(MOST_CURVES).index
    palette = class_colours(commonest)

    def few(table: pd.DataFrame) -> pd.DataFrame:
        return table[table["class"].isin(commonest)]

    some = "The commonest classes are drawn." if len(counts) > MOST_CURVES else None
    if len(curves := held_out.curves()):
        caption = "The ROC curve: what each threshold finds, against its false alarms."
        out.picture("roc", plot_roc(few(curves), palette=palette), curves, caption, some)
        figure = plot_precision_recall(few(curves), palette=palette)
        caption = "Precision against sensitivity, for classes as frequent as they are here."
        out.picture("precision-recall", figure, curves, caption, some)
    # An SVM has no probabilities, so the best method that has them stands in.
    for name in (None, *(result.candidates if result.found else ())):
        if len(bins := (result.held_out(name) if name else held_out).calibration()):
            whose = name and sentence(
                "These are from {method}.", method=method_title(result, result.methods[name])
            )
            caption = "Calibration: a probability can be taken at its word if it lies on the line."
            figure = plot_calibration(few(bins), palette=palette)
            out.picture("calibration", figure, bins, caption, whose, some)
            break


def _by_class(table: pd.DataFrame, found: bool) -> list[Words]:
    if not found:
        return ["It is not clearly right more often than guessing would be."]
    rows = table[table["measure"] == "sensitivity"].sort_values("mean", kind="stable")
    parts = [
        sentence(
            "{share} of the class {name}", share=percent(row["mean"]), name=quoted([row["class"]])
        )
        for _, row in rows.iloc[::-1].iterrows()
    ]
    if len(parts) <= MOST_NAMED:
        return [sentence("Of the held-out {bags}, it recognises {parts}.", parts=listed(parts))]
    text = "Of the held-out {bags}, it recognises from {worst} to {best}."
    return [sentence(text, worst=parts[-1], best=parts[0])]


def _show_numbers(
    out: Report, result: Comparison, held_out: HeldOut, measures: pd.DataFrame
) -> None:
    answer = sentence(
        "On held-out {bags}, the predicted {label} is off by {error} on average.",
        error=stated(result.target.scores["mae"], measures.loc["mae"]),
    )
    out.section(
        "How close does it come, and where does it go wrong?",
        answer,
        None if result.found else "That is not clearly closer than guessing.",
    )
    table, label = held_out.by_bag().reset_index(drop=True), out.voice.label
    caption = "Each {bag} while it was held out, averaged over any repeats."
    out.picture("predicted", plot_predictions(table, label=label), table, caption)
    caption = "The errors. A curve or a funnel means that some values are predicted worse."
    out.picture("residuals", plot_residuals(table, label=label), table, caption)


def _show_mistakes(out: Report, table: pd.DataFrame) -> None:
    shown = table.drop(columns="times_tested", errors="ignore")
    if "wrong" in shown:
        shown = shown.assign(wrong=[percent(each, 0) for each in shown["wrong"]])
    names = {"bag": out.voice.bag, "label": f"true {out.voice.label}", "wrong": "times wrong"}
    caption = "The worst mistakes. A wrong {label} in the data would show up here."
    out.grid("mistakes", table, caption, shown=shown.rename(columns=names), decimals=None)


def _predictions(result: Comparison, n_folds: int) -> pd.DataFrame:
    said = result.predictions[result.predictions["method"] == result.best]
    table = said[said["fold"] < n_folds].set_index("bag").loc[result.bags.ids]
    if isinstance(result.target, Classes):
        right = (said["predicted"] == said["label"]).groupby(said["bag"].to_numpy()).mean()
        table = table[["label", "predicted", "score", "fold"]].assign(correct_share=right)
    else:
        table = table[["label", "predicted", "fold"]]
        table = table.assign(residual=table["label"] - table["predicted"])
    if result.bags.groups is not None:
        table.insert(0, "group", result.bags.groups)
    return table.reset_index()


def show_threshold(out: Report, study: Study, wanted: float, threshold: Threshold | None) -> None:
    """A threshold for the `wanted` sensitivity; None if nothing was found to set one on."""
    positive = getattr(study.target, "positive", None)
    question = sentence(
        "Which threshold finds {wanted} of {name}?", wanted=f"{100 * wanted:g} %", name=positive
    )
    if threshold is None:
        out.section(question, "None is given, since no method was shown to predict the {label}.")
        return
    rows = threshold.table.set_index("measure")
    out.section(
        question,
        sentence(
            "Call a {bag} {name} if its score is {value} or more. Chosen in this way without the "
            "test {bags}, the threshold gave a sensitivity of {sensitivity} and a specificity of "
            "{specificity}.",
            name=positive,
            value=number(threshold.value, 6),
            **{name: interval(*rows.loc[name, ENDS]) for name in ("sensitivity", "specificity")},
        ),
        sentence("For the other class, name it with {option}.", option=Option("positive"))
        if study.data.positive is None
        else None,
    )
    cells = [interval(*row) for row in rows[ENDS].to_numpy()]
    shown = pd.DataFrame({"measure": rows.index, "value (95 % interval)": cells})
    caption = "The score is the column of that name that mibook predict writes."
    table = threshold.table.assign(wanted=wanted, threshold=threshold.value)
    out.grid("threshold", table, caption, shown=shown)


def _trend(before: pd.Series) -> Finding:
    """Whether the score was still rising, from a learning curve's last row but one."""
    if before["gain"] > 0 and before["p"] < ALPHA:
        return Finding("rising", "More {bags} would probably help: the score is still rising.")
    if before["gain"] > 0:
        return Finding("unclear", "Perhaps: the score rose, but that could be chance.")
    return Finding("flat", "There is no sign of it: fewer {bags} did as well.")


def show_learning(out: Report, result: Comparison, curve: pd.DataFrame | None) -> Finding | None:
    """The learning curve, or None if it was not run. It returns the answer, if there is one."""
    question, score = "Would more {bags} help?", result.score
    if not result.found:
        out.section(question, "Only if there is an effect too weak for this many to show.")
        return None
    if curve is None or len(curve) < 2:
        out.section(question, TOO_SLOW if curve is None else "There are too few {bags} to tell.")
        return None
    before, last = curve.iloc[-2], curve.iloc[-1]
    verdict = _trend(before)
    out.section(
        question,
        verdict,
        sentence(
            "The best method's {score} is {few} after learning from {n_few:,.0f} {bags}, and "
            "{all} after {n_all:,.0f} ({p}).",
            score=score.title,
            few=score.write(before["mean"]),
            all=score.write(last["mean"]),
            n_few=before["n_bags"],
            n_all=last["n_bags"],
            p=p_value(before["p"], named=True),
        ),
    )
    table = in_units(curve, score, [*ENDS, "gain"])
    figure = plot_learning_curve(
        table, score=capital(heading(score)), bags=out.voice.bags, width=4.5
    )
    caption = (
        "The score after learning from a part of each training set, with its 95 % interval. "
        "Unlike the score at the top of the page, it does not allow for the choice of method."
    )
    out.picture("learning", figure, table, caption)
    return verdict

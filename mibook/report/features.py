"""Which features matter, each by itself."""

import pandas as pd

from ..data.association import ALPHA
from ..findings import Finding
from ..plots import plot_ranking
from ..text import p_value
from .output import Report
from .wording import Words, listed, sentence

MOST_NAMED, SHOWN = 4, 10
IN_WORDS = {"sd": "class separation", "pearson": "correlation"}


def sum_up(ranking: pd.DataFrame) -> Finding | None:
    """The features that stand out, in one sentence, if any do."""
    names = ranking["feature"][ranking["beats_shuffles"]].tolist()
    if not names:
        return None
    text = "The feature that goes most clearly with the {label} is {names}."
    if names[1:]:
        text = "The features that go most clearly with the {label} are {names}."
    return sentence(text, names=listed(names[:MOST_NAMED]))


def show_features(
    out: Report, ranking: pd.DataFrame, found: bool, within: Finding | None = None
) -> None:
    """The table of `rank_and_test`. Unless something was `found`, no feature is named.

    `within` names the features that mark the telling instances, which an average can hide.
    """
    question, score = "Which features matter?", ranking.attrs["score"]
    if not found:
        out.section(question, "Nothing was learned, so no feature is named.")
        out.records("features", ranking, "Each feature's score, for the record.")
        return
    n_clear = int(ranking["beats_shuffles"].sum())
    out.section(question, *_answer(ranking, n_clear), within)
    caption = (
        "The leading features by their score on all the data, and their ranks in the training "
        "folds. Coloured bars stand out from chance. Each feature is judged alone and by its mean "
        "in a {bag}, so one that matters only with others, or in rare {instances}, can be missed."
    )
    figure = plot_ranking(ranking, method=IN_WORDS.get(score, score), kept=n_clear, shown=12)
    out.picture("features", figure, ranking, caption)
    table = ranking[["rank", "feature", "criterion", "best_rank", "worst_rank", "p"]].head(SHOWN)
    table = table.rename(columns={"criterion": score})
    names = {score: "score", "best_rank": "best rank", "worst_rank": "worst rank"}
    caption = (
        "p comes from shuffling the {label}, and allows for the number of features. A feature "
        f"stands out if p is at most {ALPHA}."
    )
    out.grid("best-features", table, caption, shown=table.rename(columns=names), decimals=3)


def _answer(ranking: pd.DataFrame, n_clear: int) -> list[Words | None]:
    leader = ranking.loc[ranking["rank"].idxmin()]
    steady = None
    if leader["worst_rank"] == 1 and not leader["beats_shuffles"] and len(ranking) > 1:
        steady = sentence(
            "The feature {name} leads in every fold, but does not reach significance ({p}).",
            name=leader["feature"],
            p=p_value(leader["p"], named=True),
        )
    if not n_clear:
        return [
            steady,
            "Taken one at a time, no feature's average in a {bag} stands out from chance.",
        ]
    text = "In all, {count:,} of {total:,} stand out from chance."
    count = sentence(text, count=n_clear, total=len(ranking)) if n_clear > MOST_NAMED else None
    return [sum_up(ranking), count, steady]

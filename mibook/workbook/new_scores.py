"""A model's scores on new bags that have labels, beside those of its study."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.stats import chi2_contingency

from ..data import Dataset
from ..evaluation.cohorts import count_seen
from ..evaluation.held_out import HeldOut
from ..evaluation.verdict import stated
from ..findings import Finding
from ..target import Answers, Classes, Score
from ..target.scores import CLASS_SCORES
from ..text import listing, percent, quoted
from .model import Model

ENDS = {"mean": "", "low": "_low", "high": "_high"}
MOST_CLASSES = 6
"""With more classes, their sensitivities are left to the table."""


def labels_for(model: Model, data: Dataset) -> NDArray[Any] | None:
    """The new labels as the model knows them, which may be as one class against the rest."""
    rest = f"not {model.positive}"
    if data.labels is None or rest not in model.label_counts or rest in data.labels.tolist():
        return data.labels
    return np.where(data.labels.astype(str) == model.positive, model.positive, rest)


def score_predictions(
    model: Model, data: Dataset, said: dict[str, Any], positive: Any = None
) -> tuple[pd.DataFrame | None, list[Finding]]:
    """A row per measure, with the columns `new` and `study` and their intervals, and its gist.

    `said` holds what was `predicted` for each bag, and its `support` and `probabilities`.
    If one of two classes is `positive`, the other's sensitivity is called the specificity.
    """
    target, labels, findings = model.target, np.asarray(labels_for(model, data)), []
    known, values = np.ones(len(labels), dtype=bool), labels
    if isinstance(target, Classes):
        # Beside a new class with a name, classes that are numbers are read as text.
        classes = target.classes.astype(str) if labels.dtype.kind == "U" else target.classes
        place_of = {name: place for place, name in enumerate(classes.tolist())}
        places = np.array([place_of.get(each, -1) for each in labels.tolist()])
        known, values = places >= 0, target.classes[places[places >= 0]]
        findings += _absent(target, values) or _shares(model, values)
    if not known.all():
        text = "The scores leave out {count:,} of the new {bags}: the model has never seen {names}."
        names = quoted(pd.unique(labels[~known]))
        findings.append(Finding("unknown labels", text, count=int((~known).sum()), names=names))
    if known.sum() < 2:
        return None, findings
    target = replace(target, values=values)
    answers = Answers(
        target.encode(target.values),
        target.encode(said["predicted"])[None, known],
        said["support"][None, known],
        said["probabilities"][None, known],
    )
    study = pd.DataFrame(columns=list(ENDS)) if model.scores is None else model.scores
    scoring = target.check_scoring(next(iter(study.index), None))
    new = HeldOut(data.bags[known], target, [answers], np.arange(known.sum()), scoring).measures()
    if isinstance(target, Classes) and len(set(values)) == 1:  # Only its sensitivity is known.
        new = new[~new.index.isin(list(target.scores))]

    table = new[["title"]].copy()
    if positive is not None and isinstance(target, Classes) and len(target.classes) == 2:
        others = [f"sensitivity: {each}" for each in target.classes.tolist() if each != positive]
        table.loc[table.index.isin(others), "title"] = "specificity"
    for name, part in {"new": new, "study": study}.items():
        for column, end in ENDS.items():
            table[name + end] = part[column].astype(float)
    shown = [name for name in new.index if name == scoring or name not in target.scores]
    shown = shown if len(shown) <= 1 + MOST_CLASSES else shown[:1]
    gist = [_compare(table.loc[name], target.scores.get(name)) for name in shown]
    if model.profile and (seen := count_seen(model.profile, data.bags)):
        text = "{count:,} of the new {bags} are training {bags}, which flatters the scores below."
        gist.insert(0, Finding("seen", text, count=seen))
    return table, gist + findings


def _compare(row: pd.Series, score: Score | None) -> Finding:
    """One measure in both cohorts. A sensitivity has no `score`, and is a share."""
    score = score or CLASS_SCORES["accuracy"]
    new, study = ([row[name + end] for end in ENDS.values()] for name in ("new", "study"))
    text = "On the new {bags}, the {title} is {new}"
    is_worse = False
    if not np.isnan(study[0]):
        # The two estimates are independent, so the margins that face each other add in squares.
        gap = new[0] - study[0]
        facing = (new[1], study[2]) if gap > 0 else (new[2], study[1])
        is_clear = abs(gap) > np.hypot(facing[0] - new[0], facing[1] - study[0])
        side = "better" if gap * score.sign > 0 else "worse"
        is_worse = bool(is_clear) and side == "worse"
        text += f", clearly {side} than" if is_clear else ", against"
        text += " {study} in the study's cross-validation"
    fields = {"new": stated(score, pd.Series(new, list(ENDS))), "study": score.write(*study)}
    return Finding("new score", text + ".", title=row["title"], is_worse=is_worse, **fields)


def _absent(target: Classes, labels: NDArray[Any]) -> list[Finding]:
    if not (absent := np.setdiff1d(target.classes, labels).tolist()):
        return []
    text = "None of the new {bags} is labelled {names}, so the scores say nothing of such {bags}."
    return [Finding("absent classes", text, names=quoted(absent))]


def _shares(model: Model, labels: NDArray[Any]) -> list[Finding]:
    """How frequent the classes are in both cohorts, if that clearly differs."""
    old, new = pd.Series(model.label_counts, dtype=float), pd.Series(labels).value_counts()
    counts = pd.DataFrame({"old": old, "new": new}).fillna(0)
    if not counts.sum().all() or chi2_contingency(counts).pvalue >= 0.05:
        return []
    shares = (counts / counts.sum()).sort_values("old", ascending=False).head(MOST_CLASSES)
    parts = [
        f"{name} {percent(new, 0)} against {percent(old, 0)}"
        for name, old, new in shares.itertuples()
    ]
    text = "The probabilities assume the classes' shares in training, and these differ: {parts}."
    return [Finding("class shares", text, parts=listing(parts))]

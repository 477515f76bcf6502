"""Where one method is right and wrong: tidy tables of its answers about bags that it never saw."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..bags import Bags, BoolArray, FloatArray, IntArray
from ..data.copies import unit_codes
from ..target import Answers, Classes, Score, Target
from ..target.scores import CLASS_SCORES
from .fitting import ask, gather
from .folds import levels_of
from .statistics import take_samples

MOST_THRESHOLDS = 200
BAGS_PER_BIN, MOST_BINS = 15, 10
_SHARE = CLASS_SCORES["accuracy"]


@dataclass(frozen=True, eq=False)
class HeldOut:
    """One method's answers, from `Comparison.held_out` or, for a separate test set, `of_model`.

    `mean`, `low` and `high` are an estimate and its 95 % interval, which allows for groups.

    Examples
    --------
    >>> import mibook
    >>> data = mibook.make_bags(n_bags=40, telling_share=1)
    >>> result = mibook.compare(data, methods="smd", scaling="none", cv=4)
    >>> result.held_out("knn_smd").confusion().to_numpy()
    array([[20.,  0.],
           [ 0., 20.]])
    """

    bags: Bags
    target: Target
    answers: Sequence[Answers]
    """One for each fold."""
    tested: IntArray
    """The position of the bag behind each answer, through all the folds."""
    scoring: str
    overlapping: bool = False
    """The tested bags trained the models of other folds."""

    @classmethod
    def of_model(cls, model: Any, bags: Bags, target: Target, scoring: str | None = None) -> Self:
        """Ask a fitted model about new bags. The `target` must know all the model's classes."""
        answers = gather(target, [ask(model, bags, target)])
        return cls(bags, target, [answers], np.arange(len(bags)), target.check_scoring(scoring))

    # For classes and for numbers

    def measures(self) -> pd.DataFrame:
        """A row for each score, `scoring` first, and then for each class's sensitivity."""
        rows = {}
        for name in dict.fromkeys([self.scoring, *self.target.scores]):
            score = self.target.scores[name]
            values = self._score(score, self.answers, self.tested).iloc[0].tolist()
            rows[name] = [score.title, *values, score.write(*values)]
        for name, code in self._codes.items():
            is_ours = self._said.truth == code
            values = self._share(self._said.predicted == code, is_ours).iloc[0].tolist()
            rows[f"sensitivity: {name}"] = [
                f"sensitivity for {name}",
                *values,
                _SHARE.write(*values),
            ]
        columns = ["title", "mean", "low", "high", "text"]
        table = pd.DataFrame.from_dict(rows, "index", columns=columns)
        return table.dropna(subset="mean").rename_axis("measure")

    def by_bag(self) -> pd.DataFrame:
        """A row per tested bag, with its `label`, what was `predicted` and how far off that was.

        Over repeats, a class is the commonest answer, and `wrong` the share of wrong answers.
        A number is the mean answer, and its `residual` the label minus that.
        """
        said = self._said
        positions, rows = np.unique(self.tested, return_inverse=True)
        times = np.bincount(rows)
        table = pd.DataFrame(
            {"bag": self.bags.ids[positions], "label": self.target.values[positions]}, positions
        )
        answers = pd.Series(said.predicted[0])
        if not self._codes:
            mean = np.bincount(rows, answers) / times
            return table.assign(predicted=mean, residual=table["label"] - mean)
        votes = answers.groupby([rows, answers]).transform("size")
        commonest = answers[votes.groupby(rows).idxmax()].to_numpy()
        wrong = np.bincount(rows, answers != said.truth) / times
        return table.assign(
            predicted=self.target.decode(commonest), wrong=wrong, times_tested=times
        )

    def mistakes(self, count: int = 10) -> pd.DataFrame:
        """The rows of `by_bag` that were most often and most surely wrong, or furthest off."""
        table = self.by_bag()
        if not self._codes:
            return table.loc[table["residual"].abs().nlargest(count).index]
        for_truth = self._said.support[0, np.arange(len(self.tested)), self._said.truth]
        support = pd.Series(for_truth).groupby(self.tested).mean()
        ranked = table.iloc[np.lexsort((support, -table["wrong"]))]
        return ranked[ranked["wrong"] > 0].head(count)

    def by_level(self, covariate: str | ArrayLike) -> pd.DataFrame:
        """The score within each level of a covariate, beside what a `guess` for it gets."""
        score, rows = self.target.scores[self.scoring], []
        for level, members in levels_of(self.bags, covariate).items():
            inside = np.isin(self.tested, members)
            if inside.any():
                said, tested = self._said.about(inside), self.tested[inside]
                guess = np.full_like(said.predicted, self.target[tested].guess(score))
                guessed = replace(said, predicted=guess, support=np.zeros_like(said.support))
                values = self._score(score, [said], tested).iloc[0].tolist()
                rows.append([level, len(set(tested)), *values, score.compute(guessed)[0][0]])
        return pd.DataFrame(rows, columns=["level", "n_bags", "mean", "low", "high", "guess"])

    # For classes

    def confusion(self) -> pd.DataFrame:
        """Bags by true class (rows) and predicted one. Each bag counts once over the repeats."""
        classes, said = self._classes.classes, self._said
        counts = np.zeros((len(classes), len(classes)))
        np.add.at(counts, (said.truth, said.predicted[0]), self._weights)
        return pd.DataFrame(
            counts.round(9), pd.Index(classes, name="true"), pd.Index(classes, name="predicted")
        )

    def by_class(self) -> pd.DataFrame:
        """A row per `class` and `measure`: its sensitivity, specificity and precision."""
        said, rows = self._said, []
        for code, name in enumerate(self._classes.classes.tolist()):
            is_ours, is_called = said.truth == code, said.predicted[0] == code
            asked = {"sensitivity": is_ours, "specificity": ~is_ours, "precision": is_called}
            for measure, among in asked.items():
                values = self._share((is_ours == is_called)[None], among).iloc[0].tolist()
                rows.append([name, measure, *values, self._weights[among].sum()])
        return pd.DataFrame(rows, columns=["class", "measure", "mean", "low", "high", "n_bags"])

    def curves(self) -> pd.DataFrame:
        """The ROC and precision–recall curves of the positive class, or of each against the rest.

        A row tells what happens if a bag is called for the `class` at a support of `threshold` or
        more. `low` and `high` are of the sensitivity. It is empty for a method without support.
        """
        parts = []
        for name, code in self._drawn.items():
            support, is_ours = self._said.support[0, :, code], self._said.truth == code
            if np.isnan(support).any() or is_ours.all() or not is_ours.any():
                continue
            levels = np.unique(support)
            kept = np.linspace(len(levels) - 1, 0, min(len(levels), MOST_THRESHOLDS)).round()
            thresholds = np.append(np.inf, levels[kept.astype(np.int64)])
            called = support >= thresholds[:, None]
            hits, alarms = called[:, is_ours].sum(axis=1), called[:, ~is_ours].sum(axis=1)
            table = self._share(called, is_ours).rename(columns={"mean": "sensitivity"})
            table["specificity"] = 1 - alarms / np.sum(~is_ours)
            table["precision"] = np.append(1, hits[1:] / (hits + alarms)[1:])
            parts.append(table.assign(**{"class": name}, threshold=thresholds))
        columns = ["class", "threshold", "sensitivity", "low", "high", "specificity", "precision"]
        return pd.concat(parts or [pd.DataFrame(columns=columns)], ignore_index=True)[columns]

    def calibration(self) -> pd.DataFrame:
        """For bins of `predicted` probability, the share of bags `observed` to be of the `class`.

        It is empty unless every answer came with a probability.
        """
        rows = []
        n_bins = np.clip(len(set(self.tested)) // BAGS_PER_BIN, 2, MOST_BINS)
        for name, code in self._drawn.items():
            probability = self._said.probabilities[0, :, code]
            if np.isnan(probability).any():
                continue
            bins = np.searchsorted(
                np.quantile(probability, np.arange(1, n_bins) / n_bins), probability
            )
            for among in bins == np.unique(bins)[:, None]:
                observed = self._share(self._said.truth[None] == code, among).iloc[0].tolist()
                rows.append(
                    [name, probability[among].mean(), *observed, self._weights[among].sum()]
                )
        columns = ["class", "predicted", "observed", "low", "high", "n_bags"]
        return pd.DataFrame(rows, columns=columns)

    def at_threshold(self, threshold: float | FloatArray) -> Self:
        """The answers if a bag is positive at this support or more: one value, or one per fold."""
        positive = self.positive_code
        answers = [
            replace(
                fold, predicted=np.where(fold.support[..., positive] >= cut, positive, 1 - positive)
            )
            for fold, cut in zip(
                self.answers, np.broadcast_to(threshold, len(self.answers)), strict=True
            )
        ]
        return replace(self, answers=answers)

    @property
    def positive_code(self) -> int:
        """The index of the positive class."""
        if self._classes.positive is None:
            raise ValueError(
                "A threshold needs two classes. Set one against the rest with positive=."
            )
        return int(self._classes.encode(self._classes.positive))

    @property
    def _classes(self) -> Classes:
        if not isinstance(self.target, Classes):
            raise ValueError("This table needs classes, but the labels are numbers. See by_bag().")
        return self.target

    @property
    def _codes(self) -> dict[Any, int]:
        classes = self.target.classes.tolist() if isinstance(self.target, Classes) else []
        return {name: code for code, name in enumerate(classes)}

    @property
    def _drawn(self) -> dict[Any, int]:
        positive = self._classes.positive
        return self._codes if positive is None else {positive: self.positive_code}

    @cached_property
    def _said(self) -> Answers:
        return Answers.join(self.answers)

    @cached_property
    def _units(self) -> IntArray:
        return unit_codes(self.bags)

    @property
    def _weights(self) -> FloatArray:
        return 1 / np.bincount(self.tested)[self.tested]

    def _score(self, score: Score, answers: Sequence[Answers], tested: IntArray) -> pd.DataFrame:
        names = range(len(answers[0].predicted))
        trained_on = self.target if self.overlapping else None
        return take_samples(
            score, answers, tested, self._units, names, trained_on=trained_on
        ).scores()

    def _share(self, holds: BoolArray, among: BoolArray) -> pd.DataFrame:
        """For each row of `holds`, how often it is true `among` some of the answers."""
        if not among.any():
            return pd.DataFrame(np.nan, range(len(holds)), ["mean", "low", "high"])
        nothing = np.empty((len(holds), among.sum(), 0))
        answers = Answers(np.ones(among.sum(), dtype=bool), holds[:, among], nothing, nothing)
        return self._score(_SHARE, [answers], self.tested[among])

"""The tables, intervals and tests of a comparison, all from the held-out answers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.stats import rankdata

from ..bags import Bags, IntArray
from ..data.contents import Contents
from ..data.copies import unit_codes
from ..findings import Finding
from ..options import check_choice
from ..target import Answers, Score, Target
from .entries import Entry
from .folds import Fold
from .held_out import HeldOut
from .statistics import ALPHA, Samples, holm, take_samples

ENDS = ("", "_low", "_high")
RESULT, DETECTABLE = "result", "detectable"
"""The rows of `headline` that are no method."""


@dataclass(repr=False, eq=False)
class Results:
    """What several methods said about the same held-out bags."""

    bags: Bags
    target: Target
    folds: list[Fold]
    """The positions of the training and test bags."""
    methods: dict[str, Entry]
    """By name, baselines last."""
    answers: list[Answers]
    chosen: list[int] | None
    """For each fold, the position of the method that its inner folds chose."""
    scoring: str
    omitted: dict[str, Finding]
    """What was not run, and why."""
    shuffled: bool
    data: Contents | None = None
    """The data set, for its metadata and its words."""
    with_covariates: tuple[str, str] | None = None
    """The names of the methods that see the covariates: alone, and together with the bags."""

    def __post_init__(self) -> None:
        unscored = self.samples().values.isna().any(axis=1)
        if unscored.any():
            needs = "decision_function or predict_proba, and " if self.score.needs_support else ""
            raise ValueError(
                f"Method {unscored.idxmax()!r} has no {self.score.title}, which needs {needs}"
                "test bags with different labels. Use another scoring."
            )

    # What was run

    @property
    def labels(self) -> NDArray[Any]:
        return self.target.values

    @property
    def positive(self) -> Any:
        """Of two classes, the one that scores speak of."""
        return getattr(self.target, "positive", None)

    @property
    def score(self) -> Score:
        """The score that `scoring` names."""
        return self.target.scores[self.scoring]

    @property
    def estimators(self) -> dict[str, Any]:
        """The unfitted estimators by name."""
        return {name: entry.estimator for name, entry in self.methods.items()}

    @property
    def baselines(self) -> list[str]:
        named = (name for name, entry in self.methods.items() if entry.method.baseline)
        return [name for name in named if name not in (self.with_covariates or ())]

    @property
    def candidates(self) -> list[str]:
        """The methods that can be the best, best first: all that look at the bags alone."""
        others = (*self._guesses, *(self.with_covariates or ()))
        return [name for name in self._ranking if name not in others]

    @property
    def left_out(self) -> dict[str, str]:
        """`omitted`, in words."""
        return {name: str(reason) for name, reason in self.omitted.items()}

    @cached_property
    def units(self) -> IntArray:
        """Each bag's independent unit: its group, joined with those that hold copies."""
        return unit_codes(self.bags)

    # Tables

    @property
    def reported(self) -> dict[str, Score]:
        """The scores in `table` and `summary`: the usual ones for the target, and `scoring`."""
        return {name: self.target.scores[name] for name in (*self.target.reported, self.scoring)}

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row per method, best first: each score with the ends of its 95 % interval."""
        columns: dict[str, Any] = {"baseline": [name in self.baselines for name in self.methods]}
        for name in self.reported:
            samples = self.samples(name)
            scores = samples.scores()
            for guess in self._guesses:  # A score that guessing gets by definition has no error.
                if np.ptp(samples.values.loc[guess].to_numpy()) < 1e-12:
                    scores.loc[guess] = scores.at[guess, "mean"]
            columns |= {name + end: scores[part] for end, part in zip(ENDS, scores, strict=True)}
        return pd.DataFrame(columns).loc[self._ranking]

    def differences(self, reference: str | None = None, scoring: str | None = None) -> pd.DataFrame:
        """Each other method's score minus that of `reference` (or the best), on the same bags.

        The columns are the `difference`, the ends of its 95 % interval, the two-sided `p`, and
        `p_holm`, adjusted over all rows but the baselines (and over those by themselves).

        The best method was picked by these scores, so against it `p_holm` is what the verdict
        goes by: adjusted over all pairs of methods, and for a baseline the `p` of `headline`.
        """
        reference = self.best if reference is None else reference
        samples = self.samples(scoring)
        table = samples.minus(check_choice("method", reference, self.methods)).estimate()
        table["p_holm"] = table["p"].groupby(table.index.isin(self.baselines)).transform(holm)
        if reference == self.best and samples.score.title == self.score.title:
            tests = self._p_of_pairs | self.headline["p"][self.baselines].to_dict()
            table["p_holm"] = [tests.get(name, p) for name, p in table["p_holm"].items()]
        return table.rename(columns={"mean": "difference"})

    # Claims

    @property
    def best(self) -> str:
        """The method with the best score. It may be a baseline, but not the one that guesses."""
        return self.candidates[0]

    @cached_property
    def ties(self) -> list[str]:
        """The methods that this data cannot tell from the best."""
        p = self.differences()["p_holm"]
        return [name for name in self.candidates[1:] if p[name] >= ALPHA]

    @cached_property
    def nested(self) -> pd.Series | None:
        """The `mean`, `low` and `high` score of choosing a method by inner folds."""
        return None if self.chosen is None else self._result.scores().iloc[0].rename(self.scoring)

    @cached_property
    def headline(self) -> pd.DataFrame:
        """Every number of the verdict.

        The row "result" is the nested score, or the best method's if there is none. Each baseline's
        row has its own score, the result's `gain` over it (positive is better), and the `p` by
        which it `is_beaten`. The row "detectable" is about the weakest score that would show.
        """
        samples, result = self.samples(), self._result
        rivals = samples.values.loc[self.baselines]
        rivals.loc[self._guesses] = self._guess.values.to_numpy()
        gains = self._gains(result, rivals).assign(p=lambda table: table["p"] * self._n_looks)
        gains.loc[self._guesses, "p"] = 0
        gains.loc[gains.index == self.best, "p"] = 1
        # Nothing beats a baseline without beating chance: a baseline can fall below that by luck.
        gains["p"] = gains["p"].clip(min(1, self._p_found(result) * self._n_looks), 1)

        scores = replace(samples, values=rivals).scores()
        if np.ptp(self._guess.values.to_numpy()) < 1e-12:
            scores.loc[self._guesses] = self.chance
        table = pd.concat([result.scores(), scores.join(gains)])
        able = replace(samples, values=samples.values.loc[self.candidates])
        table.loc[DETECTABLE, "mean"] = able.detectable(self.chance)
        titles = {name: self.methods[name].title for name in self.baselines} | {
            RESULT: "the best method" if self.chosen is None else "choosing the best method",
            DETECTABLE: "the weakest score that would show",
        }
        table.insert(0, "title", [titles[name] for name in table.index])
        return table.assign(is_beaten=table["p"] < ALPHA).rename_axis("method")

    @cached_property
    def found(self) -> bool:
        """Whether the labels can be predicted better than by guessing."""
        return self._p_found(self._result) * self._n_looks < ALPHA

    @property
    def beaten(self) -> list[str]:
        """The baselines that are beaten, allowing for the best having been picked of many."""
        return self.headline.index[self.headline["is_beaten"]].tolist()

    @cached_property
    def added(self) -> pd.DataFrame | None:
        """The scores of "covariates", "bags" and "both"; None without covariates.

        The last row has its `gain` over the first, and the `p` by which the bags `add` to them.
        """
        if self.with_covariates is None:
            return None
        samples = self.samples()
        alone, both = (samples.values.loc[[name]] for name in self.with_covariates)
        rows = pd.concat([alone, self._result.values, both])
        table = replace(samples, values=rows.set_axis(["covariates", "bags", "both"])).scores()
        together = replace(samples, values=both)
        gain = self._gains(together, alone.set_axis(["both"]))
        table = table.join(gain.assign(p=gain["p"].clip(lower=self._p_found(together))))
        return table.assign(add=table["p"] < ALPHA).rename_axis("using")

    # The evidence behind them

    def held_out(self, method: str | None = None) -> HeldOut:
        """One method's answers, for tables of where it goes wrong. By default, the headline's."""
        if method is not None or self.chosen is None:
            name = self.best if method is None else check_choice("method", method, self.methods)
            answers = [fold.of([list(self.methods).index(name)]) for fold in self.answers]
        else:
            answers = self._chosen_answers(self.chosen)
        return HeldOut(self.bags, self.target, answers, self.tested, self.scoring, self._overlaps)

    def samples(
        self,
        scoring: str | None = None,
        *,
        answers: Sequence[Answers] | None = None,
        names: Sequence[Any] = (),
    ) -> Samples:
        """The values behind the intervals: a row per method, and a column per group or bag.

        Other methods' `answers` in the same folds can be scored alike, under their `names`.
        """
        scoring = self.scoring if scoring is None else self.target.check_scoring(scoring)
        score = self.target.scores[scoring]
        if answers is None:
            if scoring not in self._samples:
                fair = self._fair_answers(score)
                self._samples[scoring] = self.samples(scoring, answers=fair, names=[*self.methods])
            return self._samples[scoring]
        trained_on = self.target if self._overlaps else None
        return take_samples(score, answers, self.tested, self.units, names, trained_on=trained_on)

    @cached_property
    def _samples(self) -> dict[str, Samples]:
        return {}

    @cached_property
    def tested(self) -> IntArray:
        """The position of the bag behind each answer, through all the folds."""
        return np.concatenate([test for _, test in self.folds])

    @property
    def _overlaps(self) -> bool:
        return len(self.folds) > 1

    @property
    def _guesses(self) -> list[str]:
        return [name for name, entry in self.methods.items() if entry.method.guesses]

    @cached_property
    def _ranking(self) -> list[str]:
        scores = self.score.sign * self.samples().values.mean(axis=1).round(12)
        return scores.sort_values(ascending=False, kind="stable").index.tolist()

    @cached_property
    def _result(self) -> Samples:
        if self.chosen is None:
            samples = self.samples()
            return replace(samples, values=samples.values.loc[[self.best]].set_axis([RESULT]))
        return self.samples(answers=self._chosen_answers(self.chosen), names=[RESULT])

    @property
    def _n_looks(self) -> int:
        """Of how many scores the result is the best."""
        return len(self.candidates) if self.chosen is None else 1

    def _chosen_answers(self, chosen: list[int]) -> list[Answers]:
        """In each fold, the answers of the method that was chosen there.

        Methods give their support on different scales, so it becomes its rank in the method's own.
        """
        picks = [fold.of([pick]) for fold, pick in zip(self.answers, chosen, strict=True)]
        if len(set(chosen)) == 1:
            return picks
        used, rows = np.unique(chosen, return_inverse=True)
        support = np.concatenate([fold.support[used] for fold in self.answers], axis=1)
        starts = np.cumsum([len(fold.truth) for fold in self.answers])[:-1]
        ranks = np.split(rankdata(support, axis=1) / support.shape[1], starts, axis=1)
        each = zip(picks, ranks, rows, strict=True)
        return [replace(pick, support=rank[[row]]) for pick, rank, row in each]

    @cached_property
    def _guess(self) -> Samples:
        """The best that one answer for all bags can do."""
        answers = [fold.of([0]) for fold in self.answers]
        return self.samples(answers=self._guessing(answers, [True], self.score), names=["guess"])

    @cached_property
    def chance(self) -> float:
        """The score of guessing."""
        return round(float(self._guess.values.to_numpy().mean()), 14)

    def _fair_answers(self, score: Score) -> list[Answers]:
        """The answers, with one guess for all folds if the score pools them.

        Holding bags out tips the training bags' guess away from them. Pooled over the folds,
        guessing would then fall below chance, and anything would beat it.
        """
        if score.averages(self.answers) or not self._overlaps:
            return self.answers
        return self._guessing(self.answers, [n in self._guesses for n in self.methods], score)

    def _guessing(self, answers: list[Answers], rows: list[bool], score: Score) -> list[Answers]:
        guess, guesses = self.target[self.tested].guess(score), np.array(rows)[:, None]
        return [
            replace(
                fold,
                predicted=np.where(guesses, guess, fold.predicted),
                support=np.where(guesses[:, None], 0.0, fold.support),
            )
            for fold in answers
        ]

    def _gains(self, ours: Samples, rivals: pd.DataFrame) -> pd.DataFrame:
        """How much better one row is than each rival. A loss has the p-value 1."""
        gains = self.score.sign * (ours.values.to_numpy() - rivals)
        table = replace(ours, values=gains).estimate()
        table["p"] = table["p"].where(table["mean"] > 0, 1)
        return table.set_axis(["gain", "gain_low", "gain_high", "p"], axis=1)

    def _p_found(self, ours: Samples) -> float:
        """The p-value of "no better than guessing"."""
        if self.score.has_units:  # What guessing gets depends on the bags as much as ours does.
            return float(self._gains(ours, self._guess.values)["p"].iloc[0])
        return float(ours.p_better_than(self.chance).iloc[0])

    @cached_property
    def _p_of_pairs(self) -> dict[str, float]:
        """Each method against the best, adjusted over all the pairs that could have led."""
        samples = self.samples()
        names = [
            name for name in self.candidates if name == self.best or name not in self.baselines
        ]
        values = samples.values.loc[names].to_numpy()
        p = [
            replace(samples, values=pd.DataFrame(values[row + 1 :] - values[row])).estimate()["p"]
            for row in range(len(names))
        ]
        return dict(zip(names[1:], holm(np.concatenate(p)).tolist(), strict=False))

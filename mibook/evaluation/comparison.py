"""The result of `compare`: its tables, and what they say in words."""

import textwrap
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..data.contents import Contents
from ..data.soundness import check
from ..findings import PYTHON, Finding, Voice
from ..options import check_choice
from ..target import Answers
from ..text import element, escape_terminal, listing, to_html
from .entries import SCALINGS
from .results import ENDS, Results
from .verdict import conclude


@dataclass(repr=False, eq=False)
class Comparison(Results):
    """How each method did on the same folds. Start with `verdict` and `summary`.

    `cross_val_score(result.estimators[name], result.bags, result.labels, cv=result.folds)`
    reproduces a method's rows of `table`.
    """

    reductions: list[Finding] = field(default_factory=list)
    """Where prototypes or landmarks stood in for data too large for some methods."""
    evidences: dict[str, NDArray[np.float32]] = field(default_factory=dict)
    """By method; see `evidence`."""

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row per method and fold, with each score as scikit-learn defines it."""
        index = pd.MultiIndex.from_product(
            [list(self.methods), range(len(self.folds))], names=["method", "fold"]
        )
        scores = {
            name: np.column_stack([score.compute(fold)[0] for fold in self.answers]).ravel()
            for name, score in self.reported.items()
        }
        return pd.DataFrame(scores, index=index).reset_index()

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """A row per method, fold and held-out bag, by the bag's id.

        For classes, `score` is the decision value or probability of the positive class; with more
        than two classes, of the predicted one.
        """
        said, tested = Answers.join(self.answers), self.tested
        per_bag = {
            "fold": np.repeat(np.arange(len(self.folds)), [len(test) for _, test in self.folds]),
            "bag": self.bags.ids[tested],
            "label": self.labels[tested],
        }
        columns = {
            "method": np.repeat(list(self.methods), len(tested)),
            **{name: np.tile(values, len(self.methods)) for name, values in per_bag.items()},
            "predicted": self.target.decode(said.predicted).ravel(),
        }
        if said.support.shape[2]:
            scored = said.predicted
            if self.positive is not None:
                scored = np.full_like(scored, self.target.encode(self.positive))
            columns["score"] = np.take_along_axis(said.support, scored[:, :, None], axis=2).ravel()
        return pd.DataFrame(columns)

    @cached_property
    def estimates(self) -> pd.DataFrame:
        """`summary` for plotting: a row per score and method, with `mean`, `low` and `high`.

        `classifier` is the method without its scaling, which is in `features`.
        """
        rows = [
            (
                method,
                self.methods[method].family,
                self.methods[method].legend,
                score.title,
                *(row[name + end] for end in ENDS),
            )
            for name, score in ({self.scoring: self.score} | self.reported).items()
            for method, row in self.summary.iterrows()
        ]
        columns = ["method", "classifier", "features", "score", "mean", "low", "high"]
        legends = pd.CategoricalDtype([*(each.legend for each in SCALINGS.values()), "baseline"])
        return pd.DataFrame(rows, columns=columns).astype({"features": legends})

    def evidence(self, method: str | None = None) -> NDArray[np.float32]:
        """What a method said of each instance while its bag was held out, for the first time.

        It has a row per instance, as `bags.instances` has, and for classes a column for each.
        It is NaN in bags that no fold tests. By default, the best method that scores instances.
        """
        if not self.evidences:
            raise ValueError(
                "There is no evidence. Call compare with evidence=True, and with a method that "
                "scores instances, such as 'auto' or 'instance'."
            )
        if method is None:
            method = next(name for name in self.candidates if name in self.evidences)
        return self.evidences[check_choice("method with evidence", method, self.evidences)]

    @cached_property
    def findings(self) -> list[Finding]:
        """What in the data could spoil the result, worst first."""
        return check(self.data or Contents(self.bags), self.target, self.bags)

    @cached_property
    def conclusions(self) -> list[Finding]:
        """The verdict, sentence by sentence. Any reason to distrust the result comes first."""
        return conclude(self, self.findings) + self.reductions

    def say(self, voice: Voice) -> str:
        """The verdict in an interface's words."""
        return " ".join(finding.say(voice) for finding in self.conclusions)

    @property
    def verdict(self) -> str:
        """The conclusion in plain words."""
        return self.say(self.data.voice if self.data else PYTHON)

    def _cells(self) -> pd.DataFrame:
        cells = {
            score.title: list(map(score.write, *(self.summary[name + end] for end in ENDS)))
            for name, score in ({self.scoring: self.score} | self.reported).items()
        }
        marks = {self.best: "best"} | dict.fromkeys(self.ties, "tied") if self.found else {}
        cells[""] = [
            ", ".join(filter(None, [marks.get(name), "baseline" * (name in self.baselines)]))
            for name in self.summary.index
        ]
        return pd.DataFrame(cells, index=self.summary.index)

    def _footnote(self) -> str:
        by_reason = pd.Series(self.left_out, dtype=object).groupby(self.left_out, sort=False)
        return " ".join(
            f"Left out ({why}): {listing(list(each.index))}." for why, each in by_reason
        )

    def __repr__(self) -> str:
        table = self._cells().rename_axis(None).to_string()
        parts = [textwrap.fill(self.verdict, 100), table, textwrap.fill(self._footnote(), 100)]
        return escape_terminal("\n\n".join(filter(None, parts)))

    def _repr_html_(self) -> str:
        footnote = element(self._footnote()) if self.omitted else ""
        return element(self.verdict) + to_html(self._cells().reset_index()) + footnote

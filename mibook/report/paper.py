"""The data, the limits of the result, and the methods in a paper's words."""

from typing import Any

import numpy as np
import pandas as pd

from ..data.summary import Summary
from ..evaluation import Comparison
from ..evaluation.entries import Entry
from ..evaluation.results import RESULT
from ..evaluation.verdict import in_their_words, stated
from ..findings import Finding, Option
from ..target import Classes
from ..text import quoted
from ..workbook.config import versions
from .evidence import Evidence
from .output import PARAGRAPH, Report
from .plan import Plan
from .study import Study
from .wording import Words, listed, sentence

MOST_DOUBTS = 3
TRANSFORMS = {
    "layer": "The values were those of the layer {value}.",
    "embedding": "The features were those of the embedding {value}.",
    "compensate": "Each file was compensated with its own spillover matrix.",
    "arcsinh": "Each marker was transformed as arcsinh(x / {value}).",
}
"""By option of `load`."""


def show_data(out: Report, study: Study, result: Comparison, summary: Summary) -> None:
    """What was read, and what in it could spoil the result."""
    sound = sentence("No {bag} is a copy of another, and no single column gives the {label} away.")
    worst: dict[str, Finding] = {}
    for each in result.findings:  # The table lists the others of each kind.
        worst.setdefault(each.kind, each)
    out.section(
        "Is the data sound?",
        *(list(worst.values())[:MOST_DOUBTS] or [sound]),
        sentence(
            "The {bags} were taken as independent; if some share a patient or another source, "
            "name that column with {group}.",
            group=Option("group"),
        )
        if study.bags.groups is None
        else None,
    )
    out.markup(summary.html)
    caption = "The counts and other numbers that the text gives of the data and the protocol."
    out.records("counts", _counts(study, result), caption)


def _counts(study: Study, result: Comparison) -> pd.DataFrame:
    bags, labels = study.bags, study.target.values
    counts = {
        "bags": len(bags),
        "independent bags or groups": len(set(result.units)),
        "instances": bags.n_instances,
        "features": bags.n_features,
        "test bags": len(study.cohort.bags) if study.cohort else 0,
        "folds": len(result.folds),
        "candidate methods": len(result.candidates),
        "methods besides the best": len(result.candidates) - 1,
        "methods tied with the best": len(result.ties),
    }
    if isinstance(study.target, Classes):
        sizes = pd.Series(labels).value_counts()
        counts |= {"classes": len(sizes)} | {f"bags of class {c}": n for c, n in sizes.items()}
    for finding in (*result.findings, *result.reductions, *study.notes):
        fields = finding.fields | getattr(finding.fields.get("how"), "fields", {})
        name = f"{finding.kind}: {fields['name']}" if "name" in fields else finding.kind
        for key in fields.keys() & {"count", "n", "value"}:
            counts[name] = fields[key]
    return pd.DataFrame({"quantity": list(counts), "value": np.array([*counts.values()], float)})


def show_methods_used(
    out: Report, study: Study, result: Comparison, plan: Plan, evidence: Evidence, seed: int
) -> None:
    """The limits, and the paragraphs of methods.txt."""
    out.section(
        "What can this not show?",
        "The intervals describe new {bags} from the same source; another laboratory or year may "
        "differ more. Where two methods tie, there are too few {bags} to tell them apart, which "
        "does not make them equal. Running the report many times with other options, and quoting "
        "the best, flatters the result in a way that no interval here allows for.",
    )
    parts = (
        _protocol(study, result, plan, seed),
        _model(study, result),
        [*_trials(result, plan), *_interpretation(result, evidence)],
    )
    paragraphs = [out.say(*part) for part in parts]
    out.section(
        "How was it done?", f"These paragraphs are written for a paper, and are in {PARAGRAPH}."
    )
    for part in parts:
        out.note(*part)
    if path := out.path(PARAGRAPH):
        path.write_bytes("\n\n".join(paragraphs).encode() + b"\n")


def _protocol(study: Study, result: Comparison, plan: Plan, seed: int) -> list[Words | None]:
    data, bags, target = study.data, study.bags, study.target
    has_classes = isinstance(target, Classes)
    size = "{n:,} {bags}" + ("" if data.is_table else " with {n_instances:,} {instances}")
    size += "" if bags.groups is None else ", from {n_groups:,} independent {groups}"
    simple = [result.methods[name].title for name in result.baselines]
    return [
        sentence(
            f"The data ({{name}}) were {size}, described by {{n_features:,}} features. The task "
            "was to predict each {bag}'s {label}"
            + (", one of {n_classes} classes ({classes})." if has_classes else ", a number."),
            name=f"{data.name}; {data.credit}" if data.credit else data.name,
            n=len(bags),
            n_instances=bags.n_instances,
            n_groups=len(set(result.units)),
            n_features=bags.n_features,
            n_classes=target.kinds.max() + 1,
            classes=quoted(np.unique(target.values)) if has_classes else "",
        ),
        *_transforms(data.options),
        None
        if data.positive is None
        else sentence("The positive class was {name}.", name=quoted([result.positive])),
        sentence(
            "We compared {count} methods by stratified {k}-fold cross-validation{repeats} "
            "(seed {seed}). The baselines were {baselines}.",
            count=len(result.candidates),
            k=plan.n_folds,
            repeats={1: "", 2: ", run twice"}.get(plan.n_repeats, f", run {plan.n_repeats} times"),
            seed=seed,
            baselines=listed(map(in_their_words, simple)),
        ),
        None if bags.groups is None else "No {group} was split between training and test {bags}.",
        "Missing values were filled with training means." if bags.has_missing else None,
        "All scaling, weights and settings were learned from the training folds alone.",
        *result.reductions,
        None
        if result.nested is None
        else "To allow for choosing among methods, one was chosen by cross-validation inside each "
        "training set, and that choice was scored on the held-out {bags} (nested "
        "cross-validation; Varma and Simon, 2006).",
        "As some folds lack a class, the scores are computed from the pooled predictions, and are "
        "not means over the folds."
        if result.score.by_fold and not result.score.averages(result.answers)
        else None,
        sentence("The {score} is a mean over the folds.", score=result.score.title)
        if result.score.averages(result.answers)
        else None,
        "The 95 % intervals come from how the score varies between independent "
        + ("{bags}" if bags.groups is None else "{groups}")
        + ", widened because training sets overlap"
        + (", and for shares follow Wilson (1927). " if has_classes else ". ")
        + "Differences were tested in pairs on the same {bags}, with Holm's (1979) adjustment.",
    ]


def _transforms(options: dict[str, Any]) -> list[Words]:
    """Which values were read, and what was done to them in reading."""
    return [
        sentence(text, value=options[name])
        for name, text in TRANSFORMS.items()
        if options.get(name)
    ]


def _model(study: Study, result: Comparison) -> list[Words | None]:
    score = sentence(
        "The {score} was {value}, where guessing gives {chance}.",
        score=("nested " if result.nested is not None else "") + result.score.title,
        value=stated(result.score, result.headline.loc[RESULT]),
        chance=result.score.write(result.chance),
    )
    if not result.found:
        return [score, "No method was shown to do better than guessing, and none was selected."]
    return [
        score,
        sentence("The final model was {model}.", model=_cited(result.methods[result.best])),
        *_described(result.methods[result.best]),
        "The model was fitted on all these {bags}"
        + (", and scored once on a separate cohort." if study.cohort else "."),
    ]


def _trials(result: Comparison, plan: Plan) -> list[Words]:
    """The smaller experiments, and in how many folds they ran."""
    said: list[Words] = []
    if result.added is not None:
        text = (
            "To test whether the {bags} add to the covariates ({names}), a regularised regression "
            "on these was compared with the same regression given a held-out score of each {bag}."
        )
        said.append(sentence(text, names=listed(result.bags.covariates)))
    titles = {"learning": "The learning curve", "strict": "The model that goes by presence alone"}
    for name, title in titles.items():
        if result.found and 0 < plan.trials[name] < len(result.folds):
            text = f"{title} was tested in {{count}} of the {{total}} folds."
            said.append(sentence(text, count=plan.trials[name], total=len(result.folds)))
    return said


def _cited(entry: Entry) -> Finding:
    source = f" ({entry.method.source})" if entry.method.source else ""
    return sentence("{title}{source}", title=in_their_words(entry.title), source=source)


def _described(entry: Entry) -> list[Words]:
    said: list[Words] = [in_their_words(entry.method.description)]
    if count := getattr(entry.steps[-1], "n_neighbors", None):
        said.append(sentence("The number of neighbours was {count}.", count=count))
    return said


def _interpretation(result: Comparison, evidence: Evidence) -> list[Words | None]:
    entry, made_with = evidence.source.methods[evidence.method], versions()
    scored: list[Words] = []
    if evidence.is_learned:
        text = "Each {instance} was scored by {model} while its {bag} was held out."
        scored = [
            sentence(text, model=_cited(entry)),
            *([] if evidence.method == result.best else _described(entry)),
            "The top {instances} were clustered into populations, whose shares of the held-out "
            "{bags} were tested against shuffles of the {label}.",
        ]
    return [
        *scored,
        "Each feature's mean per {bag} was tested against the largest statistic of any feature in "
        "shuffles of the {label} (Westfall and Young, 1993).",
        sentence(
            "We used mibook {ours} and scikit-learn {theirs} (Pedregosa and others, 2011).",
            ours=made_with["mibook"],
            theirs=made_with["scikit-learn"],
        ),
    ]

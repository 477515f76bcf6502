"""One record for each method. `compare`, the report, the explorer and the colours all read it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

from sklearn.base import clone
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from ..bags import Bags
from ..classifiers import (
    AttentionClassifier,
    AutoBagClassifier,
    AutoBagRegressor,
    BagKNeighborsClassifier,
    BagKNeighborsRegressor,
    CitationKNNClassifier,
    DissimilarityClassifier,
    DissimilarityRegressor,
    InstanceClassifier,
    InstanceSVMClassifier,
    MILESClassifier,
    NameBlindClassifier,
    SetKernelClassifier,
    SetKernelRegressor,
    StandardizedRegressor,
    WitnessSVMClassifier,
)
from ..classifiers.machines import table_svm, table_svr
from ..distances import DISTANCES, METRICS
from ..target import CLASSIFICATION, REGRESSION, Target
from ..transformers import BagPooler
from ..weighting import InstanceWeighting
from . import costs
from .costs import Cost, Shape
from .covariates import CovariateClassifier, CovariateRegressor

USUAL_SHARE, SOLVER_SHARE, ALWAYS, ON_REQUEST = 1 / 4, 1 / 30, float("inf"), 0.0
"""Values of `Method.share`."""


@dataclass(frozen=True, eq=False)
class Method:
    """All that mibook knows of a method. Add one to `METHODS`, or give one to `compare`."""

    title: str
    """Its name in words, as the subject of a sentence."""
    description: str
    """One sentence on how it works."""
    classifier: Any = None
    regressor: Any = None
    source: str = ""
    """Who published it."""
    cost: Callable[[Any, Shape], Cost] = costs.own_estimate
    share: float = USUAL_SHARE
    """How much of the time allowed it may take and still run by default."""
    pairs: Literal["instances", "bags"] | None = None
    """What it compares all pairs of. On large data, prototypes or landmarks then stand in."""
    needs_scaling: bool = True
    """It runs once under each scaling. Otherwise it sees to the features' scales by itself."""
    takes_weights: bool = True
    """It accepts instances of unequal weight."""
    metrics: tuple[str, ...] = METRICS
    """The instance metrics that it has a form for, or that make no difference to it."""
    needs_instances: bool = False
    """On a plain table, where a bag is one row, it would only repeat another method."""
    needs_two_classes: bool = False
    needs_covariates: bool = False
    baseline: bool = False
    """A simple rival that other methods should beat."""
    guesses: bool = False
    """It never looks at the bags, so it stands for chance."""
    distance: str | None = None
    """The bag distance that it puts to the test, if it is a plain vote of neighbours."""
    plain: str | None = None
    """The name of the same method without its learned instance weights."""

    def estimator(self, task: str = CLASSIFICATION) -> Any:
        """A new, unfitted estimator; None if the method has no form for the task."""
        return None if (template := self.template(task)) is None else clone(template)

    def template(self, task: str) -> Any:
        """The record's own estimator, to be read and never fitted; or None."""
        return {CLASSIFICATION: self.classifier, REGRESSION: self.regressor}[task]

    def suits(self, bags: Bags, target: Target) -> bool:
        """Whether it has a form for this target, and the data has what it needs."""
        return (
            self.template(target.task) is not None
            and not (self.needs_covariates and not bags.covariates)
            and not (self.needs_two_classes and target.kinds.max() != 1)
        )

    def with_settings(self, **settings: Any) -> Self:
        """The same method, with those of these parameters that its estimators have."""

        def changed(template: Any) -> Any:
            if template is None:
                return None
            names = {key: key.removeprefix("estimator__") for key in template.get_params()}
            known = {key: settings[name] for key, name in names.items() if name in settings}
            return clone(template).set_params(**known)

        return replace(self, classifier=changed(self.classifier), regressor=changed(self.regressor))


def _neighbours(name: str) -> Method:
    distance = DISTANCES[name]
    is_main = name == "smd"  # It stands for the other distances where there is no time for them.
    share = SOLVER_SHARE if distance.solves else USUAL_SHARE * (2 if is_main else 1)
    return Method(
        f"nearest neighbours by {distance.title}",
        f"The nearest training bags vote, where two bags are as far apart as the "
        f"{distance.summary}.",
        BagKNeighborsClassifier(name),
        BagKNeighborsRegressor(name),
        cost=costs.by_neighbours,
        pairs="instances",
        share=share if distance.default else ON_REQUEST,
        takes_weights=distance.weighted,
        metrics=distance.metrics,
        needs_instances=not is_main,
        distance=name,
    )


def _weighted(title: str, description: str, weighting: InstanceWeighting, share: float) -> Method:
    return replace(
        _neighbours("smd").with_settings(weighting=weighting),
        title=title,
        description=description,
        share=share,
        needs_instances=True,
        distance=None,
        plain="knn_smd",
    )


def _baseline(title: str, description: str, *estimators: Any, **facts: Any) -> Method:
    method = Method(title, description, *estimators, **facts)
    return replace(method, needs_scaling=False, baseline=True)


def _logistic(pooled: str) -> Pipeline:
    regression = LogisticRegression(class_weight="balanced", max_iter=1000)
    return make_pipeline(BagPooler(pooled), StandardScaler(), NameBlindClassifier(regression))


def _ridge(pooled: str) -> Pipeline:
    penalties = [10 ** (power / 2) for power in range(-4, 11)]
    return make_pipeline(BagPooler(pooled), StandardScaler(), RidgeCV(penalties))


def _on_instances(title: str, description: str, classifier: Any, source: str) -> Method:
    return Method(
        title,
        description,
        classifier,
        source=source,
        share=ON_REQUEST,
        takes_weights=False,
        metrics=("euclidean",),
    )


MAJORITY, COVARIATES, BOTH = "majority class", "covariates", "auto and covariates"
METHODS: dict[str, Method] = {
    **{f"knn_{name}": _neighbours(name) for name in DISTANCES},
    "knn_weighted": _weighted(
        "nearest neighbours with tuned instance weights",
        "The nearest training bags vote, under instance weights and a correction for bags that "
        "lie near everything, both tuned on the training bags.",
        InstanceWeighting(),
        USUAL_SHARE,
    ),
    "knn_smd_pearson": _weighted(
        "nearest neighbours with correlation weights",
        "The nearest training bags vote, and each training instance is weighted by how its "
        "distances to the other bags correlate with their labels.",
        InstanceWeighting("pearson", "constant"),
        ON_REQUEST,
    ),
    "citation_knn": Method(
        "Citation-kNN",
        "A bag's nearest training bags vote, with those that would count it among their nearest.",
        CitationKNNClassifier(),
        source="Wang and Zucker, 2000",
        cost=costs.by_citation,
        pairs="instances",
        takes_weights=False,
    ),
    "dissimilarity": Method(
        "a model on the distances between bags",
        "A bag's mean nearest-instance distances to the training bags are its features for a "
        "Gaussian kernel model.",
        DissimilarityClassifier(),
        DissimilarityRegressor(),
        source="Cheplygina, Tax and Loog, 2015",
        cost=costs.on_distances,
        pairs="instances",
    ),
    "set_kernel": Method(
        "the set kernel",
        "A kernel model in which two bags are as alike as their instances are on average.",
        SetKernelClassifier(),
        SetKernelRegressor(),
        source="Gärtner and others, 2002",
        cost=costs.on_distances,
        pairs="instances",
        metrics=("euclidean",),
    ),
    "auto": Method(
        "the automatic blend",
        "Several small models, each with its own view of a bag, are weighted by how well they "
        "predict training bags that they have not seen.",
        AutoBagClassifier(),
        AutoBagRegressor(),
        cost=costs.of_blend,
        share=ALWAYS,
        needs_scaling=False,
    ),
    "instance": Method(
        "the instance learner",
        "Several small models score every instance and pool each bag's scores, and are weighted "
        "by how well they predict training bags that they have not seen.",
        InstanceClassifier(),
        cost=costs.of_blend,
        share=ON_REQUEST,
        needs_scaling=False,
    ),
    "strict": Method(
        "the instance learner that goes by presence alone",
        "Every instance is scored, and a bag is positive through its high-scoring instances "
        "alone: adding an instance never lowers its score.",
        InstanceClassifier(strict=True),
        source="Raff and Holt, 2023",
        cost=costs.of_blend,
        share=ON_REQUEST,
        needs_scaling=False,
        needs_instances=True,
        needs_two_classes=True,
    ),
    "instance_svm": _on_instances(
        "mi-SVM",
        "An SVM on instances is fitted again and again, each time relabelling the instances of the "
        "positive bags, and a bag scores as its best instance does.",
        InstanceSVMClassifier(),
        "Andrews, Tsochantaridis and Hofmann, 2002",
    ),
    "witness_svm": _on_instances(
        "MI-SVM",
        "An SVM on instances is fitted again and again, each time picking one instance from each "
        "positive bag, and a bag scores as its best instance does.",
        WitnessSVMClassifier(),
        "Andrews, Tsochantaridis and Hofmann, 2002",
    ),
    "miles": _on_instances(
        "MILES",
        "A sparse linear SVM sees how near a bag comes to each of the training instances.",
        MILESClassifier(),
        "Chen, Bi and Wang, 2006",
    ),
    "attention": Method(
        "the gated attention network",
        "A small neural network embeds a bag's instances, and learns how to weight their mean.",
        AttentionClassifier(),
        source="Ilse, Tomczak and Welling, 2018",
        share=ON_REQUEST,
        needs_scaling=False,
    ),
    BOTH: Method(
        "the covariates together with the automatic blend",
        "A regularised regression sees the covariates, and what the automatic blend says of each "
        "bag while that bag is held out.",
        CovariateClassifier(AutoBagClassifier()),
        CovariateRegressor(AutoBagRegressor()),
        cost=costs.with_covariates,
        share=ALWAYS,
        needs_scaling=False,
        needs_covariates=True,
    ),
    COVARIATES: _baseline(
        "the covariates alone",
        "A regularised regression sees only the covariates, each number through a smooth curve.",
        CovariateClassifier(),
        CovariateRegressor(),
        cost=costs.with_covariates,
        share=ALWAYS,
        needs_covariates=True,
    ),
    MAJORITY: _baseline(
        "guessing",
        "Every bag gets the commonest class of the training bags.",
        NameBlindClassifier(DummyClassifier()),
        share=ALWAYS,
        cost=costs.of_few_numbers,
        guesses=True,
    ),
    "mean label": _baseline(
        "guessing",
        "Every bag gets the mean label of the training bags.",
        regressor=StandardizedRegressor(DummyRegressor()),
        share=ALWAYS,
        cost=costs.of_few_numbers,
        guesses=True,
    ),
    "bag size": _baseline(
        "counting each bag's instances",
        "A linear model sees only how many instances a bag has.",
        _logistic("size"),
        _ridge("size"),
        cost=costs.of_few_numbers,
        share=ALWAYS,
    ),
    "mean-pooled": _baseline(
        "averaging each bag's instances",
        "A Gaussian kernel model sees each bag's mean instance, with standardised features.",
        make_pipeline(BagPooler("mean"), *table_svm()),
        make_pipeline(BagPooler("mean"), *table_svr()),
        cost=costs.of_table_svm,
        pairs="bags",
        share=ALWAYS,
    ),
    "pooled_linear": _baseline(
        "a linear model on each bag's average",
        "Logistic or ridge regression sees each bag's mean instance, with standardised features.",
        _logistic("mean"),
        _ridge("mean"),
        cost=costs.of_linear,
    ),
    "pooled_forest": _baseline(
        "a random forest on each bag's average",
        "A random forest of 100 trees sees each bag's mean instance.",
        make_pipeline(
            BagPooler("mean"),
            NameBlindClassifier(RandomForestClassifier(class_weight="balanced", random_state=0)),
        ),
        make_pipeline(
            BagPooler("mean"),
            StandardizedRegressor(RandomForestRegressor(max_features=1 / 3, random_state=0)),
        ),
        source="Breiman, 2001",
        cost=costs.of_forest,
    ),
}
"""By the names that `compare` accepts. Baselines come last, so that they lose ties."""

"""Models in which nearby training bags vote on a class, or average a number."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import check_is_fitted

from ..bags import Bags, BagsLike, FloatArray, IntArray
from ..distances import DISTANCES
from ..options import check_count
from ..text import quoted
from ..weighting import Evidence, InstanceWeighting
from ..weighting.auto import tuning_seconds
from ..weighting.hubs import best_correction, stratified_sample
from .base import Classifying, DistanceModel, Regressing

TIE = 1e-12
"""Distances this close (relative) are equal, so that rounding does not choose a neighbour."""


def nearest(distances: FloatArray, count: int) -> IntArray:
    """The columns of each row's `count` smallest distances, nearest first; ties to the lowest.

    Examples
    --------
    >>> nearest(np.array([[0.1 + 0.2, 0.3, 0.1]]), 2)
    array([[2, 0]])
    """
    left, rows = distances.copy(), np.arange(len(distances))
    columns = np.empty((len(distances), count), dtype=np.int64)
    for rank in range(count):
        columns[:, rank] = (left <= left.min(axis=1, keepdims=True) * (1 + TIE)).argmax(axis=1)
        left[rows, columns[:, rank]] = np.inf
    return columns


def _one_vote_each(distances: FloatArray, count: int) -> IntArray:
    votes = np.zeros(distances.shape, dtype=np.int64)
    np.put_along_axis(votes, nearest(distances, count), 1, axis=1)
    return votes


def _check_voters(option: str, count: int, bags: Bags) -> None:
    if check_count(option, count) > len(bags):
        raise ValueError(f"{option} is {count}, but there are only {len(bags)} training bags.")


class Poll(NamedTuple):
    """How the training bags (columns) voted on some queries (rows)."""

    queries: Bags
    """Under the weights that they were given."""
    distances: FloatArray
    votes: IntArray
    winners: IntArray
    """Each query's class, as a position in `classes_`."""


class NeighborVote(Classifying, DistanceModel):
    """Predicts the class with the most votes. Of tied classes, that of the nearest voter wins."""

    predicts_likeliest = True
    """`predict` names the class with the largest `predict_proba`, so one poll serves both."""

    def _voters(self, queries: Bags) -> tuple[FloatArray, IntArray]:
        """Each query's distance to each training bag, and how many votes that bag casts."""
        raise NotImplementedError

    def _tally(self, votes: IntArray) -> FloatArray:
        """The votes for each class."""
        return votes @ np.eye(len(self.classes_))[self.codes_]

    def _winners(self, distances: FloatArray, votes: IntArray) -> IntArray:
        tally = self._tally(votes)
        leads = tally == tally.max(axis=1, keepdims=True)
        winners, tied = leads.argmax(axis=1), np.flatnonzero(leads.sum(axis=1) > 1)
        if len(tied):
            deciding = (votes[tied] > 0) & leads[tied][:, self.codes_]
            closest = nearest(np.where(deciding, distances[tied], np.inf), 1)[:, 0]
            winners[tied] = self.codes_[closest]
        return winners

    def _shares(self, votes: IntArray, winners: IntArray) -> FloatArray:
        tally = self._tally(votes)
        shares = tally / tally.sum(axis=1, keepdims=True)
        # scikit-learn takes the largest share for the prediction, so a tie's winner is a bit ahead.
        tied = np.flatnonzero((tally == tally.max(axis=1, keepdims=True)).sum(axis=1) > 1)
        shares[tied, winners[tied]] = np.nextafter(shares[tied, winners[tied]], 1)
        return shares

    def _judge(self, queries: Bags) -> tuple[IntArray, FloatArray]:
        """Vote shares nearly always tie, so confidence is the relative margin in distance."""
        distances, votes = self._voters(queries)
        winners = self._winners(distances, votes)
        won = self.codes_ == winners[:, None]
        own, rival = (np.where(side, distances, np.inf).min(axis=1) for side in (won, ~won))
        return winners, (rival - own) / np.where(rival + own > 0, rival + own, 1)

    def poll(self, X: BagsLike) -> Poll:
        """The distances and votes behind each bag's prediction."""
        queries = self._queries(X)
        distances, votes = self._voters(queries)
        return Poll(queries, distances, votes, self._winners(distances, votes))

    def predict_proba(self, X: BagsLike) -> FloatArray:
        """Each class's share of the votes, in the order of `classes_`."""
        poll = self.poll(X)
        return self._shares(poll.votes, poll.winners)

    def predict(self, X: BagsLike) -> NDArray[Any]:
        winners = self.poll(X).winners
        return self.classes_[winners]


class _NearestBags(DistanceModel):
    """Finds the training bags nearest to a query."""

    def __init__(
        self,
        distance: str = "smd",
        n_neighbors: int = 3,
        *,
        metric: str = "euclidean",
        k: int = 3,
        gamma: float | None = None,
        pairing: str = "query",
        weighting: InstanceWeighting | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.distance = distance
        self.n_neighbors = n_neighbors
        self.metric = metric
        self.k = k
        self.gamma = gamma
        self.pairing = pairing
        self.weighting = weighting
        self.n_jobs = n_jobs

    def fit(self, X: BagsLike, y: ArrayLike) -> Self:
        self._learn(X, y)
        _check_voters("n_neighbors", self.n_neighbors, self.bags_)
        self.hub_powers_, self.hub_factors_ = (0.0, 0.0), np.ones(len(self.bags_))
        if self.weighting_ and self.weighting_.wants_hubs_corrected:
            probes = stratified_sample(self.codes_)
            distances, groups = self._from_training(probes)
            _, self.hub_powers_, self.hub_factors_ = best_correction(
                distances, probes, self.codes_, groups
            )
        return self

    def estimate_seconds(self, bags: Bags) -> float:
        """Roughly what tuning the weighting adds to a fit on one core, from the shape alone."""
        return tuning_seconds(bags) if self.weighting and self.weighting.wants_hubs_corrected else 0

    def _from_training(self, rows: IntArray) -> tuple[FloatArray, IntArray]:
        """The distances from some training bags to all of them, and the group of each of those."""
        bags = self.bags_
        groups = Evidence(bags, bags, self.codes_, is_training=True).groups[0]
        if len(rows) < len(bags) / 2:
            return self._distances(bags[rows], bags), groups
        return self._distances(bags)[rows], groups

    def _to_voters(self, queries: Bags) -> FloatArray:
        return self._distances(queries, self.bags_) * self.hub_factors_

    def kneighbors(self, X: BagsLike) -> tuple[FloatArray, IntArray]:
        """Each query's distances to its neighbours, and their positions among the training bags."""
        distances = self._to_voters(self._queries(X))
        columns = nearest(distances, self.n_neighbors)
        return np.take_along_axis(distances, columns, axis=1), columns


class BagKNeighborsClassifier(NeighborVote, _NearestBags):
    """The `n_neighbors` training bags nearest to a query vote on its class.

    `distance`, `metric`, `k`, `gamma`, `pairing` and `n_jobs` are those of `pairwise_distances`.
    For a directed distance the query is the row bag. `weighting` is an `InstanceWeighting`.
    If that corrects for hubs, each training bag's distances are multiplied by its entry in
    `hub_factors_`, and `hub_powers_` tells how strongly.

    Examples
    --------
    >>> bags = [[[0], [1]], [[8], [9]]]
    >>> BagKNeighborsClassifier(n_neighbors=1).fit(bags, ["low", "high"]).predict([[[7]]]).tolist()
    ['high']
    """

    def _voters(self, queries: Bags) -> tuple[FloatArray, IntArray]:
        distances = self._to_voters(queries)
        return distances, _one_vote_each(distances, self.n_neighbors)

    def training_proba(self, positions: ArrayLike | None = None) -> FloatArray:
        """Vote shares for the training bags, or those at `positions`, from outside their groups.

        Each bag keeps the weights that were learned with its label, so this is optimistic.
        """
        check_is_fitted(self)
        bags = self.bags_
        rows = np.arange(len(bags))[slice(None) if positions is None else np.asarray(positions)]
        distances, groups = self._from_training(rows)
        distances = distances * self.hub_factors_
        outside = groups[rows, None] != groups
        if not outside.any():
            raise ValueError("All training bags are in one group, so no others can classify them.")
        votes = _one_vote_each(np.where(outside, distances, np.inf), self.n_neighbors) * outside
        return self._shares(votes, self._winners(distances, votes))


class BagKNeighborsRegressor(Regressing, _NearestBags):
    """Predicts the mean label of the `n_neighbors` nearest training bags.

    The parameters are those of `BagKNeighborsClassifier`.

    Examples
    --------
    >>> bags = [[[0], [1]], [[2], [3]], [[8], [9]]]
    >>> BagKNeighborsRegressor(n_neighbors=2).fit(bags, [1.0, 2.0, 9.5]).predict([[[1]]])
    array([1.5])
    """

    def predict(self, X: BagsLike) -> FloatArray:
        neighbors = self.kneighbors(X)[1]
        return self.labels_[neighbors].mean(axis=1)


class CitationKNNClassifier(NeighborVote):
    """Citation-kNN (Wang and Zucker, 2000): a query's references and its citers vote.

    The references are its `n_references` nearest training bags. The citers are the training bags
    that would count it among their `n_citers` nearest, where it loses ties. A bag that is both
    votes twice. For a directed distance, the bag that looks for neighbours is the row bag: the
    query for references, the training bag for citers.

    A tied vote goes to the class of the nearest voter. For the paper's rule, give the negative
    class as `tie_class`: it then wins every tie that it is part of.

    `weighting` is an `InstanceWeighting`. The other options are those of `pairwise_distances`.
    """

    def __init__(
        self,
        distance: str = "single",
        n_references: int = 2,
        n_citers: int = 4,
        *,
        tie_class: Any = None,
        metric: str = "euclidean",
        k: int = 3,
        gamma: float | None = None,
        pairing: str = "query",
        weighting: InstanceWeighting | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.distance = distance
        self.n_references = n_references
        self.n_citers = n_citers
        self.tie_class = tie_class
        self.metric = metric
        self.k = k
        self.gamma = gamma
        self.pairing = pairing
        self.weighting = weighting
        self.n_jobs = n_jobs

    def fit(self, X: BagsLike, y: ArrayLike) -> Self:
        self._learn(X, y)
        _check_voters("n_references", self.n_references, self.bags_)
        if self.tie_class is not None and self.tie_class not in self.classes_.tolist():
            raise ValueError(
                f"Unknown tie_class {self.tie_class!r}. Accepted: {quoted(self.classes_)}."
            )
        rank = min(check_count("n_citers", self.n_citers, minimum=0), len(self.bags_)) - 1
        # A training bag cites whatever is nearer than the last bag that it cites now.
        self.radii_ = np.zeros(len(self.bags_))
        if self.n_citers:
            distances = self._distances(self.bags_).copy()
            np.fill_diagonal(distances, np.inf)
            distances.partition(rank, axis=1)
            self.radii_ = distances[:, rank].copy()
        return self

    def _voters(self, queries: Bags) -> tuple[FloatArray, IntArray]:
        outward = self._distances(queries, self.bags_)
        symmetric = DISTANCES[self.distance].symmetric
        inward = outward if symmetric else self._distances(self.bags_, queries).T
        citers = inward * (1 + TIE) < self.radii_
        return outward, _one_vote_each(outward, self.n_references) + citers

    def _winners(self, distances: FloatArray, votes: IntArray) -> IntArray:
        winners = super()._winners(distances, votes)
        if self.tie_class is not None:
            favoured, tally = self.classes_.tolist().index(self.tie_class), self._tally(votes)
            winners[tally[:, favoured] == tally.max(axis=1)] = favoured
        return winners

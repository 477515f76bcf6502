"""The container for bags of instances."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from types import MappingProxyType
from typing import Any, TypeAlias
from weakref import ref

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from .. import inputs
from ..runtime.memo import Memo
from . import storage
from .layout import FloatArray, IntArray, Layout
from .sharing import Origin, Value, compute_each, digest
from .storage import Store, frozen

BagsLike: TypeAlias = "Bags | Iterable[ArrayLike]"

THREADED_VALUES = 2**13
"""Bags with fewer values than this are too little work to hand to threads."""


class Bags(Layout):
    """An immutable sequence of bags, each a 2-D array of instances by features.

    Parameters
    ----------
    bags : one 2-D array or DataFrame per bag, all with the same features. float32 and float16
        are kept, and other numbers become float64.
    weights : one 1-D array per bag, finite and ≥ 0. Weight 0 marks an instance as absent.
    groups : one value per bag, such as its patient. Folds keep a group together.
    ids : one name per bag; positions by default.
    covariates : a dict or DataFrame of columns with one number or category per bag, such as age.
    feature_names : one name per feature; a DataFrame's columns by default.
    allow_missing : accept NaN, for `BagImputer` to fill inside each training fold.

    Examples
    --------
    >>> bags = Bags([[[0, 1], [2, 3]], [[4, 5]]], groups=["p", "q"])
    >>> bags[1]
    array([[4., 5.]])
    >>> bags[[1]].groups.tolist()
    ['q']
    """

    instance_weights: FloatArray | None = None
    """The weights, packed like `instances`."""
    feature_names: tuple[str, ...] | None
    has_missing: bool
    """Whether there may be NaN. A subset keeps the answer of the whole."""
    origin: Origin[Bags] | None = None
    _table: dict[tuple[str, ...], NDArray[Any]]

    def __init__(
        self,
        bags: BagsLike,
        weights: Iterable[ArrayLike] | None = None,
        groups: ArrayLike | None = None,
        *,
        ids: ArrayLike | None = None,
        covariates: Mapping[str, ArrayLike] | None = None,
        feature_names: Sequence[str] | None = None,
        allow_missing: bool = False,
    ) -> None:
        if isinstance(bags, Bags):
            weights = bags.weights if weights is None else weights
            groups = bags.groups if groups is None else groups
            ids = bags.ids if ids is None else ids
            covariates = bags.covariates if covariates is None else covariates
            store, columns = bags.store, bags.feature_names
            self.has_missing = (bags if allow_missing else bags.complete()).has_missing
        else:
            table, sizes, columns = inputs.pack(bags, ids)
            store = storage.pack(table, sizes)
        names = columns if feature_names is None else feature_names
        self._describe(store, ids, groups, covariates, names)
        if not isinstance(bags, Bags):
            self._inspect(allow_missing)
        if weights is not None:
            packed = inputs.pack_weights(weights, self.sizes, self.ids)
            self.instance_weights = self.with_weights(packed).instance_weights

    @classmethod
    def from_packed(
        cls,
        instances: ArrayLike,
        sizes: ArrayLike,
        *,
        groups: ArrayLike | None = None,
        ids: ArrayLike | None = None,
        covariates: Mapping[str, ArrayLike] | None = None,
        feature_names: Sequence[str] | None = None,
        allow_missing: bool = False,
    ) -> Bags:
        """Bags from one table of consecutive rows. A table of floats is taken over, not copied."""
        bags = cls.__new__(cls)
        bags._describe(storage.pack(instances, sizes), ids, groups, covariates, feature_names)
        bags._inspect(allow_missing)
        return bags

    @classmethod
    def on_demand(
        cls,
        readers: Sequence[Callable[[], ArrayLike]],
        sizes: ArrayLike,
        n_features: int,
        dtype: DTypeLike,
        *,
        groups: ArrayLike | None = None,
        ids: ArrayLike | None = None,
        covariates: Mapping[str, ArrayLike] | None = None,
        feature_names: Sequence[str] | None = None,
        allow_missing: bool = False,
    ) -> Bags:
        """Bags that need not fit in memory: `readers[i]()` gives bag i whenever it is needed.

        A cluster gets the readers in place of the instances, and the cache knows the bags by
        them. So they must pickle, and hold what changes with the data, such as a file's time.
        """
        bags, ids = cls.__new__(cls), inputs.as_ids(ids, len(readers))
        rules = storage.Rules(feature_names, allow_missing)
        store = storage.on_demand(readers, ids, sizes, n_features, dtype, rules)
        bags._describe(store, ids, groups, covariates, feature_names)
        bags.has_missing = allow_missing
        return bags

    def _describe(self, store: Store, ids: Any, groups: Any, covariates: Any, names: Any) -> None:
        self.store, self.feature_names = store, inputs.as_names(names, store.n_features)
        self._table = {("ids",): frozen(inputs.as_ids(ids, len(self)))}
        self._table = self.with_groups(groups).with_covariates(covariates)._table

    def _inspect(self, allow_missing: bool) -> None:
        self.has_missing = not np.isfinite(self.store.largest)
        if self.has_missing:
            self._check_finite(allow_missing)

    def _check_finite(self, allow_missing: bool) -> None:
        for position, bag in enumerate(self):
            name, names = self.name(position), self.feature_names
            inputs.check_finite(bag, name, feature_names=names, allow_missing=allow_missing)

    # What the bags hold

    @property
    def table(self) -> Mapping[tuple[str, ...], NDArray[Any]]:
        """All that is known per bag, under keys such as ("ids",) and ("covariates", name)."""
        return MappingProxyType(self._table)

    @property
    def ids(self) -> NDArray[Any]:
        return self._table["ids",]

    @property
    def groups(self) -> NDArray[Any] | None:
        return self._table.get(("groups",))

    @property
    def copies(self) -> IntArray | None:
        """A number that is equal for the copies of one bag; None until they are looked for."""
        return self._table.get(("copies",))

    @property
    def covariates(self) -> dict[str, NDArray[Any]]:
        """By name: float64 with NaN where a value is missing, or text with None."""
        return {key[1]: column for key, column in self._table.items() if key[0] == "covariates"}

    @property
    def weights(self) -> list[FloatArray] | None:
        """One array of weights per bag."""
        return None if self.instance_weights is None else self.split(self.instance_weights)

    def name(self, position: int) -> str:
        """A bag as error messages call it."""
        return inputs.name_bag(self.ids, position)

    def locate(self, row: int) -> str:
        """An instance as error messages call it."""
        return inputs.name_instance(self.ids, self.offsets, row)

    def __getitem__(self, key: Any) -> Any:
        """One bag as an array; or, for a slice, mask or list of positions, a view as `Bags`."""
        if isinstance(key, tuple) and key[1:] == (...,):
            key = key[0]
        if isinstance(key, int | np.integer):
            return self.store.read(range(len(self))[key])
        positions = np.arange(len(self))[key]
        if not len(positions):
            raise ValueError("The selection holds no bags. Select at least one.")
        weights = self.instance_weights
        return self._replace(
            store=self.store.take(positions),
            _table={key: frozen(column[positions]) for key, column in self._table.items()},
            instance_weights=None if weights is None else frozen(weights[self.rows_of(positions)]),
            origin=self.origin and self.origin.take(positions),
        )

    def __repr__(self) -> str:
        return f"Bags({len(self)} bags, {self.n_instances} instances, {self.n_features} features)"

    def __getstate__(self) -> dict[str, Any]:
        shared = self.origin is not None and len(self.origin.whole) == len(self)
        state = {"instance_weights": self.instance_weights, "origin": shared}
        return dict(sorted((vars(self) | state).items()))

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A whole shared collection stays shared in another process, with nothing remembered."""
        vars(self).update(state, origin=None)
        if state["origin"]:
            self.origin = self.shared().origin

    # New bags from these

    def _replace(self, **changes: Any) -> Bags:
        bags = Bags.__new__(Bags)
        vars(bags).update(vars(self), **changes)
        return bags

    def with_weights(self, weights: FloatArray | None) -> Bags:
        """The same bags under other weights, packed like `instances`."""
        if weights is None:
            return self._replace(instance_weights=None)
        checked = inputs.as_weights(weights, self.offsets, self.ids)
        return self._replace(instance_weights=frozen(checked))

    def with_groups(self, groups: ArrayLike | None) -> Bags:
        """The same bags in other groups."""
        if groups is None:
            return self._with_columns("groups", {})
        column = inputs.one_per_bag("groups", groups, len(self))
        return self._with_columns("groups", {("groups",): column})

    def with_copies(self, codes: ArrayLike) -> Bags:
        """The same bags, marked with a number that is equal for the copies of one bag."""
        column = inputs.one_per_bag("copies", codes, len(self))
        return self._with_columns("copies", {("copies",): column})

    def with_covariates(self, covariates: Mapping[str, ArrayLike] | None) -> Bags:
        """The same bags with other covariates."""
        new = {} if covariates is None else inputs.as_covariates(covariates, len(self))
        return self._with_columns("covariates", {("covariates", n): c for n, c in new.items()})

    def _with_columns(self, role: str, new: Mapping[Any, NDArray[Any]]) -> Bags:
        kept = {key: column for key, column in self._table.items() if key[0] != role}
        return self._replace(_table=kept | {key: frozen(column) for key, column in new.items()})

    def present(self) -> Bags:
        """The bags without their instances of weight 0."""
        if self.instance_weights is None or self.instance_weights.all():
            return self
        kept = self.instance_weights > 0
        return self._replace(
            store=storage.Thinned(self.store, kept),
            instance_weights=frozen(self.instance_weights[kept]),
            origin=None,
        )

    def complete(self) -> Bags:
        """The same bags, once it is certain that they hold no NaN."""
        if not self.has_missing:
            return self
        self._check_finite(allow_missing=False)
        return self._replace(has_missing=False)

    def exact(self) -> Bags:
        """The same bags in float64. Nothing is converted until it is read."""
        if self.dtype == np.float64:
            return self
        origin = self.origin and self.origin.after("float64", self.origin.whole.exact())
        return self._replace(store=self.store.exact(), origin=origin)

    def map_instances(
        self,
        function: Callable[[NDArray[Any]], NDArray[Any]],
        *,
        key: Hashable,
        feature_names: Sequence[str] | None,
        fills: bool = False,
    ) -> Bags:
        """Transform the instances, keeping weights and all that is known per bag.

        `function` must treat each row by itself, and `key` must determine what it does. `fills`
        says that it leaves no NaN. Small float64 bags are transformed now, and others whenever
        they are read, so `function` should pickle. It gets float32 in place of float16.
        """
        old, step = self.origin, ("instances", key)
        source = old.whole if old else self
        names = None if feature_names is None else tuple(map(str, feature_names))

        def apply() -> Bags:
            store = storage.pack(function(source.instances), source.sizes)
            mapped = source._replace(store=store, feature_names=names)
            mapped._inspect(allow_missing=source.has_missing)
            return mapped

        if source.is_large or source.dtype != np.float64:
            store, missing = (
                storage.Mapped(source.store, function),
                source.has_missing and not fills,
            )
            new = source._replace(store=store, feature_names=names, has_missing=missing)
        else:
            new = old.recall(step, apply) if old else apply()
        if not old:
            return new
        mapped = self._taken_from(old.after(step, new))
        return mapped._replace(instance_weights=self.instance_weights)

    # Work shared between methods and folds: see `sharing`

    def shared(self, max_bytes: int | None = None, *, whole: bool = True) -> Bags:
        """The same bags, remembering what is computed from them or from any subset.

        Distances between subsets are then slices of one pass over the whole collection. That
        pass sees no labels, so results are the same as without sharing. `max_bytes` starts a new
        memory of that size, even for bags that are shared already. The default is 1 GiB, or a
        quarter of the free memory if that is less. Without `whole`, distances are remembered only
        as they were asked for, which is cheaper where each fold scales anew and asks for few.
        """
        if self.origin and max_bytes is None:
            return self if whole else self._replace(origin=replace(self.origin, is_sliced=False))
        plain, positions = self._replace(origin=None), np.arange(len(self))
        return self._replace(origin=Origin(plain, positions, Memo(max_bytes), is_sliced=whole))

    @property
    def is_shared(self) -> bool:
        return self.origin is not None

    def recall(
        self, key: Hashable, compute: Callable[[], Value], *, against: Bags | None = None
    ) -> Value:
        """A result that depends on `key` and the instances and weights of these and `against`."""
        if not (origin := self.origin):
            return compute()
        theirs: Hashable = None
        if against and against.origin and against.origin.memo is origin.memo:
            theirs = against.origin.identify(against.instance_weights)
        elif against:
            theirs = ref(against.store), digest(against.instance_weights)
        return origin.memo.get((origin.identify(self.instance_weights), theirs, key), compute)

    def map_bags(
        self,
        key: Hashable,
        function: Callable[[NDArray[Any], FloatArray | None], Value],
        *,
        n_jobs: int | None = None,
    ) -> list[Value]:
        """`function(instances, weights)` for each bag, on threads. Shared bags do it once."""
        weights, origin = self.weights, self.origin
        return compute_each(
            lambda i: function(self.store.read(i), weights[i] if weights else None),
            origin.identify_each(weights, key) if origin else range(len(self)),
            origin.memo if origin else None,
            n_jobs if self.n_instances * self.n_features > THREADED_VALUES * len(self) else 1,
        )

    def rebuild(self, key: Hashable, function: Callable[[Bags], Bags]) -> Bags:
        """`function(self)`, which makes one new bag from each bag by itself. Sharing goes on."""
        old = self.origin
        if old and digest(self.instance_weights) == digest(self._taken_from(old).instance_weights):
            whole = old.recall(key, lambda: function(_everything(old))._replace(origin=None))
            return self._taken_from(old.after(key, whole))
        return function(self)._replace(_table=self._table, origin=None)

    def place(self, others: Bags) -> tuple[Bags, IntArray, IntArray] | None:
        """The shared whole that both are taken from, if any, and the positions of each in it."""
        ours, theirs = self.origin, others.origin
        if not ours or not theirs or ours.memo is not theirs.memo or ours.key != theirs.key:
            return None
        return (_everything(ours), ours.positions, theirs.positions) if ours.is_sliced else None

    def _taken_from(self, origin: Origin[Bags]) -> Bags:
        return origin.whole[origin.positions]._replace(_table=self._table, origin=origin)


def _everything(origin: Origin[Bags]) -> Bags:
    """The whole, sharing the same results."""
    positions = np.arange(len(origin.whole))
    return origin.whole._replace(origin=replace(origin, positions=positions))

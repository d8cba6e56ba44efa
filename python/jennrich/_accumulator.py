"""What `Moments` and `CrossMoments` do alike: sources, merging, locking and pickling."""

from __future__ import annotations

import os
import threading
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar, Generic, Literal, TypeVar, overload

import numpy as np
from numpy.typing import ArrayLike

from . import _checks, _core
from ._checks import Array
from .data import DENSE, Chunk, open_source

Second = TypeVar("Second")
Same = TypeVar("Same", bound="Accumulator[Any]")

_instances: weakref.WeakSet[Accumulator[Any]] = weakref.WeakSet()


def _renew_locks() -> None:
    """A forked child lacks the threads that held them. The fork waited until their objects were whole."""
    for moments in _instances:
        moments._lock = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_locks)


class Accumulator(ABC, Generic[Second]):
    """Streaming moments, whose order 2 has the type `Second`."""

    # The public class, which a subclass of it still merges with.
    _KIND: ClassVar[str]

    def __init__(
        self, sums: _core.Accumulator[Second], n_features: int, n_threads: int | None, verbose: bool
    ) -> None:
        _checks.threads(n_threads)
        self.n_features, self.n_threads, self.verbose = n_features, n_threads, verbose
        self.feature_names: tuple[str, ...] | None = None
        self._hold(sums)

    @abstractmethod
    def _factory(self) -> Callable[[], Accumulator[Second]]:
        """Makes empty objects that merge with this one. It pickles without the sums."""

    @abstractmethod
    def _restored(self, state: _core.MomentsState) -> _core.Accumulator[Second]: ...

    def _hold(self, sums: _core.Accumulator[Second]) -> None:
        self._sums = sums
        self._lock = threading.Lock()
        _instances.add(self)

    def update(self: Same, data: Any, sample_weight: ArrayLike | None = None) -> Same:
        """Adds rows from an array, a frame, an iterator of chunks or any other source. Returns self."""
        if type(data) is np.ndarray and data.dtype.char in "fd":
            rows, threads = DENSE.convert(DENSE.check(data)), _checks.threads(self.n_threads)
            weights = None if sample_weight is None else _checks.real(sample_weight, "sample_weight", 1)
            with self._lock:
                self._sums.update(rows, weights, 0, threads)
            return self
        source = open_source(data, DENSE, sample_weight, self.n_threads, self.verbose, one_pass=True)
        source.expect(self.n_features, self.feature_names, self._KIND)
        added: Any = source.reduce(partial(_moments_of, self._factory()), merged, empty=None)
        if added is not None:
            added.feature_names = source.columns
            self.merge(added)
        return self

    def merge(self: Same, other: Same) -> Same:
        """Adds what `other` has seen. Returns self."""
        if not isinstance(other, Accumulator) or other._KIND != self._KIND:
            raise TypeError(f"other must be a {self._KIND}, but is a {type(other).__name__}")
        first, second = sorted([self._lock, other._lock], key=id)
        with first, threading.Lock() if other is self else second:
            if self.feature_names and other.feature_names and self.feature_names != other.feature_names:
                raise ValueError(
                    f"cannot merge moments of columns {other.feature_names} into {self.feature_names}"
                )
            self._sums.merge(other._sums)
            self.feature_names = self.feature_names or other.feature_names
        return self

    @property
    def n_samples(self) -> int:
        with self._lock:
            return self._sums.n_samples()

    @property
    def total_weight(self) -> float:
        with self._lock:
            return self._sums.total_weight()

    def mean(self) -> Array:
        with self._lock:
            return self._sums.mean()

    @overload
    def raw(self, order: Literal[2]) -> Second: ...
    @overload
    def raw(self, order: Literal[3]) -> Array: ...
    @overload
    def raw(self, order: int) -> Second | Array: ...
    def raw(self, order: int) -> Second | Array:
        """The dense moment of order 2 or 3 about the origin, divided by the total weight."""
        with self._lock:
            return self._sums.raw2() if _is_second(order) else self._sums.raw3()

    @overload
    def central(self, order: Literal[2]) -> Second: ...
    @overload
    def central(self, order: Literal[3]) -> Array: ...
    @overload
    def central(self, order: int) -> Second | Array: ...
    def central(self, order: int) -> Second | Array:
        """The dense moment of order 2 or 3 about the mean, divided by the total weight."""
        with self._lock:
            return self._sums.central2() if _is_second(order) else self._sums.central3()

    def __getstate__(self) -> dict[str, Any]:
        with self._lock:
            state = self._sums.state()._asdict()
        return state | {name: value for name, value in vars(self).items() if not name.startswith("_")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        settings = dict(state)
        sums = _core.MomentsState(**{name: settings.pop(name) for name in _core.MomentsState._fields})
        vars(self).update(settings)
        self._hold(self._restored(sums))


def own_projection(projection: ArrayLike | None, name: str) -> Array | None:
    return None if projection is None else _checks.real(projection, name, 2).copy()


def _is_second(order: object) -> bool:
    return _checks.integer(order, "order", 2, 3) == 2


def _moments_of(make: Callable[[], Accumulator[Second]], chunk: Chunk) -> Accumulator[Second]:
    moments = make()
    moments._sums.update(chunk.rows, chunk.weights, chunk.first_row, chunk.n_threads)
    return moments


def merged(a: Accumulator[Second], b: Accumulator[Second]) -> Accumulator[Second]:
    """A new object, since a cluster may need `a` again."""
    return a._factory()().merge(a).merge(b)

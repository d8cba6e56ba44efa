"""Streaming moments."""

from __future__ import annotations

import os
import threading
import weakref
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _checks, _core
from ._checks import Array
from .data import DENSE, Chunk, open_source

_instances: weakref.WeakSet[Moments] = weakref.WeakSet()


def _renew_locks() -> None:
    """A forked child lacks the threads that held them. The fork waited until their objects were whole."""
    for moments in _instances:
        moments._lock = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_locks)


class Moments:
    """Weighted moments up to order three, of rows that arrive in any chunks and order.

    An update or merge that fails changes nothing. Threads may share one object.

    Args:
        n_features: The width of the rows.
        projection: An `n_features` x k matrix W. The moments are then those of `X @ W`.
        verbose: Shows progress through streams and files.

    Attributes:
        feature_names: The column names, once named data has been seen. Later names must match.
    """

    def __init__(
        self,
        n_features: int,
        *,
        projection: ArrayLike | None = None,
        n_threads: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_features = _checks.integer(n_features, "n_features")
        self.projection = None if projection is None else _checks.real(projection, "projection", 2).copy()
        self.n_threads, self.verbose = n_threads, verbose
        self.feature_names: tuple[str, ...] | None = None
        _checks.threads(n_threads)
        self._sums = _core.Moments(self.n_features, self.projection)
        self._lock = threading.Lock()
        _instances.add(self)

    def update(self, data: Any, sample_weight: ArrayLike | None = None) -> Moments:
        """Adds rows from an array, a frame, an iterator of chunks or any other source. Returns self."""
        if type(data) is np.ndarray and data.dtype.char in "fd":
            rows, threads = DENSE.convert(DENSE.check(data)), _checks.threads(self.n_threads)
            weights = None if sample_weight is None else _checks.real(sample_weight, "sample_weight", 1)
            with self._lock:
                self._sums.update(rows, weights, 0, threads)
            return self
        source = open_source(data, DENSE, sample_weight, self.n_threads, self.verbose, one_pass=True)
        source.expect(self.n_features, self.feature_names, "Moments")
        added = source.reduce(partial(_moments_of, self.n_features, self.projection), merged, empty=None)
        if added is not None:
            added.feature_names = source.columns
            self.merge(added)
        return self

    def merge(self, other: Moments) -> Moments:
        """Adds what `other` has seen. Returns self."""
        if not isinstance(other, Moments):
            raise TypeError(f"other must be a Moments, but is a {type(other).__name__}")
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

    def raw(self, order: int) -> Array:
        """The dense moment of order 2 or 3 about the origin, divided by the total weight."""
        with self._lock:
            return self._sums.raw2() if _checks.integer(order, "order", 2, 3) == 2 else self._sums.raw3()

    def central(self, order: int) -> Array:
        """The dense moment of order 2 or 3 about the mean, divided by the total weight."""
        with self._lock:
            return (
                self._sums.central2() if _checks.integer(order, "order", 2, 3) == 2 else self._sums.central3()
            )

    def __repr__(self) -> str:
        return f"<Moments: {self.n_samples:,} rows of {self.n_features} features>"

    def __getstate__(self) -> dict[str, Any]:
        with self._lock:
            state = self._sums.state()._asdict()
        return state | {name: value for name, value in vars(self).items() if not name.startswith("_")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        settings = dict(state)
        sums = _core.MomentsState(**{name: settings.pop(name) for name in _core.MomentsState._fields})
        vars(self).update(settings, _lock=threading.Lock())
        self._sums = _core.Moments.from_state(sums, self.projection)
        _instances.add(self)


def _moments_of(n_features: int, projection: Array | None, chunk: Chunk) -> Moments:
    moments = Moments(n_features, projection=projection)
    moments._sums.update(chunk.rows, chunk.weights, chunk.first_row, chunk.n_threads)
    return moments


def merged(a: Moments, b: Moments) -> Moments:
    """A new object, since a cluster may need `a` again."""
    return Moments(a.n_features, projection=a.projection).merge(a).merge(b)

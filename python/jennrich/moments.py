"""Streaming moments."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from numpy.typing import ArrayLike

from . import _checks, _core
from ._accumulator import Accumulator, own_projection
from ._checks import Array


class Moments(Accumulator[Array]):
    """Weighted moments up to order three, of rows that arrive in any chunks and order.

    An update or merge that fails changes nothing. Threads may share one object.

    Args:
        n_features: The width of the rows.
        projection: An `n_features` x k matrix W. The moments are then those of `X @ W`.
        verbose: Shows progress through streams and files.

    Attributes:
        feature_names: The column names, once named data has been seen. Later names must match.
    """

    _KIND = "Moments"

    def __init__(
        self,
        n_features: int,
        *,
        projection: ArrayLike | None = None,
        n_threads: int | None = None,
        verbose: bool = False,
    ) -> None:
        n_features = _checks.integer(n_features, "n_features")
        self.projection = own_projection(projection, "projection")
        super().__init__(_core.Moments(n_features, self.projection), n_features, n_threads, verbose)

    def _factory(self) -> Callable[[], Moments]:
        return partial(Moments, self.n_features, projection=self.projection)

    def _restored(self, state: _core.MomentsState) -> _core.Moments:
        return _core.Moments.from_state(state, self.projection)

    def __repr__(self) -> str:
        return f"<Moments: {self.n_samples:,} rows of {self.n_features} features>"

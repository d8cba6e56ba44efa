"""Streaming moments across three groups of columns."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, TypeVar

from numpy.typing import ArrayLike

from . import _checks, _core
from ._accumulator import Accumulator, own_projection

Checked = TypeVar("Checked")


class CrossMoments(Accumulator[_core.ViewPairs]):
    """Weighted moments across three views, which are groups of adjacent columns. It behaves like `Moments`.

    Order 3 is the d1 x d2 x d3 mean of `x1 ⊗ x2 ⊗ x3`. Order 2 is a named tuple of three matrices:
    `first_second`, `first_third` and `second_third`. `mean()` has the three views' means, end to end.

    Args:
        view_sizes: The views' numbers of columns, (d1, d2, d3). The rows have their sum.
        projections: For each view, None or a matrix W with a row for each of its columns. The moments are
            then those of `view @ W`.
        verbose: Shows progress through streams and files.

    Attributes:
        feature_names: The column names, once named data has been seen. Later names must match.
    """

    _KIND = "CrossMoments"

    def __init__(
        self,
        view_sizes: Iterable[int],
        *,
        projections: Iterable[ArrayLike | None] | None = None,
        n_threads: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.view_sizes = _for_each_view(_checks.integer, view_sizes, "view_sizes")
        given = [None] * 3 if projections is None else projections
        self.projections = _for_each_view(own_projection, given, "projections")
        sums = _core.CrossMoments(self.view_sizes, self.projections)
        super().__init__(sums, sum(self.view_sizes), n_threads, verbose)

    def _factory(self) -> Callable[[], CrossMoments]:
        return partial(CrossMoments, self.view_sizes, projections=self.projections)

    def _restored(self, state: _core.MomentsState) -> _core.CrossMoments:
        return _core.CrossMoments.from_state(state, self.view_sizes, self.projections)

    def __repr__(self) -> str:
        sizes = " + ".join(map(str, self.view_sizes))
        return f"<CrossMoments: {self.n_samples:,} rows of {sizes} features>"


def _for_each_view(check: Callable[[Any, str], Checked], values: object, name: str) -> tuple[Checked, ...]:
    if not isinstance(values, Iterable):
        raise TypeError(f"{name} must have an entry for each of three views, but is {values!r}")
    entries = list(values)
    if len(entries) != 3:
        raise ValueError(f"{name} must have an entry for each of three views, but has {len(entries)}")
    return tuple(check(entry, f"{name}[{view}]") for view, entry in enumerate(entries))
